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

/// A program's name, or its path from the current folder, which is where other tools start from.
pub fn program(written: &str) -> std::io::Result<String> {
    if Path::new(written).components().count() < 2 {
        return Ok(written.into());
    }
    Ok(std::path::absolute(written)?.display().to_string())
}
