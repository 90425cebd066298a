//! The server over standard input and output, and over streamable HTTP.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{ACCEPT, CONTENT_LENGTH};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::{Error, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::McpServer;

impl McpServer {
    /// Serves one client, until it leaves or the app stops.
    pub async fn serve_stdio(mut self) -> Result<()> {
        self.is_stdio = true;
        let (pipes, stopping) = (
            rmcp::transport::io::stdio_pipes(),
            self.app.stopping.clone(),
        );
        match self.serve_with_ct(pipes, stopping).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::failed),
            // A client may disconnect before it has sent anything.
            Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
                Ok(())
            }
            Err(error) => Err(Error::invalid(format!(
                "the MCP client's greeting failed: {error}"
            ))),
        }
    }

    /// Answers one request. There are no sessions, so that any replica can answer the next.
    pub async fn serve_http(self, mut parts: Parts, body: Bytes) -> Response {
        // `Host`, origin and size are the guards' business.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        let sessions = Arc::<NeverSessionManager>::default();
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        // The body may have changed, if only by losing a byte order mark.
        parts.headers.remove(CONTENT_LENGTH);
        let request = Request::from_parts(parts, Body::from(body));
        service.handle(request).await.map(Body::new)
    }
}

pub(crate) fn accepts(request: &Parts, media_type: &str) -> bool {
    let accept = request.headers.get(ACCEPT).and_then(|it| it.to_str().ok());
    accept.is_some_and(|it| it.contains(media_type))
}

/// MCP clients take 405 to mean that there is no standing stream; 404 would be an error to them.
pub(crate) async fn no_stream() -> impl IntoResponse {
    (StatusCode::METHOD_NOT_ALLOWED, [("allow", "POST")])
}
