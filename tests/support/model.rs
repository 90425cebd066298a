//! The scripted model server, `tests/peers/mock-model`.

use serde_json::{Value, json};

use crate::{Home, Process, repo};

/// A model that speaks the OpenAI, Anthropic and Gemini APIs from a script.
pub struct Model {
    /// The base URL, ending in `/v1`.
    pub url: String,
    pub process: Process,
    home: Home,
}

impl Model {
    /// The API key in [`Model::settings`].
    pub const KEY: &str = "dummy-model-key";

    /// Starts one with a list of turns; `tests/peers/mock-model` lists their keys.
    pub async fn start(script: Value) -> Self {
        Self::with(script, &[]).await
    }

    /// The same, with some of its options.
    pub async fn with(script: Value, options: &[&str]) -> Self {
        let home = Home::new();
        home.write("script.json", script.to_string());
        let mut command = home.command("python3");
        command
            .arg(repo("tests/peers/mock-model"))
            .args(["script.json", "--log", "requests"])
            .args(options);
        let mut process = Process::spawn(&mut command);
        let port = process.line().await.expect("the model did not start");
        Self {
            url: format!("http://127.0.0.1:{}/v1", port.trim()),
            process,
            home,
        }
    }

    /// Starts one that gives the same answer for ever.
    pub async fn saying(text: &str) -> Self {
        Self::start(json!([{"text": text, "repeat": true}])).await
    }

    /// Settings for an `openai` or `anthropic` instance that calls it.
    pub fn settings(&self) -> Value {
        json!({"base_url": self.url, "model": "mock", "api_key": Self::KEY})
    }

    /// The requests for a reply so far, each with `path`, `api`, `turn`, `headers` and `body`.
    pub fn requests(&self) -> Vec<Value> {
        let mut requests = self.all_requests();
        requests.retain(|it| it["method"] == "POST");
        requests
    }

    /// Those for its list of models too.
    pub fn all_requests(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.home.path("requests")).unwrap_or_default();
        let whole_lines = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        whole_lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
