//! Changes made while serving, and the cache.

use super::bounds::tree;
use super::*;

in_every_form!(
    saves_moves_and_deletions_show,
    tools_come_and_go_with_their_files,
    a_checkout_of_thousands_of_files_shows
);

/// Waits until exactly these pages hold a text.
async fn comes_to_be_in(mcp: &mut Mcp, text: &str, paths: &[&str]) {
    eventually(&format!("`{text}` to be in {paths:?}"), async || {
        let found = says(
            mcp,
            "search_wiki",
            json!({"query": text, "mode": "literal"}),
        )
        .await;
        found
            .lines()
            .filter(|line| line.contains(".md") && !line.starts_with(' '))
            .eq(paths.iter().copied())
    })
    .await;
}

async fn saves_moves_and_deletions_show(form: Form) {
    let home = form.tea();
    let mcp = &mut home.mcp(&WIKI).await;
    let rename = |from: &str, to: &str| {
        fs::rename(
            home.path(&format!("tea/{from}")),
            home.path(&format!("tea/{to}")),
        )
        .unwrap()
    };
    comes_to_be_in(mcp, "clay", &["entities/teapot.md"]).await;

    home.write(
        "tea/wiki/entities/teapot.md.tmp",
        "Porcelain suits [[lu-yu]].\n",
    );
    home.write("tea/wiki/new/cup.md", "Porcelain too.\n");
    comes_to_be_in(mcp, "porcelain", &["new/cup.md"]).await;
    rename("wiki/entities/teapot.md.tmp", "wiki/entities/teapot.md");
    comes_to_be_in(mcp, "porcelain", &["entities/teapot.md", "new/cup.md"]).await;
    comes_to_be_in(mcp, "clay", &[]).await;

    rename("wiki/entities/teapot.md", "wiki/new/pot.md");
    rename("wiki/new", "wiki/ware");
    comes_to_be_in(mcp, "porcelain", &["ware/cup.md", "ware/pot.md"]).await;
    assert!(
        says(mcp, "read_page", json!({"name": "lu-yu"}))
            .await
            .ends_with("Backlinks: [[index]], [[pot]]")
    );

    fs::remove_dir_all(home.path("tea/wiki/ware")).unwrap();
    comes_to_be_in(mcp, "porcelain", &[]).await;
    assert!(
        says(mcp, "read_page", json!({"name": "lu-yu"}))
            .await
            .ends_with("Backlinks: [[index]]")
    );
    assert_lacks(&says(mcp, "list_pages", json!({})).await, "pot");

    // No event comes from a folder that has taken the watched one's place.
    fs::rename(home.path("tea"), home.path("old")).unwrap();
    home.write("next/index.md", "# Tea\n");
    home.write("next/wiki/glass.md", "Porcelain no more.\n");
    fs::rename(home.path("next"), home.path("tea")).unwrap();
    eventually("the new folder", async || {
        mcp.tool("read_page", json!({"name": "glass"})).await["isError"] == false
    })
    .await;
}

async fn tools_come_and_go_with_their_files(form: Form) {
    let home = form.tea();
    fs::remove_dir_all(home.path("tea/raw")).unwrap();
    list_all_tools(&home);
    let mcp = &mut home.mcp(&WIKI).await;
    assert!(!lists(mcp, "read_source").await && lists(mcp, "get_log").await);
    home.write("tea/raw/new.txt", "New.\n");
    eventually("read_source to come", async || {
        lists(mcp, "read_source").await
    })
    .await;
    fs::remove_file(home.path("tea/log.md")).unwrap();
    eventually("get_log to go, and the client to be told", async || {
        !lists(mcp, "get_log").await
            && mcp
                .notifications
                .iter()
                .any(|it| it["method"] == "notifications/tools/list_changed")
    })
    .await;
}

async fn a_checkout_of_thousands_of_files_shows(form: Form) {
    let home = form.tea();
    git(&home, &["init", "-q"]).await.ok();
    for (season, lots) in [("spring", 0..1500), ("autumn", 500..2500)] {
        let _ = fs::remove_dir_all(home.path("tea/wiki/lots"));
        lots.for_each(|lot| {
            drop(home.write(
                &format!("tea/wiki/lots/{}/{lot}.md", lot / 100),
                format!("Picked in {season}.\n"),
            ))
        });
        git(&home, &["checkout", "-qb", season]).await.ok();
        git(&home, &["add", "."]).await.ok();
        git(&home, &["commit", "-qm", season]).await.ok();
    }
    let mcp = &mut home.mcp(&WIKI).await;
    for (season, count) in [("autumn", 2000), ("spring", 1500), ("autumn", 2000)] {
        git(&home, &["checkout", "-q", season]).await.ok();
        eventually(season, async || {
            let mut has = async |query: &str| {
                says(mcp, "search_wiki", json!({"query": query, "limit": 1}))
                    .await
                    .contains(&format!("of {count} lines"))
            };
            has(season).await && has("picked in").await
        })
        .await;
    }
}

async fn best(home: &Home, query: &str) -> Value {
    wiki(home, &["search", query, "--json"]).await.ok().json()["results"][0]["path"].take()
}

#[tokio::test]
async fn a_cache_that_is_stale_or_damaged_changes_no_result() {
    let home = tea();
    let cached = || {
        tree(&home.path(".cache"))
            .into_iter()
            .map(|(path, _)| path)
            .filter(|path| path.is_file())
            .collect::<Vec<_>>()
    };
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| {
            bytes
                .iter_mut()
                .skip(64)
                .step_by(7)
                .for_each(|byte| *byte ^= 0x55)
        },
    ];
    for damage in damages {
        eventually("a cache", async || {
            best(&home, "clay").await == "entities/teapot.md" && !cached().is_empty()
        })
        .await;
        for path in cached() {
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(best(&home, "clay").await, "entities/teapot.md");
    }
    // The size stays the same.
    for word in ["iron", "gold", "wood"] {
        home.write("tea/wiki/entities/teapot.md", word);
        assert_eq!(best(&home, word).await, "entities/teapot.md");
    }
}

#[tokio::test]
async fn processes_share_a_cache() {
    let home = tea();
    (0..300).for_each(|lot| drop(home.write(&format!("tea/wiki/lots/{lot}.md"), "Picked.\n")));
    let mcp = &mut home.mcp(&WIKI).await;
    for word in ["iron", "silver", "bamboo"] {
        home.write("tea/wiki/lots/7.md", word);
        let (one, other, ()) = tokio::join!(
            best(&home, word),
            best(&home, word),
            comes_to_be_in(mcp, word, &["lots/7.md"])
        );
        assert_eq!([one, other], ["lots/7.md"; 2]);
    }
}
