//! What two or more edges need. It stands on `http`, and knows no edge.

pub(crate) mod questions;
