//! What each caller has read of each page, so that an edit never replaces text that it has not seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_plugin_api::Context;
use pontoon_wiki_core::edit::{Change, Code, Edit, EditError, Plan};
use pontoon_wiki_core::{Frontmatter, Limits, Page, Wiki};

use crate::convert;

/// The reads of one wiki, by caller and then by path from the wiki's home.
#[derive(Clone, Default)]
pub(crate) struct ReadLog(Arc<Mutex<HashMap<Caller, HashMap<String, Seen>>>>);

/// What an agent reads for a caller is not what the caller has read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Caller {
    name: String,
    run: String,
    is_callback: bool,
}

/// One caller's access to a [`ReadLog`].
#[derive(Clone)]
pub(crate) struct Reader {
    log: ReadLog,
    /// None for a caller who cannot write, and so can lose nothing.
    caller: Option<Caller>,
}

/// How much of a page one reply holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    Part,
    /// The first and the last of the replies that a long page takes.
    Start,
    End,
}

/// What one caller knows of one page.
struct Seen {
    version: Version,
    /// That of which it has read the start, and not yet the end.
    begun: Option<Version>,
    /// To know the page again after another program has moved it.
    title: String,
}

/// A hash of each part of a page that an edit can replace.
#[derive(Clone, PartialEq, Eq)]
struct Version(BTreeMap<Part, u64>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Body,
    Field(String),
}

impl ReadLog {
    pub fn reader(&self, cx: &Context) -> Reader {
        Reader {
            log: self.clone(),
            caller: cx.rights.write.then(|| Caller {
                name: cx.caller.clone(),
                run: cx.run_id.clone(),
                is_callback: cx.depth > 0,
            }),
        }
    }

    pub fn end_run(&self, run: &str) {
        (self.0.lock()).retain(|caller, _| run.is_empty() || caller.run != run);
    }
}

impl Reader {
    /// Notes that the caller was given a page. A part of it does not make up for an outdated read,
    /// since what is new may be in the rest.
    pub fn note_read(&self, page: Page<'_>, extent: Extent) {
        let Some(caller) = &self.caller else { return };
        let version = Version::of(page.text(), &page.wiki().options().limits);
        let mut log = self.log.0.lock();
        let pages = log.entry(caller.clone()).or_default();
        let seen = pages
            .entry(page.home_path())
            .or_insert_with(|| Seen::new(version.clone()));
        seen.title = page.title().into();
        match extent {
            Extent::Whole => seen.version = version,
            Extent::Start => seen.begun = Some(version),
            Extent::End if seen.begun.as_ref() == Some(&version) => seen.version = version,
            Extent::End | Extent::Part => {}
        }
    }

    /// Refuses a plan that replaces what has changed since the caller read it.
    pub fn check(&self, wiki: &Wiki, edit: &Edit, plan: &Plan) -> Result<(), EditError> {
        let path_of = |name: &str| Some(wiki.node(name).ok()?.home_path());
        let (path, replaces_body) = match edit {
            Edit::UpdateNode(update) => (path_of(&update.slug), update.content.is_some()),
            Edit::DeleteNode { slug, .. } => (path_of(slug), true),
            Edit::WritePage { path, .. } => (Some(path.clone()), true),
            _ => return Ok(()),
        };
        let (Some(path), Some(caller)) = (path, &self.caller) else {
            return Ok(());
        };
        let log = self.log.0.lock();
        let seen = log.get(caller).and_then(|pages| {
            let seen = pages
                .get(&path)
                .or_else(|| before_a_move(pages, wiki, &path));
            seen.map(|it| &it.version)
        });
        let changed = Transition::of(&path, &plan.changes, &wiki.options().limits);
        let Some((seen, Transition { before, after, .. })) = seen.zip(changed) else {
            return Ok(());
        };
        let is_lost = |part: &&Part| {
            (replaces_body || **part != Part::Body)
                && before.get(part) != after.get(part)
                && before.get(part) != seen.get(part)
        };
        let what = match before.parts_with(&after).into_iter().find(is_lost) {
            None => return Ok(()),
            Some(Part::Body) => "the text".into(),
            Some(Part::Field(key)) => format!("`{key}`"),
        };
        let message = format!(
            "{what} of {path} has changed since you read it, so nothing was done; read the whole page again, and redo the edit on what it says now"
        );
        Err(EditError::new(Code::ExternalModification, message))
    }

    /// Follows moved pages for every caller. This one knows what it wrote, as far as it knew the page.
    pub fn note_write(&self, changes: &[Change], limits: &Limits) {
        let mut log = self.log.0.lock();
        for (caller, pages) in log.iter_mut() {
            let touched = changes.iter().filter(|it| pages.contains_key(&it.path));
            for change in Vec::from_iter(touched) {
                let Some(moved) = Transition::of(&change.path, changes, limits) else {
                    continue;
                };
                let Some(mut seen) = pages.remove(&change.path) else {
                    continue;
                };
                if Some(caller) == self.caller.as_ref() {
                    seen.version.follow(&moved.before, &moved.after);
                }
                pages.insert(moved.path.into(), seen);
            }
        }
        let is_new = |it: &&Change| it.before.is_none() && it.moved_from.is_none();
        for (change, caller) in changes
            .iter()
            .filter(is_new)
            .zip(self.caller.iter().cycle())
        {
            if let Some(bytes) = change
                .after
                .as_ref()
                .filter(|_| change.path.ends_with(".md"))
            {
                let seen = Seen::new(Version::of(&convert::text(bytes), limits));
                (log.entry(caller.clone()).or_default()).insert(change.path.clone(), seen);
            }
        }
    }
}

/// The read of a page that is gone, and that had the file name or the title of the one at `path`.
fn before_a_move<'a>(
    pages: &'a HashMap<String, Seen>,
    wiki: &Wiki,
    path: &str,
) -> Option<&'a Seen> {
    let page = wiki.at_home_path(path)?;
    let is_it = |(old, seen): &(&String, &Seen)| {
        (old.rsplit('/').next() == path.rsplit('/').next() || seen.title == page.title())
            && !wiki.folder().home().join(old).exists()
    };
    pages.iter().find(is_it).map(|(_, seen)| seen)
}

impl Seen {
    fn new(version: Version) -> Self {
        Self {
            version,
            begun: None,
            title: String::new(),
        }
    }
}

/// What some changes make of one existing file.
struct Transition<'a> {
    before: Version,
    /// Without parts, if it is deleted.
    after: Version,
    /// Where it ends up.
    path: &'a str,
}

impl<'a> Transition<'a> {
    fn of(path: &str, changes: &'a [Change], limits: &Limits) -> Option<Self> {
        let version = |bytes: &Vec<u8>| Version::of(&convert::text(bytes), limits);
        let old = changes.iter().find(|it| it.path == path)?;
        let is_moved = |change: &&Change| change.moved_from.as_deref() == Some(path);
        let new = changes.iter().find(is_moved).unwrap_or(old);
        Some(Self {
            before: version(old.before.as_ref()?),
            after: new.after.as_ref().map_or(Version(BTreeMap::new()), version),
            path: &new.path,
        })
    }
}

impl Version {
    fn of(text: &str, limits: &Limits) -> Self {
        let hash = |text: &str| BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let frontmatter = Frontmatter::parse(text, limits);
        let body = text.get(frontmatter.body_start..).unwrap_or(text).trim();
        // Every edit sets `updated`, and nobody's words are in it.
        let fields = frontmatter.to_json().into_iter();
        let fields = fields
            .filter(|(key, _)| key != "updated")
            .map(|(key, value)| (Part::Field(key), hash(&value.to_string())));
        Self(fields.chain([(Part::Body, hash(body))]).collect())
    }

    fn get(&self, part: &Part) -> Option<u64> {
        self.0.get(part).copied()
    }

    fn parts_with<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a Part> {
        self.0.keys().chain(other.0.keys()).collect()
    }

    /// Takes over the new hash of each part that was up to date.
    fn follow(&mut self, before: &Self, after: &Self) {
        for part in before.parts_with(after) {
            if self.get(part) == before.get(part) {
                self.0.remove(part);
                self.0.extend(after.get(part).map(|it| (part.clone(), it)));
            }
        }
    }
}
