//! Semantic search. Nothing here runs a model: a [`Builder`] says which texts lack vectors, and
//! is given them.

mod build;
mod language_support;
mod similarity_floor;
mod store;
mod vector;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use pontoon_words::{Language, Languages};
use xxhash_rust::xxh3::xxh3_128;

pub use self::build::{Builder, Survey, Wanted};
use self::language_support::LanguageSupport;
pub use self::store::Claim;
use self::vector::{Matrix, Vector};
use crate::{Page, Wiki};

/// One model's vectors of a text are nearer than this, on any hardware and however it is quantised.
const SAME_MODEL: f32 = 0.9;

/// How far from the similarity floor towards 1 a passage is when it surely answers.
const SURE: f32 = 2.0 / 3.0;
/// How much of a strength is decided by meaning, where the words match better than that.
const MEANING_WEIGHT: f32 = 0.3;

/// The vectors of a wiki's passages, all from one model. It also serves later snapshots of the
/// wiki, for the pages that have not changed.
pub struct Index {
    /// Each page's rows.
    pages: HashMap<u128, Range<usize>>,
    vectors: Matrix,
    /// For each row, which passage of its page it is.
    spans: Vec<u32>,
    language_support: LanguageSupport,
    /// Those of the pages that are no drafts.
    languages: Languages,
    /// The similarity that the best passage has to a nonsense question. Below it, a match is noise.
    similarity_floor: f32,
    dimensions: usize,
    /// The vector of [`Index::PROBE`].
    probe: Option<Vector>,
}

/// A question's vector, with the [`Index`] to compare it against.
#[derive(Clone)]
pub struct Sense {
    index: Arc<Index>,
    question: Vector,
}

/// How near each page is to a question.
pub(crate) struct Nearness {
    /// By page: the similarity of its nearest passage, and which that is. None without vectors.
    pages: Vec<Option<(f32, u32)>>,
    usual: f32,
    best: f32,
    similarity_floor: f32,
}

impl Index {
    /// A question whose vector is kept, to tell whether the model behind a name is still the same.
    pub const PROBE: &str = similarity_floor::NONSENSE[0];

    /// Whether a new vector of [`Index::PROBE`] comes from the model that made this index.
    pub fn is_from_model_of(&self, probe: &[f32]) -> bool {
        let is_near = |kept: &Vector| kept.similarity(&Vector::new(probe)) > SAME_MODEL;
        probe.len() == self.dimensions && self.probe.as_ref().is_none_or(is_near)
    }

    /// Whether the model reads the language that a question is written in.
    pub fn reads(&self, text: &str) -> bool {
        let language = Language::of_question(text, self.languages);
        self.language_support.reads(text, language)
    }

    /// None if the question's vector is of another length, and so from another model.
    pub fn sense(self: &Arc<Self>, question: &[f32]) -> Option<Sense> {
        (question.len() == self.dimensions).then(|| Sense {
            index: self.clone(),
            question: Vector::new(question),
        })
    }

    /// The similarity of the page's nearest passage, and which that is.
    fn nearest(&self, page: Page<'_>, question: &Vector) -> Option<(f32, u32)> {
        let rows = self.pages.get(&page_key(page))?;
        let (similarity, row) = self.vectors.nearest(rows.clone(), question)?;
        Some((similarity, self.spans[row]))
    }
}

impl Sense {
    pub(crate) fn nearness(&self, wiki: &Wiki, drafts: bool) -> Nearness {
        let nearest = |page: Page<'_>| {
            let is_shown = drafts || !page.is_draft();
            is_shown.then(|| self.index.nearest(page, &self.question))?
        };
        let pages: Vec<_> = wiki.pages().map(nearest).collect();
        let all = pages.iter().flatten().map(|it| it.0);
        let usual = all.clone().sum::<f32>() / all.clone().count().max(1) as f32;
        Nearness {
            // In a wiki of a few pages on one subject, even the average page is related.
            usual: usual.min(self.index.similarity_floor),
            best: all.fold(self.index.similarity_floor, f32::max),
            similarity_floor: self.index.similarity_floor,
            pages,
        }
    }
}

impl Nearness {
    /// Each page that has vectors, and its similarity.
    pub fn all(&self) -> impl Iterator<Item = (usize, f32)> {
        self.pages
            .iter()
            .enumerate()
            .filter_map(|(page, it)| Some((page, (*it)?.0)))
    }

    /// The pages above the similarity floor.
    pub fn related(&self) -> impl Iterator<Item = (usize, f32)> {
        self.all().filter(|it| it.1 > self.similarity_floor)
    }

    /// 0 for a usual page and 1 for the nearest, whatever range this model's similarities have.
    pub fn share(&self, page: usize) -> Option<f32> {
        let (similarity, _) = self.pages[page]?;
        Some((similarity - self.usual).max(0.0) / (self.best - self.usual).max(f32::EPSILON))
    }

    /// Which of the page's passages is nearest.
    pub fn span(&self, page: Page<'_>) -> Option<usize> {
        let (_, at) = self.pages[page.index()]?;
        Some(at as usize).filter(|at| *at < page.outline().spans.len())
    }

    /// The strength of a page's match, given what its words alone would make it.
    pub fn strength(&self, page: Page<'_>, by_words: f32) -> f32 {
        let Some((similarity, _)) = self.pages[page.index()] else {
            return by_words;
        };
        let above =
            (similarity - self.similarity_floor) / (1.0 - self.similarity_floor).max(f32::EPSILON);
        let by_meaning = (above / SURE).clamp(0.0, 1.0);
        // Words that match by chance are seldom near in meaning, but a paraphrase needs no words.
        (by_words + MEANING_WEIGHT * (by_meaning - by_words)).max(by_meaning)
    }
}

/// The path counts because a title may come from it.
fn page_key(page: Page<'_>) -> u128 {
    page.record().hash ^ xxh3_128(page.path().as_bytes())
}
