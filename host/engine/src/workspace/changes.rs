//! What a run did to the files of a Git workspace.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::snapshots::Difference;

/// A run's record holds this much. [`Engine::run_diff`](crate::Engine::run_diff) gives it all.
const DIFF_BYTES: usize = 64 << 10;
const MOST_FILES: usize = 1000;
/// In a message.
const MOST_NAMED: usize = 20;

/// It is stored as JSON, so fields may be added but never changed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub status: ChangeStatus,
    /// The top of the user's working tree, from which the paths start.
    pub root: String,
    /// Where the changed files are, while they are unapplied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub file_count: usize,
    pub files: Vec<ChangedFile>,
    pub diff: String,
    /// The diff is cut, or lacks the content of a file that is not UTF-8 text.
    pub abridged: bool,
    /// The refs in the worktree's own repository, such as a stash, that hold work which its files may lack.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    /// Nothing was changed.
    #[default]
    None,
    /// They were made in the workspace itself.
    Written,
    Unapplied,
    Applied,
    Discarded,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub change: String,
}

impl ChangeStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Written => "written",
            Self::Unapplied => "unapplied",
            Self::Applied => "applied",
            Self::Discarded => "discarded",
        }
    }
}

impl Changes {
    /// `patch` is for reading, and `whole` for `git apply`.
    pub(super) fn new(differences: &[Difference], patch: &[u8], whole: &[u8]) -> Self {
        let file = |it: &Difference| ChangedFile {
            path: it.path.to_string_lossy().into_owned(),
            change: match (&it.old, &it.new) {
                (None, _) => "added".into(),
                (_, None) => "deleted".into(),
                _ => "modified".into(),
            },
        };
        let end = match patch.get(..DIFF_BYTES) {
            Some(start) => memchr::memrchr(b'\n', start).map_or(0, |at| at + 1),
            None => patch.len(),
        };
        let diff = String::from_utf8_lossy(&patch[..end]).into_owned();
        Self {
            file_count: differences.len(),
            files: differences.iter().take(MOST_FILES).map(file).collect(),
            abridged: diff.as_bytes() != whole,
            diff,
            ..Self::default()
        }
    }

    /// As in `a.rs (modified), b.rs (added)`.
    pub fn summary(&self) -> String {
        let files = self
            .files
            .iter()
            .map(|it| format!("{} ({})", it.path, it.change));
        match self.file_count {
            0 if !self.set_aside.is_empty() => format!("work in {}", named(self.set_aside.iter())),
            count => named_of(files, count),
        }
    }
}

/// The first few, and how many more.
pub(super) fn named(names: impl ExactSizeIterator<Item = impl Display>) -> String {
    let count = names.len();
    named_of(names, count)
}

fn named_of(names: impl Iterator<Item = impl Display>, count: usize) -> String {
    let first = Vec::from_iter(names.take(MOST_NAMED).map(|it| it.to_string())).join(", ");
    match count.saturating_sub(MOST_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
