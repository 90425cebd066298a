//! Small jobs on text and dates.

pub(crate) use pontoon_wiki_api::text::{head, one_line, plural, shortened};
pub(crate) use pontoon_wiki_core::{date, is_unspaced};

/// Someone else's text, between tags that it cannot close.
pub(crate) fn fenced(tag: &str, text: &str) -> String {
    let text = text.replace(&format!("</{tag}"), &format!("<\\/{tag}"));
    format!("<{tag}>\n{}\n</{tag}>", text.trim_matches('\n'))
}
