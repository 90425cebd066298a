//! Every tool, with the function that serves it. The types are in `pontoon_wiki_api`.

use std::sync::LazyLock;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, Failure, add_argument};
use serde_json::{Value, json};

use super::graph::files::Files;
use super::graph::paging::{Paged, Paging};
use super::graph::reads;
use super::graph::writes::{self, Request};
use super::settings::{Set, ToolSettings};
use super::{Response, View, browse, log, pages, query, report, search};
use crate::watched::WatchedWiki;

/// What every tool takes without listing it, since each listed word costs clients context.
const COMMON: [&str; 3] = ["wiki", "selected_wiki", "format"];
/// For an agent that judges a write before it makes it.
const IN_CALLBACKS: [&str; 2] = ["preview", "expect"];

pub(super) static ALL: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    vec![
        page_tool(browse::index)
            .documents(Documents::Apart)
            .in_set(Set::Main)
            .in_set(Set::Read),
        page_tool(pages::find)
            .documents(Documents::AsPages)
            .in_set(Set::Read),
        page_tool(search::search)
            .documents(Documents::AsPages)
            .in_set(Set::Main)
            .in_set(Set::Read),
        page_tool(pages::read)
            .documents(Documents::AsPages)
            .in_set(Set::Main)
            .in_set(Set::Read),
        page_tool(query::query).in_set(Set::Main),
        page_tool(browse::list_pages).in_set(Set::Browse),
        page_tool(browse::list_types).in_set(Set::Browse),
        page_tool(browse::list_tags).in_set(Set::Browse),
        page_tool(log::log)
            .in_set(Set::Browse)
            .only_if(|wiki, _| wiki.has_special("log.md")),
        page_tool(browse::source)
            .documents(Documents::AsPages)
            .in_set(Set::Browse)
            .only_if(|wiki, _| wiki.has(&wiki.options.raw_dir)),
        page_tool(browse::overview)
            .in_set(Set::Browse)
            .only_if(|wiki, settings| wiki.has_special(&settings.overview_file)),
        page_tool(report::validate)
            .in_set(Set::Main)
            .in_set(Set::Validate),
        page_tool(report::info).documents(Documents::Apart),
        graph_tool(reads::stats).in_set(Set::Graph),
        graph_tool(reads::subgraph).in_set(Set::Graph).paged(),
        graph_tool(reads::node).in_set(Set::Graph),
        graph_tool(reads::edges).in_set(Set::Graph).paged(),
        graph_tool(reads::metrics).in_set(Set::Graph),
        graph_tool(reads::freshness).in_set(Set::Graph).paged(),
        graph_tool(reads::usage).in_set(Set::Graph).paged(),
        edit_tool(writes::edit_of::<api::EditPage>).in_set(Set::Main),
        edit_tool(writes::edit_of::<api::MovePage>).in_set(Set::Main),
        edit_tool(writes::edit_of::<api::MergePages>).in_set(Set::Main),
        edit_tool(writes::edit_of::<api::AddNode>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::UpdateNode>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::RenameNode>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::MoveNode>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::DeleteNode>)
            .in_set(Set::Main)
            .in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::AddEdge>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::RemoveEdge>).in_set(Set::Edit),
        edit_tool(writes::edit_of::<api::RebuildIndex>).in_set(Set::Edit),
        edit_tool(writes::undo_change)
            .in_set(Set::Main)
            .in_set(Set::Edit),
        graph_tool(reads::export),
        graph_tool(reads::history).paged().for_writers(),
        file_tool(Files::layout),
        file_tool(Files::read),
        file_tool(Files::list),
        file_tool(Files::matching),
        file_tool(Files::dry_run_diff),
        edit_tool(Files::write).for_agents(),
        edit_tool(Files::import).for_agents(),
        Definition::of::<api::Ask>(Handler::Ask).in_set(Set::Ask),
        Definition::of::<api::EmbedWiki>(Handler::Embed),
        Definition::of::<api::MoreTools>(Handler::More).in_set(Set::Main),
    ]
});

pub(super) struct Definition {
    pub tool: Tool,
    /// Clients see it in their list if one of these is chosen.
    sets: Vec<Set>,
    /// Whether it can work on a wiki. This must not wait for the index.
    pub works_on: fn(&WatchedWiki, &ToolSettings) -> bool,
    pub handler: Handler,
    pub documents: Documents,
    unlisted: &'static [&'static str],
}

/// What a wiki's documents are to a tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Documents {
    Ignored,
    /// It speaks of them, beside the pages.
    Apart,
    AsPages,
}

pub(super) enum Handler {
    Pages(Box<PageFn>),
    Graph(GraphHandler),
    Ask,
    Embed,
    More,
}

/// For the tools whose result is JSON, and whose failure is too.
pub(super) enum GraphHandler {
    Read(Box<GraphFn>),
    Files(Box<FilesFn<Value>>),
    Edit(Box<FilesFn<Request>>),
}

pub(super) type FilesFn<T> = dyn Fn(&Files, &ToolCall) -> Result<T, Failure> + Send + Sync;
type PageFn = dyn Fn(&View<'_>, &ToolCall) -> Result<Response<Value>> + Send + Sync;
type GraphFn = dyn Fn(&View<'_>, &ToolCall, Paging) -> Result<Value, Failure> + Send + Sync;

pub(super) fn named(name: &str) -> Result<&'static Definition> {
    let found = ALL.iter().find(|it| it.tool.name == name);
    found.ok_or_else(|| Error::not_found(format!("there is no tool `{name}`")))
}

fn page_tool<T: TypedTool>(
    run: impl Fn(&View<'_>, T) -> Result<Response<T::Output>> + Send + Sync + 'static,
) -> Definition {
    let run = move |view: &View<'_>, call: &ToolCall| Ok(run(view, call.parse_given()?)?.untyped());
    Definition::of::<T>(Handler::Pages(Box::new(run))).paged()
}

fn graph_tool<T: TypedTool>(
    run: impl Fn(&View<'_>, T) -> Result<Paged<T::Output>, Failure> + Send + Sync + 'static,
) -> Definition {
    let run = move |view: &View<'_>, call: &ToolCall, paging: Paging| {
        Ok(paging.cut(run(view, parse(call)?)?))
    };
    Definition::of::<T>(Handler::Graph(GraphHandler::Read(Box::new(run))))
}

fn file_tool<T: TypedTool>(run: fn(&Files, T) -> Result<T::Output, Failure>) -> Definition {
    let run = move |files: &Files, call: &ToolCall| Ok(json!(run(files, parse(call)?)?));
    Definition::of::<T>(Handler::Graph(GraphHandler::Files(Box::new(run)))).for_agents()
}

/// The function only says which edit is meant. [`writes::write`] makes it.
fn edit_tool<T: TypedTool>(run: fn(&Files, T) -> Result<Request, Failure>) -> Definition {
    let run = move |files: &Files, call: &ToolCall| run(files, parse(call)?);
    let mut definition = Definition::of::<T>(Handler::Graph(GraphHandler::Edit(Box::new(run))));
    let description = Some("Only show the diff");
    add_argument(&mut definition.tool, "dry_run", "boolean", description);
    definition
}

fn parse<T: TypedTool>(call: &ToolCall) -> Result<T, Failure> {
    call.parse_given().map_err(Failure::invalid)
}

impl Definition {
    /// The call's options, unless it has an argument that the tool would not honour.
    pub fn check(&self, cx: &Context, call: &ToolCall) -> Result<api::CallOptions> {
        let mut unlisted = [&COMMON, self.unlisted].concat();
        unlisted.extend((self.documents != Documents::Ignored).then_some("documents"));
        if cx.depth > 0 && !self.tool.read_only {
            unlisted.extend(IN_CALLBACKS);
        }
        self.tool.refuse_unknown_arguments(call, &unlisted)?;
        call.parse_given()
    }

    pub fn is_listed(&self, settings: &ToolSettings) -> bool {
        self.sets.iter().any(|set| settings.sets.contains(set))
    }

    fn of<T: TypedTool>(handler: Handler) -> Self {
        Self {
            tool: T::tool(),
            sets: Vec::new(),
            works_on: |_, _| true,
            handler,
            documents: Documents::Ignored,
            unlisted: T::UNLISTED,
        }
    }

    fn in_set(mut self, set: Set) -> Self {
        self.sets.push(set);
        self
    }

    fn only_if(self, works_on: fn(&WatchedWiki, &ToolSettings) -> bool) -> Self {
        Self { works_on, ..self }
    }

    fn documents(self, documents: Documents) -> Self {
        Self { documents, ..self }
    }

    fn paged(mut self) -> Self {
        add_argument(&mut self.tool, "offset", "integer", None);
        self
    }

    /// For a tool that changes nothing, but shows what only an editor should see.
    fn for_writers(mut self) -> Self {
        self.tool.needs_write = true;
        self
    }

    fn for_agents(mut self) -> Self {
        self.tool.callbacks_only = true;
        self
    }
}
