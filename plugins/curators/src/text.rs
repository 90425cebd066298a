//! Small jobs on text and dates.

use jiff::civil::Date;
pub(crate) use pontoon_wiki_api::text::{head, one_line, shortened};

/// A date, or the date of a timestamp.
pub(crate) fn date(text: &str) -> Option<Date> {
    let (day, time) = text.trim().split_at_checked(10)?;
    let is_plain = day.bytes().filter(|byte| *byte == b'-').count() == 2;
    day.parse()
        .ok()
        .filter(|_| is_plain && (time.is_empty() || time.starts_with(['T', ' '])))
}

/// Someone else's text, between tags that it cannot close.
pub(crate) fn fenced(tag: &str, text: &str) -> String {
    let text = text.replace(&format!("</{tag}"), &format!("<\\/{tag}"));
    format!("<{tag}>\n{}\n</{tag}>", text.trim_matches('\n'))
}

pub(crate) fn plural(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Whether a character is of a script that puts no spaces between words.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17d3}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}
