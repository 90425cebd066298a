//! What a dream is given to work on. Pure: the same wiki on the same day gives the same material.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use itertools::Itertools;
use pontoon_wiki_api::NodeInfo;
use serde::Serialize;

use super::journal::Last;
use super::rules::{Compression, is_protected};
use super::scenes::{self, Scene};
use super::survey::Survey;
use crate::text::{date, is_unspaced};

const THRESHOLD: f64 = 10.0;
const CANDIDATES: usize = 20;
const TO_FORGET: usize = 10;
const THREADS_SHOWN: usize = 30;
const MARKERS: [&str; 3] = ["hypothesis:", "contradicts:", "needs-verification:"];

/// How much has happened since the last dream.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pressure {
    score: f64,
    threshold: f64,
    suggest_dream: bool,
    since: Option<String>,
    components: Vec<Component>,
}

#[derive(Serialize)]
struct Component {
    name: &'static str,
    count: usize,
    weight: f64,
    contribution: f64,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Candidate {
    pub slug: String,
    pub salience: f64,
    pub usage30: usize,
    pub in_degree: usize,
    pub overdue_days: usize,
}

pub(super) struct Material {
    /// The day, as `YYYYMMDD`.
    pub seed: String,
    pub scenes: Vec<Scene>,
    /// The most salient pages.
    pub candidates: Vec<Candidate>,
    pub threads: Vec<String>,
    /// Slugs and scores, the most forgettable first.
    to_forget: Vec<(String, f64)>,
}

impl Pressure {
    pub fn of(survey: &Survey, last: Option<&Last>) -> Self {
        let since = last.and_then(|last| date(&last.date));
        // What a dream did is no reason for the next one.
        let is_touched =
            |slug: &str| last.is_some_and(|last| last.touched_slugs.iter().any(|it| it == slug));
        let awake: Vec<_> = survey
            .nodes
            .iter()
            .filter(|node| node.kind != "dream" && !is_touched(&node.slug))
            .collect();
        let is_later = |day: &str| date(day).zip(since).is_some_and(|(day, since)| day > since);
        let is_new = |node: &NodeInfo| since.is_none() || is_later(&node.created);
        let count =
            |test: &dyn Fn(&NodeInfo) -> bool| awake.iter().filter(|node| test(node)).count();
        let slugs: BTreeSet<_> = awake.iter().map(|node| &node.slug).collect();
        let components = [
            ("new pages", count(&is_new), 1.0),
            (
                "updated pages",
                count(&|node| !is_new(node) && is_later(&node.updated)),
                0.5,
            ),
            (
                "hypothesis pages",
                count(&|node| survey.hypotheses.contains(&node.path)),
                2.0,
            ),
            (
                "contradicts edges",
                survey
                    .contradictions()
                    .filter(|edge| slugs.contains(&edge.source))
                    .count(),
                3.0,
            ),
            ("freshness overdue", survey.due.len(), 1.0),
            (
                "days since last dream",
                since.map_or(0, |since| days(since, survey)),
                1.0,
            ),
        ]
        .map(|(name, count, weight)| Component {
            name,
            count,
            weight,
            contribution: count as f64 * weight,
        });
        let score = components.iter().map(|it| it.contribution).sum();
        Self {
            score,
            threshold: THRESHOLD,
            suggest_dream: score >= THRESHOLD,
            since: since.map(|day| day.to_string()),
            components: components.into(),
        }
    }
}

impl fmt::Display for Pressure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = if self.suggest_dream {
            "a dream is due"
        } else {
            "no dream is needed yet"
        };
        write!(
            f,
            "Pressure is {} against a threshold of {THRESHOLD}, so {advice}.",
            self.score
        )?;
        self.components.iter().try_for_each(|it| {
            write!(
                f,
                "\n- {}: {} × {} = {}",
                it.name, it.count, it.weight, it.contribution
            )
        })
    }
}

impl Material {
    pub fn choose(survey: &Survey, last: Option<&Last>, certainty: f64) -> Self {
        let (mut candidates, seed) = (
            salience(survey),
            survey.today.strftime("%Y%m%d").to_string(),
        );
        let to_forget = forgetting(survey, &candidates);
        candidates.sort_by(|a, b| {
            b.salience
                .total_cmp(&a.salience)
                .then_with(|| a.slug.cmp(&b.slug))
        });
        let scenes = scenes::draw(&candidates, &survey.edges, certainty, &seed);
        candidates.truncate(CANDIDATES);
        Self {
            seed,
            scenes,
            candidates,
            threads: threads(survey, last),
            to_forget,
        }
    }

    /// For the model.
    pub fn describe(&self, survey: &Survey) -> String {
        let nodes: HashMap<_, _> = survey.nodes.iter().map(|node| (&node.slug, node)).collect();
        let scenes = self.scenes.iter().map(|scene| {
            let hops = scene
                .hops
                .iter()
                .map(|hop| format!(" -({})-> `{}`", hop.via, hop.to));
            format!(
                "`{}`{}",
                scene.nodes.first().map_or("", String::as_str),
                hops.collect::<String>()
            )
        });
        let salient = self
            .candidates
            .iter()
            .map(|it| format!("`{}` ({})", it.slug, it.salience));
        let fading = self.to_forget.iter().filter_map(|(slug, score)| {
            let stage = Compression::of(nodes.get(slug)?.compression.as_deref());
            Some(format!("`{slug}` ({score}) is {}", stage.name()))
        });
        let section = |heading: &str, lines: Vec<String>| {
            if lines.is_empty() {
                format!("## {heading}\nNone.")
            } else {
                format!("## {heading}\n- {}", lines.join("\n- "))
            }
        };
        [
            section("Scenes", scenes.collect()),
            section(
                "Open threads",
                self.threads.iter().take(THREADS_SHOWN).cloned().collect(),
            ),
            section("Salient pages", salient.collect()),
            section("Pages that may fade", fading.collect()),
        ]
        .join("\n\n")
    }
}

/// In the order of the nodes.
fn salience(survey: &Survey) -> Vec<Candidate> {
    let in_degrees = survey.edges.iter().counts_by(|edge| edge.target.as_str());
    let mut all: Vec<_> = survey
        .nodes
        .iter()
        .map(|node| Candidate {
            slug: node.slug.clone(),
            salience: 0.0,
            usage30: survey.usage.get(&node.slug).copied().unwrap_or(0),
            in_degree: in_degrees.get(node.slug.as_str()).copied().unwrap_or(0),
            overdue_days: survey.due.get(&node.slug).copied().unwrap_or(0),
        })
        .collect();
    let unchecked = |node: &NodeInfo| Some(days(date(node.checked.as_ref()?)?, survey));
    let usage = share(&mut all.iter().map(|it| it.usage30));
    let degree = share(&mut all.iter().map(|it| it.in_degree));
    let overdue = share(&mut all.iter().map(|it| it.overdue_days));
    let age = share(&mut survey.nodes.iter().filter_map(unchecked));
    for (it, node) in all.iter_mut().zip(&survey.nodes) {
        let sum = 0.35 * usage(it.usage30)
            + 0.25 * degree(it.in_degree)
            + 0.2 * overdue(it.overdue_days)
            + 0.2 * unchecked(node).map_or(1.0, age);
        let damping = [1.0, 0.5, 0.25][Compression::of(node.compression.as_deref()) as usize];
        it.salience = rounded(sum * damping, 100.0);
    }
    all
}

/// `figures` is in the order of the nodes.
fn forgetting(survey: &Survey, figures: &[Candidate]) -> Vec<(String, f64)> {
    let pages: Vec<_> = survey
        .nodes
        .iter()
        .zip(figures)
        .filter(|(node, _)| node.kind != "dream" && !is_protected(node))
        .collect();
    let degree = share(&mut pages.iter().map(|(_, it)| it.in_degree));
    let overdue = share(&mut pages.iter().map(|(_, it)| it.overdue_days));
    let mut scores: Vec<_> = pages
        .iter()
        .filter(|(_, it)| it.usage30 == 0)
        .map(|(node, it)| {
            let stage = [0.0, 0.5, 1.0][Compression::of(node.compression.as_deref()) as usize];
            // The first term is 0.35 / (1 + usage), and only unused pages are shown.
            let score = 0.35
                + 0.3 * (1.0 - degree(it.in_degree))
                + 0.2 * overdue(it.overdue_days)
                + 0.15 * stage;
            (node.slug.clone(), rounded(score, 1000.0))
        })
        .collect();
    scores.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    scores.truncate(TO_FORGET);
    scores
}

/// Those of the last dream come first, and drop out when their marker has gone.
fn threads(survey: &Survey, last: Option<&Last>) -> Vec<String> {
    let awake = survey.nodes.iter().filter(|node| node.kind != "dream");
    let [hypothesis, contradicts, doubt] = MARKERS;
    let hypotheses = awake
        .clone()
        .filter(|node| survey.hypotheses.contains(&node.path))
        .map(|node| format!("{hypothesis}{}", node.slug));
    let contradictions = survey
        .contradictions()
        .map(|edge| format!("{contradicts}{}→{}", edge.source, edge.target));
    let doubts = awake
        .filter(|node| node.tags.iter().any(|tag| tag == "needs-verification"))
        .map(|node| format!("{doubt}{}", node.slug));
    let open: Vec<_> = hypotheses.chain(contradictions).chain(doubts).collect();
    let stays = |thread: &&String| {
        open.contains(thread) || !MARKERS.iter().any(|marker| thread.starts_with(marker))
    };
    let carried = last
        .iter()
        .flat_map(|last| &last.threads_carried)
        .filter(stays);
    carried.chain(&open).unique().cloned().collect()
}

/// Tells the model what the wiki has on a theme. The theme has no say in the material.
pub(super) fn on_theme(survey: &Survey, theme: &str) -> String {
    let terms = terms(theme);
    let matches = |node: &&NodeInfo| {
        let text = format!("{} {} {}", node.slug, node.title, node.tags.join(" ")).to_lowercase();
        terms.iter().any(|term| text.contains(term))
    };
    match survey.nodes.iter().filter(matches).take(10).map(|node| format!("`{}`", node.slug)).collect::<Vec<_>>() {
        pages if pages.len() < 2 => "The wiki has next to nothing on this theme. Use it as an analogy, or say that you found nothing.".into(),
        pages => format!("Pages on this theme: {}.", pages.join(", ")),
    }
}

/// Words of three letters or more, and pairs of characters where a script has no spaces.
fn terms(theme: &str) -> Vec<String> {
    let (theme, letters) = (theme.to_lowercase(), theme.chars().collect::<Vec<_>>());
    let words = theme
        .split(|c: char| is_unspaced(c) || !c.is_alphanumeric())
        .filter(|word| word.chars().count() >= 3);
    let pairs = letters
        .windows(2)
        .filter(|pair| pair.iter().copied().all(is_unspaced))
        .map(String::from_iter);
    words.map(str::to_owned).chain(pairs).collect()
}

/// Gives a value's share of the greatest of these.
fn share(values: &mut dyn Iterator<Item = usize>) -> impl Fn(usize) -> f64 + Copy + use<> {
    let greatest = values.max().unwrap_or(0).max(1) as f64;
    move |value| value as f64 / greatest
}

fn days(since: jiff::civil::Date, survey: &Survey) -> usize {
    since
        .until(survey.today)
        .map_or(0, |span| span.get_days().max(0) as usize)
}

fn rounded(value: f64, scale: f64) -> f64 {
    (value * scale).round() / scale
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn survey() -> Survey {
        let node = |slug: &str, kind: &str, more: serde_json::Value| {
            let mut node = json!({"slug": slug, "title": slug, "type": kind, "path": slug, "created": "2026-01-01", "updated": "2026-01-01"});
            more.as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| node[key] = value.clone());
            node
        };
        let pontoon_wiki_api::Subgraph { nodes, edges, .. } = serde_json::from_value(json!({
            "nodes": [
                node("hub", "concept", json!({"checked": "2026-02-19", "title": "潮汐表"})),
                node("new", "concept", json!({"created": "2026-02-27", "checked": "2026-02-24", "tags": ["needs-verification", "潮汐"]})),
                node("edited", "concept", json!({"updated": "2026-02-28T10:00:00Z"})),
                node("faded", "concept", json!({"updated": "2026-02-28", "compression": "condensed"})),
                node("paper", "source", json!({})),
                node("vision", "dream", json!({"created": "2026-02-28"})),
            ],
            "edges": [
                {"source": "new", "target": "hub", "relation": "contradicts"},
                {"source": "edited", "target": "hub"},
                {"source": "hub", "target": "edited"},
                {"source": "vision", "target": "paper", "relation": "contradicts"},
            ],
        })).unwrap();
        Survey {
            today: date("2026-03-01").unwrap(),
            nodes,
            edges,
            usage: [("hub".into(), 4), ("new".into(), 1)].into(),
            due: [("edited".into(), 30), ("faded".into(), 15)].into(),
            hypotheses: ["edited".into(), "faded".into(), "vision".into()].into(),
        }
    }

    fn last() -> Last {
        serde_json::from_value(json!({
            "date": "2026-02-25",
            "touched_slugs": ["faded"],
            "threads_carried": ["needs-verification:new", "hypothesis:gone", "ask the harbour master"],
        })).unwrap()
    }

    #[test]
    fn pressure_leaves_out_what_the_last_dream_did() {
        let counts = |last: Option<&Last>| {
            let pressure = Pressure::of(&survey(), last);
            (
                pressure
                    .components
                    .iter()
                    .map(|it| it.count)
                    .collect::<Vec<_>>(),
                pressure.score,
            )
        };
        assert_eq!(counts(Some(&last())), (vec![1, 1, 1, 1, 2, 4], 12.5));
        assert_eq!(counts(None), (vec![5, 0, 2, 1, 2, 0], 14.0));
    }

    #[test]
    fn salience_and_forgetting_follow_their_formulas() {
        let material = Material::choose(&survey(), Some(&last()), 0.5);
        let salient: Vec<_> = material
            .candidates
            .iter()
            .map(|it| (it.slug.as_str(), it.salience))
            .collect();
        assert_eq!(
            salient,
            [
                ("hub", 0.8),
                ("edited", 0.53),
                ("paper", 0.33),
                ("vision", 0.2),
                ("new", 0.19),
                ("faded", 0.15)
            ]
        );
        assert_eq!(
            material.to_forget,
            [("faded".into(), 0.825), ("edited".into(), 0.7)]
        );
        assert_eq!(
            material.threads[..4],
            [
                "needs-verification:new",
                "ask the harbour master",
                "hypothesis:edited",
                "hypothesis:faded"
            ]
        );
        assert!(material.threads.contains(&"contradicts:new→hub".into()));
    }

    #[test]
    fn a_theme_is_matched_by_words_and_by_pairs_of_characters() {
        assert_eq!(
            on_theme(&survey(), "论潮汐 of it"),
            "Pages on this theme: `hub`, `new`."
        );
        assert!(on_theme(&survey(), "a HUB").contains("next to nothing"));
    }
}
