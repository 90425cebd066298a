//! Makes a page that looks like those around it.

use std::collections::BTreeSet;

use itertools::Itertools;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Map, Value as Json};

use super::nodes::{check_date, one_line, tidy, unbracketed, with_title};
use super::working_copy::WorkingCopy;
use super::yaml::{self, Manner};
use super::{index, spell};
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::edit::{AddNode, Done, OnConflict, Origin, names, slug_for_title, slug_of};
use crate::parse::dates::written_like;
use crate::parse::same_key;
use crate::paths::{in_folder, is_markdown};
use crate::{Document, Layout, LinkForm, Page, is_count_field, link_labels};

/// They have arguments of their own, which are checked.
const NOT_AMONG_FIELDS: [&str; 6] = ["title", "type", "tags", "related", "sources", "as_of"];
const LONGEST_DESCRIPTION: usize = 240;

pub(super) fn add(copy: &mut WorkingCopy<'_>, node: &AddNode) -> Result<Done> {
    let (wiki, style, title) = (copy.wiki, copy.wiki.style(), one_line(&node.title));
    let requested_slug = slug_for_title(&title)?;
    let asked = node
        .kind
        .as_deref()
        .map(slug_of)
        .filter(|kind| !kind.is_empty());
    let kind = style.type_name(asked.as_deref().unwrap_or("synthesis"));
    let (place, example) = (style.folder_for(kind)?, wiki.example(kind));
    let as_of = node.as_of.as_deref().map(|date| check_date("as_of", date));
    let as_of = as_of.transpose()?.unwrap_or_default();
    if let Some(key) = NOT_AMONG_FIELDS
        .iter()
        .find(|it| node.fields.contains_key(**it))
    {
        return refuse(
            Code::InvalidArgument,
            format!("give `{key}` as an argument, and not among `fields`"),
        );
    }
    let body = with_title(&title, node.content.as_deref().unwrap_or_default());
    let linked = copy.syntax().parse("", &body).links;
    let linked = linked.iter().filter(|link| {
        let is_to_page = link.form == LinkForm::Wikilink
            || link.form == LinkForm::Inline
                && style.has_markdown_links
                && is_markdown(&link.target);
        is_to_page && !link.commented && !link.embed && style.has_related
    });
    let related = tidy(
        "related",
        node.related
            .iter()
            .flatten()
            .chain(linked.map(|link| &link.target)),
    );
    let like = example.and_then(|page| Manner::of(page, "related"));
    let items = related
        .iter()
        .map(|name| related_item(copy, &place, name, like.as_ref()));
    let sources = tidy("sources", node.sources.iter().flatten());

    let mut fields = Map::from_iter([
        ("type".into(), kind.into()),
        ("title".into(), title.as_str().into()),
    ]);
    let is_required = |key: &String| style.required(kind).contains(key);
    let opening = || is_required(&style.description).then(|| first_sentence(copy, &body));
    let description = node
        .description
        .as_deref()
        .map(one_line)
        .or_else(opening)
        .unwrap_or_default();
    fields.insert(style.description.clone(), description.into());
    fields.extend(dates(copy, example));
    fields.insert("as_of".into(), as_of.into());
    fields.insert(
        "tags".into(),
        tidy("tags", node.tags.iter().flatten()).into(),
    );
    fields.insert("related".into(), items.unique().collect());
    let count = style.required(kind).iter().find(|key| is_count_field(key));
    fields.extend(count.map(|key| (key.clone(), sources.len().into())));
    fields.insert(style.sources.clone(), sources.into());
    // An empty list that every page has is kept, since the page would otherwise lack it.
    fields.retain(|key, value| {
        *value != "" && (is_required(key) || value.as_array().is_none_or(|it| !it.is_empty()))
    });
    fields.extend(node.fields.clone().into_iter().filter(|it| !it.1.is_null()));
    let text = format!("---\n{}---\n\n{body}", frontmatter(&fields, example));

    let (mut slug, mut number) = (requested_slug.clone(), 1);
    let path = loop {
        let (path, taken) = (
            in_folder(&place, &format!("{slug}.md")),
            wiki.nodes_named(&slug),
        );
        if let Some(same) = taken.iter().find(|page| says_the_same(copy, page, &text)) {
            break same.path().to_owned();
        } else if taken.is_empty() {
            copy.create(&path)?.splice(0..0, &text);
            index::list_new(copy, &path)?;
            warn_of_missing_fields(copy, &path)?;
            break path;
        } else if node.on_slug_conflict == OnConflict::Error {
            return Err(EditError::new(
                Code::NodeAlreadyExists,
                format!("a different page is called `{slug}`; update it, or choose another title"),
            )
            .about(&slug));
        }
        number += 1;
        slug = format!("{requested_slug}-{number}");
    };
    let planned = copy.planned_links();
    let answering = [&title, &slug].into_iter().find_map(|name| wiki.find(name));
    if let Some(other) = answering.filter(|other| other.path() != path) {
        let other = other.home_path();
        copy.warn(format!(
            "{other} also goes by this name; links that reached it so may now reach the new page"
        ));
    }
    let dangles = |name: &String| {
        planned
            .resolver
            .resolve(&path, unbracketed(name), LinkForm::Slug)
            .page()
            .is_none()
    };
    Ok(Done::Added {
        slug_collided: slug != requested_slug,
        slug_starts_with_digit: slug.starts_with(|c: char| c.is_ascii_digit()),
        dangling_related: related.into_iter().filter(dangles).collect(),
        path: copy.shown(&path),
        sources_warning: kind.eq_ignore_ascii_case(&style.source_type),
        slug,
        requested_slug,
    })
}

/// The fields that say when a page was made and changed, as the wiki keeps them.
pub(super) fn dates(copy: &WorkingCopy<'_>, example: Option<Page<'_>>) -> Vec<(String, Json)> {
    let style = copy.wiki.style();
    let field = |key: &String| {
        let old = example.and_then(|page| page.properties().values(key).next());
        let like = old
            .zip(crate::date(copy.today))
            .and_then(|(old, today)| written_like(old, today, || copy.wiki.is_day_first(key)));
        let written = like.unwrap_or(copy.today.into());
        (
            key.clone(),
            written.parse().unwrap_or(Json::String(written)),
        )
    };
    style
        .created
        .iter()
        .chain(&style.updated)
        .map(field)
        .collect()
}

/// Names the fields that pages of its type have and a new page lacks.
pub(super) fn warn_of_missing_fields(copy: &mut WorkingCopy<'_>, path: &str) -> Result<()> {
    let page = copy.parse(path)?;
    let kind = names::kind_of(path, page.meta.kind.as_deref());
    let has = |key: &str| {
        page.frontmatter
            .fields
            .iter()
            .any(|it| same_key(&it.key.text, key))
    };
    let lacking = copy
        .wiki
        .style()
        .required(&kind)
        .iter()
        .filter(|key| !has(key))
        .join(", ");
    if !lacking.is_empty() {
        copy.warn(format!(
            "{} lacks fields that pages like it have: {lacking}",
            copy.shown(path)
        ));
    }
    Ok(())
}

/// As plain words. A page usually opens by saying what it is about.
fn first_sentence(copy: &WorkingCopy<'_>, body: &str) -> String {
    let mut events = Parser::new(body).skip_while(|it| *it != Event::Start(Tag::Paragraph));
    let paragraph = events
        .by_ref()
        .take_while(|it| *it != Event::End(TagEnd::Paragraph));
    let mut text = String::from_iter(paragraph.map(|event| match event {
        Event::Text(words) | Event::Code(words) => words.into_string(),
        Event::SoftBreak | Event::HardBreak => " ".into(),
        _ => String::new(),
    }));
    for (written, label) in link_labels(&text.clone(), copy.syntax().layout) {
        text = text.replace(&written, &label);
    }
    let ends = [". ", "。", "! ", "? "]
        .into_iter()
        .filter_map(|mark| Some(text.find(mark)? + mark.len()));
    let sentence = text[..ends.min().unwrap_or(text.len())].trim();
    match sentence.char_indices().nth(LONGEST_DESCRIPTION) {
        Some((end, _)) => format!("{}…", &sentence[..end]),
        None => sentence.into(),
    }
}

/// In the order and the manner of an example, where there is one.
fn frontmatter(fields: &Map<String, Json>, example: Option<Page<'_>>) -> String {
    let example = example.filter(|page| page.wiki().folder.layout != Layout::Logseq);
    let position = |key: &str| {
        example.and_then(|page| page.properties().keys().position(|it| same_key(it, key)))
    };
    let field = |(key, value): (&String, &Json)| {
        let is_date = value.as_str().and_then(crate::date).is_some();
        let manner = example
            .and_then(|page| Manner::of(page, key))
            .unwrap_or_else(|| Manner {
                scalar: if is_date && example.is_none() {
                    "\""
                } else {
                    ""
                }
                .into(),
                ..Manner::default()
            });
        yaml::field(key, value, &manner)
    };
    let ordered = fields
        .iter()
        .sorted_by_key(|(key, _)| position(key).unwrap_or(usize::MAX));
    ordered.map(field).collect()
}

/// An item of `related` for a page in the folder `place`, in the form that other pages have.
fn related_item(copy: &WorkingCopy<'_>, place: &str, name: &str, like: Option<&Manner>) -> String {
    let (bare, from) = (unbracketed(name), in_folder(place, "new.md"));
    let reached = copy
        .wiki
        .resolver()
        .resolve(&from, bare, LinkForm::Slug)
        .page();
    match (
        like.map_or("", |it| it.scalar.trim_matches(['"', '\''])),
        reached.and_then(|it| copy.wiki.page(it)),
    ) {
        (like, _) if like.starts_with("[[") => format!("[[{bare}]]"),
        (like, Some(page)) if is_markdown(like) => spell::relative(place, page.path()),
        _ => name.into(),
    }
}

fn says_the_same(copy: &WorkingCopy<'_>, page: &Page<'_>, text: &str) -> bool {
    let facts = |document: Document, text: &str| {
        let related = document
            .links
            .iter()
            .filter(|link| link.origin() == Some(Origin::Related));
        let related: BTreeSet<_> = related.map(|link| slug_of(&link.target)).collect();
        let (meta, body) = (
            document.meta,
            text[document.frontmatter.body_start..]
                .trim()
                .replace("\r\n", "\n"),
        );
        (
            names::kind_of(page.path(), meta.kind.as_deref()),
            meta.title,
            meta.as_of,
            BTreeSet::from_iter(meta.tags),
            related,
            body,
        )
    };
    let parse = |text| facts(copy.syntax().parse(page.path(), text), text);
    parse(page.text()) == parse(text)
}
