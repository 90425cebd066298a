//! What the operator can set. `docs/settings.md` describes each key.

mod files;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use files::{parse_toml, read_text};
use pontoon_plugin_api::{Access, Egress, EgressPolicy, Object};
use serde::{Deserialize, Serialize};
pub use values::{Alternative, Secret, Span, resolve_secrets};

use crate::plugins::Permissions;
use crate::router::Strategy;
use crate::usage::Price;

/// Declares a table of settings with its defaults. An unknown key in it is an error.
#[macro_export]
macro_rules! settings_table {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$field_meta:meta])* pub $field:ident: $type:ty $(= $default:expr)?,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $crate::settings_table!(@default $($default)?),)* }
            }
        }
    )*};
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

settings_table! {
    pub struct Settings {
        /// Folders to load plugins from, besides the one in the config folder.
        pub plugin_dirs: Vec<PathBuf>,
        /// By the plugin's file name, without `lib` or an extension.
        pub plugins: BTreeMap<String, PluginSettings>,
        /// Refuses a plugin that would run unconfined.
        pub require_sandbox: bool,
        pub sandbox: pontoon_sandbox::Options,
        pub adapters: BTreeMap<String, AdapterSettings>,
        pub sources: SourceSettings,
        pub ask: AskSettings,
        pub routing: RoutingSettings,
        pub agents: AgentSettings,
        pub sessions: SessionSettings,
        pub store: StoreSettings,
        pub usage: UsageSettings,
        pub limits: Limits,
    }

    pub struct PluginSettings {
        pub enabled: bool = true,
        /// Keeps a library in a child process.
        pub isolate: bool,
        /// The only content that the file may have.
        pub sha256: Option<String>,
        /// Variables granted to its process.
        pub env: BTreeMap<String, Secret>,
        /// Confines it to these, whatever it declares.
        pub permissions: Option<Permissions>,
        /// False runs it unconfined, whatever it declares.
        pub sandbox: bool = true,
    }

    pub struct AdapterSettings {
        /// `TYPE` or `PLUGIN/TYPE`; the adapter's name if unset.
        #[serde(rename = "type")]
        pub type_name: Option<String>,
        pub enabled: bool = true,
        pub weight: Option<u32>,
        /// Replaces those that the adapter declares.
        pub capabilities: Option<Vec<String>>,
        /// Adapters with the same value are replicas of one source, or one set of tools, of that name.
        pub replica_of: Option<String>,
        pub max_concurrent: Option<usize>,
        pub timeout: Option<Span>,
        /// Replaces `agents.access` for this agent.
        pub access: Option<Granted>,
        /// Whether this agent cannot write at `read-only`. Replaces what it declares.
        pub enforces_read_only: Option<bool>,
        /// Tools that change nothing, though the adapter does not mark them so.
        pub read_only_tools: Vec<String>,
        /// Globs for the only tools and prompts that it offers, by its own names for them.
        pub allow: Option<Vec<String>>,
        /// Globs for those that it does not.
        pub deny: Vec<String>,
        /// Put before the name of each of its tools and prompts.
        pub prefix: Option<String>,
        /// This runtime serves only agents and tools that need a model, and whoever names it.
        pub callbacks_only: bool,
        /// What its tokens cost, where it does not say.
        pub price: Option<Price>,
        /// The adapter's own, as its type's schema describes.
        pub settings: Object,
        #[serde(skip)]
        pub alternatives: Vec<Alternative>,
    }

    pub struct SourceSettings {
        /// For sources given in a request or registered by URL.
        pub policy: Policy,
        pub allowed_origins: Vec<String>,
        pub timeout: Span = Span::secs(30),
        pub registered: Vec<RegisteredSource>,
    }

    /// A source known only by its address, as the console saves them.
    pub struct RegisteredSource {
        pub id: String,
        pub name: String,
        pub description: String,
        pub protocol: String,
        pub url: String,
        pub status: String = "ready".into(),
        pub selected: bool = true,
        pub capabilities: Vec<String>,
    }

    pub struct AskSettings {
        /// Pages asked of each source.
        pub pages: u32 = 8,
        /// Characters of passages asked for each page.
        pub passage_chars: u32 = 1200,
        /// The most evidence that a model is shown, however large its context.
        pub evidence_tokens: usize = 12_000,
        /// The runtime or agent that writes answers, instead of the router's choice.
        pub writer: Option<String>,
        pub temperature: f64 = 0.2,
    }

    pub struct RoutingSettings {
        pub strategy: Strategy,
        /// For one call to a runtime or a tool. A model that streams has it anew with each piece.
        pub timeout: Span = Span::secs(120),
        /// Calls in progress over all adapters.
        pub max_concurrent: usize = 1024,
        /// Failures in a row that eject an adapter.
        pub eject_after: u32 = 3,
        /// The first ejection's length. It doubles with each failed trial.
        pub cooldown: Span = Span::secs(5),
        pub max_cooldown: Span = Span::secs(300),
        /// How often an adapter that could not be reached is probed.
        pub probe_every: Span = Span::secs(5),
        /// The capabilities that each task type needs, besides or instead of the usual four.
        pub task_types: BTreeMap<String, Vec<String>>,
    }

    pub struct AgentSettings {
        /// Looks for agents that are installed on this machine.
        pub discover: bool = true,
        /// Runs only agents that act through Pontoon's own tools, and none that starts a program.
        pub tools_only: bool,
        pub timeout: Span = Span::secs(600),
        /// The most that an agent may do in its workspace.
        pub access: Granted,
        /// Where agents may work. Empty allows the client's own folders.
        pub allowed_roots: Vec<PathBuf>,
        /// The agent that the `manual` strategy uses when none is named.
        pub default: Option<String>,
        pub max_concurrent: usize = 16,
        /// After this long, `ask_agent` returns the run's id instead of its answer. 0 always waits.
        pub reply_within: Span = Span::secs(50),
    }

    pub struct SessionSettings {
        /// How much of a session an agent is told when it takes over.
        pub history_messages: u32 = 20,
        pub history_chars: usize = 32_768,
        /// How long an unused session and its runs are kept.
        pub keep: Span = Span::secs(30 * 24 * 3600),
    }

    pub struct StoreSettings {
        /// The SQLite file; `pontoon.db` in the data folder if unset.
        pub path: Option<PathBuf>,
        /// A PostgreSQL database, used instead of the file.
        pub url: Option<Secret>,
        /// How long a host may be silent before its runs count as interrupted.
        pub lease: Span = Span::secs(30),
        /// How long PostgreSQL may be silent before it counts as away.
        pub timeout: Span = Span::secs(10),
    }

    pub struct UsageSettings {
        /// How long the usage ledger keeps a call.
        pub keep: Span = Span::secs(400 * 24 * 3600),
    }

    pub struct Limits {
        pub request_bytes: usize = 2 << 20,
        pub frame_bytes: usize = 16 << 20,
        pub reply_bytes: usize = 16 << 20,
        pub json_depth: usize = 64,
        pub sources_per_question: usize = 64,
        pub waiting_runs: usize = 256,
        /// Open HTTP connections, on each port.
        pub connections: usize = 2048,
        /// How long an HTTP client may send or take nothing.
        pub stall: Span = Span::secs(30),
        pub callback_depth: u32 = 4,
        /// For a plugin's handshake, and for opening an adapter.
        pub start_timeout: Span = Span::secs(10),
    }
}

/// The wire form reads an unknown policy as the strictest; in settings it is a mistake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    #[default]
    #[serde(alias = "default", alias = "open")]
    PrivateHttp,
    Allowlist,
    PublicHttps,
}

/// An access level, read strictly for the same reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Granted(pub Access);

impl<'de> Deserialize<'de> for Granted {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

impl StoreSettings {
    /// Empty text stands for none, so that a later layer of settings can clear an earlier one's.
    pub fn shared_url(&self) -> Option<&Secret> {
        let is_empty = |url: &Secret| matches!(url, Secret::Text(text) if text.is_empty());
        self.url.as_ref().filter(|url| !is_empty(url))
    }
}

impl SourceSettings {
    pub fn egress(&self) -> Egress {
        let policy = match self.policy {
            Policy::PrivateHttp => EgressPolicy::PrivateHttp,
            Policy::Allowlist => EgressPolicy::Allowlist,
            Policy::PublicHttps => EgressPolicy::PublicHttps,
        };
        Egress::new(policy).origins(self.allowed_origins.clone())
    }
}
