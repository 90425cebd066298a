//! After a page has moved or changed its names, makes every link reach what it reached before.

use super::spell::{self, Ends};
use super::working_copy::{Fresh, PlannedLinks, WorkingCopy};
use super::{index, references};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::paths::{folder, join, without_extension};
use crate::{Link, Page, Resolution, Step, Wiki};

/// Rewriting a link in a heading can change a title, which other links may go by.
const MOST_ROUNDS: usize = 4;

/// A link as it was, and where it pointed.
pub(super) struct OldLink {
    pub link: Link,
    pub reached: Resolution,
}

/// After a page's text has changed, follows any change of its title in the index and in links.
pub(super) fn follow_title(copy: &mut WorkingCopy<'_>, page: Page<'_>) -> Result<()> {
    let meta = copy.parse(page.path())?.meta;
    let has_aliases = page
        .meta()
        .aliases
        .iter()
        .all(|it| meta.aliases.contains(it));
    if meta.title == page.title() && has_aliases && meta.id == page.meta().id {
        return Ok(());
    }
    let title = (!meta.draft).then_some(meta.title.as_str());
    index::relist(copy, page, None, title)?;
    keep_links(copy)
}

/// Call it last: the links in the working copy are taken to mean what they would in the unchanged wiki.
pub(super) fn keep_links(copy: &mut WorkingCopy<'_>) -> Result<()> {
    let wiki = copy.wiki;
    if copy.fresh != Fresh::All {
        return refuse(Code::ExternalModification, "a link may be new in any page");
    }
    // What the links of each opened page meant. Pages are opened only once a link of theirs needs it.
    let mut meant: Vec<Option<Vec<OldLink>>> = wiki.pages().map(|_| None).collect();
    let mut planned = copy.planned_links();
    for _ in 0..MOST_ROUNDS {
        let mut has_changed = false;
        for page in wiki.pages() {
            let relinker = Relinker::for_page(&planned, page);
            let meaning = |link: &Link| OldLink {
                link: link.clone(),
                reached: page.resolve(link),
            };
            let is_wrong = |link: &Link| relinker.target(&meaning(link), link) != Ok(None);
            if !copy.is_open(page.path()) && !page.links().iter().any(is_wrong) {
                continue;
            }
            let links = copy.parse(page.path())?.links;
            let meant =
                meant[page.index()].get_or_insert_with(|| links.iter().map(meaning).collect());
            has_changed |= relinker.rewrite(copy, meant, &links)?;
        }
        if !has_changed {
            return references::follow(copy, &planned);
        }
        planned = copy.planned_links();
    }
    refuse(
        Code::UnsafeEdit,
        "some links could not be made to reach the pages that they did; choose another name",
    )
}

/// Respells the links of one file.
pub(super) struct Relinker<'a> {
    planned: &'a PlannedLinks,
    wiki: &'a Wiki,
    /// Where the file is now, and where it will be.
    old_from: &'a str,
    from: &'a str,
}

impl<'a> Relinker<'a> {
    pub fn for_page(planned: &'a PlannedLinks, page: Page<'a>) -> Self {
        Self {
            from: &planned.paths[page.index()],
            ..Self::for_file(planned, page.wiki(), page.path())
        }
    }

    /// For a file that is not a page.
    pub fn for_file(planned: &'a PlannedLinks, wiki: &'a Wiki, path: &'a str) -> Self {
        Self {
            planned,
            wiki,
            old_from: path,
            from: planned.destination(path),
        }
    }

    /// Returns whether anything was rewritten. The next round reads the result back.
    fn rewrite(
        &self,
        copy: &mut WorkingCopy<'_>,
        meant: &[OldLink],
        links: &[Link],
    ) -> Result<bool> {
        let (path, shown, syntax) = (self.old_from, copy.shown(self.old_from), copy.syntax());
        let harm = |line: u32| {
            EditError::new(
                Code::UnsafeEdit,
                format!(
                    "{shown}:{line}: this link cannot be made to reach the same page; choose another name, or edit it first"
                ),
            )
        };
        let file = copy.open(path)?;
        let mut edits = Vec::new();
        for (was, link) in meant.iter().zip(links) {
            if let Some(target) = self.target(was, link).map_err(|()| harm(link.line))? {
                edits.push((
                    link.target_range.clone(),
                    spell::written(&file.text, link, &target),
                ));
            }
        }
        let Some(first) = edits.first().map(|(range, _)| range.start) else {
            return Ok(false);
        };
        let before = syntax.parse(path, &file.text);
        file.splice_all(edits);
        let after = syntax.parse(path, &file.text);
        if after.links.len() != links.len() || after.problems.len() > before.problems.len() {
            return Err(harm(
                links
                    .iter()
                    .find(|link| link.target_range.start == first)
                    .map_or(1, |link| link.line),
            ));
        }
        Ok(true)
    }

    /// The target that a link needs; none if the one that it has will do.
    pub fn target(&self, was: &OldLink, link: &Link) -> Result<Option<String>, ()> {
        let (old_from, from) = (self.old_from, self.from);
        let now = self.planned.resolver.resolve(from, &link.target, link.form);
        let wanted = match was.reached {
            Resolution::Page {
                index,
                step,
                ambiguous,
            } => {
                let old = Ends {
                    from: old_from,
                    to: self.wiki.page(index).ok_or(())?.path(),
                };
                let heir = self.planned.heir.filter(|(gone, _)| *gone == index);
                let index = heir.map_or(index, |(_, heir)| heir);
                let has_moved =
                    folder(old_from) != folder(from) || old.to != self.planned.paths[index];
                // The resolver forgives a stale path or a name that is now only a title. Other readers do not.
                let holds = matches!(now, Resolution::Page { index: reached, step: by, ambiguous: unsure }
                    if reached == index && by <= step && (ambiguous || !unsure));
                if holds && !(has_moved && step == Step::Path) {
                    return Ok(None);
                }
                let root = self.wiki.folder.root.file_name().unwrap_or_default();
                self.planned
                    .respell(&was.link, old, from, index, &root.to_string_lossy())
                    .ok_or(())?
            }
            Resolution::Tag => return Ok(None),
            Resolution::Attachment(Some(ref to)) if self.is_displaced(to, &now) => {
                let old = Ends { from: old_from, to };
                let new = Ends {
                    from,
                    to: self.planned.destination(to),
                };
                let root = self.wiki.folder.root.file_name().unwrap_or_default();
                (self
                    .planned
                    .respell_file(&was.link, old, new, &root.to_string_lossy()))
                .ok_or(())?
            }
            _ => match self.elsewhere(was, from) {
                Some(target) => target,
                // A link to an attachment must not fall to the page that now shares its name.
                None if matches!(was.reached, Resolution::Attachment(Some(_)))
                    && now != was.reached =>
                {
                    return Err(());
                }
                None => return Ok(None),
            },
        };
        Ok((wanted != link.target).then_some(wanted))
    }

    /// Whether an attachment has moved, or one that has moved now takes a link to it.
    fn is_displaced(&self, attachment: &str, now: &Resolution) -> bool {
        let has_come =
            |path: &String| path != attachment && self.planned.moved.values().any(|it| it == path);
        self.planned.moved.contains_key(attachment)
            || matches!(now, Resolution::Attachment(Some(path)) if has_come(path))
    }

    /// For a page that has moved, its relative path to something that is not a page.
    fn elsewhere(&self, was: &OldLink, from: &str) -> Option<String> {
        let (target, old_folder) = (&was.link.target, folder(self.old_from));
        let is_relative = if was.link.form.is_name() {
            target.starts_with('.')
        } else {
            !target.starts_with('/')
        };
        let place = join(old_folder, target, None);
        let is_there = match &was.reached {
            Resolution::Attachment(Some(path)) => {
                [path.as_str(), without_extension(path)].contains(&place.as_str())
            }
            _ => was.link.field.is_none() || target.starts_with('.'),
        };
        let slash = if target.ends_with('/') { "/" } else { "" };
        (is_relative && is_there && old_folder != folder(from) && !place.is_empty())
            .then(|| spell::relative(folder(from), &place) + slash)
    }
}
