//! Carries one client's lines to the background host and back, and starts that host if need be.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use pontoon_plugin_api::pipe::lock;

use super::Args;
use super::socket::{self, Build, Hello, WELCOME};
use super::transcript::Transcript;
use crate::config::Loader;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(5);
/// Between starts of a host that finds another in its place.
const RESPAWN_PAUSE: Duration = Duration::from_millis(250);
/// After a host has gone. If it gave way, the relay with the newer program starts the next.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_LOG: u64 = 1 << 20;

struct Relay {
    socket: PathBuf,
    /// Found at the start, since the system renames the file of a program that has been replaced.
    program: PathBuf,
    hello: String,
    /// Held while a line is written, and while a new host is brought up to date.
    host: Mutex<UnixStream>,
    transcript: Mutex<Transcript>,
    has_client_left: AtomicBool,
}

pub fn run(loader: &Loader, args: &Args) -> anyhow::Result<ExitCode> {
    let (config, program) = (loader.load()?, std::env::current_exe()?);
    let hello = Hello {
        build: Build::of(&program),
        workspace: std::env::current_dir().unwrap_or_default().into(),
        write: args.write || config.server.write,
    };
    let (socket, hello) = (
        socket::path(loader, &config)?,
        serde_json::to_string(&hello)? + "\n",
    );
    let replies = connect(&socket, &program, &hello)?;
    let relay = Arc::new(Relay {
        host: Mutex::new(replies.get_ref().try_clone()?),
        transcript: Mutex::default(),
        has_client_left: AtomicBool::new(false),
        socket,
        program,
        hello,
    });
    let sender = relay.clone();
    std::thread::spawn(move || sender.carry_requests());
    relay.carry_replies(replies)?;
    Ok(ExitCode::SUCCESS)
}

impl Relay {
    fn carry_requests(&self) {
        let (mut input, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = input.read_until(b'\n', &mut line) {
            let mut host = lock(&self.host);
            if lock(&self.transcript).note_client(&line) {
                // If the host has gone, the other thread finds out, and answers for it.
                let _ = host.write_all(&line);
            }
            line.clear();
        }
        self.has_client_left.store(true, SeqCst);
        let _ = lock(&self.host).shutdown(Shutdown::Write);
    }

    fn carry_replies(&self, mut replies: BufReader<UnixStream>) -> anyhow::Result<()> {
        let (mut output, mut line) = (io::stdout().lock(), Vec::new());
        loop {
            while replies.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                let is_for_client = lock(&self.transcript).note_host(&line);
                if is_for_client && output.write_all(&line).is_err() {
                    return Ok(());
                }
                line.clear();
            }
            line.clear();
            // Unblocks a write that the host will never take.
            let _ = replies.get_ref().shutdown(Shutdown::Both);
            let mut host = lock(&self.host);
            let lost = lock(&self.transcript).host_lost();
            if self.has_client_left.load(SeqCst) {
                return Ok(());
            }
            for message in lost {
                writeln!(output, "{message}")?;
            }
            std::thread::sleep(RECONNECT_PAUSE);
            replies = connect(&self.socket, &self.program, &self.hello)?;
            *host = replies.get_ref().try_clone()?;
            let _ = host.write_all(&lock(&self.transcript).replay());
        }
    }
}

/// A connection that a host has welcomed.
fn connect(socket: &Path, program: &Path, hello: &str) -> anyhow::Result<BufReader<UnixStream>> {
    let (began, log) = (Instant::now(), socket.with_extension("log"));
    let mut started: Option<(Child, Instant)> = None;
    while began.elapsed() < CONNECT_TIMEOUT {
        match UnixStream::connect(socket) {
            Ok(stream) => {
                if let Some(welcomed) = greet(stream, hello) {
                    // Collects the host's exit status, should it end first.
                    started.map(|(mut host, _)| std::thread::spawn(move || host.wait()));
                    return Ok(welcomed);
                }
            }
            Err(_) => {
                let ended = started
                    .as_mut()
                    .map(|(host, at)| Ok::<_, io::Error>((host.try_wait()?, at.elapsed())));
                match ended.transpose()? {
                    Some((Some(status), _)) if status.code().is_some_and(|it| it != 0) => {
                        let text = std::fs::read_to_string(&log).unwrap_or_default();
                        bail!(
                            "the shared host could not start: {}",
                            text.lines().last().unwrap_or_default()
                        );
                    }
                    Some((status, age)) if status.is_none() || age < RESPAWN_PAUSE => {}
                    _ => started = Some((start_host(program, socket, &log)?, Instant::now())),
                }
            }
        }
        std::thread::sleep(POLL);
    }
    bail!("the shared host does not answer; see {}", log.display())
}

/// None if the host has gone, or is giving way.
fn greet(mut stream: UnixStream, hello: &str) -> Option<BufReader<UnixStream>> {
    stream.set_read_timeout(Some(CONNECT_TIMEOUT)).ok()?;
    stream.write_all(hello.as_bytes()).ok()?;
    let (mut replies, mut line) = (BufReader::new(stream), String::new());
    replies.read_line(&mut line).ok()?;
    replies.get_ref().set_read_timeout(None).ok()?;
    (line == WELCOME).then_some(replies)
}

/// It gets this process's own arguments, and so the same settings.
fn start_host(program: &Path, socket: &Path, log: &Path) -> anyhow::Result<Child> {
    if log.metadata().is_ok_and(|it| it.len() > LONGEST_LOG) {
        let _ = std::fs::remove_file(log);
    }
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = Command::new(program);
    command
        .args(std::env::args_os().skip(1))
        .arg("--host-at")
        .arg(socket);
    let host = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log)
        .spawn();
    host.with_context(|| format!("{} cannot be started", program.display()))
}
