//! The host's end: makes a plugin behind a pipe look like one that is linked in.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::peer::{Handler, Incoming, PendingResult, serve_request};
use super::wire::{
    self, Announce, Background, Callback, Close, Initialize, Invoke, Log, Offer, Open,
};
use super::{PROTOCOL, Peer, lock, method};
use crate::HostHandle;
use crate::prelude::*;

/// The host's end of a pipe.
#[derive(Clone)]
pub struct Link {
    peer: Peer,
    listener: Arc<Listener>,
}

pub(super) struct Listener {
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
        let link = self.clone();
        Ok(Plugin::from_manifest(
            manifest,
            move |type_name, settings, setup| {
                link.clone().open(type_name.into(), settings, setup).boxed()
            },
        ))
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
        Ok(proxy.offer.adapter(&proxy))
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
    fn request(&self, method: &str, params: &RawValue, call: Incoming) -> Result<PendingResult> {
        method::serve_on_host(self, method, params, call)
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
    pub(super) fn serve_background<I, O, F>(
        &self,
        params: &RawValue,
        operation: impl FnOnce(HostHandle, I) -> F,
    ) -> Result<PendingResult>
    where
        I: DeserializeOwned,
        O: Serialize,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let params: Background<I> = wire::decode(params).map_err(Error::invalid)?;
        let host = lock(&self.handles).get(&params.instance).cloned();
        let host = host.ok_or_else(|| Error::invalid("`instance` is not open"))?;
        Ok(serve_request(Context::new(Call::new()), |_| {
            operation(host, params.input)
        }))
    }
}

/// The rights come from the host's own record of the parent call, so a plugin cannot widen them.
pub(super) fn serve_callback<I, O, F>(
    params: &RawValue,
    call: Incoming,
    operation: impl FnOnce(Context, I) -> F,
) -> Result<PendingResult>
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
    Ok(serve_request(cx, |cx| operation(cx, params.input)))
}

/// An instance behind the pipe. `method.rs` makes it an adapter of every kind.
pub(super) struct Proxy {
    link: Link,
    instance: u64,
    pub offer: Offer,
}

impl Proxy {
    pub async fn send<O: DeserializeOwned>(
        &self,
        method: &str,
        cx: &Context,
        input: impl Serialize + Send + Sync,
    ) -> Result<O> {
        let params = Invoke::new(self.instance, cx, input);
        self.link.peer.request(method, &params, Some(cx)).await
    }
}

/// For a method whose default is to do nothing, and which a plugin may therefore lack.
pub(super) fn unless_unsupported(result: Result<IgnoredAny>) -> Result<()> {
    match result {
        Err(error) if error.kind != ErrorKind::Unsupported => Err(error),
        _ => Ok(()),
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
