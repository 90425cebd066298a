use std::collections::BTreeMap;
use std::path::PathBuf;

use pontoon_plugin_api::Setup;
use pontoon_wiki_core::{Limits, Options};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    /// The folder of Markdown files.
    pub path: PathBuf,
    /// Globs for files and folders to leave out. One without a `/` matches at any depth.
    #[serde(default)]
    exclude: Vec<String>,
    /// The folder of source documents, whose files are not pages. Empty means none.
    #[serde(default = "raw_dir")]
    raw_dir: String,
    /// Also search PDF, Office, EPUB, HTML and text files, those in `raw_dir` included.
    #[serde(default)]
    documents: bool,
    /// Serve drafts to every caller, not only to those with the right to see them.
    #[serde(default)]
    pub drafts: bool,
    /// Let pages marked private, confidential or the like go to models, for callers who see drafts.
    #[serde(default)]
    pub private_to_models: bool,
    /// Which embedders may be given this wiki's text, for search by meaning.
    #[serde(default)]
    pub embedders: Embedders,
    /// What takes the place of the style that the pages show.
    #[serde(default)]
    style: Style,
    /// The largest page, in bytes. A larger one is skipped and reported.
    #[serde(default = "max_page_bytes")]
    max_page_bytes: u64,
    /// The largest frontmatter, in bytes.
    #[serde(default = "max_frontmatter_bytes")]
    max_frontmatter_bytes: usize,
    /// The deepest nesting in frontmatter.
    #[serde(default = "max_frontmatter_depth")]
    #[schemars(range(min = 1, max = 255))]
    max_frontmatter_depth: usize,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct Style {
    /// The folder for each type of page.
    folders: BTreeMap<String, String>,
    /// The field for the day on which a page was made. Empty means none.
    created: Option<String>,
    /// The field for the day on which it last changed. Empty means none.
    updated: Option<String>,
    /// The type of a page that stands for one document.
    source_type: Option<String>,
    /// The fields that every page must have.
    required: Option<Vec<String>>,
    /// The language of every page that does not name its own, as a code such as `de`.
    #[schemars(pattern("^[a-z]{2,3}$"))]
    language: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(crate) enum Embedders {
    #[default]
    Local,
    Any,
    None,
}

impl Settings {
    pub fn options(&self, setup: &Setup) -> Options {
        let mut options = Options::default();
        options.exclude.clone_from(&self.exclude);
        options.raw_dir.clone_from(&self.raw_dir);
        options.cache_dir = Some(setup.cache_dir.clone()).filter(|dir| !dir.as_os_str().is_empty());
        options.documents = crate::documents::options(self.documents);
        options.limits.page_bytes = self.max_page_bytes;
        options.limits.frontmatter_bytes = self.max_frontmatter_bytes;
        options.limits.frontmatter_depth = self.max_frontmatter_depth;
        let (style, own) = (&mut options.style, &self.style);
        style.folders.clone_from(&own.folders);
        style.created.clone_from(&own.created);
        style.updated.clone_from(&own.updated);
        style.source_type.clone_from(&own.source_type);
        style.required.clone_from(&own.required);
        style.language.clone_from(&own.language);
        options
    }
}

fn raw_dir() -> String {
    Options::default().raw_dir
}

fn max_page_bytes() -> u64 {
    Limits::default().page_bytes
}

fn max_frontmatter_bytes() -> usize {
    Limits::default().frontmatter_bytes
}

fn max_frontmatter_depth() -> usize {
    Limits::default().frontmatter_depth
}
