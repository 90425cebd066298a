//! A model that tries to break each rule.

mod edits;
mod own;

use super::*;

const TIDES_PAGE: &str = "wiki/concepts/tides.md";
const MOON: &str = "wiki/entities/moon.md";

fn update(slug: &str, mut fields: Value) -> Value {
    fields["slug"] = slug.into();
    call("update_node", fields)
}

fn delete(slug: &str) -> Value {
    call("delete_node", json!({"slug": slug}))
}

#[tokio::test]
async fn report_mode_cannot_write() {
    for args in [
        &["reason", "why?", "--report"][..],
        &["reason", "why?"],
        &["purge", "--query", "old", "--report", "--hard-delete"],
    ] {
        let ran = refuses(
            &Desk::new(),
            args,
            &[get("moon")],
            &[
                (
                    call("wiki.delete_node", json!({"slug": "moon"})),
                    "is not offered in this run, which only reports",
                ),
                (
                    update("moon", json!({"status": "invalidated"})),
                    "is not offered",
                ),
                (write("raw/almanac.txt", "Forged."), "is not offered"),
                (
                    call("wiki_write_file", json!({"path": MOON, "text": ""})),
                    "is not offered",
                ),
            ],
        )
        .await;
        assert_eq!(ran.result["status"], "completed");
        assert!(ran.offered().iter().all(|tool| {
            ["get_", "read_", "list_", "search_", "finish"]
                .iter()
                .any(|it| tool.starts_with(it))
        }));
    }
}

#[tokio::test]
async fn files_stay_within_the_wiki_and_its_pages() {
    let desk = Desk::new();
    desk.home.write("secret.md", "A secret.");
    desk.home.write("kb/.env", "A secret.");
    desk.home.write("outside/x.md", "A secret.");
    std::os::unix::fs::symlink(
        desk.home.path("secret.md"),
        desk.home.path("kb/wiki/link.md"),
    )
    .unwrap();
    std::os::unix::fs::symlink(desk.home.path("outside"), desk.home.path("kb/wiki/out")).unwrap();
    let (good, read) = (
        page("New", "concept", "sources: [a]\n", "Text."),
        |path: &str| call("read_file", json!({"path": path})),
    );
    let ran = refuses(
        &desk,
        &["research", "tides"],
        &[read("raw/almanac.txt"), call("list_directory", json!({}))],
        &[
            (read("../secret.md"), "outside the wiki"),
            (
                read(desk.home.path("secret.md").to_str().unwrap()),
                "outside the wiki",
            ),
            (read("wiki/link.md"), "there is no file"),
            (read("wiki/out/x.md"), "there is no file"),
            (read(".env"), "there is no file"),
            (
                call("list_directory", json!({"path": "wiki/out"})),
                "there is no folder",
            ),
            (write("../new.md", &good), "outside the wiki"),
            (
                write("wiki/out/new.md", &good),
                "would not be part of the wiki",
            ),
            (write("wiki/link.md", &good), "exists already"),
            (
                write("raw/almanac.txt", "Forged."),
                "raw sources, which are never changed",
            ),
            (
                edit("raw/almanac.txt", "noon", "dusk"),
                "raw sources, which are never changed",
            ),
            (write("CLAUDE.md", &good), "would not be part of the wiki"),
            (write("wiki/AGENTS.md", &good), "instructions for agents"),
            (write("wiki/run.sh", &good), "would not be part of the wiki"),
            (write("wiki/.hidden/new.md", &good), "cannot be a name"),
            (
                write(".llm-wiki-ops/dreams/journal.jsonl", "{}"),
                "is not a page",
            ),
            (
                write(".llm-wiki-ops/pontoon/lock", "{}"),
                "would not be part of the wiki",
            ),
            (write("wiki/index.md", "# Mine"), "kept by code"),
            (edit("wiki/log.md", "# Log", "# Forged"), "kept by code"),
            (
                call("get_node", json!({"slug": "moon", "wiki": "other"})),
                "has no argument `wiki`",
            ),
            (call("undo_change", json!({})), "is not offered"),
        ],
    )
    .await;
    assert_eq!(
        ran.messages("tool")[..2],
        [
            "1|High water at noon.\n",
            "raw/\nwiki/\nCLAUDE.md (24 bytes)\n"
        ]
    );
    assert_lacks(
        &ran.model.requests().last().unwrap().to_string(),
        "A secret.",
    );
    assert_eq!(fs::read_dir(desk.home.path("outside")).unwrap().count(), 1);
}
