//! The steps of a run, and a diagnostic for each that failed.

use std::collections::HashSet;

use pontoon_engine::ask::{Answer, Basis, Citation, Search, Writing};
use pontoon_engine::router::{PassedOver, Route, Strategy};
use pontoon_plugin_api::{Object, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::diagnostics::{Diagnostic, Subject};
use super::text::unique;
use crate::shared::writer::runtime_adapter;

const PLAN: &str = "bridge-plan";

/// The most citations that a step spells out.
const REFS: usize = 5;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Step<'a> {
    id: String,
    label: String,
    status: &'static str,
    detail: String,
    timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<&'static str>,
    #[serde(flatten)]
    source: Option<SourceCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    route: Option<RouteView<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<ModelUsage<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<Diagnostic<'a>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SourceCall<'a> {
    connection_id: &'a str,
    tool_name: String,
    citation_ids: Vec<&'a str>,
    citation_refs: Vec<CitationRef<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    limitations: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct CitationRef<'a> {
    id: &'a str,
    title: &'a str,
    path: &'a str,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RouteView<'a> {
    #[schemars(with = "String")]
    strategy: Strategy,
    chosen: Option<&'a str>,
    reason: &'a str,
    #[schemars(with = "Vec<Object>")]
    passed_over: &'a [PassedOver],
}

#[derive(Serialize, JsonSchema)]
struct ModelUsage<'a> {
    model: &'a str,
    #[serde(flatten)]
    usage: Usage,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
}

impl From<pontoon_plugin_api::Usage> for Usage {
    fn from(usage: pontoon_plugin_api::Usage) -> Self {
        Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            cost_usd: usage.cost_usd,
        }
    }
}

pub(crate) fn steps(answer: &Answer) -> Vec<Step<'_>> {
    let (sources, citations) = (answer.searches.len(), answer.citations.len());
    let answered = answer
        .searches
        .iter()
        .filter(|search| search.result.is_ok())
        .count();
    let mut steps = vec![done(
        PLAN,
        "Choose sources",
        format!("Sources to ask: {sources}."),
    )];
    let (mut taken, mut expansions) = (HashSet::new(), Vec::new());
    for search in &answer.searches {
        let own = Vec::from_iter(
            answer
                .citations
                .iter()
                .filter(|it| it.source_id == search.source.id),
        );
        let slug = slug(&search.source.id, &mut taken);
        steps.push(searched(search, &own, &slug));
        // The failure of these further calls is only a warning.
        let (subject, name) = (Subject::source(&search.source), &search.source.name);
        let further = |id: &str, verb: &str, detail: String| Step {
            parent_id: Some(PLAN),
            ..done(format!("{id}-{slug}"), format!("{verb} {name}"), detail)
        };
        if let Some(described) = &search.description {
            let count = described.as_ref().map_or(0, |it| it.served_count);
            let step = further(
                "source-manifest",
                "Describe",
                format!("Pages served: {count}."),
            );
            steps.push(step.or_failed(described, subject, "warning", "source-bundle"));
        }
        if let Some(reached) = &search.expanded {
            let detail = format!("Nodes reached: {}.", reached.as_ref().unwrap_or(&0));
            let step = further("graph-context", "Widen the graph of", detail);
            expansions.push(step.or_failed(reached, subject, "warning", "graph-context"));
        }
    }
    steps.extend(expansions);
    let detail = format!("Sources that answered: {answered}. Pages found: {citations}.");
    steps.push(done("bridge-evidence", "Gather evidence", detail));
    steps.extend(answer.writing.as_ref().map(written));
    match answer.basis {
        Basis::Evidence | Basis::NothingFound => {
            steps.push(done(
                "bridge-evidence-only-answer",
                "Answer from the evidence",
                "No model wrote this answer.",
            ));
        }
        Basis::AllSourcesFailed => {
            steps.push(done(
                "bridge-source-fail-closed",
                "Stop",
                "Every source failed, so no model was asked.",
            ));
        }
        Basis::Model | Basis::ModelFailed => {}
    }
    if answer.basis != Basis::ModelFailed {
        steps.push(done(
            "bridge-final-answer",
            "Return the answer",
            format!("Citations: {citations}."),
        ));
    }
    let now = super::now();
    steps
        .iter_mut()
        .for_each(|step| step.timestamp.clone_from(&now));
    steps
}

fn done<'a>(
    id: impl Into<String>,
    label: impl Into<String>,
    detail: impl Into<String>,
) -> Step<'a> {
    Step {
        id: id.into(),
        label: label.into(),
        detail: detail.into(),
        status: "done",
        ..Step::default()
    }
}

/// A source's id as a part of other ids. Two that would come out the same are numbered.
fn slug(id: &str, taken: &mut HashSet<String>) -> String {
    let mut plain = String::with_capacity(id.len());
    for letter in id.chars() {
        if letter.is_ascii_alphanumeric() {
            plain.push(letter);
        } else if !plain.ends_with('_') {
            plain.push('_');
        }
    }
    unique(&plain, taken)
}

fn searched<'a>(search: &'a Search, citations: &[&'a Citation], slug: &str) -> Step<'a> {
    let source = &search.source;
    let reference = |it: &&'a Citation| CitationRef {
        id: &it.id,
        title: &it.hit.title,
        path: &it.hit.path,
    };
    let step = Step {
        parent_id: Some(PLAN),
        source: Some(SourceCall {
            connection_id: &source.id,
            tool_name: format!("llmwiki_context__{slug}"),
            citation_ids: citations.iter().map(|it| it.id.as_str()).collect(),
            citation_refs: citations.iter().take(REFS).map(reference).collect(),
            limitations: search
                .result
                .as_ref()
                .map_or(&[], |found| &found.limitations),
        }),
        latency_ms: search.elapsed.as_millis().try_into().ok(),
        route: (source.replicas().len() > 1).then(|| route(&search.route)),
        ..done(
            format!("tool-{slug}"),
            format!("Search {}", source.name),
            format!("Pages found: {}.", citations.len()),
        )
    };
    step.or_failed(&search.result, Subject::source(source), "error", "query")
}

fn written(writing: &Writing) -> Step<'_> {
    let adapter = runtime_adapter(writing.named.as_deref());
    let step = Step {
        latency_ms: writing.elapsed.as_millis().try_into().ok(),
        route: Some(route(&writing.route)),
        usage: writing.result.as_ref().ok().map(|reply| ModelUsage {
            model: &reply.model,
            usage: reply.usage.into(),
        }),
        ..done(
            format!("runtime-{adapter}"),
            "Write the answer",
            writing.route.to_string(),
        )
    };
    step.or_failed(&writing.result, Subject::writer(writing), "error", adapter)
}

fn route(route: &Route) -> RouteView<'_> {
    RouteView {
        strategy: route.strategy,
        chosen: route.chosen.as_deref(),
        reason: &route.reason,
        passed_over: &route.passed_over,
    }
}

impl<'a> Step<'a> {
    /// The step as it is, unless its call failed.
    fn or_failed<T>(
        self,
        result: &'a Result<T>,
        subject: Subject<'a>,
        severity: &'static str,
        phase: &'static str,
    ) -> Self {
        let Err(error) = result else { return self };
        Self {
            status: "error",
            detail: error.to_string(),
            error: Some(&error.message),
            diagnostic: Some(subject.failed(severity, phase, error)),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_sources_share_a_step_id() {
        let mut taken = HashSet::new();
        let slugs = ["a-b", "a_b", "a::b", "a_b-2", "维基"].map(|id| slug(id, &mut taken));
        assert_eq!(slugs, ["a_b", "a_b-2", "a_b-3", "a_b_2", "_"]);
    }
}
