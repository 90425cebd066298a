//! Edits to a page's body: adding a link under a heading, and turning a link into words.

use std::ops::Range;

use itertools::Itertools;

use super::file::File;
use crate::parse::{after_marker, property};
use crate::{Document, Heading, Link, LinkForm};

/// Puts a bullet at the end of the section `context`, or else `related`, which is made if there is none.
pub(super) fn add_bullet(
    related: &str,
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
    let usual = || {
        page.headings
            .iter()
            .find(|it| it.level == 2 && it.text.trim() == related)
    };
    let Some(heading) = asked.or_else(usual) else {
        let gap = if file
            .text
            .trim_end_matches([' ', '\t'])
            .ends_with(&file.newline.repeat(2))
        {
            ""
        } else {
            "\n"
        };
        return file.insert_lines(file.text.len(), &format!("{gap}## {related}\n\n{bullet}\n"));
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

/// The line that a link is on. One line may have thousands, so it is found and read once for them all.
#[derive(Default)]
pub(super) struct Line {
    range: Range<usize>,
    lists_tags: bool,
    /// The lengths of its text without the space around it, and of what follows a bullet's marker.
    lengths: [Option<usize>; 2],
}

impl Line {
    pub fn move_to(&mut self, file: &File, link: &Link) {
        if !self.range.contains(&link.range.start) {
            self.range = file.line(link.range.start);
            let text = &file.text[self.range.clone()];
            self.lengths = [Some(text.trim()), after_marker(text)].map(|it| it.map(str::len));
            let property = property(text);
            self.lists_tags = property.is_some_and(|it| it.0.trim().eq_ignore_ascii_case("tags"));
        }
    }

    /// All of it, if the link is all there is in its bullet, or is a definition.
    pub fn held_alone(&self, file: &File, link: &Link) -> Option<Range<usize>> {
        let source = file.text[link.range.clone()].trim();
        let text = &file.text[self.range.clone()];
        let [fills_line, fills_bullet] = self.lengths.map(|it| it == Some(source.len()));
        (fills_bullet && after_marker(text) == Some(source)
            || fills_line && link.form == LinkForm::Definition && text.trim() == source)
            .then(|| self.range.clone())
    }

    /// A tag that is an item of `tags::`, with the comma that parts it from its neighbour.
    pub fn tag_item(&self, file: &File, link: &Link) -> Option<Range<usize>> {
        let line = (self.lists_tags && link.form == LinkForm::Tag).then_some(&self.range)?;
        let (before, after) = (
            &file.text[line.start..link.range.start],
            &file.text[link.range.end..line.end],
        );
        let commas = [',', '，'];
        let kept = before.trim_end().strip_suffix(commas);
        Some(match (kept, after.trim_start().strip_prefix(commas)) {
            (_, Some(rest)) => link.range.start..line.end - rest.trim_start_matches(' ').len(),
            (Some(kept), None) => line.start + kept.len()..link.range.end,
            (None, None) => link.range.clone(),
        })
    }
}

/// A title as words in the midst of Markdown, where it must start no link and end no table cell.
pub(super) fn as_words(title: &str) -> String {
    let escape = |c: char| "[]|<`\\".contains(c).then_some('\\').into_iter().chain([c]);
    let words = title.split_whitespace().join(" ");
    words.chars().flat_map(escape).collect()
}
