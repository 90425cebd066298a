//! The source protocol's payloads, which are the same in all three transports.

use pontoon_plugin_api as api;
use pontoon_plugin_api::{Error, Object, Result, SearchMode};
use pontoon_wiki_core::{Layout, link_labels};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lenient::{Lenient, Skipped, field, first, lenient_structs, parse_payload};

const DEFAULT_LIMIT: u32 = 8;
// llmwiki-serve refuses a query that asks for more than these.
const MAX_LIMIT: u32 = 30;
const MAX_SNIPPET_CHARS: u32 = 2000;
const MAX_VARIANTS: usize = 2;

#[derive(Serialize)]
pub struct Question<'a> {
    query: &'a str,
    pub limit: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet_chars: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<SearchMode>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    query_variants: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    exclude_page_ids: &'a [String],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    include_drafts: bool,
}

impl<'a> Question<'a> {
    pub fn new(query: &'a api::Query, include_drafts: bool) -> Self {
        Self {
            query: &query.text,
            limit: if query.limit == 0 {
                DEFAULT_LIMIT
            } else {
                query.limit.min(MAX_LIMIT)
            },
            snippet_chars: Some(query.passage_chars.min(MAX_SNIPPET_CHARS)).filter(|&it| it > 0),
            mode: query.mode,
            query_variants: &query.variants[..query.variants.len().min(MAX_VARIANTS)],
            exclude_page_ids: &query.exclude,
            include_drafts,
        }
    }
}

/// The reply to a [`Question`]. `O` and `G` are [`Skipped`] when nobody wants the context.
#[derive(Default, Deserialize)]
#[serde(default, bound = "O: Lenient + Default, G: Lenient + Default")]
struct SearchReply<O, G> {
    #[serde(deserialize_with = "field", alias = "wikiTitle")]
    wiki_title: String,
    #[serde(deserialize_with = "field")]
    evidence: Vec<Hit>,
    #[serde(deserialize_with = "field")]
    citations: Vec<Hit>,
    #[serde(deserialize_with = "field")]
    limitations: Vec<String>,
    #[serde(deserialize_with = "field")]
    orientation: O,
    #[serde(deserialize_with = "field")]
    graph: G,
}

impl<O, G> SearchReply<O, G> {
    fn split(self) -> (api::Found, O, G) {
        let found = api::Found::new()
            .title(self.wiki_title)
            .hits(hits(self.evidence.into_iter().chain(self.citations)))
            .limitations(self.limitations);
        (found, self.orientation, self.graph)
    }
}

pub fn found(payload: &str) -> Result<api::Found> {
    let reply: SearchReply<Skipped, Skipped> = parse_payload(payload)?;
    Ok(reply.split().0)
}

pub fn found_with_context(payload: &str) -> Result<api::Found> {
    let reply: SearchReply<Vec<Hit>, Graph> = parse_payload(payload)?;
    let (found, orientation, graph) = reply.split();
    let found = found.orientation(hits(orientation));
    Ok(found.graph(api::Graph::from(graph)))
}

fn hits(hits: impl IntoIterator<Item = Hit>) -> Vec<api::Hit> {
    hits.into_iter()
        .zip(1..)
        .map(|(hit, position)| hit.at(position))
        .collect()
}

lenient_structs! {
    pub struct Hit {
        id: String,
        page_id: String,
        #[serde(rename = "pageId")]
        page_id_camel: String,
        title: String,
        path: String,
        url: String,
        score: f64,
        strength: Option<f64>,
        role: String,
        snippet: String,
        passages: Vec<Passage>,
        source_refs: Vec<String>,
        #[serde(rename = "sourceRefs")]
        source_refs_camel: Vec<String>,
        modified: String,
        content_hash: String,
        status: String,
        date: String,
        retired: String,
        private: bool,
    }

    struct Passage {
        text: String,
        heading: String,
        breadcrumb: String,
        table_header: String,
        start_line: Option<u32>,
        end_line: Option<u32>,
        start_page: Option<u32>,
        end_page: Option<u32>,
        place: String,
        link_labels: Option<Object>,
    }

    pub struct Graph {
        nodes: Vec<Node>,
        edges: Vec<Edge>,
    }

    struct Node {
        id: String,
        label: String,
        kind: String,
        path: String,
        metadata: Object,
    }

    struct Edge {
        source: String,
        target: String,
        relation: String,
        metadata: Object,
    }

    pub struct Neighborhood {
        seeds: Vec<String>,
        unmatched: Vec<String>,
        nodes: Vec<Node>,
        edges: Vec<Edge>,
    }

    pub struct References {
        source_refs: Vec<Reference>,
    }

    struct Reference {
        id: String,
        label: String,
        linked_pages: Vec<String>,
        linked_page_ids: Vec<String>,
    }

    /// A source bundle, a manifest or an agent card.
    struct Bundle {
        title: String,
        name: String,
        description: String,
        adapter: String,
        page_count: Option<u32>,
        approved_page_count: Option<u32>,
        projection: Projection,
        capabilities: Vec<String>,
    }

    struct Projection {
        signature: String,
        page_count: u32,
        approved_page_count: u32,
    }
}

impl Hit {
    fn at(self, position: usize) -> api::Hit {
        let mut id = first([self.id, self.page_id, self.page_id_camel]);
        if id.is_empty() {
            id = first([self.path.clone(), position.to_string()]);
        }
        let passages = self
            .passages
            .into_iter()
            .filter(|passage| !passage.text.is_empty());
        let mut passages: Vec<_> = passages.map(api::Passage::from).collect();
        if passages.is_empty() && !self.snippet.is_empty() {
            passages.push(
                Passage {
                    text: self.snippet,
                    ..Passage::default()
                }
                .into(),
            );
        }
        let refs = if self.source_refs.is_empty() {
            self.source_refs_camel
        } else {
            self.source_refs
        };
        let mut hit = api::Hit::new(id);
        hit.strength = self.strength;
        hit.title(self.title)
            .path(self.path)
            .url(web_link(self.url))
            .score(self.score)
            .role(self.role)
            .passages(passages)
            .source_refs(refs)
            .modified(self.modified)
            .content_hash(self.content_hash)
            .status(self.status)
            .date(self.date)
            .retired(self.retired)
            .private(self.private)
    }
}

/// Clients show it as a link, and another server has no business naming a script or a local file.
fn web_link(url: String) -> String {
    if url.is_empty() || api::http::parse_url(&url).is_ok() {
        url
    } else {
        String::new()
    }
}

impl From<Passage> for api::Passage {
    fn from(it: Passage) -> Self {
        // Most wikis put a link's label after its target.
        let usual = || link_labels(&it.text, Layout::Obsidian);
        let label = |(link, label): (String, Value)| Some((link, label.as_str()?.to_owned()));
        let given = |labels: Object| labels.into_iter().filter_map(label).collect();
        let labels = it.link_labels.map_or_else(usual, given);
        Self::new(it.text)
            .link_labels(labels)
            .start_page(it.start_page)
            .end_page(it.end_page)
            .place(it.place)
            .heading(it.heading)
            .breadcrumb(it.breadcrumb)
            .table_header(it.table_header)
            .start_line(it.start_line)
            .end_line(it.end_line)
    }
}

impl From<Graph> for api::Graph {
    fn from(graph: Graph) -> Self {
        let nodes = graph
            .nodes
            .into_iter()
            .filter(|it| !it.id.is_empty())
            .map(|it| {
                api::Node::new(it.id)
                    .label(it.label)
                    .kind(it.kind)
                    .path(it.path)
                    .metadata(it.metadata)
            });
        let edges = graph
            .edges
            .into_iter()
            .filter(|it| !it.source.is_empty() && !it.target.is_empty());
        let edges = edges.map(|it| {
            api::Edge::new(it.source, it.target)
                .relation(it.relation)
                .metadata(it.metadata)
        });
        Self::new()
            .nodes(Vec::from_iter(nodes))
            .edges(Vec::from_iter(edges))
    }
}

impl From<Neighborhood> for api::Neighborhood {
    fn from(
        Neighborhood {
            seeds,
            unmatched,
            nodes,
            edges,
        }: Neighborhood,
    ) -> Self {
        Self::new()
            .seeds(seeds)
            .unmatched(unmatched)
            .graph(api::Graph::from(Graph { nodes, edges }))
    }
}

impl From<References> for Vec<api::Reference> {
    fn from(references: References) -> Self {
        let convert = |it: Reference| {
            api::Reference::new(first([it.label, it.id]))
                .page_ids(it.linked_page_ids)
                .paths(it.linked_pages)
        };
        references.source_refs.into_iter().map(convert).collect()
    }
}

pub fn description(payload: &str) -> Result<api::Description> {
    use SearchMode::{Hybrid, Lexical, Literal, Vector};

    let bundle: Bundle = parse_payload(payload)?;
    let lists = |capability: &str| bundle.capabilities.iter().any(|it| it == capability);
    // Without the first capability a source may ignore `mode` and say nothing.
    let takes_options = lists("llmwiki_retrieval_v1");
    let mut modes = vec![Lexical, Literal, Vector, Hybrid];
    modes.retain(|mode| takes_options && lists(&format!("llmwiki_search_mode_{}", mode.name())));
    let variants = takes_options && lists("llmwiki_agent_guided_lexical_v1");
    let projection = bundle.projection;
    Ok(api::Description::new(first([bundle.title, bundle.name]))
        .description(bundle.description)
        .layout(bundle.adapter)
        .page_count(u64::from(
            bundle.page_count.unwrap_or(projection.page_count),
        ))
        .served_count(u64::from(
            bundle
                .approved_page_count
                .unwrap_or(projection.approved_page_count),
        ))
        .signature(projection.signature)
        .modes(modes)
        .variants(variants)
        .extra(parse_payload::<Object>(payload)?))
}

pub fn page(payload: &str, asked: &str) -> Result<api::Page> {
    fn take<T: Lenient + Default>(fields: &mut Object, name: &str) -> T {
        fields
            .shift_remove(name)
            .and_then(|value| field(value).ok())
            .unwrap_or_default()
    }

    let mut fields: Object = parse_payload(payload)?;
    if fields.get("found").is_some_and(|found| found == false) {
        let reason = take::<String>(&mut fields, "reason").to_lowercase();
        let withheld = ["approved", "draft", "withheld"]
            .iter()
            .any(|word| reason.contains(word));
        return Err(if withheld {
            Error::denied("the source has not approved this page for serving")
        } else {
            no_such_page()
        });
    }
    // The bridge's clients are owed the reply as it came.
    let whole = fields.clone();
    let mut page = api::Page::new(first([take(&mut fields, "id"), asked.to_owned()]));
    page.title = take(&mut fields, "title");
    page.path = take(&mut fields, "path");
    page.url = web_link(take(&mut fields, "url"));
    page.role = take(&mut fields, "role");
    page.text = take(&mut fields, "text");
    page.first_line = take(&mut fields, "first_line");
    page.summary = take(&mut fields, "summary");
    page.frontmatter = take(&mut fields, "frontmatter");
    page.source_refs = take(&mut fields, "source_refs");
    page.tags = take(&mut fields, "tags");
    page.links = take(&mut fields, "links");
    page.headings = take(&mut fields, "headings");
    Ok(page.extra(whole))
}

pub fn no_such_page() -> Error {
    Error::not_found("the source has no such page").hint("use an id or path from a search")
}
