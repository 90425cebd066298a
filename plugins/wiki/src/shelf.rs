//! The open wikis by name, which one set of tools serves together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::edit::Editor;
use pontoon_wiki_core::{Visibility, Wiki};

use crate::live::{Live, blocking};
use crate::meaning::{Meaning, Understanding};
use crate::read_log::ReadLog;

/// For the core's `drafts` arguments. A view has no page that its reader may not see.
pub(crate) const WITH_DRAFTS: bool = true;

/// One instance of the `wiki` type.
pub(crate) struct Shelf {
    pub name: String,
    pub live: Arc<Live>,
    /// Whether every caller sees drafts.
    pub drafts: bool,
    pub private_to_models: bool,
    pub reads: ReadLog,
    pub host: HostHandle,
    /// None for a dry run's copy.
    pub meaning: Option<Meaning>,
}

/// A snapshot that dereferences to what one caller may see of it. Tools and the source get no other.
#[derive(Clone)]
pub(crate) struct Visible {
    whole: Arc<Wiki>,
    visibility: Visibility,
}

#[derive(Default)]
pub(crate) struct Library(Mutex<Vec<Weak<Shelf>>>);

impl Shelf {
    pub fn visibility(&self, cx: &Context) -> Visibility {
        if !self.drafts && !cx.rights.drafts {
            Visibility::Published
        } else if self.keeps_private(cx) {
            Visibility::Drafts
        } else {
            Visibility::All
        }
    }

    /// Whether the call is for a model that may not have this wiki's private pages.
    pub fn keeps_private(&self, cx: &Context) -> bool {
        cx.rights.no_private && !self.private_to_models
    }

    /// What a reader should know about edits that were cut short.
    pub async fn pending(&self, cx: &Context) -> Vec<String> {
        let editor = Editor::new(&self.live.folder(), &self.live.options);
        if editor.pending().is_empty() {
            return Vec::new();
        }
        let shown = self.with(cx, |wiki| Ok(wiki.editor().pending()));
        shown.await.unwrap_or_default()
    }

    pub async fn understand(&self, cx: &Context, question: &str) -> Understanding {
        match &self.meaning {
            Some(meaning) if !question.trim().is_empty() => meaning.understand(cx, question).await,
            _ => Understanding::default(),
        }
    }

    pub async fn snapshot(&self, cx: &Context) -> Result<Visible> {
        Ok(Visible {
            whole: self.live.snapshot().await?,
            visibility: self.visibility(cx),
        })
    }

    /// Runs `work` on the current snapshot, as this caller may see it.
    pub async fn with<T: Send + 'static>(
        &self,
        cx: &Context,
        work: impl FnOnce(&Wiki) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let wiki = self.snapshot(cx).await?;
        blocking(move || work(&wiki)).await
    }
}

impl std::ops::Deref for Visible {
    type Target = Wiki;

    fn deref(&self) -> &Wiki {
        self.whole.view(self.visibility)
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
