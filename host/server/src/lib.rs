//! The edges by which clients reach the engine. Each translates, calls it, and maps errors once.
//!
//! This crate is a part of the `pontoon` binary, not a library with a promise.

mod edges;
mod http;
#[cfg(test)]
mod layers;
mod serve;
mod shared;

pub use edges::mcp::{
    call_tool, list_tools, reserved_tools, run_json, serve_mcp, serve_pipes, serve_stdio,
    usage_text,
};
pub use edges::operations::{OperationsSettings, serve_operations};
pub use http::app::CheckedSettings;
pub use http::settings::Profile;
pub use http::{ApiError, App, ServerSettings, is_loopback, origin_of};
pub use serve::serve;
pub use shared::llmwiki::result::result_json;
pub use shared::progress::progress_line;

/// What the binary needs to stand in for `llmwiki-agent-bridge`.
pub mod bridge {
    pub use crate::edges::bridge::health_json;
    pub use crate::shared::saved::{Overview, Patch, RuntimeConnection, Saved, SettingsStore};
    pub use crate::shared::sources::descriptor::{Descriptor, parse_registry};
    pub use crate::shared::sources::listing::sources_json;
    pub use crate::shared::writer::ACP_ADAPTER;
}
