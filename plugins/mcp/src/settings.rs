//! What the operator can set, and the same once it is checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pontoon_plugin_api::http::{self, Headers, Url};
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::resolve_path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Folder;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The program that serves MCP on standard input and output.
    pub command: Option<String>,
    pub args: Vec<String>,
    /// Variables for the program.
    pub env: BTreeMap<String, String>,
    /// The folder that the program runs in.
    pub cwd: Option<PathBuf>,
    /// The address of a server on streamable HTTP, in place of `command`.
    pub url: Option<String>,
    /// Sent with every request to `url`.
    #[schemars(extend("writeOnly" = true))]
    pub headers: BTreeMap<String, String>,
    pub oauth: OAuthSettings,
    pub state: State,
    /// Whether a caller's clients share the server. By default they do, unless it asks for roots.
    pub shared: Option<bool>,
    /// The most processes or sessions at a time.
    pub max_sessions: Option<usize>,
    /// How long an unused process or session is kept, such as "30m".
    pub idle_timeout: Option<Span>,
    /// How long the server may take to start.
    pub start_timeout: Option<Span>,
}

/// For `pontoon plugin login`, where the server does not register clients by itself.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OAuthSettings {
    pub client_id: Option<String>,
    #[schemars(extend("writeOnly" = true))]
    pub client_secret: Option<String>,
    /// By default, those that the server names.
    pub scopes: Vec<String>,
    /// The port of the redirect URI, `http://127.0.0.1:PORT/callback`. By default, any free one.
    pub port: u16,
}

/// Where the server keeps what it remembers between calls.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    /// In its process or session, so each named token has its own.
    #[default]
    Session,
    /// Nowhere, so all callers share it.
    None,
    /// On disk, so there is one process for all.
    Files,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a length of time, such as \"30s\" or \"10m\""
)]
pub(crate) enum Span {
    Text(String),
    Seconds(f64),
}

pub(crate) enum Address {
    Command { program: PathBuf, cwd: PathBuf },
    Url { url: Url, headers: Headers },
}

pub(crate) struct Config {
    pub settings: Settings,
    pub setup: Setup,
    pub folder: Option<Folder>,
    pub address: Address,
    pub max_sessions: usize,
    pub idle_timeout: Duration,
    pub start_timeout: Duration,
}

const MAX_SESSIONS: usize = 16;
/// A session's end loses something, such as a browser's pages, so it waits much longer.
const SESSION_IDLE: Duration = Duration::from_secs(4 * 3600);
const STATELESS_IDLE: Duration = Duration::from_secs(300);
/// `npx` and `uvx` download a server at its first start.
const START_TIMEOUT: Duration = Duration::from_secs(120);

impl Config {
    pub fn new(settings: Settings, setup: Setup, folder: Option<Folder>) -> Result<Self> {
        if settings.state == State::Files && settings.shared == Some(false) {
            return Err(Error::invalid(
                "`state = \"files\"` means one process for all, but `shared` is false",
            )
            .hint("remove one of them"));
        }
        if setup.require_sandbox && settings.command.is_some() {
            return Err(Error::denied("its command would run unconfined, and a sandbox is required")
                .hint("make it a plugin with `pontoon plugin add`, or a folder whose plugin.toml has [permissions]"));
        }
        let base = folder.as_ref().map_or(&setup.base_dir, |it| &it.path);
        let idle = match settings.state {
            State::Session => SESSION_IDLE,
            State::None | State::Files => STATELESS_IDLE,
        };
        Ok(Self {
            address: Address::new(&settings, base)?,
            max_sessions: settings.max_sessions.unwrap_or(MAX_SESSIONS).max(1),
            idle_timeout: length("idle_timeout", settings.idle_timeout.as_ref(), idle)?,
            start_timeout: length(
                "start_timeout",
                settings.start_timeout.as_ref(),
                START_TIMEOUT,
            )?,
            settings,
            setup,
            folder,
        })
    }

    pub fn name(&self) -> &str {
        &self.setup.name
    }

    /// The most bytes in one message from the server.
    pub fn reply_limit(&self) -> usize {
        self.setup.reply_limit.max(1 << 16)
    }

    /// Whether one process must serve every client, so that none may give it roots.
    pub fn is_always_shared(&self) -> bool {
        self.settings.state == State::Files || self.settings.shared == Some(true)
    }
}

impl Address {
    fn new(settings: &Settings, base: &std::path::Path) -> Result<Self> {
        let misplaced = |key: &str, owner: &str| {
            Err(
                Error::invalid(format!("`{key}` has no effect without `{owner}`"))
                    .hint("remove it"),
            )
        };
        match (&settings.command, &settings.url) {
            (Some(_), Some(_)) => {
                Err(Error::invalid("both `command` and `url` are set").hint("keep one"))
            }
            (None, None) => Err(Error::invalid("it names no server")
                .hint("set `command` for a program, or `url` for a server on HTTP")),
            (Some(_), None) if !settings.headers.is_empty() => misplaced("headers", "url"),
            (None, Some(_)) if !settings.args.is_empty() => misplaced("args", "command"),
            (None, Some(_)) if !settings.env.is_empty() => misplaced("env", "command"),
            (Some(command), None) => {
                let cwd = settings
                    .cwd
                    .as_ref()
                    .map_or(base.to_owned(), |it| resolve_path(base, it));
                let local = Some(resolve_path(&cwd, command)).filter(|it| it.is_file());
                let program = local.unwrap_or_else(|| command.into());
                Ok(Self::Command { program, cwd })
            }
            (None, Some(url)) => Ok(Self::Url {
                url: http::parse_url(url)?,
                headers: Headers::with_credentials(None, &settings.headers)?,
            }),
        }
    }
}

fn length(key: &str, given: Option<&Span>, default: Duration) -> Result<Duration> {
    let read = match given {
        None => Some(default),
        Some(Span::Text(text)) => humantime::parse_duration(text).ok(),
        Some(Span::Seconds(seconds)) => Duration::try_from_secs_f64(*seconds).ok(),
    };
    read.ok_or_else(|| {
        Error::invalid(format!("`{key}` is not a length of time"))
            .hint("write it as \"30s\" or \"10m\"")
    })
}
