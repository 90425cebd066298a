//! Which notes are left out, and that each is counted.

use std::process::Command;

use pontoon_wiki_core::Omission::{self, *};
use pontoon_wiki_core::Wiki;

use crate::{Site, paths};

fn site_of(files: &[&str]) -> Site {
    Site::new(&files.iter().map(|path| (*path, "")).collect::<Vec<_>>())
}

fn omissions(wiki: &Wiki) -> Vec<(Omission, usize)> {
    wiki.omissions().unwrap().into_iter().collect()
}

#[test]
fn a_note_is_served_or_counted() {
    type Row<'a> = (&'a [&'a str], &'a [&'a str], &'a [(Omission, usize)]);
    let rows: &[Row] = &[
        (
            &[".obsidian/app.json", "build/a.md", "x/dist/b.md"],
            &["build/a.md", "x/dist/b.md"],
            &[],
        ),
        (
            &[
                "a.md",
                "craft/b.md",
                "journals/c.md",
                "pages/d.md",
                "logseq/bak/pages/d.md",
            ],
            &["a.md", "craft/b.md", "journals/c.md", "pages/d.md"],
            &[(OutsideLayout, 1)],
        ),
        (
            &[
                "logseq/config.edn",
                "a.md",
                "craft/b.md",
                "craft/b.png",
                "pages/build/d.md",
            ],
            &["pages/build/d.md"],
            &[(OutsideLayout, 2)],
        ),
        (
            &[
                ".a.md",
                ".trash/x/b.md",
                "._c.md",
                ".git/d.md",
                "node_modules/e/f.markdown",
            ],
            &[],
            &[(Hidden, 2), (Dependency, 1)],
        ),
        (
            &[
                "a.md",
                "raw/b.md",
                "raw/c.pdf",
                "templates/d.md",
                "x/templates/e.md",
            ],
            &["a.md"],
            &[(Excluded, 2), (RawSource, 1)],
        ),
        (
            &[
                "index.md",
                "README.md",
                "notes/a.md",
                "raw/b.md",
                "wiki/c.md",
                "wiki/raw/d.md",
            ],
            &["../index.md", "c.md"],
            &[(RawSource, 2), (OutsideLayout, 2)],
        ),
        (
            &["quartz.config.ts", "index.md", "docs/a.md", "content/b.md"],
            &["b.md"],
            &[(OutsideLayout, 2)],
        ),
    ];
    for (files, pages, counts) in rows {
        let site = site_of(files);
        let wiki = site.open_with(|it| it.exclude = vec!["templates".into()]);
        assert_eq!(
            (&paths(&wiki)[..], &omissions(&wiki)[..]),
            (*pages, *counts)
        );
    }
}

#[cfg(unix)]
#[test]
fn what_cannot_be_read_is_counted_once() {
    let site = site_of(&["wiki/index.md", "raw/a.txt"]);
    site.write("wiki/large.md", "x".repeat(200));
    site.write("wiki/picture.md", b"\x89PNG\0\0\xff\x01\x02");
    for link in ["log.md", "wiki/build", "wiki/link.md"] {
        std::os::unix::fs::symlink("index.md", site.path(link)).unwrap();
    }
    let wiki = site.open_with(|options| options.limits.page_bytes = 100);
    assert_eq!(
        omissions(&wiki),
        [(TooLarge, 1), (Symlink, 3), (Unreadable, 1)]
    );
}

#[test]
fn a_build_folder_is_left_out_just_where_git_ignores_it() {
    const NOTE: &str = "notes/x/build/a.md";
    let rows: &[(&[(&str, &str)], bool)] = &[
        (&[], false),
        (&[("notes/.gitignore", "dist/\n# build\n*.o\n")], false),
        (&[("notes/.gitignore", "/build\n")], false),
        (&[("notes/.gitignore", "build/\n")], true),
        (&[("notes/.gitignore", "\u{feff}build\r\n")], true),
        (&[("notes/.gitignore", "x/build/*\n")], true),
        (&[("notes/.gitignore", "x/\n!build/\n")], true),
        (&[("notes/x/.gitignore", "/build  \n")], true),
        (&[("notes/x/build/.gitignore", "*\n")], true),
        (&[(".gitignore", "**/b[u]ild/\n")], true),
        (&[(".git/info/exclude", "build\n")], true),
        (
            &[(".gitignore", "build\n"), ("notes/.gitignore", "!build\n")],
            false,
        ),
    ];
    for (rules, is_ignored) in rows {
        let site = site_of(&[NOTE]);
        let git = |args: &[&str]| {
            let mut git = Command::new("git");
            git.args(["-c", "core.excludesFile="]).args(args);
            git.current_dir(site.path("")).status().unwrap().success()
        };
        assert!(git(&["init", "-q"]));
        // The user's own rules, which count too, must not decide a row.
        site.write(".git/info/exclude", "!build\n");
        rules.iter().for_each(|(path, text)| site.write(path, text));
        assert_eq!(git(&["check-ignore", "-q", NOTE]), *is_ignored, "{rules:?}");

        let wiki = Wiki::open(site.path("notes"), Default::default()).unwrap();
        let expected = Vec::from_iter(is_ignored.then_some((BuildOutput, 1)));
        assert_eq!(omissions(&wiki), expected, "{rules:?}");
        assert_eq!(paths(&wiki).is_empty(), *is_ignored, "{rules:?}");
    }
}

#[test]
fn only_its_own_rules_count_for_a_wiki_that_no_repository_tracks() {
    for outer in [".git/HEAD", "README"] {
        let site = site_of(&[outer, "notes/build/a.md", "notes/dist/b.md"]);
        site.write(".gitignore", "*\n");
        site.write("notes/.gitignore", "dist\n");
        let wiki = Wiki::open(site.path("notes"), Default::default()).unwrap();
        assert_eq!(paths(&wiki), ["build/a.md"]);
    }
}

#[test]
fn a_vaults_exclusions_hold_or_nothing_is_served() {
    let rows = [
        (r#"{"userIgnoreFilters": null}"#, Some(2)),
        (
            r#"{"userIgnoreFilters": ["Old/"], "tabSize": NaN,}"#,
            Some(1),
        ),
        ("// mine\n{\"userIgnoreFilters\" :\n[\"Old/\"]}", Some(1)),
        (r#"{"userIgnoreFilters": ["/^(?!New\\/)/"]}"#, Some(1)),
        (
            r#"{"userIgnoreFilters": ["Old/"] ======= "userIgnoreFilters": ["New/"]}"#,
            Some(0),
        ),
        (r#"{"userIgnoreFilters": ["Old/",]}"#, None),
        (r#"{"userIgnoreFilters": ["Ol"#, None),
    ];
    for (settings, pages) in rows {
        let site = site_of(&["Old/a.md", "New/b.md"]);
        site.write(".obsidian/app.json", settings);
        match Wiki::open(site.path(""), Default::default()) {
            Ok(wiki) => assert_eq!(Some(wiki.pages().len()), pages, "{settings}"),
            Err(error) => assert!(pages.is_none() && error.to_string().contains("app.json")),
        }
    }
}

#[cfg(unix)]
#[test]
fn a_vaults_exclusions_hold_when_its_settings_are_shared_by_a_link() {
    let site = site_of(&["Old/a.md", "b.md"]);
    let shared = Site::new(&[("app.json", r#"{"userIgnoreFilters": ["Old/"]}"#)]);
    std::os::unix::fs::symlink(shared.path(""), site.path(".obsidian")).unwrap();
    assert_eq!(paths(&site.open()), ["b.md"]);
}
