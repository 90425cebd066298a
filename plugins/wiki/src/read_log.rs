//! What each caller has read of each page, so that an edit never replaces text that it has not seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_plugin_api::{Context, Object};
use pontoon_wiki_core::edit::{Change, Code, Done, Edit, EditError, Plan};
use pontoon_wiki_core::{Document, Heading, Page, Wiki, is_updated_field, sections};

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
    /// A command ends with its one call, so it cannot have read anything before.
    is_command: bool,
}

/// How much of a page one reply holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    Part,
    /// From one line to another.
    Lines(u32, u32),
    /// The first and the last of the replies that a long page takes.
    Start,
    End,
}

/// What one caller knows of one page.
struct Seen {
    version: Version,
    /// Set while it knows only these fields, from queries.
    only: Option<BTreeSet<Part>>,
    /// The body and the sections that it has been given whole, or has written.
    shown: Version,
    /// That of which it has read the start, and not yet the end.
    begun: Option<Version>,
    /// To know the page again after another program has moved it.
    title: String,
}

/// A hash of each part of a page that an edit can replace.
#[derive(Clone, Default, PartialEq, Eq)]
struct Version(BTreeMap<Part, u64>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Body,
    Field(String),
    /// By its heading, and how many before it have the same.
    Section(String, usize),
}

impl ReadLog {
    pub fn reader(&self, cx: &Context) -> Reader {
        Reader {
            log: self.clone(),
            is_command: cx.actor == "cli",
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
        let version = Version::of(page.text(), page.wiki());
        let mut log = self.log.0.lock();
        let pages = log.entry(caller.clone()).or_default();
        let seen = pages
            .entry(page.home_path())
            .or_insert_with(|| Seen::new(version.clone()));
        seen.title = page.title().into();
        if let Some(queried) = seen.only.take() {
            let known = std::mem::replace(&mut seen.version, version.clone());
            seen.version.take_over(queried, &known);
        }
        match extent {
            Extent::Whole => (seen.shown, seen.version) = (version.clone(), version),
            Extent::Start => seen.begun = Some(version),
            Extent::End if seen.begun.as_ref() == Some(&version) => {
                (seen.shown, seen.version) = (version.clone(), version)
            }
            Extent::Lines(first, last) => seen.note_lines(page, &version, first, last),
            Extent::End | Extent::Part => {}
        }
    }

    /// Notes that a query gave the caller these fields of a page, or said that it lacks them.
    pub fn note_fields(&self, page: Page<'_>, keys: &[&str]) {
        let Some(caller) = self
            .caller
            .as_ref()
            .filter(|_| !keys.is_empty() && !self.is_command)
        else {
            return;
        };
        let now = Version::of_fields(page.fields());
        let own = |key: &&str| {
            page.field_name(key.split('.').next().unwrap_or(key))
                .or(page.field_name(key))
                .unwrap_or(key)
                .to_owned()
        };
        let parts = Vec::from_iter(keys.iter().map(own).map(Part::Field));
        let mut log = self.log.0.lock();
        let pages = log.entry(caller.clone()).or_default();
        let seen = pages.entry(page.home_path()).or_insert_with(|| Seen {
            only: Some(BTreeSet::new()),
            ..Seen::new(Version::default())
        });
        seen.only.iter_mut().for_each(|it| it.extend(parts.clone()));
        seen.version.take_over(parts, &now);
    }

    /// Refuses a plan that replaces what has changed since the caller read it.
    pub fn check(&self, wiki: &Wiki, edit: &Edit, plan: &Plan) -> Result<(), EditError> {
        let path_of = |name: &str| Some(wiki.node(name).ok()?.home_path());
        let (path, replaces_body) = match (edit, &plan.done) {
            (Edit::UpdateNode(update), _) => (path_of(&update.slug), update.content.is_some()),
            (Edit::DeleteNode { slug, .. }, _) => (path_of(slug), true),
            (Edit::WritePage { path, .. }, _) => (Some(path.clone()), true),
            (Edit::EditPage(edit), Done::Edited { path, .. }) if edit.if_hash.is_none() => {
                (Some(path.clone()), false)
            }
            _ => return Ok(()),
        };
        let (Some(path), Some(caller)) = (path, &self.caller) else {
            return Ok(());
        };
        let log = self.log.0.lock();
        let seen = log.get(caller).and_then(|pages| {
            pages
                .get(&path)
                .or_else(|| before_a_move(pages, wiki, &path))
        });
        let (Some(page), Some(Transition { before, after, .. })) = (
            wiki.at_home_path(&path),
            Transition::of(&path, &plan.changes, wiki),
        ) else {
            return Ok(());
        };
        let small_edit = match edit {
            Edit::EditPage(edit) => Some(edit),
            _ => None,
        };
        if let Some(edit) = small_edit.filter(|it| it.content.is_some() && !self.is_command) {
            check_shown(page, edit.section.as_deref(), seen, &before)?;
        }
        let Some(Seen {
            version: seen,
            only,
            ..
        }) = seen
        else {
            return Ok(());
        };
        let is_replaced = |part: &Part| match part {
            Part::Body => replaces_body,
            // What `replace` changes in a field is there as the caller quoted it.
            Part::Field(_) => {
                small_edit.is_none_or(|it| !it.set.is_empty() || !it.unset.is_empty())
            }
            Part::Section(..) => false,
        };
        let is_lost = |part: &&Part| {
            is_replaced(part)
                && only.as_ref().is_none_or(|it| it.contains(part))
                && before.get(part) != after.get(part)
                && before.get(part) != seen.get(part)
        };
        let (what, again) = match before.parts_with(&after).into_iter().find(is_lost) {
            None => return Ok(()),
            Some(Part::Field(key)) if small_edit.is_some() => {
                (format!("`{key}`"), format!("its lines 1-{}", page.body().1))
            }
            Some(Part::Field(key)) => (format!("`{key}`"), "the whole page".into()),
            Some(_) => ("the text".into(), "the whole page".into()),
        };
        Err(outdated(&what, &path, &again))
    }

    /// Follows moved pages for every caller. This one knows what it wrote, as far as it knew the page.
    pub fn note_write(&self, changes: &[Change], wiki: &Wiki) {
        let mut log = self.log.0.lock();
        for (caller, pages) in log.iter_mut() {
            let touched = changes.iter().filter(|it| pages.contains_key(&it.path));
            for change in Vec::from_iter(touched) {
                let Some(moved) = Transition::of(&change.path, changes, wiki) else {
                    continue;
                };
                let Some(mut seen) = pages.remove(&change.path) else {
                    continue;
                };
                if Some(caller) == self.caller.as_ref() {
                    seen.version.follow(&moved.before, &moved.after);
                    seen.shown.follow(&moved.before, &moved.after);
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
                let mut seen = Seen::new(Version::of(&convert::text(bytes), wiki));
                seen.shown = seen.version.clone();
                (log.entry(caller.clone()).or_default()).insert(change.path.clone(), seen);
            }
        }
    }
}

/// Refuses to replace a section, or the body, that the caller has not been given as it is now.
fn check_shown(
    page: Page<'_>,
    section: Option<&str>,
    seen: Option<&Seen>,
    now: &Version,
) -> Result<(), EditError> {
    let found = section.and_then(|name| sections::named(page.headings(), name).first().copied());
    let (part, what, again) = match found {
        Some(at) => (
            Part::sections(page.headings()).swap_remove(at),
            format!("the section `{}`", page.headings()[at].text),
            "that section",
        ),
        None => (Part::Body, "the text".into(), "the whole page"),
    };
    match seen.and_then(|it| it.shown.get(&part)) {
        known if known == now.get(&part) => Ok(()),
        Some(_) => Err(outdated(&what, &page.home_path(), again)),
        None => {
            let message = format!(
                "`content` would replace {what} of {}, which you have not read; read {again} first, or use `append` or `replace`",
                page.home_path()
            );
            Err(EditError::new(Code::ExternalModification, message))
        }
    }
}

fn outdated(what: &str, path: &str, again: &str) -> EditError {
    let message = format!(
        "{what} of {path} has changed since you read it, so nothing was done; read {again} again, and redo the edit on what it says now"
    );
    EditError::new(Code::ExternalModification, message)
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
            only: None,
            shown: Version::default(),
            begun: None,
            title: String::new(),
        }
    }

    /// Takes over each part of `now` that lies wholly within these lines.
    fn note_lines(&mut self, page: Page<'_>, now: &Version, first: u32, last: u32) {
        let (headings, body_line) = (page.headings(), page.body().1);
        let is_to_the_end = last as usize >= page.text().trim_end().lines().count();
        let line_ends = Vec::from_iter(page.text().match_indices('\n').map(|it| it.0));
        let is_within = |at: usize| {
            let section = &page.text()[..sections::range(page.text(), headings, at).end];
            headings[at].line >= first
                && line_ends.partition_point(|end| *end < section.trim_end().len()) < last as usize
        };
        let parts = Part::sections(headings).into_iter().enumerate();
        let parts = parts.filter_map(|(at, part)| is_within(at).then_some(part));
        let parts = parts.chain((first <= body_line && is_to_the_end).then_some(Part::Body));
        (self.shown.0).extend(parts.filter_map(|part| Some((part.clone(), now.get(&part)?))));
        if first == 1 && (last + 1 >= body_line || is_to_the_end) {
            let is_field = |part: &Part| matches!(part, Part::Field(_));
            self.version.0.retain(|part, _| !is_field(part));
            self.version
                .0
                .extend(now.0.clone().into_iter().filter(|it| is_field(&it.0)));
        }
    }
}

impl Part {
    /// One for each heading.
    fn sections(headings: &[Heading]) -> Vec<Self> {
        let mut counts = HashMap::<&str, usize>::new();
        let section = |text| {
            let count = counts.entry(text).and_modify(|it| *it += 1).or_default();
            Self::Section(text.into(), *count)
        };
        headings
            .iter()
            .map(|it| it.text.as_str())
            .map(section)
            .collect()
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
    fn of(path: &str, changes: &'a [Change], wiki: &Wiki) -> Option<Self> {
        let version = |bytes: &Vec<u8>| Version::of(&convert::text(bytes), wiki);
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
    fn of(text: &str, wiki: &Wiki) -> Self {
        let Document {
            frontmatter,
            headings,
            ..
        } = Document::parse("", text, wiki.folder().layout, &wiki.options().limits);
        let body = text.get(frontmatter.body_start..).unwrap_or(text).trim();
        let mut version = Self::of_fields(frontmatter.to_json());
        let section = |(at, part)| {
            (
                part,
                hash(text[sections::range(text, &headings, at)].trim()),
            )
        };
        version.0.extend(
            Part::sections(&headings)
                .into_iter()
                .enumerate()
                .map(section),
        );
        version.0.insert(Part::Body, hash(body));
        version
    }

    fn of_fields(fields: Object) -> Self {
        // Every edit sets `updated`, and nobody's words are in it.
        let fields = fields.into_iter().filter(|(key, _)| !is_updated_field(key));
        Self(
            fields
                .map(|(key, value)| (Part::Field(key), hash(&value.to_string())))
                .collect(),
        )
    }

    /// Makes these parts what they are in another version.
    fn take_over(&mut self, parts: impl IntoIterator<Item = Part>, other: &Self) {
        for part in parts {
            self.0.remove(&part);
            self.0.extend(other.get(&part).map(|it| (part, it)));
        }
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
                self.take_over([part.clone()], after);
            }
        }
    }
}

fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(text)
}
