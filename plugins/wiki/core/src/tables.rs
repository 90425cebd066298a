//! What is worked out from the pages' paths and fields, and outlives a snapshot.
//!
//! Most saves change only a page's words. Building these again for each would make the next call
//! cost as much as the whole wiki.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use crate::topics::Topics;
use crate::{LinkForm, Page, Resolver, Style, Wiki};

/// For each name, the positions of its pages, in order.
pub(crate) type ByName = HashMap<String, Vec<usize>>;

/// One value for the whole wiki and one for each of its views.
pub(crate) struct PerView<T>(Arc<[T; 3]>);

#[derive(Clone, Default)]
pub(crate) struct Tables {
    pub names: PerView<NameTables>,
    pub topics: PerView<OnceLock<Topics>>,
    pub habits: PerView<HabitTables>,
}

/// These follow from paths, ids, titles and aliases.
#[derive(Default)]
pub(crate) struct NameTables {
    /// The ids that pages declare and may keep.
    pub declared: OnceLock<HashMap<String, usize>>,
    /// The index and overview pages.
    pub hubs: OnceLock<Vec<usize>>,
    pub resolver: OnceLock<Arc<Resolver>>,
    pub namesakes: OnceLock<ByName>,
    pub slugs: OnceLock<ByName>,
    pub path_slugs: OnceLock<ByName>,
}

/// These follow from how the pages are written.
#[derive(Default)]
pub(crate) struct HabitTables {
    pub declared_types: OnceLock<HashSet<String>>,
    pub style: OnceLock<Style>,
}

impl<T> PerView<T> {
    pub fn of(&self, wiki: &Wiki) -> &T {
        &self.0[wiki.visibility() as usize]
    }
}

impl<T: Default> Default for PerView<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for PerView<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Tables {
    /// Those of `earlier` that still hold for `wiki`. Neither may be a view.
    pub fn inherited(earlier: &Wiki, wiki: &Wiki) -> Self {
        let is_comparable = earlier.places.len() == wiki.places.len()
            && earlier.attachments() == wiki.attachments();
        if !is_comparable {
            return Self::default();
        }
        let (mut has_names, mut has_topics, mut has_habits) = (true, true, true);
        for (old, new) in earlier.pages().zip(wiki.pages()) {
            if std::ptr::eq(old.record(), new.record()) {
                continue;
            }
            // Each view's pages would have other positions.
            if (old.path(), old.is_draft(), old.is_private())
                != (new.path(), new.is_draft(), new.is_private())
            {
                return Self::default();
            }
            let (was, is) = (old.meta(), new.meta());
            has_names &= (&was.id, &was.title, &was.aliases) == (&is.id, &is.title, &is.aliases);
            has_topics &= has_names && (&was.tags, &was.description) == (&is.tags, &is.description);
            has_habits &= is_written_alike(old, new);
        }
        let mut tables = earlier.tables.clone();
        if !has_names {
            tables.names = PerView::default();
        }
        if !has_topics {
            tables.topics = PerView::default();
        }
        if !has_habits {
            tables.habits = PerView::default();
        }
        tables
    }
}

/// A page that is written as before changes no habit of its wiki, whatever it now says.
fn is_written_alike(old: Page<'_>, new: Page<'_>) -> bool {
    let forms = |page: Page<'_>| {
        let links = page.links().iter().filter(|link| link.field.is_none());
        HashSet::<LinkForm>::from_iter(links.map(|link| link.form))
    };
    (&old.meta().kind, &old.meta().retired) == (&new.meta().kind, &new.meta().retired)
        && old.properties().keys().eq(new.properties().keys())
        && old.record().language == new.record().language
        && forms(old) == forms(new)
}

/// Files each page under the names that `names` gives it.
pub(crate) fn by_name<'a, N: IntoIterator<Item = String>>(
    wiki: &'a Wiki,
    names: impl Fn(Page<'a>) -> N,
) -> ByName {
    let mut table = ByName::new();
    for page in wiki.pages() {
        for name in names(page) {
            let pages = table.entry(name).or_default();
            pages.extend((pages.last() != Some(&page.index())).then_some(page.index()));
        }
    }
    table
}

impl Wiki {
    /// The pages that a table has under a name.
    pub(crate) fn filed_under<'a>(
        &'a self,
        table: &'a ByName,
        name: &str,
    ) -> impl Iterator<Item = Page<'a>> + use<'a> {
        let positions = table.get(name).into_iter().flatten();
        positions.map(move |&index| Page::new(self, index))
    }
}
