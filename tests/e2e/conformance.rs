//! The official MCP conformance suite, against `/mcp`.

use std::collections::{BTreeMap, BTreeSet};

use support::*;

use crate::{ferry, mcp_servers};

/// What cannot apply, and why. A name is a scenario, a check, or the start of some followed by `*`.
type Exemptions = &'static [(&'static str, &'static [&'static str])];

/// For a native plugin with all that the suite calls.
const IN_2025: Exemptions = &[];

const IN_2026: Exemptions = &[
    (
        "the suite wants its own keys for the inputs, and a native plugin's have the host's",
        &["input-required-result-*"],
    ),
    (
        "a native plugin's tool learns that the client lacks a capability, and answers for itself",
        &[
            "sep-2575-server-rejects-undeclared-capability",
            "sep-2575-missing-capability-http-400",
        ],
    ),
    ("it does not declare the tasks extension", &["tasks-*"]),
];

/// Some checks give a reply half a second, which a busy machine can miss. A fault fails each try.
const TRIES: usize = 5;

/// The checks of each scenario that was run.
async fn run(url: &str, args: &[&str]) -> BTreeMap<String, Vec<Value>> {
    let home = Home::new();
    let mut node = home.command(peer("conformance", "node_modules/node/bin/node"));
    node.arg(peer("conformance", "node_modules/.bin/conformance"));
    node.args(["server", "--url", url, "-o", "results"]);
    let output = Output::of(node.args(args)).await;
    let folders = std::fs::read_dir(home.path("results")).unwrap_or_else(|_| panic!("{output:#?}"));
    let read = |folder: std::io::Result<std::fs::DirEntry>| {
        let folder = folder.unwrap();
        let name = folder.file_name().into_string().unwrap();
        let scenario = &name["server-".len()..name.len() - "-2026-07-28T00-00-00-000Z".len()];
        let checks = std::fs::read(folder.path().join("checks.json")).unwrap();
        (
            scenario.to_owned(),
            serde_json::from_slice(&checks).unwrap(),
        )
    };
    folders.map(read).collect()
}

fn covers(exempt: &str, name: &str) -> bool {
    exempt
        .strip_suffix('*')
        .map_or(exempt == name, |start| name.starts_with(start))
}

async fn conforms(revision: &str, own: Exemptions, least_passed: usize) {
    let home = Home::new();
    home.plugin(&repo("tests/peers/conformance/fixtures.py"));
    let server = home.serve(&["--wiki", ferry::wiki()]).await;
    assert_eq!(
        server.tool("test_simple_text", json!({})).await["isError"],
        false
    );

    let url = format!("{}/mcp", server.url);
    let exempt: BTreeSet<_> = own.iter().flat_map(|it| it.1).copied().collect();
    let (mut needed, mut passed, mut faults) = (BTreeSet::new(), 0, Vec::new());
    for (scenario, mut checks) in run(&url, &["--requirements", revision]).await {
        let mut is_fault = |check: &&Value| {
            if !matches!(check["status"].as_str(), Some("FAILURE" | "WARNING")) {
                return false;
            }
            let id = check["id"].as_str().unwrap();
            let excuse = exempt
                .iter()
                .find(|it| covers(it, &scenario) || covers(it, id));
            needed.extend(excuse.copied());
            excuse.is_none()
        };
        for _ in 1..TRIES {
            if checks.iter().any(|check| is_fault(&check)) {
                let alone = ["--scenario", &scenario, "--spec-version", revision];
                checks = run(&url, &alone).await.remove(&scenario).unwrap();
            }
        }
        let describe =
            |check: &Value| format!("{scenario}, {}: {}", check["id"], check["errorMessage"]);
        faults.extend(checks.iter().filter(is_fault).map(describe));
        if !exempt.iter().any(|it| covers(it, &scenario)) {
            passed += checks.iter().filter(|it| it["status"] == "SUCCESS").count();
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(needed, exempt, "an exemption is no longer needed");
    println!("{passed} checks of {revision} passed");
    assert!(passed >= least_passed, "only {passed} checks passed");
}

#[tokio::test]
async fn the_2025_11_25_revision() {
    conforms("2025-11-25", IN_2025, 70).await;
}

#[tokio::test]
async fn the_2026_07_28_revision() {
    conforms("2026-07-28", IN_2026, 85).await;
}

/// The checks that passed, each as its scenario and its id.
fn passes(checks: BTreeMap<String, Vec<Value>>) -> BTreeSet<(String, String)> {
    let mut passed = BTreeSet::new();
    for (scenario, checks) in checks {
        // Pontoon answers in JSON when it has nothing to say first, and the check is for streams alone.
        let is_for_streams = |check: &Value| check["id"] == "server-sse-streams-functional";
        let good = checks
            .iter()
            .filter(|it| it["status"] == "SUCCESS" && !is_for_streams(it));
        passed.extend(good.map(|it| (scenario.clone(), it["id"].as_str().unwrap().into())));
    }
    passed
}

/// Whatever a server passes directly, it passes behind Pontoon, by its URL and as a command.
async fn loses_nothing(revision: &str, least_passed: usize) {
    let home = mcp_servers::home();
    let (_remote, url) = mcp_servers::listen(&home, "reference", &[]).await;
    let direct = passes(run(&url, &["--requirements", revision]).await);
    println!("{} checks of {revision} passed directly", direct.len());
    assert!(
        direct.len() >= least_passed,
        "only {} checks passed",
        direct.len()
    );

    let command =
        json!({"protocol": "mcp", "command": "node", "args": [home.path("peer/reference.mjs")]});
    // A host's process speaks 2025-11-25, so its requests for input do not keep the suite's keys.
    let ways = [
        Some(json!({"url": url})),
        (revision < "2026").then_some(command),
    ];
    for keys in ways.into_iter().flatten() {
        mcp_servers::manifest(&home, "reference", &keys);
        let server = home.serve(&["--write"]).await;
        let url = format!("{}/mcp", server.url);
        let mut passed = passes(run(&url, &["--requirements", revision]).await);
        for _ in 1..TRIES {
            let lost: BTreeSet<_> = direct.difference(&passed).map(|it| it.0.clone()).collect();
            for scenario in lost {
                passed.extend(passes(
                    run(&url, &["--scenario", &scenario, "--spec-version", revision]).await,
                ));
            }
        }
        let lost: Vec<_> = direct.difference(&passed).collect();
        assert!(lost.is_empty(), "{keys}: {lost:#?}");
    }
}

#[tokio::test]
async fn a_server_behind_pontoon_in_2025_11_25() {
    loses_nothing("2025-11-25", 70).await;
}

#[tokio::test]
async fn a_server_behind_pontoon_in_2026_07_28() {
    loses_nothing("2026-07-28", 120).await;
}

#[tokio::test]
async fn bad_arguments_are_a_result_only_for_the_revisions_that_say_so() {
    let home = Home::new();
    let server = home.serve(&[]).await;
    let params = json!({"name": "llmwiki_agent_run", "arguments": {}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let send = async |revision: &str| {
        let request = server.request(reqwest::Method::POST, "/mcp").json(&call);
        Reply::to(request.header("mcp-protocol-version", revision))
            .await
            .ok()
    };
    assert_eq!(
        server.post("/mcp", call.clone()).await.ok()["error"]["code"],
        -32602
    );
    assert_eq!(send("2025-06-18").await["error"]["code"], -32602);
    assert_eq!(send("2025-11-25").await["result"]["isError"], true);
}
