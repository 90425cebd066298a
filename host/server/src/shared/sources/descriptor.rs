//! Sources as clients describe them. Pure.

use std::collections::HashSet;

use axum::http::StatusCode;
use pontoon_engine::settings::RegisteredSource;
use pontoon_plugin_api::Object;
use pontoon_plugin_api::http::parse_url;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::http::ApiError;
use crate::shared::fields::text;

pub(crate) const HTTP_PROTOCOL: &str = "llmwiki-http";

/// Fields that tell clients what serves a source. The engine has no use for them.
const LABELS: [&str; 2] = ["adapter", "implementation"];

/// An entry of the registry, as it is saved.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Source")]
#[non_exhaustive]
pub struct Descriptor {
    #[serde(flatten)]
    #[schemars(with = "SourceSchema")]
    pub source: RegisteredSource,
    /// Kept for clients, and never acted on.
    #[serde(flatten)]
    pub labels: Object,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "the engine's type has no schema")]
struct SourceSchema {
    id: Option<String>,
    name: Option<String>,
    #[schemars(extend("examples" = ["llmwiki-http", "mcp", "a2a"]))]
    protocol: Option<String>,
    url: String,
    status: Option<String>,
}

/// A source as clients are shown it. Some read its name as `title`.
pub(crate) fn shown(source: &RegisteredSource, mut labels: Object) -> Descriptor {
    let mut source = source.clone();
    if source.name.is_empty() {
        source.name = source.id.clone();
    }
    labels.shift_insert(0, "title".into(), source.name.as_str().into());
    Descriptor { source, labels }
}

/// Reads the descriptor at `index` of a list. Its status and protocol have no defaults.
pub(crate) fn parse(index: usize, fields: &Object) -> RegisteredSource {
    let owned = |keys: &[&str]| text(fields, keys).unwrap_or_default().to_owned();
    let id = text(fields, &["id"]).map_or_else(|| format!("source-{}", index + 1), str::to_owned);
    let capabilities = fields
        .get("capabilities")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    RegisteredSource {
        name: text(fields, &["name", "title"]).unwrap_or(&id).to_owned(),
        id,
        description: owned(&["description"]),
        protocol: owned(&["protocol"]),
        url: owned(&["url"]),
        status: owned(&["status"]),
        selected: fields.get("selected") != Some(&Value::Bool(false)),
        capabilities: capabilities
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
    }
}

/// Reads a list of sources to register, and fills in their defaults.
pub fn parse_registry(list: &Value) -> Result<Vec<Descriptor>, ApiError> {
    let list = list
        .as_array()
        .ok_or_else(|| ApiError::bad_request("`sources` must be a list"))?;
    let mut ids = HashSet::new();
    let entry = |(index, entry): (usize, &Value)| {
        let wrong = |why: String| ApiError::bad_request(format!("source {}: {why}", index + 1));
        let fields = entry
            .as_object()
            .ok_or_else(|| wrong("it must be an object with a `url`".into()))?;
        let mut source = parse(index, fields);
        parse_url(&source.url).map_err(|error| wrong(format!("`url`: {error}")))?;
        for (value, default) in [
            (&mut source.protocol, HTTP_PROTOCOL),
            (&mut source.status, "ready"),
        ] {
            if value.is_empty() {
                *value = default.into();
            }
        }
        if !ids.insert(source.id.clone()) {
            return Err(duplicate(&source.id));
        }
        let label = |key: &str| Some((key.to_owned(), text(fields, &[key])?.into()));
        let labels = LABELS.into_iter().filter_map(label).collect();
        Ok(Descriptor { source, labels })
    };
    list.iter().enumerate().map(entry).collect()
}

pub(crate) fn duplicate(id: &str) -> ApiError {
    let message = format!("two sources have the id `{id}`; give each its own");
    ApiError::new(StatusCode::CONFLICT, "duplicate_source_id", message)
}
