//! The server's list of models: what it tells of each, and which to use when none is set.

use pontoon_plugin_api::http::{fetch, unlisted_model};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::server::Server;

/// In the name of a model that does not chat, or that sends the prompt on to another server.
const NOT_FOR_CHAT: [&str; 27] = [
    "e5-",
    "gte-",
    "paraphrase",
    "embed",
    "rerank",
    "bge-",
    "minilm",
    "moderation",
    "guard",
    "whisper",
    "transcribe",
    "tts",
    "audio",
    "realtime",
    "live",
    "image",
    "dall-e",
    "sora",
    "veo",
    "ocr",
    "search",
    "computer-use",
    "davinci",
    "babbage",
    "turbo-instruct",
    ":cloud",
    "-cloud",
];
/// In the name of a model that is dear, special or short-lived, and so nobody's default.
const LAST_CHOICES: [&str; 6] = ["ft:", "-pro", "preview", "-exp", "codex", "nano"];
/// For the size of the context, in the lists of vLLM, llama.cpp, OpenRouter, Groq and Mistral.
const CONTEXT_FIELDS: [&str; 5] = [
    "/max_model_len",
    "/meta/n_ctx",
    "/context_length",
    "/context_window",
    "/max_context_length",
];

/// What a server has told of a model.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub context_tokens: Option<u32>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    pub is_ollama: bool,
    pub is_llama_cpp: bool,
}

#[derive(Default)]
pub struct Models(Vec<Entry>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Listing {
    Wrapped { data: Option<Vec<Entry>> },
    Bare(Vec<Entry>),
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    /// No two servers agree on the other fields, or on their types.
    #[serde(flatten)]
    rest: Value,
}

impl Models {
    pub async fn list(server: &Server) -> Result<Self> {
        Ok(Self(
            match fetch(server.get(&server.base, &["models"])).await? {
                Listing::Wrapped { data } => data.unwrap_or_default(),
                Listing::Bare(entries) => entries,
            },
        ))
    }

    /// The newest that is meant for chat, and is not being retired.
    pub fn choose(&self) -> Result<String> {
        let has = |entry: &Entry, marks: &[&str]| {
            let name = entry.id.to_lowercase();
            marks.iter().any(|mark| name.contains(mark))
        };
        let chats = self.0.iter().filter(|it| {
            !has(it, &NOT_FOR_CHAT) && it.flag("/capabilities/completion_chat") != Some(false)
        });
        // Reversed, so that the server's own order settles a tie.
        let best = chats.rev().max_by_key(|it| {
            let is_kept = it.rest["shutdown_date"].is_null() && it.rest["deprecation"].is_null();
            (
                is_kept,
                !has(it, &LAST_CHOICES),
                it.rest["created"].as_i64(),
                it.version(),
            )
        });
        best.map(|it| it.id.clone()).ok_or_else(|| {
            Error::not_found("no `model` is set, and the server lists none for chat")
                .hint("set `model`")
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|it| it.id.clone()).collect()
    }

    pub fn is_llama_cpp(&self) -> bool {
        self.0.iter().any(|it| it.rest["owned_by"] == "llamacpp")
    }

    /// An empty list says nothing.
    pub fn require(&self, model: &str) -> Result<()> {
        if self.0.is_empty() || self.find(model).is_some() {
            return Ok(());
        }
        Err(unlisted_model(model, self.0.iter().map(|it| &*it.id)))
    }

    pub fn facts(&self, model: &str) -> Facts {
        let Some(entry) = self.find(model) else {
            return Facts::default();
        };
        let size = |field: &&str| entry.rest.pointer(field)?.as_u64()?.try_into().ok();
        Facts {
            context_tokens: CONTEXT_FIELDS.iter().find_map(size).filter(|it| *it > 0),
            tools: (entry.flag("/capabilities/function_calling"))
                .or(entry.lists("/supported_parameters", "tools")),
            vision: (entry.flag("/capabilities/vision"))
                .or(entry.flag("/supports_image_in"))
                .or(entry.lists("/architecture/input_modalities", "image")),
            ..Facts::default()
        }
    }

    fn find(&self, model: &str) -> Option<&Entry> {
        match self.0.as_slice() {
            // It answers to any name with the one model that it has.
            [only] if self.is_llama_cpp() => Some(only),
            all => all
                .iter()
                .find(|it| is_same(&it.id, model) || it.lists("/aliases", model) == Some(true)),
        }
    }
}

impl Entry {
    /// The first number in its name, as `[3, 5]`. Gemini's list has no dates.
    fn version(&self) -> Vec<u32> {
        let mut numbers = self.id.split(|c: char| !c.is_ascii_digit() && c != '.');
        let first = numbers.find(|it| !it.is_empty()).unwrap_or_default();
        first.split('.').map_while(|it| it.parse().ok()).collect()
    }

    fn flag(&self, field: &str) -> Option<bool> {
        self.rest.pointer(field)?.as_bool()
    }

    fn lists(&self, field: &str, item: &str) -> Option<bool> {
        Some(
            self.rest
                .pointer(field)?
                .as_array()?
                .iter()
                .any(|it| it == item),
        )
    }
}

/// Ollama lists a name with `:latest`, and Gemini with `models/`.
pub fn is_same(one: &str, other: &str) -> bool {
    let bare = |name: &str| {
        name.trim_start_matches("models/")
            .trim_end_matches(":latest")
            .to_lowercase()
    };
    bare(one) == bare(other)
}
