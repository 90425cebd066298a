//! Tries each operation that an instance declares, and judges what comes back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Report;
use super::conduct::{CANCEL_DELAYS, CANCEL_FIX, CANCEL_GRACE, heeds_cancellation};
use super::subject::{Recorder, Subject};
use crate::method::{ADAPTER_METHODS, CallTool, Method, call_by_name};
use crate::prelude::*;
use crate::schema;

const SHAPE: &str = "answer in the shape that the protocol reference gives";

/// Returns whether the main call of each kind works.
pub(super) async fn check(subject: &Subject<'_>, report: &mut Report) -> bool {
    let (adapter, mut works) = (&subject.adapter, true);
    if let Some(it) = &adapter.source {
        works &= source(subject, it.as_ref(), report).await.is_some();
    }
    if let Some(it) = &adapter.runtime {
        works &= runtime(subject, it.as_ref(), report).await.is_some();
    }
    if let Some(it) = &adapter.agent {
        works &= agent(subject, it.as_ref(), report).await.is_some();
    }
    if let Some(it) = &adapter.tools {
        works &= tools(subject, it.as_ref(), report).await.is_some();
    }
    works
}

/// Calls `$adapter.$method(&cx, ...)` with the subject's context.
macro_rules! call {
    ($subject:ident, $adapter:ident . $method:ident ($($input:expr)?)) => {
        $subject.call($subject.context(), async |cx| $adapter.$method(&cx $(, $input)?).await).await
    };
}

async fn source(subject: &Subject<'_>, source: &dyn Source, report: &mut Report) -> Option<()> {
    let found = call!(subject, source.search(subject.query())).and_then(judge_hits);
    let first = report
        .note(&subject.label("search"), SHAPE, found)?
        .hits
        .into_iter()
        .next();
    let declared = source.info().operations;
    for operation in &declared {
        let result = match (operation.as_str(), &first) {
            ("graph", _) => call!(subject, source.graph(GraphQuery::new(20))).map(drop),
            ("neighbors", Some(hit)) => {
                let query = NeighborQuery::new([hit.id.as_str()]).depth(1).limit(20);
                call!(subject, source.neighbors(query)).map(drop)
            }
            ("read", Some(hit)) => {
                call!(subject, source.read(Read::new(&hit.id))).and_then(|page| {
                    require(
                        !page.text.is_empty(),
                        "the page has no text",
                        "put the body in `text`",
                    )
                })
            }
            ("read" | "neighbors", None) => {
                report.skip(
                    &subject.label(operation),
                    "the search found no page to try; give a query that does",
                );
                continue;
            }
            _ => try_method(subject, &format!("source/{operation}")).await,
        };
        report.note(
            &subject.label(operation),
            "implement it, or do not declare it",
            result,
        );
    }
    let mut settled = vec!["search", "describe", "read", "graph", "neighbors", "refs"];
    settled.extend(declared.iter().map(String::as_str));
    other_methods(subject, "source/", &settled, report).await
}

/// Tries each of a kind's methods in the table, except those that a case of their own has settled.
async fn other_methods(
    subject: &Subject<'_>,
    kind: &str,
    settled: &[&str],
    report: &mut Report,
) -> Option<()> {
    let names = ADAPTER_METHODS
        .iter()
        .filter_map(|it| it.strip_prefix(kind));
    for name in names.filter(|name| !settled.contains(name)) {
        match try_method(subject, &format!("{kind}{name}")).await {
            Err(error) if error.kind == ErrorKind::Unsupported => {
                report.skip(&subject.label(name), "the plugin does not have it")
            }
            result => report.note(&subject.label(name), SHAPE, result)?,
        }
    }
    Some(())
}

/// A method that needs no particular input is checked by the shape of its result.
async fn try_method(subject: &Subject<'_>, method: &str) -> Result<()> {
    let call = async |cx| {
        let called = call_by_name(method, &subject.adapter, &cx).await;
        called.unwrap_or_else(|| {
            Err(Error::bad_reply("there is no such operation")
                .hint("declare only the `source/` methods of the protocol reference, as in `read`"))
        })
    };
    subject.call(subject.context(), call).await
}

fn judge_hits(found: Found) -> Result<Found> {
    require(
        found.hits.len() <= 3,
        "it returned more hits than `limit`",
        "return at most `limit`",
    )?;
    for hit in &found.hits {
        require(
            !hit.id.is_empty(),
            "a hit has no id",
            "give each hit an `id`",
        )?;
        let has_words = hit.passages.iter().any(|passage| !passage.text.is_empty());
        require(
            has_words,
            "a hit has no passage",
            "give each hit `passages`, each with `text`",
        )?;
    }
    Ok(found)
}

async fn runtime(subject: &Subject<'_>, runtime: &dyn Runtime, report: &mut Report) -> Option<()> {
    let info = runtime.info();
    if info.embedder.is_some() || info.embed_only {
        let request = subject.embed(&info);
        let (is_named, count) = (!request.model.is_empty(), request.texts.len());
        let embedded = require(
            is_named,
            "its embedder names no model",
            "set `embedder.model`",
        )
        .and(call!(subject, runtime.embed(request.clone())))
        .and_then(|embedded| embedded.checked(count));
        report.note(&subject.label("embed"), SHAPE, embedded)?;
    }
    if !info.embed_only {
        completion(subject, runtime, report).await?;
    }
    let mut settled = vec!["complete", "embed"];
    // The host would never call it.
    let is_final = subject
        .adapter
        .runtime
        .as_ref()
        .is_some_and(|it| !it.info().provisional);
    settled.extend(is_final.then_some("describe"));
    other_methods(subject, "runtime/", &settled, report).await
}

async fn completion(
    subject: &Subject<'_>,
    runtime: &dyn Runtime,
    report: &mut Report,
) -> Option<()> {
    let reply = call!(subject, runtime.complete(subject.completion())).and_then(|reply| {
        require(
            !reply.text.is_empty(),
            "the reply has no text",
            "put the whole answer in `text`",
        )
    });
    report.note(&subject.label("complete"), SHAPE, reply)?;
    let streamed = streamed(subject, async |cx| {
        runtime.complete(&cx, subject.completion()).await
    })
    .await;
    let streamed = streamed.and_then(|(reply, text)| {
        let fix = "when `stream` is true, send the whole text as `text` events before the result";
        require(
            text == reply.text,
            "the streamed text is not the reply's text",
            fix,
        )
    });
    report.note(&subject.label("streaming"), SHAPE, streamed);
    Some(())
}

async fn agent(subject: &Subject<'_>, agent: &dyn Agent, report: &mut Report) -> Option<()> {
    other_methods(subject, "agent/", &["run"], report).await?;
    let outcome = streamed(subject, async |cx| agent.run(&cx, subject.task()).await).await;
    let outcome = outcome.and_then(|(outcome, _)| {
        require(
            !outcome.answer.is_empty(),
            "the outcome has no answer",
            "put it in `answer`, or fail",
        )
    });
    report.note(&subject.label("run, streaming"), SHAPE, outcome)
}

async fn tools(subject: &Subject<'_>, tools: &dyn Tools, report: &mut Report) -> Option<()> {
    let cx = subject.context_within(subject.options.patience.max(subject.options.start_patience));
    let set = subject
        .call(cx, |cx| async move { tools.list(&cx).await })
        .await
        .and_then(judge_tools);
    let set = report.note(&subject.label("list"), SHAPE, set)?;
    report.tools.extend_from_slice(&set.tools);
    for tool in set
        .tools
        .iter()
        .filter(|tool| tool.read_only || tool.effect == Effect::ReadOnly)
        .filter(|tool| schema::required(&tool.input_schema).is_empty())
    {
        let start = Instant::now();
        let output = call!(subject, tools.call(ToolCall::new(&tool.name)));
        let label = subject.label(&format!("call {}", tool.name));
        // A tool may be slow by design. The checks that follow show whether the plugin still answers.
        if output
            .as_ref()
            .is_err_and(|it| it.message.starts_with(super::subject::HANGS))
        {
            report.skip(&label, "it is still at work when the time is up");
        } else if let Err(Error {
            rpc: Some(_),
            message,
            ..
        }) = &output
        {
            report.skip(&label, &format!("the server refused: {message}"));
        } else {
            report.note(&label, SHAPE, output);
        }
        if start.elapsed() > CANCEL_GRACE && !subject.link.peer().is_closed() {
            let params = subject.params(ToolCall::new(&tool.name));
            let heeded = heeds_cancellation(subject, CallTool::NAME, &params, &CANCEL_DELAYS).await;
            report.note(
                &subject.label(&format!("cancel {}", tool.name)),
                CANCEL_FIX,
                heeded,
            );
        }
    }
    cancel_tools_with_arguments(subject, &set, report).await;
    let refused = match call!(subject, tools.call(ToolCall::new("no_such_tool"))) {
        Ok(output) => require(
            output.is_error,
            "a tool that does not exist succeeded",
            "answer with an error",
        ),
        Err(error) if error.message.starts_with(super::subject::HANGS) => Err(error),
        Err(error) => super::conduct::survived(subject, error),
    };
    report.note(&subject.label("unknown tool"), SHAPE, refused)?;
    if set.resources {
        let result = match call!(subject, tools.resources(ResourceQuery::new())) {
            Ok(list) => match list.resources.into_iter().next() {
                Some(first) => call!(subject, tools.read_resource(first)).map(drop),
                None => Ok(()),
            },
            Err(error) => Err(error),
        };
        report.note(
            &subject.label("resources"),
            "implement them, or do not declare them",
            result,
        );
    }
    // The rest need an input that only the plugin knows, or a person.
    let settled = [
        "list",
        "call",
        "resources",
        "read_resource",
        "subscribe",
        "unsubscribe",
        "get_prompt",
        "suggest",
        "login",
    ];
    other_methods(subject, "tools/", &settled, report).await
}

/// The arguments are made up, so each call is cancelled as it is sent, and only a failure is noted.
async fn cancel_tools_with_arguments(subject: &Subject<'_>, set: &Toolset, report: &mut Report) {
    for tool in set
        .tools
        .iter()
        .filter(|_| subject.options.makes_up_arguments)
    {
        let required = schema::required(&tool.input_schema);
        if required.is_empty()
            || !(tool.read_only || tool.effect == Effect::ReadOnly)
            || subject.link.peer().is_closed()
        {
            continue;
        }
        let properties = tool.input_schema.get("properties").unwrap_or(&Value::Null);
        let arguments = required.iter().map(|name| {
            (
                (*name).to_owned(),
                sample(&properties[name], &subject.options.query),
            )
        });
        let params =
            subject.params(ToolCall::new(&tool.name).arguments(Object::from_iter(arguments)));
        let heeded = heeds_cancellation(subject, CallTool::NAME, &params, &[Duration::ZERO]).await;
        if heeded.is_err() {
            report.note(
                &subject.label(&format!("cancel {}", tool.name)),
                CANCEL_FIX,
                heeded,
            );
        }
    }
}

fn sample(schema: &Value, text: &str) -> Value {
    match (&schema["enum"][0], schema["type"].as_str()) {
        (Value::Null, Some("integer" | "number")) => 1.into(),
        (Value::Null, Some("boolean")) => false.into(),
        (Value::Null, Some("array")) => Value::Array(Vec::new()),
        (Value::Null, Some("object")) => Object::new().into(),
        (Value::Null, _) => text.into(),
        (first, _) => first.clone(),
    }
}

fn judge_tools(set: Toolset) -> Result<Toolset> {
    let mut names = HashSet::new();
    for Tool {
        name, description, ..
    } in &set.tools
    {
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'));
        let fix = "use 1 to 64 letters, digits, `-` and `_`";
        require(
            is_plain && (1..=64).contains(&name.len()),
            &format!("models refuse the name {name:?}"),
            fix,
        )?;
        require(
            names.insert(name),
            &format!("two tools are called `{name}`"),
            "rename one",
        )?;
        require(
            !description.is_empty(),
            &format!("`{name}` has no description"),
            "say when to use it",
        )?;
    }
    Ok(set)
}

/// Makes a streaming call, and returns the text of its events too.
async fn streamed<T, F>(
    subject: &Subject<'_>,
    call: impl FnOnce(Context) -> F,
) -> Result<(T, String)>
where
    F: Future<Output = Result<T>>,
{
    let recorder = Arc::new(Recorder::default());
    let calling = subject.call(subject.context().with_sink(recorder.clone()), call);
    let result = recorder.full.run_until_cancelled(calling).await;
    let result = result.ok_or_else(|| {
        Error::bad_reply("it flooded a call with events")
            .hint("send fewer and larger events, and then the result")
    })??;
    let mut streamed = String::new();
    for event in recorder.events() {
        require(
            event != Event::Unknown,
            "an event is of no known type",
            "send `text`, `progress` or `tool`",
        )?;
        if let Event::Text { text } = event {
            streamed += &text;
        }
    }
    Ok((result, streamed))
}

pub(super) fn require(holds: bool, problem: &str, fix: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::bad_reply(problem).hint(fix))
    }
}
