//! `runtimeAdapter: deepagents-acp` as an `acp` adapter that writes the answers.
//!
//! The program comes only from variables and pontoon.toml, which no request can change.

use std::path::Path;

use anyhow::Context;
use pontoon_server::bridge::ACP_ADAPTER;
use serde_json::json;

use super::keys::PREFIX;
use crate::config::file::program;
use crate::config::{Layer, Loader};

/// Where `runtimeAdapter` has made the agent the writer, if it has.
pub(super) fn origin(loader: &Loader) -> Option<String> {
    let (writer, origin) = loader.find(&["ask", "writer"], &[Layer::Saved, Layer::Compat])?;
    (writer == ACP_ADAPTER).then_some(origin)
}

pub(super) fn apply(loader: &mut Loader) -> anyhow::Result<()> {
    let Some(origin) = origin(loader) else {
        return Ok(());
    };
    let table = format!("adapters.{ACP_ADAPTER}");
    if let Some((name, command)) = variable("COMMAND") {
        let key = format!("{table}.settings.binary");
        loader.set(Layer::Compat, &key, program(&command)?.into(), &name);
    }
    if let Some((name, args)) = variable("ARGS") {
        let args = arguments(&args)
            .with_context(|| format!("{name} must be words, or a JSON list of texts"))?;
        let key = format!("{table}.settings.args");
        loader.set(Layer::Compat, &key, args.into(), &name);
    }
    if let Some((name, _)) = variable("CWD") {
        tracing::warn!("{name} is not used: the agent writes answers in an empty folder");
    }

    let binary = loader.text(&["adapters", ACP_ADAPTER, "settings", "binary"], Layer::ALL);
    let is_npx = binary.is_none_or(|it| Path::new(&it).file_stem().is_some_and(|it| it == "npx"));
    let args: &[&str] = if is_npx { &["--yes", ACP_ADAPTER] } else { &[] };
    let timeout = loader.load()?.engine.routing.timeout;
    let usual =
        json!({"type": "acp", "timeout": timeout, "settings": {"binary": "npx", "args": args}});
    loader.set(Layer::Fallback, &table, usual, &origin);
    Ok(())
}

/// The variable's whole name and its value, unless that is blank.
fn variable(ending: &str) -> Option<(String, String)> {
    let (name, value) = super::variable(format!("{PREFIX}DEEPAGENTS_ACP_{ending}"))?;
    Some((name, value.to_str()?.trim().to_owned()))
}

fn arguments(text: &str) -> Option<Vec<String>> {
    if text.starts_with('[') {
        return serde_json::from_str(text).ok();
    }
    Some(text.split_whitespace().map(str::to_owned).collect())
}
