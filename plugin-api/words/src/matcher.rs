//! Finds a question's words in a text, without an index.

use std::collections::HashSet;
use std::ops::Range;

use crate::stem::stems;
use crate::{Kind, Language, Languages, Question, are_related, related_in, split, strength};

/// A name or a number says more than other words, and there is no index to count in.
const NAME_WEIGHT: f32 = 2.0;
/// The words that a text lacks tend to be the rarer ones.
const MISSING_WEIGHT: f32 = 1.2;

/// A question, ready to be compared with passages.
pub struct Matcher {
    question: Question,
    language: Language,
    /// How each word and stem that is looked for begins. That rules out most words without stemming.
    starts: Vec<[char; 2]>,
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
            question,
            language,
        }
    }

    /// Where the question's words are in a text: in order, and apart from each other.
    pub fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        self.find(text, |_, range| match ranges.last_mut() {
            Some(last) if last.end >= range.start => last.end = last.end.max(range.end),
            _ => ranges.push(range),
        });
        ranges
    }

    /// The question's words as a text writes them, each once.
    pub fn words_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.words_in_all([text])
    }

    /// As [`Matcher::words_in`], for several texts.
    pub fn words_in_all<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let words_of = |text: &'a str| self.ranges_in(text).into_iter().map(|it| &text[it]);
        let mut seen = HashSet::new();
        texts
            .into_iter()
            .flat_map(words_of)
            .filter(|it| seen.insert(*it))
            .collect()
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
    pub fn missing(&self, found: &[bool]) -> Vec<String> {
        self.question.words_without(|term| found[term])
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
        split(text, |token| {
            let word = &text[token.range.clone()];
            if start(word).is_some_and(|it| !self.starts.contains(&it)) {
                return;
            }
            let own = stems(word, self.language);
            let is_word = matches!(token.kind, Kind::Word | Kind::Part);
            let is_found = |(sought, languages): &(String, Languages)| {
                let is_near = |it: &str| {
                    are_related(it, sought) && related_in(*languages, sought, it) == *languages
                };
                own.iter().any(|it| it == sought || is_word && is_near(it))
            };
            for (at, term) in self.question.terms.iter().enumerate() {
                if term.selects && term.stems.iter().any(is_found) {
                    each(at, token.range.clone());
                }
            }
        });
    }
}

/// The first two letters in lower case, if folding would do no more to them.
fn start(word: &str) -> Option<[char; 2]> {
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
        assert_eq!(matcher.missing(&found), ["Mongolia"]);
        let found = matcher.terms_in(["Mongolia", "Its capital is Ulaanbaatar."]);
        assert_eq!(matcher.strength(&found), 1.0);
    }
}
