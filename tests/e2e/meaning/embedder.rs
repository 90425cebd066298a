//! An OpenAI-compatible server whose model knows a few groups of related words.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use support::*;
use tokio::sync::watch;

const ENGLISH: [&str; 3] = [
    "fog mist haze",
    "ticket coins price",
    "heron bird birds fowl",
];
/// Two for the wiki, then those of Pontoon's test of the script.
const CHINESE: [&str; 6] = [
    "大雾 霾",
    "船票 价钱",
    "大夫 医院",
    "猫 狗",
    "雨 雪",
    "苹果 香蕉",
];

pub struct Embedder {
    pub upstream: Upstream,
    script: watch::Sender<Script>,
    embedded: Arc<Mutex<Vec<String>>>,
}

#[derive(Clone, Default)]
pub struct Script {
    pub is_down: bool,
    /// Requests wait while they hold this text.
    pub holds: Option<&'static str>,
    pub longest_text: Option<usize>,
    /// It refuses any text with this in it.
    pub refuses: Option<&'static str>,
    pub reads_chinese: bool,
    pub extra_dimensions: usize,
    /// Makes it another model, with vectors of the same length.
    pub rotation: usize,
}

impl Embedder {
    pub async fn start() -> Self {
        let (script, embedded) = (
            watch::Sender::<Script>::default(),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (scripts, seen) = (script.subscribe(), embedded.clone());
        let upstream = Upstream::start(move |request| {
            let (mut scripts, seen) = (scripts.clone(), seen.clone());
            async move {
                let texts: Vec<String> = serde_json::from_value(request.body["input"].clone()).unwrap_or_default();
                let is_free = |it: &Script| it.holds.is_none_or(|held| !texts.concat().contains(held));
                let script = scripts.wait_for(is_free).await.map(|it| it.clone()).unwrap_or_default();
                if script.is_down || script.refuses.is_some_and(|word| texts.concat().contains(word)) || texts.iter().any(|it| script.longest_text.is_some_and(|most| it.len() > most)) {
                    return Err(StatusCode::INTERNAL_SERVER_ERROR);
                }
                let entry = |(index, text): (_, &String)| json!({"index": index, "embedding": script.vector(text)});
                let data: Value = texts.iter().enumerate().rev().map(entry).collect();
                seen.lock().unwrap().extend(texts);
                Ok(Json(json!({"data": data})))
            }
        })
        .await;
        Self {
            upstream,
            script,
            embedded,
        }
    }

    /// One that is in the home's settings, with the model `m`.
    pub async fn of(home: &Home) -> Self {
        let embedder = Self::start().await;
        home.adapter("vectors", "openai", embedder.settings("m"));
        embedder
    }

    pub fn settings(&self, model: &str) -> Value {
        json!({"base_url": self.upstream.url, "embedding_model": model})
    }

    pub fn set(&self, change: impl FnOnce(&mut Script)) {
        self.script.send_modify(change);
    }

    /// The texts that it has embedded since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.embedded.lock().unwrap())
    }
}

impl Script {
    fn vector(&self, text: &str) -> Vec<f32> {
        let mut vector = vec![0.0; 512 + self.extra_dimensions];
        let groups = ENGLISH
            .iter()
            .chain(CHINESE.iter().filter(|_| self.reads_chinese));
        for word in text
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
        {
            let mut hash = DefaultHasher::new();
            word.hash(&mut hash);
            match groups
                .clone()
                .position(|group| group.split(' ').any(|it| it == word))
            {
                Some(group) => vector[group] += 5.0,
                None => vector[16 + hash.finish() as usize % 496] += 1.0,
            }
        }
        vector.rotate_left(self.rotation);
        vector
    }
}
