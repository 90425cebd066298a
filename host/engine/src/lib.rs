//! Loads plugins, routes calls to their adapters, and answers questions.
//!
//! The engine knows no vendor, wiki format or wire protocol. It is a part of the `pontoon` binary,
//! not a library with a promise: that is `pontoon-plugin-api`.

pub mod access;
pub mod agents;
pub mod ask;
mod callbacks;
mod catalog;
mod dispatch;
mod embed;
mod engine;
mod instances;
pub mod metrics;
pub mod plugins;
mod probe;
pub mod router;
pub mod runs;
mod runtimes;
pub mod secrets;
pub mod settings;
mod sources;
mod stamp;
pub mod store;
pub mod tokens;
mod tools;
pub mod usage;
pub mod workspace;

use pontoon_plugin_api::pipe::lock;

pub use catalog::{Catalog, Instance, Kind, Problem};
pub use engine::{Caller, Engine, Environment, Hosting, Work, new_id};
pub use settings::Settings;
pub use sources::SourceRef;
pub use tools::{ClientNotice, OfferedPrompt, OfferedTool, ToolGroup, ToolPolicy, Toolbox};

/// The nearest of `known` to a misspelt `name`, if any is near enough to be what was meant.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known
        .into_iter()
        .map(|known| (strsim::jaro_winkler(name, known), known));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, it)| it)
}

/// What to suggest for a name that is not among `known`.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if known.is_empty() => "there are none".into(),
        None => format!("choose from {}", known.join(", ")),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
