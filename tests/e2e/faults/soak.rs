//! Load for ten minutes, on a server and on a shared MCP host. Meanwhile a confined plugin is swapped
//! and killed, an MCP server is killed, clients come and go, and the wiki is edited.

use std::cell::Cell;
use std::time::{Duration, Instant};

use axum::Json;
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::mcp_servers;

const CALLERS: usize = 8;

#[derive(Debug, Clone, Copy)]
struct Held {
    /// Resident and anonymous: the rest is files, which the system takes back when it likes.
    kibibytes: usize,
    descriptors: usize,
    children: usize,
}

fn held(id: u32) -> Held {
    let process = format!("/proc/{id}");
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
        descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count(),
        children: children.map(|ids| ids.split_whitespace().count()).sum(),
    }
}

fn median(samples: &[Held], of: fn(&Held) -> usize) -> usize {
    let mut values: Vec<_> = samples.iter().map(of).collect();
    values.sort();
    values[values.len() / 2]
}

/// The process id that a tool gave.
fn number_in(result: &Value) -> u32 {
    let text = result["content"][0]["text"].as_str();
    text.and_then(|it| it.parse().ok())
        .unwrap_or_else(|| panic!("{result}"))
}

fn parent_of(id: u32) -> u32 {
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"));
    parent.unwrap().trim().parse().unwrap()
}

fn kill(id: u32) {
    kill_process(Pid::from_raw(id.cast_signed()).unwrap(), Signal::KILL).unwrap();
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
    let home = mcp_servers::home();
    home.write("w/tides.md", "# Tides\n\nHigh tide is at noon.\n");
    mcp_servers::add_desk(&home, "desk", json!({}));
    let moody = format!("# pontoon-permissions: {{}}\n{MOODY}");
    home.adapter("model", "openai", json!({"base_url": url, "model": "m"}));
    let plugin = home.plugin(&home.write("moody.py", &moody));
    let server = home.serve(&["--wiki", "w", "--write"]).await;
    assert_has(
        &server.get("/plugins").await.text,
        r#""sandbox":"confined""#,
    );
    let shared = ["--shared", "--linger", "1s", "--wiki", "w"];
    let mut stayer = home.mcp(&shared).await;
    let shared_host = parent_of(number_in(&stayer.tool("pid", json!({})).await));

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
            fs::write(&plugin, moody.replace("\"000\"", &format!("\"{round}\""))).unwrap();
            eventually("the swap", async || version().await == round).await;
            kill(number_in(&server.tool("moody_act", json!({})).await));
            eventually("the restart", async || version().await == round).await;

            kill(number_in(&server.tool("pid", json!({})).await));
            kill(number_in(&stayer.tool("pid", json!({})).await));
            let mut visitor = home.mcp(&shared).await;
            eventually("the MCP servers' restart", async || {
                let (own, shared) = (
                    server.tool("pid", json!({})),
                    visitor.tool("pid", json!({})),
                );
                own.await["isError"] == false && shared.await["isError"] == false
            })
            .await;
            for _ in 0..10 {
                number_in(&server.tool("pid", json!({})).await);
                number_in(&stayer.tool("pid", json!({})).await);
                let page = visitor.tool("read_page", json!({"name": "tides"})).await;
                assert_has(&page.to_string(), "at noon");
            }
            stayer.notifications.clear();
            drop(visitor);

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
            samples.push([server.process.id(), shared_host].map(held));
        }
        samples
    };
    let (_, samples) = tokio::join!(join_all(callers), upheavals);

    println!("{} answers, {} rounds", answered.get(), samples.len());
    for (at, host) in ["the server", "the shared host"].into_iter().enumerate() {
        assert_flat(host, &Vec::from_iter(samples.iter().map(|it| it[at])));
    }
}

fn assert_flat(host: &str, samples: &[Held]) {
    // The first quarter warms up.
    let quarter = samples.len() / 4;
    let (second, last) = (&samples[quarter..2 * quarter], &samples[3 * quarter..]);
    let compare = |of| (median(second, of), median(last, of));
    let (memory, files, children) = (
        compare(|it| it.kibibytes),
        compare(|it| it.descriptors),
        compare(|it| it.children),
    );
    println!(
        "{host}, second and last quarter: KiB {memory:?}, descriptors {files:?}, children {children:?}"
    );
    assert!(memory.1 <= memory.0 + memory.0 / 10, "memory grew");
    assert!(files.1 <= files.0 + 2, "descriptors grew");
    assert_eq!(children.0, children.1);
}
