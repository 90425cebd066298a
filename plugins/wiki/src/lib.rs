//! The `wiki` plugin: a folder of Markdown as a source and as tools.
//!
//! All knowledge of wikis is in [`pontoon_wiki_core`]. This crate keeps a snapshot current and
//! translates between it and the plugin API.

#![warn(missing_docs)]

mod convert;
mod live;
mod meaning;
mod read_log;
mod settings;
mod shelf;
mod source;
mod tools;
mod watch;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;

use crate::live::Live;
use crate::meaning::Meaning;
use crate::settings::Settings;
use crate::shelf::{Library, Shelf};
use crate::source::WikiSource;
use crate::tools::{ToolSettings, WikiTools};

/// The plugin: the adapter type `wiki`, and `wiki-tools`, whose one instance serves every wiki.
pub fn plugin() -> Plugin {
    let library = Arc::<Library>::default();
    let shelves = library.clone();
    let wiki = AdapterType::new("wiki", move |settings, setup| {
        open(shelves.clone(), settings, setup)
    });
    let tools = AdapterType::new("wiki-tools", move |settings: ToolSettings, setup: Setup| {
        let tools = WikiTools::new(setup.name, library.clone(), settings);
        std::future::ready(Ok(Adapter::new().tools(Arc::new(tools))))
    });
    Plugin::new("wiki", env!("CARGO_PKG_VERSION"))
        .description("Searches, reads and edits folders of Markdown")
        .adapter(wiki.description("A folder of Markdown"))
        .adapter(tools.description("Tools for all the wikis"))
}

async fn open(library: Arc<Library>, settings: Settings, setup: Setup) -> Result<Adapter> {
    if settings.path.as_os_str().is_empty() {
        return Err(Error::invalid("`path` is empty").hint("give a folder of Markdown files"));
    }
    let (drafts, embedders, serving) = (settings.drafts, settings.embedders, setup.serving);
    let (name, host) = (setup.name.clone(), setup.host.clone());
    let private_to_models = settings.private_to_models;
    let live = live::blocking(move || {
        Live::open(
            &setup.base_dir.join(&settings.path),
            settings.options(&setup),
            &setup,
        )
    })
    .await?;
    let shelf = Arc::new(Shelf {
        meaning: Some(Meaning::new(
            &name,
            live.clone(),
            host.clone(),
            embedders,
            private_to_models,
            serving,
        )),
        name,
        live,
        drafts,
        private_to_models,
        reads: Default::default(),
        host,
    });
    library.add(&shelf);
    Ok(Adapter::new().source(Arc::new(WikiSource { shelf, serving })))
}
