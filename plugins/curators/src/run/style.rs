//! A wiki's style, as a model is told of it.

use itertools::Itertools;
use pontoon_wiki_api::text::plain;
use pontoon_wiki_api::{TypeStyle, WikiLayout};
use pontoon_wiki_core::is_count_field;

use crate::text::{fenced, one_line, shortened};

const MOST_TYPES: usize = 8;
const EXAMPLE_BYTES: usize = 50;
/// `add_node` has arguments for these, or fills them in.
const SUPPLIED: [&str; 6] = ["type", "title", "tags", "related", "sources", "source_refs"];

pub(super) fn describe(layout: &WikiLayout) -> String {
    let style = &layout.style;
    let is_shown = |(at, kind): &(usize, &TypeStyle)| {
        *at < MOST_TYPES || kind.name.to_lowercase() == style.source_type
    };
    let types = Vec::from_iter(
        style
            .types
            .iter()
            .enumerate()
            .filter(is_shown)
            .map(|it| it.1),
    );
    let mut lines = vec![format!(
        "Most pages are in the language `{}`.",
        style.language
    )];
    lines.push(match style.markdown_links {
        true => {
            "Pages link by relative path, as in [Tides](../concepts/tides.md). Do the same.".into()
        }
        false => "Pages link by slug, as in [[tides]].".into(),
    });
    if !types.is_empty() {
        let mut places = types
            .iter()
            .map(|it| format!("{} ({}{}/)", it.name, layout.root, it.folder).replace("//", "/"));
        lines.push(format!(
            "Types: {}. Prefer these to new ones.",
            places.join(", ")
        ));
    }
    let own_fields = |kind: &TypeStyle| {
        let is_supplied = |key: &String| {
            let mut kept = style
                .created
                .iter()
                .chain(&style.updated)
                .chain([&style.description]);
            SUPPLIED.contains(&key.as_str()) || kept.any(|it| it == key) || is_count_field(key)
        };
        Vec::from_iter(kind.required.keys().filter(|it| !is_supplied(it)).cloned())
    };
    let groups = types.iter().into_group_map_by(|it| own_fields(it));
    for (keys, kinds) in groups
        .into_iter()
        .filter(|it| !it.0.is_empty())
        .sorted_by(|a, b| a.0.cmp(&b.0))
    {
        let example = |key: &String| {
            let value = &kinds[0].required[key];
            let text = shortened(&one_line(&plain(value)), EXAMPLE_BYTES);
            if value.is_array() {
                format!("{key}: [{text}]")
            } else {
                format!("{key}: {text}")
            }
        };
        let names = kinds.iter().map(|it| &it.name).join(", ");
        lines.push(format!(
            "A new {names} needs these `fields`. One page has {}",
            keys.iter().map(example).join("; ")
        ));
    }
    fenced("style", &lines.join("\n"))
}
