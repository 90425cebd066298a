//! What must hold for any input to the parsers that have a public interface. The other targets are
//! beside their parsers, in modules called `fuzz`.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

pub mod frames;
pub mod pdf;
pub mod wiki;
