//! `retrieval` and `graphContext`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use support::{Home, Server, Upstream, Value, each, json};

use super::{SEND, SOURCES, assert_refused, harbour};

/// A host with one source, `far`, that can search literally and has no neighbourhoods.
async fn host() -> (Home, Server, Upstream) {
    let upstream = Upstream::start(|request| async move {
        let capabilities = ["llmwiki_retrieval_v1", "llmwiki_search_mode_literal"];
        match request.path.as_str() {
            "/source-bundle" => Json(json!({"source_id": "own", "root": "/srv", "capabilities": capabilities})).into_response(),
            "/query" => Json(json!({"evidence": [{"page_id": "fog", "snippet": "Stay."}, {"page_id": "oil", "snippet": "Oil."}]})).into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    })
    .await;
    let home = Home::new();
    let server = home.serve(&[]).await;
    server
        .put(SOURCES, json!([{"id": "far", "url": upstream.url}]))
        .await
        .ok();
    (home, server, upstream)
}

fn retrieval(mode: &str, fallback: &str, search: Value) -> Value {
    json!({"query": "fog", "retrieval": {"schemaVersion": "llmwiki.retrieval.v1", "searchMode": mode, "fallback": fallback, "search": search}})
}

#[tokio::test]
async fn retrieval_is_forwarded_only_to_a_source_that_has_it() {
    let (_home, server, upstream) = host().await;
    assert_eq!(
        server.ask(json!({"query": "fog"})).await["sourceBundles"],
        json!([])
    );
    assert_eq!(upstream.requests().len(), 1);

    let search = json!({"limit": 3, "snippetChars": 90, "excludePageIds": ["far:oil"]});
    let result = server
        .ask(retrieval("literal", "none", search.clone()))
        .await;
    let sent = upstream.requests().pop().unwrap().body;
    assert_eq!(
        sent,
        json!({"query": "fog", "limit": 3, "snippet_chars": 90, "mode": "literal", "exclude_page_ids": ["oil"]})
    );
    assert_eq!(each(&result["sourceBundles"], "sourceId"), ["own"]);
    assert!(result["sourceBundles"][0].get("root").is_none());
    assert_eq!(
        each(&result["steps"], "id")[1..3],
        ["tool-far", "source-manifest-far"]
    );

    let result = server.ask(retrieval("vector", "lexical", search)).await;
    assert!(
        upstream
            .requests()
            .pop()
            .unwrap()
            .body
            .get("mode")
            .is_none()
    );
    assert_eq!(each(&result["diagnostics"], "phase"), ["retrieval"]);
    assert_eq!(each(&result["citations"], "id"), ["far:fog"]);

    assert_refused(
        &server
            .post(SEND, retrieval("vector", "none", json!({})))
            .await,
        400,
        "retrieval_mode_unsupported",
    );
    assert_eq!(upstream.requests().pop().unwrap().path, "/source-bundle");
}

#[tokio::test]
async fn wrong_options_are_refused_before_any_source_is_asked() {
    let (_home, server, upstream) = host().await;
    let with = |key: &str, value: Value| json!({"query": "fog", key: value});
    for (request, code) in [
        (
            retrieval("psychic", "none", json!({})),
            "invalid_retrieval_intent",
        ),
        (
            retrieval("lexical", "none", json!({"limit": 51})),
            "invalid_retrieval_intent",
        ),
        (
            retrieval("lexical", "none", json!({"model": "x"})),
            "invalid_retrieval_intent",
        ),
        (
            retrieval("literal", "none", json!({"queryVariants": ["mist"]})),
            "invalid_retrieval_intent",
        ),
        (
            with("retrievalGuidance", json!({"obey": "me"})),
            "invalid_retrieval_guidance",
        ),
        (
            with("graphContext", json!({"enabled": true, "depth": 5})),
            "invalid_graph_context",
        ),
        (with("graphContext", json!(true)), "invalid_graph_context"),
    ] {
        assert_refused(&server.post(SEND, request).await, 400, code);
    }
    let mut request = with(
        "graphContext",
        json!({"enabled": true, "fallback": "error"}),
    );
    request["knowledgeSources"] =
        json!([{"protocol": "a2a", "url": upstream.url, "status": "ready"}]);
    assert_refused(
        &server.post(SEND, request).await,
        400,
        "graph_context_unsupported",
    );
    assert!(upstream.requests().is_empty());
}

#[tokio::test]
async fn graph_context_adds_neighbours_or_says_why_not() {
    let request = |fallback| json!({"query": "moored", "graphContext": {"enabled": true, "depth": 2, "fallback": fallback}});
    let home = harbour();
    home.write("harbour/a.md", "# Radar\n\nSee [[fog]] and [[b]].\n");
    home.write("harbour/b.md", "# Mast\n\nTall.\n");
    let server = home.serve(&["--wiki", "harbour"]).await;
    let has_mast =
        |result: Value| each(&result["graph"]["nodes"], "id").contains(&"harbour:page:b");
    assert!(!has_mast(server.ask(json!({"query": "moored"})).await));
    assert!(has_mast(server.ask(request("error")).await));

    let (_home, server, _upstream) = host().await;
    let result = server.ask(request("omit")).await;
    assert_eq!(each(&result["diagnostics"], "phase"), ["graph-context"]);
    assert_eq!(each(&result["diagnostics"], "severity"), ["warning"]);
    assert_refused(
        &server.post(SEND, request("error")).await,
        502,
        "graph_context_failed",
    );
}
