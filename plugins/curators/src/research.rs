//! Brings pages up to date, and says on each what changed and on whose word.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::curator::Curator;
use crate::rules::{Rules, Verdict, Write, judge_knowledge, require};
use crate::run::{Closing, Instructions, Run};
use crate::text::fenced;
use crate::web::WebSearch;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Research {}

#[async_trait]
impl Curator for Research {
    const NAME: &str = "research";
    const DESCRIPTION: &str =
        "Researches the prompt's topic, and updates or adds wiki pages with their sources.";
    const TOOLS: &[&str] = &[
        api::GetEdges::NAME,
        api::ScanFreshness::NAME,
        WebSearch::NAME,
        api::AddNode::NAME,
        api::UpdateNode::NAME,
        api::EditPage::NAME,
        api::AddEdge::NAME,
        api::RenameNode::NAME,
    ];

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let task = format!("{}\n\n{}", fenced("topic", &task.prompt), web_notice(run));
        let instructions =
            Instructions::new(include_str!("prompts/research.md"), task, Closing::Report);
        run.converse(instructions, &mut Self {}).await.map(drop)
    }
}

/// Tells the model whether it can search the web, and the caller if it cannot.
pub(crate) fn web_notice(run: &mut Run) -> &'static str {
    if run.has_web_search() {
        return "You can search the web.";
    }
    run.warn("web search is not set up, so nothing was verified outside the wiki; set TAVILY_API_KEY, or add a `web-search` adapter");
    "You cannot search the web in this run. Do not cite a web page from memory, and say in your report what could not be verified."
}

#[async_trait]
impl Rules for Research {
    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        judge_knowledge(run, write)?;
        let is_rewritten = write
            .edited()
            .is_some_and(|(before, after)| before.body != after.body);
        let Some(page) = write.after().filter(|_| {
            is_rewritten
                || write.created().is_some()
                || write.changes("as_of")
                || write.changes("status")
        }) else {
            return Ok(());
        };
        require!(
            !page.sources.is_empty(),
            "{} would have no `sources`; give them in this call, or set them first with update_node",
            page.path
        );
        let note = format!("> **Updated {}**:", run.wiki.today);
        require!(
            write.created().is_some() || page.body.replace('：', ":").contains(&note),
            "a changed page needs a note that begins `{note}` and gives the reason and the source; add it in this call, or first"
        );
        Ok(())
    }

    async fn after(&mut self, run: &mut Run, write: &Write) -> Result<()> {
        match write.edited() {
            Some((_, page)) if write.changes("as_of") || write.removes_text() => {
                run.mark_checked(&page.path).await
            }
            _ => Ok(()),
        }
    }
}
