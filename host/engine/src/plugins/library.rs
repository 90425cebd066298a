//! Loads a library file into this process.

#![allow(unsafe_code)]

use std::path::Path;
use std::sync::{Arc, OnceLock};

use abi_stable::library::{AbiHeaderRef, LibraryError, ROOT_MODULE_LOADER_NAME_WITH_NUL};
use pontoon_abi::{BoxPort, ModuleRef};
use pontoon_plugin_api::pipe::library::port;
use pontoon_plugin_api::pipe::{Link, Peer};
use pontoon_plugin_api::{Error, Result};

/// A started library. Dropping it stops the plugin; its code stays mapped.
pub struct OpenLibrary(BoxPort);

impl OpenLibrary {
    pub fn send(&self, frame: &str) {
        self.0.send(frame.into());
    }
}

/// Loads and starts a library, whose frames go to `receive`.
///
/// The file must never change afterwards, and its path must be new to this process: the loader
/// maps the file itself, and hands back what it loaded before for a path that it knows.
pub fn open_library(
    path: &Path,
    receive: impl Fn(&str) + Send + Sync + 'static,
) -> Result<OpenLibrary> {
    // SAFETY: loading runs the library's initialisers. Only an unconfined one is loaded into the
    // host, and a confined one into a child that is already in its sandbox.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| {
        let cause =
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        let cause = cause.replace(&format!("{}: ", path.display()), "");
        Error::bad_reply(format!("it cannot be loaded as a library: {cause}"))
    })?;
    // Its threads and thread-local destructors outlive any moment at which we could unload it.
    let library = Box::leak(Box::new(library));
    // SAFETY: abi_stable reserves this symbol for its header, and checks the header's own version
    // and then the module's layout before anything in them is used.
    let header =
        unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME_WITH_NUL.as_bytes()) };
    let header = *header.map_err(|_| {
        Error::bad_reply("the library is not a Pontoon plugin")
            .hint("build it with `pontoon_plugin_api::export_plugin!`")
    })?;
    let module = header
        .upgrade()
        .and_then(|header| header.init_root_module::<ModuleRef>())
        .map_err(mismatch)?;
    let opened = module.open()(port(receive)).into_result();
    opened.map(OpenLibrary).map_err(Error::failed)
}

/// Loads a library and joins it to a link.
pub(super) fn link_library(name: &str, path: &Path) -> Result<Link> {
    let host = Arc::new(OnceLock::<Peer>::new());
    let to_host = host.clone();
    let library = open_library(path, move |frame| {
        if let Some(peer) = to_host.get() {
            peer.receive(frame);
        }
    })?;
    let link = Link::new(
        move |frame| library.send(&frame),
        super::process::logger(name),
    );
    let _ = host.set(link.peer().clone());
    Ok(link)
}

/// abi_stable's own account of a layout mismatch runs to kilobytes.
fn mismatch(error: LibraryError) -> Error {
    let what = match error {
        LibraryError::IncompatibleVersionNumber {
            expected_version,
            actual_version,
            ..
        } => {
            format!("it was built for ABI {actual_version}, and this host has {expected_version}")
        }
        LibraryError::AbiInstability(_) => {
            "its exported types are not those of Pontoon's ABI".into()
        }
        other => other
            .to_string()
            .split_whitespace()
            .take(30)
            .collect::<Vec<_>>()
            .join(" "),
    };
    Error::unsupported(what).hint("rebuild it against an unchanged `pontoon-plugin-api`")
}
