//! Pontoon as its users meet it. One binary holds every suite, so that they link once.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]
