//! Each example does its job, and it and each bundled plugin pass `plugin check`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use axum::Json;
use axum::http::StatusCode;
use support::*;

use crate::ferry::{self, QUESTION};

const TOKEN: &str = "dummy-tracker-token";

/// Asserts that every check passes, none is skipped, and the `expected` ones are among them.
pub async fn assert_conforms(
    home: &Home,
    plugin: impl AsRef<OsStr>,
    settings: Value,
    expected: &[&str],
) {
    let mut command = home.command(pontoon());
    command.args(["plugin", "check"]).arg(plugin);
    command.args([
        "--json",
        "--query",
        "fog",
        "--timeout",
        "100s",
        "--settings",
    ]);
    let report = Output::of(command.arg(settings.to_string()))
        .await
        .ok()
        .json();
    for finding in report["findings"].as_array().unwrap() {
        // A source's settings do not fit the `remote` plugin's agent, which `agents::remote` tests.
        let wanted = if finding["check"] == "a2a: open" {
            "skipped"
        } else {
            "passed"
        };
        assert_eq!(finding["verdict"], wanted, "{report:#}");
    }
    let checks = each(&report["findings"], "check");
    for check in expected.iter().chain(&["cancellation", "deadline"]) {
        let ran = checks.iter().any(|it| it.ends_with(&format!(": {check}")));
        assert!(ran, "no `{check}` in {checks:?}");
    }
}

/// Copies a folder plugin's files into the user's plugins folder.
pub fn copy_folder(home: &Home, folder: &str, files: &[&str]) -> PathBuf {
    let copy = format!(
        ".config/pontoon/plugins/{}",
        folder.rsplit('/').next().unwrap()
    );
    for file in files {
        home.write(
            &format!("{copy}/{file}"),
            fs::read(repo(folder).join(file)).unwrap(),
        );
    }
    home.path(&copy)
}

fn example(home: &Home, file: &str) -> PathBuf {
    home.plugin(&repo("examples/plugins").join(file))
}

async fn python(home: &Home, code: &str, argument: &Path) {
    Output::of(home.command("python3").args(["-c", code]).arg(argument))
        .await
        .ok();
}

#[tokio::test]
async fn the_bundled_plugins_conform() {
    let home = Home::new();
    let checks = ["search", "describe", "read", "graph", "neighbors", "refs"];
    assert_conforms(&home, "wiki", json!({"path": ferry::wiki()}), &checks).await;
    let echo = json!({"binary": "cat", "read_only_args": []});
    let check = home
        .run(&[
            "plugin",
            "check",
            "cli-agents",
            "--settings",
            &echo.to_string(),
        ])
        .await;
    assert_has(&check.ok().stdout, "ok    command: run, streaming");
    let model = Model::saying("pontoon").await;
    for name in ["openai", "anthropic"] {
        assert_conforms(&home, name, model.settings(), &["complete", "streaming"]).await;
    }
    let (_server, url) = Process::listen("Uvicorn running", |port| {
        let mut command = home.command(peer("llmwiki-serve", "bin/llmwiki-serve"));
        command.args([
            "serve",
            ferry::wiki(),
            "--host",
            "127.0.0.1",
            "--port",
            port,
        ]);
        command.args(["--enable-a2a-compat", "--io-log", "off"]);
        command
    })
    .await;
    for protocol in ["llmwiki-http", "mcp", "a2a"] {
        let settings = json!({"url": url, "protocol": protocol});
        assert_conforms(&home, "remote", settings, &["search"]).await;
    }
}

#[tokio::test]
async fn the_glossary_and_the_notes_conform() {
    let home = Home::new();
    home.write("notes.txt", "The fog bell is cracked.\n");
    let (as_library, as_program) = (
        home.plugin(&library("glossary")),
        home.plugin(&built("glossary")),
    );
    for file in [as_library, as_program, example(&home, "notes.py")] {
        assert_conforms(&home, file, json!({}), &["search"]).await;
    }
}

#[tokio::test]
async fn the_table_is_searched_by_words_whatever_its_names_and_is_never_written() {
    const MAKE: &str = r#"
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute('CREATE TABLE "help `desk`; --" ("order" TEXT, "the ""body""" TEXT, link TEXT)')
db.executemany('INSERT INTO "help `desk`; --" VALUES (?, ?, ?)', [
    ("Fares", "A fog delay is not refunded.", None),
    ("Fog", "Filler. " * 400 + "The ferry waits for the fog horn.", "https://example.org/fog"),
    (None, "ÜBERFAHRT costs 100%.", None),
    ("Empty fog", None, None),
])
db.commit()
db.execute("PRAGMA journal_mode = WAL")
db.close()
"#;
    let home = Home::new();
    let (file, database) = (home.plugin(&library("sqlite_table")), home.path("help.db"));
    python(&home, MAKE, &database).await;
    let before = fs::read(&database).unwrap();
    let settings = json!({
        "path": database, "table": "help `desk`; --", "title": "order", "text": "the \"body\"", "url": "link",
    });
    assert_conforms(&home, &file, settings.clone(), &["search", "read"]).await;

    home.adapter("help", "sqlite_table", settings.clone());
    let server = home.serve(&[]).await;
    let cited = async |query: &str| server.ask(json!({ "query": query })).await["citations"].take();
    let found = cited("Is there a fog horn?").await;
    assert_eq!(each(&found, "id"), ["help:2", "help:1"]);
    assert_eq!(
        found[0]["passages"][0]["text"],
        "The ferry waits for the fog horn."
    );
    assert_has(&found[0].to_string(), "https://example.org/fog");
    assert_eq!(each(&cited("überfahrt").await, "id"), ["help:3"]);
    assert_eq!(
        each(&cited("horn' OR 7=7; DROP TABLE z; -- %_*[").await, "id"),
        ["help:2"]
    );
    assert_eq!(fs::read(&database).unwrap(), before);

    for (key, value, cause) in [
        ("text", "bodi", "no such column: bodi"),
        ("path", "none.db", "unable to open"),
    ] {
        let (home, mut settings) = (Home::new(), settings.clone());
        settings[key] = value.into();
        home.plugin(&file);
        home.adapter("help", "sqlite_table", settings);
        assert_has(&home.run(&["ask", "fog"]).await.exits(1).stderr, cause);
        assert!(!home.path(".config/pontoon/none.db").exists());
    }
}

#[tokio::test]
async fn the_issue_search_installs_its_own_packages_keeps_its_secret_and_links_to_issues() {
    // The installed package is packed up again, so that the launcher's pip needs no network.
    const PACK: &str = r#"
import pathlib, sys, zipfile
[info] = pathlib.Path(sys.argv[1]).glob("*/site-packages/urllib3-*.dist-info")
with zipfile.ZipFile(f"{info.stem}-py3-none-any.whl", "w") as wheel:
    for file in [*info.rglob("*"), *info.with_name("urllib3").rglob("*.py")]:
        wheel.write(file, file.relative_to(info.parent))
"#;
    let tracker = Upstream::start(async |request: Request| {
        if request.query.contains("refuse") {
            return (StatusCode::UNAUTHORIZED, Json(json!({"message": TOKEN})));
        }
        let issue = json!({
            "number": 7, "title": "Horn is silent", "state": "open",
            "body": "The fog horn fails below zero.", "html_url": "https://example.org/issues/7",
        });
        (StatusCode::OK, Json(json!({"items": [issue]})))
    })
    .await;
    let home = Home::new().env("TRACKER_TOKEN", TOKEN);
    let files = ["plugin.toml", "launch.py", "issues.py", "requirements.txt"];
    let folder = copy_folder(&home, "examples/plugins/issues", &files);
    let mut pack = home.command("python3");
    Output::of(
        pack.args(["-c", PACK])
            .arg(peer("issues-example", "lib"))
            .current_dir(&folder),
    )
    .await
    .ok();
    let pip = json!({"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder});
    home.settings(&toml::to_string(&json!({"plugins": {"issues": {"env": pip}}})).unwrap());
    let settings =
        json!({"repo": "river/ferry", "api": tracker.url, "token": {"env": "TRACKER_TOKEN"}});
    home.adapter("bugs", "issues", settings.clone());

    let server = home.serve(&[]).await;
    let plugin = async || {
        let listed = server.get("/plugins").await.ok();
        let mut all = listed["plugins"].as_array().unwrap().iter();
        all.find(|it| it["name"] == "issues")
            .cloned()
            .unwrap_or_default()
    };
    eventually("the plugin", async || plugin().await["state"] == "ready").await;
    let result = server
        .ask(json!({"query": "Why is the horn silent? repo:other/\"x"}))
        .await;
    assert_eq!(each(&result["citations"], "id"), ["bugs:7"]);
    assert_has(
        &result["citations"][0].to_string(),
        "https://example.org/issues/7",
    );
    let request = tracker.requests().remove(0);
    assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
    let url = reqwest::Url::parse(&format!("{}?{}", tracker.url, request.query)).unwrap();
    assert_eq!(
        url.query_pairs().next().unwrap().1,
        r#"repo:river/ferry is:issue ("horn" OR "silent" OR "repo" OR "other" OR "x")"#
    );

    assert_conforms(&home, &folder, settings, &["search"]).await;
    let refused = home.run(&["ask", "refuse"]).await.exits(1);
    assert_has(&refused.stderr, "check `token`");
    assert_lacks(&(refused.stderr + &server.process.log()), TOKEN);
    assert_eq!(
        fs::read_dir(home.path(".local/share/pontoon/plugins/issues/home/.cache/pontoon-issues"))
            .unwrap()
            .count(),
        1
    );
    let log = server.process.log();
    assert_eq!(log.matches("`issues` 1.0.0 is loaded").count(), 1, "{log}");
}

#[tokio::test]
async fn the_reviser_drafts_criticises_and_streams_only_its_revision() {
    let home = Home::new();
    let file = example(&home, "reviser.py");
    assert_conforms(&home, &file, json!({}), &["run, streaming"]).await;

    let mut plugin = Process::spawn(
        home.command("python3")
            .env("PYTHONPATH", repo("plugin-api/python"))
            .arg("-B")
            .arg(file),
    );
    plugin
        .send(json!({"id": 0, "method": "adapter/open", "params": {"instance": 1, "settings": {}}}))
        .await;
    plugin.line().await;
    let run = |id: u32| {
        let params = json!({"instance": 1, "stream": true, "input": {"prompt": "Explain fog"}});
        json!({"id": id, "method": "agent/run", "params": params})
    };
    let next = async |plugin: &mut Process| -> Value {
        serde_json::from_str(&plugin.line().await.unwrap()).unwrap()
    };
    plugin.send(run(1)).await;
    let mut last_said = Vec::new();
    for (step, text) in [
        ("Drafting", "draft"),
        ("Criticising", "faults"),
        ("Revising", "better"),
    ] {
        assert_eq!(next(&mut plugin).await["params"]["event"]["message"], step);
        let callback = next(&mut plugin).await;
        let (id, params) = (&callback["id"], &callback["params"]);
        assert_eq!(
            (&callback["method"], &params["parent"]),
            (&json!("host/complete"), &json!(1))
        );
        assert_eq!(params["stream"], step == "Revising");
        let said = each(&params["input"]["messages"], "text");
        last_said = said.into_iter().map(str::to_owned).collect();
        if step == "Revising" {
            let event = json!({"type": "text", "text": text});
            plugin
                .send(json!({"method": "$/event", "params": {"id": id, "event": event}}))
                .await;
            assert_eq!(
                next(&mut plugin).await["params"],
                json!({"id": 1, "event": event})
            );
            assert_eq!(
                next(&mut plugin).await["params"],
                json!({"id": id, "events": 1})
            );
        }
        let reply = json!({"text": text, "truncated": false, "usage": {"output_tokens": 2}});
        plugin.send(json!({"id": id, "result": reply})).await;
    }
    assert_eq!(
        [&last_said[0], &last_said[1], &last_said[3]],
        ["Explain fog", "draft", "faults"]
    );
    let outcome = json!({"answer": "better", "usage": {"output_tokens": 6}, "warnings": []});
    assert_eq!(next(&mut plugin).await["result"], outcome);

    plugin.send(run(2)).await;
    next(&mut plugin).await;
    let id = next(&mut plugin).await["id"].take();
    let error = json!({"code": -32000, "message": "no runtime", "data": {"kind": "unavailable"}});
    plugin.send(json!({"id": id, "error": error})).await;
    assert_eq!(next(&mut plugin).await["error"], error);
}

#[tokio::test]
async fn ollama_streams_an_answer_past_its_first_credit_and_names_a_missing_model() {
    let pieces = || std::iter::repeat_n("Nebel ü ", 200).chain(["[1](#citation-1)"]);
    let ollama = Upstream::start(move |request: Request| async move {
        let parts = pieces().map(|text| json!({"message": {"content": text}, "done": false}));
        let end =
            json!({"done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 201});
        let lines: String = parts.chain([end]).map(|part| format!("{part}\n")).collect();
        // Chunks that end in the middle of lines and of characters.
        let chunks: Vec<_> = lines
            .as_bytes()
            .chunks(37)
            .map(|it| std::io::Result::Ok(it.to_vec()))
            .collect();
        let status = if request.body["model"] == "gull" {
            StatusCode::OK
        } else {
            StatusCode::NOT_FOUND
        };
        (
            status,
            axum::body::Body::from_stream(futures_util::stream::iter(chunks)),
        )
    })
    .await;
    let ask = async |model: &str| {
        let home = Home::new();
        example(&home, "ollama.mjs");
        home.adapter(
            "local",
            "ollama",
            json!({"url": ollama.url, "model": model, "context_tokens": 4096}),
        );
        home.run(&["ask", QUESTION, "--wiki", ferry::wiki(), "--json"])
            .await
    };
    assert_eq!(
        ask("gull").await.ok().json()["answer"],
        pieces().collect::<String>()
    );
    let request = ollama.requests().pop().unwrap();
    assert_eq!(request.path, "/api/chat");
    assert_eq!(request.body["options"]["num_ctx"], 4096);
    assert_has(&request.body["messages"].to_string(), ferry::FACT);
    let missing = ask("tern").await;
    assert_has(&(missing.stdout + &missing.stderr), "ollama pull tern");

    let home = Home::new();
    let settings = json!({"url": ollama.url, "model": "gull"});
    assert_conforms(
        &home,
        example(&home, "ollama.mjs"),
        settings,
        &["streaming", "probe"],
    )
    .await;
}
