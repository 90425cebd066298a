//! Puts the edges behind the guards, and serves them.

use axum::middleware::from_fn_with_state;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::edges::{a2a, bridge, console, mcp, openai, operations, sources};
use crate::http::clients::Administrator;
use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App, connections, drain, guards, prefix};

/// Serves until `app.stopping` is cancelled, then lets the requests in progress finish.
pub async fn serve(app: App, listener: TcpListener) -> std::io::Result<()> {
    app.listening_on(listener.local_addr()?);
    let router = prefix::under_prefix(&app, operations::unguarded(router(&app)));
    connections::serve_until_stopped(&app, listener, router).await;
    Ok(())
}

/// Each layer wraps those before it, so a request meets the last one first.
fn router(app: &App) -> Router {
    let edges = Routes::new("Host")
        .get(
            "/plugins",
            plugins,
            to("List the plugins, and what failed to load"),
        )
        .merge(bridge::routes())
        .merge(mcp::routes())
        .merge(a2a::routes())
        .merge(openai::routes())
        .merge(sources::routes())
        .merge(operations::routes())
        .finish()
        // The console's routes are for its own pages, so OpenAPI leaves them out.
        .merge(console::routes())
        .with_state(app.clone())
        .fallback(not_found)
        .method_not_allowed_fallback(not_found);
    let drains_itself = |path: &str| mcp::drains_itself(path) || a2a::drains_itself(path);
    let router = drain::tracked(edges, app, drains_itself)
        .layer(from_fn_with_state(app.clone(), a2a::divert))
        .layer(from_fn_with_state(app.clone(), bridge::logs::io));
    guards::guarded(router, app, console::EXEMPTIONS)
        .layer(from_fn_with_state(app.clone(), bridge::logs::audit))
}

async fn not_found() -> ApiError {
    let message = "nothing is served at this path by this method; /openapi.json lists the routes";
    ApiError::not_found(message)
}

async fn plugins(Administrator(app): Administrator) -> Json<Value> {
    let catalog = app.engine.catalog();
    Json(json!({"plugins": catalog.plugins, "problems": catalog.problems}))
}
