//! Where settings come from, and what `pontoon config` shows.

use support::*;

use crate::ferry::{self, QUESTION};

#[tokio::test]
async fn an_unknown_key_is_refused_with_the_near_one() {
    let mistakes = [
        ("[server]\nprot = 1", "prot", "port"),
        ("[sorces]\ntimeout = 1", "sorces", "sources"),
        (
            "[adapters.w]\ntype = 'wiki'\nwieght = 1",
            "wieght",
            "weight",
        ),
        (
            "[adapters.w]\ntype = 'wiki'\nsettings.paht = '.'",
            "paht",
            "path",
        ),
    ];
    for (toml, wrong, right) in mistakes {
        let home = Home::new();
        let output = home.settings(toml).run(&["ask", QUESTION]).await.exits(2);
        assert_has(&output.stderr, wrong);
        let (_, suggestion) = output
            .stderr
            .split_once("did you mean")
            .expect(&output.stderr);
        assert_has(suggestion, right);
    }
}

#[tokio::test]
async fn broken_toml_is_located_without_quoting_a_secret() {
    let home = Home::new();
    home.settings("[server]\ntoken = \"dummy-unclosed-token");
    let output = home.run(&["config"]).await.exits(2);
    assert_has(&output.stderr, "pontoon.toml");
    assert_has(&output.stderr, "line 2");
    assert_lacks(&output.stderr, "dummy-unclosed-token");

    let home = Home::new();
    home.settings("[adapters.notes]\n[adapters.notes]");
    let output = home.run(&["config"]).await.exits(2);
    assert_has(&output.stderr, "line 2: `notes` is defined twice");
}

#[tokio::test]
async fn a_variable_beats_the_file() {
    let pages = async |home: &Home| {
        let output = home
            .run(&["ask", QUESTION, "--wiki", ferry::wiki(), "--json"])
            .await
            .ok();
        each(&output.json()["citations"], "id").len()
    };
    let home = Home::new();
    home.settings("[ask]\npages = 1");
    assert_eq!(pages(&home).await, 1);
    let home = home.env("PONTOON_ASK__PAGES", "2");
    assert_eq!(pages(&home).await, 2);
    assert_has(
        &home.run(&["config"]).await.ok().stdout,
        "PONTOON_ASK__PAGES",
    );
}

#[tokio::test]
async fn a_file_in_the_current_folder_counts_only_when_named() {
    let home = Home::new();
    home.write("pontoon.toml", "[ask]\nwriter = 'from-this-folder'");
    assert_lacks(&home.run(&["config"]).await.ok().stdout, "from-this-folder");
    assert_has(
        &home
            .run(&["config", "--config", "pontoon.toml"])
            .await
            .ok()
            .stdout,
        "from-this-folder",
    );
}

#[tokio::test]
async fn config_hides_every_secret() {
    let home = Home::new()
        .env("PONTOON_SERVER__TOKEN", "dummy-secret-1")
        .env("MODEL_KEY", "dummy-secret-2");
    let url = "http://127.0.0.1:9/v1";
    let model = |key: Value| json!({"base_url": url, "model": "shown-model", "api_key": key});
    home.adapter("by-variable", "openai", model(json!({"env": "MODEL_KEY"})));
    home.adapter("in-place", "anthropic", model(json!("dummy-secret-3")));
    home.adapter(
        "far",
        "remote",
        json!({"url": url, "token": "dummy-secret-4"}),
    );
    home.adapter(
        "own",
        "third-party",
        json!({"logins": [{"pin": "dummy-secret-5"}], "dsn": {"env": "SHOWN_NAME"}}),
    );
    for args in [&["config"][..], &["config", "--json"]] {
        let output = home.run(args).await.ok();
        assert_has(&output.stdout, "SHOWN_NAME");
        assert_has(&output.stdout, "shown-model");
        assert_has(&output.stdout, "api_key");
        assert_lacks(&format!("{output:?}"), "dummy-secret");
    }
}

#[tokio::test]
async fn a_variable_takes_the_type_that_an_adapter_gives_its_setting() {
    let home = Home::new()
        .env("PONTOON_ADAPTERS__MOODY__SETTINGS__USE_TOKEN", "true")
        .env("PONTOON_ADAPTERS__MOODY__SETTINGS__API_KEY", "12345678")
        .env("PONTOON_ADAPTERS__TIDES__TYPE", "wiki")
        .env("PONTOON_ADAPTERS__TIDES__SETTINGS__PATH", "2024");
    home.write(
        ".config/pontoon/2024/tide.md",
        "# Tide\n\nIt turns at noon.",
    );
    let schema =
        json!({"properties": {"use_token": {"type": "boolean"}, "api_key": {"type": "string"}}});
    let plugin =
        include_str!("../fixtures/moody.py").replace("Any] = {}", &format!("Any] = {schema}"));
    home.write(".config/pontoon/plugins/moody.py", plugin);
    assert_has(&home.run(&["doctor"]).await.ok().stdout, "tools moody");
    assert_has(&home.run(&["ask", "tide"]).await.ok().stdout, "noon");
}

#[tokio::test]
async fn a_key_that_could_have_no_effect_is_refused_by_name() {
    let wiki = format!(
        "[adapters.it]\ntype = 'wiki'\nsettings.path = {:?}",
        ferry::wiki()
    );
    let agent = "[adapters.it]\ntype = 'command'\nsettings.binary = 'cat'";
    let tools = "[adapters.wiki-tools]";
    for (table, key, value) in [
        (&*wiki, "access", "'read-only'"),
        (&wiki, "capabilities", "['general']"),
        (&wiki, "enforces_read_only", "true"),
        (agent, "replica_of", "'other'"),
        (agent, "read_only_tools", "['peek']"),
        (agent, "callbacks_only", "true"),
        (&wiki, "prefix", "'it'"),
        (tools, "access", "'read-only'"),
        ("[plugins.wiki]", "isolate", "true"),
    ] {
        let home = Home::new();
        home.settings(table).run(&["doctor"]).await.ok();
        home.settings(&format!("{key} = {value}"));
        let report = home.run(&["doctor"]).await.exits(1).stdout;
        let complaint = report.lines().find(|line| line.contains("no effect"));
        assert_has(complaint.expect(&report), &format!("`{key}`"));
    }
}

#[tokio::test]
async fn the_next_command_removes_what_a_killed_save_left() {
    let home = Home::new();
    let left = home.write(".config/pontoon/.pontoon-saving-Abc123/new", "dummy-secret");
    home.run(&["config"]).await.ok();
    assert!(!left.parent().unwrap().exists());
}
