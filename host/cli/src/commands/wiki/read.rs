//! `info`, `search`, `find`, `read` and `list`.

use std::process::ExitCode;

use console::style;
use pontoon_wiki_api::{self as api, SearchHit, SearchMethod};
use pontoon_words::Matcher;
use serde_json::{Value, json};

use super::Wikis;
use super::show::{self, text};
use crate::commands::filter;
use crate::terminal::{self, harmless};

#[derive(clap::Args)]
pub struct Search {
    /// Plain words, ranked by how well pages fit them
    #[arg(required = true, value_name = "QUERY")]
    words: Vec<String>,
    /// Show every line that has exactly this text
    #[arg(long, short = 'F', conflicts_with = "regex")]
    literal: bool,
    /// Show every line that matches this regular expression
    #[arg(long, short = 'e')]
    regex: bool,
    /// With --literal or --regex, let case count
    #[arg(long, short = 's')]
    case_sensitive: bool,
    /// Only pages of this type
    #[arg(long = "type", value_name = "TYPE")]
    page_type: Option<String>,
    /// Rank by keywords alone, even where there is an embedder
    #[arg(long, conflicts_with_all = ["literal", "regex"])]
    keywords: bool,
    /// The most pages, or lines [default: 8 pages, or all lines]
    #[arg(long)]
    limit: Option<usize>,
    #[command(flatten)]
    filter: filter::Args,
}

#[derive(clap::Args)]
pub struct Find {
    /// A name, or words for what the page is about
    #[arg(required = true, value_name = "TOPIC")]
    words: Vec<String>,
    /// Only pages of this type
    #[arg(long = "type", value_name = "TYPE")]
    page_type: Option<String>,
}

#[derive(clap::Args)]
pub struct Read {
    /// A name, a title, a path or a [[wikilink]]
    #[arg(required = true, value_name = "PAGE")]
    words: Vec<String>,
    /// Only this heading's part
    #[arg(long, value_name = "HEADING", conflicts_with = "lines")]
    section: Option<String>,
    /// Only these lines of the file, as in 10-40
    #[arg(long, value_name = "RANGE")]
    lines: Option<String>,
}

#[derive(clap::Args)]
pub struct List {
    /// What to list
    #[arg(default_value = "pages", value_parser = ["pages", "types", "tags"])]
    what: String,
    /// Only pages of this type
    #[arg(long = "type", value_name = "TYPE")]
    page_type: Option<String>,
    /// Only pages with this tag; repeatable
    #[arg(long, alias = "tags", value_delimiter = ',')]
    tag: Vec<String>,
    /// Whether a page needs all the tags or any [default: and]
    #[arg(long = "match")]
    join: Option<api::Join>,
}

pub async fn info(wikis: &Wikis) -> anyhow::Result<ExitCode> {
    wikis.print(&wikis.call(api::WikiInfo {}).await?, |info| {
        for (key, value) in json!(info)
            .as_object()
            .into_iter()
            .flatten()
            .filter(|it| it.0 != "style")
        {
            let counted = |kind: &Value| format!("{} {}", text(&kind["name"]), kind["count"]);
            let value = match value {
                _ if key == "documents" => {
                    let api::DocumentCounts {
                        searched,
                        not_searched,
                        ..
                    } = info.documents;
                    format!("{searched} searched, {not_searched} not")
                }
                Value::Array(kinds) => kinds.iter().map(counted).collect::<Vec<_>>().join(", "),
                Value::Bool(true) => "yes".into(),
                Value::Bool(false) | Value::Null => "no".into(),
                other => console::truncate_str(&text(other), 200, "…").into_owned(),
            };
            terminal::line(format!("{} {value}", style(format!("{key:<12}")).dim()).trim_end());
        }
        show_style(&info.style);
        show::notes(&info.documents.notes);
    })?;
    Ok(ExitCode::SUCCESS)
}

fn show_style(own: &api::WikiStyle) {
    let dates =
        Vec::from_iter(own.created.iter().chain(&own.updated).map(String::as_str)).join(", ");
    for (key, value) in [
        ("language", &own.language),
        ("date fields", &dates),
        ("source type", &own.source_type),
    ] {
        terminal::line(
            format!("{} {}", style(format!("{key:<12}")).dim(), harmless(value)).trim_end(),
        );
    }
    let row = |it: &api::TypeStyle| {
        let required = Vec::from_iter(it.required.keys().map(String::as_str));
        [
            it.name.clone(),
            format!("{}/", it.folder),
            required.join(", "),
        ]
    };
    if !own.types.is_empty() {
        terminal::line("");
        show::table(
            ["type", "folder", "required fields"],
            own.types.iter().map(row),
        );
    }
}

pub async fn search(wikis: &Wikis, args: Search) -> anyhow::Result<ExitCode> {
    let is_ranked = !args.regex && !args.literal;
    let mode = if args.keywords {
        SearchMethod::Lexical
    } else if is_ranked {
        SearchMethod::Ranked
    } else if args.regex {
        SearchMethod::Regex
    } else {
        SearchMethod::Literal
    };
    let search = api::SearchWiki {
        query: args.words.join(" "),
        mode: Some(mode),
        regex: None,
        case_sensitive: Some(args.case_sensitive),
        page_type: args.page_type,
        filter: args.filter.filter()?,
        limit: args.limit.or((!is_ranked).then_some(usize::MAX)),
    };
    let matcher = Matcher::new(&search.query);
    let found = wikis.call(search).await?;
    for (wiki, result) in &found {
        for note in &result.limitations {
            terminal::note(harmless(&format!("{wiki}: {note}")));
        }
    }
    let unsearched = found.iter().filter(|it| it.1.not_found.is_none());
    let unsearched = Vec::from_iter(unsearched.filter_map(|it| it.1.not_searched.clone()));
    let is_empty = found.iter().all(|(_, it)| it.results.is_empty());
    if wikis.json && found.len() > 1 {
        // Still `{results}`, whatever the number of wikis.
        let mut all = api::SearchResults::default();
        if found.iter().all(|it| it.1.not_found.is_some()) {
            all.not_found = Some("Not found in any of the wikis.".into());
        }
        for (wiki, mut own) in found {
            (own.results.iter_mut()).for_each(|hit| hit.wiki = Some(wiki.clone()));
            all.results.extend(own.results);
        }
        terminal::json(&all)?;
    } else {
        wikis.print(&found, |found| {
            match &found.not_found {
                Some(verdict) if found.results.is_empty() => terminal::note(verdict),
                Some(verdict) => terminal::line(format_args!("{}\n", harmless(verdict))),
                None => {}
            }
            for (turn, hit) in found.results.iter().enumerate() {
                match is_ranked {
                    true => show_passages(hit, turn == 0, &matcher),
                    false => show_lines(hit),
                }
            }
            show::notes(&found.hints);
        })?;
    }
    if is_empty && (wikis.json || !is_ranked) {
        terminal::note("Nothing matches.");
        unsearched.iter().for_each(terminal::note);
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn find(wikis: &Wikis, args: Find) -> anyhow::Result<ExitCode> {
    let (topic, page_type) = (args.words.join(" "), args.page_type);
    let found = wikis.call(api::FindPage { topic, page_type }).await?;
    wikis.print(&found, |found| {
        show::page(&found.page);
        let others = Vec::from_iter(found.runners_up.iter().map(|it| harmless(&it.path)));
        if !others.is_empty() {
            terminal::note(format_args!("Runners-up: {}", others.join(", ")));
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn read(wikis: &Wikis, args: Read) -> anyhow::Result<ExitCode> {
    let page = api::ReadPage {
        name: args.words.join(" "),
        section: args.section,
        lines: args.lines,
    };
    wikis.print(&wikis.call(page).await?, show::page)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn list(wikis: &Wikis, args: List) -> anyhow::Result<ExitCode> {
    let filter = api::ListPages {
        page_type: args.page_type,
        tags: Some(args.tag).filter(|tags| !tags.is_empty()),
        join: args.join,
    };
    let page_type = filter.page_type.clone();
    let counts = |counts: &[api::Count]| {
        let row = |it: &api::Count| [it.name.clone(), it.count.to_string()];
        show::table(["name", "count"], counts.iter().map(row));
    };
    match args.what.as_str() {
        "pages" => wikis.print(&wikis.call(filter).await?, |listed| {
            let row =
                |it: &api::ListedPage| [&it.name.path, &it.kind, &it.name.title].map(String::clone);
            show::table(["path", "type", "title"], listed.pages.iter().map(row));
            show::notes(&listed.hints);
        }),
        _ if filter.tags.is_some() || filter.join.is_some() => {
            anyhow::bail!("--tag and --match work only with `list pages`")
        }
        "tags" => wikis.print(&wikis.call(api::ListTags { page_type }).await?, |listed| {
            counts(&listed.tags);
            show::notes(&listed.hints);
        }),
        _ if page_type.is_some() => anyhow::bail!("--type does not work with `list types`"),
        _ => wikis.print(&wikis.call(api::ListTypes {}).await?, |it| {
            counts(&it.types)
        }),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn show_passages(hit: &SearchHit, is_first: bool, matcher: &Matcher) {
    let path = harmless(&hit.path);
    let place = |it: &api::Excerpt| match harmless(&it.place).as_ref() {
        "" => style(format!("{path}:{}-{}", it.start_line, it.end_line)).cyan(),
        place => style(format!("{path}, {place}")).cyan(),
    };
    let first = hit
        .passages
        .first()
        .map_or(style(path.to_string()).cyan(), place);
    terminal::line(format_args!(
        "{}  {first}",
        style(harmless(&hit.title)).bold()
    ));
    let texts = Vec::from_iter(hit.passages.iter().map(|it| it.text.as_str()));
    for at in matcher.telling(&hit.title, &texts, is_first) {
        let passage = &hit.passages[at];
        if at > 0 {
            terminal::line(format_args!("\n  {}", place(passage)));
        }
        terminal::passage(
            &passage.text,
            [&passage.breadcrumb, &passage.table_header],
            matcher,
        );
    }
    terminal::line("");
}

fn show_lines(hit: &SearchHit) {
    let path = harmless(&hit.path);
    if let Some(why) = &hit.retired {
        terminal::note(format_args!("{path} is retired ({}).", harmless(why)));
    }
    for line in &hit.passages {
        let place = match harmless(&line.place).as_ref() {
            "" => line.start_line.to_string(),
            place => place.into(),
        };
        let (path, number) = (style(&path).cyan(), style(place).green());
        terminal::line(format_args!("{path}:{number}:{}", harmless(&line.text)));
    }
}
