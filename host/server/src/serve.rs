//! Puts the edges behind the guards, and serves them.

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::edges::{a2a, bridge, console, mcp, operations, sources};
use crate::http::clients::Administrator;
use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App, guards, public_url};

/// Serves until `app.stopping` is cancelled, then lets the requests in progress finish.
pub async fn serve(app: App, listener: TcpListener) -> std::io::Result<()> {
    app.listening_on(listener.local_addr()?);
    let router = public_url::under_prefix(&app, operations::unguarded(router(&app)));
    crate::http::connections::serve_until_stopped(&app, listener, router).await;
    Ok(())
}

fn router(app: &App) -> Router {
    Routes::new("Host")
        .get(
            "/plugins",
            plugins,
            to("List the plugins, and what failed to load"),
        )
        .merge(bridge::routes())
        .merge(mcp::routes(app.clone()))
        .merge(a2a::routes())
        .merge(crate::edges::openai::routes())
        .merge(sources::routes())
        .merge(operations::routes())
        .finish()
        // The console's routes are its own, and no promise to others.
        .merge(console::routes())
        .with_state(app.clone())
        .fallback(not_found)
        .method_not_allowed_fallback(not_found)
        // The guards have applied the operator's own limit.
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(
            app.clone(),
            operations::track,
        ))
        .layer(middleware::from_fn_with_state(app.clone(), a2a::divert))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            bridge::logs::io,
        ))
        .layer(middleware::from_fn_with_state(app.clone(), guards::guard))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            bridge::logs::audit,
        ))
}

async fn not_found() -> ApiError {
    let message = "nothing is served at this path by this method; /openapi.json lists the routes";
    ApiError::new(StatusCode::NOT_FOUND, "not_found", message)
}

async fn plugins(_: Administrator, State(app): State<App>) -> Json<Value> {
    let catalog = app.engine.catalog();
    Json(json!({"plugins": catalog.plugins, "problems": catalog.problems}))
}
