//! The source operations, in each protocol.

use std::borrow::Cow;

use pontoon_plugin_api::http::{self, Client, Headers};
use pontoon_plugin_api::prelude::*;

use crate::lenient::parse_payload;
use crate::target::{Protocol, Target};
use crate::{Settings, a2a, mcp, wire};

pub struct RemoteSource {
    client: Client,
    info: SourceInfo,
    configured: Option<Target>,
    /// With the configured source, if it wants one.
    session: mcp::SessionSlot,
}

impl RemoteSource {
    pub fn open(settings: Settings, setup: Setup) -> Result<Self> {
        let Settings {
            url,
            protocol,
            token,
            headers,
        } = settings;
        let mut info = match protocol {
            Protocol::A2a => SourceInfo::new().operations(["describe"]),
            _ => SourceInfo::new().operations(["describe", "read", "graph", "neighbors", "refs"]),
        };
        // A query may hold a key.
        let shown = url
            .as_ref()
            .and_then(|it| it.trim().split(['?', '#']).next());
        info.remote = shown.map(|url| Remote::new(protocol.name(), url));
        let client = Client::new("the source", &setup);
        let configured = match url {
            Some(url) => Some(Target {
                client: client.clone(),
                protocol,
                credentials: Some(Headers::with_credentials(token.as_deref(), &headers)?),
                url: http::parse_url(&url)?,
                egress: setup.egress,
            }),
            None => None,
        };
        Ok(Self {
            client,
            info,
            configured,
            session: Default::default(),
        })
    }

    fn target(&self, cx: &Context) -> Result<Cow<'_, Target>> {
        match (&cx.endpoint, &self.configured) {
            (Some(endpoint), _) => Ok(Cow::Owned(Target {
                client: self.client.clone(),
                protocol: Protocol::named(&endpoint.protocol)?,
                url: http::parse_url(&endpoint.url)?,
                egress: endpoint.egress.clone(),
                credentials: None,
            })),
            (None, Some(configured)) => Ok(Cow::Borrowed(configured)),
            (None, None) => {
                Err(Error::invalid("this remote source has no address").hint("set its `url`"))
            }
        }
    }
}

#[async_trait]
impl Source for RemoteSource {
    fn info(&self) -> SourceInfo {
        self.info.clone()
    }

    async fn search(&self, cx: &Context, query: Query) -> Result<Found> {
        let target = self.target(cx)?;
        let question = wire::Question::new(&query, wants_drafts(cx));
        let payload = match target.protocol {
            Protocol::LlmwikiHttp => {
                target
                    .fetch(target.post(target.route(&["query"]), &question))
                    .await?
            }
            Protocol::Mcp => {
                let call = ToolCall::new(mcp::SEARCH_TOOL).with_arguments(&question);
                mcp::call(&target, &self.session, call).await?
            }
            Protocol::A2a => match a2a::ask(&target, &query.text).await? {
                Some(payload) => payload,
                None => return Ok(Found::new().limitations([a2a::NO_EVIDENCE])),
            },
        };
        // The graph is most of a reply, so it is built only when wanted.
        let mut found = if query.context {
            wire::found_with_context(&payload)?
        } else {
            wire::found(&payload)?
        };
        if target.protocol == Protocol::A2a {
            // Its message carries no options.
            found.hits.retain(|hit| {
                !query
                    .exclude
                    .iter()
                    .any(|it| [&hit.id, &hit.path].contains(&it))
            });
            found.hits.truncate(question.limit as usize);
        }
        Ok(found)
    }

    async fn describe(&self, cx: &Context) -> Result<Description> {
        let target = self.target(cx)?;
        let described = async |route| {
            wire::description(&target.fetch(target.get(target.route(&[route]))).await?)
        };
        match target.protocol {
            Protocol::LlmwikiHttp => match described("source-bundle").await {
                Err(error) if error.status.is_some() || error.kind == ErrorKind::BadReply => {
                    described("manifest").await
                }
                outcome => outcome,
            },
            Protocol::Mcp => {
                let call = ToolCall::new("llmwiki_source_bundle");
                wire::description(&mcp::call(&target, &self.session, call).await?)
            }
            Protocol::A2a => wire::description(&a2a::card(&target).await?.1),
        }
    }

    async fn read(&self, cx: &Context, page: Read) -> Result<Page> {
        let target = self.target(cx)?;
        // A gateway that decodes such an id would send our credentials to another route.
        let climbs = page.id.split(['/', '\\']).any(|part| part == "..");
        if climbs || page.id.is_empty() || page.id.contains(char::is_control) {
            return Err(wire::no_such_page());
        }
        let route = ["read", &page.id];
        let mut lookup = Lookup::new(&route, "llmwiki_read");
        let arguments = &mut lookup.call.arguments;
        arguments.insert("page_id".into(), page.id.as_str().into());
        match lookup.run(self, cx).await {
            Ok(payload) => wire::page(&payload, &page.id),
            Err(error) if error.status == Some(404) && target.protocol == Protocol::LlmwikiHttp => {
                Err(wire::no_such_page())
            }
            Err(error) => Err(error),
        }
    }

    async fn graph(&self, cx: &Context, query: GraphQuery) -> Result<Graph> {
        let lookup = Lookup::new(&["graph"], "llmwiki_graph").limit(query.limit, 2000);
        Ok(parse_payload::<wire::Graph>(&lookup.run(self, cx).await?)?.into())
    }

    async fn neighbors(&self, cx: &Context, query: NeighborQuery) -> Result<Neighborhood> {
        let direction = match query.direction {
            Direction::In => "in",
            Direction::Out => "out",
            _ => "both",
        };
        let lookup = Lookup::new(&["graph", "neighborhood"], "llmwiki_graph_neighbors")
            .list("seed", "seeds", query.seeds)
            .list("relation", "relations", query.relations)
            .option("depth", query.depth.min(4))
            .option("direction", direction)
            .limit(query.limit, 500);
        Ok(parse_payload::<wire::Neighborhood>(&lookup.run(self, cx).await?)?.into())
    }

    async fn refs(&self, cx: &Context) -> Result<Vec<Reference>> {
        let lookup = Lookup::new(&["source-refs"], "llmwiki_source_refs");
        Ok(parse_payload::<wire::References>(&lookup.run(self, cx).await?)?.into())
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        match self.describe(cx).await {
            Ok(_) => Ok(()),
            // The server is there, and the bundle tool is optional.
            Err(error)
                if matches!(error.kind, ErrorKind::Unsupported | ErrorKind::Failed)
                    && self.target(cx)?.protocol == Protocol::Mcp =>
            {
                self.search(cx, Query::new("").limit(1)).await.map(drop)
            }
            Err(error) => Err(error),
        }
    }
}

/// Not for a model, since another server need not say which of its drafts are private.
fn wants_drafts(cx: &Context) -> bool {
    cx.rights.drafts && !cx.rights.no_private
}

/// An operation that is a GET route in llmwiki-http and a tool in MCP.
struct Lookup<'a> {
    route: &'a [&'a str],
    parameters: Vec<(&'static str, String)>,
    call: ToolCall,
}

impl<'a> Lookup<'a> {
    fn new(route: &'a [&'a str], tool: &'static str) -> Self {
        Self {
            route,
            parameters: Vec::new(),
            call: ToolCall::new(tool),
        }
    }

    fn option(
        mut self,
        name: &'static str,
        value: impl ToString + Into<serde_json::Value>,
    ) -> Self {
        self.parameters.push((name, value.to_string()));
        self.call.arguments.insert(name.into(), value.into());
        self
    }

    /// Zero leaves the limit to the source.
    fn limit(self, limit: u32, most: u32) -> Self {
        if limit == 0 {
            self
        } else {
            self.option("limit", limit.min(most))
        }
    }

    fn list(mut self, parameter: &'static str, argument: &str, values: Vec<String>) -> Self {
        if !values.is_empty() {
            self.parameters
                .extend(values.iter().map(|value| (parameter, value.clone())));
            self.call.arguments.insert(argument.into(), values.into());
        }
        self
    }

    async fn run(mut self, source: &RemoteSource, cx: &Context) -> Result<String> {
        let target = &source.target(cx)?;
        if wants_drafts(cx) {
            self = self.option("include_drafts", true);
        }
        match target.protocol {
            Protocol::LlmwikiHttp => {
                let mut url = target.route(self.route);
                if !self.parameters.is_empty() {
                    url.query_pairs_mut().extend_pairs(self.parameters);
                }
                target.fetch(target.get(url)).await
            }
            Protocol::Mcp => mcp::call(target, &source.session, self.call).await,
            Protocol::A2a => Err(Error::unsupported("an A2A source can only be searched")
                .hint("reach it over llmwiki-http or mcp for pages and graphs")),
        }
    }
}
