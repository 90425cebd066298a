//! Turns text into terms, the same way for pages and for queries.
//!
//! A term's position is its byte offset in the page. A search can therefore go from the postings
//! straight to the passage, without reading the rest of the page.

use tantivy::tokenizer::{
    Language, RawTokenizer, Stemmer, TextAnalyzer, Token, TokenStream, Tokenizer,
};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{compose, is_combining_mark};
use xxhash_rust::xxh3::xxh3_64;

/// Longer words, such as encoded images, are known by their start.
const LONGEST_WORD: usize = 80;

/// What a term is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A word of a script that has spaces.
    Word,
    /// One character of a script that has none.
    Character,
    /// Two such characters.
    Pair,
}

#[derive(Clone)]
pub(crate) struct Analyzer {
    stemmer: TextAnalyzer,
    /// Recent words and their stems, by hash. Stemming costs more than all the rest.
    stems: Vec<(String, String)>,
    slots: usize,
}

impl Analyzer {
    /// One that remembers up to `slots` stems.
    pub fn new(slots: usize) -> Self {
        let stemmer = TextAnalyzer::builder(RawTokenizer::default())
            .filter(Stemmer::new(Language::English))
            .build();
        Self {
            stemmer,
            stems: Vec::new(),
            slots,
        }
    }

    fn stem(&mut self, word: &mut String) {
        self.stems.resize_with(self.slots, Default::default);
        let (known, stem) = &mut self.stems[xxh3_64(word.as_bytes()) as usize % self.slots];
        if known != word {
            known.clone_from(word);
            stem.clone_from(
                self.stemmer
                    .token_stream(word)
                    .next()
                    .map_or(word, |token| &token.text),
            );
        }
        word.clone_from(stem);
    }
}

impl Tokenizer for Analyzer {
    type TokenStream<'a> = TermStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> TermStream<'a> {
        TermStream {
            analyzer: self,
            text,
            at: 0,
            follower: None,
            token: Token::default(),
            kind: Kind::Word,
        }
    }
}

pub(crate) struct TermStream<'a> {
    analyzer: &'a mut Analyzer,
    text: &'a str,
    at: usize,
    /// The character that makes a pair with the one just given, and its end.
    follower: Option<(char, usize)>,
    token: Token,
    pub kind: Kind,
}

impl TermStream<'_> {
    fn word(&mut self, start: usize) {
        let rest = &self.text[start..];
        let ascii = rest
            .bytes()
            .position(|byte| !byte.is_ascii_alphanumeric())
            .unwrap_or(rest.len());
        let mut length = ascii;
        if rest
            .as_bytes()
            .get(ascii)
            .is_some_and(|byte| !byte.is_ascii())
        {
            let ends = |c: char| is_unspaced(c) || !(c.is_alphanumeric() || is_combining_mark(c));
            length += rest[ascii..].find(ends).unwrap_or(rest.len() - ascii);
        }
        let (word, term) = (
            &rest[..rest.floor_char_boundary(length.min(LONGEST_WORD))],
            &mut self.token.text,
        );
        if length == ascii {
            term.push_str(word);
            term.make_ascii_lowercase();
        } else {
            let unaccented = word.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
            term.extend(unaccented.flat_map(char::to_lowercase));
        }
        if term.len() > 2 && term.is_ascii() {
            self.analyzer.stem(term);
        }
        (self.at, self.kind) = (start + length, Kind::Word);
    }

    /// The character of an unspaced script at `at`, composed, and its end.
    fn character(&self, at: usize) -> Option<(char, usize)> {
        let mut chars = self.text[at..].chars();
        let mut character = chars.next().filter(|&c| is_unspaced(c))?;
        let mut end = at + character.len_utf8();
        if matches!(character, '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}') {
            character = character.nfkc().next()?;
        }
        for next in chars {
            let mark = match next {
                '\u{1160}'..='\u{11ff}' | '\u{3099}' | '\u{309a}' => next,
                '\u{ff9e}' => '\u{3099}',
                '\u{ff9f}' => '\u{309a}',
                _ => break,
            };
            let Some(whole) = compose(character, mark) else {
                break;
            };
            (character, end) = (whole, end + next.len_utf8());
        }
        Some((character, end))
    }
}

impl TokenStream for TermStream<'_> {
    fn advance(&mut self) -> bool {
        if let Some((follower, end)) = self.follower.take() {
            self.token.text.push(follower);
            (self.token.offset_to, self.kind) = (end, Kind::Pair);
            return true;
        }
        let Some(skipped) =
            self.text[self.at..].find(|c: char| is_unspaced(c) || c.is_alphanumeric())
        else {
            return false;
        };
        let start = self.at + skipped;
        self.token.text.clear();
        match self.character(start) {
            Some((character, end)) => {
                self.token.text.push(character);
                (self.at, self.kind, self.follower) = (end, Kind::Character, self.character(end));
            }
            None => self.word(start),
        }
        (
            self.token.position,
            self.token.offset_from,
            self.token.offset_to,
        ) = (start, start, self.at);
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

/// Han, kana, Hangul, Thai, Lao, Burmese and Khmer: scripts where spaces do not end every word.
pub fn is_unspaced(c: char) -> bool {
    c >= '\u{e01}'
        && matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}' | '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{30fa}'
            | '\u{30fc}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' | '\u{ac00}'..='\u{d7af}'
            | '\u{1100}'..='\u{11ff}' | '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17d3}')
}
