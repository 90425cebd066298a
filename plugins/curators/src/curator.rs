//! What the curators share as agents: their options, their cards and the frame of a run.

use std::marker::PhantomData;
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::run::{Run, tools};
use crate::text::plural;

/// A curator. A value of the type holds its own options.
#[async_trait]
pub(crate) trait Curator: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// What its model may be offered, besides the tools that all get.
    const TOOLS: &[&str];
    const TURNS: u32 = 30;

    /// Whether it may change the wiki with these options.
    fn writes(&self) -> bool {
        true
    }

    /// Whether a model may see what it reads with these options.
    fn asks_model(&self) -> bool {
        true
    }

    /// Whatever it changed stays in the run's report, even if it fails.
    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()>;
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Common {
    /// The wiki, where several are open.
    pub wiki: Option<String>,
    /// Work on a private copy, and end with a diff.
    #[serde(default)]
    pub dry_run: bool,
    /// The most calls to the model.
    pub max_iterations: Option<NonZeroU32>,
    /// The most minutes; 10 if unset.
    pub timeout_minutes: Option<f64>,
    /// The most tokens, in and out together; 2,000,000 if unset.
    pub max_tokens: Option<NonZeroU64>,
}

struct AsAgent<C>(PhantomData<C>);

pub(crate) fn adapter<C: Curator>() -> AdapterType {
    AdapterType::new(C::NAME, |_: NoSettings, _| async {
        Ok(Adapter::new().agent(Arc::new(AsAgent::<C>(PhantomData))))
    })
    .description(C::DESCRIPTION)
    .start(Start::Conditional)
}

#[async_trait]
impl<C: Curator> Agent for AsAgent<C> {
    fn info(&self) -> AgentInfo {
        let properties = [schema_of::<C>(), schema_of::<Common>()]
            .into_iter()
            .filter_map(|mut schema| schema.shift_remove("properties"))
            .flat_map(IntoField::<Object>::into_field);
        let skill = json!({"id": C::NAME, "name": C::NAME, "description": C::DESCRIPTION, "tags": ["wiki"]});
        let environment = tools::named(C::TOOLS).map(|tool| {
            json!({"name": tool.name, "description": tool.description, "readOnly": tool.read_only})
        });
        AgentInfo::new(C::DESCRIPTION)
            .tools_only(true)
            .options_schema(json!({"type": "object", "properties": properties.collect::<Object>()}))
            .card(json!({"skills": [skill], "environment": environment.collect::<Value>()}))
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        let mut options = task.options.clone();
        options.retain(|_, value| !value.is_null());
        let (common, curator): (Common, C) = (parse_object(&options)?, parse_object(&options)?);
        let writes = curator.writes();
        if writes && !cx.rights.write {
            return Err(Error::denied(format!(
                "`{}` changes the wiki, and this caller may only read",
                C::NAME
            ))
            .hint("start Pontoon with --write")
            .not_started());
        }
        // The host now refuses what a mistake in this plugin might let through.
        let cx = cx.clone().with_call(|call| {
            call.rights.write = writes;
            call.rights.no_private |= curator.asks_model();
            call.dry_run |= common.dry_run;
        });
        let mut run = Run::start::<C>(cx, &common, &task).await?;
        if let count @ 1.. = run.wiki.layout.private_left_out {
            let pages = plural(count, "private page");
            run.warn(format!("{pages} left out, since such pages go to no model"));
        }
        let ended = curator.curate(&mut run, &task).await;
        Ok(run.finish(ended).await)
    }

    async fn probe(&self, cx: &Context) -> Result<()> {
        crate::wiki::find_tools(cx).await?;
        crate::run::model::describe(cx).await.map(drop)
    }
}
