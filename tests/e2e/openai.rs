//! `/v1`, as the official OpenAI client sees it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use support::*;

use crate::ferry::{self, FACT, QUESTION};

pub const CHAT: &str = "/v1/chat/completions";
const TOKEN: &str = "dummy-token";

async fn serve(runtime: Option<Value>) -> (Server, Home) {
    let home = Home::new();
    home.settings(&format!("[server]\ntoken = '{TOKEN}'"));
    if let Some(settings) = runtime {
        home.adapter("model", "openai", settings);
    }
    let mut server = home.serve(&["--wiki", ferry::wiki()]).await;
    server.token = Some(TOKEN.into());
    (server, home)
}

/// Runs `tests/peers/openai-client/call.mjs`.
pub async fn call(server: &Server, requests: Value) -> Value {
    let plan =
        json!({"baseURL": format!("{}/v1", server.url), "apiKey": TOKEN, "requests": requests});
    let (home, script) = (Home::new(), include_str!("../peers/openai-client/call.mjs"));
    let mut node = home.command("node");
    node.current_dir(peer("openai-client", "node_modules"));
    node.args(["--input-type=module", "--eval", script, &plan.to_string()]);
    Output::of(&mut node).await.ok().json()
}

pub fn asking(model: &str, stream: bool) -> Value {
    let messages = [json!({"role": "user", "content": QUESTION})];
    json!({"model": model, "messages": messages, "stream": stream, "stream_options": {"include_usage": true}})
}

pub fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}

pub fn choice(reply: &Value) -> &Value {
    assert!(reply["error"].is_null(), "{reply:#}");
    &reply["completion"]["choices"][0]
}

pub fn content(reply: &Value) -> &str {
    choice(reply)["message"]["content"].as_str().unwrap()
}

#[tokio::test]
async fn a_cited_answer_is_the_same_streamed_or_whole() {
    let pieces = [
        "It stops when ",
        "the post is hidden [",
        "1]",
        " [99](#citation-99), for [1,",
        " 2] hours.",
    ];
    let model = Model::start(json!([{"text": pieces, "usage": [70, 9], "repeat": true}])).await;
    let (server, _home) = serve(Some(model.settings())).await;
    let seen = call(
        &server,
        json!([asking("pontoon", true), asking("pontoon", false)]),
    )
    .await;

    assert_eq!(
        each(&seen["models"], "id"),
        ["pontoon", "pontoon-direct", "model"]
    );
    assert_eq!(seen["first"], seen["models"][0]);
    let (streamed, whole) = (&seen["replies"][0], &seen["replies"][1]);
    let expected = "It stops when the post is hidden [1], for [1, 2] hours.\n\n**Sources**\n\n- [1] Fog, `operations/fog.md`, lines ";
    assert!(content(whole).starts_with(expected), "{whole:#}");
    assert_lacks(content(whole), "[2]");
    assert_eq!(content(streamed), content(whole));
    assert!(streamed["pieces"].as_array().unwrap().len() > 2);
    for reply in [streamed, whole] {
        assert_eq!(choice(reply)["finish_reason"], "stop");
        let usage = json!({"prompt_tokens": 70, "completion_tokens": 9, "total_tokens": 79});
        assert_eq!(reply["completion"]["usage"], usage);
    }
    assert_has(&model.requests().pop().unwrap()["body"].to_string(), FACT);
}

#[tokio::test]
async fn without_a_runtime_the_answer_is_the_evidence() {
    let (server, _home) = serve(None).await;
    let seen = call(
        &server,
        json!([asking("pontoon", true), asking("pontoon-direct", true)]),
    )
    .await;
    assert_eq!(each(&seen["models"], "id"), ["pontoon"]);
    let answer = content(&seen["replies"][0]);
    assert_has(answer, FACT);
    assert_has(answer, "- [1] Fog, `operations/fog.md`");
    assert_lacks(answer, "#citation-");
    assert_has(
        seen["replies"][1]["error"]["message"].as_str().unwrap(),
        "runtime",
    );

    let raw = server
        .post(
            CHAT,
            with(asking("pontoon", true), "stream_options", Value::Null),
        )
        .await;
    assert!(raw.text.ends_with("data: [DONE]\n\n"), "{}", raw.text);
    assert_lacks(&raw.text, "total_tokens");
}

#[tokio::test]
async fn the_conversation_is_history() {
    let model = Model::saying("After fifteen minutes [1].").await;
    let (server, _home) = serve(Some(model.settings())).await;
    let parts = ["And when does it", "start again?"].map(|it| json!({"type": "text", "text": it}));
    let messages = json!([
        {"role": "system", "content": "Answer in Welsh."},
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": "When the post is hidden [1].\n\n**Sources**\n\n- [1] Old title"},
        {"role": "user", "content": parts},
    ]);
    server
        .post(CHAT, json!({"model": "pontoon", "messages": messages}))
        .await
        .ok();
    let sent = model.requests().pop().unwrap()["body"]["messages"].clone();
    assert_eq!(each(&sent, "role"), ["system", "user", "assistant", "user"]);
    let sent = each(&sent, "content");
    assert_eq!(sent[1], QUESTION);
    assert_has(sent[2], "When the post is hidden");
    assert_lacks(sent[2], "Old title");
    assert_has(sent[3], "start again?");
    assert_has(&sent.concat(), "Answer in Welsh.");
}

#[tokio::test]
async fn the_direct_model_passes_messages_and_tool_calls_through() {
    let calls = json!([{"name": "tide", "args": {"port": "Looe"}}, {"name": "tide", "args": {"port": "Par"}}]);
    let model =
        Model::start(json!([{"tool": calls, "repeat": 2}, {"text": ["At ", "six [7]."]}])).await;
    let (server, _home) = serve(Some(model.settings())).await;
    let schema = json!({"type": "object", "properties": {"port": {"type": "string"}}});
    let tools = json!([{"type": "function", "function": {"name": "tide", "description": "High tide", "parameters": schema}}]);
    let offering = |stream| with(asking("pontoon-direct", stream), "tools", tools.clone());
    let earlier = json!({"id": "call_1", "type": "function", "function": {"name": "tide", "arguments": r#"{"port":"Looe"}"#}});
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "When is high tide?"},
        {"role": "assistant", "content": null, "tool_calls": [earlier]},
        {"role": "tool", "tool_call_id": "call_1", "content": "18:00"},
    ]);
    let follow_up = with(
        with(offering(true), "messages", messages),
        "temperature",
        json!(0.5),
    );
    let seen = call(&server, json!([offering(true), offering(false), follow_up])).await;

    for reply in &seen["replies"].as_array().unwrap()[..2] {
        assert_eq!(choice(reply)["finish_reason"], "tool_calls");
        let calls = &choice(reply)["message"]["tool_calls"];
        assert_eq!(calls[0]["function"]["name"], "tide");
        let arguments = calls[1]["function"]["arguments"].as_str().unwrap();
        assert_eq!(arguments.replace(' ', ""), r#"{"port":"Par"}"#);
        assert_ne!(calls[0]["id"], calls[1]["id"]);
    }
    assert_eq!(content(&seen["replies"][2]), "At six [7].");
    let sent = model.requests().pop().unwrap()["body"].clone();
    assert_eq!(
        each(&sent["messages"], "role"),
        ["system", "user", "assistant", "tool"]
    );
    assert_eq!(sent["messages"][0]["content"], "Be brief.");
    assert_eq!(sent["messages"][2]["tool_calls"][0], earlier);
    assert_eq!(sent["messages"][3]["tool_call_id"], "call_1");
    assert_eq!(
        (&sent["tools"], &sent["temperature"]),
        (&tools, &json!(0.5))
    );
}

#[tokio::test]
async fn a_reply_that_was_cut_short_says_so() {
    let choice = json!({"message": {"content": "It stops"}, "finish_reason": "length"});
    let runtime =
        Upstream::start(move |_| std::future::ready(axum::Json(json!({"choices": [choice]}))))
            .await;
    let (server, _home) = serve(Some(json!({"base_url": runtime.url, "model": "mock"}))).await;
    for model in ["pontoon", "pontoon-direct"] {
        let reply = server.post(CHAT, asking(model, false)).await.ok();
        assert_eq!(reply["choices"][0]["finish_reason"], "length");
    }
}

#[tokio::test]
async fn a_runtimes_failure_is_an_error_that_the_client_knows() {
    let model = Model::start(json!([
        {"text": ["It stops when ", "the post ", "is hidden."], "cut": 3},
        {"status": 429, "headers": {"retry-after": "600"}, "repeat": true},
    ]))
    .await;
    let (server, _home) = serve(Some(model.settings())).await;
    let seen = call(
        &server,
        json!([
            asking("pontoon", true),
            asking("pontoon", true),
            asking("gpt", false)
        ]),
    )
    .await;
    let [cut, busy, unknown] = [0, 1, 2].map(|at| &seen["replies"][at]);
    assert_has(cut["pieces"][0].as_str().unwrap(), "It stops");
    assert_eq!(cut["error"]["type"], "server_error", "{cut:#}");
    assert_eq!(busy["error"]["class"], "RateLimitError", "{busy:#}");
    assert!(busy["error"]["retryAfter"].is_string());
    assert_eq!(unknown["error"]["class"], "NotFoundError");
    assert_eq!(unknown["error"]["code"], "model_not_found");
}

#[tokio::test]
async fn a_mistake_names_its_field() {
    let (mut server, _home) = serve(None).await;
    let image = json!([{"role": "user", "content": [{"type": "image_url"}]}]);
    for (model, key, value, param) in [
        ("pontoon", "model", Value::Null, "model"),
        ("pontoon", "messages", json!([]), "messages"),
        (
            "pontoon",
            "messages",
            json!([{"role": "assistant", "content": "Hi"}]),
            "messages",
        ),
        ("pontoon", "messages", json!([7]), "messages[0].role"),
        (
            "pontoon",
            "messages",
            image,
            "messages[0].content[0].image_url.url",
        ),
        ("pontoon", "stream", json!("yes"), "stream"),
        ("pontoon", "n", json!(2), "n"),
        (
            "pontoon",
            "response_format",
            json!({"type": "json_object"}),
            "response_format.type",
        ),
        ("pontoon-direct", "max_tokens", json!(-1), "max_tokens"),
        (
            "pontoon-direct",
            "tool_choice",
            json!("required"),
            "tool_choice",
        ),
        (
            "pontoon-direct",
            "tools",
            json!([{}]),
            "tools[0].function.name",
        ),
    ] {
        let refusal = server
            .post(CHAT, with(asking(model, true), key, value))
            .await
            .expect(400);
        assert_eq!(refusal["error"]["param"], param);
        assert_eq!(refusal["error"]["type"], "invalid_request_error");
    }
    server.token = None;
    server.get("/v1/models").await.expect(401);
    server
        .post(CHAT, asking("pontoon", false))
        .await
        .expect(401);
}

#[tokio::test]
async fn a_client_that_leaves_cancels_the_work() {
    // The runtime starts a reply that never ends, and holds a count until Pontoon hangs up.
    let open = Arc::new(());
    let weak = Arc::downgrade(&open);
    let runtime = Upstream::model(move |_| {
        let held = weak.upgrade();
        let chunk = json!({"choices": [{"delta": {"content": "It stops when the post "}}]});
        let body = stream::iter([format!("data: {chunk}\n\n")])
            .chain(stream::pending())
            .map(move |piece| {
                let _held = &held;
                Ok::<_, Infallible>(piece)
            });
        std::future::ready((
            [("content-type", "text/event-stream")],
            Body::from_stream(body),
        ))
    })
    .await;
    let (server, _home) = serve(Some(json!({"base_url": runtime.url, "model": "mock"}))).await;
    let calls = async |count: usize| {
        eventually("the runtime's calls", async || {
            Arc::strong_count(&open) == count + 1
        })
        .await;
    };
    for model in ["pontoon", "pontoon-direct"] {
        let request = |stream| {
            server
                .request(Method::POST, CHAT)
                .json(&asking(model, stream))
        };
        let mut response = request(true).send().await.unwrap();
        let mut heard = String::new();
        while !heard.contains("It stops") {
            heard += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
        }
        drop(response);
        calls(0).await;

        let waiting = tokio::spawn(request(false).send());
        calls(1).await;
        waiting.abort();
        calls(0).await;
    }
}

#[tokio::test]
async fn an_invented_quotation_is_flagged_below_the_sources() {
    let home = support::Home::new();
    let model = support::Model::saying("It says \"the moon is cheese\" [1].").await;
    home.write("w/fog.md", "# Fog\n\nIn fog the ferry stays moored.\n");
    home.adapter("model", "openai", model.settings());
    let server = home.serve(&["--wiki", "w"]).await;
    let body = json!({"model": "pontoon", "messages": [{"role": "user", "content": "fog"}]});
    let reply = server.post("/v1/chat/completions", body).await.ok();
    let text = reply["choices"][0]["message"]["content"].as_str().unwrap();
    support::assert_has(
        text,
        "**Warning:** the quotation “the moon is cheese” is not in",
    );
}
