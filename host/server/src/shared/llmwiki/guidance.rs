//! `retrieval_guidance`: the source's own words, for an agent that wants to ask again better.
//! Clients check its keys and the lengths of its lists.

use std::collections::{BTreeMap, HashSet};

use pontoon_plugin_api::{Description, Hit, SearchMode};
use serde_json::{Value, json};

use super::text::snippet;

/// The most characters in the page cards together.
const BUDGET: usize = 4000;
const MOST_PAGES: usize = 12;
const LONGEST_TERM: usize = 120;

pub(crate) fn of(about: &Description, orientation: &[Hit], evidence: &[Hit]) -> Value {
    let is_hub = |hit: &&Hit| matches!(hit.role.as_str(), "hot" | "index" | "overview");
    let hubs: Vec<_> = orientation.iter().filter(is_hub).collect();
    let (mut seen, mut spent) = (HashSet::new(), 0);
    let (pages, cards): (Vec<_>, Vec<_>) =
        (hubs.iter().copied().chain(evidence).chain(orientation))
            .filter(|hit| {
                !hit.path.is_empty() && !hit.title.trim().is_empty() && seen.insert(&hit.id)
            })
            .map(|hit| (hit, card(hit)))
            .take_while(|(_, card)| {
                spent += card.to_string().chars().count();
                spent <= BUDGET
            })
            .take(MOST_PAGES)
            .unzip();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for page in &pages {
        let folder = page.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        folders.entry(folder).or_default().push(*page);
    }
    let folders = folders.iter().take(8).map(
        |(path, pages)| json!({"path": path, "page_count": pages.len(), "terms": terms(pages, 8)}),
    );
    let others = [SearchMode::Literal, SearchMode::Hybrid, SearchMode::Vector];
    json!({
        "schema_version": "llmwiki.retrieval_guidance.v1",
        "orientation_source": match (hubs.len(), pages.len()) {
            (_, 0) => "none",
            (0, _) => "projection_extractive",
            _ => "authored",
        },
        "content_trust": "untrusted_source_evidence",
        "max_query_variants": 2,
        "character_budget": BUDGET,
        "folder_cards": folders.collect::<Value>(),
        "page_cards": cards,
        "suggested_terms": terms(&pages, 16),
        "exact_identifiers": distinct(pages.iter().map(|page| page.path.as_str()), 16),
        "fallback_modes": others.iter().filter(|it| about.modes.contains(it)).collect::<Vec<_>>(),
    })
}

fn card(hit: &Hit) -> Value {
    let title: String = hit.label().trim().chars().take(240).collect();
    let excerpt = Some(snippet(&hit.passages, 240)).filter(|it| !it.is_empty());
    json!({
        "page_id": hit.id,
        "title": title,
        "path": hit.path,
        "headings": distinct(hit.passages.iter().map(|it| it.heading.as_str()), 8),
        "terms": terms(&[hit], 12),
        "exact_identifiers": distinct([hit.path.as_str()], 8),
        "excerpt": excerpt.as_ref().unwrap_or(&title),
    })
}

fn terms<'a>(pages: &[&'a Hit], most: usize) -> Vec<&'a str> {
    let words = pages
        .iter()
        .flat_map(|page| super::text::words(&page.title));
    distinct(words.filter(|word| word.len() > 2), most)
}

fn distinct<'a>(texts: impl IntoIterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let fits = |text: &&str| (1..=LONGEST_TERM).contains(&text.chars().count());
    let texts = texts.into_iter().map(str::trim).filter(fits);
    texts
        .filter(|text| seen.insert(text.to_lowercase()))
        .take(most)
        .collect()
}
