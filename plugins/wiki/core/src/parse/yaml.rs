//! Builds values from YAML events.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle};

use super::{Field, Scalar, Value};
use crate::Limits;

pub(super) struct Fault {
    pub at: usize,
    pub message: String,
}

/// A value, with its size and depth once aliases are expanded.
#[derive(Clone)]
struct Measured {
    value: Value,
    size: usize,
    depth: usize,
}

struct Open {
    start: usize,
    anchor: usize,
    children: Vec<Measured>,
}

/// Reads the YAML in `text[range]`. An empty document gives `None`.
pub(super) fn read(
    text: &str,
    range: Range<usize>,
    limits: &Limits,
) -> Result<Option<Value>, Fault> {
    let base = range.start;
    let over = |at, what: &str, limit: usize| Fault {
        at,
        message: format!("the frontmatter is over the {what} limit of {limit}"),
    };
    if range.len() > limits.frontmatter_bytes {
        return Err(over(base, "byte", limits.frontmatter_bytes));
    }
    let (mut stack, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, Measured>::new());
    let (mut root, mut expanded) = (None, 0);
    for event in Parser::new_from_str(&text[range]) {
        let (event, span) = event.map_err(|error| Fault {
            at: base + error.marker().byte_offset().unwrap_or(0),
            message: format!("invalid YAML: {}", error.kind()),
        })?;
        let span = span.byte_range().unwrap_or_default();
        let span = base + span.start..base + span.end.max(span.start);
        let at = span.start;
        let (node, anchor) = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                ..
            } => {
                let (size, plain) = (value.len() + 1, matches!(style, ScalarStyle::Plain { .. }));
                let value = Value::Scalar(Scalar {
                    text: value.into_owned(),
                    plain,
                    range: span,
                });
                (
                    Measured {
                        value,
                        size,
                        depth: 0,
                    },
                    anchor_id,
                )
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                stack.push(Open {
                    start: at,
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                if stack.len() > limits.frontmatter_depth {
                    return Err(over(at, "depth", limits.frontmatter_depth));
                }
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = stack.pop() else { continue };
                let is_map = matches!(event, Event::MappingEnd { .. });
                // The span of a closing bracket can run on over a comment.
                let source = text.get(open.start..=at).unwrap_or_default();
                (close(text, source, open.children, is_map), open.anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let inside = || Fault {
                    at,
                    message: "invalid YAML: an alias refers to itself".into(),
                };
                let node = anchors.get(&anchor_id).ok_or_else(inside)?;
                expanded += node.size;
                if expanded > limits.frontmatter_bytes {
                    return Err(over(at, "byte", limits.frontmatter_bytes));
                } else if stack.len() + node.depth > limits.frontmatter_depth {
                    return Err(over(at, "depth", limits.frontmatter_depth));
                }
                (node.clone(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match stack.last_mut() {
            Some(open) => open.children.push(node),
            None => root = root.or(Some(node.value)),
        }
    }
    Ok(root.filter(|value| !matches!(value, Value::Scalar(_)) || value.text().is_some()))
}

fn close(text: &str, source: &str, children: Vec<Measured>, is_map: bool) -> Measured {
    let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
    let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
    let mut values = children.into_iter().map(|child| child.value);
    let inner = source
        .strip_prefix("[[")
        .and_then(|rest| rest.strip_suffix("]]"));
    let value = if is_map {
        let pairs = std::iter::from_fn(|| values.next().zip(values.next()));
        let field = |(key, value)| match key {
            Value::Scalar(key) => Some(Field { key, value }),
            _ => None,
        };
        Value::Map(pairs.filter_map(field).collect())
    } else if inner.is_some_and(|inner| !inner.contains(['[', ']', '\n', '"'])) {
        Value::Scalar(Scalar::verbatim(text, source))
    } else {
        Value::List(values.collect())
    };
    Measured { value, size, depth }
}
