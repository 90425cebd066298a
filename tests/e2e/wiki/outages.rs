//! A folder that comes late or goes away, and a cache that is damaged, under a running host.

use super::bounds::tree;
use super::*;

in_every_form!(
    a_wiki_that_appears_after_the_start_is_served,
    a_damaged_index_changes_no_answer_and_is_rebuilt
);

async fn search(server: &Server) -> Reply {
    let query = json!({"query": "clay"});
    server.post("/sources/w/search", query).await
}

async fn comes_to_find(server: &Server, path: &str) {
    eventually(path, async || {
        let found = search(server).await;
        found.status == 200 && found.json()["results"][0]["path"] == path
    })
    .await;
}

fn rename(home: &Home, from: &str, to: &str) {
    fs::rename(home.path(from), home.path(to)).unwrap();
}

async fn serve_late(home: &Home) -> Server {
    home.adapter("w", "wiki", json!({"path": home.path("late")}));
    home.serve(&[]).await
}

async fn a_wiki_that_appears_after_the_start_is_served(form: Form) {
    let home = form.tea();
    let server = serve_late(&home).await;
    let mcp = &mut home.mcp(&[]).await;
    assert_eq!(server.get("/readyz").await.status, 503);
    assert!(!lists(mcp, "read_page").await);

    rename(&home, "tea", "late");
    comes_to_find(&server, "entities/teapot.md").await;
    eventually("readiness", async || {
        server.get("/readyz").await.status == 200
    })
    .await;
    eventually("its tools, and the client to be told", async || {
        let is_news = |it: &Value| it["method"] == "notifications/tools/list_changed";
        lists(mcp, "read_page").await && mcp.notifications.iter().any(is_news)
    })
    .await;
}

#[tokio::test]
async fn a_wiki_that_vanishes_is_said_to_be_gone_and_served_once_it_is_back() {
    let home = tea();
    rename(&home, "tea", "late");
    let server = serve_late(&home).await;
    comes_to_find(&server, "entities/teapot.md").await;

    rename(&home, "late", "away");
    eventually("a failure", async || search(&server).await.status != 200).await;
    assert_has(&server.process.log(), "cannot read the wiki's folder");
    rename(&home, "away/wiki/entities", "away/wiki/ware");
    rename(&home, "away", "late");
    comes_to_find(&server, "ware/teapot.md").await;
}

#[tokio::test]
async fn a_folder_that_was_empty_or_a_link_that_is_moved_brings_its_own_layout() {
    for is_link in [false, true] {
        let home = tea();
        rename(&home, "tea/raw", "tea/wiki/raw");
        fs::create_dir(home.path("empty")).unwrap();
        let put = |folder: &str| {
            if is_link {
                std::os::unix::fs::symlink(folder, home.path("link")).unwrap();
            }
            rename(&home, if is_link { "link" } else { folder }, "late");
        };
        put("empty");
        let server = serve_late(&home).await;
        assert_eq!(search(&server).await.ok()["results"], json!([]));

        put("tea");
        comes_to_find(&server, "entities/teapot.md").await;
        // It is offered only where the raw folder is found, which is among the pages.
        let source = server
            .tool("read_source", json!({"path": "harvest.txt"}))
            .await;
        assert_has(&text_of(&source, false), "Wuyishan");
    }
}

async fn a_damaged_index_changes_no_answer_and_is_rebuilt(form: Form) {
    let home = form.tea();
    // Enough that the index is not simply held in memory.
    for lot in 0..8 {
        home.write(
            &format!("tea/wiki/lots/{lot}.md"),
            "Picked in spring. ".repeat(4000),
        );
    }
    let server = home.serve(&["--wiki", "w=tea"]).await;
    let cached = || {
        let paths = tree(&home.path(".cache/pontoon/wiki")).into_iter();
        Vec::from_iter(paths.map(|(path, _)| path).filter(|it| it.is_file()))
    };
    let found = search(&server).await.ok()["results"].take();
    for (lot, length) in [(1, 0), (2, 1 << 20)] {
        let junk = vec![0xff; length];
        assert!(!cached().is_empty());
        for file in cached() {
            // The server may just have removed it, and would never look at a new one of that name.
            let opened = fs::File::options().write(true).truncate(true).open(file);
            opened
                .into_iter()
                .for_each(|mut it| std::io::Write::write_all(&mut it, &junk).unwrap());
        }
        assert_eq!(search(&server).await.ok()["results"], found);
        let page = server
            .tool("read_page", json!({"name": format!("lots/{lot}")}))
            .await;
        assert_has(&text_of(&page, false), "Picked in spring.");
        eventually("a new index", async || {
            let is_new = |file: &_| fs::read(file).is_ok_and(|it| it != junk);
            let files = cached();
            !files.is_empty() && files.iter().all(is_new)
        })
        .await;
    }
    assert_eq!(server.get("/readyz").await.status, 200);
}
