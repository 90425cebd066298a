//! An answer as `llmwiki_agent_result`. It borrows from the answer, to be written straight out.

use std::borrow::Cow;

use pontoon_engine::ask::{self, Answer, Checks, Mode};
use pontoon_plugin_api::{Error, Graph, Object};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::diagnostics::{Diagnostic, warnings};
use super::request::OrchestrationMode;
use super::steps::{Step, steps};
use super::text::best_snippet;
use super::{bundle, graph};

pub(crate) const NAME: &str = "llmwiki_agent_result";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Answer")]
pub(crate) struct RunResult<'a> {
    #[serde(flatten)]
    pub ids: Ids<'a>,
    /// Markdown, in which `[n](#citation-n)` points to the nth citation
    answer: &'a str,
    #[serde(with = "OrchestrationMode")]
    orchestration_mode: Mode,
    pub citations: Vec<Citation<'a>>,
    #[schemars(with = "Object")]
    citation_checks: Cow<'a, Checks>,
    pub graph: Graph,
    pub steps: Vec<Step<'a>>,
    source_bundles: Vec<Value>,
    pub diagnostics: Vec<Diagnostic<'a>>,
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ids<'a> {
    pub request_id: &'a str,
    pub trace_id: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Citation<'a> {
    id: &'a str,
    title: &'a str,
    path: &'a str,
    snippet: String,
    connection_id: &'a str,
    source_refs: &'a [String],
    /// Whether the model that wrote the answer saw it.
    shown: bool,
    /// From 0 to 1, how well it answers; below 0.5 is weak
    strength: f64,
    passages: Vec<Passage<'a>>,
    /// For each of its anchors in the answer, in order, the index of the passage that it cites
    anchors: &'a [usize],
    /// The question's words, as the passages write them
    matches: &'a [String],
    #[serde(skip_serializing_if = "str::is_empty")]
    url: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    modified: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    content_hash: &'a str,
    /// Why the page is no longer current
    #[serde(skip_serializing_if = "str::is_empty")]
    retired: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Passage<'a> {
    text: &'a str,
    heading: &'a str,
    /// The headings above the text that it does not show
    #[serde(skip_serializing_if = "str::is_empty")]
    breadcrumb: &'a str,
    /// If the text starts among a table's rows, that table's header
    #[serde(skip_serializing_if = "str::is_empty")]
    table_header: &'a str,
    start_line: Option<u32>,
    end_line: Option<u32>,
    /// The first page or slide, in a document that has them
    #[serde(skip_serializing_if = "Option::is_none")]
    start_page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_page: Option<u32>,
    /// Where a person finds it in a document, as in `page 3` or `sheet Costs`
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
}

impl<'a> RunResult<'a> {
    pub fn new(answer: &'a Answer, mode: Mode, ids: Ids<'a>) -> Self {
        let (steps, searches) = (steps(answer), answer.searches.iter());
        let graphs = (searches.clone())
            .filter_map(|it| Some((it.source.id.as_str(), &it.result.as_ref().ok()?.graph)));
        let bundles = searches.filter_map(|it| {
            let about = it.description.as_ref()?.as_ref().ok()?;
            Some(bundle::to_json(&it.source.id, about, &[]))
        });
        Self {
            ids,
            answer: &answer.text,
            orchestration_mode: mode,
            citations: answer.citations.iter().map(citation).collect(),
            citation_checks: answer
                .writing
                .as_ref()
                .map_or_else(Cow::default, |it| Cow::Borrowed(&it.checks)),
            graph: graph::merge(graphs),
            source_bundles: bundles.collect(),
            diagnostics: steps
                .iter()
                .filter_map(|step| step.diagnostic.clone())
                .chain(warnings(answer))
                .collect(),
            steps,
        }
    }
}

/// The data of the `llmwiki_agent_result` artifact.
pub fn result_json(answer: &Answer, mode: Mode, request_id: &str, trace_id: &str) -> Value {
    let ids = Ids {
        request_id,
        trace_id,
    };
    json!(RunResult::new(answer, mode, ids))
}

/// The model's error, if it left the question without an answer.
pub(crate) fn failure(answer: &Answer) -> Option<&Error> {
    let writing = answer
        .writing
        .as_ref()
        .filter(|_| answer.basis == ask::Basis::ModelFailed)?;
    writing.result.as_ref().err()
}

fn citation<'a>(citation: &'a ask::Citation) -> Citation<'a> {
    let hit = &citation.hit;
    let passages = hit.passages.iter().map(|it| Passage {
        text: &it.text,
        heading: &it.heading,
        breadcrumb: &it.breadcrumb,
        table_header: &it.table_header,
        start_line: it.start_line,
        end_line: it.end_line,
        start_page: it.start_page,
        end_page: it.end_page,
        place: ask::places([it].into_iter()),
    });
    Citation {
        id: &citation.id,
        title: &hit.title,
        path: &hit.path,
        snippet: best_snippet(hit),
        connection_id: &citation.source_id,
        source_refs: &hit.source_refs,
        shown: citation.shown,
        strength: (f64::from(citation.strength) * 1e3).round() / 1e3,
        passages: passages.collect(),
        anchors: &citation.anchors,
        matches: &citation.matches,
        url: &hit.url,
        modified: &hit.modified,
        content_hash: &hit.content_hash,
        retired: &hit.retired,
    }
}
