mod show;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use pontoon_engine::ask::{Answer, Basis, Mode, Question};
use pontoon_engine::secrets::redact;
use pontoon_engine::{Engine, Kind, new_id};
use pontoon_plugin_api::{Found, IntoField, Query, SearchMode};

use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The question, in plain words
    #[arg(required = true, value_name = "QUESTION")]
    words: Vec<String>,
    /// Show the best passages, and ask no model
    #[arg(long)]
    evidence_only: bool,
    /// Search only this source; repeatable
    #[arg(long, value_name = "NAME")]
    source: Vec<String>,
    /// Have this runtime or agent write the answer
    #[arg(
        long,
        visible_alias = "agent",
        value_name = "NAME",
        conflicts_with = "evidence_only"
    )]
    runtime: Option<String>,
    #[command(flatten)]
    filter: super::filter::Args,
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    host::with_engine(loader, &loader.load()?, async |engine| {
        // Dropping the question is what ends an agent that is writing its answer.
        let stop = super::run::stop_request()?;
        tokio::select! {
            outcome = ask(engine, args, json) => outcome,
            () = stop => Ok(ExitCode::FAILURE),
        }
    })
    .await
}

async fn ask(engine: &Engine, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let sources = match args.source.as_slice() {
        [] => engine.sources(),
        names => names
            .iter()
            .map(|name| engine.source(name))
            .collect::<Result<_, _>>()?,
    };
    if sources.is_empty() {
        if let Some(problem) = engine.catalog().problems.first() {
            bail!(
                "there is no source to search, and the adapter `{}` could not be opened: {}",
                problem.adapter,
                problem.message
            );
        }
        bail!("there is no source to search; name a folder of Markdown with --wiki PATH");
    }
    let mode = if args.evidence_only {
        Mode::EvidenceOnly
    } else {
        Mode::Delegated
    };
    let has_writer = args.runtime.is_some()
        || engine.settings().ask.writer.is_some()
        || !engine.catalog().of_kind(Kind::Runtime).is_empty();
    let question = Question {
        text: args.words.join(" "),
        mode,
        sources: Some(
            sources
                .into_iter()
                .map(|source| (source, Query::default()))
                .collect(),
        ),
        filter: serde_json::json!(args.filter.filter()?).into_field(),
        graph: json,
        writer: args.runtime,
        ..Question::default()
    };

    let mut cx = engine.context(&host::owner("cli", false));
    let printer = (has_writer && mode != Mode::EvidenceOnly && !json)
        .then(Arc::<show::AnswerPrinter>::default);
    if let Some(printer) = &printer {
        cx = cx.with_sink(printer.clone());
    }
    let answer = terminal::with_progress(engine, engine.ask(&cx, question)).await?;
    match printer {
        Some(printer) => printer.finish(&answer),
        None if json => terminal::json(&pontoon_server::result_json(
            &answer,
            mode,
            &new_id(),
            &cx.trace_id,
        ))?,
        None => show::passages(&answer),
    }
    report(&answer);
    let failed = matches!(answer.basis, Basis::ModelFailed | Basis::AllSourcesFailed);
    Ok(terminal::exit_code(!failed))
}

fn report(answer: &Answer) {
    for search in &answer.searches {
        if let Err(error) = &search.result {
            terminal::warning(format_args!(
                "source `{}` was left out: {error}",
                search.source.id
            ));
        }
        if let Some(notice) = search.private_notice() {
            terminal::warning(format_args!("{notice}; --evidence-only shows them"));
        }
    }
    for search in &answer.searches {
        // What a source left unsearched may be why nothing was found, or not the best.
        let matters = |found: &&Found| {
            answer.basis == Basis::NothingFound
                || !found.not_searched.is_empty()
                || found.mode == Some(SearchMode::Lexical)
        };
        for note in search
            .result
            .iter()
            .filter(matters)
            .flat_map(|it| &it.limitations)
        {
            let line = format!("{}: {note}", search.source.id);
            let _ = writeln!(std::io::stderr(), "{}", terminal::harmless(&redact(&line)));
        }
    }
    let Some(writing) = &answer.writing else {
        return;
    };
    let warnings = answer.weakness_notice().into_iter();
    warnings
        .chain(writing.checks.warnings())
        .for_each(terminal::warning);
    match (&writing.result, &writing.route.chosen) {
        (Err(error), Some(name)) => {
            terminal::error(format_args!("`{name}` could not write the answer: {error}"))
        }
        (Err(error), None) => terminal::error(error),
        (Ok(_), _) => writing.cut_notice().into_iter().for_each(terminal::warning),
    }
}
