//! Lists a wiki's files and reads them, without following symbolic links.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::omission::{Filter, HUBS_BESIDE};
use crate::walk::{Entry, walk};
use crate::{Error, Folder, Options, Problem, ProblemKind, decode};

const SYMLINK: &str = "symbolic links are not followed";
const SECOND: i64 = 1_000_000_000;

/// What changes when a file does. Times are in nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    /// The bytes of its text, which for a document has little to do with its size.
    pub length: u64,
    pub modified: i64,
    pub changed: i64,
    pub inode: u64,
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        let modified = found.modified().map_or(0, nanoseconds);
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (
                found
                    .ctime()
                    .saturating_mul(SECOND)
                    .saturating_add(found.ctime_nsec()),
                found.ino(),
            )
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Self {
            size: found.len(),
            length: found.len(),
            modified,
            changed,
            inode,
        }
    }

    /// File times advance in ticks, so a second write in the same tick would leave this stamp.
    pub fn is_fresh(&self) -> bool {
        let tick = if self.changed % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 50
        };
        nanoseconds(SystemTime::now()).abs_diff(self.changed) < tick.unsigned_abs()
    }
}

fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos().try_into().unwrap_or(i64::MAX))
}

/// The files of a wiki, each list sorted by path.
#[derive(Default)]
pub(crate) struct Listing {
    pub pages: Vec<(String, Stamp)>,
    pub attachments: Vec<String>,
    pub problems: Vec<(String, Problem)>,
}

impl Listing {
    fn join(mut self, other: Self) -> Self {
        self.pages.extend(other.pages);
        self.attachments.extend(other.attachments);
        self.problems.extend(other.problems);
        self
    }

    fn report(&mut self, path: String, kind: ProblemKind, message: impl ToString) {
        self.problems
            .push((path, Problem::new(kind, None, message)));
    }
}

pub(crate) fn scan(folder: &Folder, options: &Options) -> Result<Listing, Error> {
    let walk = Walk {
        folder,
        options,
        filter: Arc::new(Filter::load(folder, options)?),
    };
    let failed = |source| Error::Folder {
        path: folder.base.clone(),
        source,
    };
    let mut listing = walk.list(&folder.root, "").map_err(failed)?;
    for name in HUBS_BESIDE.iter().filter(|_| folder.child().is_some()) {
        let path = format!("../{name}");
        if !walk.filter.is_page(&path) || walk.filter.hides(&path, false).is_some() {
            continue;
        }
        match folder.base.join(name).symlink_metadata() {
            Ok(found) if found.is_symlink() => listing.report(path, ProblemKind::Symlink, SYMLINK),
            Ok(found) if !found.is_file() => {}
            found => walk.add_page(&mut listing, path, found),
        }
    }
    listing.attachments.extend(walk.sources_beside());
    listing.pages.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    listing.attachments.sort_unstable();
    listing.problems.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(listing)
}

/// Whether a file made at `path` would be listed as a page, or else as an attachment.
pub(crate) fn would_list(folder: &Folder, options: &Options, path: &str, as_page: bool) -> bool {
    Filter::load(folder, options).is_ok_and(|filter| {
        filter.is_page(path) == as_page && !path.starts_with("../") && filter.lists(path)
    })
}

struct Walk<'a> {
    folder: &'a Folder,
    options: &'a Options,
    filter: Arc<Filter>,
}

impl Walk<'_> {
    fn list(&self, folder: &Path, prefix: &str) -> io::Result<Listing> {
        let filter = self.filter.clone();
        let keeps = move |path: &str, is_folder| filter.hides(path, is_folder).is_none();
        let mut entries = Vec::from_iter(walk(folder, prefix, keeps));
        // Only the failure to list the folder itself has no name.
        if let Some(top) = entries.iter().position(|entry| entry.path == prefix) {
            entries.swap_remove(top).found?;
        }
        let visit = |listing, entry| self.visit(listing, entry);
        let parts = entries
            .into_par_iter()
            .with_min_len(16)
            .fold(Listing::default, visit);
        Ok(parts.reduce(Listing::default, Listing::join))
    }

    /// The files of a raw folder that is beside the pages, since links reach them there too.
    fn sources_beside(&self) -> Vec<String> {
        let (root, raw) = (&self.folder.root, self.options.raw_name());
        let is_beside = |place: &PathBuf| !place.starts_with(root) && !root.starts_with(place);
        let place = self.folder.locate(raw).filter(is_beside);
        place
            .filter(|_| !self.folder.excludes(raw, self.options))
            .and_then(|place| self.list(&place, &format!("../{raw}/")).ok())
            .map_or_else(Vec::new, |listing| listing.attachments)
    }

    fn visit(&self, mut listing: Listing, Entry { path, found }: Entry) -> Listing {
        let unreadable = ProblemKind::Unreadable;
        let within = |place: &Path| {
            place
                .strip_prefix(&self.folder.base)
                .map(|it| it.to_str().is_some())
        };
        match found.map(|entry| (entry.file_type(), entry)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => listing.report(path, unreadable, error),
            Ok((Some(kind), _)) if kind.is_dir() => {}
            Ok((_, entry)) if within(entry.path()) == Ok(false) => {
                listing.report(path, unreadable, "its name is not Unicode; rename it")
            }
            Ok((Some(kind), _)) if kind.is_symlink() => {
                listing.report(path, ProblemKind::Symlink, SYMLINK)
            }
            Ok(_) if !self.filter.is_page(&path) => listing.attachments.push(path),
            Ok((Some(kind), entry)) if kind.is_file() => {
                self.add_page(&mut listing, path, entry.path().symlink_metadata())
            }
            Ok(_) => listing.report(path, unreadable, "it is not a regular file"),
        }
        listing
    }

    fn add_page(&self, listing: &mut Listing, path: String, found: io::Result<Metadata>) {
        let limit = page_limit(self.options);
        match found {
            Ok(found) if found.len() > limit => {
                let message = format!(
                    "it is over the page limit of {limit} bytes; split it or raise the limit"
                );
                listing.report(path, ProblemKind::TooLarge, message);
            }
            Ok(found) => listing.pages.push((path, Stamp::of(&found))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => listing.report(path, ProblemKind::Unreadable, error),
        }
    }
}

pub(crate) fn page_limit(options: &Options) -> u64 {
    options.limits.page_bytes.min(1 << 30)
}

/// Reads a regular file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // Since it was listed, the file may have been replaced by a link or a pipe.
    #[cfg(unix)]
    let file = {
        use rustix::fs::{Mode, OFlags, open};
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        fs::File::from(open(path, flags, Mode::empty())?)
    };
    #[cfg(not(unix))]
    let file = fs::File::open(path)?;
    let found = file.metadata()?;
    if !found.is_file() || found.len() > limit {
        return Err(io::Error::other(
            "it is not a regular file within the size limit",
        ));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a settings file under a canonical folder, unless a link leads to it.
pub(crate) fn read_small(folder: &Path, name: &str) -> Option<String> {
    let path = name
        .split('/')
        .fold(folder.to_owned(), |path, part| path.join(part));
    let direct = path.canonicalize().ok().filter(|real| *real == path)?;
    Some(decode(read(&direct, 16 << 20).ok()?)?.text)
}
