//! Which wiki a command means, and the commands that make one and choose one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_plugin_api::resolve_path;
use serde_json::{Value, json};

use super::show;
use crate::args::Common;
use crate::config::{Folders, Loader, wikis};
use crate::{commands, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an empty wiki
    New {
        /// What to call it
        name: String,
        /// The folder to make it in [default: WIKIS_ROOT, or the current one]
        #[arg(long, value_name = "DIR")]
        path: Option<PathBuf>,
    },
    /// Remember a wiki for later wiki commands; without one, forget it
    Use {
        /// A path, or a name in the settings or under WIKIS_ROOT
        #[arg(id = "choice", value_name = "WIKI")]
        wiki: Option<String>,
    },
    /// Show which wiki is chosen, and which others there are
    Status,
}

pub fn run(common: &Common, command: Command) -> anyhow::Result<ExitCode> {
    let result = match command {
        Command::New { name, path } => json!({"created": new(&name, path)?}),
        Command::Use { wiki } => json!({"SELECTED_WIKI": remember(common, wiki)?}),
        Command::Status => {
            let valid: Vec<_> = siblings().into_iter().map(|(name, _)| name).collect();
            let chosen = common.wiki.first().cloned().or_else(selected);
            json!({"WIKIS_ROOT": variable("WIKIS_ROOT"), "SELECTED_WIKI": chosen, "validWikis": valid, "totalValidWikis": valid.len()})
        }
    };
    if common.json {
        terminal::json(&result)?
    } else {
        show::outline(&result, 0)
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the wiki's folder. No wiki, or `/`, forgets the choice.
fn remember(common: &Common, wiki: Option<String>) -> anyhow::Result<Option<PathBuf>> {
    let file = choice_file()?;
    let Some(wiki) = wiki.filter(|it| it != "/") else {
        if file.exists() {
            fs::remove_file(&file)?;
        }
        return Ok(None);
    };
    let (_, folder) = wikis::parse(&locate(common, &wiki)?)?;
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&file, folder.to_str().context("that path is not Unicode")?)?;
    if variable("SELECTED_WIKI").is_some() {
        terminal::warning("SELECTED_WIKI is set, and overrides this choice");
    }
    Ok(Some(folder))
}

/// The settings, with the chosen wikis as `--wiki` flags: those given; else `SELECTED_WIKI` or what
/// `use` remembered; else none, if the settings have some; else all under `WIKIS_ROOT`.
pub fn settings(common: &Common) -> anyhow::Result<Loader> {
    let given = if common.wiki.is_empty() {
        Vec::from_iter(selected())
    } else {
        common.wiki.clone()
    };
    let mut wiki: Vec<_> = given
        .iter()
        .map(|given| locate(common, given))
        .collect::<anyhow::Result<_>>()?;
    if wiki.is_empty() && variable("WIKIS_ROOT").is_some() && configured(common)?.is_empty() {
        wiki.extend(
            siblings()
                .into_iter()
                .map(|(name, path)| format!("{name}={}", path.display())),
        );
        if wiki.is_empty() {
            return Err(NoWiki(
                "WIKIS_ROOT holds no wiki; make one with `pontoon wiki new NAME`".into(),
            )
            .into());
        }
    }
    commands::settings(&Common {
        wiki,
        ..common.clone()
    })
}

/// A wiki that was named and is not there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoWiki(pub String);

/// The wikis under `WIKIS_ROOT`, by name.
pub fn siblings() -> Vec<(String, PathBuf)> {
    let entries = variable("WIKIS_ROOT")
        .and_then(|root| fs::read_dir(root).ok())
        .into_iter()
        .flatten()
        .flatten();
    let named =
        entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    let mut found: Vec<_> = named
        .filter(|(_, path)| path.join("wiki/index.md").is_file())
        .collect();
    found.sort();
    found
}

/// A `--wiki` flag for a path, or for a name under `WIKIS_ROOT` or in the settings.
pub fn locate(common: &Common, given: &str) -> anyhow::Result<String> {
    let is_name = !given.contains(['/', '\\', ':', '=']) && !given.starts_with('.');
    let under_root = variable("WIKIS_ROOT")
        .map(|root| Path::new(&root).join(given))
        .filter(|path| is_name && path.is_dir());
    if let Some(path) = under_root {
        return Ok(format!("{given}={}", path.display()));
    }
    let Err(error) = wikis::parse(given) else {
        return Ok(given.into());
    };
    let known = configured(common)?
        .into_iter()
        .find(|(name, _)| name == given);
    Ok(known
        .map(|(name, path)| format!("{name}={}", path.display()))
        .ok_or(NoWiki(error.to_string()))?)
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn selected() -> Option<String> {
    variable("SELECTED_WIKI").or_else(|| fs::read_to_string(choice_file().ok()?).ok())
}

fn choice_file() -> anyhow::Result<PathBuf> {
    Ok(Folders::find()?.data.join("selected-wiki"))
}

fn configured(common: &Common) -> anyhow::Result<Vec<(String, PathBuf)>> {
    let loader = Loader::new(&Common {
        wiki: Vec::new(),
        ..common.clone()
    })?;
    let adapters = loader.load()?.engine.adapters.into_iter();
    let wikis = adapters.filter(|(name, it)| it.type_name.as_ref().unwrap_or(name) == "wiki");
    Ok(wikis
        .filter_map(|(name, it)| {
            Some((
                name,
                resolve_path(loader.base_dir(), it.settings.get("path")?.as_str()?),
            ))
        })
        .collect())
}

fn new(name: &str, within: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let within = within
        .or_else(|| variable("WIKIS_ROOT").map(PathBuf::from))
        .unwrap_or_default();
    let home = std::path::absolute(within.join(name))?;
    let title = home
        .file_name()
        .filter(|_| !name.trim().is_empty())
        .context("give the wiki a name")?
        .to_string_lossy();
    if home.is_file() || fs::read_dir(&home).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!(
            "{} is not empty, so nothing was made; choose another name",
            home.display()
        );
    }
    let overview = format!(
        "---\ntype: overview\ntitle: {}\n---\n\n# Overview\n",
        Value::from(&*title)
    );
    let index = format!(
        "# Wiki Index\n\n## Overview\n\n- [[overview]] — {}\n",
        title.replace(['[', ']', '\n'], " ")
    );
    let make = || {
        ["wiki", "raw"]
            .iter()
            .try_for_each(|folder| fs::create_dir_all(home.join(folder)))?;
        let files = [
            ("index.md", index.as_str()),
            ("log.md", "# Log\n"),
            ("overview.md", &overview),
        ];
        files
            .iter()
            .try_for_each(|(file, text)| fs::write(home.join("wiki").join(file), text))
    };
    make().with_context(|| format!("{} cannot be written", home.display()))?;
    Ok(home)
}
