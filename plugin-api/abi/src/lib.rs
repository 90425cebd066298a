//! The binary boundary between Pontoon and a library plugin: two ports that carry text frames.
//!
//! **This crate is frozen.** abi_stable refuses a library whose types have fewer fields or methods
//! than the host's, so any addition would lock out every plugin built before it. The protocol in
//! the frames grows instead. Plugin authors use `pontoon-plugin-api`, never this crate.

// The abi_stable macros expand to code that these lints dislike.
#![allow(non_camel_case_types, non_local_definitions)]

use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RBox, RResult, RStr, RString};
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings, sabi_trait};

/// One direction of the pipe. Dropping it closes that direction.
#[sabi_trait]
pub trait Port: Send + Sync {
    /// Queues one JSON-RPC frame, without blocking. Returns false once the other end has closed.
    #[sabi(last_prefix_field)]
    fn send(&self, frame: RStr<'_>) -> bool;
}

/// A [`Port`] that is freed by the side that made it.
pub type BoxPort = Port_TO<'static, RBox<()>>;

/// What a library plugin exports.
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = ModuleRef)))]
pub struct Module {
    /// Starts the plugin. Takes the port to the host and returns the port to the plugin.
    #[sabi(last_prefix_field)]
    pub open: extern "C" fn(BoxPort) -> RResult<BoxPort, RString>,
}

impl RootModule for ModuleRef {
    declare_root_module_statics! {ModuleRef}
    const BASE_NAME: &'static str = "pontoon_plugin";
    const NAME: &'static str = "pontoon_plugin";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

/// This file, which `pontoon plugin new` copies. A constant is no part of the boundary.
#[doc(hidden)]
pub const SOURCE: &str = include_str!("lib.rs");
