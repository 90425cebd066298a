//! The parts of a page that a plain Markdown renderer would get wrong.

use std::ops::Range;

use super::labels::{is_numbers, label};
use super::{Lines, Link, LinkForm, markdown, maths};
use crate::Layout;

/// A part of a page that is to be drawn as one piece.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Markup {
    /// A wikilink, or one of Logseq's tags.
    #[non_exhaustive]
    Link {
        /// What it names. Empty for a link within the page.
        target: String,
        /// What follows its `#`.
        fragment: String,
        /// The words that a reader sees.
        label: String,
        /// Whether a `!` makes it an embed.
        embed: bool,
    },
    /// TeX, between one or two dollar signs, `\(` and `\)`, or `\[` and `\]`.
    Formula,
    /// A span of code, between backticks.
    Code,
    /// `%% … %%` or `<!-- … -->`.
    Comment,
}

/// The wikilinks, formulas, code spans and comments of a page's body, in order. None overlap.
pub fn markup(text: &str, layout: Layout) -> Vec<(Range<usize>, Markup)> {
    let body = markdown::parse(text, 0, layout, &Lines::new(text));
    let links = body.links.iter().filter_map(|it| link(text, it, layout));
    let own_links = body.own_links.iter().filter_map(|it| own_link(text, &it.1));
    let mut all = Vec::from_iter(links.chain(own_links));
    for (ranges, kind) in [
        (body.comments, Markup::Comment),
        (body.formulas, Markup::Formula),
        (maths::bracketed(text, &body.verbatim), Markup::Formula),
        (body.code_spans, Markup::Code),
    ] {
        all.extend(ranges.into_iter().map(|range| (range, kind.clone())));
    }
    all.sort_by_key(|(range, _)| range.start);
    all.dedup_by(|next, kept| next.0.start < kept.0.end);
    all
}

fn link(text: &str, link: &Link, layout: Layout) -> Option<(Range<usize>, Markup)> {
    let fragment = link.fragment(text).unwrap_or_default();
    let label = match (link.form, label(text, link, layout)) {
        (LinkForm::Tag, _) => text[link.range.clone()].replace(['[', ']'], ""),
        (LinkForm::Wikilink, Some(label)) => label.into(),
        (LinkForm::Wikilink, None) if is_numbers(&link.target) => return None,
        (LinkForm::Wikilink, None) if fragment.is_empty() => link.target.clone(),
        (LinkForm::Wikilink, None) => format!("{}#{fragment}", link.target),
        _ => return None,
    };
    let markup = Markup::Link {
        target: link.target.clone(),
        fragment: fragment.into(),
        label,
        embed: link.embed,
    };
    Some((link.range.clone(), markup))
}

/// A `[[#heading|label]]`, from the bytes after its `#`.
fn own_link(text: &str, fragment: &Range<usize>) -> Option<(Range<usize>, Markup)> {
    let start = text[..fragment.start].strip_suffix("[[#")?.len();
    let (rest, _) = text[fragment.end..].split_once("]]")?;
    let name = &text[fragment.clone()];
    let markup = Markup::Link {
        target: String::new(),
        fragment: name.into(),
        label: rest.split_once('|').map_or(name, |it| it.1).into(),
        embed: false,
    };
    Some((start..fragment.end + rest.len() + 2, markup))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_brackets_are_a_formula_only_around_tex() {
        let text = "\\(x_1\\), \\(N\\), \\(see below\\), \\[1\\], \\[a\\_b\\], `\\(c\\)` \\(d\n\n\\)\n\\[\ny = 1 \\\\[2pt]\n\\]";
        let found = markup(text, Layout::Obsidian)
            .into_iter()
            .filter(|it| it.1 == Markup::Formula);
        assert_eq!(
            Vec::from_iter(found.map(|it| &text[it.0])),
            ["\\(x_1\\)", "\\(N\\)", "\\[\ny = 1 \\\\[2pt]\n\\]"]
        );
    }

    #[test]
    fn each_part_is_found_once_and_prices_are_none() {
        let text = "[[a|b]] `[[c]]` %% [[d]] $e$ %% $f_1$ costs $5 or $6, [[1, 2]] [[#Top|up]]\n\n\
                    - g\n  $$\n  h\n  =\n  i\n  $$\n";
        let found = markup(text, Layout::Obsidian);
        assert_eq!(
            Vec::from_iter(found.into_iter().map(|it| &text[it.0])),
            [
                "[[a|b]]",
                "`[[c]]`",
                "%% [[d]] $e$ %%",
                "$f_1$",
                "[[#Top|up]]",
                "$$\n  h\n  =\n  i\n  $$"
            ]
        );
    }
}
