//! Servers on streamable HTTP: keys, logins and replicas.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_key_goes_in_a_header_and_nowhere_else() {
    let home = home()
        .env("DESK_KEY", "brass-key-1234")
        .env("PONTOON_LOG", "debug");
    let (_remote, url) = listen(&home, "desk", &[("KEY", "brass-key-1234")]).await;
    manifest(&home, "desk", &json!({"url": url}));
    assert_has(
        &home.run(&["call", "label"]).await.exits(2).stderr,
        "pontoon plugin login desk",
    );

    manifest(
        &home,
        "desk",
        &json!({"url": url, "headers": {"X-Key": {"env": "DESK_KEY"}}}),
    );
    for (mode, _) in MODES {
        let mut client = Client::start(
            &home,
            on_stdio(&[], json!({"mode": mode, "name": "Ada", "asks": true})),
        )
        .await;
        assert_eq!(client.ask("who").await, "Ada");
        assert_lacks(&client.process.log(), "brass-key");
    }
}

/// Plays the browser for `pontoon plugin login`.
async fn log_in(home: &Home, name: &str) {
    let mut login = home.spawn(&["plugin", "login", name]);
    eventually("an address", async || {
        login.log().contains("code_challenge_method=S256")
    })
    .await;
    let log = login.log();
    let address = log
        .lines()
        .find(|it| it.starts_with("http://127.0.0.1:"))
        .unwrap();
    let consent = Reply::to(client().get(address)).await;
    let back = consent.header("location").unwrap();
    let stray = Reply::to(client().get(back.replace("state=", "state=x"))).await;
    assert_has(&stray.text, "not the login");
    assert_has(&Reply::to(client().get(back)).await.text, "logged in");
    assert_has(&login.line().await.unwrap(), "Logged in");
    assert!(login.wait().await.success());
}

#[tokio::test]
async fn five_processes_share_one_login_as_its_token_expires() {
    let home = home();
    let (remote, url) = listen(&home, "guarded", &[("LIFE", "3")]).await;
    home.adapter("desk", "mcp", json!({"url": url}));
    log_in(&home, "desk").await;
    let stored = Output::of(home.command("find").args([".", "-name", "oauth.json"]))
        .await
        .stdout;
    assert_eq!(mode_of(&home.path(stored.trim())), 0o600);

    let mut hosts = join_all((0..5).map(|_| home.mcp(&[]))).await;
    let mut round = async || {
        for result in join_all(hosts.iter_mut().map(|it| it.tool("label", json!({})))).await {
            assert_eq!(said(&json!({"result": result})), "desk");
        }
    };
    let renewals = || remote.log().matches("renewed").count();
    eventually("two renewals", async || {
        round().await;
        renewals() >= 2
    })
    .await;
    // A token may also end before its time.
    let before = renewals();
    Reply::to(client().post(url.replace("/mcp", "/expire")))
        .await
        .ok();
    round().await;
    assert!(renewals() > before);
    assert_lacks(&remote.log(), "reused");
}

/// Two desks on HTTP as the replicas of `desk`.
async fn replicas(home: &Home, weights: [u32; 2]) -> Vec<Process> {
    let mut processes = Vec::new();
    for (name, weight) in ["near", "far"].into_iter().zip(weights) {
        let (process, url) = listen(home, "desk", &[("LABEL", name)]).await;
        home.settings(&format!("[adapters.{name}]\ntype = 'mcp'\nreplica_of = 'desk'\nweight = {weight}\nsettings.url = '{url}'"));
        processes.push(process);
    }
    processes
}

#[tokio::test]
async fn no_read_only_call_fails_when_a_replica_is_killed_under_load() {
    let home = home();
    let processes = replicas(&home, [100, 100]).await;
    home.settings("[routing]\nstrategy = 'weighted'");
    let server = home.serve(&[]).await;
    let work = async || {
        for _ in 0..40 {
            said(&json!({"result": server.tool("label", json!({"ms": 30})).await}));
        }
    };
    let kill = async {
        eventually("load on both", async || {
            ["near label", "far label"]
                .iter()
                .all(|it| journal(&home, it).len() > 30)
        })
        .await;
        kill_process(pid(&processes[0].id().to_string()), Signal::KILL).unwrap();
        journal(&home, "far label").len()
    };
    let (_, before) = tokio::join!(join_all((0..16).map(|_| work())), kill);
    assert!(journal(&home, "far label").len() > before + 100);
}

#[tokio::test]
async fn a_call_that_may_have_changed_something_is_repeated_only_if_idempotent() {
    for (tool, is_repeated) in [("fall", false), ("fall_again", true)] {
        let home = home();
        let mut processes = replicas(&home, [100, 1]).await;
        let mut client = Client::start(&home, on_stdio(&[], json!({}))).await;
        assert_eq!(
            client
                .tools()
                .await
                .iter()
                .filter(|it| it.ends_with("label"))
                .count(),
            1
        );
        assert_eq!(client.ask("label").await, "near");
        let outcome = client.call(tool, json!({"text": "near"})).await;
        assert_eq!(has_failed(&outcome), !is_repeated, "{outcome}");
        assert_eq!(journal(&home, "far fall").len(), usize::from(is_repeated));
        // A replica that is still dying may take a request. One that is dead cannot have.
        processes[0].wait().await;
        assert_eq!(client.says("fall", json!({})).await, "far");
    }
}
