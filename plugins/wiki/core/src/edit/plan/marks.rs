//! Keeps an edit from publishing a page by the way.

use super::nodes;
use super::working_copy::WorkingCopy;
use crate::edit::error::{Code, Result, refuse};
use crate::edit::{Done, Edit, EditPage, UpdateNode, slug_of};
use crate::parse::{Marks, same_key};
use crate::retired::conflict_original;
use crate::{Page, Value};

const INVALIDATED: &str = "invalidated";

/// Updates a page. `status` says both whether a page is current and who may see it, so retiring a
/// confidential page, or bringing it back, changes only the first.
pub(super) fn update(copy: &mut WorkingCopy<'_>, update: &UpdateNode) -> Result<Done> {
    let page = copy.wiki.node(&update.slug)?;
    let Some(statuses) = statuses_keeping_mark(page, update) else {
        return nodes::update(copy, update);
    };
    let name = |item: &Value| item.text().map(str::to_owned);
    let has_changed = (copy.fields(page.path())?).set_list("status", &statuses, name)?;
    if has_changed {
        copy.touch(page.path())?;
    }
    let mut rest = update.clone();
    rest.status = None;
    let mut done = nodes::update(copy, &rest)?;
    if let Done::Updated { fields_changed, .. } = &mut done {
        fields_changed.extend(has_changed.then_some("status"));
    }
    Ok(done)
}

/// None unless the new status would take the place of a mark that was not meant.
fn statuses_keeping_mark(page: Page<'_>, update: &UpdateNode) -> Option<Vec<String>> {
    let (wanted, fields) = (
        slug_of(update.status.as_deref()?),
        page.frontmatter().fields,
    );
    let field = fields.iter().rfind(|field| field.key.text == "status");
    let items = field.filter(|it| Marks::of_field(it).draft)?.value.items();
    let mut statuses: Vec<_> = items.iter().filter_map(Value::text).collect();
    let was_retired = statuses.contains(&INVALIDATED);
    statuses.retain(|it| *it != INVALIDATED);
    match wanted.as_str() {
        INVALIDATED => statuses.push(INVALIDATED),
        "active" | "" if was_retired => {}
        _ => return None,
    }
    Some(statuses.into_iter().map(str::to_owned).collect())
}

/// Refuses an edit that would take a page's mark away without having been asked to.
pub(super) fn check_kept(copy: &mut WorkingCopy<'_>, edit: &Edit) -> Result<()> {
    let wiki = copy.wiki;
    let meant = match edit {
        Edit::WritePage { path, .. } => Some(path.clone()),
        Edit::EditPage(edit) => match wiki.page_to_edit(&edit.page) {
            Ok(page) if names_mark(copy, page, edit)? => Some(page.home_path()),
            _ => None,
        },
        Edit::UpdateNode(update)
            if update
                .status
                .as_ref()
                .is_some_and(|it| slug_of(it) != INVALIDATED) =>
        {
            Some(wiki.node(&update.slug)?.home_path())
        }
        _ => None,
    };
    for page in wiki.pages().filter(Page::is_draft) {
        let shown = page.home_path();
        if !copy.is_open(page.path()) && !copy.is_leaving(page.path())
            || meant.as_ref() == Some(&shown)
        {
            continue;
        }
        check_copies(copy, page)?;
        let now = copy.parse(page.path())?.meta;
        if !now.draft || page.is_private() && !now.private {
            return refuse(
                Code::UnsafeEdit,
                format!(
                    "{shown} would lose the mark that keeps it unpublished; put that in valid YAML frontmatter, or edit the file by hand"
                ),
            );
        }
    }
    Ok(())
}

/// Whether an edit sets or removes a field that marks its page. A new `status` is seldom meant to
/// publish what is confidential, so that takes an `unset`.
fn names_mark(copy: &mut WorkingCopy<'_>, page: Page<'_>, edit: &EditPage) -> Result<bool> {
    let mut is_named = false;
    for field in copy
        .syntax()
        .parse(page.path(), page.text())
        .frontmatter
        .fields
    {
        let (key, marks) = (field.key.text.as_str(), Marks::of_field(&field));
        let is_set = edit
            .set
            .iter()
            .any(|(it, value)| same_key(it, key) && !value.is_null());
        if is_set
            && marks.private
            && Marks::is_status(key)
            && !copy.parse(page.path())?.meta.private
        {
            let message = format!(
                "`{key}` marks {} as private; keep that word in a list with the new one, or publish the page with `unset` first",
                page.home_path()
            );
            return refuse(Code::UnsafeEdit, message);
        }
        is_named |= marks.draft
            && edit
                .set
                .keys()
                .chain(&edit.unset)
                .any(|it| same_key(it, key));
    }
    Ok(is_named)
}

/// A sync tool's conflict copy without a mark is withheld only while its page is beside it.
fn check_copies(copy: &WorkingCopy<'_>, page: Page<'_>) -> Result<()> {
    let is_bare_copy = |other: &Page<'_>| {
        conflict_original(other.path()).is_some_and(|it| it == page.path())
            && (!other.is_draft() || page.is_private() && !other.is_private())
    };
    let goes_along = |other: &Page<'_>| {
        conflict_original(copy.destination(other.path()))
            .is_some_and(|it| it == copy.destination(page.path()))
            && copy.is_leaving(other.path())
    };
    if copy.is_leaving(page.path())
        && let Some(other) = copy
            .wiki
            .pages()
            .find(|it| is_bare_copy(it) && !goes_along(it))
    {
        let other = other.home_path();
        return refuse(
            Code::UnsafeEdit,
            format!(
                "the page's sync conflict copy {other} has no mark, and would be published; merge and delete it first"
            ),
        );
    }
    Ok(())
}
