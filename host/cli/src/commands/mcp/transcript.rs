//! What a relay remembers of its client's conversation, so that another host can take it up.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The id of a request that the relay repeats. Its reply is not for the client.
const REPLAY_ID: &str = "pontoon-relay";

#[derive(Default)]
pub struct Transcript {
    /// What sets a host up as the client left the last one, in order.
    setup: Vec<(String, Value)>,
    /// By id, the client's requests that have no reply yet. A standing one has its line.
    pending: BTreeMap<String, Option<Vec<u8>>>,
    /// The ids of the host's requests that the client has yet to answer.
    questions: BTreeSet<String>,
}

/// Only as much of a message as is needed, since a result may be megabytes long.
#[derive(Default, Deserialize)]
struct Envelope<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Transcript {
    /// Notes a line from the client. False if it answers a host that has gone.
    pub fn note_client(&mut self, line: &[u8]) -> bool {
        let message: Envelope = serde_json::from_slice(line).unwrap_or_default();
        let id = message.id.as_ref().map(Value::to_string);
        let Some(method) = message.method.as_deref() else {
            return id.is_none_or(|id| self.questions.remove(&id));
        };
        let params = || {
            serde_json::from_str::<Value>(message.params.map_or("{}", RawValue::get))
                .unwrap_or_default()
        };
        match method {
            "initialize"
            | "notifications/initialized"
            | "logging/setLevel"
            | "resources/subscribe"
            | "resources/unsubscribe" => {
                let subject = params()["uri"].as_str().unwrap_or(method).to_owned();
                self.setup.retain(|(known, _)| *known != subject);
                let mut again = json!({"jsonrpc": "2.0", "method": method, "params": params()});
                if id.is_some() {
                    again["id"] = format!("{REPLAY_ID} {subject}").into();
                }
                self.setup
                    .extend((method != "resources/unsubscribe").then_some((subject, again)));
            }
            "notifications/cancelled" => {
                drop(self.pending.remove(&params()["requestId"].to_string()))
            }
            _ => {}
        }
        self.pending.extend(id.map(|id| {
            (
                id,
                (method == "subscriptions/listen").then(|| line.to_vec()),
            )
        }));
        true
    }

    /// Notes a line from the host. False if it is not for the client.
    pub fn note_host(&mut self, line: &[u8]) -> bool {
        let message: Envelope = serde_json::from_slice(line).unwrap_or_default();
        match (message.id, message.method) {
            (Some(Value::String(id)), None) if id.starts_with(REPLAY_ID) => return false,
            (Some(id), None) => drop(self.pending.remove(&id.to_string())),
            (Some(id), Some(_)) => drop(self.questions.insert(id.to_string())),
            (None, _) => {}
        }
        true
    }

    /// What to tell the client once the host has gone. No call is repeated, as it may have run.
    pub fn host_lost(&mut self) -> Vec<Value> {
        let id = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
        let error = json!({"code": -32603, "message": "the shared Pontoon host stopped during this request, which may or may not have taken effect"});
        let failed = self
            .pending
            .extract_if(.., |_, standing| standing.is_none());
        let mut lines: Vec<_> = failed
            .map(|(it, _)| json!({"jsonrpc": "2.0", "id": id(&it), "error": error}))
            .collect();
        for question in std::mem::take(&mut self.questions) {
            lines.push(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id(&question)}}));
        }
        if self
            .setup
            .iter()
            .any(|(subject, _)| subject == "notifications/initialized")
        {
            lines.push(json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
        }
        lines
    }

    /// What to send a new host first.
    pub fn replay(&self) -> Vec<u8> {
        let setup = self
            .setup
            .iter()
            .flat_map(|(_, it)| format!("{it}\n").into_bytes());
        setup
            .chain(self.pending.values().flatten().flatten().copied())
            .collect()
    }
}
