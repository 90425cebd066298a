//! A call's events as MCP progress notifications.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use pontoon_plugin_api::{Event, Sink, async_trait};
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};

use crate::shared::progress::progress_line;

pub(super) struct Progress {
    pub peer: Peer<RoleServer>,
    pub token: ProgressToken,
    /// The protocol wants a number that only grows.
    pub sent: AtomicU32,
}

#[async_trait]
impl Sink for Progress {
    async fn emit(&self, event: Event) {
        let Some(message) = progress_line(&event) else {
            return;
        };
        let number = f64::from(self.sent.fetch_add(1, Relaxed) + 1);
        let notification = ProgressNotificationParam::new(self.token.clone(), number);
        // A client that has left cancels the call by another route.
        let _ = self
            .peer
            .notify_progress(notification.with_message(message))
            .await;
    }
}
