//! What two or more edges need. It stands on `http`, and knows no edge.

pub(crate) mod a2a;
pub(crate) mod arguments;
pub(crate) mod fields;
pub(crate) mod llmwiki;
pub(crate) mod mcp;
pub(crate) mod progress;
pub(crate) mod questions;
pub(crate) mod saved;
pub(crate) mod sources;
pub(crate) mod writer;
