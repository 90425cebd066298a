//! What a client is told between its requests.

use std::sync::Arc;

use futures_util::future::join_all;
use pontoon_engine::{ClientNotice, Engine};
use pontoon_plugin_api::prelude::*;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};
use tokio_util::task::AbortOnDropHandle;

use super::McpClient;

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";

pub(super) struct News {
    engine: Engine,
    cx: Context,
    client: Arc<McpClient>,
    /// The client has said which lists it cares for, so it need not have seen them.
    is_explicit: bool,
    changes: watch::Receiver<()>,
    notices: broadcast::Receiver<Arc<ClientNotice>>,
    resubscribing: Option<AbortOnDropHandle<()>>,
}

impl News {
    pub fn new(engine: &Engine, cx: Context, client: Arc<McpClient>, is_explicit: bool) -> Self {
        Self {
            changes: engine.changes(),
            notices: engine.client_notices(),
            engine: engine.clone(),
            resubscribing: None,
            cx,
            client,
            is_explicit,
        }
    }

    /// Waits until there is something to tell.
    pub async fn next(&mut self) -> Vec<ClientMessage> {
        loop {
            tokio::select! {
                Ok(()) = self.changes.changed() => return self.lists_changed(),
                notice = self.notices.recv() => match notice {
                    Ok(notice) if self.concerns_client(&notice).await => return vec![notice.message.clone()],
                    Ok(_) | Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => std::future::pending().await,
                },
            }
        }
    }

    fn lists_changed(&mut self) -> Vec<ClientMessage> {
        let (mut state, mut changed) =
            (self.client.state(), vec![ClientMessage::new(TOOLS_CHANGED)]);
        if std::mem::take(&mut state.has_listed_prompts) || self.is_explicit {
            changed.push(ClientMessage::new(PROMPTS_CHANGED));
        }
        if std::mem::take(&mut state.has_listed_resources) || self.is_explicit {
            changed.push(ClientMessage::resources_changed());
        }
        // An adapter that has replaced another knows nothing of its subscriptions.
        let uris = Vec::from_iter(state.subscriptions.keys().cloned());
        if !uris.is_empty() {
            let (cx, engine) = (self.cx.clone(), self.engine.clone());
            let again = async move {
                drop(join_all(uris.iter().map(|uri| engine.subscribe(&cx, uri))).await)
            };
            self.resubscribing = Some(AbortOnDropHandle::new(tokio::spawn(again)));
        }
        changed
    }

    async fn concerns_client(&self, notice: &ClientNotice) -> bool {
        let message = &notice.message;
        {
            let state = self.client.state();
            let is_addressed = notice.client == state.info.id;
            if !is_addressed && !notice.client.is_empty() {
                return false;
            }
            match message.method.as_str() {
                "notifications/resources/updated" => {
                    let mut matching = state
                        .subscriptions
                        .iter()
                        .filter(|(key, _)| message.is_about(key));
                    return matching
                        .any(|(_, groups)| is_addressed || groups.contains(&notice.group));
                }
                "notifications/resources/list_changed"
                    if state.has_listed_resources || self.is_explicit => {}
                _ => return is_addressed && McpClient::wants(&state.info, message),
            }
        }
        let cx = self.cx.clone().with_call(|call| call.cached_only = true);
        self.engine.offers_resources(&cx, &notice.group).await
    }
}
