use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Why a whole wiki could not be opened or searched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder is missing, unreadable or not a folder.
    #[error("cannot read the wiki folder {}: {source}", path.display())]
    Folder {
        /// The folder, as it was given.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// An exclusion is not a valid glob.
    #[error("bad `exclude` pattern: {0}")]
    Exclude(String),
    /// An Obsidian vault's own exclusions cannot be read, so nothing is served.
    #[error("it is unknown which files the vault excludes, because {0}; mend that file")]
    VaultSettings(String),
    /// The query is past a limit.
    #[error("the query is longer than the limit of {0} bytes")]
    QueryTooLong(usize),
    /// The query is not a valid regular expression, or spans lines.
    #[error("bad pattern: {0}")]
    Pattern(String),
    /// The search index could not be built or read.
    #[error("the search index failed: {0}")]
    Index(String),
}

impl Error {
    pub(crate) fn index(cause: impl ToString) -> Self {
        Self::Index(cause.to_string())
    }
}

/// Something wrong with one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// What sort it is.
    pub kind: ProblemKind,
    /// Where in the file, counted from 1.
    pub line: Option<u32>,
    /// The cause, in words.
    pub message: String,
}

/// The sorts of [`Problem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ProblemKind {
    /// The file or folder could not be read, or is not text. It is left out.
    Unreadable,
    /// The file is over the page limit. It is left out.
    TooLarge,
    /// The entry is a symbolic link. It is left out.
    Symlink,
    /// The file is not UTF-8, and was decoded as the message says.
    Encoding,
    /// The frontmatter is not valid YAML or is past a limit. Its readable fields are kept.
    InvalidFrontmatter,
    /// The frontmatter never closes, so the whole file is body.
    UnclosedFrontmatter,
    /// A frontmatter key appears twice. The last value counts.
    DuplicateKey,
    /// Another page has this page's `id`, so this one goes by its path.
    DuplicateId,
    /// A wikilink closes on the line after it opens, and so is not a link.
    SplitLink,
}

impl Problem {
    pub(crate) fn new(kind: ProblemKind, line: Option<u32>, message: impl ToString) -> Self {
        Self {
            kind,
            line,
            message: message.to_string(),
        }
    }
}
