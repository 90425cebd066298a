//! Write adapters for Pontoon.
//!
//! A plugin is a function that returns a [`Plugin`]. Its adapters implement [`Source`],
//! [`Runtime`], [`Agent`] or [`Tools`]. The same code runs linked into a host, as a library file
//! ([`export_plugin!`]) or as an executable ([`serve_stdio`]).
//!
//! ```
//! use pontoon_plugin_api::prelude::*;
//!
//! struct Tides;
//!
//! #[async_trait]
//! impl Source for Tides {
//!     async fn search(&self, _: &Context, query: Query) -> Result<Found> {
//!         let mut found = Found::new();
//!         if query.text.contains("tide") {
//!             let passage = Passage::new("High tide is at noon.");
//!             found.hits.push(Hit::new("tides").title("Tides").passages(vec![passage]));
//!         }
//!         Ok(found)
//!     }
//! }
//!
//! pub fn plugin() -> Plugin {
//!     Plugin::new("tides", "1.0.0").source(Tides)
//! }
//!
//! pontoon_plugin_api::check::assert_conforms(plugin());
//! ```
//!
//! Messages are `#[non_exhaustive]`: start from `new` and chain the setter of each field.
//! Items hidden from these docs serve Pontoon's own host and may change in any release.

#![warn(missing_docs)]

mod adapter;
pub mod check;
mod context;
mod error;
mod host;
#[cfg(feature = "http")]
pub mod http;
mod message;
#[doc(hidden)]
pub mod pipe;
mod plugin;
mod prefixes;
pub mod process;
#[doc(hidden)]
pub mod schema;
mod scratch;
mod secrets;
mod tether;
mod typed;

pub use adapter::{Adapter, Agent, Runtime, Source, Tools};
pub use async_trait::async_trait;
pub use context::{Context, Sink};
pub use error::{Error, ErrorKind, Result, RpcDetails};
pub use host::{HostHandle, Notice};
pub use message::*;
#[doc(hidden)]
pub use pipe::method;
pub use pipe::method::{Embedding, Host};
pub use pipe::stdio::serve_stdio;
pub use plugin::{AdapterType, NoSettings, Plugin, Setup};
pub use prefixes::Prefixes;
pub use scratch::ScratchDir;
pub use secrets::Secrets;
pub use tether::Tether;
pub use typed::{TypedTool, TypedTools};
pub use {schemars, serde_json, tokio, tracing};

/// The sources of this crate and of the ABI, so that a new plugin builds without a registry's copy.
#[cfg(feature = "__sources")]
#[doc(hidden)]
pub mod sources {
    pub use pontoon_abi::SOURCE as ABI;

    pub static API: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
}

/// Everything that an adapter usually names.
pub mod prelude {
    pub use crate::message::*;
    pub use crate::{
        Adapter, AdapterType, Agent, Context, Error, ErrorKind, NoSettings, Plugin, Result,
        Runtime, Setup, Source, Tools, TypedTool, TypedTools, async_trait,
    };
}

/// Exports a `fn() -> Plugin` from a `cdylib`, so that the host can load the library file.
///
/// Two crates that both use it cannot be linked into one program. To link a plugin in as well,
/// call the macro from a separate one-line crate.
#[macro_export]
macro_rules! export_plugin {
    ($plugin:path) => {
        #[doc(hidden)]
        pub use $crate::pipe::library::abi as __pontoon_abi;

        extern "C" fn __pontoon_open(host: __pontoon_abi::BoxPort) -> __pontoon_abi::Opened {
            $crate::pipe::library::open($plugin, host)
        }

        extern "C" fn __pontoon_module() -> __pontoon_abi::RootModuleResult {
            $crate::pipe::library::module(__pontoon_open)
        }

        // What abi_stable's own attribute writes; that one would make authors depend on abi_stable.
        #[doc(hidden)]
        #[allow(unsafe_code)]
        #[unsafe(export_name = "_1as_0lib_1header_0root_bmodule_bloader")]
        pub static __PONTOON_HEADER: __pontoon_abi::LibHeader =
            $crate::pipe::library::header(__pontoon_module);
    };
}
