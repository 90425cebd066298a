//! The subprocess form: frames as lines on standard input and output.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::serve::{forward_logs, serve};
use crate::Plugin;

/// How long calls may still finish once the host has closed the pipe.
const GRACE: Duration = Duration::from_millis(500);

/// Runs `plugin` as an executable, until the host closes standard input. Return this from `main`.
///
/// Standard output carries the protocol: log with `tracing` or `eprintln!`.
pub fn serve_stdio(plugin: Plugin) -> ExitCode {
    let runtime = match tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => {
            eprintln!("cannot start the plugin's runtime: {error}");
            return ExitCode::FAILURE;
        }
    };
    // On a worker, a call starts on the thread that read it, which saves a wake-up.
    let served = runtime.block_on(runtime.spawn(run(plugin)));
    runtime.shutdown_timeout(GRACE);
    if served.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// As [`serve_stdio`], on the current runtime.
pub async fn run(plugin: Plugin) {
    let peer = serve(plugin, |mut frame| {
        frame.push('\n');
        // If the host has gone, the end of standard input follows.
        let _ = std::io::stdout().lock().write_all(frame.as_bytes());
    });
    forward_logs(&peer);
    let mut input = BufReader::with_capacity(1 << 16, input());
    let mut line = Vec::new();
    while input
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|read| read > 0)
    {
        if let Ok(line) = str::from_utf8(&line) {
            peer.receive(line);
        }
        line.clear();
    }
    let _ = tokio::time::timeout(GRACE, async {
        while peer.busy() > 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
    peer.close("the host has gone");
}

/// tokio's own stdin goes through a helper thread; a pipe can be polled directly.
fn input() -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        let copy = std::io::stdin().as_fd().try_clone_to_owned();
        if let Ok(pipe) = copy.and_then(tokio::net::unix::pipe::Receiver::from_owned_fd) {
            return Box::new(pipe);
        }
    }
    Box::new(tokio::io::stdin())
}
