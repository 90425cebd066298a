//! Edits to a page's body: adding a link under a heading, and turning a link into words.

use std::ops::Range;

use itertools::Itertools;

use super::file::File;
use crate::parse::property;
use crate::{Document, Heading, Link, LinkForm, Wiki};

type IsScript = fn(char) -> bool;

/// The heading for related pages, by script, and how to tell that script.
const RELATED: [(&str, IsScript); 4] = [
    ("関連", |c| matches!(c, '\u{3040}'..='\u{30ff}')),
    ("관련 문서", |c| matches!(c, '\u{ac00}'..='\u{d7af}')),
    ("相关", |c| matches!(c, '\u{4e00}'..='\u{9fff}')),
    ("См. также", |c| matches!(c, '\u{400}'..='\u{4ff}')),
];
const PAGES_SAMPLED: usize = 64;

/// Puts a bullet at the end of the section for it, which is made if there is none.
pub(super) fn add_bullet(
    wiki: &Wiki,
    file: &mut File,
    page: &Document,
    context: Option<&str>,
    bullet: &str,
) {
    let source = |heading: &&Heading| file.text[heading.range.clone()].trim();
    let asked = context.and_then(|context| {
        page.headings
            .iter()
            .find(|it| source(it) == context.trim() || it.text == context.trim())
    });
    let usual = ["相关", "Related"]
        .into_iter()
        .chain(RELATED.map(|(name, _)| name));
    let mut usual = usual.filter_map(|name| {
        page.headings
            .iter()
            .find(|it| it.level == 2 && it.text.trim() == name)
    });
    let Some(heading) = asked.or_else(|| usual.next()) else {
        let gap = if file
            .text
            .trim_end_matches([' ', '\t'])
            .ends_with(&file.newline.repeat(2))
        {
            ""
        } else {
            "\n"
        };
        return file.insert_lines(
            file.text.len(),
            &format!("{gap}## {}\n\n{bullet}\n", related_heading(wiki)),
        );
    };
    // Before any subsection, whose heading would otherwise claim the bullet.
    let next = page
        .headings
        .iter()
        .find(|next| next.range.start > heading.range.start);
    let end = next.map_or(file.text.len(), |next| file.line(next.range.start).start);
    let last = file.line(
        file.text
            .floor_char_boundary(file.text[..end].trim_end().len() - 1),
    );
    let gap = if after_marker(&file.text[last.clone()]).is_some() {
        ""
    } else {
        "\n"
    };
    file.insert_lines(last.end, &format!("{gap}{bullet}\n"));
}

/// In the script that a fair share of the wiki is written in.
fn related_heading(wiki: &Wiki) -> &'static str {
    let pages = wiki
        .pages()
        .step_by(wiki.pages().len().div_ceil(PAGES_SAMPLED).max(1));
    let letters: Vec<_> = pages
        .flat_map(|page| {
            page.body()
                .0
                .chars()
                .filter(|c| c.is_alphabetic())
                .take(2000)
        })
        .collect();
    // An ideograph says as much as several Latin letters, and technical prose borrows many of those.
    let is_common =
        |is_script: IsScript| letters.iter().filter(|c| is_script(**c)).count() * 8 > letters.len();
    RELATED
        .into_iter()
        .find(|(_, is_script)| is_common(*is_script))
        .map_or("Related", |(name, _)| name)
}

/// What follows the marker of a list item.
pub(super) fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < line.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+'])
    };
    rest.filter(|rest| rest.starts_with([' ', '\t']))
        .map(str::trim)
}

/// The line of a link that is all there is in its bullet, or that is a definition.
pub(super) fn own_line(file: &File, link: &Link) -> Option<Range<usize>> {
    let (line, source) = (
        file.line(link.range.start),
        file.text[link.range.clone()].trim(),
    );
    let text = &file.text[line.clone()];
    (after_marker(text) == Some(source)
        || link.form == LinkForm::Definition && text.trim() == source)
        .then_some(line)
}

/// A tag that is an item of `tags::`, with the comma that parts it from its neighbour.
pub(super) fn tag_item(file: &File, link: &Link) -> Option<Range<usize>> {
    let line = file.line(link.range.start);
    property(&file.text[line.clone()])
        .filter(|(key, _)| link.form == LinkForm::Tag && key.trim().eq_ignore_ascii_case("tags"))?;
    let (before, after) = (
        &file.text[line.start..link.range.start],
        &file.text[link.range.end..line.end],
    );
    let commas = [',', '，'];
    Some(
        match (
            before.trim_end().strip_suffix(commas),
            after.trim_start().strip_prefix(commas),
        ) {
            (_, Some(rest)) => link.range.start..line.end - rest.trim_start_matches(' ').len(),
            (Some(kept), None) => line.start + kept.len()..link.range.end,
            (None, None) => link.range.clone(),
        },
    )
}

/// A title as words in the midst of Markdown, where it must start no link and end no table cell.
pub(super) fn as_words(title: &str) -> String {
    let escape = |c: char| "[]|<`\\".contains(c).then_some('\\').into_iter().chain([c]);
    let words = title.split_whitespace().join(" ");
    words.chars().flat_map(escape).collect()
}
