//! Installs a plugin or an MCP server by its name in a registry or its git URL, and updates it.

mod fetch;
mod manifest;
mod package;
mod source;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{
    Approval, Candidate, Permissions, Request, is_same_name, private_folders,
};
use pontoon_engine::settings::Secret;
use pontoon_plugin_api::resolve_path;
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
    read: Vec<String>,
    /// A file or folder that it may read and write
    #[arg(long, value_name = "PATH")]
    write_to: Vec<String>,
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
    require_free_name(loader, &name, &source)?;
    let mut read = args.read.iter().map(|it| resolve_path("", it));
    if let Some(missing) = read.find(|it| !it.exists()) {
        bail!(
            "there is no {}; correct the path after --read",
            missing.display()
        );
    }
    let paths = |paths: &[String]| {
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

/// A name brings with it the settings, keys and data that are kept under it.
fn require_free_name(loader: &Loader, name: &str, source: &Source) -> anyhow::Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_plain)
        || name.chars().all(|c| c.is_ascii_digit())
    {
        bail!("`{name}` cannot name a plugin; give a --name of letters, digits, `-` and `_`");
    }
    let (placed, environment) = (
        loader.install_folder().join(name),
        host::environment(loader, false),
    );
    let earlier = Origin::of(&placed, loader).and_then(|it| it.source.parse().ok());
    if earlier.is_some_and(|it| source.is_same_package(&it)) {
        return Ok(());
    }
    let folders = loader.load()?.engine.plugin_dirs;
    let files = folders
        .iter()
        .flat_map(|it| Candidate::all_in(it).unwrap_or_default());
    let bundled = environment.bundled.iter().map(|it| it.manifest());
    let bundled = bundled
        .flat_map(|it| it.adapters.iter().map(|it| &it.name).chain([&it.name]))
        .cloned();
    if placed.exists()
        || files
            .map(|it| it.name)
            .chain(bundled)
            .any(|it| is_same_name(&it, name))
    {
        bail!("a plugin or an adapter type is already called `{name}`; give this one a --name");
    }
    let [data, _] = private_folders(name, &environment);
    if let Some(left) = [data, environment.data_dir.join("adapters").join(name)]
        .iter()
        .find(|it| it.exists())
    {
        bail!(
            "an earlier `{name}` has left its data in {}; delete that, or give this one a --name",
            left.display()
        );
    }
    Ok(())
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

fn grant(path: &str) -> anyhow::Result<String> {
    let path = std::path::absolute(resolve_path("", path))?;
    Ok(path.to_string_lossy().into())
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
        let (name, environment) = (Candidate::at(placed).name, host::environment(loader, false));
        Self::from_record(Approval::of(placed.parent()?, &name, &environment)?.origin?)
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
