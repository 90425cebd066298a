//! Listening, guards, bodies, errors and OpenAPI. It knows no edge.

pub(crate) mod address;
pub(crate) mod app;
pub(crate) mod body;
pub(crate) mod clients;
pub(crate) mod connections;
pub(crate) mod error;
pub(crate) mod guards;
pub(crate) mod named_tokens;
pub(crate) mod openapi;
pub(crate) mod public_url;
pub(crate) mod settings;

pub use self::address::{is_loopback, origin_of};
pub use self::app::App;
pub use self::error::ApiError;
pub use self::settings::ServerSettings;
