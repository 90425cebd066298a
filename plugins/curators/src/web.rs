//! The `web-search` adapter: one tool, over Tavily or SearXNG.

use std::sync::Arc;

use pontoon_plugin_api::http::{self, Client, Headers, Url};
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::text::one_line;

const TAVILY: &str = "https://api.tavily.com";
const MOST_RESULTS: usize = 10;
const EXCERPT_CHARS: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The service.
    provider: Provider,
    /// Its address. Tavily's own is the default; SearXNG has none.
    base_url: Option<String>,
    /// Sent as a bearer token. Tavily needs one.
    #[schemars(extend("writeOnly" = true))]
    api_key: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Provider {
    Tavily,
    Searxng,
}

/// Search the web. Gives titles, addresses and excerpts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WebSearch {
    query: String,
    max_results: Option<usize>,
}

pontoon_wiki_api::tools! {
    "web_search", ReadOnly: WebSearch => String;
}

/// The two services agree on all that is used here.
#[derive(Deserialize)]
struct Results {
    answer: Option<String>,
    results: Vec<Found>,
    /// SearXNG's: for each engine that failed, its name and the cause.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Found {
    title: Option<String>,
    url: Option<String>,
    content: Option<String>,
}

struct Service {
    client: Client,
    provider: Provider,
    url: Url,
    headers: Headers,
}

pub(crate) fn adapter() -> AdapterType {
    AdapterType::new("web-search", |settings: Settings, setup| async move {
        Ok(Adapter::new().tools(Arc::new(Service::open(&settings, &setup)?)))
    })
    .description("Web search for agents, through Tavily or SearXNG")
    .start(Start::Manual)
}

impl Service {
    fn open(settings: &Settings, setup: &Setup) -> Result<Self> {
        let key = settings
            .api_key
            .as_deref()
            .map(str::trim)
            .filter(|key| !key.is_empty());
        let base = match (settings.provider, settings.base_url.as_deref()) {
            (Provider::Tavily, _) if key.is_none() => {
                return Err(Error::invalid("Tavily needs a key").hint("set `api_key`"));
            }
            (Provider::Tavily, base) => base.unwrap_or(TAVILY),
            (Provider::Searxng, base) => base.ok_or_else(|| {
                Error::invalid("SearXNG has no usual address").hint("set `base_url`")
            })?,
        };
        let mut headers = Headers::new();
        if let Some(key) = key {
            headers.set("authorization", &format!("Bearer {key}"))?;
        }
        let base = http::parse_url(base.trim_end_matches('/').trim_end_matches("/search"))?;
        Ok(Self {
            client: Client::new("the search service", setup),
            provider: settings.provider,
            url: http::join(&base, &["search"]),
            headers,
        })
    }
}

#[async_trait]
impl Tools for Service {
    async fn list(&self, _: &Context) -> Result<Toolset> {
        // Clients have searches of their own, and this one may be paid for by the call.
        Ok(Toolset::new(vec![WebSearch::tool().callbacks_only(true)]))
    }

    async fn call(&self, _: &Context, call: ToolCall) -> Result<ToolOutput> {
        if call.name != WebSearch::NAME {
            return Err(Error::not_found(format!(
                "there is no tool `{}`",
                call.name
            )));
        }
        WebSearch::tool().refuse_unknown_arguments(&call, &[])?;
        let WebSearch { query, max_results } = call.parse_given()?;
        let (most, mut url) = (
            max_results.unwrap_or(5).clamp(1, MOST_RESULTS),
            self.url.clone(),
        );
        let request = match self.provider {
            Provider::Tavily => self
                .client
                .post(url)
                .json(&json!({"query": query, "max_results": most, "include_answer": true})),
            Provider::Searxng => {
                url.query_pairs_mut()
                    .append_pair("q", &query)
                    .append_pair("format", "json");
                self.client.get(url)
            }
        };
        let response = request
            .headers(&self.headers)
            .send()
            .await
            .map_err(|error| match (self.provider, error.status) {
                (Provider::Searxng, Some(403)) => {
                    error.hint("add `json` to `search.formats` in SearXNG's settings")
                }
                (_, Some(401 | 403)) => error.hint("check its `api_key`"),
                _ => error,
            })?;
        let Results {
            answer,
            results,
            unresponsive_engines,
        } = response.json().await?;
        let short = |text: &Option<String>| {
            one_line(text.as_deref().unwrap_or_default())
                .chars()
                .take(EXCERPT_CHARS)
                .collect::<String>()
        };
        let found = results.iter().take(most).map(|it| {
            format!(
                "{}\n{}\n{}",
                short(&it.title),
                short(&it.url),
                short(&it.content)
            )
        });
        let summary = answer
            .is_some()
            .then(|| format!("The service's own summary: {}", short(&answer)));
        let mut parts: Vec<_> = summary.into_iter().chain(found).collect();
        let failed = Vec::from_iter(unresponsive_engines.iter().map(|it| it.join(": ")));
        let failed = short(&Some(failed.join("; ")));
        match (parts.is_empty(), failed.is_empty()) {
            (true, true) => parts.push("Nothing was found.".into()),
            (true, false) => {
                let text = format!(
                    "the search was not made, because its engines failed ({failed}); this says nothing of what the web holds"
                );
                return Ok(ToolOutput::new(text).is_error(true));
            }
            (false, false) => parts.push(format!(
                "Some engines failed, so there may be more: {failed}."
            )),
            (false, true) => {}
        }
        Ok(ToolOutput::new(parts.join("\n\n")))
    }
}
