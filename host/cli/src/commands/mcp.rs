use std::process::ExitCode;

use pontoon_server::App;

use crate::config::Loader;
use crate::host;

#[derive(clap::Args)]
pub struct Args {
    /// Also offer the tools that change things
    #[arg(long)]
    pub write: bool,
}

pub async fn run(loader: Loader, args: Args) -> anyhow::Result<ExitCode> {
    let config = loader.load()?;
    let engine = host::start(&loader, &config, true).await;
    let caller = host::owner("mcp", args.write || config.server.write);
    let served =
        pontoon_server::serve_stdio(App::new(engine.clone(), config.server)?, caller).await;
    engine.shutdown().await;
    served?;
    Ok(ExitCode::SUCCESS)
}
