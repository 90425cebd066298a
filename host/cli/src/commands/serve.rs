use std::process::ExitCode;

use pontoon_server::App;
use serde_json::{Value, json};

use crate::config::{Layer, Loader, check_bind};
use crate::lifecycle::{self, Lifecycle, Port};
use crate::saved::{LiveSettings, Place, Saved};
use crate::{bridge, terminal};

#[derive(clap::Args, Default)]
pub struct Args {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long)]
    pub host: Option<String>,
    /// The port to listen on; 0 picks a free one [default: 8788]
    #[arg(long)]
    pub port: Option<u16>,
    /// Also offer the tools that are not marked read-only
    #[arg(long)]
    pub write: bool,
}

pub async fn run(mut base: Loader, args: Args) -> anyhow::Result<ExitCode> {
    let saved = bridge::apply_variables(&mut base).and_then(|()| Saved::read(Place::usual(&base)));
    run_with(base, args, saved).await
}

pub async fn run_with(
    mut base: Loader,
    args: Args,
    saved: anyhow::Result<Saved>,
) -> anyhow::Result<ExitCode> {
    for (key, flag, value) in [
        ("server.host", "--host", args.host.map(Value::from)),
        ("server.port", "--port", args.port.map(Value::from)),
        ("server.write", "--write", args.write.then_some(true.into())),
    ] {
        if let Some(value) = value {
            base.set(Layer::Flags, key, value, flag);
        }
    }
    let saved = match saved {
        Ok(saved) => saved,
        Err(error) => return Ok(refuse(&error)),
    };
    let mut lifecycle = Lifecycle::new()?;
    let Some(saved) = lifecycle.unless_stopped(saved.wait_for_shared(&base)).await else {
        return Ok(ExitCode::SUCCESS);
    };
    let (store, config) = LiveSettings::new(base.clone(), saved?)?;
    let name = config.server.host.trim_matches(['[', ']']);
    // Whether there are named tokens is known only once the engine runs.
    if let Err(error) = check_bind(name, &config.server, true) {
        return Ok(refuse(&error));
    }

    let port = Port::bind(&config.server).await?;
    let address = port.address()?;
    let serve = async |lifecycle: Lifecycle, app: App| {
        let app = app.with_store(store.clone());
        if let Err(error) = app.look_for_named_tokens().await {
            tracing::error!("clients are refused until the store can be read: {error}");
        }
        // By its address, since a name that should mean loopback can be made to resolve elsewhere.
        let ip = address.ip().to_string();
        if let Err(error) = check_bind(&ip, &config.server, app.has_had_named_tokens()) {
            return Ok(refuse(&error));
        }
        app.listening_on(address);
        lifecycle::open_operations(&app, &config.operations).await?;
        app.engine.describe_runtimes().await;
        let listener = port.listen()?;
        announce(&app, address);
        tokio::spawn(
            app.stopping
                .clone()
                .run_until_cancelled_owned(store.clone().follow_others(app.clone())),
        );
        let serving = pontoon_server::serve(app.clone(), listener);
        let reload = async || store.reload(&app, &config).await;
        lifecycle.run(&app, serving, reload).await
    };
    lifecycle.host(&base, &config, serve).await
}

/// Deployments of the bridge and of wiki-graph-mcp expect 1, not 2, when it cannot start.
pub fn refuse(error: &anyhow::Error) -> ExitCode {
    terminal::error(format_args!("{error:#}"));
    ExitCode::from(1)
}

/// One line for a program on standard output, and one for a person in the log.
fn announce(app: &App, address: std::net::SocketAddr) {
    let (settings, url) = (app.settings(), app.url());
    terminal::line(json!({
        "event": "ready",
        "url": url,
        "host": address.ip(),
        "port": address.port(),
        "settingsUrl": format!("{url}/settings"),
        "runtimeProfile": settings.profile,
        "sourcePolicy": app.engine.settings().sources.policy,
        "bridgeAuthRequired": app.demands_token(),
    }));
    tracing::info!("serving; the settings page is {url}/settings");
    if app.demands_token() && !settings.has_token() {
        tracing::info!("clients need a named token; `pontoon token add NAME` makes one");
    }
}
