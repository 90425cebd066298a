//! HTTP sessions, for the revisions that have a handshake.
//!
//! A session's id holds the client's capabilities, so any replica can take its next request, even
//! after a restart. Only its subscriptions, its log level and the answers that it owes are bound to
//! one process.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, HeaderName};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use pontoon_engine::{Caller, Engine, new_id};
use pontoon_plugin_api::pipe::lock;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::McpClient;
use super::convert::capabilities;

pub(crate) const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
const LONGEST_CAPABILITIES: usize = 1024;
const MOST_SESSIONS: usize = 4096;
/// A session with no request or stream for this long is forgotten.
const DISUSE: Duration = Duration::from_secs(3600);

/// By caller and id, so that an id is of no use with another token.
type Known = HashMap<(String, String), (Arc<McpClient>, Instant)>;

#[derive(Clone, Default)]
pub(crate) struct Sessions {
    known: Arc<Mutex<Known>>,
    /// The latest that their clients have ended, as hashes, since an id can be long.
    ended: Arc<Mutex<VecDeque<u64>>>,
    hasher: RandomState,
}

impl Sessions {
    /// An id for a client with these capabilities. Nothing is kept until it is used.
    pub fn new_id(declared: &Value) -> String {
        let mut declared = capabilities(declared.clone());
        if json!(declared).to_string().len() > LONGEST_CAPABILITIES {
            declared.retain(|_, it| it.to_string().len() < LONGEST_CAPABILITIES / 8);
        }
        format!(
            "{}.{}",
            new_id(),
            URL_SAFE_NO_PAD.encode(json!(declared).to_string())
        )
    }

    /// The client of the session that these headers name, if they name one.
    pub fn client(
        &self,
        engine: &Engine,
        caller: &Caller,
        headers: &HeaderMap,
    ) -> Option<Arc<McpClient>> {
        let key = key(caller, headers)?;
        let mut known = lock(&self.known);
        if let Some((client, used_at)) = known.get_mut(&key) {
            *used_at = Instant::now();
            return Some(client.clone());
        }
        let encoded = key
            .1
            .split_once('.')
            .filter(|_| key.1.len() <= 2 * LONGEST_CAPABILITIES)?
            .1;
        let declared = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
        let info = ClientInfo::default()
            .capabilities(capabilities(declared))
            .lasting(true);
        let client = McpClient::new(engine, info, None);
        if known.len() >= MOST_SESSIONS {
            let unused = known
                .iter()
                .filter(|(_, (it, _))| Arc::strong_count(it) == 1);
            // A caller's flood of sessions pushes out its own first.
            let oldest = unused
                .min_by_key(|((name, _), (_, used_at))| (*name != caller.name, *used_at))?
                .0
                .clone();
            known.remove(&oldest);
        }
        if known.is_empty() {
            tokio::spawn(self.clone().forget_unused());
        }
        known.insert(key, (client.clone(), Instant::now()));
        Some(client)
    }

    /// False if the headers name no session.
    pub fn end(&self, caller: &Caller, headers: &HeaderMap) -> bool {
        let Some(key) = key(caller, headers) else {
            return false;
        };
        if let Some((client, _)) = lock(&self.known).remove(&key) {
            client.state().stream.cancel();
        }
        let mut ended = lock(&self.ended);
        ended.truncate(MOST_SESSIONS - 1);
        ended.push_front(self.hasher.hash_one(key));
        true
    }

    pub fn has_ended(&self, caller: &Caller, headers: &HeaderMap) -> bool {
        let key = key(caller, headers).filter(|it| !lock(&self.known).contains_key(it));
        key.is_some_and(|it| lock(&self.ended).contains(&self.hasher.hash_one(it)))
    }

    async fn forget_unused(self) {
        loop {
            tokio::time::sleep(DISUSE / 60).await;
            let mut known = lock(&self.known);
            known.retain(|_, (client, used_at)| {
                if Arc::strong_count(client) > 1 {
                    *used_at = Instant::now();
                }
                used_at.elapsed() < DISUSE
            });
            if known.is_empty() {
                return;
            }
        }
    }
}

fn key(caller: &Caller, headers: &HeaderMap) -> Option<(String, String)> {
    Some((
        caller.name.clone(),
        headers.get(SESSION_HEADER)?.to_str().ok()?.into(),
    ))
}

impl McpClient {
    /// Takes a session's answer to a request of Pontoon's.
    pub fn take_answer(&self, message: &Value) {
        let Some(reply) = message["id"]
            .as_str()
            .and_then(|id| self.state().questions.remove(id))
        else {
            return;
        };
        let _ = reply.send(match (&message["result"], &message["error"]) {
            (Value::Object(result), _) => Ok(result.clone()),
            (_, error) => {
                let code = error["code"].as_i64().and_then(|it| it.try_into().ok());
                let failure =
                    Error::failed(error["message"].as_str().unwrap_or("the client refused"));
                Err(failure.rpc(code.unwrap_or(-32603), error.get("data").cloned()))
            }
        });
    }

    /// Acts on a session's notification, which rmcp drops where it keeps no sessions itself.
    pub fn take_notification(&self, method: &str, params: &Value) {
        let mut state = self.state();
        match method {
            "notifications/roots/list_changed" => state.info.roots_version += 1,
            "notifications/cancelled" => {
                if let Some(request) = state.requests.get(&params["requestId"].to_string()) {
                    request.cancel();
                }
            }
            _ => {}
        }
    }
}
