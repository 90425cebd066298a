//! Retires pages: by date or by name without a model, or by a model's judgement.

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, NodeInfo};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::curator::Curator;
use crate::rules::{Rules, Verdict, Write, judge_knowledge, require};
use crate::run::{Closing, Instructions, Run};
use crate::text::{date, fenced, plural};

const INVALIDATED: &str = "invalidated";

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Purge {
    /// Without a model: the pages whose `checked`, else `as_of`, is before this YYYY-MM-DD.
    stale_before: Option<String>,
    /// Without a model: these pages.
    slugs: Option<Vec<String>>,
    /// With `slugs`: the page that replaces them.
    superseded_by: Option<String>,
    /// Act on the model's judgement, instead of only reporting it.
    apply: bool,
    /// Delete the pages, instead of marking them as invalidated.
    hard_delete: bool,
}

/// A retired page, in the result.
#[derive(Serialize)]
struct Affected<'a> {
    #[serde(flatten)]
    staleness: Option<Staleness<'a>>,
    slug: &'a str,
    action: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Staleness<'a> {
    title: &'a str,
    updated: String,
    clock_source: &'static str,
}

#[async_trait]
impl Curator for Purge {
    const NAME: &str = "purge";
    const DESCRIPTION: &str = "Finds the outdated, duplicate or mistaken wiki pages that the prompt describes. It only reports them unless `apply` is set, but `slugs` and `stale_before` act at once.";
    const TOOLS: &[&str] = &[api::UpdateNode::NAME, api::DeleteNode::NAME];

    fn writes(&self) -> bool {
        self.apply || self.stale_before.is_some() || self.slugs.is_some()
    }

    fn asks_model(&self) -> bool {
        self.stale_before.is_none() && self.slugs.is_none()
    }

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        if self.stale_before.is_some() && self.slugs.is_some() {
            return Err(
                Error::invalid("`stale_before` and `slugs` both select pages")
                    .hint("give one of them"),
            );
        } else if self.superseded_by.is_some() && self.slugs.is_none() {
            return Err(Error::invalid("`superseded_by` works only with `slugs`"));
        } else if !self.asks_model() && task.prompt.trim() != "-" {
            // A prompt is required, so one beside a selector cannot be refused.
            run.warn("the options select the pages, so the prompt was not used");
        }
        if let Some(day) = &self.stale_before {
            return self.by_date(run, day).await;
        } else if let Some(slugs) = &self.slugs {
            return self.by_name(run, slugs).await;
        }
        let (mode, without): (_, &[_]) = match (self.apply, self.hard_delete) {
            (false, _) => (
                "This run only reports. You cannot change anything; say what you would retire.",
                &[],
            ),
            (true, false) => (
                "Retire each page that you select with update_node, setting status to invalidated.",
                &[api::DeleteNode::NAME],
            ),
            (true, true) => ("Retire each page that you select with delete_node.", &[]),
        };
        let task = format!("{}\n\n{mode}", fenced("to_retire", &task.prompt));
        let instructions = Instructions {
            without,
            ..Instructions::new(include_str!("prompts/purge.md"), task, Closing::Summary)
        };
        run.converse(instructions, &mut self.clone())
            .await
            .map(drop)
    }
}

impl Purge {
    async fn by_date(&self, run: &mut Run, day: &str) -> Result<()> {
        let limit = date(day).filter(|_| day.trim().len() == 10);
        let limit = limit.ok_or_else(|| {
            Error::invalid(format!("`{day}` is not a date")).hint("write it as YYYY-MM-DD")
        })?;
        let nodes = run.wiki.graph().await?.nodes;
        // `updated` moves with any edit, so it says nothing about the facts.
        let dated: Vec<_> = nodes
            .iter()
            .filter_map(|node| {
                let (source, written) = match (&node.checked, &node.as_of) {
                    (Some(checked), _) => ("checked", checked),
                    (None, as_of) => ("as_of", as_of.as_ref()?),
                };
                Some((node, source, date(written)?))
            })
            .collect();
        let stale = dated.iter().filter(|(.., day)| *day < limit);
        let stale = stale.map(|&(node, clock_source, day)| {
            (
                node,
                Some(Staleness {
                    title: &node.title,
                    updated: day.to_string(),
                    clock_source,
                }),
            )
        });
        run.report.set("totalScanned", nodes.len());
        run.report.set("skippedNoClock", nodes.len() - dated.len());
        run.report.remarks.push(format!(
            "Scanned {}; {} had no `checked` or `as_of` date.",
            plural(nodes.len(), "page"),
            nodes.len() - dated.len()
        ));
        self.retire(run, stale.collect(), None).await
    }

    async fn by_name(&self, run: &mut Run, slugs: &[String]) -> Result<()> {
        let (mut found, mut not_found) = (Vec::<NodeInfo>::new(), Vec::new());
        for slug in slugs
            .iter()
            .map(|slug| slug.trim())
            .filter(|slug| !slug.is_empty())
        {
            match run.wiki.node(slug).await? {
                Some(node) if found.iter().any(|it| it.path == node.path) => {}
                Some(node) => found.push(node),
                None => not_found.push(slug),
            }
        }
        let mut successor = None;
        if let Some(name) = &self.superseded_by {
            let node = run
                .wiki
                .node(name)
                .await?
                .filter(|node| found.iter().all(|it| it.path != node.path));
            successor = Some(
                node.ok_or_else(|| {
                    Error::invalid(format!("`{name}` cannot supersede them"))
                        .hint("name a page that exists, and that stays")
                })?
                .slug,
            );
        }
        not_found
            .iter()
            .for_each(|slug| run.fall_short(format!("there is no page `{slug}`")));
        run.report.set("notFound", not_found);
        self.retire(
            run,
            found.iter().map(|node| (node, None)).collect(),
            successor,
        )
        .await
    }

    async fn retire(
        &self,
        run: &mut Run,
        mut pages: Vec<(&NodeInfo, Option<Staleness<'_>>)>,
        successor: Option<String>,
    ) -> Result<()> {
        pages.retain(|(node, _)| {
            let is_done = node.status.as_deref().is_some_and(is_invalidated);
            self.hard_delete || successor.is_some() || !is_done
        });
        let (action, total) = (
            if self.hard_delete {
                "deleted"
            } else {
                INVALIDATED
            },
            pages.len() as u64,
        );
        let mut affected = Vec::new();
        for (done, (node, staleness)) in (0..).zip(pages) {
            run.cx
                .emit(Event::counted(
                    format!("Retiring {}", node.slug),
                    done,
                    total,
                ))
                .await;
            let slug = node.path.clone();
            let written = if self.hard_delete {
                run.write(api::DeleteNode {
                    slug,
                    dangling_refs: None,
                })
                .await
            } else {
                run.write(api::UpdateNode {
                    slug,
                    status: Some(INVALIDATED.into()),
                    superseded_by: successor.clone(),
                    ..Default::default()
                })
                .await
            };
            match written {
                // One page with broken frontmatter should not keep the rest.
                Err(error) if error.kind == ErrorKind::InvalidRequest => {
                    run.fall_short(format!("{} was left as it is: {error}", node.path))
                }
                written => {
                    written?;
                    affected.push(Affected {
                        staleness,
                        slug: &node.slug,
                        action,
                    });
                }
            }
        }
        run.report
            .remarks
            .push(format!("{} {action}.", plural(affected.len(), "page")));
        run.report.set("affected", affected);
        Ok(())
    }
}

/// A draft keeps its mark beside this status.
fn is_invalidated(status: &str) -> bool {
    status.contains(INVALIDATED)
}

impl Rules for Purge {
    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        judge_knowledge(run, write)?;
        require!(write.created().is_none(), "purge makes no pages");
        if write.edited().is_none() {
            return Ok(());
        }
        require!(
            !write.removes_text()
                && write
                    .changes_other_than(&["status", "superseded_by"])
                    .is_none()
                && write.sets("status").is_none_or(|it| is_invalidated(&it)),
            "purge may only set status to invalidated, set superseded_by, and add a note; what the page says stays"
        );
        let dangling = write.new_dangling_links();
        require!(
            dangling.is_empty(),
            "there is no page {}",
            dangling.join(", ")
        );
        Ok(())
    }
}
