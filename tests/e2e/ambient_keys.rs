//! What a key does that only lies in the environment.

use support::*;

use crate::ferry::{self, QUESTION};

const ANSWER: &str = "From the model.";

fn with_key(model: &Model) -> Home {
    Home::new()
        .env("ANTHROPIC_API_KEY", Model::KEY)
        .env("ANTHROPIC_BASE_URL", model.url.trim_end_matches("/v1"))
}

#[tokio::test]
async fn no_question_on_any_edge_reaches_its_server() {
    let model = Model::saying(ANSWER).await;
    let (home, wiki) = (with_key(&model), ["--wiki", ferry::wiki()]);
    let asked = home.run(&["ask", QUESTION, wiki[0], wiki[1]]).await.ok();
    assert_has(&asked.stdout, "fog.md");
    let query = json!({"query": QUESTION});
    home.mcp(&wiki)
        .await
        .tool("llmwiki_agent_run", query.clone())
        .await;

    let server = home.serve(&wiki).await;
    let chat = |model| json!({"model": model, "messages": [{"role": "user", "content": QUESTION}]});
    let message =
        json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": QUESTION}]}});
    for (path, body) in [
        ("/message:send", query),
        ("/message:send?A2A-Version=1.0", message),
        ("/v1/chat/completions", chat("pontoon")),
    ] {
        assert_has(&server.post(path, body).await.text, "fog.md");
    }
    let direct = server.post("/v1/chat/completions", chat("pontoon-direct"));
    assert_ne!(direct.await.status, 200);
    server.post("/console/api/probe", json!({})).await;
    server.get("/readyz").await.ok();
    assert_eq!(
        server.get("/health?probe=1").await.ok()["modelConfigured"],
        false
    );
    assert_eq!(model.requests(), [Value::Null; 0]);
}

#[tokio::test]
async fn it_writes_answers_once_the_user_chooses_it() {
    let model = Model::saying(ANSWER).await;
    let ask = async |home: &Home, more: &[&str]| {
        let args = [&["ask", QUESTION, "--wiki", ferry::wiki()], more].concat();
        assert_has(&home.run(&args).await.ok().stdout, ANSWER);
    };
    let home = with_key(&model);
    ask(&home, &["--runtime", "anthropic-key"]).await;
    let standing_in = home.spawn(&["as", "llm-wiki-mcp", "--wiki", ferry::wiki()]);
    let mut mcp = Mcp::connect(standing_in).await;
    let result = mcp
        .tool("llmwiki_agent_run", json!({"query": QUESTION}))
        .await;
    assert_has(&result.to_string(), ANSWER);

    assert_has(
        &home.run(&["doctor"]).await.ok().stdout,
        "`callbacks_only = false`",
    );
    home.settings("[adapters.anthropic-key]\ncallbacks_only = false");
    ask(&home, &[]).await;

    let home = with_key(&model);
    home.run(&["init"]).await.ok();
    ask(&home, &[]).await;
}

#[tokio::test]
async fn a_search_key_gives_an_adapter_that_opens() {
    let home = Home::new().env("TAVILY_API_KEY", "dummy-search-key");
    let listed = home.run(&["plugin", "list"]).await.ok();
    assert_has(&listed.stdout, "tavily-key");
    assert_eq!(listed.stderr, "");
}
