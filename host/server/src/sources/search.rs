//! The protocol's Query, and the two answers to it.

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::about::About;
use super::arguments::Arguments;
use super::hit::{Hits, View};
use super::refusal::Answer;
use super::served::Served;
use super::{graph, guidance};

const MOST_VARIANTS: usize = 2;

struct Question {
    query: Query,
    view: View,
    min_score: Option<f64>,
}

impl Question {
    fn read(arguments: &Arguments) -> Answer<Self> {
        let snippet_chars = arguments.count("snippet_chars", 0..=2000)?.unwrap_or(280);
        let mut query = Query::new(arguments.text("query")?.unwrap_or_default())
            .limit(arguments.count("limit", 1..=30)?.unwrap_or(8))
            .variants(arguments.list("query_variants")?)
            .exclude(arguments.list("exclude_page_ids")?)
            // To a source, none means its own default.
            .passage_chars(snippet_chars.max(1));
        query.mode = match arguments.text("mode")? {
            None => None,
            Some("lexical") => Some(SearchMode::Lexical),
            Some("literal") => Some(SearchMode::Literal),
            Some("vector") => Some(SearchMode::Vector),
            Some("hybrid") => Some(SearchMode::Hybrid),
            Some(_) => {
                return Err(arguments.refuse(
                    "mode",
                    "literal_error",
                    "lexical, literal, vector or hybrid",
                ));
            }
        };
        if query.variants.len() > MOST_VARIANTS {
            return Err(arguments.refuse("query_variants", "too_long", "at most two texts"));
        }
        if !query.variants.is_empty() && query.mode.is_some_and(|it| it != SearchMode::Lexical) {
            return Err(Error::invalid("`query_variants` works only in the lexical mode").into());
        }
        let fields = arguments.fields()?;
        Ok(Self {
            query,
            view: View {
                fields,
                snippet_chars: snippet_chars as usize,
            },
            min_score: arguments.number("min_score")?,
        })
    }

    /// The hits, and the rest of what was found.
    async fn put_to(&self, served: &Served) -> Result<(Hits, Found)> {
        let query = &self.query;
        let mut found = served.call::<method::Search>(query.clone()).await?;
        let mut hits = std::mem::take(&mut found.hits);
        // A simple source may ignore the limit and the exclusions.
        hits.retain(|hit| {
            self.min_score.is_none_or(|least| hit.score >= least)
                && !query
                    .exclude
                    .iter()
                    .any(|it| *it == hit.id || *it == hit.path)
        });
        hits.truncate(query.limit as usize);
        let route = match found.mode.or(query.mode) {
            _ if query.text.trim().is_empty() => "overview",
            Some(mode @ (SearchMode::Literal | SearchMode::Vector | SearchMode::Hybrid)) => {
                mode.name()
            }
            _ => "search",
        };
        Ok((
            Hits {
                hits,
                route,
                view: self.view.clone(),
            },
            found,
        ))
    }
}

#[derive(Serialize)]
pub(super) struct Results {
    results: Hits,
    /// Only from a source that can search by meaning, which may have fallen back to keywords.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    limitations: Vec<String>,
}

pub(super) async fn search(served: &Served, arguments: &Arguments) -> Answer<Results> {
    let question = Question::read(arguments)?;
    let (results, found) = question.put_to(served).await?;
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
pub(super) struct Pack {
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
    graph: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    retrieval_guidance: Option<Value>,
}

pub(super) async fn context(served: &Served, arguments: &Arguments) -> Answer<Pack> {
    let mut question = Question::read(arguments)?;
    question.query.context = true;
    let (about, (evidence, found)) = tokio::try_join!(About::of(served), question.put_to(served))?;
    let about = about.description;
    let has_own_title = !served.can("describe") && !found.title.is_empty();
    Ok(Pack {
        retrieval_guidance: about
            .variants
            .then(|| guidance::of(&about, &found.orientation, &evidence.hits)),
        query: question.query.text,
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
            view: question.view,
        },
        evidence,
        limitations: found.limitations,
        graph: graph::to_json(found.graph),
    })
}
