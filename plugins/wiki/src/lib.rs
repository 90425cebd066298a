//! The `wiki` plugin: a folder of Markdown as a source and as tools.
//!
//! All knowledge of wikis is in [`pontoon_wiki_core`]. This crate keeps a snapshot current and
//! translates between it and the plugin API.

#![warn(missing_docs)]

mod convert;
mod documents;
mod read_log;
mod registry;
mod semantic;
mod settings;
mod source;
mod tools;
mod watch;
mod watched;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use pontoon_wiki_api::work::blocking;

use crate::registry::{OpenWiki, WikiRegistry};
use crate::semantic::SemanticSearch;
use crate::settings::Settings;
use crate::source::WikiSource;
use crate::tools::{ToolSettings, WikiTools};
use crate::watched::WatchedWiki;

/// The plugin: the adapter type `wiki`, and `wiki-tools`, whose one instance serves every wiki.
pub fn plugin() -> Plugin {
    let registry = Arc::<WikiRegistry>::default();
    let open_wikis = registry.clone();
    let wiki = AdapterType::new("wiki", move |settings, setup| {
        open(open_wikis.clone(), settings, setup)
    });
    let tools = AdapterType::new("wiki-tools", move |settings: ToolSettings, setup: Setup| {
        let tools = WikiTools::new(setup.name, registry.clone(), settings);
        std::future::ready(Ok(Adapter::new().tools(Arc::new(tools))))
    });
    Plugin::new("wiki", env!("CARGO_PKG_VERSION"))
        .description("Searches, reads and edits folders of Markdown")
        .adapter(wiki.description("A folder of Markdown"))
        .adapter(tools.description("Tools for all the wikis"))
}

async fn open(registry: Arc<WikiRegistry>, settings: Settings, setup: Setup) -> Result<Adapter> {
    if settings.path.as_os_str().is_empty() {
        return Err(Error::invalid("`path` is empty").hint("give a folder of Markdown files"));
    }
    let (path, options) = (
        resolve_path(&setup.base_dir, &settings.path),
        settings.options(&setup),
    );
    let (own, serving) = (setup.clone(), setup.serving);
    let watched = blocking(move || WatchedWiki::open(&path, options, &own)).await?;
    let open_wiki = Arc::new(OpenWiki {
        semantic: Some(SemanticSearch::new(watched.clone(), &settings, &setup)),
        name: setup.name,
        watched,
        drafts: settings.drafts,
        private_to_models: settings.private_to_models,
        reads: Default::default(),
        host: setup.host,
    });
    registry.add(&open_wiki);
    Ok(Adapter::new().source(Arc::new(WikiSource { open_wiki, serving })))
}
