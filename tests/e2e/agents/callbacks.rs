//! Agents that are plugins, and get their model from the router.

use super::*;

#[tokio::test]
async fn the_python_scaffold_answers_through_the_router() {
    let home = Home::new();
    home.run(&[
        "plugin", "new", "--kind", "agent", "--lang", "python", "helper",
    ])
    .await
    .ok();
    home.plugin(&home.path("helper/helper.py"));
    let ask = [
        "What is here?",
        "--agent",
        "helper",
        "--workspace",
        "helper",
    ];
    assert_has(text(&run(&home, &ask).await["warnings"][0]), "No runtime");

    let model = Model::saying("A plugin.").await;
    home.adapter("model", "openai", model.settings());
    let run = run(&home, &ask).await;
    assert_eq!(run["answer"], "A plugin.");
    assert_has(&model.requests()[0]["body"].to_string(), "helper.py");
}

#[tokio::test]
async fn the_reviser_s_three_calls_fail_over_and_add_up() {
    let home = Home::new();
    home.plugin(&repo("examples/plugins/reviser.py"));
    let down = Model::start(json!([{"status": 500, "repeat": true}])).await;
    let up = Model::start(json!([{"text": "draft"}, {"text": "faults"}, {"text": ["bet", "ter"]}]))
        .await;
    home.adapter("a", "openai", down.settings())
        .adapter("b", "openai", up.settings());
    // A callback must not wait behind the run that made it.
    home.settings("[routing]\nmax_concurrent = 1\n[agents]\nmax_concurrent = 1");
    let output = home
        .run(&["run", "Explain fog", "--agent", "reviser"])
        .await
        .ok();
    assert_eq!(output.stdout, "better\n");
    assert_has(&output.stderr, "Criticising (1/3)");
    assert_has(&output.stderr, "30 tokens in, 15 out");
    assert!(!down.requests().is_empty());
    assert_has(
        &refusal(&home, &["hi", "--agent", "reviser", "--diff", "staged"]).await,
        "no option `diff`",
    );
}
