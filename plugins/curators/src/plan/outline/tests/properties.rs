use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{CHINESE, ENGLISH};
use crate::plan::outline::fuzz::fuzz_plan;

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

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn any_text_survives(chars in prop::collection::vec(any::<char>(), 0..80)) {
        fuzz_plan(&String::from_iter(chars));
    }

    #[test]
    fn jumbled_syntax_survives(text in scraps(60)) {
        fuzz_plan(&format!("# A\n{text}"));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_damaged_plan_survives(text in damaged()) {
        fuzz_plan(&text);
    }
}
