//! The host's end: makes a plugin behind a pipe look like one that is linked in.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::peer::{Answer, Handler, Incoming, answer, millis};
use super::wire::{
    self, Announce, Background, Callback, Close, Initialize, Invoke, Log, Nothing, Offer, Open,
};
use super::{PROTOCOL, Peer, lock};
use crate::HostHandle;
use crate::prelude::*;

/// The host's end of a pipe.
#[derive(Clone)]
pub struct Link {
    peer: Peer,
    listener: Arc<Listener>,
}

struct Listener {
    log: Box<dyn Fn(Log) + Send + Sync>,
    next_instance: AtomicU64,
    handles: Mutex<HashMap<u64, HostHandle>>,
}

impl Link {
    /// Frames for the plugin go to `outlet`; those from it must be fed to [`Link::peer`].
    pub fn new(
        outlet: impl Fn(String) + Send + Sync + 'static,
        log: impl Fn(Log) + Send + Sync + 'static,
    ) -> Self {
        let listener = Arc::new(Listener {
            log: Box::new(log),
            next_instance: AtomicU64::new(1),
            handles: Mutex::default(),
        });
        Self {
            peer: Peer::new(outlet, listener.clone()),
            listener,
        }
    }

    /// This end of the pipe.
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// Agrees on a protocol, and returns a plugin whose adapters are reached through the pipe.
    pub async fn handshake(&self, frame_limit: usize) -> Result<Plugin> {
        self.peer.set_frame_limit(frame_limit);
        let hello = Initialize {
            protocols: vec![PROTOCOL],
            frame_limit,
        };
        let manifest: Manifest = self.peer.request("initialize", &hello, None).await?;
        validate(&manifest)?;
        let mut plugin =
            Plugin::new(&manifest.name, &manifest.version).description(&manifest.description);
        for info in manifest.adapters {
            let (link, type_name) = (self.clone(), info.name.clone());
            plugin = plugin.adapter(AdapterType::untyped(info, move |settings, setup| {
                link.clone()
                    .open(type_name.clone(), settings, setup)
                    .boxed()
            }));
        }
        Ok(plugin)
    }

    /// The number of the instance that was opened last, for checks that write their own frames.
    pub(crate) fn last_instance(&self) -> u64 {
        self.listener.next_instance.load(Relaxed) - 1
    }

    async fn open(self, type_name: String, settings: Object, setup: Setup) -> Result<Adapter> {
        let instance = self.listener.next_instance.fetch_add(1, Relaxed);
        lock(&self.listener.handles).insert(instance, setup.host);
        let open = Open {
            instance,
            type_name,
            name: setup.name,
            settings,
            base_dir: setup.base_dir,
            data_dir: setup.data_dir,
            cache_dir: setup.cache_dir,
            reply_limit: setup.reply_limit,
            egress: setup.egress,
            serving: setup.serving,
        };
        // Made first, so that a failed or abandoned open is closed too.
        let mut proxy = Proxy {
            link: self,
            instance,
            offer: Offer::default(),
        };
        proxy.offer = proxy.link.peer.request("adapter/open", &open, None).await?;
        let proxy = Arc::new(proxy);
        let offer = &proxy.offer;
        Ok(Adapter {
            source: offer.source.as_ref().map(|_| proxy.clone() as _),
            runtime: offer.runtime.as_ref().map(|_| proxy.clone() as _),
            agent: offer.agent.as_ref().map(|_| proxy.clone() as _),
            tools: offer.tools.as_ref().map(|_| proxy.clone() as _),
        })
    }
}

fn validate(manifest: &Manifest) -> Result<()> {
    match manifest.protocol {
        PROTOCOL => {}
        0 => {
            return Err(
                Error::bad_reply("its answer to `initialize` names no protocol")
                    .hint(format!("add \"protocol\": {PROTOCOL}")),
            );
        }
        newer => {
            let message = format!("it needs protocol {newer}, but this host stops at {PROTOCOL}");
            return Err(Error::unsupported(message).hint("upgrade Pontoon"));
        }
    }
    let types = manifest.adapters.iter().map(|info| &info.name);
    if let Some(name) = types.chain([&manifest.name]).find(|name| !is_name(name)) {
        return Err(
            Error::bad_reply(format!("its manifest has the name {name:?}"))
                .hint("name the plugin and its adapter types with letters, digits, `-` and `_`"),
        );
    }
    if manifest.adapters.is_empty() {
        return Err(Error::bad_reply("its manifest lists no adapter types")
            .hint("add \"adapters\": [{\"name\": \"...\"}]"));
    }
    Ok(())
}

fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

impl Handler for Listener {
    fn request(&self, method: &str, params: &RawValue, call: Incoming) -> Result<Answer> {
        match method {
            "host/complete" => callback(params, call, |cx, request| async move {
                cx.complete(request).await
            }),
            "host/runtime_info" => callback(params, call, |cx, _: Option<Nothing>| async move {
                cx.runtime_info().await
            }),
            "host/list_tools" => callback(params, call, |cx, _: Option<Nothing>| async move {
                cx.list_tools().await
            }),
            "host/call_tool" => {
                callback(
                    params,
                    call,
                    |cx, call| async move { cx.call_tool(call).await },
                )
            }
            "host/embedders" => self.background(params, |host, _: Option<Nothing>| async move {
                host.embedders().await
            }),
            "host/embed" => {
                self.background(
                    params,
                    |host, request| async move { host.embed(request).await },
                )
            }
            _ => Err(wire::unknown_method(method)),
        }
    }

    fn notification(&self, method: &str, params: &RawValue) {
        if let ("log", Ok(log)) = (method, wire::decode(params)) {
            (self.log)(log);
        } else if let ("notice", Ok(Announce { instance, notice })) = (method, wire::decode(params))
        {
            let handle = lock(&self.handles).get(&instance).cloned();
            handle.unwrap_or_default().notify(notice);
        }
    }
}

impl Listener {
    fn background<I, O, F>(
        &self,
        params: &RawValue,
        operation: impl FnOnce(HostHandle, I) -> F,
    ) -> Result<Answer>
    where
        I: DeserializeOwned,
        O: Serialize,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let params: Background<I> = wire::decode(params).map_err(Error::invalid)?;
        let host = lock(&self.handles).get(&params.instance).cloned();
        let host = host.ok_or_else(|| Error::invalid("`instance` is not open"))?;
        Ok(answer(Context::new(Call::new()), |_| {
            operation(host, params.input)
        }))
    }
}

/// The terms come from the host's own record of the parent call, so a plugin cannot widen them.
fn callback<I, O, F>(
    params: &RawValue,
    call: Incoming,
    operation: impl FnOnce(Context, I) -> F,
) -> Result<Answer>
where
    I: DeserializeOwned,
    O: Serialize,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let params: Callback<I> = wire::decode(params).map_err(Error::invalid)?;
    let parent = call.peer.context_of(params.parent).ok_or_else(|| {
        Error::invalid("`parent` is not a call in progress")
            .hint("give the id of the request that is being served")
    })?;
    let mut cx = parent.child().quiet();
    if let Some(asked) = &params.context {
        cx = cx.with_call(|call| call.narrow(asked));
    }
    if let Some(timeout) = params.timeout_ms {
        cx = cx.with_timeout(Duration::from_millis(timeout));
    }
    if params.stream {
        cx = cx.with_sink(Arc::new(call));
    }
    Ok(answer(cx, |cx| operation(cx, params.input)))
}

struct Proxy {
    link: Link,
    instance: u64,
    offer: Offer,
}

impl Proxy {
    async fn call<O: DeserializeOwned>(
        &self,
        method: &str,
        cx: &Context,
        input: impl Serialize + Send + Sync,
    ) -> Result<O> {
        let params = Invoke {
            instance: self.instance,
            context: Call::clone(cx),
            timeout_ms: millis(cx),
            stream: cx.is_streaming(),
            input,
        };
        self.link.peer.request(method, &params, Some(cx)).await
    }

    /// Calls a method whose default is to do nothing, and which a plugin may therefore lack.
    async fn optional(&self, method: &str, cx: &Context) -> Result<()> {
        match self.call::<IgnoredAny>(method, cx, Nothing {}).await {
            Err(error) if error.kind != ErrorKind::Unsupported => Err(error),
            _ => Ok(()),
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        lock(&self.link.listener.handles).remove(&self.instance);
        self.link.peer.notify(
            "adapter/close",
            &Close {
                instance: self.instance,
            },
        );
    }
}

#[async_trait]
impl Source for Proxy {
    fn info(&self) -> SourceInfo {
        self.offer.source.clone().unwrap_or_default()
    }

    async fn search(&self, cx: &Context, query: Query) -> Result<Found> {
        self.call("source/search", cx, query).await
    }

    async fn describe(&self, cx: &Context) -> Result<Description> {
        self.call("source/describe", cx, Nothing {}).await
    }

    async fn read(&self, cx: &Context, page: Read) -> Result<Page> {
        self.call("source/read", cx, page).await
    }

    async fn graph(&self, cx: &Context, query: GraphQuery) -> Result<Graph> {
        self.call("source/graph", cx, query).await
    }

    async fn neighbors(&self, cx: &Context, query: NeighborQuery) -> Result<Neighborhood> {
        self.call("source/neighbors", cx, query).await
    }

    async fn refs(&self, cx: &Context) -> Result<Vec<Reference>> {
        self.call("source/refs", cx, Nothing {}).await
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        self.optional("source/probe", cx).await
    }
}

#[async_trait]
impl Runtime for Proxy {
    fn info(&self) -> RuntimeInfo {
        self.offer.runtime.clone().unwrap_or_default()
    }

    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        self.call("runtime/complete", cx, request).await
    }

    async fn embed(&self, cx: &Context, request: Embed) -> Result<Embedded> {
        self.call("runtime/embed", cx, request).await
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        self.optional("runtime/probe", cx).await
    }
}

#[async_trait]
impl Agent for Proxy {
    fn info(&self) -> AgentInfo {
        self.offer.agent.clone().unwrap_or_default()
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        self.call("agent/run", cx, task).await
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        self.optional("agent/probe", cx).await
    }
}

#[async_trait]
impl Tools for Proxy {
    async fn list(&self, cx: &Context) -> Result<Toolset> {
        self.call("tools/list", cx, Nothing {}).await
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        Proxy::call(self, "tools/call", cx, call).await
    }

    async fn resources(&self, cx: &Context, query: ResourceQuery) -> Result<ResourceList> {
        self.call("tools/resources", cx, query).await
    }

    async fn read_resource(&self, cx: &Context, resource: Resource) -> Result<Resource> {
        self.call("tools/read_resource", cx, resource).await
    }

    async fn end_run(&self, cx: &Context) -> Result<()> {
        self.optional("tools/end_run", cx).await
    }
}
