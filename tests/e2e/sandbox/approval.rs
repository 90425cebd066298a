//! A new version that asks for more waits, while the old one serves.

use super::*;

#[tokio::test]
async fn a_dropped_in_version_that_asks_for_more_waits() {
    let home = with_prober("{ write = ['~/notes'], net = ['*.example.com'] }");
    let diary = home.write("diary", "text").to_str().unwrap().to_owned();
    let server = home.serve(&[]).await;
    swap(
        &home,
        "prober.py",
        prober(
            "002",
            "{ read = ['~/notes/a'], net = ['a.example.com:443'] }",
        ),
    );
    serves(&server, "prober", "002").await;

    for (permissions, asked) in [
        ("", "to run without a sandbox"),
        ("{ net = ['example.org'] }", "net example.org"),
        ("{ read = ['~/notes/../diary'] }", "read ~/notes/../diary"),
        ("{ read = ['~/diary'] }", "read ~/diary"),
    ] {
        swap(&home, "prober.py", prober("003", permissions));
        let plugin = until(&server, "prober", |it| {
            it["last_error"].to_string().contains(asked)
        })
        .await;
        assert_eq!([&plugin["state"], &plugin["version"]], ["ready", "002"]);
        assert_has(
            &plugin["last_error"].to_string(),
            "pontoon plugin approve prober",
        );
        assert_refused(&server, "read", &diary).await;
    }
    assert_eq!(listed(&home, "prober").await["state"], "failed");

    assert_has(
        &home.run(&["plugin", "approve", "prober"]).await.ok().stdout,
        "Approved: read ~/diary",
    );
    serves(&server, "prober", "003").await;
    assert_eq!(attempt(&server, "read", &diary).await, "done: text");
}

#[tokio::test]
async fn an_installed_version_that_asks_for_more_is_set_aside_unrun() {
    let home = Home::new();
    let install = async |code: String| {
        home.write("new/prober.py", code);
        home.run(&["plugin", "install", "new/prober.py"]).await
    };
    assert_has(
        &install(prober("001", "{ read = ['~/notes'] }"))
            .await
            .ok()
            .stdout,
        "asks for:\n  read ~/notes (does not exist)\n",
    );

    let mark = home.path("out/mark");
    let waiting = install(format!(
        "open({mark:?}, 'w')\n{}",
        prober("002", "{ write = ['~/out'] }")
    ))
    .await
    .exits(1);
    assert_has(
        &waiting.stdout,
        "permission added: write ~/out\npermission dropped: read ~/notes",
    );
    assert_has(&waiting.stderr, "pontoon plugin approve prober");
    assert!(!home.path("out").exists());
    assert_eq!(listed(&home, "prober").await["version"], "001");
    assert_has(
        &home.run(&["plugin", "list"]).await.ok().stdout,
        "waits for `pontoon plugin approve prober`",
    );

    home.run(&["plugin", "approve", "prober"]).await.ok();
    assert_eq!(listed(&home, "prober").await["version"], "002");
    assert!(mark.exists());
    assert_eq!(installed(&home), [PathBuf::from("prober.py")]);
}

#[tokio::test]
async fn a_manifest_gets_the_host_s_variables_and_files_only_once_approved() {
    let home = Home::new().env("HOST_SECRET", "the-host-s-own");
    home.settings("#");
    home.write("key", "the-user-s-key");
    home.write(
        ".config/pontoon/plugins/prober/main.py",
        prober("001", "").replace("Plugin(", "Plugin('prober', "),
    );
    let manifest = |env: &str| {
        let text = format!(
            "command = 'python3'\nargs = ['main.py']\nenv.GOT = {env}\npermissions.write = ['out']"
        );
        home.write(".config/pontoon/plugins/prober/plugin.toml", text);
    };
    let key = format!("{{ file = {:?} }}", home.path("key"));
    for (env, asked, value) in [
        (
            "{ env = 'HOST_SECRET' }",
            "the variable HOST_SECRET",
            "the-host-s-own",
        ),
        (&key, "the file ", "the-user-s-key"),
        (
            "{ expand_env = '${UNSET:-fallback}' }",
            "the variable UNSET",
            "fallback",
        ),
    ] {
        manifest(env);
        assert_has(
            &listed(&home, "prober").await["last_error"].to_string(),
            asked,
        );
        home.run(&["plugin", "approve", "prober"]).await.ok();
        assert_eq!(
            tried(&home, "variable", "GOT").await,
            format!("done: {value}")
        );
    }
    for (env, problem) in [
        ("{ file = '../../pontoon.toml' }", "Pontoon's own files"),
        ("{ file = 'out/key' }", "may also write"),
    ] {
        manifest(env);
        home.run(&["plugin", "approve", "prober"]).await.ok();
        assert_has(
            &listed(&home, "prober").await["last_error"].to_string(),
            problem,
        );
    }
}

#[tokio::test]
async fn a_version_in_another_shape_waits_too_and_a_folder_s_script_may_declare() {
    let home = with_prober("{}");
    home.write(
        "new/prober/plugin.toml",
        "command = 'python3'\nargs = ['main.py']",
    );
    home.write("new/prober/main.py", prober("002", ""));
    let waiting = home
        .run(&["plugin", "install", "new/prober"])
        .await
        .exits(1);
    assert_has(&waiting.stderr, "to run without a sandbox");
    assert_has(&home.run(&["doctor"]).await.ok().stdout, "a version waits");

    home.run(&["plugin", "remove", "prober"]).await.ok();
    home.write("new/prober/main.py", prober("003", "{}"));
    home.run(&["plugin", "install", "new/prober"]).await.ok();
    assert_eq!(listed(&home, "prober").await["sandbox"], "confined");
}
