use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Context as _;
use pontoon_plugin_api::{Context, Object, ToolCall};
use pontoon_server::App;
use serde_json::json;

use crate::config::Loader;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The tool's name. Without one, the tools are listed
    tool: Option<String>,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub async fn run(loader: &Loader, args: Args, json: bool) -> anyhow::Result<ExitCode> {
    let text = match args.arguments.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())?,
        _ => args.arguments,
    };
    let arguments: Object = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .context("the arguments must be a JSON object, such as '{\"query\": \"fog\"}'")?;
    let config = loader.load()?;
    host::with_engine(loader, &config, async |engine| {
        let app = App::new(engine.clone(), config.server.clone())?;
        let cx = engine.context(&host::owner("cli", true));
        match args.tool {
            Some(tool) => call(&app, &cx, ToolCall::new(tool).arguments(arguments), json).await,
            None => list(&app, &cx, json).await,
        }
    })
    .await
}

async fn call(app: &App, cx: &Context, call: ToolCall, json: bool) -> anyhow::Result<ExitCode> {
    let output =
        terminal::with_progress(&app.engine, pontoon_server::call_tool(app, cx, call)).await?;
    match output.data {
        Some(data) if json => terminal::json(&data)?,
        _ if output.is_error => terminal::error(&output.text),
        None if json => terminal::json(&json!({"text": output.text}))?,
        _ if std::io::stdout().is_terminal() => {
            terminal::line(terminal::harmless(output.text.trim_end()));
        }
        _ => terminal::line(output.text.strip_suffix('\n').unwrap_or(&output.text)),
    }
    Ok(terminal::exit_code(!output.is_error))
}

async fn list(app: &App, cx: &Context, json: bool) -> anyhow::Result<ExitCode> {
    let tools = pontoon_server::list_tools(app, cx).await;
    if json {
        terminal::json(&json!({"tools": tools}))?;
    } else {
        let rows = tools.iter().map(|tool| {
            let first = tool
                .description
                .split_inclusive(". ")
                .next()
                .and_then(|it| it.lines().next());
            [tool.name.as_str(), first.unwrap_or_default()]
                .map(|text| terminal::harmless(text).into_owned())
        });
        terminal::table(["tool", "does"], rows);
    }
    Ok(ExitCode::SUCCESS)
}
