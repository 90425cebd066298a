//! What is learnt of a wiki's style, and how edits and validation keep to it.

use pontoon_wiki_core::edit::Edit;
use pontoon_wiki_core::{Options, Rules, Wiki};
use serde_json::{Value, json};

use crate::Site;

fn vault() -> Site {
    let site = Site::new(&[
        (".obsidian/app.json", "{}"),
        ("Daily/2026/01.md", "A day.\n"),
        ("Inbox.md", "Loose.\n"),
    ]);
    for number in 0..6 {
        let fields =
            "summary: How.\ntags: [knots]\nlevel: 1\nlast_updated: 2020/01/02\nsource_count: 0";
        site.write(
            &format!("techniques/t{number}.md"),
            format!("---\ntitle: \"T{number}\"\ntype: Technique\n{fields}\n---\n"),
        );
        site.write(
            &format!("Reading/r{number}.md"),
            "---\ntype: source-summary\n---\n",
        );
    }
    site
}

/// The path and the text of the page that an edit makes or changes.
fn planned(wiki: &Wiki, mut arguments: Value, operation: &str) -> (String, String) {
    arguments["operation"] = operation.into();
    let edit: Edit = serde_json::from_value(arguments).unwrap();
    let change = wiki
        .plan(&edit, "2027-03-04")
        .unwrap()
        .changes
        .pop()
        .unwrap();
    (
        change.path,
        String::from_utf8(change.after.unwrap()).unwrap(),
    )
}

fn findings(wiki: &Wiki, rules: &Rules) -> Vec<String> {
    let all = wiki.validate(rules).into_iter();
    all.map(|it| format!("{}:{} {}: {}", it.path, it.line, it.code, it.message))
        .collect()
}

#[test]
fn a_new_page_goes_where_its_type_lives_and_looks_like_its_neighbours() {
    let site = vault();
    let wiki = site.open();
    for (kind, path) in [
        ("technique", "techniques/x.md"),
        ("daily", "Daily/x.md"),
        ("source", "Reading/x.md"),
        ("tool", "tool/x.md"),
    ] {
        assert_eq!(
            planned(&wiki, json!({"title": "X", "type": kind}), "add_node").0,
            path
        );
    }
    let node = json!({"title": "X", "type": "techniques", "content": "A *bend* for [[t1|rope]]. More.", "tags": ["a"], "sources": ["s"], "fields": {"level": 2}});
    assert_eq!(
        planned(&wiki, node, "add_node")
            .1
            .split("\n---")
            .next()
            .unwrap(),
        "---\ntitle: \"X\"\ntype: Technique\nsummary: A bend for rope.\ntags: [a]\nlevel: 2\nlast_updated: \"2027/03/04\"\nsource_count: 1\nrelated:\n  - t1\nsources:\n  - s"
    );
    let (_, updated) = planned(
        &wiki,
        json!({"slug": "t1", "sources": ["s"]}),
        "update_node",
    );
    assert!(
        updated.contains("2027/03/04\"\nsource_count: 1\n") && !updated.contains("\nupdated"),
        "{updated}"
    );
}

#[test]
fn settings_take_the_place_of_what_is_learnt() {
    let (site, mut options) = (vault(), Options::default());
    options
        .style
        .folders
        .insert("technique".into(), "how/".into());
    options.style.created = Some("born".into());
    options.style.updated = Some(String::new());
    options.style.required = Some(vec!["type".into()]);
    options.style.language = Some("de".into());
    let wiki = Wiki::open(site.path(""), options).unwrap();
    let (path, text) = planned(
        &wiki,
        json!({"title": "X", "type": "technique"}),
        "add_node",
    );
    assert_eq!(
        (path.as_str(), text.as_str()),
        (
            "how/x.md",
            "---\ntitle: \"X\"\ntype: Technique\nborn: 2027-03-04\n---\n\n# X\n"
        )
    );
    assert_eq!(findings(&wiki, &Rules::default()).len(), 2);
    let (_, linked) = planned(&wiki, json!({"source": "t1", "target": "t2"}), "add_edge");
    assert!(
        linked.contains("## Siehe auch") && linked.contains("2020/01/02"),
        "{linked}"
    );
}

#[test]
fn only_a_field_that_pages_like_it_have_is_missed() {
    let site = vault();
    site.write("techniques/odd.md", "---\ntitle: Odd\ntype: technique\ndescription: How.\nupdated: 2020-01-01\nsource_count: 0\n---\n#knots\n");
    for loose in ["Ideas.md", "Shopping.md", "Someday.md"] {
        site.write(loose, "No fields.\n");
    }
    let (wiki, mut rules) = (site.open(), Rules::default());
    assert_eq!(
        findings(&wiki, &rules),
        ["techniques/odd.md:1 missing-field: the frontmatter has no level"]
    );
    rules.muted.push("missing-field".into());
    assert_eq!(findings(&wiki, &rules), [""; 0]);
}

#[test]
fn a_heading_is_added_in_the_language_of_its_page() {
    let german = "Die Fähre wartet auf das Stauwasser, und sie fährt nicht, wenn der Nebel über dem Fluss liegt.";
    let english =
        "The ferry waits for slack water, and it does not sail when there is fog on the river.";
    let site = Site::new(&[
        ("de.md", german),
        ("en.md", english),
        ("zh.md", "渡轮等待平潮 ferry。"),
        ("ja.md", "フェリーは潮を待つ。"),
        ("own.md", "---\nlang: fr-CA\n---\nx"),
        ("to.md", ""),
    ]);
    let wiki = site.open();
    for (page, heading) in [
        ("de", "Siehe auch"),
        ("en", "Related"),
        ("zh", "相关"),
        ("ja", "関連"),
        ("own", "Voir aussi"),
    ] {
        let (_, text) = planned(&wiki, json!({"source": page, "target": "to"}), "add_edge");
        assert!(
            text.ends_with(&format!("## {heading}\n\n- [[to]]\n")),
            "{text}"
        );
    }
}

#[test]
fn broken_embeds_and_heading_links_are_found() {
    let sound = "![[pot.png]] [[b#Hot water]] [x](b.md#hot-water) [[b#Brewing#Hot water]] [[b#^tip]] [x](b.md#own) [[#Top]] [x](#top)\n\
                 ![x](.assets/h.png) `![[no.png]]` <!-- [[b#No]] [[#No]] --> [x](b.md#%E8%8C%B6)";
    let site = Site::new(&[
        (
            "a.md",
            &format!(
                "# Top\n{sound}\n![[gone.png]]\n![[Gone]]\n[x](gone.pdf)\n[[b#Cold|c]]\n[x](b.md#^no)\n[[#Bottom]] %% c %%\n[x](#bottom)\n"
            ),
        ),
        (
            "b.md",
            "# Brewing\n## Hot water!\nBoil. ^tip\n## 茶\n<a id=\"own\"></a>\n",
        ),
        ("pot.png", ""),
        (".assets/h.png", ""),
    ]);
    assert_eq!(
        findings(&site.open(), &Rules::default()),
        [
            "a.md:4 broken-embed: the embedded file `gone.png` is missing",
            "a.md:5 broken-embed: the embedded file `Gone` is missing",
            "a.md:6 missing-file: the linked file `gone.pdf` is missing",
            "a.md:7 broken-heading-link: b.md has no heading `Cold`",
            "a.md:8 broken-heading-link: b.md has no block `^no`",
            "a.md:9 broken-heading-link: a.md has no heading `Bottom`",
            "a.md:10 broken-heading-link: a.md has no heading `bottom`",
        ]
    );
}

#[test]
fn templates_and_stray_pages_teach_nothing() {
    let site = Site::new(&[
        ("Meetings/m.md", "---\ntype: meeting\n---\n"),
        ("Reference/git.md", "x"),
    ]);
    for number in 0..6 {
        site.write(
            &format!("Templates/t{number}.md"),
            "---\ntype: meeting\ncreated: '{{date}}'\n---\n",
        );
        site.write(&format!("People/p{number}.md"), "---\ntype: Person\n---\n");
        site.write(&format!("Daily/2026/d{number}.md"), "---\nmood: 1\n---\n");
    }
    let wiki = site.open();
    for (kind, path) in [("meeting", "Meetings/x.md"), ("source", "Sources/x.md")] {
        assert_eq!(
            planned(&wiki, json!({"title": "X", "type": kind}), "add_node").0,
            path
        );
    }
    assert_eq!(wiki.style().required("daily"), ["mood"]);
    let (_, text) = planned(
        &wiki,
        json!({"page": "People/Zed.md", "append": "Hi."}),
        "edit_page",
    );
    assert_eq!(text, "---\ntype: Person\n---\nHi.\n");
    assert_eq!(findings(&wiki, &Rules::default()), [""; 0]);
}
