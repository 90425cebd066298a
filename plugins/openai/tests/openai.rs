//! The `openai` runtime against a scripted model on loopback.

#![allow(clippy::unwrap_used)]

#[path = "../../../tests/peers/mock_model.rs"]
mod mock_model;
#[path = "../../../tests/peers/runtime_suite.rs"]
mod runtime_suite;

use mock_model::{MockModel, fixed_reply, open, question, quiet, stream};
use pontoon_openai::plugin;
use pontoon_plugin_api::prelude::*;
use serde_json::json;

/// What people put at the end of `base_url`. Each leads to `ROUTE`.
const BASE_PATHS: [&str; 3] = ["/v1", "/v1/", "/v1/chat/completions/"];
const ROUTE: &str = "/v1/chat/completions";
const CONTEXT_TOKENS: u32 = 8192;

#[tokio::test]
async fn the_plain_body_holds_nothing_optional() {
    let model = MockModel::start(json!([{ "text": "Hello" }]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    runtime
        .complete(&quiet(), question().temperature(0.2))
        .await
        .unwrap();
    let messages = json!([{ "role": "user", "content": "Hi" }]);
    let body = json!({ "model": "m", "messages": messages, "temperature": 0.2, "stream": false });
    assert_eq!(model.requests()[0]["body"], body);
}

#[tokio::test]
async fn tools_their_results_and_extras_are_sent() {
    let model = MockModel::start(json!([{ "text": "Hello" }]));
    let settings = json!({ "max_tokens": 9, "extra": { "seed": 1 }, "headers": { "x-team": "a" } });
    let runtime = open(plugin(), &model.url, settings).await.unwrap();
    let call = ToolCall::new("read").id("c1").arguments(json!({ "a": 1 }));
    let request = Completion::new(vec![
        Message::new(Role::Assistant, "").tool_calls(vec![call]),
        Message::new(Role::Tool, "Fog").tool_call_id("c1"),
    ]);
    let request = request
        .tools(vec![Tool::new("read", "Reads.")])
        .max_tokens(99);
    runtime.complete(&quiet(), request).await.unwrap();
    let sent = &model.requests()[0];
    let function = json!({ "name": "read", "arguments": "{\"a\":1}" });
    let calls = json!([{ "id": "c1", "type": "function", "function": function }]);
    assert_eq!(sent["body"]["messages"][0]["tool_calls"], calls);
    let result = json!({ "role": "tool", "content": "Fog", "tool_call_id": "c1" });
    assert_eq!(sent["body"]["messages"][1], result);
    assert_eq!(
        sent["body"]["tools"][0]["function"]["parameters"]["type"],
        "object"
    );
    assert_eq!([&sent["body"]["max_tokens"], &sent["body"]["seed"]], [9, 1]);
    assert_eq!(sent["headers"]["x-team"], "a");
}

#[tokio::test]
async fn optional_fields_that_a_server_refuses_give_way() {
    let model = MockModel::start(json!([
        { "status": 422, "message": "extra field: stream_options" },
        { "status": 400, "message": "Unsupported parameter: use max_completion_tokens" },
        { "status": 400, "message": "Unsupported value: temperature" },
        { "text": "Hello", "repeat": 2 },
    ]));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    assert_eq!(
        stream(&*runtime, question().temperature(0.2).max_tokens(9))
            .await
            .1,
        ["Hello"]
    );
    let messages = json!([{ "role": "user", "content": "Hi" }]);
    let body =
        json!({ "model": "m", "messages": messages, "stream": true, "max_completion_tokens": 9 });
    assert_eq!(model.requests()[3]["body"], body);
    let again = question().temperature(0.2).max_tokens(9);
    stream(&*runtime, again).await.0.unwrap();
    assert_eq!(model.requests()[4]["body"], body);
}

#[tokio::test]
async fn the_answer_is_found_in_every_shape() {
    for reply in [
        json!({ "choices": [{ "message": { "content": [{ "text": "He" }, { "text": "llo" }] } }] }),
        json!({ "choices": [{ "message": { "content": null }, "text": "Hello" }] }),
        json!([{ "choices": [{ "delta": { "content": "Hello" }, "finish_reason": "stop" }] }]),
    ] {
        let runtime = open(plugin(), &fixed_reply(reply).await, json!({}))
            .await
            .unwrap();
        assert_eq!(stream(&*runtime, question()).await.0.unwrap().text, "Hello");
    }
}

#[tokio::test]
async fn an_unfinished_reply_is_never_taken_for_a_whole_one() {
    let half_call = |reason| {
        let calls = json!([{ "function": { "name": "write", "arguments": "{\"a" } }]);
        json!({ "choices": [{ "message": { "tool_calls": calls }, "finish_reason": reason }] })
    };
    for (reply, expected) in [
        (
            json!([{ "choices": [{ "delta": { "content": "He" } }] }]),
            Err(ErrorKind::Unavailable),
        ),
        (
            json!({ "error": { "message": "no" } }),
            Err(ErrorKind::Unavailable),
        ),
        (json!({ "status": "ok" }), Err(ErrorKind::BadReply)),
        (half_call("tool_calls"), Err(ErrorKind::BadReply)),
        (
            half_call("length"),
            Ok(Reply::new("").model("m").truncated(true)),
        ),
    ] {
        let runtime = open(plugin(), &fixed_reply(reply).await, json!({}))
            .await
            .unwrap();
        assert_eq!(
            stream(&*runtime, question())
                .await
                .0
                .map_err(|error| error.kind),
            expected
        );
    }
}

#[tokio::test]
async fn streamed_reasoning_is_put_together_and_calls_without_ids_are_kept_apart() {
    let delta = |delta| json!({ "choices": [{ "delta": delta }] });
    let detail = |text, signature: Option<&str>| {
        delta(
            json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }] }),
        )
    };
    let call = |name| {
        delta(json!({ "tool_calls": [{ "function": { "name": name, "arguments": "{}" } }] }))
    };
    let end = json!({ "choices": [{ "finish_reason": "stop" }], "usage": { "prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 30 } });
    let url = fixed_reply(json!([
        detail("Hm", None),
        detail(", so.", Some("s")),
        call("a"),
        call("b"),
        end
    ]))
    .await;
    let runtime = open(plugin(), &url, json!({})).await.unwrap();
    let reply = stream(&*runtime, question()).await.0.unwrap();
    let whole =
        json!([{ "type": "reasoning.text", "index": 0, "text": "Hm, so.", "signature": "s" }]);
    assert_eq!(
        reply.state.unwrap().data["chat"]["reasoning_details"],
        whole
    );
    let [a, b] = &reply.tool_calls[..] else {
        panic!()
    };
    assert_eq!([&a.name, &b.name], ["a", "b"]);
    assert_ne!(a.id, b.id);
    assert_eq!(reply.usage.output_tokens, 25);
}
