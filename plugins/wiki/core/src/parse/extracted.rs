//! Parses the text of a document, whose pages, slides or sheets no passage may span.

use std::ops::Range;

use super::markdown::{self, Body};
use super::{Document, Frontmatter, Heading, Lines, Meta, passages};
use crate::paths::file_name;
use crate::{Layout, Limits};

/// A part of such a text.
pub(crate) struct Stretch {
    /// The source and the words of the heading that was put before it.
    pub heading: Option<(Range<usize>, String)>,
    pub body: Range<usize>,
}

impl Document {
    /// With the line of each stretch's heading. A document is no part of the wiki's own web, so it
    /// has no links, and no id or alias by which to take those of a page.
    pub(crate) fn parse_extracted(
        path: &str,
        text: &str,
        stretches: &[Stretch],
        is_markdown: bool,
        limits: &Limits,
    ) -> (Self, Vec<u32>) {
        let lines = Lines::new(text);
        let flows = stretches.iter().all(|it| it.heading.is_none());
        let frontmatter = Frontmatter::parse(if is_markdown && flows { text } else { "" }, limits);
        let (mut headings, mut spans, mut opening_lines) = (Vec::new(), Vec::new(), Vec::new());
        for stretch in stretches {
            let opening = stretch.heading.clone().map(|(range, text)| {
                let line = lines.at(range.start);
                opening_lines.push(line);
                headings.push(Heading {
                    level: 1,
                    text,
                    line,
                    range,
                });
                headings.len() as u32 - 1
            });
            let (start, text) = (
                stretch.body.start.max(frontmatter.body_start),
                &text[..stretch.body.end],
            );
            let body = match is_markdown {
                true => markdown::parse(text, start, Layout::Generic, &lines),
                false => Body::default(),
            };
            for mut span in passages::split(text, start, &body, &lines) {
                span.heading = span
                    .heading
                    .map(|at| at + headings.len() as u32)
                    .or(opening);
                spans.push(span);
            }
            headings.extend(body.headings.into_iter().map(|heading| Heading {
                level: heading.level.max(if flows { 1 } else { 2 }),
                ..heading
            }));
        }
        let first = stretches.first().map_or("", |it| &text[it.body.clone()]);
        let mut meta = Meta::gather(path, first, Layout::Generic, &frontmatter, &Body::default());
        (meta.id, meta.aliases) = (None, Vec::new());
        if !meta.has_title {
            let name = file_name(path);
            let name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            let start = text.len() - text[frontmatter.body_start..].trim_start().len();
            meta.title = title(&headings, start)
                .filter(|_| flows)
                .unwrap_or(name)
                .into();
        }
        let document = Self {
            frontmatter,
            meta,
            links: Vec::new(),
            headings,
            problems: Vec::new(),
            spans,
            own_links: Vec::new(),
            open_tasks: Vec::new(),
            verbatim: Vec::new(),
            comments: Vec::new(),
        };
        (document, opening_lines)
    }
}

/// A top heading names all of a text only if it opens it and is the only one. Else it names a chapter.
fn title(headings: &[Heading], start: usize) -> Option<&str> {
    let (first, rest) = headings.split_first()?;
    let is_title =
        first.level == 1 && first.range.start == start && rest.iter().all(|it| it.level > 1);
    Some(first.text.trim()).filter(|it| is_title && !it.is_empty())
}
