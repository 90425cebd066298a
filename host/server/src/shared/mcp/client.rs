//! What is remembered of a client between its requests.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use pontoon_engine::{Engine, new_id};
use pontoon_plugin_api::pipe::lock;
use pontoon_plugin_api::prelude::*;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// A client may subscribe to this many resources.
const MOST_SUBSCRIPTIONS: usize = 1000;

/// A client on a pipe, an HTTP session, or else one request. When it is dropped, the adapters hear
/// that it has left.
pub(crate) struct McpClient {
    engine: Engine,
    /// Set for a client on this machine: the folder that it started Pontoon in.
    pub workspace: Option<PathBuf>,
    state: Mutex<ClientState>,
}

#[derive(Default)]
pub(super) struct ClientState {
    pub info: ClientInfo,
    /// By URI, the groups of adapters that agreed to it.
    pub subscriptions: HashMap<String, Vec<String>>,
    /// It is told when a list changes only if it has seen that list.
    pub has_listed_prompts: bool,
    pub has_listed_resources: bool,
    /// Over HTTP, by id, the requests that it has yet to answer.
    pub questions: HashMap<String, oneshot::Sender<Result<Object>>>,
    /// Over HTTP, by id, its requests in progress.
    pub requests: HashMap<String, CancellationToken>,
    /// Over HTTP, ends its standing stream.
    pub stream: CancellationToken,
    /// Set once an adapter may be keeping something for it.
    pub last_call: Option<Call>,
}

impl McpClient {
    pub fn new(engine: &Engine, info: ClientInfo, workspace: Option<PathBuf>) -> Arc<Self> {
        let state = Mutex::new(ClientState {
            info: info.id(new_id()),
            ..ClientState::default()
        });
        Arc::new(Self {
            engine: engine.clone(),
            workspace,
            state,
        })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, ClientState> {
        lock(&self.state)
    }

    pub(super) async fn subscribe(&self, cx: &Context, uri: &str) -> Result<()> {
        {
            let mut state = self.state();
            if state.subscriptions.len() >= MOST_SUBSCRIPTIONS
                && !state.subscriptions.contains_key(uri)
            {
                let message = format!("a client may have {MOST_SUBSCRIPTIONS} subscriptions");
                return Err(Error::invalid(message).hint("end one first"));
            }
            state.last_call = Some(Call::clone(cx));
            // Noted first, since an update may come before the adapter's reply.
            state.subscriptions.entry(uri.into()).or_default();
        }
        let agreed = self.engine.subscribe(cx, uri).await;
        let subscriptions = &mut self.state().subscriptions;
        match (agreed, subscriptions.get_mut(uri)) {
            (Ok(groups), Some(held)) => *held = groups,
            (Ok(_), None) => {}
            (Err(error), _) => {
                subscriptions.retain(|key, groups| key != uri || !groups.is_empty());
                return Err(error);
            }
        }
        Ok(())
    }

    pub(super) async fn unsubscribe(&self, cx: &Context, uri: &str) {
        if self.state().subscriptions.remove(uri).is_some() {
            self.engine.unsubscribe(cx, uri).await;
        }
    }

    /// Whether its level lets this notification through.
    pub(super) fn wants(info: &ClientInfo, notification: &ClientMessage) -> bool {
        let rank = |level: &str| ClientInfo::LOG_LEVELS.iter().position(|it| *it == level);
        let level = notification.params.get("level").and_then(|it| it.as_str());
        match (notification.method.as_str(), rank(&info.log_level)) {
            ("notifications/message", None) => !info.is_stateless(),
            ("notifications/message", least) => level.and_then(rank) >= least,
            ("notifications/elicitation/complete", _) => info.has("elicitation"),
            _ => false,
        }
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let call = self.state().last_call.take();
        let call = call.filter(|it| it.client.as_ref().is_some_and(|it| !it.sole));
        if let (Some(call), Ok(runtime)) = (call, tokio::runtime::Handle::try_current()) {
            let engine = self.engine.clone();
            runtime.spawn(async move { engine.end_client(&Context::new(call)).await });
        }
    }
}
