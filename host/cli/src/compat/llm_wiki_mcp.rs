//! `llm-wiki-mcp`: one wiki's tools, on stdio or over HTTP, set up by flags and `LLM_WIKI_*` variables.

use std::ffi::OsString;
use std::path::{Component, Path};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use clap::Parser;
use pontoon_server::App;
use serde_json::{Value, json};

use super::WIKI_TOOLS;
use crate::args::Common;
use crate::commands::{self, mcp, wiki};
use crate::config::{Layer, Loader, wikis};
use crate::lifecycle::{self, Lifecycle, Port};
use crate::terminal;

const PREFIX: &str = "LLM_WIKI_";
const ORIGIN: &str = "llm-wiki-mcp's defaults";

/// Pontoon, standing in for llm-wiki-mcp. It serves MCP on standard input and output.
#[derive(Parser)]
#[command(name = "llm-wiki-mcp", version)]
struct Cli {
    /// The wiki's folder [default: LLM_WIKI_ROOT, else the current folder]
    #[arg(long, value_name = "PATH")]
    wiki: Option<String>,
    /// Its folder of source documents [default: LLM_WIKI_RAW_DIR, else raw]
    #[arg(long, value_name = "DIR")]
    raw_dir: Option<String>,
    /// Show what was found in the wiki, and exit
    #[arg(long, group = "mode")]
    info: bool,
    /// Validate the wiki, and exit with 1 if it has errors
    #[arg(long, group = "mode")]
    validate: bool,
    /// With --validate, fail on warnings too
    #[arg(long, requires = "validate")]
    strict: bool,
    /// With --validate, show nothing milder than this
    #[arg(long, default_value = "note", value_parser = wiki::validate::LEVELS)]
    level: String,
    /// Serve /mcp over HTTP, to clients that send LLM_WIKI_TOKEN
    #[arg(long, group = "mode")]
    http: bool,
    /// The address to listen on [default: LLM_WIKI_HOST, else 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port to listen on; 0 picks a free one [default: LLM_WIKI_PORT, else 8848]
    #[arg(long)]
    port: Option<u16>,
}

pub fn main(line: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let cli = crate::args::parse::<Cli>(line);
    commands::block_on(!cli.info && !cli.validate, async {
        if cli.info {
            wiki::run_on(cli.settings()?, wiki::Command::Info, false).await
        } else if cli.validate {
            let args = wiki::validate::Args {
                path: None,
                strict: cli.strict,
                level: cli.level.clone(),
                mute: Vec::new(),
                limit: None,
            };
            wiki::run_on(cli.settings()?, wiki::Command::Validate(args), false).await
        } else if cli.http {
            cli.serve().await
        } else {
            mcp::run(|| cli.settings(), mcp::Args::default()).await
        }
    })
}

impl Cli {
    fn settings(&self) -> anyhow::Result<Loader> {
        let root = flag_or_variable(&self.wiki, "ROOT")?.unwrap_or(".".into());
        let (name, folder) = match wikis::parse(&root) {
            Err(error) if self.wiki.is_none() => return Err(error.context(format!("{PREFIX}ROOT"))),
            parsed => parsed?,
        };
        let mut loader = commands::settings(&Common {
            wiki: vec![root],
            ..super::common()
        })?;

        // Each wiki has a server of its own, so those in pontoon.toml are not this one's.
        wiki::keep_chosen(&mut loader)?;
        crate::config::vendors::leave_agents_out(&mut loader, ORIGIN);
        // Its clients expect the tools that it has, and each other one costs them context.
        let sets = json!({"sets": ["read", "browse", "validate", "ask"], "index_map": false});
        loader.set(Layer::Fallback, WIKI_TOOLS, sets, ORIGIN);
        // Its validation asks these of every page, whatever the wiki usually has.
        let style = json!({"required": ["type", "title", "description", "tags"]});
        let adapter = json!({&name: {"settings": {"style": style}}});
        loader.set(Layer::Fallback, "adapters", adapter, ORIGIN);

        if let Some(raw) = flag_or_variable(&self.raw_dir, "RAW_DIR")? {
            let (layer, origin) = if self.raw_dir.is_some() {
                (Layer::Flags, "--raw-dir")
            } else {
                (Layer::Compat, "LLM_WIKI_RAW_DIR")
            };
            let raw = inside(&folder, &raw).context(origin)?;
            loader.set(
                layer,
                "adapters",
                json!({name: {"settings": {"raw_dir": raw}}}),
                origin,
            );
        }
        let mut set = |name: &str, value: Option<Value>| {
            if let Some(value) = value {
                let key = format!("{WIKI_TOOLS}.{}", name.to_lowercase());
                loader.set(Layer::Compat, &key, value, &format!("{PREFIX}{name}"));
            }
        };
        set("OVERVIEW_FILE", variable("OVERVIEW_FILE")?.map(Value::from));
        set(
            "SCHEMA_FILES",
            variable("SCHEMA_FILES")?.map(|text| list(&text).into()),
        );
        for name in ["LIST_MAX_DESCRIBED", "LOG_MAX_ENTRIES", "DESCRIPTION_MAX"] {
            set(name, number::<u32>(name)?.map(Value::from));
        }
        if self.http {
            self.set_server(&mut loader)?;
        }
        Ok(loader)
    }

    fn set_server(&self, loader: &mut Loader) -> anyhow::Result<()> {
        let Some(token) = variable("TOKEN")? else {
            bail!("--http needs a token for clients to send; set {PREFIX}TOKEN")
        };
        let host = flag_or_variable(&self.host, "HOST")?;
        let port = self
            .port
            .map_or_else(|| number("PORT"), |flag| Ok(Some(flag)))?;
        // What pontoon.toml grants is meant for `pontoon serve`, whose token is another.
        let server = json!({
            "token": token,
            "host": host.unwrap_or("127.0.0.1".into()),
            "port": port.unwrap_or(8848),
            "write": false,
            "agents": false,
            "drafts": false,
        });
        loader.set(Layer::Compat, "server", server, "--http");
        Ok(())
    }

    async fn serve(&self) -> anyhow::Result<ExitCode> {
        let loader = self.settings()?;
        let config = loader.load()?;
        let hosts = variable("ALLOWED_HOSTS")?
            .map(|text| list(&text))
            .unwrap_or_default();
        let lifecycle = Lifecycle::new()?;
        let port = Port::bind(&config.server).await?;
        let serve = async |lifecycle: Lifecycle, app: App| {
            let (address, listener) = (port.address()?, port.listen()?);
            app.listening_on(address);
            terminal::line(json!({"event": "ready", "url": app.url(), "port": address.port()}));
            tracing::info!("serving MCP at {}/mcp", app.url());
            let serving = pontoon_server::serve_mcp(app.clone(), listener, hosts);
            let reload = async || lifecycle::apply(&app, &config, self.settings()?.load()?).await;
            lifecycle.run(&app, serving, reload).await
        };
        lifecycle.host(&loader, &config, serve).await
    }
}

/// The flag's value, else the variable's.
fn flag_or_variable(flag: &Option<String>, name: &str) -> anyhow::Result<Option<String>> {
    flag.clone()
        .map_or_else(|| variable(name), |flag| Ok(Some(flag)))
}

/// A blank one counts as unset.
fn variable(name: &str) -> anyhow::Result<Option<String>> {
    let Some(text) = std::env::var_os(format!("{PREFIX}{name}")) else {
        return Ok(None);
    };
    let text = text
        .to_str()
        .with_context(|| format!("{PREFIX}{name} is not valid UTF-8"))?
        .trim();
    Ok((!text.is_empty()).then(|| text.into()))
}

fn number<T: std::str::FromStr>(name: &str) -> anyhow::Result<Option<T>> {
    let parse = |text: String| {
        text.parse().ok().with_context(|| {
            format!("{PREFIX}{name} must be a whole number in range, not `{text}`")
        })
    };
    variable(name)?.map(parse).transpose()
}

fn list(text: &str) -> Vec<String> {
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
        .map(String::from)
        .collect()
}

/// `path` as a name within the wiki's folder.
fn inside(folder: &Path, path: &str) -> anyhow::Result<String> {
    let real = Some(Path::new(path))
        .filter(|path| path.is_absolute())
        .and_then(|path| path.canonicalize().ok());
    let name = real
        .as_deref()
        .and_then(|real| real.strip_prefix(folder).ok())
        .unwrap_or(Path::new(path));
    ensure!(
        name.components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
        "{path} is outside the wiki; give --wiki the folder that holds both it and the pages"
    );
    Ok(name.to_string_lossy().into_owned())
}
