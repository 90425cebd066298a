//! Tells apart the languages that are written in Latin letters. Any other is known by its script.
//!
//! It goes by function words. Detectors that count letter trigrams cost more than indexing the
//! page, and guess wildly at a title or a short question.

use frostem::Algorithm;
use serde::{Deserialize, Serialize};

use crate::function_words;

/// The code and the stemmer of each. A tie goes to the first. An index stores places in this list.
const ALL: [(&str, Algorithm); 18] = [
    ("en", Algorithm::English),
    ("de", Algorithm::German),
    ("es", Algorithm::Spanish),
    ("fr", Algorithm::French),
    ("pt", Algorithm::Portuguese),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("pl", Algorithm::Polish),
    ("tr", Algorithm::Turkish),
    ("id", Algorithm::Indonesian),
    ("cs", Algorithm::Czech),
    ("sv", Algorithm::Swedish),
    ("da", Algorithm::Danish),
    ("no", Algorithm::Norwegian),
    ("fi", Algorithm::Finnish),
    ("hu", Algorithm::Hungarian),
    ("ro", Algorithm::Romanian),
    ("ca", Algorithm::Catalan),
];
/// How much of a text is looked at.
const SAMPLE_WORDS: usize = 400;
const SAMPLE_BYTES: usize = 16 << 10;
/// So many different function words settle it.
const ENOUGH: usize = 12;
/// Fewer different ones may be names, unless the text is no longer than [`SHORT_BYTES`].
const FEWEST: usize = 4;
const SHORT_BYTES: usize = 400;
/// In prose, at least one word in so many is a function word.
const SPARSEST: usize = 16;

/// A language that is written in Latin letters. The default is English.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Language(u8);

/// A set of languages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Languages(u32);

impl Language {
    /// Every one.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..ALL.len() as u8).map(Self)
    }

    /// The one with this [code](Language::code).
    pub fn with_code(code: &str) -> Option<Self> {
        Self::all().find(|it| it.code() == code)
    }

    /// Its place among [`Language::all`].
    pub fn number(self) -> u8 {
        self.0
    }

    /// Its code in ISO 639-1.
    pub fn code(self) -> &'static str {
        ALL[usize::from(self.0)].0
    }

    /// That of a page's words in Latin letters. Names and code among other scripts count as English.
    pub fn of(text: &str) -> Self {
        let votes = Votes::count(text);
        let best = votes.best(Self::all());
        let is_prose = votes.mentions[usize::from(best.0)] * SPARSEST >= votes.words;
        if is_prose && (votes.of(best) >= FEWEST || text.trim().len() <= SHORT_BYTES) {
            best
        } else {
            Self::default()
        }
    }

    /// That of a question. One word proves little, as in "die casting", so it takes two more to
    /// choose a language that is not `expected`.
    pub fn of_question(text: &str, expected: Languages) -> Self {
        let votes = Votes::count(text);
        let (usual, best) = (votes.best(expected.iter()), votes.best(Self::all()));
        if votes.of(best) >= votes.of(usual) + 2 {
            best
        } else {
            usual
        }
    }

    pub(crate) fn algorithm(self) -> Algorithm {
        ALL[usize::from(self.0)].1
    }
}

impl Languages {
    /// Whether it has this one.
    pub fn contains(self, language: Language) -> bool {
        self.0 & 1 << language.0 != 0
    }

    /// Whether they have one in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Adds one.
    pub fn insert(&mut self, language: Language) {
        self.0 |= 1 << language.0;
    }

    /// Its members.
    pub fn iter(self) -> impl Iterator<Item = Language> {
        Language::all().filter(move |it| self.contains(*it))
    }
}

impl FromIterator<Language> for Languages {
    fn from_iter<T: IntoIterator<Item = Language>>(all: T) -> Self {
        Self(all.into_iter().fold(0, |set, it| set | 1 << it.0))
    }
}

/// How many of a text's words are function words of each language.
#[derive(Default)]
struct Votes {
    words: usize,
    mentions: [usize; ALL.len()],
    different: [usize; ALL.len()],
}

impl Votes {
    fn count(text: &str) -> Self {
        let text = text.trim_start();
        let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let is_latin = |c: char| c.is_ascii_alphanumeric() || ('\u{c0}'..='\u{36f}').contains(&c);
        // A lone letter is as often a variable, and a word in capitals an abbreviation.
        let is_word = |word: &&str| word.len() > 1 && word.contains(char::is_lowercase);
        let words = sample.split(|c| !is_latin(c)).filter(is_word);
        let (mut votes, mut seen) = (Self::default(), Vec::new());
        for word in words.take(SAMPLE_WORDS) {
            votes.words += 1;
            let Some((known, languages)) = function_words::in_latin(word) else {
                continue;
            };
            let is_new = !seen.contains(&known);
            seen.extend(is_new.then_some(known));
            for Language(at) in languages.iter() {
                votes.mentions[usize::from(at)] += 1;
                votes.different[usize::from(at)] += usize::from(is_new);
            }
            if seen.len() == ENOUGH {
                break;
            }
        }
        votes
    }

    fn of(&self, language: Language) -> usize {
        self.different[usize::from(language.0)]
    }

    fn best(&self, among: impl Iterator<Item = Language>) -> Language {
        let best = among.min_by_key(|it| std::cmp::Reverse(self.of(*it)));
        best.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_is_enough() {
        for (code, text) in [
            ("en", "The ferry does not leave in fog."),
            ("en", "Tide tables"),
            (
                "en",
                "用 de Casteljau 算法 plus Bezier spline curve knots, weights, degree, order, basis, span, hull, patch, mesh, grid, normal",
            ),
            ("de", "Die Fähre legt bei Nebel nicht ab."),
            ("es", "El ferri no sale cuando hay niebla."),
            ("fr", "Le bac ne part pas dans le brouillard."),
            ("pt", "A balsa não sai quando há neblina."),
            ("it", "Il traghetto non parte con la nebbia."),
            ("nl", "De veerboot vaart niet bij mist."),
            ("pl", "Prom nie odpływa, gdy jest mgła."),
            ("tr", "Feribot sis için bu gün de kalkmaz."),
            ("cs", "Trajekt nevyplouvá, když je mlha."),
            ("sv", "Färjan går inte när det är dimma."),
            ("fi", "Lautta ei lähde, kun on sumua."),
        ] {
            assert_eq!(Language::of(text).code(), code, "{text}");
        }
    }

    #[test]
    fn one_word_does_not_make_a_question_foreign() {
        let english = Languages::from_iter([Language::default()]);
        let of = |text| Language::of_question(text, english).code();
        assert_eq!(of("die casting"), "en");
        assert_eq!(of("Wann kommt die Fähre nicht?"), "de");
    }
}
