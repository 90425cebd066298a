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
mod path;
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
pub use path::resolve_path;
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

/// The sources of this crate, the ABI and the SDKs, so that a plugin needs no registry's copy.
#[cfg(feature = "__sources")]
#[doc(hidden)]
pub mod sources {
    pub use pontoon_abi::SOURCE as ABI;

    pub static API: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

    macro_rules! files {
        ($folder:literal: $($name:literal),+) => {
            &[$(($name, include_str!(concat!("../", $folder, "/", $name)))),+]
        };
    }

    /// The path and the text of each file of an SDK.
    pub type Files = &'static [(&'static str, &'static str)];

    pub const PYTHON: Files = files!("python":
        "pontoon_plugin/__init__.py", "pontoon_plugin/_pipe.py", "pontoon_plugin/_plugin.py",
        "pontoon_plugin/_schema.py", "pontoon_plugin/messages.py", "pontoon_plugin/testing.py",
        "pontoon_plugin/py.typed");
    pub const NODE: Files = files!("node":
        "package.json", "index.mjs", "index.d.mts", "pipe.mjs", "register.mjs", "resolve.mjs",
        "testing.mjs", "testing.d.mts");
}

/// Everything that an adapter usually names.
pub mod prelude {
    pub use crate::message::*;
    pub use crate::{
        Adapter, AdapterType, Agent, Context, Error, ErrorKind, NoSettings, Plugin, Result,
        Runtime, Setup, Source, Tools, TypedTool, TypedTools, async_trait,
    };
}

/// Declares what the plugin may reach, as a TOML table on one line. The host reads it from the built
/// file without running that, and confines the plugin to it. A library then runs in a child process.
///
/// ```
/// pontoon_plugin_api::permissions!(r#"{ read = ["{settings.path}"], net = ["example.com"] }"#);
/// ```
#[macro_export]
macro_rules! permissions {
    ($table:literal) => {
        const _: () = {
            #[used]
            static DECLARATION: &str = concat!("\0pontoon-permissions: ", $table, "\0");
        };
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
