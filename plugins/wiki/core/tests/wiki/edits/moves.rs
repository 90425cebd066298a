//! Moving attachments and folders, and merging pages.

use super::*;

const CANVAS: &str = r#"{"nodes":[{"id":"1","type":"file","file":"img/pot.png"}]}"#;

#[test]
fn an_attachment_takes_its_links_along() {
    let links =
        "![[pot.png|200]] ![[img/pot.png]] ![a](../img/pot.png) <img src=\"../img/pot.png\">\n";
    let site = Site::new(&[
        ("notes/a.md", links),
        ("notes/b.md", "---\ncover: img/pot.png\n---\n"),
        ("map.canvas", CANVAS),
    ]);
    site.write("img/pot.png", [0x89, 0, 0xff]);
    let before = site.files();
    assert_eq!(
        site.warned(move_page("pot.png", "art/tea pot")),
        ["notes/b.md"]
    );
    assert_eq!(
        site.read("notes/a.md"),
        "![[tea pot.png|200]] ![[art/tea pot.png]] ![a](../art/tea%20pot.png) <img src=\"../art/tea%20pot.png\">\n"
    );
    assert_eq!(
        site.read("map.canvas"),
        CANVAS.replace("img/pot", "art/tea pot")
    );
    assert_eq!(
        fs::read(site.path("art/tea pot.png")).unwrap(),
        [0x89, 0, 0xff]
    );
    site.undo(None).unwrap();
    assert_eq!(site.files(), before);
}

#[test]
fn a_moved_attachment_takes_no_link_from_its_namesake() {
    let site = Site::new(&[
        ("a.md", "![[x.png]] ![[z/y.png]]\n"),
        ("m/x.png", "1"),
        ("z/y.png", "2"),
    ]);
    site.edit(move_page("z/y.png", "b/x.png"));
    assert_eq!(site.read("a.md"), "![[m/x.png]] ![[b/x.png]]\n");
}

#[test]
fn a_folder_moves_whole_and_only_links_that_cross_its_edge_change() {
    let site = Site::new(&[
        ("top.md", "[[a]] [[p/sub/b]] [b](p/sub/b.md) ![](p/i.png)\n"),
        (
            "p/a.md",
            "---\nupdated: 2020-01-01\n---\n[b](sub/b.md) ![](i.png) [t](../top.md)\n",
        ),
        ("p/sub/b.md", "[a](../a.md)\n"),
        ("p/i.png", "1"),
    ]);
    let before = site.files();
    let done = site.edit(move_page("p", "old/2026"));
    assert_eq!(
        done,
        json!({"moved": {"from": "p", "to": "old/2026"}, "referencesUpdated": 1})
    );
    assert_eq!(
        site.read("top.md"),
        "[[a]] [[old/2026/sub/b]] [b](old/2026/sub/b.md) ![](old/2026/i.png)\n"
    );
    assert_eq!(
        site.read("old/2026/a.md"),
        "---\nupdated: 2020-01-01\n---\n[b](sub/b.md) ![](i.png) [t](../../top.md)\n"
    );
    assert!(!site.path("p").exists());
    site.undo(None).unwrap();
    assert_eq!(site.files(), before);

    site.write("p/.hidden", "x");
    let warnings = site.try_edit(move_page("p/", "q")).unwrap().warnings;
    assert!(
        warnings[0].ends_with("hidden, excluded or unreadable: 1"),
        "{warnings:?}"
    );
}

#[test]
fn a_page_is_renamed_or_moved_by_the_form_of_its_destination() {
    for (to, path) in [
        ("Chai", "a/Chai.md"),
        ("b", "b/tea.md"),
        ("c/", "c/tea.md"),
        ("c/v1.2", "c/v1.2.md"),
        ("./tea.md", "tea.md"),
    ] {
        let site = Site::new(&[("a/tea.md", "x"), ("b/other.md", "[t](../a/tea.md)")]);
        assert_eq!(site.edit(move_page("tea", to))["moved"]["to"], path);
        let wiki = site.open();
        assert_eq!(wiki.at_path(path).unwrap().backlinks(true).len(), 1);
    }
}

#[test]
fn a_move_that_would_lose_or_hide_something_is_refused() {
    let site = Site::new(&[
        ("a/x.md", ""),
        ("a/i.png", ""),
        ("b/x.md", ""),
        ("a.md", ""),
        ("raw/s.pdf", ""),
        ("d/secret.md", "---\ndraft: true\n---\n"),
        ("d/open.md", ""),
    ]);
    for (from, to, code) in [
        ("a/", "b", Code::RenameTargetExists),
        ("a/", "a/deeper", Code::InvalidArgument),
        ("a", "c", Code::AmbiguousSlug),
        ("a/", ".trash", Code::InvalidSlug),
        ("a/", "../out", Code::InvalidSlug),
        ("i.png", "i.md", Code::InvalidSlug),
        ("raw/s.pdf", "./s.pdf", Code::UnsafeEdit),
        ("none", "c", Code::NodeNotFound),
    ] {
        assert_eq!(
            site.try_edit(move_page(from, to)).unwrap_err(),
            code,
            "{from} to {to}"
        );
    }
    let wiki = site.open();
    let refusal = wiki
        .view(pontoon_wiki_core::Visibility::Published)
        .plan(&move_page("d", "e"), "2027-01-01");
    assert!(!refusal.unwrap_err().message.contains("secret"));
}

#[test]
fn a_merge_keeps_both_texts_their_fields_and_every_link() {
    let site = Site::new(&[
        (
            "index.md",
            "## Concepts\n\n- [[chai]] — Chai\n- [[tea]] — Tea\n",
        ),
        (
            "tea.md",
            "---\ntags: [leaf] # mine\nyear: 1\nrelated: [chai]\n---\n# Tea\n\nHot.[^1]\n\n[^1]: A book.\n",
        ),
        (
            "in/chai.md",
            "---\ntags: [leaf, spice]\nyear: 2\norigin: India\n---\n# Chai\n\nSweet,[^1] in a [pot](pot.md).\n\nMilk\n----\n\n[^1]: A stall.\n",
        ),
        ("in/pot.md", "[[chai#Milk|milk]] [c](chai.md) [[Chai]]\n"),
    ]);
    let before = site.files();
    let plan = site.try_edit(merge("chai", "tea")).unwrap();
    assert_eq!(plan.warnings, ["`year` stays 1; the merged page had 2"]);
    assert_eq!(
        site.read("tea.md"),
        "---\ntags: [leaf, spice] # mine\nyear: 1\nrelated: []\norigin: India\naliases:\n  - Chai\n---\n# Tea\n\nHot.[^1]\n\n[^1]: A book.\n\n\
         ## Chai\n\nSweet,[^1-2] in a [pot](in/pot.md).\n\n### Milk\n\n[^1-2]: A stall.\n"
    );
    assert_eq!(
        site.read("in/pot.md"),
        "[[tea#Milk|milk]] [c](../tea.md) [[tea]]\n"
    );
    assert_eq!(site.read("index.md"), "## Concepts\n\n- [[tea]] — Tea\n");
    site.undo(None).unwrap();
    assert_eq!(site.files(), before);

    site.write("secret.md", "---\nprivate: true\n---\nx");
    for edit in [merge("secret", "tea"), merge("tea", "secret")] {
        assert_eq!(site.try_edit(edit).unwrap_err(), Code::UnsafeEdit);
    }
}

#[test]
fn a_merge_leaves_code_alone_and_links_to_a_part_reach_the_same_words() {
    let site = Site::new(&[
        (
            "a.md",
            "---\nid: a1\ntags: x, y\n---\n# A\n\n## Notes\n\n- [x] `v[x]` [x] [[#Notes]]\n\n[x]: http://a\n",
        ),
        (
            "b.md",
            "---\ntags: [y]\n---\n## Notes\n\n![[a]]\n\n[x]: http://b\n",
        ),
        (
            "c.md",
            "---\nrelated: [a, b]\n---\n[[a#Notes]] [n](a.md#notes) [[b#Notes]]\n",
        ),
    ]);
    let warnings = site.try_edit(merge("a", "b")).unwrap().warnings;
    assert_eq!(
        warnings,
        ["`id` was not carried over; the merged page had \"a1\""]
    );
    assert_eq!(
        site.read("b.md"),
        "---\ntags: [y, x]\naliases:\n  - A\n---\n## Notes\n\n![[b#A]]\n\n[x]: http://b\n\n\
         ## A\n\n### Notes (A)\n\n- [x] `v[x]` [x][x-2] [[#Notes (A)]]\n\n[x-2]: http://a\n"
    );
    assert_eq!(
        site.read("c.md"),
        "---\nrelated: [b]\n---\n[[b#Notes (A)]] [n](b.md#notes-a) [[b#Notes]]\n"
    );
}

#[test]
fn in_logseq_a_merged_page_becomes_a_block() {
    let site = Site::new(&[
        ("logseq/config.edn", ""),
        ("pages/a.md", "tags:: x\n\n- one\n\t- two\n"),
        ("pages/b.md", "tags:: y\n\n- own\n"),
    ]);
    site.edit(merge("a", "b"));
    assert_eq!(
        site.read("pages/b.md"),
        "tags:: y, x\nalias:: a\n\n- own\n- ## a\n\t- one\n\t\t- two\n"
    );
}

#[test]
fn what_names_a_moved_folder_in_another_syntax_is_reported() {
    let site = Site::new(&[
        ("f/x.md", "The letter \"f\".\n"),
        ("list.md", "```dataview\nLIST FROM \"f\"\n```\n"),
        ("all.base", "filters:\n  and:\n    - file.inFolder(\"f\")\n"),
        (".obsidian/daily-notes.json", r#"{"folder": "f"}"#),
    ]);
    assert_eq!(
        site.warned(move_page("f", "g")),
        ["list.md", "all.base", ".obsidian/daily-notes.json"]
    );
}
