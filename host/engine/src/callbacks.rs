//! What adapters may ask of the host during a call.

use std::sync::Arc;

use pontoon_plugin_api::Host;
use pontoon_plugin_api::prelude::*;

use crate::router::Want;
use crate::{Engine, Instance, Kind};

/// The host as one adapter's call sees it.
pub(crate) struct Callbacks {
    engine: Engine,
    /// Whether the runtimes marked `callbacks_only` serve it.
    has_all_runtimes: bool,
}

impl Callbacks {
    /// For agents and tools, which a caller asks for by name.
    pub fn for_tasks(engine: &Engine) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            has_all_runtimes: true,
        })
    }

    /// For sources and runtimes. Any question calls them, so they get only the models that answer
    /// questions.
    pub fn for_questions(engine: &Engine) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            has_all_runtimes: false,
        })
    }

    fn runtimes(&self) -> Vec<Arc<Instance>> {
        let catalog = self.engine.catalog();
        if self.has_all_runtimes {
            catalog.all_runtimes()
        } else {
            catalog.of_kind(Kind::Runtime)
        }
    }
}

#[async_trait]
impl Host for Callbacks {
    async fn complete(&self, cx: &Context, request: Completion) -> Result<Reply> {
        let (cx, pool) = (self.engine.deeper(cx)?, self.runtimes());
        let want = Want::default().able_to_take(&request);
        let request = |_: &Instance| Ok(request.clone());
        let routed = self.engine.generate_among(&cx, &pool, &want, request);
        routed.await.result
    }

    async fn runtime_info(&self, _: &Context) -> Result<RuntimeInfo> {
        let runtimes = self.runtimes();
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
        let toolbox = self.engine.toolbox(&self.engine.deeper(cx)?).await;
        Ok(toolbox
            .tools
            .iter()
            .map(|offered| offered.tool.clone())
            .collect())
    }

    async fn call_tool(&self, cx: &Context, call: ToolCall) -> Result<ToolOutput> {
        self.engine.use_tool(&self.engine.deeper(cx)?, call).await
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
