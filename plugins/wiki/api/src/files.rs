//! The tools that give agents a wiki as plain files. Paths start from the wiki's home.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{WikiStyle, Written};

tools! {
    "wiki_layout", ReadOnly: GetLayout => WikiLayout;
    "wiki_read_file", ReadOnly: ReadFile => FileText;
    "wiki_list_directory", ReadOnly: ListDirectory => Directory;
    "wiki_match_bodies", ReadOnly: MatchBodies => MatchingPages;
    "wiki_dry_run_diff", ReadOnly: DryRunDiff => Diff;
    "wiki_write_file", Writes: WriteFile => Written;
    "wiki_import_file", Writes: ImportFile => Written;
}

/// Where the wiki keeps what, and its conventions.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetLayout {}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WikiLayout {
    #[serde(default)]
    pub private_left_out: usize,
    /// Whether no model may read what is marked as private.
    pub keeps_private: bool,
    pub home: String,
    /// Empty, or with a slash at the end.
    pub pages: String,
    /// What stands before a path that a search gives.
    pub root: String,
    pub style: WikiStyle,
    pub raw: String,
    pub log: String,
    pub today: String,
    pub conventions: String,
    pub convention_files: Vec<String>,
    /// The name of the instance that serves the tools.
    pub adapter: String,
}

/// A text file, whole, with its version.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadFile {
    pub path: String,
}

#[derive(Serialize, Deserialize)]
pub struct FileText {
    pub path: String,
    pub version: String,
    pub text: String,
    /// Set for a page of the graph.
    #[serde(flatten)]
    pub page: Option<PageBody>,
}

#[derive(Serialize, Deserialize)]
pub struct PageBody {
    pub slug: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub body: String,
}

/// A folder's entries.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListDirectory {
    #[serde(default)]
    pub path: String,
}

#[derive(Serialize, Deserialize)]
pub struct Directory {
    pub entries: Vec<DirectoryEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct DirectoryEntry {
    pub name: String,
    pub folder: bool,
    pub bytes: u64,
}

/// The pages whose bodies match a regular expression.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MatchBodies {
    pub pattern: String,
}

#[derive(Serialize, Deserialize)]
pub struct MatchingPages {
    pub paths: Vec<String>,
}

/// What this dry run would have changed.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DryRunDiff {}

#[derive(Default, Serialize, Deserialize)]
pub struct Diff {
    pub diff: String,
}

/// Set the whole text of a page. With a version, only if the file still has it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WriteFile {
    pub path: String,
    pub text: String,
    pub version: Option<String>,
}

/// Copy a file into the raw sources, under another name if this one is taken.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ImportFile {
    pub from: PathBuf,
    // Only a caller who can read the file knows this, so the tool reads nothing on its behalf.
    pub sha256: String,
    // Within the folder of raw sources.
    pub path: String,
}
