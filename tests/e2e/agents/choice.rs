//! Which agent gets a task, and when another takes over.

use super::*;

fn trio() -> Home {
    let home = Home::new();
    for (name, keys) in [
        ("big", "weight = 100\ncapabilities = ['general']"),
        ("mid", "weight = 90"),
        ("sql", "weight = 80\ncapabilities = ['general', 'sql']"),
    ] {
        agent(&home, name, keys, r#"echo "$0" | tee -a "$HOME/ran""#);
    }
    home
}

#[tokio::test]
async fn weight_task_type_and_exclusion_decide_and_the_result_says_why() {
    let home = trio();
    home.settings("[routing.task_types]\nmigration = ['general', 'sql']");
    for (args, chosen, why_not_big) in [
        (
            ["--task-type", "code_review"],
            "mid",
            "it lacks the capability `code_review`",
        ),
        (
            ["--task-type", "migration"],
            "sql",
            "it lacks the capability `sql`",
        ),
        (["--exclude", "big,mid"], "sql", "excluded by the request"),
    ] {
        let run = run(&home, &[&["hi"], &args[..]].concat()).await;
        assert_eq!(
            [&run["answer"], &run["agent"], &run["route"]["chosen"]],
            [chosen; 3]
        );
        assert_eq!(
            run["route"]["passed_over"][0],
            json!({"name": "big", "reason": why_not_big})
        );
    }
    let misspelt = run(&home, &["hi", "--exclude", "bug"]).await;
    assert_eq!(
        misspelt["warnings"],
        json!(["there is no agent `bug` to exclude"])
    );
    let plain = home.run(&["run", "hi"]).await.ok();
    assert_eq!(plain.stdout, "big\n");
    assert_has(&plain.stderr, "big: its weight, 100, is the highest");

    assert_has(
        &refusal(&home, &["hi", "--task-type", "migrations"]).await,
        "migration`",
    );
    assert_has(
        &refusal(&home, &["hi", "--agent", "bug"]).await,
        "there is no agent `bug`",
    );
    assert_has(
        &refusal(&home, &["hi", "--exclude", "big,mid,sql"]).await,
        "mid: excluded",
    );
    assert_has(
        &refusal(&home, &["hi", "--agent", "big", "--task-type", "research"]).await,
        "lacks",
    );
    assert_has(&refusal(&home, &[" "]).await, "the prompt is empty");
}

#[tokio::test]
async fn route_shows_the_choice_and_runs_nothing() {
    let home = trio();
    home.settings("[agents]\ndefault = 'sql'");
    let table = home
        .run(&["route", "--task-type", "research"])
        .await
        .ok()
        .stdout;
    assert_has(&table, "chosen: its weight, 90");
    assert_has(&table, "it lacks the capability `research`");
    let manual = home
        .run(&["route", "--strategy", "manual", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(manual["route"]["chosen"], "sql");
    home.run(&["route", "--exclude", "big,mid,sql"])
        .await
        .exits(1);
    assert_eq!(read(&home, "ran"), "");
    assert!(!home.path(".local/share/pontoon/pontoon.db").exists());
}

#[tokio::test]
async fn a_weighted_draw_reaches_every_agent() {
    let home = trio();
    let (mut mcp, mut seen) = (home.mcp(&[]).await, std::collections::HashSet::new());
    eventually("each agent to win", async || {
        let run = data(
            &mut mcp,
            "ask_agent",
            json!({"prompt": "hi", "strategy": "weighted"}),
        )
        .await;
        assert_has(text(&run["route"]["reason"]), "won the draw");
        seen.insert(text(&run["answer"]).to_owned());
        seen.len() == 3
    })
    .await;
}

#[tokio::test]
async fn another_agent_takes_over_only_while_that_is_safe() {
    let pair = |script| {
        let home = Home::new();
        agent(&home, "first", "access = 'write'", script);
        agent(&home, "second", "weight = 1", "echo rescued");
        home
    };
    // A program that reports no tools may have written, whatever it blames for its failure.
    for script in [
        "echo broken >&2; exit 1",
        "echo 'broken: 503, login again' >&2; exit 1",
    ] {
        let home = pair(script);
        let rescued = run(&home, &["hi", "--access", "read-only"]).await;
        assert_eq!(rescued["answer"], "rescued");
        assert_has(
            text(&rescued["route"]["passed_over"][0]["reason"]),
            "broken",
        );
        for args in [
            &["hi"][..],
            &["hi", "--access", "read-only", "--agent", "first"],
            &["hi", "--access", "read-only", "--strategy", "manual"],
        ] {
            let run = run(&home, args).await;
            assert_eq!(
                [&run["status"], &run["agent"]],
                ["failed", "first"],
                "{script} {args:?}"
            );
        }
    }
    let spoke = run(&pair("echo half; exit 1"), &["hi", "--access", "read-only"]).await;
    assert_eq!([&spoke["status"], &spoke["answer"]], ["failed", "half\n"]);
}

#[tokio::test]
async fn the_list_shows_who_is_missing_disabled_or_ejected() {
    let home = Home::new();
    agent(&home, "flaky", "weight = 99", "echo broken >&2; exit 1");
    agent(&home, "sound", "weight = 50", "echo fine");
    home.adapter("gone", "command", json!({"binary": home.path("absent")}));
    home.settings("[adapters.codex]\nenabled = false\n[routing]\neject_after = 1\ncooldown = '5m'");
    let mut mcp = home.mcp(&[]).await;
    data(&mut mcp, "ask_agent", json!({"prompt": "hi"})).await;
    let run = data(&mut mcp, "ask_agent", json!({"prompt": "hi"})).await;
    assert_eq!(
        each(&run["route"]["passed_over"], "name"),
        ["flaky", "gone"]
    );
    assert_has(text(&run["route"]["passed_over"][0]["reason"]), "ejected");

    let list = mcp.tool("list_agents", json!({})).await;
    let agents = &list["structuredContent"]["agents"];
    assert_eq!(each(agents, "name"), ["gone", "flaky", "sound", "codex"]);
    for (at, (enabled, healthy)) in [(true, false), (true, false), (true, true), (false, false)]
        .into_iter()
        .enumerate()
    {
        assert_eq!(
            [&agents[at]["enabled"], &agents[at]["healthy"]],
            [enabled, healthy]
        );
    }
    assert_has(text(&agents[0]["problem"]), "not installed");
    assert_eq!(agents[2]["configured_weight"], 50);
    assert_eq!(agents[2]["capabilities"]["CodeReview"], true);
    let off = mcp
        .tool("ask_agent", json!({"prompt": "hi", "agent": "codex"}))
        .await;
    assert_has(complaint(&off), "turned off");
}

#[tokio::test]
async fn a_full_agent_spills_over_and_a_full_queue_refuses() {
    let home = Home::new();
    home.settings("[agents]\nmax_concurrent = 2\n[limits]\nwaiting_runs = 1");
    agent(&home, "first", "max_concurrent = 1", HELD);
    agent(&home, "second", "weight = 1", HELD);
    let (mut mcp, mut runs) = (home.mcp(&[]).await, Vec::new());
    for _ in 0..2 {
        let run = start(&mut mcp, json!({"prompt": "hi"})).await;
        has_begun(&mut mcp, &run).await;
        runs.push(run);
    }
    let third = start(&mut mcp, json!({"prompt": "hi"})).await;
    eventually("the third to wait", async || {
        peek(&mut mcp, &third).await["steps"] == json!(["Waiting for a free place"])
    })
    .await;
    assert_has(
        complaint(&mcp.tool("ask_agent", json!({"prompt": "hi"})).await),
        "limits.waiting_runs",
    );
    assert_eq!(read(&home, "begun").len(), 2);

    home.write("go", "");
    assert_eq!(finish(&mut mcp, &runs[0]).await["agent"], "first");
    assert_has(
        text(&finish(&mut mcp, &runs[1]).await["route"]["reason"]),
        "at their limit",
    );
    assert_eq!(finish(&mut mcp, &third).await["status"], "completed");
}

#[tokio::test]
async fn a_read_only_task_goes_unasked_only_to_an_agent_that_cannot_write() {
    let remote = Upstream::start(async |_| {
        axum::Json(json!({"url": "/rpc", "protocolVersion": "0.3.0", "capabilities": {}}))
    })
    .await;
    let remote = format!("type = 'a2a'\nsettings.url = '{}'", remote.url);
    let program = |keys: &str| format!("settings.binary = '/bin/sh'\n{keys}");
    for (keys, is_enforced) in [
        (program("type = 'agy'"), true),
        (program("type = 'agy'\nsettings.sandbox = false"), false),
        (program("type = 'agy'\nsettings.wrapper = ['nice']"), false),
        (
            program("type = 'agy'\nsettings.wrapper = ['env', '{access}']"),
            true,
        ),
        (
            program("type = 'agy'\nsettings.sandbox = false\nenforces_read_only = true"),
            true,
        ),
        (program("type = 'acp'"), true),
        (program("type = 'acp'\nsettings.sandbox = false"), false),
        (program("type = 'command'"), true),
        (program("type = 'command'\nsettings.sandbox = false"), false),
        (
            program("type = 'command'\nsettings.sandbox = false\nsettings.read_only_args = ['-n']"),
            true,
        ),
        (program("type = 'claude'"), true),
        (
            program("type = 'claude'\nenforces_read_only = false"),
            false,
        ),
        (remote, false),
    ] {
        let home = Home::new();
        home.settings(&format!(
            "[adapters.first]\nweight = 100\naccess = 'write'\n{keys}"
        ));
        agent(&home, "second", "weight = 1", "true");
        let route = async |args: &[&str]| {
            let args = [&["route", "--json"], args].concat();
            home.run(&args).await.ok().json()["route"].take()
        };
        for strategy in ["auto", "manual"] {
            let route = route(&["--access", "read-only", "--strategy", strategy]).await;
            assert_eq!(route["chosen"] == "first", is_enforced, "{keys}: {route}");
            assert_eq!(
                route.to_string().contains("only when it is named"),
                !is_enforced
            );
        }
        for args in [&[][..], &["--access", "read-only", "--agent", "first"]] {
            assert_eq!(route(args).await["chosen"], "first", "{keys}");
        }
    }

    let home = Home::new();
    home.adapter(
        "only",
        "command",
        json!({"binary": "cat", "sandbox": false}),
    );
    assert_has(&refusal(&home, &["hi"]).await, "enforces_read_only = true");
}
