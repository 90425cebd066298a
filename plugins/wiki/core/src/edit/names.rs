//! Slugs, types and which pages are nodes of the graph.

use std::collections::HashSet;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::error::{Code, EditError, Result, refuse};
use crate::paths::{file_name, folder, stem, undated, without_extension};
use crate::tables::by_name;
use crate::{Page, Wiki};

/// The known types in their canonical order, each with its folder and its heading in the index.
pub(crate) const TYPES: [(&str, &str, &str); 8] = [
    ("entity", "entities", "Entities"),
    ("concept", "concepts", "Concepts"),
    ("source", "sources", "Sources"),
    ("query", "queries", "Queries"),
    ("comparison", "comparisons", "Comparisons"),
    ("synthesis", "synthesis", "Synthesis"),
    ("dream", "dreams", "Dreams"),
    ("overview", "", "Overview"),
];

/// Characters that a link or some file system cannot carry.
const FORBIDDEN: &str = "/\\:*?\"<>|#^[]`";

/// The slug of a file's stem, a link or an argument: NFKC, in lower case.
pub fn slug_of(name: &str) -> String {
    if name.is_ascii() {
        return name.trim().to_ascii_lowercase();
    }
    name.trim().nfkc().flat_map(char::to_lowercase).collect()
}

/// The slug for a new page with this title: its letters and digits, with hyphens for spaces.
pub fn slug_for_title(title: &str) -> Result<String> {
    let lower = slug_of(title);
    let keep = |word: &str| {
        word.chars()
            .filter(|&c| c.is_alphanumeric() || is_combining_mark(c))
            .collect::<String>()
    };
    let slug = lower
        .split(|c: char| c.is_whitespace() || c == '-')
        .map(keep)
        .filter(|it| !it.is_empty())
        .join("-");
    if slug.is_empty() {
        return refuse(
            Code::InvalidSlug,
            format!("the title {title:?} has no letter or digit to make a name from"),
        );
    }
    check_stem(&slug)
}

/// A name for a page, composed and without `.md`.
pub(crate) fn check_stem(name: &str) -> Result<String> {
    let stem = check_component(without_extension(name.trim()))?;
    if is_reserved(&stem) {
        return refuse(
            Code::InvalidSlug,
            format!(
                "`{stem}` is reserved, and a page of that name would be hidden; choose another"
            ),
        );
    }
    Ok(stem)
}

/// A name for a file or a folder that is valid everywhere and is not skipped when reading.
pub(crate) fn check_component(name: &str) -> Result<String> {
    let lower = name.to_lowercase();
    let base = lower.split('.').next().unwrap_or_default();
    let is_numbered = |device| {
        base.strip_prefix(device)
            .is_some_and(|rest| matches!(rest.as_bytes(), [b'1'..=b'9']))
    };
    let fault = match name
        .chars()
        .find(|&c| c.is_control() || FORBIDDEN.contains(c))
    {
        Some(c) => format!("it has {c:?} in it"),
        None if name.trim().is_empty() => "it is empty".into(),
        None if name.starts_with(['.', ' ']) || name.ends_with(['.', ' ']) => {
            "it starts or ends with a dot or a space".into()
        }
        None if ["con", "prn", "aux", "nul"].contains(&base)
            || is_numbered("com")
            || is_numbered("lpt") =>
        {
            "Windows reserves it".into()
        }
        None if lower.contains(".tmp-") => "other tools delete names with `.tmp-`".into(),
        None => return Ok(name.nfc().collect()),
    };
    refuse(
        Code::InvalidSlug,
        format!("{name:?} cannot be a name: {fault}"),
    )
}

pub(crate) fn is_reserved(stem: &str) -> bool {
    ["index", "log"]
        .iter()
        .any(|reserved| stem.eq_ignore_ascii_case(reserved))
}

/// The folder for pages of a type, in a wiki that has no habit.
pub(crate) fn usual_folder(kind: &str) -> Result<String> {
    TYPES
        .iter()
        .find(|known| known.0 == kind)
        .map_or_else(|| check_component(kind), |known| Ok(known.1.into()))
}

/// The type of the page at `path`, whose `type` field is `declared`.
pub(crate) fn kind_of(path: &str, declared: Option<&str>) -> String {
    let place = folder(path.strip_prefix("wiki/").unwrap_or(path));
    let place = file_name(
        Some(undated(place))
            .filter(|it| !it.is_empty())
            .unwrap_or(place),
    )
    .to_lowercase();
    let known = TYPES.iter().find(|known| known.1 == place);
    match declared {
        Some(kind) => bare_type(kind),
        None if ["overview.md", "wiki/overview.md", "../overview.md"].contains(&path) => {
            "overview".into()
        }
        None if ["", ".."].contains(&place.as_str()) => "unknown".into(),
        None => known.map_or(place, |known| known.0.into()),
    }
}

/// In lower case. `[[Types/Book]]` is the type `book`.
pub(crate) fn bare_type(written: &str) -> String {
    let linked = written
        .trim()
        .strip_prefix("[[")
        .and_then(|it| it.strip_suffix("]]"));
    let name = linked
        .and_then(|it| it.split('|').next())
        .map_or(written, file_name);
    name.trim().to_lowercase()
}

/// The words of which this could be the plural.
fn singulars(word: &str) -> impl Iterator<Item = String> {
    [("s", ""), ("es", ""), ("ies", "y"), ("es", "is")]
        .into_iter()
        .filter_map(move |(plural, end)| Some(format!("{}{end}", word.strip_suffix(plural)?)))
}

/// Whether two names are of one type, in any case, and in the singular or the plural.
pub(crate) fn is_same_type(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(slug_of);
    one == other || singulars(&one).any(|it| it == other) || singulars(&other).any(|it| it == one)
}

impl Page<'_> {
    /// Whether it is a node of the graph. Indexes and logs are not.
    pub fn is_node(&self) -> bool {
        !is_reserved(stem(self.path()))
            && !self.path().starts_with("../")
            && !self.path().contains(".tmp-")
    }

    /// Its name in the graph operations. Pages in different folders may share one.
    pub fn slug(&self) -> String {
        slug_of(stem(self.path()))
    }

    /// Its `type` in lower case, else the type that its folder names, else `unknown`. The folder
    /// `recipes` names the type `recipe` if some page declares that.
    pub fn node_type(&self) -> String {
        let declared = self.meta().kind.as_deref();
        let kind = kind_of(self.path(), declared);
        let is_declared = |kind: &String| self.wiki().declared_types().contains(kind);
        let singular = singulars(&kind).find(|it| declared.is_none() && is_declared(it));
        singular.unwrap_or(kind)
    }

    /// Whether it is of this type, which may be given in the singular or the plural.
    pub fn is_of_type(&self, wanted: &str) -> bool {
        is_same_type(&self.node_type(), wanted.trim().trim_end_matches('/'))
    }
}

impl Wiki {
    fn declared_types(&self) -> &HashSet<String> {
        self.tables.habits.of(self).declared_types.get_or_init(|| {
            let declared = self.pages().filter_map(|page| page.meta().kind.as_deref());
            declared.map(bare_type).collect()
        })
    }

    /// The nodes with this slug.
    pub(crate) fn nodes_named(&self, slug: &str) -> Vec<Page<'_>> {
        let slugs = || by_name(self, |page| page.is_node().then(|| page.slug()));
        let table = self.name_tables().slugs.get_or_init(slugs);
        self.filed_under(table, &slug_of(slug)).collect()
    }

    /// The one page that a slug or a path names. Titles do not count: an edit must not guess.
    pub fn node(&self, name: &str) -> Result<Page<'_>> {
        let given = name.trim();
        let name = given
            .strip_prefix("[[")
            .and_then(|it| it.strip_suffix("]]"))
            .unwrap_or(given);
        let bare = without_extension(name);
        let found = if name.contains('/') || bare != name && self.at_path(name).is_some() {
            let wanted = slug_of(bare.trim_start_matches("./"));
            let slugs = || by_name(self, |page| [slug_of(without_extension(page.path()))]);
            let table = self.name_tables().path_slugs.get_or_init(slugs);
            let at = |wanted: &str| Vec::from_iter(self.filed_under(table, wanted));
            let from_above = self
                .folder()
                .root
                .file_name()
                .and_then(|root| wanted.strip_prefix(&format!("{}/", slug_of(root.to_str()?))));
            Some(at(&wanted))
                .filter(|found| !found.is_empty())
                .or(from_above.map(at))
                .unwrap_or_default()
        } else {
            self.nodes_named(bare)
        };
        let exact = found
            .iter()
            .find(|page| name.contains('/') && without_extension(page.path()) == bare);
        let error = match (found.as_slice(), exact) {
            ([page], _) | (_, Some(page)) => return Ok(*page),
            ([], _) => {
                let near = self
                    .find(name)
                    .filter(Page::is_node)
                    .map(|page| format!("; did you mean `{}`?", page.slug()));
                let absent = format!("there is no page `{name}`{}", near.unwrap_or_default());
                EditError::new(Code::NodeNotFound, self.why_unread(name).unwrap_or(absent))
            }
            (several, _) => {
                let paths: Vec<_> = several.iter().map(Page::path).collect();
                EditError::new(
                    Code::AmbiguousSlug,
                    format!("`{name}` could be {}; give its path", paths.join(" or ")),
                )
            }
        };
        Err(error.about(name))
    }
}
