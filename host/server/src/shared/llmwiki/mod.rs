//! The formats of `llmwiki-agent-bridge` and `llmwiki-serve` that more than one edge reads or writes.

pub(crate) mod about;
pub(crate) mod bundle;
pub(crate) mod diagnostics;
pub(crate) mod graph;
pub(crate) mod guidance;
pub(crate) mod options;
pub(crate) mod request;
pub(crate) mod result;
pub(crate) mod steps;
pub(crate) mod text;
pub(crate) mod tools;

/// The time, as these formats write it.
pub(crate) fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
