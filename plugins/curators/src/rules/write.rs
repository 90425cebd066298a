//! A write, and the questions that rules ask of it.

use std::collections::HashSet;

use pontoon_plugin_api::{ToolCall, TypedTool};
use pontoon_wiki_api::{self as api, PageLink, PageVersion, Preview};
use serde_json::Value;

use crate::run::{EditFile, WriteFile};
use crate::text::is_unspaced;

/// A write that the model has asked for.
pub(crate) struct Write {
    /// As the model made it, after [`prepare`](super::Rules::prepare).
    pub call: ToolCall,
    pub preview: Preview,
}

impl Write {
    pub fn is<T: TypedTool>(&self) -> bool {
        self.call.name == T::NAME
    }

    pub fn argument(&self, name: &str) -> &str {
        let value = self.call.arguments.get(name);
        value.and_then(|it| it.as_str()).unwrap_or_default().trim()
    }

    pub fn created(&self) -> Option<&PageVersion> {
        self.preview
            .after
            .as_ref()
            .filter(|_| self.preview.before.is_none())
    }

    pub fn deleted(&self) -> Option<&PageVersion> {
        self.preview
            .before
            .as_ref()
            .filter(|_| self.preview.after.is_none())
    }

    /// The page before and after, where the write does more than link or rename it.
    pub fn edited(&self) -> Option<(&PageVersion, &PageVersion)> {
        let pages = self
            .preview
            .before
            .as_ref()
            .zip(self.preview.after.as_ref());
        pages.filter(|_| {
            self.is::<api::UpdateNode>() || self.is::<WriteFile>() || self.is::<EditFile>()
        })
    }

    /// Whether a field gets a value that it did not have, or loses one.
    pub fn changes(&self, key: &str) -> bool {
        let of = |page: &Option<PageVersion>| page.as_ref().and_then(|page| page.field(key));
        self.preview.after.is_some() && of(&self.preview.before) != of(&self.preview.after)
    }

    /// The new value of a field that changes.
    pub fn sets(&self, key: &str) -> Option<String> {
        self.preview
            .after
            .as_ref()
            .filter(|_| self.changes(key))?
            .field(key)
    }

    /// Whether a word of the body is gone. Words and links added within a line take nothing from it.
    pub fn removes_text(&self) -> bool {
        self.edited().is_some_and(|(before, after)| {
            let lines = |page: &'_ PageVersion| {
                page.body
                    .lines()
                    .map(|line| line.trim().to_owned())
                    .collect::<HashSet<_>>()
            };
            let (old, new) = (lines(before), lines(after));
            let added: Vec<_> = new.difference(&old).map(|line| words(line)).collect();
            old.difference(&new).map(|line| words(line)).any(|gone| {
                let holds = |line: &Vec<&str>| {
                    let mut rest = line.iter();
                    gone.iter().all(|word| rest.any(|it| it == word))
                };
                !gone.is_empty() && !added.iter().any(holds)
            })
        })
    }

    /// The fields that lose their value, or one of their items. `updated` is the wiki's own business.
    pub fn lost_fields(&self) -> impl Iterator<Item = &str> {
        self.edited().into_iter().flat_map(|(before, after)| {
            let loses = |(key, old): &(&String, &Value)| {
                let new = after.fields.get(*key).map(items).unwrap_or_default();
                *key != "updated" && items(old).iter().any(|item| !new.contains(item))
            };
            before
                .fields
                .iter()
                .filter(loses)
                .map(|(key, _)| key.as_str())
        })
    }

    pub fn new_links(&self) -> impl Iterator<Item = &PageLink> {
        let same = |a: &PageLink, b: &PageLink| {
            (&a.path, &a.relation) == (&b.path, &b.relation)
                && (a.path.is_some() || a.written == b.written)
                && a.field.as_deref().eq(&Some("sources"))
                    == b.field.as_deref().eq(&Some("sources"))
        };
        let links = self.preview.after.iter().flat_map(|page| &page.links);
        links.filter(move |link| {
            !self
                .preview
                .before
                .iter()
                .flat_map(|page| &page.links)
                .any(|old| same(old, link))
        })
    }

    pub fn new_dangling_links(&self) -> Vec<String> {
        let dangling = self.new_links().filter(|link| link.path.is_none());
        let mut names: Vec<_> = dangling
            .map(|link| format!("[[{}]]", link.written))
            .collect();
        names.sort();
        names.dedup();
        names
    }
}

fn words(line: &str) -> Vec<&str> {
    let runs = line
        .split(|c: char| !c.is_alphanumeric())
        .filter(|run| !run.is_empty());
    runs.flat_map(|run| run.split_inclusive(is_unspaced))
        .collect()
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}
