//! Runs a plugin as a child process, and carries frames to and from it.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pontoon_plugin_api::Tether;
use pontoon_plugin_api::pipe::wire::Log;
use pontoon_plugin_api::pipe::{Link, Peer, Received};
use pontoon_plugin_api::process::Confiner;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::lock;
use crate::secrets::redact;

/// How long a plugin has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(3);
const STDERR_LINES: usize = 20;
const LONGEST_LINE: usize = 2000;
/// More lines than this in the window, that belong to no call, are a flood. The window is long so
/// that a busy host, which reads slowly, still sees one.
const FLOOD_LINES: u32 = 20_000;
const FLOOD_WINDOW: Duration = Duration::from_secs(10);
/// Each frame of a call excuses this many other lines, so that a busy plugin may log its work.
const EXCUSED_LINES: u32 = 100;
const SECOND: Duration = Duration::from_secs(1);
const LOGGED_LINES: u32 = 100;
/// Room for a prompt or a few pages. All of a user's pipes share 64 MiB, so it is not larger.
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 256 << 10;

/// What is known of a plugin's process.
#[derive(Clone, Default)]
pub struct Process(Arc<Observed>);

#[derive(Default)]
struct Observed {
    stderr: Mutex<VecDeque<String>>,
    junk: Mutex<Option<String>>,
    killed: Mutex<bool>,
    ended: CancellationToken,
    confiner: Option<Arc<dyn Confiner>>,
}

impl Process {
    /// Waits until the process and its group are gone.
    pub async fn ended(&self) {
        self.0.ended.cancelled().await;
    }

    /// Drops `held` once the process has ended.
    pub(super) fn hold(&self, held: impl Send + 'static) {
        let process = self.clone();
        tokio::spawn(async move {
            process.ended().await;
            drop(held);
        });
    }

    /// Its last lines on standard error, without secrets.
    pub fn stderr(&self) -> Vec<String> {
        lock(&self.0.stderr).iter().cloned().collect()
    }

    /// The first line on standard output that was not a frame.
    pub fn junk(&self) -> Option<String> {
        lock(&self.0.junk).clone()
    }

    /// Whether it had to be killed, because it did not end when its input was closed.
    pub fn was_killed(&self) -> bool {
        *lock(&self.0.killed)
    }
}

pub(super) fn spawn(
    name: &str,
    command: &mut Command,
    frame_limit: usize,
    confiner: Option<Arc<dyn Confiner>>,
) -> std::io::Result<(Link, Process)> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut child, tether) = Tether::spawn(command)?;
    let pipes = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .zip(child.stderr.take());
    let ((stdin, stdout), stderr) = pipes.ok_or_else(|| std::io::Error::other("no pipes"))?;
    #[cfg(target_os = "linux")]
    {
        // If the system refuses, a large frame only takes more turns to pass.
        let _ = rustix::pipe::fcntl_setpipe_size(&stdin, PIPE_BYTES);
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, PIPE_BYTES);
    }

    let (frames, queue) = mpsc::unbounded_channel();
    let process = Process(Arc::new(Observed {
        confiner: confiner.clone(),
        ..Observed::default()
    }));
    let log = logger(name);
    let link = Link::new(
        move |frame| drop(frames.send(frame)),
        move |entry| {
            confiner.iter().for_each(|it| it.observe(&entry.message));
            log(entry);
        },
    );
    let running = Running {
        name: name.into(),
        peer: link.peer().clone(),
        process: process.clone(),
    };
    tokio::spawn(write(stdin, queue));
    tokio::spawn(running.run(child, tether, stdout, stderr, frame_limit));
    Ok((link, process))
}

/// Puts a plugin's `log` notifications into the operator's log, a bounded number each second.
pub(super) fn logger(name: &str) -> impl Fn(Log) + Send + Sync + 'static {
    let (name, rate) = (name.to_owned(), Mutex::new(Rate::default()));
    move |log| match (
        lock(&rate).count(SECOND),
        log.level.as_str(),
        excerpt(&log.message),
    ) {
        (count, ..) if count > LOGGED_LINES => {}
        (_, "error", message) => tracing::error!("{name}: {message}"),
        (_, "warn" | "warning", message) => tracing::warn!("{name}: {message}"),
        (_, "debug" | "trace", message) => tracing::debug!("{name}: {message}"),
        (_, _, message) => tracing::info!("{name}: {message}"),
    }
}

/// Ends, closing the plugin's input, when the peer is closed and drops its outlet.
async fn write(mut stdin: ChildStdin, mut queue: mpsc::UnboundedReceiver<String>) {
    while let Some(mut frame) = queue.recv().await {
        frame.push('\n');
        if stdin.write_all(frame.as_bytes()).await.is_err() {
            return;
        }
    }
}

struct Running {
    name: String,
    peer: Peer,
    process: Process,
}

impl Running {
    async fn run(
        self,
        mut child: Child,
        tether: Tether,
        stdout: ChildStdout,
        stderr: ChildStderr,
        frame_limit: usize,
    ) {
        let _ended = self.process.0.ended.clone().drop_guard();
        let stderr = tokio::spawn(drain(self.name.clone(), stderr, self.process.clone()));
        let mut reading = std::pin::pin!(self.read(stdout, frame_limit));
        let fault = tokio::select! {
            fault = &mut reading => fault,
            // A child of its own may hold the pipe open; what it wrote last is still read.
            _ = child.wait() => timeout(GRACE / 10, &mut reading).await.ok().flatten(),
            _ = self.peer.closed() => None,
        };
        let status = timeout(
            if fault.is_some() {
                Duration::ZERO
            } else {
                GRACE
            },
            child.wait(),
        )
        .await;
        *lock(&self.process.0.killed) = status.is_err();
        drop(tether);
        let _ = child.kill().await;
        // Its last words explain its end, so they must be in before anyone hears of that.
        let _ = timeout(GRACE / 4, stderr).await;
        self.peer.close(match (fault, status) {
            (Some(fault), _) => format!("the plugin {fault}"),
            (_, Ok(Ok(status))) => format!("the plugin ended ({status})"),
            _ => "the plugin closed its output".into(),
        });
    }

    /// Reads to the end of the output, or to a fault that the plugin cannot recover from.
    async fn read(&self, stdout: ChildStdout, frame_limit: usize) -> Option<String> {
        let mut stdout = BufReader::with_capacity(1 << 16, stdout);
        let (mut line, mut idle_lines) = (Vec::new(), Rate::default());
        loop {
            // Reads from the buffer never wait, so a flood would otherwise hold this thread.
            tokio::task::coop::consume_budget().await;
            line.clear();
            line.shrink_to(1 << 20);
            let mut bounded = (&mut stdout).take(frame_limit as u64 + 1);
            let Ok(read @ 1..) = bounded.read_until(b'\n', &mut line).await else {
                return None;
            };
            if read > frame_limit && !line.ends_with(b"\n") {
                return Some(format!(
                    "sent a frame over the limit of {frame_limit} bytes (`limits.frame_bytes`)"
                ));
            }
            // The lossy form is far slower, even for a line that is sound.
            let line =
                str::from_utf8(&line).map_or_else(|_| String::from_utf8_lossy(&line), Into::into);
            let received = self.peer.receive(&line);
            if received == Received::Useful {
                idle_lines.count = idle_lines.count.saturating_sub(EXCUSED_LINES);
                continue;
            }
            if idle_lines.count(FLOOD_WINDOW) > FLOOD_LINES {
                return Some("flooded its output with lines that belong to no call".into());
            }
            if received == Received::Junk && !line.trim().is_empty() {
                lock(&self.process.0.junk).get_or_insert_with(|| {
                    let line = excerpt(line.trim_end());
                    tracing::warn!("plugin `{}` printed {line:?} on standard output, which is for frames; such lines are skipped", self.name);
                    line
                });
            }
        }
    }
}

/// A full stderr pipe would block the plugin, so it is always read.
async fn drain(name: String, stderr: ChildStderr, process: Process) {
    let (mut stderr, mut line, mut rate) = (BufReader::new(stderr), Vec::new(), Rate::default());
    // Read in larger pieces than are kept, so that a secret is hidden before the line is cut.
    while (&mut stderr)
        .take(1 << 16)
        .read_until(b'\n', &mut line)
        .await
        .is_ok_and(|read| read > 0)
    {
        let text = excerpt(String::from_utf8_lossy(&line).trim_end());
        line.clear();
        if rate.count(SECOND) <= LOGGED_LINES {
            tracing::debug!("{name}: {text}");
            process.0.confiner.iter().for_each(|it| it.observe(&text));
        }
        let mut tail = lock(&process.0.stderr);
        if tail.len() == STDERR_LINES {
            tail.pop_front();
        }
        tail.push_back(text);
    }
}

fn excerpt(text: &str) -> String {
    let text = redact(text);
    text[..text.floor_char_boundary(LONGEST_LINE)].to_owned()
}

/// Counts events in the current window.
#[derive(Default)]
struct Rate {
    since: Option<Instant>,
    count: u32,
}

impl Rate {
    fn count(&mut self, window: Duration) -> u32 {
        if self.since.is_none_or(|since| since.elapsed() >= window) {
            *self = Self {
                since: Some(Instant::now()),
                count: 0,
            };
        }
        self.count = self.count.saturating_add(1);
        self.count
    }
}
