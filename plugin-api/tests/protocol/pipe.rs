//! What holds on the pipe whatever the other end sends.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use futures_util::FutureExt;
use pontoon_plugin_api::Host;
use pontoon_plugin_api::pipe::{FRAME_LIMIT, Link, loopback};
use pontoon_plugin_api::prelude::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{Sdk, sample, transcript, within};

/// How far the reference says that a sender may be ahead.
const WINDOW: u32 = 64;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn run<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.unwrap().block_on(within(future))
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let below = fields.flat_map(|(key, value)| pointers(value, &format!("{at}/{key}")));
    below.chain([at.to_owned()]).collect()
}

/// Noise, and real frames that are whole, cut short or hold one wrong value.
fn lines() -> impl Strategy<Value = Vec<String>> {
    let mut frames: Vec<_> = transcript::recorded()
        .into_iter()
        .map(|(_, it)| it)
        .collect();
    frames.push(json!({"method": "$/credit", "params": {"id": 1, "events": u32::MAX}}));
    let odd = json!([
        null,
        true,
        0,
        1,
        -1,
        0.5,
        1e300,
        u64::MAX,
        "",
        "1",
        "\u{0}",
        [],
        [[]],
        {}
    ]);
    let odd = select(odd.as_array().unwrap().clone());
    let bent = (select(frames.clone()), any::<Index>(), odd).prop_map(|(mut frame, at, odd)| {
        let pointers = pointers(&frame, "");
        *frame.pointer_mut(at.get::<String>(&pointers)).unwrap() = odd;
        frame.to_string()
    });
    let whole = select(frames).prop_map(|frame| frame.to_string());
    let cut = (whole.clone(), any::<Index>())
        .prop_map(|(line, at)| line[..at.index(line.len())].to_owned());
    let deep = Just(format!(r#"{{"id":1,"result":{}"#, "[".repeat(10_000)));
    prop::collection::vec(
        prop_oneof![8 => bent, 3 => whole, 2 => cut, 2 => ".*", 1 => deep],
        0..60,
    )
}

/// Emits as many events as the prompt says, and counts those that it got rid of.
struct Counter(Arc<AtomicU32>);

#[async_trait]
impl Agent for Counter {
    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        for number in 0..task.prompt.parse::<u32>().unwrap() {
            cx.emit(Event::text(number.to_string())).await;
            self.0.fetch_add(1, SeqCst);
        }
        Ok(Outcome::new("done"))
    }
}

/// Calls back on the terms that its prompt gives.
struct Climber;

#[async_trait]
impl Agent for Climber {
    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        let cx = cx
            .clone()
            .with_call(|call| *call = serde_json::from_str(&task.prompt).unwrap());
        Ok(Outcome::new(cx.complete(Completion::default()).await?.text))
    }
}

/// Answers with the terms on which it was called.
struct Mirror;

#[async_trait]
impl Host for Mirror {
    async fn complete(&self, cx: &Context, _: Completion) -> Result<Reply> {
        Ok(Reply::new(json!(**cx).to_string()))
    }
}

async fn behind_a_pipe(agent: impl Agent) -> Arc<dyn Agent> {
    let link = loopback(Plugin::new("it", "1").agent(agent));
    let plugin = link.handshake(FRAME_LIMIT).await.unwrap();
    let adapter = plugin.open("it", Object::new(), Setup::default()).await;
    adapter.unwrap().agent.unwrap()
}

fn terms([write, drafts, agents, dry_run]: [bool; 4]) -> Call {
    let rights = Rights::new().write(write).drafts(drafts).agents(agents);
    Call::new().rights(rights).dry_run(dry_run)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn no_lines_stop_a_plugin_from_serving(lines in lines()) {
        run(async {
            let mut sdk = Sdk::serve(sample::plugin);
            let recorded = transcript::recorded();
            let mut ask = async |noise: &[String], at: usize, id: u32| {
                noise.iter().for_each(|line| sdk.send(line));
                let mut request = recorded[at].1.clone();
                request["id"] = id.into();
                sdk.send(request);
                loop {
                    let frame = sdk.next().await;
                    if frame["id"] == id && frame.get("method").is_none() {
                        return frame;
                    }
                }
            };
            // An instance is open while the noise arrives, so that it reaches the adapters.
            ask(&[], 2, 1000).await;
            ask(&lines, 0, 1001).await;
            ask(&[], 2, 1002).await;
            assert_eq!(ask(&[], 4, 1003).await["result"]["hits"][0]["id"], "tides");
        });
    }

    #[test]
    fn no_lines_stop_the_host_from_calling(lines in lines()) {
        run(async {
            let link = Link::new(drop, drop);
            let (peer, params) = (link.peer(), json!({}));
            let cx = Context::new(Call::new()).with_host(Arc::new(Mirror));
            // Calls are pending under the ids that the lines name.
            let mut calls: Vec<_> =
                (0..30).map(|_| Box::pin(peer.request::<Value>("it", &params, Some(&cx)))).collect();
            for call in &mut calls {
                assert!(call.now_or_never().is_none());
            }
            for line in &lines {
                peer.receive(line);
                tokio::task::yield_now().await;
            }
            for id in 1..=30 {
                peer.receive(&json!({"id": id, "result": "mine"}).to_string());
            }
            let ended = futures_util::future::join_all(calls).await;
            assert_eq!(ended[29], Ok(json!("mine")));
        });
    }

    #[test]
    fn a_callback_cannot_widen_its_rights(held: [bool; 4], asked: [bool; 4]) {
        let own = |call: Call| call.caller("guest").run_id("run").depth(2);
        let claimed = terms(asked).caller("owner").run_id("other").endpoint(Endpoint::new("mcp", "x"));
        let outcome = run(async {
            let cx = Context::new(own(terms(held))).with_host(Arc::new(Mirror));
            let task = Task::new(json!(claimed).to_string());
            behind_a_pipe(Climber).await.run(&cx, task).await.unwrap()
        });
        let both = |at: usize| held[at] && asked[at];
        let granted: Call = serde_json::from_str(&outcome.answer).unwrap();
        prop_assert_eq!(granted, own(terms([both(0), both(1), both(2), held[3] || asked[3]])));
    }

    #[test]
    fn a_callback_cannot_lift_its_limits(held: (Option<[bool; 2]>, bool), asked: (Option<[bool; 2]>, bool)) {
        let limited = |(names, is_barred): (Option<[bool; 2]>, bool)| {
            let pick = |has: [bool; 2]| (0..2).filter(|at| has[*at]).map(|at| at.to_string()).collect::<Vec<_>>();
            let rights = Rights::new().only_sources(names.map(pick)).only_agents(names.map(pick));
            Call::new().rights(rights.no_questions(is_barred).no_inline_sources(is_barred).read_only_agents(is_barred))
        };
        let outcome = run(async {
            let cx = Context::new(limited(held)).with_host(Arc::new(Mirror));
            let task = Task::new(json!(limited(asked)).to_string());
            behind_a_pipe(Climber).await.run(&cx, task).await.unwrap()
        });
        let names = match (held.0, asked.0) {
            (Some(held), Some(asked)) => Some([held[0] && asked[0], held[1] && asked[1]]),
            (held, asked) => held.or(asked),
        };
        let granted: Call = serde_json::from_str(&outcome.answer).unwrap();
        prop_assert_eq!(granted, limited((names, held.1 || asked.1)));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn events_come_in_order_before_the_result_and_wait_for_their_consumer(
        count in 2000..5000_u32,
        pause_every in 50..500_u32,
    ) {
        run(async {
            let sent = Arc::new(AtomicU32::new(0));
            let agent = behind_a_pipe(Counter(sent.clone())).await;
            let (sink, mut events) = mpsc::channel(1);
            let cx = Context::new(Call::new()).with_sink(Arc::new(sink));
            let call = tokio::spawn(async move { agent.run(&cx, Task::new(count.to_string())).await });
            let mut furthest_ahead = 0;
            for number in 0..count {
                if number % pause_every == 0 {
                    // On one thread, this lets the sender run until something stops it.
                    for _ in 0..200 {
                        tokio::task::yield_now().await;
                    }
                }
                furthest_ahead = furthest_ahead.max(sent.load(SeqCst) - number);
                // The channel itself holds one event.
                assert!(!call.is_finished() || number == count - 1);
                assert_eq!(events.recv().await, Some(Event::text(number.to_string())));
            }
            assert!((WINDOW..=WINDOW + 1).contains(&furthest_ahead), "{furthest_ahead}");
            assert_eq!(call.await.unwrap().unwrap().answer, "done");
        });
    }
}
