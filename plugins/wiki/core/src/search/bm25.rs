//! Scores every page with BM25F over its names and its body.
//!
//! Postings are read directly, because tantivy's own statistics would count stale pages and
//! drafts, and would differ from shard to shard.

use std::io;

use pontoon_words::{Question, Term};

use super::Norms;
use super::postings::{self, List};
use crate::Wiki;

const K1: f32 = 1.2;
/// How many mentions in the body a mention in the title, an alias or the file name adds.
const NAME_WEIGHT: f32 = 2.0;
/// A term that is in more pages finds enough without the words that are related to it.
const RARE: usize = 20;
/// Beside more terms than this, those that only reorder pages change nothing, and are the costliest.
const PLENTY: usize = 12;
/// For strengths a wiki counts as having at least so many pages. In a wiki of one page every word that
/// it has would be common, and one word that it lacks would outweigh them all.
const FEWEST_PAGES: usize = 20;

/// A term, as the wiki has it.
#[derive(Default)]
pub(super) struct Known {
    /// Its weight in the question times its inverse document frequency.
    pub weight: f32,
    /// Its share in the question times that.
    pub share: f32,
    /// How many pages have it, or a related word.
    pub pages: usize,
    /// Its postings in the bodies.
    pub lists: Vec<List>,
    /// The slots that have it in a name, in order.
    pub named: Vec<u32>,
}

pub(super) fn saturate(frequency: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1)
}

/// The inverse frequency of a term that `holders` of `all` pages or passages have.
pub(super) fn rarity(holders: usize, all: usize) -> f32 {
    ((all.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
}

pub(super) struct Scored {
    /// One for each of the question's terms.
    pub terms: Vec<Known>,
    /// The pages that match and their scores, in the order of their slots.
    pub pages: Vec<(usize, f32)>,
}

pub(super) fn score(wiki: &Wiki, question: &Question, norms: &Norms) -> io::Result<Scored> {
    let mut scores = vec![0.0; norms.slots.len()];
    let mut terms = Vec::from_iter(question.terms.iter().map(|_| Known::default()));
    let mut holders = Vec::with_capacity(scores.len());
    let selecting = question.terms.iter().filter(|it| it.selects).count();
    // The terms that only reorder come last, when it is known which pages match.
    let mut order = Vec::from_iter(question.terms.iter().enumerate());
    order.sort_by_key(|(_, term)| (!term.selects, term.whole.is_some()));
    for (at, term) in order {
        // Whoever asks for a name that the wiki has does not want every page with a part of it.
        let selects = term.selects && term.whole.is_none_or(|whole| terms[whole].pages == 0);
        let is_moot = term.weight == 0.0 || !term.selects && selecting > PLENTY;
        if is_moot && !question.is_in_phrase(at) {
            continue;
        }
        let known = &mut terms[at];
        known.lists = postings::of_term(wiki, term, |it| &it.body)?;
        if is_moot {
            continue;
        }
        holders.clear();
        add_own(wiki, norms, term, known, &mut holders)?;
        let own = holders.len();
        if term.share > 0.0 && own <= RARE {
            add_related(wiki, norms, term, known, &mut holders)?;
        }
        known.pages = holders.len();
        let pages = if own > 0 { own } else { known.pages };
        known.weight = term.weight * rarity(pages, norms.visible);
        known.share = term.share * rarity(pages, norms.visible.max(FEWEST_PAGES));
        // A page that has only related words is one of the many that have any.
        let related = term.weight * rarity(known.pages, norms.visible);
        for (holders, weight) in [(&holders[..own], known.weight), (&holders[own..], related)] {
            for &(slot, frequency) in holders {
                let score = &mut scores[slot as usize];
                *score += weight * saturate(frequency) * f32::from(selects | (*score > 0.0));
            }
        }
    }
    share_among_parts(question, &mut terms);
    let mut pages = Vec::with_capacity(scores.len());
    let matching = norms.slots.iter().zip(scores).filter(|it| it.1 > 0.0);
    pages.extend(matching.map(|(slot, score)| (slot.page as usize, score * slot.prior)));
    Ok(Scored { terms, pages })
}

/// Slots, each once, and how often they have a term.
type Holders = Vec<(u32, f32)>;

fn add_own(
    wiki: &Wiki,
    norms: &Norms,
    term: &Term,
    known: &mut Known,
    holders: &mut Holders,
) -> io::Result<()> {
    for list in &known.lists {
        list.gather(&wiki.segment(list.shard)?.body, norms, holders)?;
    }
    // A word with accents has two stems, which must not count twice.
    if term.stems.len() > 1 {
        merge(holders, f32::max);
    }
    if !term.selects {
        return Ok(());
    }
    let mut named = Vec::new();
    for list in postings::of_term(wiki, term, |it| &it.names)? {
        list.gather(&wiki.segment(list.shard)?.names, norms, &mut named)?;
    }
    merge(&mut named, f32::max);
    known.named = named.iter().map(|it| it.0).collect();
    let (in_bodies, mut at) = (holders.len(), 0);
    for &slot in &known.named {
        at += holders[at..in_bodies]
            .iter()
            .take_while(|it| it.0 < slot)
            .count();
        match holders[at..in_bodies].first_mut().filter(|it| it.0 == slot) {
            Some(holder) => holder.1 += NAME_WEIGHT,
            None => holders.push((slot, NAME_WEIGHT)),
        }
    }
    Ok(())
}

/// Pages that have only related words go after the others.
fn add_related(
    wiki: &Wiki,
    norms: &Norms,
    term: &Term,
    known: &mut Known,
    holders: &mut Holders,
) -> io::Result<()> {
    let (lists, mut related) = (
        postings::of_related(wiki, term, holders.is_empty())?,
        Vec::new(),
    );
    for list in &lists {
        list.gather(&wiki.segment(list.shard)?.body, norms, &mut related)?;
    }
    merge(&mut related, |a, b| a + b);
    let own = holders.len();
    for (slot, frequency) in related {
        match holders[..own].iter_mut().find(|it| it.0 == slot) {
            Some(holder) => holder.1 += frequency,
            None => holders.push((slot, frequency)),
        }
    }
    known.lists.extend(lists);
    Ok(())
}

/// Sorts them, and joins those of one slot.
fn merge(holders: &mut Holders, join: impl Fn(f32, f32) -> f32) {
    holders.sort_by_key(|it| it.0);
    holders.dedup_by(|later, kept| {
        let is_same = later.0 == kept.0;
        if is_same {
            kept.1 = join(kept.1, later.1);
        }
        is_same
    });
}

/// Where no page has `maxRetries` but some have its words, as in `max_retries`, those stand for it.
fn share_among_parts(question: &Question, terms: &mut [Known]) {
    for whole in 0..terms.len() {
        if terms[whole].pages > 0 {
            continue;
        }
        let is_part = |at: &usize| question.terms[*at].whole == Some(whole);
        let parts = Vec::from_iter((0..terms.len()).filter(is_part));
        if !parts.is_empty() && parts.iter().all(|&at| terms[at].pages > 0) {
            let share = std::mem::take(&mut terms[whole].share) / parts.len() as f32;
            parts.into_iter().for_each(|at| terms[at].share += share);
        }
    }
}
