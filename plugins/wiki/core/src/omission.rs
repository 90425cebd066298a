//! The one place that decides which files are left out of a wiki, and counts them.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::edit::STATE;
use crate::exclusions::Exclusions;
use crate::paths::{extension, file_name, folders_above, is_markdown, is_under};
use crate::walk::{Entry, is_folder, walk};
use crate::{DocumentOptions, Error, Folder, Layout, Options, ProblemKind, Wiki, gitignore};

const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", "__pycache__"];
/// People keep notes under these names too, so the name alone leaves nothing out.
const BUILD_FOLDERS: &[&str] = &["build", "dist"];
const LOGSEQ_BACKUPS: &[&str] = &["logseq/bak", "logseq/version-files"];
/// What counts among the pages though it lies beside their folder.
pub(crate) const HUBS_BESIDE: [&str; 3] = ["index.md", "log.md", "overview.md"];

/// Notes that are written in something else than plain Markdown, or named so.
const OTHER_FORMATS: &[&str] = &["mdx", "qmd", "rmd", "mdown", "mkd", "mkdn", "org"];

/// Why a note is not a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Omission {
    /// Its name, or that of a folder above it, starts with a dot.
    Hidden,
    /// It is in `node_modules` or `__pycache__`.
    Dependency,
    /// It is in a `build` or `dist` folder that Git ignores.
    BuildOutput,
    /// The options exclude it, or the vault's own settings do.
    Excluded,
    /// It is in the folder of raw sources.
    RawSource,
    /// The layout keeps its pages elsewhere.
    OutsideLayout,
    /// It is over the page limit.
    TooLarge,
    /// It is a symbolic link, which counts as one whatever it leads to.
    Symlink,
    /// It cannot be read, or is not text. A folder that cannot be listed counts as one.
    Unreadable,
    /// Its extension is `.mdx`, `.org` or the like.
    OtherFormat,
}

impl Omission {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hidden => "hidden",
            Self::Dependency => "dependency",
            Self::BuildOutput => "build-output",
            Self::Excluded => "excluded",
            Self::RawSource => "raw-source",
            Self::OutsideLayout => "outside-layout",
            Self::TooLarge => "too-large",
            Self::Symlink => "symlink",
            Self::Unreadable => "unreadable",
            Self::OtherFormat => "other-format",
        }
    }
}

impl Wiki {
    /// How many notes are not pages, for each reason that has any.
    ///
    /// Each call lists the folders that are left out. They can be far larger than the wiki, so a
    /// refresh never enters them.
    pub fn omissions(&self) -> Result<BTreeMap<Omission, usize>, Error> {
        let filter = Filter::load(&self.folder, &self.options)?;
        let mut reasons = filter.omitted(&self.folder.root, "");
        if self.folder.child().is_some() {
            reasons.extend(filter.omitted(&self.folder.base, "../"));
        }
        reasons.extend(self.skipped().iter().map(|(_, it)| match it.kind {
            ProblemKind::TooLarge => Omission::TooLarge,
            ProblemKind::Symlink => Omission::Symlink,
            _ => Omission::Unreadable,
        }));
        let mut counts = BTreeMap::new();
        for reason in reasons {
            *counts.entry(reason).or_default() += 1;
        }
        Ok(counts)
    }
}

/// Judges paths from the root of the pages. One beside the root starts with `../`.
pub(crate) struct Filter {
    folder: Folder,
    raw: String,
    documents: DocumentOptions,
    exclusions: Exclusions,
    /// `pages/` and `journals/` alone suggest Logseq's syntax, but do not prove that the other
    /// folders hold no notes.
    has_logseq_config: bool,
}

impl Filter {
    pub fn load(folder: &Folder, options: &Options) -> Result<Self, Error> {
        let config = folder.base.join("logseq/config.edn");
        Ok(Self {
            folder: folder.clone(),
            raw: options.raw_name().into(),
            documents: options.documents.clone(),
            exclusions: Exclusions::load(folder, options)?,
            has_logseq_config: folder.layout == Layout::Logseq && config.symlink_metadata().is_ok(),
        })
    }

    /// Why this entry is not even listed, given that its folder is.
    pub fn hides(&self, path: &str, is_folder: bool) -> Option<Omission> {
        let (name, Folder { base, root, layout }) = (file_name(path), &self.folder);
        let beside = path.strip_prefix("../");
        let place = || beside.map_or_else(|| root.join(path), |rest| base.join(rest));
        let is_ignored = || gitignore::ignores_notes_in(base, &place());
        if name.starts_with('.') {
            Some(Omission::Hidden)
        } else if self.exclusions.covers(beside.unwrap_or(path), is_folder) {
            Some(Omission::Excluded)
        } else if DEPENDENCY_FOLDERS.contains(&name) {
            Some(Omission::Dependency)
        } else if is_folder && BUILD_FOLDERS.contains(&name) && is_ignored() {
            Some(Omission::BuildOutput)
        } else {
            let is_backup = *layout == Layout::Logseq && LOGSEQ_BACKUPS.contains(&path);
            is_backup.then_some(Omission::OutsideLayout)
        }
    }

    /// Whether a file at this path is listed.
    pub fn lists(&self, path: &str) -> bool {
        let mut folders = folders_above(path).filter(|folder| *folder != "..");
        self.hides(path, false).is_none() && folders.all(|it| self.hides(it, true).is_none())
    }

    /// Whether a file that is listed is a page.
    pub fn is_page(&self, path: &str) -> bool {
        is_markdown(path) && self.misplaces(path).is_none()
    }

    fn misplaces(&self, path: &str) -> Option<Omission> {
        let beside = path.strip_prefix("../");
        let is_in = |folder: &str| is_under(beside.unwrap_or(path), folder);
        let is_in_place = match beside {
            Some(name) => self.folder.layout == Layout::LlmWiki && HUBS_BESIDE.contains(&name),
            None => !self.has_logseq_config || is_in("pages") || is_in("journals"),
        };
        if is_in(&self.raw) {
            Some(Omission::RawSource)
        } else {
            (!is_in_place).then_some(Omission::OutsideLayout)
        }
    }

    /// The reason for each note under `folder` that a scan passes over without reporting it.
    fn omitted(&self, folder: &Path, prefix: &str) -> Vec<Omission> {
        let root = self.folder.child().map(|child| format!("../{child}"));
        let may_hold_notes = move |path: &str, _| {
            // macOS keeps a file's attributes in `._NAME` on foreign disks.
            let name = file_name(path);
            ![".git", STATE].contains(&name)
                && !name.starts_with("._")
                && Some(path) != root.as_deref()
        };
        let (mut hidden_folders, mut reasons) = (HashMap::new(), Vec::new());
        for Entry { path, found } in walk(folder, prefix, may_hold_notes) {
            let Ok(entry) = found else { continue };
            let inherited = path
                .rsplit_once('/')
                .and_then(|(parent, _)| hidden_folders.get(parent));
            let hidden = inherited
                .copied()
                .or_else(|| self.hides(&path, is_folder(&entry)));
            if is_folder(&entry) {
                hidden_folders.extend(hidden.map(|reason| (path, reason)));
            } else if self.documents.searched
                && self.documents.covers(&path)
                && !self.is_page(&path)
            {
                let is_beside =
                    path.starts_with("../") && self.misplaces(&path) != Some(Omission::RawSource);
                reasons.extend(hidden.or(is_beside.then_some(Omission::OutsideLayout)));
            } else if is_markdown(&path) {
                let is_reported = entry.path_is_symlink() && !path.starts_with("../");
                reasons.extend(hidden.or_else(|| self.misplaces(&path).filter(|_| !is_reported)));
            } else if is_other_format(&path) {
                reasons.push(
                    hidden
                        .or(self.misplaces(&path))
                        .unwrap_or(Omission::OtherFormat),
                );
            }
        }
        reasons
    }
}

fn is_other_format(path: &str) -> bool {
    OTHER_FORMATS
        .iter()
        .any(|it| it.eq_ignore_ascii_case(extension(path)))
}
