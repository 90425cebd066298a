//! Chat completions.

mod reply;
mod request;

pub use reply::read;
pub use request::{ALIASES, body, tool};
