//! The edits that can be asked for, and what each reports.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One change to a wiki. A page is named by its slug or its path.
///
/// It is read from the arguments of its tool, with the tool's name under `operation`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edit {
    /// Changes a part of a page, or makes one at a path.
    EditPage(EditPage),
    /// Renames or moves a page, an attachment or a folder.
    MovePage {
        /// Its name or its path. A `/` at the end says that it is a folder.
        from: String,
        /// Its new path. For a file, a name alone keeps its folder, and a folder alone its name.
        to: String,
    },
    /// Puts one page's text, fields and links into another, and deletes it.
    MergePages {
        /// The page that goes.
        from: String,
        /// The page that stays.
        into: String,
    },
    /// Makes a page.
    AddNode(AddNode),
    /// Changes a page's fields or body.
    UpdateNode(UpdateNode),
    /// Gives a page a new name, in the same folder.
    RenameNode {
        /// The page.
        old_slug: String,
        /// Its new name, in the case that the file should have.
        new_slug: String,
    },
    /// Puts a page into another folder.
    MoveNode {
        /// The page.
        slug: String,
        /// The folder, from the root of the pages; empty or `.` for the root itself.
        folder: String,
    },
    /// Deletes a page.
    DeleteNode {
        /// The page.
        slug: String,
        /// What becomes of the links to it.
        #[serde(default)]
        dangling_refs: Dangling,
    },
    /// Links one page to another, in its body and in its `related`.
    AddEdge(AddEdge),
    /// Takes those links away.
    RemoveEdge {
        /// The page that has them.
        source: String,
        /// The page that they reach.
        target: String,
    },
    /// Makes the index list every page under its type, and keeps what people wrote in it.
    RebuildIndex,
    /// Sets a page's whole text, or makes the page and lists it in the index.
    WritePage {
        /// From the wiki's home.
        path: String,
        /// With its frontmatter.
        text: String,
    },
    /// Adds a file to the folder of raw sources.
    AddSource {
        /// From the wiki's home.
        path: String,
        /// Its content.
        bytes: Vec<u8>,
    },
    /// Sets a file in which an agent keeps track of its work, so that an undo takes that back too.
    WriteState {
        /// From the wiki's home, under `.llm-wiki-ops/dreams/` or `.llm-wiki-ops/ingest/`.
        path: String,
        /// Its content.
        text: String,
    },
}

/// Small changes to one page. Start from the default, and set `page`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EditPage {
    /// Its slug or its path. A path that has no page yet gets one.
    pub page: String,
    /// The heading of the part that `append`, `replace` and `content` work on; else the whole page.
    pub section: Option<String>,
    /// Lines to add at the end.
    pub append: Option<String>,
    /// A passage to change.
    pub replace: Option<Replace>,
    /// All that is to stand under the heading, or the whole body.
    pub content: Option<String>,
    /// Fields and their new values. Null removes one.
    pub set: Map<String, Value>,
    /// Fields to remove.
    pub unset: Vec<String>,
    /// Refuses the edit unless this is still the page's [hash](crate::Page::content_hash).
    pub if_hash: Option<String>,
}

/// A passage, which must occur once, and what takes its place.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Replace {
    /// As it is in the file. Any line end matches any other.
    pub old: String,
    /// Empty to remove it.
    pub new: String,
}

/// A new page. Start from the default, and set `title`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AddNode {
    /// Its title, from which its slug is made.
    pub title: String,
    /// Its type, which chooses its folder; `synthesis` if unset.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Its body, under the title.
    pub content: Option<String>,
    /// Its tags.
    pub tags: Option<Vec<String>>,
    /// Related pages. Those that the body links to are added.
    pub related: Option<Vec<String>>,
    /// What it draws on.
    pub sources: Option<Vec<String>>,
    /// When its facts held, as `YYYY-MM-DD`.
    pub as_of: Option<String>,
    /// What it is about, in a sentence. It goes in the field that the wiki uses for that.
    pub description: Option<String>,
    /// Any other fields.
    pub fields: Map<String, Value>,
    /// What to do when another page has its slug.
    pub on_slug_conflict: OnConflict,
}

/// Changes to a page. What is unset stays; empty text removes a field.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UpdateNode {
    /// The page.
    pub slug: String,
    /// Its title. The slug stays.
    pub title: Option<String>,
    /// Its type. A new one moves the file.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Its whole body.
    pub content: Option<String>,
    /// All its tags.
    pub tags: Option<Vec<String>>,
    /// All its related pages. Those that stay keep their relations.
    pub related: Option<Vec<String>>,
    /// All its sources.
    pub sources: Option<Vec<String>>,
    /// `active`, `condensed` or `skeleton`.
    pub compression: Option<String>,
    /// `active` or `invalidated`.
    pub status: Option<String>,
    /// The page that replaces it.
    pub superseded_by: Option<String>,
    /// When its facts held.
    pub as_of: Option<String>,
    /// When they were last verified.
    pub checked: Option<String>,
}

/// A new link between two pages.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AddEdge {
    /// The page that gets it.
    pub source: String,
    /// The page that it reaches.
    pub target: String,
    /// The heading to put it under, hashes included.
    pub context: Option<String>,
    /// What the link means, such as `causes`. Unset keeps what it meant.
    pub relation: Option<String>,
    /// Why the pages are linked. It is written after the link.
    pub note: Option<String>,
}

/// What to do when a new page's slug is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnConflict {
    /// Add `-2`, `-3` and so on.
    #[default]
    Append,
    /// Refuse.
    Error,
}

/// What becomes of a link to a deleted page. A label that someone wrote is always kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Dangling {
    /// Its words, struck through.
    #[default]
    Strikethrough,
    /// Its words.
    PlainText,
    /// Nothing.
    Remove,
}

/// Where an edge is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// In the body, in any form of link.
    Wikilink,
    /// In the frontmatter's `related`.
    Related,
}

/// A file's move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// Where it was.
    pub from: String,
    /// Where it is.
    pub to: String,
}

/// What an edit did. Paths start from the wiki's home, so in the usual layout with `wiki/`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs)] // The fields are those of the tools' results, which the manual describes.
pub enum Done {
    /// For [`Edit::AddNode`].
    #[non_exhaustive]
    Added {
        slug: String,
        requested_slug: String,
        slug_collided: bool,
        slug_starts_with_digit: bool,
        dangling_related: Vec<String>,
        path: String,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        sources_warning: bool,
    },
    /// For [`Edit::EditPage`].
    #[non_exhaustive]
    Edited {
        path: String,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        created: bool,
    },
    /// For [`Edit::MovePage`] and [`Edit::MergePages`].
    #[non_exhaustive]
    Carried {
        moved: Moved,
        references_updated: usize,
    },
    /// For [`Edit::UpdateNode`].
    #[non_exhaustive]
    Updated {
        slug: String,
        fields_changed: Vec<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        moved: Option<Moved>,
    },
    /// For [`Edit::RenameNode`] and [`Edit::MoveNode`].
    #[non_exhaustive]
    Renamed {
        old_slug: String,
        new_slug: String,
        references_updated: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        moved: Option<Moved>,
    },
    /// For [`Edit::DeleteNode`].
    #[non_exhaustive]
    Deleted {
        deleted_path: String,
        references_updated: usize,
    },
    /// For [`Edit::AddEdge`].
    #[non_exhaustive]
    Linked {
        created: bool,
        origins_before: Vec<Origin>,
        origins_after: Vec<Origin>,
        #[serde(skip_serializing_if = "Option::is_none")]
        relation_before: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        relation_after: Option<String>,
    },
    /// For [`Edit::RemoveEdge`].
    #[non_exhaustive]
    Unlinked {
        removed: bool,
        origins_before: Vec<Origin>,
    },
    /// For [`Edit::RebuildIndex`].
    #[non_exhaustive]
    Indexed { entries_written: usize },
    /// For [`Edit::WritePage`], [`Edit::AddSource`] and [`Edit::WriteState`].
    #[non_exhaustive]
    Written { path: String },
}

impl crate::Link {
    /// How it counts as an edge, if it does.
    pub fn origin(&self) -> Option<Origin> {
        match self.field.as_deref() {
            None => (!self.commented).then_some(Origin::Wikilink),
            Some("related") => Some(Origin::Related),
            Some(_) => None,
        }
    }
}
