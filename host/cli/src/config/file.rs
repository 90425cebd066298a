//! Reads a settings file, however it was saved.

use std::path::Path;

use anyhow::{Context, anyhow};
use pontoon_engine::settings;
use serde_json::Value;

pub fn read_text(path: &Path) -> anyhow::Result<String> {
    settings::read_text(path).with_context(|| format!("{} cannot be read", path.display()))
}

pub fn read_toml(path: &Path) -> anyhow::Result<Value> {
    settings::parse_toml(&read_text(path)?).map_err(|error| anyhow!("{}, {error}", path.display()))
}
