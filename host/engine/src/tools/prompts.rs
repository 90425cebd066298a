//! The adapters' prompts, and suggestions for their arguments.

use std::sync::Arc;

use pontoon_plugin_api::method::{GetPrompt, Suggest};
use pontoon_plugin_api::prelude::*;

use super::ToolGroup;
use crate::{Engine, suggest};

pub struct OfferedPrompt {
    /// Under the name that callers use.
    pub prompt: Prompt,
    group: Arc<ToolGroup>,
    own_name: String,
}

impl OfferedPrompt {
    pub(super) fn new(group: &Arc<ToolGroup>, mut prompt: Prompt, name: String) -> Self {
        let own_name = std::mem::replace(&mut prompt.name, name);
        Self {
            prompt,
            group: group.clone(),
            own_name,
        }
    }
}

impl Engine {
    pub async fn get_prompt(&self, cx: &Context, call: PromptCall) -> Result<PromptOutput> {
        let (group, name) = self.find_prompt(cx, &call.name).await?;
        self.call_group::<GetPrompt>(cx, &group, call.name(name))
            .await
    }

    /// Ways to finish an argument of a prompt or of a resource template.
    pub async fn suggest_values(
        &self,
        cx: &Context,
        mut query: SuggestionQuery,
    ) -> Result<Suggestions> {
        let group;
        if query.prompt.is_empty() {
            let Some(first) = self
                .providers_of(cx, &query.template)
                .await
                .into_iter()
                .next()
            else {
                return Ok(Suggestions::default());
            };
            group = first;
        } else {
            (group, query.prompt) = self.find_prompt(cx, &query.prompt).await?;
        }
        match self.call_group::<Suggest>(cx, &group, query).await {
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(Suggestions::default()),
            outcome => outcome,
        }
    }

    async fn find_prompt(&self, cx: &Context, name: &str) -> Result<(Arc<ToolGroup>, String)> {
        let toolbox = self.toolbox(cx).await;
        let found = toolbox.prompts.iter().find(|it| it.prompt.name == name);
        found
            .map(|it| (it.group.clone(), it.own_name.clone()))
            .ok_or_else(|| {
                let names = toolbox.prompts.iter().map(|it| it.prompt.name.as_str());
                Error::not_found(format!("there is no prompt `{name}`")).hint(suggest(name, names))
            })
    }
}
