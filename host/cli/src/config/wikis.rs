//! Turns `--wiki [NAME=]PATH` and `--documents` into adapter settings.

use std::path::{Path, PathBuf};

use anyhow::bail;
use pontoon_engine::Settings;
use pontoon_engine::settings::{AdapterSettings, Span};
use pontoon_plugin_api::resolve_path;
use serde_json::{Map, Value, json};

const TOOLS: &str = "wiki-tools";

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

/// Has every wiki search its documents.
pub fn add_documents(settings: &mut Settings) {
    for wiki in of_type(settings, "wiki") {
        wiki.settings.insert("documents".into(), true.into());
    }
}

/// Lets a command wait until its wikis' documents are read, which the first time may take minutes.
/// It shows their progress, and each file has its own limit.
pub fn wait_for_documents(settings: &mut Settings) {
    let patience = Some(Span::secs(24 * 3600));
    let mut has_any = false;
    for wiki in
        of_type(settings, "wiki").filter(|it| it.settings.get("documents") == Some(&true.into()))
    {
        (wiki.timeout, has_any) = (wiki.timeout.or(patience), true);
    }
    if has_any && of_type(settings, TOOLS).next().is_none() {
        settings.adapters.entry(TOOLS.into()).or_default();
    }
    for tools in of_type(settings, TOOLS).filter(|_| has_any) {
        tools.timeout = tools.timeout.or(patience);
    }
}

fn of_type<'a>(
    settings: &'a mut Settings,
    wanted: &'a str,
) -> impl Iterator<Item = &'a mut AdapterSettings> {
    settings
        .adapters
        .iter_mut()
        .filter_map(move |(name, adapter)| {
            let own = adapter.type_name.as_ref().unwrap_or(name);
            (own.rsplit('/').next() == Some(wanted)).then_some(adapter)
        })
}

pub fn parse(flag: &str) -> anyhow::Result<(String, PathBuf)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(['/', '\\']);
    // A folder that exists is meant, even if its name has an equals sign.
    let (name, path) = match flag.split_once('=') {
        Some((name, path)) if is_name(name) && !Path::new(flag).is_dir() => (Some(name), path),
        _ => (None, flag),
    };
    // No shell expands the tilde after `NAME=`, or in a client's JSON configuration.
    let path = resolve_path("", path);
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
