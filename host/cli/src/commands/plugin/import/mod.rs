//! Makes a plugin folder of each MCP server in another client's settings.

mod clients;
mod manifest;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::plugins::MANIFEST_FILE;
use serde::Serialize;
use serde_json::json;

use self::clients::{Client, Entry};
use super::install::create_private;
use super::staging::Staging;
use crate::config::Loader;
use crate::private_file::PrivateFile;
use crate::{host, terminal};

#[derive(Serialize)]
struct Outcome {
    server: String,
    /// `imported`, `disabled`, `present` or `skipped`.
    result: &'static str,
    detail: String,
}

pub fn run(loader: &Loader, file: &Path, json: bool) -> anyhow::Result<ExitCode> {
    let (client, entries) = clients::read(file)?;
    if entries.is_empty() {
        bail!(
            "{} lists no MCP servers under `mcpServers`, `servers` or `mcp_servers`",
            file.display()
        );
    }
    let (folder, port) = (loader.install_folder(), loader.load()?.server.port);
    let (mut outcomes, mut passed, mut own_args) = (Vec::new(), BTreeMap::new(), None);
    for entry in entries {
        let (result, detail) = if entry.is_pontoon(port) {
            own_args = own_args.or(entry.pontoon_args());
            // The values may be keys, so they are not printed.
            let names = entry.fields["env"]
                .as_object()
                .into_iter()
                .flat_map(|it| it.keys());
            match names.cloned().collect::<Vec<_>>().join(", ").as_str() {
                "" => ("skipped", "it is Pontoon itself".into()),
                names => (
                    "skipped",
                    format!("it is Pontoon itself; copy its `env` ({names}) to the new entry"),
                ),
            }
        } else {
            match manifest::translate(client, &entry) {
                Ok(manifest) => {
                    passed.extend(manifest.passed.into_iter().filter(|_| entry.is_enabled));
                    let (result, name) = place(&folder, &entry, &manifest.text)?;
                    (
                        result,
                        [name]
                            .into_iter()
                            .chain(manifest.notes)
                            .collect::<Vec<_>>()
                            .join("; "),
                    )
                }
                Err(reason) => ("skipped", format!("{reason}; keep its entry")),
            }
        };
        outcomes.push(Outcome {
            server: entry.name,
            result,
            detail,
        });
    }
    let args = own_args.unwrap_or_else(|| args_for(loader));
    let replacement = replacement(client, &args, &passed)?;
    if json {
        terminal::json(&json!({"folder": folder, "servers": outcomes, "entry": replacement}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |it: &Outcome| {
        [&it.server, it.result, &it.detail].map(|text| terminal::harmless(text).into_owned())
    };
    terminal::table(["server", "result", "detail"], outcomes.iter().map(row));
    terminal::line(format_args!(
        "\nThe plugins are in {}. In {}, replace their entries with this one:\n\n{}",
        folder.display(),
        file.display(),
        terminal::harmless(&replacement)
    ));
    Ok(ExitCode::SUCCESS)
}

/// Writes the folder under the first name that is free, unless one has this manifest already.
fn place(plugins: &Path, entry: &Entry, manifest: &str) -> anyhow::Result<(&'static str, String)> {
    create_private(plugins).with_context(|| format!("{} cannot be made", plugins.display()))?;
    let plain = entry
        .name
        .replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let mut stem: String = plain.trim_matches(['-', '_']).chars().take(48).collect();
    // A folder would take the place of a bundled plugin, or be confused with one of its types.
    let bundled = host::bundled();
    let mut taken = bundled.iter().flat_map(|it| {
        it.manifest()
            .adapters
            .iter()
            .map(|it| &it.name)
            .chain([&it.manifest().name])
    });
    if stem.is_empty() || taken.any(|it| *it == stem) {
        stem = format!("{stem}-server").trim_start_matches('-').into();
    }
    let (result, ending) = if entry.is_enabled {
        ("imported", "")
    } else {
        ("disabled", ".disabled")
    };
    let mut namesake = None;
    for stem in [stem.clone()]
        .into_iter()
        .chain((2..).map(|number| format!("{stem}-{number}")))
    {
        let names = [stem.clone(), format!("{stem}.disabled")];
        let is_same = |name: &&String| {
            fs::read_to_string(plugins.join(name).join(MANIFEST_FILE))
                .is_ok_and(|it| it == manifest)
        };
        if let Some(name) = names.iter().find(is_same) {
            return Ok(("present", name.clone()));
        }
        let mut rivals = fs::read_dir(plugins)?.flatten().map(|it| it.path());
        if rivals.any(|it| it.file_stem().is_some_and(|it| *it == *stem)) {
            namesake = Some(stem);
            continue;
        }
        let (staging, name) = (Staging::new(plugins)?, stem + ending);
        let staged = staging.path().join(&name);
        create_private(&staged)?;
        let file = PrivateFile::new(&staged.join(MANIFEST_FILE))?;
        file.as_file().write_all(manifest.as_bytes())?;
        file.create()?;
        staging.place(name.as_ref())?;
        return Ok((
            result,
            match namesake {
                Some(other) => {
                    format!("{name}; if it replaces `{other}`, run `pontoon plugin remove {other}`")
                }
                None => name,
            },
        ));
    }
    bail!("no name is free for `{}`", entry.name)
}

/// The flags that make `pontoon mcp` find what was just written.
fn args_for(loader: &Loader) -> Vec<String> {
    let mut args = vec!["mcp".into()];
    if loader.file != loader.folders.config.join("pontoon.toml") {
        args.extend(["--config".into(), loader.file.display().to_string()]);
    }
    if loader.install_folder() != loader.folders.plugins() {
        args.extend([
            "--plugins".into(),
            loader.install_folder().display().to_string(),
        ]);
    }
    args
}

/// `passed` has the variables that the servers need, each as the client's settings would name it.
fn replacement(
    client: Client,
    args: &[String],
    passed: &BTreeMap<String, String>,
) -> anyhow::Result<String> {
    // A client with a window of its own seldom has the shell's PATH.
    let mut entry = json!({"command": std::env::current_exe()?, "args": args});
    match client {
        _ if passed.is_empty() => {}
        Client::Codex => entry["env_vars"] = passed.keys().cloned().collect(),
        _ => entry["env"] = json!(passed),
    }
    Ok(match client {
        Client::Codex => toml::to_string(&json!({"mcp_servers": {"pontoon": entry}}))?,
        Client::VsCode => {
            entry["type"] = "stdio".into();
            serde_json::to_string_pretty(&json!({"servers": {"pontoon": entry}}))?
        }
        Client::Other => serde_json::to_string_pretty(&json!({"mcpServers": {"pontoon": entry}}))?,
    })
}
