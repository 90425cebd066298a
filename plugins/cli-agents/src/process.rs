//! Starts an agent's program and reads it, line by line, within limits.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::{ScratchDir, Tether};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::settings::Program;
use crate::tree::{self, Tree};
use crate::{find, sandbox};

/// The host's own settings and tokens, and the flag by which Claude Code refuses to nest.
const WITHHELD: [&str; 5] = [
    "PONTOON_",
    "LLMWIKI_AGENT_BRIDGE_",
    "LLM_WIKI_TOKEN",
    "HERMES_A2A_BRIDGE_",
    "CLAUDECODE",
];
/// Those that the host's settings name. The environment belongs to the process, so this does too.
static ALSO_WITHHELD: Mutex<BTreeSet<OsString>> = Mutex::new(BTreeSet::new());
/// Nobody is there to answer a prompt or to use a browser.
const UNATTENDED: [(&str, &str); 3] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_BROWSER", "true"),
    ("NO_COLOR", "1"),
];
const USUAL_IDLE_SECONDS: u64 = 300;
const USUAL_NESTING: usize = 2;
const STDERR_KEPT: usize = 16 << 10;
/// How long output is still read after the program has ended, when something else holds the pipe.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// What a program adds to its instance's settings for one run.
#[derive(Default)]
pub(crate) struct Invocation {
    pub args: Vec<String>,
    pub env: Vec<(&'static str, String)>,
}

pub(crate) struct Running {
    // First, so that the tree is seen whole before its root is killed.
    tree: Option<Tree>,
    _tether: Tether,
    child: Child,
    _temp: Option<ScratchDir>,
    input: Option<mpsc::UnboundedSender<String>>,
    stdout: BufReader<ChildStdout>,
    stderr: Arc<Mutex<Vec<u8>>>,
    draining: JoinHandle<()>,
    name: String,
    idle: Duration,
    line_limit: usize,
}

impl Invocation {
    pub fn push<const N: usize>(&mut self, args: [&str; N]) {
        self.args.extend(args.map(str::to_owned));
    }

    /// Adds a flag with its value, unless that is empty.
    pub fn option(&mut self, flag: &str, value: &str) {
        if !value.is_empty() {
            self.push([flag, value]);
        }
    }
}

impl Running {
    pub fn start(program: &Program, task: &Task, invocation: Invocation) -> Result<Self> {
        let mut marks = tree::enclosing_runs();
        let deepest = program.settings.max_nesting.unwrap_or(USUAL_NESTING);
        if marks.len() >= deepest {
            return Err(
                Error::denied(format!("agents are already nested {deepest} deep"))
                    .hint("do this task yourself, or raise the adapter's `max_nesting`")
                    .not_started(),
            );
        }
        let mark = uuid::Uuid::new_v4().simple().to_string();
        marks.push(mark.clone());

        let mut command = command(program, task, invocation)?;
        command.env(tree::MARKS, marks.join(","));
        let temp = sandbox::confine(program, task, &mut command)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (mut child, tether) = Tether::spawn(&mut command).map_err(|error| {
            Error::unavailable(format!("{} cannot be started: {error}", program.name)).not_started()
        })?;
        let tree = Tree::watch(mark, child.id());
        let pipes = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) =
            pipes.ok_or_else(|| Error::failed("the program has no pipes"))?;

        // Written apart, or a program that prints before it reads would block on us as we on it.
        let (input, mut queue) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(text) = queue.recv().await {
                if stdin.write_all(text.as_bytes()).await.is_err() {
                    return;
                }
            }
        });
        let tail = Arc::<Mutex<Vec<u8>>>::default();
        let idle = program.settings.idle_seconds.unwrap_or(USUAL_IDLE_SECONDS);
        Ok(Self {
            tree: Some(tree),
            _tether: tether,
            _temp: temp,
            child,
            input: Some(input),
            stdout: BufReader::new(stdout),
            draining: tokio::spawn(drain(stderr, tail.clone())),
            stderr: tail,
            name: program.name.clone(),
            idle: if idle == 0 {
                Duration::MAX
            } else {
                Duration::from_secs(idle)
            },
            line_limit: program.reply_limit,
        })
    }

    pub fn send(&self, text: String) {
        if let Some(input) = &self.input {
            // A program that has stopped reading says why by ending.
            let _ = input.send(text);
        }
    }

    /// Some programs wait for the end of their input before they start.
    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The next line, with its line end; none once the program has ended.
    pub async fn line(&mut self) -> Result<Option<String>> {
        let mut line = Vec::new();
        let mut bounded = (&mut self.stdout).take(self.line_limit as u64 + 1);
        let has_ended = async {
            let _ = self.child.wait().await;
            tokio::time::sleep(LAST_WORDS).await;
        };
        let reading = async {
            tokio::select! {
                biased;
                _ = bounded.read_until(b'\n', &mut line) => {}
                () = has_ended => {}
            }
        };
        if timeout(self.idle, reading).await.is_err() {
            let message = format!(
                "{} printed nothing for {} s{}",
                self.name,
                self.idle.as_secs(),
                self.last_words()
            );
            return Err(Error::new(ErrorKind::TimedOut, message)
                .hint("run it once by hand, in case it wants a login or an approval; or raise `idle_seconds`"));
        }
        if line.len() > self.line_limit {
            return Err(self.too_much());
        }
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned()))
    }

    pub fn too_much(&self) -> Error {
        Error::bad_reply(format!(
            "{} printed more than {} bytes",
            self.name, self.line_limit
        ))
        .hint("ask for less, or raise `limits.reply_bytes`")
    }

    /// Gives the program `grace` to end by itself, then ends whatever is left of it.
    pub async fn finish(&mut self, grace: Duration) -> Option<ExitStatus> {
        self.close_input();
        let status = timeout(grace, self.child.wait())
            .await
            .ok()
            .and_then(Result::ok);
        let tree = self.tree.take();
        let _ = tokio::task::spawn_blocking(move || drop(tree)).await;
        if !self.draining.is_finished() {
            let _ = timeout(LAST_WORDS, &mut self.draining).await;
        }
        status
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap_or_else(PoisonError::into_inner))
            .into_owned()
    }

    /// The end of its standard error, worded to end a message. Often that is the only account of a
    /// failure.
    pub fn last_words(&self) -> String {
        let stderr = self.stderr();
        let is_telling = |line: &&str| !line.is_empty() && !line.starts_with("at ");
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(is_telling).collect();
        match &lines[lines.len().saturating_sub(4)..] {
            [] => String::new(),
            last => format!(": {}", last.join(" ")),
        }
    }
}

fn command(program: &Program, task: &Task, invocation: Invocation) -> Result<Command> {
    let mut folders = find::search_path(program.variable("PATH").as_deref());
    let binary = find::program(&program.binary, &folders)?;
    // A script's interpreter is usually installed beside it.
    folders.extend(
        binary
            .parent()
            .filter(|beside| !folders.iter().any(|it| it == beside))
            .map(Into::into),
    );
    let fill = |word: &String| {
        word.replace("{access}", task.access.name())
            .replace("{workspace}", &task.workspace)
    };
    let mut words: Vec<OsString> = program
        .settings
        .wrapper
        .iter()
        .map(|word| fill(word).into())
        .collect();
    if let Some(wrapper) = words.first_mut() {
        let missing = |_| {
            let name = std::path::Path::new(&wrapper)
                .file_name()
                .unwrap_or_default()
                .display();
            Error::unavailable(format!("the wrapper `{name}` is not installed"))
                .hint("install it, or give its path in the adapter's `wrapper`")
                .not_started()
        };
        let path = pontoon_plugin_api::resolve_path("", &wrapper);
        *wrapper = find::program(&path, &folders).map_err(missing)?.into();
    }
    words.push(binary.into());
    words.extend(invocation.args.into_iter().map(Into::into));

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(&task.workspace);
    // The rest is inherited, so that a program which works in a terminal finds its keys here too.
    let named = ALSO_WITHHELD.lock().unwrap_or_else(PoisonError::into_inner);
    let is_withheld = |name: &OsString| {
        named.contains(name)
            || WITHHELD
                .iter()
                .any(|it| name.to_string_lossy().starts_with(it))
    };
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !is_withheld(name)));
    command
        .envs(UNATTENDED)
        .envs(&program.settings.env)
        .envs(invocation.env)
        .env("PWD", &task.workspace);
    command.env(
        "PATH",
        std::env::join_paths(folders).map_err(Error::failed)?,
    );
    Ok(command)
}

/// Keeps a variable from every agent that starts from now on, unless any program needs it, as it does `HOME`.
pub fn withhold_variable(name: &str) {
    if !pontoon_plugin_api::process::INHERITED.contains(&name) {
        let mut named = ALSO_WITHHELD.lock().unwrap_or_else(PoisonError::into_inner);
        named.insert(name.into());
    }
}

async fn drain(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 4096];
    while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend_from_slice(&chunk[..read]);
        let excess = tail.len().saturating_sub(STDERR_KEPT);
        tail.drain(..excess);
    }
}
