//! How a wiki is written: where a type's pages go, what its fields are called, and which it expects.
//!
//! It is learnt from the pages that are not drafts, so that it is the same for every reader and
//! tells nobody anything of a draft.

mod folders;
mod language;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::edit::{bare_type, is_same_type};
use crate::parse::same_key;
use crate::paths::{folder, stem};
use crate::{LinkForm, Page, Visibility, Wiki};

pub(crate) const CREATED_KEYS: &[&str] = &[
    "created",
    "created_at",
    "createdAt",
    "date_created",
    "dateCreated",
    "creation_date",
];
pub(crate) const UPDATED_KEYS: &[&str] = &[
    "updated",
    "updated_at",
    "updatedAt",
    "last_updated",
    "lastUpdated",
    "lastmod",
    "modified",
    "last_modified",
    "last_modified_at",
    "date_modified",
    "dateModified",
    "date_updated",
    "modification_date",
];
const DESCRIPTION_KEYS: &[&str] = &["description", "summary", "desc"];
const SOURCES_KEYS: &[&str] = &["sources", "source_refs"];
const COUNT_KEYS: &[&str] = &[
    "source_count",
    "sources_count",
    "sourceCount",
    "num_sources",
];
/// What wikis call a page that stands for one document, the surest first.
const SOURCE_TYPES: &[&str] = &[
    "source",
    "source-summary",
    "source-note",
    "来源",
    "summary",
    "literature-note",
    "literature",
];
/// Files about the wiki, of which no metadata is expected.
const NOT_CONTENT: [&str; 6] = ["index", "log", "readme", "claude", "agents", "conventions"];
/// Fewer pages than this show no habit.
const FEWEST: usize = 3;
/// A type with fewer pages than this has no required fields of its own.
const FEWEST_OF_A_TYPE: usize = 5;
const REQUIRED_PERCENT: usize = 80;
const PAGES_SAMPLED: usize = 64;

/// What takes the place of a learnt [`Style`], where it is set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StyleSettings {
    /// The folder for each type, from the root of the pages.
    pub folders: BTreeMap<String, String>,
    /// The field for the day on which a page was made. Empty means none.
    pub created: Option<String>,
    /// The field for the day on which it last changed. Empty means none.
    pub updated: Option<String>,
    /// The type of a page that stands for one document.
    pub source_type: Option<String>,
    /// The fields that every page must have.
    pub required: Option<Vec<String>>,
    /// The language of every page that does not name its own, as a code such as `de`.
    pub language: Option<String>,
}

/// A wiki's habits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Style {
    /// The field for the day on which a page was made, if it keeps one.
    pub created: Option<String>,
    /// The field for the day on which it last changed, if it keeps one.
    pub updated: Option<String>,
    /// The field that sums a page up.
    pub description: String,
    /// The field that lists what a page draws on.
    pub sources: String,
    /// The type of a page that stands for one document, in lower case.
    pub source_type: String,
    /// Whether it writes `[Tea](tea.md)`, and not `[[tea]]`.
    pub has_markdown_links: bool,
    /// Whether pages list their neighbours in `related`.
    pub has_related: bool,
    /// That of most of its text, as a code such as `de`.
    pub language: String,
    /// By type, in lower case.
    types: BTreeMap<String, Habits>,
    /// For a type with too few pages to have its own.
    whole: Habits,
    folders: folders::Folders,
}

/// Of some pages.
#[derive(Debug, Clone, Default)]
struct Habits {
    pages: usize,
    /// The commonest spelling of their `type`.
    name: Option<String>,
    required: Vec<String>,
    /// The pages that have all those fields. The latest is picked on use, since every edit moves a date.
    examples: Vec<usize>,
}

/// Whether a field says when its page last changed, as `last_updated` does.
pub fn is_updated_field(key: &str) -> bool {
    UPDATED_KEYS.iter().any(|it| same_key(it, key))
}

/// Whether a field counts its page's sources, as `source_count` does.
pub fn is_count_field(key: &str) -> bool {
    COUNT_KEYS.iter().any(|it| same_key(it, key))
}

impl Wiki {
    /// Its style, which is learnt on first use.
    pub fn style(&self) -> &Style {
        let style = &self.tables.habits.of(self).style;
        style.get_or_init(|| Style::learn(self))
    }

    /// Whether the pages write `04/05/2026` in this field with the day first, if any of them shows it.
    pub(crate) fn is_day_first(&self, key: &str) -> Option<bool> {
        let values = self.pages().flat_map(|page| page.properties().values(key));
        let days = values
            .map(crate::parse::dates::slashed)
            .filter(|[a, b]| a.is_some() != b.is_some());
        days.map(|[day_first, _]| day_first.is_some())
            .all_equal_value()
            .ok()
    }

    /// A page of this type, or else of any, whose frontmatter a new page should look like.
    pub fn example(&self, kind: &str) -> Option<Page<'_>> {
        let style = self.style();
        let own = style.habits(kind).filter(|it| !it.examples.is_empty());
        let examples = own.unwrap_or(&style.whole).examples.iter();
        let examples = examples.filter_map(|&at| self.page(at));
        examples.min_by_key(|it| std::cmp::Reverse(&it.meta().date))
    }
}

impl Page<'_> {
    /// Whether it is about the wiki's subject, as an index, a README or a template is not.
    pub fn is_content(&self) -> bool {
        let is_templates = |name: &str| {
            name.trim_start_matches(|c: char| !c.is_alphabetic())
                .eq_ignore_ascii_case("templates")
        };
        !NOT_CONTENT
            .iter()
            .any(|it| it.eq_ignore_ascii_case(stem(self.path())))
            && !folder(self.path()).split('/').any(is_templates)
    }

    /// The fields that it lacks, of those that pages like it have.
    pub fn missing_fields(&self) -> Vec<&str> {
        let required = self.wiki().style().required(&self.node_type());
        let lacking = required.iter().filter(|key| !self.has_field(key));
        lacking.map(String::as_str).collect()
    }

    /// Under this name, or another for the same thing.
    fn has_field(&self, key: &str) -> bool {
        let mut groups = [CREATED_KEYS, UPDATED_KEYS, DESCRIPTION_KEYS, SOURCES_KEYS].into_iter();
        let has = |key: &str| self.properties().has(key);
        has(key)
            || key == "tags" && !self.meta().tags.is_empty()
            || groups.any(|names| {
                names.iter().any(|it| same_key(it, key)) && names.iter().any(|it| has(it))
            })
    }
}

impl Style {
    /// The fields that a page of this type is expected to have.
    pub fn required(&self, kind: &str) -> &[String] {
        let own = self.habits(kind).filter(|it| it.pages >= FEWEST_OF_A_TYPE);
        &own.unwrap_or(&self.whole).required
    }

    /// Each type that has pages, with how many.
    pub fn types(&self) -> impl Iterator<Item = (&str, usize)> {
        let typed = self.types.iter().filter(|(kind, _)| *kind != "unknown");
        typed.map(|(kind, habits)| (kind.as_str(), habits.pages))
    }

    /// A type as this wiki's pages write it. `source` stands for its type of source pages.
    pub fn type_name<'a>(&'a self, kind: &'a str) -> &'a str {
        let kind = if kind == "source" {
            &self.source_type
        } else {
            kind
        };
        self.habits(kind)
            .and_then(|it| it.name.as_deref())
            .unwrap_or(kind)
    }

    fn habits(&self, kind: &str) -> Option<&Habits> {
        let kind = bare_type(kind);
        let like = || self.types.iter().find(|(own, _)| is_same_type(own, &kind));
        self.types.get(&kind).or_else(|| Some(like()?.1))
    }

    fn learn(wiki: &Wiki) -> Self {
        let settings = &wiki.options.style;
        let is_telling = |page: &Page<'_>| page.is_content() && Visibility::Published.shows(*page);
        let pages = Vec::from_iter(wiki.pages().filter(is_telling));
        let by_type = BTreeMap::from_iter(pages.iter().copied().into_group_map_by(Page::node_type));
        let (mut types, mut whole) = (BTreeMap::new(), Habits::of(&pages, settings));
        for (kind, pages) in &by_type {
            types.insert(kind.clone(), Habits::of(pages, settings));
        }
        // What one large type has says nothing of a new type, unless the others have it too.
        for habits in types.values().filter(|it| it.pages >= FEWEST_OF_A_TYPE) {
            whole.required.retain(|key| habits.required.contains(key));
        }
        whole.name = None;

        let keys = key_counts(&pages);
        let commonest = |names: &[&str]| {
            let own = keys
                .iter()
                .filter(|(key, _)| names.iter().any(|it| same_key(it, key)));
            own.max_by_key(|(key, count)| (**count, std::cmp::Reverse(**key)))
        };
        let with_fields = pages
            .iter()
            .filter(|it| it.properties().keys().next().is_some())
            .count();
        let has_habits = with_fields >= FEWEST_OF_A_TYPE;
        let is_kept = |count: usize| !has_habits || count * 10 >= with_fields;
        let date_field = |set: &Option<String>, names: &[&str]| match (set, commonest(names)) {
            (Some(name), _) => Some(name.clone()).filter(|it| !it.is_empty()),
            (None, Some((key, count))) => is_kept(*count).then(|| (*key).into()),
            (None, None) => (!has_habits).then(|| names[0].into()),
        };
        let name = |names: &[&str]| commonest(names).map_or(names[0], |it| *it.0).to_owned();
        let source_type = SOURCE_TYPES.iter().find_map(|wanted| {
            let is_it = |kind: &&String| is_same_type(&kind.replace(['_', ' '], "-"), wanted);
            // A stray page or a folder's name is too little to take `summary` in this sense.
            let is_meant = |habits: &Habits| {
                wanted.starts_with("source") || habits.name.is_some() && habits.pages >= FEWEST
            };
            types
                .iter()
                .find(|(kind, habits)| is_it(kind) && is_meant(habits))
                .map(|it| it.0)
        });
        let source_type = settings.source_type.as_ref().or(source_type);

        let sample = Vec::from_iter(sampled(&pages));
        let links = sample.iter().flat_map(|page| page.links());
        let links = links.filter(|it| it.field.is_none() && !it.embed);
        let forms = links
            .filter(|it| it.form != LinkForm::Inline || crate::paths::is_markdown(&it.target))
            .counts_by(|it| it.form);
        let [inline, wikilinks] =
            [LinkForm::Inline, LinkForm::Wikilink].map(|it| forms.get(&it).copied().unwrap_or(0));
        Self {
            created: date_field(&settings.created, CREATED_KEYS),
            updated: date_field(&settings.updated, UPDATED_KEYS),
            description: name(DESCRIPTION_KEYS),
            sources: name(SOURCES_KEYS),
            source_type: source_type.map_or("source".into(), |it| it.to_lowercase()),
            has_markdown_links: inline >= FEWEST_OF_A_TYPE && inline > 4 * wikilinks,
            has_related: pages.len() < PAGES_SAMPLED / 4 || keys.contains_key("related"),
            language: settings
                .language
                .clone()
                .unwrap_or_else(|| language::of_pages(&sample).into()),
            folders: folders::Folders::learn(wiki, &by_type),
            types,
            whole,
        }
    }
}

impl Habits {
    fn of(pages: &[Page<'_>], settings: &StyleSettings) -> Self {
        // A page is judged by the others.
        let others = pages.len().saturating_sub(1);
        let is_usual = |count: usize| count >= FEWEST && count * 100 >= others * REQUIRED_PERCENT;
        let counts = key_counts(pages);
        let is_required = |key: &&str| is_usual(counts[key]);
        let usual = counts.values().filter(|it| is_usual(**it)).count();
        let is_whole = |page: &&Page<'_>| {
            usual > 0 && page.properties().keys().filter(is_required).count() == usual
        };
        let is_sound = |page: &&Page<'_>| page.meta().retired.is_none();
        let examples = Vec::from_iter(pages.iter().filter(|it| is_whole(it) && is_sound(it)));
        // In the order in which pages have them.
        let in_order = examples
            .iter()
            .take(1)
            .flat_map(|it| it.properties().keys());
        let learnt = in_order
            .chain(counts.keys().copied().sorted())
            .unique()
            .filter(is_required);
        let names = pages
            .iter()
            .filter_map(|it| it.meta().kind.as_deref())
            .counts();
        Self {
            pages: pages.len(),
            name: names
                .into_iter()
                .max_by_key(|(name, count)| (*count, *name))
                .map(|it| it.0.into()),
            required: settings
                .required
                .clone()
                .unwrap_or_else(|| learnt.map(Into::into).collect()),
            examples: examples.into_iter().map(Page::index).collect(),
        }
    }
}

fn key_counts<'a>(pages: &[Page<'a>]) -> HashMap<&'a str, usize> {
    pages.iter().flat_map(|it| it.properties().keys()).counts()
}

/// From all over the wiki, since neighbours in the order of paths are alike.
fn sampled<'a>(pages: &[Page<'a>]) -> impl Iterator<Item = Page<'a>> {
    let step = pages.len().div_ceil(PAGES_SAMPLED).max(1);
    pages.iter().copied().step_by(step)
}
