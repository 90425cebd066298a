//! The `llmwiki_*` tools of `llmwiki-agent-bridge`. They accept arguments that their schemas leave out.

mod definitions;
mod gateway;
mod source;

use pontoon_engine::{new_id, suggest};
use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use self::definitions::{CALL_TOOL, FIND_TOOLS, LIST, OF_A_SOURCE, RUN, TOOL_DETAILS};
pub use self::definitions::{NAMES, definitions};
use crate::http::App;
use crate::shared::fields::field;
use crate::shared::llmwiki::request;
use crate::shared::llmwiki::result::{self, result_json};
use crate::shared::questions;
use crate::shared::sources::listing::{self, Entry};

/// Only a call that is itself wrong is an error. A source's or a model's failure is an output.
pub async fn call(app: &App, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
    let arguments = &call.arguments;
    match call.name.as_str() {
        RUN => run(app, cx, arguments).await,
        LIST => Ok(list(&entries(app, cx, arguments)?)),
        FIND_TOOLS => gateway::search(&entries(app, cx, arguments)?, arguments),
        TOOL_DETAILS => gateway::details(&entries(app, cx, arguments)?, arguments),
        CALL_TOOL => {
            Box::pin(gateway::call(
                app,
                cx,
                &entries(app, cx, arguments)?,
                arguments,
            ))
            .await
        }
        name if OF_A_SOURCE.contains(&name) => {
            Box::pin(source::call(
                app,
                cx,
                name,
                &entries(app, cx, arguments)?,
                arguments,
            ))
            .await
        }
        name => Err(Error::invalid(format!("there is no tool `{name}`"))
            .hint(suggest(name, NAMES.iter().copied()))),
    }
}

/// A whole number from 1, cut down to `most`.
fn count(arguments: &Object, key: &str, usual: u32, most: u32) -> Result<u32> {
    let Some(given) = field(arguments, &[key]) else {
        return Ok(usual);
    };
    let number = given
        .as_u64()
        .or_else(|| given.as_str()?.parse().ok())
        .filter(|it| *it > 0);
    let number =
        number.ok_or_else(|| Error::invalid(format!("`{key}` must be a whole number from 1")))?;
    Ok(number.min(most.into()) as u32)
}

/// To an MCP client, asking for a search that a source lacks is a bad argument.
fn unasked(error: Error) -> Error {
    if error.kind == ErrorKind::Unsupported {
        Error::invalid(error)
    } else {
        error
    }
}

fn output(text: String, key: &str, value: Value) -> ToolOutput {
    ToolOutput::new(text).data(Object::from_iter([(key.to_owned(), value)]))
}

async fn run(app: &App, cx: &Context, arguments: &Object) -> Result<ToolOutput> {
    let question = request::question(app, &cx.rights, arguments)?;
    let mode = question.mode;
    let answer = questions::ask(app, cx, question).await.map_err(unasked)?;
    let data = result_json(&answer, mode, &new_id(), &cx.trace_id);
    Ok(match result::failure(&answer) {
        Some(error) => output(error.to_string(), result::NAME, data).is_error(true),
        None => output(answer.text, result::NAME, data),
    })
}

/// The sources that the call brings, else the host's.
fn entries(app: &App, cx: &Context, arguments: &Object) -> Result<Vec<Entry>> {
    Ok(
        match field(arguments, &["knowledgeSources", "knowledge_sources"]) {
            Some(list) => listing::inline(list)?
                .into_iter()
                .map(|it| Entry::new(app, &cx.rights, it))
                .collect(),
            None => listing::known(app, &cx.rights),
        },
    )
}

fn list(entries: &[Entry]) -> ToolOutput {
    let line = |entry: &Entry| match &entry.source {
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
    output(text, "llmwiki_sources", listing::summary(entries))
}
