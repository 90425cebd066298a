//! Adds to, or replaces, a passage of a page or of one of its sections.

use std::ops::Range;

use itertools::Itertools;

use super::working_copy::WorkingCopy;
use crate::edit::Replace;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::parse::after_marker;
use crate::{Heading, sections};

const MOST_LISTED: usize = 40;

/// A section, or a page's whole body.
struct Part {
    /// All that stands under its heading.
    body: Range<usize>,
    /// Where its first subsection starts, if it is a section that has one.
    own_end: usize,
    heading: Option<Heading>,
}

/// Adds lines after the part's own text. Lines that start with a heading go after its subsections.
pub(super) fn append(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    section: Option<&str>,
    lines: &str,
) -> Result<()> {
    let (part, lines) = (find(copy, path, section)?, trimmed(lines));
    let opening = copy.syntax().parse(path, lines).headings;
    let end = if opening.first().is_some_and(|it| it.line == 1) {
        part.body.end
    } else {
        part.own_end
    };
    let file = copy.open(path)?;
    let after_text = |end: usize| match file.text[..end].trim_end().trim_start_matches('\u{feff}') {
        "" => end,
        _ => file.line(file.text[..end].trim_end().len() - 1).end,
    };
    let mut at = after_text(end);
    let last = file.line(at.saturating_sub(1));
    // A rule before the next heading parts the sections, and stays between them.
    let is_apart = file.text[file.line(last.start.saturating_sub(1))]
        .trim()
        .is_empty();
    if end < file.text.len()
        && last.start > part.body.start
        && is_apart
        && ["---", "***", "___"].contains(&file.text[last.clone()].trim())
    {
        at = after_text(last.start);
    }
    let before = &file.text[part.body.start.min(at)..at];
    let is_first = file.text[..at]
        .trim_start_matches('\u{feff}')
        .trim()
        .is_empty();
    let gap = if is_first || continues(before, lines) {
        ""
    } else {
        "\n"
    };
    let next = &file.text[file.line(at)];
    let is_crowded = at < file.text.len()
        && !next.trim().is_empty()
        && !next.trim_start().starts_with(['#', '-']);
    let new = format!("{gap}{lines}\n{}", if is_crowded { "\n" } else { "" });

    let probe = format!("{}\n\n# probe\n", &file.text[..at]);
    let headings = copy.syntax().parse(path, &probe).headings;
    if headings.last().is_none_or(|it| it.range.start < at) {
        let message = format!(
            "text added to {} would be inside a code fence that never closes; close that first",
            copy.shown(path)
        );
        return refuse(Code::UnsafeEdit, message);
    }
    keeping_later_headings(copy, path, at, |file| file.insert_lines(at, &new))
}

pub(super) fn set_content(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    section: Option<&str>,
    content: &str,
) -> Result<()> {
    let (part, mut content) = (find(copy, path, section)?, trimmed(content));
    let given = copy.syntax().parse(path, content);
    if given.frontmatter.range.is_some() && !given.frontmatter.fields.is_empty() {
        return refuse(
            Code::InvalidArgument,
            "`content` starts with frontmatter; give the text alone, and the fields in `set`",
        );
    }
    // A section is read with its heading, so it is often given back with that.
    let is_repeated = |it: &&Heading| {
        it.line == 1
            && part
                .heading
                .as_ref()
                .is_some_and(|own| (own.level, &own.text) == (it.level, &it.text))
    };
    if let Some(heading) = given.headings.first().filter(is_repeated) {
        content = trimmed(&content[heading.range.end..]);
    }
    let file = copy.open(path)?;
    let old = &file.text[part.body.clone()];
    let start = part.body.end - trimmed_start(old).len();
    let (start, end, new) = match old.trim().is_empty() {
        true if content.is_empty() => return Ok(()),
        true => {
            let gap = if part.heading.is_some() { "\n" } else { "" };
            let after = if old.is_empty() && part.body.end < file.text.len() {
                "\n"
            } else {
                ""
            };
            (
                part.body.start,
                part.body.start,
                format!("{gap}{content}\n{after}"),
            )
        }
        false => {
            let end = file.line(part.body.start + old.trim_end().len() - 1).end;
            match content {
                "" => (part.body.start, end, String::new()),
                _ => (start, end, format!("{content}\n")),
            }
        }
    };
    keeping_later_headings(copy, path, end, |file| match start == end {
        true => file.insert_lines(start, &new),
        false => file.rewrite_part(start..end, &new),
    })
}

pub(super) fn replace(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    section: Option<&str>,
    replace: &Replace,
) -> Result<()> {
    let (old, shown) = (replace.old.replace("\r\n", "\n"), copy.shown(path));
    if old.trim().is_empty() {
        return refuse(
            Code::InvalidArgument,
            "`old` is empty; quote the passage to change, or use `append`",
        );
    }
    let part = find(copy, path, section)?;
    let file = copy.open(path)?;
    let within = part
        .heading
        .map_or(0..file.text.len(), |it| it.range.start..part.body.end);
    let source = &file.text[within.clone()];
    let text = source.replace("\r\n", "\n");
    let after = |at: &usize| {
        let from = text.ceil_char_boundary(at + 1);
        Some(from + text[from..].find(&old)?)
    };
    let places = Vec::from_iter(std::iter::successors(text.find(&old), after).take(MOST_LISTED));
    let line_of = |at: &usize| {
        1 + file.text[..within.start].matches('\n').count() + text[..*at].matches('\n').count()
    };
    let place = section.map_or(shown.clone(), |it| format!("the section `{it}` of {shown}"));
    let at = match places[..] {
        [at] => at,
        [] => {
            return refuse(
                Code::InvalidArgument,
                format!("`old` is not in {place}; copy it exactly, or read the page again"),
            );
        }
        _ => {
            let lines = places.iter().map(line_of).dedup().join(", ");
            return refuse(
                Code::InvalidArgument,
                format!(
                    "`old` is in {place} more than once, on lines {lines}; quote more of what is around it"
                ),
            );
        }
    };
    let in_source = |at: usize| {
        let returns = source.match_indices("\r\n").enumerate();
        within.start
            + at
            + returns
                .take_while(|(count, (found, _))| found - count < at)
                .count()
    };
    let range = in_source(at)..in_source(at + old.len());
    file.rewrite_part(range, &replace.new);
    Ok(())
}

fn find(copy: &mut WorkingCopy<'_>, path: &str, section: Option<&str>) -> Result<Part> {
    let (start, headings, shown) = (
        copy.body_start(path)?,
        copy.parse(path)?.headings,
        copy.shown(path),
    );
    let file = copy.open(path)?;
    let Some(name) = section else {
        return Ok(Part {
            body: start..file.text.len(),
            own_end: file.text.len(),
            heading: None,
        });
    };
    let at = one_section(&headings, name, &shown)?;
    let end = sections::range(&file.text, &headings, at).end;
    let next = headings
        .get(at + 1)
        .map_or(end, |it| file.line(it.range.start).start);
    let heading = &headings[at];
    let words_end = heading.range.start + file.text[heading.range.clone()].trim_end().len();
    Ok(Part {
        body: file.line(words_end - 1).end..end,
        own_end: next,
        heading: Some(heading.clone()),
    })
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

/// Refuses a change before `from` that would turn the rest of the page into code or a comment.
fn keeping_later_headings(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    from: usize,
    change: impl FnOnce(&mut super::file::File),
) -> Result<()> {
    let rest = copy.open(path)?.text.len() - from;
    let count = |copy: &mut WorkingCopy<'_>| -> Result<usize> {
        let (from, headings) = (
            copy.open(path)?.text.len() - rest,
            copy.parse(path)?.headings,
        );
        Ok(headings.iter().filter(|it| it.range.start >= from).count())
    };
    let before = count(copy)?;
    change(copy.open(path)?);
    if count(copy)? < before {
        return refuse(
            Code::UnsafeEdit,
            "the new text would swallow the headings after it; close its code fence or comment",
        );
    }
    Ok(())
}

/// Whether `lines` go on with the list or table with which `before` ends.
fn continues(before: &str, lines: &str) -> bool {
    let mut block = before.lines().rev().take_while(|it| !it.trim().is_empty());
    let (last, first) = (
        block.clone().next().unwrap_or_default(),
        lines.lines().next().unwrap_or_default(),
    );
    let is_item = |line: &str| after_marker(line).is_some() || line.trim() == "-";
    let is_in_list = block.any(is_item) || last.starts_with([' ', '\t']);
    let is_row = |line: &str| line.trim_start().starts_with('|');
    is_in_list
        && !last.starts_with(['`', '~', '#'])
        && (is_item(first) || first.starts_with([' ', '\t']))
        || is_row(last) && is_row(first)
}

/// Without blank lines at either end. The first line keeps its indentation.
fn trimmed(text: &str) -> &str {
    let text = trimmed_start(text);
    let last = text.trim_end().len();
    // An empty task or item ends in a space that it needs.
    &text[..text[last..]
        .find(['\r', '\n'])
        .map_or(text.len(), |at| last + at)]
}

fn trimmed_start(text: &str) -> &str {
    let blank = text.len() - text.trim_start().len();
    &text[text[..blank]
        .rfind('\n')
        .map_or(if blank == text.len() { blank } else { 0 }, |at| at + 1)..]
}
