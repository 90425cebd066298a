//! Settings that are written one way and used another: lengths of time, and secrets.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::{Error, Object, Result, resolve_path};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::secrets;

/// Keeps sums of instants and spans far from overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// A length of time, written as `"90s"`, `"10m"` or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span(pub Duration);

impl Span {
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // humantime would write 400 days in years, months and seconds.
        const DAY: u128 = 24 * 3600 * 1000;
        match self.0.as_millis() {
            long if long > DAY && long % DAY == 0 => write!(f, "{}days", long / DAY),
            _ => humantime::format_duration(self.0).fmt(f),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(deserializer)?;
        let parsed = match &written {
            Value::String(text) => humantime::parse_duration(text).ok(),
            other => other
                .as_f64()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        parsed
            .map(|length| Self(length.min(LONGEST)))
            .ok_or_else(|| {
                de::Error::custom(format!(
                    "{written} is not a length of time, such as \"30s\" or \"10m\""
                ))
            })
    }
}

/// Text that is given in place, read from `{ env = "NAME" }` or `{ file = "PATH" }`, or made from
/// `{ expand_env = "Bearer ${NAME}" }`.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text in quotes, { env = \"NAME\" } or { file = \"PATH\" }"
)]
pub enum Secret {
    Text(String),
    Env { env: String },
    File { file: PathBuf },
    Expand { expand_env: String },
}

impl Secret {
    /// Reads it, and from then on keeps it out of logs and errors. `key` is the setting's name.
    pub fn reveal(&self, key: &str, base_dir: &Path) -> Result<String> {
        let text = match self {
            Self::Text(text) => text.clone(),
            Self::Env { env } => std::env::var(env).map_err(|_| unset(key, env))?,
            Self::Expand { expand_env } => return expand(key, expand_env),
            Self::File { file } => super::read_text(&resolve_path(base_dir, file))
                .map(|text| text.trim().to_owned())
                .map_err(|error| {
                    Error::invalid(format!(
                        "`{key}` cannot be read from {}: {error}",
                        file.display()
                    ))
                })?,
        };
        if !matches!(self, Self::Text(_)) || secrets::is_secret_key(key) {
            secrets::remember(&text);
        }
        Ok(text)
    }

    /// The variables that it is read from.
    pub fn variables(&self) -> Vec<&str> {
        match self {
            Self::Env { env } => vec![env],
            Self::Expand { expand_env } => {
                let insides = expand_env
                    .split("${")
                    .skip(1)
                    .filter_map(|it| it.split('}').next());
                insides.filter_map(|it| it.split(":-").next()).collect()
            }
            Self::Text(_) | Self::File { .. } => Vec::new(),
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match self {
            Self::File { file } => Some(file),
            _ => None,
        }
    }

    /// Those that [`resolve_secrets`] would read in a value.
    pub(crate) fn all_in(value: &Value) -> Vec<Self> {
        match (Self::deserialize(value), value) {
            (_, Value::Array(items)) => items.iter().flat_map(Self::all_in).collect(),
            (Ok(secret), _) => vec![secret],
            (_, Value::Object(table)) => table.values().flat_map(Self::all_in).collect(),
            _ => Vec::new(),
        }
    }
}

/// Replaces each `${NAME}` and `${NAME:-default}`.
fn expand(key: &str, mut template: &str) -> Result<String> {
    let mut text = String::new();
    while let Some((before, rest)) = template.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, it)| (name, Some(it)));
        let value = std::env::var(name)
            .ok()
            .filter(|it| default.is_none() || !it.is_empty());
        // A folder is no secret, and hiding it would garble every path in the log.
        if let Some(value) = value.as_ref().filter(|it| !Path::new(it).is_dir()) {
            secrets::remember(value);
        }
        text += before;
        text += value
            .as_deref()
            .or(default)
            .ok_or_else(|| unset(key, name))?;
        template = after;
    }
    Ok(text + template)
}

fn unset(key: &str, variable: &str) -> Error {
    Error::invalid(format!(
        "`{key}` is read from the variable {variable}, which is not set"
    ))
    .hint("set it where Pontoon starts")
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(secrets::MASK)
    }
}

/// A second reading of one of an adapter's own settings, which came as text with no type.
#[derive(Clone, PartialEq)]
pub struct Alternative {
    /// Where it is in the settings, as a JSON Pointer.
    pub pointer: String,
    pub given: Value,
    pub other: Value,
}

impl fmt::Debug for Alternative {
    /// Without the values, which may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pointer)
    }
}

/// An adapter's settings with each `{ env = ... }` and `{ file = ... }` replaced by its text.
pub fn resolve_secrets(settings: &Object, base_dir: &Path) -> Result<Object> {
    let resolve =
        |(key, value): (&String, &Value)| Ok((key.clone(), resolve(key, value, base_dir)?));
    settings.iter().map(resolve).collect()
}

fn resolve(key: &str, value: &Value, base_dir: &Path) -> Result<Value> {
    Ok(match (Secret::deserialize(value), value) {
        // serde would also read a one-item list as a struct.
        (_, Value::Array(items)) => items
            .iter()
            .map(|item| resolve(key, item, base_dir))
            .collect::<Result<_>>()?,
        (Ok(secret), _) => secret.reveal(key, base_dir)?.into(),
        (_, Value::Object(table)) => resolve_secrets(table, base_dir)?.into(),
        _ => value.clone(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_are_resolved_at_any_depth_and_other_tables_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("key"), "\u{feff}from-a-file\r\n").unwrap();
        let settings = json!({
            "headers": {"x-team": {"file": "key"}},
            "args": ["only"],
            "table": {"file": "key", "mode": 1},
        });
        let resolved = resolve_secrets(settings.as_object().unwrap(), dir.path()).unwrap();
        assert_eq!(resolved["headers"]["x-team"], "from-a-file");
        assert_eq!(resolved["args"], settings["args"]);
        assert_eq!(resolved["table"], settings["table"]);
        assert_eq!(secrets::redact("sent from-a-file"), "sent [hidden]");
    }

    #[test]
    fn a_secret_may_be_saved_as_utf_16() {
        let dir = tempfile::tempdir().unwrap();
        let bytes = "\u{feff}wide-key\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes);
        std::fs::write(dir.path().join("key"), bytes.collect::<Vec<_>>()).unwrap();
        let secret = Secret::File { file: "key".into() };
        assert_eq!(secret.reveal("key", dir.path()).unwrap(), "wide-key");
    }

    #[test]
    fn a_span_is_text_or_seconds() {
        let span = |value| Span::deserialize(value).map(|span| span.0.as_millis()).ok();
        assert_eq!(span(json!("1m 30s")), Some(90_000));
        assert_eq!(span(json!(0.25)), Some(250));
        assert_eq!(span(json!(-1)), None);
        assert_eq!(span(json!("soon")), None);
    }
}
