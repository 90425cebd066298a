//! Load for ten minutes, while a plugin is swapped and killed and the wiki is edited.

use std::cell::Cell;
use std::time::{Duration, Instant};

use axum::Json;
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

const CALLERS: usize = 8;

#[derive(Debug, Clone, Copy)]
struct Held {
    /// Resident and anonymous: the rest is files, which the system takes back when it likes.
    kibibytes: usize,
    descriptors: usize,
    children: usize,
}

fn held(server: &Server) -> Held {
    let process = format!("/proc/{}", server.process.id());
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let memory = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))
        .unwrap();
    let tasks = fs::read_dir(format!("{process}/task")).unwrap().flatten();
    let children =
        tasks.map(|task| fs::read_to_string(task.path().join("children")).unwrap_or_default());
    Held {
        kibibytes: memory.trim().trim_end_matches(" kB").parse().unwrap(),
        descriptors: descriptors(server).len(),
        children: children.map(|ids| ids.split_whitespace().count()).sum(),
    }
}

fn median(samples: &[Held], of: fn(&Held) -> usize) -> usize {
    let mut values: Vec<_> = samples.iter().map(of).collect();
    values.sort();
    values[values.len() / 2]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "slow; run `tests/run --full`"]
async fn memory_descriptors_and_children_stay_flat() {
    let seconds = std::env::var("PONTOON_TEST_SOAK_SECONDS").map_or(600, |it| it.parse().unwrap());
    let reply = json!({"choices": [{"finish_reason": "stop", "message": {"content": "At noon [1](#citation-1)."}}]});
    // An `Upstream` would keep every request.
    let model = axum::Router::new()
        .fallback(move |_: axum::body::Bytes| std::future::ready(Json(reply.clone())));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, model).into_future());
    let home = tides();
    home.adapter("model", "openai", json!({"base_url": url, "model": "m"}));
    let plugin = home.plugin(&home.write("moody.py", MOODY));
    let server = home.serve(&["--wiki", "w", "--write"]).await;

    let (end, answered) = (
        Instant::now() + Duration::from_secs(seconds),
        Cell::new(0_u64),
    );
    let callers = (0..CALLERS).map(|_| async {
        while Instant::now() < end {
            assert_has(
                &server.post("/message:send", question()).await.text,
                "At noon",
            );
            answered.set(answered.get() + 1);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    });
    let version =
        async || server.tool("moody_version", json!({})).await["content"][0]["text"].take();
    let upheavals = async {
        let mut samples = Vec::new();
        while Instant::now() < end {
            let round = format!("{:03}", samples.len() + 1);
            fs::write(&plugin, MOODY.replace("\"000\"", &format!("\"{round}\""))).unwrap();
            eventually("the swap", async || version().await == round).await;
            let id = server.tool("moody_act", json!({})).await["content"][0]["text"].take();
            kill_process(
                Pid::from_raw(id.as_str().unwrap().parse().unwrap()).unwrap(),
                Signal::KILL,
            )
            .unwrap();
            eventually("the restart", async || version().await == round).await;

            home.write(
                "w/by-hand.md",
                format!("# By hand\n\nRound {round} of the tide.\n"),
            );
            for (tool, arguments) in [
                (
                    "add_node",
                    json!({"title": format!("Round {round}"), "content": "On [[tides]]."}),
                ),
                ("delete_node", json!({"slug": format!("round-{round}")})),
            ] {
                assert_eq!(server.tool(tool, arguments).await["isError"], false);
            }
            drop(send(&server, post("/message:send", &question())).await);
            tokio::time::sleep(Duration::from_secs(1)).await;
            samples.push(held(&server));
        }
        samples
    };
    let (_, samples) = tokio::join!(join_all(callers), upheavals);

    // The first quarter warms up.
    let quarter = samples.len() / 4;
    let compare = |of| {
        (
            median(&samples[quarter..2 * quarter], of),
            median(&samples[3 * quarter..], of),
        )
    };
    let (memory, files, children) = (
        compare(|it| it.kibibytes),
        compare(|it| it.descriptors),
        compare(|it| it.children),
    );
    println!(
        "{} answers, {} rounds; second and last quarter: KiB {memory:?}, descriptors {files:?}, children {children:?}",
        answered.get(),
        samples.len()
    );
    assert!(
        memory.1 <= memory.0 + memory.0 / 10,
        "memory grew: {memory:?}"
    );
    assert!(files.1 <= files.0 + 2, "descriptors grew: {files:?}");
    assert_eq!(children.0, children.1);
}
