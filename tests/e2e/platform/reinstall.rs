//! Installing over a folder plugin that has data, and after an install that was killed.

use super::*;

const MANIFEST: &str = "command = 'python3'\nargs = ['moody.py']";

/// Makes `work/boat` anew, with these files besides the program, and installs it.
async fn install(home: &Home, version: &str, files: &[(&str, &str)]) -> Output {
    let _ = fs::remove_dir_all(home.path("work"));
    home.write("work/boat/plugin.toml", MANIFEST);
    home.write("work/boat/moody.py", script(version));
    for (name, content) in files {
        home.write(&format!("work/boat/{name}"), content);
    }
    home.run(&["plugin", "install", "work/boat"]).await
}

fn content(home: &Home, name: &str) -> Option<String> {
    fs::read_to_string(home.path(FOLDER).join("boat").join(name)).ok()
}

fn entries(home: &Home) -> usize {
    fs::read_dir(home.path(FOLDER)).unwrap().count()
}

#[tokio::test]
async fn a_new_version_replaces_what_was_installed_and_keeps_what_was_written() {
    // A file: in the first version, written since, in the second, and then in the folder.
    let files = [
        ("data.jsonl", None, Some("mine"), None, Some("mine")),
        ("state/deep/.db", None, Some("mine"), None, Some("mine")),
        ("lib/made.json", None, Some("mine"), None, Some("mine")),
        ("lib/gone.py", Some("1"), None, None, None),
        ("came-along.json", Some("mine"), None, None, Some("mine")),
        ("m.db", Some("1"), None, Some("2"), Some("1")),
        ("m.db-wal", None, Some("mine"), None, Some("mine")),
        ("taken.js", Some("1"), Some("mine"), Some("2"), Some("2")),
        ("taken.js.old", None, Some("older"), None, Some("older")),
        ("taken.js.old2", None, None, None, Some("mine")),
        ("prompt.txt", Some("1"), None, Some("2"), Some("2")),
        ("added.txt", None, None, Some("2"), Some("2")),
        (
            "seed.json",
            Some("1"),
            Some("mine"),
            Some("1"),
            Some("mine"),
        ),
        ("seed.json.new", None, None, None, None),
        (
            "both.json",
            Some("1"),
            Some("mine"),
            Some("2"),
            Some("mine"),
        ),
        ("both.json.new", None, None, None, Some("2")),
        ("late.json", None, Some("mine"), Some("2"), Some("mine")),
        ("dropped.json", Some("1"), Some("mine"), None, Some("mine")),
        ("edited.py", Some("1"), Some("mine"), Some("2"), Some("2")),
        ("edited.py.old", None, None, None, Some("mine")),
    ];
    let home = Home::new();
    let first: Vec<_> = files.iter().filter_map(|it| Some((it.0, it.1?))).collect();
    let second: Vec<_> = files.iter().filter_map(|it| Some((it.0, it.3?))).collect();
    install(&home, "001", &first).await.ok();
    for (name, written) in files.iter().filter_map(|it| Some((it.0, it.2?))) {
        put(&home, &format!("boat/{name}"), written);
    }
    let told = install(&home, "002", &second).await.ok().stderr;
    for name in ["both.json.new", "late.json.new", "edited.py.old"] {
        assert_has(&told, name);
    }
    // Neither installing the folder itself nor a third version makes the data count as shipped.
    home.run(&["plugin", "install", &format!("{FOLDER}/boat")])
        .await
        .ok();
    assert_eq!(install(&home, "003", &second).await.ok().stderr, "");
    for (name, .., kept) in files {
        assert_eq!(content(&home, name).as_deref(), kept, "{name}");
    }
    assert_eq!(listed(&home, "moody").await["version"], "003");
    assert_eq!(entries(&home), 1);
}

#[tokio::test]
async fn in_a_folder_that_was_copied_by_hand_only_code_is_replaced() {
    let home = Home::new();
    put(&home, "boat/moody.py", script("001"));
    put(&home, "boat/plugin.toml", format!("{MANIFEST} # mine"));
    let names = ["data.json", "node_modules/oar/package.json"];
    for name in names {
        put(&home, &format!("boat/{name}"), "old");
    }
    let stale = ["util/__init__.py", "node_modules/oar/node_modules/a.js"];
    for name in stale {
        put(&home, &format!("boat/{name}"), "old");
    }
    install(&home, "002", &names.map(|name| (name, "new")))
        .await
        .ok();
    assert_eq!(
        names.map(|name| content(&home, name).unwrap()),
        ["old", "new"]
    );
    assert_eq!(stale.map(|name| content(&home, name)), [None, None]);
    assert_eq!(content(&home, "util/__init__.py.old").unwrap(), "old");
    assert_has(&content(&home, "plugin.toml.old").unwrap(), "# mine");
    assert_eq!(listed(&home, "moody").await["version"], "002");
}

#[tokio::test]
async fn data_is_never_given_up_for_a_file_or_a_folder_of_its_name() {
    let home = Home::new();
    install(&home, "001", &[]).await.ok();
    put(&home, "boat/log", "mine");
    put(&home, "boat/state/db", "mine");
    for shipped in ["log/readme.txt", "state"] {
        let refused = install(&home, "002", &[(shipped, "")]).await.exits(2);
        assert_has(&refused.stderr, "was left as it is");
    }
    home.write("single/boat", script("002"));
    let refused = home.run(&["plugin", "install", "single/boat"]).await;
    assert_has(&refused.exits(2).stderr, "may hold data");
    for name in ["log", "state/db"] {
        assert_eq!(content(&home, name).unwrap(), "mine");
    }
    assert_eq!(listed(&home, "moody").await["version"], "001");
}

#[tokio::test]
async fn what_the_running_version_writes_as_it_ends_is_kept() {
    let home = Home::new();
    let farewell = "Path('last.txt').write_text(VERSION); Path('journal').unlink(missing_ok=True)";
    put(
        &home,
        "boat/moody.py",
        format!("{}\n{farewell}", script("001")),
    );
    put(&home, "boat/plugin.toml", MANIFEST);
    put(&home, "boat/journal", "");
    let server = home.serve(&[]).await;
    install(&home, "002", &[]).await.ok();
    serves(&server, "moody", "002").await;
    assert_eq!(content(&home, "last.txt").unwrap(), "001");
    assert_eq!(content(&home, "journal"), None);
}

#[tokio::test]
async fn a_killed_install_changes_nothing_and_the_next_clears_up() {
    let home = Home::new();
    install(&home, "001", &[]).await.ok();
    put(&home, "boat/data", "mine");
    let stall = "import os, sys; open(os.environ['HOME'] + '/checking', 'w'); sys.stdin.read()";
    home.write("work/boat/moody.py", stall);
    let mut killed = home.spawn(&["plugin", "install", "work/boat", "--timeout", "10m"]);
    eventually("the check", async || home.path("checking").exists()).await;
    crate::operations::signal(&killed, rustix::process::Signal::KILL);
    killed.wait().await;
    assert_eq!(listed(&home, "moody").await["version"], "001");
    eventually("the copy to go", async || entries(&home) == 1).await;

    // As a kill leaves it where two folders cannot be exchanged in one step.
    let staged = put(&home, ".stagingAbc123/boat/plugin.toml", MANIFEST);
    let aside = staged.parent().unwrap().with_file_name(".replaced");
    fs::rename(home.path(FOLDER).join("boat"), aside).unwrap();
    install(&home, "002", &[]).await.ok();
    assert_eq!(content(&home, "data").unwrap(), "mine");
    assert_eq!(entries(&home), 1);
}
