//! The audit log, which has counts and no text, and the I/O log, which has questions and answers.
//! Both are off unless asked for. A line is written when its response ends, however it ends.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use futures_util::StreamExt;
use pontoon_engine::Caller;
use pontoon_engine::secrets::{redact_echoes, redact_json};
use pontoon_plugin_api::resolve_path;
use serde_json::{Value, json};

use crate::http::settings::IoLog;
use crate::http::{App, Next};
use crate::shared::llmwiki::now;

/// A longer body is logged by its size alone.
const BODY_BYTES: usize = 1 << 20;
const FILE_BYTES: u64 = 16 << 20;
const OLDER_FILES: usize = 3;

/// Goes outside the guards, so that refusals are recorded too.
pub(crate) async fn audit(app: &App, request: Request, next: impl Next) -> Response {
    if !app.settings().audit_log {
        return next(request).await;
    }
    // What follows `/sources/NAME/read` names a page.
    let route = request
        .uri()
        .path()
        .split('/')
        .take(4)
        .collect::<Vec<_>>()
        .join("/");
    let mut line = json!({"event": "audit", "timestamp": now(), "method": request.method().as_str(), "route": route});
    let (started, response) = (Instant::now(), next(request).await);
    line["statusCode"] = response.status().as_u16().into();
    line["caller"] = json!(response.extensions().get::<Caller>().map(|it| &it.name));
    watch(response, move |reply| {
        line["durationMs"] = json!(started.elapsed().as_millis() as u64);
        if let Some(result) = run_in(&reply) {
            for key in ["requestId", "traceId", "orchestrationMode"] {
                line[key] = result[key].clone();
            }
            let length = |list: &Value| list.as_array().map_or(0, Vec::len).into();
            line["sourceCount"] = result["steps"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it["toolName"].is_string())
                .count()
                .into();
            line["citationCount"] = length(&result["citations"]);
            line["graphNodeCount"] = length(&result["graph"]["nodes"]);
            line["diagnosticCount"] = length(&result["diagnostics"]);
        }
        let _ = writeln!(io::stdout(), "{}", redact_json(&[], &line));
    })
}

/// Goes inside the guards, so that a stranger cannot fill the log. Settings arrive by `PUT`, and
/// are never logged; nor are headers.
pub(crate) async fn io(app: &App, request: Request, next: impl Next) -> Response {
    let settings = app.settings();
    if settings.io_log == IoLog::Off || request.method() != Method::POST {
        return next(request).await;
    }
    let (parts, sent) = request.into_parts();
    // The guards have read the body, within the operator's limit.
    let sent = to_bytes(sent, usize::MAX).await.unwrap_or_default();
    let mut line = json!({"event": "io", "timestamp": now(), "path": parts.uri.path(), "request": parsed(&sent, sent.len())});
    let response = next(Request::from_parts(parts, Body::from(sent))).await;
    line["statusCode"] = response.status().as_u16().into();
    let app = app.clone();
    watch(response, move |reply| {
        line["response"] = redact_echoes(&line["request"], &reply);
        let (line, folders) = (
            format!("{}\n", redact_json(&[], &line)),
            app.engine.environment(),
        );
        let written = match (settings.io_log, &settings.io_log_path) {
            (IoLog::Stdout, _) => io::stdout().write_all(line.as_bytes()),
            (_, Some(path)) => append(&resolve_path(&folders.base_dir, path), &line, FILE_BYTES),
            (_, None) => append(&folders.data_dir.join("io.jsonl"), &line, FILE_BYTES),
        };
        if let Err(error) = written {
            tracing::warn!("the I/O log cannot be written: {error}; check `server.io_log_path`");
        }
    })
}

/// Keeps a copy of a body as it goes by.
struct Watcher<F: FnOnce(Value)> {
    kept: Vec<u8>,
    size: usize,
    then: Option<F>,
}

impl<F: FnOnce(Value)> Watcher<F> {
    fn see(&mut self, bytes: &[u8]) {
        self.size += bytes.len();
        if self.size <= BODY_BYTES {
            self.kept.extend(bytes);
        }
    }
}

impl<F: FnOnce(Value)> Drop for Watcher<F> {
    fn drop(&mut self) {
        if let Some(then) = self.then.take() {
            then(parsed(&self.kept, self.size));
        }
    }
}

fn watch(response: Response, then: impl FnOnce(Value) + Send + 'static) -> Response {
    let mut watcher = Watcher {
        kept: Vec::new(),
        size: 0,
        then: Some(then),
    };
    if response.body().is_end_stream() {
        return response;
    }
    response.map(|body| {
        Body::from_stream(
            body.into_data_stream()
                .inspect(move |piece| watcher.see(piece.as_deref().unwrap_or_default())),
        )
    })
}

/// A body's JSON, or the list of its events. Of anything else, which cannot be redacted, the size.
fn parsed(bytes: &[u8], size: usize) -> Value {
    let events = || {
        let data = bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| line.strip_prefix(b"data:"));
        let events: Vec<Value> = data
            .filter_map(|it| serde_json::from_slice(it).ok())
            .collect();
        (!events.is_empty()).then(|| events.into())
    };
    let whole = (size <= BODY_BYTES).then(|| serde_json::from_slice(bytes).ok().or_else(events));
    whole
        .flatten()
        .unwrap_or_else(|| json!({"omittedBytes": size}))
}

/// The result of a run, wherever a protocol has put it.
fn run_in(value: &Value) -> Option<&Value> {
    match value {
        Value::Object(fields) if fields.contains_key("steps") && fields.contains_key("traceId") => {
            Some(value)
        }
        Value::Object(fields) => fields.values().find_map(run_in),
        Value::Array(items) => items.iter().find_map(run_in),
        _ => None,
    }
}

/// Adds a line to a file that only its owner can read. A full one first becomes `NAME.1`.
fn append(path: &Path, line: &str, most_bytes: u64) -> io::Result<()> {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let older = |age: usize| match age {
        0 => path.to_owned(),
        _ => path.with_added_extension(age.to_string()),
    };
    if fs::metadata(path)
        .is_ok_and(|it| it.is_file() && it.len() > 0 && it.len() + line.len() as u64 > most_bytes)
    {
        for age in (0..OLDER_FILES).rev().filter(|age| older(*age).exists()) {
            fs::rename(older(age), older(age + 1))?;
        }
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.create(true).append(true).open(path)?;
    // An earlier program may have left it open to all.
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    file.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_the_oldest_dropped() {
        let folder = tempfile::tempdir().unwrap();
        for line in ["a", "b", "c", "d", "e", "f", "g", "h", "i"] {
            append(&folder.path().join("io.jsonl"), line, 2).unwrap();
        }
        let read = |ending| {
            fs::read_to_string(folder.path().join(format!("io.jsonl{ending}"))).unwrap_or_default()
        };
        assert_eq!(
            ["", ".1", ".2", ".3", ".4"].map(read),
            ["i", "gh", "ef", "cd", ""]
        );
    }
}
