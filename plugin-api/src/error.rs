use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of a call to an adapter or to the host.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The router decides by the kind, never by the message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is wrong, so no other adapter would do better.
    InvalidRequest,
    /// What was named does not exist.
    NotFound,
    /// This adapter does not offer the operation.
    Unsupported,
    /// The caller's rights or a policy forbid it.
    Denied,
    /// The adapter's own credentials were refused.
    Unauthorized,
    /// The adapter is busy; `retry_after_ms` may say for how long.
    RateLimited,
    /// The adapter cannot reach what it needs.
    Unavailable,
    /// The deadline passed.
    TimedOut,
    /// The caller gave up.
    Cancelled,
    /// A reply could not be understood.
    BadReply,
    /// The prompt is too long for the model; `context_tokens` may say what it takes.
    ContextLength,
    /// The account behind the adapter has no quota or credit left, so waiting a little will not help.
    QuotaExceeded,
    /// The model declined to answer.
    Refused,
    /// The provider's filter withheld the reply, or refused the prompt.
    Filtered,
    /// Anything else, and any kind that this release does not know.
    #[default]
    #[serde(other)]
    Failed,
}

/// A failure. Callers see its text, so keep URLs, upstream bodies and secrets out of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Error {
    /// What sort of failure it is.
    #[serde(deserialize_with = "crate::message::null_as_default")]
    pub kind: ErrorKind,
    /// What went wrong.
    #[serde(deserialize_with = "crate::message::null_as_default")]
    pub message: String,
    /// What would put it right.
    pub hint: Option<String>,
    /// The HTTP status that an upstream server gave.
    pub status: Option<u16>,
    /// How long to leave the adapter alone.
    pub retry_after_ms: Option<u64>,
    /// True when the adapter is sure that it changed nothing, so another may take over a task
    /// that had the right to write.
    #[serde(deserialize_with = "crate::message::null_as_default")]
    pub not_started: bool,
    /// The part of the request, or the setting, that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub param: Option<Box<str>>,
    /// The size of the model's context, if a refusal revealed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u32>,
    /// An upstream server's own words. The host logs them without secrets, and shows no client.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Box<str>>,
    /// Set when an MCP client should get this as a JSON-RPC error, and not as a tool's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rpc: Option<Box<RpcDetails>>,
}

/// What a JSON-RPC error has besides its message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct RpcDetails {
    /// Its `code`.
    pub code: i32,
    /// Its `data`.
    pub data: Option<serde_json::Value>,
}

macro_rules! shorthands {
    ($($name:ident => $kind:ident),* $(,)?) => {$(
        #[doc = concat!("An error of kind [`ErrorKind::", stringify!($kind), "`].")]
        pub fn $name(message: impl fmt::Display) -> Self {
            Self::new(ErrorKind::$kind, message)
        }
    )*};
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            ..Self::default()
        }
    }

    shorthands! {
        invalid => InvalidRequest,
        not_found => NotFound,
        unsupported => Unsupported,
        denied => Denied,
        unavailable => Unavailable,
        bad_reply => BadReply,
        failed => Failed,
    }

    /// The error for an HTTP status from `who`, such as "the model server".
    pub fn from_status(who: &str, status: u16) -> Self {
        let kind = match status {
            401 | 403 => ErrorKind::Unauthorized,
            404 => ErrorKind::NotFound,
            408 | 504 => ErrorKind::TimedOut,
            429 => ErrorKind::RateLimited,
            409 | 425 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::Failed,
        };
        Self {
            status: Some(status),
            ..Self::new(kind, format!("{who} answered HTTP {status}"))
        }
    }

    /// Whether no server answered at all.
    pub fn is_unreachable(&self) -> bool {
        self.kind == ErrorKind::Unavailable && self.status.is_none()
    }

    /// Adds what would put it right.
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// Names the part of the request that is at fault.
    pub fn param(mut self, name: &str) -> Self {
        self.param = Some(name.into());
        self
    }

    /// Adds an upstream server's own words, for the operator.
    pub fn upstream(mut self, words: &str) -> Self {
        self.upstream = Some(words.trim())
            .filter(|it| !it.is_empty())
            .map(Into::into);
        self
    }

    /// Makes it a JSON-RPC error with this code and data.
    pub fn rpc(mut self, code: i32, data: Option<serde_json::Value>) -> Self {
        self.rpc = Some(Box::new(RpcDetails { code, data }));
        self
    }

    /// Asks the router to wait before it calls this adapter again.
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.retry_after_ms = Some(wait.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// States that nothing was changed.
    pub fn not_started(mut self) -> Self {
        self.not_started = true;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) => write!(f, "{}; {hint}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
