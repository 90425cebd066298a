//! Installs a plugin or an MCP server by its name in a registry or its git URL, and updates it.

mod fetch;
mod manifest;
mod package;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Approval, Candidate, Permissions, Request};
use pontoon_engine::settings::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::fetch::Fetcher;
use self::source::Source;
use super::changes::ToolSummary;
use super::check::CheckArgs;
use super::install::{Arrival, Consent, create_private};
use super::remove;
use super::staging::Staging;
use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct AddArgs {
    /// npm:PACKAGE[@VERSION], pypi:PACKAGE[==VERSION], or a git URL with an optional #REF
    source: String,
    /// What to call it [default: the package's name]
    #[arg(long)]
    name: Option<String>,
    /// A file or folder that it may read
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// A file or folder that it may read and write
    #[arg(long, value_name = "PATH")]
    write_to: Vec<PathBuf>,
    /// A host that it may reach, with or without a port
    #[arg(long, value_name = "HOST")]
    net: Vec<String>,
    /// A variable for it. Without a value, it gets Pontoon's own whenever it starts
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Which of the package's programs to run, if it has several
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    #[command(flatten)]
    check: CheckArgs,
    /// The server's own arguments. Put `--` before them if one starts with `-`
    args: Vec<String>,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// A plugin that `plugin add` installed
    name: String,
    /// A version, or a git ref [default: the latest]
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,
    /// Show what would change, and install nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    check: CheckArgs,
}

/// How a plugin was added, and what came of it. It is stored, so fields may be added but never changed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    source: String,
    permissions: Permissions,
    env: BTreeMap<String, Secret>,
    bin: Option<String>,
    args: Vec<String>,
    /// A package's version, or a commit.
    pub version: String,
    pub tools: BTreeMap<String, ToolSummary>,
}

pub async fn add(loader: &Loader, args: AddArgs, json: bool) -> anyhow::Result<ExitCode> {
    let source: Source = args.source.parse()?;
    let name = args.name.unwrap_or_else(|| source.plugin_name());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_plain)
        || name.chars().all(|c| c.is_ascii_digit())
    {
        bail!("`{name}` cannot name a plugin; give a --name of letters, digits, `-` and `_`");
    }
    let placed = loader.install_folder().join(&name);
    let is_same = |it: Origin| {
        it.source
            .parse()
            .is_ok_and(|it| source.is_same_package(&it))
    };
    let files = loader.load()?.engine.plugin_dirs.into_iter();
    let mut files = files.flat_map(|it| Candidate::all_in(&it).unwrap_or_default());
    let is_taken =
        files.any(|it| it.name == name) || placed.exists() || host::bundled_named(&name).is_ok();
    if is_taken && !Origin::of(&placed, loader).is_some_and(is_same) {
        bail!("another plugin is called `{name}`; give this one a --name, or remove that one");
    }
    if let Some(missing) = args
        .read
        .iter()
        .find(|it| !it.exists() && !it.starts_with("~"))
    {
        bail!(
            "there is no {}; correct the path after --read",
            missing.display()
        );
    }
    let paths = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|it| grant(it))
            .collect::<anyhow::Result<_>>()
    };
    let permissions = Permissions {
        read: paths(&args.read)?,
        write: paths(&args.write_to)?,
        net: args.net,
    };
    permissions.check().map_err(anyhow::Error::msg)?;
    let env = args.env.iter().map(|it| match it.split_once('=') {
        Some((name, value)) => (name.to_owned(), Secret::Text(value.into())),
        None => (it.clone(), Secret::Env { env: it.clone() }),
    });
    let server_args = args
        .args
        .iter()
        .map(|it| argument(it, &permissions))
        .collect();
    let origin = Origin {
        source: source.to_string(),
        permissions,
        env: env.collect(),
        bin: args.bin,
        args: server_args,
        ..Origin::default()
    };
    let consent = Consent::Given(origin.given());
    let arrival = fetch(loader, &name, &source, origin, consent).await?;
    arrival.finish(loader, &args.check, json).await
}

pub async fn update(loader: &Loader, args: UpdateArgs, json: bool) -> anyhow::Result<ExitCode> {
    let mut config = loader.load()?;
    config.engine.plugin_dirs = vec![loader.install_folder()];
    let placed = remove::find(loader, &config, &args.name).await?;
    let mut origin = Origin::of(&placed, loader).with_context(|| {
        format!(
            "`{}` did not come from `plugin add`; update it with `pontoon plugin install`",
            args.name
        )
    })?;
    let source = origin.source.parse::<Source>()?.at(args.to)?;
    let (name, installed) = (Candidate::at(&placed).name, origin.version.clone());
    origin.source = source.to_string();
    let mut arrival = fetch(loader, &name, &source, origin, Consent::AsBefore).await?;
    if arrival
        .origin
        .as_ref()
        .is_some_and(|it| it.version == installed)
    {
        match json {
            true => terminal::json(&json!({"installed": null, "changes": []}))?,
            false => terminal::line(terminal::harmless(&format!(
                "`{name}` is already at {installed}"
            ))),
        }
        return Ok(ExitCode::SUCCESS);
    }
    arrival.is_dry_run = args.dry_run;
    arrival.finish(loader, &args.check, json).await
}

async fn fetch(
    loader: &Loader,
    name: &str,
    source: &Source,
    mut origin: Origin,
    consent: Consent,
) -> anyhow::Result<Arrival> {
    let plugins = loader.install_folder();
    create_private(&plugins).with_context(|| format!("{} cannot be made", plugins.display()))?;
    let staging = Staging::new(&plugins)?;
    let (folder, scratch) = (staging.path().join(name), staging.path().join(".fetch"));
    let fetching = async {
        let fetcher = Fetcher::new(loader, source, &folder, &scratch).await?;
        package::fetch(&fetcher, source, origin.bin.as_deref()).await
    };
    let package = fetching
        .await
        .with_context(|| format!("{source} was not installed"))?;
    let _ = std::fs::remove_dir_all(scratch);
    origin.version = package.version.clone();
    manifest::write(&folder, &package, &origin)?;
    Ok(Arrival::new(staging, name.as_ref(), Some(origin), consent))
}

fn grant(path: &Path) -> anyhow::Result<String> {
    let path = if path.starts_with("~") {
        path.into()
    } else {
        std::path::absolute(path)?
    };
    path.to_str()
        .map(Into::into)
        .with_context(|| format!("{} is not valid Unicode", path.display()))
}

/// A server runs in its own folder, so an argument that names a granted path is made absolute.
fn argument(text: &str, permissions: &Permissions) -> String {
    let granted = || permissions.read.iter().chain(&permissions.write);
    let path = std::path::absolute(text).ok();
    let path = path.filter(|path| {
        granted().any(|it| {
            path == it.as_str() || text.contains('/') && path.exists() && path.starts_with(it)
        })
    });
    path.and_then(|it| it.to_str().map(Into::into))
        .unwrap_or_else(|| text.into())
}

impl Origin {
    pub fn from_record(record: Value) -> Option<Self> {
        serde_json::from_value(record).ok()
    }

    fn of(placed: &Path, loader: &Loader) -> Option<Self> {
        Self::from_record(Approval::of(placed, &host::environment(loader, false))?.origin?)
    }

    /// What the operator has granted by name.
    fn given(&self) -> Request {
        let secrets = self.env.values().flat_map(Request::variables_of).collect();
        Request {
            permissions: Some(self.permissions.clone()),
            secrets,
        }
    }
}
