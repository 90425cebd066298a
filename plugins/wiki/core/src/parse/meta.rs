use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::markdown::Body;
use super::{Frontmatter, Marks, Value, dates, same_key};
use crate::Layout;
use crate::paths::stem;
use crate::style::{CREATED_KEYS, UPDATED_KEYS};

/// What a page says about itself. Values are as written; dates are not parsed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Meta {
    /// `id` or `object_id`.
    pub id: Option<String>,
    /// `title`, else the first level-1 heading, else the file's stem.
    pub title: String,
    /// Whether the title came from the frontmatter.
    pub has_title: bool,
    /// `type`.
    pub kind: Option<String>,
    /// `description`, else `summary` or `desc`.
    pub description: Option<String>,
    /// `tags`, then the body's `#tags`.
    pub tags: Vec<String>,
    /// `aliases` or `alias`.
    pub aliases: Vec<String>,
    /// `source_refs` or `sources`.
    pub sources: Vec<String>,
    /// `created`, under any of its usual names.
    pub created: Option<String>,
    /// `updated`, under any of its usual names, such as `last_updated`.
    pub updated: Option<String>,
    /// `as_of`: when its facts held.
    pub as_of: Option<String>,
    /// `checked`: when they were last verified.
    pub checked: Option<String>,
    /// `status`. The items of a list are joined by commas.
    pub status: Option<String>,
    /// `review_state` or `state`.
    pub review_state: Option<String>,
    /// `superseded_by`.
    pub superseded_by: Option<String>,
    /// `compression`.
    pub compression: Option<String>,
    /// Whether the frontmatter marks it as not for publication.
    pub draft: bool,
    /// Whether it is marked as private, confidential or the like. Such a page is a draft too.
    pub private: bool,
    /// The word of its `status` that says that it is no longer current, such as `invalidated`.
    pub retired: Option<String>,
    /// The date that it gives for itself: `as_of`, else when it was updated or made, else the day in its name.
    pub date: Option<String>,
}

impl Meta {
    pub(super) fn gather(
        path: &str,
        text: &str,
        layout: Layout,
        fields: &Frontmatter,
        body: &Body,
    ) -> Self {
        let first = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| fields.text(key))
                .map(str::to_owned)
        };
        let dated = |keys: &[&str]| {
            let own = |key: &&str| fields.fields.iter().rfind(|it| same_key(&it.key.text, key));
            let mut values = keys.iter().filter_map(own);
            values.find_map(|it| it.value.text()).map(str::to_owned)
        };
        let list = |keys: &[&str], commas: bool| {
            let value = keys.iter().find_map(|key| fields.get(key));
            let commas = commas && matches!(value, Some(Value::Scalar(_)));
            let items = value.map_or(&[][..], Value::items).iter().filter_map(label);
            items.flat_map(move |item| item.split(move |c| commas && c == ','))
        };
        let joined = |keys: &[&str]| {
            keys.iter()
                .map(|key| list_text(fields.get(key)))
                .find(|text| !text.is_empty())
        };
        // Few pages have any, and `contains` is many times faster than finding where.
        let searched = if text.contains("tags:: ") { text } else { "" };
        let property_lines = searched.match_indices("tags:: ").filter(|(at, _)| {
            let before = text[..*at].trim_end_matches([' ', '\t', '-']);
            (before.is_empty() || before.ends_with('\n'))
                && !super::markdown::covers(&body.verbatim, *at)
        });
        let properties =
            property_lines.filter_map(|(at, key)| text[at + key.len()..].lines().next());
        let tags = list(&["tags", "tag"], true)
            .chain(properties.flat_map(|line| line.split(',')))
            .chain(body.tags.iter().map(String::as_str));
        let declared = first(&["title"]);
        let heading = body
            .headings
            .iter()
            .find(|heading| heading.level == 1 && !heading.text.trim().is_empty());
        // In Logseq a heading is only a block; the file's name is the page's.
        let heading = heading
            .filter(|_| layout != Layout::Logseq)
            .map(|heading| heading.text.trim().to_owned());
        let marks = Marks::of_page(text, fields);
        Self {
            id: first(&["id", "object_id"]),
            has_title: declared.is_some(),
            title: declared
                .or(heading)
                .unwrap_or_else(|| title_from_path(path, layout)),
            kind: first(&["type"]),
            description: first(&["description", "summary", "desc"]),
            tags: distinct(tags.map(|tag| unbracketed(tag.trim().trim_start_matches('#')))),
            aliases: distinct(
                list(&["aliases", "alias"], layout == Layout::Logseq).map(unbracketed),
            ),
            sources: distinct(list(&["source_refs", "sources"], false)),
            created: dated(CREATED_KEYS),
            updated: dated(UPDATED_KEYS),
            as_of: first(&["as_of"]),
            checked: first(&["checked"]),
            status: joined(&["status", "Status"]),
            review_state: joined(&["review_state", "state"]),
            superseded_by: first(&["superseded_by"]).or(marks.successor.clone()),
            compression: first(&["compression"]),
            draft: marks.draft,
            private: marks.private,
            retired: marks.retired.map(str::to_owned),
            date: dates::of_page(path, &marks),
        }
    }
}

fn list_text(value: Option<&Value>) -> String {
    let items = value.into_iter().flat_map(Value::items);
    Vec::from_iter(items.filter_map(Value::text)).join(", ")
}

/// An item's text. A source may be a mapping that describes it.
fn label(item: &Value) -> Option<&str> {
    item.text().or_else(|| {
        ["id", "resource", "url", "path", "title"]
            .iter()
            .find_map(|key| item.get(key)?.text())
    })
}

pub(super) fn unbracketed(name: &str) -> &str {
    let name = name.trim();
    name.strip_prefix("[[")
        .and_then(|rest| rest.strip_suffix("]]"))
        .unwrap_or(name)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = names.map(str::trim).filter(|name| !name.is_empty());
    names.unique().map(str::to_owned).collect()
}

fn title_from_path(path: &str, layout: Layout) -> String {
    match layout {
        Layout::Logseq => super::logseq::page_name(path),
        _ => stem(path).to_owned(),
    }
}
