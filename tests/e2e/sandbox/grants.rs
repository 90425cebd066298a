//! What each kind of grant gives, and what the operator is told when one is missing.

use super::*;

#[tokio::test]
async fn a_grant_of_the_whole_home_leaves_out_pontoon_s_own_files() {
    let home = with_prober("{ write = ['~'] }");
    home.write("notes/a", "text");
    home.write(".config/editor/a", "text");
    home.settings("store.path = '../../notes/sessions.db'");
    home.run(&["token", "add", "ada"]).await.ok();
    for file in ["notes/a", ".config/editor/a"] {
        assert_eq!(tried(&home, "write", &path(&home, file)).await, "done: 7");
    }
    assert_eq!(tried(&home, "read", "~/notes/a").await, "done: changed");
    let approval = fs::read_dir(home.path(".local/share/pontoon/approvals"))
        .unwrap()
        .next();
    let approval = approval.unwrap().unwrap().path();
    for file in [
        ".config/pontoon/pontoon.toml",
        "notes/sessions.db",
        approval.to_str().unwrap(),
    ] {
        for what in ["read", "write", "remove"] {
            assert_has(
                &tried(&home, what, &path(&home, file)).await,
                "refused: [Errno 13]",
            );
        }
    }

    let home = with_prober("{ read = ['~/.config/pontoon/pontoon.toml'] }");
    assert_has(
        &listed(&home, "prober").await["last_error"].to_string(),
        "among Pontoon's own files",
    );
}

#[tokio::test]
async fn a_link_that_the_plugin_has_left_gains_it_nothing() {
    let home = with_prober("{ write = ['~/out'], read = ['~/out/inner'] }");
    home.write("outside/a", "text");
    let link = format!("{} {}", path(&home, "outside"), path(&home, "out/inner"));
    assert_eq!(tried(&home, "plant", &link).await, "done: None");
    // The second asks for less than was approved, and no longer names the folder that it could write.
    for permissions in [
        "{ write = ['~/out'], read = ['~/out/inner'] }",
        "{ read = ['~/out/inner'] }",
    ] {
        swap(&home, "prober.py", prober("002", permissions));
        let plugin = listed(&home, "prober").await;
        assert_has(
            &plugin["last_error"].to_string(),
            "is a link that the program controls",
        );
    }
}

#[tokio::test]
async fn the_paths_and_hosts_in_its_own_settings_are_granted_and_follow_a_reload() {
    let (_site, address) = site("reached").await;
    let home = with_prober("{ read = ['{settings.file}'], net = ['{settings.url}'] }");
    let [first, second, foreign] =
        ["first", "second", "foreign"].map(|it| home.write(it, it).to_str().unwrap().to_owned());
    home.adapter("other", "wiki", json!({"file": foreign}));
    home.adapter(
        "mine",
        "prober",
        json!({"file": first, "url": format!("http://{address}/api")}),
    );
    let server = home.serve(&[]).await;
    assert_eq!(attempt(&server, "read", &first).await, "done: first");
    assert_eq!(attempt(&server, "http", &address).await, "done: reached");
    for file in [&second, &foreign] {
        assert_refused(&server, "read", file).await;
    }

    // An editor saves by putting a new file in the old one's place.
    fs::rename(home.write("saved", "edited"), &first).unwrap();
    eventually("the new file", async || {
        attempt(&server, "read", &first).await == "done: edited"
    })
    .await;

    edit_settings(&home, &server, &first, &second);
    eventually("the new setting", async || {
        attempt(&server, "read", &second).await == "done: second"
    })
    .await;
    assert_refused(&server, "read", &first).await;
}

pub fn edit_settings(home: &Home, server: &Server, old: &str, new: &str) {
    use rustix::process::{Pid, Signal, kill_process};
    let file = home.path(".config/pontoon/pontoon.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();
    kill_process(
        Pid::from_raw(server.process.id() as i32).unwrap(),
        Signal::HUP,
    )
    .unwrap();
}

#[tokio::test]
async fn a_failure_names_the_grant_that_it_lacks() {
    let (home, (_site, address)) = (
        with_prober("{ read = ['~/readable'] }"),
        site("reached").await,
    );
    let [outside, readable] =
        ["outside", "readable"].map(|it| home.write(it, "text").to_str().unwrap().to_owned());
    for (what, target, advice) in [
        (
            "read",
            &*outside,
            format!("refused it {outside}; to allow that, add it to `read` or `write`"),
        ),
        (
            "read",
            "~/outside",
            format!("refused it {outside}; to allow that"),
        ),
        (
            "write",
            &readable,
            format!("refused it {readable}; to allow that, add it to `write`"),
        ),
        (
            "http",
            &address,
            format!("refused it the host {address}; to allow that, add it to `net`"),
        ),
    ] {
        let arguments = json!({"what": what, "target": target}).to_string();
        let output = home.run(&["call", "carelessly", &arguments]).await.exits(1);
        assert_has(&output.stderr, &advice);
        assert_has(output.stderr.lines().last().unwrap(), "the sandbox");
    }
    swap(
        &home,
        "early.py",
        format!("# pontoon-permissions: {{}}\nopen({outside:?})"),
    );
    assert_has(
        &listed(&home, "early").await["last_error"].to_string(),
        "add it to `read` or `write`",
    );
}

#[tokio::test]
async fn an_adapter_s_data_follows_it_into_the_sandbox_and_out_again() {
    let home = with_prober("");
    let count = async || {
        home.run(&["call", "count", r#"{"step": 1}"#])
            .await
            .ok()
            .stdout
    };
    assert_eq!(count().await.trim(), "1");
    home.settings("[plugins.prober.permissions]");
    assert_eq!(count().await.trim(), "2");
    fs::remove_file(home.path(".config/pontoon/pontoon.toml")).unwrap();
    assert_eq!(count().await.trim(), "3");
}

#[tokio::test]
async fn a_confined_plugin_cannot_pose_as_another() {
    let home = Home::new();
    swap(&home, "tracker.py", prober("001", "{}"));
    for name in ["openai", "tracker"] {
        swap(
            &home,
            "aaa.py",
            prober("001", "{}").replace("Plugin(", &format!("Plugin({name:?}, ")),
        );
        assert_has(
            &listed(&home, "aaa").await["last_error"].to_string(),
            "another plugin's name",
        );
        assert_eq!(listed(&home, name).await["state"], "ready");
    }
}

#[tokio::test]
async fn a_name_that_resembles_another_s_gets_none_of_its_settings() {
    for (file, type_name) in [("wi-ki", "wiki"), ("Wiki", "wiki"), ("claude", "claude")] {
        let home = Home::new();
        let page = home.write("notes/a", "text");
        home.adapter("mine", type_name, json!({"path": home.path("notes")}));
        let code = prober("001", "{ read = ['{settings.path}'] }");
        swap(
            &home,
            &format!("{file}.py"),
            code.replace("Plugin(", "Plugin('prober', "),
        );
        assert_has(
            &tried(&home, "read", page.to_str().unwrap()).await,
            "refused",
        );
    }
    for file in ["open-ai", "OpenAI", "openai-"] {
        let home = Home::new();
        swap(
            &home,
            &format!("{file}.py"),
            prober("001", "{}").replace("Plugin(", "Plugin('openai', "),
        );
        assert_eq!(listed(&home, "openai").await["sandbox"], "built_in");
    }
}

#[tokio::test]
async fn the_folders_beside_a_link_to_the_interpreter_are_not_granted() {
    let home = Home::new();
    let script = r#"for it in bin project/bin; do mkdir -p $it; ln -s "$(command -v python3)" $it/python3; done"#;
    Output::of(home.command("sh").args(["-ec", script]))
        .await
        .ok();
    let private =
        ["bin/deploy", "ssl/key", "lib/a", "project/lib/a"].map(|it| home.write(it, "text"));
    swap(&home, "prober.py", prober("001", "{}"));
    let mut home = home;
    for folder in ["bin", "project/bin"] {
        let search = format!("{}:/usr/bin:/bin", path(&home, folder));
        home = home.env("PATH", search);
        for file in &private {
            assert_has(
                &tried(&home, "read", file.to_str().unwrap()).await,
                "refused",
            );
        }
    }
}

#[tokio::test]
async fn a_write_to_a_granted_path_in_the_home_reaches_that_path_or_fails() {
    let home = with_prober("{}");
    assert_eq!(tried(&home, "write", "~/notes").await, "done: 7");
    home.settings("plugins.prober.permissions.write = ['~/notes']");
    assert_eq!(tried(&home, "write", "~/notes/a").await, "done: 7");
    assert!(home.path("notes/a").exists());
    assert_eq!(
        tried(&home, "read", "~/notes.private").await,
        "done: changed"
    );

    let home = with_prober("{ write = ['~/todo.txt'] }");
    let server = home.serve(&[]).await;
    assert_refused(&server, "write", "~/todo.tmp").await;
    assert_eq!(attempt(&server, "write", "~/todo.txt").await, "done: 7");
    assert_eq!(
        fs::read_to_string(home.path("todo.txt")).unwrap(),
        "changed"
    );
    assert_eq!(server.process.log().matches("is loaded").count(), 1);
    fs::rename(home.write("saved", "edited"), home.path("todo.txt")).unwrap();
    eventually("the new file", async || {
        attempt(&server, "read", "~/todo.txt").await == "done: edited"
    })
    .await;
}
