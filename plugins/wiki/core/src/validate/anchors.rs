//! Links to a heading or a block that its page does not have.

use std::cell::LazyCell;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::{Level, Validation};
use crate::Page;
use crate::index::Outline;
use crate::sections::is_anchor_of;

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
        // A page may link to one place thousands of times.
        let mut known = HashMap::new();
        for (line, fragment, target) in to_others.chain(own) {
            let is_there = known.entry((fragment, target.index()));
            let fragment = percent_decode_str(fragment).decode_utf8_lossy();
            // `Page#Part#Detail` is a heading under a heading.
            let mut parts = fragment.split('#').map(str::trim);
            let look = || has_anchor(target, &fragment) || parts.all(|it| has_anchor(target, it));
            if !*is_there.or_insert_with(look) {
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

fn has_anchor(page: Page<'_>, name: &str) -> bool {
    let text = LazyCell::new(|| page.text_once());
    if name.starts_with('^') {
        return text.lines().any(|line| line.trim_end().ends_with(name));
    }
    let count = |name: &str| {
        page.headings()
            .iter()
            .filter(|it| is_anchor_of(name, &it.text))
            .count()
    };
    // The second heading of a name gets `-1`.
    let numbered = name
        .rsplit_once(['-', '_'])
        .and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
    let is_lines = name.split('-').all(|it| {
        it.strip_prefix('L')
            .is_some_and(|it| it.parse::<u32>().is_ok())
    });
    let declarations = [
        "id=\"NAME\"",
        "name=\"NAME\"",
        "id='NAME'",
        "name='NAME'",
        "#NAME}",
        "#NAME }",
    ];
    ["", "top"].contains(&name)
        || is_lines
        || name.starts_with(":~:")
        || count(name) > 0
        || numbered.is_some_and(|(name, number)| count(name) > number)
        || declarations
            .iter()
            .any(|it| text.contains(&it.replace("NAME", name)))
}
