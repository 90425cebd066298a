//! One set of tools for all open wikis.
//!
//! Besides its own arguments each takes `wiki`, `offset` for the next page of a long reply, and
//! `format: "json"` for the whole result as data, which is what the command line reads.

mod ask;
mod browse;
mod citations;
mod definitions;
mod embed;
mod graph;
mod log;
mod map;
mod more;
mod overview;
mod pages;
mod query;
mod report;
mod resources;
mod search;
mod settings;
mod view;

use std::sync::Arc;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, CallOptions, Format, WikiResult, add_argument};
use pontoon_wiki_core::query::Filter;
use pontoon_wiki_core::{self as core, Wiki};
use pontoon_words::is_weak;
use serde::Serialize;
use serde_json::{Value, json};

use self::definitions::{Definition, Documents, Handler};
use self::settings::Set;
pub(crate) use self::settings::ToolSettings;
use self::view::View;
use crate::registry::{OpenWiki, WITH_DRAFTS, WikiRegistry, names_of};
use crate::semantic::QueryEmbedding;

const MOST_HINTS: usize = 5;

pub(crate) struct WikiTools {
    /// The instance's, which the host puts before a tool's name where two adapters share that.
    name: String,
    registry: Arc<WikiRegistry>,
    settings: Arc<ToolSettings>,
    overlays: graph::Overlays,
}

/// A page tool's result for a model, and for a program.
struct Response<T> {
    text: String,
    data: T,
    /// The paths of the pages and files whose text it gives, which an answer may cite.
    quoted: Vec<String>,
    /// Whether it comes from a ranked search, which an embedding of the query would improve.
    is_ranked: bool,
    /// How well it answers a search. Of several wikis, the strongest comes first.
    strength: Option<f32>,
}

#[async_trait]
impl Tools for WikiTools {
    async fn list(&self, cx: &Context) -> Result<Toolset> {
        let open_wikis = self.registry.all(cx);
        let has_model = !open_wikis.is_empty() && cx.runtime_info().await.is_ok();
        let names = names_of(&open_wikis, " or ");
        let tool = |definition: &Definition| {
            let is_listed = definition.is_listed(&self.settings);
            let mut tool = definition.tool.clone().unlisted(!is_listed);
            if open_wikis.len() > 1 {
                // Not an enum, since a folder's path also picks a wiki.
                add_argument(&mut tool, "wiki", "string", Some(&names));
            }
            tool
        };
        let usable = self.usable(&open_wikis);
        let usable = usable.filter(|it| has_model || !matches!(it.handler, Handler::Ask));
        let tools = Vec::from_iter(usable.map(tool));
        let overview = overview::for_greeting(cx, &open_wikis).await;
        let instructions = format!("{overview}\n\n{}", self.conventions(cx, &open_wikis));
        let reads_pages = self.settings.sets.contains(&Set::Main);
        let read = open_wikis
            .iter()
            .filter(|_| reads_pages)
            .map(|it| it.name.clone());
        Ok(Toolset::new(tools)
            .reads_sources(Vec::from_iter(read))
            .instructions(instructions.trim())
            .uri_prefixes([resources::SCHEME])
            .resources(!open_wikis.is_empty())
            .keeps_to_sources(true))
    }

    async fn call(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        let definition = definitions::named(&call.name)?;
        let options: CallOptions = match (call.parse_given(), &definition.handler) {
            (Err(error), Handler::Graph(_)) => {
                let failure = WikiResult::new("", Err(api::Failure::invalid(error)));
                return Ok(graph::as_text(vec![failure], &[]));
            }
            (options, _) => options?,
        };
        if let Handler::More = definition.handler {
            definition.check(cx, &call)?;
            return more::more(self, cx, call.parse_given()?, options).await;
        }
        let wants_data = options.format == Some(Format::Json);
        let named = options.wiki.as_deref().filter(|name| !name.is_empty());
        let chosen = self.registry.choose(cx, named);
        let mut notices = Vec::new();
        // A writer puts right what is pending, and says so itself.
        for open_wiki in chosen
            .iter()
            .flatten()
            .filter(|_| definition.tool.read_only)
        {
            notices.extend(open_wiki.pending(cx).await);
        }
        if let Handler::Graph(handler) = &definition.handler {
            let wikis = self.graph(cx, definition, handler, &call, &options).await?;
            return Ok(match wants_data {
                true if definition.tool.read_only && cx.depth == 0 => as_data(wikis, notices),
                // A whole graph is large, so a program that reads the data gets no copy as text.
                true => ToolOutput::default().data(data_of(wikis, None)),
                false => graph::as_text(wikis, &notices),
            });
        }
        let view = |open_wiki| self.overlays.view(cx, open_wiki);
        let open_wikis = Vec::from_iter(chosen.as_ref().map_err(Error::clone)?.iter().map(view));
        if let Handler::Ask = definition.handler {
            definition.check(cx, &call)?;
            return ask::ask(self, cx, &open_wikis, call.parse_given()?)
                .await
                .map(ToolOutput::new);
        } else if let Handler::Embed = definition.handler {
            definition.check(cx, &call)?;
            return Ok(as_data(embed::embed(cx, &open_wikis).await, notices));
        }
        // It counts pages, where the others count characters.
        let offset = options
            .offset
            .filter(|_| call.name != api::QueryPages::NAME);
        let responses = self.read(cx, &open_wikis, call, None).await?;
        if wants_data {
            let result = |(name, it): (String, Response<_>)| WikiResult::new(&name, Ok(it.data));
            return Ok(as_data(
                responses.into_iter().map(result).collect(),
                notices,
            ));
        }
        let text = joined(responses, open_wikis.len());
        let mut text = page(&text, offset.unwrap_or(0), self.settings.reply_chars)?;
        text.extend(notices.iter().map(|it| format!("\n\nWarning: {it}")));
        Ok(ToolOutput::new(text))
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

    /// The tools that can work on one of these wikis.
    fn usable(&self, open_wikis: &[Arc<OpenWiki>]) -> impl Iterator<Item = &'static Definition> {
        definitions::ALL.iter().filter(|definition| {
            let works = |it: &Arc<OpenWiki>| (definition.works_on)(&it.watched, &self.settings);
            open_wikis.iter().any(works)
        })
    }

    async fn in_view<T: Send + 'static>(
        &self,
        cx: &Context,
        open_wiki: &OpenWiki,
        options: &CallOptions,
        (embedding, filter): (QueryEmbedding, Option<Filter>),
        work: impl FnOnce(&View<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (settings, options) = (self.settings.clone(), options.clone());
        let reader = open_wiki.reads.reader(cx);
        let work = move |wiki: &Wiki| {
            let wiki = match options.documents {
                Some(true) => wiki.with_documents(),
                _ => wiki,
            };
            let narrowed = filter
                .map(|it| wiki.filtered(&it))
                .transpose()
                .map_err(Error::invalid)?;
            work(&View {
                wiki: narrowed.as_ref().unwrap_or(wiki),
                reader,
                options,
                settings,
                embedding,
            })
        };
        open_wiki.with(cx, work).await
    }

    /// Runs a page tool on each wiki. It fails only if it fails on all. Otherwise a miss is left
    /// out, and any other failure is that wiki's response. It sees only the pages that pass `filter`.
    async fn read(
        &self,
        cx: &Context,
        open_wikis: &[Arc<OpenWiki>],
        call: ToolCall,
        filter: Option<&Filter>,
    ) -> Result<Vec<(String, Response<Value>)>> {
        let definition = definitions::named(&call.name)?;
        let Handler::Pages(run) = &definition.handler else {
            return Err(Error::invalid(format!("`{}` reads no pages", call.name)));
        };
        let mut options = definition.check(cx, &call)?;
        let awaits_documents =
            definition.documents != Documents::Ignored && options.documents != Some(false);
        options.documents = Some(awaits_documents && definition.documents == Documents::AsPages);

        let (ranked_query, fallback_query) = search::queries(&call);
        let (mut responses, mut failures) = (Vec::new(), Vec::new());
        for open_wiki in open_wikis {
            if awaits_documents {
                // A wiki that is lost fails the attempt too.
                drop(open_wiki.await_documents(cx).await);
            }
            let attempt = |embedding: QueryEmbedding| {
                let call = call.clone();
                self.in_view(
                    cx,
                    open_wiki,
                    &options,
                    (embedding, filter.cloned()),
                    move |view| run(view, &call),
                )
            };
            let mut response = attempt(open_wiki.embed_query(cx, &ranked_query).await).await;
            if response.as_ref().is_ok_and(|it| it.is_ranked) {
                let embedding = open_wiki.embed_query(cx, &fallback_query).await;
                if !embedding.is_empty() {
                    response = attempt(embedding).await;
                }
            }
            match response {
                Ok(response) => responses.push((open_wiki.name.clone(), response)),
                Err(error) => failures.push((open_wiki.name.clone(), error)),
            }
        }
        let strength = |it: &(String, Response<Value>)| it.1.strength.unwrap_or(0.0);
        responses.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        // The most useful first: a fault, then a miss that has names to suggest.
        failures.sort_by_key(|(_, it)| (it.kind == ErrorKind::NotFound, it.hint.is_none()));
        if responses.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        failures.retain(|(_, error)| error.kind != ErrorKind::NotFound);
        for (name, error) in failures {
            let (text, error) = (format!("Error: {error}"), error.to_string());
            responses.push((name, Response::new(text, api::Fault { error }).untyped()));
        }
        Ok(responses)
    }

    fn conventions(&self, cx: &Context, open_wikis: &[Arc<OpenWiki>]) -> String {
        let of = |open_wiki: &Arc<OpenWiki>| {
            let text =
                open_wiki.conventions(&self.settings.schema_files, open_wiki.visibility(cx))?;
            Some(if open_wikis.len() > 1 {
                format!("# Conventions of the wiki `{}`\n\n{text}", open_wiki.name)
            } else {
                text
            })
        };
        open_wikis.iter().filter_map(of).join("\n\n")
    }
}

impl<T: Serialize> Response<T> {
    fn new(text: impl Into<String>, data: T) -> Self {
        Self {
            text: text.into(),
            data,
            quoted: Vec::new(),
            is_ranked: false,
            strength: None,
        }
    }

    fn quoting(mut self, path: &str) -> Self {
        self.quoted.push(path.into());
        self
    }

    fn untyped(self) -> Response<Value> {
        Response {
            text: self.text,
            data: json!(self.data),
            quoted: self.quoted,
            is_ranked: self.is_ranked,
            strength: self.strength,
        }
    }
}

/// Whether a page is of a type, which may be given in the singular or the plural.
fn is_of_type(page: &core::Page<'_>, wanted: Option<&str>) -> bool {
    let wanted = wanted.filter(|it| !it.trim().is_empty());
    wanted.is_none_or(|wanted| page.is_of_type(wanted))
}

/// Says when a filter names a type or a tag that no page has, which would pass for an empty wiki.
fn hints(view: &View<'_>, page_type: Option<&str>, tags: &[String]) -> Vec<String> {
    let of_tags = tags.iter().filter_map(|tag| view.wiki.tag_hint(tag));
    let of_type = page_type.and_then(|kind| view.wiki.type_hint(kind));
    of_type
        .into_iter()
        .chain(of_tags.take(MOST_HINTS))
        .collect()
}

fn with_hints(text: String, hints: &[String]) -> String {
    match hints {
        [] => text,
        _ => format!("{}\n{}", text.trim_end(), hints.join("\n")),
    }
}

fn name_of(page: core::Page<'_>) -> api::PageName {
    api::PageName {
        id: page.id().into(),
        title: crate::convert::marked(page.title(), page),
        path: page.path().into(),
    }
}

fn data_of<T: Serialize>(wikis: Vec<WikiResult<T>>, warnings: Option<Vec<String>>) -> Object {
    json!(api::Results { wikis, warnings }).into_field()
}

fn as_data<T: Serialize>(wikis: Vec<WikiResult<T>>, warnings: Vec<String>) -> ToolOutput {
    let data = data_of(wikis, Some(warnings));
    ToolOutput::new(serde_json::to_string(&data).unwrap_or_default()).data(data)
}

/// Where one wiki answers, the others' "Not found" is left out.
fn joined(mut responses: Vec<(String, Response<Value>)>, wikis: usize) -> String {
    if responses
        .iter()
        .any(|it| it.1.strength.is_some_and(|it| !is_weak(it)))
    {
        responses.retain(|it| !it.1.strength.is_some_and(is_weak));
    }
    let mut parts = responses.into_iter().map(|(name, response)| match wikis {
        0 | 1 => response.text,
        _ => format!("=== wiki {name} ===\n{}", response.text),
    });
    parts.join("\n\n")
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
