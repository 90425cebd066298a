//! The bridge's MCP tools. They accept arguments that their schemas leave out.

use pontoon_engine::{new_id, suggest};
use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use super::sources::{self, Entry};
use super::{field, request, result, result_json, text};
use crate::App;

const RUN: &str = "llmwiki_agent_run";
const LIST: &str = "llmwiki_list_sources";
const READ: &str = "llmwiki_read";

pub const NAMES: &[&str] = &[RUN, LIST, READ];

pub fn definitions(_app: &App) -> Vec<Tool> {
    let tool = |name: &str, about: &str, schema: Value| {
        Tool::new(name, about).input_schema(schema).read_only(true)
    };
    let run = json!({
        "properties": {
            "query": {"type": "string"},
            "mode": {
                "type": "string",
                "enum": ["evidence-only", "delegated-runtime", "hybrid"],
                "description": "evidence-only returns passages and asks no model",
            },
        },
        "required": ["query"],
    });
    let read = json!({
        "properties": {
            "pageId": {"type": "string", "description": "A citation's id, or a path"},
            "sourceId": {"type": "string"},
        },
        "required": ["pageId"],
    });
    vec![
        tool(
            RUN,
            "Answer a question from all knowledge sources, with citations.",
            run,
        ),
        tool(LIST, "List the knowledge sources.", json!({})),
        tool(READ, "Read a whole page of a knowledge source.", read),
    ]
}

/// Only a call that is itself wrong is an error. A source's or a model's failure is an output.
pub async fn call(app: &App, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
    match call.name.as_str() {
        RUN => run(app, cx, &call.arguments).await,
        LIST => Ok(list(&entries(app, &call.arguments)?)),
        READ => read(app, cx, &call.arguments).await,
        name => Err(Error::invalid(format!("there is no tool `{name}`"))
            .hint(suggest(name, NAMES.iter().copied()))),
    }
}

fn output(text: String, key: &str, value: Value) -> ToolOutput {
    ToolOutput::new(text).data(Object::from_iter([(key.to_owned(), value)]))
}

async fn run(app: &App, cx: &Context, arguments: &Object) -> Result<ToolOutput> {
    let question = request::question(app, arguments)?;
    let mode = question.mode;
    let answer = app.engine.ask(cx, question).await?;
    let data = result_json(&answer, mode, &new_id(), &cx.trace_id);
    Ok(match result::failure(&answer) {
        Some(error) => output(error.to_string(), result::NAME, data).is_error(true),
        None => output(answer.text, result::NAME, data),
    })
}

/// The sources that the call brings, else the host's.
fn entries(app: &App, arguments: &Object) -> Result<Vec<Entry>> {
    Ok(
        match field(arguments, &["knowledgeSources", "knowledge_sources"]) {
            Some(list) => sources::inline(list)?
                .into_iter()
                .map(|it| Entry::new(app, it))
                .collect(),
            None => sources::known(app),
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
    output(text, "llmwiki_sources", sources::summary(entries))
}

async fn read(app: &App, cx: &Context, arguments: &Object) -> Result<ToolOutput> {
    let page_id = text(arguments, &["pageId", "page_id", "id", "path"]).ok_or_else(|| {
        Error::invalid("`pageId` is missing").hint("give a citation's id, or a path")
    })?;
    let entries = entries(app, arguments)?;
    let entry = choose(
        &entries,
        text(arguments, &["sourceId", "source_id"]),
        page_id,
    )?;
    let page_id = unprefixed(entry, page_id).unwrap_or(page_id);
    let page = match &entry.source {
        Ok(source) => {
            let read = |it: std::sync::Arc<dyn Source>, cx| async move {
                it.read(&cx, Read::new(page_id)).await
            };
            app.engine.call_source(cx, source, read).await.result
        }
        Err(reason) => Err(Error::unavailable(reason.explain(&entry.descriptor.id))),
    };
    Ok(match page {
        Ok(page) => {
            let text = page.text.clone();
            output(
                text,
                READ,
                json!({"source": entry.to_json(), "pageId": page_id, "page": page_json(page)}),
            )
        }
        Err(error) => {
            let data = json!({"tool": READ, "message": error.to_string()});
            output(error.to_string(), "llmwiki_source_error", data).is_error(true)
        }
    })
}

/// The source that is named, else the one that prefixes the page's id, else the only ready one.
fn choose<'a>(entries: &'a [Entry], named: Option<&str>, page_id: &str) -> Result<&'a Entry> {
    let ids = || entries.iter().map(|entry| entry.descriptor.id.as_str());
    if let Some(id) = named {
        let entry = entries.iter().find(|entry| entry.descriptor.id == id);
        return entry.ok_or_else(|| {
            Error::invalid(format!("there is no source `{id}`")).hint(suggest(id, ids()))
        });
    }
    let prefixing = entries
        .iter()
        .filter(|entry| unprefixed(entry, page_id).is_some());
    if let Some(entry) = prefixing.max_by_key(|entry| entry.descriptor.id.len()) {
        return Ok(entry);
    }
    match entries
        .iter()
        .filter(|entry| entry.source.is_ok())
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only),
        [] => Err(Error::invalid("no source is ready").hint(format!("{LIST} says why"))),
        _ => Err(
            Error::invalid("several sources are ready, so `sourceId` is needed")
                .hint(suggest("", ids())),
        ),
    }
}

fn unprefixed<'a>(entry: &Entry, page_id: &'a str) -> Option<&'a str> {
    page_id
        .strip_prefix(&entry.descriptor.id)?
        .strip_prefix(':')
}

/// A page in the source protocol's shape, with the fields that only its source knows. An adapter
/// that relays another server keeps the whole reply in `extra`, and that is passed on unchanged.
fn page_json(mut page: Page) -> Object {
    let extra = std::mem::take(&mut page.extra);
    if extra.contains_key("text") {
        return extra;
    }
    let mut fields: Object = json!(page).into_field();
    fields.retain(|key, value| key != "extra" && !value.is_null());
    for (key, value) in extra {
        fields.entry(key).or_insert(value);
    }
    fields
}
