//! The host's sources as clients name and list them.

pub(crate) mod address;
pub(crate) mod descriptor;
pub(crate) mod listing;
