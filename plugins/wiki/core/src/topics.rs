//! Finds a page by what it is about: the words of its names, tags and description.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use itertools::Itertools;
use memchr::memmem;
use pontoon_words::{Kind, Language, Languages, Question, fold, split};

use crate::lookup::name_key;
use crate::paths::stem;
use crate::tables::{ByName, by_name};
use crate::{Page, Wiki};

/// A shorter word must match whole, or `the` would find `authenticity`.
const PARTIAL_FROM: usize = 4;
const MOST_WORDS: usize = 32;
/// What the best of a page's names counts for, beside its tags or its description.
const NAME_WEIGHT: f32 = 5.0;

/// The words of every page's labels.
pub(crate) struct Topics {
    /// In the order of their pages.
    labels: Vec<Label>,
    /// Every word in order, each followed by a line end, so that one search covers them all.
    vocabulary: String,
    words: Vec<Word>,
    by_name_key: ByName,
}

/// One of a page's names, its tags, or its description.
struct Label {
    page: u32,
    words: u32,
    is_name: bool,
}

struct Word {
    range: Range<usize>,
    labels: Vec<u32>,
}

impl Wiki {
    /// The pages most likely to be about `topic`, best first. Names count far more than tags and
    /// descriptions, and a short name more than a long one, so a page beats those that mention it.
    pub fn pages_about(
        &self,
        topic: &str,
        drafts: bool,
    ) -> impl Iterator<Item = Page<'_>> + use<'_> {
        let topics = self.tables.topics.of(self).get_or_init(|| Topics::of(self));
        let (topic, mut scores) = (topic.trim(), topics.scores(&topic_words(topic)));
        let (lower, bare) = (topic.to_lowercase(), name_key(topic));
        let linked = self.find(topic).map(|page| page.index());
        let named = self.filed_under(&topics.by_name_key, &bare);
        let named = named.chain(linked.and_then(|index| self.page(index)));
        for page in named.unique_by(Page::index) {
            let tiers = [
                page.title() == topic,
                page.title().to_lowercase() == lower,
                linked == Some(page.index()),
                !bare.is_empty(),
            ];
            let tier = tiers.iter().position(|holds| *holds);
            scores[page.index()] += tier.map_or(0.0, |tier| 400.0 - 100.0 * tier as f32);
        }
        // A common word matches thousands of pages, and a caller takes a few. Positive floats are
        // in the order of their bits.
        let found = scores.into_iter().zip(0..).filter(|it| it.0 > 0.0);
        let mut found =
            BinaryHeap::from_iter(found.map(|(score, at)| (score.to_bits(), Reverse(at))));
        let pages = std::iter::from_fn(move || Some(Page::new(self, found.pop()?.1.0)));
        pages.filter(move |page| drafts || !page.is_draft())
    }
}

impl<'a> Page<'a> {
    /// Whether its names, tags and description have most of a topic's words, or a link so named reaches it.
    pub fn is_about(&self, topic: &str) -> bool {
        let others = self.meta().tags.iter().chain(&self.meta().description);
        let mut labels = self.own_names().chain(others.map(String::as_str));
        let has_name = labels.clone().any(|it| name_key(it) == name_key(topic));
        let (wanted, own) = (topic_words(topic), words(&labels.join(" ")));
        let best = |word: &String| own.iter().map(|it| likeness(word, it)).fold(0.0, f32::max);
        has_name
            || wanted.iter().map(best).sum::<f32>() * 2.0 > wanted.len().max(1) as f32
            || (self.wiki().find(topic)).is_some_and(|it| it.index() == self.index())
    }

    fn own_names(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        let aliases = self.meta().aliases.iter().map(String::as_str);
        [self.title(), stem(self.path())].into_iter().chain(aliases)
    }
}

impl Topics {
    fn of(wiki: &Wiki) -> Self {
        let (mut labels, mut by_word) = (Vec::new(), HashMap::<_, Vec<u32>>::new());
        for page in wiki.pages() {
            let (meta, tags) = (page.meta(), page.meta().tags.join(" "));
            let others = [&tags].into_iter().chain(&meta.description);
            let names = page.own_names().map(|name| (name, true));
            for (text, is_name) in names.chain(others.map(|it| (it.as_str(), false))) {
                let (own, label) = (words(text), labels.len() as u32);
                labels.push(Label {
                    page: page.index() as u32,
                    words: own.len() as u32,
                    is_name,
                });
                for word in own {
                    by_word.entry(word).or_default().push(label);
                }
            }
        }
        let mut vocabulary = String::new();
        let word = |(word, labels): (String, _)| {
            let range = vocabulary.len()..vocabulary.len() + word.len();
            vocabulary.extend([&word, "\n"]);
            Word { range, labels }
        };
        let words = by_word.into_iter().sorted_unstable().map(word).collect();
        Self {
            labels,
            vocabulary,
            words,
            by_name_key: by_name(wiki, |page| page.own_names().map(name_key)),
        }
    }

    /// For each page, how well its labels cover these words.
    fn scores(&self, wanted: &[String]) -> Vec<f32> {
        // For each label, how many of the words it has, and which of them it was last counted for.
        let mut found = vec![(0.0, 0_u32); self.labels.len()];
        for (turn, word) in (1..).zip(wanted) {
            let scored = |own: &'_ Word| likeness(word, self.spelling(own));
            let mut candidates = Vec::from_iter(self.candidates(word).map(|it| (scored(it), it)));
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (likeness, own) in candidates {
                for &label in &own.labels {
                    let (sum, last) = &mut found[label as usize];
                    if std::mem::replace(last, turn) != turn {
                        *sum += likeness;
                    }
                }
            }
        }
        let pages = self.labels.last().map_or(0, |it| it.page as usize + 1);
        let mut scores = vec![0.0_f32; pages];
        for (label, (found, _)) in self.labels.iter().zip(found).filter(|it| it.1.0 > 0.0) {
            let (score, covered) = (
                &mut scores[label.page as usize],
                found / wanted.len() as f32,
            );
            // A page's names come before its other labels.
            if label.is_name {
                let share = (found / label.words as f32).min(1.0);
                *score = score.max(NAME_WEIGHT * (covered * (1.0 + share)));
            } else {
                *score += covered;
            }
        }
        scores
    }

    /// The words that hold this one, and those that it holds. Some come twice.
    fn candidates(&self, word: &str) -> impl Iterator<Item = &Word> {
        let mut found = Vec::new();
        if is_long(word) {
            let starts = memmem::find_iter(self.vocabulary.as_bytes(), word);
            let holders = starts.map(|at| self.words.partition_point(|it| it.range.end <= at));
            found.extend(holders.dedup().filter_map(|at| self.words.get(at)));
        }
        for (start, _) in word.char_indices() {
            let mut later = &self.words[..];
            for (at, last) in word[start..].char_indices() {
                let part = &word[start..start + at + last.len_utf8()];
                later = &later[later.partition_point(|it| self.spelling(it) < part)..];
                match later.first() {
                    Some(own) if self.spelling(own) == part => found.push(own),
                    Some(own) if self.spelling(own).starts_with(part) => {}
                    _ => break,
                }
            }
        }
        found.into_iter()
    }

    fn spelling(&self, word: &Word) -> &str {
        &self.vocabulary[word.range.clone()]
    }
}

/// The words that say what a topic is, folded.
fn topic_words(topic: &str) -> Vec<String> {
    let question = Question::new(topic, Languages::from_iter([Language::default()]));
    let words = question.words().take(MOST_WORDS);
    words.map(fold).collect()
}

/// Folded. A run of a script that leaves no spaces is one word.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    split(text, |token| match (token.kind, runs.last_mut()) {
        (Kind::Part | Kind::Compound, _) => {}
        (Kind::Pair, _) => is_open = true,
        (Kind::Character, Some(run)) if is_open => (run.end, is_open) = (token.range.end, false),
        _ => runs.push(token.range),
    });
    runs.into_iter().map(|run| fold(&text[run])).collect()
}

/// Scripts that leave no spaces, where two characters already make a word.
fn is_wide(c: char) -> bool {
    c >= '\u{2e80}'
}

fn is_long(word: &str) -> bool {
    let shortest = if word.starts_with(is_wide) {
        2
    } else {
        PARTIAL_FROM
    };
    word.chars().nth(shortest - 1).is_some()
}

/// How far a page's word stands for a wanted one.
fn likeness(wanted: &str, own: &str) -> f32 {
    match () {
        () if wanted == own => 1.0,
        () if is_long(wanted) && own.contains(wanted) => 0.8,
        () if is_long(own) && wanted.contains(own) => 0.8,
        () if wanted.strip_suffix('s') == Some(own) && own.len() > 2 => 0.8,
        () => 0.0,
    }
}
