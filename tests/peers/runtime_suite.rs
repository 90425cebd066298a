//! What holds for every bundled runtime. Included with `#[path]`, beside `mock_model`.

use super::*;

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
    for path in BASE_PATHS {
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
    assert_eq!(paths, [ROUTE, "/v1/models"].repeat(3));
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
async fn refusals_name_the_cure_and_keep_the_servers_words_apart() {
    let cases = [
        (401, "secret", ErrorKind::Unauthorized, "api_key"),
        (404, "secret", ErrorKind::NotFound, "base_url"),
        (
            429,
            "secret: You exceeded your current quota",
            ErrorKind::QuotaExceeded,
            "billing",
        ),
        (
            400,
            "secret: Your credit balance is too low",
            ErrorKind::QuotaExceeded,
            "billing",
        ),
        (
            429,
            "secret: You exceeded your current quota. Please retry in 9s",
            ErrorKind::RateLimited,
            "limits",
        ),
        (
            400,
            "secret: API key not valid",
            ErrorKind::Unauthorized,
            "api_key",
        ),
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
            ErrorKind::ContextLength,
            "send less",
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
        assert!(error.upstream.unwrap().starts_with("secret"));
    }
}

#[tokio::test]
async fn settings_are_checked_and_reported() {
    let model = MockModel::start(json!([]));
    for bad in [
        json!({ "extra": { "stream": true } }),
        json!({ "max_tokens": 0 }),
    ] {
        let error = open(plugin(), &model.url, bad).await.err().unwrap();
        assert_eq!(error.kind, ErrorKind::InvalidRequest);
    }
    let runtime = open(plugin(), &model.url, json!({ "tools": false }))
        .await
        .unwrap();
    let info = runtime.info();
    assert_eq!(
        (&*info.model, info.context_tokens, info.capabilities),
        ("m", Some(CONTEXT_TOKENS), vec![])
    );
    let request = question().tools(vec![Tool::new("read", "Reads.")]);
    assert_eq!(
        runtime.complete(&quiet(), request).await.unwrap_err().kind,
        ErrorKind::Unsupported
    );
}

#[tokio::test]
async fn the_size_of_the_context_is_read_from_each_servers_refusal() {
    let refusals = [
        "This model's maximum context length is 4096 tokens. However, your messages resulted in 9000 tokens.",
        "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "prompt is too long: 9000 tokens > 4096 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (4096).",
        "Prompt contains 9000 tokens, too large for model with 4096 maximum context length",
    ];
    let model = MockModel::start(json!(
        refusals.map(|it| json!({ "status": 400, "message": it }))
    ));
    let runtime = open(plugin(), &model.url, json!({})).await.unwrap();
    for refusal in refusals {
        let error = runtime.complete(&quiet(), question()).await.unwrap_err();
        assert_eq!(
            (error.kind, error.context_tokens),
            (ErrorKind::ContextLength, Some(4096)),
            "{refusal}"
        );
    }
}
