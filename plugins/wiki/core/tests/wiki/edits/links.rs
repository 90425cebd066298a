//! Renames, moves and deletions, against every form of link.

use super::*;

/// A page with `text`, after `drinks/Tea.md` has been through `edit`.
fn after(edit: Edit, text: &str) -> String {
    let site = Site::new(&[("drinks/Tea.md", "# Tea\n"), ("notes/page.md", text)]);
    site.edit(edit);
    site.read("notes/page.md")
}

#[test]
fn only_the_name_changes_in_every_form_of_link() {
    for text in [
        "[[Tea]] [[Tea#Brewing]] [[Tea#^b1|a cup]] ![[Tea]] [[Tea.md]] [[drinks/Tea]] [[../drinks/Tea|x]]",
        "| [[Tea\\|a cup]] | hot |\n\n[[Tea|outside]]",
        "[t](../drinks/Tea.md#brewing) [t](<../drinks/Tea.md> \"tip\") [t](/drinks/Tea.md)\n\n[r]: ../drinks/Tea.md\n",
        "<details>\n[t](../drinks/Tea.md) [t](<../drinks/Tea.md>)\n</details>\n\n> <a\n> href=\"../drinks/Tea.md\">t</a>",
        "%% [[Tea]] %% <!-- [[Tea]] -->",
        "~~~\n```\n~~~\n[[Tea]] `$$` and `$&` and `a$`",
        "---\n# a comment\nrelated: [\"[[Tea]]\", ../drinks/Tea.md] # why\nsee: [[Tea]]\nsuperseded_by: Tea\nn: 1.10\n---\n",
        "---\nrelated:\n  - {slug: Tea, relation: is_a, extra: true}\n  - 'Tea'\n---\n",
        "---\ntitle: Bad: yaml\nrelated: [[Tea]], [[Other]]\n---\n",
        "\u{feff}---\r\nrelated: Tea\r\n---\r\n[[Tea]]\r\n",
    ] {
        assert_eq!(
            after(rename("tea", "Chai"), text),
            text.replace("Tea", "Chai")
        );
    }
}

#[test]
fn what_is_not_a_link_is_never_rewritten() {
    let text = "````\n```\n[[Tea]]\n```\n````\n\n> ```\n> [[Tea]]\n> ```\n\nx\n\n    [[Tea]]\n\n``[[Tea]]`` $$[[Tea]]$$ [[Tea]](https://example.org/Tea)\n";
    assert_eq!(after(rename("tea", "Chai"), text), text);
    assert_eq!(after(delete("tea", Dangling::Remove), text), text);
}

#[test]
fn a_new_name_is_escaped_as_its_place_needs() {
    let text = "---\nrelated: [Tea, '[[Tea]]']\n---\n[t](../drinks/Tea.md) [[Tea]]";
    let expected = "---\nrelated: [\"Al's, (hot)\", '[[Al''s, (hot)]]']\n---\n[t](../drinks/Al's,%20%28hot%29.md) [[Al's, (hot)]]";
    assert_eq!(after(rename("tea", "Al's, (hot)"), text), expected);

    let site = Site::new(&[
        ("Green Tea.md", "[[Green Tea#Self]]"),
        ("a.md", "[g](Green%20Tea.md) [[green-tea]]"),
    ]);
    site.edit(rename("green tea", "Sen cha"));
    assert_eq!(
        (site.read("a.md"), site.read("Sen cha.md")),
        (
            "[g](Sen%20cha.md) [[Sen cha]]".into(),
            "[[Sen cha#Self]]".into()
        )
    );
}

#[test]
fn a_moved_page_keeps_its_own_relative_links() {
    let tea = "[m](../milk.md) ![p](pot.png) [s](../../sources/a.md) [[milk]] [[../milk]]";
    let site = Site::new(&[
        ("drinks/tea.md", tea),
        ("drinks/pot.png", ""),
        ("milk.md", "[t](drinks/tea.md) [t](./drinks/tea.md) [[tea]]"),
    ]);
    site.edit(relocate("tea", "hot/leaf"));
    let expected = "[m](../../milk.md) ![p](../../drinks/pot.png) [s](../../../sources/a.md) [[milk]] [[../../milk]]";
    assert_eq!(site.read("hot/leaf/tea.md"), expected);
    assert_eq!(
        site.read("milk.md"),
        "[t](hot/leaf/tea.md) [t](./hot/leaf/tea.md) [[tea]]"
    );
}

#[test]
fn links_to_a_namesake_are_untouched_and_none_is_captured() {
    let site = Site::new(&[
        ("en/tea.md", ""),
        ("ru/tea.md", ""),
        ("en/a.md", "[[tea]] [[ru/tea]]"),
        ("ru/a.md", "[[tea]] [[en/tea]]"),
    ]);
    assert_eq!(
        site.try_edit(rename("tea", "chai")).unwrap_err(),
        Code::AmbiguousSlug
    );
    site.edit(rename("en/tea", "chai"));
    assert_eq!(
        (site.read("en/a.md"), site.read("ru/a.md")),
        ("[[chai]] [[ru/tea]]".into(), "[[tea]] [[en/chai]]".into())
    );

    let site = Site::new(&[
        ("milk.md", "# Chai\n"),
        ("tea.md", ""),
        ("a.md", "[[Chai]] [[tea]]"),
    ]);
    site.edit(rename("tea", "Chai"));
    assert_eq!(site.read("a.md"), "[[milk]] [[Chai]]");
}

#[test]
fn links_that_went_by_the_title_survive_a_new_one() {
    let site = Site::new(&[
        ("t1.md", "---\ntitle: Green Tea\n---\n# Green Tea\n"),
        ("a.md", "[[Green Tea|it]]"),
    ]);
    site.edit(update(json!({"slug": "t1", "title": "Sencha"})));
    assert_eq!(site.read("a.md"), "[[t1|it]]");
    assert!(site.read("t1.md").ends_with("# Sencha\n"));
}

#[test]
fn deleting_keeps_labels_and_leaves_no_stray_marks() {
    let text = "---\nrelated: [Tea, milk]\n---\nA [[Tea|cup]], ![[Tea]], [b](../drinks/Tea.md).\n- [[Tea]]\n";
    let with = |body: &str| format!("---\nrelated: [milk]\n---\n{body}");
    assert_eq!(
        after(delete("tea", Dangling::Strikethrough), text),
        with("A ~~cup~~, ~~Tea~~, ~~b~~.\n- ~~Tea~~\n")
    );
    assert_eq!(
        after(delete("tea", Dangling::PlainText), text),
        with("A cup, Tea, b.\n- Tea\n")
    );
    assert_eq!(
        after(delete("tea", Dangling::Remove), text),
        with("A cup, , b.\n")
    );
}

#[test]
fn encodings_stray_bytes_and_modes_survive() {
    let site = Site::new(&[("tea.md", "")]);
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let forms = |name: &str| {
        let link = format!(" [[{name}]]\r\n");
        let stray = ["茶は熱いうちに飲む。".as_bytes(), b"\xff", link.as_bytes()].concat();
        [
            utf16(&format!("\u{feff}茶{link}")),
            [b"Cr\xe8me br\xfbl\xe9e au caf\xe9", link.as_bytes()].concat(),
            stray,
        ]
    };
    forms("tea")
        .iter()
        .enumerate()
        .for_each(|(at, bytes)| site.write(&format!("{at}.md"), bytes));
    #[cfg(unix)]
    use std::os::unix::fs::PermissionsExt;
    #[cfg(unix)]
    ["0.md", "tea.md"].iter().for_each(|path| {
        fs::set_permissions(site.path(path), fs::Permissions::from_mode(0o600)).unwrap()
    });

    assert_eq!(
        site.try_edit(rename("tea", "茶")).unwrap_err(),
        Code::UnsafeEdit
    );
    site.edit(rename("tea", "chai"));
    for (at, bytes) in forms("chai").iter().enumerate() {
        assert_eq!(fs::read(site.path(&format!("{at}.md"))).unwrap(), *bytes);
    }
    #[cfg(unix)]
    for path in ["0.md", "chai.md"] {
        assert_eq!(
            site.path(path).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn links_between_prices_are_rewritten() {
    for text in [
        "Cake ($5), [[Tea]] ($3), [[Tea]] ($4), [[Tea]] ($.50).",
        "Cake is **$5** and [[Tea]] is **$3**.",
        "From $3 for [[Tea]] up to $4-$5.",
        "US$5/[[Tea]]/US$3",
        "Cake (5$), [[Tea]] (3$).",
        "Cake for $5, or [[Tea]] for 3$.",
        "Cake for $5+tax or [[Tea]] for 3$.",
        "蛋糕$5，[[Tea]]，3$",
        "Cake ($5), [a pot ($3)](../drinks/Tea.md).",
        "Cake ($5), <a href=\"../drinks/Tea.md\">a pot</a> ($3).",
        "$HOME/[[Tea]]/$PATH",
        "Cheap ($), [[Tea]] ($$), [[Tea]] ($$$).",
        "| Cake | $$ |\n| [[Tea]] | $$ |",
        "|Cake|$5|\n|[[Tea]]|$3|",
        "So $x^2$ costs ($5), [[Tea]] ($3) and $y$.",
    ] {
        assert_eq!(
            after(rename("tea", "Chai"), text),
            text.replace("Tea", "Chai")
        );
    }
}

#[test]
fn html_links_follow_a_rename_a_move_and_a_deletion() {
    let text = "<p>\n<a class=x href=\"../drinks/Tea.md#hot\">a cup</a>\n</p>\n\n<embed src='/drinks/Tea.md'> <!-- <a href=../drinks/Tea.md> -->";
    assert_eq!(
        after(rename("tea", "Al's & Co"), text),
        text.replace("Tea", "Al%27s%20%26%20Co")
    );
    assert_eq!(
        after(relocate("tea", "old"), text),
        text.replace("drinks", "old")
    );
    assert_eq!(
        after(delete("tea", Dangling::Strikethrough), text),
        "<p>\n<del>a cup</del>\n</p>\n\n<embed > <!-- <a href=../drinks/Tea.md> -->"
    );

    let site = Site::new(&[
        ("a/tea.md", "<img src=\"my pot.png\" width=9>"),
        ("a/my pot.png", ""),
    ]);
    site.edit(relocate("tea", "b"));
    assert_eq!(
        site.read("b/tea.md"),
        "<img src=\"../a/my pot.png\" width=9>"
    );
}

#[test]
fn a_namesake_takes_the_links_of_a_deleted_page() {
    for (other, its_text, text, expected) in [
        (
            "ru/a/tea.md",
            "",
            "[[tea|чай]] ![[Tea#x]] [t](tea.md)",
            None,
        ),
        ("ru/a/tea.md", "", "---\nrelated: [tea]\n---\n", None),
        ("chai.md", "---\naliases: [tea]\n---\n", "[[tea]]", None),
        (
            "ru/a/tea.md",
            "",
            "[[tea]] [[en/tea]] [t](../en/tea.md)",
            Some("[[tea]] ~~Green~~ ~~t~~"),
        ),
        (
            "ru/a/tea.md",
            "",
            "---\nrelated: [en/tea, tea]\n---\n",
            Some("---\nrelated: [tea]\n---\n"),
        ),
    ] {
        let site = Site::new(&[
            ("en/tea.md", "# Green\n"),
            (other, its_text),
            ("x/page.md", text),
        ]);
        assert_eq!(
            site.warned(delete("en/tea", Dangling::Strikethrough)),
            ["x/page.md"]
        );
        assert_eq!(site.read("x/page.md"), expected.unwrap_or(text));
    }

    // Neither a path beside the page nor a looser spelling names the other page.
    let site = Site::new(&[
        ("en/C++.md", ""),
        ("ru/C.md", ""),
        ("en/tea.md", ""),
        ("ru/tea.md", ""),
        ("en/a.md", "[[C++]] [t](tea.md)"),
    ]);
    site.edit(delete("C++", Dangling::PlainText));
    site.edit(delete("en/tea", Dangling::PlainText));
    assert_eq!(site.read("en/a.md"), "C++ t");
}

#[test]
fn the_index_keeps_the_only_entry_of_a_namesake() {
    for (index, expected) in [
        ("- [[tea]]\n", "- [[tea]]\n"),
        ("- [[tea]]\n- [[ru/tea]]\n", "- [[ru/tea]]\n"),
    ] {
        let site = Site::new(&[("en/tea.md", ""), ("ru/tea.md", ""), ("index.md", index)]);
        site.edit(delete("en/tea", Dangling::Remove));
        assert_eq!(site.read("index.md"), expected);
    }
}

#[test]
fn deleting_a_draft_writes_its_title_nowhere() {
    for (dangling, expected) in [
        (Dangling::Strikethrough, "~~p7~~ ~~it~~ ~~p7.md~~"),
        (Dangling::PlainText, "p7 it p7.md"),
        (Dangling::Remove, " it "),
    ] {
        let site = Site::new(&[
            ("p7.md", "---\ndraft: true\n---\n# Layoffs\n"),
            ("a.md", "[[p7]] [[p7|it]] [](p7.md)"),
        ]);
        site.edit(delete("p7", dangling));
        assert_eq!(site.read("a.md"), expected);
    }
}
