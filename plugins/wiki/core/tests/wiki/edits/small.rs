//! `edit_page`: the bytes that each small edit changes.

use super::*;

const TASKS: &str =
    "# Plan\n\n## Tasks\n\n- [ ] one\n\n### Done\n\n- [x] old\n\n## Notes\n\nWords.\n";

/// The page's text after an edit made on a fixed day, or the refusal.
fn edited(text: &str, mut arguments: Value) -> Result<String, String> {
    let site = Site::new(&[("a.md", text)]);
    arguments["page"] = "a".into();
    let plan = site.open().plan(&edit_page(arguments), "2027-03-04");
    let after = plan.map_err(|error| error.message)?.changes.pop();
    Ok(after.map_or(text.into(), |it| {
        String::from_utf8(it.after.unwrap()).unwrap()
    }))
}

#[test]
fn each_edit_changes_what_it_names_in_any_line_ends() {
    let tasks = |old: &str, new: &str| TASKS.replacen(old, new, 1);
    for (before, arguments, after) in [
        (
            "x[^1]\n## T\n- a\n\n[^1]: n\n    m\n",
            json!({"section": "T", "append": "- b"}),
            "x[^1]\n## T\n- a\n- b\n\n[^1]: n\n    m\n".into(),
        ),
        (
            "x[^1]\n## T\na\n\n[^1]: n\n\n---\n## U\n",
            json!({"section": "T", "content": "b"}),
            "x[^1]\n## T\nb\n\n[^1]: n\n\n---\n## U\n".into(),
        ),
        (
            "## T\na[^1]\n\n[^1]: n\n",
            json!({"section": "T", "content": "b[^1]\n\n[^1]: m"}),
            "## T\nb[^1]\n\n[^1]: m\n".into(),
        ),
        (
            "## T\n\n- [ ] a\n\n%% kanban:settings\n```\n{}\n```\n%%",
            json!({"append": "- [ ] b"}),
            "## T\n\n- [ ] a\n- [ ] b\n\n%% kanban:settings\n```\n{}\n```\n%%".into(),
        ),
        (
            "## T\n\n> [!note]\n> ## In\n> x\n\n## U\n",
            json!({"section": "T", "append": "y"}),
            "## T\n\n> [!note]\n> ## In\n> x\n\ny\n\n## U\n".into(),
        ),
        (
            "- ## N\n  - n\n- other\n  - child\n",
            json!({"section": "N", "content": "- m", "append": "- o"}),
            "- ## N\n  - m\n  - o\n- other\n  - child\n".into(),
        ),
        (
            "De\u{301}ja\u{300}\u{a0}vu.\n",
            json!({"replace": {"old": "Déjà vu", "new": "New"}}),
            "New.\n".into(),
        ),
        (
            "---\nv:\n  a: 1 # why\n  b: 2\n---\n",
            json!({"set": {"v.a": 3, "v.c": "x"}, "unset": ["v.b"]}),
            "---\nv:\n  a: 3 # why\n  c: x\n---\n".into(),
        ),
        (
            TASKS,
            json!({"section": "tasks", "append": "- [ ] two"}),
            tasks("one\n", "one\n- [ ] two\n"),
        ),
        (
            TASKS,
            json!({"section": "## Tasks", "append": "### Later\n"}),
            tasks("old\n", "old\n\n### Later\n"),
        ),
        (
            TASKS,
            json!({"section": "Tasks > Done", "append": "Why."}),
            tasks("old\n", "old\n\nWhy.\n"),
        ),
        (
            TASKS,
            json!({"append": "More."}),
            format!("{TASKS}\nMore.\n"),
        ),
        (
            "| a |\n|---|\n| 1 |",
            json!({"append": "| 2 |"}),
            "| a |\n|---|\n| 1 |\n| 2 |\n".into(),
        ),
        (
            "## A\n\n- x\n\n---\n\n## B\n",
            json!({"section": "A", "append": "- y"}),
            "## A\n\n- x\n- y\n\n---\n\n## B\n".into(),
        ),
        (
            "## A\n- x\n## B\n",
            json!({"section": "A", "append": "- y"}),
            "## A\n- x\n- y\n## B\n".into(),
        ),
        (
            "\u{feff}# C\n# C++\n",
            json!({"section": "C++", "append": "x"}),
            "\u{feff}# C\n# C++\n\nx\n".into(),
        ),
        (
            TASKS,
            json!({"replace": {"old": "[ ] one\n\n###", "new": "[x] one\n\n###"}}),
            tasks("[ ]", "[x]"),
        ),
        (
            TASKS,
            json!({"section": "Done", "replace": {"old": "- [", "new": "* ["}}),
            tasks("- [x]", "* [x]"),
        ),
        (
            TASKS,
            json!({"section": "Notes", "content": "## Notes\n\nNew."}),
            tasks("Words.", "New."),
        ),
        (
            TASKS,
            json!({"section": "Tasks", "content": "None."}),
            "# Plan\n\n## Tasks\n\nNone.\n\n## Notes\n\nWords.\n".into(),
        ),
        (
            "## A\n## B\n",
            json!({"section": "A", "content": "x"}),
            "## A\n\nx\n\n## B\n".into(),
        ),
        (
            "---\na: 1\n---\n\nOld.\n",
            json!({"content": "New."}),
            "---\na: 1\n---\n\nNew.\n".into(),
        ),
        (
            "Text\n",
            json!({"set": {"due": "2027-01-02", "n": 2, "odd: key": "no"}}),
            "---\ndue: 2027-01-02\n\"n\": 2\n\"odd: key\": \"no\"\n---\nText\n".into(),
        ),
        (
            "---\nStatus: 'open' # why\n---\n",
            json!({"set": {"status": "done"}}),
            "---\nStatus: 'done' # why\n---\n".into(),
        ),
        (
            "---\nl:\n- a # first\n- b\n---\n",
            json!({"set": {"l": ["a", "c", 3]}}),
            "---\nl:\n- a # first\n- c\n- 3\n---\n".into(),
        ),
        (
            "---\nl: x\nm: 1\n---\n",
            json!({"set": {"l": {"k": ["a: b"]}}}),
            "---\nl: {k: [\"a: b\"]}\nm: 1\n---\n".into(),
        ),
        (
            "---\na: 1\n# on b\nb:\n  - x\nc: 3\n---\n",
            json!({"unset": ["a", "none"], "set": {"c": null}}),
            "---\n# on b\nb:\n  - x\n---\n".into(),
        ),
        (
            "---\ndraft: true\n---\n",
            json!({"set": {"draft": false}}),
            "---\ndraft: false\n---\n".into(),
        ),
        (
            "---\nsources: [a]\nsource_count: 1\n---\n",
            json!({"set": {"sources": ["a", "b"]}}),
            "---\nsources: [a, b]\nsource_count: 2\n---\n".into(),
        ),
    ] {
        for end in ["\n", "\r\n"] {
            let (before, after) = (before.replace('\n', end), after.replace('\n', end));
            assert_eq!(edited(&before, arguments.clone()), Ok(after), "{arguments}");
        }
    }
}

#[test]
fn the_date_of_a_change_keeps_its_name_and_its_form() {
    for (before, after) in [
        ("last_updated: 2020-01-02", "last_updated: 2027-03-04"),
        (
            "Date Modified: '2020/01/02 10:30'",
            "Date Modified: '2027/03/04 00:00'",
        ),
        (
            "lastmod: 2020-01-02T10:30:00+02:00",
            "lastmod: 2027-03-04T00:00:00+02:00",
        ),
        ("modified: 02.01.2020", "modified: \"04.03.2027\""),
        ("updated: 1577923200000", "updated: 1804118400000"),
        ("updated: \"{{date}}\"", "updated: \"{{date}}\""),
        ("updated: '25/04/2022'", "updated: '04/03/2027'"),
        ("updated: '04/05/2022'", "updated: '04/05/2022'"),
        (
            "modified: 'Monday, March 14th 2022, 3:04:05 pm'",
            "modified: 'Thursday, March 4th 2027, 12:00:00 am'",
        ),
        ("created: 2020-01-02", "created: 2020-01-02"),
    ] {
        let text = edited(&format!("---\n{before}\n---\n"), json!({"append": "x"}));
        assert_eq!(text, Ok(format!("---\n{after}\n---\n\nx\n")));
    }
    let set = edited(
        "---\nupdated: 2020-01-02\n---\n",
        json!({"set": {"updated": "2021-01-01"}}),
    );
    assert_eq!(set.unwrap(), "---\nupdated: 2021-01-01\n---\n");
}

#[test]
fn an_edit_that_is_unclear_or_would_do_harm_says_why() {
    for (text, arguments, why) in [
        (
            TASKS,
            json!({"replace": {"old": "- [", "new": ""}}),
            "more than once, on lines 5, 9",
        ),
        (
            "aaa",
            json!({"replace": {"old": "aa", "new": ""}}),
            "more than once",
        ),
        (
            TASKS,
            json!({"replace": {"old": "two", "new": ""}}),
            "is not in",
        ),
        (
            TASKS,
            json!({"section": "Task", "append": "x"}),
            "It has: Plan; Tasks; Done; Notes",
        ),
        (
            "# A\n## T\n# B\n## T\n",
            json!({"section": "T", "append": "x"}),
            "`A > T` (line 2), `B > T` (line 4)",
        ),
        (
            TASKS,
            json!({"section": "Done", "append": "```"}),
            "swallow the headings",
        ),
        ("```\ncode\n", json!({"append": "x"}), "never closes"),
        (
            "---\na: 1\n---\n",
            json!({"replace": {"old": "1", "new": "[1"}}),
            "damage the frontmatter",
        ),
        ("---\na: [\n---\n", json!({"set": {"b": 1}}), "mend that"),
        (
            "x",
            json!({"content": "---\na: 1\n---\nx"}),
            "fields in `set`",
        ),
        (
            "---\nstatus: confidential\n---\n",
            json!({"set": {"status": "done"}}),
            "`unset` first",
        ),
        (
            "---\ndraft: true\n---\n",
            json!({"replace": {"old": "true", "new": "false"}}),
            "lose the mark",
        ),
        (
            "Status: Confidential\n",
            json!({"content": "x"}),
            "lose the mark",
        ),
        (
            "x",
            json!({"append": "y", "if_hash": "xxh3:0"}),
            "has changed",
        ),
        (
            "## C++\nx",
            json!({"section": "C#", "append": "y"}),
            "has no section",
        ),
        (
            "## 1.1\nx",
            json!({"section": "11", "append": "y"}),
            "has no section",
        ),
        (
            "> ## In\n> x\n\nMine.\n",
            json!({"section": "In", "content": "y"}),
            "inside a quotation",
        ),
        (
            "x[^1]\n## T\n[^1]: n\n\nMore.\n",
            json!({"section": "T", "content": "y"}),
            "definition of [^1]",
        ),
        ("x", json!({}), "give `append`"),
    ] {
        let refusal = edited(text, arguments.clone()).unwrap_err();
        assert!(refusal.contains(why), "{arguments}: {refusal}");
    }
}

#[test]
fn a_page_is_made_only_at_a_path() {
    let site = Site::new(&[
        ("Daily/old.md", "x"),
        ("index.md", "# Index\n"),
        ("log.md", "# Log\n"),
    ]);
    let done = site.edit(edit_page(
        json!({"page": "daily/new", "section": "Tasks", "append": "- [ ] a", "set": {"mood": 3}}),
    ));
    assert_eq!(done, json!({"path": "Daily/new.md", "created": true}));
    assert_eq!(
        site.read("Daily/new.md"),
        "---\nmood: 3\n---\n## Tasks\n\n- [ ] a\n"
    );
    assert!(site.read("index.md").contains("[[new]]"));
    site.edit(edit_page(json!({"page": "log", "append": "Made."})));
    assert_eq!(site.read("log.md"), "# Log\n\nMade.\n");
    for (page, code) in [
        ("odl", Code::NodeNotFound),
        ("TCP/IP", Code::NodeNotFound),
        ("notes/old.md", Code::NodeNotFound),
        ("../out.md", Code::InvalidSlug),
        ("/tmp/out.md", Code::InvalidSlug),
        (".git/x.md", Code::InvalidSlug),
        ("raw/x.md", Code::InvalidSlug),
    ] {
        let outcome = site.try_edit(edit_page(json!({"page": page, "append": "x"})));
        assert_eq!(outcome.unwrap_err(), code, "{page}");
    }
}

#[test]
fn logseq_fields_are_properties() {
    let site = Site::new(&[
        ("logseq/config.edn", ""),
        ("pages/a.md", "status:: open\nold:: 1\n\n- text\n"),
        ("pages/b.md", "- text\n"),
    ]);
    for page in ["a", "b"] {
        let set = json!({"status": "done", "tags": ["x", "y"]});
        site.edit(edit_page(
            json!({"page": page, "set": set, "unset": ["old"], "append": "- more"}),
        ));
        assert_eq!(
            site.read(&format!("pages/{page}.md")),
            "status:: done\ntags:: x, y\n\n- text\n- more\n"
        );
    }
}

#[test]
fn an_edit_warns_of_what_it_exposes_or_breaks() {
    let site = Site::new(&[
        ("a.md", "---\nstatus: private\ndraft: true\n---\n## Old\n"),
        ("b.md", "[[a#Old]]"),
    ]);
    let edit = json!({"page": "a", "unset": ["status"], "replace": {"old": "Old", "new": "New"}});
    assert_eq!(
        site.try_edit(edit_page(edit)).unwrap().warnings,
        [
            "a.md is no longer private, so models may read it",
            "b.md:1: it links to a heading that is now gone"
        ]
    );
}
