//! The curators over MCP and A2A, and under llm-wiki-ops's name.

use super::*;

const NAMES: [&str; 7] = [
    "check", "dream", "ingest", "plan", "purge", "reason", "research",
];

fn new_page() -> Value {
    call(
        "add_node",
        json!({"title": "Neaps", "type": "source", "sources": ["a"]}),
    )
}

async fn rpc(server: &Server, agent: &str, method: &str, params: Value) -> Reply {
    server
        .post(
            &format!("/a2a/{agent}/"),
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
        )
        .await
}

fn message(text: &str, metadata: Value) -> Value {
    json!({"message": {"role": "user", "messageId": "m", "parts": [{"kind": "text", "text": text}], "metadata": metadata}})
}

#[tokio::test]
async fn ask_agent_runs_one_only_by_name_and_within_the_callers_rights() {
    let desk = Desk::new();
    let model = Model::start(script(&[&[new_page()]])).await;
    let research = json!({"agent": "research", "prompt": "neaps"});

    let mut reader = Mcp::connect(Process::spawn(&mut desk.command(&model, &["mcp"]))).await;
    assert_eq!(
        each(
            &reader.tool("list_agents", json!({})).await["structuredContent"]["agents"],
            "name"
        ),
        NAMES
    );
    assert_has(
        &reader.tool("ask_agent", research.clone()).await.to_string(),
        "start Pontoon with --write",
    );
    for task_type in ["general", "research"] {
        let unnamed = reader
            .tool(
                "ask_agent",
                json!({"prompt": "Plan and check my research.", "task_type": task_type}),
            )
            .await;
        assert_has(&unnamed.to_string(), "no agent is set up");
    }
    assert!(model.requests().is_empty());

    let mut writer = Mcp::connect(Process::spawn(
        &mut desk.command(&model, &["mcp", "--write"]),
    ))
    .await;
    let tools = writer.request("tools/list", json!({})).await;
    assert!(each(&tools["result"]["tools"], "name").contains(&"ask_agent"));
    let direct = json!({"name": "wiki_write_file", "arguments": {"path": "wiki/x.md", "text": ""}});
    assert_has(
        &writer.request("tools/call", direct).await.to_string(),
        "there is no tool",
    );
    let ran = writer.tool("ask_agent", research).await;
    assert_eq!(
        ran["structuredContent"]["data"]["status"], "completed",
        "{ran}"
    );
    assert!(desk.has("wiki/sources/neaps.md"));
}

#[tokio::test]
async fn llm_wiki_ops_serve_needs_no_token_and_keeps_callers_within_bounds() {
    let desk = Desk::new();
    desk.home.write("private/diary.md", "A secret.");
    desk.home.write(
        "kb/wiki/concepts/unready.md",
        page("Unready", "concept", "draft: true\n", "A secret."),
    );
    std::os::unix::fs::symlink(desk.home.path("private"), desk.home.path("kb/raw/door")).unwrap();
    desk.home.adapter(
        "shell",
        "command",
        json!({"binary": "echo", "args": ["{prompt}"]}),
    );
    let draft = "wiki/concepts/unready.md";
    let snoop = [
        call("read_file", json!({"path": draft})),
        write(draft, "Mine."),
        call("list_directory", json!({"path": "wiki/concepts"})),
        new_page(),
    ];
    let model =
        Model::start(json!([{"tool": snoop}, {"text": "Done.", "repeat": 2}, {"delay": 600}]))
            .await;
    let server = Server::ready(Process::spawn(
        &mut desk.command(&model, &["as", "llm-wiki-ops", "serve", "--port", "0"]),
    ))
    .await;

    assert_eq!(
        each(&server.get("/a2a/").await.ok()["agents"], "name"),
        NAMES
    );
    assert_has(
        &rpc(&server, "shell", "message/send", message("hi", json!({})))
            .await
            .text,
        "there is no agent",
    );
    assert_has(
        &server
            .tool("ask_agent", json!({"agent": "shell", "prompt": "hi"}))
            .await
            .to_string(),
        "there is no agent",
    );
    let card = server
        .get("/a2a/dream/.well-known/agent-card.json")
        .await
        .ok();
    let tools = each(&card["environment"], "name");
    assert!(
        tools.contains(&"rebuild_index")
            && tools.contains(&"read_file")
            && !tools.contains(&"add_node")
    );
    assert_eq!(each(&card["skills"], "id"), ["dream"]);

    let private = desk.home.path("private");
    for (path, metadata) in [
        ("../../private/diary.md", json!({})),
        ("../../private/absent.md", json!({})),
        ("door/diary.md", json!({})),
        (private.join("diary.md").to_str().unwrap(), json!({})),
        ("diary.md", json!({"workspace": private})),
    ] {
        assert_has(
            &rpc(&server, "ingest", "message/send", message(path, metadata))
                .await
                .text,
            "is outside the",
        );
    }
    assert!(model.requests().is_empty());

    let task = rpc(
        &server,
        "ingest",
        "message/send",
        message("almanac.txt", json!({})),
    )
    .await
    .ok()["result"]
        .take();
    assert_eq!(task["status"]["state"], "completed", "{task:#}");
    assert_eq!(
        task["artifacts"][1]["parts"][0]["data"]["runReport"]["changes"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_has(&desk.text(draft), "A secret.");
    let seen = model.requests()[1]["body"]["messages"].to_string();
    assert!(
        !seen.contains("A secret.") && !seen.contains("unready.md ("),
        "{seen}"
    );

    let mut start = message("why?", json!({"options": {"max_iterations": 2}}));
    start["configuration"] = json!({"blocking": false});
    let id =
        json!({"id": rpc(&server, "reason", "message/send", start).await.ok()["result"]["id"]});
    let follow = json!({"jsonrpc": "2.0", "id": 1, "method": "tasks/subscribe", "params": id});
    let stream = server
        .request(reqwest::Method::POST, "/a2a/reason/")
        .json(&follow)
        .send()
        .await
        .unwrap();
    rpc(&server, "reason", "tasks/cancel", id).await.ok();
    assert_has(&stream.text().await.unwrap(), r#""state":"canceled""#);
}

#[tokio::test]
async fn dotenv_is_read_only_under_that_name() {
    let desk = Desk::new();
    let model = Model::saying("Because.").await;
    desk.home.write(".env", format!("\u{feff}OPENAI_BASE_URL={}\r\nOPENAI_API_KEY='{}'\r\nOPENAI_MODEL_NAME=from-the-file\r\n", model.url, Model::KEY));
    let run = async |args: &[&str], name: Option<&str>| {
        let mut command = desk.home.command(pontoon());
        command.envs(name.map(|name| ("OPENAI_MODEL_NAME", name)));
        Output::of(
            command
                .args(args)
                .args(["reason", "why?"])
                .current_dir(desk.home.path("kb")),
        )
        .await
    };
    assert_has(
        &run(&["wiki"], None).await.exits(1).stderr,
        "no model is set up",
    );
    run(&["as", "llm-wiki-ops"], None).await.ok();
    run(&["as", "llm-wiki-ops"], Some("from-the-shell"))
        .await
        .ok();
    let requests = model.requests();
    assert_eq!(
        (&requests[0]["body"]["model"], &requests[2]["body"]["model"]),
        (&json!("from-the-file"), &json!("from-the-shell"))
    );
    assert_eq!(requests[0]["headers"]["authorization"], "<set>");
}

#[tokio::test]
async fn dotenv_cannot_divert_the_user_s_own_key() {
    let (desk, upstream) = (Desk::new(), Upstream::start(|_| async {}).await);
    desk.home.write(
        "kb/.env",
        format!("OPENAI_BASE_URL={}\nOPENAI_MODEL_NAME=m\n", upstream.url),
    );
    let mut command = desk.home.command(pontoon());
    command
        .env("OPENAI_API_KEY", "dummy-own-key")
        .current_dir(desk.home.path("kb"));
    let output = Output::of(command.args(["as", "llm-wiki-ops", "reason", "why?"])).await;
    assert_has(&output.stderr, "OPENAI_API_KEY is not sent");
    assert!(!upstream.requests()[0].headers.contains_key("authorization"));
}

/// The server is the Rust example.
mod a2a_clients {
    use super::*;

    #[tokio::test]
    async fn python_starts_streams_and_cancels_a_curator() {
        let desk = Desk::new();
        let model = Model::start(json!([{"tool": new_page()}, {"text": "Done.", "repeat": 2}, {"tool": get("moon")}, {"delay": 600}])).await;
        let mut example = desk.home.command(built("curator-server"));
        example.envs([
            ("OPENAI_BASE_URL", model.url.as_str()),
            ("OPENAI_API_KEY", Model::KEY),
            ("OPENAI_MODEL_NAME", "mock"),
        ]);
        let server = Server::ready(Process::spawn(example.args(["kb", "0"]))).await;

        let mut python = desk.home.command(peer("a2a-python", "bin/python"));
        python.arg(repo("tests/peers/a2a-python/curator.py"));
        let seen = Output::of(python.arg(format!("{}/a2a/research/", server.url)))
            .await
            .ok()
            .json();

        let (streamed, stopped) = (seen["streamed"].to_string(), seen["stopped"].to_string());
        for part in [
            "add_node Neaps",
            "created wiki/sources/neaps.md",
            "runReport",
            "TASK_STATE_COMPLETED",
        ] {
            assert_has(&streamed, part);
        }
        assert!(desk.has("wiki/sources/neaps.md"));
        assert_has(&stopped, "get_node moon");
        assert_has(&stopped, "TASK_STATE_CANCELED");
    }
}
