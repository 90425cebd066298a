//! A wiki with some of its files changed, in memory only.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::file::File;
use super::{Change, Plan};
use crate::edit::Done;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::names::{check_component, slug_of};
use crate::paths::{folders_above, in_folder, is_markdown, stem, without_extension};
use crate::walk::entries_of;
use crate::{Document, Layout, Limits, Names, Page, Resolver, Role, Wiki};

const LONGEST_PATH: usize = 240;
/// Most file systems allow no more bytes in one name.
const LONGEST_NAME: usize = 255;

/// Which pages of a snapshot have just been compared with their files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fresh {
    All,
    NamedPages,
}

pub(super) struct WorkingCopy<'w> {
    pub wiki: &'w Wiki,
    pub fresh: Fresh,
    pub today: &'w str,
    pub warnings: Vec<String>,
    pub other_files: Vec<super::outside::OtherFile>,
    /// By the path that each has now, before any move.
    files: BTreeMap<String, File>,
    /// The files that move, and where to; nowhere if they are deleted.
    going: BTreeMap<String, Option<String>>,
    /// A page that is merged into another, and that other.
    pub merged: Option<(Page<'w>, Page<'w>)>,
    pub emptied: Vec<String>,
}

/// What is needed to parse a page.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub layout: Layout,
    pub limits: Limits,
}

/// How links would resolve if the working copy were written.
pub(super) struct PlannedLinks {
    pub resolver: Arc<Resolver>,
    /// By the resolver's indexes. The wiki's own pages keep theirs.
    pub paths: Vec<String>,
    /// For each page or attachment that moves or is merged, its old path and its new one.
    pub moved: BTreeMap<String, String>,
    /// The index of a page that is merged, and that of the page which takes its links.
    pub heir: Option<(usize, usize)>,
    pub layout: Layout,
}

impl PlannedLinks {
    /// For a wiki whose pages keep their names and places.
    pub fn unchanged(wiki: &Wiki) -> Self {
        Self {
            resolver: wiki.shared_resolver().clone(),
            paths: wiki.pages().map(|page| page.path().to_owned()).collect(),
            moved: BTreeMap::new(),
            heir: None,
            layout: wiki.folder.layout,
        }
    }

    /// Where the file that is now at `path` will be.
    pub fn destination<'a>(&'a self, path: &'a str) -> &'a str {
        self.moved.get(path).map_or(path, String::as_str)
    }
}

impl Syntax {
    pub fn parse(&self, path: &str, text: &str) -> Document {
        Document::parse(path, text, self.layout, &self.limits)
    }
}

impl<'w> WorkingCopy<'w> {
    pub fn new(wiki: &'w Wiki, fresh: Fresh, today: &'w str) -> Self {
        Self {
            wiki,
            fresh,
            today,
            warnings: Vec::new(),
            other_files: Vec::new(),
            files: BTreeMap::new(),
            going: BTreeMap::new(),
            merged: None,
            emptied: Vec::new(),
        }
    }

    pub fn syntax(&self) -> Syntax {
        Syntax {
            layout: self.wiki.folder.layout,
            limits: self.wiki.options.limits,
        }
    }

    /// A page's file, read from disk when it is first asked for.
    pub fn open(&mut self, path: &str) -> Result<&mut File> {
        if !self.files.contains_key(path) {
            let shown = self.shown(path);
            let bytes = self.read(path)?;
            let file = File::read(bytes).ok_or_else(|| {
                EditError::new(
                    Code::UnsafeEdit,
                    format!("{shown} would not be saved again as it is; convert it to UTF-8"),
                )
            })?;
            self.files.insert(path.into(), file);
        }
        Ok(self.files.entry(path.into()).or_insert_with(File::new))
    }

    /// A page as it stands in the working copy.
    pub fn parse(&mut self, path: &str) -> Result<Document> {
        let syntax = self.syntax();
        Ok(syntax.parse(path, &self.open(path)?.text))
    }

    pub fn is_open(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// A file's text as it stands in the working copy, if it has been opened.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|file| file.text.as_str())
    }

    pub fn create(&mut self, path: &str) -> Result<&mut File> {
        self.check_free(path, None)?;
        Ok(self.files.entry(path.into()).or_insert_with(File::new))
    }

    /// Moves a page or an attachment. It is not opened, so it may be in any encoding or none.
    pub fn move_file(&mut self, from: &str, to: &str) -> Result<()> {
        self.check_free(to, Some(from))?;
        self.going.insert(from.into(), Some(to.into()));
        Ok(())
    }

    pub fn delete_page(&mut self, path: &str) -> Result<()> {
        self.open(path)?;
        self.going.insert(path.into(), None);
        Ok(())
    }

    /// Where the file that is now at `path` will be.
    pub fn destination<'a>(&'a self, path: &'a str) -> &'a str {
        self.going
            .get(path)
            .and_then(Option::as_deref)
            .unwrap_or(path)
    }

    /// Whether the file that is now at `path` is moved or deleted.
    pub fn is_leaving(&self, path: &str) -> bool {
        self.going.contains_key(path)
    }

    /// A path that a caller gave for something new, from the root of the pages. A folder that is
    /// there in another case keeps its own.
    pub fn new_path(&self, given: &str) -> Result<String> {
        let root = &self.wiki.folder.root;
        if given.starts_with(['/', '\\']) && given.len() > 1 {
            return refuse(
                Code::InvalidSlug,
                "give the path from the root of the pages, not as an absolute one",
            );
        }
        let mut parts = given
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .peekable();
        // Results show paths with `wiki/` in front, so people give them back that way.
        parts.next_if(|first| self.shown("") == format!("{first}/") && !root.join(first).exists());
        let mut path = String::new();
        for part in parts {
            let part = check_component(part)?;
            let folders = entries_of(root.join(&path)).filter(|it| it.path().is_dir());
            let names = folders.filter_map(|it| it.file_name().into_string().ok());
            let own = names
                .filter(|it| slug_of(it) == slug_of(&part))
                .max_by_key(|it| *it == part);
            path = in_folder(&path, &own.unwrap_or(part));
        }
        Ok(path)
    }

    pub fn planned_links(&self) -> PlannedLinks {
        let is_page = |path: &str| {
            is_markdown(path)
                && (self.wiki.at_path(path).is_some() || self.files[path].before.is_none())
        };
        let pages = self.files.iter().filter(|(path, _)| is_page(path));
        let parse =
            |path: &str, file: &File| self.syntax().parse(self.destination(path), &file.text).meta;
        let metas =
            BTreeMap::from_iter(pages.map(|(path, file)| (path.as_str(), parse(path, file))));
        let new = metas
            .keys()
            .filter(|path| self.files[**path].before.is_none());
        let all = self.wiki.pages().map(|page| (page.path(), Some(page)));
        let all = all.chain(new.map(|path| (*path, None)));
        let names = all.filter_map(|(path, page)| {
            let to = self.destination(path);
            let changed = metas
                .get(path)
                .or(page.filter(|_| to != path).map(|it| it.meta()));
            let changed = changed.map(|meta| {
                let id = meta.id.as_deref().unwrap_or(without_extension(to));
                Names::new(to, id, &meta.title, &meta.aliases)
            });
            changed.or(page.map(|page| page.names()))
        });
        let mut names = Vec::from_iter(names);
        let mut paths = Vec::from_iter(names.iter().map(|it| it.path.to_owned()));
        let moves = self
            .going
            .iter()
            .filter_map(|(from, to)| Some((from.clone(), to.clone()?)));
        let mut moved = BTreeMap::from_iter(moves);
        if let Some((gone, heir)) = self.merged {
            // It keeps its position, under names that no link can spell.
            names[gone.index()] = Names::new("\0", "\0", "\0", &[]);
            paths[gone.index()] = heir.path().into();
            moved.insert(gone.path().into(), heir.path().into());
        }
        let attachments = self
            .wiki
            .attachments()
            .iter()
            .map(|it| self.destination(it).to_owned());
        PlannedLinks {
            resolver: Arc::new(self.wiki.resolver_with(names, attachments.sorted())),
            paths,
            moved,
            heir: self.merged.map(|(gone, heir)| (gone.index(), heir.index())),
            layout: self.wiki.folder.layout,
        }
    }

    pub fn index(&self) -> Option<Page<'w>> {
        let is_index = |page: &Page<'_>| {
            page.role() == Role::Index && stem(page.path()).eq_ignore_ascii_case("index")
        };
        self.wiki
            .hubs()
            .filter(is_index)
            .min_by_key(|page| page.path().starts_with("../"))
    }

    /// How many files besides this page, the index and those that move have changed.
    pub fn others_changed(&self, page: &str) -> usize {
        let index = self.index();
        let is_other = |path: &str| {
            path != page && !self.is_leaving(path) && index.is_none_or(|index| index.path() != path)
        };
        self.files
            .iter()
            .filter(|(path, file)| is_other(path) && file.bytes() != file.before)
            .count()
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn shown(&self, path: &str) -> String {
        self.wiki.folder.home_path(path)
    }

    pub fn finish(self, done: Done) -> Result<Plan> {
        let index = self.shown(self.index().map_or("index.md", |index| index.path()));
        let mut changes = Vec::new();
        let unopened = self.going.keys().filter(|path| !self.is_open(path));
        for path in self.files.keys().chain(unopened) {
            let shown = self.shown(path);
            let (before, after) = self.contents(path)?;
            let mut change = Change {
                path: shown.clone(),
                before,
                after: Some(after),
                moved_from: None,
            };
            if let Some(to) = self.going.get(path) {
                let after = change.after.take();
                changes.extend(to.as_ref().map(|to| Change {
                    path: self.shown(to),
                    before: None,
                    after,
                    moved_from: Some(shown),
                }));
            }
            changes.extend((change.before != change.after).then_some(change));
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let index_updated = changes.iter().any(|change| change.path == index);
        Ok(Plan {
            changes,
            done,
            index_updated,
            warnings: self.warnings,
            withheld: Vec::new(),
            other_files: self.other_files,
            emptied: self.emptied,
        })
    }

    /// A file's bytes before the edit, and after it.
    fn contents(&self, path: &str) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
        let shown = self.shown(path);
        let Some(file) = self.files.get(path) else {
            let bytes = self.read(path)?;
            return Ok((Some(bytes.clone()), bytes));
        };
        let after = file.bytes().ok_or_else(|| {
            let message = format!(
                "{shown} is in {}, which cannot hold the new text; convert it to UTF-8",
                file.encoding()
            );
            EditError::new(Code::UnsafeEdit, message)
        })?;
        if after.len() as u64 > self.wiki.options.limits.page_bytes {
            return refuse(
                Code::InvalidArgument,
                format!("{shown} would be over the page limit, and left out of the wiki"),
            );
        }
        Ok((file.before.clone(), after))
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        std::fs::read(self.wiki.folder.root.join(path)).map_err(|error| {
            let message = format!("{} can no longer be read: {error}", self.shown(path));
            EditError::new(Code::ExternalModification, message)
        })
    }

    /// Refuses a path that is taken, too long, or where a page would not be read.
    fn check_free(&self, path: &str, moving: Option<&str>) -> Result<()> {
        let (shown, root) = (self.shown(path), &self.wiki.folder.root);
        if shown.chars().count() > LONGEST_PATH
            || path.split('/').any(|name| name.len() > LONGEST_NAME)
        {
            return refuse(
                Code::PathTooLong,
                format!("the path would be over {LONGEST_PATH} characters; choose a shorter name"),
            );
        }
        let mut folders = folders_above(path).map(|it| root.join(it).symlink_metadata());
        let is_page = moving.is_none_or(is_markdown);
        if !crate::scan::would_list(&self.wiki.folder, &self.wiki.options, path, is_page)
            || folders.any(|it| it.is_ok_and(|it| !it.is_dir()))
        {
            return refuse(
                Code::InvalidSlug,
                format!("a file at {shown} would not be part of the wiki; choose another place"),
            );
        }
        // Where case does not count, a page whose name changes only in case finds itself there.
        let is_itself = moving.is_some_and(|from| from.to_lowercase() == path.to_lowercase())
            && self.wiki.at_path(path).is_none();
        if root.join(path).symlink_metadata().is_ok() && !is_itself {
            let code = if moving.is_some() {
                Code::RenameTargetExists
            } else {
                Code::NodeAlreadyExists
            };
            return refuse(code, format!("{shown} exists already"));
        }
        Ok(())
    }
}
