//! The tools that find, read and check pages. Each gives text unless asked for JSON.

use clap::ValueEnum;
use pontoon_plugin_api::Object;
use pontoon_wiki_core::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::PageFilter;

tools! {
    "get_index", ReadOnly: GetIndex => Text;
    "find_page", ReadOnly: FindPage => FoundPage;
    "search_wiki", ReadOnly: SearchWiki => SearchResults, unlisted ["regex"];
    "read_page", ReadOnly: ReadPage => PageText;
    "list_pages", ReadOnly: ListPages => PageList;
    "list_types", ReadOnly: ListTypes => TypeList;
    "list_tags", ReadOnly: ListTags => TagList;
    "get_log", ReadOnly: GetLog => Log;
    "read_source", ReadOnly: ReadSource => Text;
    "get_overview", ReadOnly: GetOverview => Text;
    "validate_wiki", ReadOnly: ValidateWiki => Validation;
    "wiki_info", ReadOnly: WikiInfo => Info;
    "ask", ReadOnly: Ask => String;
    "more_tools", ReadOnly: MoreTools => String;
    "embed_wiki", ReadOnly: EmbedWiki => EmbedProgress;
}

/// What the wiki covers: its index, or a short map of a large wiki.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct GetIndex {
    /// The whole index, however long
    pub full: Option<bool>,
}

/// Lists the wiki's other tools, such as its log, raw sources, link graph and history. With `name`,
/// runs one that only reads.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MoreTools {
    pub name: Option<String>,
    pub arguments: Option<Object>,
}

/// The wiki's own summary of what it knows.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetOverview {}

/// A raw source document that a page cites. For a folder, its files.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadSource {
    pub path: String,
}

#[derive(Serialize, Deserialize)]
pub struct Text {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// The one page that is about a topic, in full, and the names of the runners-up.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FindPage {
    pub topic: String,
    pub page_type: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct FoundPage {
    pub page: PageText,
    pub runners_up: Vec<PageName>,
}

#[derive(Serialize, Deserialize)]
pub struct PageName {
    pub id: String,
    pub title: String,
    pub path: String,
}

/// A page by its name, path or [[wikilink]], with the pages that link to it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[allow(rustdoc::broken_intra_doc_links)]
pub struct ReadPage {
    pub name: String,
    /// Only this heading's part
    pub section: Option<String>,
    /// Only these lines of the file, as 10-40
    pub lines: Option<String>,
}

/// The source protocol's page, with its `extra` fields among the others.
#[derive(Serialize, Deserialize)]
pub struct PageText {
    #[serde(flatten)]
    pub name: PageName,
    pub text: String,
    pub first_line: u32,
    #[serde(flatten)]
    pub other_fields: Object,
    #[serde(default)]
    pub backlinks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// For an edit's `if_hash`.
    #[serde(default)]
    pub hash: String,
}

/// Search the pages' text. literal and regex give every matching line; ranked gives the best
/// passages for a question in plain words. By default: literal, or ranked if that finds nothing.
/// Filters are those of query_pages.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchWiki {
    pub query: String,
    pub mode: Option<SearchMethod>,
    pub regex: Option<bool>,
    pub case_sensitive: Option<bool>,
    pub page_type: Option<String>,
    #[serde(flatten)]
    pub filter: PageFilter,
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SearchMethod {
    Literal,
    Regex,
    Ranked,
    // The source protocol's names, for ranking without and with an embedder.
    Lexical,
    Hybrid,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SearchResults {
    /// Set if no page answers a ranked search well. The results are then only the nearest pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_found: Option<String>,
    /// If nothing was found, how many documents were not searched. `not_found` says so too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_searched: Option<String>,
    pub results: Vec<SearchHit>,
    /// How many lines match. This and `shown` are unset in a ranked search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limitations: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// The source protocol's hit, with the passages that its snippet comes from.
#[derive(Serialize, Deserialize)]
pub struct SearchHit {
    pub page_id: String,
    pub title: String,
    pub path: String,
    pub score: f64,
    /// From 0 to 1, how much of the question the page holds. Unset for matching lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strength: Option<f64>,
    pub snippet: String,
    pub role: String,
    pub source_refs: Vec<String>,
    pub route: String,
    pub passages: Vec<Excerpt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<String>,
    /// Set where the hits of several wikis are in one list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wiki: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Excerpt {
    pub text: String,
    /// Unset for a single matching line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<String>,
    /// The headings above the text that it does not show.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub breadcrumb: String,
    /// If the text starts among a table's rows, that table's header.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub table_header: String,
    pub start_line: u32,
    pub end_line: u32,
    /// In a document, where a person finds it, as in `page 3`. The lines are then those of its text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub place: String,
}

/// Pages with their descriptions, by type or tags.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListPages {
    pub page_type: Option<String>,
    pub tags: Option<Vec<String>>,
    #[serde(rename = "match")]
    pub join: Option<Join>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Join {
    And,
    Or,
}

#[derive(Serialize, Deserialize)]
pub struct PageList {
    pub pages: Vec<ListedPage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ListedPage {
    #[serde(flatten)]
    pub name: PageName,
    #[serde(rename = "type")]
    pub kind: String,
    pub description: Option<String>,
    pub tags: Vec<String>,
}

/// The types of page, with counts.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListTypes {}

#[derive(Serialize, Deserialize)]
pub struct TypeList {
    pub types: Vec<Count>,
}

/// The tags, with counts.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListTags {
    pub page_type: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct TagList {
    pub tags: Vec<Count>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    pub name: String,
    pub count: usize,
}

/// The wiki's history, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetLog {
    /// YYYY-MM-DD
    pub since: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Log {
    pub entries: Vec<LogEntry>,
    pub total: usize,
    pub undated: usize,
    pub path: String,
}

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    pub date: Option<String>,
    pub text: String,
}

/// Errors, warnings and notes on frontmatter, links and the index, by file and line.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ValidateWiki {
    /// Only this page or folder
    pub path: Option<String>,
    /// Codes to leave out
    pub mute: Option<Vec<String>>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Validation {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    pub findings: Vec<Finding>,
}

impl Validation {
    pub fn summary(&self) -> String {
        format!(
            "Errors: {}. Warnings: {}. Notes: {}.",
            self.errors, self.warnings, self.notes
        )
    }
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub code: String,
    pub path: String,
    pub line: u32,
    pub message: String,
}

/// What was found in a wiki's folder.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WikiInfo {}

#[derive(Serialize, Deserialize)]
pub struct Info {
    pub title: String,
    pub description: String,
    pub layout: String,
    pub pages: usize,
    pub drafts: usize,
    pub attachments: usize,
    pub documents: DocumentCounts,
    pub skipped: usize,
    pub skipped_as: Vec<Count>,
    pub types: Vec<Count>,
    pub index: bool,
    pub log: bool,
    pub overview: bool,
    pub raw: bool,
    pub conventions: Option<String>,
    pub style: WikiStyle,
}

/// PDF, Office, HTML and text files.
#[derive(Serialize, Deserialize)]
pub struct DocumentCounts {
    pub searched: usize,
    pub not_searched: usize,
    /// Why, and which of the others were read only in part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// What a wiki's pages, or its settings, say of how to write in it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WikiStyle {
    pub language: String,
    /// The names of its fields for these, if it keeps them.
    pub created: Option<String>,
    pub updated: Option<String>,
    pub description: String,
    pub source_type: String,
    pub markdown_links: bool,
    /// The commonest first.
    pub types: Vec<TypeStyle>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TypeStyle {
    pub name: String,
    pub pages: usize,
    pub folder: String,
    /// Each field that its pages are expected to have, with the value that one of them has.
    pub required: Object,
}

/// Have a model read the wiki and answer a question, citing [[pages]]. Slower than reading it
/// yourself, but it spares your context. Filters are those of query_pages.
#[derive(Serialize, Deserialize, JsonSchema)]
#[allow(rustdoc::broken_intra_doc_links)]
pub struct Ask {
    pub question: String,
    #[serde(flatten)]
    pub filter: PageFilter,
}

/// Embed the passages that have no vectors yet, and say whether that is done.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EmbedWiki {}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum EmbedProgress {
    Working { model: String, ready: bool },
    Failed { error: String },
}
