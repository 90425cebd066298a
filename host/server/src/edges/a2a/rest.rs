//! The HTTP+JSON binding. The routes of 0.3 are those under `/v1`.

use ::a2a::A2AError;
use axum::Json;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, header};
use axum::response::{IntoResponse, Response};
use pontoon_plugin_api::Error;
use serde_json::Value;

use super::call::{Operation, OperationResult};
use super::legacy::Dialect;
use super::{A2aEndpoint, A2aFailure, Version, path_value, query, stream, wrong_version};
use crate::http::body;

pub(super) async fn handle(endpoint: A2aEndpoint, mut parts: Parts, body: Bytes) -> Response {
    // An agent's routes come after the two segments that name it.
    let skipped = if endpoint.agent.is_some() { 3 } else { 1 };
    let path = parts.uri.path().splitn(skipped + 1, '/').last();
    let path = path.unwrap_or_default();
    let (route, version) = match path.strip_prefix("v1/") {
        Some(route) => (route.to_owned(), Version::Legacy),
        None => (path.to_owned(), Version::Current),
    };
    let answered = answer(&endpoint, &mut parts, &body, &route, version).await;
    let mut response = answered.unwrap_or_else(|failure| failure.response(version));
    let headers = response.headers_mut();
    headers.insert("a2a-version", HeaderValue::from_static(version.name()));
    if version == Version::Current
        && headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it == "application/json")
    {
        headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/a2a+json"),
        );
    }
    response
}

async fn answer(
    endpoint: &A2aEndpoint,
    parts: &mut Parts,
    body: &[u8],
    route: &str,
    version: Version,
) -> Result<Response, A2aFailure> {
    if Version::asked(parts)? == Version::Legacy && version == Version::Current {
        return Err(wrong_version(
            "send `A2A-Version: 1.0`; the routes of 0.3 are under /v1",
        ));
    }
    let task = path_value(parts, "task").await;
    let task = task
        .map_err(|error| Error::invalid(error.to_string()))?
        .unwrap_or_default();
    let (id, verb) = task.split_at(task.find([':', '/']).unwrap_or(task.len()));
    let operation = match (&parts.method, route, verb) {
        (&Method::POST, "message:send", _) => Operation::Send,
        (&Method::POST, "message:stream", _) => Operation::Stream,
        (&Method::GET, "tasks", _) => Operation::List,
        (&Method::GET, "extendedAgentCard" | "card", _) => Operation::ExtendedCard,
        (&Method::GET, _, "") if !id.is_empty() => Operation::Get,
        (&Method::POST, _, ":cancel") => Operation::Cancel,
        (&Method::GET | &Method::POST, _, ":subscribe") => Operation::Subscribe,
        _ if verb.starts_with("/pushNotificationConfigs") => Operation::Push,
        _ => return Err(Error::not_found("A2A has nothing at this path by this method").into()),
    };
    let params = match operation {
        Operation::Send | Operation::Stream => {
            body::json(body).map_err(|error| A2AError::parse_error(error.to_string()))?
        }
        _ => {
            let mut params: Value = query(parts).into_iter().map(typed).collect();
            params["id"] = id.into();
            params
        }
    };
    let dialect = match version {
        Version::Current => Dialect::Current,
        Version::Legacy => Dialect::LegacyRest,
    };
    Ok(match endpoint.call(operation, dialect, params).await? {
        OperationResult::Json(result) => Json(result).into_response(),
        OperationResult::Stream(updates) => stream::respond(updates, move |update| {
            update.unwrap_or_else(|failure| failure.body(version))
        }),
    })
}

/// A query parameter, as the JSON that the other binding would have sent.
fn typed((key, text): (String, String)) -> (String, Value) {
    let value = match key.as_str() {
        "pageSize" | "historyLength" | "includeArtifacts" => text.to_lowercase().parse().ok(),
        _ => None,
    };
    (key, value.unwrap_or_else(|| text.into()))
}
