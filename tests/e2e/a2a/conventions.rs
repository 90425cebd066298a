//! What the protocol asks of every card and task.

use reqwest::Method;
use support::*;

fn ferry() -> Home {
    let home = Home::new();
    home.write("wiki/ferry.md", "# Ferry\n\nThe ferry leaves at noon.");
    home
}

#[tokio::test]
async fn every_card_can_be_revalidated() {
    let home = ferry();
    let server = home.serve(&["--wiki", "ferry=wiki"]).await;
    for base in ["", "/a2a", "/sources/ferry"] {
        let path = format!("{base}/.well-known/agent-card.json");
        let get = async |tags: &str| {
            let request = server.request(Method::GET, &path);
            request.header("if-none-match", tags).send().await.unwrap()
        };
        let first = get("\"stale\"").await;
        assert_eq!(first.status(), 200, "{path}");
        let header = |name| first.headers()[name].to_str().unwrap();
        assert_has(header("cache-control"), "private, max-age=0");
        let tag = header("etag");
        for tags in [tag.to_owned(), format!("\"stale\", W/{tag}")] {
            let again = get(&tags).await;
            assert_eq!(again.status(), 304, "{path} {tags}");
            assert_eq!(again.headers()["etag"], tag);
        }
    }
}

#[tokio::test]
async fn a_tasks_usage_is_in_camel_case() {
    let home = ferry();
    let model = Model::start(json!([{"text": "At noon.", "usage": [7, 3]}])).await;
    home.adapter("model", "openai", model.settings());
    let server = home.serve(&["--wiki", "ferry=wiki"]).await;
    let message = json!({"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "ferry"}]});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}});
    let reply = server.post("/a2a", call).await.ok();
    assert_eq!(
        reply["result"]["task"]["metadata"]["usage"],
        json!({"inputTokens": 7, "outputTokens": 3})
    );
}
