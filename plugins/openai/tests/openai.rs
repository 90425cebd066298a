//! The `openai` runtime against a scripted model on loopback.

#![allow(clippy::unwrap_used)]

#[path = "../../../tests/peers/mock_model.rs"]
mod mock_model;

use mock_model::{MockModel, fixed_reply, open, question, quiet, stream};
use pontoon_openai::plugin;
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
    for path in ["/v1", "/v1/", "/v1/chat/completions/"] {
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
    assert_eq!(paths, ["/v1/chat/completions", "/v1/models"].repeat(3));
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
        RuntimeInfo::new().model("m").context_tokens(8192)
    );
    let request = question().tools(vec![Tool::new("read", "Reads.")]);
    assert_eq!(
        runtime.complete(&quiet(), request).await.unwrap_err().kind,
        ErrorKind::Unsupported
    );
}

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
        { "text": "Hello" },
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
        let (outcome, pieces) = stream(&*runtime, question()).await;
        assert_eq!(
            (outcome.unwrap().text, pieces),
            ("Hello".into(), vec!["Hello".into()])
        );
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
