//! A server of `/mcp` alone, with no bridge and no settings page.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::async_trait;
use tokio::net::TcpListener;

use crate::http::address::without_port;
use crate::http::guards::{self, Exemptions};
use crate::http::{App, Handlers, Next, Site, connections, prefix};

/// Serves until `app.stopping` is cancelled. Unless `hosts` is empty, a request's `Host` must be
/// one of them, whatever its token: `name`, `name:*` and `name:port` are understood.
pub async fn serve_mcp(app: App, listener: TcpListener, hosts: Vec<String>) -> std::io::Result<()> {
    let site = McpAlone {
        handlers: Handlers::new(super::routes().router().with_state(app.clone())),
        app: app.clone(),
        hosts,
    };
    connections::serve_until_stopped(&app, listener, Arc::new(site)).await;
    Ok(())
}

struct McpAlone {
    app: App,
    hosts: Vec<String>,
    handlers: Handlers,
}

#[async_trait]
impl Site for McpAlone {
    async fn answer(&self, request: Request) -> Response {
        let next = |request| self.handlers.route(request);
        let next = move |request| guards::guard(&self.app, Exemptions::NONE, request, next);
        let next = move |request| check_host(&self.hosts, request, next);
        prefix::strip(&self.app, request, next).await
    }
}

async fn check_host(hosts: &[String], request: Request, next: impl Next) -> Response {
    let host = guards::host(request.headers()).unwrap_or_default();
    let name = without_port(host);
    let allows = |known: &String| {
        known == "*"
            || known.eq_ignore_ascii_case(host)
            || known.trim_end_matches(":*").eq_ignore_ascii_case(name)
    };
    if hosts.is_empty() || hosts.iter().any(allows) {
        return next(request).await;
    }
    guards::host_not_allowed("this name is not among the server's allowed hosts").into_response()
}
