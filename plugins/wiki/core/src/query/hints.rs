//! Says when a filter names something that no page has, which would otherwise pass for an empty wiki.

use itertools::Itertools;
use rayon::prelude::*;

use super::condition::{Condition, Test};
use super::{count, is_in};
use crate::paths::folders_above;
use crate::{Page, Wiki, name_likeness, tag_key};

const MOST_NAMES: usize = 8;
/// Of a name that is repeated to the caller.
const MOST_CHARS: usize = 100;

impl Wiki {
    /// If no page has this field, says so, with the near names.
    pub fn field_hint(&self, key: &str) -> Option<String> {
        let has = |page: Page<'_>| page.properties().has(key) || !page.values(key).is_empty();
        if self.par_pages().any(has) {
            return None;
        }
        let keys = self.pages().flat_map(|page| page.properties().all_keys());
        Some(suggestion(
            &format!("the field `{}`", short(key)),
            key,
            "fields",
            keys.counts(),
        ))
    }

    /// If no page has this tag, says so, with the near names.
    pub fn tag_hint(&self, tag: &str) -> Option<String> {
        let tag = tag_key(tag);
        let known = || {
            self.pages()
                .flat_map(|page| &page.meta().tags)
                .map(|it| tag_key(it))
                .counts()
        };
        let is_known = self.par_pages().any(|page| page.has_tag(&tag));
        (!is_known)
            .then(|| suggestion(&format!("the tag `{}`", short(&tag)), &tag, "tags", known()))
    }

    /// If no page is of this type, says so, with the near names.
    pub fn type_hint(&self, kind: &str) -> Option<String> {
        let kind = kind.trim().to_lowercase();
        let types = self
            .pages()
            .filter(Page::is_node)
            .map(|page| page.node_type());
        let known = || types.filter(|it| it != "unknown").counts();
        let is_known = kind.is_empty() || self.par_pages().any(|page| page.is_of_type(&kind));
        (!is_known).then(|| {
            suggestion(
                &format!("the type `{}`", short(&kind)),
                &kind,
                "types",
                known(),
            )
        })
    }

    pub(super) fn par_pages(&self) -> impl IndexedParallelIterator<Item = Page<'_>> {
        (0..self.places.len())
            .into_par_iter()
            .map(|at| Page::new(self, at))
    }
}

pub(super) fn of_folder(wiki: &Wiki, place: &str) -> Option<String> {
    if wiki.pages().any(|page| is_in(page.path(), place)) {
        return None;
    }
    let folders = wiki.pages().flat_map(|page| folders_above(page.path()));
    Some(suggestion(
        &format!("the folder `{}`", short(place)),
        place,
        "folders",
        folders.counts(),
    ))
}

pub(super) fn of_condition(
    wiki: &Wiki,
    condition: &Condition,
    found_nothing: bool,
) -> Option<String> {
    let key = condition.key.as_str();
    let of_test = |test: &Test| match test {
        Test::Compare(_, operand) if operand.is_ordered() => {
            let odd = wiki.par_pages().filter_map(|page| {
                let values = page.values(key);
                let is_odd = values.iter().all(|it| operand.place_of(it).is_none());
                values.into_iter().next().filter(|_| is_odd)
            });
            let odd: Vec<_> = odd.collect();
            Some(format!(
                "Pages left out because their `{key}` cannot be compared with {}: {}. One has `{}`.",
                short(&operand.written),
                odd.len(),
                short(odd.first()?)
            ))
        }
        Test::AnyOf(operands)
            if found_nothing && !wiki.par_pages().any(|it| condition.holds(it)) =>
        {
            let wanted = &operands.first()?.written;
            let counts = count(&Vec::from_iter(wiki.pages()), key).into_iter();
            let known = counts.filter_map(|(value, count)| Some((value?, count)));
            Some(suggestion(
                &format!("`{}` as its `{key}`", short(wanted)),
                wanted,
                "values",
                known,
            ))
        }
        _ => None,
    };
    (wiki.field_hint(key)).or_else(|| condition.tests.iter().find_map(of_test))
}

fn suggestion(
    missing: &str,
    wanted: &str,
    what: &str,
    known: impl IntoIterator<Item = (impl AsRef<str>, usize)>,
) -> String {
    let wanted = short(wanted).to_lowercase();
    let known = Vec::from_iter(
        known
            .into_iter()
            .sorted_by(|a, b| a.0.as_ref().cmp(b.0.as_ref())),
    );
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let is_part = name.len() > 2 && wanted.contains(&name);
        name_likeness(&wanted, &name).max(if is_part { 0.55 } else { 0.0 })
    };
    let mut names = Vec::from_iter(
        known
            .iter()
            .map(|(name, _)| (likeness(name.as_ref()), name.as_ref())),
    );
    names.retain(|(likeness, _)| *likeness > 0.5);
    let label = if names.is_empty() {
        names.extend(
            known
                .iter()
                .map(|(name, count)| (*count as f64, name.as_ref())),
        );
        "Commonest"
    } else {
        "Near"
    };
    names.sort_by(|a, b| b.0.total_cmp(&a.0));
    match names
        .iter()
        .take(MOST_NAMES)
        .map(|it| short(it.1))
        .join(", ")
    {
        names if names.is_empty() => format!("No page has {missing}."),
        names => format!("No page has {missing}. {label} {what}: {names}."),
    }
}

fn short(text: &str) -> String {
    text.chars().take(MOST_CHARS).collect()
}
