//! What a run takes, and how it is followed.

use super::*;

#[tokio::test]
async fn a_slow_call_returns_its_run_id_and_a_poll_collects_the_answer() {
    let home = Home::new();
    home.settings("[agents]\nreply_within = '100ms'");
    agent(&home, "slow", "", HELD);
    let mut mcp = home.mcp(&[]).await;
    let reply = mcp.tool("ask_agent", json!({"prompt": "ferry"})).await;
    let run = &reply["structuredContent"];
    assert_ne!(reply["isError"], true);
    assert_has(text(&reply["content"][0]["text"]), text(&run["run_id"]));
    has_begun(&mut mcp, run).await;
    let so_far = peek(&mut mcp, run).await;
    assert_eq!(
        (&so_far["status"], &so_far["steps"]),
        (&json!("running"), &json!(["Starting slow"]))
    );

    home.write("go", "");
    assert_eq!(finish(&mut mcp, run).await["answer"], "begun\nferry");
    let late = data(&mut mcp, "cancel_run", json!({"run_id": run["run_id"]})).await;
    assert_eq!(late["status"], "completed");
    assert_has(
        complaint(&mcp.tool("get_run", json!({"run_id": "none"})).await),
        "there is no run",
    );
}

#[tokio::test]
async fn a_timeout_keeps_what_was_written() {
    // The limit grows until it is long enough for this machine to start the script.
    for seconds in [1, 4, 16, 64] {
        let home = Home::new();
        agent(&home, "slow", "", HELD);
        let ask = json!({"prompt": "hi", "timeout_seconds": seconds, "wait_seconds": 100});
        let reply = home.mcp(&[]).await.tool("ask_agent", ask).await;
        assert_eq!(
            reply["structuredContent"]["error"]["kind"], "timed_out",
            "{reply}"
        );
        if complaint(&reply).contains("by then:\nbegun") {
            return assert_has(complaint(&reply), "`slow` did not finish within");
        }
    }
    panic!("no output was kept");
}

#[tokio::test]
async fn a_diff_is_staged_working_or_against_a_ref() {
    if program("git", "agents", "install Git").is_none() {
        return;
    }
    let home = Home::new();
    agent(&home, "echo", "", "cat");
    let script = "mkdir repo && cd repo && git init -q && git config user.name t && git config user.email t@example.com
        echo base > a && git add a && git commit -qm one && git tag one
        echo COMMITTED >> a && git commit -qam two
        echo STAGED > b && git add b && echo EDITED >> a && echo UNTRACKED > c";
    Output::of(home.command("sh").args(["-ec", script]))
        .await
        .ok();
    let (mut mcp, repo) = (home.mcp(&[]).await, home.path("repo"));
    let ask = |diff: &str| json!({"prompt": "Review", "workspace": repo, "diff": diff});
    let all = ["+STAGED", "+EDITED", "+UNTRACKED", "+COMMITTED"];
    for (diff, count) in [("staged", 1), ("working", 3), ("one", 4)] {
        let run = data(&mut mcp, "ask_agent", ask(diff)).await;
        let seen: Vec<_> = all
            .into_iter()
            .filter(|line| text(&run["answer"]).contains(line))
            .collect();
        assert_eq!(seen, all[..count], "{run}");
    }
    for wrong in ["absent", "--stat"] {
        assert_has(
            complaint(&mcp.tool("ask_agent", ask(wrong)).await),
            "git cannot compare",
        );
    }
}

#[tokio::test]
async fn a_model_goes_to_an_agent_that_can_take_one() {
    let home = Home::new();
    agent(&home, "fixed", "", "echo fixed");
    let settings = json!({"model": "usual", "model_args": ["{model}"]});
    agent_with(&home, "open", "weight = 1", r#"echo "$1""#, settings);
    assert_eq!(
        run(&home, &["hi", "--agent", "open"]).await["answer"],
        "usual"
    );
    assert_eq!(
        run(&home, &["hi", "--model", "large"]).await["answer"],
        "large"
    );
    assert_has(
        &refusal(&home, &["hi", "--options", r#"{"dif": "staged"}"#]).await,
        "no option `dif`",
    );
}

#[tokio::test]
async fn the_workspace_is_the_client_s_root() {
    let home = Home::new();
    agent(&home, "where", "", "pwd -P");
    home.write("my project/file", "");
    let mut client = home.spawn(&["mcp"]);
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {"name": "editor", "version": "0"}});
    let next = async |client: &mut Process| {
        serde_json::from_str::<Value>(&client.line().await.unwrap()).unwrap()
    };
    client
        .send(json!({"jsonrpc": "2.0", "id": "a", "method": "initialize", "params": hello}))
        .await;
    next(&mut client).await;
    client
        .send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        .await;
    let root = real(&home, "my project");
    let mut ask = async |arguments: Value| {
        let params = json!({"name": "ask_agent", "arguments": arguments});
        client.send(json!({"jsonrpc": "2.0", "id": arguments.to_string(), "method": "tools/call", "params": params})).await;
        loop {
            let frame = next(&mut client).await;
            if frame["method"] == "roots/list" {
                let roots =
                    json!({"roots": [{"uri": format!("file://{}", root.replace(' ', "%20"))}]});
                client
                    .send(json!({"jsonrpc": "2.0", "id": frame["id"], "result": roots}))
                    .await;
            } else if frame["method"].is_null() {
                return frame["result"].clone();
            }
        }
    };
    assert_eq!(
        ask(json!({"prompt": "hi"})).await["structuredContent"]["answer"],
        root
    );
    assert_has(
        complaint(&ask(json!({"prompt": "hi", "workspace": home.path("")})).await),
        "outside the allowed roots",
    );
}

#[tokio::test]
async fn a_named_agent_writes_a_cited_answer_with_no_right_to_write() {
    use crate::ferry::{FACT, QUESTION, wiki};
    let home = Home::new();
    home.settings("[agents]\naccess = 'shell'");
    agent(
        &home,
        "scribe",
        "",
        r#"cat > "$HOME/prompt"; echo "{access} among $(ls -A | wc -l | tr -d ' ') files [1](#citation-1)""#,
    );
    home.run(&["ask", QUESTION, "--wiki", wiki()]).await.ok();
    assert_eq!(read(&home, "prompt"), "");

    let ask = ["ask", QUESTION, "--wiki", wiki(), "--agent", "scribe"];
    assert_has(&home.run(&ask).await.ok().stdout, "read-only among 0 files");
    assert_has(&read(&home, "prompt"), FACT);
    assert_has(&read(&home, "prompt"), QUESTION);

    home.settings(
        "[ask]\nwriter = 'scribe'\n[server]\ntoken = 'dummy-token-of-some-length'\nagents = true",
    );
    assert_has(
        &home.run(&["route", "--runtime"]).await.ok().stdout,
        "scribe",
    );
    let mut server = home.serve(&["--wiki", wiki()]).await;
    server.token = Some("dummy-token-of-some-length".into());
    let result = server.ask(json!({"query": QUESTION})).await;
    assert_has(
        text(&result["answer"]),
        "read-only among 0 files [1](#citation-1)",
    );
}
