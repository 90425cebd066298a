//! `pontoon wiki validate`, and the hook that runs it.

use super::*;

/// Frontmatter that lacks nothing, over lines 1 to 6.
const FULL: &str = "---\ntitle: T\ntype: t\ndescription: d\ntags: [t]\n---\n";

fn home_with(files: &[(&str, &str)]) -> Home {
    let home = Home::new();
    for (path, text) in files {
        home.write(
            &format!("tea/{path}"),
            if text.starts_with("---") {
                text.to_string()
            } else {
                format!("{FULL}{text}\n")
            },
        );
    }
    home
}

/// Asserts all the findings, as `level code path:line`, and the exit codes that follow from them.
async fn check(home: &Home, expected: &[&str]) -> Value {
    let has = |level: &str| expected.iter().any(|it| it.starts_with(level));
    let output = wiki(home, &["validate", "--json"]).await;
    let findings = output.json()["findings"].take();
    let brief = |it: &Value| {
        format!(
            "{} {} {}:{}",
            it["level"], it["code"], it["path"], it["line"]
        )
        .replace('"', "")
    };
    assert_eq!(
        findings
            .as_array()
            .unwrap()
            .iter()
            .map(brief)
            .collect::<Vec<_>>(),
        expected,
        "{findings:#}"
    );
    output.exits(has("error").into());
    wiki(home, &["validate", "--strict"])
        .await
        .exits((has("error") || has("warning")).into());
    findings
}

/// [`FULL`] with one more line, the sixth.
fn with_field(line: &str) -> String {
    FULL.replace("[t]\n", &format!("[t]\n{line}\n"))
}

#[tokio::test]
async fn faults_in_frontmatter_have_their_levels_and_lines() {
    for title in ["Tea: a history", "*Oolong*"] {
        let text = FULL.replace("title: T", &format!("title: {title}"));
        check(
            &home_with(&[("a.md", &text), ("b.md", "Fine.")]),
            &["error invalid-frontmatter a.md:2"],
        )
        .await;
    }
    for (field, expected) in [
        ("people:\n  - @kim", "error invalid-frontmatter a.md:7"),
        ("related: [[a]], [[a]]", "error invalid-frontmatter a.md:6"),
        ("type: other", "warning duplicate-key a.md:6"),
        ("sources: [raw/gone.pdf]", "warning missing-source a.md:6"),
    ] {
        check(&home_with(&[("a.md", &with_field(field))]), &[expected]).await;
    }
    let long = FULL.replace(": d\n", &format!(": {}\n", "茶".repeat(401)));
    check(
        &home_with(&[("a.md", &long), ("b.md", &long.replacen('茶', "", 1))]),
        &["note long-description a.md:4"],
    )
    .await;
    check(
        &home_with(&[("a.md", "---\ntitle: Open\n")]),
        &["error unclosed-frontmatter a.md:1"],
    )
    .await;

    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let home = home_with(&[
        ("summary.md", &FULL.replace("description", "summary")),
        ("a.md", ""),
        ("b.md", ""),
        ("c.md", ""),
        ("d.md", ""),
    ]);
    home.write("tea/windows.md", windows);
    check(&home, &[]).await;
    home.write("tea/bare.md", "");
    let findings = check(&home, &["warning missing-field bare.md:1"]).await;
    assert_eq!(
        findings[0]["message"],
        "the frontmatter has no title, no type, no description, no tags"
    );
}

#[tokio::test]
async fn what_is_no_link_or_a_good_link_gives_no_finding() {
    let text = "[[Tea#Brewing]] [[Tea#^b1]] ![[Tea]] [[Tea.md]] [[drinks/Tea|label]] [[../drinks/Tea]] [[#Here]]\n\n# Here\n\n\
        `[[ -d cups ]]` $$[[1, 2]]$$\n\n```\n[[fenced]]\n```\n\n    [[indented]]\n\n\
        [[Paper]](https://example.org/p) %% [[aside]] %% <!-- [[remark]] -->\n\n\
        [tea](../drinks/Tea.md#brewing) [g](../Green%20Tea.md) [[green tea]] [[kettle.v2]] [[pot]] [[Cr\u{e8}me]]\n\n\
        | a | b |\n|--|--|\n| [[Tea\\|a cup]] | hot |\n\n![[cup.png]] ![cup](../cup.png) [[raw/talk]] [talk](../raw/talk.md)";
    let related = with_field("related: [[Tea]]\nsee: [\"[[Tea]]\", ../drinks/Tea.md]");
    let mut files = vec![
        ("notes/a.md", text),
        ("notes/b.md", &related),
        ("drinks/Tea.md", "# Brewing\n\nHot. ^b1"),
    ];
    files.extend(
        [
            "Green Tea.md",
            "kettle.v2.md",
            "pot.md",
            "tea-pot.md",
            "Cre\u{300}me.md",
            "cup.png",
            "raw/talk.md",
        ]
        .map(|path| (path, "")),
    );
    check(&home_with(&files), &[]).await;
}

#[tokio::test]
async fn doubtful_links_have_their_levels_and_lines() {
    for (text, expected) in [
        ("[[Green Tea]]", "note loose-link a.md:7"),
        ("\n[src](../../sources/a.md)", "note outside-link a.md:8"),
        ("[[green\ntea]]", "warning split-link a.md:7"),
        ("[talk](raw/talk.md)", "warning missing-source a.md:7"),
    ] {
        check(
            &home_with(&[("a.md", text), ("green-tea.md", "")]),
            &[expected],
        )
        .await;
    }
    let home = home_with(&[
        ("a.md", "[[Assam]]\n[[Matcha]] [[Matcha]]"),
        ("b.md", "[[matcha]]"),
    ]);
    let findings = check(
        &home,
        &["note missing-page a.md:8", "note missing-page a.md:7"],
    )
    .await;
    assert_eq!(
        findings[0]["message"],
        "`Matcha` is a missing page; cited by 2 pages"
    );

    let home = home_with(&[
        ("en/tea.md", ""),
        ("ru/tea.md", ""),
        ("ru/near.md", "[[tea]] [[en/tea]]"),
    ]);
    check(&home, &["note duplicate-name en/tea.md:1"]).await;
    home.write("tea/far.md", format!("{FULL}[[tea]]"));
    check(
        &home,
        &[
            "error ambiguous-link far.md:7",
            "note duplicate-name en/tea.md:1",
        ],
    )
    .await;

    let home = home_with(&[("index.md", "[[a]]\n[[gone]]"), ("a.md", ""), ("b.md", "")]);
    check(
        &home,
        &[
            "warning not-in-index b.md:1",
            "warning dead-index-entry index.md:8",
        ],
    )
    .await;
}

#[tokio::test]
async fn a_missing_source_that_git_ignores_is_a_note() {
    let home = home_with(&[("a.md", &with_field("sources: [raw/big.pdf]"))]);
    home.write("tea/.gitignore", "*.pdf\n");
    git(&home, &["init", "-q"]).await.ok();
    check(&home, &["note missing-source a.md:6"]).await;
}

#[tokio::test]
async fn the_report_is_narrowed_and_says_when_it_could_not_be_made() {
    let home = home_with(&[("bad/a.md", "---\ntitle: Open\n"), ("good.md", "[[gone]]")]);
    let errors = wiki(&home, &["validate", "--level", "error"])
        .await
        .exits(1)
        .stdout;
    assert!(
        errors.starts_with("bad/a.md:1: error: ") && errors.lines().count() == 1,
        "{errors}"
    );
    wiki(&home, &["validate", "good.md"]).await.ok();
    wiki(&home, &["validate", "bad"]).await.exits(1);
    wiki(&home, &["validate", "absent"]).await.exits(2);
    home.run(&["wiki", "validate", "--wiki", "absent"])
        .await
        .exits(2);

    let home = tea();
    home.adapter("tea", "wiki", json!({"path": home.path("tea")}))
        .adapter("lost", "wiki", json!({"path": "absent"}));
    assert_has(
        &home.run(&["wiki", "validate"]).await.exits(2).stderr,
        "`lost` could not be opened",
    );
}

#[tokio::test]
async fn a_path_may_be_the_one_that_the_shell_knows() {
    let home = home_with(&[
        ("log.md", "[[gone]]"),
        ("wiki/a.md", "[[lost]]"),
        ("wiki/sub/a.md", "[[absent]]"),
    ]);
    home.write("sub/other.md", "");
    std::os::unix::fs::symlink(home.path("tea"), home.path("link")).unwrap();
    let (top, absolute) = (home.path("tea"), home.path("tea/wiki/sub/a.md"));
    let all = ["../log.md", "a.md", "sub/a.md"];
    for (folder, path, expected) in [
        ("", "tea/wiki/a.md", &all[1..2]),
        ("", "./tea/wiki/sub/", &all[2..]),
        ("", "tea/log.md", &all[..1]),
        ("", "link/wiki/a.md", &all[1..2]),
        ("", absolute.to_str().unwrap(), &all[2..]),
        ("", "tea", &all),
        // The folder of this name on disk is not in the wiki.
        ("", "sub", &all[2..]),
        ("tea/wiki/sub", "a.md", &all[2..]),
        ("tea/wiki/sub", "../a.md", &all[1..2]),
        ("tea/wiki/sub", ".", &all[2..]),
    ] {
        let mut command = home.command(pontoon());
        command
            .args(["wiki", "validate", path, "--json", "--wiki"])
            .arg(&top);
        let report = Output::of(command.current_dir(home.path(folder)))
            .await
            .ok()
            .json();
        let mut files = each(&report["findings"], "path");
        files.sort_unstable();
        files.dedup();
        assert_eq!(files, expected, "{path} in {folder}");
    }
    assert_has(
        &wiki(&home, &["validate", "sub/other.md"])
            .await
            .exits(2)
            .stderr,
        "other.md is not a page of the wiki",
    );
    let report = says(
        &mut home.mcp(&WIKI).await,
        "validate_wiki",
        json!({"path": absolute}),
    )
    .await;
    assert_eq!(
        report,
        "Errors: 0. Warnings: 0. Notes: 1.\nsub/a.md:7: note: `absent` is a missing page; cited by 1 page [missing-page]"
    );
}

#[tokio::test]
async fn the_hook_judges_what_is_staged() {
    let (good, bad) = (with_field("sources: [raw/big.pdf]"), "---\ntitle: Open\n");
    let home = home_with(&[("my docs/a.md", bad), ("elsewhere.md", bad)]);
    home.write("tea/.gitignore", "*.pdf\n");
    git(&home, &["init", "-q"]).await.ok();
    git(&home, &["config", "pontoon.wiki", "my docs"])
        .await
        .ok();
    git(
        &home,
        &[
            "config",
            "core.hooksPath",
            repo("examples").to_str().unwrap(),
        ],
    )
    .await
    .ok();
    let commit =
        async |more: &[&str]| git(&home, &[&["commit", "-qm", "Edit"], more].concat()).await;

    git(&home, &["add", "."]).await.ok();
    home.write("tea/my docs/a.md", &good);
    assert_has(&commit(&[]).await.exits(1).stderr, "a.md:1: error: ");

    git(&home, &["config", "pontoon.strict", "true"]).await.ok();
    git(&home, &["add", "."]).await.ok();
    home.write("tea/my docs/a.md", bad);
    commit(&[]).await.ok();
    commit(&["--all"]).await.exits(1);
    home.write("tea/my docs/a.md", "![[gone.png]]\n");
    assert_has(
        &commit(&["--all"]).await.exits(1).stderr,
        "a.md:1: warning: ",
    );
}
