//! Adds and removes the links between two pages, and deletes a page with the links to it.

use super::draft::Draft;
use super::nodes::one_line;
use super::{body, index, spell, yaml};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::names::folder;
use crate::edit::{AddEdge, Dangling, Done, Origin};
use crate::{Link, LinkForm, Page};

pub(super) fn add(draft: &mut Draft<'_>, edge: &AddEdge) -> Result<Done> {
    let (source, target) = ends(draft, &edge.source, &edge.target)?;
    let (path, before) = (source.path(), links_to(draft, source, target)?);
    let (origins_before, relation_before) = (origins(&before), relation(&before));
    let wanted = edge
        .relation
        .as_ref()
        .map(|it| it.trim().to_lowercase())
        .filter(|it| !it.is_empty());
    let name = draft.outlook().name_for(path, target.index());
    let text_before = draft.open(path)?.text.clone();

    let has_yaml = draft.other_header(path)?.is_none();
    // Where fields are not YAML the link goes in the body alone, and a relation is refused.
    let in_related = source.index() != target.index() && (has_yaml || wanted.is_some());
    if in_related {
        if !origins_before.contains(&Origin::Related) {
            let mut fields = draft.fields(path)?;
            let last = fields.last_item("related");
            let item = match last.trim_matches(['"', '\'']) {
                like if like.starts_with("[[") => format!("[[{name}]]"),
                like if like.ends_with(".md") => spell::relative(folder(path), target.path()),
                _ => name.clone(),
            };
            fields.push("related", &yaml::like(last, &item))?;
        }
        if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != relation_before.as_ref()) {
            let items = links_to(draft, source, target)?;
            let mut fields = draft.fields(path)?;
            let position = items
                .iter()
                .find_map(|link| fields.position_at("related", link.target_range.start));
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
        let (wiki, page) = (draft.wiki, draft.parse(path)?);
        body::add_bullet(
            wiki,
            draft.open(path)?,
            &page,
            edge.context.as_deref(),
            &format!("- [[{name}]]{}", note.unwrap_or_default()),
        );
    }

    let after = links_to(draft, source, target)?;
    let origins_after = origins(&after);
    if origins_after.len() < 1 + usize::from(in_related) {
        let message = format!(
            "a link added to {} would not count as one; look for a code fence or comment that never closes",
            draft.shown(path)
        );
        return refuse(Code::UnsafeEdit, message);
    }
    if draft.open(path)?.text != text_before {
        draft.touch(path)?;
    }
    Ok(Done::Linked {
        created: origins_before.is_empty(),
        origins_before,
        origins_after,
        relation_before,
        relation_after: relation(&after),
    })
}

pub(super) fn remove(draft: &mut Draft<'_>, source: &str, target: &str) -> Result<Done> {
    let (source, target) = ends(draft, source, target)?;
    let origins_before = origins(&links_to(draft, source, target)?);
    if !origins_before.is_empty() {
        unlink_body(draft, source, target, None)?;
        unlink_related(draft, source, target)?;
        draft.touch(source.path())?;
    }
    Ok(Done::Unlinked {
        removed: !origins_before.is_empty(),
        origins_before,
    })
}

pub(super) fn delete(draft: &mut Draft<'_>, name: &str, dangling: Dangling) -> Result<Done> {
    let wiki = draft.wiki;
    let gone = match wiki.node(name) {
        Err(error) if error.code == Code::NodeNotFound => {
            return Ok(Done::Deleted {
                deleted_path: String::new(),
                references_updated: 0,
            });
        }
        found => found?,
    };
    index::unlist(draft, gone)?;
    let reaches = |page: &Page<'_>| {
        page.links()
            .iter()
            .any(|link| page.resolve(link).page() == Some(gone.index()))
    };
    for page in wiki
        .pages()
        .filter(|page| page.index() != gone.index())
        .filter(reaches)
    {
        unlink_body(draft, page, gone, Some(dangling))?;
        match unlink_related(draft, page, gone) {
            // One broken page must not make another impossible to delete.
            Err(error) if error.code == Code::InvalidFrontmatter => {
                draft.warnings.push(error.message)
            }
            unlinked => unlinked?,
        }
        for link in links_to(draft, page, gone)? {
            let field = link.field.unwrap_or_default();
            draft.warnings.push(format!(
                "{}:{}: `{field}` still names the deleted page",
                draft.shown(page.path()),
                link.line
            ));
        }
    }
    draft.delete_page(gone.path())?;
    Ok(Done::Deleted {
        deleted_path: draft.shown(gone.path()),
        references_updated: draft.others_changed(gone.path()),
    })
}

fn ends<'w>(draft: &Draft<'w>, source: &str, target: &str) -> Result<(Page<'w>, Page<'w>)> {
    let with_target = |error| EditError {
        target_slug: Some(target.into()),
        ..error
    };
    Ok((
        draft.wiki.node(source)?,
        draft.wiki.node(target).map_err(with_target)?,
    ))
}

/// The links of `page`, as it stands in the draft, that reach `target` and are not in a comment.
fn links_to(draft: &mut Draft<'_>, page: Page<'_>, target: Page<'_>) -> Result<Vec<Link>> {
    let mut links = draft.parse(page.path())?.links;
    links.retain(|link| !link.commented && page.resolve(link).page() == Some(target.index()));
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
    draft: &mut Draft<'_>,
    page: Page<'_>,
    target: Page<'_>,
    dangling: Option<Dangling>,
) -> Result<()> {
    let (links, layout) = (links_to(draft, page, target)?, draft.syntax().layout);
    for link in links.iter().filter(|it| it.form == LinkForm::Definition) {
        let shown = draft.shown(page.path());
        draft.warnings.push(format!(
            "{shown}:{}: a link's definition was removed; its uses now show their brackets",
            link.line
        ));
    }
    let file = draft.open(page.path())?;
    let edit = |link: &Link| {
        let drops_line =
            matches!(dangling, None | Some(Dangling::Remove)) || link.form == LinkForm::Definition;
        if let Some(line) = body::own_line(file, link).filter(|_| drops_line) {
            return (line, String::new());
        }
        let label = body::label(&file.text, link, layout).map(str::to_owned);
        let words = match dangling {
            _ if link.form == LinkForm::Definition => String::new(),
            None => label.unwrap_or_else(|| body::as_words(&link.target)),
            Some(Dangling::Remove) => label.unwrap_or_default(),
            Some(Dangling::PlainText) => label.unwrap_or_else(|| body::as_words(target.title())),
            Some(Dangling::Strikethrough) => format!(
                "~~{}~~",
                label.unwrap_or_else(|| body::as_words(target.title()))
            ),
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

fn unlink_related(draft: &mut Draft<'_>, page: Page<'_>, target: Page<'_>) -> Result<()> {
    let links = links_to(draft, page, target)?;
    if !origins(&links).contains(&Origin::Related) {
        return Ok(());
    }
    let mut fields = draft.fields(page.path())?;
    let mut positions: Vec<_> = links
        .iter()
        .filter_map(|link| fields.position_at("related", link.target_range.start))
        .collect();
    positions.dedup();
    positions
        .into_iter()
        .rev()
        .try_for_each(|position| fields.remove("related", position))
}
