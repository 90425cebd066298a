//! Stopping without loss: new work is refused, and what has begun may end.

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::{Error, Result};
use tokio::time::timeout;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;

use super::{ApiError, App, Next};

const REFUSAL: &str = "Pontoon is shutting down, and takes no new work";

impl App {
    /// Refuses new work, and waits for the runs and then for the requests in progress. False if
    /// their time ran out first.
    pub async fn drain(&self) -> bool {
        self.requests.close();
        tracing::info!("stopping once the work in progress has ended; signal again to stop now");
        let settings = self.engine.settings();
        let own_limits = settings
            .adapters
            .values()
            .filter_map(|adapter| Some(adapter.timeout?.0));
        let longest_run = own_limits.fold(settings.agents.timeout.0, Ord::max);
        if timeout(longest_run, self.engine.drain()).await.is_err() {
            tracing::warn!("stopping with runs in progress; `agents.timeout` has passed");
            return false;
        }
        if timeout(self.settings().drain.0, self.requests.wait())
            .await
            .is_err()
        {
            tracing::warn!("stopping with requests in progress; `server.drain` has passed");
            return false;
        }
        true
    }

    pub fn is_draining(&self) -> bool {
        self.requests.is_closed()
    }

    /// A drain waits until the token is dropped.
    pub(crate) fn admit_work(&self) -> Result<TaskTrackerToken> {
        let token = self.requests.token();
        if self.is_draining() {
            return Err(Error::unavailable(REFUSAL).not_started());
        }
        Ok(token)
    }
}

/// Makes a drain wait for each request that starts work, or refuses it. Where `drains_itself` holds
/// for a path, its edge decides for each call.
pub(crate) async fn track(
    app: &App,
    drains_itself: fn(&str) -> bool,
    request: Request,
    next: impl Next,
) -> Response {
    if matches!(*request.method(), Method::GET | Method::HEAD)
        || drains_itself(request.uri().path())
    {
        return next(request).await;
    }
    let _token = app.requests.token();
    if app.is_draining() {
        let refusal = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "shutting_down", REFUSAL);
        return refusal.into_response();
    }
    let span = tracing::info_span!(
        "request",
        method = request.method().as_str(),
        status = tracing::field::Empty
    );
    let response = next(request).instrument(span.clone()).await;
    span.record("status", i64::from(response.status().as_u16()));
    response
}
