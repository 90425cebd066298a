//! The `anthropic` runtime against a scripted model on loopback.

#![allow(clippy::unwrap_used)]

#[path = "../../../tests/peers/mock_model.rs"]
mod mock_model;
#[path = "../../../tests/peers/runtime_suite.rs"]
mod runtime_suite;

use mock_model::{MockModel, fixed_reply, open, question, quiet, stream};
use pontoon_anthropic::plugin;
use pontoon_plugin_api::prelude::*;
use serde_json::json;

/// What people put at the end of `base_url`. Each leads to `ROUTE`.
const BASE_PATHS: [&str; 3] = ["", "/v1/", "/v1/messages"];
const ROUTE: &str = "/v1/messages";
const CONTEXT_TOKENS: u32 = 200_000;

#[tokio::test]
async fn a_conversation_takes_the_shape_that_the_api_demands() {
    let model = MockModel::start(json!([{ "text": "Hello" }]));
    let runtime = open(plugin(), &model.url, json!({ "extra": { "top_k": 5 } }))
        .await
        .unwrap();
    let request = Completion::new(vec![
        Message::new(Role::System, "Be brief.").cache(true),
        Message::new(Role::User, "Hi"),
        Message::new(Role::Assistant, "").tool_calls(vec![ToolCall::new("read").id("c1")]),
        Message::new(Role::Tool, "Fog").tool_call_id("c1"),
        Message::new(Role::User, "Go on."),
    ]);
    runtime
        .complete(&quiet(), request.tools(vec![Tool::new("read", "Reads.")]))
        .await
        .unwrap();
    let body = json!({
        "model": "m", "max_tokens": 32_000, "stream": false, "top_k": 5,
        "system": [{ "type": "text", "text": "Be brief.", "cache_control": { "type": "ephemeral" } }],
        "messages": [
            { "role": "user", "content": [{ "type": "text", "text": "Hi" }] },
            { "role": "assistant", "content": [
                { "type": "tool_use", "id": "c1", "name": "read", "input": {} },
            ] },
            { "role": "user", "content": [
                { "type": "tool_result", "tool_use_id": "c1", "content": "Fog" },
                { "type": "text", "text": "Go on." },
            ] },
        ],
        "tools": [{
            "name": "read", "description": "Reads.",
            "input_schema": { "type": "object", "properties": {} },
        }],
    });
    assert_eq!(model.requests()[0]["body"], body);
    assert_eq!(
        model.requests()[0]["headers"]["anthropic-version"],
        "2023-06-01"
    );
}

#[tokio::test]
async fn only_the_last_four_cache_marks_are_sent() {
    let model = MockModel::start(json!([{ "text": "Hello" }]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    let request = Completion::new(vec![Message::new(Role::User, "Hi").cache(true); 5]);
    runtime.complete(&quiet(), request).await.unwrap();
    let blocks = model.requests()[0]["body"]["messages"][0]["content"].take();
    let marked = [0, 1, 2, 3, 4].map(|at| blocks[at]["cache_control"].is_object());
    assert_eq!(marked, [false, true, true, true, true]);
}

#[tokio::test]
async fn a_refused_temperature_is_left_out() {
    let model =
        MockModel::start(json!([{ "status": 400, "message": "temperature" }, { "text": "Hi" }]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    runtime
        .complete(&quiet(), question().temperature(0.2))
        .await
        .unwrap();
    let sent: Vec<_> = model
        .requests()
        .iter()
        .map(|it| it["body"]["temperature"].as_f64())
        .collect();
    assert_eq!(sent, [Some(0.2), None]);
}

#[tokio::test]
async fn a_truncated_json_reply_to_a_stream_request_keeps_its_text_and_drops_half_a_call() {
    let url = fixed_reply(json!({
        "content": [
            { "type": "thinking", "thinking": "Hm." },
            { "type": "text", "text": "Hello" },
            { "type": "tool_use", "id": "c1", "name": "write", "input": {} },
        ],
        "stop_reason": "max_tokens",
        "usage": { "input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 3 },
    }));
    let runtime = open(plugin(), &url.await, json!({})).await.unwrap();
    let (outcome, _) = stream(&*runtime, question()).await;
    let usage = Usage::new()
        .input_tokens(21)
        .cached_tokens(20)
        .output_tokens(3);
    assert_eq!(
        outcome.unwrap(),
        Reply::new("Hello").model("m").truncated(true).usage(usage)
    );
}

#[tokio::test]
async fn a_stream_needs_its_final_event() {
    let limited = json!({ "type": "error", "error": { "type": "rate_limit_error" } });
    for (events, kind) in [
        (json!([{ "type": "ping" }]), ErrorKind::Unavailable),
        (
            json!([limited, { "type": "message_stop" }]),
            ErrorKind::RateLimited,
        ),
    ] {
        let runtime = open(plugin(), &fixed_reply(events).await, json!({}))
            .await
            .unwrap();
        assert_eq!(
            stream(&*runtime, question()).await.0.unwrap_err().kind,
            kind
        );
    }
}

#[tokio::test]
async fn the_limit_leaves_room_for_thinking_and_yields_to_the_model() {
    let too_high =
        "max_tokens: 33000 > 8192, which is the maximum allowed number of output tokens for m";
    let model = MockModel::start(
        json!([{ "status": 400, "message": too_high }, { "text": "Hi", "repeat": true }]),
    );
    let settings = json!({ "max_tokens": 1000, "extra": { "thinking": { "type": "enabled", "budget_tokens": 32_000 } } });
    let runtime = open(plugin(), &model.url, settings).await.unwrap();
    for _ in 0..2 {
        runtime.complete(&quiet(), question()).await.unwrap();
    }
    let sent: Vec<_> = model
        .requests()
        .iter()
        .map(|it| it["body"]["max_tokens"].clone())
        .collect();
    assert_eq!(sent, [33_000, 8192, 8192]);
}
