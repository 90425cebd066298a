//! A client's entry for a server as a `plugin.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use pontoon_engine::settings::read_text;
use pontoon_plugin_api::{IntoField, Object};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::clients::{Client, Entry};

#[allow(clippy::unwrap_used, reason = "the pattern is fixed")]
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([^{}]+)\}").unwrap());

/// Keys that are read here, or that only concern the client.
const KNOWN: [&str; 35] = [
    "type",
    "transport",
    "command",
    "args",
    "env",
    "env_vars",
    "envFile",
    "cwd",
    "url",
    "serverUrl",
    "httpUrl",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "bearer_token",
    "oauth",
    "auth",
    "scopes",
    "enabled",
    "disabled",
    "enabled_tools",
    "disabled_tools",
    "disabledTools",
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "description",
    "autoApprove",
    "alwaysAllow",
    "required",
    "gallery",
    "version",
    "dev",
    "name",
];

#[derive(Default)]
pub(super) struct Manifest {
    pub text: String,
    /// The variables that Pontoon must be given, each as the client's settings would name it.
    pub passed: BTreeMap<String, String>,
    pub notes: Vec<String>,
}

struct Translator<'a> {
    client: Client,
    entry: &'a Entry,
    manifest: Manifest,
}

/// The error says why the server cannot be taken over.
pub(super) fn translate(client: Client, entry: &Entry) -> Result<Manifest, String> {
    let mut translator = Translator {
        client,
        entry,
        manifest: Manifest::default(),
    };
    let mut table = translator.table()?;
    table.retain(|_, value| !value.is_null() && *value != json!({}));
    let mut manifest = translator.manifest;
    manifest.text = toml::to_string(&table).map_err(|error| error.to_string())?;
    let keys = entry
        .fields
        .as_object()
        .into_iter()
        .flat_map(|it| it.keys());
    let unread = keys.filter(|key| !KNOWN.contains(&key.as_str()));
    manifest
        .notes
        .extend(unread.map(|key| format!("`{key}` is left out")));
    Ok(manifest)
}

impl Translator<'_> {
    fn table(&mut self) -> Result<Object, String> {
        let fields = &self.entry.fields;
        // Where no type is given, only the address tells the older transport.
        let path = self
            .entry
            .url()
            .and_then(Value::as_str)
            .and_then(|it| it.split('?').next());
        let implied = path
            .filter(|it| it.trim_end_matches('/').ends_with("/sse"))
            .map(|_| "sse");
        let kind = fields["type"]
            .as_str()
            .or(fields["transport"].as_str())
            .or(implied);
        let server = match (self.entry.url(), fields["command"].as_str()) {
            _ if matches!(kind, Some("sse" | "ws" | "sdk")) => {
                return Err(format!(
                    "Pontoon speaks stdio and streamable HTTP, and not `{}`",
                    kind.unwrap_or_default()
                ));
            }
            (_, Some(command)) => self.program(command)?,
            (Some(url), None) => self.remote(url)?,
            (None, None) => return Err("it has neither a `command` nor a `url`".into()),
        };
        let number = |key: &str| {
            fields[key]
                .as_f64()
                .or_else(|| fields[key].as_str()?.trim().parse().ok())
        };
        let seconds =
            number("startup_timeout_sec").or(number("startup_timeout_ms").map(|it| it / 1000.0));
        let globs = |names: &Value| {
            Some(Vec::from_iter(
                names
                    .as_array()?
                    .iter()
                    .filter_map(Value::as_str)
                    .map(globset::escape),
            ))
        };
        let mut table: Object = json!({"protocol": "mcp"}).into_field();
        table.extend::<Object>(server.into_field());
        table.extend::<Object>(
            json!({
                "start_timeout": seconds,
                "timeout": number("tool_timeout_sec"),
                "allow": globs(&fields["enabled_tools"]),
                "deny": globs(&fields["disabled_tools"]).or(globs(&fields["disabledTools"])),
            })
            .into_field(),
        );
        Ok(table)
    }

    fn program(&mut self, command: &str) -> Result<Value, String> {
        let (fields, project) = (&self.entry.fields, self.entry.project.as_deref());
        let mut command = self
            .fixed(command)
            .ok_or("its `command` depends on a variable that is not set")?;
        let mut args = Vec::new();
        // Cursor takes a whole command line in `command`.
        if fields["args"].is_null() && command.contains(' ') && !Path::new(&command).exists() {
            let words = shlex::split(&command)
                .filter(|it| !it.is_empty())
                .ok_or("its `command` has an open quote")?;
            args.extend(words[1..].iter().map(|it| json!(it)));
            command.clone_from(&words[0]);
        }
        args.extend(
            fields["args"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|it| self.value(it)),
        );
        let mut env = self.env_file()?;
        for name in fields["env_vars"].as_array().into_iter().flatten() {
            // Codex passes these on only where they are set.
            if let Some(name) = name.as_str().or(name["name"].as_str()) {
                self.manifest.passed.insert(name.into(), String::new());
                env.insert(name.into(), json!({"expand_env": format!("${{{name}:-}}")}));
            }
        }
        env.extend(self.values(&fields["env"]));
        let cwd = match (self.value(&fields["cwd"]), project) {
            (Some(Value::String(cwd)), Some(project)) => json!(project.join(cwd)),
            (None, project) => json!(project),
            (cwd, _) => json!(cwd),
        };
        Ok(json!({"command": command, "args": args, "cwd": cwd, "env": env}))
    }

    fn env_file(&mut self) -> Result<Object, String> {
        let Some(name) = self.entry.fields["envFile"].as_str() else {
            return Ok(Object::new());
        };
        let name = self
            .fixed(name)
            .ok_or("its `envFile` depends on a variable that is not set")?;
        let file = self.entry.project.clone().unwrap_or_default().join(name);
        let text = read_text(&file)
            .map_err(|error| format!("{} cannot be read: {error}", file.display()))?;
        self.manifest
            .notes
            .push(format!("the values of {} are copied", file.display()));
        let pairs = dotenvy::from_read_iter(text.as_bytes())
            .map(|pair| pair.map(|(name, value)| (name, json!(value))));
        // The parser's own error would quote the line.
        pairs
            .collect::<Result<_, _>>()
            .map_err(|_| format!("{} has a line that is not NAME=value", file.display()))
    }

    fn remote(&mut self, url: &Value) -> Result<Value, String> {
        let fields = &self.entry.fields;
        if fields.get("headersHelper").is_some() {
            return Err("Pontoon runs no `headersHelper`".into());
        }
        let mut headers = self.values(&fields["headers"]);
        headers.extend(self.values(&fields["http_headers"]));
        for (header, variable) in fields["env_http_headers"].as_object().into_iter().flatten() {
            // Codex sends these only where they are set.
            let name = variable.as_str().unwrap_or_default();
            self.manifest.passed.insert(name.into(), String::new());
            headers.insert(
                header.clone(),
                json!({"expand_env": format!("${{{name}:-}}")}),
            );
        }
        if let Some(variable) = fields["bearer_token_env_var"].as_str() {
            self.manifest.passed.insert(variable.into(), String::new());
            headers.insert(
                "Authorization".into(),
                json!({"expand_env": format!("Bearer ${{{variable}}}")}),
            );
        } else if let Some(token) = fields["bearer_token"].as_str() {
            headers.insert("Authorization".into(), format!("Bearer {token}").into());
        }
        if headers.is_empty() {
            self.manifest
                .notes
                .push("if it needs a login, run `pontoon plugin login`".into());
        }
        let (claude, cursor) = (&fields["oauth"], &fields["auth"]);
        let mut oauth: Object = json!({
            "client_id": self.value(&claude["clientId"]).or(self.value(&cursor["CLIENT_ID"])),
            "client_secret": self.value(&cursor["CLIENT_SECRET"]),
            "scopes": cursor["scopes"].as_array().or(fields["scopes"].as_array()),
            "port": claude["callbackPort"].as_u64(),
        })
        .into_field();
        oauth.retain(|_, value| !value.is_null());
        Ok(json!({"url": self.value(url), "headers": headers, "oauth": oauth}))
    }

    fn values(&mut self, table: &Value) -> Object {
        let pairs = table.as_object().into_iter().flatten();
        pairs
            .filter_map(|(key, value)| Some((key.clone(), self.value(value)?)))
            .collect()
    }

    /// Text as it is, or a reference that is read when the server is set up, so that no variable's
    /// value is written down.
    fn value(&mut self, value: &Value) -> Option<Value> {
        let text = match value {
            Value::Null => return None,
            Value::String(text) if self.client == Client::Codex => return Some(json!(text)),
            Value::String(text) => text,
            other => return Some(other.to_string().into()),
        };
        let mut has_reference = false;
        let text = VARIABLE.replace_all(text, |found: &Captures| {
            self.constant(&found[1]).unwrap_or_else(|| {
                let (name, default) = variable_name(&found[1]);
                // The default stays in the manifest, since it may be a secret.
                let written = if default.is_empty() {
                    found[0].into()
                } else {
                    format!("${{{name}:-}}")
                };
                self.manifest.passed.insert(name.clone(), written);
                has_reference = true;
                format!("${{{name}{default}}}")
            })
        });
        Some(if has_reference {
            json!({"expand_env": text})
        } else {
            json!(text)
        })
    }

    /// For a path that must be known now. None if one of its variables is not set.
    fn fixed(&self, text: &str) -> Option<String> {
        let mut is_whole = true;
        let text = VARIABLE.replace_all(text, |found: &Captures| {
            let (name, default) = variable_name(&found[1]);
            let value = self.constant(&found[1]).or(std::env::var(name).ok());
            let value = value.or(default.strip_prefix(":-").map(String::from));
            is_whole &= value.is_some();
            value.unwrap_or_default()
        });
        is_whole.then(|| text.into_owned())
    }

    /// The value of an editor's variable that will not change.
    fn constant(&self, variable: &str) -> Option<String> {
        let project = self.entry.project.as_deref();
        let path = match variable {
            "userHome" => std::env::home_dir()?,
            "pathSeparator" | "/" => "/".into(),
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => project?.into(),
            "workspaceFolderBasename" => project?.file_name()?.into(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }
}

/// The environment variable for what stands between `${` and `}`, and its `:-default` if any.
/// What only the client knows, such as `input:key`, gets a variable by which the client passes it on.
fn variable_name(inside: &str) -> (String, &str) {
    let (name, default) = inside.split_at(inside.find(":-").unwrap_or(inside.len()));
    let name = match name.strip_prefix("env:") {
        Some(name) => name.into(),
        None if name.contains(':') || name.starts_with("workspace") => {
            format!(
                "MCP_{}",
                name.to_uppercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            )
        }
        None => name.into(),
    };
    (name, default)
}
