//! `search_wiki`.

use std::collections::HashSet;
use std::fmt::Write;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::text::{one_line, plural};
use pontoon_wiki_api::{Excerpt, SearchHit, SearchMethod, SearchResults, SearchWiki};
use pontoon_wiki_core::{self as core, Grep, Search};
use pontoon_words::{Matcher, is_weak, naming_unknown};

use super::{Response, View, hints, is_of_type, query, with_hints};
use crate::convert::marked;
use crate::documents::{self, notes};
use crate::registry::WITH_DRAFTS;
use crate::watched::failure;

const USUAL_LINES: usize = 100;
const USUAL_PAGES: usize = 8;
const MOST_PAGES: usize = 200;
const PASSAGE_CHARS: usize = 700;
/// A ranked search has an answer if one of so many first hits is not weak.
const LEADING: usize = 3;
/// How many matching words are named for a passage.
const MOST_MATCHES: usize = 8;
const WEAK: &str = "Not found: no page matches this well.";

/// The call's query if it asks for a ranked search, and its query if it leaves the mode open, so
/// that it may end in one. They are empty for any other call, whose words need no embedder.
pub(super) fn queries(call: &ToolCall) -> (String, String) {
    let search = call
        .parse_given()
        .ok()
        .filter(|_| call.name == SearchWiki::NAME);
    match search.map(|it: SearchWiki| (it.mode, it.query)) {
        Some((Some(SearchMethod::Ranked | SearchMethod::Hybrid), query)) => (query, String::new()),
        Some((None, query)) => (String::new(), query),
        _ => Default::default(),
    }
}

pub(super) fn search(view: &View<'_>, wanted: SearchWiki) -> Result<Response<SearchResults>> {
    if wanted.query.trim().is_empty() {
        return Err(Error::invalid("the query is empty"));
    }
    let filter = query::filter_of(&wanted.filter)?;
    let mut notes = hints(view, wanted.page_type.as_deref(), &[]);
    let mut left_out = HashSet::new();
    if wanted.page_type.is_some() || !filter.is_empty() {
        let mut chosen = view.wiki.select(&filter).map_err(Error::invalid)?;
        chosen
            .pages
            .retain(|page| is_of_type(page, wanted.page_type.as_deref()));
        left_out.extend(view.wiki.others(&chosen.pages).map(|page| page.path()));
        notes.extend(chosen.hints);
        notes.extend((!filter.is_empty()).then(|| {
            format!(
                "Pages that pass the filter, and were searched: {}.",
                chosen.pages.len()
            )
        }));
    }
    let mentions = |regex| mentions(view, &wanted, &left_out, regex);
    let ranked = |lead| ranked(view, &wanted, &left_out, lead);
    let by_flag = (wanted.regex == Some(true)).then_some(SearchMethod::Regex);
    let is_case_sensitive = wanted.case_sensitive == Some(true);
    let (text, mut found) = match wanted.mode.or(by_flag) {
        Some(method) if by_flag.is_some_and(|it| it != method) => {
            return Err(Error::invalid("`regex` and `mode` disagree").hint("give `mode` alone"));
        }
        Some(SearchMethod::Literal) => mentions(false)?,
        Some(SearchMethod::Regex) => mentions(true)?,
        Some(_) if is_case_sensitive => {
            return Err(Error::invalid("case never counts in a ranked search")
                .hint("use `case_sensitive` with a literal or regex search"));
        }
        Some(_) => ranked("")?,
        None => match mentions(false) {
            Ok((text, found)) if found.total != Some(0) || is_case_sensitive => (text, found),
            _ => ranked("No line has exactly those words. By rank:\n\n")?,
        },
    };
    found.hints = notes;
    Ok(Response {
        text: with_hints(text, &found.hints),
        quoted: found.results.iter().map(|hit| hit.path.clone()).collect(),
        is_ranked: found.total.is_none(),
        strength: match found.total {
            Some(0) => None,
            Some(_) => Some(1.0),
            None => Some(best_strength(&found.results)),
        },
        data: found,
    })
}

fn mentions(
    view: &View<'_>,
    wanted: &SearchWiki,
    left_out: &HashSet<&str>,
    regex: bool,
) -> Result<(String, SearchResults)> {
    let mut grep = Grep::default();
    (grep.text, grep.regex) = (wanted.query.clone(), regex);
    (grep.case_sensitive, grep.drafts) = (wanted.case_sensitive == Some(true), WITH_DRAFTS);
    let mut found = view.wiki.grep(&grep).map_err(failure)?;
    found.retain(|mention| !left_out.contains(mention.page.path()));
    let (total, shown) = (
        found.len(),
        found.len().min(wanted.limit.unwrap_or(USUAL_LINES)),
    );

    let (mut text, mut results) = (String::new(), Vec::new());
    for lines in found[..shown].chunk_by(|a, b| a.page.index() == b.page.index()) {
        let _ = writeln!(text, "{}", marked(lines[0].page.path(), lines[0].page));
        let passages = Vec::from_iter(lines.iter().map(|it| Excerpt {
            text: it.text.into(),
            heading: None,
            breadcrumb: String::new(),
            table_header: String::new(),
            start_line: it.line,
            end_line: it.line,
            place: documents::place(it.page, it.line, it.page.location(it.line).as_ref()),
        }));
        for it in &passages {
            let _ = writeln!(
                text,
                "  {}{}: {}",
                it.start_line,
                in_brackets(&it.place),
                it.text.trim()
            );
        }
        results.push(hit(lines[0].page, lines.len() as f32, "literal", passages));
    }
    text += &match total {
        0 => with_unsearched(view, "No line matches."),
        _ if shown < total => {
            format!("[Cut to {shown} of {total} lines. Raise `limit`, or narrow the search.]")
        }
        _ => plural(total, "matching line") + ".",
    };
    let pages = Vec::from_iter(
        found[..shown]
            .iter()
            .map(|it| it.page)
            .dedup_by(|a, b| a.index() == b.index()),
    );
    let limitations = document_notes(view, (total > 0).then_some(&pages));
    Ok((
        with_hints(text, &limitations),
        SearchResults {
            not_searched: (total == 0).then(|| unsearched(view)).flatten(),
            results,
            limitations,
            total: Some(total),
            shown: Some(shown),
            ..SearchResults::default()
        },
    ))
}

/// `lead` goes before hits that answer.
fn ranked(
    view: &View<'_>,
    wanted: &SearchWiki,
    left_out: &HashSet<&str>,
    lead: &str,
) -> Result<(String, SearchResults)> {
    let mut search = Search::new(&wanted.query);
    (search.limit, search.drafts) = (
        wanted.limit.unwrap_or(USUAL_PAGES).min(MOST_PAGES),
        WITH_DRAFTS,
    );
    search.passage_chars = PASSAGE_CHARS;
    search.exclude = left_out.iter().map(|&path| path.into()).collect();
    let sense = view.embedding.sense.as_ref();
    let route = if sense.is_some() { "hybrid" } else { "search" };
    let hits = view.wiki.search_with(&search, sense).map_err(failure)?;
    let mut text = String::new();
    let (matcher, mut results) = (Matcher::new(&wanted.query), Vec::new());
    for found in &hits {
        let _ = writeln!(text, "## {}", described(found.page));
        let passages = Vec::from_iter(found.passages.iter().map(|it| excerpt(found.page, it)));
        for passage in &passages {
            text += &quoted(found.page.path(), passage, &matcher);
        }
        results.push(SearchHit {
            strength: Some(rounded(found.strength)),
            ..hit(found.page, found.score, route, passages)
        });
    }
    let not_found = is_weak(best_strength(&results))
        .then(|| not_found(view, &search, hits.len()))
        .transpose()?;
    let text = not_found
        .as_ref()
        .map_or(lead.into(), |it| format!("{it}\n\n"))
        + &text;
    let pages = Vec::from_iter(hits.iter().map(|it| it.page));
    let mut limitations = document_notes(view, not_found.is_none().then_some(&pages));
    limitations.extend(view.embedding.note());
    let text = limitations
        .iter()
        .fold(text.trim_end().to_owned(), |text, note| {
            format!("{text}\n\n{note}")
        });
    Ok((
        text,
        SearchResults {
            not_searched: not_found.as_ref().and_then(|_| unsearched(view)),
            not_found,
            results,
            limitations,
            ..SearchResults::default()
        },
    ))
}

/// Of the first hits and the first retired one, which ranks last but may be all that the wiki says.
fn best_strength(hits: &[SearchHit]) -> f32 {
    let retired = hits.iter().find(|hit| hit.retired.is_some());
    let judged = hits.iter().take(LEADING).chain(retired);
    judged.filter_map(|hit| hit.strength).fold(0.0, f64::max) as f32
}

/// What to say when no page answers, before so many that are `near`.
pub(super) fn not_found(view: &View<'_>, search: &Search, near: usize) -> Result<String> {
    let lead = match near {
        0 => return Ok(with_unsearched(view, "Not found. Nothing matches.")),
        1 => "The nearest page:",
        _ => "The nearest pages:",
    };
    let unknown = view.wiki.unknown_words(search).map_err(failure)?;
    let unknown = naming_unknown("No page", &unknown);
    let miss = [Some(WEAK), unknown.as_deref()].iter().flatten().join(" ");
    Ok(format!("{} {lead}", with_unsearched(view, &miss)))
}

/// A word on the documents that may hold what is missing.
pub(super) fn unsearched(view: &View<'_>) -> Option<String> {
    let note = || notes::not_searched(&view.wiki.document_report());
    (view.options.documents == Some(true))
        .then(note)
        .filter(|it| !it.is_empty())
}

fn with_unsearched(view: &View<'_>, miss: &str) -> String {
    unsearched(view).map_or(miss.into(), |it| format!("{miss} {it}"))
}

fn document_notes(view: &View<'_>, found: Option<&[core::Page<'_>]>) -> Vec<String> {
    match view.options.documents {
        Some(true) if view.wiki.options().documents.searched => {
            notes::limitations(&view.wiki.document_report(), found)
        }
        _ => Vec::new(),
    }
}

fn in_brackets(place: &str) -> String {
    match place {
        "" => String::new(),
        place => format!(" [{place}]"),
    }
}

fn excerpt(page: core::Page<'_>, passage: &core::Passage) -> Excerpt {
    Excerpt {
        place: documents::place(page, passage.start_line, passage.location.as_ref()),
        text: passage.text.into(),
        heading: Some(passage.heading.into()),
        breadcrumb: passage.breadcrumb.clone(),
        table_header: passage.table_header.into(),
        start_line: passage.start_line,
        end_line: passage.end_line,
    }
}

/// The matching words are named above the text, which an edit may have to quote exactly.
fn quoted(path: &str, passage: &Excerpt, matcher: &Matcher) -> String {
    let mut text = format!("{path}:{}-{}", passage.start_line, passage.end_line);
    text += &in_brackets(&passage.place);
    if !passage.breadcrumb.is_empty() {
        let _ = write!(text, " under {}", passage.breadcrumb);
    }
    let words = matcher.words_in(&passage.text);
    if !words.is_empty() {
        let _ = write!(
            text,
            " (matches: {})",
            words.iter().take(MOST_MATCHES).join(", ")
        );
    }
    if !passage.table_header.is_empty() {
        let _ = write!(text, "\n{}", passage.table_header);
    }
    format!("{text}\n{}\n\n", passage.text)
}

fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1e3).round() / 1e3
}

fn hit(page: core::Page<'_>, score: f32, route: &str, passages: Vec<Excerpt>) -> SearchHit {
    let first = passages.first().map_or("", |passage| &passage.text);
    SearchHit {
        page_id: page.id().into(),
        title: marked(page.title(), page),
        path: page.path().into(),
        score: rounded(score),
        strength: None,
        snippet: one_line(first),
        role: page.role().name().into(),
        source_refs: page.meta().sources.clone(),
        route: route.into(),
        passages,
        retired: page.retirement(),
        wiki: None,
    }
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
