//! An instance under test, and the stand-in host that it calls back.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Options;
use crate::method::{Complete, EmbedTexts, ListTools, Method, Nothing, RunAgent, Search};
use crate::pipe::wire::Invoke;
use crate::pipe::{FRAME_LIMIT, Link, lock};
use crate::prelude::*;
use crate::{Host, Sink};

/// Starts the message of a call that was never answered.
pub(super) const HANGS: &str = "it hangs";
/// No more of a call's events are kept, since a one-word answer needs far fewer.
const MOST_EVENTS: usize = 10_000;
const PROMPT: &str = "Reply with the one word: pontoon";

pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub link: &'a Link,
    pub adapter: Adapter,
    pub options: &'a Options,
    instance: u64,
    scratch: tempfile::TempDir,
}

/// Keeps a call's events.
#[derive(Default)]
pub(super) struct Recorder {
    events: Mutex<Vec<Event>>,
    /// Cancelled at [`MOST_EVENTS`].
    pub full: CancellationToken,
}

impl<'a> Subject<'a> {
    pub async fn open(
        link: &'a Link,
        plugin: &Plugin,
        name: &'a str,
        options: &'a Options,
    ) -> Result<Self> {
        let scratch = tempfile::tempdir_in(&options.scratch_dir).map_err(Error::failed)?;
        let folder = |name: &str| -> PathBuf { scratch.path().join(name) };
        std::fs::create_dir(folder("workspace")).map_err(Error::failed)?;
        let setup = Setup {
            name: name.into(),
            base_dir: std::path::absolute(&options.base_dir).map_err(Error::failed)?,
            data_dir: folder("data"),
            cache_dir: folder("cache"),
            reply_limit: FRAME_LIMIT,
            ..Setup::default()
        };
        let settings = options.settings.get(name).cloned().unwrap_or_default();
        let cx = Context::new(Call::new()).with_timeout(options.patience);
        let adapter = cx.guard(plugin.open(name, settings, setup)).await?;
        if let Adapter {
            source: None,
            runtime: None,
            agent: None,
            tools: None,
        } = adapter
        {
            return Err(Error::bad_reply("the instance is of no kind"));
        }
        Ok(Self {
            name,
            link,
            adapter,
            options,
            instance: link.last_instance(),
            scratch,
        })
    }

    pub fn label(&self, check: &str) -> String {
        format!("{}: {check}", self.name)
    }

    pub fn context(&self) -> Context {
        self.context_within(self.options.patience)
    }

    pub fn context_within(&self, timeout: std::time::Duration) -> Context {
        let call = Call::new().trace_id("check").caller("owner").actor("check");
        Context::new(call)
            .with_timeout(timeout)
            .with_host(Arc::new(StandIn))
    }

    /// Makes a call, and reports a missing response as the plugin's fault.
    pub async fn call<T, F: Future<Output = Result<T>>>(
        &self,
        cx: Context,
        call: impl FnOnce(Context) -> F,
    ) -> Result<T> {
        cx.guard(call(cx.clone())).await.map_err(|error| match error.kind {
            ErrorKind::TimedOut if cx.remaining().is_zero() => {
                Error::new(error.kind, format!("{HANGS}: {}", error.message))
                    .hint("answer every request, even with an error, and flush the output")
            }
            ErrorKind::Unavailable if self.link.peer().is_closed() => {
                let hint = match &error.message {
                    message if message.contains("frame") => "return less in one reply",
                    message if message.contains("flood") => "log less, and send events only when `stream` is true",
                    _ => "catch errors and answer with a JSON-RPC error; exit only when input ends",
                };
                error.hint(hint)
            }
            _ => error,
        })
    }

    pub fn query(&self) -> Query {
        Query::new(&self.options.query).limit(3).passage_chars(600)
    }

    pub fn completion(&self) -> Completion {
        Completion::new(vec![Message::new(Role::User, PROMPT)]).max_tokens(32)
    }

    pub fn embed(&self, info: &RuntimeInfo) -> Embed {
        let model = info.embedder.as_ref().map_or("", |it| &it.model);
        Embed::new(model, vec![PROMPT.into(), self.options.query.clone()])
    }

    pub fn task(&self) -> Task {
        Task::new(PROMPT).workspace(&*self.scratch.path().join("workspace").to_string_lossy())
    }

    /// The method and parameters of the instance's main call, as JSON that a check may alter.
    pub fn main_request(&self) -> (&'static str, Value) {
        let runtime = self.adapter.runtime.as_ref().map(|it| it.info());
        match runtime {
            _ if self.adapter.source.is_some() => (Search::NAME, self.params(self.query())),
            Some(info) if info.embed_only => (EmbedTexts::NAME, self.params(self.embed(&info))),
            Some(_) => (Complete::NAME, self.params(self.completion())),
            None if self.adapter.agent.is_some() => (RunAgent::NAME, self.params(self.task())),
            None => (ListTools::NAME, self.params(Nothing {})),
        }
    }

    pub fn params(&self, input: impl Serialize) -> Value {
        let params = Invoke::new(self.instance, &self.context(), input);
        serde_json::to_value(params).unwrap_or_default()
    }

    pub async fn send(&self, cx: Context, method: &str, params: &Value) -> Result<Value> {
        self.call(cx, |cx| async move {
            self.link.peer().request(method, params, Some(&cx)).await
        })
        .await
    }
}

impl Recorder {
    pub fn events(&self) -> Vec<Event> {
        lock(&self.events).clone()
    }
}

#[async_trait]
impl Sink for Recorder {
    async fn emit(&self, event: Event) {
        let mut events = lock(&self.events);
        if events.len() < MOST_EVENTS {
            events.push(event);
        } else {
            self.full.cancel();
        }
    }
}

struct StandIn;

#[async_trait]
impl Host for StandIn {
    async fn complete(&self, cx: &Context, _: Completion) -> Result<Reply> {
        cx.emit(Event::text("pontoon")).await;
        Ok(Reply::new("pontoon"))
    }

    async fn runtime_info(&self, _: &Context) -> Result<RuntimeInfo> {
        Ok(RuntimeInfo::new().capabilities(["tools"]))
    }
}
