//! Adds and removes the links between two pages, and deletes a page with the links to it.

use itertools::Itertools;

use super::nodes::one_line;
use super::working_copy::{PlannedLinks, WorkingCopy};
use super::{body, index, references, spell, yaml};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::{AddEdge, Dangling, Done, Origin};
use crate::paths::folder;
use crate::{Link, LinkForm, Page, Resolution, Resolver, Step, Visibility};

pub(super) fn add(copy: &mut WorkingCopy<'_>, edge: &AddEdge) -> Result<Done> {
    let (source, target) = ends(copy, &edge.source, &edge.target)?;
    let (path, before) = (source.path(), links_to(copy, source, target)?);
    let (origins_before, relation_before) = (origins(&before), relation(&before));
    let wanted = edge
        .relation
        .as_ref()
        .map(|it| it.trim().to_lowercase())
        .filter(|it| !it.is_empty());
    let name = PlannedLinks::unchanged(copy.wiki).name_for(path, target.index());
    let text_before = copy.open(path)?.text.clone();

    let has_yaml = copy.other_header(path)?.is_none();
    // Where fields are not YAML the link goes in the body alone, and a relation is refused.
    let in_related = source.index() != target.index() && (has_yaml || wanted.is_some());
    if in_related {
        if !origins_before.contains(&Origin::Related) {
            let mut fields = copy.fields(path)?;
            let last = fields.last_item("related");
            let item = match last.trim_matches(['"', '\'']) {
                like if like.starts_with("[[") => format!("[[{name}]]"),
                like if like.ends_with(".md") => spell::relative(folder(path), target.path()),
                _ => name.clone(),
            };
            fields.push("related", &yaml::like(last, &item))?;
        }
        if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != relation_before.as_ref()) {
            let items = links_to(copy, source, target)?;
            let mut fields = copy.fields(path)?;
            let position = fields.positions_of("related", &items).into_iter().next();
            position.map_or(Ok(()), |position| fields.set_relation(position, &wanted))?;
        }
    }
    let note = edge
        .note
        .as_deref()
        .map(|note| format!(" — {}", one_line(note)))
        .filter(|note| note != " — ");
    let is_noted = |note: &String| text_before.contains(note.as_str());
    if !origins_before.contains(&Origin::Wikilink) || !note.as_ref().is_none_or(is_noted) {
        let link = match copy.wiki.style().has_markdown_links {
            true => {
                // Readers of this page may not be meant to know a draft's title.
                let label = if Visibility::Published.shows(target) {
                    target.title()
                } else {
                    &name
                };
                spell::markdown_link(label, &spell::relative(folder(path), target.path()))
            }
            false => format!("[[{name}]]"),
        };
        let page = copy.parse(path)?;
        body::add_bullet(
            source.related_heading(),
            copy.open(path)?,
            &page,
            edge.context.as_deref(),
            &format!("- {link}{}", note.unwrap_or_default()),
        );
    }

    let after = links_to(copy, source, target)?;
    let origins_after = origins(&after);
    if origins_after.len() < 1 + usize::from(in_related) {
        let message = format!(
            "a link added to {} would not count as one; look for a code fence or comment that never closes",
            copy.shown(path)
        );
        return refuse(Code::UnsafeEdit, message);
    }
    if copy.open(path)?.text != text_before {
        copy.touch(path)?;
    }
    Ok(Done::Linked {
        created: origins_before.is_empty(),
        origins_before,
        origins_after,
        relation_before,
        relation_after: relation(&after),
    })
}

pub(super) fn remove(copy: &mut WorkingCopy<'_>, source: &str, target: &str) -> Result<Done> {
    let (source, target) = ends(copy, source, target)?;
    let origins_before = origins(&links_to(copy, source, target)?);
    if !origins_before.is_empty() {
        let links = links_to(copy, source, target)?;
        unlink_body(copy, source, target, &links, None)?;
        let links = links_to(copy, source, target)?;
        unlink_related(copy, source, &links)?;
        copy.touch(source.path())?;
    }
    Ok(Done::Unlinked {
        removed: !origins_before.is_empty(),
        origins_before,
    })
}

pub(super) fn delete(copy: &mut WorkingCopy<'_>, name: &str, dangling: Dangling) -> Result<Done> {
    let wiki = copy.wiki;
    let gone = match wiki.node(name) {
        Err(error) if error.code == Code::NodeNotFound => {
            return Ok(Done::Deleted {
                deleted_path: String::new(),
                references_updated: 0,
            });
        }
        found => found?,
    };
    let deletion = Deletion::new(gone);
    if !copy
        .index()
        .is_some_and(|index| deletion.lists_only_heir(index))
    {
        index::unlist(copy, gone)?;
    }
    let referrers = gone.referrers(|_| true).into_iter();
    for page in referrers.filter(|page| page.index() != gone.index()) {
        deletion.unlink(copy, page, dangling)?;
    }
    references::warn_of_deletion(copy, gone);
    copy.delete_page(gone.path())?;
    Ok(Done::Deleted {
        deleted_path: gone.home_path(),
        references_updated: copy.others_changed(gone.path()),
    })
}

/// A page that is being deleted, and how links will resolve without it.
struct Deletion<'w> {
    gone: Page<'w>,
    rest: Vec<Page<'w>>,
    resolver: Resolver,
}

impl<'w> Deletion<'w> {
    fn new(gone: Page<'w>) -> Self {
        let wiki = gone.wiki();
        let rest: Vec<_> = wiki
            .pages()
            .filter(|it| it.index() != gone.index())
            .collect();
        let resolver = wiki.resolver_for(rest.iter().map(Page::names));
        Self {
            gone,
            rest,
            resolver,
        }
    }

    /// The other page of the same name that takes over a link to the deleted one.
    fn heir(&self, page: Page<'_>, link: &Link) -> Option<Page<'w>> {
        let now = self.resolver.resolve(page.path(), &link.target, link.form);
        let (Resolution::Page { step: was, .. }, Resolution::Page { index, step, .. }) =
            (page.resolve(link), now)
        else {
            return None;
        };
        // The resolver forgives a stale path, and takes `C++` for `C`. Neither makes a namesake.
        let is_namesake =
            (link.form.is_name() || was != Step::Path) && step <= was.max(Step::Title);
        let heir = self.rest.get(index).copied();
        heir.filter(|heir| is_namesake && heir.index() != page.index())
    }

    /// Whether an entry that reaches the deleted page is also the only one for its heir.
    fn lists_only_heir(&self, index: Page<'_>) -> bool {
        let links_to = |target: Page<'w>| {
            let links = index.links().iter();
            links.filter(move |link| index.reaches(link, target))
        };
        let mut heirs = links_to(self.gone).filter_map(|link| self.heir(index, link));
        heirs.any(|heir| links_to(heir).next().is_none())
    }

    /// Takes out the links of `page` that would dangle, and warns of those that stay.
    fn unlink(&self, copy: &mut WorkingCopy<'_>, page: Page<'_>, dangling: Dangling) -> Result<()> {
        // A tag needs no page, and still groups the blocks that have it.
        let dangling_links = |copy: &mut WorkingCopy<'_>| -> Result<Vec<Link>> {
            let mut links = links_to(copy, page, self.gone)?;
            links.retain(|link| link.form != LinkForm::Tag && self.heir(page, link).is_none());
            Ok(links)
        };
        let links = dangling_links(copy)?;
        unlink_body(copy, page, self.gone, &links, Some(dangling))?;
        let links = dangling_links(copy)?;
        match unlink_related(copy, page, &links) {
            // One broken page must not make another impossible to delete.
            Err(error) if error.code == Code::InvalidFrontmatter => copy.warn(error.message),
            unlinked => unlinked?,
        }
        let left = links_to(copy, page, self.gone)?;
        let note = |link: &Link| match (self.heir(page, link), &link.field) {
            (Some(heir), _) => format!(
                "a link to the deleted page now reaches {}",
                heir.home_path()
            ),
            (None, Some(field)) => format!("`{field}` still names the deleted page"),
            (None, None) if link.form == LinkForm::Tag => {
                "a tag still names the deleted page".into()
            }
            (None, None) => "a link still names the deleted page".into(),
        };
        if let Some(first) = left.first() {
            let notes = left.iter().map(note).unique().join("; ");
            copy.warn(format!("{}:{}: {notes}", page.home_path(), first.line));
        }
        Ok(())
    }
}

fn ends<'w>(copy: &WorkingCopy<'w>, source: &str, target: &str) -> Result<(Page<'w>, Page<'w>)> {
    let with_target = |error| EditError {
        target_slug: Some(target.into()),
        ..error
    };
    Ok((
        copy.wiki.node(source)?,
        copy.wiki.node(target).map_err(with_target)?,
    ))
}

/// The links of `page`, as it stands in the working copy, that reach `target` and are not in a comment.
fn links_to(copy: &mut WorkingCopy<'_>, page: Page<'_>, target: Page<'_>) -> Result<Vec<Link>> {
    let mut links = copy.parse(page.path())?.links;
    links.retain(|link| !link.commented && page.reaches(link, target));
    Ok(links)
}

fn origins(links: &[Link]) -> Vec<Origin> {
    let all = [Origin::Wikilink, Origin::Related].into_iter();
    all.filter(|origin| links.iter().any(|link| link.origin() == Some(*origin)))
        .collect()
}

fn relation(links: &[Link]) -> Option<String> {
    links
        .iter()
        .filter(|link| link.origin().is_some())
        .find_map(|link| link.relation.clone())
}

/// Without `dangling`, the target lives on, and the sentence keeps the words that it showed.
fn unlink_body(
    copy: &mut WorkingCopy<'_>,
    page: Page<'_>,
    target: Page<'_>,
    links: &[Link],
    dangling: Option<Dangling>,
) -> Result<()> {
    let layout = copy.syntax().layout;
    for link in links.iter().filter(|it| it.form == LinkForm::Definition) {
        let shown = page.home_path();
        copy.warn(format!(
            "{shown}:{}: a link's definition was removed; its uses now show their brackets",
            link.line
        ));
    }
    let file = copy.open(page.path())?;
    let mut line = body::Line::default();
    let edit = |link: &Link| {
        line.move_to(file, link);
        let drops_line =
            matches!(dangling, None | Some(Dangling::Remove)) || link.form == LinkForm::Definition;
        if let Some(whole) = line.held_alone(file, link).filter(|_| drops_line) {
            return (whole, String::new());
        }
        if let Some(item) = line.tag_item(file, link) {
            return (item, String::new());
        }
        let label = crate::parse::labels::label(&file.text, link, layout).map(str::to_owned);
        // Readers of this page may not be meant to know a draft's title.
        let name = || {
            body::as_words(if Visibility::Published.shows(target) {
                target.title()
            } else {
                &link.target
            })
        };
        let words = match dangling {
            _ if link.form == LinkForm::Definition => String::new(),
            // Markdown's marks mean nothing in a block of HTML.
            Some(Dangling::Strikethrough) if link.form == LinkForm::Html => {
                label.map_or_else(String::new, |label| format!("<del>{label}</del>"))
            }
            _ if link.form == LinkForm::Html => label.unwrap_or_default(),
            None => label.unwrap_or_else(|| body::as_words(&link.target)),
            Some(Dangling::Remove) => label.unwrap_or_default(),
            Some(Dangling::PlainText) => label.unwrap_or_else(name),
            Some(Dangling::Strikethrough) => format!("~~{}~~", label.unwrap_or_else(name)),
        };
        (link.range.clone(), words)
    };
    let edits = links
        .iter()
        .filter(|link| link.field.is_none())
        .map(edit)
        .collect();
    file.splice_all(edits);
    Ok(())
}

pub(super) fn unlink_related(
    copy: &mut WorkingCopy<'_>,
    page: Page<'_>,
    links: &[Link],
) -> Result<()> {
    if !origins(links).contains(&Origin::Related) {
        return Ok(());
    }
    let mut fields = copy.fields(page.path())?;
    let positions = fields.positions_of("related", links);
    fields.remove("related", &positions)
}
