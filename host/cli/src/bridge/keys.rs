//! The bridge's configuration keys: their variables, their values, and what they set. Pure.

use anyhow::{Context, anyhow, bail, ensure};
use pontoon_engine::suggest;
use pontoon_plugin_api::Object;
use pontoon_plugin_api::http::parse_url;
use pontoon_server::bridge::ACP_ADAPTER;
use pontoon_server::origin_of;
use serde_json::Value;

use self::Kind::*;
use crate::saved::Change;

pub const PREFIX: &str = "LLMWIKI_AGENT_BRIDGE_";

const BASE_URL: &str = "baseUrl";
pub const MODEL: &str = "model";
const API_KEY: &str = "apiKey";
const WEIGHT: &str = "weight";
pub const RUNTIME_ADAPTER: &str = "runtimeAdapter";
pub const PROFILE: &str = "runtimeProfile";

const IO_LOG_PATH: &str = "ioLogPath";
const EXPOSURE: &str = "mcpToolExposure";

/// What no request may set. A path would let it write to any file.
pub const NOT_BY_REQUEST: [&str; 2] = [EXPOSURE, IO_LOG_PATH];

/// What a profile decides, unless these are set.
pub const IDENTITY: [&str; 5] = [
    "runtimeId",
    "runtimeName",
    "runtime",
    "agentRuntime",
    "providerOrganization",
];

pub struct Key {
    pub name: &'static str,
    /// Without the prefix.
    pub variable: &'static str,
    kind: Kind,
    /// Pontoon's settings that take its value.
    pub settings: &'static [&'static str],
}

enum Kind {
    Text,
    Host,
    Url,
    Port,
    Weight,
    Milliseconds,
    Flag,
    Origins,
    File,
    LogMode,
    Choice(&'static [&'static str]),
}

const PROFILES: Kind = Choice(&["hermes", "deepagents", "generic", "openai-compatible"]);
const POLICIES: Kind = Choice(&[
    "private-http",
    "allowlist",
    "public-https",
    "default",
    "open",
]);

#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key("host", "HOST", Host, &["server.host"]),
    key("port", "PORT", Port, &["server.port"]),
    key(BASE_URL, "BASE_URL", Url, &["adapters.bridge.settings.base_url"]),
    key(MODEL, "MODEL", Text, &["adapters.bridge.settings.model"]),
    key(API_KEY, "API_KEY", Text, &["adapters.bridge.settings.api_key"]),
    key(RUNTIME_ADAPTER, "RUNTIME_ADAPTER", Choice(&["chat-completions", ACP_ADAPTER]), &["ask.writer"]),
    key("bridgeBearerToken", "BEARER_TOKEN", Text, &["server.token"]),
    key(PROFILE, "RUNTIME_PROFILE", PROFILES, &["server.profile"]),
    key("runtimeId", "RUNTIME_ID", Text, &["server.runtime_id"]),
    key("runtimeName", "RUNTIME_NAME", Text, &["server.runtime_name"]),
    key("runtime", "RUNTIME", Text, &["server.runtime"]),
    key("agentRuntime", "AGENT_RUNTIME", Text, &["server.agent_runtime"]),
    key("providerOrganization", "PROVIDER_ORGANIZATION", Text, &["server.provider_organization"]),
    key("requestTimeoutMs", "TIMEOUT_MS", Milliseconds, &["sources.timeout", "routing.timeout"]),
    key("allowedOrigins", "ALLOWED_ORIGINS", Origins, &["server.allowed_origins"]),
    key("allowedSourceOrigins", "ALLOWED_SOURCE_ORIGINS", Origins, &["sources.allowed_origins"]),
    key("sourcePolicy", "SOURCE_POLICY", POLICIES, &["sources.policy"]),
    key("allowPublicBind", "ALLOW_PUBLIC_BIND", Flag, &["server.allow_public_bind"]),
    key("allowInsecurePublicBind", "ALLOW_INSECURE_PUBLIC_BIND", Flag, &["server.allow_insecure_public_bind"]),
    key(EXPOSURE, "MCP_TOOL_EXPOSURE", Choice(&["minimal", "direct", "gateway", "both"]), &["server.mcp_tool_exposure"]),
    key("auditLog", "AUDIT_LOG", Flag, &["server.audit_log"]),
    key("ioLogMode", "IO_LOG", LogMode, &["server.io_log"]),
    key(IO_LOG_PATH, "IO_LOG_PATH", File, &["server.io_log_path"]),
];

/// The console's own. No variable sets them.
#[rustfmt::skip]
const CONSOLE_KEYS: &[Key] = &[
    key("sourceTimeoutMs", "", Milliseconds, &["sources.timeout"]),
    key("runtimeTimeoutMs", "", Milliseconds, &["routing.timeout"]),
    key(WEIGHT, "", Weight, &["adapters.bridge.weight"]),
];

/// Those that describe one runtime.
pub const OF_RUNTIME: [&str; 4] = [BASE_URL, MODEL, API_KEY, WEIGHT];

const fn key(
    name: &'static str,
    variable: &'static str,
    kind: Kind,
    settings: &'static [&'static str],
) -> Key {
    Key {
        name,
        variable,
        kind,
        settings,
    }
}

impl Key {
    pub fn named(name: &str) -> Option<&'static Self> {
        KEYS.iter().chain(CONSOLE_KEYS).find(|key| key.name == name)
    }

    /// The variables that can set it, in the order in which they are read.
    pub fn variables(&self, is_standing_in: bool) -> impl Iterator<Item = String> {
        let name = self.variable;
        let legacy = match self.name {
            BASE_URL | MODEL | API_KEY => Some(format!("HERMES_{name}")),
            _ if name.contains("_LOG") || self.name == EXPOSURE => None,
            _ => Some(format!("HERMES_A2A_BRIDGE_{name}")),
        };
        let plain = (is_standing_in && matches!(self.kind, Host | Port)).then(|| name.to_owned());
        [format!("{PREFIX}{name}")]
            .into_iter()
            .chain(legacy)
            .chain(plain)
    }

    /// A value in its plain form. It may come as text, as a variable's does. It is never a table,
    /// so nothing given here can make Pontoon read a file or a variable.
    pub fn check(&self, value: &Value) -> anyhow::Result<Value> {
        let text = || {
            let text = value.as_str().context("it must be text")?.trim();
            ensure!(
                !text.contains(char::is_control),
                "it must be one line of text"
            );
            Ok(text)
        };
        let number = || value.as_u64().or_else(|| text().ok()?.parse().ok());
        Ok(match self.kind {
            Text | File => text()?.into(),
            LogMode => match text()?.to_lowercase().as_str() {
                "file" | "1" | "true" | "yes" | "on" => "file".into(),
                "off" | "0" | "false" | "no" => "off".into(),
                "stdout" => "stdout".into(),
                _ => bail!("it must be file, stdout or off"),
            },
            Host => {
                let host = text()?;
                let is_host =
                    host.parse::<std::net::IpAddr>().is_ok() || url::Host::parse(host).is_ok();
                ensure!(
                    is_host,
                    "it must be a name or an address, such as 127.0.0.1"
                );
                host.into()
            }
            Url if text()?.is_empty() => "".into(),
            Url => parse_url(text()?)
                .map(|_| text())??
                .trim_end_matches('/')
                .into(),
            Port => {
                let port = number().and_then(|number| u16::try_from(number).ok());
                port.context("it must be a whole number up to 65535")?
                    .into()
            }
            Weight => {
                let weight = number().and_then(|number| u32::try_from(number).ok());
                weight.context("it must be a whole number from 0")?.into()
            }
            Milliseconds => number()
                .filter(|it| *it > 0)
                .context("it must be a whole number above 0")?
                .into(),
            Flag if value.is_boolean() => value.clone(),
            Flag if value.is_number() => (value == 1).into(),
            Flag => ["1", "true", "yes", "on"]
                .contains(&text()?.to_lowercase().as_str())
                .into(),
            Origins => {
                let listed: Option<Vec<_>> = match value {
                    Value::Array(items) => items.iter().map(Value::as_str).collect(),
                    other => other.as_str().map(|text| text.split([',', '\n']).collect()),
                };
                let listed = listed.context("it must be a list of origins")?;
                let origins = listed
                    .into_iter()
                    .filter(|it| !it.trim().is_empty())
                    .map(origin_of);
                origins.collect::<Result<Value, _>>()?
            }
            Choice(choices) => {
                let choice = text()?.to_lowercase();
                if !choices.contains(&choice.as_str()) {
                    bail!(
                        "it cannot be `{choice}`; {}",
                        suggest(&choice, choices.iter().copied())
                    );
                }
                choice.into()
            }
        })
    }

    /// What a checked value does to Pontoon's settings. Empty text clears a key.
    pub fn changes(&self, value: &Value) -> Vec<Change> {
        let own = match (self.name, &self.kind) {
            (RUNTIME_ADAPTER, _) if value != ACP_ADAPTER => None,
            (BASE_URL | MODEL, _) if value == "" => None,
            (API_KEY, _) if value == "" => Some(Value::Null),
            (_, Milliseconds) => Some(format!("{value}ms").into()),
            // The bridge starts from the current folder, and Pontoon from that of its settings.
            (_, File) => {
                let path = value.as_str().and_then(|it| std::path::absolute(it).ok());
                Some(path.map(|it| it.display().to_string()).into())
            }
            _ => Some(value.clone()),
        };
        let mut changes = Vec::from_iter(
            self.settings
                .iter()
                .map(|key| Change::new(key, own.clone())),
        );
        if self.name == BASE_URL {
            changes.push(Change::new(
                "adapters.bridge.type",
                own.map(|_| "openai".into()),
            ));
        }
        changes
    }

    /// The value that would give its first setting this one, if any would.
    pub fn value_for(&self, setting: &Value) -> Option<Value> {
        let milliseconds = setting.as_str().and_then(|it| it.strip_suffix("ms"));
        match self.kind {
            Milliseconds => self.check(&milliseconds?.into()).ok(),
            _ => self.check(setting).ok(),
        }
    }
}

/// The known keys of `config`, checked. Unknown ones and nulls are left out.
pub fn check_all(config: &Object) -> anyhow::Result<Object> {
    let given = KEYS
        .iter()
        .chain(CONSOLE_KEYS)
        .filter_map(|key| Some((key, config.get(key.name).filter(|it| !it.is_null())?)));
    let checked = given.map(|(key, value)| match key.check(value) {
        Ok(value) => Ok((key.name.to_owned(), value)),
        Err(error) => Err(anyhow!("`{}`: {error}", key.name)),
    });
    checked.collect()
}
