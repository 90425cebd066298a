//! The library form: what [`export_plugin!`](crate::export_plugin) expands to.
//!
//! A panic that reaches the boundary would end the host, so every entry point catches them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use abi_stable::library::{__call_root_module_loader, CheckTypeLayout};
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RStr, RString};
use pontoon_abi::{Module, ModuleRef, Port};

use self::abi::{BoxPort, LibHeader, Opened, RootModuleResult};
use super::serve::{CloseOnDrop, forward_logs, serve};
use crate::Plugin;

/// The types that the macro names.
pub mod abi {
    pub use abi_stable::library::{LibHeader, RootModuleResult};
    use abi_stable::std_types::{RResult, RString};
    pub use pontoon_abi::BoxPort;

    /// The port to the plugin, or why it could not start.
    pub type Opened = RResult<BoxPort, RString>;
}

/// The header by which abi_stable finds and checks the library. `module` must return what
/// [`module`] does.
#[allow(unsafe_code)]
pub const fn header(module: extern "C" fn() -> RootModuleResult) -> LibHeader {
    // SAFETY: the only caller, `export_plugin!`, passes a function that returns a `ModuleRef`.
    unsafe { LibHeader::from_constructor::<ModuleRef>(module, CheckTypeLayout::Yes) }
}

/// The library's root module.
pub fn module(open: extern "C" fn(BoxPort) -> Opened) -> RootModuleResult {
    // abi_stable takes a plain function, which cannot capture.
    static OPEN: std::sync::OnceLock<ModuleRef> = std::sync::OnceLock::new();
    OPEN.get_or_init(|| Module { open }.leak_into_prefix());
    __call_root_module_loader(|| *OPEN.wait())
}

/// Starts the plugin on a runtime of its own, since the host's tokio is another copy.
pub fn open(plugin: fn() -> Plugin, host: BoxPort) -> Opened {
    let started = catch_unwind(AssertUnwindSafe(|| start(plugin, host)));
    let started = started.unwrap_or_else(|_| Err("the plugin panicked while starting".into()));
    started.map_err(RString::from).into()
}

/// Makes a port of a function, shielding the boundary from its panics.
pub fn port(receive: impl Fn(&str) + Send + Sync + 'static) -> BoxPort {
    struct Shield<F>(Option<F>);

    impl<F: Fn(&str) + Send + Sync> Port for Shield<F> {
        fn send(&self, frame: RStr<'_>) -> bool {
            let deliver = || self.0.as_ref().map(|receive| receive(frame.as_str()));
            catch_unwind(AssertUnwindSafe(deliver)).is_ok()
        }
    }

    impl<F> Drop for Shield<F> {
        fn drop(&mut self) {
            let _ = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())));
        }
    }

    BoxPort::from_value(Shield(Some(receive)), TD_Opaque)
}

fn start(plugin: fn() -> Plugin, host: BoxPort) -> Result<BoxPort, String> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| format!("cannot start its runtime: {error}"))?;
    let handle = runtime.handle().clone();
    let peer = {
        let _entered = handle.enter();
        serve(plugin(), move |frame| {
            host.send(frame.as_str().into());
        })
    };
    forward_logs(&peer);
    let served = CloseOnDrop(peer.clone());
    std::thread::Builder::new()
        .spawn(move || drop(runtime.block_on(peer.closed())))
        .map_err(|error| format!("cannot start its thread: {error}"))?;
    Ok(port(move |frame| {
        // `adapter/close` drops an adapter here, and its `Drop` may expect a runtime.
        let _entered = handle.enter();
        served.receive(frame);
    }))
}
