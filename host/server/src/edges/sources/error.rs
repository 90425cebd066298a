//! Failures in the protocol's form: `{"detail": ...}`.

use std::fmt;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::{Error, ErrorKind};
use serde_json::json;

use crate::shared::arguments::Violation;

pub(super) type SourceResult<T> = Result<T, SourceError>;

#[derive(Debug)]
pub(crate) enum SourceError {
    Invalid(Box<Violation>),
    Failed(Error),
}

impl From<Error> for SourceError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Box<Violation>> for SourceError {
    fn from(violation: Box<Violation>) -> Self {
        Self::Invalid(violation)
    }
}

impl SourceError {
    pub fn status(&self) -> StatusCode {
        let Self::Failed(error) = self else {
            return StatusCode::UNPROCESSABLE_ENTITY;
        };
        match error.kind {
            ErrorKind::InvalidRequest | ErrorKind::Unsupported => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Unavailable | ErrorKind::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Unauthorized | ErrorKind::BadReply => StatusCode::BAD_GATEWAY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(violation) => f.write_str(&violation.msg),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl IntoResponse for SourceError {
    fn into_response(self) -> Response {
        let detail = match &self {
            Self::Invalid(violation) => json!([violation]),
            Self::Failed(error) => error.to_string().into(),
        };
        (self.status(), Json(json!({"detail": detail}))).into_response()
    }
}
