//! Takes the case and the accents out of text.

use std::borrow::Cow;

use icu_casemap::CaseMapper;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Text without case or accents, and with such forms as `ﬁ` and `Ａ` made plain.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    if crate::is_term(text) {
        return text.into();
    }
    Rewritten::unaccented(&caseless(text)).text.into_owned()
}

pub(crate) fn caseless(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain: String = text.nfkc().collect();
    CaseMapper::new().fold_string(&plain).into_owned()
}

/// Whether [`Rewritten`] would change it.
pub fn has_accents(text: &str) -> bool {
    let mut plain = String::new();
    clusters(text).any(|(_, cluster)| {
        plain.clear();
        push_unaccented(cluster, &mut plain);
        plain != cluster
    })
}

/// Another spelling of a text, which knows the way back to each place in the original.
pub struct Rewritten<'a> {
    /// The new spelling. It has the same lines, and the same case.
    pub text: Cow<'a, str>,
    /// Places here and in the original, after each change of length.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Rewritten<'a> {
    /// The text as it is.
    pub fn unchanged(text: &'a str) -> Self {
        Self {
            text: text.into(),
            shifts: Vec::new(),
        }
    }

    /// Composed, and without accents.
    pub fn unaccented(text: &'a str) -> Self {
        Self::new(text, push_unaccented)
    }

    /// Composed: a letter and its accent become one character.
    pub fn composed(text: &'a str) -> Self {
        Self::new(text, |cluster, to| to.extend(cluster.nfc()))
    }

    fn new(original: &'a str, push: impl Fn(&str, &mut String)) -> Self {
        let (mut text, mut shifts, mut copied) = (String::new(), Vec::new(), 0);
        for (at, cluster) in clusters(original) {
            text.push_str(&original[copied..at]);
            let start = text.len();
            push(cluster, &mut text);
            copied = at + cluster.len();
            if text.len() - start != cluster.len() {
                shifts.push((text.len(), copied));
            }
        }
        if copied == 0 {
            return Self::unchanged(original);
        }
        text.push_str(&original[copied..]);
        Self {
            text: text.into(),
            shifts,
        }
    }

    /// The offset in the original for one in [`Rewritten::text`]. For a place inside a letter that
    /// was rewritten, it may not be a character's boundary.
    pub fn original(&self, at: usize) -> usize {
        let passed = &self.shifts[..self.shifts.partition_point(|shift| shift.0 <= at)];
        passed.last().map_or(at, |(new, old)| old + at - new)
    }
}

/// Each character that may change, with the marks that follow it, and its offset.
fn clusters(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (skipped, first) = text[at..].char_indices().find(|it| !is_stable(it.1))?;
        let (before, after) = (&text[at..at + skipped], at + skipped + first.len_utf8());
        let base = before.chars().next_back().filter(|_| is_follower(first));
        let start = at + skipped - base.map_or(0, char::len_utf8);
        let rest = &text[after..];
        at = after + rest.find(|c| !is_follower(c)).unwrap_or(rest.len());
        Some((start, &text[start..at]))
    })
}

/// The common characters that have one spelling only.
fn is_stable(c: char) -> bool {
    c.is_ascii()
        || matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{410}'..='\u{44f}' | '\u{2010}'..='\u{2029}'
            | '\u{3000}'..='\u{3029}' | '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30ff}'
            | '\u{ac00}'..='\u{d7a3}' | '\u{ff01}'..='\u{ff0f}' | '\u{ff1a}'..='\u{ff20}')
}

/// A mark, or the rest of a Korean syllable that is written letter by letter.
fn is_follower(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || ('\u{1160}'..='\u{11ff}').contains(&c))
}

fn push_unaccented(cluster: &str, to: &mut String) {
    let mut base = ' ';
    let kept = cluster.nfd().filter(|&c| {
        if is_combining_mark(c) {
            return !is_accent(c, base);
        }
        base = c;
        true
    });
    for c in kept.nfc() {
        match plain_letters(c) {
            Some(letters) => to.push_str(letters),
            // Ligatures, and wide letters and digits.
            None if matches!(c, '\u{fb00}'..='\u{fb06}' | '\u{ff10}'..='\u{ff5a}')
                && c.is_alphanumeric() =>
            {
                to.extend(c.nfkc())
            }
            None => to.push(c),
        }
    }
}

/// In other scripts a mark makes another letter: が is not か, and й is not и.
fn is_accent(mark: char, base: char) -> bool {
    match base {
        // Latin and Greek, then Hebrew and Arabic.
        'A'..='\u{3ff}' | '\u{5d0}'..='\u{6ff}' => base.is_alphabetic(),
        // Cyrillic has only the mark of stress, and the dots of ё that most writers leave out.
        '\u{400}'..='\u{4ff}' => mark == '\u{301}' || mark == '\u{308}' && "еЕ".contains(base),
        // Hindi's dot for borrowed sounds is as often left out.
        _ => mark == '\u{93c}',
    }
}

/// For the letters that Unicode does not take apart.
#[rustfmt::skip]
fn plain_letters(letter: char) -> Option<&'static str> {
    Some(match letter {
        'ß' => "ss", 'ẞ' => "SS", 'æ' => "ae", 'Æ' => "AE", 'œ' => "oe", 'Œ' => "OE",
        'ø' => "o", 'Ø' => "O", 'ł' => "l", 'Ł' => "L", 'đ' => "d", 'Đ' => "D",
        'ħ' => "h", 'Ħ' => "H", 'ı' => "i",
        // This only stretches an Arabic word.
        '\u{640}' => "",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, proptest};
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn case_and_accents_go() {
        for (a, b) in [
            ("Crème", "CRE\u{300}ME"),
            ("İzmir", "izmir"),
            ("KAPI", "kapı"),
            ("STRASSE", "Straße"),
            ("ΚΑΦΕΣ", "καφές"),
            ("Łódź", "lodz"),
            ("зелёный", "ЗЕЛЕНЫЙ"),
            ("مَدْرَسَة", "مدرسة"),
            ("שָׁלוֹם", "שלום"),
            ("ｺﾞｰ", "ゴー"),
            ("हफ़्ते", "हफ्ते"),
            ("\u{1112}\u{1161}\u{11ab}", "한"),
        ] {
            assert_eq!(fold(a), fold(b));
        }
    }

    #[test]
    fn a_mark_that_makes_another_letter_stays() {
        for (a, b) in [("が", "か"), ("कुल", "कल"), ("мой", "мои"), ("น้ำ", "นำ")]
        {
            assert_ne!(fold(a), fold(b));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

        #[test]
        fn both_normal_forms_fold_alike_and_places_lead_back(text in "[ae|éßがйё한कुّب\u{301}\n ]{0,24}") {
            let [whole, apart]: [String; 2] = [text.nfc().collect(), text.nfd().collect()];
            assert_eq!(fold(&whole), fold(&apart));
            assert_eq!(Rewritten::composed(&apart).text, whole);

            let plain = Rewritten::unaccented(&text);
            assert_eq!(has_accents(&text), plain.text != text);
            let bars = |text: &str| Vec::from_iter(text.match_indices('|').map(|it| it.0));
            assert_eq!(Vec::from_iter(bars(&plain.text).into_iter().map(|at| plain.original(at))), bars(&text));
        }
    }
}
