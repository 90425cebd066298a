//! The open wikis by name, which one set of tools serves together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::Editor;

use crate::live::{Live, blocking};
use crate::meaning::{Meaning, Understanding};

/// One instance of the `wiki` type.
pub(crate) struct Shelf {
    pub name: String,
    pub live: Arc<Live>,
    /// Whether every caller sees drafts.
    pub drafts: bool,
    pub host: HostHandle,
    /// None for a dry run's copy.
    pub meaning: Option<Meaning>,
}

#[derive(Default)]
pub(crate) struct Library(Mutex<Vec<Weak<Shelf>>>);

impl Shelf {
    /// What a reader should know about edits that were cut short.
    pub fn pending(&self) -> Vec<String> {
        Editor::new(&self.live.folder(), &self.live.options).pending()
    }

    pub async fn understand(&self, cx: &Context, question: &str) -> Understanding {
        match &self.meaning {
            Some(meaning) if !question.trim().is_empty() => meaning.understand(cx, question).await,
            _ => Understanding::default(),
        }
    }

    /// Runs `work` on the current snapshot, telling it whether this caller sees drafts.
    pub async fn with<T: Send + 'static>(
        &self,
        cx: &Context,
        work: impl FnOnce(&Wiki, bool) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (wiki, drafts) = (self.live.snapshot().await?, self.drafts || cx.rights.drafts);
        blocking(move || work(&wiki, drafts)).await
    }
}

impl Drop for Shelf {
    /// The last call to a removed wiki may end after the tools were listed again.
    fn drop(&mut self) {
        self.host.tools_changed();
    }
}

impl Library {
    pub fn add(&self, shelf: &Arc<Shelf>) {
        let mut shelves = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shelves.retain(|shelf| shelf.strong_count() > 0);
        shelves.push(Arc::downgrade(shelf));
    }

    /// Those that the caller may reach, in order of name. While an instance is being replaced, the
    /// newer counts.
    pub fn all(&self, cx: &Context) -> Vec<Arc<Shelf>> {
        let open: Vec<_> = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        open.into_iter()
            .filter(|shelf| cx.rights.reaches(&shelf.name))
            .map(|shelf| (shelf.name.clone(), shelf))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// The wiki of that name, or without one, all of them. Never none.
    pub fn choose(&self, cx: &Context, name: Option<&str>) -> Result<Vec<Arc<Shelf>>> {
        let all = self.all(cx);
        // A path can only pick among the open wikis.
        let folder = name
            .filter(|name| name.contains(['/', '\\']))
            .and_then(|path| std::fs::canonicalize(path).ok());
        let is_at = |shelf: &Shelf| {
            folder.as_deref().is_some_and(|it| {
                it == shelf.live.folder().home() || it == shelf.live.folder().root
            })
        };
        let chosen: Vec<_> = all
            .iter()
            .filter(|shelf| name.is_none_or(|name| shelf.name == name) || is_at(shelf))
            .cloned()
            .collect();
        match name {
            _ if !chosen.is_empty() => Ok(chosen),
            Some(name) if !all.is_empty() => {
                let names: Vec<_> = all.iter().map(|shelf| shelf.name.as_str()).collect();
                Err(Error::not_found(format!("there is no wiki `{name}`"))
                    .hint(format!("choose from {}", names.join(", "))))
            }
            _ => Err(Error::unavailable("no wiki is open").hint("name one with --wiki PATH")),
        }
    }
}
