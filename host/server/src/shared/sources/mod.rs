//! The host's sources as clients name, list and call them.

pub(crate) mod address;
pub(crate) mod client;
pub(crate) mod descriptor;
pub(crate) mod listing;
