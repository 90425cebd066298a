//! The `@` references, which name pages of the wiki.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Content, Outline, pattern};

/// A reference, or something that hides one. A URL stops at Chinese punctuation, since no space
/// follows it there.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \\. | <!--.*?--> | \]\([^)\s]*\)
        | (?:[A-Za-z]://|www\.) [^\s<>|｜，。；、）]*
        | (?<ticks>`+)
        | [@＠] \[\[ (?<delimited>[^\[\]]*) \]\]
        | [@＠] (?<bare>[\p{L}\p{N}]+ (?:[\p{L}\p{N}\p{M}_/-] | \.[A-Za-z0-9])*)",
    )
});

static DOMAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z0-9-]+\.[A-Za-z0-9]"));

impl Outline {
    /// The names after `@`, in order. Of those that differ only in case, the first stands for all.
    pub(crate) fn references(&self) -> Vec<String> {
        self.lines()
            .filter(|line| !matches!(line.content, Content::Verbatim(_)))
            .flat_map(|line| in_line(&line.content.to_string()))
            .unique_by(|name| name.to_lowercase())
            .collect()
    }
}

fn in_line(line: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut at = 0;
    while let Some(found) = TOKEN.captures_at(line, at) {
        let whole = found.get_match();
        at = whole.end();
        if let Some(ticks) = found.name("ticks") {
            at += code_length(&line[at..], ticks.len()).unwrap_or(0);
        } else if let Some(inside) = found.name("delimited") {
            let page = inside.as_str().split(['|', '#']).next();
            names.extend(page.map(str::trim).filter(|it| !it.is_empty()));
        } else if let Some(bare) = found.name("bare") {
            let name = bare.as_str().trim_end_matches(['-', '_', '/']);
            let price = name.chars().all(|c| c.is_ascii_digit() || c == '.');
            if !price && !is_address(&line[..whole.start()], name) {
                names.push(name);
            }
        }
    }
    names.into_iter().map(str::to_owned).collect()
}

/// How far inline code runs, to the end of the next run of exactly as many backticks.
fn code_length(text: &str, ticks: usize) -> Option<usize> {
    let mut at = 0;
    loop {
        let start = at + text[at..].find('`')?;
        at = text.len() - text[start..].trim_start_matches('`').len();
        if at - start == ticks {
            return Some(at);
        }
    }
}

/// Chinese puts no space before a reference, so there only a domain gives an address away.
fn is_address(before: &str, name: &str) -> bool {
    let attached = before.ends_with(|c: char| c.is_alphanumeric() || "_-+".contains(c));
    before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || attached && DOMAIN.is_match(name) && !name.ends_with(".md")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_ends_at_a_space_or_punctuation() {
        for (text, expected) in [
            ("See @green-tea.", &["green-tea"][..]),
            (
                "(@drinks/tea), _@pot_ and @cup's",
                &["drinks/tea", "pot", "cup"],
            ),
            (
                "@node.js, @tea.md, @2030-01-02",
                &["node.js", "tea.md", "2030-01-02"],
            ),
            ("参见@绿茶，以及＠llm-应用。", &["绿茶", "llm-应用"]),
            ("按@[[绿茶]]的做法", &["绿茶"]),
            (
                "@[[ Green Tea |it]] @[[Pot#Care]] @[[]]",
                &["Green Tea", "Pot"],
            ),
            ("@चाय", &["चाय"]),
            ("https://example.com，见@绿茶", &["绿茶"]),
            ("A stray ` before @tea", &["tea"]),
            ("# @b\n> Goal: @a @B\n## c\n@[[a]] @c", &["b", "a", "c"]),
        ] {
            assert_eq!(Outline::parse(text).references(), expected, "{text}");
        }
    }

    #[test]
    fn addresses_urls_and_code_hold_none() {
        for text in [
            "desk@example.com, root@localhost, 前台@example.com, a_@example.com",
            "https://example.com/@tea www.example.com/?u=@tea [a](/@tea)",
            "`@tea` and ``a ` @pot``",
            "```\n@tea\n```",
            "> ~~~\n> @tea\n> ~~~",
            "---\ntitle: '@tea'\n---\n",
            "<!-- @tea -->\n<!--\n@pot\n-->",
            r"\@tea, 3 @ $5, 3 @4.50",
        ] {
            assert_eq!(Outline::parse(text).references(), [""; 0], "{text}");
        }
    }
}
