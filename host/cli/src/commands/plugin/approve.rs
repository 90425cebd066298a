//! Lets in a version that asks for more than it has been allowed.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Context;
use pontoon_engine::plugins::{Candidate, Review};
use serde_json::json;

use super::add::Origin;
use super::check::CheckArgs;
use super::install::{Arrival, Consent, copy, create_private};
use super::staging::Staging;
use super::{changes, remove};
use crate::config::Loader;
use crate::{host, terminal};

/// Among the plugins, where a version waits while the old one serves. Hosts ignore hidden entries.
const WAITING: &str = ".waiting";

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name, or its file's
    name: String,
    #[command(flatten)]
    check: CheckArgs,
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let folder = loader.install_folder();
    if let Some(waiting) = waiting_in(&folder)
        .into_iter()
        .find(|it| remove::is_named(it, &args.name))
    {
        let (staging, name) = (
            Staging::new(&folder)?,
            waiting.path.file_name().unwrap_or_default(),
        );
        // A copy, so that it still waits if its check fails for want of a setting.
        copy(&waiting.path, &staging.path().join(name)).context("it cannot be copied")?;
        let origin = fs::read(origin_file(&folder, name)).ok();
        let origin = origin
            .map(|it| serde_json::from_slice::<Origin>(&it))
            .transpose()?;
        return Arrival::new(staging, name, origin, Consent::All)
            .finish(loader, &args.check, json)
            .await;
    }

    let config = loader.load()?;
    let candidate = Candidate::at(&remove::find(loader, &config, &args.name).await?);
    let review = Review::of(
        &candidate,
        &candidate.path,
        &config.engine,
        &host::environment(loader, false),
    )?;
    let excess = review.excess();
    if !excess.is_empty() {
        let origin = review.earlier.as_ref().and_then(|it| it.origin.clone());
        review
            .approve(origin)
            .context("its permissions cannot be saved in the data folder")?;
        // A running host tries a plugin again when one of its files changes.
        let touch = |file| fs::File::open(file)?.set_modified(SystemTime::now());
        if candidate
            .files()
            .first()
            .is_none_or(|it| touch(it).is_err())
        {
            terminal::warning("restart a running Pontoon, so that it takes the new version");
        }
    }
    match (json, excess.as_slice()) {
        (true, _) => terminal::json(&json!({"approved": excess, "asks_for": review.request}))?,
        (false, []) => terminal::line(format_args!("`{}` does not wait for approval", args.name)),
        (false, _) => {
            changes::show_request(&candidate.name, &review);
            terminal::line(terminal::harmless(&format!(
                "Approved: {}",
                excess.join(", ")
            )));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The versions that `install`, `add` and `update` have set aside.
pub fn waiting_in(plugins: &Path) -> Vec<Candidate> {
    Candidate::all_in(&plugins.join(WAITING)).unwrap_or_default()
}

pub fn set_aside(arrival: &Arrival) -> anyhow::Result<()> {
    let (plugins, name) = (arrival.staging.plugins(), &arrival.name);
    discard(plugins, name);
    create_private(&plugins.join(WAITING))?;
    if let Some(origin) = &arrival.origin {
        let mut file = tempfile::NamedTempFile::new_in(arrival.staging.path())?;
        serde_json::to_writer(&mut file, origin)?;
        file.persist(origin_file(plugins, name))?;
    }
    Ok(fs::rename(
        arrival.staging.path().join(name),
        plugins.join(WAITING).join(name),
    )?)
}

/// Drops any waiting version of the entry `name`.
pub fn discard(plugins: &Path, name: &OsStr) {
    let path = plugins.join(WAITING).join(name);
    let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    let _ = fs::remove_file(origin_file(plugins, name));
    let _ = fs::remove_dir(plugins.join(WAITING));
}

fn origin_file(plugins: &Path, name: &OsStr) -> PathBuf {
    let hidden: OsString = [OsStr::new("."), name, ".origin".as_ref()]
        .into_iter()
        .collect();
    plugins.join(WAITING).join(hidden)
}
