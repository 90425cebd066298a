//! Splits a goal into an outline, and holds the model to the outline's rules.

pub(crate) mod outline;

use std::collections::BTreeSet;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::outline::{Language, Outline, Violation};
use crate::curator::Curator;
use crate::rules::{Rules, Verdict, Write, judge_type, require};
use crate::run::{Closing, Instructions, Run};
use crate::text::{fenced, one_line, plural};

/// More would crowd out the plan, and mending the first often mends the rest.
const MOST_FAULTS_SHOWN: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Plan {
    /// Require a negotiation note on every parent.
    log_negotiation: bool,
}

struct Planner {
    goal: String,
    language: Language,
    log_negotiation: bool,
    folder: String,
    written: BTreeSet<String>,
}

/// A plan as it stands.
#[derive(Serialize)]
struct Audit {
    file: String,
    nodes: usize,
    tables: usize,
    violations: Vec<Violation>,
    references: Vec<String>,
    missing: Vec<String>,
}

#[async_trait]
impl Curator for Plan {
    const NAME: &str = "plan";
    const DESCRIPTION: &str = "Splits the prompt's goal into an outline of roles, quotas and assessments, as a wiki page.";
    const TOOLS: &[&str] = &[api::GetEdges::NAME];

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let mut planner = Planner {
            goal: one_line(&task.prompt),
            language: Language::of(&task.prompt),
            log_negotiation: self.log_negotiation,
            folder: format!("{}plans/", run.wiki.layout.pages),
            written: BTreeSet::new(),
        };
        let prompt = format!(
            "{}\n{}",
            include_str!("../prompts/plan.md"),
            outline::guide(planner.language, self.log_negotiation)
        );
        let conversed = run
            .converse(
                Instructions::new(&prompt, fenced("goal", &task.prompt), Closing::Summary),
                &mut planner,
            )
            .await;
        let audits = planner.audit(run).await?;
        run.report.set("plans", &audits);
        for audit in &audits {
            run.report.remarks.push(format!(
                "{}: {}, {}",
                audit.file,
                plural(audit.nodes, "node"),
                plural(audit.tables, "table")
            ));
            run.report
                .remarks
                .extend(audit.faults().map(|fault| format!("- {fault}")));
        }
        conversed?;
        let faults = audits.iter().flat_map(Audit::faults).count();
        if audits.is_empty() {
            return Err(Error::failed("the model wrote no plan")
                .hint("allow it more turns, or use a stronger one"));
        } else if faults > 0 {
            return Err(Error::failed(format!(
                "the plan is kept, but still has {}",
                plural(faults, "fault")
            ))
            .hint("mend them by hand, or undo it and try again"));
        }
        let anchors = audits.iter().flat_map(|it| &it.references).unique().count();
        run.report.remarks.push(match planner.language {
            Language::English => format!("Anchors: all {anchors} @ references name a page"),
            Language::Chinese => format!("🔗 锚点：{anchors} 个 @引用全部命中图谱"),
        });
        Ok(())
    }
}

impl Planner {
    async fn audit(&self, run: &Run) -> Result<Vec<Audit>> {
        let mut audits = Vec::new();
        for file in &self.written {
            let outline = Outline::parse(&run.wiki.file(file).await?.text);
            let references = outline.references();
            let mut missing = references.clone();
            if !missing.is_empty() {
                let nodes = run.wiki.graph().await?.nodes;
                let pages = &run.wiki.layout.pages;
                let names = nodes
                    .iter()
                    .filter(|node| node.path != *file)
                    .flat_map(|node| {
                        [
                            &node.slug,
                            &node.title,
                            &node.path,
                            node.path.strip_prefix(pages).unwrap_or_default(),
                        ]
                    });
                let names: BTreeSet<_> = names.map(folded).collect();
                missing.retain(|reference| !names.contains(&folded(reference)));
            }
            audits.push(Audit {
                file: file.clone(),
                nodes: outline.nodes(),
                tables: outline.tables(),
                violations: outline.violations(self.log_negotiation),
                references,
                missing,
            });
        }
        Ok(audits)
    }
}

/// A bare reference cannot hold a space, so a hyphen may stand for one.
fn folded(name: &str) -> String {
    name.trim()
        .trim_end_matches(".md")
        .to_lowercase()
        .replace(' ', "-")
}

impl Audit {
    fn faults(&self) -> impl Iterator<Item = String> {
        let missing = self.missing.iter().map(|name| {
            format!("@{name} names no page of the wiki; use the slug of one, or drop the @")
        });
        self.violations
            .iter()
            .map(ToString::to_string)
            .chain(missing)
    }
}

#[async_trait]
impl Rules for Planner {
    fn polish(&self, run: &Run, text: String) -> String {
        let mut outline = Outline::parse(&text);
        outline.translate(self.language);
        if text.trim_start_matches('\u{feff}').starts_with("---") {
            return outline.to_string();
        }
        // JSON's strings are YAML's too.
        let (title, today) = (
            Value::from(self.goal.chars().take(120).collect::<String>()),
            run.wiki.today,
        );
        format!(
            "---\ntitle: {title}\ntype: plan\ncreated: \"{today}\"\nupdated: \"{today}\"\n---\n\n{outline}"
        )
    }

    fn judge(&self, _: &Run, write: &Write) -> Verdict {
        for page in write.preview.before.iter().chain(&write.preview.after) {
            require!(
                page.path.starts_with(&self.folder),
                "plan writes only in {}",
                self.folder
            );
            require!(
                page.kind() == "plan",
                "a page there has `type: plan`; leave the frontmatter out, and it is added for you"
            );
        }
        judge_type(write)
    }

    async fn after(&mut self, _: &mut Run, write: &Write) -> Result<()> {
        self.written
            .extend(write.preview.after.iter().map(|page| page.path.clone()));
        Ok(())
    }

    async fn review(&mut self, run: &Run, wants_to_stop: bool) -> Result<Option<String>> {
        if self.written.is_empty() {
            return Ok(wants_to_stop.then(|| {
                format!(
                    "There is no plan yet. Save it with write_file, as {}NAME.md.",
                    self.folder
                )
            }));
        }
        let audits = self.audit(run).await?;
        let faults = audits.iter().flat_map(|audit| {
            audit
                .faults()
                .map(|fault| format!("- {}: {fault}", audit.file))
        });
        let faults: Vec<_> = faults.collect();
        if faults.is_empty() {
            return Ok(None);
        }
        let count = plural(faults.len(), "fault");
        run.cx
            .emit(Event::progress(format!("The plan has {count}")))
            .await;
        Ok(Some(format!(
            "The plan has {count}. Mend each before you finish:\n{}",
            faults[..faults.len().min(MOST_FAULTS_SHOWN)].join("\n")
        )))
    }
}
