//! Finds the servers in the settings files of MCP clients.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use pontoon_engine::settings::{parse_toml, read_text};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Client {
    Codex,
    VsCode,
    /// Claude Desktop, Claude Code, Cursor, and the many that took their format.
    Other,
}

pub(super) struct Entry {
    pub name: String,
    pub fields: Value,
    pub is_enabled: bool,
    /// The project that it belongs to, if it does not belong to all.
    pub project: Option<PathBuf>,
}

pub(super) fn read(file: &Path) -> anyhow::Result<(Client, Vec<Entry>)> {
    let shown = file.display();
    let text = read_text(file).with_context(|| format!("{shown} cannot be read"))?;
    let is_json = text.trim_start().starts_with(['{', '/']);
    let settings: Value = match is_json {
        true => jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|error| anyhow!("{shown} is not JSON: {error}"))?,
        false => parse_toml(&text)
            .map_err(|error| anyhow!("{shown} is neither JSON nor TOML: {error}"))?,
    };
    let places = [
        (Client::Codex, &settings["mcp_servers"]),
        (Client::Other, &settings["mcpServers"]),
        (Client::VsCode, &settings["servers"]),
        (Client::VsCode, &settings["mcp"]["servers"]),
        (Client::VsCode, &settings["mcp.servers"]),
        (Client::VsCode, &settings["settings"]["mcp"]["servers"]),
    ];
    let found = places.iter().find(|(_, servers)| servers.is_object());
    let (client, servers) = found.copied().unwrap_or((Client::Other, &Value::Null));
    let mut entries = entries(servers, &settings, project_of(&std::path::absolute(file)?));
    if let Some(folder) = std::path::absolute(file)?.parent() {
        for entry in entries.iter_mut().filter(|it| it.names_a_file_in(folder)) {
            entry.project.get_or_insert_with(|| folder.into());
        }
    }
    if file.file_name().is_some_and(|it| it == ".mcp.json") {
        let declined = declined_in(std::path::absolute(file)?.parent().unwrap_or(file));
        entries
            .iter_mut()
            .for_each(|it| it.is_enabled &= !declined.contains(&it.name));
    }
    // Claude Code keeps each project's own servers in the user's file.
    for (folder, project) in settings["projects"].as_object().into_iter().flatten() {
        entries.extend(self::entries(
            &project["mcpServers"],
            project,
            Some(folder.into()),
        ));
    }
    Ok((client, entries))
}

/// The servers of a project's `.mcp.json` that its user has declined in Claude Code.
fn declined_in(project: &Path) -> Vec<String> {
    let read = |file: PathBuf| {
        serde_json::from_str::<Value>(&read_text(&file).unwrap_or_default()).unwrap_or_default()
    };
    let home = std::env::home_dir().unwrap_or_default();
    let places = [
        read(home.join(".claude.json"))["projects"][&*project.to_string_lossy()].clone(),
        read(home.join(".claude/settings.json")),
        read(project.join(".claude/settings.json")),
        read(project.join(".claude/settings.local.json")),
    ];
    let lists = places
        .iter()
        .filter_map(|it| it["disabledMcpjsonServers"].as_array());
    lists
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}

/// `around` is the table that holds `servers`.
fn entries(servers: &Value, around: &Value, project: Option<PathBuf>) -> Vec<Entry> {
    let entry = |(name, fields): (&String, &Value)| {
        let is_listed_off = around["disabledMcpServers"]
            .as_array()
            .is_some_and(|off| off.iter().any(|it| it == name));
        Entry {
            name: name.clone(),
            is_enabled: fields["disabled"] != true && fields["enabled"] != false && !is_listed_off,
            fields: fields.clone(),
            project: project.clone(),
        }
    };
    servers
        .as_object()
        .into_iter()
        .flatten()
        .map(entry)
        .collect()
}

fn project_of(file: &Path) -> Option<PathBuf> {
    let folder = file.parent()?;
    let project = match (folder.file_name()?.to_str()?, file.file_name()?.to_str()?) {
        (".vscode" | ".cursor" | ".codex", _) => folder.parent()?,
        (_, name) if name == ".mcp.json" || name.ends_with(".code-workspace") => folder,
        _ => return None,
    };
    // In the home folder, these hold the settings for all projects.
    (std::env::home_dir().as_deref() != Some(project)).then(|| project.into())
}

impl Entry {
    /// Whether its command or an argument is a relative path to a file there.
    fn names_a_file_in(&self, folder: &Path) -> bool {
        let args = self.fields["args"].as_array().into_iter().flatten();
        let words = args
            .chain([&self.fields["command"]])
            .filter_map(Value::as_str);
        words
            .map(Path::new)
            .any(|it| it.is_relative() && folder.join(it).is_file())
    }

    pub fn url(&self) -> Option<&Value> {
        ["url", "serverUrl", "httpUrl"]
            .iter()
            .find_map(|key| self.fields.get(key))
    }

    fn words(&self) -> Vec<&str> {
        let args = self.fields["args"].as_array().into_iter().flatten();
        [&self.fields["command"]]
            .into_iter()
            .chain(args)
            .filter_map(Value::as_str)
            .collect()
    }

    /// Whether it starts Pontoon, even through a shell or a link, or is this host's own `/mcp`.
    pub fn is_pontoon(&self, port: u16) -> bool {
        let words: Vec<_> = self
            .words()
            .into_iter()
            .flat_map(str::split_whitespace)
            .collect();
        let is_named = |word: &str| {
            Path::new(word.trim_matches(['"', '\'']))
                .file_stem()
                .is_some_and(|it| it == "pontoon")
        };
        let command = self.fields["command"].as_str().unwrap_or_default();
        let this = std::env::current_exe().ok();
        let url = self
            .url()
            .and_then(Value::as_str)
            .and_then(|it| url::Url::parse(it).ok());
        is_named(command)
            || words
                .windows(2)
                .any(|pair| is_named(pair[0]) && ["mcp", "as"].contains(&pair[1]))
            || this.is_some()
                && which::which(command)
                    .ok()
                    .and_then(|it| it.canonicalize().ok())
                    == this
            || url.is_some_and(|it| {
                it.port() == Some(port)
                    && matches!(it.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
            })
    }

    /// The arguments of an entry that is plainly `pontoon mcp`, such as its wikis.
    pub fn pontoon_args(&self) -> Option<Vec<String>> {
        let words = self.words();
        (words.get(1..)?.contains(&"mcp"))
            .then(|| words[1..].iter().map(|it| it.to_string()).collect())
    }
}
