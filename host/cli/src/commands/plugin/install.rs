//! Puts a plugin into a plugins folder, in a way that a running host can follow.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::{Candidate, MANIFEST_FILE, Request, Review};
use serde_json::json;

use super::add::Origin;
use super::check::{self, CheckArgs};
use super::staging::Staging;
use super::upgrade::{Shipped, upgrade};
use super::{approve, changes};
use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A library, an executable, a .py or .mjs script, or a folder with a plugin.toml
    path: PathBuf,
    #[command(flatten)]
    check: CheckArgs,
}

/// A plugin in a staging folder, on its way in.
pub struct Arrival {
    pub staging: Staging,
    /// Its entry in the staging folder, and then among the plugins.
    pub name: OsString,
    /// Set if Pontoon has fetched it.
    pub origin: Option<Origin>,
    pub consent: Consent,
    /// It is a copy of the very folder that it would replace.
    pub is_in_place: bool,
    /// It is tried and described, and not installed.
    pub is_dry_run: bool,
}

/// What the operator has agreed that it may have.
pub enum Consent {
    /// What the version before it had. A first version has what it asks for.
    AsBefore,
    /// What they have named on the command line.
    Given(Request),
    All,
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
    let arrival = Arrival {
        is_in_place: placed.canonicalize().is_ok_and(|it| it == source),
        ..Arrival::new(staging, name, None, Consent::AsBefore)
    };
    arrival.finish(loader, &args.check, json).await
}

impl Arrival {
    pub fn new(staging: Staging, name: &OsStr, origin: Option<Origin>, consent: Consent) -> Self {
        Self {
            staging,
            name: name.into(),
            origin,
            consent,
            is_in_place: false,
            is_dry_run: false,
        }
    }

    /// Shows what it asks for, checks it, and puts it in place.
    pub async fn finish(
        mut self,
        loader: &Loader,
        args: &CheckArgs,
        json: bool,
    ) -> anyhow::Result<ExitCode> {
        let (staged, placed) = (
            self.staging.path().join(&self.name),
            self.staging.plugins().join(&self.name),
        );
        let (candidate, settings) = (Candidate::at(&staged), loader.load()?.engine);
        // Its check says what is wrong with one that cannot be read, and runs nothing.
        let review = Review::of(
            &candidate,
            &placed,
            &settings,
            &host::environment(loader, false),
        )
        .ok();
        let earlier = review
            .as_ref()
            .and_then(|it| it.earlier.as_ref()?.origin.clone());
        let earlier = earlier.and_then(Origin::from_record);
        let mut changes = changes::of_version(earlier.as_ref(), self.origin.as_ref());
        changes.extend(review.iter().flat_map(changes::of_permissions));
        let excess = match (&review, &self.consent) {
            (Some(review), Consent::AsBefore) => review.excess(),
            (Some(review), Consent::Given(given)) => review.excess_over(given),
            _ => Vec::new(),
        };
        let asked = review.as_ref().map(|it| &it.request);
        let mut outcome = json!({"installed": null, "findings": [], "asks_for": asked, "waits_for": excess, "changes": changes});
        if let Some(review) = review.as_ref().filter(|_| !json) {
            changes::show_request(&candidate.name, review);
            changes::show(&changes);
        }
        if host::bundled_named(&candidate.name).is_ok() {
            terminal::warning(format_args!(
                "it takes the place of the bundled plugin `{}`, and gets its adapters' settings and keys",
                candidate.name
            ));
        }
        // It is not even checked, since that would run it with what it asks for.
        if !excess.is_empty() {
            return self.wait(&candidate.name, &excess, json.then_some(outcome));
        }

        let shipped = staged
            .is_dir()
            .then(|| Shipped::record(&staged))
            .transpose()?;
        let report = check::check_file(loader, &staged, args, self.origin.is_some()).await?;
        if let Some(origin) = self.origin.as_mut().filter(|_| report.passed()) {
            origin.tools = report.tools.iter().map(changes::summary).collect();
            let of_tools = earlier
                .map(|it| changes::of_tools(&it.tools, &origin.tools))
                .unwrap_or_default();
            if !json {
                changes::show(&of_tools);
            }
            changes.extend(of_tools);
        }
        let is_placed = report.passed() && !self.is_dry_run;
        if is_placed {
            self.place(review.as_ref(), shipped).await?;
        }
        outcome["installed"] = json!(is_placed.then_some(&placed));
        (outcome["findings"], outcome["changes"]) = (json!(report.findings), json!(changes));
        match (json, report.passed()) {
            (true, _) => terminal::json(&outcome)?,
            (false, true) if is_placed => {
                terminal::line(format_args!("Installed {}", placed.display()))
            }
            (false, true) => terminal::line("It passes its check. Nothing was installed"),
            (false, false) => {
                check::show(&report);
                terminal::error("it failed its check, so nothing was installed");
            }
        }
        Ok(terminal::exit_code(report.passed()))
    }

    fn wait(
        &self,
        name: &str,
        excess: &[String],
        outcome: Option<serde_json::Value>,
    ) -> anyhow::Result<ExitCode> {
        if !self.is_dry_run {
            approve::set_aside(self)?;
        }
        outcome.iter().try_for_each(terminal::json)?;
        let next = match self.is_dry_run {
            true => "It was not run".into(),
            false => format!(
                "It is not installed, and has not been run. If you agree, run `pontoon plugin approve {name}`"
            ),
        };
        terminal::warning(format_args!(
            "`{name}` needs your approval for: {}. {next}",
            excess.join(", ")
        ));
        Ok(terminal::exit_code(self.is_dry_run))
    }

    async fn place(&self, review: Option<&Review>, shipped: Option<Shipped>) -> anyhow::Result<()> {
        // First, so that a running host finds the new version allowed.
        if let Some(review) = review {
            let origin = self.origin.as_ref().map(|it| json!(it));
            review
                .approve(origin)
                .context("its permissions cannot be saved in the data folder")?;
        }
        let placed = self.staging.plugins().join(&self.name);
        match shipped.filter(|_| placed.symlink_metadata().is_ok_and(|it| it.is_dir())) {
            None => drop(self.staging.place(&self.name)?),
            // Its data must not come to count as shipped.
            Some(_) if self.is_in_place => {}
            Some(shipped) => upgrade(&self.staging, &self.name, &placed, &shipped).await?,
        }
        approve::discard(self.staging.plugins(), &self.name);
        Ok(())
    }
}

pub(super) fn create_private(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        Ok(())
    } else {
        fs::create_dir_all(folder).and_then(|()| keep_others_out(folder))
    }
}

pub(super) fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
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
pub(super) fn keep_others_out(path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = path.metadata()?.permissions().mode();
        fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o022))?;
    }
    Ok(())
}
