//! Listening, guards, bodies, errors and OpenAPI. It knows no edge.

pub(crate) mod address;
pub(crate) mod app;
pub(crate) mod body;
pub(crate) mod clients;
pub(crate) mod connections;
pub(crate) mod drain;
mod error;
pub(crate) mod guards;
mod named_tokens;
pub(crate) mod openapi;
pub(crate) mod prefix;
mod public_url;
mod rate;
pub(crate) mod settings;
mod site;

pub use self::address::{is_loopback, origin_of};
pub use self::app::App;
pub use self::error::ApiError;
pub use self::settings::ServerSettings;
pub(crate) use self::site::{Handlers, Next, Site};
