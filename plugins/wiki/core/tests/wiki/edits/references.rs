//! Links in files that are not pages.

use proptest::prelude::*;

use super::*;
use crate::properties::seeded;

fn vault(path: &str, text: &str) -> Site {
    Site::new(&[
        (".obsidian/app.json", "{}"),
        ("drinks/Tea.md", "# A drink\n"),
        (path, text),
    ])
}

/// The file after an edit that warns of nothing, and that an undo takes back.
fn after(edit: Edit, path: &str, text: &str) -> String {
    let site = vault(path, text);
    let before = site.files();
    assert_eq!(site.warned(edit), [""; 0], "{text}");
    let changed = site.read(path);
    site.undo(None).unwrap();
    assert_eq!(site.files(), before);
    changed
}

/// `@` stands for the page's name and `~` for its folder, wherever they must follow it.
const FILES: [(&str, &str); 9] = [
    (
        "a/Board.canvas",
        r##"{ "nodes":[ {"file" : "~/@.md","subpath":"#Tea","x":1.50,"label":"Tea"}, {"file":"Tea.md"} ]}"##,
    ),
    (
        "Board.canvas",
        r#"{"nodes":[{"text":"\u8336\ud83c\udf75 \"Tea\"\n\t[[@|Tea]] `[[Tea]]` [t](~\/@.md)"}]}"#,
    ),
    (
        "Board.canvas",
        "\u{feff}{\r\n\t\"nodes\":[{\"file\":\"~\\/@.md\"}]\r\n}",
    ),
    (
        "Menu.base",
        "# link(\"Tea\")\nfilters:\n  and:\n    - kind.contains(link(\"@\", \"Tea\"))\n    - file.hasLink('~/@')\n    - file.hasTag(\"Tea\")\n",
    ),
    (
        "Menu.base",
        "filters: \"file.path == \\\"~/@.md\\\" || a == \\\"[[@]]\\\"\"\nname: Tea\n",
    ),
    (
        "Menu.base",
        "formulas:\n  a: 'file(''~/@.md'').size'\n  b: >-\n    file.name != \"@\" &&\n    \"@.md\" == file.name\n",
    ),
    (
        "Page.md",
        "```base\nfilters: file.hasLink(\"@\")\n```\n\n```yaml\nfilters: file.hasLink(\"Tea\")\n```\n[[@]]",
    ),
    (
        "a/site.html",
        "<a href=\"../~/@.md\">Tea</a> <a href=\"Tea\">Tea</a>",
    ),
    (
        "graph/graph.json",
        r#"{"edges": [{"from": "page:~/@", "to": "@", "type": "Tea"}]}"#,
    ),
];

#[test]
fn only_the_name_or_the_folder_changes() {
    for (path, text) in FILES {
        let with = |folder, name| text.replace('~', folder).replace('@', name);
        let text = with("drinks", "Tea");
        assert_eq!(
            after(rename("Tea", "Chai"), path, &text),
            with("drinks", "Chai")
        );
        assert_eq!(
            after(relocate("Tea", "old"), path, &text),
            with("old", "Tea")
        );
    }
}

#[test]
fn a_new_name_is_escaped_for_the_formula_and_for_yaml() {
    for (name, text, expected) in [
        ("Al's", "a: 'link(\"Tea\")'", "a: 'link(\"Al''s\")'"),
        ("Al's", "a: link('Tea')", "a: link('Al\\'s')"),
        ("a, b", "a: [link(\"Tea\")]", "a: [\"link(\\\"a, b\\\")\"]"),
    ] {
        assert_eq!(after(rename("Tea", name), "Menu.base", text), expected);
    }
}

#[test]
fn a_canvas_counts_from_a_vault_above_the_pages() {
    let card = r#"{"nodes":[{"file":"wiki/concepts/tea.md"}]}"#;
    let site = Site::new(&[("wiki/concepts/tea.md", ""), ("wiki/b.canvas", card)]);
    site.edit(update(json!({"slug": "tea", "type": "entity"})));
    assert_eq!(
        site.read("wiki/b.canvas"),
        card.replace("concepts", "entities")
    );
}

#[test]
fn what_cannot_be_rewritten_is_named_once_and_left_as_it_is() {
    let large = format!("[[tea]]{}", " ".repeat(200));
    let files = [
        ("NOTES.md", "[t](wiki/concepts/tea.md)"),
        ("raw/a.md", "[[tea]] and [[tea]]"),
        (
            "wiki/broken.canvas",
            r#"{"nodes":[{"file":"concepts/tea.md"}"#,
        ),
        ("wiki/large.md", &large),
        ("wiki/old/a.md", "[[tea]]"),
    ];
    for edit in [rename("tea", "chai"), delete("tea", Dangling::Remove)] {
        let site = Site::new(&files);
        site.write("wiki/concepts/tea.md", "");
        site.write("raw/b.md", "tea, `[[tea]]` and [[milk]]");
        site.write("wiki/empty.canvas", "");
        let wiki = site.open_with(|options| {
            options.exclude = vec!["old".into()];
            options.limits.page_bytes = 100;
        });
        let plan = wiki.edit(&edit, &Label::new("edit", "test")).unwrap().plan;
        let named = plan.warnings.iter().filter_map(|it| it.split(':').next());
        assert_eq!(Vec::from_iter(named), files.map(|it| it.0));
        assert!(files.iter().all(|(path, text)| site.read(path) == *text));
    }
}

#[test]
fn a_deletion_or_a_shared_name_is_reported() {
    for (path, text) in FILES {
        let site = vault(path, &text.replace('~', "drinks").replace('@', "Tea"));
        assert_eq!(site.warned(delete("Tea", Dangling::Remove)), [path]);
    }
    let site = vault("Menu.base", "filters: file.name == \"Tea\"");
    site.write("other/Tea.md", "");
    assert_eq!(site.warned(rename("drinks/Tea", "Chai")), ["Menu.base"]);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_card_says_the_same_but_for_the_name(
        words in prop::collection::vec("[a\"\\\\/\n\t\u{8}é🍵 ]{0,6}", 1..6),
        name in "[a-zé茶][a-z '&%,(]{0,5}[a-z]",
        ascii in any::<bool>(),
    ) {
        let canvas = |name: &str| {
            let text = words.join(&format!("\n\nx [[{name}]] "));
            json!({"nodes": [{"text": text}, {"file": format!("drinks/{name}.md")}]})
        };
        let mut text = canvas("Tea").to_string();
        if ascii {
            text = text.replace('é', "\\u00e9").replace('🍵', "\\ud83c\\udf75").replace("Tea", "T\\u0065a");
        }
        let changed = after(rename("Tea", &name), "Board.canvas", &text);
        prop_assert_eq!(serde_json::from_str::<Value>(&changed).unwrap(), canvas(&name));
    }
}

#[test]
fn a_reference_in_another_programs_syntax_is_named() {
    for (path, text) in [
        ("a.md", "{{< ref \"tea.md\" >}}"),
        ("a.md", "{{< relref \"/posts/tea\" >}}"),
        ("a.md", "{% link posts/tea.md %}"),
        ("a.md", "[It](/posts/tea/)"),
        ("a.md", "[[dendron://vault/tea]]"),
        ("a.md", "```dataview\nLIST\nFROM [[Tea]]\n```"),
        ("a.md", "`= [[Tea]].price`"),
        ("a.md", "{{query (page-tags Tea)}}"),
        ("mkdocs.yml", "nav:\n  - Tea: posts/tea.md"),
        ("config.edn", "{:favorites [\"Tea\"]}"),
    ] {
        for edit in [rename("tea", "chai"), delete("tea", Dangling::default())] {
            let site = Site::new(&[("posts/tea.md", "Hot."), (path, text)]);
            let warnings = site.try_edit(edit).unwrap().warnings;
            let is_named = warnings.iter().any(|it| it.starts_with(path));
            assert!(is_named || site.read(path) != text, "{text}: {warnings:?}");
        }
        let other = text.replace("tea", "steak").replace("Tea", "Steak");
        let site = Site::new(&[("posts/tea.md", "Hot."), (path, &other)]);
        assert_eq!(
            site.try_edit(rename("tea", "chai")).unwrap().warnings,
            [""; 0],
            "{other}"
        );
    }
}

#[test]
fn no_edit_publishes_a_private_pages_name_or_conflict_copy() {
    let site = Site::new(&[
        ("index.md", "# Index\n"),
        ("plan.md", "---\nstatus: confidential\n---\n"),
        ("plan.sync-conflict-20310405-101500-ABCDEFG.md", "Secret."),
    ]);
    site.edit(add(
        json!({"title": "Merger", "content": "Status: Confidential"}),
    ));
    assert_eq!(site.read("index.md"), "# Index\n");
    for edit in [
        rename("plan", "idea"),
        relocate("plan", "old"),
        delete("plan", Dangling::default()),
    ] {
        assert_eq!(site.try_edit(edit).err(), Some(Code::UnsafeEdit));
    }
}
