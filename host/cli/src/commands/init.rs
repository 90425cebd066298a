//! `pontoon init`: a first settings file, from what this machine has.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use pontoon_engine::Engine;
use pontoon_engine::settings::AdapterSettings;
use serde_json::json;

use super::wiki::select;
use crate::args::Common;
use crate::config::{Config, Loader, vendors};
use crate::private_file::PrivateFile;
use crate::{host, terminal};

/// A folder with one of these is a wiki, and not just somewhere with a README.
const SIGNS: [&str; 6] = [
    "index.md",
    "wiki/index.md",
    ".obsidian",
    "logseq",
    "dendron.yml",
    ".foam",
];

const MODELS: [&str; 2] = ["openai", "anthropic"];

#[derive(clap::Args)]
pub struct Args {
    /// Print the file instead of writing it
    #[arg(long)]
    print: bool,
}

pub async fn run(common: &Common, args: Args) -> anyhow::Result<ExitCode> {
    let wiki = if common.wiki.is_empty() {
        find_wikis()
    } else {
        common.wiki.clone()
    };
    let mut loader = Loader::without_file(&Common {
        wiki,
        ..common.clone()
    })?;
    vendors::apply(&mut loader);
    let config = loader.load()?;
    let text = compose(&config, &find_agents(&loader, &config).await)?;
    if args.print {
        terminal::print(text);
        return Ok(ExitCode::SUCCESS);
    }
    let file = &loader.file;
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        // Sooner or later someone pastes a key into it.
        let private = PrivateFile::new(file)?;
        private.as_file().write_all(text.as_bytes())?;
        private.create()
    };
    match write() {
        Err(_) if file.exists() => {
            bail!(
                "{} exists, and was left as it is; `pontoon init --print` shows what a new one would hold",
                file.display()
            )
        }
        written => written.with_context(|| format!("{} cannot be written", file.display()))?,
    }
    if common.json {
        terminal::json(&json!({"file": file}))?;
    } else {
        terminal::line(format_args!(
            "Wrote {}. `pontoon doctor` checks it.",
            file.display()
        ));
    }
    for (name, _) in config
        .engine
        .adapters
        .iter()
        .filter(|(_, it)| is_of(it, &MODELS))
    {
        terminal::note(format_args!(
            "Questions and the passages for them will go to the model `{name}`. Delete its table to keep them here."
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn is_of(adapter: &AdapterSettings, types: &[&str]) -> bool {
    let own = adapter.type_name.as_deref();
    own.is_some_and(|own| types.contains(&own))
}

/// As `--wiki` flags: the wikis under `WIKIS_ROOT`, and the current folder if it is another.
fn find_wikis() -> Vec<String> {
    let siblings = select::siblings();
    let is_listed = |here: &PathBuf| {
        siblings
            .iter()
            .any(|(_, path)| path.canonicalize().is_ok_and(|path| here.starts_with(path)))
    };
    let here = std::env::current_dir()
        .ok()
        .filter(|here| !is_listed(here) && SIGNS.iter().any(|sign| here.join(sign).exists()));
    let flags = siblings
        .iter()
        .map(|(name, path)| format!("{name}={}", path.display()));
    flags.chain(here.map(|_| ".".into())).collect()
}

async fn find_agents(loader: &Loader, config: &Config) -> Vec<String> {
    let mut config = config.clone();
    config.engine.adapters.clear();
    let cx = |engine: &Engine| engine.context(&host::owner("cli", false));
    let agents = host::with_engine(loader, &config, async |it| it.agents(&cx(it)).await).await;
    agents.into_iter().map(|agent| agent.name).collect()
}

fn compose(config: &Config, agents: &[String]) -> anyhow::Result<String> {
    let found = |kinds: &[&str], example: &str| {
        let adapters = config.engine.adapters.iter();
        let of_kind = adapters.filter(|(_, it)| is_of(it, kinds));
        let tables = of_kind
            .map(|(name, adapter)| table(name, adapter))
            .collect::<anyhow::Result<Vec<_>>>()?;
        anyhow::Ok(if tables.is_empty() {
            example.to_owned()
        } else {
            tables.join("\n\n")
        })
    };
    Ok(format!(
        include_str!("../../templates/pontoon.toml.in"),
        wikis = found(
            &["wiki"],
            "# [adapters.notes]\n# type = \"wiki\"\n# settings = { path = \"/path/to/notes\" }"
        )?,
        model = found(
            &MODELS,
            "# [adapters.ollama]\n# type = \"openai\"\n# settings = { base_url = \"http://127.0.0.1:11434/v1\", model = \"llama3.2\" }",
        )?,
        search = found(
            &["web-search"],
            "# [adapters.web]\n# type = \"web-search\"\n# settings = { provider = \"tavily\", api_key = { env = \"TAVILY_API_KEY\" } }",
        )?,
        agents = if agents.is_empty() {
            "none".into()
        } else {
            agents.join(", ")
        },
    ))
}

fn table(name: &str, adapter: &AdapterSettings) -> anyhow::Result<String> {
    let mut settings = adapter.settings.clone();
    // An address may carry a password or a key, so such a one stays in its variable.
    if let Some(url) = settings
        .get_mut("base_url")
        .filter(|url| url.as_str().is_some_and(|url| url.contains(['@', '?'])))
    {
        *url = json!({"env": format!("{}_BASE_URL", name.trim_end_matches("-key").to_uppercase())});
    }
    let is_bare = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let key = if is_bare {
        name.into()
    } else {
        json!(name).to_string()
    };
    Ok(format!(
        "[adapters.{key}]\ntype = {}\nsettings = {}",
        json!(adapter.type_name),
        toml::Value::try_from(settings)?
    ))
}
