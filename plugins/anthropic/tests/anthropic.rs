//! The `anthropic` runtime against a scripted model on loopback.

#![allow(clippy::unwrap_used)]

#[path = "../../../tests/peers/mock_model.rs"]
mod mock_model;

use mock_model::{MockModel, fixed_reply, open, question, quiet, stream};
use pontoon_anthropic::plugin;
use pontoon_plugin_api::prelude::*;
use serde_json::json;

#[tokio::test]
async fn text_tool_calls_and_usage_are_the_same_streamed_or_not() {
    let calls = json!([{ "name": "read", "args": { "page": "雾" } }, { "name": "list" }]);
    let turn = json!({ "text": ["Let me ", "look."], "tool": calls, "usage": [7, 3], "repeat": 2 });
    let model = MockModel::start(json!([turn]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    let whole = runtime.complete(&quiet(), question()).await;
    let (streamed, pieces) = stream(&*runtime, question()).await;
    assert_eq!(pieces, ["Let me ", "look."]);
    for mut reply in [whole.unwrap(), streamed.unwrap()] {
        assert!(
            reply
                .tool_calls
                .iter_mut()
                .all(|call| std::mem::take(&mut call.id).len() > 10)
        );
        let read = ToolCall::new("read").arguments(json!({ "page": "雾" }));
        let expected = Reply::new("Let me look.").tool_calls(vec![read, ToolCall::new("list")]);
        assert_eq!(
            reply,
            expected
                .model("m")
                .usage(Usage::new().input_tokens(7).output_tokens(3))
        );
    }
    let asked: Vec<_> = model
        .requests()
        .iter()
        .map(|it| it["body"]["stream"].clone())
        .collect();
    assert_eq!(asked, [false, true]);
}

#[tokio::test]
async fn no_route_is_appended_twice() {
    let model = MockModel::start(json!([{ "text": "Hi", "repeat": true }]));
    for path in ["", "/v1/", "/v1/messages"] {
        let runtime = open(plugin(), &format!("{}{path}", model.url), json!({}))
            .await
            .unwrap();
        runtime.complete(&quiet(), question()).await.unwrap();
        runtime.probe(&quiet()).await.unwrap();
    }
    let paths: Vec<_> = model
        .requests()
        .iter()
        .map(|it| it["path"].clone())
        .collect();
    assert_eq!(paths, ["/v1/messages", "/v1/models"].repeat(3));
}

#[tokio::test]
async fn a_cut_stream_is_unavailable() {
    let model = MockModel::start(json!([{ "text": ["a", "b", "c"], "cut": 3 }]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    let (outcome, pieces) = stream(&*runtime, question()).await;
    assert_eq!(
        (outcome.unwrap_err().kind, pieces[0].as_str()),
        (ErrorKind::Unavailable, "a")
    );
}

#[tokio::test]
async fn refusals_name_the_cure_and_quote_nothing() {
    let cases = [
        (401, "secret", ErrorKind::Unauthorized, "api_key"),
        (404, "secret", ErrorKind::NotFound, "base_url"),
        (429, "secret", ErrorKind::RateLimited, "limits"),
        (
            400,
            "secret does not support tools",
            ErrorKind::Unsupported,
            "tools = false",
        ),
        (
            400,
            "secret exceeds the context window",
            ErrorKind::Failed,
            "context_tokens",
        ),
        (400, "secret is a bad tool name", ErrorKind::Failed, "extra"),
    ];
    let turns = cases.map(|(status, message, ..)| json!({ "status": status, "message": message }));
    let model = MockModel::start(json!(turns));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    for (status, _, kind, cure) in cases {
        let request = question().tools(vec![Tool::new("read", "Reads.")]);
        let error = runtime.complete(&quiet(), request).await.unwrap_err();
        assert_eq!((error.status, error.kind), (Some(status), kind));
        let text = error.to_string();
        assert!(text.contains(cure) && !text.contains("secret"), "{text}");
    }
}

#[tokio::test]
async fn settings_are_checked_and_reported() {
    let model = MockModel::start(json!([]));
    for bad in [
        json!({ "model": "" }),
        json!({ "extra": { "stream": true } }),
        json!({ "max_tokens": 0 }),
    ] {
        let error = open(plugin(), &model.url, bad).await.err().unwrap();
        assert_eq!(error.kind, ErrorKind::InvalidRequest);
    }
    let runtime = open(plugin(), &model.url, json!({ "tools": false }))
        .await
        .unwrap();
    assert_eq!(
        runtime.info(),
        RuntimeInfo::new().model("m").context_tokens(200_000)
    );
    let request = question().tools(vec![Tool::new("read", "Reads.")]);
    assert_eq!(
        runtime.complete(&quiet(), request).await.unwrap_err().kind,
        ErrorKind::Unsupported
    );
}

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
        "model": "m", "max_tokens": 4096, "stream": false, "top_k": 5,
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
    let (outcome, pieces) = stream(&*runtime, question()).await;
    let usage = Usage::new().input_tokens(21).output_tokens(3);
    assert_eq!(
        outcome.unwrap(),
        Reply::new("Hello").model("m").truncated(true).usage(usage)
    );
    assert_eq!(pieces, ["Hello"]);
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
