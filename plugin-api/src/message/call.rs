use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ClientInfo;

message! {
    /// Who is calling, and with what rights.
    pub struct Call() {
        /// Shared by everything that one request causes.
        pub trace_id: String,
        /// Whose request it is. Sessions and runs belong to their caller.
        pub caller: String,
        /// What the caller may do.
        pub rights: Rights,
        /// What is acting for the caller, for logs: `cli`, `mcp` or an agent's name.
        pub actor: String,
        /// The agent run that this call is part of; empty outside one.
        pub run_id: String,
        /// Show what would change, and change nothing.
        pub dry_run: bool,
        /// How many callbacks deep this call is.
        pub depth: u32,
        /// Set when the source was given in the request instead of the settings.
        pub endpoint: Option<Endpoint>,
        /// Set when an MCP client made the request.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub client: Option<ClientInfo>,
        /// A listing should give what is at hand, and start nothing to find out more.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub cached_only: bool,
    }

    /// What a caller may do. A callback never has more than the call that made it.
    pub struct Rights() {
        /// Use tools that change things.
        pub write: bool,
        /// See unpublished pages.
        pub drafts: bool,
        /// Run agents.
        pub agents: bool,
        /// When set, the only sources that it may reach or learn of, by name.
        pub only_sources: Option<Vec<String>>,
        /// When set, the only agents that it may run or learn of, by name.
        pub only_agents: Option<Vec<String>>,
        /// It may not ask questions, or use any source, model or adapter's tool.
        pub no_questions: bool,
        /// It may not bring sources of its own, by their address.
        pub no_inline_sources: bool,
        /// The agents that it runs get read-only access, whatever the settings grant them.
        pub read_only_agents: bool,
        /// What it reads goes to a model, so a source keeps back the pages that it marks `private`.
        pub no_private: bool,
        /// Globs for the only tools that it may use. Empty allows all. The host enforces them.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub allow_tools: Vec<String>,
        /// Globs for the tools that it may not use.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub deny_tools: Vec<String>,
    }

    /// Where to reach a source that has no settings of its own.
    pub struct Endpoint(protocol: String, url: String) {
        /// One of the protocols that the adapter type declared.
        pub protocol: String,
        /// The source's address.
        pub url: String,
        /// What the adapter may connect to. It must enforce this on every connection.
        pub egress: Egress,
    }

    /// Which addresses may be connected to.
    pub struct Egress(policy: EgressPolicy) {
        /// The rule for origins that are not listed.
        pub policy: EgressPolicy,
        /// Origins that are always allowed, as `scheme://host[:port]`.
        pub origins: Vec<String>,
    }
}

impl Rights {
    /// Whether the caller may reach the source of this name.
    pub fn reaches(&self, source: &str) -> bool {
        let named = self.only_sources.as_ref();
        !self.no_questions && named.is_none_or(|names| names.iter().any(|name| name == source))
    }

    /// Keeps only what `asked` allows too. A limit that `asked` leaves out stays.
    pub(crate) fn narrow(&mut self, asked: &Self) {
        self.write &= asked.write;
        self.drafts &= asked.drafts;
        self.agents &= asked.agents;
        intersect(&mut self.only_sources, asked.only_sources.as_deref());
        intersect(&mut self.only_agents, asked.only_agents.as_deref());
        self.no_questions |= asked.no_questions;
        self.no_inline_sources |= asked.no_inline_sources;
        self.read_only_agents |= asked.read_only_agents;
        self.no_private |= asked.no_private;
        if self.allow_tools.is_empty() {
            self.allow_tools.clone_from(&asked.allow_tools);
        }
        for glob in &asked.deny_tools {
            if !self.deny_tools.contains(glob) {
                self.deny_tools.push(glob.clone());
            }
        }
    }
}

fn intersect(held: &mut Option<Vec<String>>, asked: Option<&[String]>) {
    if let Some(asked) = asked {
        held.get_or_insert_with(|| asked.to_vec())
            .retain(|name| asked.contains(name));
    }
}

/// The rule for origins that an [`Egress`] does not list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EgressPolicy {
    /// Any http or https address.
    PrivateHttp,
    /// Loopback, and https to a public address.
    PublicHttps,
    /// None. A policy that this release does not know reads as this, the strictest.
    #[default]
    #[serde(other)]
    Allowlist,
}

/// Something that happens during a call. Events arrive in order, and before the result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The next piece of the answer.
    #[non_exhaustive]
    Text {
        /// The piece.
        text: String,
    },
    /// A line about how the work is going.
    #[non_exhaustive]
    Progress {
        /// What is happening.
        message: String,
        /// Units finished, where they can be counted.
        #[serde(default)]
        done: Option<u64>,
        /// Units in all.
        #[serde(default)]
        total: Option<u64>,
    },
    /// Progress on a scale of the adapter's own, which reaches an MCP client as it is.
    #[non_exhaustive]
    Advance {
        /// How far the work has come. It must grow.
        done: f64,
        /// Where the scale ends.
        #[serde(default)]
        total: Option<f64>,
        /// What is happening.
        #[serde(default)]
        message: Option<String>,
    },
    /// An agent used a tool.
    #[non_exhaustive]
    Tool {
        /// The tool's name.
        name: String,
        /// A short account of its arguments.
        #[serde(default, deserialize_with = "crate::message::null_as_default")]
        detail: String,
    },
    /// The next piece of a tool call that a model is writing. Its reply holds the whole call.
    #[non_exhaustive]
    ToolCall {
        /// Which of the reply's calls it is, from 0.
        index: u32,
        /// The call's id, in its first piece.
        #[serde(default, deserialize_with = "crate::message::null_as_default")]
        id: String,
        /// The tool's name, in its first piece.
        #[serde(default, deserialize_with = "crate::message::null_as_default")]
        name: String,
        /// More of the JSON of its arguments.
        #[serde(default, deserialize_with = "crate::message::null_as_default")]
        arguments: String,
    },
    /// What an agent's task has used so far, in all. It counts if no outcome follows.
    #[non_exhaustive]
    Usage {
        /// The tokens, and their cost.
        usage: super::Usage,
    },
    /// An agent takes up a run. Only the host sends it.
    #[non_exhaustive]
    Agent {
        /// The adapter's name.
        name: String,
    },
    /// A model is at work, as when it reasons. It restarts a runtime's timeout, and goes no further.
    Heartbeat,
    /// A type that this release does not know.
    #[serde(other)]
    Unknown,
}

impl Event {
    /// A piece of a model's tool call.
    pub fn tool_call(index: usize, id: &str, name: &str, arguments: &str) -> Self {
        Self::ToolCall {
            index: index.try_into().unwrap_or(u32::MAX),
            id: id.into(),
            name: name.into(),
            arguments: arguments.into(),
        }
    }

    /// What an agent's task has used so far.
    pub fn usage(usage: super::Usage) -> Self {
        Self::Usage { usage }
    }

    /// The host's word that an agent takes up a run.
    pub fn agent(name: impl Into<String>) -> Self {
        Self::Agent { name: name.into() }
    }

    /// A piece of the answer.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// A line of progress.
    pub fn progress(message: impl Into<String>) -> Self {
        Self::Progress {
            message: message.into(),
            done: None,
            total: None,
        }
    }

    /// Progress that can be drawn as a bar.
    pub fn counted(message: impl Into<String>, done: u64, total: u64) -> Self {
        Self::Progress {
            message: message.into(),
            done: Some(done),
            total: Some(total),
        }
    }

    /// Progress that need not be in whole units.
    pub fn advance(done: f64, total: Option<f64>, message: Option<String>) -> Self {
        Self::Advance {
            done,
            total,
            message,
        }
    }

    /// The use of a tool.
    pub fn tool(name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::Tool {
            name: name.into(),
            detail: detail.into(),
        }
    }
}
