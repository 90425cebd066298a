//! How far each document has been ingested. It is kept with the wiki and written in the run's
//! transactions, so an undo forgets the document too.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::sha256;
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
    /// Of the text that `done` counts in, which changes when the document is read better.
    text_sha256: Option<String>,
    pub complete: bool,
}

impl Ledger {
    pub fn new(source: &str, text: &str) -> Self {
        Self {
            version: VERSION,
            source: source.into(),
            done: 0,
            text_sha256: Some(sha256(text.as_bytes())),
            complete: false,
        }
    }

    /// Where to go on in `text`. A place in another reading of the file could skip a part of it.
    pub fn done_of(&self, text: &str, extension: &str) -> usize {
        let is_same = match &self.text_sha256 {
            Some(earlier) => *earlier == sha256(text.as_bytes()),
            None => !matches!(extension, "pdf" | "html" | "htm" | "xhtml"),
        };
        if is_same && text.is_char_boundary(self.done) {
            self.done
        } else {
            0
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_that_now_reads_differently_starts_again() {
        let mut ledger = Ledger::new("raw/a.pdf", "Fare 4545 each way");
        ledger.done = 10;
        assert_eq!(ledger.done_of("Fare 4545 each way", "pdf"), 10);
        assert_eq!(ledger.done_of("Fare 45 each way", "pdf"), 0);

        let without_hash = r#"{"version":1,"source":"raw/a","done":10,"complete":false}"#;
        let ledger: Ledger = serde_json::from_str(without_hash).unwrap();
        assert_eq!(ledger.done_of("Fare 45 each way", "md"), 10);
        assert_eq!(ledger.done_of("Fare 45 each way", "pdf"), 0);
    }
}
