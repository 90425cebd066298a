//! What `serve` and `mcp` share: the operations port, reloading, and draining.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::Context;
use pontoon_server::{App, OperationsSettings, ServerSettings};
use tokio::net::{TcpListener, TcpSocket};

use crate::config::{Config, Loader};
use crate::host;
use crate::signals::{Hangups, Signals};

/// How many connections may wait to be accepted. The system may allow fewer.
const BACKLOG: u32 = 4096;

pub struct Lifecycle {
    signals: Signals,
    hangups: Hangups,
}

impl Lifecycle {
    /// Signals are caught from here on.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            signals: Signals::new()?,
            hangups: Hangups::new()?,
        })
    }

    /// None if the host is told to stop first.
    pub async fn unless_stopped<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            done = work => Some(done),
            () = self.signals.next() => None,
        }
    }

    /// Starts the engine for `serve`, and shuts it down however that ends.
    pub async fn host(
        mut self,
        loader: &Loader,
        config: &Config,
        serve: impl AsyncFnOnce(Self, App) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        let Some(engine) = self.unless_stopped(host::start(loader, config, true)).await else {
            return Ok(ExitCode::SUCCESS);
        };
        let outcome = match App::new(engine.clone(), config.server.clone()) {
            Ok(app) => serve(self, app).await,
            Err(error) => Err(error.into()),
        };
        engine.shutdown().await;
        outcome
    }

    /// Runs `serving`, which must end once `app.stopping` is cancelled, and acts on signals.
    pub async fn run(
        mut self,
        app: &App,
        serving: impl Future<Output = Result<(), impl Into<anyhow::Error>>>,
        reload: impl AsyncFn() -> anyhow::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        let mut serving = pin!(async {
            serving
                .await
                .map(|()| ExitCode::SUCCESS)
                .map_err(Into::into)
        });
        let reloading = async {
            loop {
                self.hangups.next().await;
                match reload().await {
                    Ok(()) => tracing::info!("the settings are reloaded"),
                    Err(error) => tracing::error!("the old settings stay in force: {error:#}"),
                }
            }
        };
        tokio::select! {
            biased;
            () = self.signals.next() => {}
            served = &mut serving => return served,
            () = reloading => {}
        }

        // Clients are served meanwhile, so that they can collect results, but runs do not need them.
        let (cut_short, was_cut_short) = tokio::sync::oneshot::channel();
        let draining = async {
            if !app.drain().await {
                let _ = cut_short.send(());
            }
            app.stopping.cancel();
        };

        tokio::select! {
            ((), served) = async { tokio::join!(draining, serving) } => served,
            Ok(()) = was_cut_short => Ok(ExitCode::SUCCESS),
            () = self.signals.next() => Ok(ExitCode::SUCCESS),
        }
    }
}

/// The main port, which refuses connections until [`Port::listen`]. Whoever waits for a host by
/// connecting to it then finds one that has finished starting.
pub struct Port {
    socket: TcpSocket,
    failure: String,
}

impl Port {
    pub async fn bind(server: &ServerSettings) -> anyhow::Result<Self> {
        let (host, port) = (server.host.trim_matches(['[', ']']), server.port);
        let failure =
            format!("cannot listen on {host} port {port} (--host and --port choose another)");
        let addresses = tokio::net::lookup_host((host, port)).await;
        let mut socket = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in addresses.context(failure.clone())? {
            socket = socket.or_else(|_| bound_socket(address));
        }
        let socket = socket.context(failure.clone())?;
        Ok(Self { socket, failure })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    pub fn listen(self) -> anyhow::Result<TcpListener> {
        self.socket.listen(BACKLOG).context(self.failure)
    }
}

fn bound_socket(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

/// Opens the port that `[operations]` asks for, if any, and serves it until the process ends.
pub async fn open_operations(app: &App, settings: &OperationsSettings) -> anyhow::Result<()> {
    let Some((host, port)) = settings.address()? else {
        return Ok(());
    };
    let listener = TcpListener::bind((host, port)).await.with_context(|| {
        format!("cannot listen on {host} port {port} (`operations.listen` chooses another)")
    })?;
    tracing::info!(
        "health and metrics are at http://{}",
        listener.local_addr()?
    );
    tokio::spawn(pontoon_server::serve_operations(
        app.clone(),
        settings.clone(),
        listener,
    ));
    Ok(())
}

/// Puts reloaded settings in force, all or none, but for those that are fixed since `start`.
pub async fn apply(app: &App, start: &Config, mut next: Config) -> anyhow::Result<()> {
    let (server, store) = (&mut next.server, &mut next.engine.store);
    let stored = &start.engine.store;
    let waiting = [
        ("server.host", keep(&mut server.host, &start.server.host)),
        ("server.port", keep(&mut server.port, &start.server.port)),
        ("store.path", keep(&mut store.path, &stored.path)),
        ("store.url", keep(&mut store.url, &stored.url)),
        ("store.lease", keep(&mut store.lease, &stored.lease)),
        ("store.timeout", keep(&mut store.timeout, &stored.timeout)),
        ("operations", next.operations != start.operations),
    ];
    let checked = app.prepare(next.server)?;
    app.engine.apply(next.engine).await;
    app.apply(checked);
    waiting
        .into_iter()
        .filter(|(_, differs)| *differs)
        .for_each(|(key, _)| needs_restart(key));
    Ok(())
}

pub fn needs_restart(key: &str) {
    tracing::warn!("the change to `{key}` needs a restart");
}

/// Whether the old value had to be put back.
fn keep<T: Clone + PartialEq>(new: &mut T, old: &T) -> bool {
    std::mem::replace(new, old.clone()) != *old
}
