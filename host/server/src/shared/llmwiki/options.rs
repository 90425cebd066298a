//! The optional parts of a run: `retrieval`, `retrievalGuidance`, `graphContext`, and what the
//! model is told about the conversation. Pure.

use axum::http::StatusCode;
use pontoon_engine::ask::{Expansion, Retrieval};
use pontoon_engine::secrets::is_secret_key;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tools::{DirectionArgument, ModeArgument};
use crate::http::ApiError;
use crate::shared::a2a::ClientMessage;
use crate::shared::fields::{field, text};

const MOST_PAGES: u32 = 50;
const MOST_DEPTH: u32 = 4;
const MOST_NODES: u32 = 120;
const DEFAULT_NODES: u32 = 40;
const GUIDANCE_BYTES: usize = 32 * 1024;
const CONTEXT_DEPTH: usize = 3;
const CONTEXT_BYTES: usize = 4000;
const ID_CHARS: usize = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RetrievalIntent {
    #[serde(rename = "schemaVersion")]
    _version: RetrievalVersion,
    search_mode: ModeArgument,
    fallback: Option<RetrievalFallback>,
    search: Option<SearchOptions>,
}

#[derive(Deserialize, JsonSchema)]
enum RetrievalVersion {
    #[serde(rename = "llmwiki.retrieval.v1")]
    V1,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum RetrievalFallback {
    Lexical,
    None,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct SearchOptions {
    #[schemars(range(min = 1, max = MOST_PAGES), extend("default" = 8))]
    limit: Option<u32>,
    snippet_chars: Option<u32>,
    // A citation needs every field, so none is left out.
    #[serde(rename = "fields")]
    #[schemars(extend("x-unlisted" = true))]
    _fields: Vec<String>,
    exclude_page_ids: Vec<String>,
    query_variants: Vec<String>,
}

/// Adds the neighbours of the evidence to the graph
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct GraphContext {
    enabled: bool,
    #[schemars(extend("x-unlisted" = true))]
    seed_from: Option<Vec<Seed>>,
    #[schemars(range(min = 1, max = MOST_DEPTH), extend("default" = 1))]
    depth: Option<u32>,
    direction: Option<DirectionArgument>,
    relations: Vec<String>,
    #[schemars(range(min = 1, max = MOST_NODES), extend("default" = DEFAULT_NODES))]
    limit: Option<u32>,
    #[schemars(extend("x-unlisted" = true))]
    fallback: Option<GraphFallback>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Seed {
    Citations,
    Graph,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum GraphFallback {
    Omit,
    Error,
}

/// Makes an error a 400 with its own code.
pub(crate) fn refusal(code: &'static str) -> impl Fn(Error) -> ApiError {
    move |error| ApiError::new(StatusCode::BAD_REQUEST, code, error)
}

fn parse<T: DeserializeOwned>(name: &str, value: &Value) -> Result<T> {
    let fields = value
        .as_object()
        .ok_or_else(|| Error::invalid(format!("`{name}` must be an object")))?;
    ToolCall::new(format!("`{name}`"))
        .arguments(fields.clone())
        .parse()
}

fn up_to(name: &str, value: Option<u32>, most: u32) -> Result<Option<u32>> {
    if value.is_some_and(|it| it == 0 || it > most) {
        return Err(Error::invalid(format!("`{name}` must be from 1 to {most}")));
    }
    Ok(value)
}

pub(crate) fn retrieval(value: &Value) -> Result<Retrieval> {
    let intent: RetrievalIntent = parse("retrieval", value)?;
    let (mode, search) = (
        SearchMode::from(intent.search_mode),
        intent.search.unwrap_or_default(),
    );
    let mut variants: Vec<_> = search
        .query_variants
        .iter()
        .map(|it| it.trim().to_owned())
        .collect();
    if variants.len() > 2
        || variants.iter().any(String::is_empty)
        || !variants.is_empty() && mode != SearchMode::Lexical
    {
        return Err(Error::invalid(
            "`retrieval.search.queryVariants` takes up to two texts, and only in the lexical mode",
        ));
    }
    variants.dedup_by_key(|it| it.to_lowercase());
    let mut query = Query::default()
        .variants(variants)
        .exclude(search.exclude_page_ids);
    query.mode = Some(mode);
    query.limit = up_to("retrieval.search.limit", search.limit, MOST_PAGES)?.unwrap_or(0);
    // In a query, 0 means the default length.
    query.passage_chars = search.snippet_chars.map_or(0, |chars| chars.clamp(1, 8000));
    Ok(Retrieval {
        query,
        required: intent.fallback == Some(RetrievalFallback::None),
    })
}

/// A client may send back the guidance that it was given. It is checked, and never acted on.
pub(crate) fn check_guidance(value: &Value) -> Result<()> {
    const LISTS: [&str; 5] = [
        "folderCards",
        "pageCards",
        "suggestedTerms",
        "exactIdentifiers",
        "fallbackModes",
    ];
    let fits = |(key, value): (&String, &Value)| match key.as_str() {
        "schemaVersion" => value == "llmwiki.retrieval_guidance.v1",
        "orientationSource" => ["authored", "projection_extractive", "none"]
            .iter()
            .any(|it| value == it),
        "contentTrust" => value == "untrusted_source_evidence",
        "maxQueryVariants" | "characterBudget" => value.is_u64(),
        key => LISTS.contains(&key) && value.is_array(),
    };
    let is_sound = value
        .as_object()
        .is_some_and(|it| it.contains_key("schemaVersion") && it.iter().all(fits));
    if is_sound && value.to_string().len() <= GUIDANCE_BYTES {
        return Ok(());
    }
    Err(
        Error::invalid("`retrievalGuidance` is not in the form that llmwiki_context gives")
            .hint("send it unchanged, or leave it out"),
    )
}

pub(crate) fn expansion(value: &Value) -> Result<Option<Expansion>> {
    let given: GraphContext = parse("graphContext", value)?;
    let query = NeighborQuery::default()
        .depth(up_to("graphContext.depth", given.depth, MOST_DEPTH)?.unwrap_or(1))
        .limit(up_to("graphContext.limit", given.limit, MOST_NODES)?.unwrap_or(DEFAULT_NODES))
        .direction(Direction::from(given.direction.unwrap_or_default()))
        .relations(given.relations);
    let has_seed = |seed| given.seed_from.as_ref().is_none_or(|it| it.contains(&seed));
    Ok(given.enabled.then_some(Expansion {
        query,
        from_citations: has_seed(Seed::Citations),
        from_graph: has_seed(Seed::Graph),
        required: given.fallback == Some(GraphFallback::Error),
    }))
}

/// The thread's ids and `runtimeContext.conversation`.
pub(crate) fn conversation(data: &Object, body: &Object) -> Object {
    let get = |key: &str| {
        field(data, &[key])
            .or_else(|| field(body, &[key]))
            .unwrap_or(&Value::Null)
    };
    let message = ClientMessage::read(get("message"));
    let message = message.as_ref();
    let tables = [
        get("metadata").as_object(),
        message.and_then(|it| it.metadata?.get("llmwiki")?.as_object()),
    ];
    let mut context = Object::new();
    for (key, alias, in_message) in [
        (
            "threadId",
            "thread_id",
            message.and_then(|it| it.context_id),
        ),
        ("sessionId", "session_id", None),
        ("turnId", "turn_id", message.and_then(|it| it.message_id)),
    ] {
        let named = [data, body]
            .into_iter()
            .chain(tables.into_iter().flatten())
            .find_map(|it| text(it, &[key, alias]));
        let id = named.or(in_message);
        context.extend(id.map(|id| {
            (
                key.into(),
                id.chars().take(ID_CHARS).collect::<String>().into(),
            )
        }));
    }
    if let Some(Value::Object(mut facts)) =
        shallow(&get("runtimeContext")["conversation"], CONTEXT_DEPTH)
    {
        let mut bytes_left = CONTEXT_BYTES;
        facts.retain(|key, value| {
            bytes_left
                .checked_sub(key.len() + value.to_string().len())
                .map(|left| bytes_left = left)
                .is_some()
        });
        context.insert("conversation".into(), facts.into());
    }
    context
}

/// Without what lies deeper than `depth`, or is named like a secret.
fn shallow(value: &Value, depth: usize) -> Option<Value> {
    match value {
        Value::Array(_) | Value::Object(_) if depth == 0 => None,
        Value::Array(items) => Some(
            items
                .iter()
                .filter_map(|it| shallow(it, depth - 1))
                .collect(),
        ),
        Value::Object(fields) => {
            let plain = fields.iter().filter(|(key, _)| !is_secret_key(key));
            Some(
                plain
                    .filter_map(|(key, it)| Some((key.clone(), shallow(it, depth - 1)?)))
                    .collect(),
            )
        }
        other => Some(other.clone()),
    }
}
