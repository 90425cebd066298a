//! Cuts a text into parts that fit a token budget, where a reader would pause.

use std::ops::Range;

use pontoon_plugin_api::estimate_tokens;
use unicode_normalization::char::is_combining_mark;

/// Places to cut, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    /// Between a letter and its accent, or inside an emoji.
    Cluster,
    Character,
    Word,
    Sentence,
    CodeLine,
    CodeParagraph,
    /// A heading means little without the text below it.
    AfterHeading,
    Line,
    Paragraph,
    Heading,
}

/// Consecutive parts that add up to `text`, each within `tokens` by [`estimate_tokens`].
///
/// A fenced code block that fits in a part is never cut. An empty text has no parts, and a budget
/// of zero counts as one.
pub(crate) fn split(text: &str, tokens: usize) -> Vec<&str> {
    let tokens = tokens.max(1);
    let room = tokens.saturating_mul(3);
    let outline = Outline::of(text, tokens);
    let last_quarter = text.len() - reach(text.chars().rev(), room / 4);
    let tail = outline.before_fence(last_quarter);
    let tail_fits = estimate_tokens(&text[tail..]) <= tokens;
    let mut parts = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let mut end = start + reach(rest.chars(), room);
        if end < text.len() {
            if tail_fits && start < tail {
                end = end.min(tail);
            }
            end = outline.before_fence(end);
            // Filling a third of each part keeps them few, and the time linear.
            let least = start + reach(rest.chars(), (room / 3).max(3));
            end = outline.best_cut(text, least, end);
        }
        parts.push(&text[start..end]);
        start = end;
    }
    parts
}

/// How many bytes of `characters` fit in `room`.
///
/// The room is in thirds of a token, the unit in which [`estimate_tokens`] adds up exactly.
fn reach(characters: impl Iterator<Item = char>, room: usize) -> usize {
    let mut used = 0;
    characters
        .take_while(|c| {
            used += if c.is_ascii() { 1 } else { 3 };
            used <= room
        })
        .map(char::len_utf8)
        .sum()
}

struct Outline {
    /// Where each line starts, and how good a cut that is.
    lines: Vec<(usize, Boundary)>,
    /// The fenced blocks that fit in a part.
    fences: Vec<Range<usize>>,
}

impl Outline {
    fn of(text: &str, tokens: usize) -> Self {
        let (mut lines, mut fences) = (Vec::new(), Vec::new());
        let mut open: Option<(usize, &str)> = None;
        let (mut at, mut after_blank, mut after_heading) = (0, false, false);
        for line in text.split_inclusive('\n') {
            let content = line.trim();
            let blank = content.is_empty();
            let heading = open.is_none() && is_heading(line);
            let boundary = match open {
                Some(_) if after_blank => Boundary::CodeParagraph,
                Some(_) => Boundary::CodeLine,
                None if after_heading => Boundary::AfterHeading,
                None if heading => Boundary::Heading,
                None if after_blank && !blank => Boundary::Paragraph,
                None => Boundary::Line,
            };
            lines.push((at, boundary));
            match (open, fence(content)) {
                (None, Some(marks)) => open = Some((at, marks)),
                (Some((start, opening)), Some(marks))
                    if marks == content && marks.starts_with(opening) =>
                {
                    fences.push(start..at + line.len());
                    open = None;
                }
                _ => {}
            }
            after_heading = heading || (after_heading && blank);
            after_blank = blank;
            at += line.len();
        }
        fences.extend(open.map(|(start, _)| start..at));
        fences.retain(|fence| estimate_tokens(&text[fence.clone()]) <= tokens);
        Self { lines, fences }
    }

    /// `at`, or the start of the block that a cut there would break.
    fn before_fence(&self, at: usize) -> usize {
        let next = self.fences.partition_point(|fence| fence.end <= at);
        self.fences.get(next).map_or(at, |f| f.start.min(at))
    }

    /// The last of the best boundaries from `least` to `most`; `most` if that range is empty.
    fn best_cut(&self, text: &str, least: usize, most: usize) -> usize {
        if least >= most {
            return most;
        }
        let first = self.lines.partition_point(|&(at, _)| at < least);
        // Any line beats any place within one. If `most` ends a block it starts a line, so the
        // search within lines never enters a block that fits.
        let line = self.lines[first..]
            .iter()
            .take_while(|&&(at, _)| at <= most)
            .max_by_key(|&&(at, boundary)| (self.before_fence(at) == at, boundary));
        if let Some(&(at, _)) = line {
            return at;
        }
        (least..=most)
            .filter(|&at| text.is_char_boundary(at))
            .max_by_key(|&at| within_line(&text[..at], &text[at..]))
            .unwrap_or(most)
    }
}

fn is_heading(line: &str) -> bool {
    let title = line.trim_start_matches('#');
    (1..=6).contains(&(line.len() - title.len())) && title.starts_with([' ', '\t'])
}

/// The backticks or tildes that make a trimmed line a code fence.
fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let marks = &line[..line.len() - info.len()];
    (marks.len() >= 3 && !(mark == '`' && info.contains('`'))).then_some(marks)
}

fn within_line(before: &str, after: &str) -> Boundary {
    let closes = |c: &char| "\"')]*_”’»」』）】》".contains(*c);
    let stops = |c: char| "。！？｡".contains(c);
    let (Some(last), Some(next)) = (before.chars().next_back(), after.chars().next()) else {
        return Boundary::Character;
    };
    if is_combining_mark(next) || last == '\u{200D}' || matches!(next, '\u{200D}' | '🏻'..='🏿')
    {
        return Boundary::Cluster;
    }
    if next.is_whitespace() {
        return Boundary::Character;
    }
    // Looking only a few characters back keeps a long run of spaces from taking square time.
    let mut behind = before.chars().rev().take(6);
    let ending = behind.find(|c| !c.is_whitespace() && !closes(c));
    match ending {
        Some(c) if stops(c) && !stops(next) && !closes(&next) => Boundary::Sentence,
        Some('.' | '!' | '?' | '…' | '।' | '؟') if last.is_whitespace() && !next.is_lowercase() => {
            Boundary::Sentence
        }
        _ if last.is_whitespace() || "，、；：".contains(last) => Boundary::Word,
        _ => Boundary::Character,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_best_boundary_in_reach_is_taken() {
        for (tokens, parts) in [
            (
                12,
                [
                    "The tide is out.\n\n",
                    "# Ebb\n\nMud.\n\nBirds feed on it.\n",
                ],
            ),
            (10, ["The tide is out.\n\n", "Mud shows.\nBirds feed.\n"]),
            (10, ["The tide is out\n", "Mud shows. Birds feed on it."]),
            (10, ["The tide is \"out.\" ", "Mud shows and birds feed."]),
            (12, ["他说：「潮水退了。」", "海鸟都来这里觅食。"]),
            (4, ["slackened ", "waters"]),
            (4, ["abcdefghijkl", "mnopqrstuvwx"]),
            (2, ["abcde", "e\u{301}fg"]),
        ] {
            assert_eq!(split(&parts.concat(), tokens), parts);
        }
    }

    #[test]
    fn a_heading_stays_with_its_text() {
        let parts = [
            "Out.\nIt is all mud.\n",
            "# Ebb\n\n## Birds\n\nThey feed here.\n",
        ];
        assert_eq!(split(&parts.concat(), 13), parts);
    }

    #[test]
    fn code_too_long_for_a_part_is_cut_between_lines() {
        let text = format!("```\n{}```\n", "ebb(); flow();\n".repeat(20));
        let parts = split(&text, 20);
        assert!(parts.len() > 4 && parts.iter().all(|part| part.ends_with('\n')));
    }

    #[test]
    fn extreme_budgets_work() {
        assert!(split("", 5).is_empty());
        assert_eq!(split("潮汐", 0), ["潮", "汐"]);
        assert_eq!(split("潮汐", usize::MAX), ["潮汐"]);
    }

    #[test]
    fn long_runs_take_no_square_time() {
        for piece in [" ", "\n", "`", "```\n", "。"] {
            let text = piece.repeat(60_000);
            for tokens in [2, 15_000] {
                assert_eq!(split(&text, tokens).concat(), text);
            }
        }
    }

    fn soup(fences: &[&'static str]) -> impl Strategy<Value = String> + use<> {
        let mut pieces = vec![
            "\n", "\n\n", "\n# ", " ", ". ", "。", "」", "Tide", "ferry", "潮汐", "e\u{301}", "🌊",
        ];
        pieces.extend(fences);
        prop::collection::vec(prop::sample::select(pieces), 0..120).prop_map(|all| all.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 256,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn parts_fit_and_add_up(text in soup(&["\n```\n", "\n~~~", "`"]), tokens in 1..60usize) {
            let parts = split(&text, tokens);
            prop_assert_eq!(&parts.concat(), &text);
            for part in parts {
                prop_assert!((1..=tokens).contains(&estimate_tokens(part)), "{part:?}");
            }
        }

        #[test]
        fn no_part_of_prose_is_tiny(text in soup(&[]), tokens in 12..60usize) {
            let parts = split(&text, tokens);
            for part in &parts {
                prop_assert!(parts.len() == 1 || estimate_tokens(part) >= tokens / 5, "{part:?}");
            }
        }

        #[test]
        fn code_that_fits_is_kept_whole(
            (before, code, after) in (soup(&[]), soup(&["\n```\n"]), soup(&[])),
            spare in 0..40usize,
        ) {
            let block = format!("````sh\n{code}\n````\n");
            let text = format!("{before}\n{block}{after}");
            let parts = split(&text, estimate_tokens(&block) + spare);
            prop_assert!(parts.iter().any(|part| part.contains(&block)), "{parts:?}");
        }
    }
}
