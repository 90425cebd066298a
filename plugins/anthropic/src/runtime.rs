//! Sending a completion, and explaining a refusal.

use pontoon_plugin_api::http::{self, Client, Headers, Response, Url};
use pontoon_plugin_api::prelude::*;

use crate::{Settings, reply, request};

const API_VERSION: &str = "2023-06-01";

pub struct Anthropic {
    client: Client,
    messages: Url,
    models: Url,
    headers: Headers,
    settings: Settings,
}

impl Anthropic {
    pub fn open(settings: Settings, setup: &Setup) -> Result<Self> {
        if settings.model.trim().is_empty() {
            return Err(Error::invalid("`model` is empty").hint("name a model, or leave it out"));
        }
        let reserved = ["model", "messages", "system", "tools", "stream"];
        if let Some(key) = reserved
            .iter()
            .find(|key| settings.extra.contains_key(**key))
        {
            return Err(Error::invalid(format!("`extra` cannot set `{key}`")).hint("remove it"));
        }
        let mut base = http::parse_url(&settings.base_url)?;
        let path = base.path().trim_end_matches('/');
        let path = path
            .strip_suffix("/v1/messages")
            .or(path.strip_suffix("/v1"))
            .unwrap_or(path)
            .to_owned();
        base.set_path(&path);

        let mut headers = Headers::new();
        headers.set("anthropic-version", API_VERSION)?;
        if let Some(key) = settings
            .api_key
            .as_deref()
            .filter(|key| !key.trim().is_empty())
        {
            headers.set("x-api-key", key)?;
        }
        for (name, value) in &settings.headers {
            headers.set(name, value)?;
        }
        Ok(Self {
            client: Client::new("the model server", setup),
            messages: http::join(&base, &["v1", "messages"]),
            models: http::join(&base, &["v1", "models"]),
            headers,
            settings,
        })
    }

    /// Asks again without the temperature if the server objects to it, as it does while thinking.
    async fn send(&self, mut body: Object) -> Result<Response> {
        loop {
            let request = self
                .client
                .post(self.messages.clone())
                .headers(&self.headers);
            let response = request.json(&body).exchange().await?;
            let Some(error) = response.error() else {
                return Ok(response);
            };
            if response.status() != 400 {
                return Err(advise(error));
            }
            // Read to tell the cause, and never shown: it may quote the prompt or the key.
            let complaint = response.text().await.unwrap_or_default().to_lowercase();
            if !complaint.contains("temperature") || body.shift_remove("temperature").is_none() {
                return Err(diagnose(error, &complaint, body.contains_key("tools")));
            }
        }
    }
}

#[async_trait]
impl Runtime for Anthropic {
    fn info(&self) -> RuntimeInfo {
        let info = RuntimeInfo::new()
            .model(&self.settings.model)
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
        let model = if request.model.is_empty() {
            &self.settings.model
        } else {
            &request.model
        };
        let body = request::body(&self.settings, model, &request, cx.is_streaming());
        let mut reply = reply::read(cx, self.send(body).await?).await?;
        if reply.model.is_empty() {
            reply.model.clone_from(model);
        }
        Ok(reply)
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        let request = self.client.get(self.models.clone()).headers(&self.headers);
        request.send().await.map(drop).map_err(advise)
    }
}

fn advise(error: Error) -> Error {
    match error.status {
        Some(401 | 403) => error.hint("check `api_key`"),
        Some(404 | 405) => error.hint("check `base_url` and `model`"),
        Some(413) => error.hint("lower `context_tokens`"),
        Some(402 | 429) => error.hint("wait, or check the account's limits"),
        _ => error,
    }
}

fn diagnose(mut error: Error, complaint: &str, offered_tools: bool) -> Error {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
    if says(&["too long", "context limit", "context window"]) {
        return error.hint("the prompt is too long for the model, so lower `context_tokens`");
    }
    if says(&["credit balance"]) {
        return error.hint("the account is out of credit");
    }
    if offered_tools && says(&["tool"]) && says(&["not support", "unsupported"]) {
        error.kind = ErrorKind::Unsupported;
        error.message = "the model server does not support tool calls with this model".into();
        return error.hint("choose another model, or set `tools = false`");
    }
    error.hint("check `model`, `max_tokens` and `extra`")
}
