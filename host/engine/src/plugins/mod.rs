//! Finds plugin files, starts them, and keeps them running.

mod candidate;
mod deferred;
mod folders;
mod launch;
mod library;
mod manifest;
mod process;
mod sandbox;
mod schema;
mod sdk;
mod supervisor;
mod trust;
mod vet;

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use pontoon_plugin_api::pipe::Link;
use pontoon_plugin_api::{Error, Plugin};
use serde::Serialize;

pub use self::candidate::{Candidate, MANIFEST_FILE, is_code};
pub(crate) use self::folders::Folders;
pub use self::launch::{Occasion, launch, launch_for};
pub use self::library::{OpenLibrary, open_library};
pub use self::manifest::{Defaults, ServerFolder};
pub use self::process::Process;
pub use self::sandbox::{
    Approval, Permissions, Refusals, Request, Review, Trust, is_same_name, private_folders,
};
use self::sandbox::{Confined, Demands};
pub use self::schema::{check_settings, settings_for};

const STOPPED: &str = "the plugin was stopped";

/// How a plugin runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Linked,
    Library,
    /// An executable, a script, a folder, or an isolated library.
    Subprocess,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Ready,
    NeedsConfiguration,
    Restarting,
    /// It crashed too often, and is left alone until its file or its settings change.
    Parked,
    Failed,
    Disabled,
}

/// What `pontoon plugin list` and `GET /plugins` show.
#[derive(Debug, Clone, Serialize)]
pub struct PluginStatus {
    pub name: String,
    pub version: String,
    pub description: String,
    pub form: Form,
    pub state: State,
    /// The names of its open instances.
    pub adapters: Vec<String>,
    pub restarts: u32,
    pub last_error: Option<String>,
    /// None until it is loaded.
    pub sandbox: Option<Trust>,
    /// What its sandbox has refused it, each with the grant that would allow that.
    pub refusals: Refusals,
    /// A line for each path and host that it is granted. Like `path`, they are not serialised.
    #[serde(skip)]
    pub grants: Vec<String>,
    /// Not serialised, since local paths are not for remote callers.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// Whether its adapter types are in the catalog.
    #[serde(skip)]
    pub(crate) in_use: bool,
}

/// A plugin that has passed its handshake. Dropping it closes the pipe, and so ends its process.
pub struct Loaded {
    pub plugin: Plugin,
    pub form: Form,
    /// None when it runs in this process without a pipe.
    pub link: Option<Link>,
    pub process: Option<Process>,
    pub defaults: Defaults,
    pub trust: Trust,
    confined: Option<Arc<Confined>>,
    pub(crate) demands: Demands,
    /// Set when `plugin` stands in for one that starts at its first call.
    deferred: Option<Arc<deferred::Deferred>>,
}

impl Loaded {
    pub fn linked(plugin: Plugin) -> Self {
        Self::new(plugin, Form::Linked)
    }

    fn new(plugin: Plugin, form: Form) -> Self {
        Self {
            plugin,
            form,
            link: None,
            process: None,
            defaults: Defaults::default(),
            trust: if form == Form::Linked {
                Trust::BuiltIn
            } else {
                Trust::Unconfined
            },
            confined: None,
            demands: Demands::default(),
            deferred: None,
        }
    }

    pub(crate) fn is_started(&self) -> bool {
        self.deferred
            .as_ref()
            .is_none_or(|it| it.started.initialized())
    }

    /// Whether its adapters may have to start a program before they can answer.
    pub(crate) fn starts_servers(&self) -> bool {
        self.link.is_none() && self.deferred.is_none()
    }

    /// Closes the pipe, and waits for the process to end or be killed.
    pub async fn stop(&self) {
        let loaded = self.running();
        loaded.close();
        if let Some(process) = &loaded.process {
            process.ended().await;
        }
    }

    /// Adds what its sandbox has refused to the error of a call that began at `start`.
    pub(crate) fn explain(&self, error: Error, start: Instant) -> Error {
        match &self.running().confined {
            Some(confined) => confined.explain(error, start),
            None => error,
        }
    }

    /// The same for a tool that reports its failure in its output.
    pub(crate) fn explain_output(&self, output: &mut dyn Any, start: Instant) {
        if let Some((confined, output)) =
            self.running().confined.as_ref().zip(output.downcast_mut())
        {
            confined.explain_output(output, start);
        }
    }

    pub fn refusals(&self) -> Refusals {
        self.running()
            .confined
            .as_ref()
            .map(|it| it.refusals.clone())
            .unwrap_or_default()
    }

    /// The plugin that this stands in for, once that has started.
    fn running(&self) -> &Self {
        let started = self.deferred.as_ref().and_then(|it| it.started.get());
        started.unwrap_or(self)
    }

    fn close(&self) {
        if let Some(link) = &self.link {
            link.peer().close(STOPPED);
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.close();
    }
}

impl PluginStatus {
    fn of(loaded: &Loaded) -> Self {
        let manifest = loaded.plugin.manifest();
        Self {
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            sandbox: Some(loaded.trust),
            refusals: loaded.refusals(),
            grants: loaded
                .confined
                .iter()
                .flat_map(|it| it.grants.clone())
                .collect(),
            ..Self::new(&manifest.name, loaded.form, State::Ready)
        }
    }

    fn new(name: &str, form: Form, state: State) -> Self {
        Self {
            name: name.into(),
            version: String::new(),
            description: String::new(),
            form,
            state,
            adapters: Vec::new(),
            restarts: 0,
            last_error: None,
            sandbox: None,
            refusals: Refusals::default(),
            grants: Vec::new(),
            path: None,
            in_use: false,
        }
    }
}
