//! The `ask` tool, with a scripted model.

use super::*;

in_every_form!(
    a_model_reads_with_tools,
    turns_are_bounded,
    a_model_without_tools_answers_in_one_shot
);

const ANSWER: &str = "Three minutes [[oolong]].";

fn question() -> Value {
    json!({"question": "How long do I steep oolong?"})
}

fn reads(name: &str) -> Value {
    json!({"name": "read_page", "args": {"name": name}})
}

fn bodies(model: &Model) -> Vec<Value> {
    model
        .requests()
        .iter()
        .filter(|it| it["method"] == "POST")
        .map(|it| it["body"].clone())
        .collect()
}

async fn a_model_reads_with_tools(form: Form) {
    for kind in ["openai", "anthropic"] {
        let calls = json!([reads("oolong"), reads("teapt"), {"name": "ask", "args": question()}]);
        let model =
            Model::start(json!([{"tool": calls}, {"text": ANSWER}, {"text": "Clay."}])).await;
        let home = form.tea();
        home.adapter("model", kind, model.settings());
        let mcp = &mut home.mcp(&WIKI).await;
        assert_eq!(says(mcp, "ask", question()).await, ANSWER);
        assert_eq!(
            says(mcp, "ask", json!({"question": "What holds heat?"})).await,
            "Clay."
        );
        assert_has(
            &refuses(mcp, "ask", json!({"question": " "})).await,
            "empty",
        );

        let bodies = bodies(&model);
        for result in [
            "Steep for 3 minutes",
            "near names: [[teapot]]",
            "there is no tool `ask`",
        ] {
            assert_has(&bodies[1]["messages"].to_string(), result);
        }
        let prefix = |body: &Value| {
            json!([
                body["tools"],
                body.get("system").unwrap_or(&body["messages"][0])
            ])
            .to_string()
        };
        assert_eq!(prefix(&bodies[0]), prefix(&bodies[2]));
        assert_has(&prefix(&bodies[0]), "- [[lu-yu]]");
        assert_has(&prefix(&bodies[0]), "Name each page after its subject.");
        assert_eq!(
            prefix(&bodies[0]).contains("cache_control"),
            kind == "anthropic"
        );
    }
}

async fn turns_are_bounded(form: Form) {
    let model = Model::start(json!([{"tool": reads("long"), "repeat": 4}, {"text": ANSWER}])).await;
    let (home, mut settings) = (form.tea(), model.settings());
    settings["context_tokens"] = 4096.into();
    home.write(
        "tea/index.md",
        "- [[oolong]] is one entry of very many\n".repeat(20_000),
    );
    home.write(
        "tea/wiki/long.md",
        "One line of very many.\n".repeat(20_000),
    );
    home.adapter("model", "openai", settings).adapter(
        "wiki-tools",
        "wiki-tools",
        json!({"ask_turns": 3}),
    );
    assert_eq!(
        says(&mut home.mcp(&WIKI).await, "ask", question()).await,
        ANSWER
    );
    let bodies = bodies(&model);
    assert_eq!(
        bodies
            .iter()
            .map(|body| body["tools"].is_array())
            .collect::<Vec<_>>(),
        [true, true, true, true, false]
    );
    assert_has(&bodies[0].to_string(), "Most linked to: [[");
    assert!(bodies.iter().all(|body| body.to_string().len() < 4096 * 4));
}

async fn a_model_without_tools_answers_in_one_shot(form: Form) {
    let model = Model::saying(ANSWER).await;
    let (home, mut settings) = (form.tea(), model.settings());
    settings["tools"] = false.into();
    home.adapter("model", "openai", settings);
    assert_eq!(
        text_of(
            &home.serve(&WIKI).await.tool("ask", question()).await,
            false
        ),
        ANSWER
    );
    let [body] = &bodies(&model)[..] else {
        panic!("not one request")
    };
    assert!(body["tools"].is_null());
    assert_has(&body.to_string(), "Steep for 3 minutes");
    assert_lacks(&body.to_string(), "cloves");
}

#[tokio::test]
async fn links_to_pages_that_are_missing_or_unread_are_reported() {
    let answer = "Three [[Oolong#Brewing|minutes]] [[kettle]] [x](urn.md), in clay [[teapot]]. `[[code]]` [[harvest.txt]]";
    let source = json!({"name": "read_source", "args": {"path": "harvest.txt"}});
    let model = Model::start(json!([{"tool": [reads("oolong"), source]}, {"text": answer}])).await;
    let home = tea();
    home.adapter("model", "openai", model.settings());
    assert_eq!(
        says(&mut home.mcp(&WIKI).await, "ask", question()).await,
        "Three [[Oolong#Brewing|minutes]] (no such page: kettle) x (no such page: urn.md), in clay [[teapot]]. \
         `[[code]]` [[harvest.txt]]\n\n\
         Warning: the model cited pages that the wiki does not have: kettle, urn.md.\n\n\
         Warning: the model cited pages that it did not read: teapot."
    );
}

fn with_key(model: &Model) -> Home {
    tea()
        .env("ANTHROPIC_API_KEY", Model::KEY)
        .env("ANTHROPIC_BASE_URL", model.url.trim_end_matches("/v1"))
}

#[tokio::test]
async fn an_anthropic_key_alone_gives_a_runtime() {
    let turns = json!([{"tool": reads("oolong")}, {"text": ANSWER}]);
    let model = Model::start(json!([turns[0], turns[1], turns[0], turns[1]])).await;
    let home = with_key(&model);
    assert_eq!(
        says(&mut home.mcp(&WIKI).await, "ask", question()).await,
        ANSWER
    );
    assert_eq!(
        text_of(
            &home.serve(&WIKI).await.tool("ask", question()).await,
            false
        ),
        ANSWER
    );
    assert_eq!(model.requests()[0]["headers"]["x-api-key"], "<set>");
    let shown = home.run(&["config"]).await.ok().stdout;
    assert_has(&shown, "ANTHROPIC_BASE_URL");
    assert_lacks(&shown, Model::KEY);
}

#[tokio::test]
async fn the_key_is_not_used_beside_a_chosen_model_even_if_that_fails() {
    let (hosted, own) = (
        Model::saying(ANSWER).await,
        Model::start(json!([{"status": 500, "repeat": true}])).await,
    );
    let home = with_key(&hosted);
    home.adapter("own", "openai", own.settings());
    refuses(&mut home.mcp(&WIKI).await, "ask", question()).await;

    let home = with_key(&hosted).env("LLMWIKI_AGENT_BRIDGE_BASE_URL", &own.url);
    text_of(&home.serve(&WIKI).await.tool("ask", question()).await, true);

    let home = with_key(&hosted);
    home.settings("[adapters.anthropic]\nenabled = false");
    assert!(!lists(&mut home.mcp(&WIKI).await, "ask").await);
    assert!(hosted.requests().is_empty());
}
