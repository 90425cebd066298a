//! The `[server]` table. The keys' comments are copied into `docs/reference/settings.md`.

use pontoon_engine::settings::{Secret, Span};
use serde::{Deserialize, Serialize};

pontoon_engine::settings_table! {
    pub struct ServerSettings {
        /// The address that `pontoon serve` listens on.
        pub host: String = "127.0.0.1".into(),
        /// Its port. 0 picks a free one.
        pub port: u16 = 8788,
        /// Where clients reach this host, [behind a reverse proxy](authentication.md#behind-a-proxy). It makes a
        /// token necessary.
        pub public_url: Option<String>,
        /// A bearer token that allows all that clients may do. It makes a token necessary.
        pub token: Option<Secret>,
        /// Unset, a token is necessary once a [named one](authentication.md) has been made. `false` cannot waive
        /// `token` or `public_url`.
        pub require_token: Option<bool>,
        /// Web pages that may call this host (CORS), besides its own. Others on loopback may only ask and read.
        pub allowed_origins: Vec<String>,
        /// Names by which this host may be called without a token, besides loopback.
        pub allowed_hosts: Vec<String>,
        /// Allows a `host` that [other machines](server.md#who-may-call) can reach.
        pub allow_public_bind: bool,
        /// Allows that even without a token.
        pub allow_insecure_public_bind: bool,
        /// Lets clients use [tools that write](mcp.md#tools-that-may-write).
        pub write: bool,
        /// Lets HTTP clients run agents. It needs a token, or `agents.tools_only`.
        pub agents: bool,
        /// Lets clients see unpublished pages.
        pub drafts: bool,
        /// How long requests in progress get to finish when the host is told to stop.
        pub drain: Span = Span::secs(30),
        /// Which of the [bridge's tools](bridge.md#tools) are listed: `minimal`, `direct`, `gateway` or `both`.
        /// Unset, it is `direct` for `pontoon serve`, and `minimal` elsewhere.
        pub mcp_tool_exposure: Option<ToolExposure>,
        /// Prints a [line of counts](server.md#logs) for each request.
        pub audit_log: bool,
        /// Where the bodies of requests and replies are [logged](server.md#logs): `off`, `file` or `stdout`.
        pub io_log: IoLog,
        /// That file. Unset, it is `io.jsonl` in the data folder.
        pub io_log_path: Option<std::path::PathBuf>,
        /// What the host calls itself in `/health` and its agent card: `hermes`, `deepagents` or `generic`.
        pub profile: Profile,
        /// Replaces the profile's id there.
        pub runtime_id: String,
        /// Replaces its name.
        pub runtime_name: String,
        /// Replaces its `runtime`.
        pub runtime: String,
        /// Replaces its `agentRuntime`.
        pub agent_runtime: String,
        /// Replaces its provider.
        pub provider_organization: String,
    }
}

/// Which of the `llmwiki_*` tools are listed. All can be called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolExposure {
    /// Ask, list and read.
    Minimal,
    Direct,
    Gateway,
    Both,
}

/// Where the I/O log goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IoLog {
    #[default]
    Off,
    File,
    Stdout,
}

/// What the bridge calls itself. It changes nothing else.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Hermes,
    Deepagents,
    #[serde(alias = "openai-compatible")]
    Generic,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    pub profile: Profile,
    pub id: String,
    pub name: String,
    pub runtime: String,
    pub agent_runtime: String,
    pub provider_organization: String,
}

impl ServerSettings {
    pub(crate) fn identity(&self) -> Identity {
        let (runtime, agent_runtime, label) = match self.profile {
            Profile::Hermes => ("hermes", "hermes", "Hermes"),
            Profile::Deepagents => ("deepagents", "deepagents", "DeepAgents"),
            Profile::Generic => (
                "generic-openai-compatible",
                "openai-compatible",
                "OpenAI-compatible",
            ),
        };
        let or = |set: &str, default: &str| if set.is_empty() { default } else { set }.to_owned();
        Identity {
            profile: self.profile,
            id: or(&self.runtime_id, &format!("llmwiki-agent-bridge-{runtime}")),
            name: or(&self.runtime_name, &format!("Pontoon ({label})")),
            runtime: or(&self.runtime, runtime),
            agent_runtime: or(&self.agent_runtime, agent_runtime),
            provider_organization: or(&self.provider_organization, "Pontoon"),
        }
    }

    /// Whether clients must send a token: `token`, or a named one.
    pub fn demands_token(&self, has_had_named_tokens: bool) -> bool {
        self.has_token()
            || self.public_url.is_some()
            || self.require_token.unwrap_or(has_had_named_tokens)
    }

    /// Whether it is the store that decides if a token is necessary.
    pub fn depends_on_named_tokens(&self) -> bool {
        self.demands_token(true) != self.demands_token(false)
    }

    /// Whether `token` is set. Empty text stands for none, so that a later layer of settings
    /// can clear an earlier one's.
    pub fn has_token(&self) -> bool {
        self.token
            .as_ref()
            .is_some_and(|it| !matches!(it, Secret::Text(text) if text.is_empty()))
    }
}
