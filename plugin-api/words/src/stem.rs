//! Turns a word into the terms by which it is found.

use frostem::Algorithm;

use crate::fold::caseless;
use crate::{Language, Languages, Rewritten, fold, is_unspaced};

/// Longer words, such as encoded images, are known by their start.
const LONGEST_WORD: usize = 80;
/// Related terms begin with at least so many letters in common.
const SHORTEST_ROOT: usize = 5;
/// After those, neither has more than this, unless one has none.
const LONGEST_ENDING: usize = 2;
/// Each half of a compound has at least so many letters.
const SHORTEST_HALF: usize = 4;

/// Whether a [token](crate::Token) is its own only term, as the common Chinese characters are.
#[inline]
pub fn is_term(word: &str) -> bool {
    word.chars().all(|c| ('\u{4e00}'..='\u{9fff}').contains(&c))
}

/// The terms of a [token](crate::Token). `language` is that of words in Latin letters.
///
/// A stemmer needs the accents to find an ending, but people type without them. So a word that has
/// some is stemmed both ways. The second is empty if they agree.
pub fn stems(word: &str, language: Language) -> [String; 2] {
    let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
    if word.contains('-') {
        return stems(&word.replace('-', ""), language);
    }
    let Some(algorithm) = algorithm(word, language).filter(|_| word.len() > 2) else {
        return [fold(word), String::new()];
    };
    let stem = |word: &str| match frostem::Stemmer::new(algorithm).stem(word) {
        stem if stem.is_empty() => word.to_owned(),
        stem => Rewritten::unaccented(&stem).text.into_owned(),
    };
    let lower = caseless(word);
    let plain = Rewritten::unaccented(&lower).text;
    let first = stem(&plain);
    let second = (plain != lower).then(|| stem(&lower));
    let second = second.filter(|it| *it != first).unwrap_or_default();
    [first, second]
}

/// The terms to look for, some of them empty. Most stemmers cut a word's bare form further than its
/// others: паром becomes пар, but паромов only паром. So the word and its stem's stem are tried too.
pub(crate) fn sought_stems(word: &str, language: Language) -> Vec<String> {
    let mut all = Vec::from(stems(word, language));
    if algorithm(word, language).is_some_and(|it| it != Algorithm::English)
        && word.len() <= LONGEST_WORD
    {
        let [again, _] = stems(&all[0], language);
        all.extend([again, fold(&word.replace('-', ""))]);
    }
    all
}

fn algorithm(word: &str, language: Language) -> Option<Algorithm> {
    Some(match word.chars().next()? {
        '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Algorithm::Greek,
        '\u{400}'..='\u{52f}' => Algorithm::Russian,
        '\u{530}'..='\u{58f}' => Algorithm::Armenian,
        '\u{600}'..='\u{6ff}' => Algorithm::Arabic,
        '\u{900}'..='\u{97f}' => Algorithm::Hindi,
        '\u{b80}'..='\u{bff}' => Algorithm::Tamil,
        first if is_unspaced(first) => return None,
        _ => language.algorithm(),
    })
}

/// The start that every term which is [related](are_related) to this one has. None if there can be
/// no such term.
pub fn family(term: &str) -> Option<&str> {
    let (at, last) = term.char_indices().nth(SHORTEST_ROOT - 1)?;
    (!term.contains(char::is_numeric)).then(|| &term[..at + last.len_utf8()])
}

/// Whether two terms begin so alike that they are probably of one word. That catches the forms which
/// a stemmer misses, and the compounds which a word begins.
pub fn are_related(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let [a, b] = [a, b].map(|it| it.chars().count() - shared);
    shared >= SHORTEST_ROOT && (a.min(b) == 0 || a.max(b) <= LONGEST_ENDING)
}

/// Those of some languages in which `sought` is still about `found`, a [related](are_related) word or a
/// [tail](tails). That holds for half of a German compound, but a freeboard is no board.
pub fn related_in(languages: Languages, sought: &str, found: &str) -> Languages {
    let is_half = sought.is_ascii() && found.len() + LONGEST_ENDING < sought.len();
    let keeps = |it: &Language| !is_half || *it != Language::default();
    languages.iter().filter(keeps).collect()
}

/// The words that may end a term if it is a compound, as `plan` ends `fahrplan`.
pub fn tails(term: &str) -> impl Iterator<Item = &str> {
    let tails = term
        .char_indices()
        .skip(SHORTEST_HALF)
        .map(|it| &term[it.0..]);
    tails.take_while(|it| it.chars().count() >= SHORTEST_HALF && !it.contains(char::is_numeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_share_a_term() {
        for (code, a, b) in [
            ("en", "Ferries", "ferry"),
            ("de", "Rechnungen", "RECHNUNG"),
            ("de", "Häuser", "Haus"),
            ("es", "devoluciones", "devolucion"),
            ("fr", "brûlée", "brulee"),
            ("fr", "brûlée", "brûler"),
            ("tr", "kapılar", "KAPI"),
            ("pl", "promami", "promy"),
            ("en", "паромов", "паром"),
            ("en", "паром", "паромов"),
            ("en", "السفينة", "سفينة"),
            ("en", "θάλασσες", "ΘΑΛΑΣΣΑ"),
        ] {
            let language = Language::with_code(code).unwrap();
            let (a, b) = (sought_stems(a, language), stems(b, language));
            let is_shared = |it: &String| !it.is_empty() && b.contains(it);
            assert!(a.iter().any(is_shared), "{a:?} {b:?}");
        }
    }

    #[test]
    fn related_terms_begin_alike() {
        assert!(are_related("hafen", "hafenmeist") && are_related("hypothalam", "hypothalamus"));
        assert!(!are_related("port", "portal") && !are_related("interfac", "interrupt"));
    }
}
