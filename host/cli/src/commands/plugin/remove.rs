//! Takes a plugin out of its plugins folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Approval, Candidate, private_folders};
use pontoon_engine::{Environment, suggest};
use serde_json::json;

use super::staging::Staging;
use super::{approve, list};
use crate::config::{Config, Loader};
use crate::{host, terminal};

pub async fn run(loader: &Loader, name: &str, json: bool) -> anyhow::Result<ExitCode> {
    let mut config = loader.load()?;
    // Other folders may be someone's working copies.
    let folder = loader.install_folder();
    let folder = folder.canonicalize().unwrap_or(folder);
    config.engine.plugin_dirs = vec![folder.clone()];
    let waiting = approve::waiting_in(&folder)
        .into_iter()
        .find(|it| is_named(it, name));
    let path = match (find(loader, &config, name).await, waiting) {
        (Err(_), Some(waiting)) => waiting.path,
        (found, _) => found?,
    };
    let (name, environment) = (Candidate::at(&path).name, host::environment(loader, false));
    let is_fetched = path.parent() == Some(&folder)
        && Approval::of(&folder, &name, &environment).is_some_and(|it| it.origin.is_some());
    // Moved away first, so that no host sees half a folder.
    let staging = Staging::new(&folder)?;
    fs::rename(&path, staging.path().join("removed"))
        .with_context(|| format!("{} cannot be removed", path.display()))?;
    approve::discard(&folder, path.file_name().unwrap_or_default());
    if Candidate::all_in(&folder)?.iter().all(|it| it.name != name) {
        let _ = fs::remove_file(Approval::file(&folder, &name, &environment));
    }
    if is_fetched {
        remove_private_folders(&name, &environment);
    }
    if json {
        terminal::json(&json!({"removed": path}))?;
    } else {
        terminal::line(format_args!("Removed {}", path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

/// They are to a fetched plugin what its own folder is to another, and the next of its name must not find them.
fn remove_private_folders(name: &str, environment: &Environment) {
    for folder in private_folders(name, environment) {
        let _ = fs::remove_dir_all(folder);
    }
    // Each adapter's data was linked from its usual place.
    let adapters = fs::read_dir(environment.data_dir.join("adapters"))
        .into_iter()
        .flatten()
        .flatten();
    let is_left = |link: &PathBuf| {
        fs::read_link(link).is_ok_and(|it| it.starts_with(Path::new("../plugins").join(name)))
    };
    for link in adapters.map(|it| it.path()).filter(is_left) {
        let _ = fs::remove_file(link);
    }
}

pub fn is_named(candidate: &Candidate, name: &str) -> bool {
    candidate.name == name || candidate.path.file_name().is_some_and(|file| file == name)
}

/// The file or folder of the plugin that `name` means.
pub async fn find(loader: &Loader, config: &Config, name: &str) -> anyhow::Result<PathBuf> {
    let files = config
        .engine
        .plugin_dirs
        .iter()
        .flat_map(|folder| Candidate::all_in(folder).unwrap_or_default());
    let mut paths: Vec<_> = files
        .filter(|it| is_named(it, name))
        .map(|candidate| candidate.path)
        .collect();
    if paths.is_empty() {
        // The name in a plugin's handshake need not be its file's.
        let plugins = list::statuses(loader, config).await;
        let installed = plugins.iter().filter(|plugin| plugin.path.is_some());
        paths = installed
            .clone()
            .filter(|it| it.name == name)
            .filter_map(|it| it.path.clone())
            .collect();
        if paths.is_empty() && plugins.iter().any(|plugin| plugin.name == name) {
            bail!(
                "`{name}` is part of Pontoon; to turn it off, set `enabled = false` under [plugins.{name}]"
            );
        } else if paths.is_empty() {
            bail!(
                "no plugin `{name}` is installed; {}",
                suggest(name, installed.map(|it| it.name.as_str()))
            );
        }
    }
    let [path] = paths.as_slice() else {
        let paths: Vec<_> = paths
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        bail!(
            "`{name}` could be {}; give the file's whole name",
            paths.join(" or ")
        );
    };
    Ok(path.clone())
}
