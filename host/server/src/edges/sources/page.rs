//! One page: whole, cut to a length, or only the sections that a request is about.

use pontoon_plugin_api::method;
use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hit::role;
use super::request::require;
use super::sections::{self, Section};
use super::tools::chosen_fields;
use crate::shared::sources::client::SourceClient;

const FOCUSED_CHARS: u32 = 8000;
const KEPT_WHEN_FOCUSED: [&str; 10] = [
    "id",
    "title",
    "path",
    "role",
    "summary",
    "review_state",
    "status",
    "retired",
    "updated_at",
    "tags",
];
/// A reply that was cut says so, whatever `fields` asks for.
const NOTICE_OF_CUT: [&str; 4] = [
    "truncated",
    "total_chars",
    "returned_chars",
    "remaining_sections",
];

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadArguments {
    /// A hit's id or path
    page_id: String,
    /// Return only the sections about this
    #[serde(default)]
    query: String,
    /// Headings, or their numbers in the outline
    #[serde(default)]
    sections: Vec<String>,
    #[schemars(range(min = 200, max = 1_000_000))]
    max_chars: Option<u32>,
    include_links: Option<bool>,
    /// The fields of the page to return
    #[serde(default)]
    fields: Vec<String>,
}

pub(super) async fn fetch(client: &SourceClient, id: &str) -> Result<Page> {
    require(client, "read", "read whole pages")?;
    client.call::<method::ReadPage>(Read::new(id)).await
}

pub(super) async fn read(client: &SourceClient, arguments: ReadArguments) -> Result<Value> {
    let (query, named) = (arguments.query.trim(), arguments.sections);
    let page = match fetch(client, &arguments.page_id).await {
        Err(error) if error.kind == ErrorKind::Denied => {
            return Ok(json!({"found": false, "reason": "not approved for serving"}));
        }
        page => page?,
    };
    let mut reply = whole(&page);
    let is_focused = !query.is_empty() || !named.is_empty();
    if is_focused {
        reply.retain(|key, _| KEPT_WHEN_FOCUSED.contains(&key.as_str()) || key == "links");
        let budget = arguments.max_chars.unwrap_or(FOCUSED_CHARS) as usize;
        reply.extend(focused(&page.text, query, &named, budget));
    } else if let Some(most) = arguments.max_chars {
        reply.extend(cut(&page.text, most as usize));
    }
    if !arguments.include_links.unwrap_or(!is_focused) {
        reply.shift_remove("links");
    }
    if let Some(fields) = chosen_fields(&arguments.fields).filter(|_| !is_focused) {
        reply.retain(|key, _| fields.contains(key) || NOTICE_OF_CUT.contains(&key.as_str()));
    }
    Ok(reply.into())
}

fn whole(page: &Page) -> Object {
    let given = |key: &str| page.extra.get(key).cloned().unwrap_or("".into());
    let mut reply: Object = json!({
        "id": page.id,
        "title": page.title,
        "path": page.path,
        "role": role(&page.role),
        "text": page.text,
        "summary": page.summary,
        "frontmatter": page.frontmatter,
        "review_state": given("review_state"),
        "status": given("status"),
        "source_refs": page.source_refs,
        "tags": page.tags,
        "links": page.links,
        "headings": page.headings,
        "updated_at": given("updated_at"),
        "okf": page.extra.get("okf"),
    })
    .into_field();
    if !page.url.is_empty() {
        reply.insert("url".into(), page.url.as_str().into());
    }
    for (key, value) in &page.extra {
        reply.entry(key).or_insert_with(|| value.clone());
    }
    reply
}

fn cut(text: &str, most: usize) -> Object {
    let kept = sections::clip(text, most);
    if kept.len() == text.len() {
        return Object::new();
    }
    let all = sections::split(text);
    let remaining = all
        .iter()
        .filter(|it| it.start + it.text.len() > kept.len());
    json!({
        "text": kept,
        "truncated": true,
        "total_chars": text.chars().count(),
        "returned_chars": kept.chars().count(),
        "remaining_sections": remaining.map(Section::label).collect::<Value>(),
    })
    .into_field()
}

fn focused(text: &str, query: &str, named: &[String], budget: usize) -> Object {
    let all = sections::split(text);
    let (mut chosen, mut unmatched) = (Vec::new(), Vec::new());
    for name in named {
        match sections::named(&all, name) {
            none if none.is_empty() => unmatched.push(name.as_str()),
            found => chosen.extend(found),
        }
    }
    let scores = sections::scores(&all, query);
    chosen.extend(sections::best(&scores));
    let matched = !chosen.is_empty();
    if !matched && !all.is_empty() {
        chosen.push(0);
    }

    // The budget goes to the most wanted sections first, but they are returned in the page's order.
    let (mut kept, mut left) = (vec![None; all.len()], budget);
    for &at in &chosen {
        let part = sections::clip(all[at].text, left);
        let is_whole = part.len() == all[at].text.len();
        if kept[at].is_none() && (is_whole || left == budget) {
            left = if is_whole {
                left - part.chars().count()
            } else {
                0
            };
            kept[at] = Some(part);
        }
    }
    let is_incomplete = |at: &usize| chosen.contains(at) && kept[*at] != Some(all[*at].text);
    let remaining: Vec<_> = (0..all.len())
        .filter(is_incomplete)
        .map(|at| all[at].label())
        .collect();
    let selected = all.iter().zip(&kept).zip(&scores).filter_map(|((section, part), score)| {
        Some(json!({"index": section.index, "heading": section.heading, "chars": (*part)?.chars().count(), "score": score}))
    });
    let body: String = kept.iter().flatten().copied().collect();
    let mut reply: Object = json!({
        "read_mode": "focused",
        "matched": matched,
        "outline": all.iter().map(Section::label).collect::<Value>(),
        "selected_sections": selected.collect::<Value>(),
        "text": body,
        "total_chars": text.chars().count(),
        "returned_chars": body.chars().count(),
        "max_chars": budget,
        "truncated": !remaining.is_empty(),
        "remaining_sections": remaining,
    })
    .into_field();
    reply.extend((!query.is_empty()).then(|| ("query".into(), query.into())));
    reply.extend((!named.is_empty()).then(|| ("requested_sections".into(), named.into())));
    reply.extend((!unmatched.is_empty()).then(|| ("unmatched_sections".into(), unmatched.into())));
    reply
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn sections_tile_a_page_and_a_focused_read_keeps_to_its_budget(
            text in "(#{1,3} |> |```|---|fog|雾天|é| |\n|\r\n){0,60}",
            budget in 1..80usize,
        ) {
            let tiles: String = sections::split(&text).iter().map(|it| it.text).collect();
            prop_assert_eq!(tiles.trim(), text.trim());
            let reply = focused(&text, "fog 雾天", &["1".into()], budget);
            let returned = reply["text"].as_str().unwrap_or_default();
            prop_assert!(returned.chars().count() <= budget);
            prop_assert_eq!(returned.is_empty(), text.trim().is_empty());
        }
    }
}
