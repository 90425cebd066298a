//! The Responses API. Nothing is stored at the server, so reasoning travels encrypted with the
//! conversation.

mod reply;
mod request;

pub use reply::read;
pub use request::{ALIASES, body};
