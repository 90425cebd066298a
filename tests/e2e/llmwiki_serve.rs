//! Every kind of source in one answer, with the real `llmwiki-serve` as the remote ones.

use support::*;

use crate::ferry::{self, FACT, QUESTION};

const PROTOCOLS: [&str; 3] = ["llmwiki-http", "mcp", "a2a"];

/// Serves a wiki of its own, so that a citation shows which server gave it.
async fn llmwiki_serve(home: &Home, protocol: &str) -> (Process, String) {
    let page = format!("# Upriver\n\nThe {protocol} ferry will stop for fog as well\n");
    home.write(&format!("{protocol}/upriver.md"), page);
    Process::listen("Uvicorn running", |port| {
        let mut command = home.command(peer("llmwiki-serve", "bin/llmwiki-serve"));
        command.args(["serve", protocol, "--host", "127.0.0.1", "--port", port]);
        command.args(["--enable-a2a-compat", "--io-log", "off"]);
        command
    })
    .await
}

#[tokio::test]
async fn one_answer_cites_a_wiki_both_plugins_and_all_three_protocols() {
    let home = Home::new();
    let servers =
        futures_util::future::join_all(PROTOCOLS.map(|it| llmwiki_serve(&home, it))).await;
    // Each source, and words that only it has.
    let mut facts = vec![
        ("ferry", FACT.to_owned()),
        ("glossary", "Fog is cloud".into()),
        ("notes", "bell is cracked".into()),
    ];
    for (protocol, (_, url)) in PROTOCOLS.into_iter().zip(&servers) {
        home.adapter(
            protocol,
            "remote",
            json!({"url": url, "protocol": protocol}),
        );
        facts.push((protocol, format!("The {protocol} ferry")));
    }
    home.adapter("ferry", "wiki", json!({"path": ferry::wiki()}));
    home.plugin(&library("glossary"));
    home.plugin(&repo("examples/plugins/notes.py"));
    home.write("notes.txt", "The fog bell is cracked.\n");
    // With one page from each source, the anchors 1 to 6 name them all.
    home.settings("[ask]\npages = 1");
    let answer: String = (1..=facts.len())
        .map(|n| format!("[{n}](#citation-{n})"))
        .collect();
    let model = Model::saying(&answer).await;
    home.adapter("model", "openai", model.settings());

    let from_command = home.run(&["ask", QUESTION, "--json"]).await.ok().json();
    let from_bridge = home
        .serve(&[])
        .await
        .ask(json!({ "query": QUESTION }))
        .await;

    let prompts = model.requests();
    assert_eq!(prompts.len(), 2);
    for (result, prompt) in [from_command, from_bridge].iter().zip(prompts) {
        assert_eq!(result["diagnostics"], json!([]));
        assert_eq!(result["answer"], answer);
        let cited = each(&result["citations"], "connectionId");
        assert_eq!(cited.len(), facts.len(), "{cited:?}");
        for (source, fact) in &facts {
            let at = cited.iter().position(|it| it == source).expect(source);
            assert_has(
                result["citations"][at]["passages"][0]["text"]
                    .as_str()
                    .unwrap(),
                fact,
            );
            assert_has(&prompt["body"].to_string(), fact);
        }
    }
}
