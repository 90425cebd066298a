//! Whether a named token was ever made, which is what closes a host that has no `server.token`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use pontoon_engine::Engine;
use pontoon_plugin_api::Result;

/// How long a request waits for a database that had no tokens at the last look.
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct NamedTokens {
    /// Never unset, so neither a revocation nor the loss of the store opens the host again.
    were_found: AtomicBool,
    /// A shared database has answered that it has none.
    were_absent: AtomicBool,
}

impl NamedTokens {
    pub fn were_found(&self) -> bool {
        self.were_found.load(Relaxed)
    }

    /// An error means that there may be some. Questions need no store, so during an outage of a
    /// shared database its last answer holds.
    pub async fn look(&self, engine: &Engine) -> Result<()> {
        if self.were_found() {
            return Ok(());
        }
        let looking = Box::pin(engine.has_had_tokens());
        let found = if self.were_absent.load(Relaxed) {
            let found = tokio::time::timeout(TIMEOUT, looking).await;
            matches!(found, Ok(Ok(true)))
        } else {
            looking.await?
        };
        self.were_found.fetch_or(found, Relaxed);
        let is_shared = engine.settings().store.shared_url().is_some();
        self.were_absent.store(is_shared && !found, Relaxed);
        Ok(())
    }
}
