//! A wiki as plain files, for agents. They see what the caller could see by other tools, and in a
//! dry run their own writes on top.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::work::sha256;
use pontoon_wiki_api::{self as api, Failure};
use pontoon_wiki_core::edit::{Code, Edit, is_agent_state, today};
use pontoon_wiki_core::{Layout, Visibility, Wiki, decode};

use super::diff::diff;
use super::writes::Request;
use crate::read_log::{Extent, Reader};
use crate::registry::{OpenWiki, VisibleWiki};
use crate::tools::{ToolSettings, WikiTools};

const LARGEST_IMPORT: u64 = 64 << 20;
/// A reply must fit in one frame of a plugin's pipe.
const LARGEST_READ: u64 = 6 << 20;

pub struct Files {
    wiki: VisibleWiki,
    overlay: Option<VisibleWiki>,
    pub(super) reader: Reader,
    keeps_private: bool,
    open_wiki: Arc<OpenWiki>,
    settings: Arc<ToolSettings>,
    /// The name of the instance that serves the tools.
    adapter: String,
}

impl Files {
    pub(super) async fn of(
        tools: &WikiTools,
        cx: &Context,
        open_wiki: &Arc<OpenWiki>,
    ) -> Result<Self> {
        let view = tools.overlays.view(cx, open_wiki);
        let overlay = if Arc::ptr_eq(&view, open_wiki) {
            None
        } else {
            Some(view.snapshot(cx).await?)
        };
        Ok(Self {
            wiki: open_wiki.snapshot(cx).await?,
            overlay,
            reader: view.reads.reader(cx),
            keeps_private: open_wiki.keeps_private(cx),
            open_wiki: open_wiki.clone(),
            settings: tools.settings.clone(),
            adapter: tools.name.clone(),
        })
    }

    pub fn write(&self, asked: api::WriteFile) -> Result<Request, Failure> {
        let (path, text) = (clean(&asked.path)?, asked.text);
        if let Some(version) = asked.version.filter(|version| {
            self.text(&path)
                .map_or(!version.is_empty(), |file| file.version != *version)
        }) {
            let what = if version.is_empty() {
                "exists already"
            } else {
                "has changed since it was read"
            };
            return Err(Failure::new(
                Code::ExternalModification,
                format!("{path} {what}; read it again"),
            ));
        }
        if is_agent_state(&path) {
            return Ok(Edit::WriteState { path, text }.into());
        }
        if self.wiki.options().raw_dir.split('/').next() == path.split('/').next()
            && path.contains('/')
        {
            return Err(Failure::new(
                Code::UnsafeEdit,
                format!("{path} is among the raw sources, which are never changed"),
            ));
        }
        Ok(Edit::WritePage { path, text }.into())
    }

    pub fn import(&self, import: api::ImportFile) -> Result<Request, Failure> {
        let bytes = read_at_most(&import.from, LARGEST_IMPORT)
            .filter(|bytes| sha256(bytes) == import.sha256)
            .ok_or_else(|| Failure::invalid("there is no file of at most 64 MiB there with that sha256; it may have just changed"))?;
        if self.keeps_private
            && !Visibility::Drafts.shows_bytes(&bytes, &self.wiki.options().limits)
        {
            return Err(Failure::invalid(
                "the document is marked as private, so no model may read it; take the mark away, or set `private_to_models` for this wiki",
            ));
        }
        let wanted = format!(
            "{}/{}",
            self.wiki.options().raw_dir.trim_matches('/'),
            clean(&import.path)?
        );
        let place = self.place(&wanted, &self.touched());
        let is_taken = place.symlink_metadata().is_ok()
            && read_at_most(&place, LARGEST_IMPORT).as_ref() != Some(&bytes);
        let path = match wanted
            .rsplit_once('.')
            .filter(|(_, end)| !end.contains('/'))
        {
            _ if !is_taken => wanted,
            Some((stem, extension)) => format!("{stem}-{}.{extension}", &import.sha256[..8]),
            None => format!("{wanted}-{}", &import.sha256[..8]),
        };
        Ok(Edit::AddSource { path, bytes }.into())
    }

    pub fn layout(&self, _: api::GetLayout) -> Result<api::WikiLayout, Failure> {
        let folder = self.wiki.folder();
        // Logseq reads nothing outside `pages/` and `journals/`.
        let pages = if folder.layout == Layout::Logseq {
            "pages/"
        } else {
            ""
        };
        let own = format!("{pages}log.md");
        let log = [&own, "wiki/log.md", "../log.md"]
            .into_iter()
            .find(|path| self.current().at_path(path).is_some());
        let is_owner = self.wiki.visibility() == Visibility::Drafts;
        let conventions = self
            .open_wiki
            .conventions(&self.settings.schema_files, self.wiki.visibility());
        Ok(api::WikiLayout {
            private_left_out: if is_owner {
                self.wiki.withheld_count()
            } else {
                0
            },
            keeps_private: self.keeps_private,
            home: folder.home().to_string_lossy().into(),
            pages: folder.home_path(pages),
            root: self.current().folder().home_path(""),
            style: crate::convert::style(self.current()),
            raw: self.wiki.options().raw_dir.trim_matches('/').into(),
            log: folder.home_path(log.unwrap_or(&own)),
            today: today(),
            conventions: conventions.unwrap_or_default(),
            convention_files: self.settings.schema_files.clone(),
            adapter: self.adapter.clone(),
        })
    }

    pub fn read(&self, asked: api::ReadFile) -> Result<api::FileText, Failure> {
        self.text(&clean(&asked.path)?)
    }

    fn text(&self, path: &str) -> Result<api::FileText, Failure> {
        let place = self.place(path, &self.touched());
        if !self.is_visible(path, &place) || !place.is_file() {
            return Err(absent("file", path));
        }
        let bytes = read_at_most(&place, LARGEST_READ)
            .ok_or_else(|| Failure::invalid(format!("{path} cannot be read, or is over 6 MiB")))?;
        let (version, is_pdf) = (sha256(&bytes), bytes.starts_with(b"%PDF-"));
        let text = decode(bytes)
            .map(|it| it.text)
            .filter(|text| !is_pdf && !text.contains('\0'));
        let text = text.ok_or_else(|| Failure::invalid(format!("{path} is not text")))?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let page = self
            .current()
            .at_home_path(path)
            .filter(|page| page.is_node());
        let page = page.inspect(|page| self.reader.note_read(*page, Extent::Whole));
        let page = page.map(|page| api::PageBody {
            slug: page.slug(),
            kind: page.node_type(),
            body: page.body().0.into(),
        });
        Ok(api::FileText {
            path: path.into(),
            version,
            text,
            page,
        })
    }

    pub fn list(&self, asked: api::ListDirectory) -> Result<api::Directory, Failure> {
        let path = &clean(&asked.path)?;
        let (touched, home) = (self.touched(), self.wiki.folder().home());
        let inside = |name: &str| {
            if path.is_empty() {
                name.to_owned()
            } else {
                format!("{path}/{name}")
            }
        };
        let real = fs::read_dir(home.join(path))
            .into_iter()
            .flatten()
            .flatten();
        let added = touched
            .iter()
            .filter_map(|it| it.strip_prefix(&inside(""))?.split('/').next());
        let names = real
            .filter_map(|entry| entry.file_name().into_string().ok())
            .chain(added.map(str::to_owned));
        let entry = |name: String| {
            let own = inside(&name);
            let place = self.place(&own, &touched);
            let found = place
                .metadata()
                .ok()
                .filter(|_| self.is_visible(&own, &place))?;
            let (folder, bytes) = (found.is_dir(), found.len());
            Some(api::DirectoryEntry {
                name,
                folder,
                bytes,
            })
        };
        let mut entries = Vec::from_iter(names.sorted().dedup().filter_map(entry));
        entries.sort_by_key(|it| !it.folder);
        let place = self.place(path, &touched);
        let is_folder = place.is_dir() && self.is_visible(path, &place);
        if !is_folder && !path.is_empty() {
            return Err(absent("folder", path));
        }

        Ok(api::Directory { entries })
    }

    pub fn matching(&self, asked: api::MatchBodies) -> Result<api::MatchingPages, Failure> {
        let pattern = regex::Regex::new(&asked.pattern).map_err(Failure::invalid)?;
        let pages = self.current().pages().filter(|page| page.is_node());
        let paths = pages
            .filter(|page| pattern.is_match(page.body().0))
            .map(|page| page.home_path());
        Ok(api::MatchingPages {
            paths: paths.collect(),
        })
    }

    /// An overlay's history holds its one run, so that run's net change is the reverse of an undo.
    pub fn dry_run_diff(&self, _: api::DryRunDiff) -> Result<api::Diff, Failure> {
        let editor = self
            .overlay
            .as_ref()
            .map(|wiki| wiki.editor())
            .filter(|it| !it.history().is_empty());
        let Some(editor) = editor else {
            return Ok(api::Diff::default());
        };
        let (_, mut changes) = editor.plan_undo(None)?;
        let raw = format!("{}/", self.wiki.options().raw_dir.trim_matches('/'));
        changes.retain(|change| !is_agent_state(&change.path) && !change.path.starts_with(&raw));
        for change in &mut changes {
            std::mem::swap(&mut change.before, &mut change.after);
            change.moved_from = None;
        }
        Ok(api::Diff {
            diff: diff(&changes),
        })
    }

    /// Whether a link reaches a raw source. A dry run's copy has only those that it has added.
    pub fn is_raw_source(&self, target: &str) -> bool {
        let mut wikis = [&*self.wiki, self.current()].into_iter();
        wikis.any(|wiki| wiki.raw_source(target).is_some_and(|(_, exists)| exists))
    }

    pub fn current(&self) -> &Wiki {
        self.overlay.as_ref().unwrap_or(&self.wiki)
    }

    /// The files that this dry run has written.
    fn touched(&self) -> BTreeSet<String> {
        let history = self.overlay.iter().flat_map(|wiki| wiki.editor().history());
        history.flat_map(|entry| entry.files).collect()
    }

    /// An overlay has only the pages, so whatever the run has not written is read from the wiki.
    fn place(&self, path: &str, touched: &BTreeSet<String>) -> PathBuf {
        let is_touched = touched.iter().any(|it| Path::new(it).starts_with(path));
        let wiki = if is_touched {
            self.current()
        } else {
            &self.wiki
        };
        wiki.folder().home().join(path)
    }

    fn is_visible(&self, path: &str, place: &Path) -> bool {
        let (folder, options) = (self.wiki.folder(), self.wiki.options());
        let depth = path.split('/').count();
        let real = folder.home().join(path);
        let within = real.strip_prefix(&folder.base).ok().and_then(Path::to_str);
        // Where only the folder of pages was named, what lies beside it is its owner's to see.
        let is_raw = !options.raw_dir.is_empty() && Path::new(path).starts_with(&options.raw_dir);
        let is_owner = self.wiki.visibility() > Visibility::Published;
        let within = within.or((is_raw && is_owner).then_some(path));
        let is_shown = |name: &str| {
            !path.split('/').any(|part| part.starts_with('.')) && !folder.excludes(name, options)
        };
        !place.ancestors().take(depth).any(Path::is_symlink)
            && (is_agent_state(path) || within.is_some_and(is_shown))
            && self.wiki.shows_file(place)
            && self.current().shows_file(place)
    }
}

/// Without `.` and empty parts. It can be neither absolute nor lead upwards.
fn clean(path: &str) -> Result<String, Failure> {
    let parts: Vec<_> = path
        .trim()
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    if path.trim().starts_with('/') && !parts.is_empty()
        || parts.contains(&"..")
        || path.contains(['\\', '\0'])
    {
        return Err(Failure::invalid(format!(
            "{path} is outside the wiki; give a path from its top, with / and without .."
        )));
    }
    Ok(parts.join("/"))
}

fn read_at_most(path: &Path, limit: u64) -> Option<Vec<u8>> {
    path.metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() <= limit)?;
    let mut bytes = Vec::new();
    fs::File::open(path)
        .ok()?
        .take(limit)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(bytes)
}

fn absent(what: &str, path: &str) -> Failure {
    Failure::new(Code::NodeNotFound, format!("there is no {what} {path}"))
}
