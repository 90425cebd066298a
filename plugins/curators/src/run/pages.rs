//! The model's tools that find and read pages. Every path in their results is one that `read_file` takes.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use pontoon_wiki_core::is_updated_field;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Run;
use super::readings::PageSeen;
use crate::text::{head, one_line, shortened};

/// Every result is sent again in each later turn, so a search gives leads and not the pages' text.
const USUAL_PAGES: usize = 6;
const USUAL_LINES: usize = 20;
const EXCERPT_BYTES: usize = 240;
/// Of a page's `related`. `get_edges` gives all.
const MOST_RELATED: usize = 12;

/// A page's fields and body, by slug or path.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadNode {
    slug: String,
    /// Only this heading's part
    section: Option<String>,
}

api::tools! {
    "get_node", ReadOnly: ReadNode => String;
}

impl Run {
    pub(super) async fn search(&self, mut asked: api::SearchWiki) -> Result<String> {
        let limit = asked.limit;
        asked.limit = limit.or(Some(USUAL_LINES));
        let mut found = self.wiki.search(asked).await?;
        if found.total.is_none() {
            found.results.truncate(limit.unwrap_or(USUAL_PAGES));
        }
        let hit = |hit: &api::SearchHit| {
            let shown = if found.total.is_some() { usize::MAX } else { 1 };
            let line = |it: &api::Excerpt| {
                format!(
                    "\n  {}: {}",
                    it.start_line,
                    shortened(&one_line(&it.text), EXCERPT_BYTES)
                )
            };
            let lines = hit.passages.iter().take(shown).map(line).join("");
            format!("{} | {}{lines}", self.wiki.home_path(&hit.path), hit.title)
        };
        let count = match (found.shown, found.total) {
            (_, Some(0)) => Some("No line matches.".into()),
            (Some(shown), Some(total)) if shown < total => {
                Some(format!("[{shown} of {total} lines.]"))
            }
            _ => None,
        };
        let parts = found
            .not_found
            .iter()
            .cloned()
            .chain(found.results.iter().map(hit));
        Ok(parts.chain(count).chain(found.hints.clone()).join("\n"))
    }

    pub(super) async fn get_node(&mut self, asked: ReadNode, bytes: usize) -> Result<String> {
        let page = self.wiki.call(api::GetNode { slug: asked.slug }).await?;
        let (path, body, is_dream) = (
            page.node.path.clone(),
            page.content,
            page.node.kind == "dream",
        );
        let mut fields: Object = json!(page.node).into_field();
        if page.fields.keys().any(|key| is_updated_field(key)) {
            fields.shift_remove("updated");
        }
        fields.extend(page.fields);
        fields.extend(page.language.map(|it| ("language".into(), it.into())));
        fields.retain(|_, value| *value != "" && !value.as_array().is_some_and(Vec::is_empty));
        if page.node.related.len() > MOST_RELATED {
            fields["related"] = format!("{} pages", page.node.related.len()).into();
        }
        let lead = if is_dream {
            "This is a dream: a lead to follow up, and never evidence.\n"
        } else {
            ""
        };
        let mut text = format!(
            "{lead}{}\n\n",
            shortened(&Value::from(fields).to_string(), bytes)
        );
        let up_to = match asked.section.filter(|it| !it.trim().is_empty()) {
            Some(section) => {
                let name = path
                    .strip_prefix(&self.wiki.layout.root)
                    .unwrap_or(&path)
                    .into();
                let part = self
                    .wiki
                    .call(api::ReadPage {
                        name,
                        section: Some(section),
                        lines: None,
                    })
                    .await?;
                text += &shortened(&part.text, bytes);
                Some(0)
            }
            None => {
                let shown = head(&body, bytes);
                text += shown;
                let up_to = (shown.len() < body.len()).then(|| shown.matches('\n').count());
                text.extend(up_to.map(|lines| {
                    format!(
                        "\n[Cut. For the rest, use read_file on {path} from offset {}.]",
                        lines + 1
                    )
                }));
                up_to
            }
        };
        self.readings.show(PageSeen {
            path,
            body,
            is_dream,
            after: 0,
            up_to,
        });
        Ok(text)
    }
}
