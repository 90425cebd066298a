//! `PONTOON_SERVER__PORT` is `server.port`.
//!
//! A variable has no quotes to tell `true` or `2024` from text, so the setting's type decides.

use figment::providers::Env;
use pontoon_engine::Settings;
use pontoon_engine::secrets::is_secret_key;
use pontoon_engine::settings::Alternative;
use serde_json::Value;

use super::{Entry, Layer, extract, table_of};

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub key: String,
    pub value: Value,
    /// What else its text may mean.
    other: Option<Value>,
}

pub(super) fn read() -> Vec<Variable> {
    let variables = Env::prefixed("PONTOON_").filter(|name| {
        name.as_str().contains("__") || name == "plugin_dirs" || name == "require_sandbox"
    });
    let variables = variables.iter();
    variables
        .map(|(name, text)| Variable::new(name.as_str(), text))
        .collect()
}

/// Only an adapter's plugin knows the types of its own settings, so the engine chooses there.
pub(super) fn offer_alternatives(variables: &[Variable], settings: &mut Settings) {
    for variable in variables {
        let path: Vec<_> = variable.key.split('.').collect();
        if let ["adapters", name, "settings", rest @ ..] = path.as_slice()
            && let Some(adapter) = settings.adapters.get_mut(*name)
            // A table names where a secret is read from, in place of any text.
            && let Some(other) = variable.other.clone().filter(|_| !variable.value.is_object())
        {
            adapter.alternatives.push(Alternative {
                pointer: format!("/{}", rest.join("/")),
                given: variable.value.clone(),
                other,
            });
        }
    }
}

impl Variable {
    fn new(name: &str, text: String) -> Self {
        let key = name.replace("__", ".");
        let parsed = text.parse::<figment::value::Value>().ok();
        let parsed = parsed.and_then(|value| serde_json::to_value(value).ok());
        let text = Value::from(text);
        // A token of digits, or one that starts with a quote or a brace, is still text.
        let is_text = is_secret_key(&key) || key.ends_with(".model") || key == "store.url";
        let (mut value, mut other) = match parsed.filter(|parsed| *parsed != text) {
            None => (text, None),
            Some(parsed) if is_text => (text, Some(parsed)),
            Some(parsed) => (parsed, Some(text)),
        };
        if let Some(other) = &mut other
            && !fits(&key, &value)
            && fits(&key, other)
        {
            std::mem::swap(&mut value, other);
        }
        let name = format!("PONTOON_{}", name.to_uppercase());
        Self {
            name,
            key,
            value,
            other,
        }
    }
}

fn fits(key: &str, value: &Value) -> bool {
    let entry = Entry {
        layer: Layer::Env,
        origin: String::new(),
        table: table_of(key, value.clone()),
    };
    extract(&[entry]).is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::Config;

    #[test]
    fn the_settings_type_decides_what_a_text_means() {
        for (name, text, meant) in [
            ("server__require_token", "true", json!(true)),
            ("server__require_token", "false", json!(false)),
            ("server__token", "true", json!("true")),
            ("server__token", "0123", json!("0123")),
            ("server__runtime_id", "007", json!("007")),
            ("server__host", "[::1]", json!("[::1]")),
            ("server__allowed_hosts", "[a, b]", json!(["a", "b"])),
            ("ask__writer", "4", json!("4")),
            ("agents__timeout", "30", json!(30)),
            ("store__path", "2024", json!("2024")),
            ("plugins__tides__env__port", "80", json!("80")),
            (
                "plugins__tides__env__id",
                "{env = ID}",
                json!({"env": "ID"}),
            ),
            ("adapters__a-key", "{weight = 2}", json!({"weight": 2})),
        ] {
            assert_eq!(Variable::new(name, text.into()).value, meant, "{name}");
        }
    }

    #[test]
    fn every_default_can_be_given_as_a_variable() {
        let defaults = json!(Config::default());
        let tables = defaults.as_object().unwrap().iter();
        for (table, keys) in tables.filter_map(|(name, it)| Some((name, it.as_object()?))) {
            for (key, value) in keys.iter().filter(|(_, value)| !value.is_null()) {
                let text = value.as_str().map_or(value.to_string(), str::to_owned);
                let variable = Variable::new(&format!("{table}__{key}"), text);
                assert!(fits(&variable.key, &variable.value), "{}", variable.name);
            }
        }
    }
}
