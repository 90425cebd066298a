//! What an edit must keep, however it is made.

use super::*;

#[tokio::test]
async fn an_edit_keeps_the_bytes_that_it_does_not_change() {
    let desk = Desk::new();
    let text = page(
        "Weir",
        "concept",
        "",
        "Caf\u{e9} at the weir.\n\nIt is low.",
    )
    .replace('\n', "\r\n");
    let utf16 = |text: &str| {
        [0xfeff]
            .into_iter()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let path = desk.home.write("kb/wiki/concepts/weir.md", utf16(&text));
    let change = edit(
        "wiki/concepts/weir.md",
        "It is low.",
        "It is low.\n\nSee [[tides]].",
    );
    desk.run(
        &["reason", "why?", "--apply"],
        script(&[&[get("weir")], &[change]]),
    )
    .await;
    let wanted = text.replace("updated: 2025-01-01", &format!("updated: {}", desk.today))
        + "\r\nSee [[tides]].\r\n";
    assert_eq!(fs::read(path).unwrap(), utf16(&wanted));
}

#[tokio::test]
async fn small_steps_do_not_get_around_a_rule() {
    let desk = Desk::new();
    let (today, lines) = (&desk.today, |count| {
        "A line of somebody's own note.\n".repeat(count)
    });
    desk.home.write(
        "kb/wiki/concepts/note.md",
        page("Note", "concept", "", &lines(20)),
    );
    let cut = |count| {
        update(
            "note",
            json!({"content": format!("{}## Change log\n### {today} x", lines(count))}),
        )
    };
    let ran = desk
        .run(
            &["check", "all"],
            script(&[&[get("note")], &[cut(13), cut(8), delete("note")]]),
        )
        .await;
    assert_eq!(
        each(&ran.result["runReport"]["operations"], "status"),
        ["ok", "ok", "error", "error"]
    );

    // A page does not become ingest's own by being cited, or by being new today.
    let path = "wiki/concepts/mine.md";
    desk.home.write(
        &format!("kb/{path}"),
        page("Mine", "concept", "", "月球 raises tides monthly.").replace("2025-01-01", today),
    );
    desk.home.write("note.txt", "A month has 27.3 days.");
    let steps = [
        edit(
            path,
            "月球 raises tides monthly",
            "月亮即月球 raises [[tides]] monthly (27.3 days)",
        ),
        edit(path, "monthly", ""),
    ];
    let ran = desk
        .run(&["ingest", "note.txt"], script(&[&[get("mine")], &steps]))
        .await;
    assert_eq!(
        each(&ran.result["runReport"]["operations"], "status"),
        ["ok", "ok", "error"]
    );
}

#[tokio::test]
async fn a_page_is_replaced_only_while_the_model_has_all_of_it() {
    let desk = Desk::new();
    let body = "A line of a long page.\n".repeat(600);
    let names: Vec<_> = (0..9).map(|number| format!("p{number}")).collect();
    for name in &names {
        desk.home.write(
            &format!("kb/wiki/concepts/{name}.md"),
            page(name, "concept", "", &body),
        );
    }
    let condense = |slug: &str| {
        update(
            slug,
            json!({"compression": "condensed", "content": "Short."}),
        )
    };
    let all: Vec<_> = names.iter().map(|name| get(name)).collect();
    let ran = desk
        .run(
            &["dream"],
            script(&[
                &[get("p0"), condense("p0")],
                // There is no room for the last ones.
                &all,
                &[condense("p8"), condense("p1")],
                // These crowd out the turns that held `p0`.
                &all[3..],
                &all[6..],
                &[condense("p0"), condense("p6")],
            ]),
        )
        .await;
    assert_eq!(ran.errors().len(), 3, "{:#?}", ran.errors());
    assert_eq!(
        ran.changes(),
        [
            "modified wiki/concepts/p1.md",
            "modified wiki/concepts/p6.md"
        ]
    );
}
