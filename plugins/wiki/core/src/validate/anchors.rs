//! Links to a heading or a block that its page does not have.

use percent_encoding::percent_decode_str;

use super::{Level, Validation};
use crate::Page;
use crate::resolve::loose;

impl<'a> Validation<'a> {
    pub(super) fn anchors(&mut self, page: Page<'a>) {
        let links = page.links().iter().filter(|link| !link.commented);
        let to_others = links.filter_map(|link| {
            let fragment = link.fragment(page.text())?;
            Some((
                link.line,
                fragment,
                page.wiki().page(page.resolve(link).page()?)?,
            ))
        });
        let own = page.outline().own_links.iter();
        for (line, fragment, target) in
            to_others.chain(own.map(|(line, it)| (*line, it.as_str(), page)))
        {
            let fragment = percent_decode_str(fragment).decode_utf8_lossy();
            // `Page#Part#Detail` is a heading under a heading.
            let mut parts = fragment.split('#').map(str::trim);
            if !has_anchor(target, &fragment) && !parts.all(|part| has_anchor(target, part)) {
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

/// Each program makes a heading's anchor in its own way, and all keep its letters and digits.
fn has_anchor(page: Page<'_>, name: &str) -> bool {
    let text = page.text();
    if name.starts_with('^') {
        return text.lines().any(|line| line.trim_end().ends_with(name));
    }
    // The second heading of a name gets `-1`.
    let unnumbered = name
        .rsplit_once(['-', '_'])
        .filter(|it| it.1.parse::<u16>().is_ok());
    let wanted = [name, unnumbered.map_or(name, |it| it.0)].map(loose);
    let is_line = name
        .strip_prefix('L')
        .is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let declarations = [
        format!("id=\"{name}\""),
        format!("name=\"{name}\""),
        format!("id='{name}'"),
        format!("name='{name}'"),
        format!("#{name}}}"),
    ];
    ["", "top"].contains(&name)
        || is_line
        || name.starts_with(":~:")
        || page
            .headings()
            .iter()
            .any(|it| wanted.contains(&loose(&it.text)))
        || declarations.iter().any(|it| text.contains(it))
}
