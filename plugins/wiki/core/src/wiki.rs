use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use xxhash_rust::xxh3::Xxh3;

use crate::documents::Documents;
use crate::index::{self, Cache, Parsed, Place, Record, Shard};
use crate::paths::stem;
use crate::retired::conflict_original;
use crate::scan;
use crate::search::Norms;
use crate::visibility::Withheld;
use crate::{
    Error, Folder, Graph, LinkForm, Names, Options, Page, Problem, ProblemKind, Resolution,
    Resolver, Role,
};

/// Each thread holds a shard in memory while it builds, so there are only a few.
static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get().min(4));
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|_| "wiki-index".into())
        .build()
        .ok()
});

/// A folder of Markdown as it was at one moment.
pub struct Wiki {
    pub(crate) folder: Folder,
    pub(crate) options: Options,
    pub(crate) shards: Vec<Arc<Shard>>,
    /// Every page, by path.
    pub(crate) places: Vec<Place>,
    /// For each shard and document, its page, unless it is stale.
    pub(crate) owners: Vec<Vec<Option<u32>>>,
    /// The ids that pages declare and may keep.
    pub(crate) declared: HashMap<String, usize>,
    /// The text of `graph/graph.json`.
    pub(crate) extra_edges: Option<String>,
    attachments: Vec<String>,
    skipped: Vec<(String, Problem)>,
    pub(crate) documents: Arc<Documents>,
    /// Whether those that it is to have are among `places` already.
    pub(crate) has_documents: bool,
    /// Set in a [view](Wiki::view).
    pub(crate) withheld: Option<Arc<Withheld>>,
    pub(crate) derived: Derived,
}

/// What is worked out from a snapshot's pages on first use.
#[derive(Default)]
pub(crate) struct Derived {
    /// The index and overview pages.
    hubs: OnceLock<Vec<usize>>,
    drafts: OnceLock<usize>,
    resolver: OnceLock<Resolver>,
    graphs: [OnceLock<Graph>; 2],
    pub norms: [OnceLock<Norms>; 2],
    pub retired: OnceLock<Vec<usize>>,
    pub declared_types: OnceLock<HashSet<String>>,
    pub style: OnceLock<crate::Style>,
    pub views: [OnceLock<Box<Wiki>>; 2],
    pub with_documents: OnceLock<Box<Wiki>>,
}

impl Wiki {
    /// Reads a folder, reusing what the cache has of it.
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        Self::open_with_progress(path, options, |_, _| {})
    }

    /// Like [`Wiki::open`]. If there is much to read, `progress` hears how many pages are done
    /// and how many there are; the last call has them equal.
    pub fn open_with_progress(
        path: impl AsRef<Path>,
        options: Options,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<Self, Error> {
        Self::load(path.as_ref(), options, None, &progress)
    }

    /// The folder as it is now. This lists every file, and reads only those that changed.
    pub fn refreshed(&self) -> Result<Self, Error> {
        Self::load(
            &self.folder.base,
            self.options.clone(),
            Some(self),
            &|_, _| {},
        )
        .map(|whole| match &self.withheld {
            Some(_) => whole.restricted(self.visibility()),
            None => whole,
        })
    }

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

    fn load(
        path: &Path,
        options: Options,
        earlier: Option<&Self>,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let folder = Folder::detect(path, &options)?;
        let cache = Cache::new(&folder, &options);
        let work = || {
            let earlier = earlier.filter(|earlier| earlier.folder == folder);
            let of_pages = |it: &Self| it.shards[..it.documents.first_shard].to_vec();
            let shards = || earlier.map_or_else(|| cache.load(), of_pages);
            let (shards, listing) = rayon::join(shards, || scan::scan(&folder, &options));
            let listing = listing?;
            let read = |path: &str| Parsed::read(&folder, &options, path);
            let mut update = index::update(&cache, shards, &listing.pages, &read, progress)?;
            let (wiki, files) = ((&folder, &options), &listing.attachments);
            let documents = Documents::load(wiki, files, earlier, &mut update.shards)?;
            Ok((update, listing, documents))
        };
        let (update, listing, documents) = match &*POOL {
            Some(pool) => pool.install(work),
            None => work(),
        }?;
        let mut wiki = Self {
            extra_edges: scan::read_small(&folder.root, "graph/graph.json"),
            folder,
            options,
            shards: update.shards,
            places: update.places,
            owners: Vec::new(),
            declared: HashMap::new(),
            attachments: listing.attachments,
            skipped: [listing.problems, update.problems].concat(),
            documents: Arc::new(documents),
            has_documents: false,
            withheld: None,
            derived: Derived::default(),
        };
        wiki.number_pages();
        Ok(wiki)
    }

    /// The same snapshot with other pages of its shards.
    pub(crate) fn with_pages(&self, places: Vec<Place>, skipped: Vec<(String, Problem)>) -> Self {
        let mut wiki = Self {
            folder: self.folder.clone(),
            options: self.options.clone(),
            shards: self.shards.clone(),
            places,
            owners: Vec::new(),
            declared: HashMap::new(),
            extra_edges: self.extra_edges.clone(),
            attachments: self.attachments.clone(),
            skipped,
            documents: self.documents.clone(),
            has_documents: false,
            withheld: None,
            derived: Derived::default(),
        };
        wiki.number_pages();
        wiki
    }

    /// Fills in the tables that lead to positions in `places`.
    fn number_pages(&mut self) {
        let shards = self.shards.iter();
        self.owners = shards.map(|it| vec![None; it.records.len()]).collect();
        for (page, place) in self.places.iter().enumerate() {
            self.owners[place.shard][place.doc] = Some(page as u32);
        }
        self.declared = self.declared_ids();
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
        self.pages().find(|page| page.home_path() == path)
    }

    /// The page with exactly this id or path.
    pub fn get(&self, name: &str) -> Option<Page<'_>> {
        let declared = self.declared.get(name).and_then(|&index| self.page(index));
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

    /// The title and the description, from the index or else the overview.
    pub fn introduction(&self, drafts: bool) -> (String, String) {
        let hubs = self.derived.hubs.get_or_init(|| {
            let hubs = self
                .pages()
                .filter(|page| matches!(page.role(), Role::Index | Role::Overview));
            hubs.map(|page| page.index()).collect()
        });
        let hubs = hubs.iter().map(|&index| Page::new(self, index));
        let Some(hub) = hubs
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
            let found = page.outline().problems.iter().cloned().chain(taken);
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
        // Links reach a document as they reach any attachment, so that it takes none from a page.
        let names = self.pages().map(|page| match page.is_document() {
            true => Names::NONE,
            false => page.names(),
        });
        self.derived
            .resolver
            .get_or_init(|| self.resolver_for(names))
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
