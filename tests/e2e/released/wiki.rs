//! A wiki's history, unfinished journals, usage log, ingest ledger and dream journal.

use std::os::unix::fs::PermissionsExt;

use super::*;

const DREAMS: &str = "edited/.llm-wiki-ops/dreams/journal.jsonl";

async fn wiki(home: &Home, folder: &str, args: &[&str]) -> Value {
    let args = [&["wiki"], args, &["--wiki", folder, "--json"]].concat();
    home.run(&args).await.ok().json()
}

/// Asserts that two folders hold the same files, byte for byte.
async fn assert_same(home: &Home, one: &str, other: &str) {
    let mut diff = home.command("diff");
    Output::of(diff.args(["-r", one, other])).await.ok();
}

/// The one file or folder in a folder.
fn only_entry(folder: PathBuf) -> PathBuf {
    let entries: Vec<_> = fs::read_dir(folder).unwrap().collect();
    assert_eq!(entries.len(), 1);
    entries[0].as_ref().unwrap().path()
}

/// Makes an unfinished journal this machine's own. A record of any edit made here names it.
async fn adopt_journal(home: &Home, folder: &str) {
    home.write("scratch/a.md", "# A\n");
    wiki(home, "scratch", &["update-node", "a", "--content", "B"]).await;
    let own = only_entry(home.path("scratch/.llm-wiki-ops/pontoon/history"));
    let own = fs::read_to_string(own).unwrap();
    let header: Value = serde_json::from_str(own.lines().next().unwrap()).unwrap();

    let journal = home.path(folder).join(".llm-wiki-ops/pontoon/journal");
    let record = only_entry(journal).join("record");
    let text = fs::read_to_string(&record).unwrap();
    let machine = header["machine"].as_str().unwrap();
    fs::write(record, text.replacen("0000000000000000", machine, 1)).unwrap();
}

#[tokio::test]
async fn the_history_is_listed_and_undone_to_its_start() {
    let (home, then) = (unpacked("wikis.tar.gz").await, expected("wiki"));
    let history = wiki(&home, "edited", &["history"]).await;
    assert_keeps(&history, &then["history"], "history");

    // All but the mistake and its undo.
    for _ in 2..history["changes"].as_array().unwrap().len() {
        wiki(&home, "edited", &["undo"]).await;
    }
    assert_same(&home, "original/wiki", "edited/wiki").await;
    let private = home.path("edited/wiki/concepts/wages.md").metadata();
    assert_eq!(private.unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!home.path("edited/raw").exists() && !home.path(DREAMS).exists());
}

#[tokio::test]
async fn an_unfinished_edit_is_rolled_back_or_recorded_by_the_next() {
    for (folder, notice, was_made) in [
        ("half-renamed", "rolled back", false),
        ("all-renamed", "now recorded", true),
    ] {
        let home = unpacked("wikis.tar.gz").await;
        adopt_journal(&home, folder).await;
        let added = wiki(&home, folder, &["add-node", "--title", "Pier"]).await;
        assert_has(&added["warnings"].to_string(), notice);
        let flows = home.path(folder).join("wiki/concepts/flows.md");
        assert_eq!(flows.exists(), was_made);

        for _ in 0..=usize::from(was_made) {
            wiki(&home, folder, &["undo"]).await;
        }
        assert_same(&home, "edited/wiki", &format!("{folder}/wiki")).await;
    }
}

#[tokio::test]
async fn the_usage_log_is_counted() {
    let (home, mut then) = (unpacked("wikis.tar.gz").await, expected("wiki"));
    then["usage"]["windowDays"] = 36500.into();
    let usage = wiki(&home, "edited", &["usage", "--days", "36500"]).await;
    assert_keeps(&usage, &then["usage"], "usage");
}

#[tokio::test]
async fn ingest_skips_what_is_done_and_goes_on_where_it_was_killed() {
    let (home, model) = (unpacked("wikis.tar.gz").await, Model::saying("Done.").await);
    home.adapter("model", "openai", model.settings());
    let sent = || json!(model.requests()).to_string();

    let done = wiki(&home, "edited", &["ingest", "documents/notice.txt"]).await;
    assert_eq!(done["skipped"], true, "{done}");
    assert_lacks(&sent(), "north pier");

    wiki(&home, "edited", &["ingest", "documents/book.txt"]).await;
    assert_lacks(&sent(), "# Chapter 1");
    assert_has(&sent(), "# Chapter 2");
    assert_has(&sent(), "# Chapter 3");
}

#[tokio::test]
async fn a_dream_follows_the_last_in_its_journal() {
    let (home, model) = (unpacked("wikis.tar.gz").await, Model::saying("Done.").await);
    home.adapter("model", "openai", model.settings());
    let before = fs::read_to_string(home.path(DREAMS)).unwrap();

    wiki(&home, "edited", &["dream"]).await;
    let after = fs::read_to_string(home.path(DREAMS)).unwrap();
    let added: Value = serde_json::from_str(after.strip_prefix(&before).unwrap()).unwrap();
    assert_eq!(added["pressure"]["since"], "2025-01-15");
}
