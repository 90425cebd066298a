//! A capable model's run: no call, warning or refusal that it does not need.

use super::*;

/// A wiki with names of its own for its dates, its summaries and its source pages.
fn own_style() -> Desk {
    let desk = Desk::empty();
    for (folder, kind) in [("techniques", "technique"), ("summaries", "summary")] {
        for number in 0..5 {
            let fields = "description: A way.\nlevel: easy\nlast_updated: 2020-01-01\nsources: [book]\nsource_count: 1";
            let body = format!("## Use\n\nThe {kind} for slack water.\n\n## Risks\n\nFog.\n");
            desk.home.write(
                &format!("kb/wiki/{folder}/{kind}{number}.md"),
                format!("---\ntitle: {kind} {number}\ntype: {kind}\n{fields}\n---\n{body}"),
            );
        }
    }
    desk.home.write("kb/wiki/log.md", "# Log\n");
    desk.home.write("note.md", TIDES);
    desk
}

fn finish() -> Value {
    call("finish", json!({"report": "Added one."}))
}

#[tokio::test]
async fn an_ingest_keeps_to_the_wikis_style_in_two_turns() {
    for flags in [&[][..], &["--dry-run"]] {
        let desk = own_style();
        let node = |title: &str, kind: &str, content: &str| {
            call(
                "add_node",
                json!({"title": title, "type": kind, "content": content, "fields": {"level": "hard"}}),
            )
        };
        let reads = [
            call("get_node", json!({"slug": "technique0", "section": "Use"})),
            call("search_wiki", json!({"query": "Fog"})),
            call("read_file", json!({"path": "techniques/technique1.md"})),
        ];
        let writes = [
            node(
                "Note",
                "source",
                "On [[waiting]]. From [[raw/sources/note.md]].",
            ),
            node("Waiting", "technique", "The ferry waits. See [[note]]."),
            call(
                "edit_page",
                json!({"page": "technique0", "section": "Use", "append": "Twice a day."}),
            ),
            edit(
                "techniques/technique1.md",
                "source_count: 1",
                "source_count: 2",
            ),
            finish(),
        ];
        let ran = desk
            .run(
                &[&["ingest", "note.md"], flags].concat(),
                script(&[&reads, &writes]),
            )
            .await;
        assert_eq!(
            (ran.errors(), ran.model.requests().len()),
            (vec![], 2),
            "{:?}",
            ran.messages("tool")
        );
        assert_eq!(ran.result["conclusion"], "Added one.");
        assert_has(&ran.messages("system")[0], "One page has level: easy");
        assert_has(
            &ran.messages("user")[0],
            "wiki/summaries/summary0.md | summary 0\n  Sections: Use; Risks",
        );
        let told = ran.messages("tool");
        assert!(
            told[0].contains(r#""level":"easy""#) && !told[0].contains("Fog"),
            "{}",
            told[0]
        );
        assert!(
            told[1].starts_with("wiki/summaries/summary0.md"),
            "{}",
            told[1]
        );
        if flags.is_empty() {
            assert_has(&desk.text("wiki/summaries/note.md"), "type: summary\n");
            assert_has(
                &desk.text("wiki/techniques/waiting.md"),
                "description: The ferry waits.\n",
            );
            for page in ["technique0", "technique1"] {
                let kept = format!(
                    "last_updated: {}\nsources: [book, raw/sources/note.md]\nsource_count: 2\n",
                    desk.today
                );
                assert_has(&desk.text(&format!("wiki/techniques/{page}.md")), &kept);
            }
            let found = desk
                .home
                .run(&["wiki", "validate", "--wiki", "kb", "--json"])
                .await
                .ok()
                .json();
            assert_eq!(found["findings"], json!([]));
        }
    }
}

#[tokio::test]
async fn a_run_is_not_finished_while_its_last_turn_has_left_something_to_mend() {
    let desk = own_style();
    let made = call(
        "add_node",
        json!({"title": "Note", "type": "source", "content": "On [[nowhere]]."}),
    );
    let ran = desk
        .run(&["ingest", "note.md"], script(&[&[made, finish()]]))
        .await;
    assert_eq!(
        (&ran.result["conclusion"], ran.model.requests().len()),
        (&json!("All done."), 2)
    );
    assert_has(
        &ran.messages("tool")[0],
        "lacks fields that pages like it have: level",
    );
    assert_has(
        &ran.messages("user").concat(),
        "reach no page; make the pages, or correct the links: [[nowhere]]",
    );
}

#[tokio::test]
async fn check_has_a_verdict_for_a_duplicate() {
    let desk = own_style();
    let note = format!(
        "> **Checked {}**: [[technique0]] says the same.",
        desk.today
    );
    let verdict = |append: Option<&str>| {
        call(
            "edit_page",
            json!({"page": "technique1", "append": append, "set": {"superseded_by": "technique0"}}),
        )
    };
    refuses(
        &desk,
        &["check", "it"],
        &[get("technique1")],
        &[(verdict(Some(&note)), "read the page that is to take")],
    )
    .await;
    let reads = [get("technique0"), get("technique1")];
    refuses(
        &desk,
        &["check", "it"],
        &reads,
        &[(verdict(None), "say why")],
    )
    .await;
    let ran = desk
        .run(
            &["check", "it"],
            script(&[&reads, &[verdict(Some(&note)), finish()]]),
        )
        .await;
    assert_has(&ran.messages("system")[0], "- DUPLICATE");
    assert_has(
        &desk.text("wiki/techniques/technique1.md"),
        &format!("superseded_by: technique0\nchecked: \"{}\"", desk.today),
    );
}

#[tokio::test]
async fn a_change_log_is_in_the_language_of_its_page() {
    let desk = own_style();
    desk.home.write(
        "kb/wiki/techniques/zh.md",
        page("平潮", "technique", "", "渡轮每天两次等待平潮。"),
    );
    let entry = |page: &str, heading: &str| {
        call(
            "edit_page",
            json!({"page": page, "append": format!("{heading}\n\n### {} 三", desk.today)}),
        )
    };
    let tries = [
        (entry("zh", "## Change log"), "`## 变更记录`"),
        (entry("technique0", "## 变更记录"), "`## Change log`"),
    ];
    let ran = refuses(
        &desk,
        &["check", "it"],
        &[get("zh"), get("technique0")],
        &tries,
    )
    .await;
    assert_has(&ran.messages("tool")[0], r#""language":"zh""#);
}

#[tokio::test]
async fn a_search_whose_engines_are_blocked_has_not_found_nothing() {
    let desk = own_style();
    let blocked = || json!({"results": [], "unresponsive_engines": [["brave", "Suspended: too many requests"], ["duckduckgo", "CAPTCHA"]]});
    let search = Upstream::start(move |_| async move { axum::Json(blocked()) }).await;
    desk.home.adapter(
        "web",
        "web-search",
        json!({"provider": "searxng", "base_url": search.url}),
    );
    let ran = desk
        .run(
            &["check", "it"],
            script(&[&[call("web_search", json!({"query": "tides"}))]]),
        )
        .await;
    for told in [
        ran.messages("tool").concat(),
        ran.result["warnings"].to_string(),
    ] {
        assert_has(&told, "duckduckgo: CAPTCHA");
        assert_lacks(&told, "Nothing was found");
    }
}
