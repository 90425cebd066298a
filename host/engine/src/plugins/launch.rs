//! Takes a candidate through its checks, starts it and shakes hands.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::pipe::Link;
use pontoon_plugin_api::process::{Confiner, cannot_start, clean_command, confine, last_words};
use pontoon_plugin_api::{Error, ErrorKind, Object, Result, Task};
use serde_json::json;
use tokio::process::Command;

use super::candidate::Shape;
use super::manifest::{FolderManifest, Protocol};
use super::sandbox::{Confined, Demands};
use super::vet::{Vetted, vet};
use super::{
    Candidate, Form, Loaded, MANIFEST_FILE, Process, ServerFolder, Trust, library, process,
};
use crate::secrets::redact_error;
use crate::settings::{PluginSettings, Secret, resolve_secrets};
use crate::{Hosting, Settings};

/// What a plugin is started for, which decides what its sandbox holds.
#[derive(Clone)]
pub enum Occasion {
    Serve,
    /// One task of an agent.
    Run(Box<Task>),
    /// A check. It needs no approval, and gets `folder` in place of the plugin's real data.
    Trial {
        folder: PathBuf,
        /// Its adapters' settings, if they are not the operator's.
        settings: Option<Object>,
        is_fetched: bool,
    },
}

/// As [`launch_for`], in order to serve.
pub async fn launch(
    candidate: &Candidate,
    settings: &Settings,
    hosting: &Hosting,
) -> Result<Loaded> {
    launch_for(&Occasion::Serve, candidate, settings, hosting).await
}

/// Starts a plugin. The error says what is wrong with it, and how to mend that.
pub async fn launch_for(
    occasion: &Occasion,
    candidate: &Candidate,
    settings: &Settings,
    hosting: &Hosting,
) -> Result<Loaded> {
    let given = (
        occasion.clone(),
        candidate.clone(),
        settings.clone(),
        hosting.clone(),
    );
    let preparing =
        tokio::task::spawn_blocking(move || prepare(&given.0, &given.1, &given.2, &given.3));
    let (vetted, confined) = preparing
        .await
        .map_err(Error::failed)?
        .map_err(redact_error)?;
    let launch = Launch {
        candidate,
        own: settings
            .plugins
            .get(&candidate.name)
            .cloned()
            .unwrap_or_default(),
        settings,
        hosting,
        vetted,
        confined: confined.map(Arc::new),
    };
    let started = Box::pin(launch.start()).await;
    let mut loaded = started.map_err(|error| redact_error(launch.with_refusals(error)))?;
    loaded.demands = Demands::of(&candidate.name, settings);
    if let Some(confined) = launch.confined {
        confined.refuse_impostor(&loaded.plugin.manifest().name, settings, hosting)?;
        // An MCP server's adapter runs in this process, and keeps its files out of the server's reach.
        if matches!(occasion, Occasion::Serve) && loaded.link.is_some() {
            loaded.plugin = confined.adapt(loaded.plugin.clone(), candidate, settings, hosting);
        }
        (loaded.trust, loaded.confined) = (Trust::Confined, Some(confined));
    } else if candidate.is_remote() {
        loaded.trust = Trust::Remote;
    }
    Ok(loaded)
}

fn prepare(
    occasion: &Occasion,
    candidate: &Candidate,
    settings: &Settings,
    hosting: &Hosting,
) -> Result<(Vetted, Option<Confined>)> {
    let pin = settings
        .plugins
        .get(&candidate.name)
        .and_then(|it| it.sha256.as_deref());
    let vetted = vet(candidate, pin, &hosting.environment.cache_dir)?;
    let mut confined = Confined::decide(occasion, candidate, settings, hosting)?;
    if let Some(confined) = &mut confined {
        confined.add_code(
            vetted
                .sdks
                .iter()
                .map(|it| it.folder.clone())
                .chain([vetted.file.clone()]),
        );
    }
    Ok((vetted, confined))
}

struct Launch<'a> {
    candidate: &'a Candidate,
    own: PluginSettings,
    settings: &'a Settings,
    hosting: &'a Hosting,
    vetted: Vetted,
    confined: Option<Arc<Confined>>,
}

impl Launch<'_> {
    async fn start(&self) -> Result<Loaded> {
        let (file, timeout) = (&self.vetted.file, self.settings.limits.start_timeout.0);
        match self.candidate.shape {
            Shape::Executable => self.run(self.command(file)?, timeout).await,
            Shape::Script(interpreter) => {
                let mut command = self.command(interpreter.as_ref())?;
                command.arg(file);
                self.run(command, timeout).await
            }
            Shape::Folder => self.folder(timeout).await,
            Shape::Bundled => {
                let mut command = self.command(&self.hosting.environment.helper)?;
                command.args(["plugin", "serve", &self.candidate.name]);
                self.run(command, timeout).await
            }
            Shape::Library => {
                // A library that crashes on loading takes down this child, and not the host.
                let mut command = self.command(&self.hosting.environment.helper)?;
                command.args(["plugin", "host-library"]).arg(file);
                let child = self.run(command, timeout).await?;
                if self.own.isolate || self.confined.is_some() {
                    return Ok(child);
                }
                drop(child);
                let link = library::link_library(&self.candidate.name, file)?;
                self.shake_hands(link, None, timeout).await
            }
        }
    }

    fn with_refusals(&self, mut error: Error) -> Error {
        error.hint = self
            .confined
            .as_ref()
            .and_then(|it| it.refusals.advice().pop())
            .or(error.hint);
        error
    }

    fn confiner(&self) -> Option<Arc<dyn Confiner>> {
        self.confined.clone().map(|it| it as _)
    }

    async fn folder(&self, timeout: Duration) -> Result<Loaded> {
        let (manifest, folder) = (self.candidate.manifest()?, &self.candidate.path);
        if manifest.protocol == Protocol::Mcp {
            return self.server(manifest);
        }
        let program = manifest.command.as_deref().unwrap_or_default();
        let cwd = manifest.working_folder(folder);
        let local = Some(cwd.join(program)).filter(|it| it.is_file());
        let mut command = self.command(&local.unwrap_or_else(|| program.into()))?;
        command.args(manifest.reveal_args(folder)?).current_dir(cwd);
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
        if let Some(process) = &loaded.process {
            process.hold(lock);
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
            confiner: self.confiner(),
        });
        let plugin = plugin.map_err(|error| Error::invalid(format!("{MANIFEST_FILE}: {error}")))?;
        let mut loaded = Loaded::new(plugin, Form::Subprocess);
        loaded.defaults = defaults;
        Ok(loaded)
    }

    fn command(&self, program: &Path) -> Result<Command> {
        let mut command = clean_command(program);
        if let Some(folder) = self.candidate.path.parent().filter(|it| it.is_dir()) {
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
        self.vetted
            .sdks
            .iter()
            .for_each(|sdk| sdk.offer_to(&mut command, &self.candidate.name));
        let (mut command, confinement) = confine(self.confiner(), command).await?;
        let mut tries = 0;
        let (link, process) = loop {
            match process::spawn(
                &self.candidate.name,
                &mut command,
                frame_limit,
                self.confiner(),
            ) {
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
        process.hold(confinement);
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

/// The innermost of the plugin's own lines in a Python or Node stack trace, as in `a.py, line 3`.
fn place_of_error(name: &str, stderr: &[String]) -> Option<String> {
    let own = [format!("/{name}."), format!("/{name}/")];
    let frames = stderr
        .iter()
        .filter(|line| own.iter().any(|it| line.contains(it)));
    let place = |line: &String, between| {
        let (file, rest) = line.rsplit('/').next()?.split_once(between)?;
        let number: u32 = rest
            .split(|it: char| !it.is_ascii_digit())
            .next()?
            .parse()
            .ok()?;
        Some(format!("{file}, line {number}"))
    };
    let python = frames.clone().rev().find_map(|it| place(it, "\", line "));
    python.or_else(|| frames.clone().find_map(|it| place(it, ":")))
}

/// Adds what the process printed, which usually says more than its silence.
fn explain(name: &str, mut error: Error, process: Option<&Process>) -> Error {
    let stderr = process.map(Process::stderr).unwrap_or_default();
    if stderr.len() > 1 {
        tracing::warn!("plugin `{name}` wrote:\n{}", stderr.join("\n"));
    }
    error.message = format!("the handshake failed: {}", error.message);
    if let Some(line) = last_words(&stderr) {
        let place = place_of_error(name, &stderr).map(|it| format!(" in {it}"));
        error.message = format!(
            "{}{}; it said: {line}",
            error.message,
            place.unwrap_or_default()
        );
    } else if let Some(line) = process.and_then(Process::junk) {
        error.message += &format!("; it printed {line:?}");
    }
    error
}
