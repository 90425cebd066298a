//! Files that are added, replaced and removed while the host serves.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_script_is_added_replaced_and_removed() {
    let home = Home::new();
    // The folder does not exist yet.
    let server = home.serve(&[]).await;
    let file = put(&home, "moody.py", script("001"));
    let added = serves(&server, "moody", "001").await;
    let wanted =
        json!({"form": "subprocess", "adapters": ["moody"], "restarts": 0, "last_error": null});
    for (key, value) in wanted.as_object().unwrap() {
        assert_eq!(added.get(key), Some(value));
    }
    let first = says(&server, "moody_act").await;

    put(&home, "moody.py", script("002"));
    serves(&server, "moody", "002").await;
    assert_eq!(says(&server, "moody_version").await, "002");
    ends(&first).await;

    let second = says(&server, "moody_act").await;
    fs::remove_file(file).unwrap();
    until(&server, "moody", Value::is_null).await;
    ends(&second).await;
}

/// Sixteen callers ask for the version without a pause, and every call must succeed.
async fn swaps_lose_nothing(file: &str, tool: &str, content: impl Fn(&str) -> Vec<u8>) {
    let home = Home::new();
    put(&home, file, content("000"));
    let server = home.serve(&[]).await;
    let (seen, is_over) = (RefCell::new(BTreeSet::new()), Cell::new(false));
    let callers = (0..16).map(|_| async {
        let mut latest = String::new();
        while !is_over.get() {
            let version = says(&server, tool).await;
            assert!(version >= latest, "{version} answered after {latest}");
            seen.borrow_mut().insert(version.clone());
            latest = version;
        }
    });
    let swaps = async {
        for number in 0..=20 {
            let version = format!("{number:03}");
            match number {
                0 => {}
                _ if number % 2 == 0 => swap(&home, file, content(&version)),
                _ => drop(put(&home, file, content(&version))),
            }
            eventually(&version, async || seen.borrow().contains(&version)).await;
        }
        is_over.set(true);
    };
    tokio::join!(join_all(callers), swaps);
    assert_eq!(seen.borrow().len(), 21);
}

#[tokio::test]
async fn twenty_swaps_of_a_library_lose_no_request() {
    swaps_lose_nothing(&echo_file(), "library_version", echo_library).await;
}

#[tokio::test]
async fn twenty_swaps_of_a_script_lose_no_request() {
    swaps_lose_nothing("moody.py", "moody_version", |version| {
        script(version).into()
    })
    .await;
}

fn complains_of(part: &str) -> impl Fn(&Value) -> bool {
    move |it| {
        it["last_error"]
            .as_str()
            .is_some_and(|error| error.contains(part))
    }
}

#[tokio::test]
async fn a_bad_script_leaves_the_old_one_serving_and_says_why() {
    let home = Home::new();
    put(&home, "moody.py", script("001"));
    let server = home.serve(&[]).await;
    let new = script("002");
    for (bad, why) in [
        (
            new[..new.find("json.dumps(").unwrap() + 11].to_owned(),
            "SyntaxError",
        ),
        (
            new.replace("\"protocol\": 1", "\"protocol\": 99"),
            "upgrade Pontoon",
        ),
        (
            new.replace("{\"tools\": {}}", "{\"tools\": 7}"),
            "wrong shape",
        ),
        ("import no_such_module".into(), "No module named"),
    ] {
        put(&home, "moody.py", bad);
        let kept = until(&server, "moody", complains_of(why)).await;
        assert_eq!([&kept["state"], &kept["version"]], ["ready", "001"]);
        assert_eq!(says(&server, "moody_version").await, "001");
        assert_has(&server.process.log(), why);
    }
    put(&home, "moody.py", script("003"));
    assert_eq!(
        serves(&server, "moody", "003").await["last_error"],
        Value::Null
    );
}

#[tokio::test]
async fn a_loaded_library_outlasts_whatever_is_written_over_its_file() {
    let (home, new) = (Home::new(), echo_library("002"));
    put(&home, &echo_file(), echo_library("001"));
    let server = home.serve(&[]).await;
    assert_eq!(status(&server, "echo").await["form"], "library");
    for (bad, why) in [
        (&new[..new.len() / 10], "cut short"),
        (&[], "not a library"),
        (&new[..new.len() - 1], "cut short"),
        (&echo_library("BAD"), "SIGSEGV"),
    ] {
        put(&home, &echo_file(), bad);
        let why = if cfg!(target_os = "linux") { why } else { "" };
        until(&server, "echo", complains_of(why)).await;
        assert_eq!(says(&server, "library_version").await, "001");
    }
    put(&home, &echo_file(), new);
    serves(&server, "echo", "002").await;
}

#[tokio::test]
async fn what_editors_and_downloads_leave_is_never_run() {
    let home = Home::new();
    put(&home, "moody.py", script("001"));
    let server = home.serve(&[]).await;
    let pid = says(&server, "moody_act").await;
    let litter = ".moody.py.swp moody.py~ #moody.py# .#moody.py 4913 moody.py.tmp moody.py.bak \
        moody.py.crdownload moody.py.part moody.py___jb_tmp___ moody.py.tmp.4242.17 sedAb12Cd \
        README.md __pycache__/moody.py";
    for name in litter.split(' ') {
        put(&home, name, script("666"));
    }
    for folder in [
        "oars.disabled",
        "oars.DISABLED",
        "oars.bak",
        "oars.old",
        "oars~",
        "_oars",
    ] {
        put(&home, &format!("{folder}/oars.py"), script("666"));
        put(
            &home,
            &format!("{folder}/plugin.toml"),
            "command = 'python3'\nargs = ['oars.py']",
        );
    }
    let_the_host_look(&home, &server).await;
    let all = server.get("/plugins").await.ok();
    let files = all["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["form"] != "linked");
    assert_eq!(each(&files.cloned().collect(), "name"), ["marker", "moody"]);
    assert_eq!(says(&server, "moody_act").await, pid);
}

#[tokio::test]
async fn a_folder_reloads_for_its_code_and_not_for_its_data() {
    let home = Home::new();
    let manifest = "command = 'python3'\nargs = ['moody.py', 'data.db']\nwatch = ['words.txt']";
    put(&home, "moody/moody.py", script("001"));
    put(&home, "moody/words.txt", "rope");
    put(&home, "moody/plugin.toml", manifest);
    let server = home.serve(&[]).await;
    let pid = text(act(&server, "moody", "litter").await, false);
    assert!(home.path(FOLDER).join("moody/data.db").exists());
    let_the_host_look(&home, &server).await;
    assert_eq!(says(&server, "moody_act").await, pid);

    put(&home, "moody/words.txt", "cable");
    eventually("a reload", async || says(&server, "moody_act").await != pid).await;
    put(&home, "moody/moody.py", script("002"));
    serves(&server, "moody", "002").await;
    put(
        &home,
        "moody/plugin.toml",
        format!("{manifest}\ncomand = 'x'"),
    );
    until(
        &server,
        "moody",
        complains_of("line 4: unknown field `comand`"),
    )
    .await;
    assert_eq!(says(&server, "moody_version").await, "002");
}

#[tokio::test]
async fn a_manifest_is_read_however_it_was_saved() {
    let text = "\u{feff}command = 'python3'\r\nargs = ['moody.py']\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes().to_vec(), utf16] {
        let home = Home::new();
        put(&home, "moody/moody.py", script("001"));
        put(&home, "moody/plugin.toml", saved);
        assert_eq!(listed(&home, "moody").await["state"], "ready");
    }
}
