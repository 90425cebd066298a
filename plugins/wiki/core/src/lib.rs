//! A folder of Markdown, parsed, linked and searchable.
//!
//! A [`Wiki`] is an immutable snapshot of a folder; [`Wiki::refreshed`] makes the next one and
//! reads only the files that changed. One odd file never stops the rest from loading: it becomes a
//! [`Problem`]. Reading never writes inside the folder or follows a symbolic link out of it.
//! [`Wiki::edit`] changes it, and [`Wiki::network`] reads it as a graph. [`Wiki::view`] is the same
//! wiki without its drafts, or without its private pages.
//!
//! ```
//! use pontoon_wiki_core::{Options, Search, Wiki};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("tea.md"), "# Tea\n\nSteep the leaves for two minutes.\n")?;
//!
//! let wiki = Wiki::open(folder.path(), Options::default())?;
//! let hits = wiki.search(&Search::new("How long is it steeped?"))?;
//! assert_eq!(hits[0].page.path(), "tea.md");
//! assert_eq!(hits[0].passages[0].end_line, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Document::parse`] and [`Resolver`] touch no file, so they also serve for pages that exist
//! only in memory, such as the outcome of an edit that is still being planned.

#![warn(missing_docs)]

mod backlinks;
mod decode;
mod documents;
pub mod edit;
mod error;
mod exclusions;
mod files;
mod gitignore;
mod graph;
mod grep;
mod index;
mod layout;
mod lookup;
pub mod meaning;
pub mod network;
mod omission;
mod options;
mod page;
mod parse;
mod paths;
pub mod query;
mod refresh;
mod resolve;
mod retired;
mod scan;
mod search;
pub mod sections;
mod style;
mod tables;
mod topics;
mod validate;
mod visibility;
mod walk;
mod wiki;

pub use decode::{Decoded, NOT_TEXT, decode};
pub use documents::{
    DocumentOptions, DocumentReport, Extract, ExtractPart, Extraction, Location, Unextracted,
};
pub use error::{Error, Problem, ProblemKind};
pub use graph::{Edge, Follow, Graph, Node, NodeKind};
pub use grep::{Grep, Mention};
pub use layout::{Folder, Layout};
pub use lookup::{name_likeness, tag_key};
pub use omission::Omission;
pub use options::{Limits, Options};
pub use page::{Page, Role};
pub use parse::labels::link_labels;
pub use parse::markup::{Markup, markup};
pub use parse::{
    Document, Field, Frontmatter, Heading, Link, LinkForm, Meta, Scalar, Value, date, date_in,
};
pub use pontoon_words::is_unspaced;
pub use resolve::{Names, Resolution, Resolver, Step};
pub use search::{Hit, Mode, Passage, Search};
pub use style::{Style, StyleSettings, is_count_field, is_updated_field};
pub use validate::{Finding, Level, Rules};
pub use visibility::Visibility;
pub use wiki::Wiki;
