use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use pontoon_server::App;
use serde_json::json;
use tokio::net::TcpListener;

use crate::compat::bridge::{Bridge, Store, check_bind};
use crate::config::{Layer, Loader};
use crate::lifecycle::{self, Lifecycle};
use crate::{host, terminal};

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

pub async fn run(base: Loader, args: Args) -> anyhow::Result<ExitCode> {
    let bridge = Bridge::read(&base).and_then(Bridge::with_variables);
    run_with(base, args, bridge).await
}

pub async fn run_with(
    mut base: Loader,
    args: Args,
    bridge: anyhow::Result<Bridge>,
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
    let bridge = match bridge {
        Ok(bridge) => bridge,
        Err(error) => return Ok(refuse(&error)),
    };
    let mut lifecycle = Lifecycle::new()?;
    let Some(bridge) = lifecycle
        .unless_stopped(bridge.wait_for_shared(&base))
        .await
    else {
        return Ok(ExitCode::SUCCESS);
    };
    let bridge = bridge?;
    let (config, runtime) = bridge.lay(&mut base.clone())?;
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
        let store = Arc::new(Store::new(base, bridge, runtime));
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
