//! `server.public_url`: the address of a reverse proxy, which may add a path.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::Uri;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use pontoon_plugin_api::{Error, Result};
use url::Url;

use super::App;

/// What the host's own paths start with. Under such a prefix, nobody could tell whether the proxy
/// had taken it off.
const TAKEN: [&str; 18] = [
    ".well-known",
    "a2a",
    "console",
    "extendedAgentCard",
    "health",
    "healthz",
    "mcp",
    "message:send",
    "message:stream",
    "metrics",
    "openapi.json",
    "plugins",
    "readyz",
    "settings",
    "settings.json",
    "sources",
    "tasks",
    "v1",
];

pub(crate) struct PublicUrl {
    /// In the form in which browsers send it.
    pub origin: String,
    /// Empty, or a path with no slash at the end.
    pub prefix: String,
}

impl PublicUrl {
    /// No error repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
                && !url.path().trim_end_matches('/').contains("//")
        };
        let url = Url::parse(text.trim())
            .ok()
            .filter(is_plain)
            .ok_or_else(|| {
                Error::invalid("it is not a plain http or https address").hint(
                    "write it like https://kb.example.org/pontoon, with no user, query or fragment",
                )
            })?;
        let prefix = url.path().trim_end_matches('/');
        if let Some(first) = prefix.split('/').nth(1).filter(|it| TAKEN.contains(it)) {
            return Err(
                Error::invalid(format!("the host has a route /{first} of its own"))
                    .hint("start the path with another word, such as /pontoon"),
            );
        }
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            prefix: prefix.into(),
        })
    }
}

/// Serves `router` under the prefix too, since a proxy may pass that on or take it off.
pub(crate) fn under_prefix(app: &App, router: Router) -> Router {
    // A router's own layers run too late to change the route.
    Router::new()
        .fallback_service(router)
        .layer(middleware::from_fn_with_state(app.clone(), strip))
}

async fn strip(State(app): State<App>, mut request: Request, next: Next) -> Response {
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
    next.run(request).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_an_origin_and_a_prefix_and_no_more() {
        let url = PublicUrl::parse("HTTPS://KB.example:443/team/kb/").unwrap();
        assert_eq!([url.origin, url.prefix], ["https://kb.example", "/team/kb"]);
        assert_eq!(PublicUrl::parse("http://kb.example").unwrap().prefix, "");
        for text in [
            "kb.example",
            "ftp://a",
            "https://me:pw@a",
            "https://a/?b",
            "https://a//b",
            "https://a/mcp/b",
        ] {
            assert!(PublicUrl::parse(text).is_err(), "{text}");
        }
    }
}
