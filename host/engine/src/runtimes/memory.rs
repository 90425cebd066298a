//! Keeps a provider's state for clients, which send back a model's tool calls but nothing else of it.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use pontoon_plugin_api::prelude::*;
use sha2::{Digest, Sha256};

use crate::lock;

/// The oldest go first. A runtime can do without a state, though its model then reasons anew.
const MOST_BYTES: usize = 32 << 20;

type Key = [u8; 32];
type State = Option<Box<ProviderState>>;

#[derive(Default)]
pub(crate) struct StateMemory(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// The state of a message, and that of each of its calls.
    states: HashMap<Key, (State, Vec<State>)>,
    sizes: VecDeque<(Key, usize)>,
    bytes: usize,
}

impl StateMemory {
    pub fn keep(&self, caller: &str, reply: &Reply) {
        let of_calls: Vec<_> = reply.tool_calls.iter().map(|it| it.state.clone()).collect();
        if of_calls.is_empty() || reply.state.is_none() && of_calls.iter().all(Option::is_none) {
            return;
        }
        let (key, states) = (
            key(caller, &reply.tool_calls),
            (reply.state.clone(), of_calls),
        );
        let bytes = serde_json::to_vec(&states).map_or(0, |it| it.len()) + 4 * size_of::<Key>();
        let kept = &mut *lock(&self.0);
        kept.states.insert(key, states);
        kept.sizes.push_back((key, bytes));
        kept.bytes += bytes;
        while kept.bytes > MOST_BYTES
            && let Some((oldest, bytes)) = kept.sizes.pop_front()
        {
            kept.states.remove(&oldest);
            kept.bytes -= bytes;
        }
    }

    pub fn restore(&self, caller: &str, messages: &mut [Message]) {
        for message in messages.iter_mut().filter(|it| !it.tool_calls.is_empty()) {
            let key = key(caller, &message.tool_calls);
            if let Some((own, of_calls)) = lock(&self.0).states.get(&key).cloned() {
                message.state = own;
                for (call, state) in message.tool_calls.iter_mut().zip(of_calls) {
                    call.state = state;
                }
            }
        }
    }
}

/// Some servers number their calls from 0 in each reply, so an id alone is not enough.
fn key(caller: &str, calls: &[ToolCall]) -> Key {
    let described = |call: &ToolCall| {
        let mut arguments = serde_json::Value::from(call.arguments.clone());
        arguments.sort_all_objects();
        (call.id.clone(), call.name.clone(), arguments)
    };
    let calls: Vec<_> = calls.iter().map(described).collect();
    Sha256::digest(serde_json::to_vec(&(caller, calls)).unwrap_or_default()).into()
}
