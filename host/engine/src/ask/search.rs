//! Puts a question to its sources. A plain one costs each source a single call.

use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join, join_all};
use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;

use super::{Question, follow_up};
use crate::router::{Route, Routed};
use crate::{Engine, SourceRef};

const MOST_SEEDS: usize = 12;

/// A way of searching that not every source has, so each is asked what it can do.
#[derive(Clone)]
pub struct Retrieval {
    /// Its text is not used. An excluded id may start with `<source id>:`.
    pub query: Query,
    /// Whether a source that lacks it is an `Unsupported` error, instead of getting a plain query.
    pub required: bool,
}

/// Widens each source's graph by the neighbours of what it found.
#[derive(Clone)]
pub struct Expansion {
    /// Its seeds are not used.
    pub query: NeighborQuery,
    pub from_citations: bool,
    pub from_graph: bool,
    /// Whether a failure is an `Unavailable` error of the whole question.
    pub required: bool,
}

pub struct Search {
    pub source: SourceRef,
    pub elapsed: Duration,
    pub route: Route,
    /// What it gave besides hits, which have become citations.
    pub result: Result<Found>,
    /// Set if a [`Retrieval`] made it necessary to ask.
    pub description: Option<Result<Description>>,
    /// Whether it got a plain query instead of the [`Retrieval`].
    pub fell_back: bool,
    /// Set if an [`Expansion`] was tried: the number of nodes that it reached.
    pub expanded: Option<Result<usize>>,
}

impl Search {
    /// Says that pages which match were kept from the model, if any were.
    pub fn private_notice(&self) -> Option<String> {
        let pages = match self.result.as_ref().ok()?.private_left_out {
            0 => return None,
            1 => "1 private page that matches was".into(),
            count => format!("{count} private pages that match were"),
        };
        Some(format!(
            "in {}, {pages} left out, since such pages go to no model",
            self.source.name
        ))
    }
}

impl Retrieval {
    fn suits(&self, description: Option<&Result<Description>>) -> bool {
        let Some(Ok(it)) = description else {
            return false;
        };
        self.query.mode.is_none_or(|mode| it.modes.contains(&mode))
            && (it.variants || self.query.variants.is_empty())
    }

    /// The exclusions that concern one source, in its own terms.
    fn excluded(&self, source: &SourceRef, all: &[(SourceRef, Query)]) -> Vec<String> {
        let own = |id: &String| {
            let owners = all
                .iter()
                .filter_map(|(it, _)| Some((&it.id, id.strip_prefix(&it.id)?.strip_prefix(':')?)));
            match owners.max_by_key(|(owner, _)| owner.len()) {
                Some((owner, page)) => (*owner == source.id).then(|| page.to_owned()),
                None => Some(id.clone()),
            }
        };
        self.query.exclude.iter().filter_map(own).collect()
    }
}

impl Engine {
    pub(super) async fn search_all(
        &self,
        cx: &Context,
        question: &Question,
        sources: &[(SourceRef, Query)],
    ) -> Result<Vec<Search>> {
        let retrieval = question.retrieval.as_ref();
        let descriptions = join_all(sources.iter().map(|(source, _)| {
            OptionFuture::from(retrieval.map(|_| Box::pin(self.describe_source(cx, source))))
        }))
        .await;
        let mut searches = Vec::with_capacity(sources.len());
        for ((source, query), description) in sources.iter().zip(descriptions) {
            let mut query = query.clone();
            let excluded = retrieval.map_or(Vec::new(), |it| it.excluded(source, sources));
            if let Some(retrieval) = retrieval {
                if retrieval.suits(description.as_ref()) {
                    query = retrieval.query.clone().exclude(excluded.clone());
                } else if retrieval.required {
                    return Err(Error::unsupported(format!(
                        "the source `{}` does not say that it can search in this way",
                        source.id
                    ))
                    .hint("choose another mode, or allow a fallback"));
                }
            }
            searches.push(async move {
                let mut search = self.search(cx, question, source.clone(), query).await;
                if let (Some(retrieval), Ok(found)) = (retrieval, &mut search.result) {
                    search.fell_back = !retrieval.suits(description.as_ref());
                    // These two the host can do for a source that cannot.
                    found
                        .hits
                        .retain(|hit| !excluded.contains(&hit.id) && !excluded.contains(&hit.path));
                    if retrieval.query.limit > 0 {
                        found.hits.truncate(retrieval.query.limit as usize);
                    }
                }
                search.description = description;
                if let Some(expansion) = &question.expansion {
                    Box::pin(self.expand(cx, expansion, &mut search)).await;
                }
                search
            });
        }
        let searches = join_all(searches).await;
        let failed = searches
            .iter()
            .find_map(|it| Some((&it.source.id, it.expanded.as_ref()?.as_ref().err()?)));
        match failed.filter(|_| question.expansion.as_ref().is_some_and(|it| it.required)) {
            Some((id, error)) => Err(Error::unavailable(format!(
                "the source `{id}` gave no neighbours: {error}"
            ))),
            None => Ok(searches),
        }
    }

    async fn expand(&self, cx: &Context, expansion: &Expansion, search: &mut Search) {
        let Ok(found) = &mut search.result else {
            return;
        };
        let cited = found
            .hits
            .iter()
            .filter(|_| expansion.from_citations)
            .map(|hit| {
                if hit.id.is_empty() {
                    &hit.path
                } else {
                    &hit.id
                }
            });
        let drawn = found
            .graph
            .nodes
            .iter()
            .filter(|_| expansion.from_graph)
            .map(|node| &node.id);
        let mut query = expansion.query.clone();
        for seed in cited.chain(drawn) {
            if query.seeds.len() < MOST_SEEDS && !seed.is_empty() && !query.seeds.contains(seed) {
                query.seeds.push(seed.clone());
            }
        }
        if query.seeds.is_empty() {
            return;
        }
        let reached = self.call_source::<method::Neighbors>(cx, &search.source, query);
        search.expanded = Some(reached.await.result.map(|reached| {
            let count = reached.graph.nodes.len();
            found.graph.nodes.extend(reached.graph.nodes);
            found.graph.edges.extend(reached.graph.edges);
            count
        }));
    }

    async fn search(
        &self,
        cx: &Context,
        question: &Question,
        source: SourceRef,
        mut query: Query,
    ) -> Search {
        let settings = self.settings();
        query.text = question.text.trim().to_owned();
        query.context = question.graph;
        query.filter.clone_from(&question.filter);
        if query.limit == 0 {
            query.limit = settings.ask.pages;
        }
        if query.passage_chars == 0 {
            query.passage_chars = settings.ask.passage_chars;
        }
        let (started, limit) = (Instant::now(), query.limit as usize);
        let has_filter = !query.filter.is_empty();
        let ask = |query: Query| self.call_source::<method::Search>(cx, &source, query);
        let wider = follow_up::with_conversation(question)
            .filter(|_| query.mode != Some(SearchMode::Literal));
        let wider = OptionFuture::from(wider.map(|text| Box::pin(ask(query.clone().text(text)))));
        let (Routed { mut result, route }, wider) = join(ask(query), wider).await;
        if has_filter && result.as_ref().is_ok_and(|found| !found.filtered) {
            result =
                Err(Error::unsupported("it cannot filter its pages")
                    .hint("ask it without a filter"));
        }
        if let Some(Ok(together)) = wider.map(|routed| routed.result) {
            let matcher = follow_up::matcher(question);
            result = result.map(|alone| follow_up::merge(alone, together, limit, &matcher));
        }
        if let Ok(found) = &mut result {
            // A source may mark its private pages, and leave the rest to the host.
            if cx.rights.no_private {
                let count = found.hits.extract_if(.., |hit| hit.private).count() as u32;
                found.private_left_out = found.private_left_out.saturating_add(count);
            }
            found.hits.sort_by_key(|hit| !hit.retired.is_empty());
        }
        if cx.is_streaming() {
            let outcome = match &result {
                Ok(found) => format!("{} found", found.hits.len()),
                Err(error) => error.message.clone(),
            };
            cx.emit(Event::progress(format!(
                "Searched {}: {outcome}",
                source.name
            )))
            .await;
        }
        Search {
            source,
            elapsed: started.elapsed(),
            route,
            result,
            description: None,
            fell_back: false,
            expanded: None,
        }
    }
}
