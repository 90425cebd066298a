//! Changes made while serving, and the cache of texts.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use super::*;

/// Each extraction writes one of these.
fn texts(home: &Home) -> Vec<(PathBuf, SystemTime)> {
    let (mut folders, mut texts) = (vec![home.path(".cache")], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).unwrap().flatten() {
            match entry.metadata().unwrap() {
                found if found.is_dir() => folders.push(entry.path()),
                found if folder.ends_with("texts") => {
                    texts.push((entry.path(), found.modified().unwrap()))
                }
                _ => {}
            }
        }
    }
    texts.sort();
    texts
}

#[tokio::test]
async fn the_same_bytes_are_read_once() {
    let home = shelf();
    home.write("w/locked.pdf", sample("locked.pdf"));
    run(&home, &["wiki", "list", "pages"]).await.ok();
    fs::create_dir_all(home.path(".cache")).unwrap();
    assert_eq!(texts(&home), []);
    let (counts, first) = (info(&home).await, texts(&home));
    assert_eq!(first.len(), 7);
    assert_eq!(info(&home).await, counts);
    fs::rename(home.path("w/tides.pdf"), home.path("w/saved/renamed.pdf")).unwrap();
    home.write("w/lease.docx", sample("lease.docx"));
    assert_has(
        &run(&home, &["ask", CROSSING]).await.ok().stdout,
        "saved/renamed.pdf, page 2",
    );
    assert_eq!(texts(&home), first);

    // A damaged text is made again, once the index has lost it too.
    first
        .iter()
        .for_each(|(file, _)| fs::write(file, "torn by a crash").unwrap());
    fs::rename(home.path("w/saved/renamed.pdf"), home.path("w/tides.pdf")).unwrap();
    assert_has(
        &run(&home, &["ask", CROSSING]).await.ok().stdout,
        "tides.pdf, page 2",
    );
    assert_eq!(info(&home).await, counts);
}

#[tokio::test]
async fn saves_and_deletions_show_in_the_raw_folder_too() {
    let home = Home::new();
    home.write("w/wiki/index.md", "# Index\n");
    home.write("w/raw/fares.pdf", pdf(&["A horse costs nine crowns."]));
    let server = ready(&home).await;
    let comes_to_say = async |words: &str| {
        let search = json!({"query": "horse", "mode": "literal"});
        eventually(words, async || {
            says(&server, "search_wiki", search.clone())
                .await
                .contains(words)
        })
        .await;
    };
    comes_to_say("[page 1]: A horse costs nine").await;
    home.write(
        "w/raw/fares.pdf",
        pdf(&["Fares", "A horse costs ten crowns."]),
    );
    comes_to_say("[page 2]: A horse costs ten").await;
    home.write("w/raw/fares.pdf", "%PDF-1.4");
    comes_to_say("../raw/fares.pdf cannot be read").await;
    home.write("w/raw/new/fares.txt", "No horse is carried.");
    comes_to_say("No horse is carried").await;
    fs::remove_dir_all(home.path("w/raw/new")).unwrap();
    comes_to_say("No line matches").await;
}
