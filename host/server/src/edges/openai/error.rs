//! Errors in OpenAI's shape: `{"error": {"message", "type", "param", "code"}}`.

use std::fmt;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pontoon_engine::suggest;
use pontoon_plugin_api::{Error, ErrorKind};
use serde_json::{Value, json};

use crate::http::ApiError;

#[derive(Debug)]
pub(super) struct OpenAiError {
    error: ApiError,
    /// The field of the request that is at fault.
    param: Option<String>,
}

impl OpenAiError {
    /// `why` continues a sentence that starts with the field's name.
    pub fn field(param: &str, why: impl fmt::Display) -> Self {
        let message = format!("`{param}` {why}");
        Self {
            error: ApiError::new(StatusCode::BAD_REQUEST, "invalid_value", message),
            param: Some(param.into()),
        }
    }

    pub fn unknown_model<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let name = &name[..name.floor_char_boundary(200)];
        let message = format!("there is no such model; {}", suggest(name, known));
        Self {
            param: Some("model".into()),
            error: ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message),
        }
    }

    pub fn body(&self) -> Value {
        let kind = match self.error.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_client_error() => "invalid_request_error",
            _ => "server_error",
        };
        json!({"error": {"message": self.error.to_string(), "type": kind, "param": self.param, "code": self.error.code}})
    }
}

impl From<Error> for OpenAiError {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind {
            ErrorKind::InvalidRequest => (StatusCode::BAD_REQUEST, "invalid_request"),
            ErrorKind::Unsupported => (StatusCode::BAD_REQUEST, "unsupported"),
            ErrorKind::ContextLength => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            ErrorKind::Refused => (StatusCode::BAD_REQUEST, "refusal"),
            ErrorKind::Filtered => (StatusCode::BAD_REQUEST, "content_filter"),
            ErrorKind::QuotaExceeded => return ApiError::spent(&error).into(),
            ErrorKind::Denied => (StatusCode::FORBIDDEN, "denied"),
            ErrorKind::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
            ErrorKind::Unavailable | ErrorKind::Cancelled => {
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            ErrorKind::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "timeout"),
            // Also when a runtime refuses the host's key: 401 would blame the client's.
            _ => (StatusCode::BAD_GATEWAY, "runtime_failed"),
        };
        let mut api_error = ApiError::new(status, code, &error);
        api_error.retry_after = error.retry_after_ms.map(|ms| ms.div_ceil(1000));
        let param = error.param.as_deref().map(|name| match name {
            "images" | "vision" => "messages",
            "strict" => "tools",
            name => name,
        });
        Self {
            error: api_error,
            param: param.map(String::from),
        }
    }
}

impl From<ApiError> for OpenAiError {
    fn from(error: ApiError) -> Self {
        Self { error, param: None }
    }
}

impl IntoResponse for OpenAiError {
    fn into_response(self) -> Response {
        self.error.respond(self.body())
    }
}
