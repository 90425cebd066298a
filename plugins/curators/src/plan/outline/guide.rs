//! What a model is told about the format.

use super::Language;

/// The part of a system prompt that teaches the format and its rules, ending in an example.
pub(crate) fn guide(language: Language, log_negotiation: bool) -> String {
    let text = language.pick(include_str!("guide.en.md"), include_str!("guide.zh.md"));
    let who = if log_negotiation {
        language.pick("Every parent", "每个父节点")
    } else {
        language.pick(
            "A parent whose table has an item `proposed by children`",
            "考核表里有 `子上报` 项的父节点",
        )
    };
    text.replace("{who}", who)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::outline::Outline;

    #[test]
    fn the_example_is_valid_and_properly_spelled() {
        for language in [Language::English, Language::Chinese] {
            for log in [false, true] {
                let guide = guide(language, log);
                let (_, example) = guide.split_once("```markdown\n").unwrap();
                let (example, _) = example.split_once("```").unwrap();
                let mut outline = Outline::parse(example);
                assert_eq!((outline.nodes(), outline.tables()), (5, 2));
                assert_eq!(outline.violations(log), []);
                // A model would copy a reference, and its wiki would have no such page.
                assert_eq!(outline.references(), [""; 0]);
                outline.translate(language);
                assert_eq!(outline.to_string(), example);
            }
        }
    }

    #[test]
    fn logging_asks_every_parent_for_a_note() {
        for (language, rule) in [
            (Language::English, "Every parent needs a note"),
            (Language::Chinese, "每个父节点必须写协商记录"),
        ] {
            assert!(guide(language, true).contains(rule));
            assert!(!guide(language, false).contains(rule));
            assert!(!guide(language, false).contains("{who}"));
        }
    }
}
