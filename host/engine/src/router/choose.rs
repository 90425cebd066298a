//! The choice itself: pure, with chance as an argument.

use std::borrow::Cow;
use std::time::Duration;

use super::health::Admission;
use super::{PassedOver, RouteRequest, Strategy, limit_in_words};

pub(super) struct Candidate<'a> {
    pub name: &'a str,
    pub weight: u32,
    pub capabilities: Cow<'a, [String]>,
    /// Its price or its latency, for the strategy that goes by one.
    pub measure: Option<f64>,
    pub admission: Admission,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Indexes of the candidates to try, in turn.
    pub order: Vec<usize>,
    pub passed_over: Vec<PassedOver>,
    /// Every suitable candidate is ejected, and they are tried all the same.
    pub last_resort: bool,
    /// The shortest wait that a passed-over candidate asked for.
    pub retry_after: Option<Duration>,
}

/// `draw` gives numbers in `0..1`.
pub(super) fn plan(
    candidates: &[Candidate<'_>],
    request: &RouteRequest,
    strategy: Strategy,
    mut draw: impl FnMut() -> f64,
) -> Plan {
    let mut plan = Plan::default();
    let mut pass = |at: usize, reason| {
        plan.passed_over.push(PassedOver {
            name: candidates[at].name.into(),
            reason,
        });
    };
    let (mut order, mut ejected, mut waits) = (Vec::new(), Vec::new(), Vec::new());
    for (at, candidate) in candidates.iter().enumerate() {
        if request
            .named
            .as_ref()
            .is_some_and(|named| named != candidate.name)
        {
            continue;
        }
        match (unsuitable(candidate, request), candidate.admission) {
            (Some(reason), _) => pass(at, reason),
            (None, Admission::Wait(left)) => {
                waits.push(left);
                pass(
                    at,
                    format!(
                        "it asked to be left alone for {} s more",
                        whole_seconds(left)
                    ),
                );
            }
            (None, Admission::Refuse(left)) => {
                let seconds = whole_seconds(left);
                ejected.push((
                    at,
                    format!("ejected after repeated failures; next trial in {seconds} s"),
                ));
            }
            (None, Admission::Limited(left)) => ejected.push((at, limit_in_words(left))),
            (None, Admission::Admit | Admission::Trial) => order.push(at),
        }
    }
    // A call that may fail is better than one that is sure to.
    let last_resort = order.is_empty() && !ejected.is_empty();
    for (at, reason) in ejected {
        if last_resort {
            order.push(at);
        } else {
            pass(at, reason);
        }
    }

    // Sorting by an exponential draw over the weight samples in proportion, without replacement.
    let mut keyed: Vec<_> = order
        .into_iter()
        .map(|at| {
            let Candidate {
                weight, measure, ..
            } = candidates[at];
            let key = match (strategy, f64::from(weight)) {
                (_, 0.0) => f64::INFINITY,
                (Strategy::Weighted, weight) => -(1.0 - draw()).ln() / weight,
                (Strategy::Auto | Strategy::Manual, weight) => -weight,
                (Strategy::Cheapest, _) => measure.unwrap_or(f64::MAX),
                // One that has not been timed goes first, or it never would be.
                (Strategy::Fastest, _) => measure.unwrap_or(-1.0),
            };
            (key, at)
        })
        .collect();
    let weight = |at: usize| candidates[at].weight;
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0).then(weight(b.1).cmp(&weight(a.1))));
    if let Some(preferred) = request.prefers {
        let lacks = |at: usize| candidates[at].capabilities.iter().all(|it| it != preferred);
        keyed.sort_by_key(|&(_, at)| (weight(at) == 0, lacks(at)));
    }
    let order = keyed.into_iter().map(|(_, at)| at).collect();
    Plan {
        order,
        last_resort,
        retry_after: waits.into_iter().min(),
        ..plan
    }
}

fn unsuitable(candidate: &Candidate<'_>, request: &RouteRequest) -> Option<String> {
    if request.exclude.iter().any(|name| name == candidate.name) {
        return Some("excluded by the request".into());
    }
    let lacking = request
        .needs
        .iter()
        .find(|need| !candidate.capabilities.contains(need))?;
    Some(format!("it lacks the capability `{lacking}`"))
}

fn whole_seconds(length: Duration) -> u64 {
    length.as_secs() + u64::from(length.subsec_nanos() > 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, any, prop, proptest};
    use proptest::test_runner::RngSeed;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

    fn healthy(weights: &[u32]) -> Vec<Candidate<'static>> {
        let candidate = |(name, weight): (_, &u32)| Candidate {
            name,
            weight: *weight,
            capabilities: Cow::default(),
            measure: None,
            admission: Admission::Admit,
        };
        NAMES.into_iter().zip(weights).map(candidate).collect()
    }

    #[test]
    fn weighted_shares_follow_the_weights() {
        let (candidates, mut rng) = (healthy(&[100, 90, 80]), StdRng::seed_from_u64(1));
        let mut wins = [0.0_f64; 3];
        for _ in 0..100_000 {
            let plan = plan(
                &candidates,
                &RouteRequest::default(),
                Strategy::Weighted,
                || rng.random(),
            );
            wins[plan.order[0]] += 1.0;
        }
        for (won, weight) in wins.into_iter().zip([100.0, 90.0, 80.0]) {
            assert!((won / 100_000.0 - weight / 270.0).abs() < 0.01, "{wins:?}");
        }
    }

    #[test]
    fn auto_takes_the_highest_weight_and_weight_zero_is_a_standby() {
        for strategy in [Strategy::Auto, Strategy::Weighted] {
            let plan = plan(
                &healthy(&[0, 5, 9]),
                &RouteRequest::default(),
                strategy,
                || 0.5,
            );
            assert_eq!(plan.order, [2, 1, 0]);
        }
    }

    #[test]
    fn an_unknown_price_comes_last_and_an_unknown_latency_first() {
        let mut candidates = healthy(&[0, 9, 1, 1, 2]);
        for (candidate, measure) in
            candidates
                .iter_mut()
                .zip([Some(0.0), None, Some(1.0), Some(5.0), Some(5.0)])
        {
            candidate.measure = measure;
        }
        let order = |strategy| plan(&candidates, &RouteRequest::default(), strategy, || 0.5).order;
        assert_eq!(order(Strategy::Cheapest), [2, 4, 3, 1, 0]);
        assert_eq!(order(Strategy::Fastest), [1, 2, 4, 3, 0]);
    }

    #[test]
    fn an_ejected_adapter_is_tried_only_when_nobody_else_can_be() {
        let mut candidates = healthy(&[9, 1]);
        candidates[0].admission = Admission::Refuse(Duration::from_secs(4));
        assert_eq!(
            plan(
                &candidates,
                &RouteRequest::default(),
                Strategy::Auto,
                || 0.0
            )
            .order,
            [1]
        );
        candidates[1].admission = Admission::Wait(Duration::from_secs(7));
        let last = plan(
            &candidates,
            &RouteRequest::default(),
            Strategy::Auto,
            || 0.0,
        );
        assert_eq!((last.order, last.last_resort), (vec![0], true));
        assert_eq!(last.retry_after, Some(Duration::from_secs(7)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn everyone_is_tried_or_explained_and_a_named_one_is_never_replaced(
            pool in prop::collection::vec((0..200_u32, 0..4_usize, any::<bool>()), 1..6),
            named in prop::option::of(0..6_usize),
            seed: u64,
        ) {
            let review = ["review".to_owned()];
            let second = Duration::from_secs(1);
            let admissions = [Admission::Admit, Admission::Trial, Admission::Refuse(second), Admission::Wait(second)];
            let candidates: Vec<_> = pool.iter().zip(NAMES).map(|(&(weight, admission, able), name)| Candidate {
                name, weight, capabilities: review[..usize::from(able)].into(), measure: None, admission: admissions[admission],
            }).collect();
            let request = RouteRequest { named: named.map(|at| NAMES[at].into()), needs: review.to_vec(), ..RouteRequest::default() };
            let mut rng = StdRng::seed_from_u64(seed);
            let plan = plan(&candidates, &request, Strategy::Weighted, || rng.random());

            assert!(plan.order.iter().all(|&at| pool[at].2 && pool[at].1 != 3));
            match named {
                Some(named) => assert!(plan.order.iter().all(|&at| at == named)),
                None => assert_eq!(plan.order.len() + plan.passed_over.len(), pool.len()),
            }
        }
    }
}
