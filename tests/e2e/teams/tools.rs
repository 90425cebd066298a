//! Who may call a tool that is not marked read-only.

use super::*;

const TOOLS: [&str; 4] = ["peek", "vouched", "unmarked", "erase"];
const READING: [&str; 2] = ["peek", "vouched"];

fn rigged() -> Home {
    let home = Home::new();
    home.plugin(&repo("tests/e2e/teams/rigger.py"));
    home.settings("[adapters.rigger]\nread_only_tools = ['vouched', 'erase', 'pek']");
    home
}

/// The tools that run when they are called by name, and those that run in a callback.
async fn usable(mut call: impl AsyncFnMut(&str, Value) -> Value) -> [Vec<&'static str>; 2] {
    let [mut direct, mut relayed] = [Vec::new(), Vec::new()];
    let ran = |result: Value| result.to_string().contains("it ran");
    for name in TOOLS {
        direct.extend(ran(call(name, json!({})).await).then_some(name));
        relayed.extend(ran(call("relay", json!({"name": name})).await).then_some(name));
    }
    [direct, relayed]
}

#[tokio::test]
async fn over_http_only_a_writer_gets_a_tool_that_is_not_marked_read_only() {
    let home = rigged();
    let mut servers = [home.serve(&[]).await, home.serve(&["--write"]).await];
    for words in [None, Some("ada"), Some("owner --scope ask,write")] {
        let secret = match words {
            Some(words) => token(&home, words).await,
            None => None,
        };
        for (server, lets_write) in servers.iter_mut().zip([false, true]) {
            server.token = secret.clone();
            let writes = lets_write && words != Some("ada");
            let expected = if writes { &TOOLS[..] } else { &READING };
            let found = usable(async |name, arguments| server.tool(name, arguments).await);
            assert_eq!(found.await, [expected; 2], "{words:?} {lets_write}");
            let listed = server.post("/mcp", rpc("tools/list", json!({}))).await;
            assert_eq!(listed.text.contains("unmarked"), writes);
        }
    }
}

#[tokio::test]
async fn the_operator_keeps_unmarked_tools_but_does_not_lend_them() {
    let home = rigged();
    let mut mcp = home.mcp(&[]).await;
    let found = usable(async |name, arguments| mcp.tool(name, arguments).await).await;
    assert_eq!(found, [&TOOLS[..3], &READING]);
    home.run(&["call", "unmarked"]).await.ok();
}

#[tokio::test]
async fn doctor_names_a_mark_that_cannot_apply() {
    let report = rigged().run(&["doctor"]).await.exits(1).stdout;
    assert_has(&report, "no tool `pek`; did you mean `peek`?");
    assert_has(&report, "`erase` says that it writes");
    assert_lacks(&report, "vouched");
}
