//! The example wiki, and the question that the README asks of it.

use std::sync::LazyLock;

use support::{Value, assert_has, repo};

pub const QUESTION: &str = "When does the ferry stop for fog?";
/// The page that answers it, and some words of the answer.
pub const PAGE: &str = "operations/fog.md";
pub const FACT: &str = "cannot see the white post";

pub fn wiki() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| repo("examples/wiki").display().to_string());
    &PATH
}

/// Asserts that a result's answer quotes the fact, and links to a citation whose lines hold it.
#[track_caller]
pub fn assert_answered(result: &Value) {
    let citations = result["citations"].as_array().unwrap();
    let at = citations
        .iter()
        .position(|citation| citation["path"] == PAGE);
    let at = at.unwrap_or_else(|| panic!("{PAGE} is not cited: {result:#}"));
    let answer = result["answer"].as_str().unwrap();
    assert_has(answer, FACT);
    assert_has(answer, &format!("[{0}](#citation-{0})", at + 1));

    let passage = &citations[at]["passages"][0];
    let line = |key: &str| usize::try_from(passage[key].as_u64().unwrap()).unwrap();
    let page = std::fs::read_to_string(repo("examples/wiki").join(PAGE)).unwrap();
    let lines: Vec<_> = page
        .lines()
        .take(line("endLine"))
        .skip(line("startLine") - 1)
        .collect();
    assert_eq!(
        passage["text"].as_str().unwrap().trim(),
        lines.join("\n").trim()
    );
    assert_has(&lines.join("\n"), FACT);
}
