//! The open wikis by name, which one set of tools serves together.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use itertools::Itertools;
use parking_lot::Mutex;
use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_core::edit::Editor;
use pontoon_wiki_core::{Visibility, Wiki};

use crate::read_log::ReadLog;
use crate::semantic::{QueryEmbedding, SemanticSearch};
use crate::watched::WatchedWiki;

/// For the core's `drafts` arguments. A view has no page that its reader may not see.
pub(crate) const WITH_DRAFTS: bool = true;

const LONGEST_CONVENTIONS: u64 = 256 << 10;

/// One instance of the `wiki` adapter type.
pub(crate) struct OpenWiki {
    pub name: String,
    pub watched: Arc<WatchedWiki>,
    /// Whether every caller sees drafts.
    pub drafts: bool,
    pub private_to_models: bool,
    pub reads: ReadLog,
    pub host: HostHandle,
    /// None for a dry run's copy.
    pub semantic: Option<SemanticSearch>,
}

/// A snapshot that dereferences to what one caller may see of it. Tools and the source get no other.
#[derive(Clone)]
pub(crate) struct VisibleWiki {
    whole: Arc<Wiki>,
    visibility: Visibility,
}

#[derive(Default)]
pub(crate) struct WikiRegistry(Mutex<Vec<Weak<OpenWiki>>>);

impl OpenWiki {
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

    /// The text of the first of these files that there is, if such a reader may see it.
    pub fn conventions(&self, names: &[String], visibility: Visibility) -> Option<String> {
        let watched = &self.watched;
        let mut files = names.iter().flat_map(|name| watched.folder().places(name));
        let text = files.find_map(|name| watched.text_of(&name, LONGEST_CONVENTIONS));
        text.filter(|it| visibility.shows_bytes(it.as_bytes(), &watched.options.limits))
    }

    /// What a reader should know about edits that were cut short.
    pub async fn pending(&self, cx: &Context) -> Vec<String> {
        let editor = Editor::new(&self.watched.folder(), &self.watched.options);
        if editor.pending().is_empty() {
            return Vec::new();
        }
        let shown = self.with(cx, |wiki| Ok(wiki.editor().pending()));
        shown.await.unwrap_or_default()
    }

    /// Gives documents that are being read some time, and keeps some for the call itself.
    pub async fn await_documents(&self, cx: &Context) -> Result<()> {
        self.watched.await_documents(cx.remaining() / 2).await
    }

    pub async fn embed_query(&self, cx: &Context, question: &str) -> QueryEmbedding {
        match &self.semantic {
            Some(semantic) if !question.trim().is_empty() => {
                semantic.embed_query(cx, question).await
            }
            _ => QueryEmbedding::default(),
        }
    }

    pub async fn snapshot(&self, cx: &Context) -> Result<VisibleWiki> {
        Ok(VisibleWiki {
            whole: self.watched.snapshot().await?,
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

impl std::ops::Deref for VisibleWiki {
    type Target = Wiki;

    fn deref(&self) -> &Wiki {
        self.whole.view(self.visibility)
    }
}

impl Drop for OpenWiki {
    /// The last call to a removed wiki may end after the tools were listed again.
    fn drop(&mut self) {
        self.host.tools_changed();
    }
}

impl WikiRegistry {
    pub fn add(&self, open_wiki: &Arc<OpenWiki>) {
        let mut open_wikis = self.0.lock();
        open_wikis.retain(|open_wiki| open_wiki.strong_count() > 0);
        open_wikis.push(Arc::downgrade(open_wiki));
    }

    /// Those that the caller may reach, in order of name. While an instance is being replaced, the
    /// newer counts.
    pub fn all(&self, cx: &Context) -> Vec<Arc<OpenWiki>> {
        let open = Vec::from_iter(self.0.lock().iter().filter_map(Weak::upgrade));
        open.into_iter()
            .filter(|open_wiki| cx.rights.reaches(&open_wiki.name))
            .map(|open_wiki| (open_wiki.name.clone(), open_wiki))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// The wiki of that name, or without one, all of them. Never none.
    pub fn choose(&self, cx: &Context, name: Option<&str>) -> Result<Vec<Arc<OpenWiki>>> {
        let all = self.all(cx);
        // A path can only pick among the open wikis.
        let folder = name
            .filter(|name| name.contains(['/', '\\']))
            .and_then(|path| std::fs::canonicalize(path).ok());
        let is_at = |open_wiki: &OpenWiki| {
            folder.as_deref().is_some_and(|it| {
                it == open_wiki.watched.folder().home() || it == open_wiki.watched.folder().root
            })
        };
        let chosen: Vec<_> = all
            .iter()
            .filter(|open_wiki| name.is_none_or(|name| open_wiki.name == name) || is_at(open_wiki))
            .cloned()
            .collect();
        match name {
            _ if !chosen.is_empty() => Ok(chosen),
            Some(name) if !all.is_empty() => {
                let names = names_of(&all, ", ");
                Err(Error::not_found(format!("there is no wiki `{name}`"))
                    .hint(format!("choose from {names}")))
            }
            _ => Err(Error::unavailable("no wiki is open").hint("name one with --wiki PATH")),
        }
    }
}

pub(crate) fn names_of(open_wikis: &[Arc<OpenWiki>], separator: &str) -> String {
    open_wikis.iter().map(|it| &it.name).join(separator)
}
