//! The parameters of each method, and errors as JSON-RPC carries them.

use std::path::PathBuf;

use jsonrpsee::types::error::{
    CALL_EXECUTION_FAILED_CODE, INVALID_PARAMS_CODE, METHOD_NOT_FOUND_CODE,
};
use jsonrpsee::types::{ErrorObject, ErrorObjectOwned, Id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Notice;
use crate::prelude::*;

/// The parameters of `initialize`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Initialize {
    /// The protocol versions that the host speaks.
    pub protocols: Vec<u32>,
    /// The largest frame that the host accepts, in bytes.
    pub frame_limit: usize,
}

/// The parameters of `adapter/open`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Open {
    /// The number by which later calls name the instance.
    pub instance: u64,
    /// One of the types in the plugin's manifest.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The operator's name for the instance.
    pub name: String,
    /// Its settings, already checked against the type's schema.
    pub settings: Object,
    /// What relative paths in the settings start from.
    pub base_dir: PathBuf,
    /// A folder of its own for what must last. It may not exist yet.
    pub data_dir: PathBuf,
    /// A folder for what can be rebuilt. It may not exist yet.
    pub cache_dir: PathBuf,
    /// The most bytes to accept in one reply from another server or program.
    pub reply_limit: usize,
    /// What a source may connect to, for addresses that its settings do not name.
    pub egress: Egress,
    /// Whether the host stays up.
    pub serving: bool,
}

/// The result of `adapter/open`: an entry for each kind that the instance is.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Offer {
    /// Set for a source.
    pub source: Option<SourceInfo>,
    /// Set for a runtime.
    pub runtime: Option<RuntimeInfo>,
    /// Set for an agent.
    pub agent: Option<AgentInfo>,
    /// An empty object, for tools.
    pub tools: Option<Object>,
}

impl Offer {
    /// An adapter that has the offered kinds, of one that can stand for any.
    pub(super) fn adapter<T: Source + Runtime + Agent + Tools>(
        &self,
        any: &std::sync::Arc<T>,
    ) -> Adapter {
        Adapter {
            source: self.source.as_ref().map(|_| any.clone() as _),
            runtime: self.runtime.as_ref().map(|_| any.clone() as _),
            agent: self.agent.as_ref().map(|_| any.clone() as _),
            tools: self.tools.as_ref().map(|_| any.clone() as _),
        }
    }

    /// Asks each of the adapter's kinds what it can do.
    pub fn of(adapter: &Adapter) -> Self {
        Self {
            source: adapter.source.as_ref().map(|source| source.info()),
            runtime: adapter.runtime.as_ref().map(|runtime| runtime.info()),
            agent: adapter.agent.as_ref().map(|agent| agent.info()),
            tools: adapter.tools.as_ref().map(|_| Object::new()),
        }
    }
}

/// The parameters of `adapter/close`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Close {
    /// The instance to forget.
    pub instance: u64,
}

/// The parameters of a call to an instance.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Invoke")]
pub struct Invoke<T> {
    /// The instance.
    pub instance: u64,
    /// Who calls, and with what rights.
    #[serde(default)]
    pub context: Call,
    /// How long the caller will wait.
    pub timeout_ms: u64,
    /// Whether the caller wants `$/event` notifications.
    #[serde(default)]
    pub stream: bool,
    /// The method's own message.
    pub input: T,
}

impl<T> Invoke<T> {
    pub(crate) fn new(instance: u64, cx: &Context, input: T) -> Self {
        Self {
            instance,
            context: Call::clone(cx),
            timeout_ms: super::peer::millis(cx),
            stream: cx.is_streaming(),
            input,
        }
    }
}

/// The parameters of a call back to the host.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Callback")]
pub struct Callback<T> {
    /// The id of the host's request that is being served. The callback inherits its caller, rights and deadline.
    pub parent: u64,
    /// Fewer rights, if wanted.
    #[serde(default)]
    pub context: Option<Call>,
    /// A shorter wait, if wanted.
    #[serde(default)]
    pub timeout_ms: Option<u64>,
    /// Whether the plugin wants `$/event` notifications.
    #[serde(default)]
    pub stream: bool,
    /// The method's own message.
    pub input: T,
}

/// The parameters of a request that an instance makes outside any call.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Background")]
pub struct Background<T> {
    /// The instance that asks.
    pub instance: u64,
    /// The method's own message.
    pub input: T,
}

/// The input of a method that takes none.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Nothing {}

/// The parameters of `$/event`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Emit<'a> {
    /// The request that is being served.
    #[serde(borrow)]
    #[schemars(with = "u64")]
    pub id: Id<'a>,
    /// What happened.
    pub event: Event,
}

/// The parameters of `$/credit`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Credit<'a> {
    /// The request whose events were consumed.
    #[serde(borrow)]
    #[schemars(with = "u64")]
    pub id: Id<'a>,
    /// How many more may be sent.
    pub events: u32,
}

/// The parameters of `$/cancel`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Cancel<'a> {
    /// The request whose result is no longer wanted.
    #[serde(borrow)]
    #[schemars(with = "u64")]
    pub id: Id<'a>,
}

/// The parameters of `log`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Log {
    /// `error`, `warn`, `info` or `debug`.
    #[serde(deserialize_with = "crate::message::null_as_default")]
    pub level: String,
    /// One line for the operator.
    pub message: String,
}

/// The parameters of `notice`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Announce {
    /// The instance that has news.
    pub instance: u64,
    /// The news.
    pub notice: Notice,
}

pub(super) fn to_rpc(error: &Error) -> ErrorObjectOwned {
    ErrorObject::owned(CALL_EXECUTION_FAILED_CODE, &error.message, Some(error))
}

/// Our own `data` says most; a plain JSON-RPC error still has a code and a message.
pub(super) fn from_rpc(object: &RawValue) -> Error {
    // jsonrpsee's own type refuses any further member, such as a stack trace.
    let object: serde_json::Value = serde_json::from_str(object.get()).unwrap_or_default();
    let mut error = Error::deserialize(&object["data"]).unwrap_or_default();
    let message = object["message"].as_str().or(object.as_str());
    error.message = message
        .unwrap_or("the plugin failed, and did not say why")
        .into();
    if error.kind == ErrorKind::Failed {
        error.kind = match object["code"]
            .as_i64()
            .and_then(|code| code.try_into().ok())
        {
            Some(METHOD_NOT_FOUND_CODE) => ErrorKind::Unsupported,
            Some(INVALID_PARAMS_CODE) => ErrorKind::InvalidRequest,
            _ => ErrorKind::Failed,
        };
    }
    error
}

pub(super) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::failed(format!("a message cannot be written as JSON: {error}")))
}

/// Tracking the path costs time, so it is done only to explain a failure.
pub(super) fn decode<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T> {
    serde_json::from_str(raw.get()).map_err(|plain| {
        let mut again = serde_json::Deserializer::from_str(raw.get());
        let detail = match serde_path_to_error::deserialize::<_, T>(&mut again) {
            Err(error) => error.to_string(),
            Ok(_) => plain.to_string(),
        };
        Error::bad_reply(format!("a message has the wrong shape: {detail}"))
    })
}

pub(super) fn unknown_method(method: &str) -> Error {
    Error::unsupported(format!("there is no method `{method}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_read_whatever_else_they_hold_or_lack() {
        let read = |json: &str| {
            let error = from_rpc(&RawValue::from_string(json.into()).unwrap());
            (error.kind, error.message)
        };
        let with_stack = r#"{"code": -32601, "message": "no", "stack": "at x"}"#;
        assert_eq!(read(with_stack), (ErrorKind::Unsupported, "no".into()));
        let with_null = r#"{"message": "no", "data": {"kind": "denied", "not_started": null}}"#;
        assert_eq!(read(with_null), (ErrorKind::Denied, "no".into()));
        assert_eq!(read(r#""no""#), (ErrorKind::Failed, "no".into()));
    }
}
