//! Takes a candidate through its checks, starts it and shakes hands.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::pipe::Link;
use pontoon_plugin_api::{Error, ErrorKind, Result, ScratchDir};
use tokio::process::Command;

use super::candidate::{Protocol, Shape};
use super::{Candidate, Form, Loaded, Process, library, process, trust};
use crate::secrets::redact_error;
use crate::settings::{PluginSettings, Secret};
use crate::{Environment, Settings};

/// What a plugin's process inherits. Everything else, the host's tokens included, must be granted.
const INHERITED: [&str; 26] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "SYSTEMROOT",
    "USERPROFILE",
    "TEMP",
    "TMP",
    "PATHEXT",
];

/// Starts a plugin. The error says what is wrong with it, and how to mend that.
pub async fn launch(
    candidate: &Candidate,
    settings: &Settings,
    environment: &Environment,
) -> Result<Loaded> {
    let own = settings
        .plugins
        .get(&candidate.name)
        .cloned()
        .unwrap_or_default();
    let launch = Launch {
        candidate,
        own,
        settings,
        environment,
    };
    launch.start().await.map_err(redact_error)
}

struct Launch<'a> {
    candidate: &'a Candidate,
    own: PluginSettings,
    settings: &'a Settings,
    environment: &'a Environment,
}

impl Launch<'_> {
    async fn start(&self) -> Result<Loaded> {
        let (candidate, pin) = (self.candidate.clone(), self.own.sha256.clone());
        let copies = self.environment.cache_dir.join("running");
        let vetted = tokio::task::spawn_blocking(move || vet(&candidate, pin.as_deref(), &copies));
        let (file, _copy) = vetted.await.map_err(Error::failed)??;
        let timeout = self.settings.limits.start_timeout.0;
        match self.candidate.shape {
            Shape::Executable => self.run(self.command(&file)?, timeout).await,
            Shape::Script(interpreter) => {
                let mut command = self.command(interpreter.as_ref())?;
                command.arg(file);
                self.run(command, timeout).await
            }
            Shape::Folder => self.folder(timeout).await,
            Shape::Library => {
                // A library that crashes on loading takes down this child, and not the host.
                let mut command = self.command(&self.environment.helper)?;
                command.args(["plugin", "host-library"]).arg(&file);
                let child = self.run(command, timeout).await?;
                if self.own.isolate {
                    return Ok(child);
                }
                drop(child);
                let link = library::link_library(&self.candidate.name, &file)?;
                self.shake_hands(link, None, timeout).await
            }
        }
    }

    async fn folder(&self, timeout: Duration) -> Result<Loaded> {
        let (manifest, folder) = (self.candidate.manifest()?, &self.candidate.path);
        let local = folder.join(&manifest.command);
        let program = if local.is_file() {
            local
        } else {
            manifest.command.into()
        };
        let mut command = match manifest.protocol {
            Protocol::Pontoon => self.command(&program)?,
            Protocol::Mcp => {
                let mut command = self.command(&self.environment.helper)?;
                command
                    .args(["plugin", "host-mcp", &self.candidate.name, "--"])
                    .arg(program);
                command
            }
        };
        command.args(&manifest.args).current_dir(folder);
        // The operator's settings have the last word.
        grant(&mut command, &manifest.env, folder, |name| {
            !self.own.env.contains_key(name)
        })?;
        // `plugin install` waits for this lock before it takes the last of an old version's data.
        let lock = fs::File::open(folder)
            .ok()
            .filter(|it| it.try_lock_shared().is_ok());
        let timeout = manifest.start_timeout.map_or(timeout, |span| span.0);
        let loaded = self.run(command, timeout).await?;
        if let Some(process) = loaded.process.clone() {
            tokio::spawn(async move {
                process.ended().await;
                drop(lock);
            });
        }
        Ok(loaded)
    }

    fn command(&self, program: &Path) -> Result<Command> {
        let mut command = Command::new(program);
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(inherited);
        // Python would otherwise buffer its frames, guess their encoding and litter the folder.
        command.envs([
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONUTF8", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
        ]);
        if let Some(folder) = self.candidate.path.parent() {
            command.current_dir(folder);
        }
        grant(
            &mut command,
            &self.own.env,
            &self.environment.base_dir,
            |_| true,
        )?;
        Ok(command)
    }

    async fn run(&self, mut command: Command, timeout: Duration) -> Result<Loaded> {
        let frame_limit = self.settings.limits.frame_bytes;
        let mut tries = 0;
        let (link, process) = loop {
            match process::spawn(&self.candidate.name, &mut command, frame_limit) {
                // Another thread's fork held our fresh copy open for a moment.
                Err(error)
                    if error.kind() == std::io::ErrorKind::ExecutableFileBusy && tries < 50 =>
                {
                    tries += 1;
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                spawned => break spawned.map_err(|error| cannot_start(&command, &error))?,
            }
        };
        self.shake_hands(link, Some(process), timeout).await
    }

    async fn shake_hands(
        &self,
        link: Link,
        process: Option<Process>,
        timeout: Duration,
    ) -> Result<Loaded> {
        let form = if process.is_some() {
            Form::Subprocess
        } else {
            Form::Library
        };
        // Made before the handshake, so that giving up at any point ends the process.
        let plugin = pontoon_plugin_api::Plugin::new("", "");
        let mut loaded = Loaded {
            plugin,
            form,
            link: Some(link.clone()),
            process,
        };
        let handshake =
            tokio::time::timeout(timeout, link.handshake(self.settings.limits.frame_bytes));
        let error = match handshake.await {
            Ok(Ok(plugin)) => {
                loaded.plugin = plugin;
                return Ok(loaded);
            }
            Ok(Err(error)) => error,
            Err(_) => {
                let message = format!(
                    "it did not answer `initialize` within {} s",
                    timeout.as_secs_f64()
                );
                Error::new(ErrorKind::TimedOut, message)
                    .hint("it must read JSON-RPC lines on standard input, and flush each reply; if it is only slow, raise `limits.start_timeout`")
            }
        };
        Err(explain(
            &self.candidate.name,
            error,
            loaded.process.as_ref(),
        ))
    }
}

/// Checks a candidate, and returns the file to run. A binary is run from a private copy, because
/// overwriting a loaded library crashes its process and a running program cannot be overwritten.
/// The copy can go once it has started.
fn vet(
    candidate: &Candidate,
    pin: Option<&str>,
    copies: &Path,
) -> Result<(PathBuf, Option<ScratchDir>)> {
    let (files, path) = (candidate.files(), &candidate.path);
    if candidate.shape == Shape::Folder {
        candidate.manifest()?;
        path.parent().map_or(Ok(()), trust::check_private)?;
    }
    let mut content = Vec::new();
    for file in &files {
        trust::check_owner(file)?;
        if !file.is_file() {
            return Err(Error::invalid("it is not a regular file"));
        }
        content.append(
            &mut fs::read(file)
                .map_err(|error| Error::failed(format!("it cannot be read: {error}")))?,
        );
    }
    trust::check_pin(&content, pin)?;
    trust::check_platform(&content)?;
    trust::check_whole(&content)?;
    let is_binary = trust::platform(&content).is_some();
    match candidate.shape {
        Shape::Library if !is_binary => {
            return Err(
                Error::invalid("it is not a library file").hint("copy it again, or remove it")
            );
        }
        Shape::Executable if !is_binary && !content.starts_with(b"#!") => {
            return Err(Error::invalid("it is not a plugin")
                .hint("a plugin is a library, an executable, a .py or .mjs script, or a folder with a plugin.toml"));
        }
        Shape::Executable if !is_executable(path) => {
            return Err(Error::denied("it is not executable")
                .hint(format!("run `chmod +x {}`", path.display())));
        }
        Shape::Library | Shape::Executable if is_binary => {}
        _ => return Ok((path.clone(), None)),
    }
    let private_in = |parent: &Path| ScratchDir::new_in(parent, ".pontoon-plugin-");
    let copy = || {
        fs::create_dir_all(copies)
            .and_then(|()| private_in(copies))
            .or_else(|_| private_in(&std::env::temp_dir()))
            .and_then(|folder| {
                let file = folder.path().join(path.file_name().unwrap_or_default());
                fs::write(&file, &content)?;
                fs::set_permissions(&file, path.metadata()?.permissions())?;
                Ok((file, Some(folder)))
            })
    };
    copy().map_err(|error| {
        Error::failed(format!(
            "it cannot be copied to {}: {error}",
            copies.display()
        ))
    })
}

pub(super) fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    return path.is_file();
}

fn grant(
    command: &mut Command,
    env: &BTreeMap<String, Secret>,
    base_dir: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<()> {
    for (name, value) in env.iter().filter(|(name, _)| wanted(name)) {
        command.env(name, value.reveal(name, base_dir)?);
    }
    Ok(())
}

fn cannot_start(command: &Command, error: &std::io::Error) -> Error {
    let program = Path::new(command.as_std().get_program());
    let name = program.file_name().unwrap_or_default().display();
    let failure = Error::unavailable(format!("`{name}` cannot be started: {error}"));
    match error.kind() {
        std::io::ErrorKind::NotFound if program.is_file() => {
            failure.hint("the interpreter that it names is missing, or its first line ends in CRLF")
        }
        std::io::ErrorKind::NotFound => failure.hint("install it, or put it on PATH"),
        _ => failure,
    }
}

/// Adds what the process printed, which usually says more than its silence.
fn explain(name: &str, mut error: Error, process: Option<&Process>) -> Error {
    let stderr = process.map(Process::stderr).unwrap_or_default();
    if stderr.len() > 1 {
        tracing::warn!("plugin `{name}` wrote:\n{}", stderr.join("\n"));
    }
    error.message = format!("the handshake failed: {}", error.message);
    // Node ends a trace with its own version, so the line that names an error is preferred.
    let lines = || {
        stderr
            .iter()
            .rev()
            .map(|line| line.trim())
            .filter(|line| !line.is_empty())
    };
    if let Some(line) = lines()
        .find(|line| line.contains("Error"))
        .or_else(|| lines().next())
    {
        error.message += &format!("; it said: {line}");
    } else if let Some(line) = process.and_then(Process::junk) {
        error.message += &format!("; it printed {line:?}");
    }
    error
}
