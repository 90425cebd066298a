//! What must hold for any text that is read as a plan. `tests/fuzz/run.py` and the property tests try it.

use super::Language::{Chinese, English};
use super::{Language, Outline};

pub(super) fn translated(text: &str, language: Language) -> String {
    let mut outline = Outline::parse(text);
    outline.translate(language);
    outline.to_string()
}

/// It is written back byte for byte, and means the same in either language.
pub fn fuzz_plan(text: &str) {
    let outline = Outline::parse(text);
    assert_eq!(outline.to_string(), text);
    let (lines, violations) = (1..=text.lines().count().max(1), outline.violations(true));
    assert!(violations.iter().all(|it| lines.contains(&it.line)));
    assert!(outline.references().iter().all(|it| text.contains(it)));

    let english = translated(text, English);
    assert_eq!(translated(&translated(&english, Chinese), English), english);
    let meaning = |outline: &Outline| {
        let found = outline.violations(true);
        let found: Vec<_> = found.iter().map(|it| (it.rule, it.line)).collect();
        (outline.nodes(), outline.tables(), found)
    };
    assert_eq!(meaning(&Outline::parse(&english)), meaning(&outline));
}
