//! Citations for a client that only knows Markdown: `[1]` in the text, and a list below it. Pure.

use std::collections::BTreeSet;
use std::ops::Range;

use pontoon_engine::ask::{Citation, without_citations};
use pontoon_plugin_api::Passage;
use pulldown_cmark::{Event, Parser, Tag};
use url::Url;

const TARGET: &str = "](#citation-";
const HEADING: &str = "\n\n**Sources**\n";
const ITEM: &str = "\n- [";

/// Turns the engine's anchors into bare numbers, and remembers them.
#[derive(Default)]
pub(super) struct CitationRewriter {
    cited: BTreeSet<usize>,
    /// The latest anchor.
    last: Option<Range<usize>>,
}

impl CitationRewriter {
    /// Rewrites `text` from `start` on. The engine never cuts an anchor or a code span in two.
    pub fn rewrite(&mut self, text: &str, start: usize) -> String {
        let (mut plain, mut done, mut code) = (String::new(), start, None);
        for (anchor, number) in anchors(text, start) {
            let code = code.get_or_insert_with(|| code_in(text));
            if !code.iter().any(|it| it.contains(&anchor.start)) {
                self.copy(text, done..anchor.start, &mut plain);
                plain += &format!("[{number}]");
                self.cited.insert(number);
                done = anchor.end;
                self.last = Some(anchor);
            }
        }
        self.copy(text, done..text.len(), &mut plain);
        plain
    }

    /// Escapes what would make the number before it a link, or a link's definition.
    fn copy(&self, text: &str, part: Range<usize>, plain: &mut String) {
        let anchor = self.last.as_ref().filter(|it| it.end == part.start);
        let part = &text[part];
        let starts_line = |at: usize| {
            !text[..at]
                .rsplit('\n')
                .take(1)
                .any(|it| it.contains(char::is_alphabetic))
        };
        if anchor.is_some_and(|it| {
            part.starts_with('(') || part.starts_with(':') && starts_line(it.start)
        }) {
            plain.push('\\');
        }
        *plain += part;
    }

    /// What to put after `text`: the pages that it cites.
    pub fn list(&self, text: &str, citations: &[Citation]) -> String {
        let names_source = citations
            .windows(2)
            .any(|it| it[0].source_id != it[1].source_id);
        let item = |number: &usize| {
            let citation = citations.get(number.checked_sub(1)?)?;
            Some(format!(
                "{ITEM}{number}] {}",
                describe(citation, names_source)
            ))
        };
        let items: String = self.cited.iter().filter_map(item).collect();
        if items.is_empty() {
            return items;
        }
        let fence = open_fence(text).map(|fence| format!("\n{fence}"));
        format!("{}{HEADING}{items}", fence.unwrap_or_default())
    }
}

/// A paragraph to put after the list.
pub(super) fn warning(text: &str) -> String {
    format!("\n\n**Warning:** {}.", escaped(text))
}

/// An earlier answer without its list and its numbers, which mean nothing to the next one.
pub(super) fn uncited(answer: &str) -> String {
    let Some((text, list)) = answer
        .rsplit_once(HEADING)
        .filter(|it| it.1.starts_with(ITEM))
    else {
        return answer.into();
    };
    let numbers = list
        .split(ITEM)
        .filter_map(|item| item.split_once(']')?.0.parse::<usize>().ok());
    without_citations(text, numbers.collect())
}

/// Each `[n](#citation-n)` from `start` on, and its number.
fn anchors(text: &str, start: usize) -> impl Iterator<Item = (Range<usize>, usize)> {
    let piece = &text[start..];
    piece.match_indices(TARGET).filter_map(move |(at, _)| {
        let (before, label) = piece[..at].rsplit_once('[')?;
        let after = piece[at + TARGET.len()..]
            .strip_prefix(label)?
            .strip_prefix(')')?;
        Some((
            start + before.len()..text.len() - after.len(),
            label.parse().ok()?,
        ))
    })
}

fn code_in(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new(text).into_offset_iter();
    let code =
        events.filter(|(it, _)| matches!(it, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    code.map(|(_, range)| range).collect()
}

/// The fence of a code block that `text` leaves open, and that would swallow the list.
fn open_fence(text: &str) -> Option<&str> {
    let longer = format!("{text}{HEADING}");
    let block = code_in(&longer).pop().filter(|it| it.end == longer.len())?;
    let block = text.get(block.start..)?;
    Some(&block[..block.len() - block.trim_start_matches(['`', '~']).len()])
}

fn describe(citation: &Citation, names_source: bool) -> String {
    let hit = &citation.hit;
    let title = [&hit.title, &hit.path]
        .into_iter()
        .find(|it| !it.trim().is_empty());
    let title = escaped(title.unwrap_or(&hit.id));
    let url = Url::parse(&hit.url)
        .ok()
        .filter(|it| matches!(it.scheme(), "http" | "https"));
    let mut parts = vec![match url {
        Some(url) => format!("[{title}](<{}>)", url.as_str().replace('\\', "%5C")),
        None => title,
    }];
    parts.extend(names_source.then(|| format!("in {}", escaped(&citation.source_id))));
    parts.extend((!hit.path.is_empty()).then(|| code_span(&hit.path)));
    parts.extend(place(citation));
    parts.join(", ")
}

fn place(citation: &Citation) -> Option<String> {
    let range = |it: &Passage| {
        it.start_line
            .map(|first| (first, it.end_line.unwrap_or(first).max(first)))
    };
    let passages: Vec<_> = match citation.anchors.is_empty() {
        true => citation.hit.passages.iter().collect(),
        false => citation.cited().collect(),
    };
    if let Some(places) = pontoon_engine::ask::places(passages.iter().copied()) {
        return Some(escaped(&places));
    }
    let ranges: BTreeSet<_> = passages.into_iter().filter_map(range).collect();
    let word = if ranges.first()?.0 == ranges.last()?.1 {
        "line"
    } else {
        "lines"
    };
    let written = ranges.iter().map(|(first, last)| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    });
    Some(format!("{word} {}", written.collect::<Vec<_>>().join(", ")))
}

/// A title is text, not Markdown.
fn escaped(text: &str) -> String {
    let mut plain = String::new();
    for c in text.trim().chars() {
        plain.extend("\\`*_[]<>&~$".contains(c).then_some('\\'));
        plain.push(if c.is_control() { ' ' } else { c });
    }
    plain
}

fn code_span(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (ticks, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

#[cfg(test)]
mod tests {
    use pontoon_plugin_api::Hit;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn citation(hit: Hit) -> Citation {
        Citation {
            id: "w:fog".into(),
            source_id: "w".into(),
            hit,
            ..Citation::default()
        }
    }

    fn answer(pieces: &[&str], hit: Hit) -> String {
        let (mut plain, mut text, mut shown) =
            (CitationRewriter::default(), String::new(), String::new());
        for piece in pieces {
            text += piece;
            shown += &plain.rewrite(&text, text.len() - piece.len());
        }
        shown + &plain.list(&text, &[citation(hit)])
    }

    const ONE: &str = "[1](#citation-1)";

    #[test]
    fn code_is_left_alone_and_numbers_do_not_become_links() {
        let code = format!("`{ONE}`\n\n```\n{ONE}\n```");
        assert_eq!(answer(&[&code], Hit::new("fog")), code);
        let shown = answer(&[ONE, ": fog ", ONE, "(a) ", ONE, ": b"], Hit::new("fog"));
        assert!(shown.starts_with(r"[1]\: fog [1]\(a) [1]: b"), "{shown}");
        assert_eq!(
            uncited(&answer(&["Fog ", ONE, " [7]."], Hit::new("fog"))),
            "Fog [7]."
        );
        assert_eq!(
            uncited(&answer(&["So x = [1] in `a [1]` ", ONE], Hit::new("fog"))),
            "So x = [1] in `a [1]`"
        );
    }

    #[test]
    fn the_list_follows_an_open_code_block_and_links_only_to_the_web() {
        let hit = |url: &str| Hit::new("fog").title("Fog").url(url);
        assert_eq!(
            answer(&[ONE, "\n~~~~sh\nls"], hit("https://example.org/a b")),
            "[1]\n~~~~sh\nls\n~~~~\n\n**Sources**\n\n- [1] [Fog](<https://example.org/a%20b>)"
        );
        assert!(answer(&[ONE], hit("javascript:alert(1)")).ends_with("- [1] Fog"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn titles_and_paths_stay_text(title in r"a[ -~]{0,12}a", path in r"[!-~][ -~]{0,12}[!-~]") {
            let item = describe(&citation(Hit::new("fog").title(&title).path(&path)), false);
            let shown: String = Parser::new(&item)
                .filter_map(|event| match event {
                    Event::Text(text) | Event::Code(text) => Some(text.into_string()),
                    _ => None,
                })
                .collect();
            prop_assert_eq!(shown, format!("{title}, {path}"));
        }

        #[test]
        fn pieces_give_the_same_as_the_whole(
            pieces in prop::collection::vec(prop::sample::select(&[ONE, "é", "(", ":", "[", "\n", "`[1](#citation-1)` "][..]), 0..10),
        ) {
            prop_assert_eq!(answer(&pieces, Hit::new("fog")), answer(&[&pieces.concat()], Hit::new("fog")));
        }
    }
}
