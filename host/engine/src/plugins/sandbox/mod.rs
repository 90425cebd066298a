//! Decides whether a plugin is confined and to what, and confines its processes.

mod adapters;
mod approval;
mod permissions;
mod policy;
mod refusals;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use pontoon_plugin_api::process::Confiner;
use pontoon_plugin_api::{
    ContentPart, Error, PartKind, Result, ScratchDir, ToolOutput, async_trait, resolve_path,
};
use pontoon_sandbox::{Options, Policy, Sandbox, real_path};
use serde::Serialize;
use tokio::process::Command;

pub use self::approval::{Approval, Request, Review};
pub use self::permissions::Permissions;
use self::permissions::{Entry, Right};
use self::policy::Grant;
pub(super) use self::policy::Reach;
pub use self::policy::is_same_name;
pub use self::refusals::Refusals;
use super::{Candidate, Occasion};
use crate::instances::folder_name;
use crate::settings::PluginSettings;
use crate::{Environment, Hosting, Settings};

/// How far a plugin is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Confined,
    Unconfined,
    /// It is part of Pontoon.
    BuiltIn,
    /// It is an MCP server at a URL, and runs nothing here.
    Remote,
}

/// What the operator demands of a plugin's sandbox. A process that was started under other demands
/// never serves in place of one that fails under these.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Demands {
    permissions: Option<Permissions>,
    is_waived: bool,
    is_required: bool,
    options: Options,
}

/// The sandbox of one version of a plugin.
pub struct Confined {
    sandbox: Sandbox,
    grant: Grant,
    reach: Reach,
    /// All but the temporary folder, which each process has for itself.
    policy: Policy,
    data_dir: PathBuf,
    cache_dir: PathBuf,
    pub(super) refusals: Refusals,
    /// A line for each path and host that it is granted.
    pub(super) grants: Vec<String>,
    /// Each comes after the folder that it is in.
    made_for_trial: Vec<PathBuf>,
}

/// A confined plugin's own folders, for data and for its cache.
pub fn private_folders(name: &str, environment: &Environment) -> [PathBuf; 2] {
    [&environment.data_dir, &environment.cache_dir]
        .map(|it| it.join("plugins").join(folder_name(name)))
}

impl Demands {
    pub(super) fn of(name: &str, settings: &Settings) -> Self {
        let own = settings.plugins.get(name);
        Self {
            permissions: own.and_then(|it| it.permissions.clone()),
            is_waived: own.is_some_and(|it| !it.sandbox),
            is_required: settings.require_sandbox,
            options: settings.sandbox,
        }
    }
}

impl Confined {
    /// None if the plugin is to run unconfined. It blocks.
    pub(super) fn decide(
        occasion: &Occasion,
        candidate: &Candidate,
        settings: &Settings,
        hosting: &Hosting,
    ) -> Result<Option<Self>> {
        let (name, environment) = (&candidate.name, &hosting.environment);
        let own = settings.plugins.get(name).cloned().unwrap_or_default();
        match (own.sandbox, &own.permissions) {
            (true, _) => {}
            (false, None) => return Ok(None),
            (false, Some(_)) => {
                return Err(Error::invalid(format!(
                    "[plugins.{name}] has both `permissions` and `sandbox = false`"
                ))
                .hint("remove one"));
            }
        }
        let review = Review::of(candidate, &candidate.path, settings, environment)?;
        let is_fetched = match occasion {
            Occasion::Trial { is_fetched, .. } => *is_fetched,
            _ => review
                .require_approval(name)
                .map(|()| review.is_fetched())?,
        };
        let is_required = settings.require_sandbox || is_fetched || own.permissions.is_some();
        let grant = Grant::new(
            candidate,
            review.request.permissions.clone(),
            own.permissions.clone(),
            environment,
        );
        let waive =
            format!("to run it with all your rights, set `sandbox = false` under [plugins.{name}]");
        let grant = match grant {
            Some(_) if candidate.is_remote() => {
                return Err(Error::invalid(
                    "a server at a URL runs nothing here, so `permissions` cannot confine it",
                )
                .hint("remove them"));
            }
            None if is_required && !candidate.is_remote() => {
                return Err(
                    Error::denied("it declares no permissions, and a sandbox is required").hint(
                        format!("give it some under [plugins.{name}.permissions]; or, {waive}"),
                    ),
                );
            }
            // Any other failure may pass, and must not leave the plugin unconfined.
            Some(grant) if is_required || settings.sandbox.is_offered() => grant,
            Some(_) => {
                tracing::warn!(
                    "plugin `{name}` declares permissions, but this machine has no sandbox to enforce them"
                );
                return Ok(None);
            }
            None => return Ok(None),
        };
        let sandbox = Sandbox::prove(settings.sandbox).map_err(|error| {
            Error::unsupported(format!("its permissions cannot be enforced: {error}")).hint(waive)
        })?;

        let [data_dir, cache_dir] = match occasion {
            Occasion::Trial { folder, .. } => [folder.clone(), folder.clone()],
            _ => private_folders(name, environment),
        };
        let reach = grant.reach(settings, occasion);
        let policy = Policy {
            code: vec![candidate.path.clone()],
            read: reach.read.clone(),
            write: [&reach.write[..], &[data_dir.clone(), cache_dir.clone()]].concat(),
            once_written: review.earlier_writes(),
            hidden: policy::hidden(settings, hosting),
            net: reach.net.clone(),
            home: data_dir.join("home"),
            temp: PathBuf::new(),
        };
        let mut confined = Self {
            sandbox,
            grant,
            reach,
            policy,
            data_dir,
            cache_dir,
            refusals: Refusals::default(),
            grants: review.grants,
            made_for_trial: Vec::new(),
        };
        confined.check_requests(candidate, &own)?;
        let made = confined.policy.make_missing().map_err(cannot_confine)?;
        // Again, now that all that it may write exists.
        confined.reach = confined.grant.reach(settings, occasion);
        if matches!(occasion, Occasion::Trial { .. }) {
            confined.made_for_trial = made;
        }
        Ok(Some(confined))
    }

    fn check_requests(&self, candidate: &Candidate, own: &PluginSettings) -> Result<()> {
        let hidden = &self.policy.hidden;
        for (right, text) in self.grant.permissions.entries() {
            if own.permissions.is_none()
                && right != Right::Net
                && Entry::of(text) == Entry::Plain(text)
            {
                policy::refuse_hidden(&resolve_path(&self.grant.base, text), candidate, hidden)?;
            }
        }
        let secrets = candidate
            .manifest()
            .map(|it| it.secrets(own))
            .unwrap_or_default();
        for file in secrets
            .iter()
            .filter_map(|it| it.file())
            .map(|it| candidate.path.join(it))
        {
            policy::refuse_hidden(&file, candidate, hidden)?;
            // It could swap the file for a link to any other, and be given that one's text.
            if file
                .ancestors()
                .any(|path| self.may_write(&real_path(path)))
            {
                return Err(Error::denied(format!(
                    "its manifest reads {}, which it may also write",
                    file.display()
                ))
                .hint(format!(
                    "pass the value in `env` under [plugins.{}]",
                    candidate.name
                )));
            }
        }
        Ok(())
    }

    /// Lets it read more code, such as the copy that it runs from.
    pub(super) fn add_code(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.policy.code.extend(paths);
    }

    /// What it would be granted now, if that is not what it has: a setting has changed, or an editor
    /// has replaced a file.
    pub(super) fn changed_reach(&self, settings: &Settings) -> Option<Reach> {
        Some(self.grant.reach(settings, &Occasion::Serve)).filter(|now| *now != self.reach)
    }

    /// Adds what the sandbox has refused to the error of a call that began at `start`.
    pub(crate) fn explain(&self, mut error: Error, start: Instant) -> Error {
        error.hint = self.advice(&error.message, start).or(error.hint);
        error
    }

    pub(crate) fn explain_output(&self, output: &mut ToolOutput, start: Instant) {
        if let Some(advice) = output
            .is_error
            .then(|| self.advice(&output.text, start))
            .flatten()
        {
            let note = format!("Pontoon: {advice}");
            output.text = format!("{}\n\n{note}", output.text);
            if !output.parts.is_empty() {
                output
                    .parts
                    .push(ContentPart::new(PartKind::Text).text(note));
            }
        }
    }

    fn advice(&self, failure: &str, start: Instant) -> Option<String> {
        self.find_refused_path(failure)
            .or_else(|| self.refusals.since(start))
    }

    fn find_refused_path(&self, text: &str) -> Option<String> {
        text.lines()
            .filter_map(refusals::blamed_path)
            .find_map(|(path, is_missing)| {
                let path = match is_missing {
                    // What is not granted in the user's home is missing from its own.
                    true => {
                        Some(std::env::home_dir()?.join(path.strip_prefix(&self.policy.home).ok()?))
                            .filter(|it| it.exists())?
                    }
                    false => real_path(&path),
                };
                // No grant would help.
                let is_hidden = self.policy.hidden.iter().any(|it| path.starts_with(it))
                    && !self
                        .policy
                        .code
                        .iter()
                        .any(|it| path.starts_with(real_path(it)));
                let mut readable = self.policy.read.iter().chain(&self.policy.code);
                let rights = match readable.any(|it| path.starts_with(real_path(it))) {
                    _ if self.may_write(&path) || is_hidden => return None,
                    true if is_missing => return None,
                    true => "`write`",
                    false => "`read` or `write`",
                };
                Some(self.refusals.note_path(&self.grant.plugin, &path, rights))
            })
    }

    fn may_write(&self, path: &Path) -> bool {
        self.policy
            .write
            .iter()
            .any(|it| path.starts_with(real_path(it)))
    }
}

#[async_trait]
impl Confiner for Confined {
    async fn confine(self: Arc<Self>, mut command: Command) -> Result<(Command, Box<dyn Send>)> {
        let confining = tokio::task::spawn_blocking(move || {
            let temp = ScratchDir::new_in(&std::env::temp_dir(), ".pontoon-sandbox-")?;
            let policy = Policy {
                temp: temp.path().into(),
                ..self.policy.clone()
            };
            let (refusals, plugin) = (self.refusals.clone(), self.grant.plugin.clone());
            let confinement = self.sandbox.confine(&mut command, &policy, move |host| {
                refusals.note_host(&plugin, host)
            })?;
            io::Result::Ok((command, Box::new((confinement, temp)) as Box<dyn Send>))
        });
        let confined = confining.await.map_err(Error::failed)?;
        confined.map_err(cannot_confine)
    }

    fn observe(&self, line: &str) {
        self.find_refused_path(line);
    }
}

impl Drop for Confined {
    /// A check leaves no folder or file of its own making, unless the plugin has filled it.
    fn drop(&mut self) {
        for path in self.made_for_trial.iter().rev() {
            if fs::remove_dir(path).is_err() && path.metadata().is_ok_and(|it| it.len() == 0) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn cannot_confine(error: io::Error) -> Error {
    Error::unavailable(format!("it cannot be confined: {error}"))
}
