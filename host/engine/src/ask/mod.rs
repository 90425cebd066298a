//! A question's way to an answer: search every source at once, fuse, write, check the citations.

mod anchors;
mod attribution;
mod evidence;
mod extract;
mod follow_up;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod numbers;
mod passages;
mod prompt;
mod quotes;
mod search;
mod strength;
mod text;
mod writer;

use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use pontoon_words::Matcher;

pub use self::anchors::without_citations;
pub use self::evidence::{Citation, places};
pub use self::quotes::{Checks, Quotation};
pub use self::search::{Expansion, Retrieval, Search};
pub use self::strength::Weakness;
pub(crate) use self::text::cut;
pub use self::text::snippet;
use crate::router::{Route, is_overload};
use crate::secrets::redact;
use crate::{Engine, Kind, SourceRef};

#[derive(Clone, Default)]
pub struct Question {
    pub text: String,
    /// Earlier turns, oldest first. They are tidied and cut to fit.
    pub history: Vec<Message>,
    /// The most messages of history to keep; 12 if unset.
    pub history_length: Option<usize>,
    pub mode: Mode,
    /// Unset means those of [`Engine::sources`] that the caller may use. Each may have a query of
    /// its own, whose unset fields the engine fills in.
    pub sources: Option<Vec<(SourceRef, Query)>>,
    /// The `filter` of every query. A source that does not apply it fails.
    pub filter: Object,
    /// Also asks the sources for their graphs.
    pub graph: bool,
    pub retrieval: Option<Box<Retrieval>>,
    pub expansion: Option<Box<Expansion>>,
    /// The runtime or agent that writes the answer, instead of the router's choice.
    pub writer: Option<String>,
    /// Facts about the conversation that the client wants the model to see.
    pub context: Object,
    /// What else the client asks of the model, such as `seed`. Its messages are not used.
    pub parameters: Box<Completion>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// No model is asked.
    EvidenceOnly,
    /// A model writes the answer if one is set up. Its failure is the question's.
    #[default]
    Delegated,
    /// As delegated, but when every model fails the answer is the evidence.
    Hybrid,
}

pub struct Answer {
    /// Markdown, in which `[n](#citation-n)` points to `citations[n - 1]`.
    pub text: String,
    pub basis: Basis,
    /// One for each page. Those of sources that state a strength are in order of merit.
    pub citations: Vec<Citation>,
    /// One for each source, in the order asked.
    pub searches: Vec<Search>,
    /// Set if a model was asked.
    pub writing: Option<Writing>,
    /// Set if no page matches the question well.
    pub weakness: Option<Weakness>,
    /// Finds the question's words in a passage.
    pub matcher: Matcher,
}

/// Where an answer's text came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Model,
    /// The best passages, quoted.
    Evidence,
    /// Nothing matches, or nothing well. There may be citations, of the nearest pages.
    NothingFound,
    AllSourcesFailed,
    /// There is no answer: `writing` has the error.
    ModelFailed,
}

pub struct Writing {
    /// The writer that was asked for by name, even if it could not be reached.
    pub named: Option<String>,
    pub elapsed: Duration,
    pub route: Route,
    /// The model's reply, without its text.
    pub result: Result<Reply>,
    pub checks: Checks,
}

impl Writing {
    pub fn cut_notice(&self) -> Option<String> {
        let is_cut = self.result.as_ref().is_ok_and(|reply| reply.truncated);
        is_cut.then(|| "the model's length limit cut the answer short".into())
    }
}

impl Answer {
    /// Whether it draws on a page that must be kept from models.
    pub fn is_private(&self) -> bool {
        self.citations.iter().any(|citation| citation.hit.private)
    }

    /// Says that a model wrote it from weak evidence, if it did.
    pub fn weakness_notice(&self) -> Option<String> {
        let weakness = self
            .weakness
            .as_ref()
            .filter(|_| self.basis == Basis::Model);
        weakness.map(Weakness::notice)
    }

    /// What a reader should know, in a sentence each, for an edge that has no diagnostics.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = search_warnings(&self.searches);
        if let Some(writing) = &self.writing {
            if writing.result.is_err() && self.basis != Basis::ModelFailed {
                warnings.push("no model answered, so these are the passages".into());
            }
            warnings.extend(self.weakness_notice());
            warnings.extend(writing.cut_notice());
            warnings.extend(writing.checks.warnings());
        }
        warnings
    }
}

impl Engine {
    /// Answers a question. The answer's text is also emitted to `cx`, as it is made.
    /// Only a question that cannot be asked at all is an error.
    pub async fn ask(&self, cx: &Context, mut question: Question) -> Result<Answer> {
        let settings = self.settings();
        if question.text.trim().is_empty() {
            return Err(Error::invalid("the question is empty"));
        }
        self.check_question(&cx.rights, &question)?;
        let sources = question.sources.take().unwrap_or_else(|| {
            self.sources()
                .into_iter()
                .filter(|source| self.may_use(&cx.rights, source))
                .map(|source| (source, Query::default()))
                .collect()
        });
        self.check_source_count(sources.len())?;

        let writer = question
            .writer
            .clone()
            .or_else(|| settings.ask.writer.clone());
        let has_model = writer.is_some()
            || self
                .catalog()
                .instances
                .iter()
                .any(|it| it.is(Kind::Runtime));
        let wants_model = has_model && question.mode != Mode::EvidenceOnly;

        let for_search = (cx.clone()).with_call(|call| call.rights.no_private |= wants_model);
        let mut searches = self.search_all(&for_search, &question, &sources).await?;
        // "No source answered" would pass for a result, and the client would not try again.
        let refusals: Option<Vec<_>> = searches
            .iter()
            .map(|it| it.result.as_ref().err().filter(|it| is_overload(it)))
            .collect();
        if let Some(refusal) = refusals.as_ref().and_then(|all| all.first()) {
            return Err(Error::clone(refusal));
        }
        let matcher = follow_up::matcher(&question);
        let evidence::Evidence {
            mut citations,
            ranked,
        } = evidence::gather(&mut searches, &matcher);
        let nameable = redact(&question.text);
        let weakness = strength::weakness(&citations, &ranked, &searches, &matcher, &nameable);
        let without_model = match weakness {
            Some(_) => Basis::NothingFound,
            None => Basis::Evidence,
        };
        let (mut text, mut writing) = (String::new(), None);
        let basis = if !searches.is_empty() && searches.iter().all(|it| it.result.is_err()) {
            Basis::AllSourcesFailed
        } else if ranked.is_empty() && !(searches.is_empty() && wants_model) {
            Basis::NothingFound
        } else if wants_model {
            let (said, written) = self
                .write(
                    cx,
                    &question,
                    writer,
                    &mut citations,
                    &ranked,
                    weakness.as_ref(),
                )
                .await;
            text = said;
            match writing.insert(written).result {
                Ok(_) => Basis::Model,
                Err(_) if cx.is_cancelled() => Basis::ModelFailed,
                Err(_) if question.mode == Mode::Hybrid && !ranked.is_empty() => without_model,
                Err(_) => Basis::ModelFailed,
            }
        } else {
            without_model
        };
        let mut answer = Answer {
            text,
            basis,
            citations,
            searches,
            writing,
            weakness,
            matcher,
        };
        if let Some(own) = extract::text(&mut answer, &ranked) {
            cx.emit(Event::text(&own)).await;
            answer.text = own;
        }
        Ok(answer)
    }

    fn check_source_count(&self, count: usize) -> Result<()> {
        let limit = self.settings().limits.sources_per_question;
        if count > limit {
            let message = format!("a question may use {limit} sources, not {count}");
            return Err(Error::invalid(message)
                .hint("choose fewer, or raise `limits.sources_per_question`"));
        }
        Ok(())
    }
}

fn search_warnings(searches: &[Search]) -> Vec<String> {
    let failed = searches.iter().filter(|it| it.result.is_err());
    failed
        .map(|it| format!("the source {} could not be searched", it.source.name))
        .chain(searches.iter().filter_map(Search::private_notice))
        .collect()
}
