//! What adapters may ask of the host during a call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pontoon_plugin_api::Host;
use pontoon_plugin_api::prelude::*;
use tokio::sync::watch;

use crate::dispatch::{Purpose, Request};
use crate::{Engine, Instance, Kind};

/// The host as one adapter's call sees it.
pub(crate) struct Callbacks {
    engine: Engine,
    /// The adapter that calls back.
    adapter: String,
    /// The call as its caller made it, which leads back to the client.
    caller: Context,
    /// Whether the runtimes marked `callbacks_only` serve it.
    has_all_runtimes: bool,
    /// Listing tools and probing must not wake a model.
    is_for_work: bool,
    has_failed: AtomicBool,
    has_asked_a_model: AtomicBool,
    /// How many of its requests the client has yet to answer.
    questions: watch::Sender<usize>,
}

struct OpenQuestion<'a>(&'a watch::Sender<usize>);

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Callbacks {
    pub fn new(engine: &Engine, request: Request<'_>, instance: &Instance) -> Arc<Self> {
        // A caller asks for agents and tools by name. Any question calls the other kinds, so they,
        // and whatever they call back, get only the models that answer questions.
        let is_asked_for = matches!(request.target.kind(), Kind::Agent | Kind::Tools);
        let outer = request.cx.host_as::<Self>();
        Arc::new(Self {
            engine: engine.clone(),
            adapter: instance.name.clone(),
            caller: request.cx.quiet(),
            has_all_runtimes: request.purpose == Purpose::Probe
                || is_asked_for && outer.is_none_or(|it| it.has_all_runtimes),
            is_for_work: request.purpose == Purpose::Work,
            has_failed: AtomicBool::new(false),
            has_asked_a_model: AtomicBool::new(false),
            questions: watch::Sender::default(),
        })
    }

    /// Whether a callback has failed, so that the adapter's own error may only repeat it.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub fn has_asked_a_model(&self) -> bool {
        self.has_asked_a_model.load(Relaxed)
    }

    pub fn questions(&self) -> watch::Receiver<usize> {
        self.questions.subscribe()
    }

    /// Notes a failure on its way to the adapter.
    fn noted<T>(&self, result: Result<T>) -> Result<T> {
        self.has_failed.fetch_or(result.is_err(), Relaxed);
        result
    }

    fn runtimes(&self) -> Vec<Arc<Instance>> {
        self.engine.catalog().runtimes(self.has_all_runtimes)
    }
}

#[async_trait]
impl Host for Callbacks {
    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        let cx = self.engine.deeper(cx)?;
        self.has_asked_a_model.store(true, Relaxed);
        let routed = self
            .engine
            .generate_among(&cx, &self.runtimes(), request)
            .await;
        self.noted(routed.result)
    }

    async fn runtime_info(&self, cx: &Context) -> Result<RuntimeInfo> {
        let runtimes = self.runtimes();
        if runtimes.is_empty() {
            return self.noted(Err(crate::router::none_set_up(Kind::Runtime)));
        }
        // Describing a standby could load its model. Should it be needed, its refusal gives its size.
        let heaviest = runtimes.iter().rev().max_by_key(|it| it.weight());
        if let Some(heaviest) = heaviest.filter(|_| self.is_for_work && !cx.rights.no_questions) {
            self.engine.describe_runtime(cx, heaviest).await;
        }
        let sizes = runtimes
            .iter()
            .filter_map(|it| it.model_info().context_tokens);
        let mut capabilities: Vec<_> = runtimes
            .iter()
            .flat_map(|it| it.capabilities(Kind::Runtime).into_owned())
            .collect();
        capabilities.sort();
        capabilities.dedup();
        Ok(RuntimeInfo::new()
            .context_tokens(sizes.min())
            .capabilities(capabilities))
    }

    async fn list_tools(&self, cx: &Context) -> Result<Vec<Tool>> {
        crate::access::require_questions(&cx.rights)?;
        let toolbox = self.engine.toolbox(&self.engine.deeper(cx)?).await;
        Ok(toolbox
            .tools
            .iter()
            .map(|offered| offered.tool.clone())
            .collect())
    }

    async fn call_tool(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let cx = self.engine.deeper(cx)?;
        self.noted(self.engine.use_tool(&cx, call).await)
    }

    async fn search(&self, cx: &Context, search: SourceSearch) -> Result<SourceResults> {
        let cx = self.engine.deeper(cx)?;
        self.noted(self.engine.search_for(&cx, &self.adapter, search).await)
    }

    async fn embed(&self, cx: &Context, request: Embed) -> Result<Embedded> {
        let cx = self.engine.deeper(cx)?.quiet();
        self.noted(self.engine.embed(&cx, request).await)
    }

    async fn ask_client(&self, cx: &Context, request: ClientMessage) -> Result<Object> {
        if self.caller.client.is_none() || !self.is_for_work {
            return Err(Error::unsupported(
                "this call has no client that could be asked",
            ));
        }
        self.questions.send_modify(|count| *count += 1);
        let _open = OpenQuestion(&self.questions);
        self.noted(cx.guard(self.caller.ask_client(request)).await)
    }

    async fn tell_client(&self, _: &Context, notification: ClientMessage) -> Result<()> {
        match self.caller.client {
            Some(_) => self.caller.tell_client(notification).await,
            None => Ok(()),
        }
    }
}

impl Engine {
    /// The context of a callback, one level deeper than the call that made it.
    fn deeper(&self, cx: &Context) -> Result<Context> {
        let limit = self.settings().limits.callback_depth;
        if cx.depth >= limit {
            return Err(
                Error::denied(format!("callbacks are nested more than {limit} deep")).hint(
                    "look for adapters that call each other, or raise `limits.callback_depth`",
                ),
            );
        }
        Ok(cx.clone().with_call(|call| {
            call.depth += 1;
            call.endpoint = None;
        }))
    }
}
