//! The folder for each type of page.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::{FEWEST, FEWEST_OF_A_TYPE, Style};
use crate::edit::{EditError, bare_type, is_same_type, usual_folder};
use crate::paths::{file_name, folder, in_folder, undated};
use crate::walk::entries_of;
use crate::{Layout, Page, Wiki};

#[derive(Debug, Clone, Default)]
pub(super) struct Folders {
    /// By type: those that are set, and then those that are learnt.
    known: Vec<(String, String)>,
    /// Where the folders that are named for their types are, and whether their names have a capital.
    parent: String,
    are_capitalised: bool,
    /// The names in that folder, which may have no page yet.
    neighbours: Vec<String>,
    /// Set if pages of all types are kept together.
    only: Option<String>,
}

impl Style {
    /// The type whose folder this is, if it is that of only one.
    pub(crate) fn type_in(&self, place: &str) -> Option<&str> {
        let known = self
            .folders
            .known
            .iter()
            .filter(|it| it.1 == undated(place) && !it.1.is_empty());
        known.map(|it| it.0.as_str()).all_equal_value().ok()
    }

    /// The folder for a new page of this type, from the root of the pages.
    pub fn folder_for(&self, kind: &str) -> Result<String, EditError> {
        let (folders, kind) = (&self.folders, bare_type(kind));
        if let Some((_, place)) = folders.known.iter().find(|it| is_same_type(&it.0, &kind)) {
            return Ok(place.clone());
        }
        let mut name = usual_folder(&kind)?;
        let is_its = |own: &&String| is_same_type(own, &kind) || own.eq_ignore_ascii_case(&name);
        if let Some(own) = folders.neighbours.iter().find(is_its) {
            return Ok(in_folder(&folders.parent, own));
        } else if let Some(only) = &folders.only {
            return Ok(only.clone());
        } else if name.is_empty() {
            return Ok(folders.parent.clone());
        }
        if let Some(first) = name.get_mut(..1).filter(|_| folders.are_capitalised) {
            first.make_ascii_uppercase();
        }
        Ok(in_folder(&folders.parent, &name))
    }
}

impl Folders {
    pub fn learn(wiki: &Wiki, by_type: &BTreeMap<String, Vec<Page<'_>>>) -> Self {
        let set = wiki.options.style.folders.iter();
        let set = set.map(|(kind, place)| {
            (
                kind.to_lowercase(),
                place.trim_start_matches("./").trim_matches('/').to_owned(),
            )
        });
        let mut new = Self {
            known: set.collect(),
            ..Self::default()
        };
        if wiki.folder.layout == Layout::Logseq {
            new.only = Some("pages".into());
            return new;
        }
        let sizes = by_type
            .values()
            .flatten()
            .counts_by(|it| undated(folder(it.path())));
        let mut named = Vec::new();
        // Where singular and plural are both in use, the one with more pages stands.
        for (kind, pages) in by_type.iter().sorted_by_key(|it| Reverse(it.1.len())) {
            let places = pages
                .iter()
                .filter(|it| it.is_node())
                .map(|it| undated(folder(it.path())));
            let is_named = |place: &str| is_same_type(file_name(place), kind);
            let is_its = |(place, count): &(&str, usize)| {
                let is_only_type =
                    !place.is_empty() && *count > 1 && sizes.get(place) == Some(count);
                is_named(place) || (is_only_type || *count >= FEWEST) && count * 2 > pages.len()
            };
            let best = places.counts().into_iter().filter(is_its);
            let best = best.max_by_key(|(place, count)| {
                (
                    is_named(place) && count * 4 >= pages.len(),
                    *count,
                    Reverse(*place),
                )
            });
            if let Some((place, _)) = best.filter(|_| kind != "unknown") {
                named.extend(is_named(place).then_some(place));
                new.known.push((kind.clone(), place.into()));
            }
        }
        let parents = named.iter().map(|it| folder(it)).counts().into_iter();
        let parent = parents.max_by_key(|(parent, count)| (*count, Reverse(parent.len()), *parent));
        // One folder in another may be a subject with its parts, and no home for other types.
        new.parent = parent
            .filter(|it| it.0 == "wiki" || it.1 * 2 > named.len().max(FEWEST))
            .map_or("", |it| it.0)
            .into();
        let capitals = named
            .iter()
            .filter(|it| file_name(it).starts_with(char::is_uppercase));
        new.are_capitalised = capitals.count() * 2 > named.len();
        let entries = entries_of(wiki.folder.root.join(&new.parent));
        let folders = entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir()));
        new.neighbours = folders
            .filter_map(|it| it.file_name().into_string().ok())
            .sorted()
            .collect();

        let pages = by_type.values().flatten();
        let is_flat = pages.clone().count() >= FEWEST_OF_A_TYPE
            && pages.clone().all(|it| folder(it.path()).is_empty());
        new.only = (is_flat && wiki.folder.layout != Layout::LlmWiki).then(String::new);
        new
    }
}
