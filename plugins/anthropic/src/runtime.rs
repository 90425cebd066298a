//! The runtime: what it knows of its model, and a request's way to a reply.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pontoon_plugin_api::http::{
    self, Client, Complaint, Headers, Url, blame_unlisted, briefly, fetch, unchosen_model,
    unlisted_model,
};
use pontoon_plugin_api::prelude::*;

use crate::models::{Model, Models};
use crate::request::{ALIASES, Limits};
use crate::{Settings, reply, request};

const API_VERSION: &str = "2023-06-01";
/// For a server that does not tell, when the settings do not either.
const USUAL_CONTEXT: u32 = 200_000;
const PARAMETERS: [&str; 8] = [
    "images",
    "strict",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stop",
    "top_p",
    "reasoning_effort",
];

pub struct Anthropic {
    client: Client,
    messages: Url,
    models: Url,
    headers: Headers,
    settings: Settings,
    known: Mutex<Known>,
}

/// What has been found out about the model.
#[derive(Clone, Default)]
struct Known {
    /// Its name is empty until one is chosen.
    model: Model,
    /// The models, its own or those that requests name, that have refused a temperature.
    fixed_temperature: HashSet<String>,
    /// The longest reply, as a refusal gave it.
    max_tokens: Option<u32>,
    /// What to say if the server turns out not to have it.
    unlisted: Option<Error>,
}

impl Anthropic {
    pub fn open(settings: Settings, setup: &Setup) -> Result<Self> {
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
        let mut models = http::join(&base, &["v1", "models"]);
        models.query_pairs_mut().append_pair("limit", "1000");
        let known = Known {
            model: Model::named(&settings.model),
            ..Known::default()
        };
        Ok(Self {
            known: Mutex::new(known),
            client: Client::new("the model server", setup),
            messages: http::join(&base, &["v1", "messages"]),
            models,
            headers,
            settings,
        })
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn context_tokens(&self, model: &Model) -> u32 {
        let sizes = [
            self.settings.context_tokens.map(NonZeroU32::get),
            model.max_input_tokens,
        ];
        sizes
            .into_iter()
            .flatten()
            .filter(|it| *it > 0)
            .min()
            .unwrap_or(USUAL_CONTEXT)
    }

    /// Looks the model up. One that was chosen stays for as long as it is listed.
    async fn look_up(&self) -> Result<()> {
        let models: Models =
            fetch(self.client.get(self.models.clone()).headers(&self.headers)).await?;
        let mut known = self.known();
        let name = known.model.id.clone();
        known.unlisted = None;
        match models.find(&name).filter(|_| !name.is_empty()) {
            Some(model) => {
                known.model = model.clone();
                known.model.id = name;
            }
            None if self.settings.model.trim().is_empty() => {
                *known = Known {
                    model: models.choose()?.clone(),
                    ..Known::default()
                };
            }
            None if models.data.is_empty() => {}
            None => {
                known.unlisted = Some(unlisted_model(&name, models.data.iter().map(|it| &*it.id)))
            }
        }
        Ok(())
    }

    /// Sends it again while a change answers the server's complaint. Each is made once, so retries end.
    async fn send(
        &self,
        cx: &Context,
        model: &str,
        limits: &mut Limits,
        request: &Completion,
    ) -> Result<Reply> {
        loop {
            let (body, prefix) =
                request::body(&self.settings, model, *limits, request, cx.is_streaming())?;
            let sending = self
                .client
                .post(self.messages.clone())
                .headers(&self.headers);
            let complaint = match Complaint::check(sending.json(&body).exchange().await?).await {
                Ok(response) => return reply::read(cx, &prefix, response).await,
                Err(complaint) => complaint,
            };
            let has_thinking = request.messages.iter().any(|it| it.state.is_some());
            let most = complaint.number_after(" > ").filter(|most| {
                complaint.says(&["maximum allowed number of output tokens"])
                    && limits.max_tokens.is_none_or(|it| *most < it)
            });
            if limits.takes_temperature
                && request.temperature.is_some()
                && complaint.names("temperature")
            {
                limits.takes_temperature = false;
            } else if limits.takes_thinking
                && has_thinking
                && complaint.names("thinking")
                && complaint.says(&["block"])
            {
                limits.takes_thinking = false;
            } else if most.is_some() {
                limits.max_tokens = most;
            } else {
                return Err(complaint.explain(request, ALIASES));
            }
        }
    }
}

#[async_trait]
impl Runtime for Anthropic {
    fn info(&self) -> RuntimeInfo {
        let model = self.known().model.clone();
        let capabilities = [
            ("tools", self.settings.tools),
            ("vision", model.sees() == Some(true)),
        ];
        let capabilities = capabilities.into_iter().filter(|(_, has)| *has);
        let parameters = PARAMETERS
            .into_iter()
            .filter(|it| *it != "images" || model.sees() != Some(false));
        RuntimeInfo::new()
            .model(&model.id)
            .provisional(true)
            .context_tokens(self.context_tokens(&model))
            .capabilities(Vec::from_iter(
                capabilities.map(|(name, _)| name.to_owned()),
            ))
            .parameters(Vec::from_iter(parameters.map(str::to_owned)))
    }

    async fn describe(&self, _: &Context) -> Result<RuntimeInfo> {
        if self.known().model.id.is_empty() {
            self.look_up().await.map_err(unchosen_model)?;
        } else if let Some(error) = briefly(self.look_up())
            .await
            .err()
            .filter(Error::is_unreachable)
        {
            return Err(error);
        }
        Ok(self.info().provisional(false))
    }

    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        if !request.tools.is_empty() && !self.settings.tools {
            return Err(
                Error::unsupported("this runtime is set up without tool calls")
                    .hint("set `tools = true` if its model can make them"),
            );
        }
        if request.model.is_empty() && self.known().model.id.is_empty() {
            self.describe(cx).await?;
        }
        let mut known = self.known().clone();
        let is_own_model = request.model.is_empty() || request.model == known.model.id;
        if !is_own_model {
            known = Known {
                model: Model::named(&request.model),
                ..Known::default()
            };
        }
        let mut limits = Limits {
            context_tokens: self.context_tokens(&known.model),
            max_tokens: known
                .max_tokens
                .or(known.model.max_tokens)
                .filter(|it| *it > 0),
            takes_temperature: !self.known().fixed_temperature.contains(&known.model.id),
            takes_thinking: true,
        };
        let sent = self.send(cx, &known.model.id, &mut limits, &request).await;
        let mut reply = sent.map_err(|error| blame_unlisted(error, known.unlisted))?;
        if is_own_model {
            self.known().max_tokens = limits.max_tokens;
        }
        // Some models refuse it only beside `top_p`.
        if !limits.takes_temperature && request.top_p.is_none() {
            self.known()
                .fixed_temperature
                .insert(known.model.id.clone());
        }
        if reply.model.is_empty() {
            reply.model = known.model.id;
        }
        Ok(reply)
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        match self.look_up().await {
            // It answered, and a list in another form says nothing against the model.
            Err(error)
                if error.kind == ErrorKind::BadReply && !self.known().model.id.is_empty() =>
            {
                Ok(())
            }
            Err(error) => Err(error),
            Ok(()) => self.known().unlisted.clone().map_or(Ok(()), Err),
        }
    }
}
