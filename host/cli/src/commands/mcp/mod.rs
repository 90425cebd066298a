//! `pontoon mcp`: a host of its own, or with `--shared` a `relay` to a `background` host at a `socket`.

mod background;
mod relay;
mod socket;
mod transcript;

use std::process::ExitCode;
use std::time::Duration;

use pontoon_server::App;

use crate::config::Loader;
use crate::host;
use crate::lifecycle::{self, Lifecycle};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Also offer the tools that change a wiki, and let agents write. Other plugins' tools need no flag
    #[arg(long)]
    pub write: bool,
    /// Share one background host, and its MCP servers, with your other clients that use these settings
    #[arg(long)]
    pub shared: bool,
    /// With --shared: how long that host stays once its last client has left [default: 1m]
    #[arg(long, value_name = "TIME", requires = "shared", value_parser = humantime::parse_duration)]
    pub linger: Option<Duration>,
    /// Be that host, at this socket
    #[arg(long, hide = true, value_name = "SOCKET")]
    pub host_at: Option<std::path::PathBuf>,
}

impl Args {
    /// A relay needs no runtime, and so stays small.
    pub fn is_relay(&self) -> bool {
        self.shared && self.host_at.is_none()
    }
}

pub use self::relay::run as relay;

/// `read` gives the settings, at the start and at each reload.
pub async fn run(
    read: impl Fn() -> anyhow::Result<Loader>,
    args: Args,
) -> anyhow::Result<ExitCode> {
    if let Some(socket) = &args.host_at {
        return background::run(read()?, socket, args.linger).await;
    }
    let lifecycle = Lifecycle::new()?;
    let loader = read()?;
    let config = loader.load()?;
    let serve = async |lifecycle: Lifecycle, app: App| {
        // Each window of a client starts its own process, and only one can have the port.
        if let Err(error) = lifecycle::open_operations(&app, &config.operations).await {
            tracing::warn!("serving without health and metrics: {error:#}");
        }
        let write = args.write || config.server.write;
        let serving = pontoon_server::serve_stdio(app.clone(), host::owner("mcp", write));
        let reload = async || {
            let next = read()?.load()?;
            let is_write_changed = write != (args.write || next.server.write);
            lifecycle::apply(&app, &config, next).await?;
            if is_write_changed {
                lifecycle::needs_restart("server.write");
            }
            Ok(())
        };
        lifecycle.run(&app, serving, reload).await
    };
    lifecycle.host(&loader, &config, serve).await
}
