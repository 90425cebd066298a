//! Addresses for servers that a test stops and starts again.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A loopback address that nothing else uses. A free port on 127.0.0.1 would not do: another test
/// could take it while the server is down. The port is below those that the system hands out.
pub fn own_address() -> SocketAddr {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    ([127, high.max(1), low, NEXT.fetch_add(1, Relaxed)], 15432).into()
}
