//! Markdown as a flat list of pieces, from which the page makes elements. No HTML is ever produced,
//! so there is nothing to escape: markup in the text stays text.

mod atoms;
mod maths;

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use pontoon_wiki_core::{Layout, Markup};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::Serialize;
use url::Url;

use self::atoms::{Atom, Masked, Part};

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES);
const IMAGES: [&str; 8] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "bmp"];

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Piece {
    Text(String),
    Open(Box<Element>),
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
    /// A footnote's.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Link>,
    /// Only in MathML.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<&'static str, String>,
}

/// A link to another page, or with no target to a part of this one.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    target: String,
    fragment: String,
    /// The target is a file's path from the page's folder, and not a page's name.
    is_path: bool,
}

pub(super) fn pieces(text: &str, layout: Layout) -> Vec<Piece> {
    let (masked, source) = Masked::new(text, layout);
    let mut drawing = Drawing {
        masked,
        pieces: Vec::new(),
        lines: [1, 1],
    };
    drawing.parse(&source, true);
    drawing.pieces
}

struct Drawing<'a> {
    masked: Masked<'a>,
    pieces: Vec<Piece>,
    /// Those of the latest event.
    lines: [usize; 2],
}

impl Drawing<'_> {
    fn parse(&mut self, source: &str, is_whole: bool) {
        let (mut is_verbatim, mut cell_end) = (false, 0);
        for (event, range) in Parser::new_ext(source, OPTIONS).into_offset_iter() {
            if is_whole {
                self.lines = self.masked.lines(&range);
            }
            match event {
                Event::Start(tag) => {
                    is_verbatim = matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock);
                    let element = self.element(&tag);
                    self.open(element);
                }
                Event::End(tag) => {
                    match tag {
                        TagEnd::TableCell => cell_end = cell_end.max(range.end),
                        TagEnd::TableRow => self.further_cells(source.get(cell_end..range.end)),
                        _ => is_verbatim = false,
                    }
                    self.pieces.push(Piece::Close);
                }
                Event::Text(text) if !is_verbatim => self.text(&text),
                Event::Code(code) => {
                    let code = self.masked.restore(&code);
                    self.leaf(plain("code"), &code);
                }
                Event::FootnoteReference(name) => {
                    let name = self.masked.restore(&name);
                    self.leaf(named("reference", &name), &name);
                }
                Event::InlineHtml(tag) if ["<br>", "<br/>", "<br />"].contains(&&*tag) => {
                    self.leaf(plain("br"), "")
                }
                Event::HardBreak => self.leaf(plain("br"), ""),
                Event::Rule => self.leaf(plain("hr"), ""),
                Event::SoftBreak => self.say("\n"),
                Event::TaskListMarker(done) => self.say(if done { "☑ " } else { "☐ " }),
                Event::Text(text)
                | Event::Html(text)
                | Event::InlineHtml(text)
                | Event::InlineMath(text)
                | Event::DisplayMath(text) => {
                    let text = self.masked.restore(&text);
                    self.say(&text);
                }
            }
        }
    }

    /// The parser drops the cells that a row has beyond its header's.
    fn further_cells(&mut self, rest: Option<&str>) {
        let cells = rest.unwrap_or_default().split('|').map(str::trim);
        for cell in cells.filter(|it| !it.is_empty()) {
            self.open(plain("td"));
            self.parse(&atoms::inline(cell), false);
            self.pieces.push(Piece::Close);
        }
    }

    fn text(&mut self, text: &str) {
        for part in self.masked.split(text) {
            match part {
                Part::Text(text) => self.say(text),
                Part::Atom(atom, written) => self.atom(atom, written),
            }
        }
    }

    fn atom(&mut self, atom: Atom, written: &str) {
        match atom {
            Atom::Wiki(Markup::Link {
                target,
                fragment,
                label,
                embed,
                ..
            }) => {
                let extension = target.rsplit_once('.').map(|it| it.1.to_lowercase());
                if embed && extension.is_some_and(|it| IMAGES.contains(&&*it)) {
                    return self.leaf(plain("image"), &target);
                }
                let link = Some(Link {
                    target,
                    fragment,
                    is_path: false,
                });
                let tag = if embed { "embed" } else { "link" };
                self.leaf(Element { link, ..plain(tag) }, &label);
            }
            Atom::Wiki(Markup::Formula) => match maths::pieces(written) {
                Some(mathml) => self.pieces.extend(mathml),
                None => self.leaf(plain("tex"), written),
            },
            Atom::Wiki(Markup::Code) => {
                let code = written.trim_matches('`').replace("\\|", "|");
                self.leaf(plain("code"), code.trim());
            }
            Atom::Wiki(Markup::Comment) => {
                let html = written
                    .strip_prefix("<!--")
                    .and_then(|it| it.strip_suffix("-->"));
                self.leaf(
                    plain("comment"),
                    html.unwrap_or(written.trim_matches('%')).trim(),
                );
            }
            Atom::Callout => self.leaf(
                plain("callout"),
                written.trim_matches(['[', '!', ']', '+', '-']),
            ),
            Atom::Aside => self.leaf(plain("aside"), written.trim_matches(['^', '[', ']'])),
            Atom::BlockId => self.leaf(plain("id"), written),
            Atom::Break => self.leaf(plain("br"), ""),
            Atom::Wiki(_) | Atom::Literal => self.say(written),
        }
    }

    fn say(&mut self, text: &str) {
        if !text.is_empty() {
            self.pieces.push(Piece::Text(text.into()));
        }
    }

    fn open(&mut self, element: Element) {
        let lines = self.lines;
        self.pieces
            .push(Piece::Open(Element { lines, ..element }.into()));
    }

    fn leaf(&mut self, element: Element, text: &str) {
        self.open(element);
        self.say(text);
        self.pieces.push(Piece::Close);
    }

    fn element(&mut self, tag: &Tag) -> Element {
        plain(match tag {
            Tag::Link {
                link_type: LinkType::Email,
                ..
            } => "span",
            Tag::Link { dest_url, .. } => return link(&self.masked.restore(dest_url)),
            Tag::FootnoteDefinition(name) => return named("footnote", &self.masked.restore(name)),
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
}

fn plain(tag: &'static str) -> Element {
    Element {
        tag,
        ..Element::default()
    }
}

fn named(tag: &'static str, name: &str) -> Element {
    Element {
        name: Some(name.into()),
        ..plain(tag)
    }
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
        Err(url::ParseError::RelativeUrlWithoutBase) if !target.starts_with("//") => {
            let (path, fragment) = target.split_once('#').unwrap_or((target, ""));
            let [target, fragment] =
                [path, fragment].map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned());
            Element {
                link: Some(Link {
                    target,
                    fragment,
                    is_path: true,
                }),
                ..plain("link")
            }
        }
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
            json!(pieces("\r\n<b>a\r\n[1](#citation-1)\r\n", Layout::Obsidian)),
            json!([
                {"tag": "p", "lines": [2, 3]}, "<b>", "a", "\n",
                {"tag": "citation", "lines": [3, 3], "number": 1}, "1", null, null,
            ])
        );
    }

    #[test]
    fn numbers_keep_their_brackets() {
        for text in ["[1, 20] row[2]", "[[1, 2]]", "a [[1, 2], [3, 4]] b"] {
            let shown =
                pieces(text, Layout::Obsidian)
                    .into_iter()
                    .filter_map(|piece| match piece {
                        Piece::Text(text) => Some(text),
                        _ => None,
                    });
            assert_eq!(shown.collect::<String>(), text);
        }
    }

    /// Elements as `tag(…)`, with a link's target after the tag.
    fn outline(text: &str) -> String {
        let shown = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Open(it) => format!(
                "{}{}(",
                it.tag,
                it.link
                    .map_or(String::new(), |it| format!(":{}", it.target))
            ),
            Piece::Close => ")".into(),
        };
        pieces(text, Layout::Obsidian)
            .into_iter()
            .map(shown)
            .collect()
    }

    #[test]
    fn a_wikis_markup_is_drawn_and_no_cell_is_lost() {
        for (text, drawn) in [
            (
                "$M_t$ and $M_s$",
                "p(math(msub(mi(M)mi(t))) and math(msub(mi(M)mi(s))))",
            ),
            ("$$\na\n=\nb\n$$", "p(math(mi(a)mo(=)mi(b)))"),
            ("> $$\n> a\n> $$", "blockquote(p(math(mi(a))))"),
            (r"$\nosuch{a_b}$", r"p(tex($\nosuch{a_b}$))"),
            (r"\(a\) \[b=c\]", "p(math(mi(a)) math(mi(b)mo(=)mi(c)))"),
            ("a^[b c] ^[d-e] ^blk", "p(aaside(b c) ^[d-e] id(^blk))"),
            ("$5 or $6", "p($5 or $6)"),
            (
                "|a|b|\n|-|-|\n|[[c|d]]|`e|f`|*g*|",
                "table(tr(td(a)td(b))tr(td(link:c(d))td(code(e|f))td(p(em(g)))))",
            ),
            (
                "[a](../b%20c.md#d) ![[e]] ![[f.png]]",
                "p(link:../b c.md(a) embed:e(e) image(f.png))",
            ),
            (
                "> [!tip]- Fog\n> a",
                "blockquote(p(callout(tip) Fogbr()\na))",
            ),
            (
                "a[^n] %% b\n\nc %%\n\n[^n]: d",
                "p(areference(n) comment(b\n\nc))footnote(p(d))",
            ),
            (
                "**重要：**注意**「甲」**乙",
                "p(strong(重要：)注意strong(「甲」)乙)",
            ),
            (
                "```\n[[a]] > [!b] ：**注\n```",
                "pre([[a]] > [!b] ：**注\n)",
            ),
            ("\u{e000}0\u{e001}", "p(\u{e000}0\u{e001})"),
        ] {
            assert_eq!(outline(text), drawn, "{text}");
        }
    }

    #[test]
    fn lines_are_those_of_the_text_as_it_was_written() {
        let all = pieces("$$\na\n$$\n\n%%\n\n%% b\n\nc", Layout::Obsidian).into_iter();
        let lines = all.filter_map(|it| match it {
            Piece::Open(it) if it.tag == "p" => Some(it.lines),
            _ => None,
        });
        assert_eq!(Vec::from_iter(lines), [[1, 3], [5, 7], [9, 9]]);
    }

    #[test]
    fn hostile_tex_is_no_markup_and_no_crash() {
        for tex in [
            r"\operatorname{<img src=x onerror=y>}",
            r"\text{</mtext><script>}",
            r"\href{javascript:x}{a}",
        ] {
            let drawn = json!(pieces(&format!("${tex}$"), Layout::Obsidian)).to_string();
            assert!(
                ![":\"img\"", ":\"script\"", "\"href\":"]
                    .iter()
                    .any(|it| drawn.contains(it)),
                "{drawn}"
            );
        }
        for (opening, closing) in [
            ("{", "}"),
            (r"\sqrt ", ""),
            (r"\left(", r"\right)"),
            ("a^{", "}"),
        ] {
            let times = (maths::LONGEST - 5) / (opening.len() + closing.len());
            let tex = format!("$${}a{}$$", opening.repeat(times), closing.repeat(times));
            assert!(outline(&tex).contains('a'));
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn pieces_balance_and_link_only_to_the_web(
            text in r"(!?\[a\]\((javascript:x|JaVa&#115;cript:x|data:x|//h|/p|https://h)\)|<javascript:x>|<img src=x>|!?\[\[[a1]\|?\]\]|[-*>#|`] ?|é|\n|\$\$?|%%|\[!a\]|\[\^a\]:?|\n\|-\|\n|：\*\*注|\x{e000}0?\x{e001}){0,30}",
        ) {
            let mut depth = 0;
            for piece in pieces(&text, Layout::Obsidian) {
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
