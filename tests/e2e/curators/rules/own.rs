//! Each curator's own rules.

use super::*;

#[tokio::test]
async fn research_keeps_the_rules_that_bind_all_and_its_own() {
    let desk = Desk::new();
    desk.home.write(
        "kb/wiki/concepts/long.md",
        page(
            "Long",
            "concept",
            "sources: [a]\n",
            &"A line of a long page.\n".repeat(800),
        ),
    );
    let note = format!("> **Updated {}**: because.", desk.today);
    let add = |title: &str, more: Value| {
        let mut args =
            json!({"title": title, "content": "Text.", "sources": ["https://tides.example"]});
        args.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        call("add_node", args)
    };
    refuses(
        &desk,
        &["research", "tides"],
        &[get("tides"), get("moon"), get("long"), get("fog-moon")],
        &[
            (
                update("bores", json!({"tags": ["x"]})),
                "read wiki/concepts/bores.md before",
            ),
            (
                update(
                    "long",
                    json!({"content": format!("{}{note}", "A line of a long page.\n".repeat(500))}),
                ),
                "do not have all of",
            ),
            (update("tides", json!({"content": note})), "this would cut"),
            (
                edit(TIDES_PAGE, "title: Tides", "title: Tides: [a"),
                "would be damaged",
            ),
            (edit(TIDES_PAGE, "type: concept\n", ""), "needs `type`"),
            (
                edit(
                    TIDES_PAGE,
                    "type: concept\n",
                    "type: concept\ndraft: true\n",
                ),
                "only people decide",
            ),
            (
                write("wiki/concepts/bare.md", "No fields."),
                "needs `title`",
            ),
            (
                update("tides", json!({"checked": "2999-01-01"})),
                "no later than today",
            ),
            (
                edit(TIDES_PAGE, "as_of: 2020-05-01", "as_of: lately"),
                "must be a date",
            ),
            (
                update("tides", json!({"compression": "condensed"})),
                "only the dream curator sets",
            ),
            (
                update(
                    "tides",
                    json!({"sources": ["raw/almanac.txt", "wiki/dreams/fog-moon.md"]}),
                ),
                "is a dream",
            ),
            (
                call("add_edge", json!({"source": "tides", "target": "fog-moon"})),
                "is a dream",
            ),
            (
                update("fog-moon", json!({"type": "concept"})),
                "none becomes knowledge",
            ),
            (
                add("A guess", json!({"type": "dream"})),
                "only the dream curator makes",
            ),
            (
                add("Tides", json!({"on_slug_conflict": "append"})),
                "a different page is called",
            ),
            (add("Fog  moon!", json!({})), "a different page is called"),
            (
                write(
                    "wiki/concepts/luna.md",
                    &page("Moon", "concept", "sources: [a]\n", "Again."),
                ),
                "already goes by this name",
            ),
            (add("Neaps", json!({"sources": []})), "no `sources`"),
            (
                update("tides", json!({"sources": ["b"]})),
                "keeps its earlier `sources`",
            ),
            (
                update("tides", json!({"type": "plan", "content": note})),
                "no page changes its type",
            ),
            (
                call(
                    "rename_node",
                    json!({"old_slug": "bores", "new_slug": "junk"}),
                ),
                "before you change it",
            ),
            (
                call(
                    "rename_node",
                    json!({"old_slug": "moon", "new_slug": "Fog moon"}),
                ),
                "already goes by this name",
            ),
            (
                write(MOON, &page("Moon", "entity", "sources: [a]\n", &note)),
                "drop the field `as_of`",
            ),
            (
                edit(MOON, "earth.", &format!("earth.\n\n{note}")),
                "no `sources`",
            ),
            (
                edit(TIDES_PAGE, "twice", "thrice"),
                "needs a note that begins",
            ),
            (
                update("tides", json!({"as_of": "2021-01-01"})),
                "needs a note that begins",
            ),
            (delete("scratch"), "is not offered"),
        ],
    )
    .await;
}

#[tokio::test]
async fn purge_only_retires() {
    let desk = Desk::new();
    refuses(
        &desk,
        &["purge", "--query", "old", "--apply"],
        &[get("moon")],
        &[
            (delete("moon"), "is not offered"),
            (
                update("tides", json!({"status": "invalidated"})),
                "before you change it",
            ),
            (
                update("moon", json!({"content": "Gone."})),
                "what the page says stays",
            ),
            (
                update("moon", json!({"title": "Sun"})),
                "what the page says stays",
            ),
            (
                update(
                    "moon",
                    json!({"status": "invalidated", "superseded_by": "sun"}),
                ),
                "must name another page",
            ),
            (
                write("wiki/concepts/new.md", &page("New", "concept", "", "Text.")),
                "purge makes no pages",
            ),
        ],
    )
    .await;
    refuses(
        &desk,
        &["purge", "--query", "old", "--apply", "--hard-delete"],
        &[],
        &[
            (delete("moon"), "before you change it"),
            (delete("nowhere"), "is not a page"),
        ],
    )
    .await;

    let before = desk.files();
    for (args, reason) in [
        (&["--stale-before", "banana"][..], "`banana` is not a date"),
        (&["--stale-before", "2025-02-30"], "is not a date"),
        (
            &["--slugs", "moon", "--superseded-by", "moon"],
            "cannot supersede",
        ),
    ] {
        let ran = desk.exits(1, &[&["purge"], args].concat(), json!([])).await;
        assert_has(ran.result["error"].as_str().unwrap(), reason);
    }
    let ran = desk
        .run(&["purge", "--slugs", "moon", "--report"], json!([]))
        .await;
    assert_eq!(ran.changes(), [format!("modified {MOON}")]);
    assert_eq!(desk.files(), before);
}

#[tokio::test]
async fn check_records_each_verdict() {
    refuses(
        &Desk::new(),
        &["check", "tides"],
        &[get("tides"), get("almanac")],
        &[
            (
                update("tides", json!({"status": "invalidated"})),
                "say why on the page first",
            ),
            (
                update("tides", json!({"tags": ["needs-verification"]})),
                "say why on the page first",
            ),
            (edit(TIDES_PAGE, "twice", "thrice"), "under `## Change log`"),
            (
                update("tides", json!({"as_of": "2021-01-01"})),
                "under `## Change log`",
            ),
            (delete("tides"), "only junk is deleted"),
            (delete("almanac"), "only junk is deleted"),
            (
                call(
                    "add_node",
                    json!({"title": "Real tides", "content": "Thrice."}),
                ),
                "needs `sources`",
            ),
        ],
    )
    .await;
}

#[tokio::test]
async fn reason_needs_evidence() {
    let argument = format!("From [[tides]]: {TIDES} {TIDES} {TIDES}");
    let cause = |source: &str, target: &str, evidence: &str, mechanism: &str| {
        call(
            "add_edge",
            json!({"source": source, "target": target, "relation": "causes", "evidence": evidence, "mechanism": mechanism}),
        )
    };
    refuses(&Desk::new(), &["reason", "why?", "--apply"], &[get("tides"), get("moon"), get("fog-moon")], &[
        (cause("moon", "tides", "Everybody knows that the moon does it.", "Gravity."), "copied exactly"),
        (cause("moon", "tides", "Perhaps the fog follows the moon across the estuary.", "Gravity."), "other than a dream"),
        (cause("moon", "tides", "the", "Gravity."), "copied exactly"),
        (cause("moon", "tides", TIDES, ""), "give the `mechanism`"),
        (cause("tides", "moon", TIDES, "Magic."), "later than its effect"),
        (edit(MOON, "type: entity\n", "type: entity\nrelated:\n  - slug: tides\n    relation: causes\n"), "state a cause with add_edge"),
        (write("wiki/concepts/rule.md", &page("Rule", "concept", "", &argument)), "make pages with add_node"),
        (call("add_node", json!({"title": "Rule", "type": "entity", "content": argument})), "one of the types"),
        (call("add_node", json!({"title": "Rule", "type": "concept", "content": "To do: [[tides]]."})), "placeholder"),
        (call("add_node", json!({"title": "Rule", "type": "concept", "content": argument, "as_of": "2023-04-05"})), "never one from the web"),
        (edit(MOON, "type: entity\n", "type: entity\nstatus: hypothesis\n"), "goes in the body"),
        (edit(MOON, "pulls", "pushes"), "takes nothing from it"),
            (update("moon", json!({"type": "concept"})), "takes nothing from it"),
            (call("add_edge", json!({"source": "tides", "target": "moon", "relation": "caused_by"})), "from the cause to its effect"),
        (delete("moon"), "is not offered"),
    ]).await;
}

#[tokio::test]
async fn plan_writes_only_plans_and_fails_while_they_are_faulty() {
    let desk = Desk::new();
    let ran = refuses(
        &desk,
        &["plan", "Cross the river"],
        &[get("moon")],
        &[
            (
                write("wiki/concepts/plan.md", "# Plan"),
                "plan writes only in wiki/plans/",
            ),
            (
                edit(MOON, "pulls", "pushes"),
                "plan writes only in wiki/plans/",
            ),
            (
                write("wiki/plans/a.md", &page("A", "concept", "", "")),
                "`type: plan`",
            ),
            (
                call("add_node", json!({"title": "A", "type": "plan"})),
                "is not offered",
            ),
        ],
    )
    .await;
    assert_has(
        ran.result["error"].as_str().unwrap(),
        "There is no plan yet",
    );

    let ran = desk
        .exits(
            1,
            &["plan", "渡过这条河"],
            script(&[&[write(
                "wiki/plans/a.md",
                "# 渡河\n> Goal: 到对岸 @tides\n> Role: 船长\n",
            )]]),
        )
        .await;
    assert_eq!(
        each(&ran.result["plans"][0]["violations"], "rule"),
        ["C3.missing"]
    );
    let text = desk.text("wiki/plans/a.md");
    assert!(
        text.starts_with("---\ntitle: \"渡过这条河\"\ntype: plan\n"),
        "{text}"
    );
    assert_has(&text, "> 目标：到对岸 @tides\n> 角色：船长\n");

    let model = Model::start(script(&[
        &[call("read_file", json!({"path": "wiki/plans/a.md"}))],
        &[edit("wiki/plans/a.md", "船长", "船长\n> 配额：3 天")],
    ]))
    .await;
    let output = Output::of(&mut desk.command(&model, &["wiki", "plan", "渡过这条河"])).await;
    assert_has(&output.ok().stdout, "🔗 锚点：1 个 @引用全部命中图谱");
}

#[tokio::test]
async fn ingest_adds_and_invents_nothing() {
    let desk = Desk::new();
    desk.home
        .write("note.txt", "In 2024 the ferry got a new cable.");
    refuses(
        &desk,
        &["ingest", "note.txt"],
        &[get("tides"), get("almanac")],
        &[
            (
                call("add_node", json!({"title": "Cable", "as_of": "2021-01-01"})),
                "does not mention 2021",
            ),
            (edit(TIDES_PAGE, "twice", "thrice"), "take nothing from"),
            (
                edit(TIDES_PAGE, "[raw/almanac.txt]", "[]"),
                "earlier `sources`",
            ),
            (
                edit(
                    TIDES_PAGE,
                    "type: concept\n",
                    "type: concept\nstatus: invalidated\n",
                ),
                "retires no page",
            ),
            (update("tides", json!({"tags": []})), "is not offered"),
            (
                edit(TIDES_PAGE, "created: 2025-01-01\n", ""),
                "or its fields",
            ),
            (
                call(
                    "rename_node",
                    json!({"old_slug": "tides", "new_slug": "junk"}),
                ),
                "only the pages that it has just made",
            ),
            (
                edit("wiki/sources/almanac.md", "Tables", "Old Tables"),
                "stands for another document",
            ),
        ],
    )
    .await;

    let source = |title: &str| call("add_node", json!({"title": title, "type": "source"}));
    let ran = desk
        .run(
            &["ingest", "note.txt"],
            script(&[&[source("Note"), source("Note again")]]),
        )
        .await;
    assert_has(ran.errors()[0], "has its source page already");
    assert!(!desk.has("wiki/sources/note-again.md"));
}
