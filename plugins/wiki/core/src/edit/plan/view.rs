//! Plans an edit for someone who may not see every page.

use super::moves::Subject;
use super::working_copy::Fresh;
use super::{Change, Plan};
use crate::Wiki;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::{Done, Edit};
use crate::paths::{is_markdown, is_under};
use crate::visibility::Withheld;

const IN_THE_WAY: &str =
    "a page that this caller may not see stands in the way; ask the wiki's owner";

/// Names are looked up in the view. The edit is then worked out on the whole wiki, since pages that
/// are left out have links too.
pub(super) fn plan(
    view: &Wiki,
    withheld: &Withheld,
    fresh: Fresh,
    edit: &Edit,
    today: &str,
) -> Result<Plan> {
    let (whole, mut exact) = (view.whole(), edit.clone());
    if let Edit::MovePage { from, .. } = &mut exact {
        let subject = Subject::find(view, from)?;
        if matches!(subject, Subject::Folder(place) if whole.pages().any(|it| is_under(it.path(), place) && withheld.has(&it.home_path())))
        {
            return refuse(Code::UnsafeEdit, IN_THE_WAY);
        }
        *from = subject.exact_name();
    }
    for name in page_names(&mut exact) {
        // The view refuses the edit, finds nothing to do or makes a page, just as if there were no such page.
        let Ok(page) = view.node(name) else {
            return view.plan_directly(fresh, edit, today);
        };
        if !whole.node(name).is_ok_and(|it| it.path() == page.path()) {
            let here = if page.path().contains('/') { "" } else { "./" };
            *name = format!("{here}{}", page.path());
        }
    }
    let mut plan =
        (whole.plan_directly(fresh, &exact, today)).map_err(|it| it.screened(withheld, &[]))?;
    if let Done::Added { path, .. } | Done::Written { path } = &plan.done
        && withheld.has(path)
    {
        let message = "that name is taken; choose another";
        return refuse(Code::NodeAlreadyExists, message);
    }
    let carries = |it: &Change| it.after.is_none() && withheld.covers(it);
    if matches!(edit, Edit::MovePage { .. }) && plan.changes.iter().any(carries) {
        return refuse(Code::UnsafeEdit, IN_THE_WAY);
    }
    let is_withheld = |change: &mut Change| withheld.has(&change.path);
    plan.withheld = plan.changes.extract_if(.., is_withheld).collect();
    if let Done::Renamed {
        references_updated, ..
    }
    | Done::Deleted {
        references_updated, ..
    }
    | Done::Carried {
        references_updated, ..
    } = &mut plan.done
    {
        *references_updated = references_updated.saturating_sub(plan.withheld.len());
    }
    let whole_files = plan
        .changes
        .iter_mut()
        .filter_map(Change::blank_unless_page);
    plan.withheld.extend(whole_files);
    let is_known = |path: &String| {
        let skipped = view.skipped().iter().map(|(path, _)| path);
        let mut listed = view.attachments().iter().chain(skipped);
        listed.any(|it| it == path) && view.shows_file(&view.folder.root.join(path))
    };
    let unknown = plan.other_files.iter().filter(|it| !is_known(&it.path));
    let unknown = Vec::from_iter(unknown.map(|it| it.shown.clone()));
    let count = plan.warnings.len();
    plan.warnings
        .retain(|it| !withheld.is_named_in(it, &unknown));
    if plan.warnings.len() < count {
        let warning = "there are more warnings, about files that this caller may not see";
        plan.warnings.push(warning.into());
    }
    Ok(plan)
}

/// The existing pages that an edit names.
fn page_names(edit: &mut Edit) -> Vec<&mut String> {
    match edit {
        Edit::EditPage(edit) => vec![&mut edit.page],
        Edit::MergePages { from, into } => vec![from, into],
        Edit::UpdateNode(update) => vec![&mut update.slug],
        Edit::RenameNode { old_slug: name, .. }
        | Edit::MoveNode { slug: name, .. }
        | Edit::DeleteNode { slug: name, .. } => vec![name],
        Edit::AddEdge(edge) => vec![&mut edge.source, &mut edge.target],
        Edit::RemoveEdge { source, target } => vec![source, target],
        Edit::AddNode(_)
        | Edit::MovePage { .. }
        | Edit::RebuildIndex
        | Edit::WritePage { .. }
        | Edit::AddSource { .. }
        | Edit::WriteState { .. } => Vec::new(),
    }
}

impl Change {
    /// A canvas or the like has no marks, and may quote any page, so a view shows only that it
    /// changes. Returns the change as it was.
    pub(crate) fn blank_unless_page(&mut self) -> Option<Self> {
        let whole = (!is_markdown(&self.path)).then(|| self.clone())?;
        (self.before.iter_mut().chain(&mut self.after)).for_each(Vec::clear);
        Some(whole)
    }
}

impl EditError {
    /// The same failure in other words, if its message names a page that is left out.
    pub(crate) fn screened(self, withheld: &Withheld, others: &[String]) -> Self {
        if !withheld.is_named_in(&self.message, others) {
            return self;
        }
        let message = match self.code {
            Code::NodeAlreadyExists | Code::RenameTargetExists => {
                "that name is taken; choose another"
            }
            Code::ExternalModification => {
                "a page that this caller may not see has changed meanwhile, so nothing was done"
            }
            _ => IN_THE_WAY,
        };
        Self {
            message: message.into(),
            ..self
        }
    }
}
