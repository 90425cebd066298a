//! Pages and what connects them: the edges, how links become edges, and the walk along them.
//!
//! A [`Graph`] also has nodes for tags, sources and headings, as the source protocol does.
//! [`network`](crate::network) selects the pages alone, with the same edges and the same walk.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::Value as Json;

use crate::edit::Origin;
use crate::paths::{file_name, without_extension};
use crate::{Layout, Link, Page, Resolution, Role, Wiki};

/// What a node stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeKind {
    /// A page.
    Page(Role),
    /// A tag.
    Tag,
    /// Something that a page cites.
    Source,
    /// A page that is linked to but does not exist.
    Placeholder,
    /// A file outside the wiki.
    External,
    /// A heading of one page.
    Heading,
}

impl NodeKind {
    /// Its name in the source protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Page(role) => role.name(),
            Self::Tag => "tag",
            Self::Source => "source_ref",
            Self::Placeholder => "placeholder",
            Self::External => "external_ref",
            Self::Heading => "heading",
        }
    }
}

/// A point in a [`Graph`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// `page:<id>`, `tag:<slug>` and so on.
    pub id: String,
    /// What to show.
    pub label: String,
    /// What it stands for.
    pub kind: NodeKind,
    /// The position in [`Wiki::pages`] of the page that it is, or is a heading of.
    pub page: Option<usize>,
}

/// A directed connection, which always leaves a page.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Edge {
    /// The position of the node that it leaves.
    pub source: usize,
    /// The position of the node that it reaches.
    pub target: usize,
    /// `links_to`, `tagged`, `cites`, `contains`, `parent_of`, or one that the wiki names.
    pub relation: std::borrow::Cow<'static, str>,
    /// How sure `graph/graph.json` is of it.
    pub confidence: Option<f64>,
    /// Where the links that it stands for are written. Only a network keeps track of that.
    pub(crate) origins: [Option<Origin>; 2],
}

/// Which edges of a node to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Follow {
    /// Those that reach it.
    In,
    /// Those that leave it.
    Out,
    /// All of them.
    Both,
}

/// Nodes and edges. The pages that it was made for come first.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Graph {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The edges. No two have the same ends and relation.
    pub edges: Vec<Edge>,
}

impl Graph {
    /// These pages, and what they link to, are tagged with and cite.
    pub fn around(wiki: &Wiki, pages: &[Page], drafts: bool) -> Self {
        Builder::connect(wiki, pages, drafts).graph
    }

    pub(crate) fn whole(wiki: &Wiki, drafts: bool) -> Self {
        let pages = wiki.orientation(drafts);
        let mut builder = Builder::connect(wiki, &pages, drafts);
        for (source, page) in pages.iter().enumerate() {
            let id = slug(page.id());
            for heading in page.headings().iter().unique_by(|it| slug(&it.text)) {
                let id = format!("heading:{id}-{}", slug(&heading.text));
                let target = builder.node(id, &heading.text, NodeKind::Heading, Some(page.index()));
                builder.edge(source, target, "contains", None);
            }
        }
        builder.graph
    }

    /// The node that a node id, page id, path, stem or label names.
    pub fn find(&self, wiki: &Wiki, name: &str) -> Option<usize> {
        let position = |test: &dyn Fn(&Node) -> bool| self.nodes.iter().position(test);
        let page = || {
            let page = wiki.find(name)?.index();
            position(&|node| node.page == Some(page) && node.kind != NodeKind::Heading)
        };
        position(&|node| node.id == name)
            .or_else(page)
            .or_else(|| position(&|node| node.label.eq_ignore_ascii_case(name)))
    }

    /// Up to `limit` nodes within `depth` edges of `seeds`, nearest first. An empty `relations`
    /// follows every relation.
    pub fn reach(
        &self,
        seeds: &[usize],
        depth: u32,
        follow: Follow,
        relations: &[String],
        limit: usize,
    ) -> Vec<usize> {
        let mut reached: Vec<_> = seeds.iter().copied().unique().collect();
        let edges = self.edges.iter().filter(|edge| edge.is_among(relations));
        let mut levels = walk(edges, seeds, follow).take(depth as usize);
        while reached.len() < limit
            && let Some(mut level) = levels.next()
        {
            level.sort_unstable_by_key(|(node, _)| *node);
            reached.extend(level.into_iter().map(|(node, _)| node));
        }
        reached.truncate(limit);
        reached
    }
}

impl Edge {
    /// An edge with no relation yet.
    pub(crate) fn between(source: usize, target: usize) -> Self {
        Self {
            source,
            target,
            relation: "".into(),
            confidence: None,
            origins: [None; 2],
        }
    }

    /// Whether its relation is one of these. An empty list stands for all.
    pub fn is_among(&self, relations: &[String]) -> bool {
        relations.is_empty()
            || relations
                .iter()
                .any(|relation| relation.eq_ignore_ascii_case(&self.relation))
    }
}

/// Goes breadth first from `seeds`. Each item is the nodes that are one edge further away, with
/// the edge that first reaches each.
pub(crate) fn walk<'e>(
    edges: impl Iterator<Item = &'e Edge> + Clone,
    seeds: &[usize],
    follow: Follow,
) -> impl Iterator<Item = Vec<(usize, &'e Edge)>> {
    let mut seen: HashSet<_> = seeds.iter().copied().collect();
    // Each node of the last level, with its position there.
    let mut frontier: HashMap<_, usize> = seeds.iter().copied().zip(0..).collect();
    std::iter::from_fn(move || {
        let mut steps = Vec::new();
        for edge in edges.clone() {
            let forward = frontier.get(&edge.source).filter(|_| follow != Follow::In);
            let backward = frontier.get(&edge.target).filter(|_| follow != Follow::Out);
            steps.extend(forward.map(|&from| (from, (edge.target, edge))));
            steps.extend(backward.map(|&from| (from, (edge.source, edge))));
        }
        steps.sort_by_key(|(from, _)| *from);
        let steps = steps.into_iter().map(|(_, step)| step);
        let level = Vec::from_iter(steps.filter(|(node, _)| seen.insert(*node)));
        frontier = level.iter().map(|(node, _)| *node).zip(0..).collect();
        (!level.is_empty()).then_some(level)
    })
}

/// A page's links outside comments, each with what it reaches.
pub(crate) fn resolved_links(page: Page<'_>) -> impl Iterator<Item = (&Link, Resolution)> {
    // A page names its neighbours again and again, and resolving is the costly part.
    let mut known = HashMap::new();
    let links = page.links().iter().filter(|link| !link.commented);
    links.map(move |link| {
        let entry = known.entry((link.target.as_str(), link.form));
        (link, entry.or_insert_with(|| page.resolve(link)).clone())
    })
}

struct Builder<'a> {
    wiki: &'a Wiki,
    drafts: bool,
    graph: Graph,
    by_id: HashMap<String, usize>,
    by_page: HashMap<usize, usize>,
    joined: HashSet<(usize, usize, std::borrow::Cow<'static, str>)>,
}

impl<'a> Builder<'a> {
    fn connect(wiki: &'a Wiki, pages: &[Page], drafts: bool) -> Self {
        let (by_id, by_page, joined) = Default::default();
        let mut builder = Self {
            wiki,
            drafts,
            graph: Graph::default(),
            by_id,
            by_page,
            joined,
        };
        let sources: Vec<_> = pages
            .iter()
            .filter_map(|page| Some((builder.page(*page)?, *page)))
            .collect();
        for &(source, page) in &sources {
            builder.links(source, page);
            for tag in &page.meta().tags {
                let target = builder.named("tag", tag, NodeKind::Tag);
                builder.edge(source, target, "tagged", None);
            }
            for cited in &page.meta().sources {
                let target = builder.named("source", cited, NodeKind::Source);
                builder.edge(source, target, "cites", None);
            }
            if wiki.folder.layout == Layout::Dendron {
                builder.parent(source, page);
            }
        }
        builder.extra_edges();
        builder.graph.edges.shrink_to_fit();
        builder
    }

    fn links(&mut self, source: usize, page: Page) {
        for (link, resolution) in resolved_links(page) {
            let mut absent = |prefix, kind| Some(self.named(prefix, &link.target, kind));
            // A cited source already has its own node.
            let is_cited = matches!(link.field.as_deref(), Some("sources" | "source_refs"));
            let target = match resolution {
                Resolution::Page { index, .. } => self.page(Page::new(self.wiki, index)),
                Resolution::Missing if !is_cited => absent("placeholder", NodeKind::Placeholder),
                Resolution::Outside if !is_cited => absent("external", NodeKind::External),
                _ => None,
            };
            if let Some(target) = target.filter(|&target| target != source) {
                self.edge(source, target, "links_to", None);
                if let Some(relation) = &link.relation {
                    self.edge(source, target, relation.clone(), None);
                }
            }
        }
    }

    /// Dendron's `a.b` is a child of `a`.
    fn parent(&mut self, child: usize, page: Page) {
        let parent = without_extension(page.path())
            .rsplit_once('.')
            .filter(|(_, last)| file_name(last) == *last);
        let parent = parent.and_then(|(parent, _)| self.wiki.at_path(&format!("{parent}.md")));
        if let Some(parent) = parent.and_then(|parent| self.page(parent)) {
            self.edge(parent, child, "parent_of", None);
        }
    }

    fn extra_edges(&mut self) {
        let text = self.wiki.extra_edges.as_deref().unwrap_or_default();
        let file: Json =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        let edges = file.get("edges").unwrap_or(&file).as_array();
        for edge in edges.into_iter().flatten() {
            let end = |keys: [&str; 2]| {
                let name = keys.iter().find_map(|key| edge[key].as_str())?;
                self.by_page
                    .get(&self.wiki.find(name.trim_start_matches("page:"))?.index())
                    .copied()
            };
            if let Some((source, target)) = end(["from", "source"]).zip(end(["to", "target"])) {
                let relation = edge["type"].as_str().unwrap_or("related").to_lowercase();
                self.edge(source, target, relation, edge["confidence"].as_f64());
            }
        }
    }

    /// A page's node, unless it is withheld.
    fn page(&mut self, page: Page) -> Option<usize> {
        let nodes = &mut self.graph.nodes;
        let add = || {
            let (id, kind) = (format!("page:{}", page.id()), NodeKind::Page(page.role()));
            nodes.push(Node {
                id,
                label: page.title().into(),
                kind,
                page: Some(page.index()),
            });
            nodes.len() - 1
        };
        (self.drafts || !page.is_draft())
            .then(|| *self.by_page.entry(page.index()).or_insert_with(add))
    }

    /// The node of something that is known only by its name.
    fn named(&mut self, prefix: &str, name: &str, kind: NodeKind) -> usize {
        self.node(format!("{prefix}:{}", slug(name)), name, kind, None)
    }

    fn node(&mut self, id: String, label: &str, kind: NodeKind, page: Option<usize>) -> usize {
        *self.by_id.entry(id).or_insert_with_key(|id| {
            self.graph.nodes.push(Node {
                id: id.clone(),
                label: label.into(),
                kind,
                page,
            });
            self.graph.nodes.len() - 1
        })
    }

    fn edge(
        &mut self,
        source: usize,
        target: usize,
        relation: impl Into<std::borrow::Cow<'static, str>>,
        confidence: Option<f64>,
    ) {
        let relation = relation.into();
        if self.joined.insert((source, target, relation.clone())) {
            self.graph.edges.push(Edge {
                relation,
                confidence,
                ..Edge::between(source, target)
            });
        }
    }
}

/// The words of `text` joined by hyphens. `C`, `C++` and `C#` stay apart.
fn slug(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric() && !"_+#".contains(c))
        .filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    if slug.is_empty() {
        text.to_owned()
    } else {
        slug
    }
}
