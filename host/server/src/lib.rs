//! The edges by which clients reach the engine. Each translates, calls it, and maps errors once.
//!
//! This crate is a part of the `pontoon` binary, not a library with a promise.

mod a2a;
mod address;
mod app;
mod body;
pub mod bridge;
mod clients;
mod connections;
mod console;
mod error;
mod guards;
mod mcp;
mod mcp_only;
mod named_tokens;
mod openai;
mod openapi;
mod operations;
mod public_url;
mod questions;
mod serve;
mod settings;
mod sources;

pub use address::{is_loopback, origin_of};
pub use app::{App, Terms};
pub use bridge::result_json;
pub use error::ApiError;
pub use mcp::{call_tool, list_tools, progress_line, reserved_tools, run_json, serve_stdio};
pub use mcp_only::serve_mcp;
pub use operations::{OperationsSettings, serve_operations};
pub use serve::serve;
pub use settings::{Profile, ServerSettings};
