//! What the model knows of each page, and what each was before the run changed it.

use std::collections::HashMap;

use pontoon_wiki_api::{PageVersion, Preview};

use crate::text::one_line;

/// Everything is by a page's present path.
#[derive(Default)]
pub(crate) struct Readings {
    pages: HashMap<String, Reading>,
    /// This turn's. The model made all of a turn's calls before it saw any result.
    unseen: Vec<PageSeen>,
    turn: usize,
    /// For each page that the run has written; none if it made the page.
    originals: HashMap<String, Option<PageVersion>>,
}

struct Reading {
    body: String,
    /// The body as it was first read. A dream is no evidence, nor is the run's own page.
    evidence: Option<String>,
    /// The earliest turn that this knowledge rests on.
    since: usize,
    /// How many of the first lines the model has been shown; none when that is all of them.
    up_to: Option<usize>,
}

/// A part of a page in a tool's result.
pub(super) struct PageSeen {
    pub path: String,
    pub body: String,
    pub is_dream: bool,
    /// How many lines come before the part.
    pub after: usize,
    /// The last line that it has whole; none if it goes to the end.
    pub up_to: Option<usize>,
}

impl Readings {
    pub fn has(&self, page: &PageVersion) -> bool {
        self.has_path(&page.path)
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.pages.contains_key(path)
    }

    pub fn has_whole(&self, page: &PageVersion) -> bool {
        let reading = self.pages.get(&page.path);
        reading.is_some_and(|it| it.up_to.is_none() && it.body == page.body)
    }

    /// Whether these words are in the evidence that the model has read.
    pub fn has_words(&self, words: &str) -> bool {
        // Models drop the marks of emphasis and of links when they quote.
        let plain =
            |text: &str| one_line(&text.replace(['*', '_', '`', '[', ']'], "")).to_lowercase();
        let mut bodies = self.pages.values().filter_map(|it| it.evidence.as_deref());
        let words = plain(words);
        bodies.any(|body| plain(body).contains(&words))
    }

    /// The page as the run found it; none if the run made it. Rules that go by this cannot be got
    /// around in small steps.
    pub fn original<'a>(&'a self, page: &'a PageVersion) -> Option<&'a PageVersion> {
        self.originals
            .get(&page.path)
            .map_or(Some(page), Option::as_ref)
    }

    pub(super) fn show(&mut self, seen: PageSeen) {
        self.unseen.push(seen);
    }

    /// The model knows what it wrote, as far as it knew the page.
    pub(super) fn note_write(&mut self, Preview { before, after, .. }: &Preview) {
        let is_whole = before.as_ref().is_none_or(|page| self.has_whole(page));
        let original = before.as_ref().and_then(|page| {
            self.originals
                .remove(&page.path)
                .unwrap_or(Some(page.clone()))
        });
        let earlier = before
            .as_ref()
            .and_then(|page| self.pages.remove(&page.path));
        let Some(after) = after else { return };
        self.originals.insert(after.path.clone(), original);
        if is_whole || earlier.is_some() {
            let reading = Reading {
                body: after.body.clone(),
                since: earlier.as_ref().map_or(self.turn, |it| it.since),
                evidence: earlier.and_then(|it| it.evidence),
                up_to: (!is_whole).then_some(0),
            };
            self.pages.insert(after.path.clone(), reading);
        }
    }

    pub(super) fn end_turn(&mut self) {
        for seen in std::mem::take(&mut self.unseen) {
            let reading = self.pages.entry(seen.path).or_insert_with(|| Reading {
                body: seen.body.clone(),
                evidence: (!seen.is_dream).then(|| seen.body.clone()),
                since: self.turn,
                up_to: Some(0),
            });
            if reading.body != seen.body {
                (reading.body, reading.up_to) = (seen.body, Some(0));
            }
            if seen.after == 0
                && seen.up_to.unwrap_or(usize::MAX) >= reading.up_to.unwrap_or(usize::MAX)
            {
                reading.since = self.turn;
            }
            if let Some(known) = reading.up_to.filter(|known| seen.after <= *known) {
                reading.up_to = seen.up_to.map(|last| last.max(known));
            }
        }
        self.turn += 1;
    }

    /// Text has been cut from the turns up to this one.
    pub(super) fn forget_up_to(&mut self, turn: usize) {
        for reading in self.pages.values_mut().filter(|it| it.since <= turn) {
            reading.up_to = Some(0);
        }
    }

    /// A new conversation has read nothing.
    pub(super) fn forget(&mut self) {
        self.pages.clear();
        self.unseen.clear();
        self.turn = 0;
    }
}
