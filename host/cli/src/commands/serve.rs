use std::process::ExitCode;

use anyhow::Context;
use pontoon_server::App;
use serde_json::json;
use tokio::net::TcpListener;

use crate::config::{Layer, Loader, check_bind};
use crate::lifecycle::{self, Lifecycle};
use crate::saved::{LiveSettings, Place, Saved};
use crate::{bridge, host, terminal};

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
    let flags = [
        ("host", json!(args.host)),
        ("port", json!(args.port)),
        ("write", json!(args.write.then_some(true))),
    ];
    for (name, value) in flags.into_iter().filter(|(_, value)| !value.is_null()) {
        base.set(
            Layer::Flags,
            &format!("server.{name}"),
            value,
            &format!("--{name}"),
        );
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
    let (name, port) = (
        config.server.host.trim_matches(['[', ']']),
        config.server.port,
    );
    // Whether there are named tokens is known only once the engine runs.
    if let Err(error) = check_bind(name, &config.server, true) {
        return Ok(refuse(&error));
    }

    let listener = TcpListener::bind((name, port)).await.with_context(|| {
        format!("cannot listen on {name} port {port} (--host and --port choose another)")
    })?;
    let address = listener.local_addr()?;
    let Some(engine) = lifecycle
        .unless_stopped(host::start(&base, &config, true))
        .await
    else {
        return Ok(ExitCode::SUCCESS);
    };
    let served = async {
        let app = App::new(engine.clone(), config.server.clone())?.with_store(store.clone());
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
        announce(&app, address);
        tokio::spawn(
            app.stopping
                .clone()
                .run_until_cancelled_owned(store.clone().follow_others(app.clone())),
        );
        let serving = async { Ok(pontoon_server::serve(app.clone(), listener).await?) };
        lifecycle
            .run(&app, serving, async || store.reload(&app, &config).await)
            .await?;
        Ok(ExitCode::SUCCESS)
    };
    let outcome = served.await;
    engine.shutdown().await;
    outcome
}

/// Deployments of the bridge expect 1, not 2, when its settings keep it from starting.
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
