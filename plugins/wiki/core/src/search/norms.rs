//! What a ranking must know of every page, worked out once for a snapshot.
//!
//! All the shards' documents are numbered in one run of slots, so that going through postings goes
//! through memory in order.

use pontoon_words::{Language, Languages};

use crate::index::Place;
use crate::paths::without_extension;
use crate::{Page, Role, Wiki};

/// BM25's `b`.
const B: f32 = 0.75;
/// What the score of an index, a log or a list of links loses.
const LISTING_DISCOUNT: f32 = 0.5;

pub(crate) struct Norms {
    /// By slot, what one mention counts for, given the page's length. Zero hides a page that is stale
    /// or withheld.
    pub(super) by_slot: Vec<f32>,
    pub(super) slots: Vec<Slot>,
    /// Each shard's first slot.
    pub(super) starts: Vec<usize>,
    pub(super) visible: usize,
    /// Those of the visible pages, and English, in which any wiki may have some terms.
    pub(super) languages: Languages,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    /// What the page's score is multiplied by, whatever the question.
    pub prior: f32,
    pub page: u32,
    pub language: Language,
}

impl Norms {
    pub(super) fn of(wiki: &Wiki, drafts: bool) -> &Self {
        wiki.derived.norms[usize::from(drafts)].get_or_init(|| Self::new(wiki, drafts))
    }

    fn new(wiki: &Wiki, drafts: bool) -> Self {
        let (mut starts, mut count) = (Vec::new(), 0);
        for shard in &wiki.shards {
            starts.push(count);
            count += shard.records.len();
        }
        let mut norms = Self {
            by_slot: vec![0.0; count],
            slots: vec![Slot::default(); count],
            starts,
            visible: wiki.visible_pages(drafts).count(),
            languages: Languages::from_iter([Language::default()]),
        };
        let length = |page: Page| u64::from(page.record().length.max(1));
        let average =
            wiki.visible_pages(drafts).map(length).sum::<u64>() as f32 / norms.visible as f32;
        for page in wiki.visible_pages(drafts) {
            let (slot, language) = (
                norms.slot(wiki.places[page.index()]),
                page.record().language,
            );
            norms.languages.insert(language);
            norms.by_slot[slot] = 1.0 / (1.0 - B + B * length(page) as f32 / average);
            norms.slots[slot] = Slot {
                prior: prior(page),
                page: page.index() as u32,
                language,
            };
        }
        norms
    }

    pub(super) fn slot(&self, place: Place) -> usize {
        self.starts[place.shard] + place.doc
    }
}

/// An index, a log or a list of links names every topic, and says little of any.
fn prior(page: Page<'_>) -> f32 {
    let is_log = without_extension(page.inner_path()).eq_ignore_ascii_case("log");
    let linked = f32::from(page.record().linked) / 100.0;
    let listing = if is_log || page.role() == Role::Index && linked > 0.2 {
        1.0
    } else {
        // Every page of a good wiki has some links.
        (2.5 * linked - 1.0).clamp(0.0, 1.0)
    };
    1.0 - LISTING_DISCOUNT * listing
}
