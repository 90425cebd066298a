//! The `remote` source against scripted servers on loopback.

#![allow(clippy::unwrap_used)]

mod a2a;
mod http;
mod mcp;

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
    let mut passage = Passage::new("# Stay  [[in]]");
    passage.link_labels.insert("[[in]]".into(), "in".into());
    vec![
        Hit::new("fog")
            .title("Fog")
            .path("fog.md")
            .passages(vec![passage]),
    ]
}
