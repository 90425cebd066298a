//! The store, within one process and between several.

use std::os::unix::fs::PermissionsExt;

use super::*;

async fn listed(home: &Home) -> Value {
    home.run(&["session", "list", "--json"]).await.ok().json()["sessions"].take()
}

#[tokio::test]
async fn sessions_are_listed_shown_deleted_and_expired() {
    let home = Home::new();
    agent(&home, "plain", "", "echo noted");
    assert_eq!(listed(&home).await, json!([]));
    let first = run(&home, &["one"]).await;
    let id = text(&first["session_id"]);
    run(&home, &["apart"]).await;
    run(&home, &["two", "--session", id]).await;
    assert_eq!(each(&listed(&home).await, "first_prompt"), ["one", "apart"]);
    assert_has(&home.run(&["session", "list"]).await.ok().stdout, id);
    assert_has(
        &home.run(&["session", "show", id]).await.ok().stdout,
        "> two\nnoted",
    );

    home.run(&["session", "delete", id]).await.ok();
    assert_has(
        &home.run(&["session", "show", id]).await.exits(1).stderr,
        "there is no session",
    );
    assert_has(
        &refusal(&home, &["three", "--session", id]).await,
        "there is no session",
    );
    assert_eq!(
        home.run(&["session", "expire", "--older-than", "1h", "--json"])
            .await
            .ok()
            .json()["expired"],
        0
    );

    let home = home.env("PONTOON_SESSIONS__KEEP", "1ms");
    assert_eq!(
        home.run(&["session", "expire", "--json"]).await.ok().json()["expired"],
        1
    );
    run(&home, &["expires by itself"]).await;
    assert_eq!(listed(&home).await, json!([]));
}

#[tokio::test]
async fn the_owner_manages_the_sessions_of_http_callers_who_cannot_see_the_owner_s() {
    let home = Home::new();
    agent(&home, "plain", "", "echo noted");
    home.settings("[server]\ntoken = 'dummy-token-of-some-length'\nagents = true");
    let own = run(&home, &["mine"]).await;
    let mut server = home.serve(&[]).await;
    server.token = Some("dummy-token-of-some-length".into());
    assert_has(
        complaint(
            &server
                .tool("get_run", json!({"run_id": own["run_id"]}))
                .await,
        ),
        "there is no run",
    );
    let theirs = server.tool("ask_agent", json!({"prompt": "theirs"})).await;
    let id = text(&theirs["structuredContent"]["session_id"]);
    assert_eq!(
        each(&listed(&home).await, "first_prompt"),
        ["theirs", "mine"]
    );
    assert_has(
        &home.run(&["session", "show", id]).await.ok().stdout,
        "> theirs",
    );
    home.run(&["session", "delete", id]).await.ok();
    assert_eq!(each(&listed(&home).await, "first_prompt"), ["mine"]);
}

#[tokio::test]
async fn history_is_bounded() {
    let home = Home::new();
    home.settings("[sessions]\nhistory_messages = 2");
    agent(&home, "plain", "", r#"cat > "$HOME/prompt"; echo noted"#);
    let first = run(&home, &["apples"]).await;
    for prompt in ["pears", "plums"] {
        run(&home, &[prompt, "--session", text(&first["session_id"])]).await;
    }
    assert_has(&read(&home, "prompt"), "pears");
    assert_lacks(&read(&home, "prompt"), "apples");
}

#[tokio::test]
async fn calls_on_one_session_queue_across_processes_and_stay_in_its_folder() {
    let home = Home::new();
    agent(&home, "slow", "", HELD);
    home.write("sub/file", "");
    let (mut one, mut two) = tokio::join!(home.mcp(&[]), home.mcp(&[]));
    let first = start(
        &mut one,
        json!({"prompt": "apples", "workspace": home.path("sub")}),
    )
    .await;
    has_begun(&mut two, &first).await;
    let follow_up =
        |prompt| json!({"prompt": prompt, "session_id": first["session_id"], "wait_seconds": 0.5});
    let second = data(&mut two, "ask_agent", follow_up("pears")).await;
    let third = data(&mut one, "ask_agent", follow_up("plums")).await;
    assert_eq!([&second["status"], &third["status"]], ["queued"; 2]);
    assert_eq!(
        data(&mut two, "cancel_run", json!({"run_id": third["run_id"]})).await["status"],
        "cancelled"
    );
    assert_has(
        &home
            .run(&["session", "delete", text(&first["session_id"])])
            .await
            .exits(1)
            .stderr,
        "in progress",
    );
    assert_eq!(read(&home, "begun").len(), 1);

    for file in ["pontoon.db", "pontoon.db-wal", "pontoon.db-shm"] {
        let mode = home
            .path(".local/share/pontoon")
            .join(file)
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o600, "{file}");
    }
    home.write("go", "");
    let second = finish(&mut one, &second).await;
    assert_has(text(&second["answer"]), "<user>\napples");
    assert_eq!(second["workspace"], real(&home, "sub"));
}

#[tokio::test]
async fn a_run_is_interrupted_when_its_owner_dies_and_not_when_it_is_stopped() {
    let home = Home::new();
    agent(&home, "slow", "", HELD);
    let (mut owner, mut other) = (home.mcp(&[]).await, home.mcp(&[]).await);
    let first = start(&mut owner, json!({"prompt": "one"})).await;
    has_begun(&mut other, &first).await;
    let second = start(
        &mut other,
        json!({"prompt": "two", "session_id": first["session_id"]}),
    )
    .await;

    signal(&owner.process, Signal::STOP);
    // As if it had slept for longer than any lease.
    let age = "import sqlite3; db = sqlite3.connect('.local/share/pontoon/pontoon.db', timeout=60)
db.execute('UPDATE runs SET lease_until = 0'); db.commit()";
    Output::of(home.command("python3").args(["-c", age]))
        .await
        .ok();
    assert_eq!(peek(&mut other, &first).await["status"], "running");
    assert_eq!(peek(&mut other, &second).await["status"], "queued");

    signal(&owner.process, Signal::KILL);
    let first = finish(&mut other, &first).await;
    assert_eq!(
        [&first["status"], &first["answer"]],
        ["interrupted", "begun\n"]
    );
    assert_eq!(first["workspace"], real(&home, ""));
    home.write("go", "");
    assert_eq!(finish(&mut other, &second).await["status"], "completed");
}

#[tokio::test]
async fn processes_that_start_together_share_a_new_store() {
    let home = Home::new();
    agent(&home, "plain", "", "echo noted");
    futures_util::future::join_all((0..5).map(|_| run(&home, &["hi"]))).await;
    assert_eq!(each(&listed(&home).await, "first_prompt"), ["hi"; 5]);
}

#[tokio::test]
async fn a_damaged_store_is_named_and_left_as_it_is() {
    let home = Home::new();
    agent(&home, "plain", "", "echo noted");
    home.settings("[store]\npath = 'notes.db'");
    let notes = "not a database\n".repeat(100);
    home.write(".config/pontoon/notes.db", &notes);
    let said = refusal(&home, &["hi"]).await;
    assert_has(&said, "notes.db");
    assert_has(&said, "move the file aside");
    assert_eq!(read(&home, ".config/pontoon/notes.db"), notes);
}
