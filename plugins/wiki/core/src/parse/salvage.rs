//! Rescues fields from YAML that has errors.

use std::collections::HashSet;
use std::ops::Range;

use super::{Field, Marks, Scalar, Value, lines_from, yaml};
use crate::Limits;

/// How many fields to try in a block that has errors. Each costs a parse.
const MOST_SALVAGED: usize = 4096;

/// Reads each top-level field by itself, and takes one that still fails as it is written.
///
/// A mark of a draft is kept wherever it stands in a field that cannot be read, since to withhold
/// a page by mistake does less harm than to publish one.
pub(super) fn fields(text: &str, range: Range<usize>, limits: &Limits) -> Vec<Field> {
    // The whole block may be indented.
    let mut margin = usize::MAX;
    let pieces = split(text, range, |line, indent| {
        let is_field = indent <= margin && !line.starts_with(['-', '#']) && line.contains(':');
        if is_field {
            margin = indent;
        }
        is_field
    });
    let keys = pieces
        .iter()
        .filter_map(|piece| key_of(&text[piece.clone()]));
    let mut taken: HashSet<_> = keys.map(str::to_owned).collect();
    let mut fields = Vec::new();
    for (count, piece) in pieces.into_iter().enumerate() {
        let is_in_limits = count < MOST_SALVAGED && piece.len() <= limits.frontmatter_bytes;
        if is_in_limits && let Ok(Some(Value::Map(read))) = yaml::read(text, piece.clone(), limits)
        {
            fields.extend(read);
            continue;
        }
        let source = &text[piece.clone()];
        fields.extend(as_written(text, source).filter(|it| is_in_limits || marks_draft(it)));
        // Nothing can be nested under a key that has its value, so such lines are only misaligned.
        let are_fields = is_in_limits && !opens_block(source);
        let inner = split(text, piece, |line, indent| {
            indent > 0 && key_of(line).is_some()
        });
        let inner = inner
            .into_iter()
            .filter_map(|part| as_written(text, &text[part]));
        fields.extend(inner.filter(|field| {
            marks_draft(field) || (are_fields && taken.insert(field.key.text.clone()))
        }));
    }
    fields
}

fn marks_draft(field: &Field) -> bool {
    Marks::of_field(field).draft
}

/// The parts that begin at each line for which `starts` holds, given its text and its indent.
fn split(
    text: &str,
    range: Range<usize>,
    mut starts: impl FnMut(&str, usize) -> bool,
) -> Vec<Range<usize>> {
    let mut parts = Vec::<Range<usize>>::new();
    for (at, line) in lines_from(&text[..range.end], range.start) {
        let indent = line.len() - line.trim_start().len();
        if starts(&line[indent..], indent) {
            if let Some(last) = parts.last_mut() {
                last.end = at;
            }
            parts.push(at + indent..range.end);
        }
    }
    parts
}

/// The key of `key: value`. Prose and web addresses have colons too.
fn key_of(line: &str) -> Option<&str> {
    let (key, rest) = line.split_once(':')?;
    let key = unquoted(key);
    let is_name = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    (is_name && !rest.starts_with('/')).then_some(key)
}

/// Whether a field's value is on the lines below its key.
fn opens_block(source: &str) -> bool {
    let rest = source.split_once(':').map_or("", |(_, rest)| rest);
    let first = rest.lines().next().unwrap_or_default().trim();
    ["", "|", "|-", "|+", ">", ">-", ">+", "{"].contains(&first) || first.starts_with("# ")
}

fn unquoted(part: &str) -> &str {
    let part = part.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| part.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(part)
}

fn as_written(text: &str, source: &str) -> Option<Field> {
    let (key, rest) = source.split_once(':')?;
    let first = rest.lines().next()?.trim();
    let scalar = |part: &str| Value::Scalar(Scalar::verbatim(text, unquoted(part)));
    let value = if opens_block(source) {
        let mut below = rest.lines().skip(1).map(str::trim);
        let items = below.clone().filter_map(|line| line.strip_prefix('-'));
        match below.find(|line| !line.is_empty() && !line.starts_with('#')) {
            Some(line) if !line.starts_with('-') && key_of(line).is_none() => inline(line, scalar),
            _ => Value::List(items.map(scalar).collect()),
        }
    } else if first.starts_with('[') && !first.contains(']') {
        // A list in brackets may run over several lines.
        inline(
            rest.find(']').map_or(first, |end| rest[..=end].trim()),
            scalar,
        )
    } else {
        inline(first, scalar)
    };
    Some(Field {
        key: Scalar::verbatim(text, unquoted(key)),
        value,
    })
}

fn inline(source: &str, scalar: impl Fn(&str) -> Value) -> Value {
    if source.starts_with("[[") {
        let links = source
            .split_inclusive("]]")
            .map(|link| link.trim_start_matches([',', ' ']));
        return Value::List(links.map(scalar).collect());
    }
    let list = source.split_once("] #").map_or(source, |(list, _)| list);
    match list
        .strip_prefix('[')
        .filter(|items| !items.trim_end_matches(']').contains("] "))
    {
        Some(items) => {
            let items = items.strip_suffix(']').unwrap_or(items);
            Value::List(items.split(',').map(scalar).collect())
        }
        None => scalar(source),
    }
}
