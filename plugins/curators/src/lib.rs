//! The `curators` plugin: seven agents that keep a wiki, and a web search for them to use.
//!
//! They reach the model and the wiki through the host's callbacks alone. A model only proposes:
//! each write is worked out first, judged by the curator's rules on what it would really do, and
//! made only if it passes. See `docs/reference/curators.md`.

#![warn(missing_docs)]

mod check;
mod curator;
mod dream;
mod ingest;
mod plan;
mod purge;
mod reason;
mod research;
mod rules;
mod run;
mod text;
mod web;
mod wiki;

use pontoon_plugin_api::prelude::*;

use crate::curator::adapter;
#[cfg(fuzzing)]
pub use crate::plan::outline::fuzz::fuzz_plan;

/// The plugin: an adapter type for each curator, and `web-search`.
pub fn plugin() -> Plugin {
    Plugin::new("curators", env!("CARGO_PKG_VERSION"))
        .description("Agents that keep a wiki, within rules that code enforces")
        .adapter(adapter::<ingest::Ingest>())
        .adapter(adapter::<research::Research>())
        .adapter(adapter::<purge::Purge>())
        .adapter(adapter::<check::Check>())
        .adapter(adapter::<reason::Reason>())
        .adapter(adapter::<plan::Plan>())
        .adapter(adapter::<dream::Dream>())
        .adapter(web::adapter())
}
