//! The same requests, sent to a server directly and through Pontoon, get the same replies.

use regex::Regex;

use super::*;

type Steps = Vec<(&'static str, Value)>;

const LISTS: [&str; 4] = [
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
];

fn call(name: &str, arguments: Value) -> (&'static str, Value) {
    ("tools/call", json!({"name": name, "arguments": arguments}))
}

/// Takes out each way in which Pontoon is meant to differ. `docs/reference/mcp-servers.md` lists them too.
fn settle(method: &str, outcome: &mut Value) {
    let Some(result) = outcome.get_mut("result").and_then(Value::as_object_mut) else {
        return;
    };
    // The default, which Pontoon writes out.
    result.retain(|key, value| key != "isError" || *value == true);
    if method != "tools/list" {
        return;
    }
    let tools = result["tools"].as_array_mut().unwrap();
    // Its own tools.
    tools.retain(|it| !it["name"].as_str().unwrap().starts_with("llmwiki_"));
    for tool in tools {
        // It waits for a task's result, so a client need not know of tasks.
        tool.as_object_mut().unwrap().remove("execution");
        // Defaults again.
        tool["annotations"]["readOnlyHint"] = (tool["annotations"]["readOnlyHint"] == true).into();
    }
}

/// Each step's outcome, and what the client was told and asked meanwhile.
async fn transcript(home: &Home, plan: Value, steps: &Steps) -> (Value, Vec<Value>) {
    let mut client = Client::start(home, plan).await;
    let clock = Regex::new(r"\d+:\d\d:\d\d.[AP]M|\d{4}-\d\d-\d\dT[\d-]+Z").unwrap();
    let mut outcomes = Vec::new();
    for (method, params) in steps {
        let mut outcome = client.request(method, params.clone()).await;
        settle(method, &mut outcome);
        // What a server does as it starts comes later through Pontoon, which starts it later.
        let of_calls = client.heard.drain(..).filter(|it| {
            let method = it["method"].as_str().unwrap();
            !method.ends_with("list_changed")
                && method != "roots/list"
                && !it.to_string().contains("Roots updated")
        });
        outcome["heard"] = of_calls.collect();
        for message in outcome["heard"].as_array_mut().unwrap() {
            // Each request to a client on stdio offers a progress token.
            let is_own = |meta: &Value| *meta == json!({"progressToken": meta["progressToken"]});
            message["params"]
                .as_object_mut()
                .unwrap()
                .retain(|_, it| !is_own(it));
        }
        outcomes
            .push(serde_json::from_str(&clock.replace_all(&outcome.to_string(), "TIME")).unwrap());
    }
    let greeting = client.greeting.clone();
    client.leave().await;
    (greeting, outcomes)
}

/// Returns all that was seen, as text, so that a test can show that the steps did something.
async fn compare(home: &Home, program: &str, args: Value, plan: Value, steps: Steps) -> String {
    let server = json!({"protocol": "mcp", "command": peer("mcp-servers", program), "args": args, "cwd": home.path("")});
    manifest(home, "server", &server);
    let mut direct = plan.clone();
    (direct["command"], direct["args"]) = (server["command"].clone(), args);
    let (greeting, expected) = transcript(home, direct, &steps).await;
    // The second run has the lists from the cache.
    for is_cached in [false, true] {
        let (own, seen) = transcript(home, on_stdio(&[], plan.clone()), &steps).await;
        for ((step, expected), seen) in steps.iter().zip(&expected).zip(&seen) {
            assert_eq!(seen, expected, "{step:?}");
        }
        if let Some(advice) = greeting["instructions"].as_str().filter(|_| is_cached) {
            assert_has(own["instructions"].as_str().unwrap(), advice.trim_end());
        }
    }
    json!(expected).to_string()
}

#[tokio::test]
async fn server_everything() {
    let home = home();
    let complete = |reference: Value, name: &str, value: &str| {
        let params = json!({"ref": reference, "argument": {"name": name, "value": value}, "context": {"arguments": {"department": "Sales"}}});
        ("completion/complete", params)
    };
    let prompt = |name: &str, arguments: Value| {
        ("prompts/get", json!({"name": name, "arguments": arguments}))
    };
    let read = |uri: &str| ("resources/read", json!({"uri": uri}));
    let completable = json!({"type": "ref/prompt", "name": "completable-prompt"});
    let mut steps: Steps = LISTS.map(|method| (method, json!({}))).into();
    steps.extend([
        call("echo", json!({"message": "Ahoy, 世界"})),
        call("get-sum", json!({"a": 1.5, "b": 2})),
        call("get-tiny-image", json!({})),
        call(
            "get-annotated-message",
            json!({"messageType": "error", "includeImage": true}),
        ),
        call("get-resource-links", json!({"count": 2})),
        call(
            "get-resource-reference",
            json!({"resourceType": "Text", "resourceId": 3}),
        ),
        call("get-structured-content", json!({"location": "Chicago"})),
        call(
            "gzip-file-as-resource",
            json!({"name": "a.gz", "data": "data:text/plain,hello"}),
        ),
        read("demo://resource/session/a.gz"),
        call(
            "trigger-long-running-operation",
            json!({"duration": 0.6, "steps": 3}),
        ),
        call(
            "trigger-sampling-request",
            json!({"prompt": "Name a ship."}),
        ),
        call("trigger-elicitation-request", json!({})),
        call("get-roots-list", json!({})),
        prompt("simple-prompt", json!({})),
        prompt("args-prompt", json!({"city": "Wick"})),
        prompt("args-prompt", json!({})),
        prompt(
            "resource-prompt",
            json!({"resourceType": "Text", "resourceId": "2"}),
        ),
        complete(completable.clone(), "department", "S"),
        complete(completable, "name", ""),
        complete(
            json!({"type": "ref/resource", "uri": "demo://resource/dynamic/text/{resourceId}"}),
            "resourceId",
            "4",
        ),
        read("demo://resource/static/document/architecture.md"),
        read("demo://resource/dynamic/text/7"),
        read("demo://resource/none"),
        ("logging/setLevel", json!({"level": "info"})),
        (
            "resources/subscribe",
            json!({"uri": "demo://resource/dynamic/text/7"}),
        ),
    ]);
    let plan = json!({"asks": true, "roots": [home.path("")]});
    let seen = compare(
        &home,
        "node_modules/.bin/mcp-server-everything",
        json!([]),
        plan,
        steps,
    )
    .await;
    for part in [
        "image/png",
        "resource_link",
        "\"blob\"",
        "\"total\":3",
        "sampling/createMessage",
        "elicitation/create",
        "notifications/message",
        "\"priority\"",
        "outputSchema",
        "\"error\"",
    ] {
        assert_has(&seen, part);
    }
}

#[tokio::test]
async fn server_filesystem() {
    let home = home();
    let (text, picture) = (
        home.write("open/log.txt", "Fog.\n"),
        home.write("open/a.png", b"\x89PNG"),
    );
    let (open, closed) = (home.path("open"), home.write("closed/key.txt", "Kept."));
    let edits = json!([{"oldText": "Fog", "newText": "Sun"}]);
    let steps = vec![
        ("tools/list", json!({})),
        call("read_text_file", json!({"path": text})),
        call("read_media_file", json!({"path": picture})),
        call("write_file", json!({"path": text, "content": "Fog.\n"})),
        call(
            "edit_file",
            json!({"path": text, "edits": edits, "dryRun": true}),
        ),
        call("directory_tree", json!({"path": open})),
        call("read_text_file", json!({"path": closed})),
        call("list_allowed_directories", json!({})),
    ];
    let seen = compare(
        &home,
        "node_modules/.bin/mcp-server-filesystem",
        json!([open]),
        json!({}),
        steps,
    )
    .await;
    for part in ["Fog.", "image/png", "+Sun.", "Access denied"] {
        assert_has(&seen, part);
    }
}

#[tokio::test]
async fn playwright() {
    let Some(chromium) = program("chromium", "mcp_servers", "install Chromium") else {
        return;
    };
    let home = home();
    let page =
        "data:text/html,<title>Quay</title><button onclick=\"this.innerText='Rung'\">Bell</button>";
    let steps = vec![
        ("tools/list", json!({})),
        call("browser_navigate", json!({"url": page})),
        call(
            "browser_evaluate",
            json!({"function": "() => document.querySelector('button').click()"}),
        ),
        call("browser_snapshot", json!({})),
        call(
            "browser_take_screenshot",
            json!({"type": "png", "scale": "css"}),
        ),
        call("browser_close", json!({})),
    ];
    let args = json!([
        "--headless",
        "--isolated",
        "--no-sandbox",
        "--executable-path",
        chromium
    ]);
    let seen = compare(
        &home,
        "node_modules/.bin/playwright-mcp",
        args,
        json!({}),
        steps,
    )
    .await;
    assert_has(&seen, "image/png");
    assert_has(&seen, r#"button \"Rung\""#);
}

/// A client of either revision reaches a server of the earlier one, on stdio and over HTTP.
#[tokio::test]
async fn requests_and_progress_cross_revisions_and_transports() {
    let home = home();
    let everything = peer("mcp-servers", "node_modules/.bin/mcp-server-everything");
    manifest(
        &home,
        "everything",
        &json!({"protocol": "mcp", "command": everything}),
    );
    let server = home.serve(&["--write"]).await;
    for (mode, revision) in MODES {
        let plan = json!({"mode": mode, "name": "Ada", "asks": true});
        for plan in [on_stdio(&[], plan.clone()), on_http(&server, plan)] {
            let mut client = Client::start(&home, plan).await;
            assert_eq!(client.greeting["version"], revision);
            assert_has(
                &client
                    .says("trigger-sampling-request", json!({"prompt": "Who?"}))
                    .await,
                "Ada",
            );
            assert_has(
                &client
                    .call("trigger-elicitation-request", json!({}))
                    .await
                    .to_string(),
                "Name: Ada",
            );
            client.heard.clear();
            client
                .says(
                    "trigger-long-running-operation",
                    json!({"duration": 0.6, "steps": 3}),
                )
                .await;
            let progress = client.heard("notifications/progress").await;
            assert_eq!(
                progress[..2],
                [1, 2].map(|it| json!({"progress": it, "total": 3}))
            );
            client.leave().await;
        }
    }
}
