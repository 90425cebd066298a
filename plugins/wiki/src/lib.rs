//! The `wiki` plugin: a folder of Markdown as a source.
//!
//! All knowledge of wikis is in [`pontoon_wiki_core`]. This crate keeps a snapshot current and
//! translates between it and the plugin API.

#![warn(missing_docs)]

mod convert;
mod live;
mod settings;
mod source;
mod watch;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

use crate::live::Live;
use crate::settings::Settings;
use crate::source::WikiSource;

/// The plugin, with its one adapter type, `wiki`.
pub fn plugin() -> Plugin {
    let wiki = AdapterType::new("wiki", open).description("A folder of Markdown");
    Plugin::new("wiki", env!("CARGO_PKG_VERSION"))
        .description("Searches and reads folders of Markdown")
        .adapter(wiki)
}

async fn open(settings: Settings, setup: Setup) -> Result<Adapter> {
    if settings.path.as_os_str().is_empty() {
        return Err(Error::invalid("`path` is empty").hint("give a folder of Markdown files"));
    }
    let (drafts, serving) = (settings.drafts, setup.serving);
    let live = live::blocking(move || {
        Live::open(
            &setup.base_dir.join(&settings.path),
            settings.options(&setup),
            &setup,
        )
    })
    .await?;
    Ok(Adapter::new().source(Arc::new(WikiSource {
        live,
        drafts,
        serving,
    })))
}
