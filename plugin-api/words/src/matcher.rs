//! Finds a question's words in a text, without an index.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};

use crate::stem::stems;
use crate::{Kind, Language, Languages, Question, are_related, related_in, split, strength};

/// A name or a number says more than other words, and there is no index to count in.
const NAME_WEIGHT: f32 = 2.0;
/// The words that a text lacks tend to be the rarer ones.
const MISSING_WEIGHT: f32 = 1.2;
/// Bounds what a matcher remembers, however much text it is given.
const MOST_STEMMED: usize = 4096;

/// A question, ready to be compared with passages.
pub struct Matcher {
    question: Question,
    language: Language,
    /// How each word and stem that is looked for begins. That rules out most words without stemming.
    starts: Vec<[char; 2]>,
    /// Which terms each word is a form of. Passages on one subject repeat their words, and each
    /// passage is read more than once.
    stemmed: Mutex<HashMap<String, Vec<usize>>>,
}

impl Matcher {
    /// Reads the question.
    pub fn new(text: &str) -> Self {
        Self::following(text, "")
    }

    /// Reads a question that follows others. They tell its language where it is too short, as "Warum?" is.
    pub fn following(text: &str, earlier: &str) -> Self {
        let usual = [Language::of(earlier), Language::default()];
        let language = Language::of_question(text, Languages::from_iter(usual));
        let question = Question::new(text, Languages::from_iter([language]));
        let sought = question.terms.iter().filter(|it| it.selects);
        let spellings = sought.flat_map(|it| it.stems.iter().map(|it| &it.0).chain([&it.word]));
        Self {
            starts: spellings.filter_map(|it| start(it)).collect(),
            stemmed: Mutex::default(),
            question,
            language,
        }
    }

    /// Where the question's words are in a text: in order, and apart from each other.
    pub fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        self.mark(text, &mut vec![false; self.question.terms.len()])
    }

    fn mark(&self, text: &str, found: &mut [bool]) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        self.find(text, |term, range| {
            found[term] = true;
            match ranges.last_mut() {
                Some(last) if last.end >= range.start => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        });
        ranges
    }

    /// The question's words as a text writes them, each once.
    pub fn words_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.words_and_terms([text], []).0
    }

    /// In one reading: the [words](Matcher::words_in) in `texts`, and the [terms](Matcher::terms_in)
    /// in those or in `context`.
    pub fn words_and_terms<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        context: impl IntoIterator<Item = &'a str>,
    ) -> (Vec<&'a str>, Vec<bool>) {
        let (mut found, mut seen) = (self.terms_in(context), HashSet::default());
        let words_of = |text: &'a str| self.mark(text, &mut found).into_iter().map(|it| &text[it]);
        let words = texts.into_iter().flat_map(words_of);
        (words.filter(|it| seen.insert(*it)).collect(), found)
    }

    /// For each of the question's terms, whether one of the texts has it.
    pub fn terms_in<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<bool> {
        self.counts_in(texts).iter().map(|it| *it > 0).collect()
    }

    /// For each of the question's terms, how often the texts have it.
    pub fn counts_in<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<u32> {
        let mut counts = vec![0; self.question.terms.len()];
        for text in texts {
            self.find(text, |term, _| counts[term] += 1);
        }
        counts
    }

    /// An estimate of the [`strength`] of a match in which these terms were found.
    pub fn strength(&self, found: &[bool]) -> f32 {
        let (mut held, mut asked, mut words) = (0.0, 0.0, 0.0);
        for (at, (term, is_found)) in self.question.terms.iter().zip(found).enumerate() {
            let is_name = at > 0
                && term
                    .word
                    .contains(|c: char| c.is_uppercase() || c.is_numeric());
            let weight = term.share * if is_name { NAME_WEIGHT } else { 1.0 };
            held += weight * f32::from(*is_found);
            (asked, words) = (
                asked + weight * if *is_found { 1.0 } else { MISSING_WEIGHT },
                words + term.share,
            );
        }
        strength(held, asked, words)
    }

    /// The question's words of which no term was found.
    pub fn missing(&self, is_found: impl Fn(usize) -> bool) -> Vec<String> {
        self.question.words_without(is_found)
    }

    /// Which of a page's passages, given best first, are worth showing. Of the best page that is any
    /// which does not repeat another; of a later page, those that bring more of the question's words.
    pub fn telling(&self, title: &str, passages: &[&str], is_best_page: bool) -> Vec<usize> {
        let all = 0..passages.len();
        if is_best_page || passages.len() < 2 {
            let is_new = |&at: &usize| passages[..at].iter().all(|it| !it.contains(passages[at]));
            return all.filter(is_new).collect();
        }
        let mut shown = self.terms_in([title]);
        let brings_more = |&at: &usize| {
            let mut is_more = at == 0;
            self.find(passages[at], |term, _| {
                is_more |= !std::mem::replace(&mut shown[term], true)
            });
            is_more
        };
        all.filter(brings_more).collect()
    }

    /// Whether the question has a word that says what it is about, which "Why?" does not.
    pub fn has_subject(&self) -> bool {
        self.question.subject.is_some()
    }

    fn find(&self, text: &str, mut each: impl FnMut(usize, Range<usize>)) {
        if text.is_empty() {
            return;
        }
        let mut stemmed = self.stemmed.lock().unwrap_or_else(PoisonError::into_inner);
        split(text, |token| {
            let word = &text[token.range.clone()];
            if start(word).is_some_and(|it| !self.starts.contains(&it)) {
                return;
            }
            let mut report =
                |terms: &[usize]| terms.iter().for_each(|&at| each(at, token.range.clone()));
            if let Some(terms) = stemmed.get(word) {
                return report(terms);
            }
            let terms = self.terms_of(word, token.kind);
            report(&terms);
            if stemmed.len() < MOST_STEMMED {
                stemmed.insert(word.into(), terms);
            }
        });
    }

    #[cold]
    fn terms_of(&self, word: &str, kind: Kind) -> Vec<usize> {
        let own = stems(word, self.language);
        let is_word = matches!(kind, Kind::Word | Kind::Part);
        let is_found = |(sought, languages): &(String, Languages)| {
            let is_near = |it: &str| {
                are_related(it, sought) && related_in(*languages, sought, it) == *languages
            };
            own.iter().any(|it| it == sought || is_word && is_near(it))
        };
        let terms = self.question.terms.iter().enumerate();
        let found = terms.filter(|(_, term)| term.selects && term.stems.iter().any(is_found));
        found.map(|it| it.0).collect()
    }
}

/// The first two letters in lower case, if folding would do no more to them.
#[inline]
fn start(word: &str) -> Option<[char; 2]> {
    if let [
        first @ (b'a'..=b'z' | b'A'..=b'Z'),
        second @ b'a'..=b'z',
        ..,
    ] = *word.as_bytes()
    {
        return Some([first.to_ascii_lowercase().into(), second.into()]);
    }
    let plain = |letter: Option<char>| match letter {
        None => Some(' '),
        Some(c @ ('0'..='9' | 'a'..='z' | 'а'..='я' | '\u{4e00}'..='\u{9fff}')) => Some(c),
        Some(c @ ('A'..='Z' | 'А'..='Я')) => c.to_lowercase().next(),
        Some(_) => None,
    };
    let mut letters = word.chars();
    Some([plain(letters.next())?, plain(letters.next())?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::is_weak;

    #[test]
    fn words_are_found_in_their_other_forms() {
        for (question, text, expected) in [
            (
                "What is the retry count?",
                "It is `maxRetryCount`.",
                &["RetryCount"][..],
            ),
            (
                "How do we write C++?",
                "We write C, C# and C++.",
                &["write", "C++"],
            ),
            ("Wo sind die Häuser?", "Das Haus am Ufer", &["Haus"]),
            (
                "绿茶怎么保存？",
                "把绿茶放在冰箱里保存。",
                &["绿茶", "保存"],
            ),
        ] {
            assert_eq!(Matcher::new(question).words_in(text), expected);
        }
    }

    #[test]
    fn a_missing_name_makes_a_match_weak() {
        let matcher = Matcher::new("What is the capital of Mongolia?");
        let found = matcher.terms_in(["The company raised its capital."]);
        assert!(is_weak(matcher.strength(&found)));
        assert_eq!(matcher.missing(|term| found[term]), ["Mongolia"]);
        let found = matcher.terms_in(["Mongolia", "Its capital is Ulaanbaatar."]);
        assert_eq!(matcher.strength(&found), 1.0);
    }
}
