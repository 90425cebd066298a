//! The plugin that the first transcript was recorded from. It has every kind and every method.

use std::sync::Arc;
use std::time::Duration;

use pontoon_plugin_api::HostHandle;
use pontoon_plugin_api::prelude::*;
use serde_json::json;

const FACT: &str = "High tide is at noon.";

pub fn plugin() -> Plugin {
    let harbour = AdapterType::new("harbour", |_: NoSettings, setup| async move {
        let it = Arc::new(Harbour(setup.host));
        Ok(Adapter::new()
            .source(it.clone())
            .runtime(it.clone())
            .agent(it.clone())
            .tools(it))
    });
    Plugin::new("harbour", "1.0.0")
        .description("Knows the tides")
        .adapter(harbour)
}

struct Harbour(HostHandle);

fn graph() -> Graph {
    let node = |id: &str| Node::new(id).label(id).kind("topic").path("tides.md");
    Graph::new()
        .nodes(vec![node("page:tides"), node("page:moon")])
        .edges(vec![
            Edge::new("page:tides", "page:moon").relation("links_to"),
        ])
}

fn usage() -> Usage {
    Usage::new()
        .input_tokens(12)
        .output_tokens(3)
        .cost_usd(0.25)
}

#[async_trait]
impl Source for Harbour {
    fn info(&self) -> SourceInfo {
        SourceInfo::new().operations(["describe", "read", "graph", "neighbors", "refs"])
    }

    async fn search(&self, _: &Context, query: Query) -> Result<Found> {
        if query.text == "busy" {
            let error = Error::from_status("the tide table", 429).hint("ask less often");
            return Err(error.retry_after(Duration::from_secs(2)).not_started());
        }
        let passage = Passage::new(FACT)
            .heading("Today")
            .start_line(3)
            .end_line(3);
        let hit = Hit::new("tides").title("Tides").path("tides.md").score(1.5);
        let hit = hit.url("https://example.org/tides").passages(vec![passage]);
        Ok(Found::new().title("Harbour").hits(vec![hit]).graph(graph()))
    }

    async fn describe(&self, _: &Context) -> Result<Description> {
        Ok(Description::new("Harbour")
            .page_count(2)
            .served_count(2)
            .modes(vec![SearchMode::Lexical]))
    }

    async fn read(&self, _: &Context, page: Read) -> Result<Page> {
        Ok(Page::new(page.id)
            .title("Tides")
            .text(FACT)
            .first_line(3)
            .tags(["sea"]))
    }

    async fn graph(&self, _: &Context, _: GraphQuery) -> Result<Graph> {
        Ok(graph())
    }

    async fn neighbors(&self, _: &Context, query: NeighborQuery) -> Result<Neighborhood> {
        Ok(Neighborhood::new().seeds(query.seeds).graph(graph()))
    }

    async fn refs(&self, _: &Context) -> Result<Vec<Reference>> {
        Ok(vec![Reference::new("Almanac").page_ids(["tides"])])
    }
}

#[async_trait]
impl Runtime for Harbour {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo::new().model("gull").context_tokens(8192)
    }

    async fn complete(&self, cx: &Context, _: Completion) -> Result<Reply> {
        let pieces = ["At noon ", "[1](#citation-1)."];
        for piece in pieces {
            cx.emit(Event::text(piece)).await;
        }
        Ok(Reply::new(pieces.concat()).model("gull").usage(usage()))
    }
}

#[async_trait]
impl Agent for Harbour {
    fn info(&self) -> AgentInfo {
        AgentInfo::new("Plans a crossing").capabilities(["general"])
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        cx.emit(Event::counted("planning", 1, 2)).await;
        let model = cx.quiet().runtime_info().await?.model;
        for tool in cx.quiet().list_tools().await? {
            cx.emit(Event::tool(&tool.name, "today")).await;
            cx.quiet().call_tool(ToolCall::new(tool.name)).await?;
        }
        let request = Completion::new(vec![Message::new(Role::User, task.prompt)]);
        let reply = cx.complete(request.model(model)).await?;
        Ok(Outcome::new(reply.text).resume("leg-2").usage(usage()))
    }
}

#[async_trait]
impl Tools for Harbour {
    async fn list(&self, _: &Context) -> Result<Toolset> {
        let tool = Tool::new("tide", "Gives the time of high tide").read_only(true);
        Ok(Toolset::new(vec![tool]).resources(true))
    }

    async fn call(&self, _: &Context, call: ToolCall) -> Result<ToolOutput> {
        match call.name.as_str() {
            "tide" => Ok(ToolOutput::new(FACT).data(json!({"hour": 12}).as_object().cloned())),
            "wait" => std::future::pending().await,
            name => Err(Error::not_found(format!("there is no tool `{name}`"))),
        }
    }

    async fn resources(&self, _: &Context, _: ResourceQuery) -> Result<ResourceList> {
        Ok(ResourceList::new(vec![
            Resource::new("tide://today").name("Today"),
        ]))
    }

    async fn read_resource(&self, _: &Context, resource: Resource) -> Result<Resource> {
        Ok(resource.mime_type("text/plain").text(FACT))
    }

    async fn end_run(&self, _: &Context) -> Result<()> {
        self.0.tools_changed();
        Ok(())
    }
}
