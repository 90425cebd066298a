//! How far each document has been ingested. It is kept with the wiki and written in the run's
//! transactions, so an undo forgets the document too.

use pontoon_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};

use crate::run::Run;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    version: u32,
    /// The original's place among the raw sources.
    pub source: String,
    /// Bytes of its text that are done. Parts would not do, since their size depends on the model.
    pub done: usize,
    pub complete: bool,
}

impl Ledger {
    pub fn new(source: &str) -> Self {
        Self {
            version: VERSION,
            source: source.into(),
            done: 0,
            complete: false,
        }
    }

    /// One that is damaged counts as none, which only costs doing the document again.
    pub async fn read(run: &Run, sha256: &str) -> Result<Option<Self>> {
        let file = run.wiki.file_if_any(&path(sha256)).await?;
        Ok(file.and_then(|file| serde_json::from_str(&file.text).ok()))
    }

    pub async fn write(&self, run: &mut Run, sha256: &str) -> Result<()> {
        let line = serde_json::to_string(self).map_err(Error::failed)?;
        run.rewrite(&path(sha256), |_| line + "\n").await
    }
}

fn path(sha256: &str) -> String {
    format!(".llm-wiki-ops/ingest/{sha256}.json")
}
