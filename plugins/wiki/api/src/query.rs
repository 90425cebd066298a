//! Choosing pages by their fields.

use pontoon_plugin_api::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

tools! {
    "query_pages", ReadOnly: QueryPages => QueryResults;
}

// `query_pages` explains these once, for every tool that takes them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PageFilter {
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified_before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_tasks: Option<bool>,
}

/// List or count pages by their frontmatter, not their text. In `where`, a field takes a value, a list
/// of choices, null for absent, or operators (gt, gte, lt, lte, not, all, contains, exists), as in
/// {"type": "paper", "year": {"gte": 2022}, "status": {"not": "read"}}.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct QueryPages {
    #[serde(flatten)]
    pub filter: PageFilter,
    /// Fields to show
    pub fields: Option<Vec<String>>,
    /// Such as "year,title", or "-modified" for the latest first
    pub sort: Option<String>,
    /// Count the values of this field instead
    pub count_by: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct QueryResults {
    /// How many pages match.
    pub total: usize,
    pub pages: Vec<QueriedPage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Vec<ValueCount>>,
    /// Set if there are more pages, or more counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct QueriedPage {
    pub path: String,
    pub title: String,
    /// Null where the page lacks one.
    pub fields: Object,
    /// Set where the query is about them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_tasks: Vec<OpenTask>,
}

#[derive(Serialize, Deserialize)]
pub struct OpenTask {
    pub line: u32,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct ValueCount {
    /// None for the pages that lack the field.
    pub value: Option<String>,
    pub count: usize,
}
