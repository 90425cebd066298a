//! Renames or moves a page, an attachment or a folder, with the links to all that moves.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::relink::keep_links;
use super::working_copy::WorkingCopy;
use super::{foreign, nodes};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::names::check_stem;
use crate::edit::{Done, Moved, slug_of};
use crate::paths::{file_name, folder, folders_above, in_folder, is_markdown, is_under, stem};
use crate::resolve::is_attachment;
use crate::walk::walk;
use crate::{Layout, Page, Wiki};

/// A transaction holds every byte in memory, and the history must have room for it twice.
const MOST_BYTES: u64 = 128 << 20;

/// What a move names, by its path.
pub(super) enum Subject<'w> {
    Page(Page<'w>),
    Attachment(&'w str),
    Folder(&'w str),
}

impl<'w> Subject<'w> {
    pub fn find(wiki: &'w Wiki, name: &str) -> Result<Self> {
        let given = name.trim().trim_start_matches("./").trim_end_matches('/');
        let inner = given.strip_prefix(&wiki.folder.home_path(""));
        let is_named = |path: &&str| {
            [Some(given), inner]
                .into_iter()
                .flatten()
                .any(|it| slug_of(it) == slug_of(path))
        };
        let attachments = wiki.attachments().iter().map(String::as_str);
        let files = wiki.pages().map(|it| it.path()).chain(attachments.clone());
        let folders = BTreeSet::from_iter(files.flat_map(folders_above));
        let place = folders
            .get(given)
            .copied()
            .or_else(|| folders.into_iter().find(is_named));
        let absent = match (wiki.node(name).ok().filter(|_| !name.ends_with('/')), place) {
            (Some(page), Some(place)) => {
                let message = format!(
                    "`{name}` could be {} or the folder {place}/; give one of those",
                    page.path()
                );
                return refuse(Code::AmbiguousSlug, message);
            }
            (Some(page), None) => return Ok(Self::Page(page)),
            (None, Some(place)) => return Ok(Self::Folder(place)),
            (None, None) => wiki.node(name).err(),
        };
        let mut found = Vec::from_iter(attachments.clone().filter(is_named));
        if found.is_empty() {
            found.extend(attachments.filter(|path| is_named(&file_name(path))));
        }
        found.retain(|path| wiki.shows_file(&wiki.folder.root.join(path)));
        match found[..] {
            [path] => Ok(Self::Attachment(path)),
            [] => Err(absent
                .filter(|it| it.code != Code::NodeNotFound || it.message.contains(';'))
                .unwrap_or_else(|| {
                    EditError::new(
                        Code::NodeNotFound,
                        format!("there is no page, attachment or folder `{name}`"),
                    )
                })),
            _ => refuse(
                Code::AmbiguousSlug,
                format!("`{name}` could be {}; give its path", found.join(" or ")),
            ),
        }
    }

    /// The name that stands for it in any view of the wiki.
    pub fn exact_name(&self) -> String {
        match self {
            Self::Page(page) => format!("./{}", page.path()),
            Self::Attachment(path) => format!("./{path}"),
            Self::Folder(path) => format!("./{path}/"),
        }
    }
}

pub(super) fn relocate(copy: &mut WorkingCopy<'_>, from: &str, to: &str) -> Result<Done> {
    let to = to.trim();
    let (old, new) = match Subject::find(copy.wiki, from)? {
        Subject::Page(page) => (page.path(), move_page(copy, page, to)?),
        Subject::Attachment(old) => {
            let new = file_path(copy, old, to)?;
            carry(copy, &[(old, new.clone())])?;
            (old, new)
        }
        Subject::Folder(old) => (old, move_folder(copy, old, to)?),
    };
    Ok(Done::Carried {
        moved: Moved {
            from: copy.shown(old),
            to: copy.shown(&new),
        },
        references_updated: copy.others_changed(old),
    })
}

fn move_page(copy: &mut WorkingCopy<'_>, page: Page<'_>, to: &str) -> Result<String> {
    let old = page.path();
    // In Logseq, `drinks/Tea` is a page's name.
    let is_name = copy.syntax().layout == Layout::Logseq
        && !to.starts_with("pages/")
        && !to.starts_with("journals/");
    if is_name {
        nodes::rename(copy, &format!("./{old}"), to)?;
        return Ok(copy.destination(old).into());
    }
    let new = file_path(copy, old, to)?;
    if stem(&new) != stem(old) {
        nodes::check_unique(page, &check_stem(file_name(&new))?, &page.slug())?;
    }
    nodes::carry(copy, page, &new)?;
    Ok(new)
}

/// The path that `to` means for the file at `old`.
fn file_path(copy: &WorkingCopy<'_>, old: &str, to: &str) -> Result<String> {
    let (path, root) = (copy.new_path(to)?, &copy.wiki.folder.root);
    if to.is_empty() {
        return refuse(
            Code::InvalidArgument,
            "`to` is empty; give a name, a path, or a folder with a / at its end",
        );
    } else if to.ends_with('/') || root.join(&path).is_dir() {
        return Ok(in_folder(&path, file_name(old)));
    }
    let path = if to.contains('/') {
        path
    } else {
        in_folder(folder(old), &path)
    };
    let extension = file_name(old)
        .rfind('.')
        .map_or("", |at| &file_name(old)[at..]);
    let has_it = path.to_lowercase().ends_with(&extension.to_lowercase())
        || !is_markdown(old) && is_attachment(&path);
    match (is_markdown(old), is_markdown(&path)) {
        (false, true) => refuse(
            Code::InvalidSlug,
            "an attachment cannot become a page; keep its extension",
        ),
        (true, true) => Ok(path),
        _ => Ok(if has_it { path } else { path + extension }),
    }
}

fn move_folder(copy: &mut WorkingCopy<'_>, old: &str, to: &str) -> Result<String> {
    let (wiki, mut new) = (copy.wiki, copy.new_path(to)?);
    if new == old {
        // Only the case may differ, and here that is what is meant.
        new = in_folder(folder(old), file_name(to.trim_end_matches('/')));
    }
    if is_under(&new, old) {
        return refuse(
            Code::InvalidArgument,
            format!("{old} cannot be moved into itself"),
        );
    } else if new == old {
        return Ok(new);
    }
    let files = wiki
        .pages()
        .map(|it| it.path())
        .chain(wiki.attachments().iter().map(String::as_str));
    let within = files.filter(|path| is_under(path, old));
    let moves = Vec::from_iter(within.map(|path| (path, in_folder(&new, &path[old.len() + 1..]))));
    carry(copy, &moves)?;
    foreign::warn_of_folder(copy, old);

    let above = moves.iter().flat_map(|(path, _)| folders_above(path));
    let emptied = BTreeSet::from_iter(above.filter(|it| it.len() >= old.len()));
    copy.emptied = emptied.into_iter().map(|it| copy.shown(it)).collect();
    let (top, prefix) = (wiki.folder.root.join(old), format!("{old}/"));
    let entries = walk(&top, &prefix, |_: &str, _| true);
    let files = entries.filter(|it| {
        !it.found
            .as_ref()
            .is_ok_and(|it| it.file_type().is_some_and(|it| it.is_dir()))
    });
    if let count @ 1.. = files.filter(|it| !copy.is_leaving(&it.path)).count() {
        let shown = copy.shown(old);
        copy.warn(format!(
            "files that stay in {shown}, because they are hidden, excluded or unreadable: {count}"
        ));
    }
    Ok(new)
}

fn carry(copy: &mut WorkingCopy<'_>, moves: &[(&str, String)]) -> Result<()> {
    let (root, raw) = (&copy.wiki.folder.root, copy.wiki.options.raw_name());
    let moves = Vec::from_iter(moves.iter().filter(|(old, new)| old != new));
    let is_source = |path: &str| path.starts_with("../") || !raw.is_empty() && is_under(path, raw);
    if let Some((path, _)) = moves.iter().find(|(path, _)| is_source(path)) {
        return refuse(
            Code::UnsafeEdit,
            format!("{} is a raw source, which is never moved", copy.shown(path)),
        );
    }
    let sizes = moves
        .iter()
        .filter_map(|(path, _)| root.join(path).metadata().ok());
    if sizes.map(|it| it.len()).sum1::<u64>() > Some(MOST_BYTES) {
        let message = format!(
            "one move may carry {} MiB at most, so that it can be undone; move less at a time",
            MOST_BYTES >> 20
        );
        return refuse(Code::ResultTooLarge, message);
    }
    moves
        .iter()
        .try_for_each(|(old, new)| copy.move_file(old, new))?;
    keep_links(copy)
}
