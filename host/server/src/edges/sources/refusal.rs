//! Failures in the protocol's form: `{"detail": ...}`.

use std::fmt;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::{Error, ErrorKind};
use serde::Serialize;
use serde_json::{Value, json};

pub(super) type Answer<T> = Result<T, Refusal>;

#[derive(Debug)]
pub(super) enum Refusal {
    Invalid(Box<Violation>),
    Failed(Error),
}

/// An argument that breaks the schema, as FastAPI reports one.
#[derive(Debug, Serialize)]
pub(super) struct Violation {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub loc: Vec<&'static str>,
    pub msg: String,
    pub input: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub ctx: Value,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Violation> for Refusal {
    fn from(violation: Violation) -> Self {
        Self::Invalid(Box::new(violation))
    }
}

impl Refusal {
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

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(violation) => f.write_str(&violation.msg),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let detail = match &self {
            Self::Invalid(violation) => json!([violation]),
            Self::Failed(error) => error.to_string().into(),
        };
        (self.status(), Json(json!({"detail": detail}))).into_response()
    }
}
