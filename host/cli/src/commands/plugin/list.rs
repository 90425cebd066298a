use std::process::ExitCode;

use console::style;
use pontoon_engine::plugins::{PluginStatus, State};
use serde::Serialize;
use serde_json::json;

use crate::config::{Config, Loader};
use crate::{host, terminal};

pub async fn run(loader: &Loader, json: bool) -> anyhow::Result<ExitCode> {
    let plugins = statuses(loader, &loader.load()?).await;
    if json {
        terminal::json(&json!({"plugins": plugins}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let headings = ["name", "version", "form", "state", "adapters"];
    terminal::table(headings, plugins.iter().map(row));
    for plugin in &plugins {
        if let Some(error) = &plugin.last_error {
            let file = plugin
                .path
                .as_ref()
                .map_or(plugin.name.clone(), |path| path.display().to_string());
            terminal::line(format_args!(
                "\n{}\n  {}",
                style(file).bold(),
                terminal::harmless(error)
            ));
        }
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

fn row(plugin: &PluginStatus) -> [String; 5] {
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
        state.to_string(),
        plugin.adapters.join(", "),
    ]
}

fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().replace('_', " ")
}
