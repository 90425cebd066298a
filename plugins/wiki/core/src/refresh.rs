//! Makes a snapshot of a folder: from its cache, from an earlier snapshot, or from a few of its files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crate::documents::Documents;
use crate::index::{self, Cache, Parsed, Update};
use crate::omission::Filter;
use crate::scan::{self, Stamp};
use crate::tables::Tables;
use crate::{Error, Folder, Options, Page, Wiki};

/// The one file that is neither a page nor hidden, and whose content a snapshot holds.
const EXTRA_EDGES: &str = "graph/graph.json";

/// Each thread holds a shard in memory while it builds, so there are only a few.
static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get().min(4));
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|_| "wiki-index".into())
        .build()
        .ok()
});

fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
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
        let (base, options) = (&self.folder.base, self.options.clone());
        let whole = Self::load(base, options, Some(&self.whole()), &|_, _| {})?;
        Ok(self.same_view_of(whole))
    }

    /// This snapshot with some pages as they are now. No other file is looked at.
    ///
    /// None if one of these absolute paths is not a page both here and on disk, or has a say in the
    /// layout. That takes [`Wiki::refreshed`].
    pub fn refreshed_pages(&self, files: &[PathBuf]) -> Option<Self> {
        let (
            earlier,
            Self {
                folder, options, ..
            },
        ) = (self.whole(), self);
        let mut changed = Vec::new();
        for file in files {
            let page = earlier.at_file(file)?;
            // A folder above it may have been replaced by a link.
            let is_direct = file.canonicalize().is_ok_and(|real| real == *file);
            let found = file.symlink_metadata().ok().filter(|_| is_direct)?;
            if !found.is_file() || found.len() > scan::page_limit(options) {
                return None;
            }
            changed.push((page.index(), Stamp::of(&found)));
        }
        if Folder::detect(&folder.base, options).ok()? != *folder {
            return None;
        }
        let cache = Cache::new(folder, options);
        let read = |path: &str| Parsed::read(folder, options, path);
        let (shards, places) = (earlier.page_shards(), &earlier.places);
        let update = in_pool(|| index::update_some(&cache, shards, places, &changed, &read));
        let update = update.ok().filter(|it| it.places.len() == places.len())?;
        let whole = earlier.with_pages(Vec::new(), earlier.skipped().to_vec());
        Some(self.same_view_of(whole.filled(update, Some(&earlier)).ok()?))
    }

    /// Whether new bytes in this file, which was there before, can change a snapshot. Those in a
    /// program's log cannot.
    pub fn is_affected_by_write_to(&self, file: &Path) -> bool {
        let Some(path) = self.folder.path_of(file) else {
            return true;
        };
        let filter = Filter::load(&self.folder, &self.options);
        let is_document = self.options.documents.searched && self.options.documents.covers(&path);
        let is_page = |filter: Filter| filter.is_page(&path) && filter.lists(&path);
        // The layout and the exclusions are set in hidden files, and in a few others.
        let has_settings = path
            .trim_start_matches("../")
            .split('/')
            .any(|part| part.starts_with('.') || part == "logseq" || part == "index.md");
        is_document || has_settings || path == EXTRA_EDGES || filter.ok().is_none_or(is_page)
    }

    fn at_file(&self, file: &Path) -> Option<Page<'_>> {
        self.at_path(&self.folder.path_of(file)?)
    }

    fn page_shards(&self) -> Vec<Arc<index::Shard>> {
        self.shards[..self.documents.first_shard].to_vec()
    }

    fn same_view_of(&self, whole: Self) -> Self {
        match &self.withheld {
            Some(_) => whole.restricted(self.visibility()),
            None => whole,
        }
    }

    fn load(
        path: &Path,
        options: Options,
        earlier: Option<&Self>,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let folder = Folder::detect(path, &options)?;
        let cache = Cache::new(&folder, &options);
        let earlier = earlier.filter(|earlier| earlier.folder == folder);
        let (update, listing) = in_pool(|| {
            let shards = || earlier.map_or_else(|| cache.load(), Self::page_shards);
            let (shards, listing) = rayon::join(shards, || scan::scan(&folder, &options));
            let listing = listing?;
            let read = |path: &str| Parsed::read(&folder, &options, path);
            let update = index::update(&cache, shards, &listing.pages, &read, progress)?;
            Ok::<_, Error>((update, listing))
        })?;
        let empty = Self {
            extra_edges: scan::read_small(&folder.root, EXTRA_EDGES).map(Arc::from),
            folder,
            options,
            shards: Vec::new(),
            places: Vec::new(),
            owners: Vec::new(),
            attachments: listing.attachments.into(),
            skipped: listing.problems,
            documents: Arc::default(),
            has_documents: false,
            withheld: None,
            tables: Tables::default(),
            derived: Default::default(),
        };
        empty.filled(update, earlier)
    }

    /// Gives a snapshot that has no pages those of `update`, and its documents.
    fn filled(mut self, mut update: Update, earlier: Option<&Self>) -> Result<Self, Error> {
        let (wiki, files) = ((&self.folder, &self.options), &self.attachments);
        let documents = in_pool(|| Documents::load(wiki, files, earlier, &mut update.shards))?;
        (self.shards, self.places) = (update.shards, update.places);
        self.documents = Arc::new(documents);
        self.skipped.extend(update.problems);
        self.number_pages();
        if let Some(earlier) = earlier {
            self.tables = Tables::inherited(earlier, &self);
        }
        Ok(self)
    }
}

impl Folder {
    /// An absolute path as the wiki spells it, with `../` for what lies beside the root.
    pub(crate) fn path_of(&self, file: &Path) -> Option<String> {
        let spelt = |path: &Path| Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"));
        match file.strip_prefix(&self.root) {
            Ok(within) => spelt(within),
            Err(_) => Some(format!(
                "../{}",
                spelt(file.strip_prefix(&self.base).ok()?)?
            )),
        }
    }
}
