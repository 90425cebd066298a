use std::ops::Range;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{Frontmatter, Lines, Scalar, Value, logseq, range_in};
use crate::Layout;
use crate::paths::is_markdown;

/// The longest wikilink, which keeps a page full of `[[` from taking quadratic time.
const LONGEST_WIKILINK: usize = 1024;

/// A mention of another file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// How it is written.
    pub form: LinkForm,
    /// What it names, without label or `#fragment`, and with its form's escapes resolved.
    pub target: String,
    /// The bytes that spell `target`. A rename replaces these and no others.
    pub target_range: Range<usize>,
    /// The whole link.
    pub range: Range<usize>,
    /// The line of the target, counted from 1.
    pub line: u32,
    /// Whether a `!` makes it an embed or an image.
    pub embed: bool,
    /// Whether it is inside `%% %%` or `<!-- -->`.
    pub commented: bool,
    /// The top-level frontmatter key that holds it. `None` in the body.
    pub field: Option<String>,
    /// The relation that the frontmatter gives it.
    pub relation: Option<String>,
}

/// The ways to write a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LinkForm {
    /// `[[target#fragment|label]]`.
    Wikilink,
    /// `[label](target)`, where the target is percent-encoded.
    Inline,
    /// `[label]: target`, likewise.
    Definition,
    /// A frontmatter value that is the path of a Markdown file.
    Path,
    /// A bare name in the frontmatter's `related` or `superseded_by`.
    Slug,
    /// In Logseq, `#target`, `#[[target]]` or an item of `tags::`. It needs no page.
    Tag,
    /// `href="target"` or `src="target"`, where the target is percent-encoded.
    Html,
}

impl LinkForm {
    /// Whether a target without a `/` is a page's name, and not a file beside the linking page.
    pub(crate) fn is_name(self) -> bool {
        matches!(self, Self::Wikilink | Self::Slug | Self::Tag)
    }
}

impl Link {
    /// What follows its `#`, as it is written in `text`.
    pub(crate) fn fragment<'a>(&self, text: &'a str) -> Option<&'a str> {
        let rest = text.get(self.target_range.end..self.range.end)?;
        let rest = rest.trim_start().strip_prefix('#')?;
        let is_angled = text[..self.target_range.start].ends_with('<');
        let written = match self.form {
            LinkForm::Wikilink => rest.strip_suffix("]]")?.split('|').next()?,
            LinkForm::Inline | LinkForm::Definition if is_angled => rest.split('>').next()?,
            LinkForm::Inline => rest.strip_suffix(')')?.split_whitespace().next()?,
            LinkForm::Definition => rest.split_whitespace().next()?,
            _ => return None,
        };
        Some(written.trim_end_matches('\\'))
    }

    pub(super) fn new(
        form: LinkForm,
        target: String,
        target_range: Range<usize>,
        range: Range<usize>,
        lines: &Lines,
    ) -> Self {
        let line = lines.at(target_range.start);
        Self {
            form,
            target,
            target_range,
            range,
            line,
            embed: false,
            commented: false,
            field: None,
            relation: None,
        }
    }
}

/// What follows a `[[`.
pub(super) enum Brackets {
    Link(Link),
    /// It closes on the next line.
    Split,
    Nothing,
}

/// Reads the wikilink whose `[[` is at `start`.
pub(super) fn wikilink(text: &str, start: usize, layout: Layout, lines: &Lines) -> Brackets {
    let rest = &text[start + 2..text.floor_char_boundary(start + LONGEST_WIKILINK)];
    if rest.starts_with('[') {
        return Brackets::Nothing;
    }
    let Some((inner, _)) = rest.split_once("]]") else {
        return Brackets::Nothing;
    };
    if inner.contains("[[") {
        return Brackets::Nothing;
    }
    match inner.matches('\n').count() {
        0 => {}
        1 if !inner.contains(['[', ']']) => return Brackets::Split,
        _ => return Brackets::Nothing,
    }
    let named = match inner.split_once('|') {
        Some((_, target)) if layout == Layout::Dendron => target,
        Some((target, _)) => target.strip_suffix('\\').unwrap_or(target),
        None => inner,
    };
    let target = match named.split_once('#') {
        // Logseq's names may have one, as `C# notes` does.
        Some((_, rest))
            if layout == Layout::Logseq && (rest.is_empty() || rest.starts_with(' ')) =>
        {
            named.trim()
        }
        Some((target, _)) => target.trim(),
        None => named.trim(),
    };
    // `[[1], [2]]` is a matrix.
    let closes_first = target
        .find(']')
        .is_some_and(|at| !target[..at].contains('['));
    if target.is_empty() || closes_first || target.contains("://") {
        return Brackets::Nothing;
    }
    let embed = text[..start].ends_with('!');
    let range = start - usize::from(embed)..start + inner.len() + 4;
    let link = Link::new(
        LinkForm::Wikilink,
        target.into(),
        range_in(text, target),
        range,
        lines,
    );
    Brackets::Link(Link { embed, ..link })
}

/// What follows the `#` of a `[[#heading]]` with which `text` starts.
pub(super) fn own_fragment(text: &str) -> Option<&str> {
    let rest = text[..text.floor_char_boundary(LONGEST_WIKILINK)].strip_prefix("[[#")?;
    let named = rest.lines().next()?.split_once("]]")?.0.split('|').next()?;
    Some(named.trim_end_matches('\\'))
}

/// Widens a wikilink to all of Logseq's `[label]([[target]])`, if it stands in one.
pub(super) fn with_label(text: &str, link: Link) -> Link {
    let opening = || {
        let before = text[..link.range.start].strip_suffix("](")?;
        let from = before.floor_char_boundary(before.len().saturating_sub(LONGEST_WIKILINK));
        let at = from + before[from..].rfind(['[', ']', '\n'])?;
        (before[at..].starts_with('[') && text[link.range.end..].starts_with(')')).then_some(at)
    };
    let range = opening().map_or(link.range.clone(), |at| at..link.range.end + 1);
    Link { range, ..link }
}

/// The file that an address names, decoded; none if it is on the web or within the page.
pub(super) fn local_path(url: &str) -> Option<String> {
    let path = url
        .split(['#', '?'])
        .next()
        .filter(|path| !path.is_empty() && !is_external(url))?;
    let decoded = percent_decode_str(path).decode_utf8();
    Some(decoded.unwrap_or(path.into()).into_owned())
}

/// Reads the Markdown link at `range`, whose destination `url` is written from `from` on.
pub(super) fn markdown(
    text: &str,
    form: LinkForm,
    url: &str,
    range: Range<usize>,
    from: usize,
    lines: &Lines,
) -> Option<Link> {
    // Logseq puts a label on a wikilink or a block's id in this way.
    let wraps = |opening, closing| url.starts_with(opening) && url.ends_with(closing);
    let target = local_path(url).filter(|_| !wraps("[[", "]]") && !wraps("((", "))"))?;
    let mut written = text.get(from..range.end)?.trim_start();
    if text[from..range_in(text, written).start].contains('\n') {
        written = written.trim_start_matches(['>', ' ']);
    }
    let (angled, written) = written
        .strip_prefix('<')
        .map_or((false, written), |rest| (true, rest));
    let (mut depth, mut previous) = (0, ' ');
    let end = written.find(|c: char| {
        let before = std::mem::replace(&mut previous, c);
        match c {
            '#' => before != '&',
            '?' => true,
            _ if before == '\\' => false,
            '>' => angled,
            _ if angled => false,
            '(' | ')' => {
                depth += if c == '(' { 1 } else { -1 };
                depth < 0
            }
            _ => c.is_ascii_whitespace(),
        }
    });
    let target_range = range_in(text, &written[..end.unwrap_or(written.len())]);
    let embed = text[range.start..].starts_with('!');
    Some(Link {
        embed,
        ..Link::new(form, target, target_range, range, lines)
    })
}

fn is_external(url: &str) -> bool {
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    url.starts_with("//")
        || url
            .split_once(':')
            .is_some_and(|(name, rest)| is_scheme(name) && !rest.starts_with(' '))
}

pub(super) fn in_frontmatter(
    text: &str,
    frontmatter: &Frontmatter,
    layout: Layout,
    lines: &Lines,
) -> Vec<Link> {
    let mut found = Collector {
        text,
        layout,
        lines,
        field: "",
        links: Vec::new(),
    };
    for field in &frontmatter.fields {
        found.field = &field.key.text;
        let relation = (found.field == "superseded_by").then_some(found.field);
        found.visit(
            &field.value,
            matches!(found.field, "related" | "superseded_by"),
            relation,
        );
    }
    // A YAML alias repeats a value that is written once.
    found.links.sort_by_key(|link| link.target_range.start);
    found.links.dedup_by_key(|link| link.target_range.start);
    found.links
}

struct Collector<'a> {
    text: &'a str,
    layout: Layout,
    lines: &'a Lines,
    field: &'a str,
    links: Vec<Link>,
}

impl Collector<'_> {
    fn visit(&mut self, value: &Value, names_pages: bool, relation: Option<&str>) {
        match value {
            Value::List(items) => items
                .iter()
                .for_each(|item| self.visit(item, names_pages, relation)),
            Value::Map(fields) => {
                let relation = value.get("relation").and_then(Value::text).or(relation);
                for field in fields {
                    self.visit(
                        &field.value,
                        names_pages && field.key.text == "slug",
                        relation,
                    );
                }
            }
            Value::Scalar(scalar) if value.text().is_some() => {
                let (field, relation) =
                    (Some(self.field.to_owned()), relation.map(str::to_lowercase));
                let links = if scalar.text.contains("[[") {
                    self.wikilinks(scalar)
                } else if self.layout == Layout::Logseq && self.field == "tags" {
                    self.tags(scalar)
                } else {
                    self.bare(scalar, names_pages).into_iter().collect()
                };
                let placed = |link| Link {
                    field: field.clone(),
                    relation: relation.clone(),
                    ..link
                };
                self.links.extend(links.into_iter().map(placed));
            }
            Value::Scalar(_) => {}
        }
    }

    fn wikilinks(&self, scalar: &Scalar) -> Vec<Link> {
        let all = |text: &str, from: usize| -> Vec<Link> {
            let starts = text[from..].match_indices('[').map(|(at, _)| from + at);
            let read = |at| match wikilink(text, at, self.layout, self.lines) {
                Brackets::Link(link) => Some(link),
                _ => None,
            };
            starts
                .filter(|&at| text[at..].starts_with("[["))
                .filter_map(read)
                .collect()
        };
        // The source says where each link is, and the value what it means once unescaped.
        let (mut written, meant) = (
            all(&self.text[..scalar.range.end], scalar.range.start),
            all(&scalar.text, 0),
        );
        if written.len() == meant.len() {
            written
                .iter_mut()
                .zip(meant)
                .for_each(|(link, meant)| link.target = meant.target);
        }
        written
    }

    fn tags(&self, scalar: &Scalar) -> Vec<Link> {
        let source = self.text.get(scalar.range.clone()).unwrap_or_default();
        let Some(at) = source.find(&scalar.text) else {
            return Vec::new();
        };
        let tags = logseq::listed(self.text, &source[at..][..scalar.text.len()], self.lines);
        let whole = |link| Link {
            range: scalar.range.clone(),
            ..link
        };
        tags.into_iter().map(whole).collect()
    }

    fn bare(&self, scalar: &Scalar, names_pages: bool) -> Option<Link> {
        let value = scalar.text.trim();
        let name = value.split('#').next().unwrap_or(value).trim_end();
        let is_prose = matches!(
            self.field,
            "title" | "description" | "summary" | "aliases" | "alias" | "tags" | "id"
        );
        let form = match is_markdown(name) {
            _ if is_prose || name.is_empty() || is_external(name) || name.contains('\n') => {
                return None;
            }
            true => LinkForm::Path,
            false if names_pages => LinkForm::Slug,
            false => return None,
        };
        let source = self.text.get(scalar.range.clone())?;
        let written = match source.find(name) {
            Some(at) => &source[at..at + name.len()],
            None => source.trim_matches(['"', '\'']).split('#').next()?,
        };
        Some(Link::new(
            form,
            name.into(),
            range_in(self.text, written),
            scalar.range.clone(),
            self.lines,
        ))
    }
}
