//! A curator's tool loop against each provider's rules.

use super::*;

fn read(slug: &str) -> Value {
    json!({"name": "get_node", "args": {"slug": slug}})
}

fn three_turns() -> Value {
    json!([
        {"text": "Reading.", "tool": [read("tides"), read("moon")]},
        {"tool": read("moon")},
        {"tool": read("tides")},
        {"text": "The moon raises them [[moon]].", "repeat": true},
    ])
}

/// With few turns left, the curator adds a note straight after a tool's result.
async fn reason(home: &Home, page_lines: usize) -> Value {
    for name in ["tides", "moon"] {
        let body = "The moon pulls on the sea, twice a day.\n".repeat(page_lines);
        home.write(
            &format!("kb/{name}.md"),
            format!("---\ntitle: {name}\ntype: concept\n---\n{body}"),
        );
    }
    let args = [
        "wiki",
        "reason",
        "Why tides?",
        "--wiki",
        "kb",
        "--max-iterations",
        "5",
        "--json",
    ];
    let result = home.run(&args).await.ok().json();
    assert_eq!(result["status"], "completed");
    result
}

fn last_with_tools(model: &Model) -> Value {
    let mut requests = model.requests().into_iter().rev();
    requests.find(|it| it["body"]["tools"].is_array()).unwrap()["body"].clone()
}

#[tokio::test]
async fn each_provider_gets_back_what_it_wants() {
    // The refusals are those from which a quirk is learned, once.
    for (provider, lessons, state, times) in [
        ("openai", 2, "sealed-rs_", 3),
        ("anthropic", 1, r#""signature""#, 3),
        ("gemini", 0, "signed-", 3),
        ("deepseek", 0, r#""reasoning_content":"thought "#, 3),
        ("mistral", 1, "", 0),
    ] {
        let (home, model) = (
            Home::new(),
            Model::with(three_turns(), &["--as", provider]).await,
        );
        add(
            &home,
            "m",
            provider,
            &model,
            "",
            json!({"context_tokens": 100_000}),
        );
        assert_eq!(
            reason(&home, 1).await["toolCalls"]
                .as_array()
                .unwrap()
                .len(),
            4
        );
        assert_eq!(refused(&model), lessons, "{provider}");
        let last = last_with_tools(&model);
        if times > 0 {
            assert_eq!(
                last.to_string().matches(state).count(),
                times,
                "{provider}: {last}"
            );
        }
        assert_eq!(last["store"] == false, provider == "openai");
    }
}

#[tokio::test]
async fn mistral_gets_no_user_message_straight_after_a_result() {
    let turns = json!([{"tool": read("moon"), "repeat": 4}, {"text": "The moon [[moon]].", "repeat": true}]);
    let model = Model::with(turns, &["--as", "mistral"]).await;
    reason(&home_with(&model), 1).await;
    let last = last_with_tools(&model);
    assert!(
        each(&last["messages"], "role").ends_with(&["tool", "assistant", "user"]),
        "{last}"
    );
}

#[tokio::test]
async fn thinking_is_dropped_once_earlier_turns_are_trimmed() {
    let (home, model) = (
        Home::new(),
        Model::with(three_turns(), &["--as", "anthropic"]).await,
    );
    add(
        &home,
        "m",
        "anthropic",
        &model,
        "",
        json!({"context_tokens": 9000}),
    );
    reason(&home, 400).await;
    let last = last_with_tools(&model).to_string();
    assert_has(&last, "to save room");
    assert!(last.matches(r#""signature""#).count() < 3);
    assert_eq!(refused(&model), 1, "only the temperature");
}

#[tokio::test]
async fn a_loop_goes_on_with_any_other_provider_and_without_the_first_ones_state() {
    for provider in PROVIDERS {
        let first = if provider == "deepseek" {
            "gemini"
        } else {
            "deepseek"
        };
        let down = json!([{"tool": read("tides")}, {"status": 503, "repeat": true}]);
        let (home, down) = (Home::new(), Model::with(down, &["--as", first]).await);
        let other = Model::with(three_turns(), &["--as", provider]).await;
        add(
            &home,
            "first",
            first,
            &down,
            "weight = 200",
            json!({"context_tokens": 100_000}),
        );
        add(
            &home,
            "other",
            provider,
            &other,
            "",
            json!({"context_tokens": 100_000}),
        );
        reason(&home, 1).await;
        let opening = other.requests()[0]["body"].to_string();
        assert_has(&opening, "The moon pulls");
        assert_lacks(&opening, "thought ");
        assert_lacks(&opening, "signed-");
    }
}
