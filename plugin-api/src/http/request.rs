//! Building and sending a request.

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::io;

use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use url::Url;

use super::address::require_http;
use super::pool::Lane;
use super::{Client, Response};
use crate::{Egress, Error, Result};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// Headers that are checked once and sent many times. `Debug` hides their values.
#[derive(Debug, Clone, Default)]
pub struct Headers(HeaderMap);

impl Headers {
    /// No headers.
    pub fn new() -> Self {
        Self::default()
    }

    /// A bearer token unless it is blank, and then `more`, which may replace it.
    pub fn with_credentials(token: Option<&str>, more: &BTreeMap<String, String>) -> Result<Self> {
        let mut headers = Self::new();
        if let Some(token) = token.map(str::trim).filter(|token| !token.is_empty()) {
            headers.set("authorization", &format!("Bearer {token}"))?;
        }
        for (name, value) in more {
            headers.set(name, value)?;
        }
        Ok(headers)
    }

    /// Sets a header, ignoring space around its value. An error never shows the value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        // A bad name is not shown either: it is often a whole `Name: secret` line.
        let name = HeaderName::try_from(name).map_err(|_| {
            Error::invalid("a header's name is not valid").hint("use letters, digits and `-`")
        })?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            Error::invalid(format!(
                "the value for header `{name}` holds a control character"
            ))
            .hint("keep it on one line")
        })?;
        value.set_sensitive(true);
        self.0.insert(name, value);
        Ok(())
    }

    /// The headers, for a library that makes its own requests.
    pub fn as_map(&self) -> &HeaderMap {
        &self.0
    }
}

/// A request that has not been sent. It accepts JSON unless a header says otherwise.
#[must_use]
pub struct Request<'a> {
    client: &'a Client,
    inner: reqwest::Request,
    egress: Option<&'a Egress>,
    fault: Option<Error>,
}

impl<'a> Request<'a> {
    pub(super) fn new(client: &'a Client, method: Method, url: Url) -> Self {
        let mut inner = reqwest::Request::new(method, url);
        inner.headers_mut().insert(ACCEPT, JSON);
        Self {
            client,
            inner,
            egress: None,
            fault: None,
        }
    }

    /// Sets the body.
    pub fn json(mut self, body: &impl Serialize) -> Self {
        match serde_json::to_vec(body) {
            Ok(bytes) => *self.inner.body_mut() = Some(bytes.into()),
            Err(_) => self.fault = Some(Error::invalid("the request cannot be written as JSON")),
        }
        self.inner.headers_mut().insert(CONTENT_TYPE, JSON);
        self
    }

    /// Adds headers, replacing those of the same names.
    pub fn headers(mut self, headers: &Headers) -> Self {
        for (name, value) in &headers.0 {
            self.inner.headers_mut().insert(name, value.clone());
        }
        self
    }

    /// Holds the request to a policy. Use it for every address that the operator did not write.
    /// A refusal comes before any connection, and no proxy is used.
    pub fn egress(mut self, egress: &'a Egress) -> Self {
        self.egress = Some(egress);
        self
    }

    /// Sends it, and fails unless the status is a success.
    pub async fn send(self) -> Result<Response> {
        let response = self.exchange().await?;
        response.error().map_or(Ok(response), Err)
    }

    /// Sends it, and returns the response whatever its status.
    pub async fn exchange(self) -> Result<Response> {
        let Self {
            client,
            inner,
            egress,
            fault,
        } = self;
        if let Some(fault) = fault {
            return Err(fault);
        }
        let url = inner.url();
        require_http(url)?;
        let lane = match egress {
            Some(egress) => egress.lane(url)?,
            None => Lane::of_configured(url),
        };
        let pool = client.pools.client(lane, url.scheme() == "https").await?;
        match pool.execute(inner).await {
            Ok(response) => Ok(Response::new(response, client.who, client.limit)),
            Err(error) => Err(explain(client.who, &error)),
        }
    }
}

/// Says what went wrong in our own words, because reqwest's hold the URL.
fn explain(who: &str, error: &reqwest::Error) -> Error {
    let mut refused = false;
    for cause in std::iter::successors(error.source(), |cause| next_cause(*cause)) {
        if let Some(from_resolver) = cause.downcast_ref::<Error>() {
            return from_resolver.clone();
        }
        match cause.downcast_ref() {
            Some(rustls::Error::InvalidCertificate(_)) => {
                return Error::unavailable(format!("the certificate of {who} is not trusted"))
                    .hint("check its name and dates, or add its authority to the system's roots");
            }
            Some(_) => {
                return Error::unavailable(format!("the TLS handshake with {who} failed"))
                    .hint("check that it speaks https on that port");
            }
            None => {}
        }
        let kind = cause.downcast_ref().map(io::Error::kind);
        refused |= kind == Some(io::ErrorKind::ConnectionRefused);
    }
    let what = match (refused, error.is_connect()) {
        (true, _) => "refused the connection",
        (false, true) => "could not be reached",
        (false, false) => "closed the connection without an HTTP reply",
    };
    Error::unavailable(format!("{who} {what}")).hint("check its address, and that it is running")
}

/// `io::Error::source` skips the error that it wraps.
fn next_cause<'a>(cause: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match cause.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => cause.source(),
    }
}
