//! A refusal, and how each binding writes it.

use ::a2a::{A2AError, PROTOCOL_DOMAIN, TypedDetail, error_code, error_reason};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use pontoon_engine::secrets::redact;
use pontoon_plugin_api::{Error, ErrorKind};
use serde_json::{Value, json};

use super::Version;

pub(super) struct A2aFailure {
    pub error: A2AError,
    /// A2A has no codes for "forbidden" or "busy", so HTTP says those.
    pub status: StatusCode,
}

impl From<A2AError> for A2aFailure {
    fn from(mut error: A2AError) -> Self {
        error.message = redact(&error.message).into_owned();
        let status = StatusCode::from_u16(error.http_status_code());
        Self {
            status: status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            error,
        }
    }
}

impl From<Error> for A2aFailure {
    fn from(error: Error) -> Self {
        let (code, status) = match error.kind {
            ErrorKind::InvalidRequest => (error_code::INVALID_PARAMS, StatusCode::BAD_REQUEST),
            ErrorKind::Unsupported => (error_code::UNSUPPORTED_OPERATION, StatusCode::BAD_REQUEST),
            ErrorKind::NotFound => (error_code::INVALID_REQUEST, StatusCode::NOT_FOUND),
            ErrorKind::Denied => (error_code::INVALID_REQUEST, StatusCode::FORBIDDEN),
            ErrorKind::RateLimited | ErrorKind::QuotaExceeded => {
                (error_code::INTERNAL_ERROR, StatusCode::TOO_MANY_REQUESTS)
            }
            ErrorKind::Unavailable => (error_code::INTERNAL_ERROR, StatusCode::SERVICE_UNAVAILABLE),
            _ => (
                error_code::INTERNAL_ERROR,
                StatusCode::INTERNAL_SERVER_ERROR,
            ),
        };
        Self {
            status,
            ..A2AError::new(code, error.to_string()).into()
        }
    }
}

impl A2aFailure {
    /// The body that HTTP+JSON gives it.
    pub fn body(&self, version: Version) -> Value {
        let A2AError { code, message, .. } = &self.error;
        if version == Version::Legacy {
            return json!({"code": code, "type": legacy_name(*code), "message": message});
        }
        let status = match (self.status.as_u16(), *code) {
            (
                400,
                error_code::INVALID_PARAMS
                | error_code::INVALID_REQUEST
                | error_code::PARSE_ERROR
                | error_code::CONTENT_TYPE_NOT_SUPPORTED,
            ) => "INVALID_ARGUMENT",
            (400, _) => "FAILED_PRECONDITION",
            (403, _) => "PERMISSION_DENIED",
            (404, _) => "NOT_FOUND",
            (429, _) => "RESOURCE_EXHAUSTED",
            (503, _) => "UNAVAILABLE",
            _ => "INTERNAL",
        };
        let details = [TypedDetail::error_info(
            error_reason(*code),
            PROTOCOL_DOMAIN,
            Some(Default::default()),
        )];
        json!({"error": {"code": self.status.as_u16(), "status": status, "message": message, "details": details}})
    }

    pub fn response(&self, version: Version) -> Response {
        (self.status, Json(self.body(version))).into_response()
    }
}

impl IntoResponse for A2aFailure {
    fn into_response(self) -> Response {
        self.response(Version::Current)
    }
}

/// The Python client knows an error of 0.3 by this name, and the JavaScript one by its code.
fn legacy_name(code: i32) -> &'static str {
    match code {
        error_code::TASK_NOT_FOUND => "TaskNotFoundError",
        error_code::TASK_NOT_CANCELABLE => "TaskNotCancelableError",
        error_code::PUSH_NOTIFICATION_NOT_SUPPORTED => "PushNotificationNotSupportedError",
        error_code::UNSUPPORTED_OPERATION => "UnsupportedOperationError",
        error_code::CONTENT_TYPE_NOT_SUPPORTED => "ContentTypeNotSupportedError",
        error_code::VERSION_NOT_SUPPORTED => "VersionNotSupportedError",
        error_code::INVALID_PARAMS => "InvalidParamsError",
        error_code::INVALID_REQUEST | error_code::PARSE_ERROR => "InvalidRequestError",
        _ => "InternalError",
    }
}
