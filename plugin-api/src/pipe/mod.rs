//! The two-way pipe of JSON-RPC frames between the host and a plugin that is not linked in, and
//! both of its ends. `docs/reference/protocol.md` is the contract; this Rust interface is not part of it.

#[macro_use]
mod declare;
mod deferred;
pub mod library;
pub mod method;
mod peer;
mod proxy;
mod serve;
pub mod stdio;
#[cfg(test)]
mod tests;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use deferred::deferred_adapter;
pub use peer::{Peer, Received};
pub use proxy::Link;
pub use serve::loopback;

/// The newest protocol version. It changes only for what optional fields cannot express.
pub const PROTOCOL: u32 = 1;

/// The default for the largest frame.
pub const FRAME_LIMIT: usize = 16 << 20;

/// How many events a sender may be ahead of their consumer.
const WINDOW: u32 = 64;

/// What the host's locks guard is whole between statements, so a panic elsewhere spoils nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
