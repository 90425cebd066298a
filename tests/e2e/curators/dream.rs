//! A dream's invariants.

use super::*;

pub(super) const JOURNAL: &str = ".llm-wiki-ops/dreams/journal.jsonl";

pub(super) fn dream_page(fields: &str, idea: &str) -> String {
    let fields = format!(
        "title: Turns\ntype: dream\ncreated: 2025-01-01\nupdated: 2025-01-01\ntheme: none\ndescription: A guess.\n{fields}"
    );
    format!("---\n{fields}---\n> **UNVERIFIED DREAM**\n\n{idea}\n\n## How to test it\nLook.\n")
}

fn compress(slug: &str, rung: &str, content: &str) -> Value {
    call(
        "update_node",
        json!({"slug": slug, "compression": rung, "content": content}),
    )
}

fn unlink(source: &str, target: &str) -> Value {
    call("remove_edge", json!({"source": source, "target": target}))
}

fn delete(slug: &str) -> Value {
    call("delete_node", json!({"slug": slug}))
}

#[tokio::test]
async fn each_invariant_is_enforced() {
    let desk = Desk::new();
    desk.home.write(
        "kb/wiki/concepts/ripples.md",
        page("Ripples", "concept", "compression: skeleton\n", "Small."),
    );
    desk.home.write(
        "kb/wiki/concepts/wavelets.md",
        page("Wavelets", "concept", "superseded_by: ripples\n", "Small."),
    );
    let (links, dream) = ("[[moon]] [[almanac]]", "wiki/dreams/turns.md");
    let read = [
        "tides", "bores", "eddies", "almanac", "overview", "fog-moon", "moon", "ripples",
    ]
    .map(get);
    refuses(&desk, &["dream"], &read, &[
        (compress("tides", "skeleton", links), "moves one rung"),
        (compress("bores", "active", "[[tides]] [[almanac]]"), "moves one rung"),
        (call("update_node", json!({"slug": "tides", "content": links})), "moves one rung"),
        (compress("eddies", "skeleton", "Less."), "a skeleton already"),
        (compress("tides", "condensed", "No links."), "keeps all its links; add [[almanac]], [[moon]]"),
        (compress("moon", "condensed", &format!("[[tides]] {TIDES} {TIDES}")), "not make the page longer"),
        (compress("bores", "skeleton", &format!("[[tides]] [[almanac]] {}", "word ".repeat(100))), "about 300 characters"),
        (unlink("almanac", "tides"), "never compresses"),
        (delete("tides"), "was active"),
        (delete("bores"), "was condensed"),
        (delete("almanac"), "never compresses, unlinks or deletes"),
        (delete("overview"), "never compresses, unlinks or deletes"),
        (compress("overview", "condensed", "[[tides]]"), "never compresses, unlinks or deletes"),
        (call("update_node", json!({"slug": "almanac", "type": "concept"})), "never compresses, unlinks or deletes"),
        (call("update_node", json!({"slug": "tides", "type": "dream"})), "leaves `type` alone"),
        (call("update_node", json!({"slug": "tides", "checked": "2025-01-01"})), "leaves `checked` alone"),
        (call("update_node", json!({"slug": "fog-moon", "compression": "condensed"})), "has no `compression`"),
        (call("update_node", json!({"slug": "fog-moon", "type": "concept"})), "`type: dream`, and keeps it"),
        (write(dream, &dream_page("compression: active\n", links)), "has no `compression`"),
        (write(dream, &dream_page("as_of: 2020-01-01\n", links)), "has no `as_of`"),
        (write(dream, &dream_page("", links).replace("> **UNVERIFIED DREAM**", "True.")), "starts with"),
        (write(dream, &dream_page("", "[[moon]] and [[sun]]")), "there is no page [[sun]]"),
        (compress("tides", "condensed", &format!("{links} [[sun]]")), "there is no page [[sun]]"),
        (delete("ripples"), "would leave a dangling link"),
        (write("wiki/concepts/turns.md", &dream_page("", links)), "only in wiki/dreams/"),
        (write("wiki/dreams/../turns.md", &dream_page("", links)), "outside the wiki"),
        (edit("wiki/entities/moon.md", "pulls", "pushes"), "only in wiki/dreams/"),
        (write(JOURNAL, "{}"), "is not a page"),
        (compress("tides", "condensed", &format!("{links} Status: hypothesis")), "never as a hypothesis"),
        (call("add_edge", json!({"source": "moon", "target": "bores", "relation": "causes"})), "its `evidence`"),
        (call("add_edge", json!({"source": "moon", "target": "scratch", "relation": "causes", "evidence": "So."})), "read both pages"),
        (call("add_node", json!({"title": "Fact"})), "is not offered"),
    ]).await;
}

#[tokio::test]
async fn small_steps_do_not_add_up() {
    let desk = Desk::new();
    let ran = desk
        .run(
            &["dream"],
            script(&[
                &[get("tides"), get("bores"), get("moon")],
                &[
                    unlink("moon", "tides"),
                    compress("moon", "condensed", "Up."),
                    compress("tides", "condensed", "Twice a day. [[moon]] [[almanac]]"),
                    compress("tides", "skeleton", "[[moon]] [[almanac]]"),
                    compress("bores", "skeleton", "[[tides]] [[almanac]]"),
                    delete("bores"),
                    unlink("tides", "moon"),
                ],
            ]),
        )
        .await;
    assert_eq!(ran.errors().len(), 4);
    assert_has(&desk.text("wiki/entities/moon.md"), "raises the tides");
    assert_has(
        &desk.text("wiki/concepts/tides.md"),
        "compression: condensed",
    );
    assert_has(
        &desk.text("wiki/concepts/bores.md"),
        "compression: skeleton",
    );
}

#[tokio::test]
async fn the_journal_holds_what_was_supplied_and_a_dream_adds_no_pressure() {
    let desk = Desk::new();
    let pressure = async || desk.run(&["dream", "--pressure"], json!([])).await.result;
    let first = pressure().await;
    assert_eq!(
        (&first["since"], &first["components"][0]["count"]),
        (&Value::Null, &json!(7))
    );
    assert!(!desk.has(JOURNAL));

    let guess = dream_page("", "status: hypothesis, on [[moon]].");
    let calls = [
        compress("tides", "condensed", "[[moon]] [[almanac]]"),
        write("wiki/dreams/turns.md", &guess),
    ];
    let ran = desk
        .run(
            &["dream", "--certainty", "1"],
            script(&[&[get("tides")], &calls]),
        )
        .await;
    assert_eq!(ran.errors(), [""; 0]);
    let mut entry: Value = serde_json::from_str(&desk.text(JOURNAL)).unwrap();
    let scenes = entry["scenes"].as_array().unwrap();
    assert_eq!(scenes.len(), 5);
    for scene in scenes {
        let hops = scene["hops"].as_array().unwrap().iter();
        let hops: String = hops
            .map(|hop| {
                format!(
                    " -({})-> `{}`",
                    hop["via"].as_str().unwrap(),
                    hop["to"].as_str().unwrap()
                )
            })
            .collect();
        assert_has(
            &ran.messages("user")[0],
            &format!("- `{}`{hops}\n", scene["nodes"][0].as_str().unwrap()),
        );
    }

    // As if it had been an earlier day's, so that today's edits would count were they not its own.
    entry["date"] = "2025-06-01".into();
    desk.home
        .write(&format!("kb/{JOURNAL}"), format!("{entry}\nnot JSON"));
    let counts = |pressure: &Value| {
        pressure["components"].as_array().unwrap()[..5]
            .iter()
            .map(|it| it["count"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(counts(&pressure().await), [0, 0, 0, 0, counts(&first)[4]]);

    desk.run(&["dream", "--dry-run"], script(&[])).await;
    assert_eq!(desk.text(JOURNAL).lines().count(), 2);
    desk.exits(1, &["dream"], json!([{"status": 401}])).await;
    assert_has(
        desk.text(JOURNAL).lines().nth(2).unwrap(),
        "The dream failed",
    );
}

#[tokio::test]
async fn its_options_are_checked() {
    let desk = Desk::new();
    for (args, reason) in [
        (
            ["--dreams-dir", "raw"],
            "not a folder among the wiki's pages",
        ),
        (
            ["--dreams-dir", "wiki"],
            "not a folder among the wiki's pages",
        ),
        (
            ["--dreams-dir", "wiki/../raw"],
            "not a folder among the wiki's pages",
        ),
        (["--certainty", "1.5"], "from 0 to 1"),
        (["--temperature", "-1"], "from 0 to 2"),
    ] {
        let ran = desk.exits(1, &["dream", args[0], args[1]], json!([])).await;
        assert_has(ran.result["error"].as_str().unwrap(), reason);
    }
    assert!(!desk.has(JOURNAL));
    let over_a_page = (
        edit("wiki/entities/moon.md", "pulls", "pushes"),
        "that page is not a dream",
    );
    refuses(
        &desk,
        &["dream", "--dreams-dir", "wiki/entities"],
        &[get("moon")],
        &[over_a_page],
    )
    .await;
}
