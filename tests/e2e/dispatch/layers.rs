//! One table of the ways to reach each kind of adapter, and each layer's effect on all of them.

use super::*;
use crate::operations::traces::Collector;

#[derive(Debug)]
enum Edge {
    Post(&'static str, Value),
    Console,
    Callback(&'static str, Value),
    Command(&'static [&'static str]),
}

fn rpc_tool(name: &str, arguments: Value) -> Value {
    let params = json!({"name": name, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
}

/// Each kind of adapter, with each way to reach it.
fn table() -> Vec<(&'static str, Edge)> {
    use Edge::*;
    let question = json!({"query": "fog"});
    let said =
        json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "fog"}]}});
    let chat = |model| json!({"model": model, "messages": [{"role": "user", "content": "fog"}]});
    let mut table = Vec::new();
    for kind in ["source", "runtime"] {
        let questions = [
            Post("/message:send", question.clone()),
            Post("/message:send?A2A-Version=1.0", said.clone()),
            Post("/v1/chat/completions", chat("pontoon")),
            Post("/mcp", rpc_tool("llmwiki_agent_run", question.clone())),
            Console,
            Command(&["ask", "fog"]),
        ];
        table.extend(questions.map(|edge| (kind, edge)));
    }
    let task = json!({"prompt": "fog", "wait_seconds": 100});
    let embed = json!({"model": "m", "texts": ["fog"]});
    table.extend([
        ("source", Post("/sources/source/search", question)),
        (
            "source",
            Callback("host/search", json!({"query": {"text": "fog"}})),
        ),
        (
            "runtime",
            Post("/v1/chat/completions", chat("pontoon-direct")),
        ),
        (
            "runtime",
            Callback("host/complete", json!({"messages": [{"text": "fog"}]})),
        ),
        ("embedder", Callback("host/embed_for_caller", embed)),
        (
            "agent",
            Post("/a2a/agent/message:send?A2A-Version=1.0", said),
        ),
        ("agent", Post("/mcp", rpc_tool("ask_agent", task))),
        ("agent", Command(&["run", "fog"])),
        ("tools", Post("/mcp", rpc_tool("tools", json!({})))),
        (
            "tools",
            Callback("host/call_tool", json!({"name": "tools"})),
        ),
        ("tools", Command(&["call", "tools"])),
    ]);
    table
}

fn method(kind: &str) -> &'static str {
    match kind {
        "source" => "source/search",
        "runtime" => "runtime/complete",
        "embedder" => "runtime/embed",
        "agent" => "agent/run",
        _ => "tools/call",
    }
}

/// One adapter of each kind, under the kind's name. `options` are those of `kind`, and `overall` is
/// the limit of all calls.
fn host(kind: &str, options: &str, overall: u32) -> Home {
    let home = home();
    for each in ["source", "runtime", "embedder", "agent", "tools"] {
        add(&home, each, each, if each == kind { options } else { "" });
    }
    let root = home.path("");
    home.settings(&format!(
        "[server]\nagents = true\nrequire_token = true\n[limits]\nwaiting_runs = 0\n\
         [routing]\ncooldown = '5m'\nmax_concurrent = {overall}\n\
         [agents]\nallowed_roots = [{root:?}]\nmax_concurrent = {overall}"
    ));
    home
}

async fn serve(home: &Home) -> Server {
    let ada = token(home, "ada --scope ask,agents,admin").await;
    let mut server = home.serve(&[]).await;
    server.token = ada;
    server
}

/// Makes the request, and returns all that its client is told.
async fn send(home: &Home, server: &Server, edge: &Edge) -> String {
    match edge {
        Edge::Post(path, body) => server.post(path, body.clone()).await.text,
        Edge::Callback(method, input) => call_back(server, method, input.clone()).await.to_string(),
        Edge::Console => {
            let started = server
                .post("/console/api/runs", json!({"query": "fog"}))
                .await;
            match started.json()["run_id"].as_str() {
                Some(id) => {
                    server
                        .get(&format!("/console/api/runs/{id}/events"))
                        .await
                        .text
                }
                None => started.text,
            }
        }
        Edge::Command(args) => {
            let output = home.run(args).await;
            output.stdout + &output.stderr
        }
    }
}

#[tokio::test]
async fn every_call_is_authorised_scoped_observed_and_redacted() {
    for (kind, edge) in table() {
        println!("{kind} by {edge:?}");
        let collector = Collector::start().await;
        let home = host(kind, "timeout = '77s'", 16)
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.endpoint)
            .env("OTEL_BSP_SCHEDULE_DELAY", "20");
        let mut server = serve(&home).await;
        let is_served = !matches!(edge, Edge::Command(_));

        if is_served {
            let other_scope = if kind == "agent" { "ask" } else { "agents" };
            let bob = token(&home, &format!("bob --scope {other_scope}")).await;
            let ada = std::mem::replace(&mut server.token, bob);
            send(&home, &server, &edge).await;
            assert_eq!(calls(&home, kind).len(), 0);
            server.token = ada;
        }

        let told = send(&home, &server, &edge).await;
        let [call] = &calls(&home, kind)[..] else {
            panic!("not one call: {told}");
        };
        let caller = call["context"]["caller"].as_str().unwrap();
        assert_has(caller, if is_served { "token:ada:" } else { "owner" });
        let is_callback = matches!(edge, Edge::Callback(..));
        assert_eq!(call["context"]["depth"], u32::from(is_callback));
        // A model that streams is timed by its silences instead.
        let is_streaming_model = kind == "runtime" && call["stream"] == true;
        let most = if is_streaming_model {
            3_600_001
        } else {
            77_001
        };
        assert!(call["timeout_ms"].as_u64().unwrap() <= most, "{call}");
        eventually("its span", async || collector.text().contains(method(kind))).await;

        steer(&home, kind, failure("bad_reply"));
        assert_lacks(&send(&home, &server, &edge).await, KEY);
        if !is_served {
            continue;
        }
        for _ in 0..2 {
            send(&home, &server, &edge).await;
        }
        // A client's own prompt may be at fault, so the host adds a trial of its own.
        let is_verbatim = matches!(&edge, Edge::Post(_, body) if body["model"] == "pontoon-direct");
        if is_verbatim {
            let is_judged = async || {
                server
                    .get("/console/api/status")
                    .await
                    .text
                    .contains("is worn")
            };
            eventually("the trial, which runs in the background", is_judged).await;
        }
        let status = server.get("/console/api/status").await.text;
        assert_has(&status, "is worn");
        assert_lacks(&status, KEY);
        let page = server.get("/metrics").await.text;
        let task_type = if kind == "agent" { "general" } else { kind };
        let labels = format!("agent=\"{kind}\",task_type=\"{task_type}\",status=\"error\"");
        let count = 3 + usize::from(is_verbatim);
        assert_has(
            &page,
            &format!("pontoon_requests_total{{{labels}}} {count}\n"),
        );
        assert_has(&page, &format!("healthy{{agent=\"{kind}\"}} 0\n"));
        // The adapter that only passed the failure on is not blamed.
        assert_has(&page, "healthy{agent=\"relay\"} 1\n");
    }
}

#[tokio::test]
async fn every_call_counts_toward_the_overall_limit_and_its_adapters_own() {
    for (kind, edge) in table() {
        // A command's limits are those of its own process.
        if matches!(edge, Edge::Command(_)) {
            continue;
        }
        for (options, overall) in [("", 1), ("max_concurrent = 1", 16)] {
            println!("{kind} by {edge:?}, {overall} in all");
            let home = host(kind, options, overall);
            let server = serve(&home).await;
            steer(&home, kind, Value::Null);
            let second = async {
                eventually("the first call", async || calls(&home, kind).len() == 1).await;
                steer(&home, kind, failure("failed"));
                send(&home, &server, &edge).await;
                // A full adapter is still probed.
                server.get("/readyz").await.ok();
            };
            tokio::select! {
                told = send(&home, &server, &edge) => panic!("the first call ended: {told}"),
                () = second => {}
            }
            let is_nested_tool = kind == "tools" && matches!(edge, Edge::Callback(..));
            let gets_through = is_nested_tool && overall > 1;
            assert_eq!(calls(&home, kind).len(), 1 + usize::from(gets_through));
        }
    }
}

#[tokio::test]
async fn forbidden_arguments_reach_no_tool() {
    let home = host("", "", 16);
    let server = serve(&home).await;
    let wrong = json!({"count": "two"});
    for edge in [
        Edge::Post("/mcp", rpc_tool("tools", wrong.clone())),
        Edge::Callback(
            "host/call_tool",
            json!({"name": "tools", "arguments": wrong}),
        ),
        Edge::Command(&["call", "tools", r#"{"count": "two"}"#]),
    ] {
        assert_has(&send(&home, &server, &edge).await, "`count` is not of type");
    }
    server
        .tool("tools", json!({"count": null, "unlisted": 1}))
        .await;
    let arguments = calls(&home, "tools")
        .into_iter()
        .map(|mut it| it["input"]["arguments"].take());
    assert_eq!(arguments.collect::<Vec<_>>(), [json!({"unlisted": 1})]);
}

#[tokio::test]
async fn a_failing_tool_takes_no_other_away() {
    let home = host("", "", 16);
    let server = serve(&home).await;
    let mut limited = failure("rate_limited");
    limited["error"]["data"]["retry_after_ms"] = 60_000.into();
    for response in [limited, failure("failed"), failure("unauthorized")] {
        steer(&home, "tools", response);
        for _ in 0..3 {
            assert_has(
                &server.tool("tools", json!({})).await.to_string(),
                "is worn",
            );
        }
        server.get("/readyz").await.ok();
    }
}

#[tokio::test]
async fn an_address_has_health_of_its_own() {
    use axum::http::StatusCode;
    let limited =
        || Upstream::start(async |_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "200")]));
    let upstreams = [limited().await, limited().await];
    let home = Home::new();
    let server = home.serve(&[]).await;
    for upstream in &upstreams {
        let source = json!({"id": "far", "name": "far", "protocol": "llmwiki-http", "status": "ready", "url": upstream.url});
        let question = json!({"data": {"query": "fog", "knowledgeSources": [source]}});
        server.post("/message:send", question.clone()).await;
        let asked = upstream.requests().len();
        assert!(asked > 0);
        server.post("/message:send", question).await;
        assert_eq!(upstream.requests().len(), asked);
    }
}

#[tokio::test]
async fn a_wiki_embeds_its_pages_as_itself_and_a_question_as_its_asker() {
    let home = home();
    add(&home, "embedder", "embedder", "");
    home.write(
        "w/fog.md",
        "# Fog\n\nNothing crosses the water in fog or in mist.\n",
    );
    home.adapter("w", "wiki", json!({"path": home.path("w")}));
    home.run(&["wiki", "embed"]).await.ok();
    home.run(&["wiki", "search", "haze"]).await.ok();
    let caller_of = |text: &str| {
        let mut all = calls(&home, "embedder").into_iter();
        let call = all.find(|it| it["input"]["texts"].to_string().contains(text));
        call.unwrap()["context"]["caller"].take()
    };
    assert_eq!(caller_of("Nothing crosses"), "adapter:w");
    assert_eq!(caller_of("haze"), "owner");
}
