//! One module for each protocol. None imports another.

pub(crate) mod a2a;
pub(crate) mod bridge;
pub(crate) mod console;
pub(crate) mod mcp;
pub(crate) mod openai;
pub(crate) mod operations;
pub(crate) mod sources;
