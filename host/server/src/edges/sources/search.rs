//! The protocol's Query, and the two answers to it.

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::about::SourceIdentity;
use super::hit::{HitOptions, Hits};
use super::tools::chosen_fields;
use crate::shared::arguments::number;
use crate::shared::llmwiki::guidance;
use crate::shared::llmwiki::tools::ModeArgument;
use crate::shared::sources::client::SourceClient;

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Search", extend("examples" = [{"query": "fog"}]))]
pub(super) struct SearchArguments {
    /// Plain words
    #[serde(default)]
    query: String,
    #[serde(default = "number::<8>")]
    #[schemars(range(min = 1, max = 30))]
    limit: u32,
    /// One that the source's capabilities list
    mode: Option<ModeArgument>,
    /// Up to two other wordings
    #[serde(default)]
    #[schemars(length(max = 2))]
    query_variants: Vec<String>,
    /// Ids or paths to leave out
    #[serde(default)]
    exclude_page_ids: Vec<String>,
    #[serde(default = "number::<280>")]
    #[schemars(range(max = 2000))]
    snippet_chars: u32,
    min_score: Option<f64>,
    /// The fields of each hit to return
    #[serde(default)]
    fields: Vec<String>,
}

/// The hits, and the rest of what was found.
async fn find(
    client: &SourceClient,
    arguments: SearchArguments,
    with_context: bool,
) -> Result<(Hits, Found)> {
    let mut query = Query::new(arguments.query)
        .limit(arguments.limit)
        .variants(arguments.query_variants)
        .exclude(arguments.exclude_page_ids)
        // To a source, none means its own default.
        .passage_chars(arguments.snippet_chars.max(1))
        .context(with_context);
    query.mode = arguments.mode.map(SearchMode::from);
    if !query.variants.is_empty() && query.mode.is_some_and(|it| it != SearchMode::Lexical) {
        return Err(Error::invalid(
            "`query_variants` works only in the lexical mode",
        ));
    }
    let mut found = client.call::<method::Search>(query.clone()).await?;
    let mut hits = std::mem::take(&mut found.hits);
    // A simple source may ignore the limit and the exclusions.
    hits.retain(|hit| !query.exclude.contains(&hit.id) && !query.exclude.contains(&hit.path));
    hits.retain(|hit| arguments.min_score.is_none_or(|least| hit.score >= least));
    hits.truncate(query.limit as usize);
    let route = match found.mode.or(query.mode) {
        _ if query.text.trim().is_empty() => "overview",
        Some(mode @ (SearchMode::Literal | SearchMode::Vector | SearchMode::Hybrid)) => mode.name(),
        _ => "search",
    };
    let view = HitOptions {
        fields: chosen_fields(&arguments.fields),
        snippet_chars: arguments.snippet_chars as usize,
    };
    Ok((Hits { hits, route, view }, found))
}

#[derive(Serialize)]
pub(super) struct Results {
    results: Hits,
    /// Only from a source that has semantic search, which may have fallen back to keywords.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    limitations: Vec<String>,
}

pub(super) async fn search(client: &SourceClient, arguments: SearchArguments) -> Result<Results> {
    let (results, found) = find(client, arguments, false).await?;
    let limitations = if found.mode.is_some() {
        found.limitations
    } else {
        Vec::new()
    };
    Ok(Results {
        results,
        limitations,
    })
}

/// The protocol's Context.
#[derive(Serialize)]
pub(super) struct ContextPack {
    query: String,
    pub wiki_title: String,
    description: String,
    adapter: String,
    implementation: String,
    page_count: u64,
    approved_page_count: u64,
    answerable: bool,
    orientation: Hits,
    pub evidence: Hits,
    limitations: Vec<String>,
    graph: Graph,
    #[serde(skip_serializing_if = "Option::is_none")]
    retrieval_guidance: Option<Value>,
}

pub(super) async fn context(
    client: &SourceClient,
    arguments: SearchArguments,
) -> Result<ContextPack> {
    let query = arguments.query.clone();
    let (about, (evidence, found)) =
        tokio::try_join!(SourceIdentity::of(client), find(client, arguments, true))?;
    let about = about.description;
    let has_own_title = !client.can("describe") && !found.title.is_empty();
    Ok(ContextPack {
        retrieval_guidance: about
            .variants
            .then(|| guidance::of(&about, &found.orientation, &evidence.hits)),
        query,
        wiki_title: if has_own_title {
            found.title
        } else {
            about.title
        },
        description: about.description,
        adapter: about.layout.clone(),
        implementation: about.layout,
        page_count: about.page_count,
        approved_page_count: about.served_count,
        answerable: !evidence.hits.is_empty(),
        orientation: Hits {
            hits: found.orientation,
            route: "orientation",
            view: evidence.view.clone(),
        },
        evidence,
        limitations: found.limitations,
        graph: found.graph,
    })
}
