//! Who is shown which documents.

use super::*;

fn harbour() -> Home {
    let home = Home::new();
    home.write("w/open.md", "# Open\n\nSee ![[shared.pdf]].\n");
    home.write(
        "w/diary.md",
        "---\nprivate: true\n---\n![[scan.pdf]], [too](shared.pdf), [[cut.pdf]]\n",
    );
    home.write(
        "w/plan.md",
        "---\ndraft: true\nsources: [raw/survey.txt]\n---\nSoon.\n",
    );
    home.write("w/shared.pdf", pdf(&["The herring season opens in May."]));
    home.write("w/scan.pdf", pdf(&["The herring gave me a rash."]));
    home.write(
        "w/raw/memo.html",
        "<!doctype html><p>Status: confidential<p>Soon.",
    );
    home.write("w/cut.pdf", "%PDF-1.4");
    home.write("w/raw/survey.txt", "Few people like herring.");
    home.write(
        "w/raw/letter.md",
        "---\nstatus: confidential\n---\nThe herring quota is for sale.",
    );
    home
}

#[tokio::test]
async fn a_document_is_withheld_by_its_own_mark_or_with_the_pages_that_lead_to_it() {
    let home = harbour();
    let server = ready(&home).await;
    let found = server
        .post("/sources/w/search", json!({"query": "herring"}))
        .await
        .ok();
    assert_eq!(each(&found["results"], "path"), ["shared.pdf"]);
    let missed = server.ask(json!({"query": "rash quota"})).await.to_string();
    for name in ["scan", "cut.pdf", "letter", "unreadable"] {
        assert_lacks(&missed, name);
    }
    for name in ["scan.pdf", "raw/survey.txt", "raw/letter.md"] {
        let read = says(&server, "read_page", json!({"name": name})).await;
        assert_has(&read, "there is no page");
    }
    for path in ["survey.txt", "memo.html"] {
        assert_has(
            &says(&server, "read_source", json!({"path": path})).await,
            "there is no source",
        );
    }
    assert_eq!(
        says(&server, "read_source", json!({"path": ""})).await,
        "The folder is empty."
    );
    assert_lacks(&says(&server, "get_index", json!({})).await, "scan");

    let own = run(&home, &["wiki", "search", "--json", "herring"])
        .await
        .ok()
        .json();
    assert_eq!(each(&own["results"], "path").len(), 4);
}

#[tokio::test]
async fn a_private_pages_attachment_goes_to_no_model() {
    let (model, home) = (Model::saying("In May [1].").await, harbour());
    home.adapter("model", "openai", model.settings());
    let asked = run(&home, &["ask", "herring"]).await.ok();
    assert_has(&asked.stderr, "2 private pages that match were left out");
    let sent = json!(model.requests()).to_string();
    assert!(
        sent.contains("opens in May") && sent.contains("Few people"),
        "{sent}"
    );
    assert!(
        !sent.contains("rash") && !sent.contains("for sale"),
        "{sent}"
    );
}

#[tokio::test]
async fn what_is_excluded_hidden_or_linked_to_is_not_read() {
    let home = Home::new();
    for path in [
        "w/.trash/a.pdf",
        "w/old/b.pdf",
        "outside.pdf",
        "w/~$lease.docx",
    ] {
        home.write(path, pdf(&["The herring season opens in May."]));
    }
    std::os::unix::fs::symlink(home.path("outside.pdf"), home.path("w/link.pdf")).unwrap();
    home.adapter(
        "w",
        "wiki",
        json!({"path": home.path("w"), "exclude": ["old"]}),
    );
    let info = home
        .run(&["wiki", "info", "--documents", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(info["documents"], json!({"searched": 0, "not_searched": 0}));
    assert_eq!(
        each(&info["skipped_as"], "name"),
        ["hidden", "excluded", "symlink"]
    );
}
