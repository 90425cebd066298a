//! Finds the words of a text.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

/// A longer word, such as a hash or an encoded image, has no parts.
const LONGEST_NAME: usize = 48;

/// What a token is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A word of a script that has spaces.
    Word,
    /// A word inside the one before, as `Retry` is in `maxRetryCount`.
    Part,
    /// The word before and the next, which a hyphen joins. `e-mail` is also written `email`.
    Compound,
    /// One character of a script that has no spaces.
    Character,
    /// Two such characters.
    Pair,
}

/// A piece of text that can be searched for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    /// Its bytes.
    pub range: Range<usize>,
    /// What it is.
    pub kind: Kind,
}

/// Gives `each` every token, in the order in which they start.
pub fn split(text: &str, mut each: impl FnMut(Token)) {
    let mut each = |range, kind| each(Token { range, kind });
    let mut at = 0;
    while let Some(skipped) = token_start(&text[at..]) {
        let start = at + skipped;
        if let Some(length) = plain_word_length(&text.as_bytes()[start..]) {
            at = start + length;
            each(start..at, Kind::Word);
            continue;
        }
        if let Some(end) = character_end(text, start) {
            each(start..end, Kind::Character);
            if let Some(pair_end) = character_end(text, end) {
                each(start..pair_end, Kind::Pair);
            }
            at = end;
            continue;
        }
        let end = start + word_length(&text[start..]);
        let word = &text[start..end];
        at = end + suffix_length(word, &text[end..]);
        each(start..at, Kind::Word);
        // `10-20` is not 1020.
        if let Some(length) = second_half(&text[..start], &text[end..])
            && !word.ends_with(char::is_numeric)
        {
            each(start..end + length, Kind::Compound);
        }
        if at > end && word.len() > 1 {
            each(start..end, Kind::Part);
        }
        parts(word, |it| {
            each(start + it.start..start + it.end, Kind::Part)
        });
    }
}

#[inline]
fn token_start(text: &str) -> Option<usize> {
    let may_start = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let at = text.bytes().position(may_start)?;
    if text.as_bytes()[at].is_ascii() {
        return Some(at);
    }
    Some(at + text[at..].find(|c: char| is_unspaced(c) || c.is_alphanumeric())?)
}

/// Han, kana, Hangul, Thai, Lao, Burmese and Khmer: scripts where spaces do not end every word.
#[inline]
pub fn is_unspaced(c: char) -> bool {
    c >= '\u{e01}'
        && matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3400}'..='\u{4dbf}' | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{323af}' | '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{30fa}'
            | '\u{30fc}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' | '\u{ac00}'..='\u{d7af}'
            | '\u{1100}'..='\u{11ff}' | '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17d3}')
}

/// The end of the character of an unspaced script at `at`, with all that composes with it.
#[inline]
fn character_end(text: &str, at: usize) -> Option<usize> {
    let rest = text[at..].strip_prefix(is_unspaced)?;
    let composes = |c| {
        matches!(
            c,
            '\u{1160}'..='\u{11ff}' | '\u{3099}' | '\u{309a}' | '\u{ff9e}' | '\u{ff9f}'
        )
    };
    Some(text.len() - rest.trim_start_matches(composes).len())
}

/// Of a word as most are in English prose: it has no parts, and nothing joins it to what follows.
#[inline]
fn plain_word_length(text: &[u8]) -> Option<usize> {
    let rest = text
        .split_first()
        .filter(|it| it.0.is_ascii_alphabetic())?
        .1;
    let end = rest.iter().position(|it| !it.is_ascii_lowercase())?;
    matches!(rest[end], b' ' | b'\n' | b'.' | b',').then_some(1 + end)
}

#[inline]
fn word_length(text: &str) -> usize {
    let is_end = |byte: u8| !byte.is_ascii_alphanumeric();
    let ascii = text.bytes().position(is_end).unwrap_or(text.len());
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    let ends = |c: char| is_unspaced(c) || !(c.is_alphanumeric() || is_combining_mark(c));
    ascii + text[ascii..].find(ends).unwrap_or(text.len() - ascii)
}

/// Of a hyphen and the word after it. A longer chain is a name such as a file's, and no compound.
#[inline]
fn second_half(before: &str, rest: &str) -> Option<usize> {
    let next = rest.strip_prefix('-')?;
    let length = word_length(next);
    let is_chain = before.ends_with('-') || next[length..].starts_with('-');
    (length > 0 && !is_chain).then_some(1 + length)
}

/// Of the signs that end such names as `C++` and `F#`. In `Page#Heading` the sign only divides.
#[inline]
fn suffix_length(word: &str, rest: &str) -> usize {
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic();
    match (word.as_bytes(), rest.as_bytes()) {
        ([.., last], [b'+', b'+', ..]) if is_letter(last) => 2,
        ([only], [b'#', after @ ..])
            if is_letter(only) && !after.first().is_some_and(is_letter) =>
        {
            1
        }
        _ => 0,
    }
}

/// The words of a name such as `HTTPServer` or `utf8`, if it has several.
fn parts(word: &str, mut each: impl FnMut(Range<usize>)) {
    let bytes = word.as_bytes();
    if bytes[1..].iter().all(u8::is_ascii_lowercase) || bytes.len() > LONGEST_NAME {
        return;
    }
    let starts_part = |&at: &usize| match (bytes[at - 1], bytes[at], &bytes[at + 1..]) {
        (b'a'..=b'z', b'A'..=b'Z', _) => true,
        // It takes two small letters, since `URLs` is one word.
        (b'A'..=b'Z', b'A'..=b'Z', [b'a'..=b'z', b'a'..=b'z', ..]) => true,
        (b'0'..=b'9', letter, _) | (letter, b'0'..=b'9', _) => letter.is_ascii_alphabetic(),
        _ => false,
    };
    let cuts = (1..bytes.len()).filter(starts_part);
    // What falls into many small pieces is a hash, and no name.
    if !(1..=2 + bytes.len() / 6).contains(&cuts.clone().count()) {
        return;
    }
    // `B12` is one word.
    if cuts.clone().eq([1]) && bytes[1].is_ascii_digit() {
        return;
    }
    let mut start = 0;
    for end in cuts.chain([bytes.len()]) {
        // A lone letter would pass for a word, and `Objective2C` is not about C.
        if end - start > 1 || bytes[start].is_ascii_digit() {
            each(start..end);
        }
        start = end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_in_code_are_words_and_have_parts() {
        for (text, expected) in [
            ("C, C#, C++17.", "C C# C++ 17"),
            ("[[A#Top]] Notepad++", "A Top Notepad++ Notepad"),
            ("maxRetryCount", "maxRetryCount max Retry Count"),
            (
                "HTTPServer URLs utf8",
                "HTTPServer HTTP Server URLs utf8 utf 8",
            ),
            ("e-mail 10-20 a-b-c", "e e-mail mail 10 20 a b c"),
            ("3fa9c0d17be2", "3fa9c0d17be2"),
            ("用ROS训练", "用 ROS 训 训练 练"),
        ] {
            let mut tokens = Vec::new();
            split(text, |token| tokens.push(&text[token.range]));
            assert_eq!(tokens.join(" "), expected);
        }
    }
}
