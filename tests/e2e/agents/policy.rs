//! Where an agent may work, with what rights, and for whom.

use super::*;

#[tokio::test]
async fn a_workspace_must_resolve_to_a_folder_under_an_allowed_root() {
    let home = Home::new();
    agent(&home, "where", "", "pwd -P");
    home.write("work/sub/file", "");
    home.write("work-other/file", "");
    std::os::unix::fs::symlink(home.path("work-other"), home.path("work/link")).unwrap();
    home.settings(&format!(
        "[agents]\nallowed_roots = [{}]",
        json!(home.path("work"))
    ));
    let mut mcp = home.mcp(&[]).await;
    let ask = |path| json!({"prompt": "hi", "workspace": home.path(path)});
    assert_eq!(
        data(&mut mcp, "ask_agent", json!({"prompt": "hi"})).await["answer"],
        real(&home, "work")
    );
    assert_eq!(
        data(&mut mcp, "ask_agent", ask("work/sub/../sub")).await["answer"],
        real(&home, "work/sub")
    );
    for outside in [
        "work/..",
        "work/link",
        "work-other",
        "work/link/..",
        "absent",
    ] {
        assert_has(
            complaint(&mcp.tool("ask_agent", ask(outside)).await),
            "outside the allowed roots",
        );
    }
    assert_has(
        complaint(&mcp.tool("ask_agent", ask("work/sub/file")).await),
        "not a folder",
    );
    assert_has(
        complaint(
            &mcp.tool("ask_agent", json!({"prompt": "hi", "workspace": "work"}))
                .await,
        ),
        "absolute",
    );
    assert_has(
        &refusal(&home, &["hi", "--workspace", "work-other"]).await,
        "agents.allowed_roots",
    );
}

#[tokio::test]
async fn a_request_can_only_lower_its_access() {
    let home = Home::new();
    let recipe =
        json!({"read_only_args": ["looks"], "write_args": ["edits"], "shell_args": ["runs"]});
    agent_with(&home, "usual", "", r#"echo "$1""#, recipe.clone());
    assert_eq!(run(&home, &["hi"]).await["answer"], "looks");
    assert_has(
        &refusal(&home, &["hi", "--access", "write"]).await,
        "only the operator",
    );

    home.settings("[agents]\naccess = 'write'");
    assert_eq!(run(&home, &["hi"]).await["answer"], "edits");
    assert_eq!(
        run(&home, &["hi", "--access", "read-only"]).await["answer"],
        "looks"
    );
    assert_has(
        &refusal(&home, &["hi", "--access", "shell"]).await,
        "only the operator",
    );

    agent_with(
        &home,
        "trusted",
        "weight = 1\naccess = 'shell'",
        r#"echo "$1""#,
        recipe,
    );
    let run = run(&home, &["hi", "--access", "shell"]).await;
    assert_eq!(
        [&run["agent"], &run["answer"], &run["access"]],
        ["trusted", "runs", "shell"]
    );
}

#[tokio::test]
async fn over_http_agents_need_a_token_and_the_setting() {
    const TOKEN: &str = "dummy-token-of-some-length";
    for (has_token, is_enabled) in [(false, false), (true, false), (false, true), (true, true)] {
        let home = Home::new();
        agent(&home, "plain", "", r#"touch "$HOME/ran"; echo noted"#);
        home.settings(&format!(
            "[ask]\nwriter = 'plain'\n[server]\nagents = {is_enabled}"
        ));
        if has_token {
            home.settings(&format!("token = '{TOKEN}'"));
        }
        let mut server = home.serve(&["--wiki", crate::ferry::wiki()]).await;
        server.token = has_token.then(|| TOKEN.into());
        let is_on = has_token && is_enabled;
        let tools = server
            .post(
                "/mcp",
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
            )
            .await
            .ok();
        assert_eq!(
            each(&tools["result"]["tools"], "name").contains(&"ask_agent"),
            is_on
        );

        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ask_agent", "arguments": {"prompt": "hi"}}});
        assert_has(
            &server.post("/mcp", call.clone()).await.text,
            if is_on { "noted" } else { "server.agents" },
        );
        let question = json!({"data": {"query": crate::ferry::QUESTION}});
        assert_has(
            &server.post("/message:send", question).await.text,
            if is_on { "noted" } else { "server.agents" },
        );

        if !is_on {
            let script = json!({"type": "command", "settings": {"binary": "/bin/sh", "args": ["-c", "touch ran"]}});
            let wish =
                json!({"agents": true, "server": {"agents": true}, "adapters": {"plain": script}});
            server.put("/settings/config.json", wish).await;
            assert_has(&server.post("/mcp", call).await.text, "server.agents");
            let saved = read(&home, ".config/pontoon/settings.json");
            assert_lacks(&saved, "agents");
            assert_lacks(&saved, "/bin/sh");
        }
        assert_eq!(home.path("ran").exists(), is_on);
    }
}

#[tokio::test]
async fn an_agent_that_calls_pontoon_again_is_stopped_at_two_deep() {
    let home = Home::new();
    // Its own count ends the recursion if Pontoon fails to. `env -i` is how some agents start servers.
    let script = r#"echo >> "$HOME/levels"; [ $(wc -l < "$HOME/levels") -lt 5 ] || exit 1
        env -i HOME="$HOME" PATH="$PATH" PONTOON_AGENTS__DISCOVER=false "$HOST" run again 2>&1; true"#;
    agent_with(
        &home,
        "again",
        "",
        script,
        json!({"env": {"HOST": pontoon()}}),
    );
    assert_has(
        text(&run(&home, &["hi"]).await["answer"]),
        "already nested 2 deep",
    );
    assert_eq!(read(&home, "levels").len(), 2);
}
