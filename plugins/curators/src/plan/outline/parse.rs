//! From text to the tree.

use super::verbatim::{Block, frontmatter_lines};
use super::{Content, Entry, Language, Line, Node, Outline};

impl Outline {
    /// Any text is an outline. What is wrong with it is for [`Outline::violations`] to say.
    pub(crate) fn parse(text: &str) -> Self {
        let after_bom = text.strip_prefix('\u{feff}');
        let text = after_bom.unwrap_or(text);
        let frontmatter = frontmatter_lines(text);
        let mut block = Block::default();
        let mut preamble = Vec::new();
        let mut nodes: Vec<Node> = Vec::new();

        for (index, whole) in text.split_inclusive('\n').enumerate() {
            let (text, ending) = split_ending(whole);
            let line = |content| Line {
                number: index + 1,
                content,
                ending,
            };
            let content = if index < frontmatter || block.takes(text) {
                Content::Verbatim(text.to_owned())
            } else if let Some((level, title)) = heading(text) {
                nodes.push(Node {
                    level,
                    title: title.to_owned(),
                    heading: line(Content::Text(text.to_owned())),
                    body: Vec::new(),
                    children: Vec::new(),
                });
                continue;
            } else if let Some(entry) = Entry::read(text).filter(|_| !nodes.is_empty()) {
                Content::Entry(entry)
            } else {
                Content::Text(text.to_owned())
            };
            let lines = nodes.last_mut().map_or(&mut preamble, |it| &mut it.body);
            lines.push(line(content));
        }

        let language = language(&nodes, text);
        let mut roots = Vec::new();
        for node in nodes {
            attach(&mut roots, node);
        }
        Self {
            bom: after_bom.is_some(),
            language,
            preamble,
            roots,
        }
    }
}

fn split_ending(line: &str) -> (&str, &'static str) {
    ["\r\n", "\n"]
        .into_iter()
        .find_map(|ending| Some((line.strip_suffix(ending)?, ending)))
        .unwrap_or((line, ""))
}

/// The level and text of a `#` heading, by CommonMark's rules.
fn heading(line: &str) -> Option<(usize, &str)> {
    let marked = line.trim_start_matches(' ');
    let rest = marked.trim_start_matches('#');
    let level = marked.len() - rest.len();
    let spaced = rest.is_empty() || rest.starts_with([' ', '\t']);
    if line.len() - marked.len() > 3 || !(1..=6).contains(&level) || !spaced {
        return None;
    }
    // Closing hashes need a space before them, which spares "C#".
    let unclosed = rest.trim_end().trim_end_matches('#');
    let closed = unclosed.ends_with([' ', '\t']);
    Some((level, if closed { unclosed } else { rest }.trim()))
}

/// Puts a node under the nearest heading above it that has a lower level.
fn attach(siblings: &mut Vec<Node>, node: Node) {
    match siblings.last_mut() {
        Some(last) if last.level < node.level => attach(&mut last.children, node),
        _ => siblings.push(node),
    }
}

/// That of most markers, or of the text where they do not decide.
fn language(nodes: &[Node], text: &str) -> Language {
    let count = |language| {
        let entries = nodes.iter().flat_map(Node::entries);
        entries.filter(|(_, it)| it.language == language).count()
    };
    match count(Language::English).cmp(&count(Language::Chinese)) {
        std::cmp::Ordering::Greater => Language::English,
        std::cmp::Ordering::Less => Language::Chinese,
        std::cmp::Ordering::Equal => Language::of(text),
    }
}
