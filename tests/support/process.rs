//! A child process that cannot outlive its test.

use std::net::TcpListener;
use std::process::{ExitStatus, Stdio};

use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::{eventually, within};

/// A running program. Its standard error goes to a file, so it never blocks on a full pipe.
pub struct Process {
    name: String,
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    log: NamedTempFile,
}

impl Process {
    /// Starts a program whose standard output the test reads.
    pub fn spawn(command: &mut Command) -> Self {
        Self::start(
            command.stdout(Stdio::piped()),
            NamedTempFile::new().unwrap(),
        )
    }

    /// Starts a server that must be told its port, waits until it logs `banner`, and returns it
    /// with its origin. Another test may take the port first, so it gets a few tries.
    pub async fn listen(banner: &str, on_port: impl Fn(&str) -> Command) -> (Self, String) {
        let mut tries = 3;
        loop {
            let free = TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap();
            let (mut command, log) = (
                on_port(&free.port().to_string()),
                NamedTempFile::new().unwrap(),
            );
            let mut server = Self::start(command.stdout(log.as_file().try_clone().unwrap()), log);
            eventually(banner, async || {
                server.log().contains(banner) || server.child.try_wait().unwrap().is_some()
            })
            .await;
            if server.log().contains(banner) {
                return (server, format!("http://{free}"));
            }
            tries -= 1;
            assert!(tries > 0, "{} ended before it listened", server.name);
        }
    }

    fn start(command: &mut Command, log: NamedTempFile) -> Self {
        let name = command.as_std().get_program().display().to_string();
        command
            .stdin(Stdio::piped())
            .stderr(log.as_file().try_clone().unwrap())
            .kill_on_drop(true);
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let stdout = child.stdout.take().map(BufReader::new);
        Self {
            name,
            child,
            stdout,
            log,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id().expect("the process has ended")
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap_or_default()).into_owned()
    }

    /// The next line of its standard output, with the line ending; `None` at the end.
    pub async fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        let stdout = self
            .stdout
            .as_mut()
            .expect("standard output goes to the log");
        let read = within(
            &format!("a line from {}", self.name),
            stdout.read_line(&mut line),
        )
        .await;
        (read.unwrap() > 0).then_some(line)
    }

    /// Whatever it writes next to standard output; `None` at the end.
    pub async fn piece(&mut self) -> Option<Vec<u8>> {
        let stdout = self
            .stdout
            .as_mut()
            .expect("standard output goes to the log");
        let piece = within(&format!("output from {}", self.name), stdout.fill_buf())
            .await
            .unwrap()
            .to_vec();
        stdout.consume(piece.len());
        (!piece.is_empty()).then_some(piece)
    }

    /// Writes one line to its standard input.
    pub async fn send(&mut self, line: impl std::fmt::Display) {
        let stdin = self.child.stdin.as_mut().expect("standard input is closed");
        stdin
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    /// Closes its standard input and waits for it to end.
    pub async fn wait(&mut self) -> ExitStatus {
        within(&format!("{} to end", self.name), self.child.wait())
            .await
            .unwrap()
    }

    /// Asks it to end with SIGTERM, and waits.
    pub async fn stop(&mut self) -> ExitStatus {
        use rustix::process::{Pid, Signal, kill_process};
        let pid = Pid::from_raw(self.id().cast_signed()).unwrap();
        kill_process(pid, Signal::TERM).unwrap();
        self.wait().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- log of {} ---\n{}", self.name, self.log());
        }
    }
}
