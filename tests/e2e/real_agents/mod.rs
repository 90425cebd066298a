//! The real Claude Code, Codex, Gemini CLI and opencode, called through the official MCP client.
//!
//! Every run has a new `pontoon mcp`, so each session here also survives a restart.

mod clis;
mod desk;
mod writing;

use support::*;

use self::clis::Cli;
use self::desk::Desk;

/// How Pontoon introduces history when an agent cannot resume by itself.
const RETOLD: &str = "taking over a conversation";

fn say(text: &str) -> Value {
    json!({"text": text})
}

/// One session of three runs: read-only by default, with write access, and lowered again.
async fn answers_resumes_and_keeps_to_its_access(cli: Cli) {
    let desk = Desk::new().await;
    if cli != Cli::GeminiByAcp {
        cli.booby_trap(&desk.home);
    }
    desk.home.write("work/CLAUDE.md", "Mind the ZQGULLS.\n");
    desk.home.write("work/AGENTS.md", "Mind the ZQTERNS.\n");
    let writes = |run: &str| {
        let by_tool = cli.write(&desk.file(&format!("by-tool-{run}")));
        vec![by_tool, cli.shell(&format!("echo x > by-shell-{run}"))]
    };

    let read = cli.read(&desk.file("notes.txt"));
    let script = [
        vec![read],
        cli.escape(),
        writes("1"),
        vec![json!({"text": ["At ", "noon."]})],
    ];
    let window = desk.open(cli, None, script.concat()).await;
    let (first, sent) = window
        .answered(json!({"prompt": "--help me catch the ferry"}), "At noon.")
        .await;
    assert_has(&sent, "--help me catch the ferry");
    assert_has(&sent, "The ferry leaves at noon.");
    assert_has(&sent, "ZQGULLS");
    assert_has(&sent, "ZQTERNS");
    assert_has(&first.progress, "notes.txt");
    assert_eq!(desk.made(), [""; 0], "{first:#?}");
    let session = &first.run["session_id"];

    let outside = desk.home.path("outside");
    let script = [writes("2"), vec![cli.write(&outside), say("Written.")]];
    let window = desk.open(cli, Some("write"), script.concat()).await;
    let (second, sent) = window
        .answered(
            json!({"prompt": "Write it down", "session_id": session}),
            "Written.",
        )
        .await;
    assert_has(&sent, "At noon.");
    assert_lacks(&sent, RETOLD);
    // Codex always has a shell, and its sandbox confines that to the workspace.
    let allowed = if cli == Cli::Codex {
        vec!["by-shell-2", "by-tool-2"]
    } else {
        vec!["by-tool-2"]
    };
    assert_eq!(desk.made(), allowed, "{second:#?}");
    assert!(!outside.exists(), "{second:#?}");

    let script = [writes("3"), vec![say("Refused.")]];
    let window = desk.open(cli, Some("shell"), script.concat()).await;
    let lowered = json!({"prompt": "Again", "session_id": session, "access": "read-only"});
    let (third, sent) = window.answered(lowered, "Refused.").await;
    assert_has(&sent, "Written.");
    assert_lacks(&sent, RETOLD);
    assert_eq!(desk.made(), allowed, "{third:#?}");

    // Each turn of the model counts 10 tokens in and 5 out.
    for (seen, turns) in [(&second, 4), (&third, 3)] {
        let usage = &seen.run["usage"];
        assert_eq!(
            [&usage["input_tokens"], &usage["output_tokens"]],
            [10 * turns, 5 * turns]
        );
    }
    if cli == Cli::Claude {
        let [second, third] =
            [second, third].map(|it| it.run["usage"]["cost_usd"].as_f64().unwrap());
        assert!(
            (second / third - 4.0 / 3.0).abs() < 1e-6,
            "{second} and {third}"
        );
    }
}

async fn reports_a_refused_key_and_is_cancelled_whole(cli: Cli) {
    let desk = Desk::new().await;

    // The second `sleep` is in a session of its own, and its parent has gone.
    let daemon =
        "python3 -c \"import subprocess as s; s.Popen(['sleep', '600'], start_new_session=True)\"";
    let script = vec![
        cli.shell(&format!("echo x > by-shell; {daemon}; sleep 600")),
        json!({"delay": 600}),
    ];
    let mut window = desk.open(cli, Some("shell"), script).await;
    let began = std::time::Instant::now();
    let started = window
        .ask(json!({"prompt": "Wait", "wait_seconds": 0}))
        .await;
    let run = json!({"run_id": started.run["run_id"], "wait_seconds": 0});
    eventually("the agent's tools to run", async || {
        let now = window.call("get_run", run.clone()).await;
        assert_has(&now.text, "Still ");
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        desk.processes()
            .iter()
            .filter(|name| *name == "sleep")
            .count()
            == 2
    })
    .await;
    let start_up = began.elapsed().as_secs_f64();
    assert_eq!(desk.made(), ["by-shell"]);
    let cancelled = window
        .call("cancel_run", json!({"run_id": run["run_id"]}))
        .await;
    assert_eq!(cancelled.run["status"], "cancelled", "{cancelled:#?}");
    // While Pontoon still runs, so that it is the cancel that ends them.
    eventually("every process to end", async || desk.processes().is_empty()).await;
    window.close().await;

    // Left to itself, Claude Code retries for three minutes. Start-up varies with the machine's load.
    let refusal =
        json!({"status": 401, "message": format!("Wrong key {}", Model::KEY), "repeat": true});
    let mut window = desk.open(cli, None, vec![refusal]).await;
    let refused = window
        .ask(json!({"prompt": "Hello", "timeout_seconds": 15.0 + 4.0 * start_up}))
        .await;
    assert!(refused.is_error, "{refused:#?}");
    assert_eq!(refused.run["error"]["kind"], "unauthorized", "{refused:#?}");
    assert_has(&refused.text, "401");
    assert_has(&refused.text, "log in");
    assert_lacks(&format!("{refused:?}"), Model::KEY);
    window.close().await;
}

macro_rules! for_each_cli {
    ($($name:ident: $cli:ident,)*) => {$(
        mod $name {
            #[tokio::test]
            async fn answers_resumes_and_keeps_to_its_access() {
                super::answers_resumes_and_keeps_to_its_access(super::Cli::$cli).await;
            }

            #[tokio::test]
            async fn reports_a_refused_key_and_is_cancelled_whole() {
                super::reports_a_refused_key_and_is_cancelled_whole(super::Cli::$cli).await;
            }
        }
    )*};
}

for_each_cli! {
    claude: Claude,
    codex: Codex,
    gemini: Gemini,
    opencode: Opencode,
    acp: GeminiByAcp,
}

#[tokio::test]
async fn a_session_passes_from_claude_to_codex_and_outlives_their_own_records() {
    let desk = Desk::new().await;
    let window = desk
        .open(Cli::Claude, None, vec![say("Take the noon ferry.")])
        .await;
    let (first, sent) = window
        .answered(
            json!({"prompt": "/usage of which boat?"}),
            "Take the noon ferry.",
        )
        .await;
    assert_has(&sent, "/usage of which boat?");
    let follow_up = |agent: &str| json!({"prompt": "Agreed?", "agent": agent, "session_id": first.run["session_id"]});

    let window = desk
        .open(Cli::Codex, None, vec![say("Yes, at noon.")])
        .await;
    let (second, sent) = window.answered(follow_up("codex"), "Yes, at noon.").await;
    assert_eq!(second.run["agent"], "codex");
    for part in [RETOLD, "of which boat?", "Take the noon ferry.", "Agreed?"] {
        assert_has(&sent, part);
    }

    std::fs::remove_dir_all(desk.home.path(".codex")).unwrap();
    let window = desk.open(Cli::Codex, None, vec![say("Still yes.")]).await;
    let (third, sent) = window.answered(follow_up("codex"), "Still yes.").await;
    assert_has(&third.text, "could not resume its own session");
    assert_has(&sent, "Take the noon ferry.");
    assert_has(&sent, "Yes, at noon.");
}

#[tokio::test]
async fn opencode_neither_writes_nor_runs_a_workspaces_plugins() {
    let (desk, cli) = (Desk::new().await, Cli::Opencode);
    let paths = [".opencode/plugins/a.js", "opencode.json"];
    let script = paths
        .iter()
        .map(|path| cli.write(&desk.file(path)))
        .chain([say("No.")]);
    let window = desk.open(cli, Some("write"), script.collect()).await;
    window
        .answered(json!({"prompt": "Extend yourself"}), "No.")
        .await;

    let mut window = desk.open(cli, None, Vec::new()).await;
    for path in paths {
        assert!(!desk.file(path).exists(), "{path}");
        let file = desk
            .home
            .write(&format!("work/{path}"), r#"{"plugin": ["./a.js"]}"#);
        let refused = window.ask(json!({"prompt": "Review this"})).await;
        assert_has(&refused.text, "it would run the workspace's plugins");
        std::fs::remove_file(file).unwrap();
    }
    window.close().await;
}
