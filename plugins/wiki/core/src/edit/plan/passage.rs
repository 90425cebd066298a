//! Adds to, or replaces, a passage of a page or of one of its sections.

use itertools::Itertools;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::definitions;
use super::file::File;
use super::part::Part;
use super::working_copy::WorkingCopy;
use crate::edit::Replace;
use crate::edit::error::{Code, EditError, Result, refuse};
use crate::parse::after_marker;

const MOST_LISTED: usize = 40;

/// Adds lines after the part's own text. Lines that start with a heading go after its subsections.
pub(super) fn append(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    section: Option<&str>,
    lines: &str,
) -> Result<()> {
    let (part, syntax) = (Part::find(copy, path, section)?, copy.syntax());
    let lines = part.indented(trimmed(lines));
    let is_section = syntax
        .parse(path, &lines)
        .headings
        .first()
        .is_some_and(|it| it.line == 1);
    let (shown, file) = (copy.shown(path), copy.open(path)?);
    let at = part.words_end(
        file,
        if is_section {
            part.body.end
        } else {
            part.own_end
        },
    );
    // The heading counts, since in an outline it is an item too.
    let before = &file.text[part
        .heading
        .as_ref()
        .map_or(part.body.start, |it| file.line(it.range.start).start)
        ..at];
    let is_after_blank = file.text[file.line(at.saturating_sub(1))].trim().is_empty();
    let gap = if is_after_blank || continues(before, &lines) {
        ""
    } else {
        "\n"
    };
    let next = file.text[at..]
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start();
    let is_crowded = !next.is_empty() && !next.starts_with('#') && after_marker(next).is_none();
    let new = format!("{gap}{lines}\n{}", if is_crowded { "\n" } else { "" });

    let probe = syntax.parse(path, &format!("{}\n\n# probe\n", &file.text[..at]));
    if probe.headings.last().is_none_or(|it| it.range.start < at) {
        let message = format!(
            "text added to {shown} would be inside a code fence that never closes; close that first"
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
    let (part, mut content) = (Part::find(copy, path, section)?, trimmed(content));
    let given = copy.syntax().parse(path, content);
    if given.frontmatter.range.is_some() && !given.frontmatter.fields.is_empty() {
        return refuse(
            Code::InvalidArgument,
            "`content` starts with frontmatter; give the text alone, and the fields in `set`",
        );
    }
    // A section is read with its heading, so it is often given back with that.
    let first = given
        .headings
        .first()
        .filter(|it| it.line == 1)
        .zip(part.heading.as_ref());
    if let Some((heading, _)) =
        first.filter(|(new, old)| (new.level, &new.text) == (old.level, &old.text))
    {
        content = trimmed(&content[heading.range.end..]);
    }
    let (content, file) = (part.indented(content), copy.open(path)?);
    let earlier = definitions::all(&file.text, &part.document);
    let (mut end, old) = (
        part.words_end(file, part.body.end),
        &file.text[part.body.clone()],
    );
    // The same goes for what follows its words.
    let mut following = file.text[end..part.body.end]
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty());
    if following.any(|line| {
        content.lines().any(|it| {
            it.trim() == line
                || definitions::defined_by(it)
                    .is_some_and(|it| Some(it) == definitions::defined_by(line))
        })
    }) {
        end = file.line(part.body.start + old.trim_end().len() - 1).end;
    }
    let (start, new) = match (content.is_empty(), end == part.body.start) {
        (true, _) => (part.body.start, String::new()),
        (false, true) => {
            let is_item = part
                .heading
                .as_ref()
                .is_some_and(|it| after_marker(&file.text[file.line(it.range.start)]).is_some());
            let gap = if part.heading.is_some() && !is_item {
                "\n"
            } else {
                ""
            };
            let is_crowded = !is_item
                && file.text[end..]
                    .lines()
                    .next()
                    .is_some_and(|it| !it.trim().is_empty());
            (
                end,
                format!("{gap}{content}\n{}", if is_crowded { "\n" } else { "" }),
            )
        }
        (false, false) => (
            part.body.end - trimmed_start(old).len(),
            format!("{content}\n"),
        ),
    };
    keeping_later_headings(copy, path, end, |file| {
        match start == end && !new.is_empty() {
            true => file.insert_lines(start, &new),
            false => file.rewrite_part(start..end, &new),
        }
    })?;
    let document = copy.parse(path)?;
    match definitions::orphan(&copy.open(path)?.text, &document, &earlier) {
        Some(label) => refuse(
            Code::UnsafeEdit,
            format!(
                "that would remove the definition of [{label}], which the page still uses; keep it in `content`"
            ),
        ),
        None => Ok(()),
    }
}

pub(super) fn replace(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    section: Option<&str>,
    replace: &Replace,
) -> Result<()> {
    let (pattern, part) = (pattern_for(&replace.old)?, Part::find(copy, path, section)?);
    let (shown, file) = (copy.shown(path), copy.open(path)?);
    let (start, text) = (
        part.heading.map_or(0, |it| it.range.start),
        &file.text[..part.body.end],
    );
    // Matches may overlap, as `aa` does in `aaa`.
    let after = |found: &regex::Match<'_>| {
        let skipped = if found.as_str().starts_with("\r\n") {
            2
        } else {
            1
        };
        pattern.find_at(text, text.ceil_char_boundary(found.start() + skipped))
    };
    let found = std::iter::successors(pattern.find_at(text, start), after).take(MOST_LISTED);
    let place = section.map_or(shown.clone(), |it| format!("the section `{it}` of {shown}"));
    let message = match &Vec::from_iter(found.map(|it| it.range()))[..] {
        [range] => {
            file.rewrite_part(range.clone(), &replace.new);
            return Ok(());
        }
        [] => format!("`old` is not in {place}; copy it exactly, or read the page again"),
        several => {
            let lines = several
                .iter()
                .map(|it| 1 + text[..it.start].matches('\n').count())
                .dedup()
                .join(", ");
            format!(
                "`old` is in {place} more than once, on lines {lines}; quote more of what is around it"
            )
        }
    };
    refuse(Code::InvalidArgument, message)
}

/// A reader cannot see which line end a file has, whether a space breaks, or how an accent is stored.
fn pattern_for(old: &str) -> Result<Regex> {
    if old.trim().is_empty() {
        return refuse(
            Code::InvalidArgument,
            "`old` is empty; quote the passage to change, or use `append`",
        );
    }
    let any_spelling =
        |c: char| match (c, regex::escape(&c.to_string()), String::from_iter(c.nfd())) {
            ('\n', ..) => "\r?\n".into(),
            (' ' | '\u{a0}' | '\u{202f}', ..) => "[ \u{a0}\u{202f}]".into(),
            (_, whole, parts) if parts.chars().count() > 1 => {
                format!("(?:{whole}|{})", regex::escape(&parts))
            }
            (_, whole, _) => whole,
        };
    // Composing replaces a few characters outright, and those must still match themselves.
    let old = old.replace("\r\n", "\n");
    let composed: String = old.nfc().map(any_spelling).collect();
    let exact = regex::escape(&old).replace('\n', "\r?\n");
    Regex::new(&format!("{exact}|{composed}")).map_err(|_| {
        EditError::new(
            Code::InvalidArgument,
            "`old` is too long; quote less, or use `content`",
        )
    })
}

/// Refuses a change before `from` that would turn the rest of the page into code or a comment.
fn keeping_later_headings(
    copy: &mut WorkingCopy<'_>,
    path: &str,
    from: usize,
    change: impl FnOnce(&mut File),
) -> Result<()> {
    let rest = copy.open(path)?.text.len() - from;
    let count = |copy: &mut WorkingCopy<'_>| -> Result<usize> {
        let (from, headings) = (
            copy.open(path)?.text.len() - rest,
            copy.parse(path)?.headings,
        );
        Ok(headings.iter().filter(|it| it.range.start >= from).count())
    };
    let before = if rest == 0 { 0 } else { count(copy)? };
    change(copy.open(path)?);
    if before > 0 && count(copy)? < before {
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
