//! The core's types as the plugin API's messages.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use pontoon_wiki_core::{self as core, Layout, NodeKind, Wiki};
use serde_json::{Value, json};

use crate::documents;

pub(crate) fn hit(hit: &core::Hit) -> Hit {
    let page = hit.page;
    let passage = |found: &core::Passage| {
        let location = found.location.as_ref();
        let number = location.and_then(core::Location::number);
        let marked_up = if page.is_markdown() { found.text } else { "" };
        Passage::new(found.text)
            .place(documents::place(page, found.start_line, location))
            .start_page(number)
            .end_page(number)
            .heading(found.heading)
            .breadcrumb(&found.breadcrumb)
            .table_header(found.table_header)
            .start_line(found.start_line)
            .end_line(found.end_line)
            .link_labels(core::link_labels(marked_up, page.wiki().folder().layout))
    };
    let modified = jiff::Timestamp::try_from(page.modified()).map(|time| format!("{time:.0}"));
    Hit::new(page.id())
        .title(page.title())
        .path(page.path())
        .score(rounded(hit.score))
        .strength(rounded(hit.strength))
        .role(page.role().name())
        .passages(hit.passages.iter().map(passage).collect::<Vec<_>>())
        .source_refs(page.meta().sources.clone())
        .modified(modified.unwrap_or_default())
        .content_hash(page.content_hash())
        .status(page.meta().status.clone().unwrap_or_default())
        .date(page.meta().date.clone().unwrap_or_default())
        .retired(page.retirement().unwrap_or_default())
}

/// Without the digits that only widening adds.
fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1e6).round() / 1e6
}

pub(crate) fn page(page: core::Page) -> Page {
    let (meta, (text, first_line), frontmatter) =
        (page.meta(), page.body(), page.frontmatter().to_json());

    let links = page.links().iter().filter(|link| !link.commented);
    let links = links
        .map(|link| link.target.strip_suffix(".md").unwrap_or(&link.target))
        .unique();
    let or_empty = |value: &Option<String>| value.clone().unwrap_or_default();
    let mut extra = json!({
        "review_state": or_empty(&meta.review_state),
        "status": or_empty(&meta.status),
        "updated_at": or_empty(&meta.updated),
        "okf": (page.wiki().folder().layout == Layout::Okf).then_some(&frontmatter),
    });
    if let Some(why) = page.retirement() {
        extra["retired"] = why.into();
    }
    if !page.is_markdown() {
        extra["format"] = "text".into();
    }
    // Their links are written in a way of their own.
    match page.wiki().folder().layout {
        Layout::Dendron => extra["layout"] = "dendron".into(),
        Layout::Logseq => extra["layout"] = "logseq".into(),
        _ => {}
    }
    if let Some(losses) = page.losses() {
        extra["losses"] = losses.into();
    }
    Page::new(page.id())
        .title(page.title())
        .path(page.path())
        .role(page.role().name())
        .text(text)
        .first_line(first_line)
        .content_hash(page.content_hash())
        .summary(page.summary())
        .frontmatter(frontmatter)
        .source_refs(meta.sources.clone())
        .tags(meta.tags.clone())
        .links(links.map(str::to_owned).collect::<Vec<_>>())
        .headings(
            page.headings()
                .iter()
                .map(|heading| heading.text.clone())
                .collect::<Vec<_>>(),
        )
        .extra(extra)
}

pub(crate) fn style(wiki: &Wiki) -> api::WikiStyle {
    let style = wiki.style();
    let of_type = |(kind, pages): (&str, usize)| {
        let example = wiki.example(kind).map(|it| it.fields()).unwrap_or_default();
        let field = |key: &String| (key.clone(), example.get(key).cloned().unwrap_or_default());
        api::TypeStyle {
            name: style.type_name(kind).into(),
            pages,
            folder: style.folder_for(kind).unwrap_or_default(),
            required: style.required(kind).iter().map(field).collect(),
        }
    };
    api::WikiStyle {
        language: style.language.clone(),
        created: style.created.clone(),
        updated: style.updated.clone(),
        description: style.description.clone(),
        source_type: style.source_type.clone(),
        markdown_links: style.has_markdown_links,
        types: style
            .types()
            .sorted_by_key(|it| std::cmp::Reverse(it.1))
            .map(of_type)
            .collect(),
    }
}

/// A file's text as pages are served; empty if it is not text.
pub(crate) fn text(bytes: &[u8]) -> String {
    let decoded = core::decode(bytes.into());
    decoded.map(core::Decoded::normalized).unwrap_or_default()
}

/// A page's name or title, with why it is retired if it is.
pub(crate) fn marked(name: &str, page: core::Page) -> String {
    match page.retirement() {
        Some(why) => format!("{name} ({why})"),
        None => name.into(),
    }
}

/// Some nodes of a graph, and up to `most_edges` of the edges between them.
pub(crate) fn graph(
    wiki: &Wiki,
    graph: &core::Graph,
    nodes: &[usize],
    relations: &[String],
    most_edges: usize,
) -> Graph {
    let mut included = vec![false; graph.nodes.len()];
    nodes.iter().for_each(|&node| included[node] = true);
    let node = |&at: &usize| {
        let node = &graph.nodes[at];
        let page = node.page.and_then(|page| wiki.page(page));
        let label = match page.filter(|_| matches!(node.kind, NodeKind::Page(_))) {
            Some(page) => marked(&node.label, page),
            None => node.label.clone(),
        };
        Node::new(&node.id)
            .label(label)
            .kind(node.kind.name())
            .path(page.map_or("", |page| page.path()))
    };
    let edge = |edge: &core::Edge| {
        let (source, target) = (&graph.nodes[edge.source], &graph.nodes[edge.target]);
        let unresolved = matches!(target.kind, NodeKind::Placeholder | NodeKind::External);
        let mut metadata = Object::new();
        metadata.extend(unresolved.then(|| ("unresolved".into(), Value::Bool(true))));
        metadata.extend(
            edge.confidence
                .map(|confidence| ("confidence".into(), confidence.into())),
        );
        Edge::new(&source.id, &target.id)
            .relation(&*edge.relation)
            .metadata(metadata)
    };
    let edges = graph
        .edges
        .iter()
        .filter(|edge| included[edge.source] && included[edge.target] && edge.is_among(relations));
    Graph::new()
        .nodes(nodes.iter().map(node).collect::<Vec<_>>())
        .edges(edges.take(most_edges).map(edge).collect::<Vec<_>>())
}
