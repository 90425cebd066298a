//! A page as text to edit, which goes back to disk in the encoding and line ends that it came in.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::decode::decode_slice;

pub(super) struct File {
    /// With its byte order mark, if it has one.
    pub text: String,
    pub before: Option<Vec<u8>>,
    /// The line end to write.
    pub newline: &'static str,
    encoding: &'static Encoding,
}

impl File {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            before: None,
            newline: "\n",
            encoding: UTF_8,
        }
    }

    /// None if the bytes cannot be turned into text and back without loss.
    pub fn read(bytes: Vec<u8>) -> Option<Self> {
        let decoded = decode_slice(&bytes)?;
        let encoding = Encoding::for_label(decoded.encoding.as_bytes())?;
        let text = decoded.text;
        let newline = if text.matches("\r\n").count() * 2 > text.matches('\n').count() {
            "\r\n"
        } else {
            "\n"
        };
        let file = Self {
            text,
            before: Some(bytes),
            newline,
            encoding,
        };
        (file.bytes() == file.before).then_some(file)
    }

    /// None if the encoding lacks a character of the text.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let units = || self.text.encode_utf16();
        // encoding_rs reads UTF-16, and does not write it.
        if self.encoding == UTF_16LE {
            Some(units().flat_map(u16::to_le_bytes).collect())
        } else if self.encoding == UTF_16BE {
            Some(units().flat_map(u16::to_be_bytes).collect())
        } else {
            let (bytes, _, is_lossy) = self.encoding.encode(&self.text);
            (!is_lossy).then(|| bytes.into_owned())
        }
    }

    pub fn encoding(&self) -> &'static str {
        self.encoding.name()
    }

    /// Replaces a range with new text, whose line ends become the file's.
    pub fn splice(&mut self, range: Range<usize>, new: &str) {
        let new = self.with_own_line_ends(new);
        self.text.replace_range(range, &new);
    }

    fn with_own_line_ends(&self, text: &str) -> String {
        text.replace("\r\n", "\n").replace('\n', self.newline)
    }

    /// Makes it say `new`, and returns whether it did not already.
    pub fn rewrite(&mut self, new: &str) -> bool {
        let before = self.text.clone();
        let start = before.len() - before.trim_start_matches('\u{feff}').len();
        self.rewrite_part(start..before.len(), new);
        self.text != before
    }

    /// Makes a range say `new`. A line that stays keeps its bytes.
    pub fn rewrite_part(&mut self, range: Range<usize>, new: &str) {
        let mut known = HashMap::<_, VecDeque<_>>::new();
        for line in self.text[range.clone()].split_inclusive('\n') {
            known
                .entry(line.replace("\r\n", "\n"))
                .or_default()
                .push_back(line);
        }
        let mut text = String::new();
        for line in new.replace("\r\n", "\n").split_inclusive('\n') {
            match known.get_mut(line).and_then(VecDeque::pop_front) {
                Some(as_it_was) => text += as_it_was,
                None => text += &line.replace('\n', self.newline),
            }
        }
        self.text.replace_range(range, &text);
    }

    /// Several replacements, with ranges in the text as it is now. Of two that overlap, the later stands.
    pub fn splice_all(&mut self, mut edits: Vec<(Range<usize>, String)>) {
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut next = usize::MAX;
        edits.retain(|(range, _)| {
            let is_apart = range.end <= next;
            next = if is_apart { range.start } else { next };
            is_apart
        });
        // Splicing each in turn would move the rest of the page each time.
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (range, new) in edits.into_iter().rev() {
            text += &self.text[copied..range.start];
            text += &self.with_own_line_ends(&new);
            copied = range.end;
        }
        self.text = text + &self.text[copied..];
    }

    /// The line that holds an offset, with its line end but without a byte order mark.
    pub fn line(&self, at: usize) -> Range<usize> {
        let at = self.text.floor_char_boundary(at);
        let first = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let start = self.text[..at]
            .rfind('\n')
            .map_or(first.min(at), |end| end + 1);
        start
            ..self.text[at..]
                .find('\n')
                .map_or(self.text.len(), |end| at + end + 1)
    }

    /// Puts whole lines at `at`, which is the start of a line or the end of the text.
    pub fn insert_lines(&mut self, at: usize, lines: &str) {
        let is_line_start = self.line(at).start == at;
        self.splice(
            at..at,
            &format!("{}{lines}", if is_line_start { "" } else { "\n" }),
        );
    }
}
