//! The real `llmwiki-chat`, in Chromium.

use support::*;

use crate::ferry::{self, FACT, PAGE, QUESTION};

const POLICIES: [&str; 3] = ["private-http", "allowlist", "public-https"];
/// Each mode, and the call by which it asks.
const MODES: [(&str, &str); 2] = [("a2a", "/message:send"), ("mcp", "llmwiki_agent_run")];
/// Words of the page that are not in the cited snippet.
const FURTHER_DOWN: &str = "Hoist the yellow flag";

#[tokio::test]
async fn asks_shows_citations_and_opens_a_page_in_each_mode_under_each_policy() {
    let Some(chromium) = program("chromium", "chat", "install Chromium (Debian: chromium)") else {
        return;
    };
    let model = Model::saying("It stops once the post is out of sight [1].").await;
    let (mut hosts, mut visits) = (Vec::new(), Vec::new());
    for policy in POLICIES {
        let home = Home::new();
        home.settings(&format!("[sources]\npolicy = '{policy}'"));
        home.adapter("ferry", "wiki", json!({"path": ferry::wiki()}));
        home.adapter("model", "openai", model.settings());
        let server = home.serve(&[]).await;
        // Chat waits only ten seconds for some calls, so the index is built beforehand.
        server
            .ask(json!({"query": QUESTION, "mode": "evidence-only"}))
            .await;
        let source = format!("{}/sources/ferry", server.url);
        visits.extend(
            MODES.map(|(mode, _)| json!({"bridge": server.url, "source": source, "mode": mode})),
        );
        hosts.push((server, home));
    }

    let plan = json!({
        "chromium": chromium,
        "question": QUESTION,
        "sourceName": "ferry",
        "pageWords": FURTHER_DOWN,
        "visits": visits,
    });
    let (home, script) = (Home::new(), include_str!("../peers/chat/drive.mjs"));
    let mut node = home.command("node");
    node.current_dir(peer("chat", "node_modules"));
    node.args(["--input-type=module", "--eval", script, &plan.to_string()]);
    let mut browser = Process::spawn(&mut node);

    for policy in POLICIES {
        for (mode, call) in MODES {
            let line = browser.line().await;
            let line = line.unwrap_or_else(|| panic!("{mode} failed under {policy}"));
            let seen: Value = serde_json::from_str(&line).unwrap();
            let text = |key: &str| seen[key].as_str().unwrap();
            assert_has(text("answer"), "It stops once the post is out of sight");
            assert_eq!(seen["citations"][0], "[1] Fog");
            assert_has(text("evidence"), FACT);
            assert_has(text("evidence"), PAGE);
            assert_has(text("page"), FURTHER_DOWN);
            let calls = seen["calls"].as_array().unwrap();
            assert!(calls.contains(&call.into()), "{line}");
            assert!(calls.contains(&"llmwiki_read".into()), "{line}");
            assert_eq!(seen["strays"], json!([]));
        }
    }
    assert!(browser.wait().await.success());
}
