//! One set of tools for all open wikis.
//!
//! Besides its own arguments each takes `wiki`, `offset` for the next page of a long reply, and
//! `format: "json"` for the whole result as data, which is what the command line reads.

mod arguments;
mod ask;
mod browse;
mod citations;
mod definitions;
mod embed;
mod graph;
mod log;
mod pages;
mod report;
mod resources;
mod search;
mod settings;
mod suggest;

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::{self as core, Wiki};
use serde::Deserialize;
use serde_json::{Value, json};

use self::definitions::{Definition, with_argument};
use self::settings::Set;
pub(crate) use self::settings::ToolSettings;
use crate::read_log::Reader;
use crate::registry::{OpenWiki, WITH_DRAFTS, WikiRegistry};
use crate::semantic::QueryEmbedding;

const LONGEST_INSTRUCTIONS: u64 = 256 << 10;

pub(crate) struct WikiTools {
    /// The instance's, which the host puts before a tool's name where two adapters share that.
    name: String,
    registry: Arc<WikiRegistry>,
    settings: Arc<ToolSettings>,
    overlays: graph::Overlays,
}

/// One wiki as one caller sees it.
struct View<'a> {
    wiki: &'a Wiki,
    reader: &'a Reader,
    /// Whether the call is for a later page of a long reply.
    is_continued: bool,
    settings: &'a ToolSettings,
    /// Of the call's question, for a ranked search.
    embedding: &'a QueryEmbedding,
}

/// A tool's result for a model, and for a program.
struct Response {
    text: String,
    data: Value,
}

#[derive(Default, Deserialize)]
struct Common {
    #[serde(alias = "selected_wiki")]
    wiki: Option<String>,
    offset: Option<usize>,
    format: Option<String>,
}

impl Common {
    fn wants_data(&self) -> bool {
        self.format.as_deref() == Some("json")
    }
}

#[async_trait]
impl Tools for WikiTools {
    async fn list(&self, cx: &Context) -> Result<Toolset> {
        let open_wikis = self.registry.all(cx);
        let is_listed = |set: Option<Set>| set.is_some_and(|set| self.settings.sets.contains(&set));
        let works = |it: &&Definition| {
            open_wikis
                .iter()
                .any(|open_wiki| (it.works_on)(&open_wiki.watched, &self.settings))
        };
        let mut tools: Vec<_> = definitions::ALL
            .iter()
            .filter(works)
            .map(|it| it.tool().unlisted(!is_listed(it.set)))
            .collect();
        let graph = graph::definitions::all()
            .into_iter()
            .filter(|_| !open_wikis.is_empty());
        tools.extend(graph.map(|(set, tool)| tool.unlisted(!is_listed(set))));
        if !open_wikis.is_empty() && cx.runtime_info().await.is_ok() {
            tools.push(definitions::ask().unlisted(!is_listed(Some(Set::Ask))));
        }
        tools.extend((!open_wikis.is_empty()).then(embed::tool));
        if open_wikis.len() > 1 {
            let names: Vec<_> = open_wikis.iter().map(|open_wiki| &open_wiki.name).collect();
            tools = tools
                .into_iter()
                .map(|tool| with_argument(tool, "wiki", json!({"type": "string", "enum": names})))
                .collect();
        }
        Ok(Toolset::new(tools)
            .instructions(self.conventions(cx, &open_wikis))
            .resources(!open_wikis.is_empty())
            .keeps_to_sources(true))
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let common: Common = call.parse()?;
        let chosen = self
            .registry
            .choose(cx, common.wiki.as_deref().filter(|name| !name.is_empty()));
        let mut notices = Vec::new();
        for open_wiki in chosen.iter().flatten() {
            notices.extend(open_wiki.pending(cx).await);
        }
        let as_data = |wikis: Vec<Value>| {
            let data = json!({"wikis": wikis, "warnings": notices});
            Ok(ToolOutput::new(data.to_string()).data(data.as_object().cloned()))
        };
        let wants_data = common.wants_data();
        if let Some((_, tool)) = graph::definitions::all()
            .into_iter()
            .find(|(_, tool)| tool.name == call.name)
        {
            let entries = self.graph(cx, &tool, call, &common).await?;
            // A writer has just put right what was pending, and says so itself.
            return match (wants_data, tool.read_only) {
                (true, true) if cx.depth == 0 => as_data(entries),
                (true, _) => {
                    Ok(ToolOutput::default().data(json!({"wikis": entries}).as_object().cloned()))
                }
                (false, is_read) => {
                    Ok(graph::output(entries, if is_read { &notices } else { &[] }))
                }
            };
        }
        let open_wikis: Vec<_> = chosen?
            .iter()
            .map(|open_wiki| self.overlays.view(cx, open_wiki))
            .collect();
        if call.name == "ask" {
            arguments::check(cx, &definitions::ask(), &call)?;
            return ask::ask(self, cx, &open_wikis, &call).await;
        }
        if call.name == embed::NAME {
            arguments::check(cx, &embed::tool(), &call)?;
            return as_data(embed::embed(&open_wikis).await);
        }
        let answers = self.read(cx, &open_wikis, call).await?;
        if wants_data {
            return as_data(
                answers
                    .into_iter()
                    .map(|(name, answer)| json!({"name": name, "result": answer.data}))
                    .collect(),
            );
        }
        let text = page(
            &joined(answers, open_wikis.len()),
            common.offset.unwrap_or(0),
            self.settings.reply_chars,
        )?;
        Ok(ToolOutput::new(
            notices
                .iter()
                .fold(text, |text, notice| format!("{text}\n\nWarning: {notice}")),
        ))
    }

    async fn end_run(&self, cx: &Context) -> Result<()> {
        self.overlays.end(&cx.run_id);
        for open_wiki in self.registry.all(cx) {
            open_wiki.reads.end_run(&cx.run_id);
        }
        Ok(())
    }

    async fn resources(&self, cx: &Context, query: ResourceQuery) -> Result<ResourceList> {
        resources::list(&self.registry, cx, &query.cursor).await
    }

    async fn read_resource(&self, cx: &Context, resource: Resource) -> Result<Resource> {
        resources::read(&self.registry, cx, resource).await
    }
}

impl WikiTools {
    pub fn new(name: String, registry: Arc<WikiRegistry>, settings: ToolSettings) -> Self {
        Self {
            name,
            registry,
            settings: Arc::new(settings),
            overlays: Default::default(),
        }
    }

    /// Runs a reading tool on each wiki. It fails only if it fails on all. Otherwise a miss is
    /// left out, and any other failure is that wiki's answer.
    async fn read(
        &self,
        cx: &Context,
        open_wikis: &[Arc<OpenWiki>],
        call: ToolCall,
    ) -> Result<Vec<(String, Response)>> {
        let definition = definitions::ALL.iter().find(|it| it.name == call.name);
        let definition = definition
            .ok_or_else(|| Error::not_found(format!("there is no tool `{}`", call.name)))?;
        arguments::check(cx, &definition.tool(), &call)?;
        let is_continued = call.parse::<Common>()?.offset > Some(0);
        let (mut answers, mut failures) = (Vec::new(), Vec::new());
        for open_wiki in open_wikis {
            let attempt = |embedding: QueryEmbedding| {
                let (settings, call) = (self.settings.clone(), call.clone());
                let reader = open_wiki.reads.reader(cx);
                open_wiki.with(cx, move |wiki| {
                    let view = View {
                        wiki,
                        reader: &reader,
                        is_continued,
                        settings: &settings,
                        embedding: &embedding,
                    };
                    (definition.run)(&view, &call)
                })
            };
            let mut answer = attempt(
                open_wiki
                    .embed_query(cx, search::question(&call, None))
                    .await,
            )
            .await;
            if let Ok(first) = &answer {
                let embedding = open_wiki
                    .embed_query(cx, search::question(&call, Some(first)))
                    .await;
                if !embedding.is_empty() {
                    answer = attempt(embedding).await;
                }
            }
            match answer {
                Ok(answer) => answers.push((open_wiki.name.clone(), answer)),
                Err(error) => failures.push((open_wiki.name.clone(), error)),
            }
        }
        // The most telling first: a fault, then a miss with near names.
        failures.sort_by_key(|(_, error)| {
            (
                error.kind == ErrorKind::NotFound,
                !error.to_string().contains("[["),
            )
        });
        if answers.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let faults = failures
            .into_iter()
            .filter(|(_, error)| error.kind != ErrorKind::NotFound);
        answers.extend(faults.map(|(name, error)| {
            (
                name,
                Response {
                    text: format!("Error: {error}"),
                    data: json!({"error": error.to_string()}),
                },
            )
        }));
        Ok(answers)
    }

    fn conventions(&self, cx: &Context, open_wikis: &[Arc<OpenWiki>]) -> String {
        let of = |open_wiki: &Arc<OpenWiki>| {
            let watched = &open_wiki.watched;
            let names = self.settings.schema_files.iter();
            let mut files = names.flat_map(|name| watched.folder().places(name));
            let is_shown = |text: &String| {
                (open_wiki.visibility(cx)).shows_bytes(text.as_bytes(), &watched.options.limits)
            };
            let text = files
                .find_map(|name| watched.text_of(&name, LONGEST_INSTRUCTIONS))
                .filter(is_shown)?;
            Some(if open_wikis.len() > 1 {
                format!("# Conventions of the wiki `{}`\n\n{text}", open_wiki.name)
            } else {
                text
            })
        };
        open_wikis
            .iter()
            .filter_map(of)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

impl<'a> View<'a> {
    fn note_read(&self, page: core::Page<'_>, is_whole: bool) {
        self.reader.note_read(page, is_whole && !self.is_continued);
    }

    /// Whether this file or folder is there, and neither excluded nor withheld.
    fn serves(&self, name: &str) -> bool {
        let folder = self.wiki.folder();
        folder
            .locate(name)
            .is_some_and(|file| self.wiki.shows_file(&file))
            && !folder.excludes(name, self.wiki.options())
    }

    /// Where a file such as the log is served from.
    fn place_of(&self, name: &str) -> Option<String> {
        self.wiki
            .folder()
            .places(name)
            .into_iter()
            .find(|place| self.serves(place))
    }

    /// A page at the top of the wiki, among the pages or beside them.
    fn special(&self, name: &str) -> Option<core::Page<'a>> {
        [
            name.to_owned(),
            format!("../{name}"),
            name.trim_start_matches("wiki/").to_owned(),
            format!("wiki/{name}"),
        ]
        .iter()
        .find_map(|path| self.wiki.at_path(path))
    }

    fn lookup(&self, name: &str) -> Option<core::Page<'a>> {
        // A link may be copied from an embed or a table, and a page's own name may hold a `#`.
        let link = name.trim().replace("\\|", "|");
        let inner = link
            .trim_start_matches('!')
            .strip_prefix("[[")
            .map(|rest| rest.trim_end_matches("]]"));
        self.wiki.find(inner.unwrap_or(name.trim()))
    }

    /// Like [`View::lookup`], but a miss names the pages that are near.
    fn page(&self, name: &str) -> Result<core::Page<'a>> {
        self.lookup(name).ok_or_else(|| {
            let mut near = self.wiki.pages_near(name, WITH_DRAFTS, 5);
            if near.is_empty() {
                near = self.wiki.pages_about(name, WITH_DRAFTS, 5);
            }
            let hint = if near.is_empty() {
                "try a search".into()
            } else {
                format!("near names: {}", self.links(&near))
            };
            Error::not_found(format!("there is no page `{name}`")).hint(hint)
        })
    }

    /// The shortest wikilink that `read_page` takes for this page.
    fn link(&self, page: &core::Page<'_>) -> String {
        let path = page
            .path()
            .rsplit_once('.')
            .map_or(page.path(), |(bare, _)| bare);
        let stem = path.rsplit('/').next().unwrap_or(path);
        let reaches = self
            .wiki
            .find(stem)
            .is_some_and(|found| found.index() == page.index());
        format!("[[{}]]", if reaches { stem } else { path })
    }

    fn links(&self, pages: &[core::Page<'_>]) -> String {
        pages
            .iter()
            .map(|page| crate::convert::marked(&self.link(page), *page))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// Whether a page is of a type, which may be given in the singular or the plural.
fn is_of_type(page: &core::Page<'_>, wanted: Option<&str>) -> bool {
    let wanted = wanted.filter(|it| !it.trim().is_empty());
    wanted.is_none_or(|wanted| page.is_of_type(wanted))
}

/// A tag as filters compare it.
fn bare_tag(tag: &str) -> String {
    tag.trim().trim_start_matches('#').to_lowercase()
}

fn joined(answers: Vec<(String, Response)>, wikis: usize) -> String {
    let part = |(name, answer): (String, Response)| {
        if wikis > 1 {
            format!("=== wiki {name} ===\n{}", answer.text)
        } else {
            answer.text
        }
    };
    answers
        .into_iter()
        .map(part)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// About `size` characters from `offset` on, ending at a line's end where one is near.
fn page(text: &str, offset: usize, size: usize) -> Result<String> {
    let total = text.chars().count();
    if offset > 0 && offset >= total {
        return Err(Error::invalid(format!(
            "`offset` is past the reply's end, at {total}"
        )));
    }
    let part: String = text.chars().skip(offset).take(size.max(1)).collect();
    if offset.saturating_add(size) >= total {
        return Ok(part);
    }
    let part = part
        .rfind('\n')
        .filter(|end| *end > part.len() / 2)
        .map_or(part.as_str(), |end| &part[..=end]);
    let next = offset + part.chars().count();
    Ok(format!(
        "{part}\n[Cut at character {next} of {total}. For the rest, call again with offset {next}.]"
    ))
}
