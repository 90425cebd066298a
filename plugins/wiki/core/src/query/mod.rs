//! Chooses pages by their fields, and sorts and counts them.
//!
//! ```
//! use pontoon_wiki_core::query::Filter;
//! use pontoon_wiki_core::{Options, Wiki};
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("tides.md"), "---\nyear: \"2022\"\n---\n")?;
//!
//! let wiki = Wiki::open(folder.path(), Options::default())?;
//! let filter: Filter = serde_json::from_str(r#"{"where": {"year": {"gte": 2020}, "read": null}}"#)?;
//! assert_eq!(wiki.select(&filter)?.pages.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod column;
mod condition;
mod datum;
mod hints;

use std::borrow::Cow;

use jiff::Timestamp;
use pontoon_words::fold;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::column::{count, sort};
use self::condition::Condition;
use self::datum::Period;
use crate::parse::same_key;
use crate::paths::{folder, is_under};
use crate::{Page, Wiki, tag_key};

/// Each costs a pass over every page.
const MOST_CONDITIONS: usize = 64;

/// What a page must be. It must meet all that is set.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    /// For each field: a value, a list of values, null for none, or operators with their operands.
    #[serde(rename = "where")]
    pub fields: Map<String, Value>,
    /// In this folder, at any depth.
    pub folder: Option<String>,
    /// With all these tags, or tags nested in them.
    pub tags: Vec<String>,
    /// Saved at or after the start of this day, month or year, or this time. Days are UTC's.
    pub modified_since: Option<String>,
    /// Saved before it.
    pub modified_before: Option<String>,
    /// With a task that is not done, or with none.
    pub open_tasks: Option<bool>,
}

/// The pages that pass a [`Filter`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Selection<'a> {
    /// In order of path.
    pub pages: Vec<Page<'a>>,
    /// What may have been meant, where the filter names something that no page has.
    pub hints: Vec<String>,
}

/// A filter that means nothing, and how to write it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidFilter(String);

impl Filter {
    /// Whether every page passes it.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Wiki {
    /// The pages that pass a filter.
    pub fn select(&self, filter: &Filter) -> Result<Selection<'_>, InvalidFilter> {
        if filter.fields.len() + filter.tags.len() > MOST_CONDITIONS {
            return Err(InvalidFilter(format!(
                "a filter may name {MOST_CONDITIONS} fields and tags at most"
            )));
        }
        let conditions = filter
            .fields
            .iter()
            .map(|(key, wanted)| Condition::parse(self, key, wanted));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        let since = moment("modified_since", &filter.modified_since)?;
        let before = moment("modified_before", &filter.modified_before)?;
        let place = filter
            .folder
            .as_deref()
            .and_then(|name| self.folder_named(name));
        let tags = Vec::from_iter(filter.tags.iter().map(|tag| fold(&tag_key(tag))));
        let passes = |page: &Page<'_>| {
            let saved = || saved(*page).as_second();
            place.as_ref().is_none_or(|it| is_in(page.path(), it))
                && since.is_none_or(|since| saved() >= since)
                && before.is_none_or(|before| saved() < before)
                && (filter.open_tasks)
                    .is_none_or(|it| it != page.properties().open_tasks.is_empty())
                && conditions.iter().all(|it| it.holds(*page))
                && tags.iter().all(|tag| page.has_folded_tag(tag))
        };
        let pages = self.par_pages();
        let pages: Vec<_> = pages.filter(passes).collect();
        let mut hints = Vec::from_iter(
            conditions
                .iter()
                .filter_map(|it| hints::of_condition(self, it, pages.is_empty())),
        );
        if pages.is_empty() {
            hints.extend(place.and_then(|it| hints::of_folder(self, &it)));
            hints.extend(filter.tags.iter().filter_map(|tag| self.tag_hint(tag)));
        }
        Ok(Selection { pages, hints })
    }

    /// The pages that are not among `chosen`, which are in order of path.
    pub fn others<'a>(&'a self, chosen: &[Page<'_>]) -> impl Iterator<Item = Page<'a>> {
        (self.pages()).filter(|page| {
            chosen
                .binary_search_by_key(&page.index(), Page::index)
                .is_err()
        })
    }

    /// The same snapshot with only the pages that pass a filter.
    pub fn filtered(&self, filter: &Filter) -> Result<Self, InvalidFilter> {
        let pages = self.select(filter)?.pages.into_iter();
        let places = pages.map(|page| self.places[page.index()]);
        let mut narrowed = self.with_pages(places.collect(), self.skipped().to_vec());
        narrowed.withheld.clone_from(&self.withheld);
        // Documents that did not pass must not be added later.
        narrowed.has_documents = true;
        Ok(narrowed)
    }

    /// Folded, and from the root of the pages; none for the root itself.
    fn folder_named(&self, name: &str) -> Option<String> {
        let name = format!(
            "{}/",
            fold(name.trim().trim_start_matches("./").trim_matches('/'))
        );
        // Edits give paths with `wiki/` in front, so people give them back that way.
        let inner = name.strip_prefix(&fold(&self.folder.home_path("")));
        let is_there = || {
            self.pages()
                .any(|it| is_in(it.path(), name.trim_end_matches('/')))
        };
        let name = inner
            .filter(|it| *it == name || !is_there())
            .unwrap_or(&name);
        Some(name.trim_end_matches('/').to_owned()).filter(|it| !["", "."].contains(&it.as_str()))
    }
}

impl<'a> Page<'a> {
    /// A field's value, or the items of its list; `a.b` is the field `b` within `a`. Every page has
    /// `title`, `type` and `tags`, and unless it has fields of those names, `path`, `folder`,
    /// `modified` and `open_tasks`.
    pub fn values(&self, key: &str) -> Vec<Cow<'a, str>> {
        let is = |name: &str| same_key(key, name);
        if is("title") {
            return vec![self.title().into()];
        } else if is("type") {
            return Vec::from_iter(Some(self.node_type().into()).filter(|it| it != "unknown"));
        } else if is("tags") {
            return self.meta().tags.iter().map(Cow::from).collect();
        }
        let own = Vec::from_iter(self.properties().values(key).map(Cow::from));
        let supplied = match key.to_ascii_lowercase().as_str() {
            _ if !own.is_empty() => return own,
            "path" => self.path().into(),
            "folder" => folder(self.path()).into(),
            "modified" => format!("{:.0}", saved(*self)).into(),
            "open_tasks" => self.properties().open_tasks.len().to_string().into(),
            "description" => self
                .meta()
                .description
                .as_deref()
                .unwrap_or_default()
                .into(),
            _ => Cow::from(""),
        };
        Vec::from_iter((!supplied.is_empty()).then_some(supplied))
    }

    /// The names of its fields, as it writes them.
    pub fn field_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.properties().keys()
    }

    /// The name that it has for a field, which may differ in case.
    pub fn field_name(&self, key: &str) -> Option<&'a str> {
        self.field_names().find(|own| same_key(own, key))
    }

    /// Its tasks that are not done, each with its line.
    pub fn open_tasks(&self) -> Vec<(u32, &'a str)> {
        let wanted = &self.properties().open_tasks;
        let text = if wanted.is_empty() { "" } else { self.text() };
        let lines = (1..).zip(text.lines().map(str::trim));
        lines
            .filter(|(line, _)| wanted.binary_search(line).is_ok())
            .collect()
    }
}

fn saved(page: Page<'_>) -> Timestamp {
    Timestamp::try_from(page.modified()).unwrap_or_default()
}

fn moment(name: &str, given: &Option<String>) -> Result<Option<i64>, InvalidFilter> {
    let read = |text: &String| {
        let period = Period::of(text).map(|it| it.start);
        period.ok_or_else(|| {
            InvalidFilter(format!(
                "`{name}` must be a date such as 2026-04-21, not {text:?}"
            ))
        })
    };
    given
        .as_ref()
        .filter(|it| !it.is_empty())
        .map(read)
        .transpose()
}

/// `place` is folded.
fn is_in(path: &str, place: &str) -> bool {
    match path.is_ascii() {
        true => path
            .split_at_checked(place.len())
            .is_some_and(|(start, rest)| {
                start.eq_ignore_ascii_case(place) && rest.starts_with('/')
            }),
        false => is_under(&fold(path), place),
    }
}
