use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{CHINESE, ENGLISH, translated};
use crate::plan::outline::Language::{Chinese, English};
use crate::plan::outline::Outline;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The format's syntax, thrown together.
fn scraps(most: usize) -> impl Strategy<Value = String> {
    let pieces = "\n¦\r\n¦\r¦\u{feff}¦ ¦\u{3000}¦\n# ¦\n## ¦\n#### ¦---\n¦\n```¦`¦<!--¦-->¦**¦__¦>¦:¦：¦|¦｜¦\
        \n> Goal:¦\n> **角色¦\n> Quota: ¦\n>配额：¦\n> 考核¦\n> Assessment |¦\n> **Assessment:¦\
        \n> Criterion |¦\n> 考核项｜a｜20｜¦\n> 协商：¦Total¦总分¦父层定¦children¦\
        100¦２¦.¦,¦，¦;¦$¦万¦ days¦(¦)¦@¦[[¦]]¦\\¦茶¦a";
    let piece = select(pieces.split('¦').collect::<Vec<_>>());
    prop::collection::vec(piece, 0..most).prop_map(|pieces| pieces.concat())
}

/// A valid plan, with a few stretches replaced by scraps.
fn damaged() -> impl Strategy<Value = String> {
    let edits = prop::collection::vec((any::<Index>(), 0..40_usize, scraps(4)), 1..8);
    (select(vec![ENGLISH, CHINESE]), edits).prop_map(|(plan, edits)| {
        let mut chars: Vec<_> = plan.chars().collect();
        for (at, length, scrap) in edits {
            let start = at.index(chars.len());
            chars.splice(start..chars.len().min(start + length), scrap.chars());
        }
        chars.into_iter().collect()
    })
}

fn holds(text: &str) -> Result<(), TestCaseError> {
    let outline = Outline::parse(text);
    prop_assert_eq!(outline.to_string(), text);
    let lines = 1..=text.lines().count().max(1);
    prop_assert!(
        outline
            .violations(true)
            .iter()
            .all(|it| lines.contains(&it.line))
    );
    prop_assert!(outline.references().iter().all(|it| text.contains(it)));

    let english = translated(text, English);
    prop_assert_eq!(
        &translated(&translated(&english, Chinese), English),
        &english
    );
    let meaning = |outline: &Outline| {
        let found = outline.violations(true);
        let found: Vec<_> = found.iter().map(|it| (it.rule, it.line)).collect();
        (outline.nodes(), outline.tables(), found)
    };
    prop_assert_eq!(meaning(&Outline::parse(&english)), meaning(&outline));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_text_survives(chars in prop::collection::vec(any::<char>(), 0..80)) {
        holds(&String::from_iter(chars))?;
    }

    #[test]
    fn jumbled_syntax_survives(text in scraps(60)) {
        holds(&format!("# A\n{text}"))?;
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_damaged_plan_survives(text in damaged()) {
        holds(&text)?;
    }
}
