//! A transaction on disk: one line of JSON, then each file's bytes before and after, end to end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::edit::Change;

/// Users keep these files. Fields may be added; any other change needs a new number and a reader for the old.
const FORMAT: u32 = 1;
const LONGEST_HEADER: u64 = 64 << 20;
pub(super) const FILE_NAME: &str = "record";

/// Hashed, since the journal may be synced to others.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let id = std::fs::read("/etc/machine-id")
        .ok()
        .filter(|id| !id.is_empty());
    let name = || Some(std::process::Command::new("hostname").output().ok()?.stdout);
    format!(
        "{:016x}",
        xxhash_rust::xxh3::xxh3_64(&id.or_else(name).unwrap_or_default())
    )
});

/// What the history says about a change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Label {
    /// Such as `rename_node tea chai`.
    pub operation: String,
    /// Who made it.
    pub actor: String,
    /// Changes that share one are undone together. Empty for none.
    pub run: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    pub format: u32,
    pub id: String,
    /// RFC 3339.
    pub time: String,
    pub machine: String,
    #[serde(flatten)]
    pub label: Label,
    /// The records that this one reverses.
    pub undoes: Vec<String>,
    pub made_folders: Vec<String>,
    pub files: Vec<FileNote>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FileNote {
    pub path: String,
    /// Lengths; none for no file.
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub mode: Option<u32>,
    /// The path of the file that this one continues, where that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
}

pub(super) struct Record {
    pub header: Header,
    /// In the order of the header's `files`.
    pub changes: Vec<Change>,
}

impl Label {
    /// A label with no run.
    pub fn new(operation: impl Into<String>, actor: impl Into<String>) -> Self {
        Self {
            operation: operation.into(),
            actor: actor.into(),
            run: String::new(),
        }
    }
}

impl Header {
    pub fn is_local(&self) -> bool {
        self.machine == *MACHINE
    }

    pub fn read(path: &Path) -> io::Result<(Self, impl Read + use<>)> {
        let (mut file, mut line) = (BufReader::new(File::open(path)?), Vec::new());
        (&mut file)
            .take(LONGEST_HEADER)
            .read_until(b'\n', &mut line)?;
        let header: Self = serde_json::from_slice(&line)?;
        if header.format != FORMAT {
            return Err(io::Error::other("a later Pontoon wrote it"));
        }
        Ok((header, file))
    }
}

impl Record {
    /// The changes are put into the order in which they are made: new files, changed ones, removals.
    /// So at no moment is a page that moves missing, or a link ahead of its page.
    pub fn new(label: &Label, mut changes: Vec<Change>) -> Self {
        let added: Vec<_> = changes
            .iter()
            .filter(|it| it.before.is_none())
            .map(|it| it.path.to_lowercase())
            .collect();
        changes.sort_by_cached_key(|change| match (&change.before, &change.after) {
            // Where case does not count, the old name must go before the new can come.
            (_, None) if added.contains(&change.path.to_lowercase()) => 0,
            (None, _) => 1,
            (_, Some(_)) => 2,
            (_, None) => 3,
        });
        let note = |change: &Change| FileNote {
            path: change.path.clone(),
            before: change.before.as_ref().map(Vec::len),
            after: change.after.as_ref().map(Vec::len),
            mode: None,
            moved_from: change.moved_from.clone(),
        };
        let header = Header {
            format: FORMAT,
            time: format!("{:.3}", jiff::Timestamp::now()),
            machine: MACHINE.clone(),
            label: label.clone(),
            files: changes.iter().map(note).collect(),
            ..Header::default()
        };
        Self { header, changes }
    }

    /// None if the journal folder has no record, and so never touched the wiki.
    pub fn header_in(journal: &Path) -> Option<io::Result<Header>> {
        let path = journal.join(FILE_NAME);
        path.is_file()
            .then(|| Header::read(&path).map(|(header, _)| header))
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let (header, mut rest) = Header::read(path)?;
        let mut take = |length: Option<usize>| {
            let Some(length) = length else {
                return Ok(None);
            };
            let mut bytes = Vec::new();
            let is_whole = (&mut rest).take(length as u64).read_to_end(&mut bytes)? == length;
            if is_whole {
                Ok(Some(bytes))
            } else {
                Err(io::Error::from(io::ErrorKind::UnexpectedEof))
            }
        };
        let change = |note: &FileNote| {
            Ok(Change {
                path: note.path.clone(),
                before: take(note.before)?,
                after: take(note.after)?,
                moved_from: None,
            })
        };
        let changes = header.files.iter().map(change).collect::<io::Result<_>>()?;
        Ok(Self { header, changes })
    }

    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&self.header)?;
        bytes.push(b'\n');
        self.changes
            .iter()
            .flat_map(|it| [&it.before, &it.after])
            .flatten()
            .for_each(|part| bytes.extend(part));
        Ok(bytes)
    }
}
