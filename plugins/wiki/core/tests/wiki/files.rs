use pontoon_wiki_core::{Meta, ProblemKind::*};

use crate::{Site, found, paths, problems, utf32};

fn meta(text: &str) -> Meta {
    Site::new(&[("green-tea.md", text)])
        .open()
        .page(0)
        .unwrap()
        .meta()
        .clone()
}

#[test]
fn however_a_file_was_saved_it_reads_the_same() {
    let text = "---\ndraft: true\ntags: [tea]\n---\n# Thé\n\n我每天早上喝绿茶提神\n";
    let wide = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let saved = [
        (marked.clone().into_bytes(), false),
        (wide(&marked, u16::to_le_bytes), true),
        (wide(&marked, u16::to_be_bytes), true),
    ];
    for (bytes, reported) in saved {
        let site = Site::new(&[]);
        site.write("a.md", bytes);
        let wiki = site.open();
        let page = wiki.page(0).unwrap();
        assert_eq!(
            (page.text(), page.is_draft(), page.meta()),
            (text, true, &meta(text))
        );
        assert_eq!(page.meta().tags, ["tea"]);
        assert_eq!(problems(&wiki) == [(Encoding, None)], reported);
    }
}

#[test]
fn utf32_and_unmarked_utf16_are_reported_by_name() {
    let text = "# Thé\n";
    for bytes in [
        utf32(&format!("\u{feff}{text}"), u32::to_le_bytes),
        utf32(&format!("\u{feff}{text}"), u32::to_be_bytes),
        utf32(text, u32::to_le_bytes),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "# Tea\n"
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect(),
    ] {
        let site = Site::new(&[]);
        site.write("a.md", bytes);
        let wiki = site.open();
        let [(path, problem)] = wiki.skipped() else {
            panic!("{:?}", wiki.skipped())
        };
        assert_eq!(
            (&**path, problem.kind, wiki.pages().len()),
            ("a.md", Unreadable, 0)
        );
        assert!(
            problem.message.ends_with("save it as UTF-8"),
            "{}",
            problem.message
        );
    }
}

#[test]
fn legacy_encodings_are_decoded_and_reported() {
    let texts = [
        (
            encoding_rs::WINDOWS_1252,
            "Le café et la crème brûlée à côté du thé.",
        ),
        (encoding_rs::GBK, "我每天早上喝绿茶提神，晚上喝红茶。"),
        (encoding_rs::SHIFT_JIS, "私は毎朝、緑茶を飲みます。"),
        (encoding_rs::ISO_2022_JP, "私は毎朝、緑茶を飲みます。"),
    ];
    for (encoding, text) in texts {
        let site = Site::new(&[]);
        site.write("a.md", encoding.encode(text).0);
        let wiki = site.open();
        assert_eq!(
            (wiki.page(0).unwrap().text(), problems(&wiki)),
            (text, vec![(Encoding, None)])
        );
    }
}

#[test]
fn invalid_yaml_keeps_the_page_and_its_readable_fields() {
    for (field, title) in [
        ("title: Tea: a history", "Tea: a history"),
        ("title: *Oolong*", "*Oolong*"),
        ("by:\n  - @kim", "a"),
        ("related: [[A]], [[B]]", "a"),
    ] {
        let text = format!("---\ntype: drink\n{field}\ntags: [tea]\n---\nsteeping\n");
        let wiki = Site::new(&[("a.md", &text), ("b.md", "fine")]).open();
        let meta = wiki.page(0).unwrap().meta();
        assert_eq!(
            (&*meta.title, meta.kind.as_deref(), &*meta.tags[0]),
            (title, Some("drink"), "tea")
        );
        assert_eq!(
            problems(&wiki),
            [(InvalidFrontmatter, Some(2 + field.lines().count() as u32))],
            "{field}"
        );
        assert_eq!(found(&wiki, "steeping"), ["a.md"]);
    }
}

#[test]
fn unclosed_frontmatter_is_body() {
    let wiki = Site::new(&[("a.md", "---\ntitle: Tea\ntext")]).open();
    assert_eq!(wiki.page(0).unwrap().body(), ("---\ntitle: Tea\ntext", 1));
    assert_eq!(problems(&wiki), [(UnclosedFrontmatter, Some(1))]);
}

#[test]
fn the_last_of_a_repeated_key_wins() {
    let wiki = Site::new(&[("a.md", "---\ntitle: A\ntype: t\ntitle: B\n---\n")]).open();
    let meta = wiki.page(0).unwrap().meta();
    assert_eq!((&*meta.title, meta.kind.as_deref()), ("B", Some("t")));
    assert_eq!(problems(&wiki), [(DuplicateKey, Some(4))]);
}

#[test]
fn fields_are_as_written_with_fallbacks() {
    assert_eq!(meta("---\ntitle: 2031-04-05\n---\n").title, "2031-04-05");
    assert_eq!(meta("---\ntitle: 1.10\n---\n").title, "1.10");
    let bare =
        meta("---\ntags:\n  -\n  - tea\naliases:\n  -\n---\nA #hot/drink, not `#code` or #12.");
    assert_eq!(
        (bare.tags, bare.aliases.len()),
        (vec!["tea".to_owned(), "hot/drink".into()], 0)
    );
    assert_eq!(meta("## Minor\n# The `Tea`\n").title, "The Tea");
    assert_eq!(meta("---\ntype: x\n---\ntext").title, "green-tea");
    assert_eq!(
        meta("---\nsummary: Leaves.\n---\n").description.as_deref(),
        Some("Leaves.")
    );
}

#[test]
fn every_way_to_mark_a_draft_withholds_it() {
    for field in [
        "draft: true",
        "published: false",
        "publish: False",
        "state: proposed",
        "review_state: needs_review",
        "status: Private",
        "title: a: b\ndraft: true",
    ] {
        assert!(meta(&format!("---\n{field}\n---\n")).draft, "{field}");
    }
    assert!(!meta("---\ndraft: false\nstatus: mature\n---\n").draft);
}

#[test]
fn a_draft_may_be_marked_in_a_list() {
    for field in [
        "status:\n  - draft",
        "status: [active, Private]",
        "status: \"[[Draft]]\"",
        "review_state:\n- needs review",
        "draft: [true]",
        "publish:\n  - false",
    ] {
        assert!(meta(&format!("---\n{field}\n---\n")).draft, "{field}");
    }
    let served = meta("---\nstatus: [active, mature]\ntags: [draft]\n---\n");
    assert_eq!(
        (served.draft, served.status.as_deref()),
        (false, Some("active, mature"))
    );
}

#[test]
fn invalid_yaml_does_not_publish_a_draft() {
    let many: String = (0..5000).map(|n| format!("k{n}: a: b\n")).collect();
    for fields in [
        "title: Tea\n  draft: true",
        "title: Tea\n\tdraft: true",
        "title: Tea\n\t\"draft\": true # for now",
        "  title: a: b\n  draft: true",
        "\ttitle: a: b\n\tstatus:\n\t\t- draft",
        " draft: true\ntitle: Tea",
        "tags:\n  - tea\n  published: false",
        "title: Tea\n  status:\n    - private",
        "title: a: b\nstatus:\n\tdraft",
        "status: # for now\n\t- draft\n\t- @kim",
        "status: [\n  @kim,\n  draft\n]",
        "status: [draft] # for now\n  by: kim",
        "draft: true # for now\n  by: kim",
        "status: draft\nby: kim\n  status: active",
        &format!("{many}draft: true"),
    ] {
        let wiki = Site::new(&[("a.md", &format!("---\n{fields}\n---\nsteeping\n"))]).open();
        assert_eq!(problems(&wiki)[0].0, InvalidFrontmatter, "{fields:.80}");
        assert_eq!(
            (wiki.draft_count(), found(&wiki, "steeping")),
            (1, vec![]),
            "{fields:.80}"
        );
    }
    for fields in [
        "title: Tea\n\tdraft: false",
        "title: a: b\nreview:\n  status: draft",
        "title: a: b\n  # draft: true",
    ] {
        assert!(!meta(&format!("---\n{fields}\n---\n")).draft, "{fields}");
    }
}

#[test]
fn misaligned_fields_are_kept_and_nested_ones_stay_nested() {
    let read = meta(
        "---\ntitle: Tea\n\ttype: drink\n  title: Other\n  tags: [leaf]\nby:\n  - name: @kim\n    id: kim\n---\n",
    );
    assert_eq!(
        (
            &*read.title,
            read.kind.as_deref(),
            read.tags.join(" "),
            read.id
        ),
        ("Tea", Some("drink"), "leaf".into(), None)
    );
}

#[test]
fn empty_and_huge_files_load() {
    let huge = format!("{}needle\n", "A line of ordinary words.\n".repeat(80_000));
    let wiki = Site::new(&[
        ("empty.md", ""),
        ("huge.md", &huge),
        ("index.md", &"- [[huge]]\n".repeat(95_000)),
    ])
    .open();
    assert_eq!((paths(&wiki).len(), problems(&wiki)), (3, vec![]));
    let hits = wiki
        .search(&pontoon_wiki_core::Search::new("needle"))
        .unwrap();
    assert_eq!(hits[0].passages[0].end_line, 80_001);
}

#[test]
fn files_past_a_limit_are_reported() {
    let levels: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    let site = Site::new(&[
        ("aliases.md", &format!("---\na0: &a0 [x]\n{levels}---\n")),
        ("big.md", &"x".repeat(5000)),
        (
            "deep.md",
            &format!("---\na: {}{}\n---\n", "[".repeat(100), "]".repeat(100)),
        ),
        (
            "long.md",
            &format!("---\na: {}\ndraft: true\n---\n", "x".repeat(3000)),
        ),
    ]);
    site.write("picture.md", b"\x89PNG\0\0\xff\x01\x02");
    let wiki = site.open_with(|options| {
        (options.limits.page_bytes, options.limits.frontmatter_bytes) = (4000, 2000)
    });
    let kinds: Vec<_> = problems(&wiki)
        .into_iter()
        .map(|problem| problem.0)
        .collect();
    assert_eq!(
        kinds,
        [
            InvalidFrontmatter,
            TooLarge,
            InvalidFrontmatter,
            InvalidFrontmatter,
            Unreadable
        ]
    );
    assert!(wiki.get("long").unwrap().is_draft());
}

#[test]
fn ids_stay_unique() {
    let wiki = Site::new(&[
        ("a.md", "---\nid: c\n---\n"),
        ("b.md", "---\nid: x\n---\n"),
        ("c.md", ""),
        ("d.md", "---\nid: x\n---\n"),
    ])
    .open();
    assert_eq!(
        wiki.pages().map(|page| page.id()).collect::<Vec<_>>(),
        ["a", "x", "c", "d"]
    );
    assert_eq!(problems(&wiki), [(DuplicateId, None), (DuplicateId, None)]);
}

#[cfg(unix)]
#[test]
fn symbolic_links_are_not_followed() {
    let (site, other) = (Site::new(&[("a.md", "")]), Site::new(&[("b.md", "")]));
    std::os::unix::fs::symlink(other.path("b.md"), site.path("b.md")).unwrap();
    std::os::unix::fs::symlink(other.path(""), site.path("other")).unwrap();
    let wiki = site.open();
    assert_eq!(
        (paths(&wiki), problems(&wiki)),
        (vec!["a.md"], vec![(Symlink, None); 2])
    );
}
