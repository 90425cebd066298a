//! Decides how much each word of a question counts.

use std::ops::Range;

use icu_segmenter::WordSegmenter;

use crate::function_words::{is_asking_word, is_function_word};
use crate::{Kind, Language, Token, is_unspaced};

/// A script without spaces counts only so far into a question.
const UNSPACED_BYTES: usize = 4096;
/// The dictionary gets it in pieces of this size, since its time grows with the square of their length.
const PIECE_BYTES: usize = 512;

/// As in a [`Term`](crate::Term).
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Importance {
    pub weight: f32,
    pub share: f32,
    pub selects: bool,
}

const WORD: Importance = Importance::selecting(1.0, 1.0);
/// It counts only in a phrase.
const FUNCTION_WORD: Importance = Importance::reordering(0.0);
/// It may also be meant, as in "arithmetic mean".
const ASKING_WORD: Importance = Importance::reordering(0.5);
/// Another way to cut words that are counted already.
const PIECE: Importance = Importance::selecting(0.5, 0.0);
/// A word of one character, which has many meanings.
const SHORT_WORD: Importance = Importance::selecting(0.6, 0.5);
/// Two of those together, which are often a word that the dictionary lacks.
pub(crate) const GUESSED_WORD: Importance = Importance::selecting(1.0, 0.25);
/// One character of a longer word.
const CHARACTER: Importance = Importance::reordering(0.3);

impl Importance {
    const fn selecting(weight: f32, share: f32) -> Self {
        Self {
            weight,
            share,
            selects: true,
        }
    }

    const fn reordering(weight: f32) -> Self {
        Self {
            weight,
            share: 0.0,
            selects: false,
        }
    }
}

pub(crate) struct Reader<'a> {
    text: &'a str,
    language: Language,
    /// Where words start and end, by a dictionary, if the text has a script without spaces.
    breaks: Vec<usize>,
    /// Whether capitals say something, which they do not if every word has one.
    has_small_word: bool,
    is_short: bool,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        let counted = &text[..text.floor_char_boundary(UNSPACED_BYTES)];
        let mut breaks = vec![0];
        while let Some(&start) = breaks
            .last()
            .filter(|at| counted[**at..].contains(is_unspaced))
        {
            let piece = &counted[start..counted.floor_char_boundary(start + PIECE_BYTES)];
            let segmenter = WordSegmenter::new_auto(Default::default());
            breaks.extend(segmenter.segment_str(piece).skip(1).map(|at| start + at));
        }
        let mut words = text.split_whitespace();
        Self {
            text,
            language,
            breaks,
            has_small_word: words.clone().any(|it| it.starts_with(char::is_lowercase)),
            is_short: words.nth(3).is_none(),
        }
    }

    /// What a token counts for, and the word that it belongs to. None if it is past the limit.
    pub fn judge(&self, token: &Token) -> Option<(Importance, Range<usize>)> {
        let written = &self.text[token.range.clone()];
        let importance = match token.kind {
            Kind::Character | Kind::Pair => return self.judge_unspaced(token),
            Kind::Word if self.is_name(&token.range) => WORD,
            _ if is_function_word(written, self.language) => FUNCTION_WORD,
            Kind::Part | Kind::Compound => PIECE,
            Kind::Word if is_asking_word(written) => ASKING_WORD,
            Kind::Word => WORD,
        };
        Some((importance, token.range.clone()))
    }

    /// Capitals make a name of any word: the WHO, or the `From` of "What is From?".
    fn is_name(&self, word: &Range<usize>) -> bool {
        let written = &self.text[word.clone()];
        if written.len() < 2 || !written.starts_with(|c: char| c.is_ascii_uppercase()) {
            return false;
        }
        if written.bytes().all(|it| it.is_ascii_uppercase()) {
            return self.has_small_word || self.is_short;
        }
        let before = self.text[..word.start].trim_end_matches([' ', '`']);
        // German writes "Sie" so.
        self.has_small_word && before.ends_with(char::is_lowercase) && self.language.code() != "de"
    }

    /// The index has characters and pairs, since a dictionary would cut a page's rare words wrongly.
    /// In a question the dictionary only says which of those are likely to be words.
    fn judge_unspaced(&self, token: &Token) -> Option<(Importance, Range<usize>)> {
        let ranges = [
            self.word_at(token.range.start)?,
            self.word_at(token.range.end - 1)?,
        ];
        let [first, last] = ranges.clone().map(|it| &self.text[it]);
        let is_one_word = ranges[0] == ranges[1];
        let is_hiragana = |word: &str| word.chars().all(|c| ('\u{3041}'..='\u{309f}').contains(&c));
        let is_korean = first.starts_with(|c| ('\u{ac00}'..='\u{d7af}').contains(&c));
        let importance = match (token.kind, first.chars().count(), last.chars().count()) {
            _ if self.is_function(first) || self.is_function(last) => FUNCTION_WORD,
            // Japanese writes its endings and particles so, and the dictionary often cuts them wrongly.
            _ if is_hiragana(first) || is_hiragana(last) => CHARACTER,
            (Kind::Character, 1, _) => SHORT_WORD,
            (Kind::Character, ..) => CHARACTER,
            (_, 1, 1) if !is_one_word => GUESSED_WORD,
            _ if !is_one_word => PIECE,
            // The rest of a Korean word is mostly particles, which differ from sentence to sentence.
            _ if is_korean && token.range.start == ranges[0].start => WORD,
            _ if is_korean => PIECE,
            (_, length, _) => Importance::selecting(1.0, 1.0 / (length - 1).max(1) as f32),
        };
        Some((importance, ranges[0].start..ranges[1].end))
    }

    fn word_at(&self, offset: usize) -> Option<Range<usize>> {
        let next = self.breaks.partition_point(|&at| at <= offset);
        Some(self.breaks[next - 1]..*self.breaks.get(next)?)
    }

    /// The dictionary also has such words as 我的 and 是什么, which are two function words each.
    fn is_function(&self, word: &str) -> bool {
        let is_listed = |word| is_function_word(word, self.language);
        let mut cuts = word
            .char_indices()
            .skip(1)
            .take(3)
            .map(|it| word.split_at(it.0));
        is_listed(word) || cuts.any(|(a, b)| is_listed(a) && is_listed(b))
    }
}
