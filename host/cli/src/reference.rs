//! Writes the command and settings references from the code, and fails if those in `docs` differ.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, CommandFactory};
use pontoon_engine::settings::*;
use pontoon_server::{OperationsSettings, ServerSettings};
use serde::Serialize;
use serde_json::Value;

use crate::args::Cli;

const COMMANDS: &str = "# Command reference

<!-- Generated from the code. To change it, see docs/contributing/testing.md. -->

`pontoon COMMAND --help` prints the same. [Configuration](configuration.md#output-and-exit-status) explains the output and the exit status.
";

const SETTINGS: &str = "# Settings reference

<!-- Generated from the code. To change it, see docs/contributing/testing.md. -->

The keys of `pontoon.toml`. [Configuration](configuration.md) says where that file is, how variables
override it, and how to keep secrets out of it.
";

/// The sandbox's crate knows no settings, so its two keys are described here.
const SANDBOX_MEANINGS: &[&str] = &[
    "`supervisor`, `namespace` or `closed`. Unset, it is the first that works.",
    "Uses no more than this version of Landlock, to try a plugin as on an older kernel.",
];

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/reference/{name}"))
}

fn assert_current(name: &str, wanted: &str) {
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(file(name), wanted).unwrap();
    }
    let is_current = fs::read_to_string(file(name)).unwrap() == wanted;
    assert!(
        is_current,
        "{name} is stale; run this test with UPDATE_SCHEMA=1"
    );
}

fn cell(text: impl ToString) -> String {
    let text = text.to_string().replace('|', "\\|");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn option_row(arg: &Arg) -> String {
    let name = cell(arg).replace(['<', '>'], "");
    let help = arg.get_long_help().or(arg.get_help());
    let mut meaning = cell(help.unwrap_or_else(|| panic!("`{name}` has no help")));
    let values = arg.get_possible_values();
    let values = Vec::from_iter(values.iter().map(|it| format!("`{}`", it.get_name())));
    if arg.get_action().takes_values() {
        meaning.extend((!values.is_empty()).then(|| format!(". One of {}", values.join(", "))));
        let default = arg.get_default_values().first();
        meaning.extend(default.map(|it| format!(". Default: `{}`", it.display())));
    }
    format!("| `{name}` | {meaning} |\n")
}

fn describe(command: &clap::Command, parent: &str, page: &mut String) {
    let name = format!("{parent} {}", command.get_name());
    let (name, is_top) = (name.trim(), parent.is_empty());
    let about = command.get_long_about().or(command.get_about()).unwrap();
    let level = "#".repeat(name.split(' ').count().max(2));
    *page += &format!(
        "\n{level} {name}\n\n{}.\n",
        cell(about).trim_end_matches('.')
    );
    let children = command.get_subcommands();
    let children =
        Vec::from_iter(children.filter(|it| !it.is_hide_set() && it.get_name() != "help"));
    let link = |child: &&clap::Command| {
        let own = child.get_name();
        format!("[`{own}`](#{}-{own})", name.replace(' ', "-"))
    };
    if !children.is_empty() {
        let links = Vec::from_iter(children.iter().map(link));
        *page += &format!("\nCommands: {}.\n", links.join(", "));
    }
    let is_own = |arg: &&Arg| {
        !arg.is_hide_set() && arg.get_id() != "help" && (is_top || !arg.is_global_set())
    };
    let rows = String::from_iter(command.get_arguments().filter(is_own).map(option_row));
    if !rows.is_empty() {
        let kind = if is_top {
            "Option of every command"
        } else {
            "Argument or option"
        };
        *page += &format!("\n| {kind} | Meaning |\n|---|---|\n{rows}");
    }
    for child in children {
        describe(child, name, page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let (mut command, mut page) = (Cli::command(), COMMANDS.to_owned());
    command.build();
    describe(&command, "", &mut page);
    assert_current("commands.md", &page);
}

/// Each key with its default and its meaning.
type Keys = Vec<(String, Value, &'static str)>;

fn keys(defaults: impl Serialize, meanings: &[&'static str]) -> Keys {
    let Value::Object(defaults) = serde_json::json!(defaults) else {
        panic!("the settings are no table")
    };
    let keys = defaults.into_iter().zip(meanings);
    keys.map(|((key, value), meaning)| (key, value, *meaning))
        .collect()
}

macro_rules! keys {
    ($table:ty) => {
        keys(<$table>::default(), <$table>::MEANINGS)
    };
}

fn table(keys: &Keys) -> String {
    let row = |(key, default, meaning): &(String, Value, &str)| {
        assert!(!meaning.is_empty(), "`{key}` has no comment");
        let default = match default.to_string() {
            none if ["null", "[]", "{}", "\"\""].contains(&none.as_str()) => String::new(),
            _ if key.ends_with("_bytes") => {
                format!("`{default}` ({} MiB)", default.as_u64().unwrap() >> 20)
            }
            written => format!("`{written}`"),
        };
        format!("| `{key}` | {default} | {} |\n", cell(meaning))
    };
    let rows = String::from_iter(keys.iter().map(row));
    format!("\n| Key | Default | Meaning |\n|---|---|---|\n{rows}")
}

/// The page that describes the settings of a bundled plugin's adapter type.
fn page_of(plugin: &str, kind: &str) -> &'static str {
    match (plugin, kind) {
        ("anthropic" | "openai", _) => "models.md",
        ("cli-agents", _) => "cli-agents.md",
        ("curators", _) => "curators.md",
        ("mcp", _) => "mcp-servers.md",
        ("remote", _) => "remote-sources.md",
        ("wiki", "wiki-tools") => "wiki-tools.md",
        ("wiki", _) => "wikis.md",
        _ => panic!("no page describes `{plugin}`"),
    }
}

fn adapter_types() -> String {
    let mut text = String::from(
        "\n## Adapter types\n\nEach link leads to the meanings and defaults. The [`embeddings` plugin](semantic-search.md) is installed apart.\n\n| Type | What it is | Its `settings` |\n|---|---|---|\n",
    );
    for plugin in crate::host::bundled() {
        for adapter in &plugin.manifest().adapters {
            let page = page_of(&plugin.manifest().name, &adapter.name);
            let schema = serde_json::json!(adapter.settings_schema);
            let keys = schema["properties"].as_object().into_iter().flatten();
            let keys = Vec::from_iter(keys.map(|(key, _)| format!("`{key}`")));
            let (name, about) = (&adapter.name, cell(&adapter.description));
            text += &format!("| [`{name}`]({page}) | {about} | {} |\n", keys.join(", "));
        }
    }
    text
}

#[test]
fn the_settings_reference_is_current() {
    let (tables, plain): (Keys, Keys) =
        keys!(Settings).into_iter().partition(|it| it.1.is_object());
    let mut page = format!("{SETTINGS}\n## At the top\n{}", table(&plain));
    let mut add = |name: &str, about: &str, keys: Keys| {
        page += &format!("\n## `[{name}]`\n\n{}\n{}", cell(about), table(&keys));
    };
    add(
        "server",
        "The [HTTP server](server.md).",
        keys!(ServerSettings),
    );
    let about = "A separate port for [health checks and metrics](operations.md).";
    add("operations", about, keys!(OperationsSettings));
    for (name, defaults, about) in tables {
        let (ending, keys) = match name.as_str() {
            "adapters" => (".NAME", keys!(AdapterSettings)),
            "plugins" => (".NAME", keys!(PluginSettings)),
            "agents" => ("", keys!(AgentSettings)),
            "ask" => ("", keys!(AskSettings)),
            "limits" => ("", keys!(Limits)),
            "routing" => ("", keys!(RoutingSettings)),
            "sandbox" => ("", keys(defaults, SANDBOX_MEANINGS)),
            "sessions" => ("", keys!(SessionSettings)),
            "sources" => ("", keys!(SourceSettings)),
            "store" => ("", keys!(StoreSettings)),
            "usage" => ("", keys!(UsageSettings)),
            other => panic!("add the table `{other}` here"),
        };
        add(&format!("{name}{ending}"), about, keys);
    }
    assert_current("settings.md", &(page + &adapter_types()));
}
