//! The rules that bind every curator, and the hooks by which each adds its own.
//!
//! A rule looks at the page before and after, so no choice of tool or wording gets around it. A
//! refusal is addressed to the model, and says what to do instead.

mod common;
mod write;

use pontoon_plugin_api::prelude::*;

pub(crate) use self::common::{judge_any, judge_knowledge, judge_type};
pub(crate) use self::write::Write;
use crate::run::Run;

pub(crate) type Verdict = std::result::Result<(), String>;

#[async_trait]
pub(crate) trait Rules: Send + Sync {
    /// Arguments of `add_edge` that these rules read, each with its description.
    fn edge_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Fills in the arguments that code knows better than a model.
    fn prepare(&self, _run: &Run, _call: &mut ToolCall) {}

    /// The text that a file gets, where the model gave this.
    fn polish(&self, _run: &Run, text: String) -> String {
        text
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict;

    /// Runs once a write has passed, and before it is made.
    async fn before(&mut self, _run: &mut Run, _write: &Write) -> Result<()> {
        Ok(())
    }

    async fn after(&mut self, _run: &mut Run, _write: &Write) -> Result<()> {
        Ok(())
    }

    /// What the model must still mend after a turn. While there is something, it may not stop.
    async fn review(&mut self, _run: &Run, _wants_to_stop: bool) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Refuses with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use require;
