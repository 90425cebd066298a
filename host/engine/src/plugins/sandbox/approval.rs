//! Remembers what a plugin was allowed, so that a new version cannot take more unasked.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result, resolve_path};
use pontoon_sandbox::{Host, real_path};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::permissions::{Entry, Permissions, Right};
use super::policy::Grant;
use crate::instances::folder_name;
use crate::plugins::Candidate;
use crate::settings::{PluginSettings, Secret};
use crate::{Environment, Settings};

/// What one version of a plugin asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// None if it declares nothing, which is to ask for everything.
    pub permissions: Option<Permissions>,
    /// The host's variables and files that its manifest would pass to it.
    pub secrets: BTreeSet<String>,
}

/// It is stored, so fields may be added but never changed. No confined plugin can reach it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Approval {
    pub request: Request,
    /// For a plugin that Pontoon has fetched, what it needs in order to do so again.
    pub origin: Option<Value>,
}

/// A version's request, beside what was allowed before.
pub struct Review {
    pub request: Request,
    /// None for a first install.
    pub earlier: Option<Approval>,
    /// The operator's settings decide, whatever it declares.
    pub is_overridden: bool,
    pub is_remote: bool,
    /// A line for each path and host that it would be granted.
    pub grants: Vec<String>,
    /// Its entries for settings that the operator has not given, which so grant nothing yet.
    unset: Vec<String>,
    /// What its relative paths start from.
    base: PathBuf,
    file: PathBuf,
    is_recorded: bool,
}

impl Review {
    /// `placed` is where the plugin is or will be, as opposed to a copy that is being tried.
    pub fn of(
        candidate: &Candidate,
        placed: &Path,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Self> {
        let own = settings
            .plugins
            .get(&candidate.name)
            .cloned()
            .unwrap_or_default();
        let (request, folder) = (candidate.request(&own)?, placed.parent().unwrap_or(placed));
        // A script may come back as a folder, so an earlier version is known by its name.
        let installed = match candidate.path == placed {
            true => Some(candidate.clone()),
            false => Candidate::all_in(folder)
                .unwrap_or_default()
                .into_iter()
                .find(|it| it.name == candidate.name),
        };
        let file = Approval::file(folder, &candidate.name, environment);
        let recorded = installed
            .as_ref()
            .and_then(|_| Approval::of(folder, &candidate.name, environment));
        let grant = Grant::new(
            candidate,
            request.permissions.clone(),
            own.permissions.clone(),
            environment,
        )
        .filter(|_| own.sandbox);
        let unset = grant.iter().flat_map(|grant| {
            let is_unset = |(right, text): &(Right, &str)| {
                matches!(Entry::of(text), Entry::Setting { .. })
                    && grant.resolve(*right, text, settings).is_empty()
            };
            grant
                .permissions
                .entries()
                .filter(is_unset)
                .map(|(_, text)| text.to_owned())
        });
        // What was dropped in by hand is trusted with the paths and hosts that it declares.
        let dropped_in = || {
            let permissions = match installed? {
                same if same.path == candidate.path => request.permissions.clone(),
                older => older.declared().ok()?,
            };
            let request = Request {
                permissions,
                ..Request::default()
            };
            Some(Approval {
                request,
                origin: None,
            })
        };
        Ok(Self {
            is_recorded: recorded.is_some(),
            earlier: recorded.or_else(dropped_in),
            is_overridden: own.permissions.is_some() || !own.sandbox,
            is_remote: candidate.is_remote(),
            unset: unset.collect(),
            grants: grant.iter().flat_map(|it| it.describe(settings)).collect(),
            base: candidate.base().into(),
            request,
            file,
        })
    }

    /// What it asks for and has not been allowed, such as `read ~/notes`.
    pub fn excess(&self) -> Vec<String> {
        let Some(Approval {
            request: allowed, ..
        }) = &self.earlier
        else {
            return Vec::new();
        };
        let mut excess = match (&self.request.permissions, &allowed.permissions) {
            _ if self.is_overridden => Vec::new(),
            (_, None) => return Vec::new(),
            (None, Some(_)) => vec!["to run without a sandbox".into()],
            (Some(asked), Some(allowed)) => self.beyond(asked, allowed),
        };
        excess.extend(self.request.secrets.difference(&allowed.secrets).cloned());
        excess
    }

    /// For a fetched plugin's first install: what it asks for of itself, beyond the operator's `given`.
    /// Its own folder, and what the operator has yet to point it at, are not counted.
    pub fn excess_over(&self, given: &Request) -> Vec<String> {
        let mut allowed = given.permissions.clone().unwrap_or_default();
        let mut asked = self.request.permissions.clone().unwrap_or_default();
        allowed.write.push(".".into());
        for list in [&mut asked.read, &mut asked.write, &mut asked.net] {
            list.retain(|it| !self.is_overridden && !self.unset.contains(it));
        }
        let secrets = self.request.secrets.difference(&given.secrets).cloned();
        self.beyond(&asked, &allowed)
            .into_iter()
            .chain(secrets)
            .collect()
    }

    fn beyond(&self, asked: &Permissions, allowed: &Permissions) -> Vec<String> {
        let is_allowed = |(right, entry): &(Right, &str)| {
            let mut grants = allowed
                .entries()
                .filter(|(it, _)| it == right || (*it, *right) == (Right::Write, Right::Read));
            grants.any(|(_, grant)| grant == *entry || self.covers(*right, grant, entry))
        };
        asked
            .entries()
            .filter(|it| !is_allowed(it))
            .map(|(right, entry)| format!("{right} {entry}"))
            .collect()
    }

    fn covers(&self, right: Right, grant: &str, entry: &str) -> bool {
        let real = |text| real_path(&resolve_path(&self.base, text));
        match (
            Entry::of(grant),
            Entry::of(entry),
            grant.parse::<Host>(),
            entry.parse(),
        ) {
            (Entry::Plain(_), Entry::Plain(_), ..) if right != Right::Net => {
                real(entry).starts_with(real(grant))
            }
            (.., Ok(grant), Ok(entry)) => grant.covers(&entry),
            _ => false,
        }
    }

    pub fn approve(&self, origin: Option<Value>) -> io::Result<()> {
        let mut request = self.request.clone();
        // What it declares was not in force, so it has not been agreed to.
        if let Some(earlier) = self.earlier.as_ref().filter(|_| self.is_overridden) {
            request.permissions = earlier.request.permissions.clone();
        }
        // One that has only ever been unconfined has nothing to be held to.
        if request == Request::default() && origin.is_none() && !self.file.exists() {
            return Ok(());
        }
        let folder = self.file.parent().unwrap_or(&self.file);
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec_pretty(&Approval { request, origin })?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(&self.file).map(drop)?)
    }

    /// Refuses a version that asks for more, and takes note of the first that declares anything.
    pub(super) fn require_approval(&self, name: &str) -> Result<()> {
        let excess = self.excess();
        if !excess.is_empty() {
            return Err(Error::denied(format!(
                "it waits for approval, since it asks for more: {}",
                excess.join(", ")
            ))
            .hint(format!("if you agree, run `pontoon plugin approve {name}`")));
        }
        let was_confined = self
            .earlier
            .as_ref()
            .is_some_and(|it| it.request.permissions.is_some());
        if self.request.permissions.is_none()
            || self.is_overridden
            || self.is_recorded && was_confined
        {
            return Ok(());
        }
        self.approve(self.earlier.as_ref().and_then(|it| it.origin.clone()))
            .map_err(|error| {
                Error::failed(format!(
                    "its permissions cannot be saved in {}: {error}",
                    self.file.display()
                ))
                .hint("let Pontoon write its data folder, or move that with XDG_DATA_HOME")
            })
    }

    /// Where an earlier version may have left links.
    pub(super) fn earlier_writes(&self) -> Vec<PathBuf> {
        let earlier = self.earlier.iter().flat_map(|it| &it.request.permissions);
        earlier
            .flat_map(|it| &it.write)
            .map(|it| resolve_path(&self.base, it))
            .collect()
    }

    pub(super) fn is_fetched(&self) -> bool {
        self.earlier.as_ref().is_some_and(|it| it.origin.is_some())
    }
}

impl Request {
    /// How the variables that a value is read from are listed in `secrets`.
    pub fn variables_of(secret: &Secret) -> Vec<String> {
        secret
            .variables()
            .iter()
            .map(|it| format!("the variable {it}"))
            .collect()
    }
}

impl Approval {
    /// A record that cannot be read allows nothing.
    pub fn of(folder: &Path, name: &str, environment: &Environment) -> Option<Self> {
        let file = Some(Self::file(folder, name, environment)).filter(|it| it.exists())?;
        let read = serde_json::from_slice(&fs::read(file).unwrap_or_default());
        Some(read.unwrap_or_else(|_| {
            let request = Request {
                permissions: Some(Permissions::default()),
                ..Request::default()
            };
            Self {
                request,
                origin: None,
            }
        }))
    }

    /// A working copy and an installed plugin may share a name, so the folder counts too.
    pub fn file(folder: &Path, name: &str, environment: &Environment) -> PathBuf {
        let folder = real_path(folder);
        let place = crate::hex(&Sha256::digest(folder.as_os_str().as_encoded_bytes())[..6]);
        let name = folder_name(name);
        environment
            .data_dir
            .join("approvals")
            .join(format!("{name}-{place}.json"))
    }
}

impl Candidate {
    /// It reads the plugin's files, and runs nothing.
    fn request(&self, own: &PluginSettings) -> Result<Request> {
        let permissions = self.declared()?;
        let is_confined = own.sandbox && (permissions.is_some() || own.permissions.is_some());
        let mut secrets = BTreeSet::new();
        if let Some(manifest) = self.manifest().ok().filter(|_| is_confined) {
            let folder = real_path(&self.path);
            for secret in manifest.secrets(own) {
                secrets.extend(Request::variables_of(&secret));
                let file = secret.file().map(|it| real_path(&folder.join(it)));
                let outside = file.filter(|it| !it.starts_with(&folder));
                secrets.extend(outside.map(|it| format!("the file {}", it.display())));
            }
        }
        Ok(Request {
            permissions,
            secrets,
        })
    }
}
