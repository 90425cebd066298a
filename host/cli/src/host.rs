//! Puts the engine together. This is the only place that names the bundled plugins.

use anyhow::Context;
use pontoon_engine::access::OPERATOR;
use pontoon_engine::plugins::ServerFolder;
use pontoon_engine::{Caller, Engine, Environment, Hosting, suggest};
use pontoon_plugin_api::{Plugin, Rights};

use crate::config::{Config, Loader, wikis};

pub fn bundled() -> Vec<Plugin> {
    vec![
        pontoon_anthropic::plugin(),
        pontoon_cli_agents::plugin(),
        pontoon_curators::plugin(),
        pontoon_mcp::plugin(),
        pontoon_openai::plugin(),
        pontoon_remote::plugin(),
        pontoon_wiki::plugin(),
    ]
}

pub fn bundled_named(name: &str) -> anyhow::Result<Plugin> {
    let bundled = bundled();
    let names = bundled.iter().map(|plugin| plugin.manifest().name.as_str());
    let named = bundled
        .iter()
        .find(|plugin| plugin.manifest().name == name)
        .cloned();
    named.with_context(|| {
        format!(
            "no bundled plugin is called `{name}`; {}",
            suggest(name, names)
        )
    })
}

/// Agents inherit the environment, but not the variables that open the host's own store and server.
pub fn withhold_secrets(config: &Config) {
    let url = config.engine.store.shared_url();
    let own = url.into_iter().chain(&config.server.token);
    // The database's driver reads this one by itself.
    let implied = url.map(|_| "PGPASSWORD");
    let names = own.flat_map(|it| it.variables()).chain(implied);
    names.for_each(pontoon_cli_agents::withhold_variable);
}

pub fn environment(loader: &Loader, serving: bool) -> Environment {
    Environment {
        bundled: bundled(),
        base_dir: loader.base_dir().to_owned(),
        data_dir: loader.folders.data.clone(),
        cache_dir: loader.folders.cache.clone(),
        serving,
        helper: std::env::current_exe().unwrap_or_else(|_| "pontoon".into()),
        reserved_tools: pontoon_server::reserved_tools(),
    }
}

pub fn hosting(loader: &Loader, serving: bool) -> Hosting {
    Hosting {
        environment: environment(loader, serving),
        wrap_server: Some(wrap_server),
        defers_plugins: !serving,
        settings_paths: vec![loader.folders.config.clone(), loader.file.clone()],
    }
}

fn wrap_server(server: ServerFolder) -> pontoon_plugin_api::Result<Plugin> {
    let folder = pontoon_mcp::Folder {
        path: server.path,
        fingerprint: server.fingerprint,
        confiner: server.confiner,
    };
    pontoon_mcp::folder_plugin(&server.name, folder, server.settings, &server.cache_dir)
}

/// Starts every plugin, for a command that reports on them.
pub async fn start_all(loader: &Loader, config: &Config) -> Engine {
    let hosting = Hosting {
        defers_plugins: false,
        ..hosting(loader, false)
    };
    Engine::start(config.engine.clone(), hosting).await
}

pub async fn start(loader: &Loader, config: &Config, serving: bool) -> Engine {
    let mut settings = config.engine.clone();
    if !serving {
        wikis::wait_for_documents(&mut settings);
    }
    Engine::start(settings, hosting(loader, serving)).await
}

/// Starts an engine for one piece of work, and shuts it down however that ends.
pub async fn with_engine<T>(
    loader: &Loader,
    config: &Config,
    work: impl AsyncFnOnce(&Engine) -> T,
) -> T {
    let engine = start(loader, config, false).await;
    let outcome = work(&engine).await;
    engine.shutdown().await;
    outcome
}

/// The settings for work on the store alone, which needs no adapter started.
pub fn without_adapters(loader: &Loader) -> anyhow::Result<Config> {
    let mut config = loader.load()?;
    config.engine.plugin_dirs.clear();
    config.engine.adapters.clear();
    Ok(config)
}

/// The person who started this process, on its command line or its standard input.
pub fn owner(actor: &str, write: bool) -> Caller {
    let rights = Rights::new().write(write).drafts(true).agents(true);
    Caller {
        name: OPERATOR.into(),
        actor: actor.into(),
        rights,
    }
}
