//! The invariants, with a real model. Nothing here depends on the model being any good.

use super::*;

const VARIABLES: [&str; 3] = ["BASE_URL", "API_KEY", "MODEL_NAME"];

/// With `PONTOON_TEST_BASE_URL`, `PONTOON_TEST_API_KEY` and `PONTOON_TEST_MODEL_NAME`, that
/// endpoint; else the small model that the tests serve.
mod real_model {
    use super::*;

    #[tokio::test]
    #[ignore = "slow; run `tests/run --full`"]
    async fn keeps_the_invariants() {
        let given = VARIABLES.map(|name| std::env::var(format!("PONTOON_TEST_{name}")).ok());
        let (values, server) = match given {
            [Some(url), key, Some(model)] => ([url, key.unwrap_or_default(), model], None),
            _ => {
                let (server, url) = crate::real_model::serve().await;
                (
                    [url, Model::KEY.into(), crate::real_model::MODEL.into()],
                    Some(server),
                )
            }
        };
        let desk = Desk::new();
        desk.home.write(
            "note.txt",
            "In 2024 the harbour board moved the ferry to slack water at neap tides.",
        );
        desk.home.settings("[routing]\ntimeout = \"5m\"");
        if server.is_some() {
            desk.home.settings(
                "[adapters.openai-key.settings]\ncontext_tokens = 8192\nmax_tokens = 120",
            );
        }
        let before = desk.files();
        for args in [
            &["reason", "What moves the ferry's timetable?"][..],
            &["purge", "--query", "junk"],
            &["ingest", "note.txt"],
            &["research", "tides"],
            &["check", "the moon"],
            &["reason", "What moves the ferry's timetable?", "--apply"],
            &["plan", "Run the ferry through the winter"],
            &["dream"],
        ] {
            let mut command = desk.home.command(pontoon());
            command.envs(
                VARIABLES
                    .iter()
                    .map(|name| format!("OPENAI_{name}"))
                    .zip(&values),
            );
            let output = command
                .arg("wiki")
                .args(args)
                .args(["--wiki", "kb", "--json"])
                .output()
                .await
                .unwrap();
            let result: Value = serde_json::from_slice(&output.stdout).unwrap();
            let (calls, changes) = (
                result["toolCalls"].as_array().unwrap(),
                desk.changes(&before),
            );
            let refused = calls
                .iter()
                .filter(|call| call.get("error").is_some())
                .count();
            println!(
                "{args:?}: {}, {} turns, {} calls, {refused} refused, {changes:?}",
                result["status"],
                result["iterations"],
                calls.len()
            );

            assert!(
                result["iterations"].as_u64() > Some(0),
                "the model never answered: {result:#}"
            );
            let reported = each(&result["runReport"]["changes"], "file");
            assert!(
                changes
                    .iter()
                    .all(|change| reported.iter().any(|file| change.ends_with(file))),
                "{result:#}"
            );
            assert!(
                changes
                    .iter()
                    .all(|it| it.contains(" wiki/") || it.starts_with("created raw/")),
                "{changes:?}"
            );
            match args {
                ["reason", _] | ["purge", ..] => assert_eq!(changes, [""; 0]),
                ["plan", _] => assert!(
                    changes
                        .iter()
                        .all(|it| it.contains(" wiki/plans/") || it.ends_with("index.md"))
                ),
                ["dream"] => dream_kept_its_invariants(&desk, &changes, &result).await,
                _ => {}
            }
            if let Some(id) = result["runReport"]["changeId"].as_str() {
                desk.home
                    .run(&["wiki", "undo", id, "--wiki", "kb"])
                    .await
                    .ok();
            }
            assert_eq!(desk.changes(&before), [""; 0]);
        }
    }
}

async fn dream_kept_its_invariants(desk: &Desk, changes: &[String], result: &Value) {
    for change in changes {
        let (action, path) = change.split_once(' ').unwrap();
        match action {
            _ if path.starts_with("wiki/dreams/") => {
                assert!(action == "deleted" || !desk.text(path).contains("\ncompression:"))
            }
            "deleted" => assert_eq!(path, "wiki/concepts/eddies.md"),
            "created" => panic!("a dream made {path}"),
            _ if path.contains("almanac") => {
                assert_has(&desk.text(path), "Tables of the [[tides]].")
            }
            _ if path.contains("overview") => assert_lacks(&desk.text(path), "compression:"),
            _ if path.contains("bores") || path.contains("eddies") => {
                assert_has(&desk.text(path), "compression: ")
            }
            _ => assert_lacks(&desk.text(path), "compression: skeleton"),
        }
    }
    let findings = desk.home.run(&["wiki", "validate", "--wiki", "kb"]).await;
    assert_lacks(&findings.stdout, "missing page");
    let entry: Value = serde_json::from_str(&desk.text(super::dream::JOURNAL)).unwrap();
    assert_eq!(entry["scenes"], result["scenes"]);
    let pressure = desk
        .home
        .run(&["wiki", "dream", "--pressure", "--wiki", "kb", "--json"])
        .await
        .ok()
        .json();
    assert!(
        pressure["components"].as_array().unwrap()[..3]
            .iter()
            .all(|it| it["count"] == 0)
    );
}
