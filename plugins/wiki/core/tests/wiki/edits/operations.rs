//! Each operation's own rules, the index, and undo.

use pontoon_wiki_core::edit::{slug_for_title, today};

use super::*;

fn standard() -> Site {
    Site::new(&[
        ("raw/a.txt", "source"),
        (
            "wiki/index.md",
            "# Wiki Index\n\n## Concepts\n\n- [[tea]] — Tea\n",
        ),
        (
            "wiki/concepts/tea.md",
            "---\ntype: concept\ntitle: Tea\n---\n\n# Tea\n",
        ),
    ])
}

#[test]
fn slugs_keep_letters_and_marks_and_refuse_reserved_names() {
    for (title, slug) in [
        ("AI 基建（周期）", "ai-基建周期"),
        ("foo_bar v1.2", "foobar-v12"),
        ("Café", "café"),
        ("हिन्दी भाषा", "हिन्दी-भाषा"),
    ] {
        assert_eq!(slug_for_title(title).unwrap(), slug);
    }
    for title in ["", "?!", "CON", "lpt1", "Index", "log"] {
        assert_eq!(slug_for_title(title).unwrap_err().code, Code::InvalidSlug);
    }
}

#[test]
fn no_name_type_or_folder_leads_out_of_the_pages() {
    let site = standard();
    for edit in [
        rename("tea", "index"),
        rename("tea", "../tea"),
        rename("tea", ".tea"),
        relocate("tea", "../raw"),
        relocate("tea", "node_modules"),
        add(json!({"title": "X", "type": "../raw"})),
        update(json!({"slug": "tea", "type": "../raw"})),
    ] {
        assert_eq!(
            site.try_edit(edit.clone()).unwrap_err(),
            Code::InvalidSlug,
            "{edit:?}"
        );
    }
    assert_eq!(
        site.try_edit(add(json!({"title": "x".repeat(240)})))
            .unwrap_err(),
        Code::PathTooLong
    );
}

#[test]
fn a_new_page_is_written_listed_and_never_doubled() {
    let site = standard();
    let milk = json!({"title": "Milk", "type": "entity", "content": "For [[tea]] and [[coffee]].", "tags": ["dairy"]});
    let done = site.edit(add(milk.clone()));
    assert_eq!(
        (&done["path"], &done["danglingRelated"]),
        (&json!("wiki/entities/milk.md"), &json!(["coffee"]))
    );
    let expected = "---\ntype: entity\ntitle: Milk\ncreated: \"T\"\nupdated: \"T\"\ntags:\n  - dairy\nrelated:\n  - tea\n  - coffee\n---\n\n# Milk\n\nFor [[tea]] and [[coffee]].\n";
    assert_eq!(
        site.read("wiki/entities/milk.md").replace(&today(), "T"),
        expected
    );
    assert!(
        site.read("wiki/index.md")
            .ends_with("— Tea\n\n## Entities\n\n- [[milk]] — Milk\n")
    );

    assert_eq!(site.try_edit(add(milk)).unwrap().changes, []);
    assert_eq!(
        site.try_edit(add(json!({"title": "Milk", "on_slug_conflict": "error"})))
            .unwrap_err(),
        Code::NodeAlreadyExists
    );
    assert_eq!(
        site.edit(add(json!({"title": "Milk"})))["path"],
        "wiki/synthesis/milk-2.md"
    );
    assert_eq!(
        site.try_edit(rename("tea", "MILK")).unwrap_err(),
        Code::RenameTargetExists
    );
    assert_eq!(site.try_edit(rename("gone", "milk")).unwrap().changes, []);
    assert_eq!(
        site.edit(delete("gone", Dangling::Remove))["deletedPath"],
        ""
    );
}

#[test]
fn a_new_type_moves_the_file_and_its_entry() {
    let site = standard();
    let done = site.edit(update(
        json!({"slug": "tea", "type": "entity", "title": "Cha"}),
    ));
    assert_eq!(
        (&done["fieldsChanged"], &done["moved"]["to"]),
        (&json!(["title", "type"]), &json!("wiki/entities/tea.md"))
    );
    assert_eq!(
        site.read("wiki/index.md"),
        "# Wiki Index\n\n## Concepts\n\n## Entities\n\n- [[tea]] — Cha\n"
    );
}

#[test]
fn an_edge_goes_under_its_heading_in_the_wikis_language() {
    let site = Site::new(&[
        ("a.md", "# A\n\n## Uses\n\n- one\n\n## End\n"),
        ("b.md", ""),
    ]);
    site.edit(Edit::AddEdge(from(
        json!({"source": "a", "target": "b", "context": "## Uses"}),
    )));
    assert!(
        site.read("a.md")
            .ends_with("## Uses\n\n- one\n- [[b]]\n\n## End\n")
    );
    assert_eq!(
        site.edit(link("b", "b", None))["originsAfter"],
        json!(["wikilink"])
    );

    let site = Site::new(&[
        ("a.md", "# 绿茶\n\n我每天早上喝绿茶提神，见 [[c|牛奶]]。\n"),
        ("b.md", ""),
        ("c.md", ""),
    ]);
    site.edit(link("a", "b", None));
    site.edit(unlink("a", "c"));
    assert!(
        site.read("a.md")
            .ends_with("见 牛奶。\n\n## 相关\n\n- [[b]]\n")
    );
}

#[test]
fn rebuilding_the_index_keeps_what_people_wrote() {
    let site = standard();
    ["entities/pot", "concepts/steep", "odd/x"]
        .iter()
        .for_each(|path| site.write(&format!("wiki/{path}.md"), ""));
    site.write("wiki/index.md", "---\ntitle: Mine\n---\n# My tea\n\nWelcome.\n\n## Notes\n\nRead [[tea]].\n\n## Concepts\n\nIdeas.\n\n- [[tea]] — my words\n  more\n- [[pot]] — clay\n- [[gone]] — Gone\n");
    assert_eq!(site.edit(Edit::RebuildIndex)["entriesWritten"], 4);
    let expected = "---\ntitle: Mine\n---\n# My tea\n\nWelcome.\n\n## Entities\n\n- [[pot]] — clay\n\n## Concepts\n\nIdeas.\n\n\
        - [[steep]] — steep\n- [[tea]] — my words\n  more\n\n## Other\n\n- [[x]] — x\n\n## Notes\n\nRead [[tea]].\n";
    assert_eq!(site.read("wiki/index.md"), expected);
    assert_eq!(site.try_edit(Edit::RebuildIndex).unwrap().changes, []);
}

#[test]
fn undo_takes_back_a_whole_run_and_refuses_what_has_changed_since() {
    let site = standard();
    let before = site.files();
    let mut label = Label::new("edit", "curator");
    label.run = "run-1".into();
    for edit in [
        add(json!({"title": "Milk"})),
        link("tea", "milk", None),
        rename("tea", "chai"),
    ] {
        site.open().edit(&edit, &label).unwrap();
    }
    let (after, chai) = (site.files(), site.read("wiki/concepts/chai.md"));
    assert_eq!(site.open().editor().history().len(), 1);

    site.write("wiki/concepts/chai.md", "theirs");
    assert_eq!(site.undo(None), Err(Code::ExternalModification));
    site.write("wiki/concepts/chai.md", chai);
    site.undo(None).unwrap();
    assert_eq!(site.files(), before);
    assert_eq!(site.undo(None), Err(Code::InvalidArgument));
    site.undo(Some(&site.open().editor().history()[0].id))
        .unwrap();
    assert_eq!(site.files(), after);
}
