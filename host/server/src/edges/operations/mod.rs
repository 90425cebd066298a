//! Liveness, readiness and metrics, on the main port and on one of their own.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use pontoon_engine::access::is_limited;
use pontoon_engine::metrics::Readiness;
use pontoon_plugin_api::{Error, Result, async_trait};
use serde_json::json;
use tokio::net::TcpListener;

use crate::http::clients::ClientCall;
use crate::http::guards::{Exemptions, StoreUnreadable, guard};
use crate::http::openapi::{Routes, to};
use crate::http::{ApiError, App, Handlers, Next, Site, connections};

const HEALTH: &str = "/healthz";
const READINESS: &str = "/readyz";
const METRICS: &str = "/metrics";

pontoon_engine::settings_table! {
    /// The `[operations]` table. The keys' comments are copied into `docs/reference/settings.md`.
    pub struct OperationsSettings {
        /// `HOST:PORT`, or `:PORT` for every IPv4 interface. Unset, they have no port of their own.
        pub listen: Option<String>,
        /// The liveness probe on that port.
        pub health_path: String = HEALTH.into(),
        /// The readiness probe on that port.
        pub readiness_path: String = READINESS.into(),
        /// The Prometheus metrics on that port.
        pub metrics_path: String = METRICS.into(),
    }
}

impl OperationsSettings {
    /// The host and port to listen on, if any. Settings that cannot work are an error.
    pub fn address(&self) -> Result<Option<(&str, u16)>> {
        let paths = [
            ("health_path", &self.health_path),
            ("readiness_path", &self.readiness_path),
            ("metrics_path", &self.metrics_path),
        ];
        for (at, (key, path)) in paths.into_iter().enumerate() {
            let is_plain = |c: char| c.is_ascii_graphic() && !"?#".contains(c);
            if !path.starts_with('/') || !path.chars().all(is_plain) {
                return Err(Error::invalid(format!(
                    "`operations.{key}` must be a path, such as {HEALTH}"
                )));
            }
            if let Some((other, _)) = paths[..at].iter().find(|(_, earlier)| *earlier == path) {
                return Err(Error::invalid(format!(
                    "`operations.{key}` must differ from `operations.{other}`"
                )));
            }
        }
        let Some(listen) = self.listen.as_deref().filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        match listen
            .rsplit_once(':')
            .map(|(host, port)| (host, port.parse()))
        {
            Some(("", Ok(port))) => Ok(Some(("0.0.0.0", port))),
            Some((host, Ok(port))) => Ok(Some((host.trim_matches(['[', ']']), port))),
            _ => Err(Error::invalid(
                "`operations.listen` must be a host and a port, such as 127.0.0.1:9090",
            )),
        }
    }
}

/// The routes that go behind the guards.
pub(crate) fn routes() -> Routes {
    Routes::new("Operations")
        .describe(
            "get",
            HEALTH,
            to("See that the host is alive. It needs no token"),
        )
        .get(
            READINESS,
            readiness,
            to("See whether the host can take work"),
        )
        .get(
            METRICS,
            metrics,
            to("Read Prometheus metrics").gives_text("text/plain"),
        )
}

/// Serves the three routes on a port of their own, for as long as it is polled.
pub async fn serve_operations(
    app: App,
    settings: OperationsSettings,
    listener: TcpListener,
) -> std::io::Result<()> {
    let is_local = listener.local_addr()?.ip().is_loopback();
    let probes = Probes {
        health_path: settings.health_path.clone(),
        readiness_path: settings.readiness_path.clone(),
    };
    // The paths are compared as text, since axum's routes would read `{` or `*` in one as a pattern.
    let answer = move |call: ClientCall, request: Request| async move {
        match is_read(&request).then(|| request.uri().path()) {
            Some(path) if path == settings.readiness_path => readiness(call).await,
            Some(path) if path == settings.metrics_path => metrics(call).await,
            _ => {
                let message = format!(
                    "this port serves GET {}, {} and {}",
                    settings.health_path, settings.readiness_path, settings.metrics_path
                );
                ApiError::not_found(message).into_response()
            }
        }
    };
    let site = OperationsPort {
        handlers: Handlers::new(Router::new().fallback(answer).with_state(app.clone())),
        app: app.clone(),
        is_local,
        probes,
    };
    // It answers probes for as long as the process lives, a drain included.
    connections::serve(&app, listener, Arc::new(site), Default::default()).await;
    Ok(())
}

struct OperationsPort {
    app: App,
    is_local: bool,
    probes: Probes,
    handlers: Handlers,
}

#[async_trait]
impl Site for OperationsPort {
    async fn answer(&self, mut request: Request) -> Response {
        // A port that is open to other machines is called by whatever name their network gives it.
        if !self.is_local {
            request.headers_mut().remove(header::HOST);
        }
        let next = |request| self.handlers.route(request);
        let next = move |request| guard(&self.app, Exemptions::NONE, request, next);
        self.probes.answer(request, next).await
    }
}

pub(crate) struct Probes {
    health_path: String,
    readiness_path: String,
}

impl Default for Probes {
    fn default() -> Self {
        Self {
            health_path: HEALTH.into(),
            readiness_path: READINESS.into(),
        }
    }
}

impl Probes {
    /// Answers what the guards cannot: liveness, which reveals only that the host is up, and
    /// readiness while they cannot read the store.
    pub async fn answer(&self, request: Request, next: impl Next) -> Response {
        let [is_health, is_readiness] = [&self.health_path, &self.readiness_path]
            .map(|path| is_read(&request) && request.uri().path() == path);
        if is_health {
            return "ok".into_response();
        }
        let response = next(request).await;
        match response.extensions().get::<StoreUnreadable>() {
            Some(_) if is_readiness => report(Readiness::default(), false),
            _ => response,
        }
    }
}

fn is_read(request: &Request) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
}

async fn readiness(ClientCall(app, cx): ClientCall) -> Response {
    let mut found = app.engine.readiness().await;
    if is_limited(&cx.rights) {
        found.adapters.clear();
    }
    report(found, app.is_draining())
}

fn report(found: Readiness, is_draining: bool) -> Response {
    let (code, status) = match found.is_ready {
        _ if is_draining => (StatusCode::SERVICE_UNAVAILABLE, "draining"),
        true => (StatusCode::OK, "ready"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not_ready"),
    };
    let storage = if found.is_store_ok { "ok" } else { "error" };
    (
        code,
        Json(json!({"status": status, "storage": storage, "adapters": found.adapters})),
    )
        .into_response()
}

async fn metrics(ClientCall(app, cx): ClientCall) -> Response {
    if is_limited(&cx.rights) {
        let message = "the metrics name every adapter; use a token with the scope `ask`, and no limit on sources or agents";
        return ApiError::forbidden(message).into_response();
    }
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, format)], app.engine.metrics().await).into_response()
}
