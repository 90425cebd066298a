//! The tools that change a wiki. Each is one transaction, which can be tried dry and undone.

use clap::{Args, ValueEnum};
use pontoon_plugin_api::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

tools! {
    "edit_page", Writes: EditPage => Written, unlisted ["if_hash"];
    "move_page", Writes: MovePage => Written;
    "merge_pages", Writes: MergePages => Written;
    "add_node", Writes: AddNode => Written;
    "update_node", Writes: UpdateNode => Written;
    "rename_node", Writes: RenameNode => Written;
    "move_node", Writes: MoveNode => Written;
    "delete_node", Writes: DeleteNode => Written;
    "add_edge", Writes: AddEdge => Written;
    "remove_edge", Writes: RemoveEdge => Written;
    "rebuild_index", Writes: RebuildIndex => Written;
    "undo_change", Writes: UndoChange => Written;
}

const TYPE_HELP: &str = "Its type, which chooses its folder";
const CONTENT_HELP: &str = "Its body: text, - for standard input, or @FILE";
const LIST_HELP: &str = "Separated by commas";

/// Change a part of a page, or make a new one by giving its path. Only `content` needs an earlier read.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct EditPage {
    /// Its name or path
    pub page: String,
    /// Work under this heading
    pub section: Option<String>,
    /// Lines to add at the end
    pub append: Option<String>,
    /// `old` must match exactly once
    pub replace: Option<Replace>,
    /// Replaces the section's text, or the whole body
    pub content: Option<String>,
    /// Frontmatter fields, with values of any type
    pub set: Option<Object>,
    pub unset: Option<Vec<String>>,
    pub if_hash: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Replace {
    pub old: String,
    pub new: String,
}

/// Rename or move a page, an attachment or a folder, and mend every link to it.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct MovePage {
    #[arg(help = "A page, an attachment or a folder")]
    pub from: String,
    /// A new name, a new path, or a folder ending in /
    pub to: String,
}

/// Put one page's text and fields into another, point its links there, and delete it.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct MergePages {
    #[arg(help = "The page that goes")]
    pub from: String,
    #[arg(help = "The page that stays")]
    pub into: String,
}

/// Make a page and list it in the index. Wikilinks in its content become related pages.
#[derive(Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct AddNode {
    #[arg(long, help = "Its title, which also gives its slug")]
    pub title: String,
    #[arg(long = "type", help = TYPE_HELP)]
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[arg(long, allow_hyphen_values = true, help = CONTENT_HELP)]
    pub content: Option<String>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub tags: Option<Vec<String>>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub related: Option<Vec<String>>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub sources: Option<Vec<String>>,
    /// YYYY-MM-DD
    #[arg(long, value_name = "DATE", help = "When its facts held")]
    pub as_of: Option<String>,
    #[arg(long, help = "What it is about, in a sentence")]
    pub description: Option<String>,
    /// Other frontmatter
    #[arg(skip)]
    pub fields: Option<Object>,
    #[arg(long, help = "What to do when another page has its slug")]
    pub on_slug_conflict: Option<OnConflict>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum OnConflict {
    Append,
    Error,
}

/// Change a page. Lists and content are replaced whole; a new type moves the file.
#[derive(Default, Serialize, Deserialize, JsonSchema, Args)]
pub struct UpdateNode {
    #[arg(help = "The page, by its slug or its path")]
    pub slug: String,
    #[arg(long, help = "A new title")]
    pub title: Option<String>,
    #[arg(long = "type", help = TYPE_HELP)]
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[arg(long, allow_hyphen_values = true, help = CONTENT_HELP)]
    pub content: Option<String>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub tags: Option<Vec<String>>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub related: Option<Vec<String>>,
    #[arg(long, value_delimiter = ',', help = LIST_HELP)]
    pub sources: Option<Vec<String>>,
    // This and `status` are not enums, because empty text removes the field.
    /// active, condensed or skeleton
    #[arg(long)]
    pub compression: Option<String>,
    /// active or invalidated
    #[arg(long)]
    pub status: Option<String>,
    #[arg(long, value_name = "SLUG", help = "The page that takes its place")]
    pub superseded_by: Option<String>,
    /// YYYY-MM-DD
    #[arg(long, value_name = "DATE", help = "When its facts held")]
    pub as_of: Option<String>,
    /// YYYY-MM-DD
    #[arg(long, value_name = "DATE", help = "When its facts were last verified")]
    pub checked: Option<String>,
}

/// Rename a page, and every link to it.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct RenameNode {
    #[arg(help = "The page, by its slug or its path")]
    pub old_slug: String,
    #[arg(help = "Its new slug")]
    pub new_slug: String,
}

/// Move a page to another folder, keeping every link.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct MoveNode {
    #[arg(help = "The page, by its slug or its path")]
    pub slug: String,
    #[arg(help = "The folder to move it to")]
    pub folder: String,
}

/// Delete a page, and turn links to it into text.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct DeleteNode {
    #[arg(help = "The page, by its slug or its path")]
    pub slug: String,
    #[arg(long, help = "What becomes of the links [default: strikethrough]")]
    pub dangling_refs: Option<Dangling>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Dangling {
    Strikethrough,
    PlainText,
    Remove,
}

/// Link one page to another, in its body and its related list.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct AddEdge {
    #[arg(help = "The page that has the link")]
    pub source: String,
    #[arg(help = "The page that the link leads to")]
    pub target: String,
    /// The heading to put it under, as ## Name
    #[arg(long, value_name = "HEADING")]
    pub context: Option<String>,
    /// Such as is_a, causes, contradicts or explains
    #[arg(long, help = "What the link means, such as causes")]
    pub relation: Option<String>,
    #[arg(skip)]
    pub note: Option<String>,
}

/// Remove one page's links to another.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct RemoveEdge {
    #[arg(help = "The page that has the link")]
    pub source: String,
    #[arg(help = "The page that the link leads to")]
    pub target: String,
}

/// List every page in the index under its type, keeping what people wrote there.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct RebuildIndex {}

/// Reverse an edit by its changeId, or the latest. Refused if its files have changed since.
#[derive(Serialize, Deserialize, JsonSchema, Args)]
pub struct UndoChange {
    #[arg(help = "From `history` [default: the latest that stands]")]
    pub id: Option<String>,
}

/// What an edit did, or would do.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Written {
    pub files_touched: Vec<String>,
    pub index_updated: bool,
    pub wiki_root_used: String,
    pub dry_run: bool,
    /// The fields of the core's [`Done`](pontoon_wiki_core::edit::Done), or of an undo.
    #[serde(flatten)]
    pub details: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Written {
    /// The file that the edit made or wrote whole.
    pub fn path(&self) -> Option<&str> {
        self.details.get("path")?.as_str()
    }
}
