//! Parts, provider state, finish reasons and pages, between adapters that know them and those that do not.

use super::*;

fn parts() -> Value {
    json!([
        {"kind": "text", "text": "Is it clear?"},
        {"kind": "image", "data": "AAAA", "mime_type": "image/png", "extra": {"priority": 1}},
        {"kind": "audio", "data": "BBBB"},
        {"kind": "file", "name": "tides.txt", "text": "Noon."},
        {"kind": "link", "uri": "wiki://fog"},
    ])
}

const AS_TEXT: &str = "Is it clear?\n[image: image/png]\n[audio]\nNoon.\n[link: wiki://fog]";

#[track_caller]
fn assert_carried(content: &Value) {
    assert_eq!(content["text"], AS_TEXT);
    for (at, part) in parts().as_array().unwrap().iter().enumerate() {
        for (key, value) in part.as_object().unwrap() {
            assert_eq!(content["parts"][at][key], *value);
        }
    }
}

#[tokio::test]
async fn parts_arrive_whole_and_as_text() {
    let home = home();
    add(&home, "model", "runtime", "");
    add(&home, "camera", "tools", "");
    let server = home.serve(&[]).await;

    let messages = json!([{"parts": parts()}, {"text": "A picture.", "parts": parts()}]);
    called_back(&server, "host/complete", json!({"messages": messages})).await;
    let heard = &calls(&home, "model")[0]["input"]["messages"];
    assert_carried(&heard[0]);
    assert_eq!(heard[1]["text"], "A picture.");

    steer(&home, "camera", json!({"result": {"parts": parts()}}));
    assert_carried(&called_back(&server, "host/call_tool", json!({"name": "camera"})).await);
    let shown = server.tool("camera", json!({})).await;
    assert_eq!(
        each(&shown["content"], "type"),
        ["text", "image", "audio", "resource", "resource_link"]
    );
}

#[tokio::test]
async fn a_providers_state_returns_to_its_own_runtime_and_to_nobody_else() {
    let home = home();
    add(&home, "first", "runtime", "weight = 200");
    add(&home, "second", "runtime", "");
    add(&home, "camera", "tools", "");
    let server = home.serve(&[]).await;
    let state = |text| json!({"runtime": "second", "data": {"signature": text}});
    let call = json!({"id": "1", "name": "camera", "state": state("signed call")});
    steer(
        &home,
        "first",
        json!({"result": {"state": state("signed reply"), "tool_calls": [call]}}),
    );
    let reply = called_back(&server, "host/complete", json!({"messages": []})).await;

    called_back(&server, "host/call_tool", reply["tool_calls"][0].clone()).await;
    steer(&home, "first", failure("unavailable"));
    let turn =
        json!({"role": "assistant", "state": reply["state"], "tool_calls": reply["tool_calls"]});
    called_back(&server, "host/complete", json!({"messages": [turn]})).await;

    let returned = &calls(&home, "first")[1]["input"]["messages"][0];
    assert_eq!(returned["state"]["data"]["signature"], "signed reply");
    assert_eq!(
        returned["tool_calls"][0]["state"]["data"]["signature"],
        "signed call"
    );
    for other in ["second", "camera"] {
        let heard = calls(&home, other)[0]["input"].to_string();
        assert_has(&heard, "camera");
        assert_lacks(&heard, "signed");
    }
}

#[tokio::test]
async fn a_reply_says_why_it_ended_in_the_old_way_and_the_new() {
    let home = home();
    add(&home, "model", "runtime", "");
    let server = home.serve(&[]).await;
    for (given, reason, truncated) in [
        (json!({"text": "a"}), "stop", false),
        (json!({"text": "a", "truncated": true}), "length", true),
        (json!({"tool_calls": [{"name": "t"}]}), "tool_calls", false),
        (
            json!({"text": "a", "finish_reason": "length"}),
            "length",
            true,
        ),
        (
            json!({"text": "a", "finish_reason": "sunset"}),
            "unknown",
            false,
        ),
    ] {
        steer(&home, "model", json!({"result": given}));
        let reply = called_back(&server, "host/complete", json!({})).await;
        assert_eq!(reply["finish_reason"], reason, "{given}");
        assert_eq!(reply["truncated"], truncated, "{given}");
    }
    for (given, cause) in [
        (
            json!({"text": "No.", "finish_reason": "refusal"}),
            "refused",
        ),
        (json!({"text": "a", "finish_reason": "filtered"}), "filter"),
        (json!({"truncated": true}), "length limit"),
        (json!({"text": " "}), "empty"),
    ] {
        steer(&home, "model", json!({"result": given}));
        let result = call_back(&server, "host/complete", json!({})).await;
        assert_eq!(result["isError"], true, "{given}");
        assert_has(&result.to_string(), cause);
    }
}

#[tokio::test]
async fn a_passage_is_cited_by_its_pages() {
    let home = home();
    add(&home, "shelf", "source", "");
    for (passage, cited) in [
        (
            json!({"text": "Fog.", "start_page": 3, "end_page": 3, "start_line": 9}),
            "almanac.pdf, page 3",
        ),
        (
            json!({"text": "Fog.", "start_page": 3, "end_page": 4}),
            "almanac.pdf, pages 3-4",
        ),
        (
            json!({"text": "Fog.", "start_line": 3, "end_line": 4}),
            "almanac.pdf:3-4",
        ),
    ] {
        let hit = json!({"id": "a", "path": "almanac.pdf", "passages": [passage]});
        steer(&home, "shelf", json!({"result": {"hits": [hit]}}));
        assert_has(&home.run(&["ask", "fog"]).await.ok().stdout, cited);
    }
}
