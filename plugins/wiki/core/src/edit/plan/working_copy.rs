//! A wiki with some of its files changed, in memory only.

use std::collections::BTreeMap;

use super::file::File;
use super::{Change, Plan};
use crate::edit::Done;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::paths::{folders_above, stem, without_extension};
use crate::{Document, Layout, Limits, Names, Page, Resolver, Role, Wiki};

const LONGEST_PATH: usize = 240;
/// Most file systems allow no more bytes in one name.
const LONGEST_NAME: usize = 255;

pub(super) struct WorkingCopy<'w> {
    pub wiki: &'w Wiki,
    pub today: &'w str,
    pub warnings: Vec<String>,
    pub other_files: Vec<super::outside::OtherFile>,
    /// By the path that each has now, before any move.
    files: BTreeMap<String, File>,
    /// The one page that an edit may move, and where to; nowhere if it is deleted.
    going: Option<(String, Option<String>)>,
}

/// What is needed to parse a page.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub layout: Layout,
    pub limits: Limits,
}

/// How links would resolve if the working copy were written.
pub(super) struct PlannedLinks {
    pub resolver: Resolver,
    /// By the resolver's indexes. The wiki's own pages keep theirs.
    pub paths: Vec<String>,
    pub layout: Layout,
}

impl Syntax {
    pub fn parse(&self, path: &str, text: &str) -> Document {
        Document::parse(path, text, self.layout, &self.limits)
    }
}

impl<'w> WorkingCopy<'w> {
    pub fn new(wiki: &'w Wiki, today: &'w str) -> Self {
        Self {
            wiki,
            today,
            warnings: Vec::new(),
            other_files: Vec::new(),
            files: BTreeMap::new(),
            going: None,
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
            let bytes = std::fs::read(self.wiki.folder.root.join(path)).map_err(|error| {
                EditError::new(
                    Code::ExternalModification,
                    format!("{shown} can no longer be read: {error}"),
                )
            })?;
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

    pub fn move_page(&mut self, from: &str, to: &str) -> Result<()> {
        self.check_free(to, Some(from))?;
        self.open(from)?;
        self.going = Some((from.into(), Some(to.into())));
        Ok(())
    }

    pub fn delete_page(&mut self, path: &str) -> Result<()> {
        self.open(path)?;
        self.going = Some((path.into(), None));
        Ok(())
    }

    /// Where the page that is now at `path` will be.
    pub fn destination<'a>(&'a self, path: &'a str) -> &'a str {
        match &self.going {
            Some((from, Some(to))) if from == path => to,
            _ => path,
        }
    }

    /// Whether the page that is now at `path` is moved or deleted.
    pub fn is_leaving(&self, path: &str) -> bool {
        self.going.as_ref().is_some_and(|(from, _)| from == path)
    }

    pub fn planned_links(&self) -> PlannedLinks {
        let parse = |(path, file): (&String, &File)| {
            (
                path.clone(),
                self.syntax().parse(self.destination(path), &file.text).meta,
            )
        };
        let metas: BTreeMap<_, _> = self.files.iter().map(parse).collect();
        let new = self
            .files
            .iter()
            .filter(|(_, file)| file.before.is_none())
            .map(|(path, _)| path.as_str());
        let names: Vec<_> = (self
            .wiki
            .pages()
            .map(|page| (page.path(), Some(page)))
            .chain(new.map(|path| (path, None))))
        .filter_map(|(path, page)| {
            let to = self.destination(path);
            let changed = metas.get(path).map(|meta| {
                Names::new(
                    to,
                    meta.id.as_deref().unwrap_or(without_extension(to)),
                    &meta.title,
                    &meta.aliases,
                )
            });
            changed.or(page.map(|page| page.names()))
        })
        .collect();
        PlannedLinks {
            paths: names.iter().map(|it| it.path.to_owned()).collect(),
            resolver: self.wiki.resolver_for(names),
            layout: self.wiki.folder.layout,
        }
    }

    pub fn index(&self) -> Option<Page<'w>> {
        let is_index = |page: &Page<'_>| {
            page.role() == Role::Index && stem(page.path()).eq_ignore_ascii_case("index")
        };
        self.wiki
            .pages()
            .filter(is_index)
            .min_by_key(|page| page.path().starts_with("../"))
    }

    /// How many files besides this page and the index have changed.
    pub fn others_changed(&self, page: &str) -> usize {
        let index = self.index();
        let is_other = |path: &str| path != page && index.is_none_or(|index| index.path() != path);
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
        for (path, file) in &self.files {
            let (shown, before) = (self.shown(path), file.before.clone());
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
            let mut change = Change {
                path: shown.clone(),
                before,
                after: Some(after),
                moved_from: None,
            };
            if let Some((_, to)) = self.going.as_ref().filter(|(from, _)| from == path) {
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
        if !crate::scan::would_list(&self.wiki.folder, &self.wiki.options, path)
            || folders.any(|it| it.is_ok_and(|it| !it.is_dir()))
        {
            return refuse(
                Code::InvalidSlug,
                format!("a page at {shown} would not be part of the wiki; choose another place"),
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
