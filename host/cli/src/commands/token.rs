use std::process::ExitCode;

use anyhow::bail;
use pontoon_engine::Engine;
use pontoon_engine::tokens::{Grant, Rate, Scope, Token};
use pontoon_engine::usage::Budget;
use pontoon_server::ServerSettings;
use serde_json::json;

use super::moment;
use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and show it this once. From then on, HTTP clients need one
    Add(Add),
    /// List the tokens and what each allows
    List,
    /// Revoke a token, in running hosts too
    Revoke {
        /// The token's name
        name: String,
    },
}

#[derive(clap::Args)]
pub struct Add {
    /// Whose it is
    name: String,
    /// What it may do: ask, agents, write, inline-sources, admin
    #[arg(
        long = "scope",
        value_name = "SCOPE,...",
        value_delimiter = ',',
        default_value = "ask"
    )]
    scopes: Vec<Scope>,
    /// Limit it to these sources [default: all]
    #[arg(long = "source", value_name = "NAME,...", value_delimiter = ',')]
    sources: Option<Vec<String>>,
    /// Limit it to these agents [default: all; with --source, only those that keep to it]
    #[arg(long = "agent", value_name = "NAME,...", value_delimiter = ',')]
    agents: Option<Vec<String>>,
    /// Limit it to the tools that match, as in 'wiki_*' or 'files/*'; repeatable [default: all]
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Keep the tools that match from it; repeatable
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
    /// The most requests per second, minute, hour or day
    #[arg(long, value_name = "N/UNIT", default_value = "600/minute")]
    rate: Rate,
    /// Do not limit its requests
    #[arg(long, conflicts_with = "rate")]
    no_rate: bool,
    /// When it stops working, as in 30d or 2027-01-31 [default: never]
    #[arg(long, value_name = "WHEN", value_parser = moment::future)]
    expires: Option<i64>,
    /// The most tokens or US dollars in a day or month, as in 500000/day or 20usd/month; repeatable
    #[arg(long = "budget", value_name = "N/PERIOD")]
    budgets: Vec<Budget>,
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    let config = host::without_adapters(loader)?;
    let work = async |engine: &Engine| match command {
        Command::Add(args) => add(engine, &config.server, args, json).await,
        Command::List => list(engine, json).await,
        Command::Revoke { name } => revoke(engine, &name, json).await,
    };
    let outcome = host::with_engine(loader, &config, work).await;
    Ok(terminal::conclude(outcome))
}

async fn add(
    engine: &Engine,
    server: &ServerSettings,
    args: Add,
    json: bool,
) -> anyhow::Result<()> {
    let grant = Grant {
        scopes: args.scopes.into_iter().collect(),
        sources: args.sources,
        agents: args.agents,
        rate: (!args.no_rate).then_some(args.rate),
        expires_ms: args.expires,
        budgets: args.budgets,
        allow: args.allow,
        deny: args.deny,
    };
    let is_first = !engine.has_had_tokens().await?;
    let (token, secret) = engine.add_token(&args.name, grant).await?;
    if json {
        let mut made = json!(token);
        made["token"] = secret.into();
        terminal::json(&made)?;
    } else {
        terminal::line(secret);
    }
    if !terminal::is_output_whole() {
        engine.withdraw_token(&token).await?;
        bail!("the token could not be shown, so it was not made");
    }
    if !json {
        terminal::note(format_args!(
            "Made the token `{}`. Copy it now: it is not shown again.",
            token.name
        ));
    }
    // Asking again also notes the answer beside the store.
    if engine.has_had_tokens().await? && is_first && server.depends_on_named_tokens() {
        terminal::note("From now on, every client over HTTP needs a token.");
    }
    warn_of_settings(&token.grant, server);
    Ok(())
}

/// Only warnings, since the host may be started with flags and variables that are not seen here.
fn warn_of_settings(grant: &Grant, server: &ServerSettings) {
    if !server.demands_token(true) {
        terminal::warning(
            "`server.require_token = false` lets in clients without a token, whom no scope limits",
        );
    }
    if grant.budgets.iter().all(|it| it.is_usd()) && !grant.budgets.is_empty() {
        terminal::note(
            "A budget in dollars counts only adapters that have a `price` or report a cost.",
        );
    }
    if grant.has(Scope::Write) && !server.write {
        terminal::warning(
            "it can change things only on a host with --write or `server.write = true`",
        );
    }
    if grant.has(Scope::Agents) && !server.agents {
        terminal::warning("it can run agents only on a host with `server.agents = true`");
    }
}

async fn list(engine: &Engine, json: bool) -> anyhow::Result<()> {
    let tokens = engine.tokens().await?;
    if json {
        return terminal::json(&json!({"tokens": tokens}));
    }
    let headings = [
        "name", "scopes", "sources", "agents", "tools", "rate", "budget", "expires", "made",
    ];
    terminal::table(headings, tokens.iter().map(row));
    Ok(())
}

fn row(token: &Token) -> [String; 9] {
    let grant = &token.grant;
    let scopes: Vec<_> = grant.scopes.iter().map(|scope| scope.name()).collect();
    let names = |scope, only: &Option<Vec<String>>, usual: &str| match only {
        _ if !grant.has(scope) => "none".into(),
        Some(names) => terminal::harmless(&names.join(",")).into_owned(),
        None => usual.to_owned(),
    };
    let budgets: Vec<_> = grant.budgets.iter().map(Budget::to_string).collect();
    let denied = grant.deny.iter().map(|glob| format!("!{glob}"));
    let globs: Vec<_> = grant.allow.iter().cloned().chain(denied).collect();
    let usual_agents = if grant.sources.is_some() {
        "tools-only"
    } else {
        "all"
    };
    [
        token.name.clone(),
        scopes.join(","),
        names(Scope::Ask, &grant.sources, "all"),
        names(Scope::Agents, &grant.agents, usual_agents),
        names(Scope::Ask, &Some(globs).filter(|it| !it.is_empty()), "all"),
        grant.rate.map_or("no limit".into(), String::from),
        if budgets.is_empty() {
            "no limit".into()
        } else {
            budgets.join(", ")
        },
        match grant.expires_ms {
            _ if grant.has_expired() => "expired".into(),
            at => at.map_or("never".into(), super::session::time),
        },
        super::session::time(token.created_ms),
    ]
}

async fn revoke(engine: &Engine, name: &str, json: bool) -> anyhow::Result<()> {
    engine.revoke_token(name).await?;
    if json {
        return terminal::json(&json!({"revoked": name}));
    }
    terminal::note(format_args!("Revoked the token `{name}`"));
    Ok(())
}
