//! Keeps a graph tool's reply to a size, and valid JSON.

use serde::Serialize;
use serde_json::{Map, Value, json};

/// No item of a list takes fewer characters.
const SHORTEST_ITEM: usize = 20;
/// Left for the note that says what was cut.
const NOTE_CHARS: usize = 300;

/// Which part of a long result is wanted.
#[derive(Clone, Copy)]
pub struct Paging {
    pub offset: Option<usize>,
    /// The reply's size; none for a program, which gets the whole result.
    pub chars: Option<usize>,
}

/// A tool's whole result, and how to cut it to a reply's size.
pub enum Paged<T> {
    Whole(T),
    Shortened(T),
    /// In pages through these fields, which count as one list.
    By(T, &'static [&'static str], PageSize),
}

/// A page has `limit` items if that is given, and otherwise as many as fit, up to `usual`.
pub struct PageSize {
    pub limit: Option<usize>,
    pub usual: usize,
}

impl Paging {
    pub fn cut(self, paged: Paged<impl Serialize>) -> Value {
        let (Paged::Whole(result) | Paged::Shortened(result) | Paged::By(result, ..)) = &paged;
        let result = json!(result);
        match paged {
            Paged::Whole(_) => result,
            Paged::Shortened(_) => self.shorten(result),
            Paged::By(_, lists, size) => self.page(result, lists, size.limit, size.usual),
        }
    }

    fn page(self, result: Value, lists: &[&str], limit: Option<usize>, usual: usize) -> Value {
        let total: usize = lists.iter().map(|key| items(&result[key]).len()).sum();
        let start = self.offset.unwrap_or(0).min(total);
        let mut count = limit.unwrap_or(usual).max(1).min(total - start);
        let with = |count: usize| {
            let mut page = slice(&result, lists, start, count);
            if self.offset.is_some() || count < total {
                page["total"] = total.into();
            }
            if start + count < total {
                page["nextOffset"] = (start + count).into();
            }
            page
        };
        if let Some(chars) = self.chars.filter(|_| limit.is_none()) {
            let counts = Vec::from_iter(2..=count.min(chars / SHORTEST_ITEM));
            count = count.min(1 + counts.partition_point(|&it| size(&with(it)) <= chars));
        }
        with(count)
    }

    /// Cuts the longest lists and texts of a result that has no pages, and says which.
    pub fn shorten(self, mut result: Value) -> Value {
        let Some(chars) = self.chars.filter(|&it| size(&result) > it) else {
            return result;
        };
        let mut cut = Map::new();
        while size(&result) + size(&cut.clone().into()) + NOTE_CHARS > chars
            && let Some((place, length)) = halve_largest(&mut result, String::new())
        {
            cut.entry(place).or_insert(length.into());
        }
        if !cut.is_empty() {
            let note = "These were cut from the lengths given. `format: \"json\"` gives all.";
            result["cut"] = json!({"note": note, "lengths": cut});
        }
        result
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn size(value: &Value) -> usize {
    format!("{value:#}").chars().count()
}

fn slice(result: &Value, lists: &[&str], mut skip: usize, mut count: usize) -> Value {
    let fields = result.as_object().into_iter().flatten();
    let mut page = Map::new();
    for (key, value) in fields {
        let kept = if lists.contains(&key.as_str()) {
            let all = items(value);
            let kept = Vec::from_iter(all.iter().skip(skip).take(count).cloned());
            (skip, count) = (skip.saturating_sub(all.len()), count - kept.len());
            kept.into()
        } else if let (Some(nodes), "edges") = (page.get("nodes"), key.as_str()) {
            // Each edge of a subgraph comes with the page that it leaves.
            let slugs = items(nodes).iter().map(|node: &Value| &node["slug"]);
            let slugs = std::collections::HashSet::<_>::from_iter(slugs);
            let leaving = items(value).iter();
            (leaving.filter(|it| slugs.contains(&it["source"])).cloned()).collect()
        } else {
            value.clone()
        };
        page.insert(key.clone(), kept);
    }
    page.into()
}

/// Halves the list or text that takes the most room. Returns its JSON pointer and its old length.
fn halve_largest(value: &mut Value, place: String) -> Option<(String, usize)> {
    let (own, largest) = (size(value), |it: &&mut Value| size(it));
    match value {
        Value::String(text) if text.len() > NOTE_CHARS => {
            let length = text.chars().count();
            text.truncate(text.floor_char_boundary(text.len() / 2));
            Some((place, length))
        }
        Value::Object(fields) => {
            let (key, field) = fields.iter_mut().max_by_key(|(_, it)| largest(it))?;
            halve_largest(field, format!("{place}/{key}"))
        }
        Value::Array(list) => {
            let (at, most) = list.iter().map(size).enumerate().max_by_key(|it| it.1)?;
            if most > own / 2 || list.len() == 1 {
                return halve_largest(&mut list[at], format!("{place}/{at}"));
            }
            let length = list.len();
            list.truncate(length / 2);
            Some((place, length))
        }
        _ => None,
    }
}
