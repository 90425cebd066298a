//! A plan: a Markdown outline in which every heading is a node, described by the `>` lines under
//! it. `docs/reference/plans.md` is the format's manual.
//!
//! Every part of the tree keeps its spelling beside its meaning, so that writing it gives back the
//! text that was read.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod guide;
mod language;
mod markers;
mod number;
mod parse;
mod quota;
mod references;
#[cfg(test)]
mod tests;
mod validate;
mod verbatim;
mod write;

use regex::Regex;

pub(crate) use guide::guide;
pub(crate) use language::Language;
use markers::{Field, Setter};
pub(crate) use validate::Violation;

#[derive(Clone, Debug)]
pub(crate) struct Outline {
    bom: bool,
    /// The language that violations quote markers in.
    language: Language,
    /// Frontmatter, and whatever else comes before the first heading.
    preamble: Vec<Line>,
    /// A valid plan has exactly one.
    roots: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Node {
    level: usize,
    title: String,
    heading: Line,
    /// The lines up to the next heading, in their order.
    body: Vec<Line>,
    children: Vec<Node>,
}

#[derive(Clone, Debug)]
struct Line {
    /// Counted from 1 at the top of the file.
    number: usize,
    content: Content,
    ending: &'static str,
}

#[derive(Clone, Debug)]
enum Content {
    Text(String),
    /// Frontmatter, fenced code or a comment, in which nothing has a meaning.
    Verbatim(String),
    Entry(Entry),
}

/// A `>` line that opens with a known marker.
#[derive(Clone, Debug)]
struct Entry {
    /// Everything before the value, as it was written.
    marker: String,
    language: Language,
    value: Value,
    /// The end of emphasis that began in the marker, or a bar that closes an item.
    closer: String,
    /// Kept apart from the closer because two spaces are a line break in Markdown.
    trailing_space: String,
}

#[derive(Clone, Debug)]
enum Value {
    Field(Field, String),
    /// The line that opens an assessment table.
    Table {
        total: String,
        remark: String,
    },
    Item(Item),
    /// What follows an item's marker when it is not a criterion, points and a setter.
    BrokenItem(String),
}

#[derive(Clone, Debug)]
struct Item {
    criterion: String,
    points: String,
    setter: Setter,
    setter_spelling: String,
    /// The bars before and after the points, with their spaces.
    bars: [String; 2],
}

impl Outline {
    pub(crate) fn nodes(&self) -> usize {
        self.walk().count()
    }

    /// One-line assessments are not tables.
    pub(crate) fn tables(&self) -> usize {
        self.walk().flat_map(Node::totals).count()
    }

    /// Every node, in the order of the file.
    fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut waiting: Vec<_> = self.roots.iter().rev().collect();
        std::iter::from_fn(move || {
            let node = waiting.pop()?;
            waiting.extend(node.children.iter().rev());
            Some(node)
        })
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        let of_nodes = self
            .walk()
            .flat_map(|node| std::iter::once(&node.heading).chain(&node.body));
        self.preamble.iter().chain(of_nodes)
    }
}

/// The accessors give every occurrence with its line, since a faulty plan may repeat anything.
impl Node {
    fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.body.iter().filter_map(|line| match &line.content {
            Content::Entry(entry) => Some((line.number, entry)),
            _ => None,
        })
    }

    /// A marker with nothing after it does not count.
    fn field(&self, wanted: Field) -> impl Iterator<Item = (usize, &str)> {
        self.entries()
            .filter_map(move |(line, entry)| match &entry.value {
                Value::Field(field, text) if *field == wanted && !text.is_empty() => {
                    Some((line, text.as_str()))
                }
                _ => None,
            })
    }

    /// The total that each of its tables declares.
    fn totals(&self) -> impl Iterator<Item = (usize, &str)> {
        self.entries()
            .filter_map(|(line, entry)| match &entry.value {
                Value::Table { total, .. } => Some((line, total.as_str())),
                _ => None,
            })
    }

    /// The items of its table, with `None` for one that could not be read.
    fn items(&self) -> impl Iterator<Item = (usize, Option<&Item>)> {
        self.entries()
            .filter_map(|(line, entry)| match &entry.value {
                Value::Item(item) => Some((line, Some(item))),
                Value::BrokenItem(_) => Some((line, None)),
                _ => None,
            })
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants")
}
