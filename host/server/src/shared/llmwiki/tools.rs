//! The `llmwiki_*` tools that work on one source. The bridge and the source protocol each spell
//! their arguments and results in a way of their own.

use pontoon_plugin_api::{Description, Direction, SearchMode};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SourceTool {
    Context,
    Search,
    Read,
    Graph,
    Neighbors,
    Refs,
    Bundle,
}

impl SourceTool {
    pub const ALL: [Self; 7] = [
        Self::Context,
        Self::Search,
        Self::Read,
        Self::Graph,
        Self::Neighbors,
        Self::Refs,
        Self::Bundle,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Context => "llmwiki_context",
            Self::Search => "llmwiki_search",
            Self::Read => "llmwiki_read",
            Self::Graph => "llmwiki_graph",
            Self::Neighbors => "llmwiki_graph_neighbors",
            Self::Refs => "llmwiki_source_refs",
            Self::Bundle => "llmwiki_source_bundle",
        }
    }
}

// Unlike the plugin API's enums, these two refuse a value that they do not know.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ModeArgument {
    Lexical,
    Literal,
    Vector,
    Hybrid,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DirectionArgument {
    #[default]
    Both,
    In,
    Out,
}

impl From<ModeArgument> for SearchMode {
    fn from(mode: ModeArgument) -> Self {
        match mode {
            ModeArgument::Lexical => Self::Lexical,
            ModeArgument::Literal => Self::Literal,
            ModeArgument::Vector => Self::Vector,
            ModeArgument::Hybrid => Self::Hybrid,
        }
    }
}

impl From<DirectionArgument> for Direction {
    fn from(direction: DirectionArgument) -> Self {
        match direction {
            DirectionArgument::Both => Self::Both,
            DirectionArgument::In => Self::In,
            DirectionArgument::Out => Self::Out,
        }
    }
}

/// The names by which clients learn how a source can be searched.
pub(crate) fn search_capabilities(about: &Description) -> Vec<String> {
    let mut modes = about.modes.clone();
    modes.retain(|it| *it != SearchMode::Unknown);
    let mut names = Vec::from_iter((!modes.is_empty()).then(|| "llmwiki_retrieval_v1".to_owned()));
    names.extend(
        about
            .variants
            .then(|| "llmwiki_agent_guided_lexical_v1".into()),
    );
    names.extend(
        modes
            .iter()
            .map(|it| format!("llmwiki_search_mode_{}", it.name())),
    );
    names
}
