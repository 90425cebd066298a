//! What adapters may ask of the host during a call.

use pontoon_plugin_api::Host;
use pontoon_plugin_api::prelude::*;

use crate::router::Want;
use crate::{Engine, Kind};

#[async_trait]
impl Host for Engine {
    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        self.generate(&self.deeper(cx)?, &Want::default(), request)
            .await
            .result
    }

    async fn runtime_info(&self, _: &Context) -> Result<RuntimeInfo> {
        let runtimes = self.catalog().of_kind(Kind::Runtime);
        if runtimes.is_empty() {
            return Err(crate::router::none_set_up(Kind::Runtime));
        }
        let sizes = runtimes
            .iter()
            .filter_map(|it| it.runtime_info()?.context_tokens);
        let mut capabilities: Vec<_> = runtimes
            .iter()
            .flat_map(|it| it.capabilities(Kind::Runtime))
            .cloned()
            .collect();
        capabilities.sort();
        capabilities.dedup();
        Ok(RuntimeInfo::new()
            .context_tokens(sizes.min())
            .capabilities(capabilities))
    }

    async fn list_tools(&self, cx: &Context) -> Result<Vec<Tool>> {
        crate::access::require_questions(&cx.rights)?;
        let toolbox = self.toolbox(&self.deeper(cx)?).await;
        Ok(toolbox
            .tools
            .iter()
            .map(|offered| offered.tool.clone())
            .collect())
    }

    async fn call_tool(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        self.use_tool(&self.deeper(cx)?, call).await
    }
}

impl Engine {
    fn deeper(&self, cx: &Context) -> Result<Context> {
        let limit = self.settings().limits.callback_depth;
        if cx.depth >= limit {
            return Err(
                Error::denied(format!("callbacks are nested more than {limit} deep")).hint(
                    "look for adapters that call each other, or raise `limits.callback_depth`",
                ),
            );
        }
        Ok(cx.clone().with_call(|call| {
            call.depth += 1;
            call.endpoint = None;
        }))
    }
}
