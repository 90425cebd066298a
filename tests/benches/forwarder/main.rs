//! Makes a bridge's four calls with Pontoon's HTTP libraries, and reads none of the JSON.
//!
//! It gives the question to three sources at once, their replies to the model, and all four replies to
//! the client. No bridge on these libraries can be faster.

use std::env::var;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use futures_util::future::try_join_all;
use reqwest::{Client, Url};

struct Upstream {
    client: Client,
    sources: Vec<Url>,
    model: Url,
}

impl Upstream {
    async fn post(&self, url: &Url, body: Bytes) -> reqwest::Result<Bytes> {
        let reply = self.client.post(url.clone()).body(body).send().await?;
        reply.error_for_status()?.bytes().await
    }

    async fn answer(&self, question: Bytes) -> reqwest::Result<Vec<u8>> {
        let searches = self
            .sources
            .iter()
            .map(|it| self.post(it, question.clone()));
        let evidence = Bytes::from(try_join_all(searches).await?.concat());
        let answer = self.post(&self.model, evidence.clone()).await?;
        Ok([evidence, answer].concat())
    }
}

async fn send(upstream: State<Arc<Upstream>>, question: Bytes) -> Result<Vec<u8>, StatusCode> {
    let answer = upstream.answer(question).await;
    answer.map_err(|_| StatusCode::BAD_GATEWAY)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    #[allow(deprecated, reason = "reqwest wants a provider, even without TLS")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let base = Url::parse(&var("LLMWIKI_AGENT_BRIDGE_BASE_URL")?)?;
    let sources = (0..3).map(|number| base.join(&format!("/s{number}/query")));
    let upstream = Upstream {
        client: Client::builder().no_proxy().tls_certs_only([]).build()?,
        sources: sources.collect::<Result<_, _>>()?,
        model: base.join("/v1/chat/completions")?,
    };
    let port = var("LLMWIKI_AGENT_BRIDGE_PORT")?.parse()?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let app = axum::Router::new().fallback(send);
    Ok(axum::serve(listener, app.with_state(Arc::new(upstream))).await?)
}
