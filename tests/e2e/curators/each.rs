//! Each curator from end to end.

use super::*;

in_both_forms!(ingest, research, purge, check, reason, plan, dream);

const OWNERSHIP: &str = "wiki/concepts/Ownership.md";
const TIDES_PAGE: &str = "wiki/concepts/tides.md";

async fn ingest(desk: Desk) {
    desk.home.write(
        "inbox/Loans.md",
        "# Loans\n\nWritten in 2024. A loan is the record of one borrow.\n",
    );
    let before = desk.files();
    let ran = desk.run(&["ingest", "inbox/Loans.md"], script(&[
        &[call("search_wiki", json!({"query": "ownership", "mode": "ranked", "limit": 3})), get("ownership")],
        &[
            call("add_node", json!({"title": "Notes on loans", "type": "source", "content": "On [[loan-records]]."})),
            call("add_node", json!({"title": "Loan records", "type": "concept", "as_of": "2024-01-01", "content": "One for each borrow."})),
            call("add_edge", json!({"source": "loan-records", "target": "borrowing", "relation": "explains"})),
            edit(OWNERSHIP, "\n# Ownership\n", "\n# Ownership\n\nBorrows are tracked as [[loan-records]].\n"),
        ],
    ])).await;

    assert_eq!(
        desk.text("raw/sources/Loans.md").as_bytes(),
        fs::read(desk.home.path("inbox/Loans.md")).unwrap()
    );
    for page in [
        "wiki/sources/notes-on-loans.md",
        "wiki/concepts/loan-records.md",
        OWNERSHIP,
    ] {
        assert_has(&desk.text(page), "raw/sources/Loans.md");
    }
    assert_has(
        &desk.text("wiki/concepts/loan-records.md"),
        "relation: explains",
    );
    assert_has(&desk.text(OWNERSHIP), "Borrows are tracked as");
    assert_has(&desk.text("wiki/index.md"), "[[loan-records]]");
    assert_has(
        &desk.text("wiki/log.md"),
        &format!("## [{}] ingest | Notes on loans\n", desk.today),
    );
    assert_has(
        &ran.messages("user")[0],
        "A loan is the record of one borrow.",
    );
    assert_has(&ran.messages("system")[0], "Spell harbour with a u.");
    assert_has(&ran.messages("tool")[0], "Ownership");
    assert_eq!(
        ran.result["usage"],
        json!({"inputTokens": 30, "outputTokens": 15, "costUsd": null})
    );
    desk.reports_and_undoes(&ran, &before).await;
    assert!(!desk.has(".llm-wiki-ops/ingest"));
}

async fn research(desk: Desk) {
    let search = Upstream::start(|_| async {
        let found = json!({"title": "Tide tables", "url": "https://tides.example/2025", "content": "Now three times a day."});
        axum::Json(json!({"answer": "Three.", "results": [found]}))
    }).await;
    desk.home.adapter(
        "web",
        "web-search",
        json!({"provider": "tavily", "base_url": search.url, "api_key": "dummy-search-key"}),
    );
    let (before, note) = (
        desk.files(),
        format!(
            "> **Updated {}**: now three. Source: https://tides.example/2025",
            desk.today
        ),
    );
    let ran = desk.run(&["research", "tides"], script(&[
        &[get("tides"), call("web_search", json!({"query": "tides a day", "max_results": 50})), call("scan_freshness", json!({}))],
        &[
            edit(TIDES_PAGE, "# Tides\n", &format!("# Tides\n\n{note}\n")),
            edit(TIDES_PAGE, "twice", "three times"),
            call("update_node", json!({"slug": "tides", "as_of": "2025-03-01", "sources": ["raw/almanac.txt", "https://tides.example/2025"]})),
            call("wiki.add_edge", json!({"source": "ownership", "target": "tides"})),
        ],
    ])).await;

    let text = desk.text(TIDES_PAGE);
    for part in [
        &note,
        "turns three times a day",
        "as_of: 2025-03-01",
        &format!("updated: {}", desk.today),
        "checked: ",
    ] {
        assert_has(&text, part);
    }
    assert_has(&desk.text(OWNERSHIP), "- [[tides]]");
    assert_has(
        &ran.messages("tool")[1],
        "https://tides.example/2025\nNow three times a day.",
    );
    let asked = &search.requests()[0];
    assert_eq!(
        (asked.path.as_str(), &asked.body["max_results"]),
        ("/search", &json!(10))
    );
    assert_eq!(asked.headers["authorization"], "Bearer dummy-search-key");
    assert_eq!(ran.result["warnings"], json!([]));
    desk.reports_and_undoes(&ran, &before).await;
}

async fn purge(desk: Desk) {
    let before = desk.files();
    let retire = call(
        "update_node",
        json!({"slug": "borrowing", "status": "invalidated", "superseded_by": "ownership"}),
    );
    let ran = desk
        .run(
            &["purge", "--query", "duplicates", "--apply"],
            script(&[&[get("borrowing")], &[retire]]),
        )
        .await;
    let text = desk.text("wiki/concepts/Borrowing.md");
    assert_has(&text, "status: invalidated");
    assert_has(&text, "superseded_by: ownership");
    desk.reports_and_undoes(&ran, &before).await;

    let ran = desk
        .run(&["purge", "--stale-before", "2024-01-01"], json!([]))
        .await;
    let tides = json!({"title": "Tides", "updated": "2020-05-01", "clockSource": "as_of", "slug": "tides", "action": "invalidated"});
    assert_eq!(ran.result["affected"], json!([tides]));
    assert_eq!(
        ran.result["totalScanned"].as_u64(),
        ran.result["skippedNoClock"].as_u64().map(|it| it + 2)
    );
    assert_has(&desk.text(TIDES_PAGE), "status: invalidated");
    desk.reports_and_undoes(&ran, &before).await;

    let ran = desk
        .exits(
            1,
            &["purge", "--slugs", "moon,nowhere,scratch", "--hard-delete"],
            json!([]),
        )
        .await;
    assert_eq!(each(&ran.result["affected"], "slug"), ["moon", "scratch"]);
    assert_eq!(ran.result["notFound"], json!(["nowhere"]));
    assert_has(&desk.text(TIDES_PAGE), "~~Moon~~");
    assert!(!desk.has("wiki/entities/moon.md") && ran.model.requests().is_empty());
    desk.reports_and_undoes(&ran, &before).await;
}

async fn check(desk: Desk) {
    let (before, today) = (desk.files(), &desk.today);
    let entry = format!(
        "## Change log\n\n### {today} Count\n- Old: two (as_of 2020-05-01) → New: three (as_of 2025-03-01)\n\nSprings"
    );
    let ran = desk
        .run(
            &["check", "the sea"],
            script(&[
                &[get("ownership"), get("moon"), get("tides"), get("scratch")],
                &[
                    call("update_node", json!({"slug": "ownership"})),
                    edit(
                        "wiki/entities/moon.md",
                        "earth.",
                        &format!("earth.\n\n> **Checked {today}**: no source says so."),
                    ),
                    call(
                        "update_node",
                        json!({"slug": "moon", "tags": ["needs-verification"]}),
                    ),
                    edit(TIDES_PAGE, "\n\nSprings", &format!("\n\n{entry}")),
                    edit(TIDES_PAGE, "twice", "three times"),
                    call(
                        "update_node",
                        json!({"slug": "tides", "as_of": "2025-03-01"}),
                    ),
                    call("delete_node", json!({"slug": "scratch"})),
                ],
            ]),
        )
        .await;

    for page in [OWNERSHIP, "wiki/entities/moon.md", TIDES_PAGE] {
        assert_has(
            &desk.text(page).replace('"', ""),
            &format!("checked: {today}"),
        );
    }
    assert_has(&desk.text("wiki/entities/moon.md"), "needs-verification");
    assert_has(&desk.text(TIDES_PAGE), "three times");
    assert!(!desk.has("wiki/concepts/scratch.md"));
    assert_has(
        &ran.result["warnings"].to_string(),
        "web search is not set up",
    );
    assert!(!ran.offered().contains(&"web_search".into()));
    desk.reports_and_undoes(&ran, &before).await;
}

async fn reason(desk: Desk) {
    let before = desk.files();
    let argument = format!(
        "status: hypothesis\n\nLike [[Ownership]], the [[tides]] hand a thing over in turns. {TIDES} {TIDES}"
    );
    let ran = desk.run(&["reason", "Why are there tides?", "--apply"], script(&[
        &[get("moon"), call("get_edges", json!({"slug": "tides"})), call("read_graph", json!({"center": "moon"}))],
        &[
            call("add_edge", json!({
                "source": "moon", "target": "tides", "relation": "causes", "evidence": "“The moon pulls on the sea, and so raises the tides”", "mechanism": "Gravity.",
            })),
            call("add_node", json!({"title": "Taking turns", "type": "concept", "content": argument})),
        ],
    ])).await;

    let moon = desk.text("wiki/entities/moon.md");
    assert_has(&moon, "relation: causes");
    assert_has(
        &moon,
        "- [[tides]] — evidence: “The moon pulls on the sea, and so raises the tides”; mechanism: Gravity.",
    );
    assert_has(
        &desk.text("wiki/concepts/taking-turns.md"),
        "status: hypothesis",
    );
    assert_has(&ran.messages("tool")[2], "moon --> tides");
    desk.reports_and_undoes(&ran, &before).await;
}

async fn plan(desk: Desk) {
    let (before, path) = (desk.files(), "wiki/plans/garden.md");
    let whole = fs::read_to_string(repo("plugins/curators/tests/plans/english.md")).unwrap()
        + "\nSee @ownership and @[[Moon]].\n";
    let faulty = whole
        .replacen("\n## ", "\n#### ", 1)
        .replace("@ownership", "@nowhere");
    let turns = json!([{"tool": write(path, &faulty)}, {"text": "That will do."}, {"tool": write(path, &whole)}, {"text": "Planned.", "repeat": true}]);
    let ran = desk
        .run(
            &["plan", "Open a community garden", "--log-negotiation"],
            turns,
        )
        .await;

    let without_date = |text: &str| {
        text.lines()
            .filter(|line| !line.starts_with("updated:"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(without_date(&desk.text(path)), without_date(&whole));
    let told = ran.messages("user");
    assert_eq!(told.len(), 3);
    for note in &told[1..] {
        assert_has(note, "C2.level");
        assert_has(note, "@nowhere names no page");
    }
    let audit = json!({"file": path, "nodes": 37, "tables": 8, "violations": [], "references": ["ownership", "Moon"], "missing": []});
    assert_eq!(ran.result["plans"], json!([audit]));
    desk.reports_and_undoes(&ran, &before).await;
}

async fn dream(desk: Desk) {
    let before = desk.files();
    let ran = desk.run(&["dream", "the sea"], script(&[
        &[get("ownership"), get("moon"), get("tides"), get("bores"), get("eddies"), get("fog-moon")],
        &[
            call("add_edge", json!({"source": "moon", "target": "ownership", "relation": "explains", "evidence": "Both hold things."})),
            write("wiki/dreams/turns.md", &super::dream::dream_page("", "The [[tides]] may explain [[Ownership]].")),
            call("update_node", json!({"slug": "tides", "compression": "condensed", "content": "Twice a day. [[moon]], [[almanac]]"})),
            call("update_node", json!({"slug": "bores", "compression": "skeleton", "content": "A wave. [[tides]], [[almanac]]"})),
            call("delete_node", json!({"slug": "eddies"})),
            call("delete_node", json!({"slug": "fog-moon"})),
            call("rebuild_index", json!({})),
        ],
    ])).await;

    assert_has(
        &desk.text("wiki/entities/moon.md"),
        "- [[Ownership]] — evidence: Both hold things.",
    );
    assert_has(&desk.text(TIDES_PAGE), "compression: condensed");
    assert_has(
        &desk.text("wiki/concepts/bores.md"),
        "compression: skeleton",
    );
    assert_has(&desk.text("wiki/concepts/scratch.md"), "~~Eddies~~");
    assert_has(&desk.text("wiki/index.md"), "[[turns]]");
    let entry: Value = serde_json::from_str(&desk.text(super::dream::JOURNAL)).unwrap();
    assert_eq!(
        entry["touched_slugs"],
        json!(["tides", "bores", "eddies", "fog-moon"])
    );
    assert_eq!(
        (&entry["date"], &entry["report"]),
        (&json!(desk.today), &json!("All done."))
    );
    assert_eq!(ran.model.requests()[0]["body"]["temperature"], 0.5);
    desk.reports_and_undoes(&ran, &before).await;
    assert!(!desk.has(super::dream::JOURNAL));
}
