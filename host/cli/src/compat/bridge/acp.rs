//! `runtimeAdapter: deepagents-acp` as an `acp` adapter that writes the answers.
//!
//! The program comes only from variables and pontoon.toml, which no request can change.

use anyhow::Context;
use pontoon_server::bridge::ACP_ADAPTER;
use serde_json::json;

use super::Bridge;
use super::keys::{PREFIX, RUNTIME_ADAPTER};
use crate::compat::program;
use crate::config::{Layer, Loader};

impl Bridge {
    /// The layer that makes the agent the writer, if one does.
    pub(super) fn acp_layer(&self) -> Option<Layer> {
        let (layer, adapter) = self.values(RUNTIME_ADAPTER).next()?;
        (adapter == ACP_ADAPTER).then_some(layer)
    }

    pub(super) fn lay_acp(&self, loader: &mut Loader) -> anyhow::Result<()> {
        let Some(layer) = self.acp_layer() else {
            return Ok(());
        };
        let (origin, table) = (
            self.origin(layer, RUNTIME_ADAPTER),
            format!("adapters.{ACP_ADAPTER}"),
        );
        if let Some((name, command)) = variable("COMMAND") {
            loader.set(
                Layer::Compat,
                &format!("{table}.settings.binary"),
                program(&command)?.into(),
                &name,
            );
        }
        if let Some((name, args)) = variable("ARGS") {
            let args = arguments(&args)
                .with_context(|| format!("{name} must be words, or a JSON list of texts"))?;
            loader.set(
                Layer::Compat,
                &format!("{table}.settings.args"),
                args.into(),
                &name,
            );
        }
        if let Some((name, _)) = variable("CWD") {
            tracing::warn!("{name} is not used: the agent writes answers in an empty folder");
        }

        let settings = loader.load()?.engine;
        let binary = settings
            .adapters
            .get(ACP_ADAPTER)
            .and_then(|it| it.settings.get("binary")?.as_str());
        let is_npx = binary.is_none_or(|it| {
            std::path::Path::new(it)
                .file_stem()
                .is_some_and(|it| it == "npx")
        });
        let args: &[&str] = if is_npx { &["--yes", ACP_ADAPTER] } else { &[] };
        let usual = json!({"type": "acp", "timeout": settings.routing.timeout, "settings": {"binary": "npx", "args": args}});
        loader.set(Layer::Fallback, &table, usual, &origin);
        loader.set(layer, "ask.writer", ACP_ADAPTER.into(), &origin);
        Ok(())
    }
}

/// The variable's whole name and its value, unless that is blank.
fn variable(ending: &str) -> Option<(String, String)> {
    let name = format!("{PREFIX}DEEPAGENTS_ACP_{ending}");
    let value = std::env::var(&name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some((name, value))
}

fn arguments(text: &str) -> Option<Vec<String>> {
    if text.starts_with('[') {
        return serde_json::from_str(text).ok();
    }
    Some(text.split_whitespace().map(str::to_owned).collect())
}
