use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Message, Object, Usage};

message! {
    /// What an agent is and can do.
    pub struct AgentInfo(description: String) {
        /// One or two sentences, for lists and for its A2A card.
        pub description: String,
        /// What the router may choose it for, such as `general` or `code_review`.
        pub capabilities: Vec<String>,
        /// Its share of the work, unless the operator sets one.
        pub weight: Option<u32>,
        /// Whether it can continue its own conversations, given `resume`.
        pub native_sessions: bool,
        /// It changes things only through the host's tools, which keep to the caller's rights. So
        /// it may write when the caller may, and gets an empty `workspace` where none is allowed.
        pub tools_only: bool,
        /// Nothing keeps it from writing at `read-only`. The router then gives it a read-only task
        /// only when it is named.
        pub read_only_unenforced: bool,
        /// A JSON Schema for a task's `options`.
        pub options_schema: Object,
        /// Further fields for its A2A card.
        pub card: Object,
    }

    /// Work for an agent.
    pub struct Task(prompt: String) {
        /// What to do.
        pub prompt: String,
        /// The folder to work in: absolute, and already checked against the allowed roots. In an
        /// isolated run it is a copy of that folder.
        pub workspace: String,
        /// What the agent may do there. It must enforce this, or declare `read_only_unenforced`.
        pub access: Access,
        /// What to keep to in this workspace, such as the text of its `AGENTS.md` and `CLAUDE.md`.
        pub instructions: String,
        /// The conversation so far, oldest first and cut to the operator's limits.
        pub history: Vec<Message>,
        /// The `resume` of this agent's last outcome, if nobody else has spoken since.
        pub resume: String,
        /// Overrides the agent's model.
        pub model: String,
        /// As the agent's `options_schema` describes.
        pub options: Object,
    }

    /// What an agent's run came to.
    pub struct Outcome(answer: String) {
        /// The whole answer, even when it was streamed.
        pub answer: String,
        /// Lets the agent continue this conversation by itself. The host stores it unread.
        pub resume: String,
        /// What this run used.
        pub usage: Usage,
        /// What the caller should know, such as a refused tool.
        pub warnings: Vec<String>,
        /// A structured result, for programs.
        pub data: Object,
        /// Set when the run failed but has something to report, such as what it had changed by
        /// then. It does not count against the agent's health, and no other agent takes over.
        pub error: Option<crate::Error>,
    }
}

/// What an agent may do in its workspace. Each level includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Access {
    /// Change files.
    Write,
    /// Change files and run commands.
    Shell,
    /// Only read. A level that this release does not know reads as this, the strictest.
    #[default]
    #[serde(other)]
    ReadOnly,
}

// By hand, because serde wants the fallback variant last and it is the lowest.
impl Ord for Access {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let level = |access: &Self| match access {
            Self::ReadOnly => 0,
            Self::Write => 1,
            Self::Shell => 2,
        };
        level(self).cmp(&level(other))
    }
}

impl PartialOrd for Access {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Access {
    /// The level's name in settings and on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Write => "write",
            Self::Shell => "shell",
        }
    }
}

impl std::str::FromStr for Access {
    type Err = crate::Error;

    /// Unlike the wire form, refuses a name that it does not know.
    fn from_str(name: &str) -> crate::Result<Self> {
        let levels = [Self::ReadOnly, Self::Write, Self::Shell];
        levels
            .into_iter()
            .find(|level| level.name() == name)
            .ok_or_else(|| {
                crate::Error::invalid(format!("`{name}` is not an access level"))
                    .hint("use read-only, write or shell")
            })
    }
}
