use std::path::PathBuf;

use anyhow::Context;
use etcetera::BaseStrategy;

/// Where Pontoon keeps things: the XDG folders, or their like under `%APPDATA%` on Windows.
#[derive(Clone)]
pub struct Folders {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
}

impl Folders {
    pub fn find() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy().context("there is no home folder; set HOME")?;
        Ok(Self {
            config: base.config_dir().join("pontoon"),
            data: base.data_dir().join("pontoon"),
            cache: base.cache_dir().join("pontoon"),
        })
    }

    /// The folder that plugins are loaded from without being asked for.
    pub fn plugins(&self) -> PathBuf {
        self.config.join("plugins")
    }
}
