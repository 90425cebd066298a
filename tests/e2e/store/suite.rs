//! What must hold on either database.

use futures_util::future::join_all;

use super::*;

pub async fn a_task_is_polled_streamed_and_cancelled_on_another_host(site: &Site) {
    let (owner, other) = site.two_hosts().await;
    let kept = owner.door.begin("kept", "job-held-1").await;
    let dropped = owner.door.begin("dropped", "job-held-2").await;
    let polled = other.door.task(&kept).await;
    assert_eq!(
        [state(&polled), answer(&polled)],
        ["TASK_STATE_WORKING", "begun\n"]
    );

    let cancel = other
        .door
        .request(Method::POST, &format!("/tasks/{dropped}:cancel"));
    Reply::to(cancel.json(&json!({}))).await.ok();
    assert_eq!(
        state(&owner.door.ended(&dropped).await),
        "TASK_STATE_CANCELED"
    );

    let stream = other.door.subscribe(&kept).await;
    site.release("job-held-1");
    assert_eq!(streamed(stream).await, ["begun\njob-held-1", COMPLETED]);
    assert_eq!(
        site.read("ledger"),
        "+job-held-1\n+job-held-2\n-job-held-1\n"
    );
}

pub async fn runs_of_a_session_take_turns_across_hosts(site: &Site) {
    let (one, other) = site.two_hosts().await;
    let jobs = (0..6).map(async |number| {
        let door = [&one.door, &other.door][number % 2];
        door.complete("talk", &format!("job-{number}")).await
    });
    join_all(jobs).await;

    let ledger = site.read("ledger");
    let entries: Vec<_> = ledger.lines().map(|line| &line[1..]).collect();
    assert_eq!(entries.len(), 12, "{ledger}");
    assert!(entries.chunks(2).all(|it| it[0] == it[1]), "{ledger}");
    let last_was_told = site.read(&format!("{}.told", entries[11]));
    entries
        .iter()
        .for_each(|job| assert_has(&last_was_told, job));
}

pub async fn a_dead_hosts_runs_are_interrupted_and_its_session_goes_on(site: &Site) {
    let (mut owner, other) = site.two_hosts().await;
    let running = owner.door.begin("talk", "job-held").await;
    let queued = owner.door.send("talk", "job-queued").await;
    let next = other.door.send("talk", "job-next").await;
    let stream = other.door.subscribe(&running).await;
    assert_eq!(other.run(&next).await["status"], "queued");

    owner.kill().await;
    site.age(&[&running, &queued]).await;
    assert_eq!(streamed(stream).await, ["begun", FAILED]);
    assert_eq!(state(&other.door.ended(&next).await), COMPLETED);

    let again = Host::start(owner.home, &[]).await;
    for id in [&running, &queued] {
        assert_eq!(again.run(id).await["status"], "interrupted");
    }
    assert_eq!(site.read("ledger"), "+job-held\n+job-next\n-job-next\n");
}

pub async fn any_text_is_kept_and_lists_filter_and_page(site: &Site) {
    let Host { door, server, .. } = &site.host().await;
    let odd = "'); DROP TABLE runs; -- $1 {now} \\ \0 \u{1}0 \u{1}1 渡し船 ⛴";
    let prompt = format!("{odd} job-odd");
    let first = door.complete(odd, &prompt).await;
    let task = door.task(&first).await;
    assert_eq!(task["contextId"], odd);
    assert_eq!(task["history"][0]["parts"][0]["text"], prompt);
    door.get("/tasks/no%00ne").await.expect(404);

    let second = door.complete("plain", "job-2").await;
    let third = door.begin("plain", "job-held").await;
    let list = async |query: &str| door.get(&format!("/tasks?{query}")).await.ok();
    let page = list("pageSize=2").await;
    assert_eq!(each(&page["tasks"], "id"), [&third, &second]);
    assert_eq!(page["totalSize"], 3);
    let token = page["nextPageToken"].as_str().unwrap();
    for (query, expected) in [
        (&*format!("pageToken={token}"), vec![&first]),
        ("contextId=plain", vec![&third, &second]),
        ("status=TASK_STATE_COMPLETED", vec![&second, &first]),
        (
            "statusTimestampAfter=2001-01-01T00:00:00Z",
            vec![&third, &second, &first],
        ),
        ("statusTimestampAfter=2201-01-01T00:00:00Z", vec![]),
    ] {
        assert_eq!(each(&list(query).await["tasks"], "id"), expected, "{query}");
    }
    assert_has(&server.get("/metrics").await.text, "pontoon_sessions 2");
}

pub async fn sessions_are_listed_deleted_and_expired(site: &Site) {
    let (host, operator) = (site.host().await, site.home());
    for (session, job) in [("a", "job-1"), ("b", "job-2"), ("a", "job-3")] {
        host.door.complete(session, job).await;
    }
    host.door.begin("busy", "job-held").await;
    let session =
        async |args: &[&str]| operator.run(&[&["session", "--json"], args].concat()).await;

    let listed = session(&["list"]).await.ok().json()["sessions"].take();
    assert_eq!(
        each(&listed, "first_prompt"),
        ["job-held", "job-1", "job-2"]
    );
    assert_eq!(listed[1]["runs"], 2);
    assert_has(
        &session(&["delete", "busy"]).await.exits(1).stderr,
        "in progress",
    );
    session(&["delete", "b"]).await.ok();
    for (age, count) in [("1h", 0), ("0s", 1)] {
        let expired = session(&["expire", "--older-than", age]).await.ok().json();
        assert_eq!(expired["expired"], count);
    }
    assert_eq!(
        each(&session(&["list"]).await.ok().json()["sessions"], "id"),
        ["busy"]
    );
}

/// From SQLite to the site's database, and from there to a file again.
pub async fn an_export_is_imported_once_and_whole_or_not_at_all(site: &Site) {
    let laptop = Site::sqlite();
    let old = laptop.host().await;
    let first = old.door.complete("talk", "\0 job-1").await;
    let second = old.door.complete("talk", "job-2").await;
    let saved = json!({"runtimeName": "Ferry desk"});
    old.server.put("/settings/config.json", saved).await.ok();
    let exported = old
        .home
        .run(&["store", "export", "all.jsonl", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(exported["rows"]["runs"], 2);
    let again = old
        .home
        .run(&["store", "export", "all.jsonl"])
        .await
        .exits(1);
    assert_has(&again.stderr, "choose another name");
    let file = old.home.path("all.jsonl");
    let mode = std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap());
    assert_eq!(mode & 0o077, 0);

    let (home, whole) = (site.home(), std::fs::read_to_string(file).unwrap());
    let import = async |text: &str| {
        home.write("in.jsonl", text);
        home.run(&["store", "import", "in.jsonl", "--json"]).await
    };
    let without_end = whole.trim_end().rsplit_once('\n').unwrap().0;
    for (text, complaint) in [
        ("# Notes", "not an export"),
        (without_end, "cut short"),
        (
            &whole.replace(r#""format":1"#, r#""format":2"#),
            "upgrade Pontoon",
        ),
        (
            &whole.replace(r#""events""#, r#""boats""#),
            "the table `boats`",
        ),
        (
            &whole.replace(r#""event":"#, r#""event) --":"#),
            "the column `event) --`",
        ),
        (
            &whole.replace(r#""number":1,"#, r#""number":"1","#),
            "wrong type",
        ),
    ] {
        assert_has(&import(text).await.exits(1).stderr, complaint);
    }
    let imported = import(&whole).await.ok().json();
    assert_eq!(
        imported,
        json!({"rows": exported["rows"], "already_present": 0, "settings": true})
    );
    let repeated = import(&whole).await.ok().json();
    assert_eq!(
        [&repeated["rows"]["runs"], &repeated["settings"]],
        [&json!(0), &json!(false)]
    );
    home.run(&["store", "export", "out.jsonl"]).await.ok();
    assert_eq!(
        std::fs::read_to_string(home.path("out.jsonl")).unwrap(),
        whole
    );

    let new = Host::start(home, &[]).await;
    assert_eq!(new.door.task(&first).await, old.door.task(&first).await);
    assert_eq!(
        new.server.get("/settings.json").await.ok()["runtime"]["name"],
        "Ferry desk"
    );
    let third = new.door.complete("talk", "job-3").await;
    assert_has(&site.read("job-3.told"), "job-2");
    assert_eq!(
        each(&new.door.get("/tasks").await.ok()["tasks"], "id"),
        [third, second, first]
    );

    if let Some(postgres) = &site.postgres {
        let tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'
            AND tablename NOT IN ('_sqlx_migrations', 'saved_settings')";
        for table in postgres.sql(tables).await.lines() {
            assert!(
                exported["rows"][table].is_u64(),
                "exports leave out `{table}`"
            );
        }
    }
}
