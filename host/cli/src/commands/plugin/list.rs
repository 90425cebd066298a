use std::process::ExitCode;

use console::style;
use pontoon_engine::plugins::{PluginStatus, State, Trust};
use serde::Serialize;
use serde_json::json;

use super::approve;
use crate::config::{Config, Loader};
use crate::{host, terminal};

pub async fn run(loader: &Loader, json: bool) -> anyhow::Result<ExitCode> {
    let plugins = statuses(loader, &loader.load()?).await;
    let waiting = approve::waiting_in(&loader.install_folder());
    let waiting: Vec<_> = waiting.into_iter().map(|it| it.name).collect();
    if json {
        let mut listed = json!(plugins);
        for (at, plugin) in plugins.iter().enumerate() {
            listed[at]["grants"] = json!(plugin.grants);
        }
        terminal::json(&json!({"plugins": listed, "waiting": waiting}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let headings = ["name", "version", "form", "sandbox", "state", "adapters"];
    terminal::table(headings, plugins.iter().map(row));
    for plugin in &plugins {
        for error in plugin
            .last_error
            .iter()
            .cloned()
            .chain(plugin.refusals.advice())
        {
            let file = plugin
                .path
                .as_ref()
                .map_or(plugin.name.clone(), |path| path.display().to_string());
            terminal::line(format_args!(
                "\n{}\n  {}",
                style(file).bold(),
                terminal::harmless(&error)
            ));
        }
    }
    for name in waiting {
        terminal::line(terminal::harmless(&format!(
            "\nA version of `{name}` waits for `pontoon plugin approve {name}`"
        )));
    }
    Ok(ExitCode::SUCCESS)
}

/// Starts the plugins, to see what each says of itself. An MCP server is not started.
pub async fn statuses(loader: &Loader, config: &Config) -> Vec<PluginStatus> {
    let engine = host::start_all(loader, config).await;
    let plugins = engine.catalog().plugins.clone();
    engine.shutdown().await;
    plugins
}

fn row(plugin: &PluginStatus) -> [String; 6] {
    let state = match (style(word(plugin.state)), plugin.state) {
        (state, State::Ready) => state.green(),
        (state, State::Failed | State::Parked) => state.red(),
        (state, _) => state.yellow(),
    };
    let text = |text: &str| terminal::harmless(text).into_owned();
    [
        text(&plugin.name),
        text(&plugin.version),
        word(plugin.form),
        match plugin.sandbox {
            Some(Trust::Unconfined) => style(word(plugin.sandbox)).yellow().to_string(),
            other => word(other),
        },
        state.to_string(),
        plugin.adapters.join(", "),
    ]
}

fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().replace('_', " ")
}
