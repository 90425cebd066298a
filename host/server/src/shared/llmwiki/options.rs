//! The optional parts of a run: `retrieval`, `retrievalGuidance`, `graphContext`, and what the
//! model is told about the conversation. Pure.

use std::ops::RangeInclusive;

use axum::http::StatusCode;
use pontoon_engine::ask::{Expansion, Retrieval};
use pontoon_engine::secrets::is_secret_key;
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::http::ApiError;
use crate::shared::a2a::ClientMessage;
use crate::shared::fields::{field, text};

const RETRIEVAL_VERSION: &str = "llmwiki.retrieval.v1";
const GUIDANCE_BYTES: usize = 32 * 1024;
const CONTEXT_DEPTH: usize = 3;
const CONTEXT_BYTES: usize = 4000;
const ID_CHARS: usize = 256;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Intent {
    schema_version: String,
    search_mode: SearchMode,
    fallback: Option<String>,
    search: Option<SearchOptions>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct SearchOptions {
    limit: Option<u32>,
    snippet_chars: Option<u32>,
    /// A citation needs every field, so none is left out.
    #[serde(rename = "fields")]
    _fields: Vec<String>,
    exclude_page_ids: Vec<String>,
    query_variants: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct GraphContext {
    enabled: bool,
    seed_from: Option<Vec<String>>,
    depth: Option<u32>,
    direction: Option<String>,
    relations: Vec<String>,
    limit: Option<u32>,
    fallback: Option<String>,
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

fn within(name: &str, value: Option<u32>, range: RangeInclusive<u32>) -> Result<Option<u32>> {
    match value {
        Some(value) if !range.contains(&value) => Err(Error::invalid(format!(
            "`{name}` must be from {} to {}",
            range.start(),
            range.end()
        ))),
        _ => Ok(value),
    }
}

/// The first choice is the default.
fn choice<'a>(name: &str, value: Option<&'a str>, choices: &[&'a str]) -> Result<&'a str> {
    let chosen = value
        .or(choices.first().copied())
        .filter(|it| choices.contains(it));
    chosen.ok_or_else(|| Error::invalid(format!("`{name}` must be one of {}", choices.join(", "))))
}

pub(crate) fn direction(value: Option<&str>) -> Result<Direction> {
    Ok(match choice("direction", value, &["both", "in", "out"])? {
        "in" => Direction::In,
        "out" => Direction::Out,
        _ => Direction::Both,
    })
}

pub(crate) fn retrieval(value: &Value) -> Result<Retrieval> {
    let intent: Intent = parse("retrieval", value)?;
    let (mode, search) = (intent.search_mode, intent.search.unwrap_or_default());
    choice(
        "retrieval.schemaVersion",
        Some(&intent.schema_version),
        &[RETRIEVAL_VERSION],
    )?;
    choice(
        "retrieval.searchMode",
        Some(mode.name()),
        &["lexical", "literal", "vector", "hybrid"],
    )?;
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
    query.limit = within("retrieval.search.limit", search.limit, 1..=50)?.unwrap_or(0);
    // In a query, 0 means the usual length.
    query.passage_chars = search.snippet_chars.map_or(0, |chars| chars.clamp(1, 8000));
    let fallback = choice(
        "retrieval.fallback",
        intent.fallback.as_deref(),
        &["lexical", "none"],
    )?;
    Ok(Retrieval {
        query,
        required: fallback == "none",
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
    const SEEDS: [&str; 2] = ["citations", "graph"];
    let given: GraphContext = parse("graphContext", value)?;
    let seeds = given
        .seed_from
        .unwrap_or_else(|| SEEDS.map(String::from).into());
    for seed in &seeds {
        choice("graphContext.seedFrom", Some(seed), &SEEDS)?;
    }
    let query = NeighborQuery::default()
        .depth(within("graphContext.depth", given.depth, 1..=4)?.unwrap_or(1))
        .limit(within("graphContext.limit", given.limit, 1..=120)?.unwrap_or(40))
        .direction(direction(given.direction.as_deref())?)
        .relations(given.relations);
    let required = choice(
        "graphContext.fallback",
        given.fallback.as_deref(),
        &["omit", "error"],
    )? == "error";
    let [from_citations, from_graph] = SEEDS.map(|name| seeds.iter().any(|it| it == name));
    Ok(given.enabled.then_some(Expansion {
        query,
        from_citations,
        from_graph,
        required,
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
        let mut room = CONTEXT_BYTES;
        facts.retain(|key, value| {
            room.checked_sub(key.len() + value.to_string().len())
                .map(|left| room = left)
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
