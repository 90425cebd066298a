//! Work on files that both the wiki's tools and the curators do.

use pontoon_plugin_api::{Error, Result};
use sha2::{Digest, Sha256};

/// Runs work that takes the processor or the disk away from the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(Error::failed("work on the wiki ended abruptly")))
}

/// In hexadecimal. It is a file's version, and its name in the ledger of what has been ingested.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
