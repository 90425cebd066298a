//! AgentBridge's YAML file. Variables are filled in after parsing, so their text is never YAML.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use regex::Regex;
use serde::{Deserialize, Deserializer, de};

/// Stands on each side of a variable's name while the file is parsed, since `${NAME}` itself is not
/// valid within `[...]` or `{...}`. It is a private-use character.
const MARK: char = '\u{f8f0}';

/// Declares sections in which every key may be absent or empty, and an unknown one is an error.
macro_rules! sections {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(#[serde(deserialize_with = "or_default")] pub $field: $type,)*
        }
    )*};
}

sections! {
    File {
        server: Server,
        runtime: Runtime,
        storage: Storage,
        session: Session,
        security: Security,
        adapters: Adapters,
        routing: Routing,
        operations: Operations,
    }
    Server { name: Value<String>, }
    Runtime { max_concurrent: Value<u32>, agent_timeout: Value<Duration>, }
    Storage { path: Value<PathBuf>, }
    Session { history_messages: Value<u32>, history_chars: Value<u32>, }
    Security { workspace_only: Value<bool>, allow_shell: Value<bool>, allowed_roots: Vec<Value<PathBuf>>, }
    Adapters { antigravity: Antigravity, claude: Claude, codex: Codex, }
    Antigravity {
        enabled: Value<bool>,
        binary: Value<String>,
        model: Value<String>,
        agent: Value<String>,
        mode: Value<String>,
        sandbox: Value<bool>,
        dangerously_skip_permissions: Value<bool>,
        print_timeout: Value<Duration>,
        environment: Environment,
    }
    Claude {
        enabled: Value<bool>,
        binary: Value<String>,
        model: Value<String>,
        permission_mode: Value<String>,
        dangerously_skip_permissions: Value<bool>,
        max_budget_usd: Value<f64>,
        environment: Environment,
    }
    Codex {
        enabled: Value<bool>,
        binary: Value<String>,
        model: Value<String>,
        sandbox_mode: Value<String>,
        approval_policy: Value<String>,
        full_auto: Value<bool>,
        environment: Environment,
    }
    Routing { default_strategy: Value<String>, weights: Weights, }
    Weights { agy: Value<u32>, claude: Value<u32>, codex: Value<u32>, }
    Operations {
        enabled: Value<bool>,
        listen: Value<String>,
        health_path: Value<String>,
        readiness_path: Value<String>,
        metrics_path: Value<String>,
    }
}

pub type Environment = BTreeMap<String, Value<String>>;

impl File {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        if text.contains(MARK) {
            bail!(
                "the character {} cannot be used; remove it",
                MARK.escape_unicode()
            );
        }
        let marked = Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")?
            .replace_all(text, format!("{MARK}${{1}}{MARK}"));
        // The parser's own rendering quotes lines, which may hold secrets.
        let file: Option<Self> = serde_saphyr::from_str(&marked)
            .map_err(|error| anyhow!("{}", error.without_snippet()))?;
        Ok(file.unwrap_or_default())
    }
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// A scalar with its variables filled in. Empty text is none.
#[derive(Default)]
pub struct Value<T>(pub Option<T>);

impl<T> Value<T> {
    pub fn or(self, usual: impl Into<T>) -> T {
        self.0.unwrap_or_else(|| usual.into())
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Value<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = |written: String| {
            let text = expand(&written, T::NEEDS_ITS_VARIABLES)?;
            (!text.is_empty())
                .then(|| T::read(&text).with_context(|| format!("expected {}", T::EXPECTED)))
                .transpose()
        };
        read(or_default(deserializer)?)
            .map(Self)
            .map_err(de::Error::custom)
    }
}

fn expand(written: &str, needs_its_variables: bool) -> anyhow::Result<String> {
    let mut text = String::new();
    for (at, piece) in written.split(MARK).enumerate() {
        if at % 2 == 0 {
            text += piece;
            continue;
        }
        match std::env::var(piece).ok().filter(|value| !value.is_empty()) {
            Some(value) => text += &value,
            None if needs_its_variables => {
                bail!("a path needs the variable {piece}, which is not set")
            }
            None => tracing::warn!("the variable {piece} is not set, so it is read as empty"),
        }
    }
    Ok(text)
}

pub trait Scalar: Sized {
    const EXPECTED: &str;
    /// `${ROOT}/` must not come to mean `/`.
    const NEEDS_ITS_VARIABLES: bool = false;

    fn read(text: &str) -> Option<Self>;
}

impl Scalar for String {
    const EXPECTED: &str = "text";

    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl Scalar for PathBuf {
    const EXPECTED: &str = "a path";
    const NEEDS_ITS_VARIABLES: bool = true;

    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl Scalar for bool {
    const EXPECTED: &str = "true or false";

    fn read(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }
}

impl Scalar for u32 {
    const EXPECTED: &str = "a whole number, 0 or more";

    fn read(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl Scalar for f64 {
    const EXPECTED: &str = "a number, 0 or more";

    fn read(text: &str) -> Option<Self> {
        text.parse()
            .ok()
            .filter(|it: &Self| it.is_finite() && *it >= 0.0)
    }
}

impl Scalar for Duration {
    const EXPECTED: &str = "a length of time, such as 10m";

    fn read(text: &str) -> Option<Self> {
        humantime::parse_duration(text).ok()
    }
}
