//! Markdown as a flat list of pieces, from which the page makes elements. No HTML is ever produced,
//! so there is nothing to escape: markup in the text stays text.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::Serialize;
use url::Url;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_WIKILINKS);

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Piece {
    Text(String),
    Open(Element),
    /// `null`: ends the innermost element.
    Close,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub(super) struct Element {
    tag: &'static str,
    /// Its first and last line, from 1.
    lines: [usize; 2],
    /// Always http or https.
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// A citation's number, or the first number of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<u64>,
}

pub(super) fn pieces(text: &str) -> Vec<Piece> {
    let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at: usize| breaks.partition_point(|it| *it < at) + 1;
    let mut pieces = Vec::new();
    let mut events = Parser::new_ext(text, OPTIONS).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let lines = [line(range.start), line(range.end.saturating_sub(1))];
        let open = |element| Piece::Open(Element { lines, ..element });
        match event {
            // `[[1, 2], [3, 4]]` is a matrix, and needs its brackets.
            Event::Start(Tag::Link {
                link_type: LinkType::WikiLink { .. },
                ..
            }) if !text[range.clone()].contains(char::is_alphabetic) => {
                events.find(|(event, whole)| {
                    matches!(event, Event::End(TagEnd::Link)) && *whole == range
                });
                pieces.push(Piece::Text(text[range].into()));
            }
            Event::Start(tag) => pieces.push(open(element(&tag))),
            Event::End(_) => pieces.push(Piece::Close),
            Event::Code(code) => pieces.extend([
                open(plain("code")),
                Piece::Text(code.into_string()),
                Piece::Close,
            ]),
            Event::HardBreak => pieces.extend([open(plain("br")), Piece::Close]),
            Event::Rule => pieces.extend([open(plain("hr")), Piece::Close]),
            Event::SoftBreak => pieces.push(Piece::Text("\n".into())),
            Event::TaskListMarker(done) => {
                pieces.push(Piece::Text(if done { "☑ " } else { "☐ " }.into()))
            }
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => pieces.push(Piece::Text(text.into_string())),
        }
    }
    pieces
}

fn plain(tag: &'static str) -> Element {
    Element {
        tag,
        ..Element::default()
    }
}

fn element(tag: &Tag) -> Element {
    plain(match tag {
        Tag::Link { dest_url, .. } => return link(dest_url),
        Tag::List(Some(first)) => {
            return Element {
                number: Some(*first),
                ..plain("ol")
            };
        }
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Paragraph => "p",
        // The console's own headings are above them.
        Tag::Heading { level, .. } => ["h3", "h4", "h5"]
            .get(*level as usize - 1)
            .copied()
            .unwrap_or("h6"),
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        // Only its description is shown.
        Tag::Image { .. } => "image",
        _ => "span",
    })
}

fn link(target: &str) -> Element {
    if let Some(Ok(number)) = target.strip_prefix("#citation-").map(str::parse) {
        return Element {
            number: Some(number),
            ..plain("citation")
        };
    }
    match Url::parse(target) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Element {
            href: Some(url.into()),
            ..plain("a")
        },
        _ => plain("span"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn elements_know_their_lines_and_html_is_text() {
        assert_eq!(
            json!(pieces("\r\n<b>a\r\n[1](#citation-1)\r\n")),
            json!([
                {"tag": "p", "lines": [2, 3]}, "<b>", "a", "\n",
                {"tag": "citation", "lines": [3, 3], "number": 1}, "1", null, null,
            ])
        );
    }

    #[test]
    fn numbers_keep_their_brackets() {
        for text in ["[1, 20] row[2]", "[[1, 2]]", "a [[1, 2], [3, 4]] b"] {
            let shown = pieces(text).into_iter().filter_map(|piece| match piece {
                Piece::Text(text) => Some(text),
                _ => None,
            });
            assert_eq!(shown.collect::<String>(), text);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn pieces_balance_and_link_only_to_the_web(
            text in r"(!?\[a\]\((javascript:x|JaVa&#115;cript:x|data:x|//h|/p|https://h)\)|<javascript:x>|<img src=x>|\[\[[a1]\]\]|[-*>#|`] ?|é|\n){0,30}",
        ) {
            let mut depth = 0;
            for piece in pieces(&text) {
                match piece {
                    Piece::Open(element) => {
                        depth += 1;
                        prop_assert_eq!(element.href.as_deref(), (element.tag == "a").then_some("https://h/"));
                    }
                    Piece::Close => depth -= 1,
                    Piece::Text(_) => {}
                }
                prop_assert!(depth >= 0);
            }
            prop_assert_eq!(depth, 0);
        }
    }
}
