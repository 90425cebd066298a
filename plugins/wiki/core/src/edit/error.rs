use std::fmt;

use serde::{Deserialize, Serialize};

/// Why an operation was refused or failed. Nothing has changed, unless the code is
/// [`Code::TransactionDirty`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EditError {
    /// What sort of failure it is.
    #[serde(rename = "error")]
    pub code: Code,
    /// The cause, and what to do about it.
    pub message: String,
    /// The page at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slug: Option<String>,
    /// The other page, for an edge or a rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_slug: Option<String>,
}

/// The sorts of [`EditError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Code {
    /// No page has that name.
    NodeNotFound,
    /// A different page has that name.
    NodeAlreadyExists,
    /// A page has the new name.
    RenameTargetExists,
    /// The name cannot be a page's, a type's or a folder's.
    InvalidSlug,
    /// Several pages have that name; give a path.
    AmbiguousSlug,
    /// More matches than the limit.
    ResultTooLarge,
    /// Another writer held the lock for too long.
    LockTimeout,
    /// Something else changed a file meanwhile.
    ExternalModification,
    /// The write failed, and was taken back.
    TransactionRollback,
    /// The write failed, and could not be wholly taken back. The next writer tries again.
    TransactionDirty,
    /// There is no wiki there.
    WikiRootNotFound,
    /// The path would be over 240 characters.
    PathTooLong,
    /// An argument is wrong.
    InvalidArgument,
    /// The page's frontmatter is not valid YAML, so its fields cannot be edited.
    InvalidFrontmatter,
    /// The edit cannot be made without harming something else.
    UnsafeEdit,
}

impl fmt::Display for Code {
    /// As it is serialised, such as `NODE_NOT_FOUND`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl EditError {
    /// An error about no page in particular.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self {
            code,
            message: message.to_string(),
            slug: None,
            target_slug: None,
        }
    }

    pub(crate) fn about(self, slug: &str) -> Self {
        Self {
            slug: Some(slug.into()),
            ..self
        }
    }
}

pub(crate) type Result<T, E = EditError> = std::result::Result<T, E>;

pub(crate) fn refuse<T>(code: Code, message: impl fmt::Display) -> Result<T> {
    Err(EditError::new(code, message))
}
