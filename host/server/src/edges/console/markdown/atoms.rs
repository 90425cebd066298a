//! Hides from the Markdown parser what it would take apart: the wiki's links, formulas and comments.
//! Each becomes a numbered placeholder, which the parser takes for a word.

use std::fmt::Write;
use std::ops::Range;

use pontoon_wiki_core::{Layout, Markup, markup};

/// From Unicode's private use area. Those that a text has of its own become atoms too.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

pub(super) enum Atom {
    Wiki(Markup),
    /// `[!note]` at the start of a quote's line.
    Callout,
    /// `^[A footnote in its line]`.
    Aside,
    /// `^name` at the end of a line, by which links reach the block.
    BlockId,
    /// Ends a callout's title.
    Break,
    /// Shown as it is written.
    Literal,
}

pub(super) enum Part<'t, 'a> {
    Text(&'t str),
    /// With how it is written.
    Atom(Atom, &'a str),
}

pub(super) struct Masked<'a> {
    original: &'a str,
    line_ends: Vec<usize>,
    /// Each is given out once, so that a forged placeholder cannot multiply it.
    atoms: Vec<(Range<usize>, Option<Atom>)>,
    /// Where each placeholder ends in the masked text.
    ends: Vec<usize>,
}

impl<'a> Masked<'a> {
    /// With the text for the parser.
    pub fn new(original: &'a str, layout: Layout) -> (Self, String) {
        // Code needs hiding only from a table, which would split it at a bar.
        let is_at_risk = |(range, kind): &(Range<usize>, Markup)| {
            let code = &original[range.clone()];
            *kind != Markup::Code || code.contains('|') && !code.contains('\n')
        };
        let wikis = markup(original, layout).into_iter().filter(is_at_risk);
        let own = original.match_indices([OPEN, CLOSE]);
        let mut atoms = Vec::from_iter(wikis.map(|(range, kind)| (range, Atom::Wiki(kind))));
        atoms.extend(own.map(|(at, it)| (at..at + it.len(), Atom::Literal)));
        atoms.extend(callouts(original));
        atoms.extend(carets(original));
        atoms.extend(emphasis_gaps(original).map(|at| (at..at, Atom::Literal)));
        atoms.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
        atoms.dedup_by(|next, kept| next.0.start < kept.0.end);

        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for (number, (range, _)) in atoms.iter().enumerate() {
            let _ = write!(
                text,
                "{}{OPEN}{number}{CLOSE}",
                &original[done..range.start]
            );
            ends.push(text.len());
            done = range.end;
        }
        let masked = Self {
            original,
            line_ends: original.match_indices('\n').map(|it| it.0).collect(),
            atoms: atoms.into_iter().map(|it| (it.0, Some(it.1))).collect(),
            ends,
        };
        (masked, text + &original[done..])
    }

    /// The first and the last line, as written, of a part of the masked text.
    pub fn lines(&self, range: &Range<usize>) -> [usize; 2] {
        let origin = |at: usize| match self.ends.partition_point(|end| *end <= at).checked_sub(1) {
            Some(last) => self.atoms[last].0.end + (at - self.ends[last]),
            None => at,
        };
        [origin(range.start), origin(range.end).saturating_sub(1)]
            .map(|at| self.line_ends.partition_point(|end| *end < at) + 1)
    }

    pub fn split<'t>(&mut self, text: &'t str) -> Vec<Part<'t, 'a>> {
        let mut stretches = text.split(OPEN);
        let mut parts = Vec::from_iter(stretches.next().map(Part::Text));
        for stretch in stretches {
            let (number, rest) = stretch.split_once(CLOSE).unwrap_or(("", stretch));
            let found = number
                .parse()
                .ok()
                .and_then(|at: usize| self.atoms.get_mut(at));
            if let Some((range, atom)) = found {
                let written = &self.original[range.clone()];
                parts.extend(atom.take().map(|atom| Part::Atom(atom, written)));
            }
            parts.push(Part::Text(rest));
        }
        parts
    }

    /// The text as it was written.
    pub fn restore(&mut self, text: &str) -> String {
        let parts = self.split(text).into_iter();
        parts
            .map(|(Part::Text(it) | Part::Atom(_, it))| it)
            .collect()
    }
}

/// After an empty placeholder, so that a mark at its start opens no list or heading.
pub(super) fn inline(text: &str) -> String {
    format!("{OPEN}{CLOSE}{text}")
}

fn callouts(text: &str) -> Vec<(Range<usize>, Atom)> {
    let (mut atoms, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let words = line.trim_start_matches([' ', '\t', '>']);
        let indent = line.len() - words.len();
        let marked = words.strip_prefix("[!").and_then(|it| it.split_once(']'));
        if let Some((kind, rest)) = marked.filter(|_| line[..indent].contains('>'))
            && kind.chars().all(|it| it.is_alphanumeric() || it == '-')
        {
            let title = rest.strip_prefix(['+', '-']).unwrap_or(rest);
            let end = start + line.trim_end().len();
            atoms.push((
                start + indent..start + line.len() - title.len(),
                Atom::Callout,
            ));
            atoms.push((end..end, Atom::Break));
        }
        start += line.len();
    }
    atoms
}

fn carets(text: &str) -> impl Iterator<Item = (Range<usize>, Atom)> {
    text.match_indices('^').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        if let Some(note) = rest.strip_prefix('[') {
            let length = note
                .find(['[', ']', '\n'])
                .filter(|it| note[*it..].starts_with(']'))?;
            // Not a link, nor a pattern such as `^[a-z]`.
            let is_note = note[..length].contains(' ') && !note[length + 1..].starts_with('(');
            return is_note.then_some((at..at + length + 3, Atom::Aside));
        }
        let after = rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '-');
        let is_id = text[..at].ends_with([' ', '\n']) && rest.len() - after.len() > 1;
        let ends_line = after.is_empty() || after.starts_with(['\r', '\n']);
        (is_id && ends_line).then_some((at..text.len() - after.len(), Atom::BlockId))
    })
}

/// CommonMark wants a space beside emphasis that starts or ends with punctuation, and Chinese and
/// Japanese have none. These are the places where an unseen word sets that right.
fn emphasis_gaps(text: &str) -> impl Iterator<Item = usize> {
    let is_mark = |it: char| !it.is_alphanumeric() && !it.is_whitespace() && it != '\\';
    let runs = text.match_indices('*').map(|it| it.0);
    runs.filter(|at| !text[..*at].ends_with('*'))
        .filter_map(move |start| {
            let end = text.len() - text[start..].trim_start_matches('*').len();
            let (before, after) = (
                text[..start].chars().next_back()?,
                text[end..].chars().next()?,
            );
            match () {
                () if before < '\u{2e80}' && after < '\u{2e80}' => None,
                () if is_mark(before) && after.is_alphanumeric() => Some(start),
                () if before.is_alphanumeric() && is_mark(after) => Some(end),
                () => None,
            }
        })
}
