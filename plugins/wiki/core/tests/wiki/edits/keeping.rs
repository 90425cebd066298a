//! What people wrote, in the places where an edit passes closest to it.

use super::*;

#[test]
fn tags_and_sources_that_differ_after_a_hash_are_different() {
    let site = Site::new(&[("a.md", "---\ntags: [C#]\nsources: [b.pdf#p9]\n---\n")]);
    site.edit(update(
        json!({"slug": "a", "tags": ["C", "C#"], "sources": ["b.pdf#p1", "b.pdf#p9"]}),
    ));
    let wiki = site.open();
    assert_eq!(wiki.at_path("a.md").unwrap().meta().tags.len(), 2);
    assert_eq!(site.read("a.md").matches("b.pdf#p").count(), 2);
}

#[test]
fn comments_outlive_the_values_beside_them() {
    let site = Site::new(&[(
        "a.md",
        "---\nsuperseded_by: >- # why\n  b\ntags: [w, # on w\n  x, # on x\n  y, # on y\n  z]\n---\n",
    )]);
    site.edit(update(
        json!({"slug": "a", "tags": ["x", "y"], "superseded_by": "c"}),
    ));
    let text = site.read("a.md");
    for comment in ["# why", "# on w", "# on x", "# on y"] {
        assert!(text.contains(comment), "{text}");
    }
    assert_eq!(site.open().at_path("a.md").unwrap().meta().tags, ["x", "y"]);
}

#[test]
fn a_new_title_leaves_the_headings_markup() {
    for (old, new) in [
        ("# [Cup](http://x.org)\n", "# [Mug](http://x.org)\n"),
        ("Cup\n===\n", "Mug\n===\n"),
    ] {
        let site = Site::new(&[("a.md", &format!("---\ntitle: Cup\n---\n{old}"))]);
        site.edit(update(json!({"slug": "a", "title": "Mug"})));
        assert!(site.read("a.md").ends_with(new), "{}", site.read("a.md"));
    }
}

#[test]
fn the_index_keeps_sentences_notes_and_numbered_lists() {
    let index = "## Other\n\n- [[gone]]\n  - a note\n\n2. [[c]]\n3. [[b]]\n\n## Mine\n\n- [[a]] and [[b]] are a pair\n- [[a]] — listed\n";
    let site = Site::new(&[
        ("index.md", index),
        ("a.md", "# A\n"),
        ("b.md", ""),
        ("c.md", ""),
    ]);
    site.edit(delete("a", Dangling::PlainText));
    site.edit(Edit::RebuildIndex);
    let text = site.read("index.md");
    for kept in [
        "- A and [[b]] are a pair\n",
        "  - a note\n",
        "2. [[c]]\n3. [[b]]\n",
    ] {
        assert!(text.contains(kept), "{text}");
    }
    assert!(!text.contains("listed") && !text.contains("gone"), "{text}");
}

#[test]
fn an_index_beside_the_pages_keeps_its_paths() {
    let site = Site::new(&[
        ("index.md", "[a](wiki/c/a.md) [[wiki/c/a]]\n"),
        ("wiki/c/a.md", ""),
        ("raw/x.txt", ""),
    ]);
    site.edit(rename("a", "z"));
    assert_eq!(site.read("index.md"), "[a](wiki/c/z.md) [[wiki/c/z]]\n");
}

#[test]
fn fields_that_are_not_yaml_stay_on_top() {
    for (marker, header) in [
        ("logseq/config.edn", "tags:: x\nalias:: chai\n"),
        ("logseq/config.edn", "-\nicon::\ndraft:: true\n"),
        ("x.txt", "+++\ntitle = 'Tea'\n+++\n"),
    ] {
        let site = Site::new(&[
            (marker, ""),
            ("pages/tea.md", &format!("{header}\nold\n")),
            ("pages/cup.md", ""),
        ]);
        assert_eq!(
            site.try_edit(update(json!({"slug": "tea", "tags": ["y"]})))
                .unwrap_err(),
            Code::UnsafeEdit
        );
        site.edit(update(json!({"slug": "tea", "content": "new"})));
        site.edit(link("tea", "cup", None));
        site.edit(add(json!({"title": "Pot"})));
        let text = site.read("pages/tea.md");
        assert!(
            text.starts_with(header)
                && text.contains("new")
                && text.contains("[[cup]]")
                && !text.contains("old"),
            "{text}"
        );
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_refused() {
    let site = Site::new(&[("a.md", "---\rtitle: A\r---\r# A\r"), ("b.md", "")]);
    assert_eq!(
        site.try_edit(link("a", "b", None)).unwrap_err(),
        Code::UnsafeEdit
    );
}

#[test]
fn taking_another_pages_title_and_removing_a_definition_are_warned_of() {
    let site = Site::new(&[("q.md", "# Tea\n"), ("r.md", "[the tea][t]\n\n[t]: q.md\n")]);
    let warnings = |edit| site.try_edit(edit).unwrap().warnings.concat();
    assert!(warnings(add(json!({"title": "Tea"}))).contains("q.md also goes by this name"));
    assert!(warnings(unlink("r", "q")).contains("r.md:3"));
}

#[cfg(unix)]
#[test]
fn undoing_a_rename_keeps_a_mode_that_was_set_since() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new(&[("a.md", "secret\n")]);
    site.edit(rename("a", "z"));
    fs::set_permissions(site.path("z.md"), fs::Permissions::from_mode(0o600)).unwrap();
    site.undo(None).unwrap();
    assert_eq!(
        site.path("a.md").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_file_that_is_not_text_is_never_edited() {
    let bytes = crate::utf32("\u{feff}# A\n\n[[b]]\n", u32::to_le_bytes);
    let site = Site::new(&[("b.md", "# B\n")]);
    site.write("a.md", &bytes);
    let retitled = site.try_edit(update(json!({"slug": "a", "title": "Mug"})));
    assert_eq!(retitled.err(), Some(Code::NodeNotFound));
    let path = "a.md".into();
    assert!(
        site.try_edit(Edit::WritePage {
            path,
            text: "New".into()
        })
        .is_err()
    );
    assert_eq!(site.warned(rename("b", "d")), ["a.md"]);
    assert_eq!(std::fs::read(site.path("a.md")).unwrap(), bytes);
    let cause = site.open().node("a").unwrap_err().to_string();
    assert!(
        cause.contains("a.md cannot be read") && cause.contains("UTF-32"),
        "{cause}"
    );
}

#[test]
fn a_link_that_a_stray_byte_garbles_is_named_by_a_rename() {
    let site = Site::new(&[("café.md", "# C\n")]);
    site.write(
        "n.md",
        [
            "Voir [[café]] — très bon, à côté.\nit".as_bytes(),
            b"\x92s\n",
        ]
        .concat(),
    );
    site.write(
        "latin.md",
        b"Voir [[caf\xe9]], tr\xe8s bon, \xe0 c\xf4t\xe9.\n",
    );
    assert_eq!(site.warned(rename("café", "bistro")), ["n.md"]);
}

#[test]
fn a_stray_byte_does_not_publish_a_page() {
    use pontoon_wiki_core::{Limits, Visibility};
    for mark in [
        "# Plan\n\nStatus: Confidential — do not share",
        "# Plan\n\nStatus：Confidential",
        "---\nstatus: “private”\n---",
    ] {
        let text = format!("{mark}\n\nLe café est très chaud à côté.\nit");
        let bytes = [text.as_bytes(), b"\x92s\n"].concat();
        let site = Site::new(&[]);
        site.write("p.md", &bytes);
        assert!(site.open().at_path("p.md").unwrap().is_private(), "{mark}");
        assert!(
            !Visibility::Drafts.shows_bytes(&bytes, &Limits::default()),
            "{mark}"
        );
    }
}
