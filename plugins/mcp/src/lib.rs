//! Makes any MCP server into a tools adapter: a program on standard input and output, or a server
//! on streamable HTTP.
//!
//! `adapter` answers the host, from `cache` where it can. For a call it takes a `connection` from
//! the `pool`, which starts and stops them. While the `call` lasts, the connection's `inbox` passes
//! on what the server says and asks.

mod adapter;
mod cache;
mod call;
mod connection;
mod convert;
mod inbox;
mod lists;
mod oauth;
mod pool;
mod roots;
mod settings;
mod subscriptions;
mod transport;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::process::Confiner;

use self::adapter::McpAdapter;
use self::settings::{Config, Settings};

/// The plugin with the adapter type `mcp`.
pub fn plugin() -> Plugin {
    let open = async |settings: Settings, setup| open(Config::new(settings, setup, None)?);
    let about = "An MCP server, as a command or at a URL";
    Plugin::new("mcp", env!("CARGO_PKG_VERSION"))
        .description(about)
        .adapter(
            AdapterType::new("mcp", open)
                .description(about)
                .start(Start::Manual),
        )
}

/// A folder whose manifest names an MCP server.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// Changes whenever the manifest or the code that it names does.
    pub fingerprint: String,
    /// Set if the server is to be confined.
    pub confiner: Option<Arc<dyn Confiner>>,
}

/// The plugin for such a folder. `manifest` holds settings of the type `mcp`, and an adapter's own
/// replace them. Nothing is started.
pub fn folder_plugin(
    name: &str,
    folder: Folder,
    manifest: Object,
    cache_dir: &Path,
) -> Result<Plugin> {
    Config::new(
        parse_object(&manifest)?,
        Setup::default(),
        Some(folder.clone()),
    )?;
    let open = move |own: Object, setup| {
        let (mut settings, folder) = (manifest.clone(), folder.clone());
        settings.extend(own);
        async move { open(Config::new(parse_object(&settings)?, setup, Some(folder))?) }
    };
    Ok(Plugin::new(name, &cache::last_version(cache_dir))
        .description("An MCP server")
        .adapter(AdapterType::new(name, open)))
}

fn open(config: Config) -> Result<Adapter> {
    Ok(Adapter::new().tools(Arc::new(McpAdapter::new(config))))
}
