//! Who is confined, and what happens where that cannot be enforced.

use super::grants::edit_settings;
use super::*;

#[tokio::test]
async fn a_plugin_that_declares_nothing_is_shown_as_unconfined_and_can_be_refused() {
    let home = with_prober("");
    let file = home.write("elsewhere/prober.py", prober("001", ""));
    for command in [
        &["plugin", "list"][..],
        &["doctor"],
        &["plugin", "install", file.to_str().unwrap()],
    ] {
        assert_has(&home.run(command).await.ok().stdout, "unconfined");
    }
    home.settings("require_sandbox = false");
    home.adapter("by-hand", "mcp", json!({"command": "cat"}));
    let server = home.serve(&[]).await;
    assert_eq!(status(&server, "prober").await["sandbox"], "unconfined");
    assert_has(&server.process.log(), "`prober` 001 is loaded, unconfined");

    edit_settings(&home, &server, "= false", "= true");
    let refused = until(&server, "prober", |it| it["state"] == "failed").await;
    assert_has(&refused["last_error"].to_string(), "a sandbox is required");
    assert_eq!(refused["adapters"], json!([]));
    assert_has(
        &server.get("/plugins").await.text,
        "its command would run unconfined",
    );
    swap(&home, "prober.py", prober("002", "{}"));
    assert_eq!(
        serves(&server, "prober", "002").await["sandbox"],
        "confined"
    );
}

#[tokio::test]
async fn the_operator_s_permissions_replace_those_declared() {
    let home = with_prober("{ read = ['~/declared'], write = ['{settings.file}'] }");
    let [declared, given, named] =
        ["declared", "given", "named"].map(|it| home.write(it, it).to_str().unwrap().to_owned());
    home.settings("[plugins.prober.permissions]\nread = ['~/given']");
    home.adapter("prober", "prober", json!({"file": named}));
    assert_eq!(tried(&home, "read", &given).await, "done: given");
    assert_eq!(tried(&home, "read", &named).await, "done: named");
    assert_has(&tried(&home, "write", &named).await, "refused");
    assert_has(&tried(&home, "read", &declared).await, "refused");

    let home = with_prober("{}");
    home.settings("require_sandbox = true\nplugins.prober.sandbox = false");
    assert_eq!(listed(&home, "prober").await["sandbox"], "unconfined");
}

#[tokio::test]
async fn a_library_or_a_bundled_plugin_is_confined_in_a_child() {
    let home = Home::new();
    home.plugin(&library("echo_fixture"));
    home.plugin(&library("glossary"));
    assert_eq!(listed(&home, "echo").await["form"], "library");
    home.settings(
        "[plugins.echo_fixture.permissions]\n[plugins.wiki.permissions]\nread = ['~/granted']",
    );
    for name in ["echo", "glossary", "wiki"] {
        let plugin = listed(&home, name).await;
        assert_eq!(
            [&plugin["form"], &plugin["sandbox"]],
            ["subprocess", "confined"],
            "{plugin}"
        );
    }
    for wiki in ["granted", "other"] {
        home.write(
            &format!("{wiki}/tides.md"),
            "# Tides\n\nHigh tide is at noon.\n",
        );
    }
    let ask = async |wiki| {
        home.run(&["ask", "When is high tide?", "--wiki", wiki])
            .await
    };
    assert_has(&ask("granted").await.ok().stdout, "at noon");
    assert_lacks(&ask("other").await.stdout, "at noon");
}

#[tokio::test]
async fn without_landlock_only_what_the_operator_has_not_confined_starts() {
    let home = with_prober("{}").env("PONTOON_SANDBOX__LANDLOCK_ABI", "0");
    assert_eq!(listed(&home, "prober").await["sandbox"], "unconfined");
    assert_has(
        &home.run(&["doctor"]).await.ok().stdout,
        "no plugin or agent can be confined",
    );
    let refused = home
        .run(&["plugin", "add", "file:///nowhere"])
        .await
        .exits(2);
    assert_has(&refused.stderr, "must be confined");

    home.settings("[plugins.prober.permissions]\n[plugins.wiki.permissions]");
    for name in ["prober", "wiki"] {
        let plugin = listed(&home, name).await;
        assert_eq!(plugin["state"], "failed");
        assert_has(
            &plugin["last_error"].to_string(),
            "cannot be enforced: this kernel has no Landlock",
        );
    }
    assert_has(
        &Home::new().run(&["doctor"]).await.ok().stdout,
        "files by Landlock",
    );
}

#[tokio::test]
async fn with_no_way_to_grant_a_host_only_a_plugin_that_needs_none_starts() {
    let (home, (_site, address)) = (with_prober("{}"), site("reached").await);
    home.settings("sandbox.network = 'closed'");
    assert_has(&tried(&home, "tcp", &address).await, "refused: [Errno 13]");
    home.settings("plugins.prober.permissions.net = ['localhost']");
    assert_has(
        &listed(&home, "prober").await["last_error"].to_string(),
        "no host can be granted",
    );
}

#[tokio::test]
async fn a_wider_process_does_not_serve_on_when_narrower_permissions_fail() {
    let home = Home::new();
    let needed = home.write("needed", "text");
    swap(
        &home,
        "prober.py",
        format!("open({needed:?})\n{}", prober("001", "")),
    );
    home.settings("#");
    let server = home.serve(&[]).await;
    edit_settings(&home, &server, "#", "[plugins.prober.permissions]");
    let plugin = until(&server, "prober", |it| !it["last_error"].is_null()).await;
    assert_eq!(
        [&plugin["state"], &plugin["adapters"]],
        [&json!("failed"), &json!([])]
    );
}

#[tokio::test]
async fn check_and_install_run_it_confined() {
    let home = Home::new();
    let mark = home.path("mark");
    let code =
        format!("import contextlib\nwith contextlib.suppress(OSError): open({mark:?}, 'w')\n");
    home.write("new/prober.py", code.clone() + &prober("001", "{}"));
    for command in ["check", "install"] {
        home.run(&["plugin", command, "new/prober.py"]).await.ok();
    }
    assert!(!mark.exists());
    home.write("new/prober.py", code + &prober("001", ""));
    home.run(&["plugin", "check", "new/prober.py"]).await.ok();
    assert!(mark.exists());
}

#[tokio::test]
async fn a_version_manager_s_shim_is_passed_over() {
    let python = Output::of(Home::new().command("sh").args(["-c", "command -v python3"]))
        .await
        .stdout;
    let home = with_prober("{}");
    // Like a real one, it works only with the user's own home.
    home.write(".manager/version", python.trim());
    let shim = home.write(
        ".manager/shims/python3",
        "#!/bin/sh\nexec \"$(cat \"$HOME/.manager/version\")\" \"$@\"",
    );
    Output::of(home.command("chmod").arg("+x").arg(&shim))
        .await
        .ok();
    let search = format!("{}:/usr/bin:/bin", path(&home, ".manager/shims"));
    assert_eq!(
        listed(&home.env("PATH", search), "prober").await["state"],
        "ready"
    );
}
