//! What a plugin is given, and which files are refused.

use super::*;

#[tokio::test]
async fn a_process_gets_a_minimal_environment_and_its_grants() {
    let home = Home::new()
        .env("OPENAI_API_KEY", "dummy-model-key")
        .env("PONTOON_SERVER__TOKEN", "dummy-host-token")
        .env("TIDES_KEY", "dummy-granted-key")
        .env("NO_PROXY", "localhost")
        .env("NODE_EXTRA_CA_CERTS", "ca.pem");
    put(&home, "calm.py", script("001"));
    put(&home, "moody/moody.py", script("001"));
    let manifest =
        "command = 'python3'\nargs = ['moody.py']\nenv = { PORT = 'Wick', HOUR = 'one' }";
    put(&home, "moody/plugin.toml", manifest);
    home.settings("[plugins.moody]\nenv = { API_KEY = { env = 'TIDES_KEY' }, HOUR = 'two' }");
    let mut server = home.serve(&[]).await;
    server.token = Some("dummy-host-token".into());

    let calm = text(act(&server, "calm", "environment").await, false);
    assert_lacks(&calm, "dummy-");
    assert_lacks(&calm, "PONTOON");
    let moody = text(act(&server, "moody", "environment").await, false);
    assert_eq!(moody.matches("dummy-").count(), 1, "{moody}");
    let moody: Value = serde_json::from_str(&moody).unwrap();
    let names = ["API_KEY", "PORT", "HOUR", "NO_PROXY", "NODE_EXTRA_CA_CERTS"];
    assert_eq!(
        names.map(|name| &moody[name]),
        ["dummy-granted-key", "Wick", "two", "localhost", "ca.pem"]
    );

    text(act(&server, "moody", "leak").await, true);
    restarted(&server, "moody", 1).await;
    assert_has(&server.process.log(), "the key is [hidden]");
    assert_lacks(&server.process.log(), "dummy-");
}

#[tokio::test]
async fn whatever_others_can_write_is_refused() {
    for (loose, plugin) in [
        ("calm.py", "calm"),
        ("", "calm"),
        ("", "moody"),
        ("moody", "moody"),
        ("moody/plugin.toml", "moody"),
        ("moody/moody.py", "moody"),
    ] {
        let home = Home::new();
        put(&home, "calm.py", script("001"));
        put(&home, "moody/moody.py", script("001"));
        put(
            &home,
            "moody/plugin.toml",
            "command = 'python3'\nargs = ['moody.py']",
        );
        chmod(&home.path(FOLDER).join(loose), 0o757);
        let refused = listed(&home, plugin).await;
        assert_eq!(refused["state"], "failed", "{loose}");
        assert_has(last_error(&refused), "chmod go-w");
    }
}

#[tokio::test]
async fn a_link_into_a_shared_folder_is_refused_without_advice_to_lock_that_folder() {
    let home = Home::new();
    let target = home.write("shared/moody.py", script("001"));
    chmod(&home.path("shared"), 0o1777);
    let link = put(&home, "README", "").with_file_name("moody.py");
    std::os::unix::fs::symlink(target, link).unwrap();
    assert_has(
        last_error(&listed(&home, "moody").await),
        "a folder of your own",
    );
}

#[tokio::test]
async fn a_pin_admits_only_its_own_content() {
    let home = Home::new();
    let file = put(&home, "moody.py", script("001"));
    let sum =
        "import hashlib, sys; print(hashlib.sha256(open(sys.argv[1], 'rb').read()).hexdigest())";
    let sum = Output::of(home.command("python3").args(["-c", sum]).arg(file))
        .await
        .ok()
        .stdout;
    home.settings(&format!("[plugins.moody]\nsha256 = '{}'", sum.trim()));
    let server = home.serve(&[]).await;
    swap(&home, "moody.py", script("002"));
    let refused = until(&server, "moody", |it| it["last_error"].is_string()).await;
    assert_has(last_error(&refused), "not the pinned one");
    assert_eq!(says(&server, "moody_version").await, "001");
    assert_eq!(listed(&home, "moody").await["state"], "failed");
}

#[tokio::test]
async fn settings_are_checked_against_the_schema_by_key() {
    let schema = r#"= {"required": ["port"], "additionalProperties": False,
        "properties": {"port": {"type": "string"}, "depth": {"type": "integer"}}}"#;
    for (settings, complaint) in [
        (Value::Null, "set `port` under [adapters.moody.settings]"),
        (json!({"depth": 3}), "needs the setting `port`"),
        (json!({"port": "Wick", "dept": 3}), "did you mean `depth`?"),
        (
            json!({"port": "Wick", "depth": "unfathomed"}),
            "the setting `depth` is wrong",
        ),
        (json!({"port": "Wick", "depth": 3}), ""),
    ] {
        let home = Home::new();
        put(&home, "moody.py", script("001").replacen("= {}", schema, 1));
        if !settings.is_null() {
            home.adapter("moody", "moody", settings.clone());
        }
        let status = listed(&home, "moody").await;
        if complaint.is_empty() {
            assert_eq!(status["state"], "ready");
            continue;
        }
        assert_eq!(status["state"], "needs_configuration");
        assert_has(last_error(&status), complaint);
        assert_lacks(last_error(&status), "unfathomed");
        if !settings.is_null() {
            let args = ["plugin", "check", &format!("{FOLDER}/moody.py")];
            assert_has(&home.run(&args).await.exits(1).stdout, complaint);
        }
    }
}

#[tokio::test]
async fn a_disabled_plugin_is_not_started() {
    let home = Home::new();
    put(&home, "moody.py", "open('ran', 'w')");
    home.settings("[plugins.moody]\nenabled = false");
    assert_eq!(listed(&home, "moody").await["state"], "disabled");
    assert!(!home.path(FOLDER).join("ran").exists());
}
