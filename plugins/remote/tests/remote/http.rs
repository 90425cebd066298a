//! Sources behind llmwiki-http, and what all protocols share with it.

use super::*;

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
