//! Sending a request, and explaining a refusal.

use pontoon_plugin_api::http::{self, Client, Headers, Response, Url};
use pontoon_plugin_api::prelude::*;

use crate::request::Body;
use crate::{Settings, embed, reply};

pub struct OpenAi {
    client: Client,
    completions: Url,
    embeddings: Url,
    models: Url,
    headers: Headers,
    settings: Settings,
}

impl OpenAi {
    pub fn open(settings: Settings, setup: &Setup) -> Result<Self> {
        if settings.model.trim().is_empty() && embed::embedder(&settings).is_none() {
            return Err(Error::invalid("it needs the setting `model`")
                .hint("name a model that the server has, or an `embedding_model`"));
        }
        let reserved = ["model", "messages", "tools", "stream"];
        if let Some(key) = reserved
            .iter()
            .find(|key| settings.extra.contains_key(**key))
        {
            return Err(Error::invalid(format!("`extra` cannot set `{key}`")).hint("remove it"));
        }
        let mut base = http::parse_url(&settings.base_url)?;
        let path = base
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .trim_end_matches("/embeddings")
            .to_owned();
        base.set_path(&path);

        let headers = Headers::with_credentials(settings.api_key.as_deref(), &settings.headers)?;
        Ok(Self {
            client: Client::new("the model server", setup),
            completions: http::join(&base, &["chat", "completions"]),
            embeddings: http::join(&base, &["embeddings"]),
            models: http::join(&base, &["models"]),
            headers,
            settings,
        })
    }

    /// Leaves out, and asks again without, an optional field that the server refuses.
    async fn send(&self, mut body: Body<'_>) -> Result<Response> {
        loop {
            let request = self
                .client
                .post(self.completions.clone())
                .headers(&self.headers);
            let request = if self.settings.extra.is_empty() {
                request.json(&body)
            } else {
                request.json(&body.with_extra(&self.settings.extra))
            };
            let response = request.exchange().await?;
            let Some(error) = response.error() else {
                return Ok(response);
            };
            if !matches!(response.status(), 400 | 422) {
                return Err(advise(error));
            }
            // Read to tell the cause, and never shown: it may quote the prompt or the key.
            let complaint = response.text().await.unwrap_or_default().to_lowercase();
            if !body.give_way(&complaint) {
                return Err(diagnose(error, &complaint, body.has_tools()));
            }
        }
    }
}

#[async_trait]
impl Runtime for OpenAi {
    fn info(&self) -> RuntimeInfo {
        let info = RuntimeInfo::new()
            .model(&self.settings.model)
            .embedder(embed::embedder(&self.settings))
            .embed_only(self.settings.model.trim().is_empty())
            .context_tokens(self.settings.context_tokens.get());
        if self.settings.tools {
            info.capabilities(["tools"])
        } else {
            info
        }
    }

    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        if !request.tools.is_empty() && !self.settings.tools {
            return Err(
                Error::unsupported("this runtime is set up without tool calls")
                    .hint("set `tools = true` if its model can make them"),
            );
        }
        let body = Body::new(&self.settings, &request, cx.is_streaming());
        let asked = body.model;
        let mut reply = reply::read(cx, self.send(body).await?).await?;
        if reply.model.is_empty() {
            reply.model = asked.into();
        }
        Ok(reply)
    }

    async fn embed(&self, _: &Context, request: Embed) -> Result<Embedded> {
        let sending = self
            .client
            .post(self.embeddings.clone())
            .headers(&self.headers);
        let body = embed::Body::new(&self.settings, &request);
        let response = sending
            .json(&body)
            .send()
            .await
            .map_err(|error| match error.status {
                Some(400 | 404 | 405 | 422 | 501) => error
                    .hint("check `embedding_model` and `base_url`, and that the server can embed"),
                _ => advise(error),
            })?;
        Ok(response.json::<embed::Listed>().await?.in_order())
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        let request = self.client.get(self.models.clone()).headers(&self.headers);
        request.send().await.map(drop).map_err(advise)
    }
}

fn advise(error: Error) -> Error {
    match error.status {
        Some(401 | 403) => error.hint("check `api_key`"),
        Some(404 | 405) => error.hint("check `base_url`, which usually ends in /v1, and `model`"),
        Some(413) => error.hint("lower `context_tokens`"),
        Some(402 | 429) => error.hint("wait, or check the account's limits"),
        _ => error,
    }
}

fn diagnose(mut error: Error, complaint: &str, offered_tools: bool) -> Error {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
    if says(&[
        "context length",
        "context_length",
        "context size",
        "context window",
    ]) {
        return error.hint("the prompt is too long for the model, so lower `context_tokens`");
    }
    // The last two are the flags that vLLM and llama.cpp ask for.
    let lacking = [
        "not support",
        "unsupported",
        "not enabled",
        "enable-auto-tool-choice",
        "--jinja",
    ];
    if offered_tools && says(&["tool", "function call"]) && says(&lacking) {
        error.kind = ErrorKind::Unsupported;
        error.message = "the model server does not support tool calls with this model".into();
        return error.hint("choose another model, or set `tools = false`");
    }
    error.hint("check `model`, `max_tokens` and `extra`")
}
