//! The `remote` source against scripted servers on loopback.

#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

#[derive(Clone)]
struct Seen {
    line: String,
    headers: HeaderMap,
    body: Value,
}

struct Server {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let (log, answer) = (seen.clone(), Arc::new(answer));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let body = serde_json::from_str(&body).unwrap_or_default();
            let request = Seen {
                line: format!("{method} {uri}"),
                headers,
                body,
            };
            log.lock().unwrap().push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, seen }
    }

    async fn always(body: Value) -> Self {
        Self::start(move |_| ok(&body)).await
    }

    async fn source(&self, protocol: &str) -> Arc<dyn Source> {
        open(json!({ "url": self.url, "protocol": protocol, "token": "secret\n" })).await
    }

    fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }
}

fn ok(body: &Value) -> Response {
    axum::Json(body).into_response()
}

async fn open_under(egress: Egress, settings: Value) -> Result<Arc<dyn Source>> {
    let mut setup = Setup::default();
    setup.egress = egress;
    Ok(pontoon_remote::plugin()
        .open("remote", settings.into_field(), setup)
        .await?
        .source
        .unwrap())
}

/// Under the strictest policy, which a configured address is not held to.
async fn open(settings: Value) -> Arc<dyn Source> {
    open_under(Egress::new(EgressPolicy::Allowlist), settings)
        .await
        .unwrap()
}

fn cx() -> Context {
    Context::new(Call::new())
}

fn inline(protocol: &str, url: &str, policy: EgressPolicy) -> Context {
    Context::new(Call::new().endpoint(Endpoint::new(protocol, url).egress(Egress::new(policy))))
}

fn context() -> Value {
    json!({
        "wiki_title": "Ferry",
        "evidence": [{ "page_id": "fog", "title": "Fog", "path": "fog.md", "snippet": "# Stay  [[in]]" }],
        "orientation": [{ "page_id": "hot" }],
        "graph": { "nodes": [{ "id": "page:fog" }], "edges": [{ "source": "page:fog", "target": "tag:a" }] },
    })
}

fn fog() -> Vec<Hit> {
    vec![
        Hit::new("fog")
            .title("Fog")
            .path("fog.md")
            .passages(vec![Passage::new("# Stay  [[in]]")]),
    ]
}

#[tokio::test]
async fn a_search_is_one_call_with_only_the_options_that_were_given() {
    let server = Server::always(context()).await;
    let source = open(json!({ "url": format!("{}/wiki/?key=secret", server.url) })).await;
    assert_eq!(
        source.info().remote.unwrap().url,
        format!("{}/wiki/", server.url)
    );

    let found = source
        .search(&cx(), Query::new("fog").limit(8).passage_chars(9000))
        .await
        .unwrap();
    assert_eq!(found, Found::new().title("Ferry").hits(fog()));
    let query = Query::new("fog")
        .limit(50)
        .mode(SearchMode::Lexical)
        .variants(["mist"]);
    let found = source
        .search(&cx(), query.exclude(["hot"]).context(true))
        .await
        .unwrap();
    assert_eq!(
        (
            found.orientation.len(),
            found.graph.nodes.len(),
            found.graph.edges.len()
        ),
        (1, 1, 1)
    );

    assert_eq!(server.lines(), ["POST /wiki/query?key=secret"; 2]);
    assert_eq!(
        server.seen()[0].body,
        json!({ "query": "fog", "limit": 8, "snippet_chars": 2000 })
    );
    let full = json!({
        "query": "fog", "limit": 30, "mode": "lexical",
        "query_variants": ["mist"], "exclude_page_ids": ["hot"],
    });
    assert_eq!(server.seen()[1].body, full);
}

#[tokio::test]
async fn hits_survive_odd_types_and_keep_their_passages() {
    let server = Server::always(json!({
        "citations": [{ "path": "b.md", "url": "javascript:alert(1)" }, { "title": [] }],
        "evidence": [null, {
            "id": 7, "page_id": "other", "title": null, "score": "1.5", "source_refs": "R-1",
            "snippet": "unused", "url": "https://wiki.example/a", "content_hash": "sha256:0",
            "passages": [{ "text": "Stay in.", "heading": "Fog", "start_line": "3", "end_line": 4.0 }],
        }],
    }))
    .await;
    let found = server
        .source("llmwiki-http")
        .await
        .search(&cx(), Query::new("q"))
        .await
        .unwrap();
    let passage = Passage::new("Stay in.")
        .heading("Fog")
        .start_line(3)
        .end_line(4);
    let first = Hit::new("7")
        .score(1.5)
        .source_refs(["R-1"])
        .passages(vec![passage]);
    let first = first.url("https://wiki.example/a").content_hash("sha256:0");
    assert_eq!(
        found.hits,
        [first, Hit::new("b.md").path("b.md"), Hit::new("3")]
    );
}

#[tokio::test]
async fn a_snippet_cut_inside_an_emoji_is_kept() {
    let body = r#"{"evidence": [{"snippet": "\ude00 \\ud83d \ud83d\ude00\n\ud83d"}]}"#;
    let server = Server::start(move |_| body.into_response()).await;
    let found = server
        .source("llmwiki-http")
        .await
        .search(&cx(), Query::new("q"))
        .await
        .unwrap();
    assert_eq!(
        found.hits[0].passages[0].text,
        "\u{fffd} \\ud83d 😀\n\u{fffd}"
    );
}

#[test]
fn no_value_in_another_field_costs_a_hit() {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    let names = "evidence citations graph nodes edges passages id text score start_line metadata";
    let name = || prop::sample::select(names.split(' ').map(String::from).collect::<Vec<_>>());
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,5}".prop_map(Value::from),
    ];
    let any_json = leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(name(), inner, 0..4).prop_map(Value::from_iter),
        ]
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    // The question is the reply that the server gives.
    let echo = |seen: &Seen| {
        seen.body["query"]
            .as_str()
            .unwrap()
            .to_owned()
            .into_response()
    };
    let source = runtime.block_on(async { Server::start(echo).await.source("llmwiki-http").await });
    let config = Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&any_json, |odd| {
        let hit = json!({ "id": "kept", "title": odd, "score": odd, "passages": odd, "source_refs": odd });
        let reply = json!({ "evidence": [hit, odd], "citations": odd, "graph": odd, "limitations": odd });
        let found = runtime.block_on(source.search(&cx(), Query::new(reply.to_string()).context(true)));
        prop_assert_eq!(&found.unwrap().hits[0].id, "kept");
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn a_reply_that_is_not_an_object_is_bad_and_is_not_quoted() {
    for body in ["<html>secret", "[]", "\"secret\"", ""] {
        let server = Server::start(move |_| body.into_response()).await;
        for protocol in ["llmwiki-http", "mcp", "a2a"] {
            let error = server
                .source(protocol)
                .await
                .search(&cx(), Query::new("q"))
                .await
                .unwrap_err();
            assert_eq!(error.kind, ErrorKind::BadReply);
            assert!(!error.to_string().contains("secret"));
        }
    }
}

#[tokio::test]
async fn an_inline_source_gets_the_policy_and_never_the_credentials() {
    let server = Server::always(context()).await;
    let source = server.source("llmwiki-http").await;
    for protocol in ["llmwiki-http", "mcp", "a2a"] {
        let blocked = inline(protocol, &server.url, EgressPolicy::Allowlist);
        assert_eq!(
            source
                .search(&blocked, Query::new("q"))
                .await
                .unwrap_err()
                .kind,
            ErrorKind::Denied
        );
    }
    assert!(server.seen().is_empty());

    let allowed = inline("llmwiki-http", &server.url, EgressPolicy::PublicHttps);
    source.search(&allowed, Query::new("q")).await.unwrap();
    source.search(&cx(), Query::new("q")).await.unwrap();
    assert!(!server.seen()[0].headers.contains_key("authorization"));
    assert_eq!(server.seen()[1].headers["authorization"], "Bearer secret");
}

#[tokio::test]
async fn a_missing_or_bad_address_names_the_cure() {
    let error = open(json!({}))
        .await
        .search(&cx(), Query::new("q"))
        .await
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "this remote source has no address; set its `url`"
    );
    let settings = json!({ "url": "http://me:secret@localhost" });
    let error = open_under(Egress::default(), settings).await.err().unwrap();
    assert!(error.message.contains("password") && !error.to_string().contains("secret"));
}

#[tokio::test]
async fn describe_falls_back_to_the_manifest() {
    let manifest = json!({
        "title": "Ferry", "source_id": "ferry", "adapter": "obsidian",
        "projection": { "signature": "sha256:0", "page_count": 6, "approved_page_count": 5 },
        "capabilities": ["llmwiki_retrieval_v1", "llmwiki_search_mode_literal"],
    });
    let served = manifest.clone();
    let server = Server::start(move |seen| match seen.line.as_str() {
        "GET /manifest" => ok(&served),
        _ => StatusCode::NOT_FOUND.into_response(),
    })
    .await;
    let expected = Description::new("Ferry")
        .layout("obsidian")
        .page_count(6)
        .served_count(5);
    let expected = expected
        .signature("sha256:0")
        .modes(vec![SearchMode::Literal])
        .extra(manifest);
    assert_eq!(
        server
            .source("llmwiki-http")
            .await
            .describe(&cx())
            .await
            .unwrap(),
        expected
    );
    assert_eq!(server.lines(), ["GET /source-bundle", "GET /manifest"]);
}

#[tokio::test]
async fn read_tells_a_page_from_a_draft_and_from_nothing() {
    let server = Server::start(|seen| match seen.line.as_str() {
        "GET /read/a%2Fb%3F%20%25" => ok(&json!({ "id": "b", "text": "Hi", "status": "done" })),
        "GET /read/draft" => ok(&json!({ "found": false, "reason": "not approved for serving" })),
        "GET /read/gone" => ok(&json!({ "found": false })),
        _ => StatusCode::NOT_FOUND.into_response(),
    })
    .await;
    let source = server.source("llmwiki-http").await;
    let read = async |id: &str| {
        source
            .read(&cx(), Read::new(id))
            .await
            .map_err(|error| error.kind)
    };
    let page = read("a/b? %").await.unwrap();
    assert_eq!((page.id.as_str(), page.text.as_str()), ("b", "Hi"));
    assert_eq!(page.extra["status"], "done");
    assert_eq!(read("draft").await, Err(ErrorKind::Denied));
    for id in ["gone", "unknown", "../admin"] {
        assert_eq!(read(id).await, Err(ErrorKind::NotFound));
    }
    assert_eq!(server.seen().len(), 4);
}

#[tokio::test]
async fn graphs_and_references_use_their_routes() {
    let server = Server::always(json!({
        "seeds": ["page:a"], "unmatched": ["b&c"], "nodes": [{ "id": "page:a" }],
        "source_refs": [{ "label": "R-1", "linked_page_ids": ["a"], "linked_pages": ["a.md"] }],
    }))
    .await;
    let source = server.source("llmwiki-http").await;
    let graph = Graph::new().nodes(vec![Node::new("page:a")]);
    assert_eq!(
        source.graph(&cx(), GraphQuery::new(5)).await.unwrap(),
        graph
    );
    let query = NeighborQuery::new(["a", "b&c"])
        .depth(2)
        .direction(Direction::In);
    let expected = Neighborhood::new()
        .seeds(["page:a"])
        .unmatched(["b&c"])
        .graph(graph);
    assert_eq!(source.neighbors(&cx(), query).await.unwrap(), expected);
    let reference = Reference::new("R-1").page_ids(["a"]).paths(["a.md"]);
    assert_eq!(source.refs(&cx()).await.unwrap(), [reference]);
    let around = "GET /graph/neighborhood?seed=a&seed=b%26c&depth=2&direction=in";
    assert_eq!(
        server.lines(),
        ["GET /graph?limit=5", around, "GET /source-refs"]
    );
}

#[tokio::test]
async fn mcp_payloads_are_found_in_every_wrapper() {
    for result in [
        context(),
        json!({ "structuredContent": context(), "isError": false }),
        json!({ "structuredContent": { "llmwiki_context": context() } }),
        json!({ "data": context() }),
        json!({ "content": [{ "text": "Found:" }, { "text": context().to_string() }] }),
    ] {
        let server = Server::always(json!({ "id": 1, "result": result })).await;
        let found = server
            .source("mcp")
            .await
            .search(&cx(), Query::new("fog"))
            .await
            .unwrap();
        assert_eq!(found.hits, fog());
        assert_eq!(server.lines(), ["POST /mcp"]);
        assert_eq!(
            server.seen()[0].body["params"]["arguments"],
            json!({ "query": "fog", "limit": 8 })
        );
    }
}

#[tokio::test]
async fn mcp_failures_are_not_quoted() {
    for reply in [
        json!({ "error": { "code": -32000, "message": "secret" } }),
        json!({ "result": { "isError": true, "content": [{ "text": "secret" }] } }),
    ] {
        let server = Server::always(reply).await;
        let error = server
            .source("mcp")
            .await
            .search(&cx(), Query::new("q"))
            .await
            .unwrap_err();
        assert_eq!((error.kind, server.seen().len()), (ErrorKind::Failed, 1));
        assert!(!error.to_string().contains("secret"));
    }
}

#[tokio::test]
async fn an_mcp_session_is_opened_on_demand_kept_and_renewed() {
    let current = Arc::new(Mutex::new("one"));
    let session = current.clone();
    let server = Server::start(move |seen| {
        let session = *session.lock().unwrap();
        let answer = |result: Value| {
            let progress = json!({ "method": "notifications/progress" });
            let reply = json!({ "id": seen.body["id"], "result": result });
            let headers = [
                ("content-type", "text/event-stream"),
                ("mcp-session-id", session),
            ];
            (headers, format!("data: {progress}\n\ndata: {reply}\n\n")).into_response()
        };
        match (
            seen.body["method"].as_str(),
            seen.headers.get("mcp-session-id"),
        ) {
            (Some("initialize"), _) => answer(json!({ "protocolVersion": "2025-06-18" })),
            (_, None) => StatusCode::BAD_REQUEST.into_response(),
            (_, Some(id)) if id != session => StatusCode::NOT_FOUND.into_response(),
            (Some("tools/call"), _) => answer(json!({ "structuredContent": context() })),
            _ => StatusCode::ACCEPTED.into_response(),
        }
    })
    .await;
    let source = server.source("mcp").await;
    let requests_after = async |cx: Context| {
        assert_eq!(
            source.search(&cx, Query::new("q")).await.unwrap().hits,
            fog()
        );
        server.seen().len()
    };
    assert_eq!(requests_after(cx()).await, 4);
    assert_eq!(requests_after(cx()).await, 5);
    assert_eq!(
        server.seen()[4].headers["mcp-protocol-version"],
        "2025-06-18"
    );
    *current.lock().unwrap() = "two";
    assert_eq!(requests_after(cx()).await, 9);
    assert_eq!(
        requests_after(inline("mcp", &server.url, EgressPolicy::PrivateHttp)).await,
        14
    );
    assert_eq!(server.lines()[13], "DELETE /mcp");
}

async fn agent(card_url: &str, reply: Value) -> Server {
    let card = json!({ "name": "Ferry", "url": card_url });
    Server::start(move |seen| {
        ok(if seen.line.starts_with("GET") {
            &card
        } else {
            &reply
        })
    })
    .await
}

fn artifacts() -> Value {
    let parts = json!([{ "text": "Found:" }, { "data": context() }]);
    json!({ "status": "completed", "artifacts": [{ "name": "llmwiki_context", "parts": parts }] })
}

#[tokio::test]
async fn a_card_names_its_url_from_the_origin_or_from_the_source() {
    for (named, line, reply) in [
        ("", "POST /message:send", artifacts()),
        ("/rpc", "POST /rpc", json!({ "result": artifacts() })),
        (
            "message:send",
            "POST /wiki/message:send",
            json!({ "task": artifacts() }),
        ),
    ] {
        let server = agent(named, reply).await;
        let source =
            open(json!({ "url": format!("{}/wiki", server.url), "protocol": "a2a" })).await;
        assert_eq!(
            source.search(&cx(), Query::new("fog")).await.unwrap().hits,
            fog()
        );
        assert_eq!(
            server.lines(),
            ["GET /wiki/.well-known/agent-card.json", line]
        );
        assert_eq!(server.seen()[1].body, json!({ "data": { "query": "fog" } }));
    }
}

#[tokio::test]
async fn another_origin_in_a_card_gets_the_policy_and_never_the_credentials() {
    let other = Server::always(artifacts()).await;
    let server = agent(&other.url, json!({})).await;
    let error = server
        .source("a2a")
        .await
        .search(&cx(), Query::new("q"))
        .await
        .unwrap_err();
    assert_eq!((error.kind, other.seen().len()), (ErrorKind::Denied, 0));

    let settings =
        json!({ "url": server.url, "protocol": "a2a", "headers": { "x-key": "secret" } });
    let source = open_under(Egress::new(EgressPolicy::PrivateHttp), settings)
        .await
        .unwrap();
    assert_eq!(
        source.search(&cx(), Query::new("q")).await.unwrap().hits,
        fog()
    );
    assert_eq!(server.seen()[1].headers["x-key"], "secret");
    assert!(!other.seen()[0].headers.contains_key("x-key"));
}

#[tokio::test]
async fn a_failed_task_is_an_error_but_a_missing_artifact_is_not() {
    for (reply, expected) in [
        (json!({ "status": "completed", "error": null }), Ok(0)),
        (
            json!({ "status": { "state": "rejected" } }),
            Err(ErrorKind::Failed),
        ),
        (
            json!({ "task": { "status": { "state": "TASK_STATE_FAILED" } } }),
            Err(ErrorKind::Failed),
        ),
        (json!({ "error": { "code": 1 } }), Err(ErrorKind::Failed)),
    ] {
        let found = agent("", reply)
            .await
            .source("a2a")
            .await
            .search(&cx(), Query::new("q"))
            .await;
        assert_eq!(
            found
                .map(|found| found.hits.len())
                .map_err(|error| error.kind),
            expected
        );
    }
}
