//! Searches the sources for an adapter's callback, and ranks the hits as for a question.

use pontoon_plugin_api::prelude::*;
use pontoon_words::Matcher;

use super::Question;
use super::evidence::{self, Evidence};
use crate::access::require_questions;
use crate::{Engine, SourceRef, suggest};

impl Engine {
    /// Searches the caller's sources for the adapter `asker`.
    pub(crate) async fn search_for(
        &self,
        cx: &Context,
        asker: &str,
        search: SourceSearch,
    ) -> Result<SourceResults> {
        require_questions(&cx.rights)?;
        let mut sources = self.sources();
        // Its own source would call back again, or wait for the permit that this call holds.
        let is_own = |source: &SourceRef| source.replicas().iter().any(|it| it.name == asker);
        sources.retain(|source| self.may_use(&cx.rights, source) && !is_own(source));
        let ids = || sources.iter().map(|source| source.id.as_str());
        if let Some(name) = (search.sources.iter()).find(|name| ids().all(|id| id != *name)) {
            let error = Error::not_found(format!("there is no source `{name}` to search"));
            return Err(error.hint(suggest(name, ids())));
        }
        sources.retain(|source| search.sources.is_empty() || search.sources.contains(&source.id));
        self.check_source_count(sources.len())?;

        let question = Question {
            text: search.query.text.clone(),
            ..Question::default()
        };
        let with_query = |source| (source, search.query.clone());
        let sources: Vec<_> = sources.into_iter().map(with_query).collect();
        // The host cannot tell whether the adapter will show the hits to a model.
        let cx = cx.quiet().with_call(|call| call.rights.no_private = true);
        let mut searches = self.search_all(&cx, &question, &sources).await?;
        if searches.iter().all(|it| it.result.is_err())
            && let Some(Err(error)) = searches.first().map(|it| &it.result)
        {
            return Err(error.clone());
        }

        let Evidence { citations, ranked } =
            evidence::gather(&mut searches, &Matcher::new(&question.text));
        let limit = match search.query.limit {
            0 => self.settings().ask.pages,
            limit => limit,
        };
        let best = ranked
            .into_iter()
            .take(limit as usize)
            .map(|at| &citations[at]);
        let hits = best.map(|it| SourceHit::new(&it.source_id, it.hit.clone()));
        Ok(
            SourceResults::new(hits.collect::<Vec<_>>())
                .warnings(super::search_warnings(&searches)),
        )
    }
}
