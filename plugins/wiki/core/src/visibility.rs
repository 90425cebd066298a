//! The one place that decides who sees which pages.
//!
//! A view is a [`Wiki`] that lacks the pages which its reader may not see. Code that is handed a
//! view has no way to reach them, so it needs no checks of its own.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::decode::{Decoded, decode_slice};
use crate::edit::Change;
use crate::index::Place;
use crate::parse::Marks;
use crate::retired::conflict_original;
use crate::tables::Tables;
use crate::{
    Frontmatter, Limits, LinkForm, Page, Problem, ProblemKind, Resolution, Resolver, Wiki,
};

/// Which pages a reader may see, from the fewest to all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Visibility {
    /// No drafts.
    Published,
    /// Drafts too, unless they are [private](Page::is_private).
    Drafts,
    /// Every page.
    All,
}

/// What a view leaves out.
pub(crate) struct Withheld {
    visibility: Visibility,
    limits: Limits,
    /// How many pages.
    count: usize,
    /// The whole wiki's pages, the files that it skipped, and its tables.
    places: Vec<Place>,
    skipped: Vec<(String, Problem)>,
    tables: Tables,
    /// The files that are left out, from the wiki's home.
    paths: BTreeSet<String>,
    /// For the pages that are left out alone.
    resolver: Resolver,
}

impl std::fmt::Debug for Withheld {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} pages", self.count)
    }
}

impl Visibility {
    /// Whether such a reader may see the page.
    pub fn shows(self, page: Page<'_>) -> bool {
        // A conflict copy may be older than its page's mark, and has the page's name.
        let is_shown = |page: Page<'_>| self.allows(page.is_draft(), || page.is_private());
        let original = || page.wiki().at_path(&conflict_original(page.path())?);
        is_shown(page)
            && original().is_none_or(is_shown)
            && (!page.is_document() || self.shows_attached(page.wiki(), page.path()))
    }

    /// Whether such a reader may see a file that is not a page, such as a raw source.
    pub fn shows_bytes(self, bytes: &[u8], limits: &Limits) -> bool {
        if self == Self::All {
            return true;
        }
        let head = &bytes[..bytes.len().min(head_bytes(limits))];
        let allows = |marks: Marks| self.allows(marks.draft, || marks.private);
        let decoded = decode_slice(head);
        let is_valid_utf8 = decoded.as_ref().is_some_and(Decoded::is_valid_utf8);
        let text = decoded.map(Decoded::normalized).unwrap_or_default();
        allows(Marks::of_page(&text, &Frontmatter::parse(&text, limits)))
            && (is_valid_utf8 || allows(Marks::of_undecoded(head, limits)))
    }

    fn shows_file(self, file: &Path, limits: &Limits) -> bool {
        let mut head = Vec::new();
        if file.symlink_metadata().is_ok_and(|it| it.is_file())
            && let Ok(file) = std::fs::File::open(file)
        {
            // What cannot be read now cannot be served either.
            let _ = file.take(head_bytes(limits) as u64).read_to_end(&mut head);
        }
        self.shows_bytes(&head, limits)
    }

    fn allows(self, is_draft: bool, is_private: impl FnOnce() -> bool) -> bool {
        match self {
            Self::Published => !is_draft,
            Self::Drafts => !is_private(),
            Self::All => true,
        }
    }
}

/// Enough of a file for the largest frontmatter, in any encoding.
fn head_bytes(limits: &Limits) -> usize {
    limits.frontmatter_bytes.saturating_mul(4).max(4096)
}

impl Wiki {
    /// The wiki as a reader with this visibility knows it. Its pages, searches, graphs, plans and
    /// history show nothing of the rest, whatever their own `drafts` argument says. A view can be
    /// narrowed, and never widened.
    pub fn view(&self, visibility: Visibility) -> &Self {
        if visibility >= self.visibility() {
            return self;
        }
        let view = self.derived.views[visibility as usize]
            .get_or_init(|| Box::new(self.whole().restricted(visibility)));
        match self.has_documents {
            true => view.with_documents(),
            false => view,
        }
    }

    /// Whose view it is.
    pub fn visibility(&self) -> Visibility {
        let withheld = self.withheld.as_ref();
        withheld.map_or(Visibility::All, |it| it.visibility)
    }

    /// How many pages this view leaves out.
    pub fn withheld_count(&self) -> usize {
        let withheld = self.withheld.as_ref();
        withheld.map_or(0, |it| it.count)
    }

    /// Whether this view leaves out a page of this id, path or title.
    pub fn withholds(&self, name: &str) -> bool {
        self.resolve("", name, LinkForm::Wikilink) == Resolution::Withheld
    }

    /// Whether this view may show a file, be it a page or not.
    pub fn shows_file(&self, file: &Path) -> bool {
        let Some(withheld) = &self.withheld else {
            return true;
        };
        let path = file.strip_prefix(self.folder.home()).ok();
        !path
            .and_then(Path::to_str)
            .is_some_and(|it| withheld.has(it))
            && withheld.visibility.shows_file(file, &withheld.limits)
            && !self.withholds_document(file)
    }

    /// Where a link on the page at `from` points. Unlike the [resolver](Wiki::resolver), it tells a
    /// page that is left out from one that is missing.
    pub fn resolve(&self, from: &str, target: &str, form: LinkForm) -> Resolution {
        let found = self.resolver().resolve(from, target, form);
        let Some(withheld) = self.withheld.as_ref().filter(|it| !it.paths.is_empty()) else {
            return found;
        };
        match (withheld.resolver.resolve(from, target, form), &found) {
            (Resolution::Page { step: by, .. }, Resolution::Page { step, .. }) if by >= *step => {
                found
            }
            (Resolution::Page { .. }, Resolution::Attachment(Some(_))) => found,
            (Resolution::Page { .. }, _) => Resolution::Withheld,
            _ => found,
        }
    }

    /// This snapshot with no page left out, and no document among them.
    pub(crate) fn whole(&self) -> Self {
        match &self.withheld {
            Some(it) => Self {
                tables: it.tables.clone(),
                ..self.with_pages(it.places.clone(), it.skipped.clone())
            },
            None if !self.has_documents => Self {
                tables: self.tables.clone(),
                ..self.with_pages(self.places.clone(), self.skipped().to_vec())
            },
            None => {
                let pages = self.pages().filter(|it| !it.is_document());
                let places = pages.map(|it| self.places[it.index()]);
                self.with_pages(places.collect(), self.skipped().to_vec())
            }
        }
    }

    /// A view of a whole wiki.
    pub(crate) fn restricted(&self, visibility: Visibility) -> Self {
        let (root, limits) = (&self.folder.root, self.options.limits);
        let (shown, hidden): (Vec<_>, Vec<_>) = self.pages().partition(|it| visibility.shows(*it));
        let (skipped, too_large): (Vec<_>, Vec<_>) =
            self.skipped().iter().cloned().partition(|(path, problem)| {
                problem.kind != ProblemKind::TooLarge
                    || visibility.shows_file(&root.join(path), &limits)
            });
        let paths = hidden.iter().map(Page::path);
        let paths = paths.chain(too_large.iter().map(|(path, _)| path.as_str()));
        let withheld = Withheld {
            visibility,
            limits,
            count: hidden.len(),
            places: self.places.clone(),
            skipped: self.skipped().to_vec(),
            tables: self.tables.clone(),
            paths: paths.map(|path| self.folder.home_path(path)).collect(),
            resolver: match hidden.as_slice() {
                [] => Resolver::default(),
                pages => self.resolver_for(pages.iter().map(Page::names)),
            },
        };
        let places = shown.iter().map(|page| self.places[page.index()]);
        let mut view = self.with_pages(places.collect(), skipped);
        view.tables = self.tables.clone();
        view.withheld = Some(Arc::new(withheld));
        view
    }
}

impl Withheld {
    /// Whether the file at this path from the wiki's home is left out.
    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether a change is to a file that is left out, or that had or gets a mark.
    pub fn covers(&self, change: &Change) -> bool {
        let is_shown = |bytes: &Vec<u8>| self.visibility.shows_bytes(bytes, &self.limits);
        self.has(&change.path) || !change.before.iter().chain(&change.after).all(is_shown)
    }

    /// Whether a message has the path of a file that is left out, or one of `others`.
    pub fn is_named_in(&self, message: &str, others: &[String]) -> bool {
        let names = |path: &str| {
            let is_part = |c: char| c.is_alphanumeric() || "/-_".contains(c);
            let mut starts = message.match_indices(path).map(|(at, _)| at);
            starts.any(|at| !message[..at].ends_with(is_part))
        };
        // Some messages count from the folder of the pages.
        let mut paths = self.paths.iter().chain(others);
        paths.any(|path| names(path) || path.strip_prefix("wiki/").is_some_and(names))
    }
}
