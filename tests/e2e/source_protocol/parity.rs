//! The same requests to the real `llmwiki-serve` and to Pontoon, on the same wiki.

use reqwest::Method;
use support::*;

use super::{at, call, home};

/// Notes each field of `theirs` that `ours` lacks or gives another type.
fn compare(place: &str, theirs: &Value, ours: &Value, faults: &mut Vec<String>) {
    match (theirs, ours) {
        // What these hold is each server's own business.
        (Value::Object(_), Value::Object(_)) if place.ends_with(".metadata") => {}
        (Value::Object(theirs), Value::Object(ours)) => {
            for (key, value) in theirs {
                match ours.get(key) {
                    Some(own) => compare(&format!("{place}.{key}"), value, own, faults),
                    None => faults.push(format!("{place}.{key} is missing")),
                }
            }
        }
        (Value::Array(theirs), Value::Array(ours)) => {
            // Our graph and guidance follow the hits, and "zebra" has none.
            let may_be_empty =
                place.contains("guidance") || place.contains("zebra") && place.contains(".graph");
            if ours.is_empty() && !theirs.is_empty() && !may_be_empty {
                faults.push(format!("{place} is empty"));
            }
            for (theirs, ours) in theirs.iter().zip(ours) {
                compare(&format!("{place}[]"), theirs, ours, faults);
            }
        }
        _ if std::mem::discriminant(theirs) == std::mem::discriminant(ours) => {}
        _ => faults.push(format!("{place} is {ours}, not like {theirs}")),
    }
}

#[tokio::test]
async fn every_route_answers_in_the_shape_that_llmwiki_serve_does() {
    let home = home();
    let (_peer, peer_url) = Process::listen("Uvicorn running", |port| {
        let mut command = home.command(peer("llmwiki-serve", "bin/llmwiki-serve"));
        command.args(["serve", "wiki", "--host", "127.0.0.1", "--port", port]);
        command.args(["--enable-a2a-compat", "--io-log", "off"]);
        command
    })
    .await;
    let server = home.serve(&[]).await;
    let rpc = |method: &str| json!({"jsonrpc": "2.0", "id": 1, "method": method});
    let get = Value::Null;
    // A route, its body, and the places at which even the values must agree.
    let exchanges = [
        (
            "health",
            get.clone(),
            "/status /source/source_id /source/public_uri",
        ),
        (
            "manifest",
            get.clone(),
            "/title /description /root /adapter /page_count /approved_page_count /index_page /hot_page",
        ),
        ("source-bundle", get.clone(), "/source_refs"),
        ("source-refs", get.clone(), "/source_refs"),
        ("diagnostics/projection-store", get.clone(), "/available"),
        ("graph?limit=2", get.clone(), ""),
        ("graph?limit=99999", get.clone(), ""),
        (
            "graph?limit=many",
            get.clone(),
            "/detail/0/loc /detail/0/type",
        ),
        (
            "graph/neighborhood?seed=concepts/tolls&seed=nope&direction=in&relation=links_to",
            get.clone(),
            "/seeds /unmatched /depth /direction /relations",
        ),
        (
            "read/concepts/fog",
            get.clone(),
            "/id /title /path /role /frontmatter /source_refs /tags /links /headings /okf",
        ),
        (
            "read/concepts%2Ffog.md?fields=id,tags",
            get.clone(),
            "/id /tags",
        ),
        (
            "read/concepts/fog?query=sailing",
            get.clone(),
            "/read_mode /matched /selected_sections/0/index /truncated /max_chars",
        ),
        (
            "read/concepts/fog?sections=1.1&sections=nope&include_links=true",
            get.clone(),
            "/unmatched_sections /links /selected_sections/0/heading",
        ),
        (
            "read/concepts/night?include_drafts=true",
            get.clone(),
            "/found /reason",
        ),
        ("read/nope", get.clone(), ""),
        (
            "query",
            json!({"query": "waits"}),
            "/query /wiki_title /answerable /evidence/0/page_id /orientation/0/page_id /orientation/0/route",
        ),
        ("query", json!({"query": "zebra"}), "/answerable /evidence"),
        ("query", json!({}), "/evidence/0/page_id /evidence/0/route"),
        (
            "search",
            json!({"query": "three coi", "mode": "literal", "fields": ["title", "route", "odd"]}),
            "/results",
        ),
        (
            "search",
            json!({"query": "cart", "exclude_page_ids": ["concepts/tolls.md"]}),
            "/results",
        ),
        (
            "search",
            json!({"query": "cart", "min_score": 1000}),
            "/results",
        ),
        (
            "search",
            json!({"query": "zebra", "query_variants": ["cart"], "snippet_chars": 0}),
            "/results/0/page_id /results/0/snippet",
        ),
        (
            "search",
            json!({"limit": 31}),
            "/detail/0/type /detail/0/loc /detail/0/input /detail/0/ctx",
        ),
        (
            "search",
            json!({"limit": 0}),
            "/detail/0/type /detail/0/ctx",
        ),
        (
            "search",
            json!({"query": 7}),
            "/detail/0/type /detail/0/loc",
        ),
        ("search", json!({"query": "fog", "mode": "vector"}), ""),
        (
            "mcp",
            rpc("tools/list"),
            "/result/tools/0/name /result/tools/6/name",
        ),
        ("mcp", rpc("initialize"), "/error/code"),
        ("mcp", call("nope", json!({})), "/error/code"),
        (
            "mcp",
            call("llmwiki_context", json!({"query": "waits", "limit": 500})),
            "/result/evidence/0/path",
        ),
        (
            "mcp",
            call("llmwiki_read", json!({"page_id": "nope"})),
            "/result",
        ),
        (
            "mcp",
            call("llmwiki_graph_neighbors", json!({"seed": "concepts/tolls"})),
            "/result/seeds",
        ),
        (
            "mcp",
            call("llmwiki_source_bundle", json!({})),
            "/result/source_refs",
        ),
        ("mcp/stream", rpc("tools/list"), "/error/code"),
        (
            ".well-known/agent-card.json",
            get.clone(),
            "/name /description /capabilities",
        ),
        (
            "message:send",
            json!({"message": {"parts": [{"text": "waits"}]}}),
            "/status /artifacts/0/name /artifacts/0/parts/0/data/query",
        ),
    ];
    let mut faults = Vec::new();
    for (route, body, same) in exchanges {
        let send = async |url: String| {
            let request = match &body {
                Value::Null => client().request(Method::GET, url),
                body => client().post(url).json(body),
            };
            Reply::to(request.header("accept", "application/json, text/event-stream")).await
        };
        let theirs = send(format!("{}/{route}", peer_url.trim_end_matches('/'))).await;
        let ours = send(format!("{}{}", server.url, at(route))).await;
        let place = format!("{route} {body} ");
        assert_eq!(ours.status, theirs.status, "{place}{}", ours.text);
        let (theirs, ours) = (theirs.json(), ours.json());
        compare(&place, &theirs, &ours, &mut faults);
        for pointer in same.split_whitespace() {
            let (theirs, ours) = (theirs.pointer(pointer), ours.pointer(pointer));
            if theirs.is_none() || theirs != ours {
                faults.push(format!("{place}{pointer} is {ours:?}, not {theirs:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
