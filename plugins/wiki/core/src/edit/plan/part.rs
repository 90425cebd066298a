//! Finds the part of a page that a small edit works on.

use std::ops::Range;

use itertools::Itertools;

use super::definitions::defined_by;
use super::file::File;
use super::working_copy::WorkingCopy;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::sections::{self, Place};
use crate::{Document, Heading};

const MOST_LISTED: usize = 40;

/// A section, or a page's whole body.
pub(super) struct Part {
    /// All that stands under its heading.
    pub body: Range<usize>,
    /// Where its first subsection starts, if it is a section that has one.
    pub own_end: usize,
    pub heading: Option<Heading>,
    /// In an outline, what stands before each block under the heading.
    pub indent: String,
    pub document: Document,
}

impl Part {
    pub fn find(copy: &mut WorkingCopy<'_>, path: &str, section: Option<&str>) -> Result<Self> {
        let (start, document, shown) =
            (copy.body_start(path)?, copy.parse(path)?, copy.shown(path));
        let file = copy.open(path)?;
        let (text, headings) = (&file.text, &document.headings);
        let Some(name) = section else {
            return Ok(Self {
                body: start..text.len(),
                own_end: text.len(),
                heading: None,
                indent: String::new(),
                document,
            });
        };
        let at = one_section(headings, name, &shown)?;
        let (heading, place) = (&headings[at], Place::of(text, &headings[at]));
        if place.is_quoted() {
            let message = format!(
                "the heading `{name}` of {shown} is inside a quotation; use `replace` without `section`"
            );
            return refuse(Code::InvalidArgument, message);
        }
        let end = sections::range(text, headings, at).end;
        let later = headings[at + 1..].iter().map(|it| Place::of(text, it));
        let next = later
            .take_while(|it| it.start < end)
            .find(|it| it.depth() == place.depth());
        let words_end = heading.range.start + text[heading.range.clone()].trim_end().len();
        Ok(Self {
            body: file.line(words_end - 1).end..end,
            own_end: next.map_or(end, |it| it.start),
            heading: Some(heading.clone()),
            indent: place.children_indent(text).unwrap_or_default().into(),
            document,
        })
    }

    /// The end of the last line of its own words before `end`. After those may come what belongs to
    /// the page: a rule before the next heading, footnotes, link definitions, or a program's comment.
    pub fn words_end(&self, file: &File, mut end: usize) -> usize {
        loop {
            let words = file.text[self.body.start..end].trim_end();
            if words.is_empty() {
                return self.body.start;
            }
            let last = self.body.start + words.len() - 1;
            match self
                .page_matter(file, last)
                .filter(|start| *start >= self.body.start)
            {
                Some(start) => end = start,
                None => return file.line(last).end,
            }
        }
    }

    /// The start of such a thing, if one ends with the byte at `last`.
    fn page_matter(&self, file: &File, last: usize) -> Option<usize> {
        let (text, line) = (&file.text, file.line(last));
        if let Some(comment) = self.document.comment_at(last) {
            // At the end of a whole page, only one that has to stay last.
            let is_kept = self.heading.is_some() || text[comment.clone()].starts_with("%% kanban:");
            return (is_kept && file.line(comment.start).start == comment.start)
                .then_some(comment.start);
        }
        self.heading.as_ref()?;
        let before = |line: &Range<usize>| {
            line.start
                .checked_sub(1)
                .map(|at| file.line(at))
                .filter(|it| it.start < line.start)
        };
        let is_apart = before(&line).is_some_and(|it| text[it].trim().is_empty());
        if is_apart && ["---", "***", "___"].contains(&text[line.clone()].trim_end()) {
            return Some(line.start).filter(|it| !self.document.is_verbatim(*it));
        }
        // A footnote's further lines are indented.
        let first = std::iter::successors(Some(line), before)
            .find(|it| !text[it.clone()].starts_with([' ', '\t', '\r', '\n']))?;
        (defined_by(&text[first.clone()]).is_some() && !self.document.is_verbatim(first.start))
            .then_some(first.start)
    }

    /// Lines as they must be written to stand under its heading.
    pub fn indented(&self, lines: &str) -> String {
        let indent = if lines.starts_with([' ', '\t']) {
            ""
        } else {
            &self.indent
        };
        lines
            .split_inclusive('\n')
            .map(|line| format!("{indent}{line}"))
            .collect()
    }
}

fn one_section(headings: &[Heading], name: &str, shown: &str) -> Result<usize> {
    let message = match sections::named(headings, name)[..] {
        [at] => return Ok(at),
        [] if headings.is_empty() => format!("{shown} has no headings; leave out `section`"),
        [] => {
            let names = headings
                .iter()
                .take(MOST_LISTED)
                .map(|it| it.text.trim())
                .join("; ");
            format!(
                "{shown} has no section `{name}`; to add one, append it with its heading. It has: {names}"
            )
        }
        ref several => {
            let path = |&at: &usize| {
                let parent = sections::above(headings, at)
                    .next()
                    .map(|it| format!("{} > ", headings[it].text.trim()));
                format!(
                    "`{}{}` (line {})",
                    parent.unwrap_or_default(),
                    headings[at].text.trim(),
                    headings[at].line
                )
            };
            let paths = several.iter().take(MOST_LISTED).map(path).join(", ");
            format!(
                "several sections of {shown} fit `{name}`: {paths}; give the heading above too, or use `replace`"
            )
        }
    };
    Err(EditError::new(Code::InvalidArgument, message))
}
