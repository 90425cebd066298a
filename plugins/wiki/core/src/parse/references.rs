//! Where a canvas, a base or `graph/graph.json` names a file: in strings of JSON and YAML.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Document, Lines, Link, LinkForm, Value, range_in, yaml};
use crate::{Layout, Limits};

/// A string in a base's formula, with the call or the comparison that makes it a file's name.
static LITERAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let call = r"(?<call>\b(?:link|file|hasLink|linksTo)\(\s*)";
    let comparison = r"\bfile\.(?<field>path|name|basename)\s*[!=]=\s*";
    let string = r#"(?<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"#;
    let reversed = r"(?:\s*[!=]=\s*file\.(?<reversed>path|name|basename)\b)?";
    Regex::new(&format!("(?:{call}|{comparison})?{string}{reversed}")).ok()
});

/// A string that names files.
#[derive(Debug)]
pub(crate) struct Mentions {
    /// What it says, with escapes resolved.
    pub text: String,
    /// Where it is in the file, quotes included.
    pub source: Range<usize>,
    /// Their ranges are in `text`.
    pub references: Vec<Reference>,
}

#[derive(Debug)]
pub(crate) struct Reference {
    pub link: Link,
    pub reach: Reach,
    /// The quotation mark of the formula's string that holds it.
    pub quote: Option<char>,
}

/// How a reference finds its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// As a link on a page does.
    Link,
    /// By its whole path from the top of the vault.
    VaultPath,
    /// By exactly its file's name, in whatever folder.
    FileName,
}

/// The cards of a JSON Canvas. None if it is not one.
pub(crate) fn in_canvas(text: &str, limits: &Limits) -> Option<Vec<Mentions>> {
    #[derive(Deserialize)]
    struct Canvas<'a> {
        #[serde(borrow, default)]
        nodes: Vec<Card<'a>>,
    }
    #[derive(Deserialize)]
    struct Card<'a> {
        #[serde(borrow)]
        file: Option<&'a RawValue>,
        #[serde(borrow)]
        text: Option<&'a RawValue>,
    }
    let canvas: Canvas<'_> = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    let mut found = Vec::new();
    for card in canvas.nodes {
        found.extend(json_string(text, card.file, |path| {
            vec![named(path, path, Reach::VaultPath)]
        }));
        found.extend(json_string(text, card.text, |words| {
            in_markdown(words, limits)
        }));
    }
    Some(found)
}

/// The ends of the edges in `graph/graph.json`.
pub(crate) fn in_graph(text: &str) -> Option<Vec<Mentions>> {
    type Object<'a> = std::collections::BTreeMap<String, &'a RawValue>;
    let json = text.trim_start_matches('\u{feff}');
    let file = serde_json::from_str::<Object<'_>>(json).ok();
    let list = file.and_then(|file| file.get("edges").copied());
    let edges: Vec<Object<'_>> = serde_json::from_str(list.map_or(json, RawValue::get)).ok()?;
    let ends = edges
        .iter()
        .flat_map(|edge| ["from", "source", "to", "target"].map(|key| edge.get(key).copied()));
    let end = |name: &str| vec![named(name, name.trim_start_matches("page:"), Reach::Link)];
    Some(ends.filter_map(|raw| json_string(text, raw, end)).collect())
}

/// The formulas of the base in `text[part]`. None if that is not YAML.
pub(crate) fn in_base(text: &str, part: Range<usize>, limits: &Limits) -> Option<Vec<Mentions>> {
    let mut waiting = Vec::from_iter(yaml::read(text, part, limits).ok()?);
    let mut found = Vec::new();
    while let Some(value) = waiting.pop() {
        match value {
            Value::List(items) => waiting.extend(items),
            Value::Map(fields) => waiting.extend(fields.into_iter().map(|field| field.value)),
            Value::Scalar(scalar) => found.push(Mentions {
                references: in_formula(&scalar.text, limits),
                text: scalar.text,
                source: scalar.range,
            }),
        }
    }
    found.sort_by_key(|it| it.source.start);
    // A YAML alias repeats a value that is written once.
    found.dedup_by_key(|it| it.source.start);
    Some(found)
}

/// The formulas in a page's code blocks of the language `base`, which Obsidian runs.
pub(crate) fn in_embedded_bases(text: &str, limits: &Limits) -> Vec<Mentions> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let code = super::markdown::parse(text, start, Layout::Obsidian, &Lines::new(text)).verbatim;
    let base = |block: Range<usize>| {
        let (opening, rest) = text[block].split_once('\n')?;
        let language = opening.trim_start_matches(['`', '~']);
        let is_base = language.len() + 3 <= opening.len() && language.trim() == "base";
        let yaml = is_base.then(|| rest.trim_end().trim_end_matches(['`', '~']))?;
        in_base(text, range_in(text, yaml), limits)
    };
    code.into_iter().filter_map(base).flatten().collect()
}

fn in_formula(formula: &str, limits: &Limits) -> Vec<Reference> {
    let mut found = Vec::new();
    for literal in LITERAL.iter().flat_map(|it| it.captures_iter(formula)) {
        let Some(string) = literal.name("string") else {
            continue;
        };
        let (start, inner) = (
            string.start() + 1,
            &formula[string.start() + 1..string.end() - 1],
        );
        let field = literal.name("field").or(literal.name("reversed"));
        let mut references = match field.map(|it| it.as_str()) {
            _ if inner.contains("[[") => in_markdown(inner, limits),
            Some("path") => vec![named(inner, inner, Reach::VaultPath)],
            Some(_) => vec![named(inner, inner, Reach::FileName)],
            None if literal.name("call").is_some() => {
                let name = inner.split(['#', '|']).next().unwrap_or(inner);
                vec![named(inner, name, Reach::Link)]
            }
            None => continue,
        };
        for Reference { link, quote, .. } in &mut references {
            *quote = string.as_str().chars().next();
            link.target = link.target.replace("\\'", "'");
            for range in [&mut link.range, &mut link.target_range] {
                *range = start + range.start..start + range.end;
            }
        }
        found.append(&mut references);
    }
    found
}

fn in_markdown(text: &str, limits: &Limits) -> Vec<Reference> {
    let links = Document::parse("", text, Layout::Obsidian, limits).links;
    links.into_iter().map(Reference::from).collect()
}

/// `name` is a slice of `text`.
fn named(text: &str, name: &str, reach: Reach) -> Reference {
    let range = range_in(text, name);
    let link = Link::new(
        LinkForm::Wikilink,
        name.into(),
        range.clone(),
        range,
        &Lines::new(text),
    );
    Reference {
        link,
        reach,
        quote: None,
    }
}

fn json_string(
    file: &str,
    raw: Option<&RawValue>,
    read: impl Fn(&str) -> Vec<Reference>,
) -> Option<Mentions> {
    let source = raw?.get();
    let text: String = serde_json::from_str(source).ok()?;
    Some(Mentions {
        references: read(&text),
        text,
        source: range_in(file, source),
    })
}

impl From<Link> for Reference {
    fn from(link: Link) -> Self {
        Self {
            link,
            reach: Reach::Link,
            quote: None,
        }
    }
}
