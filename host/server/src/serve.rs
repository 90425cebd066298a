//! Puts the edges behind the guards, and serves them.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use axum::{Json, Router};
use pontoon_plugin_api::async_trait;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::edges::{a2a, bridge, console, mcp, openai, operations, sources};
use crate::http::clients::Administrator;
use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App, Handlers, Site, connections, drain, guards, prefix};

/// Serves until `app.stopping` is cancelled, then lets the requests in progress finish.
pub async fn serve(app: App, listener: TcpListener) -> std::io::Result<()> {
    app.listening_on(listener.local_addr()?);
    let site = Edges {
        handlers: Handlers::new(router(&app)),
        probes: operations::Probes::default(),
        app: app.clone(),
    };
    connections::serve_until_stopped(&app, listener, Arc::new(site)).await;
    Ok(())
}

struct Edges {
    app: App,
    probes: operations::Probes,
    handlers: Handlers,
}

#[async_trait]
impl Site for Edges {
    /// Each step wraps those before it, so a request meets the last one first.
    async fn answer(&self, request: Request) -> Response {
        let app = &self.app;
        let drains_itself = |path: &str| mcp::drains_itself(path) || a2a::drains_itself(path);
        let next = |request| self.handlers.route(request);
        let next = move |request| drain::track(app, drains_itself, request, next);
        let next = move |request| a2a::divert(app, request, next);
        let next = move |request| bridge::logs::io(app, request, next);
        let next = move |request| guards::guard(app, console::EXEMPTIONS, request, next);
        let next = move |request| bridge::logs::audit(app, request, next);
        let next = move |request| self.probes.answer(request, next);
        prefix::strip(app, request, next).await
    }
}

fn router(app: &App) -> Router {
    Routes::new("Host")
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
        .method_not_allowed_fallback(not_found)
}

async fn not_found() -> ApiError {
    let message = "nothing is served at this path by this method; /openapi.json lists the routes";
    ApiError::not_found(message)
}

async fn plugins(Administrator(app): Administrator) -> Json<Value> {
    let catalog = app.engine.catalog();
    Json(json!({"plugins": catalog.plugins, "problems": catalog.problems}))
}
