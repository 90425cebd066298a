//! Edits to frontmatter.

use std::collections::BTreeSet;

use pontoon_wiki_core::edit::today;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The frontmatter of a page that had `yaml`, after an edit.
fn after(edit: Edit, yaml: &str) -> String {
    let site = Site::new(&[
        ("a.md", &format!("---\n{yaml}---\n[[b]] [[c]]\n")),
        ("b.md", ""),
        ("c.md", ""),
    ]);
    site.edit(edit);
    site.read("a.md")
        .split("---\n")
        .nth(1)
        .unwrap()
        .replace(&today(), "TODAY")
}

#[test]
fn comments_order_quotes_and_types_stay() {
    let yaml = "# mine\ntitle: 'Old' # note\nn: 1.10\nok: true\nnone: null\nmap: {a: 1}\n\n# tags next\ntags: [x, \"y\"]\nupdated: 2020-01-01\n";
    let expected = yaml
        .replace("'Old'", "'It''s: new'")
        .replace("x, \"y\"", "\"y\", \"z\"")
        .replace("2020-01-01", "TODAY");
    assert_eq!(
        after(
            update(json!({"slug": "a", "title": "It's: new", "tags": ["y", "z"]})),
            yaml
        ),
        expected
    );
}

#[test]
fn text_stays_text() {
    for title in [
        "true",
        "1.10",
        "a: b # c",
        "[x]",
        "\"q\" \\",
        "- a",
        "*a",
        "茶: 绿",
        "a\u{2028}b",
    ] {
        let site = Site::new(&[("a.md", "---\ntitle: |\n  two\n  lines\nkept: 1\n---\n")]);
        site.edit(update(
            json!({"slug": "a", "title": title, "tags": [title]}),
        ));
        let fields = site.open().page(0).unwrap().frontmatter().to_json();
        assert_eq!(
            (&fields["title"], &fields["tags"], &fields["kept"]),
            (&json!(title), &json!([title]), &json!(1))
        );
    }
}

#[test]
fn an_item_joins_a_list_in_the_lists_own_style() {
    for (before, expected) in [
        ("related: [c]\n", "related: [c, b]\n"),
        ("related: []\n", "related: [b]\n"),
        (
            "related:\n- c # why\n\n# next\nx: 1\n",
            "related:\n- c # why\n- b\n\n# next\nx: 1\n",
        ),
        (
            "related:\n    - \"[[c]]\"\n",
            "related:\n    - \"[[c]]\"\n    - \"[[b]]\"\n",
        ),
        (
            "related:\n  - slug: c\n    relation: is_a\n",
            "related:\n  - slug: c\n    relation: is_a\n  - b\n",
        ),
        ("related: [c.md]\n", "related: [c.md, b.md]\n"),
        ("related: c\n", "related: [c, b]\n"),
        ("related: [[c]]\n", "related: [\"[[c]]\", \"[[b]]\"]\n"),
        ("related:\nx: 1\n", "related:\n  - b\nx: 1\n"),
        ("x: 1\n", "x: 1\nrelated:\n  - b\n"),
    ] {
        assert_eq!(after(link("a", "b", None), before), expected);
    }
}

#[test]
fn a_relation_is_set_in_place_and_keeps_other_keys() {
    for (before, expected) in [
        (
            "related: [b, c]\n",
            "related: [{slug: b, relation: causes}, c]\n",
        ),
        (
            "related:\n  - {slug: b, note: x}\n",
            "related:\n  - {slug: b, note: x, relation: causes}\n",
        ),
        (
            "related:\n  - slug: b\n    note: x\n",
            "related:\n  - slug: b\n    note: x\n    relation: causes\n",
        ),
        (
            "related:\n  - slug: b\n    relation: 'is_a'\n",
            "related:\n  - slug: b\n    relation: 'causes'\n",
        ),
    ] {
        assert_eq!(after(link("a", "b", Some(" Causes ")), before), expected);
        assert_eq!(after(link("a", "b", None), expected), expected);
    }
}

#[test]
fn an_item_leaves_without_its_neighbours() {
    for (before, expected) in [
        ("related: [b, c]\n", "related: [c]\n"),
        (
            "related: [c, {slug: b, relation: x}] # why\n",
            "related: [c] # why\n",
        ),
        (
            "related:\n  - slug: b\n    relation: x\n  # on c\n  - c\n",
            "related:\n  # on c\n  - c\n",
        ),
        ("related:\n  - b\nx: 1\n", "related: []\nx: 1\n"),
        ("related: b\n", "related: []\n"),
    ] {
        assert_eq!(after(unlink("a", "b"), before), expected);
    }
}

#[test]
fn invalid_yaml_is_refused_and_rules_in_prose_are_no_frontmatter() {
    let rules = "Intro\n\n---\n\nBetween\n\n---\nEnd\n";
    let site = Site::new(&[
        ("bad.md", "---\ntitle: Foo: bar\n---\n"),
        ("open.md", "---\ntitle: x\n"),
        ("rules.md", rules),
    ]);
    for slug in ["bad", "open"] {
        assert_eq!(
            site.try_edit(update(json!({"slug": slug, "tags": ["x"]})))
                .unwrap_err(),
            Code::InvalidFrontmatter
        );
        assert_eq!(
            site.try_edit(link(slug, "rules", None)).unwrap_err(),
            Code::InvalidFrontmatter
        );
    }
    site.edit(update(json!({"slug": "rules", "tags": ["x"]})));
    assert!(site.read("rules.md").ends_with(&format!("---\n{rules}")));
}

#[test]
fn a_byte_order_mark_and_crlf_stay() {
    let site = Site::new(&[
        ("a.md", "\u{feff}---\r\ntags: [tea]\r\n---\r\nText\r\n"),
        ("b.md", "\u{feff}Bare\r\n"),
    ]);
    site.edit(link("a", "b", None));
    site.edit(link("b", "a", None));
    assert_eq!(
        site.read("a.md"),
        "\u{feff}---\r\ntags: [tea]\r\nrelated:\r\n  - b\r\n---\r\nText\r\n\r\n## Related\r\n\r\n- [[b]]\r\n"
    );
    assert_eq!(
        site.read("b.md"),
        "\u{feff}---\r\nrelated:\r\n  - a\r\n---\r\nBare\r\n\r\n## Related\r\n\r\n- [[a]]\r\n"
    );
}

#[test]
fn a_list_behind_an_anchor_is_edited_in_place() {
    let edit = update(json!({"slug": "a", "tags": ["b"]}));
    assert!(after(edit, "tags: &x [a]\n").starts_with("tags: &x [b]\n"));
}

/// Lines of YAML in many styles, some of them wrong.
fn yaml() -> impl Strategy<Value = String> {
    let keys = vec![
        "title",
        "tags",
        "status",
        "sources",
        "n",
        "\"tags\"",
        "? tags\n",
        "# tags: x\ntags",
        "  tags",
        "as_of",
    ];
    let values = vec![
        "",
        " x",
        " 'a: b' # note",
        " \"q\\\"\"",
        " [a, \"b\"]",
        " []",
        " [a,\n  b,\n]",
        "\n  - a # one\n\n  - b",
        "\n- a\n- {b: c}",
        " |\n  a\n  b",
        " >-\n  a\n\n  b",
        " a\n  b",
        " &x [a]",
        " &x a",
        " *x",
        " [b, *x]",
        " # c\n  [a]",
        " !!str 1",
        " {a: 1}",
        " ~",
        " 茶",
        "\n  a:\n    - b",
        " [a",
        "\ta",
    ];
    let line = (prop::sample::select(keys), prop::sample::select(values));
    prop::collection::vec(
        line.prop_map(|(key, value)| format!("{key}:{value}\n")),
        0..5,
    )
    .prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_field_is_set_or_the_edit_refused_and_nothing_else_changes(
        yaml in yaml(),
        words in prop::collection::btree_set("[a1茶][-:#,'\"\\[\\]{}&*!|>%@`a1 \\\\]{0,5}[a:#\\]]|true|null|1", 1..3),
        key in prop::sample::select(vec!["title", "tags", "sources"]),
        newline in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let before = format!("---\ntype: t\n{yaml}---\nBody.\n").replace('\n', newline);
        let wanted = if key == "title" { json!(words.first()) } else { json!(words) };
        let site = Site::new(&[("a.md", &before)]);
        let Ok(plan) = site.open().plan(&update(json!({"slug": "a", key: wanted})), "2026-01-01") else {
            return Ok(());
        };
        let changed = plan.changes.first().and_then(|it| it.after.clone());
        let after = changed.map_or(before.clone(), |bytes| String::from_utf8(bytes).unwrap());
        let (old, new) = (crate::links::parse(&before), crate::links::parse(&after));
        prop_assert_eq!(&after[new.frontmatter.body_start..], &before[old.frontmatter.body_start..]);
        prop_assert!(new.problems.len() <= old.problems.len(), "{}", after);
        let set: Vec<_> = match key {
            "title" => vec![new.meta.title],
            // An item that is not text has no name to be asked for by, so it stays.
            _ => new.frontmatter.get(key).unwrap().items().iter().filter_map(|it| it.text().map(str::to_owned)).collect(),
        };
        let count = if key == "title" { 1 } else { words.len() };
        prop_assert_eq!(BTreeSet::from_iter(set), words.into_iter().take(count).collect(), "{}", after);
        let (mut old, mut new) = (old.frontmatter.to_json(), new.frontmatter.to_json());
        for fields in [&mut old, &mut new] {
            fields.retain(|name, _| name != key && name != "updated");
        }
        prop_assert_eq!(new, old, "{}", after);
    }
}

#[test]
fn an_item_that_ends_in_a_wide_character_can_be_removed() {
    let edit = update(json!({"slug": "a", "tags": ["x"]}));
    assert_eq!(
        after(edit, "tags:\n  - x\n  - 茶\n"),
        "tags:\n  - x\nupdated: \"TODAY\"\n"
    );
}
