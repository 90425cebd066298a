//! The body of every refusal: `{"error": {"code", "message"}}`.

use std::fmt;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use pontoon_engine::secrets::redact;
use pontoon_plugin_api::{Error, ErrorKind};
use schemars::JsonSchema;
use serde::Serialize;

const BUDGET_EXCEEDED: &str = "budget_exceeded";
const INSUFFICIENT_QUOTA: &str = "insufficient_quota";

/// The source protocol, A2A and OpenAI's routes refuse in forms of their own
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error", extend("required" = []))]
pub(super) struct ErrorBody<'a, T> {
    error: &'a ApiError,
    #[serde(flatten)]
    more: T,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ApiError {
    #[serde(skip)]
    pub(crate) status: StatusCode,
    #[schemars(with = "serde_json::Value")]
    pub(crate) code: &'static str,
    message: String,
    /// In seconds.
    #[serde(skip)]
    pub(crate) retry_after: Option<u64>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl fmt::Display) -> Self {
        Self {
            status,
            code,
            message: redact(&message.to_string()).into_owned(),
            retry_after: None,
        }
    }

    pub(crate) fn bad_request(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub(crate) fn forbidden(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(crate) fn not_found(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub(crate) fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    pub(crate) fn internal(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "bridge_error", message)
    }

    pub fn invalid_settings(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_bridge_settings", message)
    }

    pub fn stale_settings() -> Self {
        let message =
            "the settings were changed elsewhere since this page showed them, so nothing was done";
        Self::new(StatusCode::CONFLICT, "stale_settings", message)
    }

    pub fn not_saved(message: impl fmt::Display) -> Self {
        Self::internal(message).coded("settings_persist_failed")
    }

    /// As `not_saved`, where the store is out of reach and another try may work.
    pub fn not_confirmed(message: impl fmt::Display) -> Self {
        Self::unavailable(message).coded("settings_persist_failed")
    }

    /// For a token's budget, or for the account at a model server.
    pub(crate) fn spent(error: &Error) -> Self {
        let code = if error.status.is_none() {
            BUDGET_EXCEEDED
        } else {
            INSUFFICIENT_QUOTA
        };
        let mut refusal = Self::new(StatusCode::TOO_MANY_REQUESTS, code, error);
        refusal.retry_after = error.retry_after_ms.map(|ms| ms.div_ceil(1000));
        refusal
    }

    /// With a more exact code than its constructor gave it.
    pub(crate) fn coded(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// The response, with more fields beside `error`.
    pub(crate) fn with(self, more: impl Serialize) -> Response {
        self.respond(ErrorBody { error: &self, more })
    }

    /// Its status and headers, with the body that some protocol gives it.
    pub(crate) fn respond(&self, body: impl Serialize) -> Response {
        let wait = self.retry_after.map(|it| [(header::RETRY_AFTER, it)]);
        // OpenAI's clients would otherwise sleep until the next day, or month.
        let is_final = [BUDGET_EXCEEDED, INSUFFICIENT_QUOTA].contains(&self.code);
        let no_retry = is_final.then_some([("x-should-retry", "false")]);
        (self.status, wait, no_retry, Json(body)).into_response()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::InvalidRequest => Self::bad_request(error),
            ErrorKind::QuotaExceeded => Self::spent(&error),
            ErrorKind::Denied => Self::forbidden(error),
            ErrorKind::NotFound => Self::not_found(error),
            ErrorKind::Unavailable | ErrorKind::RateLimited => Self::unavailable(error),
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.with(())
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}
