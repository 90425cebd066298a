//! The tools that read a wiki as a graph. Their results are JSON, in llm-wiki-ops' shapes.

use clap::{Args, ValueEnum};
use pontoon_plugin_api::Object;
use pontoon_wiki_core::edit::HistoryEntry;
use pontoon_wiki_core::network::{
    Freshness, Metrics, Neighbors, NodeInfo, Stats, Subgraph, UsageStats,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

tools! {
    "get_stats", ReadOnly: GetStats => Stats;
    "read_graph", ReadOnly: ReadGraph => Subgraph;
    "get_node", ReadOnly: GetNode => NodeText;
    "get_edges", ReadOnly: GetEdges => Edges;
    "metrics", ReadOnly: GetMetrics => Metrics;
    "scan_freshness", ReadOnly: ScanFreshness => Freshness, unlisted ["neglect"];
    "usage_stats", ReadOnly: GetUsage => UsageStats;
    "export_graph", ReadOnly: ExportGraph => Export;
    "list_changes", ReadOnly: ListChanges => History;
}

/// Counts of pages, links, types and tags.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetStats {}

/// Hubs, islands, overused sources and the balance of types.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetMetrics {}

/// Pages and the links among them: by type, tag, words in the title, or within k links of a center.
#[derive(Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct ReadGraph {
    #[arg(long = "type", help = "Only pages of this type")]
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[arg(long, help = "Only pages with this tag")]
    pub tag: Option<String>,
    #[arg(long, help = "Only pages with this in their title or slug")]
    pub query: Option<String>,
    #[arg(long, value_name = "SLUG", help = "Only pages near this one")]
    pub center: Option<String>,
    #[arg(short, long = "depth")]
    #[arg(help = "How near, in links [default: 1; at most 5]")]
    pub k: Option<usize>,
    #[arg(skip)]
    pub limit: Option<usize>,
}

/// The whole graph, or a part, as JSON, Mermaid or DOT.
#[derive(Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct ExportGraph {
    #[arg(long, help = "[default: mermaid, or json with --json]")]
    #[serde(rename = "as")]
    pub format: Option<GraphFormat>,
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: ReadGraph,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum GraphFormat {
    Mermaid,
    Dot,
    Json,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Export {
    Diagram(String),
    Graph(Subgraph),
}

/// A page's fields and body, by slug or path.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct GetNode {
    #[arg(help = "The page, by its slug or its path")]
    pub slug: String,
}

#[derive(Serialize, Deserialize)]
pub struct NodeText {
    #[serde(flatten)]
    pub node: NodeInfo,
    /// The rest of its frontmatter.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub fields: Object,
    /// Set where it is not that of most of the wiki.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    pub content: String,
}

/// A page's links in and out, or those within k links.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct GetEdges {
    #[arg(help = "The page, by its slug or its path")]
    pub slug: String,
    #[arg(short, long = "depth")]
    #[arg(help = "How many links away to go [default: 1; at most 5]")]
    pub k: Option<usize>,
    #[arg(long, help = "The most links [default: 100; at most 500]")]
    pub limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Edges {
    #[serde(flatten)]
    pub neighbors: Neighbors,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Pages whose facts are due to be checked.
#[derive(Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct ScanFreshness {
    /// YYYY-MM-DD
    #[arg(long, value_name = "DATE", help = "Judge as if it were this day")]
    pub today: Option<String>,
    #[arg(long = "upcoming", value_name = "DAYS")]
    #[arg(help = "Also show those due within this many days")]
    pub upcoming_days: Option<u32>,
    #[arg(skip)]
    pub limit: Option<usize>,
    // Edits that verify nothing do not make a page fresh.
    #[arg(skip)]
    pub neglect: Option<bool>,
}

/// The most and least used pages.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct GetUsage {
    #[arg(long, help = "How far back to look [default: 30]")]
    pub days: Option<u32>,
    #[arg(long, help = "How many of the most used to show")]
    pub top: Option<usize>,
    #[arg(long, help = "How many of the least used to show")]
    pub bottom: Option<usize>,
    #[arg(long, help = "Count only this actor, such as cli or mcp")]
    pub actor: Option<String>,
}

/// Recent edits, newest first.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct ListChanges {
    #[arg(long, help = "The most to show [default: 20]")]
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    pub changes: Vec<HistoryEntry>,
}
