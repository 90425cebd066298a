//! What a run's events say of it, which is all that is known of one that has no outcome.

use pontoon_plugin_api::{Event, Usage};
use serde::{Deserialize, Serialize};

use super::RunResult;

/// The first so many are kept.
const MOST_TOOL_USES: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    /// A short account of its arguments.
    pub detail: String,
}

#[derive(Clone, Default)]
pub struct Tally {
    /// The agent that has the run, or had it last.
    pub agent: String,
    /// What that one has written.
    pub text: String,
    pub tools: Vec<ToolUse>,
    /// That of the agents before it.
    pub earlier_usage: Usage,
    own_usage: Usage,
}

impl Tally {
    pub fn of(events: &[Event]) -> Self {
        let mut tally = Self::default();
        events.iter().for_each(|event| tally.add(event));
        tally
    }

    pub(crate) fn add(&mut self, event: &Event) {
        match event {
            Event::Agent { name, .. } => {
                (self.agent, self.text) = (name.clone(), String::new());
                self.earlier_usage += std::mem::take(&mut self.own_usage);
            }
            Event::Text { text, .. } => self.text += text,
            Event::Usage { usage, .. } => self.own_usage = *usage,
            Event::Tool { name, detail, .. } if self.tools.len() < MOST_TOOL_USES => {
                self.tools.push(ToolUse {
                    name: name.clone(),
                    detail: detail.clone(),
                });
            }
            _ => {}
        }
    }

    pub fn usage(&self) -> Usage {
        let mut usage = self.earlier_usage;
        usage += self.own_usage;
        usage
    }

    pub(crate) fn fill(self, result: &mut RunResult) {
        (result.usage, result.agent, result.tools) = (self.usage(), self.agent, self.tools);
    }
}
