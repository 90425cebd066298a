//! Wanders the graph for links that nobody has made, and lets unused pages fade. Code chooses the
//! material; the model judges it.

mod journal;
mod material;
mod rules;
mod scenes;
mod survey;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use self::journal::Journal;
use self::material::{Material, Pressure};
use self::rules::DreamRules;
use self::survey::Survey;
use crate::curator::Curator;
use crate::run::{Closing, Instructions, Run, model};
use crate::text::fenced;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Dream {
    /// Only say how much the wiki needs a dream. No model is asked.
    pressure: bool,
    /// Where dream pages go; `dreams` in the folder of pages if unset.
    dreams_dir: Option<String>,
    /// From 0, for many scenes that jump about, to 1, for few that follow links; 0.5 if unset.
    certainty: Option<f64>,
    /// The model's, from 0 to 2; 0.5 if unset.
    temperature: Option<f64>,
}

#[async_trait]
impl Curator for Dream {
    const NAME: &str = "dream";
    const DESCRIPTION: &str = "Wanders the wiki for links that nobody has made, and condenses unused pages. The prompt is a theme, or - for none.";
    const TOOLS: &[&str] = &[
        api::GetEdges::NAME,
        api::GetMetrics::NAME,
        api::ScanFreshness::NAME,
        api::GetUsage::NAME,
        api::AddEdge::NAME,
        api::RemoveEdge::NAME,
        api::UpdateNode::NAME,
        api::DeleteNode::NAME,
        api::RebuildIndex::NAME,
    ];
    const TURNS: u32 = 50;

    fn writes(&self) -> bool {
        !self.pressure
    }

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let certainty = within("certainty", self.certainty, 1.0)?;
        let temperature = within("temperature", self.temperature, 2.0)?;
        let folder = self.folder(&run.wiki.layout.pages)?;
        let (survey, last) = (Survey::take(run).await?, journal::last(run).await?);
        let pressure = Pressure::of(&survey, last.as_ref());
        if self.pressure {
            run.report.remarks.push(pressure.to_string());
            run.report.data = json!(pressure).into_field();
            return Ok(());
        }
        model::describe(&run.cx).await?;
        let material = Material::choose(&survey, last.as_ref(), certainty);
        // Written first, since a run that is cancelled or killed cannot write it later.
        let journal = Journal::begin(run, &pressure, &material).await?;
        run.report.set("pressure", &pressure);
        run.report.set("scenes", &material.scenes);

        let theme = Some(task.prompt.trim()).filter(|theme| *theme != "-");
        let task = format!(
            "{}\n\n{}",
            theme.map_or("There is no theme.".into(), |theme| format!(
                "{}\n{}",
                fenced("theme", theme),
                material::on_theme(&survey, theme)
            )),
            material.describe(&survey)
        );
        let prompt = include_str!("../prompts/dream.md").replace("{dreams}", &folder);
        let mut rules = DreamRules {
            folder,
            nodes: survey.nodes,
            journal,
            unlinked: Default::default(),
        };
        let instructions = Instructions {
            temperature,
            ..Instructions::new(&prompt, task, Closing::Report)
        };
        let conversed = run.converse(instructions, &mut rules).await;
        let report = conversed.as_ref().map_or_else(
            |error| format!("The dream failed: {}", error.message),
            |_| run.report.words().into(),
        );
        let written = rules.journal.end(run, report).await;
        conversed.and(written)
    }
}

impl Dream {
    /// With a slash at the end.
    fn folder(&self, pages: &str) -> Result<String> {
        let Some(given) = &self.dreams_dir else {
            return Ok(format!("{pages}dreams/"));
        };
        let parts: Vec<_> = given
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        let folder = format!("{}/", parts.join("/"));
        let is_inside = !parts.is_empty() && folder.starts_with(pages) && folder != pages;
        if !is_inside || given.starts_with('/') || parts.iter().any(|part| part.starts_with('.')) {
            return Err(Error::invalid(format!(
                "`{given}` is not a folder among the wiki's pages"
            ))
            .hint(format!("give one such as {pages}dreams")));
        }
        Ok(folder)
    }
}

fn within(name: &str, value: Option<f64>, most: f64) -> Result<f64> {
    Some(value.unwrap_or(0.5))
        .filter(|value| (0.0..=most).contains(value))
        .ok_or_else(|| Error::invalid(format!("`{name}` must be from 0 to {most}")))
}
