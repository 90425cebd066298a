//! Reads a body in two passes. CommonMark decides what is code, a heading or a Markdown link;
//! then the rest is scanned for what it does not know: wikilinks, comments and tags.

use std::borrow::Cow;
use std::ops::Range;

use icu_properties::CodePointSetData;
use icu_properties::props::ExtendedPictographic;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use super::links::{self, Brackets};
use super::{Lines, Link, LinkForm, html, logseq, maths, range_in};
use crate::{Layout, Problem, ProblemKind};

/// Stands in for a dollar sign that opens no formula. CommonMark takes it for a letter.
const MASK: &str = "\u{7f}";
/// Each reading settles at least every other price of a paragraph.
const MOST_READINGS: usize = 12;
/// Elements whose content is code.
const NOT_MARKDOWN: [&str; 5] = ["<pre", "<code", "<script", "<style", "<textarea"];

/// A heading in a page's body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Heading {
    /// From 1 to 6.
    pub level: u8,
    /// Its words, without markup.
    pub text: String,
    /// Its line, counted from 1.
    pub line: u32,
    /// Its source.
    pub range: Range<usize>,
}

#[derive(Default)]
pub(super) struct Body {
    pub links: Vec<Link>,
    pub headings: Vec<Heading>,
    pub tags: Vec<String>,
    /// Its links to a part of itself: the line of each, and the bytes after its `#`.
    pub own_links: Vec<(u32, Range<usize>)>,
    /// In order.
    pub comments: Vec<Range<usize>>,
    pub problems: Vec<Problem>,
    /// Code and maths, in order.
    pub verbatim: Vec<Range<usize>>,
    /// With their dollar signs. They may overlap.
    pub formulas: Vec<Range<usize>>,
    /// With their backticks.
    pub code_spans: Vec<Range<usize>>,
    /// Where each inline link starts, web links included, in order.
    link_starts: Vec<usize>,
    /// The dollar signs that were wrongly taken to open a formula.
    prices: Vec<Range<usize>>,
}

pub(super) fn parse(text: &str, start: usize, layout: Layout, lines: &Lines) -> Body {
    let source = match layout {
        Layout::Logseq => logseq::flattened(text, start).into(),
        _ => Cow::from(text),
    };
    let read = |part: Range<usize>| without_prices(text, &source[part.clone()], part.start, lines);
    let mut body = read(start..text.len());
    let mut scan = Scan {
        text,
        layout,
        lines,
        comments: Vec::new(),
        maths: Vec::new(),
        never_closed: Vec::new(),
    };
    scan.run(start, &mut body);
    for comment in scan
        .comments
        .iter()
        .filter(|comment| text[comment.start..].starts_with("<!--"))
    {
        let inner = comment.start + 4..comment.end - 3;
        if text[inner.clone()].contains([']', '=']) {
            body.links.extend(read(inner).links);
        }
    }
    if layout == Layout::Logseq {
        add_tag_properties(text, start, lines, &mut body);
    }
    body.links
        .retain(|link| !covers(&scan.maths, link.target_range.start));
    body.links.sort_by_key(|link| link.target_range.start);
    body.links
        .dedup_by(|next, kept| next.target_range.start < kept.target_range.end);
    for link in &mut body.links {
        link.commented = covers(&scan.comments, link.target_range.start);
    }
    body.headings.retain(|heading| {
        !covers(&scan.comments, heading.range.start) && !covers(&scan.maths, heading.range.start)
    });
    body.own_links
        .retain(|(_, range)| !covers(&scan.comments, range.start));
    body.comments = scan.comments;
    body.formulas.extend(scan.maths);
    body
}

/// Whether one of some sorted, separate ranges holds `at`.
pub(super) fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end <= at))
        .is_some_and(|range| range.start <= at)
}

/// Makes tags of the items of `tags::`, with or without brackets. `body.links` are in no order.
fn add_tag_properties(text: &str, start: usize, lines: &Lines, body: &mut Body) {
    let mut lists = Vec::new();
    for list in logseq::values(text, start, &["tags"]) {
        let range = range_in(text, list);
        if !covers(&body.verbatim, range.start) {
            body.links.extend(logseq::listed(text, list, lines));
            lists.push(range);
        }
    }
    for link in &mut body.links {
        if link.form == LinkForm::Wikilink && covers(&lists, link.range.start) {
            link.form = LinkForm::Tag;
        }
    }
}

/// Reads `source` again and again, until no price is taken for the start of a formula.
fn without_prices(text: &str, source: &str, start: usize, lines: &Lines) -> Body {
    let (mut source, mut body) = (Cow::from(source), commonmark(text, source, start, lines));
    for _ in 1..MOST_READINGS {
        if body.prices.is_empty() {
            break;
        }
        for signs in &body.prices {
            let mask = MASK.repeat(signs.len());
            source
                .to_mut()
                .replace_range(signs.start - start..signs.end - start, &mask);
        }
        body = commonmark(text, &source, start, lines);
    }
    body
}

/// The Markdown links in a block of HTML, such as `<details>`, which many readers follow.
fn markdown_in_html(text: &str, block: &str, start: usize, lines: &Lines) -> Vec<Link> {
    let lower = block.to_ascii_lowercase();
    if !block.contains("](") || NOT_MARKDOWN.iter().any(|it| lower.contains(it)) {
        return Vec::new();
    }
    // Without its tags it is a paragraph. After `](`, a `<` opens a link's target.
    let words = block
        .replace('<', MASK)
        .replace(&format!("]({MASK}"), "](<");
    without_prices(text, &words, start, lines).links
}

/// `source` stands for the part of `text` from `start` on, byte for byte.
fn commonmark(text: &str, source: &str, start: usize, lines: &Lines) -> Body {
    let shift = |range: Range<usize>| start + range.start..start + range.end;
    let options = Options::ENABLE_MATH | Options::ENABLE_FOOTNOTES;
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    let mut body = Body::default();
    let (mut heading, mut open_links, mut label_end) = (None::<Heading>, Vec::new(), 0);
    for (event, range) in events.by_ref() {
        let range = shift(range);
        if let (Some(heading), Event::Text(words) | Event::Code(words) | Event::InlineMath(words)) =
            (&mut heading, &event)
        {
            heading.text.push_str(&words.replace(MASK, "$"));
        }
        let reached = if matches!(event, Event::Start(_)) {
            range.start
        } else {
            range.end
        };
        match event {
            Event::InlineMath(_) | Event::DisplayMath(_)
                if !maths::is_formula(text, range.clone()) =>
            {
                let signs = 1 + usize::from(matches!(event, Event::DisplayMath(_)));
                body.prices.push(range.start..range.start + signs);
            }
            Event::InlineHtml(_) => body.links.extend(html::links(text, range, lines)),
            Event::Start(Tag::HtmlBlock) => {
                body.links.extend(html::links(text, range.clone(), lines));
                let block = &source[range.start - start..range.end - start];
                body.links
                    .extend(markdown_in_html(text, block, range.start, lines));
            }
            Event::Start(Tag::CodeBlock(_)) => body.verbatim.push(range),
            Event::Code(_) => {
                body.code_spans.push(range.clone());
                body.verbatim.push(range);
            }
            Event::InlineMath(_) | Event::DisplayMath(_) => {
                body.formulas.push(range.clone());
                body.verbatim.push(range);
            }
            Event::Start(Tag::Heading { level, .. }) => {
                // In a flattened outline it runs on over the next line's indentation.
                let words = range.start + text[range.clone()].trim_end().len();
                let line_end = text[words..range.end].find('\n');
                let range = range.start..line_end.map_or(range.end, |at| words + at + 1);
                heading = Some(Heading {
                    level: level as u8,
                    text: String::new(),
                    line: lines.at(range.start),
                    range,
                });
            }
            Event::SoftBreak => heading
                .iter_mut()
                .for_each(|heading| heading.text.push(' ')),
            Event::End(TagEnd::Heading(_)) => body.headings.extend(heading.take()),
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    ..
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    ..
                },
            ) => {
                let inline = link_type == LinkType::Inline;
                let own = (inline && dest_url.starts_with('#')).then(|| &text[range.clone()]);
                let own = own.and_then(|it| it.rsplit_once("](#")?.1.split([')', ' ']).next());
                body.own_links
                    .extend(own.map(|it| (lines.at(range.start), range_in(text, it))));
                body.link_starts.extend(
                    inline.then(|| range.start + usize::from(text[range.start..].starts_with('!'))),
                );
                open_links.push(inline.then_some(dest_url));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let opening = text
                    .get(label_end..range.end)
                    .and_then(|rest| rest.find("]("));
                if let Some((url, at)) = open_links.pop().flatten().zip(opening) {
                    body.links.extend(links::markdown(
                        text,
                        LinkForm::Inline,
                        &url.replace(MASK, "$"),
                        range,
                        label_end + at + 2,
                        lines,
                    ));
                }
            }
            _ => {}
        }
        label_end = reached;
    }
    for (_, definition) in events.reference_definitions().iter() {
        let range = shift(definition.span.clone());
        if let Some(at) = text[range.clone()].find("]:") {
            let from = range.start + at + 2;
            body.links.extend(links::markdown(
                text,
                LinkForm::Definition,
                &definition.dest.replace(MASK, "$"),
                range,
                from,
                lines,
            ));
        }
    }
    body
}

struct Scan<'a> {
    text: &'a str,
    layout: Layout,
    lines: &'a Lines,
    comments: Vec<Range<usize>>,
    /// `$$` blocks that CommonMark split at a blank line or a list marker.
    maths: Vec<Range<usize>>,
    /// Closing marks that the rest of the text lacks, so that each is sought in vain only once.
    never_closed: Vec<&'static str>,
}

impl Scan<'_> {
    fn run(&mut self, start: usize, body: &mut Body) {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let (mut next, mut verbatim) = (start, 0);
        while let Some(skipped) = bytes[next..]
            .iter()
            .position(|byte| b"[\\#%<$".contains(byte))
        {
            let at = next + skipped;
            while body
                .verbatim
                .get(verbatim)
                .is_some_and(|range| range.end <= at)
            {
                verbatim += 1;
            }
            if let Some(range) = body
                .verbatim
                .get(verbatim)
                .filter(|range| range.start <= at)
            {
                next = range.end;
                continue;
            }
            next = at + 1;
            let commented = self.comments.last().is_some_and(|comment| at < comment.end);
            match &bytes[at..] {
                [b'\\', escaped, ..] if escaped.is_ascii_punctuation() => next += 1,
                [b'[', b'[', ..] if body.link_starts.binary_search(&at).is_err() => {
                    match links::wikilink(text, at, self.layout, self.lines) {
                        Brackets::Link(link) if !covers(&body.verbatim, link.range.end - 1) => {
                            next = link.range.end;
                            body.links.push(self.widened(link));
                        }
                        Brackets::Split if !commented => {
                            let message = "a wikilink is broken across lines; join them";
                            body.problems.push(Problem::new(
                                ProblemKind::SplitLink,
                                Some(self.lines.at(at)),
                                message,
                            ));
                        }
                        _ => {
                            let fragment = links::own_fragment(&text[at..]);
                            (body.own_links)
                                .extend(fragment.map(|it| (self.lines.at(at), range_in(text, it))));
                        }
                    }
                }
                [b'#', ..] if self.layout == Layout::Logseq => {
                    body.links.extend(logseq::tag(text, at, self.lines));
                    let is_apart = at == start || bytes[at - 1].is_ascii_whitespace();
                    body.tags
                        .extend(tag(&text[next..]).filter(|_| is_apart && !commented));
                }
                _ if commented => {}
                [b'%', b'%', ..] => {
                    let end = self.closing(at + 2, "%%", &body.verbatim);
                    self.comments.extend(end.map(|end| at..end));
                }
                [b'<', b'!', b'-', b'-', ..] => {
                    let end = self.closing(at + 4, "-->", &[]);
                    self.comments.extend(end.map(|end| at..end));
                }
                [b'$', b'$', ..] if starts_line(&text[start..at]) => {
                    if let Some(end) = self.closing(at + 2, "$$", &body.verbatim) {
                        self.maths.push(at..end);
                        next = end;
                    }
                }
                [b'#', ..] if at == start || bytes[at - 1].is_ascii_whitespace() => {
                    body.tags.extend(tag(&text[next..]))
                }
                _ => {}
            }
        }
    }

    /// A wikilink with the `#` or the label that Logseq puts before it.
    fn widened(&self, link: Link) -> Link {
        if self.layout == Layout::Logseq && self.text[..link.range.start].ends_with('#') {
            let range = link.range.start - 1..link.range.end;
            return Link {
                form: LinkForm::Tag,
                range,
                ..link
            };
        }
        links::with_label(self.text, link)
    }

    /// The end of the next `mark` that is not in code.
    fn closing(
        &mut self,
        from: usize,
        mark: &'static str,
        verbatim: &[Range<usize>],
    ) -> Option<usize> {
        if self.never_closed.contains(&mark) {
            return None;
        }
        let found = self.text[from..]
            .match_indices(mark)
            .map(|(at, _)| from + at)
            .find(|&at| !covers(verbatim, at));
        self.never_closed.extend(found.is_none().then_some(mark));
        found.map(|at| at + mark.len())
    }
}

/// Whether what follows `before` is first on its line, but for indentation and quote marks.
fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '>']);
    before.is_empty() || before.ends_with('\n')
}

/// The tag that `text` starts with. A number, as in "issue #12", is not one.
fn tag(text: &str) -> Option<String> {
    let is_emoji = |c: char| {
        // The flags, and the skin tones.
        matches!(c, '\u{1f1e6}'..='\u{1f1ff}' | '\u{1f3fb}'..='\u{1f3ff}')
            || !c.is_ascii() && CodePointSetData::new::<ExtendedPictographic>().contains(c)
    };
    // The last two keep letters apart, and join emoji.
    let goes_on = |c: char| is_combining_mark(c) || "_-/\u{200c}\u{200d}".contains(c);
    let name = text
        .split(|c: char| !c.is_alphanumeric() && !goes_on(c) && !is_emoji(c))
        .next()?;
    name.contains(|c: char| c.is_alphabetic() || is_emoji(c))
        .then(|| name.to_owned())
}
