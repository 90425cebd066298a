//! A hit as the protocol writes it. Every search passes here, so it is written without a `Value`.

use pontoon_plugin_api::Hit;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::shared::llmwiki::text::snippet;

/// Hits, and how the request wants them shown.
pub(super) struct Hits {
    pub hits: Vec<Hit>,
    pub route: &'static str,
    pub view: HitOptions,
}

#[derive(Clone)]
pub(super) struct HitOptions {
    /// Unset means all.
    pub fields: Option<Vec<String>>,
    pub snippet_chars: usize,
}

impl Serialize for Hits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.hits.iter().map(|hit| HitView(hit, self)))
    }
}

struct HitView<'a>(&'a Hit, &'a Hits);

impl Serialize for HitView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(hit, Hits { route, view, .. }) = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("page_id", &hit.id)?;
        macro_rules! wanted {
            ($($key:literal: $value:expr,)*) => {$(
                if view.fields.as_ref().is_none_or(|fields| fields.iter().any(|it| it == $key)) {
                    map.serialize_entry($key, &$value)?;
                }
            )*};
        }
        let passages = if view.snippet_chars == 0 {
            &[]
        } else {
            &hit.passages[..]
        };
        wanted! {
            "title": hit.label(),
            "path": hit.path,
            "score": hit.score,
            "snippet": snippet(passages, view.snippet_chars),
            "role": role(&hit.role),
            "source_refs": hit.source_refs,
            "route": route,
            "passages": passages,
            "url": hit.url,
            "modified": hit.modified,
            "content_hash": hit.content_hash,
        }
        if view.fields.is_none() {
            let facts = [("status", &hit.status), ("date", &hit.date)];
            for (key, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
                map.serialize_entry(key, value)?;
            }
            if let Some(strength) = hit.strength {
                map.serialize_entry("strength", &strength)?;
            }
        }
        // A client that asks for few fields must not take such a page for an ordinary one.
        if !hit.retired.is_empty() {
            map.serialize_entry("retired", &hit.retired)?;
        }
        if hit.private {
            map.serialize_entry("private", &true)?;
        }
        map.end()
    }
}

pub(super) fn role(given: &str) -> &str {
    if given.is_empty() { "topic" } else { given }
}
