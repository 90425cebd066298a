//! The conformance suite follows the table of methods.

use pontoon_plugin_api::check::{self, Options, Verdict};
use pontoon_plugin_api::prelude::*;

/// Its main calls work, and every method that has no case of its own in the suite fails.
struct Faulty;

#[async_trait]
impl Source for Faulty {
    async fn search(&self, _: &Context, _: Query) -> Result<Found> {
        Ok(Found::new())
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        Err(Error::failed("source"))
    }
}

#[async_trait]
impl Runtime for Faulty {
    async fn complete(&self, cx: &Context, _: Completion) -> Result<Reply> {
        cx.emit(Event::text("pontoon")).await;
        Ok(Reply::new("pontoon"))
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        Err(Error::failed("runtime"))
    }
}

#[async_trait]
impl Agent for Faulty {
    async fn run(&self, _: &Context, _: Task) -> Result<Outcome> {
        Ok(Outcome::new("pontoon"))
    }

    async fn probe(&self, _: &Context) -> Result<()> {
        Err(Error::failed("agent"))
    }
}

#[async_trait]
impl Tools for Faulty {
    async fn list(&self, _: &Context) -> Result<Toolset> {
        Ok(Toolset::default())
    }

    async fn call(&self, _: &Context, _: ToolCall) -> Result<ToolOutput> {
        Err(Error::not_found("there are no tools"))
    }

    async fn end_run(&self, _: &Context) -> Result<()> {
        Err(Error::failed("tools"))
    }
}

#[tokio::test]
async fn a_method_of_any_kind_is_tried_without_a_case_of_its_own() {
    let plugin = Plugin::new("faulty", "1.0.0")
        .source(Faulty)
        .runtime(Faulty);
    let report = check::run(plugin.agent(Faulty).tools(Faulty), &Options::new()).await;
    let failed = (report.findings.iter()).filter(|it| it.verdict == Verdict::Failed);
    let failed = Vec::from_iter(failed.map(|it| (it.check.as_str(), it.detail.as_str())));
    assert_eq!(
        failed,
        [
            ("faulty: probe", "source"),
            ("faulty: probe", "runtime"),
            ("faulty: probe", "agent"),
            ("faulty: end_run", "tools")
        ]
    );
}
