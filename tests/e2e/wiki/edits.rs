//! Editing wikis through the tools, the commands and the stand-ins, with other writers about.

use std::time::Duration;

use super::*;

in_every_form!(a_read_after_a_write_sees_it_and_undo_takes_it_back);

const OPERATIONS: [&str; 14] = [
    "get_stats",
    "read_graph",
    "get_node",
    "get_edges",
    "add_node",
    "update_node",
    "rename_node",
    "delete_node",
    "add_edge",
    "remove_edge",
    "rebuild_index",
    "metrics",
    "scan_freshness",
    "usage_stats",
];

async fn a_read_after_a_write_sees_it_and_undo_takes_it_back(form: Form) {
    let home = form.tea();
    let mut mcp = home.mcp(&["--wiki", "tea", "--write"]).await;
    let dry = gives(
        &mut mcp,
        "rename_node",
        json!({"old_slug": "teapot", "new_slug": "pot", "dry_run": true}),
    )
    .await;
    assert_has(
        dry["diff"].as_str().unwrap(),
        "+Steep for 3 minutes in a [[pot]].",
    );
    assert_eq!(read(&home, "tea/wiki/concepts/oolong.md"), OOLONG);

    let done = gives(
        &mut mcp,
        "rename_node",
        json!({"old_slug": "teapot", "new_slug": "pot"}),
    )
    .await;
    assert_eq!(
        (
            &done["filesTouched"],
            &done["indexUpdated"],
            &done["referencesUpdated"]
        ),
        (&dry["filesTouched"], &json!(true), &json!(1))
    );
    assert_eq!(
        gives(&mut mcp, "get_node", json!({"slug": "pot"})).await["path"],
        "wiki/entities/pot.md"
    );
    assert_has(
        &says(&mut mcp, "search_wiki", json!({"query": "[[pot]]"})).await,
        "oolong.md",
    );
    assert_has(
        &refuses(
            &mut mcp,
            "add_edge",
            json!({"source": "pot", "target": "teapot"}),
        )
        .await,
        "NODE_NOT_FOUND",
    );
    assert_has(
        &refuses(&mut mcp, "read_graph", json!({"limit": 1})).await,
        "RESULT_TOO_LARGE",
    );

    gives(&mut mcp, "undo_change", json!({"id": done["changeId"]})).await;
    assert_eq!(read(&home, "tea/wiki/concepts/oolong.md"), OOLONG);
    let usage = gives(&mut mcp, "usage_stats", json!({"top": 1})).await;
    assert_eq!(
        (
            &usage["top"][0]["slug"],
            &usage["top"][0]["reads"],
            &usage["top"][0]["writes"]
        ),
        (&json!("pot"), &json!(1), &json!(3))
    );
}

#[tokio::test]
async fn without_write_nothing_is_written_not_even_the_usage_log() {
    let home = tea();
    let mut mcp = home.mcp(&WIKI).await;
    assert_eq!(
        gives(&mut mcp, "get_stats", json!({})).await["totalNodes"],
        5
    );
    assert_has(
        &refuses(&mut mcp, "delete_node", json!({"slug": "teapot"})).await,
        "--write",
    );
    assert_has(
        &wiki(&home, &["metrics"]).await.ok().stdout,
        "5 pages, 4 links",
    );
    assert!(!home.path("tea/.llm-wiki-ops").exists());
}

#[tokio::test]
async fn the_commands_edit_export_and_undo() {
    let home = tea();
    home.write("tea/wiki/data.tmp-2024.csv", "mine");
    home.write("body.md", "\u{feff}With [[oolong]].\r\n");
    wiki(
        &home,
        &[
            "add-node",
            "--title",
            "Gaiwan",
            "--type",
            "entity",
            "--tags",
            "ware,china",
            "--content",
            "@body.md",
        ],
    )
    .await
    .ok();
    assert!(read(&home, "tea/wiki/entities/gaiwan.md").ends_with("# Gaiwan\n\nWith [[oolong]].\n"));
    assert_has(
        &wiki(&home, &["move-node", "gaiwan", "ware", "--dry-run"])
            .await
            .ok()
            .stdout,
        "+++ b/wiki/ware/gaiwan.md",
    );
    assert_has(
        &wiki(&home, &["export", "--center", "gaiwan", "--format", "dot"])
            .await
            .ok()
            .stdout,
        "\"gaiwan\" -> \"oolong\"",
    );
    assert_eq!(
        wiki(&home, &["graph", "read", "--tag", "ware", "--json"])
            .await
            .json()["nodes"][0]["slug"],
        "gaiwan"
    );
    assert_has(
        &wiki(&home, &["get-node", "gaiwa"]).await.exits(1).stderr,
        "Error [NODE_NOT_FOUND]",
    );

    assert_has(
        &wiki(&home, &["history"]).await.ok().stdout,
        "add_node Gaiwan",
    );
    wiki(&home, &["undo"]).await.ok();
    assert!(!home.path("tea/wiki/entities/gaiwan.md").exists());
    assert_eq!(read(&home, "tea/wiki/data.tmp-2024.csv"), "mine");
}

#[tokio::test]
async fn wikis_are_made_chosen_and_read_together_as_llm_wiki_ops_does() {
    let home = Home::new().env("WIKIS_ROOT", "all");
    let ops = async |args: &[&str]| home.run(&[&["as", "llm-wiki-ops"], args].concat()).await;
    for name in ["one", "two"] {
        ops(&["new", name]).await.ok();
    }
    ops(&["new", "one"]).await.exits(1);
    assert_eq!(
        ops(&["status", "--json"]).await.json()["validWikis"],
        json!(["one", "two"])
    );
    ops(&["graph", "add-node", "--title", "Tea"]).await.exits(1);
    assert_has(
        &ops(&["--wiki", "three", "stats"]).await.exits(1).stderr,
        "WIKI_ROOT_NOT_FOUND",
    );

    ops(&["use", "two"]).await.ok();
    ops(&["graph", "add-node", "--title", "Tea"]).await.ok();
    ops(&["use"]).await.ok();
    let both = ops(&["graph", "get-node", "tea", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(
        (
            &both[0]["error"]["error"],
            &both[1]["wiki"],
            &both[1]["result"]["title"]
        ),
        (&json!("NODE_NOT_FOUND"), &json!("two"), &json!("Tea"))
    );

    let mut mcp = Mcp::connect(home.spawn(&["as", "wiki-graph-mcp", "--wiki", "one"])).await;
    let listed = mcp.request("tools/list", json!({})).await.to_string();
    OPERATIONS
        .iter()
        .for_each(|name| assert_has(&listed, &format!("\"name\":\"{name}\"")));
    assert_eq!(
        gives(&mut mcp, "get_stats", json!({})).await["totalNodes"],
        1
    );
    assert_eq!(
        gives(&mut mcp, "get_stats", json!({"selected_wiki": "two"})).await["totalNodes"],
        2
    );
}

#[tokio::test]
async fn eight_processes_adding_twenty_five_edges_each_end_with_all_of_them() {
    let home = Home::new();
    home.write("tea/hub.md", "# Hub\n");
    for number in 0..200 {
        home.write(&format!("tea/p{number}.md"), "");
    }
    let mut writers = tokio::task::JoinSet::new();
    for writer in 0..8 {
        let mut mcp = home.mcp(&["--wiki", "tea", "--write"]).await;
        writers.spawn(async move {
            for number in writer * 25..writer * 25 + 25 {
                gives(
                    &mut mcp,
                    "add_edge",
                    json!({"source": "hub", "target": format!("p{number}")}),
                )
                .await;
            }
        });
    }
    writers.join_all().await;
    let edges = wiki(&home, &["get-edges", "hub", "--limit", "500", "--json"])
        .await
        .json();
    let whole = edges["outbound"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|edge| edge["origins"] == json!(["wikilink", "related"]));
    assert_eq!(whole.count(), 200);
}

#[tokio::test]
async fn two_hundred_kills_each_end_wholly_before_or_wholly_after() {
    const PAGES: usize = 40;
    let home = Home::new();
    home.write("tea/a.md", "# Tea\n");
    for number in 0..PAGES {
        home.write(&format!("tea/p{number}.md"), "See [[a]].\n");
    }
    let (lock, mut names, mut seed, mut torn) =
        (home.path("tea/.llm-wiki-ops.lock"), ["a", "b"], 7_u64, 0);
    let linking = |name: &str| {
        (0..PAGES)
            .filter(|n| read(&home, &format!("tea/p{n}.md")) == format!("See [[{name}]].\n"))
            .count()
    };
    let exists = |name: &str| home.path(&format!("tea/{name}.md")).exists();
    let mut mender = home.mcp(&["--wiki", "tea", "--write"]).await;
    for round in 0..200 {
        let mut writer = home
            .command(pontoon())
            .args(["wiki", "rename-node", names[0], names[1]])
            .args(WIKI)
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        // Half of the kills follow the first change to a page, where most can go wrong.
        let has_begun = || {
            if round % 2 == 0 {
                lock.exists()
            } else {
                exists(names[1])
            }
        };
        while !has_begun() && writer.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(100));
        }
        seed = seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let longest = if round % 2 == 0 { 60_000 } else { 1500 };
        std::thread::sleep(Duration::from_micros((seed >> 33) % longest));
        let _ = writer.kill().await;

        assert!(
            exists("a") || exists("b"),
            "round {round}: the page is gone"
        );
        let is_torn = exists("a") && exists("b");
        if is_torn {
            torn += 1;
            assert_has(
                &says(&mut mender, "get_stats", json!({})).await,
                "recovery is pending",
            );
        }
        let mended = says(&mut mender, "delete_node", json!({"slug": "nothing"})).await;
        if is_torn {
            assert_has(&mended, "was rolled back");
        }
        if exists(names[1]) {
            names.reverse();
        }
        assert_eq!(
            (exists(names[0]), exists(names[1]), linking(names[0])),
            (true, false, PAGES),
            "round {round}"
        );
    }
    assert!(torn > 0, "no kill left a rename half made");
}

#[tokio::test]
async fn undo_after_a_killed_rename_takes_back_only_that() {
    const PAGES: usize = 300;
    let home = Home::new();
    home.write("tea/a.md", "# Tea\n");
    home.write("tea/kept.md", "# Old\n");
    let page = |number: usize| format!("tea/p{number}.md");
    (0..PAGES).for_each(|number| drop(home.write(&page(number), "[[a]]\n")));
    wiki(&home, &["update-node", "kept", "--title", "New"])
        .await
        .ok();
    let renamed = || {
        (0..PAGES)
            .filter(|&it| read(&home, &page(it)) != "[[a]]\n")
            .count()
    };
    within("a kill in the middle of a rename", async {
        loop {
            let mut writer = home.command(pontoon());
            writer.args(["wiki", "rename-node", "a", "b"]).args(WIKI);
            let mut writer = writer.stdout(std::process::Stdio::null()).spawn().unwrap();
            while read(&home, &page(1)) == "[[a]]\n" && writer.try_wait().unwrap().is_none() {}
            let _ = writer.kill().await;
            if (1..PAGES).contains(&renamed()) {
                return;
            }
            wiki(&home, &["undo"]).await.ok();
        }
    })
    .await;

    assert_has(
        &wiki(&home, &["undo", "--dry-run"]).await.ok().stderr,
        "would be rolled back",
    );
    assert_ne!(renamed(), 0);
    assert_has(&wiki(&home, &["undo"]).await.ok().stderr, "was rolled back");
    assert_eq!(renamed(), 0);
    assert_has(&read(&home, "tea/kept.md"), "New");
    wiki(&home, &["undo"]).await.ok();
    assert_eq!(read(&home, "tea/kept.md"), "# Old\n");
}

#[tokio::test]
async fn a_lock_held_as_llm_wiki_ops_holds_it_is_waited_for() {
    let home = tea();
    let lock = home.path("tea/.llm-wiki-ops.lock");
    fs::create_dir(&lock).unwrap();
    // Named by its `wiki` folder, it still has the same lock.
    let mut writer = home.spawn(&["wiki", "delete-node", "teapot", "--wiki", "tea/wiki"]);
    eventually("the wait", async || {
        home.path("tea/.llm-wiki-ops/pontoon/next-lock").exists()
    })
    .await;
    assert!(home.path("tea/wiki/entities/teapot.md").exists());
    fs::remove_dir(&lock).unwrap();
    assert!(writer.wait().await.success());
    assert!(!lock.exists() && !home.path("tea/wiki/entities/teapot.md").exists());
}

#[tokio::test]
async fn an_agents_writes_are_one_overlay_when_dry_and_one_undo_when_not() {
    let home = tea();
    home.plugin(&repo("tests/e2e/wiki/scribe.py"));
    home.settings("[agents]\naccess = 'write'");
    let calls = json!([
        ["rename_node", {"old_slug": "teapot", "new_slug": "pot"}],
        ["rename_node", {"old_slug": "pot", "new_slug": "urn"}],
        ["read_page", {"name": "oolong"}],
    ]);
    for dry in [true, false] {
        let plan = json!({"dry": dry, "calls": calls}).to_string();
        let args = ["run", &plan, "--agent", "scribe", "--access", "write"];
        let said = home.run(&[&args[..], &WIKI].concat()).await.ok().stdout;
        assert_has(&said, "in a [[urn]].");
        assert_eq!(home.path("tea/wiki/entities/urn.md").exists(), !dry);
        assert_eq!(read(&home, "tea/wiki/concepts/oolong.md") == OOLONG, dry);
    }
    wiki(&home, &["undo"]).await.ok();
    assert_eq!(read(&home, "tea/wiki/concepts/oolong.md"), OOLONG);
    assert!(home.path("tea/wiki/entities/teapot.md").exists());
}

#[tokio::test]
async fn reads_are_logged_only_for_a_writer_and_the_log_can_be_turned_off() {
    for (flags, logs, expected) in [
        (&[][..], true, false),
        (&["--write"], false, false),
        (&["--write"], true, true),
    ] {
        let home = tea();
        if !logs {
            home.settings("[adapters.wiki-tools.settings]\nusage_log = false");
        }
        let mut mcp = home.mcp(&[flags, &WIKI].concat()).await;
        gives(&mut mcp, "get_node", json!({"slug": "teapot"})).await;
        assert_eq!(
            home.path("tea/.llm-wiki-ops/usage").exists(),
            expected,
            "{flags:?}"
        );
    }
}

#[tokio::test]
async fn as_llm_wiki_ops_a_stray_folder_is_no_wiki() {
    let home = Home::new();
    let refused = home
        .run(&["as", "llm-wiki-ops", "add-node", "--title", "Oops"])
        .await;
    assert_has(&refused.exits(1).stderr, "WIKI_ROOT_NOT_FOUND");
    assert!(!home.path(".llm-wiki-ops").exists());
}
