//! The `llmwiki_*` tools of `llmwiki-agent-bridge`. They accept arguments that their schemas leave out.

mod definitions;
mod gateway;
mod source;

use pontoon_engine::ask::Answer;
use pontoon_engine::new_id;
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

pub(super) use self::definitions::{BridgeTool, definitions};
use crate::http::App;
use crate::shared::arguments::{Arguments, Origin};
use crate::shared::fields::field;
use crate::shared::llmwiki::request;
use crate::shared::llmwiki::result::{self, result_json};
use crate::shared::questions;
use crate::shared::sources::listing::{self, SourceEntry};

/// The keys of a query's `filter`, which `llmwiki_agent_run` takes beside the bridge's arguments.
const FILTERS: [&str; 6] = [
    "where",
    "folder",
    "tags",
    "modified_since",
    "modified_before",
    "open_tasks",
];

/// A call, with the sources that it may use.
struct ToolRequest<'a> {
    app: &'a App,
    cx: &'a Context,
    entries: Vec<SourceEntry>,
    arguments: Arguments,
}

impl<'a> ToolRequest<'a> {
    /// With the sources that the call brings, else the host's.
    fn new(app: &'a App, cx: &'a Context, values: Object) -> Result<Self> {
        let entry = |descriptor| SourceEntry::new(app, &cx.rights, descriptor);
        let entries = match field(&values, &["knowledgeSources", "knowledge_sources"]) {
            Some(list) => listing::inline(list)?.into_iter().map(entry).collect(),
            None => listing::known(app, &cx.rights),
        };
        let origin = Origin::BridgeTool;
        let arguments = Arguments { values, origin };
        Ok(Self {
            app,
            cx,
            entries,
            arguments,
        })
    }
}

/// Only a call that is itself wrong is an error. A source's or a model's failure is an output.
pub(super) async fn call(
    app: &App,
    cx: &Context,
    tool: BridgeTool,
    values: Object,
    is_on_pipe: bool,
) -> Result<ToolOutput> {
    let request = |values| ToolRequest::new(app, cx, values);
    match tool {
        BridgeTool::Run => run(app, cx, &values, is_on_pipe).await,
        BridgeTool::List => Ok(list(&request(values)?.entries)),
        BridgeTool::Source(tool) => Box::pin(source::call(&request(values)?, tool)).await,
        BridgeTool::FindTools => gateway::search(&request(values)?),
        BridgeTool::ToolDetails => gateway::details(&request(values)?),
        BridgeTool::CallTool => Box::pin(gateway::call(request(values)?)).await,
    }
}

/// To an MCP client, asking for a search that a source lacks is a bad argument.
fn ask_error(error: Error) -> Error {
    if error.kind == ErrorKind::Unsupported {
        Error::invalid(error)
    } else {
        error
    }
}

/// Many clients show their model only the text, so without one of its own that is the data again.
fn output(text: Option<String>, key: &str, value: Value) -> ToolOutput {
    let text = text.unwrap_or_else(|| value.to_string());
    ToolOutput::new(text).data(Object::from_iter([(key.to_owned(), value)]))
}

async fn run(app: &App, cx: &Context, arguments: &Object, is_on_pipe: bool) -> Result<ToolOutput> {
    let mut question = request::read(app, &cx.rights, arguments).map_err(Error::invalid)?;
    question.filter = arguments.clone();
    question
        .filter
        .retain(|key, value| FILTERS.contains(&key.as_str()) && !value.is_null());
    let mode = question.mode;
    let answer = questions::ask(app, cx, question).await.map_err(ask_error)?;
    if is_on_pipe && arguments.get("full") != Some(&Value::Bool(true)) {
        return Ok(brief(&answer));
    }
    let data = result_json(&answer, mode, &new_id(), &cx.trace_id);
    Ok(match result::failure(&answer) {
        Some(error) => output(Some(error.to_string()), result::NAME, data).is_error(true),
        None => {
            let cut = answer.writing.and_then(|it| it.cut_notice());
            let notice = cut
                .map(|it| format!("\n\nWarning: {it}."))
                .unwrap_or_default();
            output(Some(answer.text + &notice), result::NAME, data)
        }
    })
}

/// Some clients show their model the text, and some the data, so both hold the same: the answer,
/// where each page that it cites is, and what went wrong.
fn brief(answer: &Answer) -> ToolOutput {
    let failure = result::failure(answer);
    let mut text = failure.map_or_else(|| answer.text.clone(), Error::to_string);
    let numbered = (1..).zip(&answer.citations);
    let cited =
        numbered.filter(|(number, _)| answer.text.contains(&format!("(#citation-{number})")));
    let pages: Vec<_> = cited
        .map(|(number, it)| format!("[{number}] {} ({})", it.id, it.location()))
        .collect();
    if !pages.is_empty() {
        text += &format!("\n\nPages, by id:\n{}", pages.join("\n"));
    }
    for warning in answer.warnings() {
        text += &format!("\n\nWarning: {warning}.");
    }
    let data = json!({"answer": text});
    output(Some(text), result::NAME, data).is_error(failure.is_some())
}

fn list(entries: &[SourceEntry]) -> ToolOutput {
    let line = |entry: &SourceEntry| match &entry.source {
        Ok(source) if source.name == source.id => format!("- {}", source.id),
        Ok(source) => format!("- {}: {}", source.id, source.name),
        Err(reason) => format!("- {}", reason.explain(&entry.descriptor.id)),
    };
    let lines: Vec<_> = entries.iter().map(line).collect();
    let text = if lines.is_empty() {
        "There are no sources.".into()
    } else {
        lines.join("\n")
    };
    let data = json!(listing::summary(entries));
    output(Some(text), "llmwiki_sources", data)
}
