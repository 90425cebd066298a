//! What `/v1` carries, as OpenAI's own client sends it.

use super::*;
use crate::openai::{call, choice, content};

const IMAGE: &str = "data:image/png;base64,iVBORw0KGgo=";

fn picture(url: &str) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": url}}]})
}

fn tools() -> Value {
    let parameters = json!({"type": "object", "properties": {"port": {"type": "string"}}});
    json!([{"type": "function", "function": {"name": "tide", "description": "Tides.", "parameters": parameters, "strict": true}}])
}

fn everything(stream: bool) -> Value {
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}, "strict": true}});
    json!({
        "model": "m", "stream": stream, "messages": [picture(IMAGE)], "tools": tools(), "response_format": format,
        "tool_choice": {"type": "function", "function": {"name": "tide"}}, "top_p": 0.5, "reasoning_effort": "low",
    })
}

#[tokio::test]
async fn each_field_reaches_each_api_in_its_own_form_or_is_refused_by_name() {
    let chat = json!({
        "/messages/0/content/1/image_url/url": IMAGE, "/response_format/json_schema/strict": true, "/top_p": 0.5,
        "/tool_choice/function/name": "tide", "/tools/0/function/strict": true, "/reasoning_effort": "low",
    });
    let responses = json!({
        "/input/0/content/1/image_url": IMAGE, "/text/format/schema/type": "object", "/top_p": 0.5,
        "/tool_choice/name": "tide", "/tools/0/strict": true, "/reasoning/effort": "low",
    });
    let messages = json!({
        "/messages/0/content/1/source/media_type": "image/png", "/output_config/format/schema/type": "object",
        "/top_p": 0.5, "/tool_choice/name": "tide", "/tools/0/strict": true, "/output_config/effort": "low",
    });
    for (kind, more, expected, stop, seed) in [
        ("openai", json!({}), chat, Some("stop"), Some("seed")),
        ("openai", json!({"api": "responses"}), responses, None, None),
        (
            "anthropic",
            json!({}),
            messages,
            Some("stop_sequences"),
            None,
        ),
    ] {
        let turn = json!({"text": r#"{"a": 1}"#, "tool": {"name": "tide", "args": {"port": "Par"}}, "repeat": true});
        let (home, model) = (Home::new(), Model::start(json!([turn])).await);
        add(&home, "m", kind, &model, "", more);
        let requests = json!([
            everything(true),
            with(direct(), "stop", json!("END")),
            with(direct(), "seed", json!(7))
        ]);
        let replies = call(&serve(&home).await, requests).await["replies"].take();

        let (message, sent) = (&choice(&replies[0])["message"], model.requests());
        assert_eq!(message["parsed"], json!({"a": 1}));
        assert_eq!(
            message["tool_calls"][0]["function"]["parsed_arguments"],
            json!({"port": "Par"})
        );
        assert_eq!(
            replies[0]["completion"]["answered_by"],
            json!({"runtime": "m", "model": "mock"})
        );
        for (pointer, value) in expected.as_object().unwrap() {
            assert_eq!(
                sent[0]["body"].pointer(pointer),
                Some(value),
                "{pointer}: {}",
                sent[0]
            );
        }
        for (at, name, carried_as, value) in [
            (1, "stop", stop, json!(["END"])),
            (2, "seed", seed, json!(7)),
        ] {
            match carried_as {
                Some(key) => assert_eq!(sent[at]["body"][key], value),
                None => assert_eq!(replies[at]["error"]["param"], name, "{}", replies[at]),
            }
        }
    }
}

#[tokio::test]
async fn a_tool_call_streams_as_it_comes() {
    let turn = json!({"tool": {"name": "tide", "args": {"port": "Par"}}});
    let model = Model::start(json!([turn, with(turn.clone(), "cut", json!(3))])).await;
    let home = home_with(&model);
    let (server, request) = (
        serve(&home).await,
        with(asking("m", true), "tools", tools()),
    );
    let seen = call(&server, json!([request])).await;
    assert_eq!(
        seen["replies"][0]["calls"],
        json!(["", r#"{"port""#, r#": "Par"}"#])
    );
    // What had come is out before the stream breaks.
    let broken = server.post(CHAT, request).await.text;
    assert!(broken.find("port").unwrap() < broken.find("broke off").unwrap());
}

#[tokio::test]
async fn a_clients_own_tool_loop_keeps_each_providers_state() {
    for (provider, state) in PROVIDERS.into_iter().zip([
        "sealed-",
        "signature",
        "signed-",
        "reasoning_content",
        "noon",
    ]) {
        let turn = json!({"tool": {"name": "tide", "args": {"port": "Par"}}, "repeat": 2});
        let (home, model) = (
            Home::new(),
            Model::with(json!([turn, {"text": "At noon."}]), &["--as", provider]).await,
        );
        add(&home, "m", provider, &model, "", json!({}));
        let request = with(
            with(asking("m", true), "tools", tools()),
            "results",
            json!(["noon", "noon"]),
        );
        assert_eq!(
            content(&call(&serve(&home).await, json!([request])).await["replies"][0]),
            "At noon."
        );
        let last = model.requests().pop().unwrap()["body"].to_string();
        assert_eq!(last.matches(state).count(), 2, "{provider}: {last}");
    }
}

#[tokio::test]
async fn an_image_goes_to_a_model_that_sees_and_does_not_break_a_later_question() {
    let (home, plain) = (Home::new(), Model::saying("In fog [1].").await);
    let listed = r#"[{"id": "mock", "architecture": {"input_modalities": ["text", "image"]}}]"#;
    let seeing = Model::with(json!([{"text": "A ferry."}]), &["--models", listed]).await;
    add(&home, "plain", "openai", &plain, "weight = 200", json!({}));
    add(
        &home,
        "blind",
        "openai",
        &plain,
        "",
        json!({"vision": false}),
    );
    add(&home, "seeing", "openai", &seeing, "", json!({}));
    add(
        &home,
        "spare",
        "openai",
        &plain,
        "callbacks_only = true",
        json!({}),
    );
    let showing = |model, url| json!({"model": model, "messages": [picture(url)]});
    let later = json!([picture("/files/a"), picture(IMAGE), {"role": "assistant", "content": "A ferry."}, {"role": "user", "content": QUESTION}]);
    let requests = json!([
        showing("pontoon-direct", IMAGE),
        {"model": "pontoon", "messages": later, "seed": 7},
        showing("blind", IMAGE),
        showing("pontoon", IMAGE),
        showing("plain", "http://127.0.0.1:1/a.png"),
        asking("spare", false),
    ]);
    let seen = call(&serve(&home).await, requests).await;
    let replies = seen["replies"].as_array().unwrap();
    assert_eq!(
        each(&seen["models"], "id")[2..],
        ["blind", "plain", "seeing"]
    );
    assert_eq!(content(&replies[0]), "A ferry.");
    assert_has(content(&replies[1]), "In fog");
    let params: Vec<_> = replies[2..]
        .iter()
        .map(|it| &it["error"]["param"])
        .collect();
    assert_eq!(
        params,
        [
            "messages",
            "messages",
            "messages[0].content[1].image_url.url",
            "model"
        ]
    );
    let [sent] = &plain.requests()[..] else {
        panic!()
    };
    assert_eq!(sent["body"]["seed"], 7);
    assert_lacks(&sent.to_string(), "iVBOR");
}

#[tokio::test]
async fn it_embeds() {
    let (home, model) = (Home::new(), Model::start(json!([])).await);
    add(
        &home,
        "vectors",
        "openai",
        &model,
        "",
        json!({"model": null, "embedding_model": "mock", "passage_prefix": "p: "}),
    );
    let requests = json!([
        {"model": "vectors", "input": ["fog", "tide"]},
        {"model": "pontoon", "input": "fog", "encoding_format": "float", "dimensions": 2},
        {"model": "vectors", "input": "fog", "dimensions": 9},
        {"model": "vectors", "input": [[1, 2]]},
        {"model": "other", "input": "fog"},
    ]);
    let replies = call(&home.serve(&[]).await, requests).await["replies"].take();
    assert_eq!(
        replies[0]["completion"]["data"][1]["embedding"],
        json!([4, 1, 0.5])
    );
    assert_eq!(replies[0]["completion"]["usage"]["prompt_tokens"], 2);
    assert_eq!(
        replies[1]["completion"]["data"][0]["embedding"],
        json!([3, 0])
    );
    assert_eq!(
        [2, 3, 4].map(|at| &replies[at]["error"]["param"]),
        ["dimensions", "input", "model"]
    );
}
