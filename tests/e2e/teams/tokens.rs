//! A token's life, and its rate.

use super::*;

#[tokio::test]
async fn a_token_is_shown_once_and_works_until_it_is_revoked() {
    let home = home_with("require_token = true\nio_log = 'file'\nio_log_path = 'io.jsonl'");
    let mut server = home.serve(&[]).await;
    server.get("/sources").await.expect(401);
    server.token = token(&home, "ada --scope ask,agents").await;
    server.ask(json!({"query": QUESTION})).await;
    let listed = home.run(&["token", "list", "--json"]).await.ok();
    assert_eq!(
        listed.json()["tokens"][0]["scopes"],
        json!(["ask", "agents"])
    );
    let table = home.run(&["token", "list"]).await.ok().stdout;
    assert_has(&table, "600/minute");

    let secret = server.token.clone().unwrap();
    let random = secret.strip_prefix("pontoon_").unwrap();
    for text in [listed.stdout, table, server.process.log()] {
        assert_lacks(&text, random);
    }
    let files_with = async |text| {
        Output::of(home.command("grep").args(["-rlF", text, "."]))
            .await
            .stdout
    };
    assert_has(&files_with("600/minute").await, "pontoon.db");
    assert_eq!(files_with(random).await, "");

    let stream = hold(&server).await;
    home.run(&["token", "revoke", "ada"]).await.ok();
    assert_has(
        &server.get("/sources").await.expect(401).to_string(),
        "revoked",
    );
    assert_lacks(&stream.text().await.unwrap(), "COMPLETED");
    server.token = None;
    server.get("/sources").await.expect(401);
    home.write("go", "");
}

#[tokio::test]
async fn a_token_that_could_mislead_is_not_made() {
    let home = home();
    token(&home, "ada").await;
    for (words, code, cure) in [
        ("add ada", 1, "revoke that one first"),
        ("add a/b", 1, "letters, digits"),
        ("add bo --scope wirte", 2, "did you mean `write`"),
        ("add bo --rate 0/day", 2, "60/minute"),
        (
            "add bo --scope ask,admin --source deck",
            1,
            "a token for each purpose",
        ),
        ("add bo --agent deckhand", 1, "add the scope `agents`"),
        ("add bo --source deck,", 1, "name is empty"),
        ("revoke adda", 1, "did you mean `ada`"),
    ] {
        let args: Vec<_> = ["token"].into_iter().chain(words.split(' ')).collect();
        assert_has(&home.run(&args).await.exits(code).stderr, cure);
    }
}

#[tokio::test]
async fn the_first_token_closes_the_host_for_good_unless_the_operator_waives_that() {
    let home = home_with("");
    let running = home.serve(&[]).await;
    running.get("/sources").await.ok();
    let made = home.run(&["token", "add", "ada"]).await.ok();
    assert_has(&made.stderr, "every client over HTTP needs a token");
    running.get("/sources").await.expect(401);
    home.run(&["token", "revoke", "ada"]).await.ok();
    for server in [running, home.serve(&[]).await] {
        server.get("/sources").await.expect(401);
    }

    let file = home.path("export").display().to_string();
    home.run(&["store", "export", &file]).await.ok();
    let moved = Home::new();
    moved.run(&["store", "import", &file]).await.ok();
    moved.serve(&[]).await.get("/sources").await.expect(401);

    let home = home.env("PONTOON_SERVER__REQUIRE_TOKEN", "false");
    home.serve(&[]).await.get("/sources").await.ok();
    let made = home.run(&["token", "add", "bo"]).await.ok();
    assert_has(&made.stderr, "`server.require_token = false` lets in");
}

#[tokio::test]
async fn tokens_that_are_imported_close_a_running_host_at_once() {
    let (first, home) = (Home::new(), home_with(""));
    token(&first, "ada").await;
    let file = first.path("export").display().to_string();
    first.run(&["store", "export", &file]).await.ok();
    home.run(&["token", "list"]).await;
    let running = home.serve(&[]).await;
    // Long enough for the host to remember that the store has none.
    for _ in 0..5 {
        running.get("/sources").await.ok();
        tokio::time::sleep(std::time::Duration::from_millis(60)).await;
    }
    home.run(&["store", "import", &file]).await.ok();
    running.get("/sources").await.expect(401);
}

#[tokio::test]
async fn a_store_that_cannot_be_read_does_not_open_the_host() {
    let home = Home::new();
    token(&home, "ada").await;
    home.write(".local/share/pontoon/pontoon.db", "damaged ".repeat(1000));
    home.serve(&[]).await.get("/sources").await.expect(401);
    // A store that another release or host wrote has no marker beside it.
    let marker = home.path(".local/share/pontoon/pontoon.db.had-tokens");
    std::fs::rename(&marker, home.path("aside")).unwrap();
    home.serve(&[]).await.get("/sources").await.expect(503);
    std::fs::rename(home.path("aside"), &marker).unwrap();
    std::fs::remove_file(marker.with_extension("")).unwrap();
    home.serve(&[]).await.get("/sources").await.expect(401);
}

#[tokio::test]
async fn past_its_rate_a_token_is_told_when_to_return() {
    let home = home();
    let mut server = home.serve(&[]).await;
    server.token = token(&home, "ada --rate 2/day").await;
    for _ in 0..2 {
        server.get("/sources").await.ok();
    }
    for path in [
        "/message:send",
        "/mcp",
        "/a2a",
        "/v1/chat/completions",
        "/sources/deck/search",
        "/console/api/runs",
    ] {
        let reply = server.post(path, json!({"query": QUESTION})).await;
        assert_eq!(reply.expect(429)["error"]["code"], "rate_limit_exceeded");
        let wait: u32 = reply.header("retry-after").unwrap().parse().unwrap();
        assert!((1..=12 * 3600).contains(&wait), "{wait}");
    }
    server.get("/console/api/runs").await.ok();
    server.token = token(&home, "bo --rate 2/day").await;
    server.get("/sources").await.ok();
}

#[tokio::test]
async fn an_export_carries_tokens_and_revives_none() {
    let (old, new) = (home(), home());
    let (ada, bo) = (
        token(&old, "ada --source deck").await,
        token(&old, "bo").await,
    );
    let file = old.path("export").display().to_string();
    old.run(&["store", "export", &file]).await.ok();
    new.run(&["store", "import", &file]).await.ok();
    new.run(&["token", "revoke", "bo"]).await.ok();
    new.run(&["store", "import", &file]).await.ok();

    let other = home();
    token(&other, "ada").await;
    assert_has(
        &format!("{:?}", other.run(&["store", "import", &file]).await),
        "a different token here is called `ada`",
    );

    let mut server = new.serve(&[]).await;
    server.token = ada;
    assert_eq!(
        each(&server.get("/sources").await.ok()["sources"], "id"),
        ["deck"]
    );
    server.token = bo;
    server.get("/sources").await.expect(401);
}
