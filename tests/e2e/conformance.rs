//! The official MCP conformance suite, against `/mcp`.

use std::collections::{BTreeMap, BTreeSet};

use support::*;

use crate::ferry;

/// What cannot apply, and why. A name is a scenario, a check, or the start of some followed by `*`.
type Exemptions = &'static [(&'static str, &'static [&'static str])];

const IN_BOTH: Exemptions = &[
    ("Pontoon declares no prompts", &["prompts-*"]),
    ("it declares no completions", &["completion-complete"]),
    (
        "tools and resources give text",
        &[
            "tools-call-image",
            "tools-call-audio",
            "tools-call-embedded-resource",
            "tools-call-mixed-content",
            "resources-read-binary",
        ],
    ),
    (
        "it has no resource templates",
        &["resources-templates-read"],
    ),
];

const IN_2025: Exemptions = &[
    (
        "it declares no logging",
        &["logging-set-level", "tools-call-with-logging"],
    ),
    (
        "it declares no subscriptions to resources",
        &["resources-subscribe", "resources-unsubscribe"],
    ),
    (
        "no tool asks the client for input",
        &[
            "tools-call-sampling",
            "tools-call-elicitation",
            "elicitation-*",
        ],
    ),
    (
        "it keeps no sessions",
        &[
            "server-sse-multiple-streams-session",
            "server-sse-polling-session",
        ],
    ),
];

const IN_2026: Exemptions = &[
    (
        "it declares no prompts",
        &["sep-2549-prompts-list-caching-hints"],
    ),
    (
        "no tool asks the client for input",
        &["input-required-result-*"],
    ),
    (
        "no tool needs a capability of the client",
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
async fn run(server: &Server, args: &[&str]) -> BTreeMap<String, Vec<Value>> {
    let home = Home::new();
    let mut node = home.command(peer("conformance", "node_modules/node/bin/node"));
    node.arg(peer("conformance", "node_modules/.bin/conformance"));
    node.args([
        "server",
        "--url",
        &format!("{}/mcp", server.url),
        "-o",
        "results",
    ]);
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

    let exempt: BTreeSet<_> = IN_BOTH
        .iter()
        .chain(own)
        .flat_map(|it| it.1)
        .copied()
        .collect();
    let (mut needed, mut passed, mut faults) = (BTreeSet::new(), 0, Vec::new());
    for (scenario, mut checks) in run(&server, &["--requirements", revision]).await {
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
                checks = run(&server, &alone).await.remove(&scenario).unwrap();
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
    conforms("2025-11-25", IN_2025, 25).await;
}

#[tokio::test]
async fn the_2026_07_28_revision() {
    conforms("2026-07-28", IN_2026, 85).await;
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
