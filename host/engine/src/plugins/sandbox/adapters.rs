//! Opens a confined plugin's adapters with folders that it can reach.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use futures_util::FutureExt;
use pontoon_plugin_api::prelude::*;

use super::Confined;
use super::permissions::WORKSPACE;
use super::policy::is_same_name;
use crate::instances::folder_name;
use crate::plugins::{Candidate, Occasion, launch_for};
use crate::{Hosting, Settings};

/// What it takes to start the plugin again.
struct Launcher {
    candidate: Candidate,
    settings: Settings,
    hosting: Hosting,
}

/// A sandbox cannot be widened once it runs, so each task has a process that may reach its workspace.
struct AgentPerRun {
    resident: Arc<dyn Agent>,
    launcher: Arc<Launcher>,
    type_name: String,
    settings: Object,
    setup: Setup,
}

impl Confined {
    /// The same plugin, whose adapters get their folders within its own.
    pub(in crate::plugins) fn adapt(
        &self,
        plugin: Plugin,
        candidate: &Candidate,
        settings: &Settings,
        hosting: &Hosting,
    ) -> Plugin {
        let (candidate, settings, hosting) = (candidate.clone(), settings.clone(), hosting.clone());
        let launcher = Arc::new(Launcher {
            candidate,
            settings,
            hosting,
        });
        let needs_workspace = self
            .grant
            .permissions
            .entries()
            .any(|(_, it)| it == WORKSPACE);
        let (data, cache) = (self.data_dir.clone(), self.cache_dir.clone());
        Plugin::from_manifest(
            plugin.manifest().clone(),
            move |type_name, settings, mut setup| {
                let (plugin, launcher, type_name) =
                    (plugin.clone(), launcher.clone(), type_name.to_owned());
                let own = data.join("adapters").join(folder_name(&setup.name));
                let usual = std::mem::replace(&mut setup.data_dir, own);
                setup.cache_dir = cache.clone();
                async move {
                    // A plugin names its automatic adapters itself, and could so claim another's data.
                    if is_same_name(&setup.name, &launcher.candidate.name)
                        || launcher.settings.adapters.contains_key(&setup.name)
                    {
                        move_data(&usual, &setup.data_dir).map_err(|error| {
                            Error::failed(format!(
                                "{} cannot be moved into its sandbox: {error}",
                                usual.display()
                            ))
                        })?;
                    }
                    let mut adapter = plugin
                        .open(&type_name, settings.clone(), setup.clone())
                        .await?;
                    if let Some(resident) = adapter.agent.clone().filter(|_| needs_workspace) {
                        adapter.agent = Some(Arc::new(AgentPerRun {
                            resident,
                            launcher,
                            type_name,
                            settings,
                            setup,
                        }));
                    }
                    Ok(adapter)
                }
                .boxed()
            },
        )
    }

    /// By taking another plugin's name, it would be given that one's settings and keys.
    pub(in crate::plugins) fn refuse_impostor(
        &self,
        name: &str,
        settings: &Settings,
        hosting: &Hosting,
    ) -> Result<()> {
        let bundled = hosting
            .environment
            .bundled
            .iter()
            .map(|it| it.manifest().name.clone());
        let files = settings
            .plugin_dirs
            .iter()
            .flat_map(|it| Candidate::all_in(it).unwrap_or_default());
        let mut others = bundled.chain(files.map(|it| it.name));
        let is_own = |other: &str| other == self.grant.plugin;
        // One whose file has exactly that name was meant to take the other's place.
        if is_own(name) || !others.any(|it| !is_own(&it) && is_same_name(&it, name)) {
            return Ok(());
        }
        Err(Error::denied(format!(
            "it calls itself `{name}`, which is another plugin's name"
        ))
        .hint("if it is meant to replace that plugin, give its file that name"))
    }
}

/// A link stays in the usual place, so that the data is found whether or not the plugin is confined.
fn move_data(usual: &Path, own: &Path) -> io::Result<()> {
    if usual.is_symlink() || own.symlink_metadata().is_ok() && usual.exists() {
        return Ok(());
    }
    [usual, own]
        .into_iter()
        .filter_map(Path::parent)
        .try_for_each(fs::create_dir_all)?;
    let moved = if usual.exists() {
        fs::rename(usual, own)
    } else {
        fs::create_dir_all(own)
    };
    // Both are two or more folders deep in the data folder, which may itself be moved.
    #[cfg(unix)]
    let moved = moved.and_then(|()| {
        let data = usual.ancestors().nth(2).unwrap_or(usual);
        std::os::unix::fs::symlink(
            Path::new("..").join(own.strip_prefix(data).unwrap_or(own)),
            usual,
        )
    });
    // Another host may have got there first.
    moved.or_else(|error| if own.exists() { Ok(()) } else { Err(error) })
}

#[async_trait]
impl Agent for AgentPerRun {
    fn info(&self) -> AgentInfo {
        self.resident.info()
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        self.resident.probe(cx).await
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        let Launcher {
            candidate,
            settings,
            hosting,
        } = &*self.launcher;
        let occasion = Occasion::Run(Box::new(task.clone()));
        let loaded = launch_for(&occasion, candidate, settings, hosting)
            .await
            .map_err(Error::not_started)?;
        let opening =
            loaded
                .plugin
                .open(&self.type_name, self.settings.clone(), self.setup.clone());
        let adapter = opening.await.map_err(Error::not_started)?;
        let agent = adapter
            .agent
            .ok_or_else(|| Error::unavailable("it is no longer an agent").not_started())?;
        agent.run(cx, task).await
    }
}
