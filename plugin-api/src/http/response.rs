//! Reading a response within the size limit.

use std::time::{Duration, SystemTime};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use sse_stream::{Sse, SseByteStream};

use crate::{Error, Result};

/// A response whose body has not been read.
pub struct Response {
    inner: reqwest::Response,
    budget: Budget,
}

/// The server-sent events of a [`Response`]. The size limit covers the whole stream.
pub struct Events {
    who: &'static str,
    stream: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

impl Response {
    pub(super) fn new(inner: reqwest::Response, who: &'static str, limit: usize) -> Self {
        Self {
            inner,
            budget: Budget {
                who,
                limit,
                used: 0,
            },
        }
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    /// The value of a header, if it is there and is ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// Whether the body is server-sent events.
    pub fn is_event_stream(&self) -> bool {
        let media_type = self
            .header("content-type")
            .and_then(|value| value.split(';').next());
        media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("text/event-stream"))
    }

    /// The error that the status stands for, with its `Retry-After`. `None` for a success.
    pub fn error(&self) -> Option<Error> {
        if self.inner.status().is_success() {
            return None;
        }
        let mut error = Error::from_status(self.budget.who, self.status());
        if self.inner.status().is_redirection() {
            error = error.hint("redirects are not followed, so give the final address");
        }
        match self
            .header("retry-after")
            .and_then(|value| retry_after(value, SystemTime::now()))
        {
            Some(wait) => Some(error.retry_after(wait)),
            None => Some(error),
        }
    }

    /// The body, without a byte-order mark. Bytes that are not UTF-8 are replaced.
    pub async fn text(mut self) -> Result<String> {
        let announced = self
            .inner
            .content_length()
            .unwrap_or(0)
            .try_into()
            .unwrap_or(usize::MAX);
        self.budget.admit(announced)?;
        let mut body = Vec::with_capacity(announced);
        while let Some(chunk) = self
            .inner
            .chunk()
            .await
            .map_err(|_| broke_off(self.budget.who))?
        {
            self.budget.spend(chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        if body.starts_with(b"\xef\xbb\xbf") {
            body.drain(..3);
        }
        Ok(String::from_utf8(body)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// The body as JSON. Fails as `bad_reply` if it is not a `T`.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        let who = self.budget.who;
        // serde's own message may quote the body.
        serde_json::from_str(&self.text().await?).map_err(|_| {
            Error::bad_reply(format!("{who} did not reply with the expected JSON"))
                .hint("check its address")
        })
    }

    /// The body as server-sent events.
    pub fn events(self) -> Events {
        let Self { inner, mut budget } = self;
        let who = budget.who;
        let chunks = inner.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|_| broke_off(who))?;
            budget.spend(chunk.len()).map(|()| chunk)
        });
        Events {
            who,
            stream: SseByteStream::new(chunks).boxed(),
        }
    }
}

impl Events {
    /// The data of the next event that has any, or `None` at the end of the body.
    pub async fn next_data(&mut self) -> Result<Option<String>> {
        while let Some(event) = self
            .stream
            .try_next()
            .await
            .map_err(|error| self.explain(error))?
        {
            if let Some(data) = event.data.filter(|data| !data.trim().is_empty()) {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// The same, read as JSON.
    pub async fn next_json<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let event = self
            .next_data()
            .await?
            .map(|data| serde_json::from_str(&data));
        event.transpose().map_err(|_| {
            Error::bad_reply(format!(
                "{} streamed something that is not an event",
                self.who
            ))
        })
    }

    fn explain(&self, error: sse_stream::Error) -> Error {
        match error {
            sse_stream::Error::Body(cause) => cause
                .downcast()
                .map_or_else(|_| broke_off(self.who), |ours| *ours),
            _ => Error::bad_reply(format!("{} sent a malformed event stream", self.who)),
        }
    }
}

struct Budget {
    who: &'static str,
    limit: usize,
    used: usize,
}

impl Budget {
    fn admit(&self, total: usize) -> Result<()> {
        if total <= self.limit {
            return Ok(());
        }
        let Self { who, limit, .. } = self;
        Err(Error::bad_reply(format!(
            "the reply from {who} is over the limit of {limit} bytes"
        ))
        .hint("ask for less, or raise the reply limit"))
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.used = self.used.saturating_add(bytes);
        self.admit(self.used)
    }
}

fn broke_off(who: &str) -> Error {
    Error::unavailable(format!("{who} broke off its reply"))
}

pub(super) fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = httpdate::parse_http_date(value.trim()).ok()?;
            Some(date.duration_since(now).unwrap_or_default())
        }
    }
}
