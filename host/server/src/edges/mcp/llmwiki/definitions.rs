//! What the tools are called, what they take, and which are listed.

use pontoon_plugin_api::{IntoField, Object, Tool};
use serde_json::{Value, json};

use super::{gateway, source};
use crate::http::App;
use crate::http::settings::ToolExposure;
use crate::shared::arguments::{add_properties, input_schema};
use crate::shared::llmwiki::request::RunRequest;
use crate::shared::llmwiki::tools::SourceTool;
use crate::shared::saved::tool_exposure;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BridgeTool {
    Run,
    List,
    Source(SourceTool),
    FindTools,
    ToolDetails,
    CallTool,
}

/// The bridge has references only as a part of the bundle.
pub(super) fn source_tools() -> impl Iterator<Item = SourceTool> {
    SourceTool::ALL
        .into_iter()
        .filter(|it| *it != SourceTool::Refs)
}

impl BridgeTool {
    const GATEWAY: [Self; 3] = [Self::FindTools, Self::ToolDetails, Self::CallTool];

    pub fn all() -> impl Iterator<Item = Self> {
        let own = [Self::Run, Self::List].into_iter();
        own.chain(source_tools().map(Self::Source))
            .chain(Self::GATEWAY)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "llmwiki_agent_run",
            Self::List => "llmwiki_list_sources",
            Self::Source(tool) => tool.name(),
            Self::FindTools => "llmwiki_gateway_search_tools",
            Self::ToolDetails => "llmwiki_gateway_get_tool_details",
            Self::CallTool => "llmwiki_gateway_call_tool",
        }
    }

    /// It has no `sourceId` yet, which the gateway fills in itself.
    pub(super) fn define(self) -> Tool {
        let (description, schema) = match self {
            Self::Run => (
                "Answer a question from all knowledge sources, with citations.",
                run_schema().into_field(),
            ),
            Self::List => ("List the knowledge sources.", Object::new()),
            Self::Source(tool) => source::define(tool),
            Self::FindTools => (
                "Find the tools that the knowledge sources offer.",
                input_schema::<gateway::FindArguments>(),
            ),
            Self::ToolDetails => (
                "Get the arguments of a source's tool.",
                input_schema::<gateway::ToolName>(),
            ),
            Self::CallTool => (
                "Call a source's tool.",
                input_schema::<gateway::CallArguments>(),
            ),
        };
        Tool::new(self.name(), description)
            .input_schema(schema)
            .read_only(true)
    }
}

/// The tool takes a whole [`RunRequest`], but shows only what a model has use for.
fn run_schema() -> Value {
    let all = &input_schema::<RunRequest>()["properties"];
    let shown = ["query", "mode", "retrieval", "graphContext"].map(|key| (key, all[key].clone()));
    let mut shown = Value::from_iter(shown);
    shown["where"] = json!({"type": "object", "description": "Only pages with these fields"});
    json!({"properties": shown, "required": ["query"]})
}

pub(crate) fn definitions(app: &App) -> Vec<Tool> {
    use BridgeTool::{List, Run, Source};
    let exposure = tool_exposure(app);
    let define = |tool: BridgeTool| {
        let is_listed = match exposure {
            ToolExposure::Minimal => matches!(tool, Run | List | Source(SourceTool::Read)),
            ToolExposure::Direct => !BridgeTool::GATEWAY.contains(&tool),
            ToolExposure::Gateway => BridgeTool::GATEWAY.contains(&tool),
            ToolExposure::Both => true,
        };
        let mut defined = tool.define().unlisted(!is_listed);
        if let Source(_) = tool {
            add_properties::<source::SourceChoice>(&mut defined.input_schema);
        } else if tool == Run
            && exposure == ToolExposure::Minimal
            && let Some(Value::Object(properties)) = defined.input_schema.get_mut("properties")
        {
            properties.retain(|key, _| key == "query" || key == "mode");
        }
        defined
    };
    BridgeTool::all().map(define).collect()
}
