//! Gives pages a verdict, and leaves on each the record of it.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, PageVersion};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::curator::Curator;
use crate::research::web_notice;
use crate::rules::{Rules, Verdict, Write, judge_knowledge, require};
use crate::run::{Closing, Instructions, Run};
use crate::text::fenced;
use crate::web::WebSearch;

const DOUBT: &str = "needs-verification";
/// By language. The first is for any other.
const CHANGE_LOGS: [(&str, &str); 10] = [
    ("en", "## Change log"),
    ("zh", "## 变更记录"),
    ("ja", "## 変更履歴"),
    ("ko", "## 변경 이력"),
    ("ru", "## История изменений"),
    ("de", "## Änderungsverlauf"),
    ("es", "## Historial de cambios"),
    ("fr", "## Historique des modifications"),
    ("it", "## Cronologia delle modifiche"),
    ("pt", "## Histórico de alterações"),
];
/// A page with a source, or with more than this, is somebody's work.
const LONGEST_JUNK: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Check {}

#[async_trait]
impl Curator for Check {
    const NAME: &str = "check";
    const DESCRIPTION: &str =
        "Verifies the wiki pages that the prompt describes, and records a verdict on each.";
    const TOOLS: &[&str] = &[
        api::GetEdges::NAME,
        WebSearch::NAME,
        api::AddNode::NAME,
        api::UpdateNode::NAME,
        api::EditPage::NAME,
        api::DeleteNode::NAME,
        api::AddEdge::NAME,
    ];

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let task = format!(
            "{}\n\n{}",
            fenced("to_check", &task.prompt),
            web_notice(run)
        );
        let heading = change_log(&run.wiki.layout.style.language);
        let prompt = include_str!("prompts/check.md").replace("{change_log}", heading);
        let instructions = Instructions::new(&prompt, task, Closing::Summary);
        run.converse(instructions, &mut Self {}).await.map(drop)
    }
}

#[async_trait]
impl Rules for Check {
    fn prepare(&self, run: &Run, call: &mut ToolCall) {
        if call.name == api::UpdateNode::NAME {
            call.arguments
                .insert("checked".into(), run.wiki.today.to_string().into());
        }
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        judge_knowledge(run, write)?;
        let today = run.wiki.today.to_string();
        if let Some(page) = write.deleted().and_then(|page| run.readings.original(page)) {
            require!(
                page.sources.is_empty()
                    && page.body.chars().count() <= LONGEST_JUNK
                    && !page.is_source
                    && page.kind() != "overview",
                "only junk is deleted: a short page with no sources. If {} is wrong, note why and set its status to invalidated",
                page.path
            );
        }
        if let Some(page) = write.created() {
            require!(
                !page.sources.is_empty(),
                "a page that corrects another needs `sources`"
            );
        }
        let Some((before, after)) = write.edited() else {
            return Ok(());
        };
        let is_in_doubt = |page: &PageVersion| page.tags.iter().any(|tag| tag == DOUBT);
        if write.sets("superseded_by").is_some() {
            let mut links = after
                .links
                .iter()
                .filter(|it| it.field.as_deref() == Some("superseded_by"));
            require!(
                links.all(|link| link
                    .path
                    .as_ref()
                    .is_none_or(|path| run.readings.has_path(path))),
                "read the page that is to take this one's place first, in an earlier turn"
            );
        }
        let heading = change_log(&after.language);
        require!(
            own_change_log(before).is_some()
                || own_change_log(after).is_none_or(|it| it == heading),
            "in this page's language, the heading of the change log is `{heading}`"
        );
        if write.changes("status")
            || write.changes("superseded_by")
            || is_in_doubt(after) && !is_in_doubt(before)
        {
            let note = format!("> **Checked {today}**:");
            require!(
                after.body.replace('：', ":").contains(&note) || has_entry(after, &today),
                "say why on the page first, in a note that begins `{note}`"
            );
        }
        let moves_date = write.changes("as_of") && before.field("as_of").is_some();
        require!(
            !(write.removes_text() || moves_date) || has_entry(after, &today),
            "a fact that is corrected needs an entry `### {today} <summary>` under `{heading}`, with the old value, the new one, the reason and the source; add it in this call, or first"
        );
        Ok(())
    }

    async fn after(&mut self, run: &mut Run, write: &Write) -> Result<()> {
        match write.edited() {
            Some((_, page)) => run.mark_checked(&page.path).await,
            None => Ok(()),
        }
    }
}

fn change_log(language: &str) -> &'static str {
    CHANGE_LOGS
        .iter()
        .find(|it| it.0 == language)
        .unwrap_or(&CHANGE_LOGS[0])
        .1
}

/// The heading of a change log that this line is, in any language.
fn as_change_log(line: &str) -> Option<&'static str> {
    let mut headings = CHANGE_LOGS.iter().map(|it| it.1);
    headings.find(|it| it.to_lowercase() == line.trim().to_lowercase())
}

fn own_change_log(page: &PageVersion) -> Option<&'static str> {
    page.body.lines().find_map(as_change_log)
}

fn has_entry(page: &PageVersion, day: &str) -> bool {
    let is_log = |line: &&str| as_change_log(line).is_some();
    let log = page.body.lines().skip_while(|line| !is_log(line)).skip(1);
    log.take_while(|line| !line.starts_with("## "))
        .any(|line| line.starts_with(&format!("### {day}")))
}
