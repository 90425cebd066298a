use std::process::ExitCode;

use pontoon_server::App;

use crate::config::Loader;
use crate::host;
use crate::lifecycle::{self, Lifecycle};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Also offer the tools that change a wiki, and let agents write. Other plugins' tools need no flag
    #[arg(long)]
    pub write: bool,
}

/// `read` gives the settings, at the start and at each reload.
pub async fn run(
    read: impl Fn() -> anyhow::Result<Loader>,
    args: Args,
) -> anyhow::Result<ExitCode> {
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
