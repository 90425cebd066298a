//! Turns `--wiki [NAME=]PATH` into adapter settings.

use std::path::{Path, PathBuf};

use anyhow::bail;
use serde_json::{Map, Value, json};

/// The `adapters` table for these flags.
pub fn adapters(flags: &[String]) -> anyhow::Result<Value> {
    let mut adapters = Map::new();
    for flag in flags {
        let (name, path) = parse(flag)?;
        let adapter = json!({"type": "wiki", "settings": {"path": path.to_string_lossy()}});
        if adapters
            .insert(name.clone(), adapter.clone())
            .is_some_and(|earlier| earlier != adapter)
        {
            bail!("two wikis are called `{name}`; give each its own name, as in --wiki NAME=PATH");
        }
    }
    Ok(adapters.into())
}

pub fn parse(flag: &str) -> anyhow::Result<(String, PathBuf)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(['/', '\\']);
    // A folder that exists is meant, even if its name has an equals sign.
    let (name, path) = match flag.split_once('=') {
        Some((name, path)) if is_name(name) && !Path::new(flag).is_dir() => (Some(name), path),
        _ => (None, flag),
    };
    // No shell expands the tilde after `NAME=`, or in a client's JSON configuration.
    let home = path.strip_prefix("~/").zip(std::env::home_dir());
    let path = home.map_or_else(|| PathBuf::from(path), |(rest, home)| home.join(rest));
    let Some(folder) = path.canonicalize().ok().filter(|folder| folder.is_dir()) else {
        let why = if path.is_file() {
            "that is a file"
        } else {
            "there is no such folder"
        };
        bail!(
            "--wiki {}: {why}; give the folder that holds the Markdown pages",
            path.display()
        );
    };
    Ok((
        name.map_or_else(|| default_name(&folder), str::to_owned),
        folder,
    ))
}

fn default_name(folder: &Path) -> String {
    let named = folder
        .parent()
        .filter(|_| folder.ends_with("wiki"))
        .unwrap_or(folder);
    named
        .file_name()
        .map_or("wiki".into(), |name| name.to_string_lossy().into_owned())
}
