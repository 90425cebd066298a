//! The host behind `pontoon mcp --shared`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use pontoon_server::App;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::socket::{Build, Hello, WELCOME};
use crate::config::Loader;
use crate::host;
use crate::lifecycle::{self, Lifecycle};

const LINGER: Duration = Duration::from_secs(60);
/// The relay that started it has this long to connect, however short the linger.
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_HELLO: u64 = 1 << 16;

/// The socket, which is this process's for as long as it holds the lock beside it.
struct Listener<'a> {
    path: &'a Path,
    socket: UnixListener,
    _lock: File,
}

pub async fn run(
    loader: Loader,
    socket: &Path,
    linger: Option<Duration>,
) -> anyhow::Result<ExitCode> {
    // It must outlast the client that started it, and the signals that end that one.
    let _ = rustix::process::setsid();
    let build = Build::of(&std::env::current_exe()?);
    let (lifecycle, config) = (Lifecycle::new()?, loader.load()?);
    let Some(listener) = Listener::open(socket)? else {
        return Ok(ExitCode::SUCCESS);
    };
    let serve = async |lifecycle: Lifecycle, app: App| {
        if let Err(error) = lifecycle::open_operations(&app, &config.operations).await {
            tracing::warn!("serving without health and metrics: {error:#}");
        }
        let serving = serve(&app, listener, build, linger.unwrap_or(LINGER));
        let reload = async || {
            anyhow::bail!("a shared host keeps its settings; start a client again to use new ones")
        };
        lifecycle.run(&app, serving, reload).await
    };
    lifecycle.host(&loader, &config, serve).await
}

async fn serve(
    app: &App,
    listener: Listener<'_>,
    build: Build,
    linger: Duration,
) -> std::io::Result<()> {
    let (mut clients, outdated, mut wait) = (
        JoinSet::new(),
        CancellationToken::new(),
        linger.max(FIRST_WAIT),
    );
    loop {
        tokio::select! {
            accepted = listener.socket.accept() => {
                clients.spawn(serve_client(app.clone(), accepted?.0, build.clone(), outdated.clone()));
                wait = linger;
            }
            Some(_) = clients.join_next() => {}
            () = tokio::time::sleep(wait), if clients.is_empty() => break,
            () = outdated.cancelled() => break,
            () = app.stopping.cancelled() => break,
        }
    }
    // Its successor can start at once. Runs and calls in progress end here, and then the relays move.
    drop(listener);
    if !app.is_draining() {
        app.drain().await;
    }
    app.stopping.cancel();
    clients.join_all().await;
    Ok(())
}

async fn serve_client(
    app: App,
    stream: UnixStream,
    build: Build,
    outdated: CancellationToken,
) -> anyhow::Result<()> {
    anyhow::ensure!(stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw());
    let (input, mut output) = stream.into_split();
    let (mut input, mut line) = (BufReader::new(input), String::new());
    let mut first = (&mut input).take(LONGEST_HELLO);
    app.stopping
        .run_until_cancelled(first.read_line(&mut line))
        .await;
    let hello: Hello = serde_json::from_str(&line)?;
    if hello.build > build {
        tracing::info!("giving way to a newer Pontoon");
        outdated.cancel();
        return Ok(());
    }
    output.write_all(WELCOME.as_bytes()).await?;
    let caller = host::owner("mcp", hello.write);
    Ok(pontoon_server::serve_pipes(app, caller, (input, output), hello.workspace.into()).await?)
}

impl<'a> Listener<'a> {
    /// None if another host has it.
    fn open(path: &'a Path) -> std::io::Result<Option<Self>> {
        let lock = File::create(path.with_extension("lock"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // What a killed host left.
        let _ = fs::remove_file(path);
        let socket = UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        Ok(Some(Self {
            path,
            socket,
            _lock: lock,
        }))
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.path);
    }
}
