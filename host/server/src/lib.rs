//! The edges by which clients reach the engine. Each translates, calls it, and maps errors once.
//!
//! This crate is a part of the `pontoon` binary, not a library with a promise.

mod edges;
mod http;
mod mcp_only;
mod serve;
mod shared;

pub use edges::bridge::{self, result_json};
pub use edges::mcp::{call_tool, list_tools, progress_line, reserved_tools, run_json, serve_stdio};
pub use edges::operations::{OperationsSettings, serve_operations};
pub use http::app::Terms;
pub use http::settings::Profile;
pub use http::{ApiError, App, ServerSettings, is_loopback, origin_of};
pub use mcp_only::serve_mcp;
pub use serve::serve;
