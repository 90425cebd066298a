//! Calls to the model: how much fits, and when to try again.

use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::tool_loop::{TokenBudget, json_tokens};

/// Seconds to wait before each further try.
const WAITS: [u64; 6] = [2, 4, 8, 16, 30, 30];
/// A model that garbles its tool calls this often will go on doing so.
const TRIES_AFTER_A_BAD_REPLY: usize = 2;
/// A longer history costs more with each turn, and models attend to it less well.
const MOST_TOKENS: usize = 48_000;
const LONGEST_REPLY: usize = 8192;

pub(crate) async fn describe(cx: &Context) -> Result<TokenBudget> {
    let info = cx.runtime_info().await.map_err(|_| {
        Error::unavailable("no model is set up").hint(
            "set OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL_NAME, or ANTHROPIC_API_KEY, or add a runtime to the settings",
        )
    })?;
    if !info.capabilities.iter().any(|it| it == "tools") {
        return Err(Error::unsupported("no runtime can call tools")
            .hint("add one that can, or set `tools = true` on one"));
    }
    let context = info
        .context_tokens
        .map_or(usize::MAX, |tokens| tokens as usize);
    Ok(TokenBudget {
        tokens: (context - (context / 4).min(LONGEST_REPLY)).min(MOST_TOKENS),
    })
}

/// Where the server does not count tokens, the reply has an estimate.
pub(super) async fn complete(cx: &Context, request: Completion) -> Result<Reply> {
    let mut waits = WAITS.into_iter().enumerate();
    let mut reply = loop {
        let error = match cx.quiet().complete(request.clone()).await {
            Ok(reply) => break reply,
            Err(error) => error,
        };
        let may_pass = |(tries, _): &(usize, u64)| match error.kind {
            ErrorKind::Unavailable | ErrorKind::RateLimited | ErrorKind::TimedOut => true,
            ErrorKind::BadReply => *tries < TRIES_AFTER_A_BAD_REPLY,
            _ => false,
        };
        let Some((_, seconds)) = waits.next().filter(may_pass) else {
            return Err(error);
        };
        let wait = Duration::from_secs(seconds)
            .saturating_add(Duration::from_millis(error.retry_after_ms.unwrap_or(0)));
        if wait >= cx.remaining() {
            return Err(error);
        }
        cx.emit(Event::progress(format!(
            "{error}. Trying again in {} s",
            wait.as_secs()
        )))
        .await;
        tokio::time::sleep(wait).await;
    };
    if reply.usage.input_tokens + reply.usage.output_tokens == 0 {
        reply.usage.input_tokens = json_tokens(&request) as u64;
        reply.usage.output_tokens = json_tokens(&(&reply.text, &reply.tool_calls)) as u64;
    }
    Ok(reply)
}
