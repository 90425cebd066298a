//! Takes a candidate through its checks, starts it and shakes hands.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_plugin_api::pipe::Link;
use pontoon_plugin_api::process::{cannot_start, clean_command, last_words};
use pontoon_plugin_api::{Error, ErrorKind, Result, ScratchDir};
use serde_json::json;
use tokio::process::Command;

use super::candidate::Shape;
use super::manifest::{FolderManifest, Protocol};
use super::{
    Candidate, Form, Loaded, MANIFEST_FILE, Process, ServerFolder, library, process, trust,
};
use crate::secrets::redact_error;
use crate::settings::{PluginSettings, Secret, resolve_secrets};
use crate::{Hosting, Settings};

/// Starts a plugin. The error says what is wrong with it, and how to mend that.
pub async fn launch(
    candidate: &Candidate,
    settings: &Settings,
    hosting: &Hosting,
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
        hosting,
    };
    launch.start().await.map_err(redact_error)
}

struct Launch<'a> {
    candidate: &'a Candidate,
    own: PluginSettings,
    settings: &'a Settings,
    hosting: &'a Hosting,
}

impl Launch<'_> {
    async fn start(&self) -> Result<Loaded> {
        let (candidate, pin) = (self.candidate.clone(), self.own.sha256.clone());
        let copies = self.hosting.environment.cache_dir.join("running");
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
                let mut command = self.command(&self.hosting.environment.helper)?;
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
        if manifest.protocol == Protocol::Mcp {
            return self.server(manifest);
        }
        let program = manifest.command.as_deref().unwrap_or_default();
        let local = Some(folder.join(program)).filter(|it| it.is_file());
        let mut command = self.command(&local.unwrap_or_else(|| program.into()))?;
        command
            .args(manifest.reveal_args(folder)?)
            .current_dir(folder);
        // The operator's settings have the last word.
        grant(&mut command, &manifest.env, folder, |name| {
            !self.own.env.contains_key(name)
        })?;
        // `plugin install` waits for this lock before it takes the last of an old version's data.
        let lock = fs::File::open(folder)
            .ok()
            .filter(|it| it.try_lock_shared().is_ok());
        let defaults = manifest.defaults();
        let timeout = defaults.start_timeout.map_or(timeout, |span| span.0);
        let mut loaded = self.run(command, timeout).await?;
        loaded.defaults = defaults;
        if let Some(process) = loaded.process.clone() {
            tokio::spawn(async move {
                process.ended().await;
                drop(lock);
            });
        }
        Ok(loaded)
    }

    /// An MCP server is reached from this process, and is not started until it is used.
    fn server(&self, mut manifest: FolderManifest) -> Result<Loaded> {
        let wrap = self
            .hosting
            .wrap_server
            .ok_or_else(|| Error::unsupported("this host runs no MCP servers"))?;
        let (folder, defaults) = (&self.candidate.path, manifest.defaults());
        // The operator's settings have the last word.
        manifest
            .env
            .retain(|name, _| !self.own.env.contains_key(name));
        let mut env = BTreeMap::new();
        for (variables, base) in [
            (&manifest.env, folder),
            (&self.own.env, &self.hosting.environment.base_dir),
        ] {
            for (name, value) in variables {
                env.insert(name, value.reveal(name, base)?);
            }
        }
        let mut settings = resolve_secrets(&manifest.rest, folder)?;
        let own = json!({"command": manifest.command, "args": manifest.reveal_args(folder)?, "env": env, "start_timeout": defaults.start_timeout});
        settings.extend(own.as_object().cloned().unwrap_or_default());
        let headers = settings.get("headers").and_then(|it| it.as_object());
        let values = headers
            .into_iter()
            .flat_map(|it| it.values())
            .filter_map(|it| it.as_str());
        values.for_each(crate::secrets::remember);
        // The name is a folder's, and a plugin's allows less.
        let name = self
            .candidate
            .name
            .replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        let plugin = wrap(ServerFolder {
            cache_dir: self.hosting.environment.cache_dir.join(&name),
            name,
            path: folder.clone(),
            settings,
            fingerprint: self.candidate.fingerprint(),
        });
        let plugin = plugin.map_err(|error| Error::invalid(format!("{MANIFEST_FILE}: {error}")))?;
        let mut loaded = Loaded::new(plugin, Form::Subprocess);
        loaded.defaults = defaults;
        Ok(loaded)
    }

    fn command(&self, program: &Path) -> Result<Command> {
        let mut command = clean_command(program);
        if let Some(folder) = self.candidate.path.parent() {
            command.current_dir(folder);
        }
        grant(
            &mut command,
            &self.own.env,
            &self.hosting.environment.base_dir,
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
        let mut loaded = Loaded::new(plugin, form);
        (loaded.link, loaded.process) = (Some(link.clone()), process);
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

/// Adds what the process printed, which usually says more than its silence.
fn explain(name: &str, mut error: Error, process: Option<&Process>) -> Error {
    let stderr = process.map(Process::stderr).unwrap_or_default();
    if stderr.len() > 1 {
        tracing::warn!("plugin `{name}` wrote:\n{}", stderr.join("\n"));
    }
    error.message = format!("the handshake failed: {}", error.message);
    if let Some(line) = last_words(&stderr) {
        error.message += &format!("; it said: {line}");
    } else if let Some(line) = process.and_then(Process::junk) {
        error.message += &format!("; it printed {line:?}");
    }
    error
}
