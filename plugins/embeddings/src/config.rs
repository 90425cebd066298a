//! What a sentence-transformers folder says about how its model is run.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use pontoon_plugin_api::{Error, Object, Prefixes, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE: &str = "sentence_bert_config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
pub const REQUIRED: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
pub const OPTIONAL: [&str; 5] = [MODULES, POOLING, SENTENCE, TOKENIZER_CONFIG, PROMPTS];

/// How much of each end of a file goes into its fingerprint.
const SAMPLE: u64 = 1 << 20;

pub struct ModelConfig {
    pub shape: Shape,
    /// Whether the first token stands for the text, instead of the mean of all.
    pub pools_first: bool,
    pub most_tokens: usize,
    pub lowercases: bool,
    pub prompts: Prompts,
}

/// What the model's makers put before each kind of text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Prompts {
    prompts: HashMap<String, Option<String>>,
    default_prompt_name: Option<String>,
}

impl Prompts {
    /// These, or `usual` if it has none. sentence-transformers saves empty ones for any model.
    pub fn or(&self, usual: Prefixes) -> Prefixes {
        let first = |names: &[&str]| {
            let names = names
                .iter()
                .copied()
                .chain(self.default_prompt_name.as_deref());
            let mut given = names.filter_map(|name| self.prompts.get(name)?.as_deref());
            given.find(|it| !it.is_empty())
        };
        match (first(&["query"]), first(&["document", "passage", "corpus"])) {
            (None, None) => usual,
            (query, passage) => Prefixes::default().overridden(query, passage),
        }
    }
}

#[derive(Deserialize)]
pub struct Shape {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    pub layer_norm_eps: f32,
}

impl ModelConfig {
    pub fn read(folder: &Path) -> Result<Self> {
        let config: Object = optional(folder, CONFIG)?;
        for (key, wanted) in [
            ("model_type", "bert"),
            ("hidden_act", "gelu"),
            ("position_embedding_type", "absolute"),
        ] {
            if let Some(found) = config.get(key).filter(|found| *found != wanted) {
                return Err(unsupported(format!(
                    "its `{key}` is {found}, not \"{wanted}\""
                )));
            }
        }
        let shape = Shape::deserialize(&config).map_err(|error| unreadable(CONFIG, error))?;
        if shape.hidden_size == 0 || !shape.hidden_size.is_multiple_of(shape.num_attention_heads) {
            return Err(unreadable(
                CONFIG,
                "its heads do not divide its hidden size",
            ));
        }
        for module in optional::<Vec<Object>>(folder, MODULES)? {
            let kind = module
                .get("type")
                .and_then(|it| it.as_str()?.rsplit('.').next());
            if let Some(other) =
                kind.filter(|it| !["Transformer", "Pooling", "Normalize"].contains(it))
            {
                return Err(unsupported(format!("it has a {other} module")));
            }
        }
        let sentence: Object = optional(folder, SENTENCE)?;
        let tokenizer: Object = optional(folder, TOKENIZER_CONFIG)?;
        let limit = [
            sentence.get("max_seq_length"),
            tokenizer.get("model_max_length"),
        ];
        let limit = limit
            .into_iter()
            .find_map(|it| usize::try_from(it?.as_u64()?).ok());
        Ok(Self {
            pools_first: pools_first(&optional(folder, POOLING)?)?,
            most_tokens: limit
                .unwrap_or(usize::MAX)
                .min(shape.max_position_embeddings),
            lowercases: sentence.get("do_lower_case").is_some_and(|it| it == true),
            prompts: optional(folder, PROMPTS)?,
            shape,
        })
    }
}

/// Older folders have a switch for each way of pooling, and newer ones its name.
fn pools_first(pooling: &Object) -> Result<bool> {
    let switched = pooling
        .iter()
        .filter(|(_, on)| *on == true)
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let named = pooling
        .get("pooling_mode")
        .map(|it| it.as_str().unwrap_or("several"));
    match switched.chain(named).collect::<Vec<_>>()[..] {
        [] | ["mean" | "mean_tokens"] => Ok(false),
        ["cls" | "cls_token"] => Ok(true),
        ref other => Err(unsupported(format!("it pools by {}", other.join(" and ")))),
    }
}

/// A name that changes with the folder's model, without reading all of its weights.
pub fn fingerprint(folder: &Path) -> Result<String> {
    let mut hash = Xxh3::new();
    let mut add = |name: &str| -> io::Result<()> {
        let (mut file, mut ends) = (File::open(folder.join(name))?, Vec::new());
        let length = file.metadata()?.len();
        for start in [0, length.saturating_sub(SAMPLE)] {
            file.seek(SeekFrom::Start(start))?;
            (&file).take(SAMPLE).read_to_end(&mut ends)?;
        }
        hash.update(&ends);
        hash.update(&length.to_le_bytes());
        Ok(())
    };
    for name in REQUIRED.into_iter().chain(OPTIONAL) {
        if let Err(error) = add(name)
            && REQUIRED.contains(&name)
        {
            return Err(Error::invalid(format!(
                "cannot read {name} in the folder that `model` names: {error}"
            ))
            .hint(format!("it needs {}", REQUIRED.join(", "))));
        }
    }
    let name = folder.file_name().unwrap_or_default().display();
    Ok(format!("{name}@{:016x}", hash.digest()))
}

fn optional<T: DeserializeOwned + Default>(folder: &Path, name: &str) -> Result<T> {
    match std::fs::read_to_string(folder.join(name)) {
        Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| unreadable(name, error)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        Err(error) => Err(unreadable(name, error)),
    }
}

pub fn unreadable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot read the model's {name}: {cause}"))
}

/// Not of the kind `unsupported`, which from a probe means only that there is none.
fn unsupported(why: String) -> Error {
    Error::failed(format!("this model cannot be run here: {why}")).hint(
        "choose a BERT model such as MiniLM, BGE or E5, or serve this one to the `openai` runtime",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_model_s_own_prompts_come_before_the_usual_ones() -> serde_json::Result<()> {
        for (file, expected) in [
            (json!({}), ["query: ", "passage: "]),
            (
                json!({"prompts": {"query": "", "document": ""}}),
                ["query: ", "passage: "],
            ),
            (json!({"prompts": {"query": "Find: "}}), ["Find: ", ""]),
            (
                json!({"prompts": {"query": "Q ", "passage": "P "}}),
                ["Q ", "P "],
            ),
            (
                json!({"prompts": {"any": "A "}, "default_prompt_name": "any"}),
                ["A ", "A "],
            ),
        ] {
            let chosen = Prompts::deserialize(file)?.or(Prefixes::usual_for("e5-small"));
            assert_eq!([chosen.query, chosen.passage], expected);
        }
        Ok(())
    }
}
