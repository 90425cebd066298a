mod format;
mod properties;
mod rules;

use super::{Language, Outline};

const ENGLISH: &str = include_str!("../../../../tests/plans/english.md");
const CHINESE: &str = include_str!("../../../../tests/plans/chinese.md");

fn translated(text: &str, language: Language) -> String {
    let mut outline = Outline::parse(text);
    outline.translate(language);
    outline.to_string()
}
