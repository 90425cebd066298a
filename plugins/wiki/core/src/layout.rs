use std::io;
use std::path::{Path, PathBuf};

use crate::exclusions::Exclusions;
use crate::scan::read_small;
use crate::{Error, Frontmatter, Options};

const HUBS: &[&str] = &[
    "index.md",
    "overview.md",
    "hot.md",
    "critical_facts.md",
    "quickstart.md",
];
const TYPED_FOLDERS: &[&str] = &[
    "concepts",
    "entities",
    "sources",
    "queries",
    "comparisons",
    "synthesis",
    "syntheses",
    "projects",
    "categories",
    "questions",
];

/// The tool or convention that a folder follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Open Knowledge Format 0.2.
    Okf,
    /// An Obsidian vault.
    Obsidian,
    /// A Logseq graph: `pages/` and `journals/`, with `key:: value` properties.
    Logseq,
    /// A Dendron workspace, whose wikilinks put the label first.
    Dendron,
    /// A Foam workspace.
    Foam,
    /// A Quartz site: `content/`.
    Quartz,
    /// A wiki kept by a language model, with hub pages and a folder for each type.
    LlmWiki,
    /// Any other folder.
    #[default]
    Generic,
}

impl Layout {
    /// Its name in the source protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Okf => "okf-v0.2",
            Self::Obsidian => "obsidian",
            Self::Logseq => "logseq",
            Self::Dendron => "dendron",
            Self::Foam => "foam",
            Self::Quartz => "quartz",
            Self::LlmWiki => "llmwiki-markdown",
            Self::Generic => "generic-markdown",
        }
    }
}

/// Where a wiki's pages are.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Folder {
    /// The folder that was named, made canonical. Nothing outside it is read.
    pub base: PathBuf,
    /// What page paths start from: `base`, or a child such as `wiki` or `content`.
    pub root: PathBuf,
    /// Its convention.
    pub layout: Layout,
}

impl Folder {
    /// Checks the folder and the options and finds the layout, without listing the pages.
    pub fn detect(path: &Path, options: &Options) -> Result<Self, Error> {
        let failed = |source: io::Error| Error::Folder {
            path: path.into(),
            source,
        };
        let base = path.canonicalize().map_err(failed)?;
        base.read_dir().map_err(failed)?;
        Exclusions::globs(&options.exclude)?;
        let (layout, child) = recognise(&base, options);
        let root = child.map_or_else(|| base.clone(), |child| base.join(child));
        Ok(Self { base, root, layout })
    }

    /// The folder's name, or its parent's where its own says nothing.
    pub fn name(&self) -> String {
        let parent = self.base.parent().filter(|_| self.base.ends_with("wiki"));
        let name = parent.and_then(Path::file_name).or(self.base.file_name());
        name.map_or_else(|| "wiki".into(), |name| name.to_string_lossy().into_owned())
    }

    /// The name of `root` within `base`, where they differ.
    pub(crate) fn child(&self) -> Option<&str> {
        self.root
            .file_name()
            .filter(|_| self.root != self.base)?
            .to_str()
    }
}

fn recognise(base: &Path, options: &Options) -> (Layout, Option<&'static str>) {
    let has = |name: &str| exists(base, name);
    let is_okf = read_small(base, "index.md").is_some_and(|text| {
        let version = Frontmatter::parse(&text, &options.limits);
        version.text("okf_version") == Some("0.2")
    });
    let recommends_foam =
        || read_small(base, ".vscode/extensions.json").is_some_and(|text| text.contains("foam"));
    let quartz = ["ts", "js", "yaml", "yml"]
        .iter()
        .any(|end| has(&format!("quartz.config.{end}")));
    if is_okf {
        (Layout::Okf, None)
    } else if has(".obsidian") {
        (Layout::Obsidian, None)
    } else if has("logseq/config.edn") || (has("pages") && has("journals")) {
        (Layout::Logseq, None)
    } else if has("dendron.yml") {
        (Layout::Dendron, None)
    } else if has(".foam") || recommends_foam() {
        (Layout::Foam, None)
    } else if quartz && is_folder(&base.join("content")) {
        (Layout::Quartz, Some("content"))
    } else {
        recognise_llm_wiki(base, options)
    }
}

fn recognise_llm_wiki(base: &Path, options: &Options) -> (Layout, Option<&'static str>) {
    let any = |folder: &Path, names: &[&str]| names.iter().any(|name| exists(folder, name));
    if exists(base, ".wiki-compiler.json") && !is_folder(&base.join("wiki"))
        || (exists(base, "hot.md") && any(base, &["index.md", "overview.md"]))
        // `sources/` alone may be the raw material of a `wiki/` beside it.
        || (any(base, HUBS) && TYPED_FOLDERS.iter().any(|name| {
            exists(base, name) && (*name != "sources" || !is_folder(&base.join("wiki")))
        }))
    {
        return (Layout::LlmWiki, None);
    }
    let beside = any(base, &["index.md", "log.md", ".wiki-compiler.json"])
        || (!options.raw_dir.is_empty() && exists(base, &options.raw_dir));
    let child = ["wiki", "openwiki"].into_iter().find(|child| {
        let child = base.join(child);
        let signs = || {
            any(&child, HUBS) || any(&child, TYPED_FOLDERS) || exists(&child, ".wiki-compiler.json")
        };
        is_folder(&child) && (beside || signs())
    });
    (
        if child.is_some() {
            Layout::LlmWiki
        } else {
            Layout::Generic
        },
        child,
    )
}

fn exists(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
