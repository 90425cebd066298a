//! The wiki's tools as types, shared by the plugin that serves them, the curators and the CLI, and
//! the loop in which a model calls them.
//!
//! A struct of arguments is the tool's schema, its parser and, where it derives [`clap::Args`], its
//! flags. Its doc comments are sent to every MCP client, so remarks for readers of the code are
//! plain comments, and help for the command line is in `#[arg(help)]`.

/// Declares each tool: its name, its effect, its arguments and its result.
#[macro_export]
macro_rules! tools {
    ($($name:literal, $effect:ident: $arguments:ty => $output:ty $(, unlisted $unlisted:expr)?;)*) => {$(
        impl pontoon_plugin_api::TypedTool for $arguments {
            const NAME: &str = $name;
            const EFFECT: pontoon_plugin_api::Effect = pontoon_plugin_api::Effect::$effect;
            $(const UNLISTED: &[&str] = &$unlisted;)?
            type Output = $output;
        }
    )*};
}

mod call;
mod edits;
mod files;
mod graph;
mod pages;
mod preview;
mod query;
pub mod text;
pub mod tool_loop;
pub mod work;

pub use call::*;
pub use edits::*;
pub use files::*;
pub use graph::*;
pub use pages::*;
pub use pontoon_wiki_core::Level;
pub use pontoon_wiki_core::edit::{Code, EditError, HistoryEntry};
pub use pontoon_wiki_core::network::{EdgeInfo, Metrics, NodeInfo, PageUse, Subgraph};
pub use preview::*;
pub use query::*;
