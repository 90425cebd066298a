//! Links in HTML: `href`, `src` and the like.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::links::local_path;
use super::{Lines, Link, LinkForm, range_in};

/// How far an `<a>` may be from its end tag and still be read as one link with a label.
const LONGEST_ELEMENT: usize = 1024;
/// A value with one of these is filled in by a site's generator, or is a wikilink.
const NOT_PATHS: [&str; 5] = ["{{", "{%", "${", "<%", "[["];

/// An attribute that holds an address.
struct Attribute {
    name: Range<usize>,
    url: String,
    /// Where its tag starts, if that is an `<a>`.
    anchor: Option<usize>,
    is_embed: bool,
}

/// The links of a file that is all HTML.
pub(crate) fn file_links(text: &str) -> Vec<Link> {
    links(text, 0..text.len(), &Lines::new(text))
}

/// The links of the HTML in `text[part]`.
pub(super) fn links(text: &str, part: Range<usize>, lines: &Lines) -> Vec<Link> {
    if !text[part.clone()].contains('=') {
        return Vec::new();
    }
    let html = unquoted(text, part.clone());
    let (mut tag, mut wanted) = (Vec::new(), None);
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| {
        match event {
            CallbackEvent::OpenStartTag { name } => tag = name.to_vec(),
            CallbackEvent::AttributeName { name } => {
                let is_address = matches!(name, b"href" | b"src" | b"poster")
                    || name == b"data" && tag == b"object";
                let start = part.start + span.start;
                wanted = is_address.then(|| (start..start + name.len(), name != b"href"));
            }
            CallbackEvent::AttributeValue { value } => {
                let (name, is_embed) = wanted.take()?;
                let opening = text.get(part.start..name.start)?.rfind('<');
                return Some(Attribute {
                    anchor: opening.filter(|_| tag == b"a").map(|at| part.start + at),
                    url: String::from_utf8_lossy(value).trim().into(),
                    name,
                    is_embed,
                });
            }
            _ => {}
        }
        None
    });
    emitter.naively_switch_states(true);
    let attributes = Tokenizer::new_with_emitter(html.as_str(), emitter).flatten();
    attributes
        .filter_map(|it| link(text, part.end, &it, lines))
        .collect()
}

/// A part of `text` with spaces for the marks of the block quote that it is in, which would end a tag.
fn unquoted(text: &str, part: Range<usize>) -> String {
    let html = &text[part.clone()];
    let first_line = || text[..part.start].rsplit('\n').next().unwrap_or_default();
    if !html.contains('\n') || !first_line().trim_start().starts_with('>') {
        return html.into();
    }
    let blank = |line: &str| {
        let rest = line.trim_start_matches(['>', ' ']);
        " ".repeat(line.len() - rest.len()) + rest
    };
    html.split_inclusive('\n').map(blank).collect()
}

/// Its range is the whole of an `<a>` that closes soon, else the attribute alone.
fn link(text: &str, end: usize, attribute: &Attribute, lines: &Lines) -> Option<Link> {
    let Attribute { name, url, .. } = attribute;
    let target = local_path(url).filter(|_| !NOT_PATHS.iter().any(|it| url.contains(it)))?;
    let rest = text
        .get(name.end..end)?
        .trim_start()
        .strip_prefix('=')?
        .trim_start();
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''));
    let value = match quote {
        Some(quote) => rest[1..].split_once(quote)?.0,
        None => rest
            .split(|c: char| c.is_ascii_whitespace() || c == '>')
            .next()?,
    };
    let (written, mut previous) = (value.trim(), ' ');
    let path = written
        .split(|c| std::mem::replace(&mut previous, c) != '&' && c == '#' || c == '?')
        .next()?;
    let value_end = range_in(text, value).end + usize::from(quote.is_some());
    let element = attribute.anchor.and_then(|start| {
        let rest = &text[value_end..text.floor_char_boundary(value_end + LONGEST_ELEMENT)];
        let rest = rest.to_ascii_lowercase();
        let (inner, _) = rest.split_once("</a>")?;
        let is_whole = !["<a ", "\n\n", "\n\r\n"]
            .iter()
            .any(|it| inner.contains(it));
        is_whole.then(|| start..value_end + inner.len() + "</a>".len())
    });
    let range = element.unwrap_or(name.start..value_end);
    Some(Link {
        embed: attribute.is_embed,
        ..Link::new(LinkForm::Html, target, range_in(text, path), range, lines)
    })
}

/// What stands between the tags of an element.
pub(crate) fn content(element: &str) -> Option<&str> {
    let mut quote = None;
    let (_, rest) = element.strip_prefix('<')?.split_once(|c| {
        match quote {
            None if matches!(c, '"' | '\'') => quote = Some(c),
            Some(open) if c == open => quote = None,
            _ => {}
        }
        quote.is_none() && c == '>'
    })?;
    Some(rest.rsplit_once("</")?.0)
}
