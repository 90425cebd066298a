//! The console. Its files hold no data, so they need no token; the routes that they call do.
//! See `docs/reference/console.md`.

mod markdown;
mod page;
mod runs;
mod settings;
mod status;

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::{Method, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use include_dir::{Dir, File, include_dir};
use pontoon_wiki_core::Layout;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::http::guards::Exemptions;
use crate::http::{ApiError, App, body};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

pub(crate) fn routes() -> Router<App> {
    let api = Router::new()
        .route("/status", get(status::show))
        .route("/probe", post(status::probe))
        .route("/tools", get(status::tools))
        .route("/usage", get(status::usage))
        .route("/settings", get(settings::show).put(settings::save))
        .route("/trial", post(settings::try_runtime))
        .route("/markdown", post(render))
        .route("/page", get(page::show))
        .route("/runs", get(runs::list).post(runs::ask))
        .route("/runs/{id}/events", get(runs::events))
        .route("/runs/{id}/cancel", post(runs::cancel))
        .route("/sessions/{id}", get(runs::session))
        .layer(middleware::from_fn(uncached));
    Router::new()
        .route("/", get(file))
        .route("/settings", get(file))
        .route("/console/{file}", get(file))
        .nest("/console/api", api)
}

pub(crate) const EXEMPTIONS: Exemptions = Exemptions {
    is_public: |request| request.method() == Method::GET && file_at(request.uri().path()).is_some(),
    is_unmetered: is_background_request,
};

/// Whether the console makes this request by itself, to keep a page current. Such requests start no
/// work, and would use up a token's rate while its holder only reads.
fn is_background_request(request: &Request) -> bool {
    let route = request.uri().path().strip_prefix("/console/api/");
    route.is_some_and(|it| {
        request.method() == Method::GET && it != "page"
            || it == "markdown"
            || it.ends_with("/cancel")
    })
}

fn file_at(path: &str) -> Option<&'static File<'static>> {
    match path {
        "/" | "/settings" => FILES.get_file("index.html"),
        _ => FILES.get_file(
            path.strip_prefix("/console/")
                .filter(|it| !it.contains('/'))?,
        ),
    }
}

async fn file(uri: Uri) -> Result<impl IntoResponse, ApiError> {
    let file =
        file_at(uri.path()).ok_or_else(|| ApiError::not_found("the console has no such file"))?;
    let media_type = match file.path().extension().and_then(|it| it.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, file.contents()))
}

/// Keeps conversations out of the browser's cache on disk.
async fn uncached(request: Request, next: Next) -> Response {
    (
        [(header::CACHE_CONTROL, "no-store")],
        next.run(request).await,
    )
        .into_response()
}

async fn render(body: Bytes) -> Result<Json<Vec<markdown::Piece>>, ApiError> {
    #[derive(Deserialize)]
    struct Markdown {
        text: String,
    }
    let Markdown { text } = parse(&body)?;
    let pieces = tokio::task::spawn_blocking(move || markdown::pieces(&text, Layout::Obsidian));
    pieces.await.map(Json).map_err(ApiError::internal)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    serde_json::from_value(body::json(body)?).map_err(ApiError::bad_request)
}
