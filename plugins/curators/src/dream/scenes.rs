//! Seeded walks through the graph.

use std::collections::{BTreeSet, HashMap};

use pontoon_wiki_api::EdgeInfo;
use serde::Serialize;

use super::material::Candidate;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Scene {
    pub nodes: Vec<String>,
    pub hops: Vec<Hop>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(super) struct Hop {
    from: String,
    pub to: String,
    /// `edge`, `teleport`, or `dead-end` where an edge was wanted and none was left.
    pub via: &'static str,
}

/// The mulberry32 generator.
struct Dice(u32);

impl Dice {
    fn new(seed: &str) -> Self {
        Self(seed.bytes().fold(0, |hash: u32, byte| {
            hash.wrapping_mul(31).wrapping_add(byte.into())
        }))
    }

    /// In `0..1`.
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x6d2b_79f5);
        let mut mixed = (self.0 ^ (self.0 >> 15)).wrapping_mul(self.0 | 1);
        mixed ^= mixed.wrapping_add((mixed ^ (mixed >> 7)).wrapping_mul(mixed | 61));
        f64::from(mixed ^ (mixed >> 14)) / 2_f64.powi(32)
    }

    fn below(&mut self, count: usize) -> usize {
        (self.roll() * count as f64) as usize
    }

    /// One of the pages that are not `taken`, by weight.
    fn pick<'a>(&mut self, pages: &[(&'a str, f64)], taken: &[&str]) -> Option<&'a str> {
        let mut left = pages.iter().filter(|(slug, _)| !taken.contains(slug));
        let mut mark = self.roll() * left.clone().map(|(_, weight)| weight).sum::<f64>();
        let last = left.clone().next_back();
        let found = left.find(|(_, weight)| {
            mark -= weight;
            mark < 0.0
        });
        found.or(last).map(|(slug, _)| *slug)
    }
}

pub(super) fn draw(
    pages: &[Candidate],
    edges: &[EdgeInfo],
    certainty: f64,
    seed: &str,
) -> Vec<Scene> {
    let floor = 0.05 * (2.0 - certainty);
    let pages: Vec<_> = pages
        .iter()
        .map(|it| (it.slug.as_str(), it.salience.max(floor)))
        .collect();
    let mut neighbours = HashMap::<&str, BTreeSet<&str>>::new();
    for EdgeInfo { source, target, .. } in edges {
        neighbours.entry(source).or_default().insert(target);
        neighbours.entry(target).or_default().insert(source);
    }
    let (mut dice, mut starts, mut scenes) = (Dice::new(seed), Vec::new(), Vec::new());
    for _ in 0..(8.0 - 3.0 * certainty).round() as usize {
        let Some(mut here) = dice.pick(&pages, &starts) else {
            break;
        };
        starts.push(here);
        let (mut walked, mut hops) = (vec![here], Vec::new());
        for _ in 0..2 + dice.below(3) {
            let wants_edge = dice.roll() < 0.4 + 0.5 * certainty;
            let near: Vec<_> = neighbours
                .get(here)
                .into_iter()
                .flatten()
                .filter(|it| !walked.contains(it))
                .collect();
            let (next, via) = match (wants_edge, near.is_empty()) {
                (true, false) => (Some(*near[dice.below(near.len())]), "edge"),
                (true, true) => (dice.pick(&pages, &walked), "dead-end"),
                (false, _) => (dice.pick(&pages, &walked), "teleport"),
            };
            let Some(next) = next else { break };
            hops.push(Hop {
                from: here.into(),
                to: next.into(),
                via,
            });
            walked.push(next);
            here = next;
        }
        scenes.push(Scene {
            nodes: walked.into_iter().map(str::to_owned).collect(),
            hops,
        });
    }
    scenes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_generator_is_mulberry32() {
        let mut dice = Dice::new("20260811");
        assert_eq!(dice.0, 2374487594);
        assert_eq!(
            [dice.roll(), dice.roll()],
            [0.928204387659207, 0.9051312580704689]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn scenes_are_true_walks_from_distinct_starts(
            saliences in prop::collection::vec(0.0..1.0_f64, 0..14),
            pairs in prop::collection::vec((0..14_usize, 0..14_usize), 0..30),
            certainty in 0.0..=1.0_f64,
            seed in "20[0-9]{6}",
        ) {
            let count = saliences.len();
            let page = |(at, salience): (usize, f64)| Candidate { slug: at.to_string(), salience, ..Candidate::default() };
            let pages: Vec<_> = saliences.into_iter().enumerate().map(page).collect();
            let edge = |(a, b): &(usize, usize)| {
                let mut edge = EdgeInfo::default();
                (edge.source, edge.target) = (a.to_string(), b.to_string());
                edge
            };
            let edges: Vec<_> = pairs.iter().filter(|(a, b)| *a.max(b) < count).map(edge).collect();

            let scenes = draw(&pages, &edges, certainty, &seed);
            prop_assert_eq!(&scenes, &draw(&pages, &edges, certainty, &seed));
            let starts: BTreeSet<_> = scenes.iter().map(|it| &it.nodes[0]).collect();
            prop_assert_eq!(starts.len(), ((8.0 - 3.0 * certainty).round() as usize).min(count));
            prop_assert_eq!(starts.len(), scenes.len());
            for scene in &scenes {
                prop_assert!((2.min(count - 1)..=4).contains(&scene.hops.len()));
                prop_assert_eq!(scene.nodes.iter().collect::<BTreeSet<_>>().len(), scene.hops.len() + 1);
                for hop in scene.hops.iter().filter(|hop| hop.via == "edge") {
                    let ends = BTreeSet::from([&hop.from, &hop.to]);
                    prop_assert!(edges.iter().any(|it| BTreeSet::from([&it.source, &it.target]) == ends));
                }
            }
        }
    }
}
