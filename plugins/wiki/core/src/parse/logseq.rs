//! Logseq's own syntax: its outline, and the tags and property values that name pages.

use percent_encoding::percent_decode_str;

use super::{Lines, Link, LinkForm, lines_from, property, range_in};
use crate::paths::stem;

/// Besides white space, these end a tag.
const TAG_ENDS: &str = ",;:!?\"'#[](){}<>|*~`\\，。；：！？、（）";
/// The org-mode blocks whose content is code.
const CODE_BLOCKS: [&str; 3] = ["SRC", "EXAMPLE", "EXPORT"];

/// The name by which Logseq knows the file at `path`: `a___b.md` is `a/b`.
pub(crate) fn page_name(path: &str) -> String {
    let stem = stem(path).replace("___", "/");
    percent_decode_str(&stem).decode_utf8_lossy().into_owned()
}

/// A code block that has not closed yet.
struct Fence<'a> {
    marks: &'a str,
    start: usize,
    /// How far the bullet of its block is indented, if it has one.
    depth: Option<usize>,
}

/// The outline from `start` on as plain paragraphs, with every word at the offset that it had.
///
/// Logseq reads each block as Markdown of its own, and indentation never makes code. So a bullet
/// becomes a blank line, and other indentation moves to the end of the line before.
pub(super) fn flattened(text: &str, start: usize) -> String {
    let mut flat = text.as_bytes().to_vec();
    let (mut fence, mut depth) = (None::<Fence<'_>>, None);
    for (at, line) in lines_from(text, start) {
        let bare = line.trim_start_matches([' ', '\t']);
        let indent = line.len() - bare.len();
        let bullet = bare
            .strip_prefix('-')
            .filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']));
        let ends_block = |fence: &mut Fence<'_>| bullet.is_some() && Some(indent) <= fence.depth;
        if let Some(unclosed) = fence.take_if(ends_block) {
            flat[unclosed.start..][..unclosed.marks.len()].fill(b'.');
        }
        let bullet = bullet.filter(|_| fence.is_none());
        let content = bullet.map_or(bare, |rest| rest.trim_start_matches([' ', '\t']));
        let from = range_in(text, content).start;
        if bullet.is_some() || (at == start && from > at) {
            depth = bullet.map(|_| indent);
            flat[at..from].fill(b' ');
            flat[from - 1] = b'\n';
        } else if from > at {
            let line_end = at - 1 - usize::from(text[..at].ends_with("\r\n"));
            flat[line_end.max(start)..from].fill(b' ');
            flat[from - 1] = b'\n';
        }
        let content = content.trim_end();
        let marks = fence_marks(content);
        let is_org = marks.is_some_and(|marks| marks.starts_with('#'));
        match (&fence, marks) {
            (None, Some(marks)) if !is_org || is_org_mark(marks, "#+BEGIN_") => {
                fence = Some(Fence {
                    marks,
                    start: from,
                    depth,
                });
            }
            (Some(open), Some(marks))
                if open.marks.starts_with('#') && is_org_mark(marks, "#+END_") =>
            {
                fence = None
            }
            (Some(open), Some(marks))
                if marks == content && !is_org && marks.starts_with(open.marks) =>
            {
                fence = None
            }
            _ => continue,
        }
        if is_org {
            flat[from..][..content.len()].fill(b' ');
            flat[from..][.."#+END_SRC".len()].fill(b'~');
        }
    }
    // Only whole characters were replaced, and by ASCII.
    String::from_utf8(flat).unwrap_or_else(|_| text.into())
}

/// The marks with which a line would open or close a code block.
fn fence_marks(line: &str) -> Option<&str> {
    if line.starts_with("#+") {
        return line.split_whitespace().next();
    }
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|marks| marks.len() >= 3 && !rest.contains('`'))
}

fn is_org_mark(marks: &str, prefix: &str) -> bool {
    let marks = marks.to_ascii_uppercase();
    marks
        .strip_prefix(prefix)
        .is_some_and(|kind| CODE_BLOCKS.contains(&kind))
}

/// Reads the tag whose `#` is at `at`, unless its name is in brackets.
pub(super) fn tag(text: &str, at: usize, lines: &Lines) -> Option<Link> {
    let before = text[..at].trim_end_matches('\u{feff}');
    let is_apart = before.is_empty()
        || before.ends_with(|c: char| c.is_whitespace() || "(*~,，。：、（".contains(c));
    if !is_apart || before.ends_with("](") {
        return None;
    }
    let name = text[at + 1..].split(ends_tag).next()?.trim_end_matches('.');
    let range = range_in(text, name);
    is_tag_name(name).then(|| {
        Link::new(
            LinkForm::Tag,
            name.into(),
            range.clone(),
            at..range.end,
            lines,
        )
    })
}

/// Whether `#name` is read as this name.
pub(crate) fn is_tag_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(ends_tag) && !name.starts_with('+') && !name.ends_with('.')
}

fn ends_tag(c: char) -> bool {
    c.is_whitespace() || TAG_ENDS.contains(c)
}

/// The values of the properties with one of these keys.
pub(super) fn values<'a>(
    text: &'a str,
    start: usize,
    keys: &'a [&str],
) -> impl Iterator<Item = &'a str> {
    let properties = lines_from(text, start).filter_map(|(_, line)| property(line));
    properties
        .filter(|(key, _)| keys.iter().any(|it| it.eq_ignore_ascii_case(key.trim())))
        .map(|(_, value)| value.trim())
}

/// The plain names in a list with commas, which is a slice of `text`. Quotes make it no list.
pub(super) fn listed(text: &str, list: &str, lines: &Lines) -> Vec<Link> {
    let mut depth = 0_usize;
    let items = list.split(|c| {
        match c {
            '[' => depth += 1,
            ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(c, ',' | '，')
    });
    let is_plain = |item: &&str| {
        !item.is_empty()
            && !item.starts_with('#')
            && !item.contains(['[', '`'])
            && !item.contains(" #")
    };
    let link = |item: &str| {
        let range = range_in(text, item);
        Link::new(LinkForm::Tag, item.into(), range.clone(), range, lines)
    };
    let is_quoted = list.starts_with('"') && list.ends_with('"');
    items
        .map(str::trim)
        .filter(|item| !is_quoted && is_plain(item))
        .map(link)
        .collect()
}

/// The plain names in the properties with these keys, outside code.
pub(crate) fn property_links(text: &str, keys: &[&str]) -> Vec<Link> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let lines = Lines::new(text);
    let code = super::markdown::parse(text, start, crate::Layout::Logseq, &lines).verbatim;
    values(text, start, keys)
        .flat_map(|list| listed(text, list, &lines))
        .filter(|link| !super::markdown::covers(&code, link.range.start))
        .collect()
}
