//! A server of `/mcp` alone, with no bridge and no settings page.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;

use crate::http::address::without_port;
use crate::http::guards::{self, Exemptions, guarded};
use crate::http::{App, connections, prefix};

/// Serves until `app.stopping` is cancelled. Unless `hosts` is empty, a request's `Host` must be
/// one of them, whatever its token: `name`, `name:*` and `name:port` are understood.
pub async fn serve_mcp(app: App, listener: TcpListener, hosts: Vec<String>) -> std::io::Result<()> {
    let router = super::routes().router().with_state(app.clone());
    let router = guarded(router, &app, Exemptions::NONE)
        .layer(from_fn_with_state(Arc::from(hosts), check_host));
    connections::serve_until_stopped(&app, listener, prefix::under_prefix(&app, router)).await;
    Ok(())
}

async fn check_host(State(hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let host = guards::host(request.headers()).unwrap_or_default();
    let name = without_port(host);
    let allows = |known: &String| {
        known == "*"
            || known.eq_ignore_ascii_case(host)
            || known.trim_end_matches(":*").eq_ignore_ascii_case(name)
    };
    if hosts.is_empty() || hosts.iter().any(allows) {
        return next.run(request).await;
    }
    guards::host_not_allowed("this name is not among the server's allowed hosts").into_response()
}
