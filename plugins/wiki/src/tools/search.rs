//! `search_wiki`.

use std::fmt::Write;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{self as core, Grep, Search};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Response, View, is_of_type};
use crate::convert::marked;
use crate::registry::WITH_DRAFTS;
use crate::watched::failure;

const USUAL_LINES: usize = 100;
const USUAL_PAGES: usize = 8;
const MOST_PAGES: usize = 200;
const PASSAGE_CHARS: usize = 700;

#[derive(Deserialize)]
struct Wanted {
    query: String,
    mode: Option<How>,
    regex: Option<bool>,
    case_sensitive: Option<bool>,
    page_type: Option<String>,
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum How {
    Literal,
    Regex,
    Lexical,
    #[serde(alias = "hybrid")]
    Ranked,
}

/// The words of a ranked search: one that was asked for, or else the one that gave `answer` for
/// want of matching lines. Empty for any other call, whose words need no embedder.
pub(super) fn question<'a>(call: &'a ToolCall, answer: Option<&Response>) -> &'a str {
    let is_ranked = |it: Wanted| match answer {
        None => it.mode == Some(How::Ranked),
        Some(answer) => it.mode.is_none() && answer.data["total"].is_null(),
    };
    let is_search = call.name == "search_wiki" && call.parse().is_ok_and(is_ranked);
    let query = call.arguments.get("query").filter(|_| is_search);
    query.and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn search(view: &View<'_>, call: &ToolCall) -> Result<Response> {
    let wanted: Wanted = call.parse()?;
    if wanted.query.trim().is_empty() {
        return Err(Error::invalid("the query is empty"));
    }
    let by_flag = wanted.regex.filter(|regex| *regex).map(|_| How::Regex);
    match wanted.mode.or(by_flag) {
        Some(how) if by_flag.is_some_and(|it| it != how) => {
            Err(Error::invalid("`regex` and `mode` disagree").hint("give `mode` alone"))
        }
        Some(How::Ranked | How::Lexical) if wanted.case_sensitive == Some(true) => {
            Err(Error::invalid("case never counts in a ranked search")
                .hint("use `case_sensitive` with a literal or regex search"))
        }
        Some(How::Ranked | How::Lexical) => ranked(view, &wanted),
        Some(how) => mentions(view, &wanted, how == How::Regex),
        None => match mentions(view, &wanted, false) {
            Ok(found) if found.data["total"] != 0 || wanted.case_sensitive == Some(true) => {
                Ok(found)
            }
            _ => ranked(view, &wanted).map(|mut found| {
                if !found.data["results"][0].is_null() {
                    found
                        .text
                        .insert_str(0, "No line has exactly those words. By rank:\n\n");
                }
                found
            }),
        },
    }
}

fn mentions(view: &View<'_>, wanted: &Wanted, regex: bool) -> Result<Response> {
    let mut grep = Grep::default();
    (grep.text, grep.regex) = (wanted.query.clone(), regex);
    (grep.case_sensitive, grep.drafts) = (wanted.case_sensitive == Some(true), WITH_DRAFTS);
    let mut found = view.wiki.grep(&grep).map_err(failure)?;
    found.retain(|mention| is_of_type(&mention.page, wanted.page_type.as_deref()));
    let (total, shown) = (
        found.len(),
        found.len().min(wanted.limit.unwrap_or(USUAL_LINES)),
    );

    let (mut text, mut results) = (String::new(), Vec::new());
    for lines in found[..shown].chunk_by(|a, b| a.page.index() == b.page.index()) {
        let _ = writeln!(text, "{}", marked(lines[0].page.path(), lines[0].page));
        lines
            .iter()
            .for_each(|it| text += &format!("  {}: {}\n", it.line, it.text.trim()));
        let passages = lines
            .iter()
            .map(|it| json!({"text": it.text, "start_line": it.line, "end_line": it.line}));
        results.push(hit(
            lines[0].page,
            lines.len() as f32,
            "literal",
            passages.collect(),
        ));
    }
    text += &match total {
        0 => "No line matches.".into(),
        _ if shown < total => {
            format!("[Cut to {shown} of {total} lines. Raise `limit`, or narrow the search.]")
        }
        _ => format!(
            "{total} matching line{}.",
            if total == 1 { "" } else { "s" }
        ),
    };
    Ok(Response {
        text,
        data: json!({"results": results, "total": total, "shown": shown}),
    })
}

fn ranked(view: &View<'_>, wanted: &Wanted) -> Result<Response> {
    let mut search = Search::new(&wanted.query);
    (search.limit, search.drafts) = (
        wanted.limit.unwrap_or(USUAL_PAGES).min(MOST_PAGES),
        WITH_DRAFTS,
    );
    search.passage_chars = PASSAGE_CHARS;
    if wanted.page_type.is_some() {
        let others = view
            .wiki
            .pages()
            .filter(|page| !is_of_type(page, wanted.page_type.as_deref()));
        search.exclude = others.map(|page| page.path().to_owned()).collect();
    }
    let (mut text, mut results) = (String::new(), Vec::new());
    let sense = view.embedding.sense.as_ref();
    let route = if sense.is_some() { "hybrid" } else { "search" };
    for found in view.wiki.search_with(&search, sense).map_err(failure)? {
        let _ = writeln!(text, "## {}", described(found.page));
        let mut passages = Vec::new();
        for it in &found.passages {
            let _ = writeln!(
                text,
                "{}:{}-{}\n{}\n",
                found.page.path(),
                it.start_line,
                it.end_line,
                it.text
            );
            passages.push(json!({"text": it.text, "heading": it.heading, "start_line": it.start_line, "end_line": it.end_line}));
        }
        results.push(hit(found.page, found.score, route, passages));
    }
    let text = if results.is_empty() {
        "Nothing matches."
    } else {
        text.trim_end()
    };
    let mut answer = Response {
        text: text.into(),
        data: json!({"results": results}),
    };
    if let Some(note) = view.embedding.note() {
        answer.text += &format!("\n\n{note}");
        answer.data["limitations"] = json!([note]);
    }
    Ok(answer)
}

/// The source protocol's Hit, with the passages that its snippet comes from.
fn hit(page: core::Page<'_>, score: f32, route: &str, passages: Vec<Value>) -> Value {
    let first = passages
        .first()
        .and_then(|passage| passage["text"].as_str())
        .unwrap_or_default();
    let mut hit = json!({
        "page_id": page.id(),
        "title": marked(page.title(), page),
        "path": page.path(),
        "score": (f64::from(score) * 1e3).round() / 1e3,
        "snippet": first.split_whitespace().collect::<Vec<_>>().join(" "),
        "role": page.role().name(),
        "source_refs": page.meta().sources,
        "route": route,
        "passages": passages,
    });
    if let Some(why) = page.retirement() {
        hit["retired"] = why.into();
    }
    hit
}

/// A page's title, with what tells a reader whether it still holds.
fn described(page: core::Page<'_>) -> String {
    let meta = page.meta();
    let status = page.retirement().or(meta.status.clone());
    match Vec::from_iter(status.into_iter().chain(meta.date.clone())).as_slice() {
        [] => meta.title.clone(),
        facts => format!("{} ({})", meta.title, facts.join(", ")),
    }
}
