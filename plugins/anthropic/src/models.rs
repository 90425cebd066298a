//! The server's list of models: what it tells of each, and which to use when none is set.

use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::Value;

/// The line that balances price and skill.
const USUAL_LINE: &str = "sonnet";

#[derive(Default, Deserialize)]
pub struct Models {
    /// The newest first.
    pub data: Vec<Model>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Model {
    pub id: String,
    pub max_input_tokens: Option<u32>,
    pub max_tokens: Option<u32>,
    #[serde(default)]
    capabilities: Value,
    #[serde(default)]
    lifecycle: Value,
}

impl Models {
    /// The newest of the usual line that is not being retired.
    pub fn choose(&self) -> Result<&Model> {
        let rank = |model: &&Model| {
            let stage = model.lifecycle.to_string();
            let is_leaving = ["deprecated", "retired"]
                .iter()
                .any(|it| stage.contains(&format!("\"{it}\"")));
            (is_leaving, !model.id.contains(USUAL_LINE))
        };
        self.data.iter().min_by_key(rank).ok_or_else(|| {
            Error::not_found("no `model` is set, and the server lists none").hint("set `model`")
        })
    }

    pub fn find(&self, name: &str) -> Option<&Model> {
        // An alias is the name without its date.
        let is_date =
            |rest: &str| rest.len() == 9 && rest.bytes().skip(1).all(|it| it.is_ascii_digit());
        let rest = |model: &Model| {
            model
                .id
                .strip_prefix(name)
                .is_some_and(|it| it.is_empty() || is_date(it))
        };
        self.data.iter().find(|model| rest(model))
    }
}

impl Model {
    /// One of which nothing is known.
    pub fn named(name: &str) -> Self {
        Self {
            id: name.trim().into(),
            ..Self::default()
        }
    }

    /// None if the server does not tell, as a gateway to another maker's model may not.
    pub fn sees(&self) -> Option<bool> {
        let told = self.capabilities["image_input"]["supported"].as_bool();
        told.or(self.id.contains("claude").then_some(true))
    }
}
