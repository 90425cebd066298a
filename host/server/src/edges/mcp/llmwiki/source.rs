//! The tools that work on one source.

use futures_util::future::{OptionFuture, join, join_all};
use pontoon_engine::ask::{Mode, Question};
use pontoon_engine::{SourceRef, suggest};
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{BridgeTool, ToolRequest, ask_error, output};
use crate::shared::arguments::{input_schema, number};
use crate::shared::llmwiki::options::{self, RetrievalIntent};
use crate::shared::llmwiki::result::{Ids, RunResult};
use crate::shared::llmwiki::text::best_snippet;
use crate::shared::llmwiki::tools::{DirectionArgument, SourceTool};
use crate::shared::llmwiki::{bundle, graph, guidance};
use crate::shared::sources::client::SourceClient;
use crate::shared::sources::listing::{Reason, SourceEntry};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SourceChoice {
    #[schemars(extend("x-aliases" = ["source_id"]))]
    pub source_id: Option<String>,
    #[schemars(extend("x-aliases" = ["include_drafts"], "x-unlisted" = true))]
    include_drafts: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct SearchArguments {
    query: String,
    #[serde(default = "number::<8>")]
    #[schemars(range(min = 1, max = 50))]
    limit: u32,
    #[schemars(with = "Option<RetrievalIntent>")]
    retrieval: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadArguments {
    /// A citation's id, or a path
    #[schemars(extend("x-aliases" = ["page_id", "id", "path"]))]
    page_id: String,
}

#[derive(Deserialize, JsonSchema)]
struct GraphArguments {
    #[serde(default = "number::<120>")]
    #[schemars(range(min = 1, max = 500))]
    limit: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NeighborArguments {
    /// The ids of graph nodes or citations
    #[schemars(extend("x-aliases" = ["nodeId", "node_id", "node_ids"]))]
    node_ids: Vec<String>,
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1, max = 4))]
    depth: u32,
    #[serde(default)]
    direction: DirectionArgument,
    #[serde(default)]
    #[schemars(extend("x-aliases" = ["relation"]))]
    relations: Vec<String>,
    #[serde(flatten)]
    size: GraphArguments,
}

/// A tool's description and schema.
pub(super) fn define(tool: SourceTool) -> (&'static str, Object) {
    match tool {
        SourceTool::Context => (
            "Get one source's evidence for a question, the pages that introduce it, and how they link.",
            input_schema::<SearchArguments>(),
        ),
        SourceTool::Search => (
            "Find the pages of one source that match a query, best first.",
            input_schema::<SearchArguments>(),
        ),
        SourceTool::Read => (
            "Read a whole page of a knowledge source.",
            input_schema::<ReadArguments>(),
        ),
        SourceTool::Graph => (
            "Get the graph of one source's pages, tags and references.",
            input_schema::<GraphArguments>(),
        ),
        SourceTool::Neighbors => (
            "Get the neighbours of some graph nodes or pages, in one source or several.",
            input_schema::<NeighborArguments>(),
        ),
        SourceTool::Refs | SourceTool::Bundle => (
            "Describe one source: its size, what it can do and what it cites.",
            Object::new(),
        ),
    }
}

enum ToolFailure {
    /// The call itself is wrong.
    Call(Error),
    Source(Error),
}

/// What a call to a source fails with is the source's failure.
impl From<Error> for ToolFailure {
    fn from(error: Error) -> Self {
        Self::Source(error)
    }
}

/// A reply's data, and its text if that is not the data again.
type ToolResult = Result<(Value, Option<String>), ToolFailure>;

pub(super) async fn call(request: &ToolRequest<'_>, tool: SourceTool) -> Result<ToolOutput> {
    let arguments = &request.arguments;
    let outcome = match tool {
        SourceTool::Context => request.search(arguments.parse()?, true).await,
        SourceTool::Search => request.search(arguments.parse()?, false).await,
        SourceTool::Read => request.read(arguments.parse()?).await,
        SourceTool::Graph => request.graph(arguments.parse()?).await,
        SourceTool::Neighbors => request.neighbors(arguments.parse()?).await,
        SourceTool::Refs | SourceTool::Bundle => request.bundle().await,
    };
    match outcome {
        Ok((data, text)) => Ok(output(text, tool.name(), data)),
        Err(ToolFailure::Call(error)) => Err(error),
        Err(ToolFailure::Source(error)) => {
            let data = json!({"tool": tool.name(), "message": error.to_string()});
            Ok(output(Some(error.to_string()), "llmwiki_source_error", data).is_error(true))
        }
    }
}

impl ToolRequest<'_> {
    /// The source that the call means, which `id` may name by its prefix.
    fn source(&self, id: &str) -> Result<(&SourceEntry, SourceClient), ToolFailure> {
        let choice = self.arguments.parse::<SourceChoice>();
        let choice = choice.map_err(|violation| ToolFailure::Call(violation.into()))?;
        let entry = choose(&self.entries, choice.source_id.as_deref(), id);
        let entry = entry.map_err(ToolFailure::Call)?;
        let unready = |reason: &Reason| Error::unavailable(reason.explain(&entry.descriptor.id));
        let source = entry.source.as_ref().map_err(unready)?;
        let client = SourceClient::new(self.app, self.cx, source);
        Ok((entry, client.with_drafts(choice.include_drafts)))
    }

    async fn read(&self, ReadArguments { page_id }: ReadArguments) -> ToolResult {
        let (entry, client) = self.source(&page_id)?;
        let id = unprefixed(entry, &page_id).unwrap_or(&page_id);
        let page = client.call::<method::ReadPage>(Read::new(id)).await?;
        let retired = page.extra.get("retired").and_then(Value::as_str);
        let notice = retired.map(|why| format!("This page is retired ({why}).\n\n"));
        let text = notice.unwrap_or_default() + &page.text;
        let data = json!({"source": entry.view(), "pageId": id, "page": page_json(page)});
        Ok((data, Some(text)))
    }

    async fn graph(&self, GraphArguments { limit }: GraphArguments) -> ToolResult {
        let (entry, client) = self.source("")?;
        let whole = client.call::<method::ReadGraph>(GraphQuery::new(limit));
        let graph = graph::merge([(entry.descriptor.id.as_str(), &whole.await?)]);
        let data = json!({"source": entry.view(), "limit": limit, "graph": graph});
        Ok((data, None))
    }

    async fn neighbors(&self, arguments: NeighborArguments) -> ToolResult {
        let query = NeighborQuery::default()
            .depth(arguments.depth)
            .limit(arguments.size.limit)
            .direction(Direction::from(arguments.direction))
            .relations(arguments.relations);
        let mut groups: Vec<(&SourceEntry, SourceClient, NeighborQuery)> = Vec::new();
        for id in &arguments.node_ids {
            let (entry, client) = self.source(id)?;
            let seed = unprefixed(entry, id).unwrap_or(id).to_owned();
            match groups
                .iter_mut()
                .find(|it| it.0.descriptor.id == entry.descriptor.id)
            {
                Some((.., query)) => query.seeds.push(seed),
                None => groups.push((entry, client, query.clone().seeds(vec![seed]))),
            }
        }
        let calls = groups
            .iter()
            .map(|(_, client, query)| client.call::<method::Neighbors>(query.clone()));
        let reached = join_all(Vec::from_iter(calls)).await;
        let reached: Vec<_> = reached.into_iter().collect::<Result<_>>()?;
        let view = |ids: Vec<String>, graph: Graph| {
            json!({
                "nodeIds": ids, "depth": query.depth, "direction": query.direction, "relations": query.relations,
                "limit": query.limit, "graph": graph, "citations": [],
            })
        };
        let (mut graphs, mut neighborhoods) = (Vec::new(), Vec::new());
        for ((entry, _, query), found) in groups.iter().zip(&reached) {
            let owner = entry.descriptor.id.as_str();
            let ids = query.seeds.iter().map(|seed| format!("{owner}:{seed}"));
            let mut own = view(ids.collect(), graph::merge([(owner, &found.graph)]));
            own["source"] = json!(entry.view());
            own["unmatched"] = found.unmatched.clone().into();
            graphs.push((owner, &found.graph));
            neighborhoods.push(own);
        }
        let mut all = view(arguments.node_ids, graph::merge(graphs));
        let text = all.to_string();
        all["sources"] = neighborhoods
            .iter()
            .map(|it| it["source"].clone())
            .collect();
        all["neighborhoods"] = neighborhoods.into();
        Ok((all, Some(text)))
    }

    async fn bundle(&self) -> ToolResult {
        let (entry, client) = self.source("")?;
        let about = self.app.engine.describe_source(&client.cx, &client.source);
        let about = about.await?;
        // Another server's references are in its description.
        let references = match client.source.remote() {
            None => client.references().await?,
            Some(_) => Vec::new(),
        };
        let bundle = bundle::to_json(&entry.descriptor.id, &about, &references);
        let data =
            json!({"source": entry.view(), "sourceBundle": bundle, "steps": [], "diagnostics": []});
        Ok((data, None))
    }

    /// A run on one source, with no model.
    async fn search(&self, arguments: SearchArguments, with_context: bool) -> ToolResult {
        let retrieval = arguments.retrieval.as_ref().map(options::retrieval);
        let mut retrieval = retrieval.transpose().map_err(ToolFailure::Call)?;
        if let Some(retrieval) = retrieval.as_mut().filter(|it| it.query.limit == 0) {
            retrieval.query.limit = arguments.limit;
        }
        let (entry, SourceClient { app, cx, source }) = &self.source("")?;
        let question = Question {
            text: arguments.query.clone(),
            mode: Mode::EvidenceOnly,
            sources: Some(vec![(
                source.clone(),
                Query::default().limit(arguments.limit),
            )]),
            graph: with_context,
            retrieval: retrieval.map(Box::new),
            ..Question::default()
        };
        let about = with_context.then(|| app.engine.describe_source(cx, source));
        let (answer, about) = join(app.engine.ask(cx, question), OptionFuture::from(about)).await;
        let answer = answer.map_err(|error| ToolFailure::Call(ask_error(error)))?;
        let unsearched = || ToolFailure::Call(Error::failed("the source was not searched"));
        let search = answer.searches.first().ok_or_else(unsearched)?;
        let found = search.result.as_ref().map_err(Error::clone)?;
        let run = RunResult::new(&answer, Mode::EvidenceOnly, Ids::default());
        let hits: Vec<_> = answer.citations.iter().map(|it| it.hit.clone()).collect();
        let listed = |hits: &[Hit]| Value::from_iter(hits.iter().map(|it| hit_json(source, it)));
        let mut text = lines(source, &hits);
        if !with_context {
            let data = json!({
                "source": entry.view(),
                "query": arguments.query,
                "diagnostics": run.diagnostics,
                "results": listed(&hits),
            });
            return Ok((data, Some(text)));
        }
        let about = about.and_then(Result::ok).unwrap_or_default();
        let mut data = json!({
            "source": entry.view(),
            "query": arguments.query,
            "diagnostics": run.diagnostics,
            "wikiTitle": if found.title.is_empty() { &about.title } else { &found.title },
            "orientation": listed(&found.orientation),
            "citations": run.citations,
            "limitations": found.limitations,
            "graph": run.graph,
        });
        if about.variants {
            data["retrievalGuidance"] = camel_case(guidance::of(&about, &found.orientation, &hits));
        }
        if !found.orientation.is_empty() {
            text += "\n\nPages that introduce the source:\n";
            text += &lines(source, &found.orientation);
        }
        Ok((data, Some(text)))
    }
}

fn page_id(hit: &Hit) -> &str {
    if hit.id.is_empty() {
        &hit.path
    } else {
        &hit.id
    }
}

fn lines(source: &SourceRef, hits: &[Hit]) -> String {
    let line = |hit: &Hit| {
        format!(
            "- {}:{} ({}): {}",
            source.id,
            page_id(hit),
            hit.title,
            best_snippet(hit)
        )
    };
    if hits.is_empty() {
        "No page matches.".into()
    } else {
        hits.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn hit_json(source: &SourceRef, hit: &Hit) -> Value {
    json!({
        "id": format!("{}:{}", source.id, page_id(hit)),
        "pageId": page_id(hit),
        "title": hit.title,
        "path": hit.path,
        "snippet": best_snippet(hit),
        "score": hit.score,
        "sourceRefs": hit.source_refs,
    })
}

fn camel_case(value: Value) -> Value {
    let key = |key: &str| {
        let mut words = key.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words
            .filter_map(|word| word.split_at_checked(1))
            .fold(first, |key, (head, rest)| key + &head.to_uppercase() + rest)
    };
    match value {
        Value::Array(items) => items.into_iter().map(camel_case).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, it)| (key(&name), camel_case(it)))
            .collect(),
        other => other,
    }
}

/// The source that is named, else the one that prefixes the page's id, else the only ready one.
fn choose<'a>(
    entries: &'a [SourceEntry],
    named: Option<&str>,
    page_id: &str,
) -> Result<&'a SourceEntry> {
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
        [] => Err(Error::invalid("no source is ready")
            .hint(format!("{} says why", BridgeTool::List.name()))),
        _ => Err(
            Error::invalid("several sources are ready, so `sourceId` is needed")
                .hint(suggest("", ids())),
        ),
    }
}

fn unprefixed<'a>(entry: &SourceEntry, page_id: &'a str) -> Option<&'a str> {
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
