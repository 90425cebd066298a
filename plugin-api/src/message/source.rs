use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Object;

message! {
    /// What a source can do besides search.
    pub struct SourceInfo() {
        /// The optional operations that it has: `describe`, `read`, `graph`, `neighbors`, `refs`.
        pub operations: Vec<String>,
        /// Set when it passes questions on to another server. The host does not serve it again.
        pub remote: Option<Remote>,
    }

    /// The server behind a source.
    pub struct Remote(protocol: String, url: String) {
        /// The protocol that it speaks.
        pub protocol: String,
        /// Its address, without credentials.
        pub url: String,
    }

    /// A question for a source.
    pub struct Query(text: String) {
        /// Plain words, never query syntax. Empty asks for the best pages to start from.
        pub text: String,
        /// The most pages to return.
        pub limit: u32,
        /// How to match. Unset leaves it to the source.
        pub mode: Option<SearchMode>,
        /// Other wordings of the same question.
        pub variants: Vec<String>,
        /// Ids or paths of pages to leave out.
        pub exclude: Vec<String>,
        /// About how many characters of passages to return for each page.
        pub passage_chars: u32,
        /// Also return `graph` and `orientation`, where the source has them.
        pub context: bool,
        /// What the pages must be, in the terms of the wiki tool `query_pages`: `where`, `folder`,
        /// `tags`, `modified_since`, `modified_before` and `open_tasks`. A source that applies it
        /// sets `filtered`.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub filter: Object,
    }

    /// What a search found.
    pub struct Found() {
        /// Matching pages, best first.
        pub hits: Vec<Hit>,
        /// Pages that introduce the source, whatever the question. They are never cited.
        pub orientation: Vec<Hit>,
        /// How the hits relate to each other and to their neighbours.
        pub graph: Graph,
        /// The source's title.
        pub title: String,
        /// What the reader should know about these results.
        pub limitations: Vec<String>,
        /// How they were matched, where the source had a choice or fell back to `lexical`.
        pub mode: Option<SearchMode>,
        /// How many pages would be among the hits, but for the caller's `no_private`.
        pub private_left_out: u32,
        /// The query's words that occur in none of its pages, if it can tell. They are named to the
        /// reader when every hit is weak, and need not be given otherwise.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub unknown_words: Option<Vec<String>>,
        /// A sentence on what it holds and did not search, for the reader of a "Not found".
        #[serde(skip_serializing_if = "String::is_empty")]
        pub not_searched: String,
        /// The query's `filter` was applied. Without this, the host refuses the hits of a query that has one.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub filtered: bool,
    }

    /// A page that matches.
    pub struct Hit(id: String) {
        /// Identifies the page within the source, and to `read`.
        pub id: String,
        /// The page's title.
        pub title: String,
        /// Its file, relative to the source's root.
        pub path: String,
        /// Where a person can open it.
        pub url: String,
        /// Higher is better. Scores are never compared across sources.
        pub score: f64,
        /// How well it answers, from 0 to 1; below 0.5 is weak. The host ranks the hits of several
        /// sources by this. If it is unset, the host goes by the query's words in the passages.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub strength: Option<f64>,
        /// `hot`, `index`, `overview` or `topic`.
        pub role: String,
        /// The parts that match best, verbatim, best first.
        pub passages: Vec<Passage>,
        /// What the page itself cites.
        pub source_refs: Vec<String>,
        /// When it last changed, in RFC 3339.
        pub modified: String,
        /// A hash of the whole page, as `algorithm:hex`.
        pub content_hash: String,
        /// The status that the page gives itself, such as `draft`.
        pub status: String,
        /// The date that the page gives itself, as it is written there.
        pub date: String,
        /// Why it is no longer current, such as `superseded by fees`. Empty for a current page.
        pub retired: String,
        /// Whether it must be kept from models. The host then puts it in no prompt.
        pub private: bool,
    }

    /// A verbatim part of a page.
    pub struct Passage(text: String) {
        /// The words.
        pub text: String,
        /// The heading that they stand under.
        pub heading: String,
        /// The headings above them that they do not show, as `Bergen › Opening hours`.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub breadcrumb: String,
        /// If they start among a table's rows, that table's header and the rule under it.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub table_header: String,
        /// The first line in the file, counted from 1.
        pub start_line: Option<u32>,
        /// The last line.
        pub end_line: Option<u32>,
        /// The first page or slide, counted from 1, in a document that has them.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub start_page: Option<u32>,
        /// The last page or slide.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub end_page: Option<u32>,
        /// Where a person finds it in a document, as in `page 3`, `slide 2` or `sheet Costs`. It is
        /// cited instead of the lines, which are then those of the text that `read` gives.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub place: String,
        /// For each link in `text` that is in the source's own syntax, the words that a reader
        /// sees, which must be no longer. The host shows those to people and to models.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub link_labels: BTreeMap<String, String>,
    }

    /// Asks the host to search its sources.
    pub struct SourceSearch(query: Query) {
        /// What each source is asked. `limit` also bounds the whole result, and is `ask.pages`
        /// if it is 0. `context` is not used.
        pub query: Query,
        /// The sources, by name. Empty means all that the caller may use.
        pub sources: Vec<String>,
    }

    /// What the host's sources found.
    pub struct SourceResults(hits: Vec<SourceHit>) {
        /// The pages, best first across all sources. None is private.
        pub hits: Vec<SourceHit>,
        /// Which sources failed, and how many private pages were left out.
        pub warnings: Vec<String>,
    }

    /// A page that matches, and where it is from.
    pub struct SourceHit(source: String, hit: Hit) {
        /// The source's name.
        pub source: String,
        /// The page.
        pub hit: Hit,
    }

    /// What a source holds.
    pub struct Description(title: String) {
        /// The source's title.
        pub title: String,
        /// What it is about.
        pub description: String,
        /// The format of what it reads, such as `obsidian`.
        pub layout: String,
        /// All its pages.
        pub page_count: u64,
        /// The pages that this caller may see.
        pub served_count: u64,
        /// Changes whenever the content does, as `algorithm:hex`.
        pub signature: String,
        /// The search modes that work.
        pub modes: Vec<SearchMode>,
        /// Whether it honours `variants` in a query.
        pub variants: bool,
        /// Further facts, passed on to clients as they are.
        pub extra: Object,
    }

    /// Names the page to read.
    pub struct Read(id: String) {
        /// A hit's id or path.
        pub id: String,
        /// The path of a page. If set, `id` is the target of one of that page's links.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub linked_from: String,
    }

    /// A whole page. Reading one that the caller may not see fails as `denied`.
    pub struct Page(id: String) {
        /// As in [`Hit`].
        pub id: String,
        /// The page's title.
        pub title: String,
        /// Its file, relative to the source's root.
        pub path: String,
        /// Where a person can open it.
        pub url: String,
        /// As in [`Hit`].
        pub role: String,
        /// The body, as Markdown.
        pub text: String,
        /// The line of the file on which `text` starts.
        pub first_line: Option<u32>,
        /// As in [`Hit`].
        #[serde(skip_serializing_if = "String::is_empty")]
        pub content_hash: String,
        /// A few sentences that stand for it.
        pub summary: String,
        /// Its metadata block.
        pub frontmatter: Object,
        /// What it cites.
        pub source_refs: Vec<String>,
        /// Its tags.
        pub tags: Vec<String>,
        /// The targets of its links.
        pub links: Vec<String>,
        /// Its headings, in order.
        pub headings: Vec<String>,
        /// Further fields, passed on to clients as they are.
        pub extra: Object,
    }

    /// Asks for the graph of a whole source.
    pub struct GraphQuery(limit: u32) {
        /// The most nodes to return.
        pub limit: u32,
    }

    /// Pages and what connects them.
    pub struct Graph() {
        /// The nodes.
        pub nodes: Vec<Node>,
        /// Edges between those nodes.
        pub edges: Vec<Edge>,
    }

    /// A page, tag, heading or reference in a graph.
    pub struct Node(id: String) {
        /// `page:<page id>` for a page.
        pub id: String,
        /// What to show.
        pub label: String,
        /// A page's role, or `tag`, `heading`, `source_ref`, `placeholder`.
        pub kind: String,
        /// The file that it comes from.
        pub path: String,
        /// Anything else.
        pub metadata: Object,
    }

    /// A directed connection.
    pub struct Edge(source: String, target: String) {
        /// The node that it leaves.
        pub source: String,
        /// The node that it reaches.
        pub target: String,
        /// Such as `links_to`.
        pub relation: String,
        /// Anything else.
        pub metadata: Object,
    }

    /// Asks for the part of the graph around some nodes.
    pub struct NeighborQuery(seeds: Vec<String>) {
        /// Node ids, page ids, labels or paths.
        pub seeds: Vec<String>,
        /// How many edges to follow.
        pub depth: u32,
        /// Which way to follow them.
        pub direction: Direction,
        /// Follow only these relations; empty means all.
        pub relations: Vec<String>,
        /// The most nodes to return.
        pub limit: u32,
    }

    /// The part of the graph around some nodes.
    pub struct Neighborhood() {
        /// The node ids that the seeds named.
        pub seeds: Vec<String>,
        /// Seeds that named nothing.
        pub unmatched: Vec<String>,
        /// What was reached.
        pub graph: Graph,
    }

    /// Something that a source's pages cite.
    pub struct Reference(label: String) {
        /// As the pages write it.
        pub label: String,
        /// The ids of the pages that cite it.
        pub page_ids: Vec<String>,
        /// Their paths.
        pub paths: Vec<String>,
    }
}

impl Hit {
    /// Its title, with why it is retired if it is. Many clients show nothing else about a page.
    pub fn label(&self) -> std::borrow::Cow<'_, str> {
        // Another host may have labelled it already.
        if self.retired.is_empty() || self.title.ends_with(&format!("({})", self.retired)) {
            return self.title.as_str().into();
        }
        format!("{} ({})", self.title, self.retired).into()
    }
}

/// How a query is matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SearchMode {
    /// Ranked by words.
    Lexical,
    /// As a substring, ignoring case.
    Literal,
    /// Ranked by meaning.
    Vector,
    /// Ranked by words and meaning.
    Hybrid,
    /// A mode that this release does not know.
    #[serde(other)]
    Unknown,
}

impl SearchMode {
    /// The mode's name on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lexical => "lexical",
            Self::Literal => "literal",
            Self::Vector => "vector",
            Self::Hybrid => "hybrid",
            Self::Unknown => "unknown",
        }
    }
}

/// Which edges of a node to follow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// Those that reach it.
    In,
    /// Those that leave it.
    Out,
    /// All of them.
    #[default]
    #[serde(other)]
    Both,
}
