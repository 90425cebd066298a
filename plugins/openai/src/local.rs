//! What llama.cpp and Ollama tell only on routes of their own.

use pontoon_plugin_api::http::{Complaint, Request, Response, briefly, fetch};
use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::chat;
use crate::models::{Facts, is_same};
use crate::server::Server;

#[derive(Deserialize)]
struct Running {
    models: Vec<Loaded>,
}

#[derive(Deserialize)]
struct Loaded {
    #[serde(default)]
    name: String,
    #[serde(default)]
    model: String,
    context_length: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Shown {
    capabilities: Option<Vec<String>>,
    /// One to a line, as `num_ctx 4096`.
    parameters: String,
}

/// None for a server that is neither.
pub async fn facts(server: &Server, model: &str, may_load: bool) -> Option<Facts> {
    let (properties, running) = pontoon_plugin_api::tokio::join!(
        briefly(llama_cpp_properties(server)),
        briefly(ollama_running(server)),
    );
    match running {
        Ok(running) => Some(ollama(server, model, running, may_load).await),
        _ => llama_cpp(&properties.ok()?),
    }
}

/// Unlike its list of models, this needs the key.
pub async fn llama_cpp_properties(server: &Server) -> Result<Value> {
    fetch(server.get(&server.root, &["props"])).await
}

fn llama_cpp(properties: &Value) -> Option<Facts> {
    let size = properties
        .pointer("/default_generation_settings/n_ctx")?
        .as_u64()?;
    let flag = |field| properties.pointer(field)?.as_bool();
    Some(Facts {
        context_tokens: size.try_into().ok().filter(|it| *it > 0),
        // Without this in its template, it drops the tools and reports no error.
        tools: flag("/chat_template_caps/supports_tool_calls"),
        vision: flag("/modalities/vision"),
        is_ollama: false,
        is_llama_cpp: true,
    })
}

async fn ollama_running(server: &Server) -> Result<Running> {
    fetch(server.get(&server.root, &["api", "ps"])).await
}

async fn ollama(server: &Server, model: &str, running: Running, may_load: bool) -> Facts {
    let named = json!({ "model": model, "stream": false });
    let shown = fetch::<Shown>(server.post(&server.root, &["api", "show"], &named)).await;
    let Shown {
        capabilities,
        parameters,
    } = shown.unwrap_or_default();
    let size_in = |running: Running| {
        let mut loaded = running.models.into_iter();
        loaded
            .find(|it| is_same(&it.name, model) || is_same(&it.model, model))?
            .context_length
    };
    let own_size = |line: &str| line.strip_prefix("num_ctx")?.trim().parse().ok();
    let mut context_tokens = parameters.lines().find_map(own_size).or(size_in(running));
    if context_tokens.is_none() && may_load {
        // Ollama settles the size when it loads the model, which a request with no prompt makes it do.
        let _ = fetch::<Value>(server.post(&server.root, &["api", "generate"], &named)).await;
        context_tokens = ollama_running(server).await.ok().and_then(size_in);
    }
    let has = |name: &str| Some(capabilities.as_ref()?.iter().any(|it| it == name));
    Facts {
        context_tokens: context_tokens.filter(|it| *it > 0),
        tools: has("tools"),
        vision: has("vision"),
        is_ollama: true,
        is_llama_cpp: false,
    }
}

/// Ollama's chat completions drop what does not fit, and say nothing. Its own route can refuse
/// instead, and keeps what it has read for the request that follows.
pub async fn require_fit_in_ollama(
    server: &Server,
    model: &str,
    request: &Completion,
    size: u32,
) -> Result<()> {
    if request.most_tokens() < size as usize {
        return Ok(());
    }
    let call =
        |call: &ToolCall| json!({ "function": { "name": call.name, "arguments": call.arguments } });
    let turn = |message: &Message| {
        let calls: Vec<_> = message.tool_calls.iter().map(call).collect();
        json!({ "role": message.role, "content": message.text, "tool_calls": calls })
    };
    let body = json!({
        "model": model,
        "messages": request.messages.iter().map(turn).collect::<Value>(),
        "tools": request.tools.iter().map(chat::tool).collect::<Value>(),
        "stream": false,
        "truncate": false,
        "options": { "num_predict": 1 },
    });
    let response = server
        .post(&server.root, &["api", "chat"], &body)
        .exchange()
        .await?;
    match Complaint::check(response)
        .await
        .map_err(|it| it.explain(request, &[]))
    {
        Err(mut error) if error.kind == ErrorKind::ContextLength => {
            error.context_tokens = Some(size);
            Err(error.hint("send less, or raise OLLAMA_CONTEXT_LENGTH"))
        }
        _ => Ok(()),
    }
}

#[derive(Deserialize)]
struct Vectors {
    embeddings: Vec<Vec<f32>>,
    #[serde(default)]
    prompt_eval_count: u64,
}

pub async fn is_ollama(server: &Server) -> Result<bool> {
    match briefly(ollama_running(server)).await {
        Err(error) if error.is_unreachable() => Err(error),
        running => Ok(running.is_ok()),
    }
}

/// Ollama cuts texts to embed in silence too, except on its own route.
pub fn embedding_in_ollama<'a>(server: &'a Server, model: &str, request: &Embed) -> Request<'a> {
    let body = json!({ "model": model, "input": request.texts, "dimensions": request.dimensions, "truncate": false });
    server.post(&server.root, &["api", "embed"], &body)
}

pub async fn embedded_by_ollama(response: Response) -> Result<Embedded> {
    let Vectors {
        embeddings,
        prompt_eval_count,
    } = response.json().await?;
    Ok(Embedded::new(embeddings).usage(Usage::new().input_tokens(prompt_eval_count)))
}
