//! Links to a heading or a block that its page does not have.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::{Level, Validation};
use crate::Page;
use crate::index::Outline;
use crate::sections::anchor_key;

impl<'a> Validation<'a> {
    pub(super) fn anchors(&mut self, page: Page<'a>, outline: &Outline) {
        let text = page.text_once();
        let links = outline.links.iter().filter(|link| !link.commented);
        let to_others = links.filter_map(|link| {
            let fragment = link.fragment(&text)?;
            Some((
                link.line,
                fragment,
                page.wiki().page(page.resolve(link).page()?)?,
            ))
        });
        let own = outline.own_links.iter();
        let own = own.filter_map(|(line, it)| Some((*line, text.get(it.clone())?, page)));
        for (line, fragment, target) in to_others.chain(own) {
            let anchors = self.anchors.entry(target.index());
            let anchors = anchors.or_insert_with(|| Anchors::of(target));
            let fragment = percent_decode_str(fragment).decode_utf8_lossy();
            // `Page#Part#Detail` is a heading under a heading.
            let mut parts = fragment.split('#').map(str::trim);
            if !(anchors.has(&fragment) || parts.all(|it| anchors.has(it))) {
                let what = if fragment.starts_with('^') {
                    "block"
                } else {
                    "heading"
                };
                let message = format!("{} has no {what} `{fragment}`", target.path());
                self.add(Level::Warning, "broken-heading-link", page, line, message);
            }
        }
    }
}

/// The places in a page that a link can name. It is read once, however many links there are.
pub(super) struct Anchors {
    /// How many headings have each key.
    headings: HashMap<String, usize>,
    /// The ids of blocks, with their `^`, and those that HTML or `{#id}` declares.
    ids: HashSet<String>,
}

impl Anchors {
    fn of(page: Page<'_>) -> Self {
        let (text, outline) = (page.text_once(), page.outline_once());
        let blocks = text
            .lines()
            .filter_map(|line| Some(line[line.rfind('^')?..].trim_end()));
        let attributes = ["id=\"", "name=\"", "id='", "name='"]
            .into_iter()
            .flat_map(|start| {
                let quote = &start[start.len() - 1..];
                text.split(start)
                    .skip(1)
                    .filter_map(move |it| Some(it.split_once(quote)?.0))
            });
        let braced = text.split_inclusive('}').filter_map(|it| {
            let (_, id) = it.strip_suffix('}')?.rsplit_once('#')?;
            Some(id.trim_end()).filter(|it| !it.contains('\n'))
        });
        Self {
            headings: outline.headings.iter().counts_by(|it| anchor_key(&it.text)),
            ids: blocks
                .chain(attributes)
                .chain(braced)
                .map(Into::into)
                .collect(),
        }
    }

    fn has(&self, name: &str) -> bool {
        if name.starts_with('^') {
            return self.ids.contains(name);
        }
        let count = |name: &str| self.headings.get(&anchor_key(name)).copied().unwrap_or(0);
        // The second heading of a name gets `-1`.
        let numbered = name
            .rsplit_once(['-', '_'])
            .and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
        let is_lines = name.split('-').all(|it| {
            it.strip_prefix('L')
                .is_some_and(|it| it.parse::<u32>().is_ok())
        });
        ["", "top"].contains(&name)
            || is_lines
            || name.starts_with(":~:")
            || count(name) > 0
            || numbered.is_some_and(|(name, number)| count(name) > number)
            || self.ids.contains(name)
    }
}
