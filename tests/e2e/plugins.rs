//! Plugin files: the examples in each form, and files that cannot be loaded.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use support::*;

use crate::ferry::{self, QUESTION, assert_answered};

const NOTES: &str = "Buy rope.\n\nThe fog bell is cracked;\nuse the spare.\n";

#[tokio::test]
async fn the_glossary_answers_alike_as_a_library_and_as_an_executable() {
    for file in [library("glossary"), built("glossary")] {
        let home = Home::new();
        home.plugin(&file);
        let result = home
            .run(&["ask", "What is a sheave?", "--json"])
            .await
            .ok()
            .json();
        assert_eq!(
            each(&result["citations"], "id"),
            ["glossary:sheave"],
            "{file:?}"
        );
        assert_has(result["answer"].as_str().unwrap(), "a grooved wheel");
    }
}

#[tokio::test]
async fn the_python_plugin_cites_lines_however_its_file_was_saved() {
    let utf16 = "\u{feff}"
        .encode_utf16()
        .chain(NOTES.encode_utf16())
        .flat_map(u16::to_le_bytes);
    let windows = format!("\u{feff}{}", NOTES.replace('\n', "\r\n"));
    for saved in [NOTES.into(), windows.into_bytes(), utf16.collect()] {
        let home = Home::new();
        home.plugin(&repo("examples/plugins/notes.py"));
        let file = home.write("elsewhere/diary.txt", saved);
        home.adapter("diary", "notes", json!({ "file": file }));
        let result = home
            .run(&["ask", "Which bell?", "--json"])
            .await
            .ok()
            .json();
        assert_eq!(each(&result["citations"], "id"), ["diary:line-3"]);
        let passage = &result["citations"][0]["passages"][0];
        assert_eq!(passage["text"], "The fog bell is cracked;\nuse the spare.");
        assert_eq!([&passage["startLine"], &passage["endLine"]], [3, 4]);
    }
}

#[tokio::test]
async fn the_python_plugin_s_error_reaches_the_user_with_its_cure() {
    let home = Home::new();
    home.plugin(&repo("examples/plugins/notes.py"));
    let output = home.run(&["ask", QUESTION]).await.exits(1);
    assert_has(&output.stderr, "cannot read notes.txt");
    assert_has(&output.stderr, "set `file`");
}

#[tokio::test]
async fn the_python_plugin_serves_past_a_stuck_call_cancels_it_and_ends_with_its_input() {
    let home = Home::new();
    home.write("notes.txt", NOTES);
    // Reading a named pipe blocks until somebody writes to it.
    Output::of(home.command("mkfifo").arg("stuck")).await.ok();
    let mut plugin = Process::spawn(
        home.command("python3")
            .env("PYTHONPATH", repo("plugin-api/python"))
            .arg("-B")
            .arg(repo("examples/plugins/notes.py")),
    );
    let request = |id: u32, method: &str, params: Value| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let next = async |plugin: &mut Process| -> Value {
        serde_json::from_str(&plugin.line().await.unwrap()).unwrap()
    };
    for (instance, file) in [(1, "stuck"), (2, "notes.txt")] {
        let open =
            json!({"instance": instance, "base_dir": home.path(""), "settings": {"file": file}});
        plugin.send(request(instance, "adapter/open", open)).await;
        assert_eq!(next(&mut plugin).await["result"], json!({"source": {}}));
        let search = json!({"instance": instance, "input": {"text": "rope"}});
        plugin
            .send(request(10 + instance, "source/search", search))
            .await;
    }
    let reply = next(&mut plugin).await;
    assert_eq!(reply["id"], 12);
    assert_eq!(each(&reply["result"]["hits"], "id"), ["line-1"]);

    plugin
        .send(json!({"jsonrpc": "2.0", "method": "$/cancel", "params": {"id": 11}}))
        .await;
    let reply = next(&mut plugin).await;
    assert_eq!(reply["id"], 11);
    assert_eq!(reply["error"]["data"]["kind"], "cancelled");

    assert!(plugin.wait().await.success());
}

#[tokio::test]
async fn bad_files_are_reported_and_the_rest_load() {
    let home = Home::new();
    let folder = home.plugin(&library("glossary")).with_file_name("");
    let put = |name: &str, content: &str| home.write(folder.join(name).to_str().unwrap(), content);
    let junk = format!("libjunk{}", std::env::consts::DLL_SUFFIX);
    put(&junk, "not a library");
    put("crashes.py", "raise SystemExit('the kettle is missing')");
    let writable = put(
        "writable.py",
        "import os; open(os.path.dirname(__file__) + '/ran', 'w')",
    );
    set_permissions(writable, Permissions::from_mode(0o666)).unwrap();

    let asked = home
        .run(&["ask", QUESTION, "--wiki", ferry::wiki(), "--json"])
        .await
        .ok();
    assert_answered(&asked.json());
    assert!(each(&asked.json()["citations"], "id").contains(&"glossary:fog"));
    let listed = home.run(&["plugin", "list"]).await;
    assert_has(&listed.stdout, "glossary");
    for report in [asked.stderr, listed.stdout + &listed.stderr] {
        for part in [
            &junk,
            "crashes.py",
            "the kettle is missing",
            "writable.py",
            "chmod",
        ] {
            assert_has(&report, part);
        }
    }
    assert!(
        !folder.join("ran").exists(),
        "a file that others can write was run"
    );
}

#[tokio::test]
async fn plugins_come_from_a_named_folder_and_never_from_the_current_one() {
    let home = Home::new();
    home.write("notes.txt", NOTES);
    home.write(
        "plugins/notes.py",
        std::fs::read(repo("examples/plugins/notes.py")).unwrap(),
    );
    assert_lacks(&home.run(&["plugin", "list"]).await.ok().stdout, "notes");
    let listed = home
        .run(&["plugin", "list", "--plugins", "plugins"])
        .await
        .ok();
    for name in ["notes", "wiki", "remote", "openai", "anthropic"] {
        assert_has(&listed.stdout, name);
    }
}
