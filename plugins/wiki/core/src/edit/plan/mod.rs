//! Works out the bytes that an edit changes. It reads files, and writes none.

mod body;
mod definitions;
mod edges;
mod fields;
mod file;
mod foreign;
mod header;
mod index;
mod marks;
mod merge;
mod moves;
mod new_page;
mod nodes;
mod outside;
mod page;
mod part;
mod passage;
mod quoting;
mod references;
mod relink;
mod spell;
mod values;
mod view;
mod whole;
mod working_copy;
mod yaml;

use std::path::Path;

use self::working_copy::{Fresh, WorkingCopy};
use super::error::{Code, EditError, Result};
use super::{Done, Edit};
use crate::{Folder, Wiki};

/// An edit, worked out but not made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Plan {
    /// One for each file, in order of path.
    pub changes: Vec<Change>,
    /// What it will have done.
    pub done: Done,
    /// Whether the index is among the files.
    pub index_updated: bool,
    /// What was left as it is, and why.
    pub warnings: Vec<String>,
    /// In a view, the changes that it does not show, or shows without their content.
    pub(crate) withheld: Vec<Change>,
    pub(crate) other_files: Vec<outside::OtherFile>,
    /// The folders that a move leaves, from the wiki's home, each before those within it.
    pub(crate) emptied: Vec<String>,
}

/// One file's bytes, before and after. A move is a removal and an addition.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// From [`Folder::home`], with `/` between the parts.
    pub path: String,
    /// None if it does not exist.
    pub before: Option<Vec<u8>>,
    /// None if it is to go.
    pub after: Option<Vec<u8>>,
    /// The file that it moves from, whose mode it keeps.
    pub moved_from: Option<String>,
}

impl Wiki {
    /// Works out an edit against this snapshot, which should be fresh. `today` is `YYYY-MM-DD`.
    ///
    /// In a [view](Wiki::view) only its own pages can be named, and the plan shows nothing of the
    /// others. [`Writer::apply`](super::Writer::apply) still mends the links in those.
    pub fn plan(&self, edit: &Edit, today: &str) -> Result<Plan> {
        self.plan_with(Fresh::All, edit, today)
    }

    /// Works out an edit against the files as they are now, and gives the snapshot that it used.
    ///
    /// An edit that changes only the pages that it names, and none of their names, looks at only
    /// their files again, so this is for a snapshot that is kept current. Any other edit lists the
    /// whole folder first.
    pub fn plan_afresh(&self, edit: &Edit, today: &str) -> Result<(Self, Plan)> {
        if let Some(planned) = self.plan_in_place(edit, today) {
            return Ok(planned);
        }
        let missing = |error| EditError::new(Code::WikiRootNotFound, error);
        let fresh = self.refreshed().map_err(missing)?;
        let plan = fresh.plan(edit, today)?;
        Ok((fresh, plan))
    }

    /// None for any failure too, since that may be due to a file that was not looked at.
    fn plan_in_place(&self, edit: &Edit, today: &str) -> Option<(Self, Plan)> {
        let names = match edit {
            Edit::EditPage(edit) => vec![&edit.page],
            Edit::UpdateNode(update) => vec![&update.slug],
            Edit::AddEdge(edge) => vec![&edge.source, &edge.target],
            Edit::RemoveEdge { source, target } => vec![source, target],
            _ => return None,
        };
        let file = |path: &str| self.folder.home().join(path);
        let page = |name: &&String| Some(file(&self.page_to_edit(name).ok()?.home_path()));
        let files = names.iter().map(page).collect::<Option<Vec<_>>>()?;
        let fresh = self.refreshed_pages(&files)?;
        let plan = fresh.plan_with(Fresh::NamedPages, edit, today).ok()?;
        let mut changes = plan.changes.iter().chain(&plan.withheld);
        let is_in_place = changes.all(|it| files.contains(&file(&it.path)));
        is_in_place.then_some((fresh, plan))
    }

    fn plan_with(&self, fresh: Fresh, edit: &Edit, today: &str) -> Result<Plan> {
        match &self.withheld {
            Some(withheld) => view::plan(self, withheld, fresh, edit, today),
            None => self.plan_directly(fresh, edit, today),
        }
    }

    fn plan_directly(&self, fresh: Fresh, edit: &Edit, today: &str) -> Result<Plan> {
        let mut copy = WorkingCopy::new(self, fresh, today);
        let done = match edit {
            Edit::EditPage(edit) => page::edit(&mut copy, edit),
            Edit::MovePage { from, to } => moves::relocate(&mut copy, from, to),
            Edit::MergePages { from, into } => merge::merge(&mut copy, from, into),
            Edit::AddNode(node) => new_page::add(&mut copy, node),
            Edit::UpdateNode(update) => marks::update(&mut copy, update),
            Edit::RenameNode { old_slug, new_slug } => nodes::rename(&mut copy, old_slug, new_slug),
            Edit::MoveNode { slug, folder } => nodes::move_to(&mut copy, slug, folder),
            Edit::DeleteNode {
                slug,
                dangling_refs,
            } => edges::delete(&mut copy, slug, *dangling_refs),
            Edit::AddEdge(edge) => edges::add(&mut copy, edge),
            Edit::RemoveEdge { source, target } => edges::remove(&mut copy, source, target),
            Edit::RebuildIndex => index::rebuild(&mut copy),
            Edit::WritePage { path, text } => whole::write_page(&mut copy, path, text),
            Edit::AddSource { path, bytes } => return whole::add_source(self, path, bytes),
            Edit::WriteState { path, text } => return whole::write_state(self, path, text),
        }?;
        marks::check_kept(&mut copy, edit)?;
        copy.finish(done)
    }
}

impl Folder {
    /// A page's path, from [`Folder::home`].
    pub fn home_path(&self, page: &str) -> String {
        match (
            self.root
                .strip_prefix(self.home())
                .ok()
                .and_then(Path::to_str),
            page.strip_prefix("../"),
        ) {
            (None | Some(""), _) => page.into(),
            (_, Some(beside)) => beside.into(),
            (Some(child), None) => format!("{child}/{page}"),
        }
    }
}
