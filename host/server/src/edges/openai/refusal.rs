//! Errors in OpenAI's shape: `{"error": {"message", "type", "param", "code"}}`.

use std::fmt;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use pontoon_engine::secrets::redact;
use pontoon_plugin_api::{Error, ErrorKind};
use serde_json::{Value, json};

use super::{CITING, DIRECT};

#[derive(Debug)]
pub(super) struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// The field of the request that is at fault.
    param: Option<String>,
    retry_after_ms: Option<u64>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl fmt::Display) -> Self {
        Self {
            status,
            code,
            message: redact(&message.to_string()).into_owned(),
            param: None,
            retry_after_ms: None,
        }
    }

    /// `why` continues a sentence that starts with the field's name.
    pub fn field(param: &str, why: impl fmt::Display) -> Self {
        Self {
            param: Some(param.into()),
            ..Self::new(
                StatusCode::BAD_REQUEST,
                "invalid_value",
                format!("`{param}` {why}"),
            )
        }
    }

    pub fn unknown_model() -> Self {
        let message =
            format!("there is no such model; use `{CITING}`, or `{DIRECT}` if a runtime is set up");
        Self {
            param: Some("model".into()),
            ..Self::new(StatusCode::NOT_FOUND, "model_not_found", message)
        }
    }

    pub fn body(&self) -> Value {
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => "server_error",
        };
        json!({"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}})
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind {
            ErrorKind::InvalidRequest => (StatusCode::BAD_REQUEST, "invalid_request"),
            ErrorKind::Unsupported => (StatusCode::BAD_REQUEST, "unsupported"),
            ErrorKind::Denied => (StatusCode::FORBIDDEN, "denied"),
            ErrorKind::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
            ErrorKind::Unavailable | ErrorKind::Cancelled => {
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            ErrorKind::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "timeout"),
            // Also when a runtime refuses the host's key: 401 would blame the client's.
            _ => (StatusCode::BAD_GATEWAY, "runtime_failed"),
        };
        Self {
            retry_after_ms: error.retry_after_ms,
            ..Self::new(status, code, error)
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let wait = self
            .retry_after_ms
            .map(|ms| [(header::RETRY_AFTER, ms.div_ceil(1000))]);
        (self.status, wait, Json(self.body())).into_response()
    }
}
