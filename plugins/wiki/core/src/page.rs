use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use pontoon_words::Rewritten;

use crate::index::{Outline, Parsed, Record, Shard};
use crate::parse::Properties;
use crate::paths::without_extension;
use crate::{Frontmatter, Heading, Link, Meta, Names, Resolution, Visibility, Wiki};

const SUMMARY_CHARS: usize = 360;

/// What a page is to its wiki. The order is the order in which to read them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// `hot.md`: what matters now.
    Hot,
    /// `index.md` or `quickstart.md`: the catalogue.
    Index,
    /// `overview.md`.
    Overview,
    /// Any other page.
    Topic,
}

impl Role {
    /// Its name in the source protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hot => "hot",
            Self::Index => "index",
            Self::Overview => "overview",
            Self::Topic => "topic",
        }
    }
}

/// A page of a [`Wiki`]. Its details are decoded from the index on first use.
#[derive(Clone, Copy)]
pub struct Page<'a> {
    wiki: &'a Wiki,
    index: usize,
}

impl<'a> Page<'a> {
    pub(crate) fn new(wiki: &'a Wiki, index: usize) -> Self {
        Self { wiki, index }
    }

    /// The snapshot that it belongs to.
    pub fn wiki(&self) -> &'a Wiki {
        self.wiki
    }

    /// Its position in [`Wiki::pages`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its path from the root. An index, log or overview beside the root starts with `../`.
    pub fn path(&self) -> &'a str {
        &self.record().path
    }

    /// Its path from [`Folder::home`](crate::Folder::home), as edits report it.
    pub fn home_path(&self) -> String {
        self.wiki.folder.home_path(self.path())
    }

    /// Its path without a leading `../` or `wiki/`, which says only how the folder is laid out.
    pub fn inner_path(&self) -> &'a str {
        let path = self.path();
        path.strip_prefix("../")
            .or(path.strip_prefix("wiki/"))
            .unwrap_or(path)
    }

    /// Its id, which is unique: the one that it declares, else its path without the extension.
    pub fn id(&self) -> &'a str {
        let is_mine = |id: &&str| {
            self.wiki
                .get(id)
                .is_some_and(|page| page.index == self.index)
        };
        let bare = without_extension(self.path());
        let candidates = self
            .record()
            .id
            .as_deref()
            .into_iter()
            .chain([bare.trim_start_matches("../")]);
        candidates.into_iter().find(is_mine).unwrap_or(self.path())
    }

    /// Its title.
    pub fn title(&self) -> &'a str {
        &self.meta().title
    }

    /// What it is to the wiki.
    pub fn role(&self) -> Role {
        let name = without_extension(self.inner_path());
        let hubs = [
            ("hot", Role::Hot),
            ("index", Role::Index),
            ("quickstart", Role::Index),
            ("overview", Role::Overview),
        ];
        hubs.iter()
            .find(|(hub, _)| name.eq_ignore_ascii_case(hub))
            .map_or(Role::Topic, |(_, role)| *role)
    }

    /// Whether it is marked as not for publication.
    pub fn is_draft(&self) -> bool {
        self.record().draft
    }

    /// Whether it is marked as private, confidential or the like. Such a page is a draft too.
    pub fn is_private(&self) -> bool {
        self.is_draft() && self.meta().private
    }

    /// When its file last changed.
    pub fn modified(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.record().stamp.modified.unsigned_abs())
    }

    /// A hash of its file's bytes, as `algorithm:hex`.
    pub fn content_hash(&self) -> String {
        format!("xxh3:{:032x}", self.record().hash)
    }

    /// What it says about itself.
    pub fn meta(&self) -> &'a Meta {
        let (shard, doc) = self.place();
        shard.meta(doc, || self.reread())
    }

    /// The names by which links reach it.
    pub fn names(&self) -> Names<'a> {
        Names::new(self.path(), self.id(), self.title(), &self.meta().aliases)
    }

    /// Its links. Their ranges are in [`Page::text`]; to edit the file, parse the file's own text.
    pub fn links(&self) -> &'a [Link] {
        &self.outline().links
    }

    /// Where one of its links points.
    pub fn resolve(&self, link: &Link) -> Resolution {
        self.wiki.resolve(self.path(), &link.target, link.form)
    }

    /// Whether this link of its own reaches `target`.
    pub(crate) fn reaches(&self, link: &Link, target: Page<'_>) -> bool {
        match self.resolve(link) {
            Resolution::Attachment(path) => path.as_deref() == Some(target.path()),
            found => found.page() == Some(target.index),
        }
    }

    /// Its headings.
    pub fn headings(&self) -> &'a [Heading] {
        &self.outline().headings
    }

    /// The whole file, without a byte order mark and with `\n` for every line end.
    pub fn text(&self) -> &'a str {
        self.slice(0..self.bytes().len())
    }

    /// The text after the frontmatter and any blank lines, and the line on which it starts.
    pub fn body(&self) -> (&'a str, u32) {
        let text = self.text();
        let body = text
            .get(self.outline().body_start..)
            .unwrap_or(text)
            .trim_start_matches('\n');
        (
            body.trim_end(),
            text[..text.len() - body.len()].matches('\n').count() as u32 + 1,
        )
    }

    /// All of its frontmatter, parsed anew.
    pub fn frontmatter(&self) -> Frontmatter {
        Frontmatter::parse(
            self.slice(0..self.outline().body_start),
            &self.wiki.options.limits,
        )
    }

    /// All of its fields as JSON, Logseq's properties included.
    pub fn fields(&self) -> serde_json::Map<String, serde_json::Value> {
        let mut fields = self.frontmatter();
        if self.wiki.folder.layout == crate::Layout::Logseq {
            fields.add_properties(self.text());
        }
        fields.to_json()
    }

    /// Its description, or else its first words.
    pub fn summary(&self) -> String {
        self.meta().description.clone().unwrap_or_else(|| {
            let opening = self
                .outline()
                .spans
                .iter()
                .take(4)
                .map(|span| self.slice(span.range.clone()));
            let mut words = opening
                .flat_map(str::split_whitespace)
                .filter(|word| !word.chars().all(|c| c == '#'));
            words.join(" ").chars().take(SUMMARY_CHARS).collect()
        })
    }

    pub(crate) fn record(&self) -> &'a Record {
        self.wiki.record(self.wiki.places[self.index])
    }

    pub(crate) fn outline(&self) -> &'a Outline {
        let (shard, doc) = self.place();
        shard.outline(doc, || self.reread())
    }

    /// For a pass over all pages, which would otherwise leave the whole wiki in memory.
    pub(crate) fn outline_once(&self) -> Cow<'a, Outline> {
        let (shard, doc) = self.place();
        (shard.outline_once(doc)).unwrap_or_else(|| Cow::Borrowed(self.outline()))
    }

    /// As [`Page::outline_once`], for its text.
    pub(crate) fn text_once(&self) -> Cow<'a, str> {
        let (shard, doc) = self.place();
        (shard.text_once(doc)).map_or_else(|| self.text().into(), Cow::Owned)
    }

    pub(crate) fn properties(&self) -> &'a Properties {
        let (shard, doc) = self.place();
        shard.properties(doc, || self.reread())
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        let (shard, doc) = self.place();
        shard.text(doc, || self.reread())
    }

    /// Its text in another spelling. Most pages have only one, and are not gone through.
    pub(crate) fn respelt(&self, respell: fn(&'a str) -> Rewritten<'a>) -> Rewritten<'a> {
        if self.record().has_accents {
            respell(self.text())
        } else {
            Rewritten::unchanged(self.text())
        }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> &'a str {
        self.bytes()
            .get(range)
            .and_then(|bytes| simdutf8::basic::from_utf8(bytes).ok())
            .unwrap_or_default()
    }

    pub(crate) fn place(&self) -> (&'a Shard, usize) {
        let place = self.wiki.places[self.index];
        (&self.wiki.shards[place.shard], place.doc)
    }

    fn reread(&self) -> Parsed {
        let Wiki {
            folder,
            options,
            documents,
            ..
        } = self.wiki;
        let parsed = match self.is_document() {
            true => documents.reread(self.path(), options),
            false => Parsed::read(folder, options, self.path()),
        };
        parsed
            .ok()
            .filter(|parsed| self.is_draft() || !parsed.meta.draft)
            .filter(|parsed| !parsed.meta.private || self.wiki.visibility() == Visibility::All)
            .unwrap_or_default()
    }
}

impl std::fmt::Debug for Page<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Page").field(&self.path()).finish()
    }
}
