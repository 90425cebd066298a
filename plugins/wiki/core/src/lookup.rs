//! Finds the pages that share a name, the names near a mistyped one, and a page's tags.

use itertools::Itertools;
use pontoon_words::{Rewritten, fold};

use crate::paths::{is_under, stem, without_extension};
use crate::resolve::loose;
use crate::tables::by_name;
use crate::topics::words;
use crate::{Page, Wiki};

/// The likeness above which a name is worth suggesting.
const ALIKE: f64 = 0.5;

impl Wiki {
    /// The pages whose names are spelt most like `name`.
    pub fn pages_near(&self, name: &str, drafts: bool, limit: usize) -> Vec<Page<'_>> {
        let wanted = name_key(stem(name));
        let likeness = |own: &str| name_likeness(&wanted, &name_key(own));
        self.visible_pages(drafts)
            .map(|it| (likeness(stem(it.path())).max(likeness(it.title())), it))
            .filter(|(likeness, _)| *likeness > ALIKE)
            .sorted_by(|a, b| b.0.total_cmp(&a.0))
            .take(limit)
            .map(|(_, page)| page)
            .collect()
    }

    /// The other pages that `name` could as well mean, where it has led to `page`. A path means one.
    pub fn namesakes(&self, name: &str, page: Page<'_>) -> Vec<Page<'_>> {
        let name = name.trim().trim_start_matches(['!', '[']);
        let name = name
            .split(['|', ']'])
            .next()
            .unwrap_or(name)
            .trim_end_matches('\\');
        if name == page.path() || name.contains('/') && name == without_extension(page.path()) {
            return Vec::new();
        }
        let names = [name, name.split('#').next().unwrap_or(name)];
        let wanted = names.map(|name| loose(stem(name)));
        let table = self.name_tables().namesakes.get_or_init(|| {
            by_name(self, |page| {
                let aliases = page.meta().aliases.iter().map(String::as_str);
                let names = aliases.chain(page.meta().id.as_deref());
                names.chain([stem(page.path()), page.title()]).map(loose)
            })
        });
        let wanted = wanted.iter().filter(|name| !name.is_empty());
        let pages = wanted.map(|name| self.filed_under(table, name));
        pages
            .kmerge_by(|a, b| a.index() < b.index())
            .dedup_by(|a, b| a.index() == b.index())
            .filter(|other| other.index() != page.index())
            .collect()
    }
}

impl<'a> Page<'a> {
    /// Whether it has this tag, or one that is nested in it, as `drink/hot` is in `drink`.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.has_folded_tag(&fold(&tag_key(tag)))
    }

    pub(crate) fn has_folded_tag(&self, wanted: &str) -> bool {
        let is_wanted = |own: &String| match own.split_at_checked(wanted.len()) {
            Some((start, rest)) if own.is_ascii() => {
                start.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with('/'))
            }
            _ if own.is_ascii() => false,
            _ => Some(fold(own)).is_some_and(|own| own == wanted || is_under(&own, wanted)),
        };
        self.meta().tags.iter().any(is_wanted)
    }

    /// Its `type`, else the name of its folder; empty for neither.
    pub fn category(&self) -> &'a str {
        let folder = self.inner_path().rsplit('/').nth(1);
        self.meta().kind.as_deref().or(folder).unwrap_or_default()
    }
}

/// A tag as filters compare it: composed, in lower case, and without its `#`.
pub fn tag_key(tag: &str) -> String {
    let bare = tag.trim().trim_start_matches('#').trim_end_matches('/');
    Rewritten::composed(bare).text.to_lowercase()
}

/// From 0 to 1, how like `wanted` a name is spelt. Above 0.5, it is worth suggesting; a
/// lower figure is only an upper bound.
pub fn name_likeness(wanted: &str, name: &str) -> f64 {
    // Comparing costs the product of the two lengths.
    let [wanted, name] = [wanted, name].map(|it| it.chars().take(200).collect::<String>());
    let holds = wanted.chars().count() >= 2 && name.contains(&wanted);
    let likeness = match shared_characters(&wanted, &name) {
        most if most <= ALIKE => most,
        _ => strsim::normalized_damerau_levenshtein(&wanted, &name),
    };
    likeness.max(if holds { 0.55 } else { 0.0 })
}

/// The share of the longer text's characters that the other may have too. No two texts are more
/// alike than this, and it rules most out at the cost of one pass.
fn shared_characters(one: &str, other: &str) -> f64 {
    let (mut counts, mut shared) = ([0_u16; 256], 0_u16);
    let slot = |c: char| c as usize % 256;
    one.chars().for_each(|c| counts[slot(c)] += 1);
    for c in other.chars() {
        shared += u16::from(counts[slot(c)] > 0);
        counts[slot(c)] = counts[slot(c)].saturating_sub(1);
    }
    match one.chars().count().max(other.chars().count()) {
        0 => 1.0,
        longer => f64::from(shared) / longer as f64,
    }
}

/// A name as searches compare it: its words alone, without case or accents.
pub(crate) fn name_key(name: &str) -> String {
    if name.is_ascii() && !name.contains(['+', '#']) {
        let letters = name.chars().filter(char::is_ascii_alphanumeric);
        return letters.map(|it| it.to_ascii_lowercase()).collect();
    }
    words(name).concat()
}
