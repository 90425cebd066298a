//! The tools that read a wiki as a graph, and those that edit it. A result is JSON, and so is a failure.

mod diff;
pub(super) mod files;
mod overlay;
pub(super) mod paging;
mod preview;
pub(super) mod reads;
pub(super) mod writes;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::tool_loop::given;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_api::{self as api, CallOptions, Code, Failure, Format, Outcome, WikiResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

use pontoon_wiki_core::network::{UsageEvent, UsageLog};
use serde_json::{Value, json};

use self::files::Files;
pub(super) use self::overlay::Overlays;
use self::paging::Paging;
use super::definitions::{Definition, GraphHandler};
use super::{View, WikiTools};
use crate::registry::{OpenWiki, names_of};

const FILES_NAMED: usize = 20;

impl WikiTools {
    pub(super) async fn graph(
        &self,
        cx: &Context,
        definition: &Definition,
        handler: &'static GraphHandler,
        call: &ToolCall,
        options: &CallOptions,
    ) -> Result<Vec<WikiResult<Value>>> {
        let tool = &definition.tool;
        let named = options.wiki.as_deref().filter(|it| !it.is_empty());
        let refusal = |failure| {
            let (name, outcome) = (named.map(str::to_owned), Outcome::Error(failure));
            Ok(vec![WikiResult { name, outcome }])
        };
        let usual = self.settings.default_wiki.as_deref();
        let usual = usual.filter(|name| cx.rights.reaches(name));
        let open_wikis = match self.registry.choose(cx, named.or(usual)) {
            Ok(several) if several.len() > 1 && (!tool.read_only || tool.callbacks_only) => {
                let names = names_of(&several, ", ");
                let message = format!("several wikis are open; choose one to edit: {names}");
                return refusal(Failure::invalid(message));
            }
            Ok(open_wikis) => open_wikis,
            Err(error) => return refusal(Failure::new(Code::WikiRootNotFound, error)),
        };
        if tool.needs_write && !cx.rights.write {
            return Err(
                Error::denied(format!("`{}` needs the right to write", tool.name))
                    .hint("start Pontoon with --write"),
            );
        }
        if let Err(error) = definition.check(cx, call) {
            return refusal(Failure::invalid(error));
        }
        let is_text = options.format != Some(Format::Json);
        let paging = Paging {
            offset: options.offset,
            chars: is_text.then(|| self.settings.reply_chars / open_wikis.len()),
        };
        let mut results = Vec::new();
        for open_wiki in &open_wikis {
            let own = call.clone();
            let result = match handler {
                GraphHandler::Read(run) => {
                    let open_wiki = self.overlays.view(cx, open_wiki);
                    let read = move |view: &View<'_>| Ok(run(view, &own, paging));
                    self.in_view(cx, &open_wiki, options, Default::default(), read)
                        .await?
                }
                GraphHandler::Files(run) => {
                    let files = Files::of(self, cx, open_wiki).await?;
                    blocking(move || Ok(run(&files, &own))).await?
                }
                GraphHandler::Edit(request) => {
                    let written = writes::write(self, cx, open_wiki, request, own, options.clone());
                    // A folder's move touches hundreds of files, whose names a model has no use for.
                    let is_bulky =
                        [api::MovePage::NAME, api::MergePages::NAME].contains(&tool.name.as_str());
                    written.await?.map(|result| {
                        paging.shorten(if is_bulky && is_text {
                            few_files(result)
                        } else {
                            result
                        })
                    })
                }
            };
            if options.preview != Some(true) {
                let is_dry = !tool.read_only && (cx.dry_run || options.dry_run == Some(true));
                self.log(cx, open_wiki, tool, call, is_dry, &result);
            }
            results.push(WikiResult::new(&open_wiki.name, result));
        }
        Ok(results)
    }

    /// Reading must not write inside a wiki, so reads count only where writing was asked for anyway.
    fn log(
        &self,
        cx: &Context,
        open_wiki: &Arc<OpenWiki>,
        tool: &Tool,
        call: &ToolCall,
        dry: bool,
        outcome: &Result<Value, Failure>,
    ) {
        let counts_reads = self.settings.log_reads
            || !cx.run_id.is_empty()
            || cx.rights.write && cx.actor != "cli";
        let is_about_the_log =
            [api::GetUsage::NAME, api::ListChanges::NAME].contains(&tool.name.as_str());
        // Of the tools for files, only the use of a page is of interest.
        let page = outcome.as_ref().ok().filter(|_| tool.callbacks_only);
        let page = page.and_then(|result| result.get("slug")?.as_str());
        let edited = given(call, &["page", "into"]).map(preview::slug_at);
        if !self.settings.usage_log
            || is_about_the_log
            || tool.read_only && !counts_reads
            || tool.callbacks_only && page.is_none()
        {
            return;
        }
        let named = given(
            call,
            &["slug", "old_slug", "new_slug", "source", "target", "center"],
        );
        let made = given(call, &["title"]).filter(|_| tool.name == api::AddNode::NAME);
        let mut event = UsageEvent::default();
        event.slugs = named
            .chain(page)
            .map(str::to_owned)
            .chain(edited)
            .chain(made.filter_map(|title| pontoon_wiki_core::edit::slug_for_title(title).ok()))
            .collect();
        (event.operation, event.actor, event.dry) = (tool.name.clone(), self.actor(cx), dry);
        event.error = outcome.as_ref().err().map(|it| it.error.code.to_string());
        UsageLog::of(&open_wiki.watched.folder()).record(&event);
    }

    fn actor(&self, cx: &Context) -> String {
        self.settings
            .actor
            .clone()
            .filter(|_| cx.run_id.is_empty())
            .unwrap_or_else(|| cx.actor.clone())
    }
}

fn few_files(mut result: Value) -> Value {
    let files = result.get_mut("filesTouched").and_then(Value::as_array_mut);
    if let Some(files) = files.filter(|it| it.len() > FILES_NAMED) {
        let count = files.len();
        files.truncate(FILES_NAMED);
        result["filesInAll"] = count.into();
    }
    result
}

/// One of the core's requests, whose fields are named as the tool's arguments are.
fn as_request<T: DeserializeOwned>(arguments: &impl Serialize) -> Result<T, Failure> {
    let call = ToolCall::default().with_arguments(arguments);
    call.parse().map_err(Failure::invalid)
}

/// One wiki's result or failure alone; several as a list.
pub(super) fn as_text(results: Vec<WikiResult<Value>>, notices: &[String]) -> ToolOutput {
    let (mut shown, is_error) = match <[_; 1]>::try_from(results).map(|[only]| only.outcome) {
        Ok(Outcome::Result(result)) => (result, false),
        Ok(Outcome::Error(failure)) => (json!(failure), true),
        Err(several) => {
            let labelled = several.into_iter().map(WikiResult::labelled);
            (json!(Vec::from_iter(labelled)), false)
        }
    };
    if let Some(result) = shown.as_object_mut().filter(|_| !notices.is_empty()) {
        result.entry("warnings").or_insert(notices.into());
    }
    let text = match shown {
        Value::String(text) => text,
        other => format!("{other:#}"),
    };
    ToolOutput::new(text).is_error(is_error)
}
