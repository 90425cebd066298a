//! A write, and the questions that rules ask of it.

use std::collections::HashSet;

use itertools::Itertools;
use pontoon_plugin_api::{ToolCall, TypedTool};
use pontoon_wiki_api::{self as api, PageLink, PageVersion, Preview};
use pontoon_wiki_core::{is_count_field, is_updated_field};
use serde_json::Value;

use crate::run::{EditFile, WriteFile};
use crate::text::is_unspaced;

/// A write that the model has asked for.
pub(crate) struct Write {
    /// As the model made it, after [`prepare`](super::Rules::prepare).
    pub call: ToolCall,
    pub preview: Preview,
    /// The name that this wiki has for `updated`.
    pub updated_field: Option<String>,
}

impl Write {
    pub fn is<T: TypedTool>(&self) -> bool {
        self.call.name == T::NAME
    }

    pub fn argument(&self, name: &str) -> &str {
        let value = self.call.arguments.get(name);
        value.and_then(|it| it.as_str()).unwrap_or_default().trim()
    }

    /// The page as it is; none if it is new.
    pub fn before(&self) -> Option<&PageVersion> {
        self.preview.before.as_ref()
    }

    /// The page as it would be; none if it is deleted.
    pub fn after(&self) -> Option<&PageVersion> {
        self.preview.after.as_ref()
    }

    pub fn created(&self) -> Option<&PageVersion> {
        self.after().filter(|_| self.before().is_none())
    }

    pub fn deleted(&self) -> Option<&PageVersion> {
        self.before().filter(|_| self.after().is_none())
    }

    /// The existing page that it changes, unless it only adds a link to that.
    pub fn altered(&self) -> Option<&PageVersion> {
        self.before().filter(|_| !self.is::<api::AddEdge>())
    }

    pub fn is_to_a_file(&self) -> bool {
        self.is::<WriteFile>() || self.is::<EditFile>()
    }

    /// The page before and after, where the write does more than link or rename it.
    pub fn edited(&self) -> Option<(&PageVersion, &PageVersion)> {
        let pages = self.before().zip(self.after());
        pages.filter(|_| {
            self.is::<api::UpdateNode>() || self.is::<api::EditPage>() || self.is_to_a_file()
        })
    }

    /// Whether a field gets a value that it did not have, or loses one.
    pub fn changes(&self, key: &str) -> bool {
        let of = |page: &Option<PageVersion>| page.as_ref().and_then(|page| page.field(key));
        self.preview.after.is_some() && of(&self.preview.before) != of(&self.preview.after)
    }

    /// A field that changes, other than these and those that the wiki keeps up.
    pub fn changes_other_than(&self, allowed: &[&str]) -> Option<&str> {
        let pages = self.before().into_iter().chain(self.after());
        let mut keys = pages.flat_map(|it| it.fields.keys()).map(String::as_str);
        keys.find(|key| !self.is_kept_up(key) && !allowed.contains(key) && self.changes(key))
    }

    /// The new value of a field that changes.
    pub fn sets(&self, key: &str) -> Option<String> {
        self.after().filter(|_| self.changes(key))?.field(key)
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

    /// The fields that lose their value, or one of their items, other than those that the wiki keeps up.
    pub fn lost_fields(&self) -> impl Iterator<Item = &str> {
        self.edited().into_iter().flat_map(|(before, after)| {
            let loses = |(key, old): &(&String, &Value)| {
                let new = after.fields.get(*key).map(items).unwrap_or_default();
                !self.is_kept_up(key) && items(old).iter().any(|item| !new.contains(item))
            };
            before
                .fields
                .iter()
                .filter(loses)
                .map(|(key, _)| key.as_str())
        })
    }

    /// Whether a field follows from the edit, as its date or its count of sources does, and is still there.
    fn is_kept_up(&self, key: &str) -> bool {
        let is_own = self.updated_field.as_deref() == Some(key)
            || is_updated_field(key)
            || is_count_field(key);
        is_own && self.after().is_some_and(|page| page.field(key).is_some())
    }

    pub fn new_links(&self) -> impl Iterator<Item = &PageLink> {
        let same = |a: &PageLink, b: &PageLink| {
            (&a.path, &a.relation) == (&b.path, &b.relation)
                && (a.path.is_some() || a.written == b.written)
                && a.field.as_deref().eq(&Some("sources"))
                    == b.field.as_deref().eq(&Some("sources"))
        };
        let links = self.preview.after.iter().flat_map(|page| &page.links);
        let old = self.preview.before.iter().flat_map(|page| &page.links);
        links.filter(move |link| !old.clone().any(|old| same(old, link)))
    }

    pub fn new_dangling_links(&self) -> Vec<String> {
        let dangling = self.new_links().filter(|link| link.path.is_none());
        let names = dangling.map(|link| format!("[[{}]]", link.written));
        names.sorted().dedup().collect()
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
