//! `plugin check`, `install`, `remove` and `list`, `call` and `doctor`.

use super::*;

fn installed(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.path(FOLDER)).unwrap();
    entries
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[tokio::test]
async fn a_sound_plugin_passes_every_check_in_each_form() {
    let home = Home::new();
    let files = [
        home.write("work/moody.py", script("001")),
        home.plugin(&library("glossary")),
        home.plugin(&built("glossary")),
    ];
    for file in files {
        let checked = home
            .run(&["plugin", "check", file.to_str().unwrap()])
            .await
            .ok();
        for check in [
            "handshake",
            "concurrent calls",
            "cancellation",
            "deadline",
            "unknown fields",
            "only frames",
            "shutdown",
        ] {
            let is_passed = |line: &str| line.starts_with("ok") && line.ends_with(check);
            assert!(
                checked.stdout.lines().any(is_passed),
                "{check}: {}",
                checked.stdout
            );
        }
    }
}

#[tokio::test]
async fn a_running_host_follows_install_and_remove() {
    let home = Home::new();
    let server = home.serve(&[]).await;
    home.write(
        "work/boat/plugin.toml",
        "command = 'python3'\nargs = ['moody.py']",
    );
    for source in ["work/boat/moody.py", "work/boat"] {
        for version in ["001", "002"] {
            chmod(&home.write("work/boat/moody.py", script(version)), 0o666);
            home.run(&["plugin", "install", source]).await.ok();
            serves(&server, "moody", version).await;
        }
        home.write("work/boat/moody.py", "raise SystemExit('no oars')");
        assert_has(
            &home
                .run(&["plugin", "install", source])
                .await
                .exits(1)
                .stdout,
            "no oars",
        );
        assert_eq!(listed(&home, "moody").await["version"], "002");
        assert_eq!(installed(&home).len(), 1);

        let misspelt = home.run(&["plugin", "remove", "mody"]).await.exits(2);
        assert_has(&misspelt.stderr, "did you mean `moody`?");
        home.run(&["plugin", "remove", "moody"]).await.ok();
        until(&server, "moody", Value::is_null).await;
        assert!(installed(&home).is_empty());
    }
    assert_has(
        &home
            .run(&["plugin", "remove", "wiki"])
            .await
            .exits(2)
            .stderr,
        "enabled = false",
    );
}

#[tokio::test]
async fn install_names_the_platform_that_a_file_was_built_for() {
    let home = Home::new();
    let riscv = [b"\x7fELF".as_slice(), &[0; 14], &[0xf3, 0]].concat();
    for (name, content, platform) in [
        ("tides.dll", b"MZ\x90\0".to_vec(), "windows"),
        ("libtides.so", riscv, "linux on riscv64"),
    ] {
        home.write(name, content);
        let refused = home.run(&["plugin", "install", name]).await.exits(1);
        assert_has(&refused.stdout, &format!("it was built for {platform}"));
    }
    assert!(installed(&home).is_empty());
}

#[tokio::test]
async fn call_lists_tools_calls_one_and_reports_failure() {
    let home = Home::new();
    put(&home, "moody.py", script("007"));
    assert_has(&home.run(&["call"]).await.ok().stdout, "moody_version");
    assert_eq!(
        home.run(&["call", "moody_version"]).await.ok().stdout,
        "007\n"
    );
    assert_eq!(
        home.run(&["call", "moody_version", "--json"])
            .await
            .ok()
            .json(),
        json!({"text": "007"})
    );
    let failed = home
        .run(&["call", "moody_act", r#"{"act": "exit"}"#])
        .await
        .exits(1);
    assert_has(&failed.stderr, "exit status: 3");
    assert_has(
        &home.run(&["call", "moody_versoin"]).await.exits(2).stderr,
        "did you mean `moody_version`?",
    );
    assert_has(
        &home.run(&["call", "moody_act", "[]"]).await.exits(2).stderr,
        "JSON object",
    );
}

#[tokio::test]
async fn doctor_names_each_problem_and_its_cure() {
    let home = Home::new();
    put(&home, "moody.py", script("001"));
    assert_has(&home.run(&["doctor"]).await.ok().stdout, "plugin moody");

    put(&home, "oars", "#!/bin/sh\n");
    put(&home, "boat/plugin.toml", "command = 'no-such-program'");
    home.settings("[plugins.mody]\nisolate = true\n[adapters.notes]\ntype = 'wikki'");
    let report = home.run(&["doctor", "--json"]).await.exits(1).json();
    for (subject, cure) in [
        ("plugin oars", "chmod +x"),
        ("plugin boat", "put it on PATH"),
        ("[plugins.mody]", "did you mean `moody`?"),
        ("adapter notes", "did you mean `wiki`?"),
    ] {
        let mut findings = report["findings"].as_array().unwrap().iter();
        let finding = findings
            .find(|it| it["subject"] == subject)
            .unwrap_or_else(|| panic!("{report:#}"));
        assert_eq!(finding["status"], "problem");
        assert_has(finding["detail"].as_str().unwrap(), cure);
    }
    home.settings("[broken");
    assert_has(&home.run(&["doctor"]).await.exits(1).stdout, "pontoon.toml");
}

#[tokio::test]
async fn a_tools_text_reaches_a_pipe_unchanged() {
    let (home, text) = (Home::new(), "a\r\nb\0c\u{c}d \n\n");
    home.plugin(&library("echo_fixture"));
    let arguments = json!({"text": text}).to_string();
    assert_eq!(
        home.run(&["call", "echo", &arguments]).await.ok().stdout,
        text
    );
}
