//! `pontoon mcp --shared`: many clients, one host.

use futures_util::future::join_all;

use super::*;

const SHARED: [&str; 3] = ["--shared", "--linger", "1s"];

async fn relay(home: &Home, plan: Value) -> Client {
    Client::start(home, on_stdio(&SHARED, plan)).await
}

/// The host is the parent of the servers.
async fn host_of(home: &Home, client: &mut Client) -> String {
    let server = client.ask("pid").await;
    let parent = Output::of(home.command("ps").args(["-o", "ppid=", "-p", &server])).await;
    parent.ok().stdout.trim().into()
}

fn sockets(home: &Home) -> Vec<PathBuf> {
    let files = fs::read_dir(home.path(".cache/pontoon/shared")).unwrap();
    files
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension().unwrap() == "sock")
        .collect()
}

#[tokio::test]
async fn five_clients_share_one_server_and_the_host_leaves_after_them() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    let plans =
        (0..5).map(|it| json!({"name": it.to_string(), "asks": true, "mode": MODES[it % 2].0}));
    let mut clients = join_all(plans.map(|plan| relay(&home, plan))).await;
    let pids = join_all(clients.iter_mut().map(|it| it.ask("pid"))).await;
    assert!(pids.iter().all(|it| *it == pids[0]), "{pids:?}");
    assert_eq!(
        join_all(clients.iter_mut().map(|it| it.ask("who"))).await,
        ["0", "1", "2", "3", "4"]
    );
    let [socket] = &sockets(&home)[..] else {
        panic!("there is not one socket")
    };
    assert_eq!(
        (mode_of(socket), mode_of(socket.parent().unwrap())),
        (0o600, 0o700)
    );

    let host = host_of(&home, &mut clients[0]).await;
    let mut last = clients.pop().unwrap();
    join_all(clients.into_iter().map(Client::leave)).await;
    assert_eq!(last.ask("pid").await, pids[0]);
    last.leave().await;
    ends(&pids[0]).await;
    ends(&host).await;
    assert!(sockets(&home).is_empty());
}

#[tokio::test]
async fn a_server_that_asks_for_roots_or_is_not_to_be_shared_is_each_clients_own() {
    let home = home();
    add_desk(&home, "desk", json!({"shared": false}));
    let program = peer("mcp-servers", "node_modules/.bin/mcp-server-filesystem");
    manifest(
        &home,
        "files",
        &json!({"protocol": "mcp", "command": program}),
    );
    let files = ["a", "b", "c"].map(|it| home.write(&format!("{it}/log.txt"), it));
    let mut a = relay(&home, json!({"roots": [home.path("a")]})).await;
    let mut b = relay(&home, json!({"roots": [home.path("b")]})).await;
    let read = |index: usize| json!({"path": files[index]});
    let texts = tokio::join!(
        a.says("read_text_file", read(0)),
        b.says("read_text_file", read(1))
    );
    assert_eq!(texts, ("a".into(), "b".into()));
    assert!(has_failed(&a.call("read_text_file", read(1)).await));
    a.request("move", json!({"roots": [home.path("c")]})).await;
    assert_eq!(a.says("read_text_file", read(2)).await, "c");
    assert!(has_failed(&b.call("read_text_file", read(2)).await));

    let own = a.ask("pid").await;
    assert_ne!(b.ask("pid").await, own);
    a.leave().await;
    ends(&own).await;
}

#[tokio::test]
async fn each_client_keeps_its_workspace_and_its_rights() {
    let home = home();
    home.write("notes/tides.md", "# Tides\n");
    home.adapter("notes", "wiki", json!({"path": home.path("notes")}));
    home.adapter("hand", "command", json!({"binary": "/bin/sh", "args": ["-c", "cat >/dev/null; pwd"], "read_only_args": ["read-only"]}));
    let mut clients = Vec::new();
    for (folder, flags) in [("fore", &["--write"][..]), ("aft", &[])] {
        home.write(&format!("{folder}/file"), "");
        let plan = on_stdio(
            &[&SHARED, flags].concat(),
            json!({"cwd": home.path(folder)}),
        );
        clients.push((folder, Client::start(&home, plan).await));
    }
    assert_eq!(sockets(&home).len(), 1);
    for (folder, client) in &mut clients {
        assert_eq!(client.has("edit_page").await, *folder == "fore");
        let answer = client
            .says("ask_agent", json!({"agent": "hand", "prompt": "Where?"}))
            .await;
        assert_has(&answer, &format!("/{folder}"));
    }
}

#[tokio::test]
async fn a_relay_fails_the_open_call_and_carries_on_when_the_host_is_killed() {
    for (mode, _) in MODES {
        let home = home();
        add_desk(&home, "desk", json!({}));
        let mut client = relay(&home, json!({"name": "Ada", "asks": true, "mode": mode})).await;
        let host = host_of(&home, &mut client).await;
        client
            .send(
                "tools/call",
                json!({"name": "keep", "arguments": {"ms": 100_000}}),
            )
            .await;
        eventually("the call", async || !journal(&home, "desk keep").is_empty()).await;
        kill_process(pid(&host), Signal::KILL).unwrap();
        assert_has(
            &client.receive().await.to_string(),
            "may or may not have taken effect",
        );
        assert_eq!(client.ask("who").await, "Ada");
        assert_eq!(journal(&home, "desk keep").len(), 1);
        client.leave().await;
        all_end(&home, "desk").await;
    }
}

#[tokio::test]
async fn the_host_gives_way_to_a_newer_program() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    let mut old = relay(&home, json!({})).await;
    let host = host_of(&home, &mut old).await;
    Output::of(home.command("cp").arg(pontoon()).arg("newer"))
        .await
        .ok();
    let mut plan = on_stdio(&SHARED, json!({}));
    plan["command"] = json!(home.path("newer"));
    let mut new = Client::start(&home, plan).await;
    ends(&host).await;
    let successor = host_of(&home, &mut new).await;
    assert_eq!(host_of(&home, &mut old).await, successor);
    let name = Output::of(home.command("ps").args(["-o", "comm=", "-p", &successor])).await;
    assert_has(&name.stdout, "newer");
}

#[tokio::test]
async fn other_settings_get_another_host() {
    let home = home();
    home.write("notes/tides.md", "# Tides\n");
    let mut plain = relay(&home, json!({})).await;
    let with_wiki = on_stdio(&[&SHARED[..], &["--wiki", "notes"]].concat(), json!({}));
    let mut with_wiki = Client::start(&home, with_wiki).await;
    assert!(with_wiki.has("read_page").await && !plain.has("read_page").await);
    assert_eq!(sockets(&home).len(), 2);
}

#[tokio::test]
async fn a_question_for_a_cancelled_call_goes_to_no_other_client() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    let (mut a, mut b) = (
        relay(&home, json!({"asks": true})).await,
        relay(&home, json!({"asks": true})).await,
    );
    assert_eq!(a.ask("pid").await, b.ask("pid").await);
    assert!(has_failed(
        &a.call("insist", json!({"ms": 2500, "patience": 1500}))
            .await
    ));
    eventually("the question", async || {
        b.says("label", json!({"ms": 1500})).await;
        !journal(&home, "insisted").is_empty()
    })
    .await;
    assert!(b.heard("elicitation/create").await.is_empty());
}

#[tokio::test]
async fn a_late_request_for_roots_takes_no_session_from_its_users() {
    let home = home();
    add_desk(&home, "desk", json!({}));
    let (mut a, mut b) = (
        relay(&home, json!({"roots": ["/a"]})).await,
        relay(&home, json!({"roots": ["/b"]})).await,
    );
    b.says("keep", json!({"text": "a diary"})).await;
    assert_has(
        &a.call("roots", json!({})).await.to_string(),
        "the next call gets one of its own",
    );
    assert_eq!(a.ask("roots").await, "file:///a");
    assert_eq!(
        [a.ask("kept").await, b.ask("kept").await],
        ["empty", "a diary"]
    );
    assert_eq!(b.ask("roots").await, "file:///b");
    assert_eq!(b.ask("kept").await, "a diary");
}
