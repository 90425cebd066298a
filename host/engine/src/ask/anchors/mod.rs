//! Repairs the anchors by which an answer points to its citations, as the answer streams. Pure.
//!
//! Models write `[1]`, `[1, 2]` or `【1】` for `[1](#citation-1)`, and invent numbers. The result is
//! the same however the text is cut into pieces, so what is streamed is what is returned. What may be
//! a number of the model's own is never changed.

mod code;
mod labels;

pub(super) use self::code::after_marker;
use self::code::{CodeLines, code_span};
pub(super) use self::labels::anchor;
use self::labels::{linked, numbers_in};
use super::numbers::{Bracket, Nesting, Reading, is_marked};

/// The most anchors that are added to an answer that has none.
const LISTED: usize = 5;
/// Nothing longer is an anchor, so no more is held back at a bracket.
const LONGEST: usize = 160;
/// The most doubtful brackets that are reported.
const MOST_DOUBTS: usize = 20;
const OPENING: [char; 3] = ['[', '【', '［'];
const CLOSING: [char; 3] = [']', '】', '］'];
/// What is held back is read again with each piece until it is this long, and then only as it doubles.
const SHORT_WAIT: usize = 512;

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
    /// How long `pending` was when it was last read.
    waited: usize,
    /// Held back, since they go with an anchor that is removed.
    spaces: String,
    /// Whether the current line is code; unset at its start.
    line_is_code: Option<bool>,
    lines: CodeLines,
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
        let has_doubled = self.pending.len() >= 2 * self.waited;
        if self.waited < SHORT_WAIT || has_doubled || piece.contains('\n') {
            self.drain(false);
        }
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
                .extend(self.lines.fence.take().map(|fence| format!("\n{fence}")));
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
        self.waited = self.pending.len();
    }

    /// Handles the start of what is left of a line, and returns its length. None to wait for more.
    fn step(&mut self, line: &str, is_whole: bool) -> Option<usize> {
        let is_code = match self.line_is_code {
            Some(known) => known,
            None => self.lines.classify(line, is_whole)?,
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

#[cfg(test)]
mod tests;
