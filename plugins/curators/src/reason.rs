//! Draws conclusions from what the wiki holds.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::curator::Curator;
use crate::rules::{Rules, Verdict, Write, judge_knowledge, require};
use crate::run::{Closing, Instructions, Run};
use crate::text::{date, fenced};
use crate::web::WebSearch;

const TYPES: [&str; 4] = ["query", "concept", "synthesis", "comparison"];
/// Fewer tokens than this is a placeholder, in any language.
const SHORTEST_PAGE: usize = 60;
/// A shorter quotation could be found anywhere.
const SHORTEST_QUOTE: usize = 6;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Reason {
    /// Write the findings into the wiki, instead of only reporting them.
    apply: bool,
}

#[async_trait]
impl Curator for Reason {
    const NAME: &str = "reason";
    const DESCRIPTION: &str = "Reasons over the wiki about the prompt's question: causes, patterns, contradictions and gaps. It only reports, unless told to apply.";
    const TOOLS: &[&str] = &[
        api::GetEdges::NAME,
        WebSearch::NAME,
        api::AddNode::NAME,
        api::UpdateNode::NAME,
        api::AddEdge::NAME,
    ];
    const TURNS: u32 = 50;

    fn writes(&self) -> bool {
        self.apply
    }

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let mode = if self.apply {
            "Write what you establish into the wiki, and end the report with Changes Written."
        } else {
            "This run only reports. You cannot change anything."
        };
        let task = format!("{}\n\n{mode}", fenced("question", &task.prompt));
        let instructions =
            Instructions::new(include_str!("prompts/reason.md"), task, Closing::Report);
        run.converse(instructions, &mut self.clone())
            .await
            .map(drop)
    }
}

impl Rules for Reason {
    fn edge_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[
            (
                "evidence",
                "A passage copied exactly from a page that you have read",
            ),
            ("mechanism", "How the source brings the target about"),
        ]
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        judge_knowledge(run, write)?;
        if let Some(page) = write.created() {
            require!(write.is::<api::AddNode>(), "make pages with add_node");
            require!(
                TYPES.contains(&page.kind()),
                "a page of reasoning has one of the types {}",
                TYPES.join(", ")
            );
            require!(
                estimate_tokens(&page.body) >= SHORTEST_PAGE && page.neighbours().next().is_some(),
                "this is a placeholder; give the argument itself and link the pages that it rests on, or name the gap in your report"
            );
        }
        require!(
            !write.removes_text() && write.lost_fields().next().is_none(),
            "reasoning adds to a page and takes nothing from it; report what you think is wrong"
        );
        require!(
            !write.changes("status"),
            "how sure a claim is goes in the body, as a line `status: hypothesis`; leave the field alone"
        );
        require!(
            !write.changes("checked"),
            "reasoning verifies no facts, so leave `checked` alone"
        );
        if let Some(day) = write.sets("as_of") {
            require!(
                date(&day) == Some(run.wiki.today) && write.created().is_some()
                    || run.readings.has_words(&day),
                "`as_of` must be a date from a wiki page that you have read, and never one from the web; leave it out"
            );
        }
        let causal = || {
            write
                .new_links()
                .filter_map(|link| link.relation.as_deref())
                .filter(|it| it.contains("caus"))
        };
        require!(
            causal().all(|it| it == "causes"),
            "a cause has the relation `causes`, from the cause to its effect"
        );
        let claims_a_cause = causal().next().is_some();
        if claims_a_cause {
            judge_cause(run, write)
        } else {
            Ok(())
        }
    }
}

fn judge_cause(run: &Run, write: &Write) -> Verdict {
    let Some((cause, effect)) = write.before().zip(write.preview.target.as_ref()) else {
        return Err("state a cause with add_edge, which takes its evidence".into());
    };
    let quote = write
        .argument("evidence")
        .trim_matches(['"', '“', '”', '「', '」']);
    require!(
        estimate_tokens(quote) >= SHORTEST_QUOTE && run.readings.has_words(quote),
        "`evidence` must be a sentence copied exactly from a page that you have read, other than a dream or your own"
    );
    require!(
        !write.argument("mechanism").is_empty(),
        "give the `mechanism`: how the one brings the other about"
    );
    let day = |page: &api::PageVersion| date(&page.field("as_of")?);
    if let Some((first, second)) = day(cause).zip(day(effect)) {
        require!(
            first <= second,
            "the cause ({first}) would be later than its effect ({second}); this is a false cause, which belongs on a comparison page"
        );
    }
    Ok(())
}
