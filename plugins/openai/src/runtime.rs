//! The runtime: what it knows of its model, and a request's way to a reply.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pontoon_plugin_api::http::{Complaint, blame_unlisted, briefly, unchosen_model};
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::tokio::sync::OnceCell;

use crate::models::{Facts, Models};
use crate::outgoing::Outgoing;
use crate::quirks::Quirk;
use crate::server::Server;
use crate::{Settings, chat, embed, local, responses};

/// For a server that does not tell, when the settings do not either.
const USUAL_CONTEXT: u32 = 8192;
/// Callers name them, so they are forgotten past this number.
const MOST_OTHER_MODELS: usize = 64;
const RESERVED: [&str; 6] = [
    "model",
    "messages",
    "input",
    "tools",
    "stream",
    "previous_response_id",
];
const PARAMETERS: [&str; 11] = [
    "images",
    "strict",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stop",
    "seed",
    "top_p",
    "presence_penalty",
    "frequency_penalty",
    "reasoning_effort",
];

pub struct OpenAi {
    server: Server,
    settings: Settings,
    known: Mutex<Known>,
    /// The models that requests have named instead.
    others: Mutex<HashMap<String, Known>>,
    embeds_in_ollama: OnceCell<bool>,
}

/// What has been found out about the model.
#[derive(Clone, Default)]
struct Known {
    /// Empty until one is chosen.
    model: String,
    facts: Facts,
    quirks: Vec<Quirk>,
    /// What to say if the server turns out not to have it.
    unlisted: Option<Error>,
}

impl OpenAi {
    pub fn open(settings: Settings, setup: &Setup) -> Result<Self> {
        if let Some(key) = RESERVED
            .iter()
            .find(|key| settings.extra.contains_key(**key))
        {
            return Err(Error::invalid(format!("`extra` cannot set `{key}`")).hint("remove it"));
        }
        let known = Known {
            model: settings.model.trim().into(),
            ..Known::default()
        };
        Ok(Self {
            server: Server::new(&settings, setup)?,
            known: Mutex::new(known),
            others: Mutex::default(),
            embeds_in_ollama: OnceCell::new(),
            settings,
        })
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn others(&self) -> MutexGuard<'_, HashMap<String, Known>> {
        self.others.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What is known of the model that a request names, or else of the runtime's own.
    async fn known_of(&self, model: &str) -> Known {
        let own = self.known().clone();
        if model.is_empty() || model == own.model {
            return own;
        }
        if let Some(other) = self.others().get(model) {
            return other.clone();
        }
        let facts = match own.facts.is_ollama {
            true => local::facts(&self.server, model, true).await,
            false => None,
        };
        Known {
            model: model.into(),
            facts: facts.unwrap_or_default(),
            ..Known::default()
        }
    }

    /// Keeps the quirks with which a request has succeeded.
    fn remember(&self, sent: &Outgoing<'_>) {
        let (mut own, mut others) = (self.known(), self.others());
        if others.len() >= MOST_OTHER_MODELS {
            others.clear();
        }
        let other = || Known {
            model: sent.model.into(),
            facts: sent.facts,
            ..Known::default()
        };
        let known = match own.model == sent.model {
            true => &mut *own,
            false => others.entry(sent.model.into()).or_insert_with(other),
        };
        for quirk in sent.quirks.iter().filter(|it| it.lasts(sent)) {
            if !known.quirks.contains(quirk) {
                known.quirks.push(*quirk);
            }
        }
    }

    fn only_embeds(&self) -> bool {
        self.settings.model.trim().is_empty() && embed::embedder(&self.settings).is_some()
    }

    /// The model that is set. Otherwise the one that was chosen, for as long as it is listed.
    fn model_among(&self, models: &Models) -> Result<String> {
        let mut known = self.known();
        let is_gone = known.model.is_empty() || models.require(&known.model).is_err();
        if self.settings.model.trim().is_empty() && is_gone {
            *known = Known {
                model: models.choose()?,
                ..Known::default()
            };
        }
        known.unlisted = models.require(&known.model).err();
        Ok(known.model.clone())
    }

    /// Sends it again, changed, while a quirk answers the server's complaint.
    async fn send(&self, cx: &Context, sent: &mut Outgoing<'_>) -> Result<Reply> {
        loop {
            let (route, aliases, body): (&[_], _, _) = if sent.is_for_responses() {
                (&["responses"], responses::ALIASES, responses::body(sent)?)
            } else {
                let mut body = chat::body(sent);
                body.extend(self.settings.extra.clone());
                (&["chat", "completions"], chat::ALIASES, body)
            };
            let response = self
                .server
                .post(&self.server.base, route, &body)
                .exchange()
                .await?;
            match Complaint::check(response).await {
                Ok(response) if sent.is_for_responses() => {
                    return responses::read(cx, sent.request, response).await;
                }
                Ok(response) => return chat::read(cx, sent.request, response).await,
                Err(complaint) => match Quirk::answering(&complaint, sent) {
                    Some(quirk) => sent.quirks.push(quirk),
                    None => return Err(complaint.explain(sent.request, aliases)),
                },
            }
        }
    }
}

#[async_trait]
impl Runtime for OpenAi {
    fn info(&self) -> RuntimeInfo {
        let (settings, Known { model, facts, .. }) = (&self.settings, self.known().clone());
        let sizes = [
            settings.context_tokens.map(NonZeroU32::get),
            facts.context_tokens,
        ];
        let (tools, vision) = (
            settings.tools.or(facts.tools),
            settings.vision.or(facts.vision),
        );
        let capabilities = [
            ("tools", tools != Some(false)),
            ("vision", vision == Some(true)),
        ];
        let capabilities = capabilities.into_iter().filter(|(_, has)| *has);
        // Ollama would take these and answer as if they were not there.
        let parameters = PARAMETERS.into_iter().filter(|name| match *name {
            "images" => vision != Some(false),
            "tool_choice" => !facts.is_ollama,
            _ => true,
        });
        RuntimeInfo::new()
            .model(model)
            .embedder(embed::embedder(settings))
            .embed_only(self.only_embeds())
            .provisional(!self.only_embeds())
            .context_tokens(sizes.into_iter().flatten().min().unwrap_or(USUAL_CONTEXT))
            .capabilities(Vec::from_iter(
                capabilities.map(|(name, _)| name.to_owned()),
            ))
            .parameters(Vec::from_iter(parameters.map(str::to_owned)))
    }

    async fn describe(&self, cx: &Context) -> Result<RuntimeInfo> {
        let must_choose = self.known().model.is_empty();
        let listed = match must_choose {
            true => Models::list(&self.server).await,
            false => briefly(Models::list(&self.server)).await,
        };
        let models = match listed {
            Ok(models) => models,
            Err(error) if error.is_unreachable() => return Err(error),
            Err(error) if must_choose => return Err(unchosen_model(error)),
            // A server that is still loading will tell later.
            Err(error) if error.status == Some(503) => return Ok(self.info()),
            Err(_) => Models::default(),
        };
        let model = self.model_among(&models)?;
        let mut facts = models.facts(&model);
        if facts.context_tokens.is_none() || models.is_llama_cpp() {
            facts = local::facts(&self.server, &model, !cx.dry_run)
                .await
                .unwrap_or(facts);
        }
        self.known().facts = facts;
        let is_unloaded = cx.dry_run && facts.is_ollama && facts.context_tokens.is_none();
        Ok(self.info().models(models.names()).provisional(is_unloaded))
    }

    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        if !request.tools.is_empty() && self.settings.tools == Some(false) {
            return Err(
                Error::unsupported("this runtime is set up without tool calls")
                    .hint("set `tools = true` if its model can make them"),
            );
        }
        if request.model.is_empty() && self.known().model.is_empty() {
            self.describe(cx).await?;
        }
        let known = self.known_of(&request.model).await;
        if let Some(size) = known.facts.context_tokens.filter(|_| known.facts.is_ollama) {
            local::require_fit_in_ollama(&self.server, &known.model, &request, size).await?;
        }
        let mut sent = Outgoing {
            settings: &self.settings,
            request: &request,
            model: &known.model,
            facts: known.facts,
            stream: cx.is_streaming(),
            quirks: [known.quirks, Quirk::by_name(&known.model)].concat(),
        };
        let reply = self.send(cx, &mut sent).await;
        let mut reply = reply.map_err(|error| blame_unlisted(error, known.unlisted))?;
        self.remember(&sent);
        if reply.model.is_empty() {
            reply.model = known.model;
        }
        Ok(reply)
    }

    async fn embed(&self, _: &Context, request: Embed) -> Result<Embedded> {
        // A passage may be cut, but a client's own text may not.
        let is_ollama = async || local::is_ollama(&self.server).await;
        let is_native =
            request.verbatim && *self.embeds_in_ollama.get_or_try_init(is_ollama).await?;
        let sending = match is_native {
            true => {
                local::embedding_in_ollama(&self.server, &self.settings.embedding_model, &request)
            }
            false => self.server.post(
                &self.server.base,
                &["embeddings"],
                &embed::Body::new(&self.settings, &request),
            ),
        };
        let response = sending.exchange().await?;
        let response = Complaint::check(response).await.map_err(|complaint| {
            if complaint.names("dimensions") && request.dimensions.is_some() {
                return Error::unsupported("the model server refused `dimensions`")
                    .param("dimensions");
            }
            let error = complaint.explain(&Completion::default(), &[]);
            match (error.kind, error.status) {
                (ErrorKind::ContextLength | ErrorKind::QuotaExceeded, _) => error,
                (ErrorKind::Failed, Some(400 | 422)) if request.verbatim => {
                    let refusal = Error::unsupported("the model server refused the texts");
                    refusal
                        .param("input")
                        .upstream(&error.upstream.unwrap_or_default())
                }
                (_, Some(400 | 404 | 405 | 422 | 501)) => error
                    .hint("check `embedding_model` and `base_url`, and that the server can embed"),
                _ => error,
            }
        })?;
        if is_native {
            return local::embedded_by_ollama(response).await;
        }
        Ok(response.json::<embed::Listed>().await?.in_order())
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        let models = match Models::list(&self.server).await {
            // It answered, and a list in another form says nothing against the model.
            Err(error) if error.kind == ErrorKind::BadReply => Models::default(),
            listed => listed?,
        };
        if models.is_llama_cpp() {
            let asked = local::llama_cpp_properties(&self.server).await;
            if let Some(error) = asked.err().filter(|it| it.kind == ErrorKind::Unauthorized) {
                return Err(error);
            }
        }
        if self.only_embeds() {
            return Ok(());
        }
        models.require(&self.model_among(&models)?)
    }
}
