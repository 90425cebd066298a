//! The tools that read a wiki as a graph, and those that edit it. A result is JSON, and so is a failure.

pub(super) mod definitions;
mod diff;
mod files;
mod overlay;
mod paging;
mod preview;
mod reads;
mod writes;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::edit::{Code, EditError};
use pontoon_wiki_core::network::{TooLarge, UsageEvent, UsageLog};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(super) use self::overlay::Overlays;
use self::paging::Paging;
use super::{Common, WikiTools, arguments};
use crate::registry::OpenWiki;

/// Arguments that say where and how, and not what.
const COMMON: [&str; 7] = [
    "wiki",
    "selected_wiki",
    "format",
    "offset",
    "dry_run",
    "preview",
    "expect",
];

/// `{error, message, ...}`.
struct Failure(Value);

type Outcome = Result<Value, Failure>;

impl WikiTools {
    /// Each wiki's `{name, result}` or `{name, error}`.
    pub(super) async fn graph(
        &self,
        cx: &Context,
        tool: &Tool,
        call: ToolCall,
        common: &Common,
    ) -> Result<Vec<Value>> {
        let named = common.wiki.as_deref().filter(|it| !it.is_empty());
        let refusal = |code, error: Error| {
            Ok(vec![
                json!({"name": named, "error": EditError::new(code, error)}),
            ])
        };
        let usual = self.settings.default_wiki.as_deref();
        let usual = usual.filter(|name| cx.rights.reaches(name));
        let open_wikis = match self.registry.choose(cx, named.or(usual)) {
            Ok(open_wikis) if open_wikis.len() > 1 && (!tool.read_only || tool.callbacks_only) => {
                let names: Vec<_> = open_wikis
                    .iter()
                    .map(|open_wiki| open_wiki.name.as_str())
                    .collect();
                return refusal(
                    Code::InvalidArgument,
                    Error::invalid("several wikis are open")
                        .hint(format!("choose one to edit: {}", names.join(", "))),
                );
            }
            Ok(open_wikis) => open_wikis,
            Err(error) => return refusal(Code::WikiRootNotFound, error),
        };
        if tool.needs_write && !cx.rights.write {
            return Err(
                Error::denied(format!("`{}` needs the right to write", tool.name))
                    .hint("start Pontoon with --write"),
            );
        }
        if let Err(error) = arguments::check(cx, tool, &call) {
            return refusal(Code::InvalidArgument, error);
        }
        let paging = Paging {
            offset: common.offset,
            chars: (!common.wants_data()).then(|| self.settings.reply_chars / open_wikis.len()),
        };
        let mut entries = Vec::new();
        for open_wiki in open_wikis {
            let is_dry = !tool.read_only
                && (cx.dry_run
                    || call
                        .arguments
                        .get("dry_run")
                        .is_some_and(|it| *it != false && !it.is_null()));
            let mut own = call.clone();
            own.arguments
                .retain(|key, _| !COMMON.contains(&key.as_str()));
            let terms = writes::WriteMode::of(cx, &call, is_dry);
            let is_preview = terms.previews;
            let outcome = if tool.read_only && tool.callbacks_only {
                files::read(self, cx, &open_wiki, own).await?
            } else if tool.read_only {
                let open_wiki = self.overlays.view(cx, &open_wiki);
                let reader = open_wiki.reads.reader(cx);
                let read = move |wiki: &_| Ok(reads::read(wiki, &reader, &own, paging));
                open_wiki.with(cx, read).await?
            } else {
                let written = writes::write(self, cx, &open_wiki, own, terms).await?;
                written.map(|result| paging.shorten(result))
            };
            if !is_preview {
                self.log(cx, &open_wiki, tool, &call, is_dry, &outcome);
            }
            entries.push(match outcome {
                Ok(result) => json!({"name": open_wiki.name, "result": result}),
                Err(Failure(error)) => json!({"name": open_wiki.name, "error": error}),
            });
        }
        Ok(entries)
    }

    /// Reading must not write inside a wiki, so reads count only where writing was asked for anyway.
    fn log(
        &self,
        cx: &Context,
        open_wiki: &Arc<OpenWiki>,
        tool: &Tool,
        call: &ToolCall,
        dry: bool,
        outcome: &Outcome,
    ) {
        let counts_reads = self.settings.log_reads
            || !cx.run_id.is_empty()
            || cx.rights.write && cx.actor != "cli";
        let is_about_the_log = ["usage_stats", "list_changes"].contains(&tool.name.as_str());
        // Of the tools for files, only the use of a page is of interest.
        let page = outcome.as_ref().ok().filter(|_| tool.callbacks_only);
        let page = page.and_then(|result| result["slug"].as_str());
        if !self.settings.usage_log
            || is_about_the_log
            || tool.read_only && !counts_reads
            || tool.callbacks_only && page.is_none()
        {
            return;
        }
        let named = ["slug", "old_slug", "new_slug", "source", "target", "center"]
            .iter()
            .filter_map(|key| call.arguments.get(*key)?.as_str());
        let made = call
            .arguments
            .get("title")
            .and_then(Value::as_str)
            .filter(|_| tool.name == "add_node");
        let mut event = UsageEvent::default();
        event.slugs = named
            .chain(page)
            .map(str::to_owned)
            .chain(made.and_then(|title| pontoon_wiki_core::edit::slug_for_title(title).ok()))
            .collect();
        (event.operation, event.actor, event.dry) = (tool.name.clone(), self.actor(cx), dry);
        event.error = outcome
            .as_ref()
            .err()
            .and_then(|failure| failure.0["error"].as_str())
            .map(str::to_owned);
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

/// One wiki's result or failure alone; several as a list.
pub(super) fn output(mut entries: Vec<Value>, notices: &[String]) -> ToolOutput {
    let is_error = matches!(entries.as_slice(), [only] if only.get("error").is_some());
    let mut shown = match entries.as_mut_slice() {
        [only] => only[if is_error { "error" } else { "result" }].take(),
        several => several
            .iter_mut()
            .filter_map(|entry| {
                let (key, value) = entry.as_object()?.iter().next_back()?;
                Some(json!({"wiki": entry["name"], key: value}))
            })
            .collect(),
    };
    if let Some(result) = shown.as_object_mut().filter(|_| !notices.is_empty()) {
        result.entry("warnings").or_insert(json!(notices));
    }
    ToolOutput::new(
        shown
            .as_str()
            .map_or_else(|| format!("{shown:#}"), str::to_owned),
    )
    .is_error(is_error)
}

fn parse<T: DeserializeOwned>(call: &ToolCall) -> Result<T, Failure> {
    let mut call = call.clone();
    // Models send null for what they mean to leave out.
    call.arguments.retain(|_, value| !value.is_null());
    call.parse()
        .map_err(|error| EditError::new(Code::InvalidArgument, error).into())
}

impl From<EditError> for Failure {
    fn from(error: EditError) -> Self {
        Self(json!(error))
    }
}

impl From<TooLarge> for Failure {
    fn from(error: TooLarge) -> Self {
        let mut failure: Object = json!(EditError::new(Code::ResultTooLarge, &error)).into_field();
        failure.extend(IntoField::<Object>::into_field(json!(error)));
        Self(failure.into())
    }
}
