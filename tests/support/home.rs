//! A user's machine in miniature.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Mcp, Process, Server, pontoon, search_path};

const SETTINGS: &str = ".config/pontoon/pontoon.toml";
const PLUGINS: &str = ".config/pontoon/plugins";

/// A temporary `HOME`, which is also the working folder. Programs run in it with an emptied
/// environment, and Pontoon does not look for installed agents.
pub struct Home {
    dir: TempDir,
    variables: Vec<(String, OsString)>,
}

/// How a program ended.
#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Home {
    pub fn new() -> Self {
        Self {
            dir: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    /// Sets a variable for every program started from now on.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Passes on what this machine needs in order to reach npm and PyPI.
    #[must_use]
    pub fn with_registries(self) -> Self {
        let names = [
            "SSL_CERT_FILE",
            "NODE_EXTRA_CA_CERTS",
            "HTTPS_PROXY",
            "NPM_CONFIG_REGISTRY",
            "PIP_INDEX_URL",
        ];
        let variables = names
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        variables.fold(self, |home, (name, value)| home.env(name, value))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    /// Writes a file that only its owner can change, and the folders above it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        let mut folders = fs::DirBuilder::new();
        std::os::unix::fs::DirBuilderExt::mode(folders.recursive(true), 0o755);
        folders.create(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path
    }

    /// Adds TOML to the end of the user's settings.
    pub fn settings(&self, toml: &str) -> &Self {
        let earlier = fs::read_to_string(self.path(SETTINGS)).unwrap_or_default();
        self.write(SETTINGS, format!("{earlier}{toml}\n"));
        self
    }

    /// Adds an instance of an adapter type to the user's settings.
    pub fn adapter(&self, name: &str, type_name: &str, settings: Value) -> &Self {
        let adapters =
            serde_json::json!({"adapters": {name: {"type": type_name, "settings": settings}}});
        self.settings(&toml::to_string(&adapters).unwrap())
    }

    /// Copies a plugin into the user's plugins folder.
    pub fn plugin(&self, file: &Path) -> PathBuf {
        let name = file.file_name().unwrap().display();
        let copy = self.write(&format!("{PLUGINS}/{name}"), "");
        // Were this process to write it, a child forked meanwhile by another test would hold it
        // open, and running it would fail as "text file busy".
        let copied = std::process::Command::new("cp")
            .arg(file)
            .arg(&copy)
            .status();
        assert!(copied.unwrap().success());
        let mode = fs::metadata(file).unwrap().permissions().mode() & 0o755;
        fs::set_permissions(&copy, fs::Permissions::from_mode(mode)).unwrap();
        copy
    }

    /// Any program, set up to run here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", search_path())
            .env("HOME", self.dir.path())
            .env("PONTOON_AGENTS__DISCOVER", "false")
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .current_dir(self.dir.path());
        command
    }

    /// Starts Pontoon.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(pontoon()).args(args))
    }

    /// Runs Pontoon to its end.
    pub async fn run(&self, args: &[&str]) -> Output {
        Output::of(self.command(pontoon()).args(args)).await
    }

    /// Starts `pontoon serve` on a free port.
    pub async fn serve(&self, args: &[&str]) -> Server {
        Server::ready(self.spawn(&[&["serve", "--port", "0"], args].concat())).await
    }

    /// Starts `pontoon mcp` and shakes hands.
    pub async fn mcp(&self, args: &[&str]) -> Mcp {
        Mcp::connect(self.spawn(&[&["mcp"], args].concat())).await
    }
}

/// Makes a token from the words that follow `pontoon token add`, as [`Server::token`] holds it.
pub async fn token(home: &Home, words: &str) -> Option<String> {
    let args: Vec<_> = ["token", "add"]
        .into_iter()
        .chain(words.split(' '))
        .collect();
    Some(home.run(&args).await.ok().stdout.trim().to_owned())
}

impl Output {
    /// Runs a program to its end, with no input.
    pub async fn of(command: &mut Command) -> Self {
        let running = command
            .stdin(std::process::Stdio::null())
            .kill_on_drop(true)
            .output();
        let output = crate::within("a program to end", running).await.unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts success.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
