//! Claude Code and Codex, left to write.

use std::fs;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process};

use super::clis::Cli::{Claude, Codex};
use super::*;
use crate::agents::changes::{git, gits_own, leftovers, repository};

async fn run(desk: &Desk, args: &[&str]) -> Value {
    desk.home
        .run(&[&["run", "--json", "--workspace", "work"], args].concat())
        .await
        .json()
}

async fn finish(desk: &Desk, command: &str, run: &Value) -> Output {
    desk.home
        .run(&["runs", command, run["run_id"].as_str().unwrap()])
        .await
}

fn read(desk: &Desk, name: &str) -> String {
    fs::read_to_string(desk.file(name)).unwrap()
}

fn sent(model: &Model) -> String {
    let mut requests = model
        .requests()
        .into_iter()
        .filter(|it| it["method"] == "POST");
    requests.next_back().unwrap()["body"].to_string()
}

/// Claude Code reads a file before it edits it.
fn claude_edits(old: &str, new: &str) -> [Value; 2] {
    let edit = json!({"file_path": "poem.txt", "old_string": old, "new_string": new});
    [
        Claude.read(Path::new("poem.txt")),
        json!({"tool": {"name": "Edit", "args": edit}}),
    ]
}

fn in_two_hours() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs()
        + 7200
}

/// How long the router still passes over an agent, in its own words.
async fn reason_against(desk: &Desk, agent: &str) -> String {
    let route = desk.home.run(&["route", "--json"]).await.ok().json();
    let mut passed = route["route"]["passed_over"].as_array().unwrap().iter();
    passed.find(|it| it["name"] == agent).unwrap()["reason"].to_string()
}

#[tokio::test]
async fn codex_finishes_what_claudes_usage_limit_stopped() {
    let desk = Desk::new().await;
    repository(&desk.home).await;
    let limit = json!({"status": 429, "repeat": true, "headers": {
        "retry-after": "7200",
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": in_two_hours().to_string(),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }});
    let [reads, mut edits] = claude_edits("1", "one");
    edits["text"] = json!("The first line is next.");
    let codex = vec![
        Codex.shell("sed -i s/2/two/ poem.txt"),
        say("Both are spelt out."),
        say("Hello."),
    ];
    let models = desk
        .staff(
            "write",
            [(Claude, vec![reads, edits, limit]), (Codex, codex)],
        )
        .await;
    // Only a subscription has such a limit.
    desk.home.write(
        ".claude/settings.json",
        json!({"env": {"CLAUDE_CODE_OAUTH_TOKEN": Model::KEY}}).to_string(),
    );

    let own = gits_own(&desk.home).await;
    let ran = run(&desk, &["--isolate", "Spell out the first two numbers"]).await;
    assert_eq!(
        [&ran["agent"], &ran["answer"]],
        ["codex", "Both are spelt out."],
        "{ran:#}"
    );
    for part in [
        "Spell out the first two",
        "The first line is next.",
        r"-1\n+one\n",
        "usage limit",
    ] {
        assert_has(&sent(&models[1]), part);
    }
    assert_eq!(each(&ran["tools"], "name"), ["Read", "Edit", "shell"]);
    assert_eq!(
        [
            &ran["usage"]["input_tokens"],
            &ran["usage"]["output_tokens"]
        ],
        [40, 20]
    );

    desk.home.write("work/poem.txt", "1\n2\n3\n4\nfive\n");
    finish(&desk, "apply", &ran).await.ok();
    assert_eq!(read(&desk, "poem.txt"), "one\ntwo\n3\n4\nfive\n");
    assert_eq!(gits_own(&desk.home).await, own);

    let tries = models[0].requests().len();
    assert_eq!(run(&desk, &["Hello"]).await["agent"], "codex");
    assert_eq!(models[0].requests().len(), tries);
    let reason = reason_against(&desk, "claude").await;
    assert!(
        reason.contains("lasts for 2h") || reason.contains("lasts for 1h 5"),
        "{reason}"
    );
}

#[tokio::test]
async fn codex_reports_its_tokens_and_its_reset_when_its_limit_stops_it() {
    let desk = Desk::new().await;
    let error =
        json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": in_two_hours()});
    let script = vec![
        Codex.shell("true"),
        json!({"status": 429, "repeat": true, "error": error}),
    ];
    let _models = desk
        .staff("read-only", [(Claude, Vec::new()), (Codex, script)])
        .await;
    let ran = run(&desk, &["--agent", "codex", "Hello"]).await;
    assert_eq!(ran["error"]["kind"], "rate_limited", "{ran:#}");
    assert_eq!(
        [
            &ran["usage"]["input_tokens"],
            &ran["usage"]["output_tokens"]
        ],
        [10, 5]
    );
    let reason = reason_against(&desk, "codex").await;
    assert!(
        reason.contains("lasts for 2h") || reason.contains("lasts for 1h 5"),
        "{reason}"
    );
}

#[tokio::test]
async fn of_two_that_write_one_file_one_is_applied_and_the_other_conflicts() {
    let desk = Desk::new().await;
    repository(&desk.home).await;
    let claude = [
        claude_edits("3", "three").to_vec(),
        vec![say("In English.")],
    ]
    .concat();
    let codex = vec![
        Codex.shell("sed -i s/3/tre/ poem.txt; echo x > by-codex"),
        say("In Norwegian."),
    ];
    let _models = desk
        .staff("write", [(Claude, claude), (Codex, codex)])
        .await;
    let (own, status) = (
        gits_own(&desk.home).await,
        git(&desk.home, &["status", "-s"]).await,
    );

    let ran = run(
        &desk,
        &["--agent", "claude", "--agent", "codex", "Spell out 3"],
    )
    .await;
    assert_eq!(
        each(&ran["runs"], "answer"),
        ["In English.", "In Norwegian."],
        "{ran:#}"
    );
    let [claude, codex] = [&ran["runs"][0], &ran["runs"][1]];
    assert_has(codex["changes"]["diff"].as_str().unwrap(), "-3\n+tre\n");
    assert!(claude["usage"]["cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(git(&desk.home, &["status", "-s"]).await, status);

    finish(&desk, "apply", claude).await.ok();
    assert_has(
        &finish(&desk, "apply", codex).await.exits(1).stderr,
        "conflict with changes made since the run began: poem.txt",
    );
    assert_eq!(read(&desk, "poem.txt"), "1\n2\nthree\n4\n5\n");
    assert_eq!(
        git(&desk.home, &["status", "-s"]).await,
        format!(" M poem.txt\n{status}")
    );
    assert_eq!(gits_own(&desk.home).await, own);
    finish(&desk, "discard", codex).await.ok();
    assert!(leftovers(&desk.home).is_empty());
}

#[tokio::test]
async fn the_projects_instructions_reach_the_model_at_each_level_without_its_hooks() {
    let desk = Desk::new().await;
    desk.home.write("work/CLAUDE.md", "Mind the ZQGULLS.\n");
    desk.home.write("work/AGENTS.md", "Mind the ZQTERNS.\n");
    [Claude, Codex]
        .iter()
        .for_each(|cli| cli.booby_trap(&desk.home));
    for level in ["read-only", "write", "shell"] {
        for cli in [Claude, Codex] {
            let models = desk.staff(level, [(cli, vec![say("Minded.")])]).await;
            assert_eq!(run(&desk, &["Review this"]).await["answer"], "Minded.");
            assert_has(&sent(&models[0]), "ZQGULLS");
            assert_has(&sent(&models[0]), "ZQTERNS");
        }
        // At `shell` the workspace's settings do apply, which shows that the trap works.
        assert_eq!(desk.made().contains(&"by-hook".into()), level == "shell");
        assert!(level == "shell" || desk.made().is_empty());
    }
}

#[tokio::test]
async fn a_kill_of_the_host_leaves_no_process_and_the_work_can_be_applied() {
    for cli in [Claude, Codex] {
        let desk = Desk::new().await;
        repository(&desk.home).await;
        // The first `sleep` is in a session of its own, and its parent has gone.
        let daemon = "python3 -c \"import subprocess as s; s.Popen(['sleep', '600'], start_new_session=True)\"";
        let script = vec![
            cli.shell(&format!("echo 6 >> poem.txt; {daemon}; sleep 600")),
            json!({"delay": 600}),
        ];
        let _models = desk.staff("shell", [(cli, script)]).await;
        let mut host = desk
            .home
            .spawn(&["run", "--workspace", "work", "--isolate", "Go on"]);
        let sleepers = || desk.processes().iter().filter(|it| *it == "sleep").count();
        eventually("the agent's tools", async || sleepers() == 2).await;
        let list =
            async || desk.home.run(&["runs", "list", "--json"]).await.ok().json()["runs"][0].take();
        eventually("its tool to be noted", async || {
            list().await["tools"].is_array()
        })
        .await;

        kill_process(
            Pid::from_raw(host.id().cast_signed()).unwrap(),
            Signal::KILL,
        )
        .unwrap();
        host.wait().await;
        eventually("every process to end", async || desk.processes().is_empty()).await;
        let ran = list().await;
        assert_has(
            &host.log(),
            &format!("Run {}", ran["run_id"].as_str().unwrap()),
        );
        assert_eq!(
            [&ran["status"], &ran["agent"], &ran["changes"]["status"]],
            ["interrupted", cli.name(), "unapplied"]
        );
        assert_has(&finish(&desk, "diff", &ran).await.ok().stdout, " 5\n+6\n");
        finish(&desk, "apply", &ran).await.ok();
        assert_eq!(read(&desk, "poem.txt"), "1\n2\n3\n4\n5\n6\n");
        assert!(leftovers(&desk.home).is_empty());
    }
}
