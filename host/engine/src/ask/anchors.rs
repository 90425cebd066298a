//! Repairs the anchors by which an answer points to its citations, as the answer streams. Pure.
//!
//! Models write `[1]`, `[1, 2]` or `【1】` for `[1](#citation-1)`, and invent numbers. The result is
//! the same however the text is cut into pieces, so what is streamed is what is returned. What may be
//! a number of the model's own is never changed.

use super::numbers::{Bracket, Nesting, Reading, is_marked};

/// The most anchors that are added to an answer that has none.
const LISTED: usize = 5;
/// Nothing longer is an anchor, so no more is held back at a bracket.
const LONGEST: usize = 160;
/// The most doubtful brackets that are reported.
const MOST_DOUBTS: usize = 20;
const OPENING: [char; 3] = ['[', '【', '［'];
const CLOSING: [char; 3] = [']', '】', '］'];
const TARGET: &str = "#citation-";

#[derive(Default)]
pub(super) struct Repairer {
    /// The numbers of the citations that the model was shown, in order.
    valid: Vec<usize>,
    /// The answer so far.
    pub text: String,
    /// Where each anchor starts in `text`, and its number.
    pub anchors: Vec<(usize, usize)>,
    /// Numbers that pointed nowhere.
    pub removed: Vec<usize>,
    pub repaired: usize,
    /// Brackets that may be citations or numbers, as they were written.
    pub doubtful: Vec<String>,
    /// The parts of `text` that are code.
    pub code: Vec<std::ops::Range<usize>>,
    nesting: Nesting,
    pending: String,
    /// Held back, since they go with an anchor that is removed.
    spaces: String,
    /// Whether the current line is code; unset at its start.
    line_is_code: Option<bool>,
    fence: Option<String>,
    in_paragraph: bool,
    in_list: bool,
}

impl Repairer {
    pub fn new(mut valid: Vec<usize>) -> Self {
        valid.sort_unstable();
        Self {
            valid,
            ..Self::default()
        }
    }

    /// Takes the next piece, and returns what can be shown now.
    pub fn push(&mut self, piece: &str) -> &str {
        let start = self.text.len();
        self.pending += piece;
        self.drain(false);
        &self.text[start..]
    }

    /// Returns the rest: what was held back, a word if the answer is empty, and anchors if it has none.
    pub fn finish(&mut self) -> &str {
        let start = self.text.len();
        self.drain(true);
        self.write("");
        if self.text.trim().is_empty() {
            self.text += "The model gave an empty answer.";
        }
        if self.anchors.is_empty() && !self.valid.is_empty() {
            self.text
                .extend(self.fence.take().map(|fence| format!("\n{fence}")));
            self.text += "\n\nEvidence used:";
            self.text.extend(
                self.valid
                    .iter()
                    .take(LISTED)
                    .map(|number| format!(" {}", anchor(*number))),
            );
            self.text.extend(
                (self.valid.len() > LISTED)
                    .then(|| format!(" +{} more", self.valid.len() - LISTED)),
            );
        }
        &self.text[start..]
    }

    fn drain(&mut self, is_last: bool) {
        let (pending, mut done) = (std::mem::take(&mut self.pending), 0);
        'lines: for whole in pending.split_inclusive('\n') {
            let mut line = whole;
            while !line.is_empty() {
                let Some(taken) = self.step(line, is_last || whole.ends_with('\n')) else {
                    break 'lines;
                };
                (line, done) = (&line[taken..], done + taken);
            }
            self.line_is_code.take_if(|_| whole.ends_with('\n'));
        }
        self.pending = pending[done..].into();
    }

    /// Handles the start of what is left of a line, and returns its length. None to wait for more.
    fn step(&mut self, line: &str, is_whole: bool) -> Option<usize> {
        let is_code = match self.line_is_code {
            Some(known) => known,
            None => self.classify(line, is_whole)?,
        };
        self.line_is_code = Some(is_code);
        if is_code {
            return Some(self.write_code(line));
        }
        Some(match line.chars().next()? {
            ' ' => {
                self.spaces.push(' ');
                1
            }
            '\\' => self.write(
                &line[..line
                    .char_indices()
                    .nth(2)
                    .map(|(end, _)| end)
                    .or(is_whole.then_some(line.len()))?],
            ),
            '`' => {
                let run = line.len() - line.trim_start_matches('`').len();
                match code_span(line, run).filter(|&end| is_whole || end < line.len()) {
                    Some(end) => self.write_code(&line[..end]),
                    None if is_whole => self.write(&line[..run]),
                    None => return None,
                }
            }
            first if OPENING.contains(&first) => {
                let window = &line[..line.floor_char_boundary(LONGEST)];
                self.bracket(window, is_whole || line.len() > LONGEST + 4)?
                    .unwrap_or_else(|| self.write(&line[..first.len_utf8()]))
            }
            _ => self.write(
                &line[..line
                    .find(|c| " \\`".contains(c) || OPENING.contains(&c))
                    .unwrap_or(line.len())],
            ),
        })
    }

    /// Whether a line is code.
    fn classify(&mut self, line: &str, is_whole: bool) -> Option<bool> {
        let bare = line.trim_start_matches([' ', '\t', '>']);
        let content = after_marker(bare).unwrap_or(bare);
        if !is_whole
            && (content.len() < 6 || content.starts_with("```") || content.starts_with("~~~"))
        {
            return None;
        }
        let mark = content
            .chars()
            .next()
            .filter(|c| matches!(c, '`' | '~'))
            .unwrap_or('`');
        let (run, rest) = content.split_at(content.len() - content.trim_start_matches(mark).len());
        if let Some(fence) = &self.fence {
            let closes = run.starts_with(fence) && rest.trim().is_empty();
            self.fence.take_if(|_| closes);
            return Some(true);
        } else if run.len() >= 3 && !rest.contains('`') {
            self.fence = Some(run.into());
            return Some(true);
        }
        let (is_blank, is_indented) = (
            is_whole && bare.trim().is_empty(),
            line.starts_with("    ") || line.starts_with('\t'),
        );
        let is_code = is_indented && !self.in_paragraph && !self.in_list;
        if !is_blank && !line.starts_with([' ', '\t']) {
            let number = bare
                .len()
                .min(3)
                .min(bare.len() - bare.trim_start_matches(|c: char| c.is_ascii_digit()).len());
            self.in_list =
                content.len() < bare.len() || number > 0 && bare[number..].starts_with(['.', ')']);
        }
        self.in_paragraph = !is_blank && !is_code;
        Some(is_code)
    }

    /// Handles the anchor that `text` starts with, and returns its length; none if it is no anchor.
    fn bracket(&mut self, text: &str, is_whole: bool) -> Option<Option<usize>> {
        let wait = if is_whole { Some(None) } else { None };
        let inner = &text[text.chars().next()?.len_utf8()..];
        let (doubled, inner) = inner
            .strip_prefix('[')
            .map_or((false, inner), |rest| (true, rest));
        let Some((label, mut after)) = inner.split_once(CLOSING) else {
            return wait;
        };
        if doubled {
            match after.strip_prefix(']') {
                Some(rest) => after = rest,
                None if after.is_empty() => return wait,
                None => return Some(None),
            }
        }
        if after.is_empty() && !is_whole {
            return None;
        } else if label.contains(OPENING) || label.contains('`') {
            return Some(None);
        }
        let Some(target) = after.strip_prefix('(') else {
            let Some(numbers) = numbers_in(label).filter(|_| !doubled) else {
                return Some(None);
            };
            if after.starts_with(' ') && after.len() < 3 && !is_whole {
                return None;
            }
            let written = &text[..text.len() - after.len()];
            match self.judge(label, &numbers, after) {
                Reading::Citation => self.cite(&numbers, written, false),
                reading => {
                    self.write(written);
                    if reading == Reading::Doubtful {
                        self.doubt(written);
                    }
                }
            }
            return Some(Some(written.len()));
        };
        let Some((target, rest)) = target.split_once(')') else {
            return wait;
        };
        let Some(targets) = linked(target.trim().trim_matches(['<', '>'])) else {
            return Some(None);
        };
        let written = &text[..text.len() - rest.len()];
        match numbers_in(label) {
            Some(labels)
                if labels == targets || targets.is_empty() && self.is_one_citation(&labels) =>
            {
                self.cite(&labels, written, false);
            }
            Some(labels) if is_marked(label) => {
                self.cite(
                    if targets.is_empty() {
                        &labels
                    } else {
                        &targets
                    },
                    written,
                    false,
                );
            }
            // As in `[20](#citation-1) knots` or `[1, 3](#citation-1)`, the label may be the claim.
            Some(labels) => {
                let bracketed = format!("[{label}]");
                let is_one = labels.len() == 1 && label.parse::<usize>().is_ok();
                self.write(if is_one { label } else { &bracketed });
                self.doubt(&bracketed);
                self.cite(&targets, written, true);
            }
            None => {
                if !label.is_empty() {
                    self.write(label);
                }
                self.cite(&targets, written, !label.is_empty());
            }
        }
        Some(Some(written.len()))
    }

    fn judge(&self, label: &str, numbers: &[usize], after: &str) -> Reading {
        let ends_with_anchor = (self.anchors.last())
            .is_some_and(|&(at, number)| at + anchor(number).len() == self.text.len());
        let bracket = Bracket {
            label,
            numbers,
            before: &self.text,
            is_attached: self.spaces.is_empty() && !ends_with_anchor,
            after,
        };
        self.nesting.judge(&bracket, &self.valid)
    }

    fn is_one_citation(&self, numbers: &[usize]) -> bool {
        matches!(numbers, [number] if self.valid.contains(number))
    }

    fn doubt(&mut self, written: &str) {
        if self.doubtful.len() < MOST_DOUBTS && !self.doubtful.iter().any(|it| it == written) {
            self.doubtful.push(written.into());
        }
    }

    fn cite(&mut self, numbers: &[usize], written: &str, after_words: bool) {
        let (kept, invented): (Vec<usize>, Vec<usize>) = numbers
            .iter()
            .partition(|number| self.valid.contains(number));
        self.removed.extend(invented);
        if kept.is_empty() && !self.text.is_empty() && !self.text.ends_with('\n') {
            self.spaces.clear();
        }
        for (turn, &number) in kept.iter().enumerate() {
            // After `!` it would be an image.
            let needs_gap =
                turn > 0 || after_words || self.spaces.is_empty() && self.text.ends_with('!');
            self.write(if needs_gap { " " } else { "" });
            self.anchors.push((self.text.len(), number));
            self.write(&anchor(number));
        }
        self.repaired += usize::from(
            kept.first()
                .is_some_and(|&number| written != anchor(number)),
        );
    }

    fn write(&mut self, text: &str) -> usize {
        let start = self.text.len();
        self.append(text);
        self.nesting.read(&self.text[start..]);
        text.len()
    }

    fn append(&mut self, text: &str) {
        self.text
            .extend([std::mem::take(&mut self.spaces).as_str(), text]);
    }

    fn write_code(&mut self, text: &str) -> usize {
        self.append(text);
        self.code
            .push(self.text.len() - text.len()..self.text.len());
        text.len()
    }
}

/// What follows the bullet or number of a list item.
pub(super) fn after_marker(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - rest.len() {
        0 => rest.strip_prefix(['-', '*', '+']),
        1..=3 => rest.strip_prefix(['.', ')']),
        _ => None,
    };
    Some(rest?.strip_prefix(' ')?.trim_start_matches(' '))
}

/// An earlier answer without its anchors, whose numbers mean nothing beside new evidence.
pub(super) fn unanchored(answer: &str) -> String {
    let mut repairer = Repairer::new(Vec::new());
    repairer.push(answer);
    repairer.drain(true);
    repairer.text
}

/// An earlier answer whose anchors were shown as bare `[n]`, without those of these citations.
/// Brackets that may hold the model's own numbers stay.
pub fn without_citations(answer: &str, numbers: Vec<usize>) -> String {
    let mut repairer = Repairer::new(numbers);
    repairer.push(answer);
    repairer.drain(true);
    unanchored(&repairer.text)
}

pub(super) fn anchor(number: usize) -> String {
    format!("[{number}]({TARGET}{number})")
}

/// The citations that a link's target names, which `#citation-n` does not; none for an ordinary link.
fn linked(target: &str) -> Option<Vec<usize>> {
    let numbers =
        numbers_in(target).filter(|_| target.trim_start_matches('#').starts_with("citation"));
    numbers.or_else(|| Some(Vec::from_iter(target.strip_prefix(TARGET)?.parse().ok())))
}

/// The end of the code span that opens with `run` backticks.
fn code_span(line: &str, run: usize) -> Option<usize> {
    let mut at = run;
    loop {
        let start = at + line[at..].find('`')?;
        at = line.len() - line[start..].trim_start_matches('`').len();
        if at - start == run {
            return Some(at);
        }
    }
}

/// Reads `1`, `1, 2`, `1-3`, `^1`, `citation-1` or `1†source`.
fn numbers_in(label: &str) -> Option<Vec<usize>> {
    let (label, mut numbers) = (label.split('†').next()?.to_lowercase(), Vec::new());
    for item in label.split([',', ';', '，', '、']) {
        let item = item
            .trim()
            .trim_start_matches(['^', '#'])
            .trim_start_matches("citation")
            .trim_start_matches([' ', '-']);
        let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
        let number = |text: &str| {
            text.trim()
                .parse::<u16>()
                .ok()
                .filter(|_| !text.contains('+'))
                .map(usize::from)
        };
        let range = number(first)?..=number(last)?;
        if !(1..=10).contains(&range.clone().count()) || label.trim_start().starts_with('-') {
            return None;
        }
        numbers.extend(range);
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, prop, proptest};
    use proptest::test_runner::RngSeed;

    use super::*;

    fn repair(pieces: impl IntoIterator<Item = impl AsRef<str>>) -> Repairer {
        let (mut repairer, mut streamed) = (Repairer::new(vec![1, 2, 3]), String::new());
        for piece in pieces {
            streamed += repairer.push(piece.as_ref());
        }
        streamed += repairer.finish();
        assert_eq!(streamed, repairer.text);
        repairer
    }

    fn short(text: &str) -> String {
        (1..=3).fold(repair([text]).text, |text, number| {
            text.replace(&anchor(number), &format!("<{number}>"))
        })
    }

    #[test]
    fn near_forms_are_repaired() {
        for (written, repaired) in [
            ("Fog [1].", "Fog <1>."),
            (
                "Fog [1][2], oil [2], [3] (see [1])",
                "Fog <1><2>, oil <2>, <3> (see <1>)",
            ),
            ("雾【1】和【2†source】［3］", "雾<1>和<2><3>"),
            ("Fog[^2] [citation-3] [[1]](#citation-1)", "Fog<2> <3> <1>"),
            ("See [the rule](#citation-2)", "See the rule <2>"),
            ("Stop![1](#citation-1)", "Stop! <1>"),
            (
                "Fog [3](citation-3), [2](#citation-n) [citation 1, 2]",
                "Fog <3>, <2> <1> <2>",
            ),
            ("It “stays in port” [1, 2].", "It “stays in port” <1> <2>."),
            (
                "Tea costs $3 [1] and cake 5$ [2].",
                "Tea costs $3 <1> and cake 5$ <2>.",
            ),
            (
                "So $x$ [1], $$y$$ [2] and \\(z\\) [3].",
                "So $x$ <1>, $$y$$ <2> and \\(z\\) <3>.",
            ),
            (
                "According to [1], in [0, 1) it holds [2]",
                "According to <1>, in [0, 1) it holds <2>",
            ),
            ("An open { or $$\n\nends [1]", "An open { or $$\n\nends <1>"),
            ("- item\n\n    more [1]", "- item\n\n    more <1>"),
        ] {
            assert_eq!(short(written), repaired);
        }
    }

    #[test]
    fn anchors_that_point_nowhere_are_removed_and_reported() {
        let text = "Fog [9](#citation-9). Oil [citation 1, 7]. Tide 【8†source】.";
        assert_eq!(short(text), "Fog. Oil <1>. Tide.");
        assert_eq!(repair([text]).removed, [9, 7, 8]);
        assert_eq!(
            short("Fog [9](#citation-9)."),
            "Fog.\n\nEvidence used: <1> <2> <3>"
        );
    }

    #[test]
    fn what_may_be_a_number_stays_and_doubts_are_reported() {
        for (text, doubtful) in [
            ("the range is [1, 20]", &["[1, 20]"][..]),
            ("use strides [1, 2].", &["[1, 2]"]),
            ("pad [1, 1] or [2-2] or [02]", &["[1, 1]", "[2-2]", "[02]"]),
            ("match [1-3] or [^1-3]", &["[1-3]", "[^1-3]"]),
            ("范围【1，3】，结果是[2]", &["【1，3】", "[2]"]),
            ("tide [8], note [^9]", &["[8]", "[^9]"]),
            ("row[2] holds it, as does m[1][3]", &["[2]", "[1]", "[3]"]),
            (
                "f(x)[1] and zeros([3]) and g(a, [2])",
                &["[1]", "[3]", "[2]"],
            ),
            ("x = [1], and it returns [2] or [3]", &["[1]", "[2]", "[3]"]),
            ("so [1] + [2]", &["[1]", "[2]"]),
            ("the shape: **[3]**", &["[3]"]),
            ("take [[1], [2]] or {\"a\": [3]}", &["[1]", "[2]", "[3]"]),
            ("\"sizes\" [1, 2].", &["[1, 2]"]),
            (
                r"\(a [1]\) and \[\sqrt [3]{x}\] and $2 [2]$",
                &["[1]", "[3]", "[2]"],
            ),
            (r"$t \in [1, 4]$, $[1]$, $a [2] b$", &[]),
            ("$$\na [1] b\n$$", &[]),
            ("a[7] in [2024] or [0, 1]", &[]),
        ] {
            let text = format!("{text}\nEnd [3](#citation-3)");
            for answer in [repair([&text]), repair(text.chars().map(String::from))] {
                assert_eq!(answer.text, text);
                assert_eq!(answer.doubtful, doubtful, "{text}");
            }
        }
    }

    #[test]
    fn a_number_that_labels_an_anchor_is_kept() {
        for (written, repaired) in [
            ("At [20](#citation-1) knots", "At 20 <1> knots"),
            ("Since [2024](#citation-2)", "Since 2024 <2>"),
            ("It has [2](#citation-3) decks", "It has 2 <3> decks"),
            ("Within [1, 20](#citation-1)", "Within [1, 20] <1>"),
            ("At [20](#citation-9) knots [1]", "At 20 knots <1>"),
        ] {
            assert_eq!(short(written), repaired);
            assert_eq!(repair([written]).doubtful.len(), 1, "{written}");
        }
    }

    #[test]
    fn code_and_other_brackets_are_left_alone() {
        for text in [
            "`a[1]` and ``b`[2]`` and a[7], in [2024], [0, 1], [-1], [[1, 2]], [x], \\[1]",
            "[1](https://example.org/a)\n[1]: https://example.org/b",
            "```rust\nlet a = [1];\n~~~\n[9](#citation-9)\n```",
            "1. ```sh\n   a [1]\n   ```\n+ ~~~\n  [2]\n  ~~~",
            "Text.\n\n    code [1]\n\n> ```\n> [2]\n> ```",
        ] {
            assert_eq!(
                short(&format!("{text}\nEnd [3]")),
                format!("{text}\nEnd <3>")
            );
        }
    }

    #[test]
    fn an_earlier_answer_loses_its_anchors() {
        assert_eq!(
            unanchored("Yes [1](#citation-1), a[0] [9](<#citation-9>)."),
            "Yes, a[0]."
        );
        assert_eq!(
            without_citations("Yes [1][2], x = [1] and `a [2]` [7].", vec![1, 2]),
            "Yes, x = [1] and `a [2]` [7]."
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_result_is_the_same_however_the_stream_is_cut(parts in prop::collection::vec(prop::sample::select(vec![
            "[", "]", "1", "9", ",", " ", "    ", "\n", "`", "```", "(#citation-", ")", "(", "【", "】", "word", "!", "\\", "- ", ". ", "[2]", ":", "> ", "$", "=", "is", "\"",
        ]), 0..30)) {
            let text = parts.concat();
            let (whole, cut) = (repair([&text]), repair(text.chars().map(String::from)));
            assert_eq!((&whole.text, &whole.removed, &whole.doubtful), (&cut.text, &cut.removed, &cut.doubtful));
            assert!(whole.anchors.iter().all(|&(at, number)| whole.text[at..].starts_with(&anchor(number))));
        }

        #[test]
        fn without_links_or_quotations_an_answer_only_gains_targets(parts in prop::collection::vec(prop::sample::select(vec![
            "[", "]", "1", "2", "20", ", ", "-", " ", "\n", "$", "word", "is", ".", "[1]", "[1, 2]", "[9]", "[1-3]",
        ]), 0..30)) {
            let text = format!("[1] {}", parts.concat());
            let answer = repair([&text]);
            let bare = (1..=3).fold(answer.text, |text, number| text.replace(&format!("({TARGET}{number})"), ""));
            assert_eq!((bare, answer.removed), (text, Vec::new()));
        }
    }
}
