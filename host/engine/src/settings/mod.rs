//! What the operator can set. The keys' comments are copied into `docs/reference/settings.md`.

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
            $($(#[doc = $doc:literal])* $(#[serde($($serde:tt)*)])? pub $field:ident: $type:ty $(= $default:expr)?,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[doc = $doc])* $(#[serde($($serde)*)])? pub $field: $type,)*
        }

        impl $name {
            /// What each key means, in their order.
            pub const MEANINGS: &[&str] = &[$(concat!($($doc),*)),*];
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
        /// More folders to load plugins from, besides `plugins` in the config folder.
        pub plugin_dirs: Vec<PathBuf>,
        /// NAME is the plugin's file name without `lib` or an extension, or its folder's name. `pontoon doctor`
        /// reports a key that cannot apply, such as `isolate` on a bundled plugin.
        pub plugins: BTreeMap<String, PluginSettings>,
        /// Refuses a plugin that declares no [permissions](sandbox.md), and an adapter of the type `mcp` with a
        /// `command`. Bundled plugins and servers at a URL still run.
        pub require_sandbox: bool,
        /// How plugins are [confined](sandbox.md#how-it-is-enforced).
        pub sandbox: pontoon_sandbox::Options,
        /// An [adapter](configuration.md#adapters). One with a key that is not for its kind is not opened, and the
        /// error names the key.
        pub adapters: BTreeMap<String, AdapterSettings>,
        /// Calls to sources.
        pub sources: SourceSettings,
        /// How a question is [answered](answers.md).
        pub ask: AskSettings,
        /// [Load balancing, failover and health](routing.md).
        pub routing: RoutingSettings,
        /// [Coding agents](agents.md), and what they may do.
        pub agents: AgentSettings,
        /// [Conversations](agents.md#sessions) with agents.
        pub sessions: SessionSettings,
        /// The database of sessions, runs, tokens and usage.
        pub store: StoreSettings,
        /// The [usage ledger](usage.md).
        pub usage: UsageSettings,
        /// Past a limit, Pontoon refuses at once and names it. A [wiki](wikis.md#settings) has limits of its own.
        pub limits: Limits,
    }

    pub struct PluginSettings {
        /// `false` turns it off, a bundled plugin too.
        pub enabled: bool = true,
        /// Keeps a library in a child process.
        pub isolate: bool,
        /// The only content that the file may have. For a folder it covers the files that reload it. A refusal
        /// shows the actual sum.
        pub sha256: Option<String>,
        /// Environment variables for its process. They override its manifest's.
        pub env: BTreeMap<String, Secret>,
        /// [Confines](sandbox.md) any plugin, a bundled one too, and replaces what it declares. It may still read
        /// the `{settings.KEY}` paths that it declares. An empty table grants nothing.
        pub permissions: Option<Permissions>,
        /// `false` runs it unconfined, whatever it declares and in spite of `require_sandbox`.
        pub sandbox: bool = true,
    }

    pub struct AdapterSettings {
        /// `TYPE`, or `PLUGIN/TYPE` where two plugins have it. Unset, it is the adapter's name.
        #[serde(rename = "type")]
        pub type_name: Option<String>,
        /// `false` turns it off.
        pub enabled: bool = true,
        /// Its priority with the [router](routing.md); for a source, also in the ranking of results. Unset, it is
        /// 100, or a [CLI agent's own](cli-agents.md). 0 makes a standby.
        pub weight: Option<u32>,
        /// For a runtime or an agent. Replaces those that it declares.
        pub capabilities: Option<Vec<String>>,
        /// Sources or tools with the same value are replicas of one source, or one set of tools, of that name.
        pub replica_of: Option<String>,
        /// The most calls in progress on it. When it is full, the next adapter in order takes the call.
        pub max_concurrent: Option<usize>,
        /// For one call. Unset, it is `sources.timeout`, `routing.timeout` or `agents.timeout`.
        pub timeout: Option<Span>,
        /// For an agent. Replaces `agents.access`.
        pub access: Option<Granted>,
        /// For an agent: whether it may get a read-only task [without being named](cli-agents.md#access-levels).
        /// Replaces what it declares.
        pub enforces_read_only: Option<bool>,
        /// Its tools that [only read](mcp.md#tools-that-may-write), though it does not mark them so.
        pub read_only_tools: Vec<String>,
        /// [Globs](mcp-servers.md#allow-and-deny-tools) for the only tools and prompts that it offers, by its own
        /// names for them.
        pub allow: Option<Vec<String>>,
        /// Globs for those that it does not.
        pub deny: Vec<String>,
        /// Goes before the [name](mcp-servers.md#tool-names) of each of its tools and prompts.
        pub prefix: Option<String>,
        /// For a runtime: it serves only agents and tools that need a model, and a question that names it.
        pub callbacks_only: bool,
        /// For a runtime or an agent: what its tokens [cost](usage.md#prices), where it does not say.
        pub price: Option<Price>,
        /// Its type's [own settings](#adapter-types).
        pub settings: Object,
        #[serde(skip)]
        pub alternatives: Vec<Alternative>,
    }

    pub struct SourceSettings {
        /// [Where a source may be](remote-sources.md#source-policies) that is given by URL: `private-http`,
        /// `allowlist` or `public-https`.
        pub policy: Policy,
        /// Origins that any policy allows.
        pub allowed_origins: Vec<String>,
        /// For one call to a source.
        pub timeout: Span = Span::secs(30),
        /// Sources known by URL, as the console saves them.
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
        /// That of the model which writes answers.
        pub temperature: f64 = 0.2,
    }

    pub struct RoutingSettings {
        /// [The order](routing.md#the-choice) in which adapters are tried: `auto`, `weighted`, `cheapest`,
        /// `fastest` or `manual`.
        pub strategy: Strategy,
        /// For one call to a runtime or a tool. A model that streams, or a tool that sends an MCP client progress,
        /// may be silent for this long.
        pub timeout: Span = Span::secs(120),
        /// Calls in progress over all adapters but agents.
        pub max_concurrent: usize = 1024,
        /// Failures in a row that eject an adapter.
        pub eject_after: u32 = 3,
        /// The first ejection's length. It doubles with each failed trial.
        pub cooldown: Span = Span::secs(5),
        /// The longest ejection.
        pub max_cooldown: Span = Span::secs(300),
        /// How often an ejected adapter that could not be reached is probed.
        pub probe_every: Span = Span::secs(5),
        /// The capabilities that each task type needs, besides or instead of the usual four.
        pub task_types: BTreeMap<String, Vec<String>>,
    }

    pub struct AgentSettings {
        /// Looks for agents that are installed on this machine.
        pub discover: bool = true,
        /// Runs only agents that act through Pontoon's tools, such as the [curators](curators.md), and none that
        /// starts a program. `server.agents` then needs no token.
        pub tools_only: bool,
        /// For one agent's run.
        pub timeout: Span = Span::secs(600),
        /// The most that an agent may do in its workspace: `read-only`, `write` or `shell`.
        pub access: Granted,
        /// Where agents may work. Empty allows the client's own folders.
        pub allowed_roots: Vec<PathBuf>,
        /// The agent that the `manual` strategy uses when none is named.
        pub default: Option<String>,
        /// Agents at work at once.
        pub max_concurrent: usize = 16,
        /// After this long, `ask_agent` returns the run's id instead of its answer. 0 always waits.
        pub reply_within: Span = Span::secs(50),
    }

    pub struct SessionSettings {
        /// The most messages that an agent is told when it takes over a session.
        pub history_messages: u32 = 20,
        /// The most characters of those.
        pub history_chars: usize = 32_768,
        /// How long an unused session and its runs are kept.
        pub keep: Span = Span::secs(30 * 24 * 3600),
    }

    pub struct StoreSettings {
        /// The SQLite file. Unset, it is `pontoon.db` in the data folder.
        pub path: Option<PathBuf>,
        /// A [PostgreSQL](postgresql.md) database, used instead of the file. It is a
        /// [secret](configuration.md#secrets), and `""` clears it.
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
        /// An HTTP request's body.
        pub request_bytes: usize = 2 << 20,
        /// One message to or from a plugin.
        pub frame_bytes: usize = 16 << 20,
        /// One reply from another server.
        pub reply_bytes: usize = 16 << 20,
        /// The nesting of a request's body.
        pub json_depth: usize = 64,
        /// Sources that one question may use.
        pub sources_per_question: usize = 64,
        /// Calls queued at each [concurrency limit](routing.md#concurrency).
        pub waiting_runs: usize = 256,
        /// Open HTTP connections, on each port. It is at most a quarter of the limit on open files, which Pontoon
        /// raises to 10,240 if it may.
        pub connections: usize = 2048,
        /// How long a client may be idle, take over its headers, pause in a body or leave a reply unread. A whole
        /// body gets ten times this.
        pub stall: Span = Span::secs(30),
        /// How deep adapters may call back into the host.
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
