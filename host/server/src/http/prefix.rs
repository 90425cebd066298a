//! Takes the path of `server.public_url` off each request.

use axum::extract::Request;
use axum::http::Uri;
use axum::response::{IntoResponse, Redirect, Response};

use super::{App, Next};

/// Serves under the prefix too, since a proxy may pass that on or take it off.
pub(crate) async fn strip(app: &App, mut request: Request, next: impl Next) -> Response {
    let prefix = app.path("");
    let target = request
        .uri()
        .path_and_query()
        .filter(|_| !prefix.is_empty());
    match target.and_then(|it| it.as_str().strip_prefix(&prefix)) {
        // The console's links are relative, and need the slash.
        Some(rest) if rest.is_empty() || rest.starts_with('?') => {
            return Redirect::temporary(&format!("{prefix}/{rest}")).into_response();
        }
        Some(rest) if rest.starts_with('/') => {
            if let Ok(uri) = Uri::builder().path_and_query(rest).build() {
                *request.uri_mut() = uri;
            }
        }
        _ => {}
    }
    next(request).await
}
