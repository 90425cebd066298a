use std::io::IsTerminal;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use pontoon_engine::{Engine, Kind, suggest};
use pontoon_plugin_api::{Event, Sink, async_trait};

use crate::config::Loader;
use crate::{host, terminal};

const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// The adapter's name, which for a plugin folder is the folder's
    name: String,
    /// Only print the address to visit
    #[arg(long)]
    no_browser: bool,
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let work = async |engine: &Engine| {
        let (catalog, name) = (engine.catalog(), &args.name);
        let adapters = catalog.of_kind(Kind::Tools);
        let Some(instance) = adapters.iter().find(|it| it.name == *name) else {
            bail!(
                "there is no tools adapter `{name}`; {}",
                suggest(name, adapters.iter().map(|it| it.name.as_str()))
            );
        };
        let visitor = Visitor {
            opens_browser: !args.no_browser && std::io::stderr().is_terminal(),
        };
        let cx = engine
            .context(&host::owner("cli", true))
            .with_timeout(TIMEOUT)
            .with_sink(Arc::new(visitor));
        let outcome = engine.login(&cx, instance).await.map_err(|mut error| {
            error
                .message
                .extend(error.upstream.iter().flat_map(|words| [": ", words]));
            anyhow!(error)
        })?;
        match json {
            true => terminal::json(&serde_json::json!({"adapter": name, "message": outcome}))?,
            false => terminal::line(terminal::harmless(&outcome)),
        }
        Ok(())
    };
    Ok(terminal::conclude(
        host::with_engine(loader, &loader.load()?, work).await,
    ))
}

/// Sends the operator to the address that the adapter gives.
struct Visitor {
    opens_browser: bool,
}

#[async_trait]
impl Sink for Visitor {
    async fn emit(&self, event: Event) {
        let Event::Text { text, .. } = event else {
            return;
        };
        terminal::note(format_args!(
            "To log in, open this address:\n{}",
            terminal::harmless(&text)
        ));
        // The address is the server's, and the system would open any scheme.
        if self.opens_browser && (text.starts_with("https://") || text.starts_with("http://")) {
            let opener = if cfg!(target_os = "macos") {
                "open"
            } else {
                "xdg-open"
            };
            let mut command = Command::new(opener);
            let _ = command
                .arg(text)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
    }
}
