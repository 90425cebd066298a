//! A subgraph in the languages of diagram tools. Titles stay text in both.

use std::collections::HashMap;
use std::fmt::Write;

use super::Subgraph;

impl Subgraph {
    /// As a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let quoted = |text: &str| {
            let escape = |c: char| {
                if c.is_control() || "\"#&<>`|\\$%".contains(c) {
                    format!("#{};", u32::from(c))
                } else {
                    c.into()
                }
            };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        };
        // A slug may be a word that Mermaid reserves, such as `end`.
        let ids: HashMap<_, _> = self
            .nodes
            .iter()
            .enumerate()
            .map(|(at, node)| (&node.slug, at))
            .collect();
        let mut text = String::from("flowchart LR\n");
        for (at, node) in self.nodes.iter().enumerate() {
            let _ = writeln!(text, "  n{at}[{}]", quoted(&node.title));
        }
        for edge in &self.edges {
            let label = edge
                .relation
                .as_deref()
                .map(|it| format!("|{}|", quoted(it)))
                .unwrap_or_default();
            if let Some((source, target)) = ids.get(&edge.source).zip(ids.get(&edge.target)) {
                let _ = writeln!(text, "  n{source} -->{label} n{target}");
            }
        }
        text
    }

    /// In Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        let quoted = |text: &str| {
            format!(
                "\"{}\"",
                text.replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace(char::is_control, " ")
            )
        };
        let mut text = String::from("digraph wiki {\n  node [shape=box];\n");
        for node in &self.nodes {
            let _ = writeln!(
                text,
                "  {} [label={}];",
                quoted(&node.slug),
                quoted(&node.title)
            );
        }
        for edge in &self.edges {
            let label = edge
                .relation
                .as_deref()
                .map(|it| format!(" [label={}]", quoted(it)))
                .unwrap_or_default();
            let _ = writeln!(
                text,
                "  {} -> {}{label};",
                quoted(&edge.source),
                quoted(&edge.target)
            );
        }
        text + "}\n"
    }
}
