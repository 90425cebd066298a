//! `info`, `search`, `find`, `read` and `list`.

use std::process::ExitCode;

use console::style;
use serde_json::{Value, json};

use super::Wikis;
use super::show::{self, items, text};
use crate::terminal;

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
}

#[derive(clap::Args)]
pub struct Find {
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
    #[arg(default_value = "pages", value_parser = ["pages", "types", "tags"])]
    what: String,
    /// Only pages of this type
    #[arg(long = "type", value_name = "TYPE")]
    page_type: Option<String>,
    /// Only pages with this tag; repeatable
    #[arg(long, alias = "tags", value_delimiter = ',')]
    tag: Vec<String>,
    /// Whether a page needs all the tags or any [default: and]
    #[arg(long = "match", value_parser = ["and", "or"])]
    join: Option<String>,
}

pub async fn info(wikis: &Wikis) -> anyhow::Result<ExitCode> {
    wikis.print(&wikis.call("wiki_info", json!({})).await?, |info| {
        for (key, value) in info.as_object().into_iter().flatten() {
            let counted = |kind: &Value| format!("{} {}", text(&kind["name"]), kind["count"]);
            let value = match value {
                Value::Array(kinds) => kinds.iter().map(counted).collect::<Vec<_>>().join(", "),
                Value::Bool(true) => "yes".into(),
                Value::Bool(false) | Value::Null => "no".into(),
                other => console::truncate_str(&text(other), 200, "…").into_owned(),
            };
            terminal::line(format!("{} {value}", style(format!("{key:<12}")).dim()).trim_end());
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn search(wikis: &Wikis, args: Search) -> anyhow::Result<ExitCode> {
    let is_ranked = !args.regex && !args.literal;
    let mode = if args.keywords {
        "lexical"
    } else if is_ranked {
        "ranked"
    } else if args.regex {
        "regex"
    } else {
        "literal"
    };
    let limit = args.limit.or((!is_ranked).then_some(usize::MAX));
    let arguments = json!({"query": args.words.join(" "), "mode": mode, "case_sensitive": args.case_sensitive, "page_type": args.page_type, "limit": limit});
    let found = wikis.call("search_wiki", arguments).await?;
    for (wiki, result) in &found {
        for note in items(&result["limitations"]) {
            terminal::note(format_args!("{wiki}: {}", text(note)));
        }
    }
    if wikis.json && found.len() > 1 {
        // Still `{results}`, whatever the number of wikis.
        let named = found.iter().flat_map(|(wiki, it)| {
            items(&it["results"])
                .iter()
                .map(move |hit| (wiki, hit.clone()))
        });
        let results = named.map(|(wiki, mut hit)| {
            hit["wiki"] = json!(wiki);
            hit
        });
        terminal::json(&json!({"results": results.collect::<Value>()}))?;
    } else {
        wikis.print(&found, |found| {
            items(&found["results"]).iter().for_each(if is_ranked {
                show_passage
            } else {
                show_lines
            });
            show_hints(found);
        })?;
    }
    if found.iter().all(|(_, it)| items(&it["results"]).is_empty()) {
        terminal::note("Nothing matches.");
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn find(wikis: &Wikis, args: Find) -> anyhow::Result<ExitCode> {
    let found = wikis
        .call(
            "find_page",
            json!({"topic": args.words.join(" "), "page_type": args.page_type}),
        )
        .await?;
    wikis.print(&found, |found| {
        show::page(&found["page"]);
        if !items(&found["runners_up"]).is_empty() {
            terminal::note(format_args!(
                "Runners-up: {}",
                show::list(&found["runners_up"], Some("path"))
            ));
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn read(wikis: &Wikis, args: Read) -> anyhow::Result<ExitCode> {
    let arguments =
        json!({"name": args.words.join(" "), "section": args.section, "lines": args.lines});
    wikis.print(&wikis.call("read_page", arguments).await?, show::page)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn list(wikis: &Wikis, args: List) -> anyhow::Result<ExitCode> {
    let tags = Some(args.tag).filter(|tags| !tags.is_empty());
    let arguments = json!({"page_type": args.page_type, "tags": tags, "match": args.join});
    let lists = wikis
        .call(&format!("list_{}", args.what), arguments)
        .await?;
    wikis.print(&lists, |listed| {
        match args.what.as_str() {
            "pages" => show::table(&listed["pages"], ["path", "type", "title"]),
            what => show::table(&listed[what], ["name", "count"]),
        }
        show_hints(listed);
    })?;
    Ok(ExitCode::SUCCESS)
}

fn show_hints(result: &Value) {
    items(&result["hints"])
        .iter()
        .for_each(|hint| terminal::note(text(hint)));
}

fn show_passage(hit: &Value) {
    let passage = &hit["passages"][0];
    let lines = if passage.is_null() {
        String::new()
    } else {
        format!(":{}-{}", passage["start_line"], passage["end_line"])
    };
    terminal::line(format_args!(
        "{}  {}",
        style(text(&hit["title"])).bold(),
        style(format!("{}{lines}", text(&hit["path"]))).cyan()
    ));
    text(&passage["text"])
        .lines()
        .for_each(|line| terminal::line(format!("    {line}").trim_end()));
    terminal::line("");
}

fn show_lines(hit: &Value) {
    if !hit["retired"].is_null() {
        let (path, why) = (text(&hit["path"]), text(&hit["retired"]));
        terminal::note(format_args!("{path} is retired ({why})."));
    }
    for line in items(&hit["passages"]) {
        terminal::line(format_args!(
            "{}:{}:{}",
            style(text(&hit["path"])).cyan(),
            style(&line["start_line"]).green(),
            text(&line["text"])
        ));
    }
}
