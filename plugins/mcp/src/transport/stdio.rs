//! Runs a server as a child process, and carries messages to and from it.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use pontoon_plugin_api::Tether;
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::process::{Confiner, cannot_start, clean_command, confine, last_words};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, CustomRequest, CustomResult, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage, ServerRequest, ServerResult,
};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::sync::CancellationToken;

use crate::pool::Server;

/// How long a server has to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(3);
const STDERR_LINES: usize = 20;
const LONGEST_LINE: usize = 2000;

/// What is known of a server's process.
#[derive(Default)]
pub(crate) struct Process {
    stderr: Mutex<VecDeque<String>>,
    fault: OnceLock<String>,
    confiner: Option<Arc<dyn Confiner>>,
    /// Cancel it to end the process.
    pub stop: CancellationToken,
    pub ended: CancellationToken,
}

pub(crate) struct Pipes {
    input: mpsc::UnboundedSender<Vec<u8>>,
    output: FramedRead<ChildStdout, AnyDelimiterCodec>,
    process: Arc<Process>,
    /// The request of the handshake, whose result rmcp must read for itself.
    greeting: Option<RequestId>,
}

pub(crate) async fn spawn(
    server: &Arc<Server>,
    program: &Path,
    cwd: &Path,
) -> Result<(Pipes, Arc<Process>)> {
    let config = &server.config;
    let mut command = clean_command(program);
    command
        .args(&config.settings.args)
        .envs(&config.settings.env);
    if cwd.is_dir() {
        command.current_dir(cwd);
    } else if config.settings.cwd.is_some() {
        return Err(
            Error::unavailable("its `cwd` is not a folder").hint("create it, or correct the path")
        );
    }
    let confiner = config.folder.as_ref().and_then(|it| it.confiner.clone());
    let (mut command, confinement) = confine(confiner.clone(), command).await?;
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let place = server.process_limit.clone().acquire_owned().await;
    // `plugin install` waits for this lock before it takes the last of an old version's data.
    let folder = config
        .folder
        .as_ref()
        .and_then(|it| std::fs::File::open(&it.path).ok());
    let lock = folder.filter(|it| it.try_lock_shared().is_ok());
    let (mut child, tether) =
        Tether::spawn(&mut command).map_err(|it| cannot_start(&command, &it))?;
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(Error::failed("the server's process has no pipes"));
    };
    let process = Arc::new(Process {
        confiner,
        ..Process::default()
    });
    let (input, queue) = mpsc::unbounded_channel();
    let (name, watched) = (config.name().to_owned(), process.clone());
    let writing = process
        .stop
        .clone()
        .run_until_cancelled_owned(write(stdin, queue));
    tokio::spawn(writing);
    server.tasks.spawn(async move {
        watched.supervise(&name, child, tether, stderr).await;
        drop((place, lock, confinement));
    });
    let lines =
        AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), config.reply_limit());
    let pipes = Pipes {
        input,
        output: FramedRead::new(stdout, lines),
        process: process.clone(),
        greeting: None,
    };
    Ok((pipes, process))
}

async fn write(mut stdin: ChildStdin, mut queue: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(line) = queue.recv().await {
        if stdin.write_all(&line).await.is_err() {
            return;
        }
    }
}

impl Process {
    /// Ends it, for a reason that its calls and the log are given.
    pub fn fail(&self, fault: impl Into<String>) {
        let _ = self.fault.set(fault.into());
        self.stop.cancel();
    }

    /// Waits a moment for its end, and says how that came about.
    pub async fn explain_end(&self) -> Error {
        let _ = timeout(GRACE / 2, self.ended.cancelled()).await;
        let fault = self.fault.get().map_or("closed its output", String::as_str);
        let stderr = Vec::from(self.stderr.lock().clone());
        Error::unavailable(match last_words(&stderr) {
            Some(line) => format!("the MCP server {fault}; it said: {line}"),
            None => format!("the MCP server {fault}"),
        })
    }

    async fn supervise(
        self: &Arc<Self>,
        name: &str,
        mut child: Child,
        tether: Tether,
        stderr: ChildStderr,
    ) {
        let _ended = self.ended.clone().drop_guard();
        let draining = tokio::spawn(self.clone().drain(name.to_owned(), stderr));
        match self.stop.run_until_cancelled(child.wait()).await {
            Some(Ok(status)) => self.fail(format!("ended ({status})")),
            _ if self.fault.get().is_some() => {}
            _ => drop(timeout(GRACE, child.wait()).await),
        }
        drop(tether);
        let _ = child.kill().await;
        let _ = timeout(GRACE / 4, draining).await;
        let stderr = Vec::from(self.stderr.lock().clone()).join("\n");
        match self.fault.get() {
            None => tracing::debug!("`{name}`: the MCP server is stopped"),
            Some(fault) if stderr.is_empty() => tracing::warn!("`{name}`: the MCP server {fault}"),
            Some(fault) => tracing::warn!(
                "`{name}`: the MCP server {fault}; its last lines on standard error:\n{stderr}"
            ),
        }
    }

    /// A full pipe would block the server, so it is always read.
    async fn drain(self: Arc<Self>, name: String, stderr: ChildStderr) {
        let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
        while let Ok(1..) = (&mut stderr)
            .take(1 << 16)
            .read_until(b'\n', &mut line)
            .await
        {
            // Cutting a line could leave half a secret, which the host would not know to hide.
            let text = match line.len() {
                ..=LONGEST_LINE => String::from_utf8_lossy(&line).trim_end().to_owned(),
                length => format!("[a line of {length} bytes]"),
            };
            line.clear();
            tracing::debug!("{name}: {text}");
            self.confiner.iter().for_each(|it| it.observe(&text));
            let mut tail = self.stderr.lock();
            if tail.len() == STDERR_LINES {
                tail.pop_front();
            }
            tail.push_back(text);
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        item: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(it) = &item
            && matches!(it.request.method(), "initialize" | "server/discover")
        {
            self.greeting = Some(it.id.clone());
        }
        let sent = serde_json::to_vec(&item)
            .map_err(io::Error::from)
            .and_then(|mut line| {
                line.push(b'\n');
                self.input
                    .send(line)
                    .map_err(|_| io::ErrorKind::BrokenPipe.into())
            });
        std::future::ready(sent)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // Reads from the buffer never wait, so a flood would otherwise hold this thread.
            tokio::task::coop::consume_budget().await;
            let line = tokio::select! {
                biased;
                line = self.output.next() => line?,
                () = self.process.ended.cancelled() => return None,
            };
            match line {
                Ok(line) => match self.parse(&String::from_utf8_lossy(&line)) {
                    Some(message) => return Some(message),
                    None => tracing::debug!("an MCP server printed a line that is no message"),
                },
                Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                    self.process
                        .fail("sent a message over the limit (`limits.reply_bytes`)");
                    return None;
                }
                Err(_) => return None,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Pipes {
    /// rmcp's types leave out what they do not know, so results and requests stay as they came.
    fn parse(&self, line: &str) -> Option<ServerJsonRpcMessage> {
        let mut message: Object = serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
        let id = message
            .get("id")
            .and_then(|it| RequestId::deserialize(it).ok());
        let method = message
            .get("method")
            .and_then(Value::as_str)
            .map(String::from);
        Some(match (id, method) {
            (Some(id), Some(method)) if method != "ping" => {
                let request = CustomRequest::new(method, message.swap_remove("params"));
                JsonRpcMessage::request(ServerRequest::CustomRequest(request), id)
            }
            (Some(id), None)
                if message.contains_key("result") && self.greeting.as_ref() != Some(&id) =>
            {
                let result = CustomResult(message.swap_remove("result")?);
                JsonRpcMessage::response(ServerResult::CustomResult(result), id)
            }
            _ => serde_json::from_value(message.into()).ok()?,
        })
    }
}
