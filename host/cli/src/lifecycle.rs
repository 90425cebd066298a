//! What `serve` and `mcp` share: the operations port, reloading, and draining.

use std::pin::pin;

use anyhow::Context;
use pontoon_server::{App, OperationsSettings};
use tokio::net::TcpListener;

use crate::config::Config;
use crate::signals::{Hangups, Signals};

pub struct Lifecycle {
    signals: Signals,
    hangups: Hangups,
}

impl Lifecycle {
    /// Signals are caught from here on.
    pub fn new() -> std::io::Result<Self> {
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

    /// Runs `serving`, which must end once `app.stopping` is cancelled, and acts on signals.
    pub async fn run(
        self,
        app: &App,
        serving: impl Future<Output = anyhow::Result<()>>,
        reload: impl AsyncFn() -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Self {
            mut signals,
            mut hangups,
        } = self;
        let mut serving = pin!(serving);
        let reloading = async {
            loop {
                hangups.next().await;
                match reload().await {
                    Ok(()) => tracing::info!("the settings are reloaded"),
                    Err(error) => tracing::error!("the old settings stay in force: {error:#}"),
                }
            }
        };
        tokio::select! {
            biased;
            () = signals.next() => {}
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
            Ok(()) = was_cut_short => Ok(()),
            () = signals.next() => Ok(()),
        }
    }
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
    let waiting = [
        (
            "server.host",
            keep(&mut next.server.host, &start.server.host),
        ),
        (
            "server.port",
            keep(&mut next.server.port, &start.server.port),
        ),
        (
            "store.path",
            keep(&mut next.engine.store.path, &start.engine.store.path),
        ),
        (
            "store.url",
            keep(&mut next.engine.store.url, &start.engine.store.url),
        ),
        (
            "store.lease",
            keep(&mut next.engine.store.lease, &start.engine.store.lease),
        ),
        (
            "store.timeout",
            keep(&mut next.engine.store.timeout, &start.engine.store.timeout),
        ),
        ("operations", next.operations != start.operations),
    ];
    let terms = app.prepare(next.server)?;
    app.engine.apply(next.engine).await;
    app.apply(terms);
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
