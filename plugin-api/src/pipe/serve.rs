//! The plugin's end: turns frames into calls on its adapters.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tracing::field::Field;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use super::method::{self, Method};
use super::peer::{Handler, Incoming, PendingResult, millis, serve_request};
use super::wire::{
    self, Announce, Background, Callback, Close, Initialize, Invoke, Log, Offer, Open,
};
use super::{Link, PROTOCOL, Peer, lock};
use crate::HostHandle;
use crate::prelude::*;

/// Serves `plugin` on the current runtime. The caller feeds the returned peer.
pub(super) fn serve(plugin: Plugin, outlet: impl Fn(String) + Send + Sync + 'static) -> Peer {
    Peer::new(
        outlet,
        Arc::new(Server {
            plugin,
            instances: Arc::default(),
        }),
    )
}

/// Puts a plugin of this process behind a pipe, to test it as another process would see it.
pub fn loopback(plugin: Plugin) -> Link {
    let host = Arc::new(OnceLock::<Peer>::new());
    let to_host = host.clone();
    let served = CloseOnDrop(serve(plugin, move |frame| {
        if let Some(host) = to_host.get() {
            host.receive(&frame);
        }
    }));
    let link = Link::new(move |frame| served.receive(&frame), |_| {});
    let _ = host.set(link.peer().clone());
    link
}

/// Closes the plugin's end when the host lets go of it.
pub(super) struct CloseOnDrop(pub Peer);

impl CloseOnDrop {
    pub fn receive(&self, frame: &str) {
        self.0.receive(frame);
    }
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close("the host has gone");
    }
}

pub(super) struct Server {
    plugin: Plugin,
    instances: Arc<Mutex<HashMap<u64, Adapter>>>,
}

impl Handler for Server {
    fn request(&self, method: &str, params: &RawValue, call: Incoming) -> Result<PendingResult> {
        match method {
            "initialize" => self.initialize(&wire::decode(params)?, &call.peer),
            "adapter/open" => Ok(self.open(wire::decode(params)?, call.peer)),
            _ => method::serve_on_plugin(self, method, params, call),
        }
    }

    fn notification(&self, method: &str, params: &RawValue) {
        if let ("adapter/close", Ok(Close { instance })) = (method, wire::decode(params)) {
            // Bound, so that the adapter's own `Drop` runs after the lock is released.
            let _closed = lock(&self.instances).remove(&instance);
        }
    }
}

impl Server {
    fn initialize(&self, hello: &Initialize, peer: &Peer) -> Result<PendingResult> {
        if !hello.protocols.contains(&PROTOCOL) {
            let offered = &hello.protocols;
            let message = format!("the plugin speaks protocol {PROTOCOL}, the host {offered:?}");
            return Err(Error::unsupported(message).hint("upgrade the older of the two"));
        }
        peer.set_frame_limit(hello.frame_limit);
        Ok(Box::pin(std::future::ready(wire::encode(
            self.plugin.manifest(),
        ))))
    }

    fn open(&self, open: Open, peer: Peer) -> PendingResult {
        let (plugin, instances) = (self.plugin.clone(), self.instances.clone());
        let instance = open.instance;
        let embedding = Arc::new(RemoteEmbedding {
            peer: peer.clone(),
            instance,
        });
        let setup = Setup {
            name: open.name,
            base_dir: open.base_dir,
            data_dir: open.data_dir,
            cache_dir: open.cache_dir,
            reply_limit: open.reply_limit,
            egress: open.egress,
            serving: open.serving,
            require_sandbox: false,
            host: HostHandle::new(move |notice| {
                peer.notify("notice", &Announce { instance, notice });
            })
            .with_embedding(embedding),
        };
        serve_request(Context::new(Call::new()), |_| async move {
            let adapter = plugin.open(&open.type_name, open.settings, setup).await?;
            let offer = Offer::of(&adapter);
            lock(&instances).insert(instance, adapter);
            Ok(offer)
        })
    }

    pub fn serve_call<M: Method>(
        &self,
        params: &RawValue,
        call: Incoming,
    ) -> Result<PendingResult> {
        let params: Invoke<M::Input> = wire::decode(params).map_err(Error::invalid)?;
        let adapter = lock(&self.instances).get(&params.instance).cloned();
        let adapter = adapter.ok_or_else(|| Error::unavailable("the instance is not open"))?;
        let parent = call.id.as_number().copied().unwrap_or_default();
        let mut cx = Context::new(params.context)
            .with_timeout(Duration::from_millis(params.timeout_ms))
            .with_host(Arc::new(RemoteHost {
                peer: call.peer.clone(),
                parent,
            }));
        if params.stream {
            cx = cx.with_sink(Arc::new(call));
        }
        Ok(serve_request(cx, |cx| async move {
            M::call(&adapter, &cx, params.input).await
        }))
    }
}

/// The host behind the pipe, during one call. `method.rs` makes it a `Host`.
pub(super) struct RemoteHost {
    peer: Peer,
    parent: u64,
}

impl RemoteHost {
    pub async fn send<O: DeserializeOwned>(
        &self,
        method: &str,
        cx: &Context,
        input: impl Serialize + Send + Sync,
    ) -> Result<O> {
        let params = Callback {
            parent: self.parent,
            context: Some(Call::clone(cx)),
            timeout_ms: Some(millis(cx)),
            stream: cx.is_streaming(),
            input,
        };
        cx.guard(self.peer.request(method, &params, Some(cx))).await
    }
}

/// The host behind the pipe, outside any call. `method.rs` makes it an `Embedding`.
pub(super) struct RemoteEmbedding {
    peer: Peer,
    instance: u64,
}

impl RemoteEmbedding {
    pub async fn send<O: DeserializeOwned>(
        &self,
        method: &str,
        input: impl Serialize + Send + Sync,
    ) -> Result<O> {
        let params = Background {
            instance: self.instance,
            input,
        };
        self.peer.request(method, &params, None).await
    }
}

/// A library may be opened again after it was closed, but a subscriber is installed only once.
static LOG_PEER: Mutex<Option<Peer>> = Mutex::new(None);

/// Sends this process's or library's `tracing` events to the host's log, unless the plugin has
/// installed a subscriber of its own.
pub(super) fn forward_logs(peer: &Peer) {
    *lock(&LOG_PEER) = Some(peer.clone());
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Forward));
}

struct Forward;

impl<S: tracing::Subscriber> Layer<S> for Forward {
    fn enabled(&self, metadata: &tracing::Metadata<'_>, _: layer::Context<'_, S>) -> bool {
        metadata.is_event() && *metadata.level() <= tracing::Level::INFO
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
        let mut parts = Vec::new();
        event.record(
            &mut |field: &Field, value: &dyn std::fmt::Debug| match field.name() {
                "message" => parts.insert(0, format!("{value:?}")),
                name => parts.push(format!("{name}={value:?}")),
            },
        );
        let level = event.metadata().level().as_str().to_lowercase();
        let peer = lock(&LOG_PEER).clone();
        if let Some(peer) = peer {
            peer.notify(
                "log",
                &Log {
                    level,
                    message: parts.join(" "),
                },
            );
        }
    }
}
