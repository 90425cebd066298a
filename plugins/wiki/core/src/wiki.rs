use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::Xxh3;

use crate::documents::Documents;
use crate::index::{Place, Record, Shard};
use crate::paths::stem;
use crate::retired::conflict_original;
use crate::search::Norms;
use crate::tables::{NameTables, Tables};
use crate::visibility::Withheld;
use crate::{
    Folder, Graph, LinkForm, Names, Options, Page, Problem, ProblemKind, Resolution, Resolver, Role,
};

/// A folder of Markdown as it was at one moment.
pub struct Wiki {
    pub(crate) folder: Folder,
    pub(crate) options: Options,
    pub(crate) shards: Vec<Arc<Shard>>,
    /// Every page, by path.
    pub(crate) places: Vec<Place>,
    /// For each shard and document, its page, unless it is stale.
    pub(crate) owners: Vec<Vec<Option<u32>>>,
    /// The text of `graph/graph.json`.
    pub(crate) extra_edges: Option<Arc<str>>,
    pub(crate) attachments: Arc<[String]>,
    pub(crate) skipped: Vec<(String, Problem)>,
    pub(crate) documents: Arc<Documents>,
    /// Whether those that it is to have are among `places` already.
    pub(crate) has_documents: bool,
    /// Set in a [view](Wiki::view).
    pub(crate) withheld: Option<Arc<Withheld>>,
    pub(crate) tables: Tables,
    pub(crate) derived: Derived,
}

/// What is worked out from a snapshot's pages on first use.
#[derive(Default)]
pub(crate) struct Derived {
    drafts: OnceLock<usize>,
    introductions: [OnceLock<(String, String)>; 2],
    graphs: [OnceLock<Graph>; 2],
    pub norms: [OnceLock<Norms>; 2],
    pub retired: OnceLock<Vec<usize>>,
    pub views: [OnceLock<Box<Wiki>>; 2],
    pub with_documents: OnceLock<Box<Wiki>>,
}

impl Wiki {
    /// Whether a refresh found nothing new, so that either snapshot serves as well as the other.
    pub fn is_same(&self, other: &Self) -> bool {
        self.shards
            .iter()
            .map(Arc::as_ptr)
            .eq(other.shards.iter().map(Arc::as_ptr))
            && self.owners == other.owners
            && self.folder == other.folder
            && self.attachments == other.attachments
            && self.skipped == other.skipped
            && self.extra_edges == other.extra_edges
            && self.documents.is_same(&other.documents)
    }

    /// The same snapshot with other pages of its shards.
    pub(crate) fn with_pages(&self, places: Vec<Place>, skipped: Vec<(String, Problem)>) -> Self {
        let mut wiki = Self {
            folder: self.folder.clone(),
            options: self.options.clone(),
            shards: self.shards.clone(),
            places,
            owners: Vec::new(),
            extra_edges: self.extra_edges.clone(),
            attachments: self.attachments.clone(),
            skipped,
            documents: self.documents.clone(),
            has_documents: false,
            withheld: None,
            tables: Tables::default(),
            derived: Derived::default(),
        };
        wiki.number_pages();
        wiki
    }

    /// Fills in the tables that lead to positions in `places`.
    pub(crate) fn number_pages(&mut self) {
        let shards = self.shards.iter();
        self.owners = shards.map(|it| vec![None; it.records.len()]).collect();
        for (page, place) in self.places.iter().enumerate() {
            self.owners[place.shard][place.doc] = Some(page as u32);
        }
    }

    pub(crate) fn name_tables(&self) -> &NameTables {
        self.tables.names.of(self)
    }

    /// An id goes to the page whose path spells it, else to the first page that declares it and
    /// is no conflict copy.
    fn declared_ids(&self) -> HashMap<String, usize> {
        let mut declared = HashMap::new();
        for page in self.pages() {
            let is_original = |_: &&String| conflict_original(page.path()).is_none();
            let Some(id) = page.record().id.as_ref().filter(is_original) else {
                continue;
            };
            if self
                .at_path(&format!("{id}.md"))
                .is_none_or(|owner| owner.index() == page.index())
            {
                declared.entry(id.clone()).or_insert(page.index());
            }
        }
        declared
    }

    /// Where it is, and its layout.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// How it is read.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Every page, drafts included, by path.
    pub fn pages(&self) -> impl ExactSizeIterator<Item = Page<'_>> + Clone {
        (0..self.places.len()).map(|index| Page::new(self, index))
    }

    pub(crate) fn visible_pages(&self, drafts: bool) -> impl Iterator<Item = Page<'_>> {
        self.pages().filter(move |page| drafts || !page.is_draft())
    }

    /// The page at a position in [`Wiki::pages`], such as the resolver gives.
    pub fn page(&self, index: usize) -> Option<Page<'_>> {
        (index < self.places.len()).then(|| Page::new(self, index))
    }

    /// The page with exactly this path.
    pub fn at_path(&self, path: &str) -> Option<Page<'_>> {
        self.page(
            self.places
                .binary_search_by(|&place| self.record(place).path.as_str().cmp(path))
                .ok()?,
        )
    }

    /// The page with exactly this [path from the wiki's home](Page::home_path).
    pub fn at_home_path(&self, path: &str) -> Option<Page<'_>> {
        let within = path.split_once('/').map_or(path, |(_, rest)| rest);
        let spellings = [path, within, &format!("../{path}")];
        let mut pages = spellings.iter().filter_map(|it| self.at_path(it));
        pages.find(|page| page.home_path() == path)
    }

    /// The page with exactly this id or path.
    pub fn get(&self, name: &str) -> Option<Page<'_>> {
        let ids = &self.name_tables().declared;
        let declared = ids.get_or_init(|| self.declared_ids()).get(name);
        let declared = declared.and_then(|&index| self.page(index));
        let paths = || {
            [
                name.into(),
                format!("{name}.md"),
                format!("../{name}.md"),
                format!("../{name}"),
            ]
        };
        declared.or_else(|| paths().iter().find_map(|path| self.at_path(path)))
    }

    /// The page that a person means by an id, a path, a title or a `[[wikilink]]`.
    pub fn find(&self, name: &str) -> Option<Page<'_>> {
        let resolve = |name: &str| match self.resolver().resolve("", name, LinkForm::Wikilink) {
            Resolution::Attachment(path) => self.at_path(&path?),
            found => self.page(found.page()?),
        };
        let inner = name.trim().trim_start_matches("[[").trim_end_matches("]]");
        let linked = || resolve(inner.split(['|', '#']).next()?);
        self.get(name)
            .or_else(|| resolve(name).filter(|_| inner == name))
            .or_else(linked)
    }

    /// The pages to start from, best first: the hot page, the index, the overview, then the rest.
    pub fn orientation(&self, drafts: bool) -> Vec<Page<'_>> {
        let mut pages: Vec<_> = self.visible_pages(drafts).collect();
        pages.sort_by_cached_key(Page::role);
        pages
    }

    /// The index and overview pages.
    pub(crate) fn hubs(&self) -> impl Iterator<Item = Page<'_>> {
        let hubs = self.name_tables().hubs.get_or_init(|| {
            let is_hub = |page: &Page<'_>| matches!(page.role(), Role::Index | Role::Overview);
            self.pages().filter(is_hub).map(|it| it.index()).collect()
        });
        hubs.iter().map(|&index| Page::new(self, index))
    }

    /// The title and the description, from the index or else the overview.
    pub fn introduction(&self, drafts: bool) -> (String, String) {
        let kept = &self.derived.introductions[usize::from(drafts)];
        kept.get_or_init(|| self.read_introduction(drafts)).clone()
    }

    fn read_introduction(&self, drafts: bool) -> (String, String) {
        let Some(hub) = self
            .hubs()
            .filter(|page| drafts || !page.is_draft())
            .min_by_key(Page::role)
        else {
            return (self.folder.name(), String::new());
        };
        let title = match hub.frontmatter().text("wiki_title") {
            Some(title) => title.to_owned(),
            None if hub.title() == stem(hub.path()) => self.folder.name(),
            None => hub.title().to_owned(),
        };
        (title, hub.summary())
    }

    /// The paths of the files that are not pages. A raw source beside the root starts with `../`.
    pub fn attachments(&self) -> &[String] {
        &self.attachments
    }

    /// The files and folders that were left out, and why.
    pub fn skipped(&self) -> &[(String, Problem)] {
        &self.skipped
    }

    /// Names the file and the cause, if a page of that name is missing because it was skipped.
    pub fn why_unread(&self, name: &str) -> Option<String> {
        let is_named = |path: &str| {
            let names = [
                path,
                path.trim_start_matches("../"),
                crate::paths::without_extension(path),
                crate::paths::stem(path),
            ];
            names.iter().any(|it| it.eq_ignore_ascii_case(name.trim()))
        };
        let pages = self
            .skipped
            .iter()
            .map(|(path, it)| (&**path, &*it.message));
        let mut files = pages.chain(self.document_report().unread);
        let (path, why) = files.find(|(path, _)| is_named(path))?;
        Some(format!("{path} cannot be read: {why}"))
    }

    /// Every problem of every file, by path.
    pub fn problems(&self) -> Vec<(String, Problem)> {
        let mut problems = self.skipped.clone();
        for page in self.pages() {
            let taken = page.record().id.as_ref().filter(|id| *id != page.id());
            let taken = taken.map(|id| {
                Problem::new(
                    ProblemKind::DuplicateId,
                    None,
                    format!("another page has the id `{id}`"),
                )
            });
            let found = page
                .outline_once()
                .problems
                .clone()
                .into_iter()
                .chain(taken);
            problems.extend(found.map(|problem| (page.path().to_owned(), problem)));
        }
        problems.sort_by(|a, b| (&a.0, a.1.line).cmp(&(&b.0, b.1.line)));
        problems
    }

    /// How many of the pages are drafts.
    pub fn draft_count(&self) -> usize {
        *self
            .derived
            .drafts
            .get_or_init(|| self.pages().filter(Page::is_draft).count())
    }

    /// A hash, as `algorithm:hex`, that changes when a page is added, changed, moved or removed.
    pub fn signature(&self) -> String {
        let mut hash = Xxh3::new();
        for page in self.pages() {
            hash.update(page.path().as_bytes());
            hash.update(&page.record().hash.to_le_bytes());
        }
        format!("xxh3:{:032x}", hash.digest128())
    }

    /// The resolver for these pages, drafts included.
    pub fn resolver(&self) -> &Resolver {
        self.shared_resolver()
    }

    pub(crate) fn shared_resolver(&self) -> &Arc<Resolver> {
        // Links reach a document as they reach any attachment, so that it takes none from a page.
        let names = self.pages().map(|page| match page.is_document() {
            true => Names::NONE,
            false => page.names(),
        });
        let resolver = &self.name_tables().resolver;
        resolver.get_or_init(|| Arc::new(self.resolver_for(names)))
    }

    /// A resolver for this folder and its attachments as if it held `pages` instead.
    pub(crate) fn resolver_for<'a>(&self, pages: impl IntoIterator<Item = Names<'a>>) -> Resolver {
        self.resolver_with(pages, self.attachments.iter().cloned())
    }

    pub(crate) fn resolver_with<'a>(
        &self,
        pages: impl IntoIterator<Item = Names<'a>>,
        attachments: impl IntoIterator<Item = String>,
    ) -> Resolver {
        let resolver = Resolver::new(pages).with_attachments(attachments);
        match self.folder.root.file_name().and_then(|name| name.to_str()) {
            Some(name) => resolver.with_root_name(name),
            None => resolver,
        }
    }

    /// The whole graph, with or without drafts. It is built on first use.
    pub fn graph(&self, drafts: bool) -> &Graph {
        self.derived.graphs[usize::from(drafts)].get_or_init(|| Graph::whole(self, drafts))
    }

    pub(crate) fn record(&self, place: Place) -> &Record {
        &self.shards[place.shard].records[place.doc]
    }
}

impl std::fmt::Debug for Wiki {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Wiki")
            .field("folder", &self.folder)
            .field("pages", &self.places.len())
            .finish_non_exhaustive()
    }
}
