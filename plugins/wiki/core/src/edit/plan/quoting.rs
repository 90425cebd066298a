//! Edits inside a string of JSON or YAML that leave the rest of its source as it is.

use std::ops::Range;

use crate::parse::references::Mentions;

pub(super) type Splice = (Range<usize>, String);

/// What a string says after these edits, which are in order.
pub(super) fn edited(text: &str, edits: &[Splice]) -> String {
    let mut text = text.to_owned();
    for (range, new) in edits.iter().rev() {
        text.replace_range(range.clone(), new);
    }
    text
}

/// The edits to a file that make these edits to what one of its strings says.
pub(super) fn in_source(file: &str, string: &Mentions, edits: &[Splice]) -> Option<Vec<Splice>> {
    let source = file.get(string.source.clone())?;
    let quote = source.chars().next().filter(|c| matches!(c, '"' | '\''));
    let spans = spans(source, &string.text, quote);
    let span = |at: usize| {
        Some(
            &spans
                .get(spans.partition_point(|it| it.0 <= at).checked_sub(1)?)?
                .1,
        )
    };
    let splice = |(range, new): &Splice| {
        let (range, new) = narrowed(&string.text, range.clone(), new);
        let (start, end) = (
            span(range.start)?.start,
            span(range.end.checked_sub(1)?)?.end,
        );
        let new = match quote {
            Some('"') => new.replace('\\', "\\\\").replace('"', "\\\""),
            Some(_) => new.replace('\'', "''"),
            None => new.into(),
        };
        Some((string.source.start + start..string.source.start + end, new))
    };
    edits.iter().map(splice).collect()
}

/// An edit to a path, without the parts at either end that stay, whose escapes then stay too.
fn narrowed<'a>(text: &str, range: Range<usize>, mut new: &'a str) -> (Range<usize>, &'a str) {
    let (mut start, mut old) = (range.start, &text[range]);
    while let Some(((first, rest), (same, new_rest))) = old.split_once('/').zip(new.split_once('/'))
        && first == same
    {
        (start, old, new) = (start + first.len() + 1, rest, new_rest);
    }
    while let Some(((rest, last), (new_rest, same))) =
        old.rsplit_once('/').zip(new.rsplit_once('/'))
        && last == same
        && !rest.is_empty()
    {
        (old, new) = (rest, new_rest);
    }
    (start..start + old.len(), new)
}

/// For each character of `text` but white space, its offset and the part of `source` that spells it.
/// White space is passed over, since YAML folds and indents it.
fn spans(source: &str, text: &str, quote: Option<char>) -> Vec<(usize, Range<usize>)> {
    let (mut spans, mut at) = (Vec::new(), usize::from(quote.is_some()));
    for (offset, wanted) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        while let Some((spelt, length)) = source.get(at..).and_then(|rest| first(rest, quote)) {
            at += length;
            if spelt == wanted {
                spans.push((offset, at - length..at));
                break;
            }
        }
    }
    spans
}

/// The character that `source` starts by spelling, and the bytes that it takes.
fn first(source: &str, quote: Option<char>) -> Option<(char, usize)> {
    let hex = |digits: Range<usize>| u32::from_str_radix(source.get(digits)?, 16).ok();
    let coded = |length: usize| Some((char::from_u32(hex(2..length)?)?, length));
    match (quote, source.as_bytes()) {
        (Some('\''), [b'\'', b'\'', ..]) => Some(('\'', 2)),
        (Some('"'), [b'\\', b'x', ..]) => coded(4),
        (Some('"'), [b'\\', b'U', ..]) => coded(10),
        (Some('"'), [b'\\', b'u', ..]) => coded(6).or_else(|| {
            let pair = [hex(2..6)? as u16, hex(8..12)? as u16];
            Some((char::decode_utf16(pair).next()?.ok()?, 12))
        }),
        (Some('"'), [b'\\', escaped @ (b'"' | b'\\' | b'/'), ..]) => {
            Some((char::from(*escaped), 2))
        }
        (Some('"'), [b'\\', b'b', ..]) => Some(('\u{8}', 2)),
        (Some('"'), [b'\\', escaped, ..]) if escaped.is_ascii() => Some((' ', 2)),
        _ => source.chars().next().map(|c| (c, c.len_utf8())),
    }
}
