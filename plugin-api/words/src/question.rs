//! Turns a question into the terms to look for.

use std::collections::HashSet;
use std::ops::Range;

use crate::importance::{GUESSED_WORD, Importance, Reader};
use crate::stem::sought_stems;
use crate::{Kind, Language, Languages, split};

/// The most distinct terms that count, and the most pairs of each kind.
const MOST_TERMS: usize = 256;

/// A question, as terms to look for.
#[derive(Default)]
pub struct Question {
    /// In the order in which they first occur.
    pub terms: Vec<Term>,
    /// Selecting terms, with whatever lies between them passed over. These rank pages.
    pub neighbours: Vec<Neighbours>,
    /// A selecting term and the very next or previous word, of any kind. These choose passages,
    /// where "hot but not wet" must be told from "hot and wet".
    pub phrases: Vec<Neighbours>,
    /// The text without the function words around it: the `X` of "What is X?". None if it has only those.
    pub subject: Option<Range<usize>>,
}

/// A word of a question, or a piece of one.
pub struct Term {
    /// The whole word, as it was first written.
    pub word: String,
    /// Its stems, each with the languages in which it is one.
    pub stems: Vec<(String, Languages)>,
    /// What it counts for in a ranking. A word counts again each time that it is repeated.
    pub weight: f32,
    /// What it counts for in the [strength](crate::strength) of a match.
    pub share: f32,
    /// Whether it can make a page match. The others only reorder the pages that do.
    pub selects: bool,
    /// For a [part](Kind::Part), the term of its word.
    pub whole: Option<usize>,
    /// Whether it is two lone characters, which may be no word at all.
    is_guess: bool,
    /// Whether it was only seen inside something longer, such as an address.
    is_fragment: bool,
}

/// Two terms that follow each other in a question.
pub struct Neighbours {
    /// The earlier.
    pub first: usize,
    /// The later.
    pub second: usize,
    /// Bytes from the start of one to the start of the other.
    pub distance: u32,
}

impl Question {
    /// Reads a question about pages that are in these languages. A few words do not tell their own
    /// language for sure, so each is stemmed in all of them.
    pub fn new(text: &str, languages: Languages) -> Self {
        let reader = Reader::new(text, Language::of_question(text, languages));
        let mut question = Self::default();
        let (mut previous, mut previous_word, mut whole) = (None, None, None);
        let mut compound = None;
        split(text, |token| {
            let Some((importance, word)) = reader.judge(&token) else {
                return;
            };
            if importance.share > 0.0 {
                question.subject.get_or_insert(word.clone()).end = word.end;
            }
            let (start, written) = (token.range.start, &text[token.range]);
            let Some(at) = question.add(written, &text[word.clone()], languages, importance) else {
                return;
            };
            question.terms[at].is_fragment &= is_fragment(text, &word);
            let follows = |(first, from): (usize, usize)| Neighbours {
                first,
                second: at,
                distance: (start - from) as u32,
            };
            match (token.kind, whole) {
                (Kind::Part, _) if question.terms[at].share == 0.0 => {
                    question.terms[at].whole = whole
                }
                (Kind::Compound, Some(first)) => {
                    question.also_found_as(first, *compound.insert(at))
                }
                _ => {}
            }
            if matches!(token.kind, Kind::Part | Kind::Compound) {
                return;
            }
            if let Some(compound) = compound.take() {
                question.also_found_as(at, compound);
            }
            (whole, question.terms[at].whole) = (Some(at), None);
            if importance.selects || token.kind != Kind::Character {
                let earlier = previous_word.replace((at, start));
                question.phrases.extend(earlier.map(follows));
            }
            if importance.selects {
                let earlier = previous.replace((at, start)).filter(|it| it.0 != at);
                question.neighbours.extend(earlier.map(follows));
            }
        });
        question.finish()
    }

    /// Whether a term is in one of the phrases.
    pub fn is_in_phrase(&self, term: usize) -> bool {
        self.phrases
            .iter()
            .any(|it| it.first == term || it.second == term)
    }

    /// The words that count, as they are written, each once.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let counted = self
            .terms
            .iter()
            .filter(|it| it.share > 0.0 && !it.is_guess);
        let mut seen = HashSet::new();
        counted
            .map(|it| it.word.as_str())
            .filter(move |it| seen.insert(*it))
    }

    /// The words that say something, and of which no term is known. A piece of an address or a key is
    /// left out, since logs hide a secret only where it is whole.
    pub fn words_without(&self, is_known: impl Fn(usize) -> bool) -> Vec<String> {
        let is_unknown = |word: &&str| {
            let mut own = self
                .terms
                .iter()
                .enumerate()
                .filter(|it| it.1.word == *word && it.1.share > 0.0);
            self.subject.is_some() && !own.any(|(at, term)| term.is_fragment || is_known(at))
        };
        self.words().filter(is_unknown).map(Into::into).collect()
    }

    /// The number of the term. None if there are too many.
    fn add(
        &mut self,
        written: &str,
        word: &str,
        languages: Languages,
        importance: Importance,
    ) -> Option<usize> {
        let stems = stems_in(written, languages);
        let known = self
            .terms
            .iter()
            .position(|it| it.stems.first() == stems.first());
        let at = known.unwrap_or(self.terms.len());
        if known.is_none() && at < MOST_TERMS {
            self.terms.push(Term {
                word: word.into(),
                stems,
                weight: 0.0,
                share: 0.0,
                selects: false,
                whole: None,
                is_guess: importance == GUESSED_WORD && word == written,
                is_fragment: true,
            });
        }
        let term = self.terms.get_mut(at)?;
        term.weight += importance.weight;
        term.share = term.share.max(importance.share);
        term.selects |= importance.selects;
        Some(at)
    }

    /// A page that has `email` has both halves of `e-mail`.
    fn also_found_as(&mut self, half: usize, compound: usize) {
        for stem in self.terms[compound].stems.clone() {
            if !self.terms[half].stems.contains(&stem) {
                self.terms[half].stems.push(stem);
            }
        }
    }

    fn finish(mut self) -> Self {
        // Function words are all that "The Who" has.
        if self.subject.is_none() {
            for term in &mut self.terms {
                (term.weight, term.share, term.selects) = (1.0, 1.0, true);
            }
        }
        let selects = |term: usize| self.terms[term].selects;
        (self.phrases).retain(|pair| selects(pair.first) || selects(pair.second));
        self.phrases.truncate(MOST_TERMS);
        self.neighbours.truncate(MOST_TERMS);
        self
    }
}

/// Whether signs, and no space, join a word to another.
fn is_fragment(text: &str, word: &Range<usize>) -> bool {
    let is_sign = |c: char| c.is_ascii_punctuation() && c != '\'';
    let (before, after) = (&text[..word.start], &text[word.end..]);
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    before.ends_with(is_sign) && before.trim_end_matches(is_sign).ends_with(is_plain)
        || after.starts_with(is_sign) && after.trim_start_matches(is_sign).starts_with(is_plain)
        || after.starts_with(['=', '_', '+', '/'])
}

fn stems_in(word: &str, languages: Languages) -> Vec<(String, Languages)> {
    let mut all: Vec<(String, Languages)> = Vec::new();
    for language in languages.iter() {
        for stem in sought_stems(word, language)
            .into_iter()
            .filter(|it| !it.is_empty())
        {
            match all.iter_mut().find(|it| it.0 == stem) {
                Some((_, known)) => known.insert(language),
                None => all.push((stem, Languages::from_iter([language]))),
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, code: &str) -> Question {
        Question::new(text, Language::with_code(code).into_iter().collect())
    }

    #[test]
    fn only_the_words_that_say_something_have_a_share() {
        for (code, text, expected) in [
            ("en", "What does the WHO say of fog?", "WHO say fog"),
            ("en", "WHAT IS THE FOG RULE", "FOG RULE"),
            ("en", "The Who", "The Who"),
            ("en", "What is From?", "From"),
            ("en", "화장실은 어디에 있나요?", "화장실은"),
            ("en", "会議室はいつ使えますか", "会議 室 使"),
            ("en", "Tell me what ebb means", "ebb"),
            ("de", "Wann fährt die Fähre?", "fährt Fähre"),
            ("en", "Сколько стоит паром в тумане?", "стоит паром тумане"),
            ("en", "我的电池为什么发热？", "电池 发热"),
        ] {
            let terms = read(text, code).terms;
            let words = terms.iter().filter(|it| it.share > 0.0).map(|it| &*it.word);
            assert_eq!(Vec::from_iter(words).join(" "), expected);
        }
    }

    #[test]
    fn no_piece_of_an_address_or_a_key_is_named() {
        let question = read(
            "Is (Oslo's) sk-live_abc or https://me:hush@a.org, c2VjcmV0== here?",
            "en",
        );
        assert_eq!(question.words_without(|_| false), ["Oslo"]);
    }

    #[test]
    fn a_repeated_word_counts_again() {
        let terms = read("Ferries, fog, a ferry and the ferry", "en").terms;
        assert_eq!(
            (terms[0].weight, terms[0].share, terms[1].weight),
            (3.0, 1.0, 1.0)
        );
    }
}
