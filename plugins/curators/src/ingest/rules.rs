//! Every page that a document gives rise to cites it, and exactly one of them stands for it.

use std::collections::BTreeSet;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, NodeInfo};
use serde_json::Value;

use crate::rules::{Rules, Verdict, Write, judge_knowledge, require};
use crate::run::Run;
use crate::text::date;

const MOST_PAGES_LISTED: usize = 40;

pub(super) struct IngestRules<'a> {
    /// The original's place among the raw sources.
    raw: String,
    text: &'a str,
    source_page: Option<String>,
    /// The paths of the other pages that cite it.
    pages: BTreeSet<String>,
}

impl<'a> IngestRules<'a> {
    /// An interrupted run may have made pages already.
    pub async fn start(run: &Run, raw: &str, text: &'a str) -> Result<Self> {
        let (sources, pages) = citing(run, raw).await?;
        Ok(Self {
            raw: raw.into(),
            text,
            source_page: sources.into_iter().next().map(|node| node.path),
            pages: pages.into_iter().map(|node| node.path).collect(),
        })
    }

    pub fn has_pages(&self) -> bool {
        self.source_page.is_some() || !self.pages.is_empty()
    }

    /// What the model should know of the work so far.
    pub fn state(&self) -> String {
        let mut state = match &self.source_page {
            Some(path) => format!("Its source page is {path}; add to that, and make no other."),
            None => "It has no source page yet.".into(),
        };
        let pages: Vec<_> = self
            .pages
            .iter()
            .take(MOST_PAGES_LISTED)
            .map(String::as_str)
            .collect();
        state.extend(
            (!pages.is_empty())
                .then(|| format!(" These pages draw on it already: {}.", pages.join(", "))),
        );
        state
    }

    /// The source page, which is made now if the model forgot it, and the other pages.
    pub async fn finish(self, run: &mut Run, name: &str) -> Result<(NodeInfo, Vec<NodeInfo>)> {
        let (mut sources, pages) = citing(run, &self.raw).await?;
        if sources.is_empty() && !pages.is_empty() {
            let links: String = pages
                .iter()
                .map(|page| format!("- [[{}]]\n", page.slug))
                .collect();
            let title = format!("Source: {}", name.replace(['/', '.'], " "));
            run.write(api::AddNode {
                title,
                kind: Some("source".into()),
                sources: Some(vec![self.raw.clone()]),
                content: Some(links),
                ..Default::default()
            })
            .await?;
            run.warn(format!(
                "the model made no source page for {name}, so a bare one was added"
            ));
            (sources, _) = citing(run, &self.raw).await?;
        }
        let source = sources.into_iter().next().ok_or_else(|| {
            Error::failed(format!("the model made no page from {name}"))
                .hint("use a model that is better at calling tools")
        })?;
        Ok((source, pages))
    }
}

/// The source pages that cite an original, and the others.
async fn citing(run: &Run, raw: &str) -> Result<(Vec<NodeInfo>, Vec<NodeInfo>)> {
    let nodes = run.wiki.graph().await?.nodes.into_iter();
    Ok(nodes
        .filter(|node| node.sources.iter().any(|it| it == raw))
        .partition(|node| run.wiki.is_source(&node.kind)))
}

#[async_trait]
impl Rules for IngestRules<'_> {
    fn prepare(&self, _: &Run, call: &mut ToolCall) {
        if call.name == api::AddNode::NAME
            && let Value::Array(sources) = call
                .arguments
                .entry("sources")
                .or_insert(Value::Array(Vec::new()))
        {
            sources.insert(0, self.raw.as_str().into());
        }
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        judge_knowledge(run, write)?;
        require!(
            !write.changes("status") || write.created().is_some(),
            "ingest retires no page; where the document disagrees with one, add that to the page, and link with the relation contradicts"
        );
        require!(
            !write.changes("superseded_by"),
            "ingest retires no page; link the two with the relation contradicts"
        );
        require!(
            !write.changes("checked"),
            "reading a document verifies nothing, so leave `checked` alone"
        );
        if let Some(year) = write.sets("as_of").and_then(|day| Some(date(&day)?.year())) {
            require!(
                self.text.contains(&year.to_string()),
                "the document does not mention {year}; take `as_of` from its text, or leave it out"
            );
        }
        if let Some(before) = write.altered() {
            let is_own = run.readings.original(before).is_none();
            require!(
                is_own || !write.is::<api::RenameNode>(),
                "ingest renames only the pages that it has just made"
            );
            require!(
                is_own || !write.removes_text() && write.lost_fields().all(|key| key == "as_of"),
                "{} holds what others found; add to it, and take nothing from its text or its fields",
                before.path
            );
            require!(
                !before.is_source || before.sources.contains(&self.raw),
                "{} stands for another document; link to it, and leave it as it is",
                before.path
            );
        }
        let page = write.created().or(write.edited().map(|(_, after)| after));
        if let Some((page, first)) = page
            .filter(|page| page.is_source)
            .zip(self.source_page.as_ref())
        {
            require!(
                page.path == *first,
                "the document has its source page already, {first}; add to that"
            );
        }
        Ok(())
    }

    async fn after(&mut self, run: &mut Run, write: &Write) -> Result<()> {
        let Some(page) = &write.preview.after else {
            return Ok(());
        };
        let mut sources = page.sources.clone();
        if !sources.contains(&self.raw) {
            if write.created().is_none() && write.edited().is_none() {
                return Ok(());
            }
            sources.push(self.raw.clone());
            let update = api::UpdateNode {
                slug: page.path.clone(),
                sources: Some(sources),
                ..Default::default()
            };
            run.set_field("sources", update).await?;
        }
        if let Some(before) = &write.preview.before {
            self.pages.remove(&before.path);
        }
        if page.is_source {
            self.source_page = Some(page.path.clone());
        } else {
            self.pages.insert(page.path.clone());
        }
        Ok(())
    }
}
