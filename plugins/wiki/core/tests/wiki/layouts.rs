use pontoon_wiki_core::{Layout, Resolution, Role, Wiki};

use crate::{Site, paths};

#[test]
fn each_layout_loads_without_settings() {
    let cases: &[(Layout, &[&str], &[&str])] = &[
        (
            Layout::LlmWiki,
            &["index.md", "log.md", "README.md", "raw/r.md", "wiki/a.md"],
            &["../index.md", "../log.md", "a.md"],
        ),
        (
            Layout::LlmWiki,
            &["wiki/index.md", "wiki/concepts/a.md", "wiki/raw/r.md"],
            &["concepts/a.md", "index.md"],
        ),
        (
            Layout::LlmWiki,
            &["index.md", "concepts/a.md", "raw/r.md"],
            &["concepts/a.md", "index.md"],
        ),
        (
            Layout::Obsidian,
            &[".obsidian/app.json", ".trash/old.md", "a.md"],
            &["a.md"],
        ),
        (
            Layout::Logseq,
            &["logseq/config.edn", "logseq/bak/a.md", "pages/a.md"],
            &["pages/a.md"],
        ),
        (
            Layout::Dendron,
            &["dendron.yml", "vault/a.b.md"],
            &["vault/a.b.md"],
        ),
        (Layout::Foam, &[".foam/templates/t.md", "a.md"], &["a.md"]),
        (
            Layout::Quartz,
            &["quartz.config.ts", "docs/d.md", "content/a.md"],
            &["a.md"],
        ),
        (
            Layout::Generic,
            &["a.MD", "node_modules/b.md", "a.md.tmp"],
            &["a.MD"],
        ),
    ];
    for (layout, files, pages) in cases {
        let wiki = Site::new(&files.iter().map(|path| (*path, "")).collect::<Vec<_>>()).open();
        assert_eq!((wiki.folder().layout, &paths(&wiki)[..]), (*layout, *pages));
    }
    assert_eq!(
        Site::new(&[("index.md", "---\nokf_version: 0.2\n---\n")])
            .open()
            .folder()
            .layout,
        Layout::Okf
    );
}

#[test]
fn an_index_beside_the_pages_links_both_ways() {
    let wiki = Site::new(&[
        ("index.md", "# Teas\n[a](wiki/a.md) [[a]]"),
        ("wiki/a.md", "[up](../index.md) [[index]]"),
    ])
    .open();
    let targets: Vec<_> = wiki
        .pages()
        .flat_map(|page| {
            page.links()
                .iter()
                .map(move |link| page.resolve(link).page())
        })
        .collect();
    assert_eq!(targets, [Some(1), Some(1), Some(0), Some(0)]);
    assert_eq!(
        (
            wiki.get("index").unwrap().role(),
            &*wiki.introduction(false).0
        ),
        (Role::Index, "Teas")
    );
}

#[test]
fn exclusions_are_honoured() {
    let mut files = vec![(
        ".obsidian/app.json",
        r#"{"userIgnoreFilters": ["Old/", "/\\.bak/"]}"#,
    )];
    files.extend(
        [
            "Old/a.md",
            "a.bak.md",
            "x/templates/t.md",
            "notes/n.md",
            "notes/deep/n.md",
        ]
        .map(|path| (path, "")),
    );
    let wiki = Site::new(&files)
        .open_with(|options| options.exclude = vec!["templates".into(), "notes/*.md".into()]);
    assert_eq!(paths(&wiki), ["notes/deep/n.md"]);
}

#[test]
fn logseq_and_dendron_keep_their_own_syntax() {
    let wiki = Site::new(&[
        ("logseq/config.edn", ""),
        (
            "pages/tea___green.md",
            "alias:: sencha\ntags:: [[hot]], leaf\n- text",
        ),
    ])
    .open();
    let page = wiki.find("[[Sencha]]").unwrap();
    assert_eq!(
        (page.title(), page.meta().tags.join(" ")),
        ("tea/green", "hot leaf".into())
    );

    let wiki = Site::new(&[
        ("dendron.yml", ""),
        ("tea.md", "[[the green one|tea.green]]"),
        ("tea.green.md", ""),
    ])
    .open();
    let relations: Vec<_> = wiki
        .graph(false)
        .edges
        .iter()
        .map(|edge| (&*edge.relation, edge.source, edge.target))
        .collect();
    assert_eq!(relations, [("parent_of", 1, 0), ("links_to", 1, 0)]);
}

#[test]
fn no_logseq_property_hides_those_after_it() {
    let open = |text: &str| Site::new(&[("logseq/config.edn", ""), ("pages/a.md", text)]).open();
    for text in [
        "icon::\ntype:: drink\ndraft:: true\n- text",
        "- icon::\r\n  type:: drink\r\n  draft:: true\r\n",
        "\nicon::\t\ntype:: drink\ndraft:: true\nlast::",
        "icon::x\ntype:: drink\nstatus:: [[tried]], #draft\n",
    ] {
        let wiki = open(text);
        let page = wiki.page(0).unwrap();
        assert_eq!(
            (page.meta().kind.as_deref(), page.is_draft()),
            (Some("drink"), true),
            "{text}"
        );
    }
    // These belong to a block, not to the page.
    for text in [
        "icon::\n- text\n  draft:: true\n",
        "- std::fs reads\n  draft:: true\n",
    ] {
        assert_eq!(open(text).draft_count(), 0, "{text}");
    }
}

#[test]
fn links_reach_the_raw_sources_beside_the_pages() {
    let site = Site::new(&[
        ("raw/art.md", ""),
        ("raw/2026/talk.md", ""),
        ("raw/scan.pdf", ""),
        ("raw/tea.md", ""),
        ("raw/old/memo.md", ""),
        ("wiki/tea.md", ""),
        (
            "wiki/c/a.md",
            "[[art]] [[Talk]] ![[scan.pdf]] [[raw/art]] [x](../../raw/art.md) [[tea]] [[memo]]",
        ),
    ]);
    let wiki = site.open_with(|options| options.exclude = vec!["raw/old".into()]);
    assert_eq!(paths(&wiki), ["c/a.md", "tea.md"]);
    let page = wiki.page(0).unwrap();
    let reached = page.links().iter().map(|link| match page.resolve(link) {
        Resolution::Attachment(Some(path)) => path,
        other => other.page().map_or("nothing", |at| paths(&wiki)[at]).into(),
    });
    assert_eq!(
        reached.collect::<Vec<_>>(),
        [
            "../raw/art.md",
            "../raw/2026/talk.md",
            "../raw/scan.pdf",
            "../raw/art.md",
            "../raw/art.md",
            "tea.md",
            "nothing"
        ]
    );
    assert_eq!(
        notes(&wiki, "missing-page"),
        ["`memo` is a missing page; cited by 1 page"]
    );

    site.write("wiki/c/a.md", "[[art]] [[gone]]");
    let inner = Wiki::open(site.path("wiki"), Default::default()).unwrap();
    assert_eq!(
        notes(&inner, "missing-page"),
        ["`gone` is a missing page; cited by 1 page"]
    );
}

fn notes(wiki: &Wiki, code: &str) -> Vec<String> {
    let findings = wiki.validate(&Default::default()).into_iter();
    findings
        .filter(|it| it.code == code)
        .map(|it| it.message)
        .collect()
}

#[test]
fn a_loose_link_is_judged_by_the_wiki_s_own_editor() {
    let logseq = Site::new(&[
        ("journals/2026_01_05.md", ""),
        ("pages/tea___green.md", "alias:: sencha\n"),
        ("pages/tea-pot.md", ""),
        (
            "pages/a.md",
            "- [[tea/green]] [[Sencha]] [[2026-01-05]] [[teapot]]",
        ),
    ]);
    assert_eq!(
        notes(&logseq.open(), "loose-link"),
        ["`teapot` matches only a looser spelling of a page's name; cited by 1 page"]
    );
    for (marker, end) in [
        (".obsidian/app.json", "which Obsidian will not follow"),
        ("dendron.yml", "not a file's name"),
    ] {
        let wiki = Site::new(&[(marker, ""), ("a.md", "[[Sencha]]"), ("b.md", "# Sencha")]).open();
        assert_eq!(
            notes(&wiki, "loose-link"),
            [format!(
                "`Sencha` matches only a title, an alias or a looser spelling, {end}; cited by 1 page"
            )]
        );
    }
}
