//! A dry run's private copy of a wiki, so that its later reads see its earlier writes. It is a real
//! folder, so every tool works on it just as it would on the wiki.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_core::Wiki;
use tempfile::TempDir;

use crate::registry::OpenWiki;
use crate::watched::WatchedWiki;

/// Files that a layout is told by, or that hold its exclusions.
const MARKERS: [&str; 3] = [
    "logseq/config.edn",
    ".vscode/extensions.json",
    ".obsidian/app.json",
];
/// Attachments whose links a rename rewrites.
const WITH_LINKS: [&str; 5] = [".canvas", ".base", ".html", ".htm", "graph/graph.json"];
const LARGEST_OTHER_FILE: u64 = 1 << 20;

/// By run and wiki.
#[derive(Default)]
pub(in crate::tools) struct Overlays(Mutex<HashMap<(String, String), Overlay>>);

struct Overlay {
    open_wiki: Arc<OpenWiki>,
    _folder: TempDir,
}

impl Overlays {
    /// The run's overlay of a wiki if it has one, else the wiki.
    pub fn view(&self, cx: &Context, open_wiki: &Arc<OpenWiki>) -> Arc<OpenWiki> {
        self.0
            .lock()
            .get(&(cx.run_id.clone(), open_wiki.name.clone()))
            .map_or(open_wiki, |overlay| &overlay.open_wiki)
            .clone()
    }

    /// The overlay for a call that is part of a dry run, made at its first write.
    pub async fn make(
        &self,
        cx: &Context,
        open_wiki: &Arc<OpenWiki>,
    ) -> Result<Option<Arc<OpenWiki>>> {
        if !cx.dry_run || cx.run_id.is_empty() {
            return Ok(None);
        }
        if Arc::ptr_eq(&self.view(cx, open_wiki), open_wiki) {
            let (name, drafts) = (open_wiki.name.clone(), open_wiki.drafts);
            let private_to_models = open_wiki.private_to_models;
            // All of it, since an edit mends the links in pages that its caller may not see.
            let wiki = open_wiki.watched.snapshot().await?;
            let overlay = blocking(move || {
                let failed = |error| {
                    Error::failed(format!("the wiki cannot be copied for a dry run: {error}"))
                };
                let folder = tempfile::tempdir().map_err(failed)?;
                let base = folder
                    .path()
                    .join(wiki.folder().base.file_name().unwrap_or("wiki".as_ref()));
                copy(&wiki, &base).map_err(failed)?;
                let mut options = wiki.options().clone();
                (options.cache_dir, options.documents.searched) = (None, false);
                let watched = WatchedWiki::open(&base, options, &Setup::default())?;
                Ok(Overlay {
                    open_wiki: Arc::new(OpenWiki {
                        name,
                        watched,
                        drafts,
                        private_to_models,
                        reads: Default::default(),
                        host: HostHandle::default(),
                        semantic: None,
                    }),
                    _folder: folder,
                })
            });
            let overlay = overlay.await?;
            self.0
                .lock()
                .entry((cx.run_id.clone(), open_wiki.name.clone()))
                .or_insert(overlay);
        }
        Ok(Some(self.view(cx, open_wiki)))
    }

    pub fn end(&self, run: &str) {
        self.0.lock().retain(|(owner, _), _| owner != run);
    }
}

/// The pages and what lies at the top. Most attachments are copied by name only, for links to find.
fn copy(wiki: &Wiki, to: &Path) -> io::Result<()> {
    let folder = wiki.folder();
    let root = to.join(
        folder
            .root
            .strip_prefix(&folder.base)
            .unwrap_or(Path::new("")),
    );
    let write = |path: PathBuf, bytes: Vec<u8>| {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)
    };
    fs::create_dir_all(&root)?;
    for name in wiki.attachments() {
        let has_links = WITH_LINKS.iter().any(|it| name.ends_with(it));
        let bytes = has_links.then(|| fs::read(folder.root.join(name)).ok());
        write(root.join(name), bytes.flatten().unwrap_or_default())?;
    }
    let top = fs::read_dir(&folder.base)?
        .flatten()
        .map(|entry| Path::new(&entry.file_name()).to_owned());
    for name in top.chain(MARKERS.map(Into::into)) {
        match folder.base.join(&name).symlink_metadata() {
            Ok(found) if found.is_dir() => fs::create_dir_all(to.join(name))?,
            Ok(found) if found.is_file() && found.len() <= LARGEST_OTHER_FILE => {
                let bytes = fs::read(folder.base.join(&name)).unwrap_or_default();
                write(to.join(name), bytes)?;
            }
            _ => {}
        }
    }
    let mut paths = wiki.pages().map(|page| page.path());
    paths.try_for_each(|path| write(root.join(path), fs::read(folder.root.join(path))?))
}
