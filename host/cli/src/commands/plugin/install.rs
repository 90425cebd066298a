//! Puts a plugin into a plugins folder, or takes one out, in a way that a running host can follow.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, MANIFEST_FILE};
use pontoon_engine::suggest;
use serde_json::json;

use super::staging::Staging;
use super::upgrade::{Shipped, upgrade};
use super::{check, list};
use crate::config::Loader;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// A library, an executable, a .py or .mjs script, or a folder with a plugin.toml
    path: PathBuf,
    #[command(flatten)]
    check: check::CheckArgs,
}

pub async fn install(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let source = args
        .path
        .canonicalize()
        .with_context(|| format!("{} cannot be read", args.path.display()))?;
    let name = args
        .path
        .file_name()
        .or(source.file_name())
        .context("that path names no plugin")?;
    let mut scripts = ["py", "mjs"]
        .map(|end| args.path.join(name).with_added_extension(end))
        .into_iter();
    if let Some(script) =
        scripts.find(|script| script.is_file() && !source.join(MANIFEST_FILE).exists())
    {
        bail!(
            "the plugin is the script in that folder; run `pontoon plugin install {}`",
            script.display()
        );
    }
    let folder = loader.install_folder();
    create_private(&folder).with_context(|| format!("{} cannot be made", folder.display()))?;
    if folder.canonicalize()?.starts_with(&source) {
        bail!(
            "{} holds the plugins folder itself; name the plugin in it",
            source.display()
        );
    }
    // The copy is what is checked, so what is placed is what passed.
    let staging = Staging::new(&folder)?;
    let (staged, placed) = (staging.path().join(name), folder.join(name));
    let has_folder = placed.symlink_metadata().is_ok_and(|it| it.is_dir());
    if has_folder && !source.is_dir() {
        bail!(
            "{} is a folder, which may hold data; move or remove it first",
            placed.display()
        );
    }
    copy(&source, &staged)
        .with_context(|| format!("it cannot be copied into {}", folder.display()))?;
    if Candidate::all_in(staging.path())?.is_empty() {
        bail!(
            "Pontoon would not take `{}` for a plugin; a folder needs a plugin.toml, and a file must not look temporary",
            name.display()
        );
    }
    let shipped = staged
        .is_dir()
        .then(|| Shipped::record(&staged))
        .transpose()?;
    let report = check::check_file(loader, &staged, &args.check).await?;
    match shipped.filter(|_| has_folder) {
        _ if !report.passed() => {}
        None => drop(staging.place(name)?),
        // It is in place already, and its data must not come to count as shipped.
        Some(_) if placed.canonicalize()? == source => {}
        Some(shipped) => upgrade(&staging, name, &placed, &shipped).await?,
    }
    match (json, report.passed()) {
        (true, passed) => terminal::json(
            &json!({"installed": passed.then_some(&placed), "findings": report.findings}),
        )?,
        (false, true) => terminal::line(format_args!("Installed {}", placed.display())),
        (false, false) => {
            check::show(&report);
            terminal::error("it failed its check, so nothing was installed");
        }
    }
    Ok(terminal::exit_code(report.passed()))
}

pub async fn remove(loader: &Loader, name: &str, json: bool) -> anyhow::Result<ExitCode> {
    let mut config = loader.load()?;
    // Other folders may be someone's working copies.
    let folder = loader.install_folder();
    config.engine.plugin_dirs = vec![folder.canonicalize().unwrap_or(folder)];
    let files = config
        .engine
        .plugin_dirs
        .iter()
        .flat_map(|folder| Candidate::all_in(folder).unwrap_or_default());
    let is_named =
        |it: &Candidate| it.name == name || it.path.file_name().is_some_and(|file| file == name);
    let mut paths: Vec<_> = files
        .filter(is_named)
        .map(|candidate| candidate.path)
        .collect();
    if paths.is_empty() {
        // The name in a plugin's handshake need not be its file's.
        let plugins = list::statuses(loader, &config).await;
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
    // Moved away first, so that no host sees half a folder.
    let staging = Staging::new(path.parent().unwrap_or(path))?;
    fs::rename(path, staging.path().join("removed"))
        .with_context(|| format!("{} cannot be removed", path.display()))?;
    if json {
        terminal::json(&json!({"removed": path}))?;
    } else {
        terminal::line(format_args!("Removed {}", path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn create_private(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        Ok(())
    } else {
        fs::create_dir_all(folder).and_then(|()| keep_others_out(folder))
    }
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).and_then(|_| keep_others_out(to));
    }
    create_private(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        match fs::read_link(&from) {
            #[cfg(unix)]
            Ok(target) => std::os::unix::fs::symlink(target, to)?,
            _ if entry.file_name() == ".git" => {}
            _ => copy(&from, &to)?,
        }
    }
    Ok(())
}

/// The host refuses what others can write, whatever umask it was made under.
fn keep_others_out(path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = path.metadata()?.permissions().mode();
        fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o022))?;
    }
    Ok(())
}
