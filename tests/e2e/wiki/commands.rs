//! `pontoon wiki`.

use super::*;

#[tokio::test]
async fn each_command_prints_for_people() {
    let home = tea();
    for (args, expected) in [
        (&["info"][..], "pages        8\ndrafts       1\n"),
        (
            &["search", "what", "holds", "heat?"],
            "Teapot  entities/teapot.md:6-6\n    Clay holds heat.",
        ),
        (
            &[
                "search", "-e", r"for \d", "--type", "concepts", "--limit", "1",
            ],
            "concepts/green-tea.md:6:Steep for 2",
        ),
        (&["find", "zanzibar"], "with cloves"),
        (
            &["read", "oolong", "--section", "Storage"],
            "## Storage\n\nKeep it dry.\n",
        ),
        (
            &["list", "--tag", "ware"],
            "entities/teapot.md  entity  Teapot",
        ),
    ] {
        assert_has(&wiki(&home, args).await.ok().stdout, expected);
    }
    assert_has(
        &wiki(&home, &["read", "olong"]).await.exits(1).stderr,
        "near names: [[oolong]]",
    );
    let here = Output::of(
        home.command(pontoon())
            .args(["wiki", "read", "teapot"])
            .current_dir(home.path("tea")),
    )
    .await;
    assert_eq!(here.ok().stdout.trim(), "Clay holds heat.");
}

#[tokio::test]
async fn json_has_the_source_protocol_s_shapes() {
    let home = tea();
    let page = wiki(&home, &["read", "oolong", "--json"]).await.ok().json();
    assert_eq!(
        [&page["id"], &page["title"], &page["path"]],
        ["concepts/oolong", "Oolong", "concepts/oolong.md"]
    );
    assert_eq!(
        [&page["tags"], &page["links"], &page["source_refs"]],
        [
            &json!(["leaf", "china"]),
            &json!(["teapot"]),
            &json!(["raw/harvest.txt"])
        ]
    );
    for key in [
        "role",
        "text",
        "summary",
        "frontmatter",
        "headings",
        "review_state",
        "status",
        "updated_at",
    ] {
        assert!(!page[key].is_null(), "{key}: {page:#}");
    }
    let found = wiki(&home, &["search", "clay", "--json"]).await.ok().json();
    assert_eq!(each(&found["results"], "page_id"), ["entities/teapot"]);
    assert_eq!(found["results"][0]["snippet"], "Clay holds heat.");
    home.write("coffee/mug.md", "Clay.\n");
    let found = wiki(&home, &["search", "clay", "--json", "--wiki", "coffee"])
        .await
        .ok()
        .json();
    assert_eq!(each(&found["results"], "wiki"), ["coffee", "tea"]);
}

#[tokio::test]
async fn colour_is_pontoon_s_own_and_never_a_page_s() {
    let home = tea();
    home.write("tea/wiki/loud.md", "# Loud\n\n\x1b[2JWiped.\n");
    assert_lacks(&wiki(&home, &["read", "loud"]).await.ok().stdout, "\x1b");
    let coloured = wiki(&home.env("CLICOLOR_FORCE", "1"), &["read", "loud"])
        .await
        .ok()
        .stdout;
    assert_has(&coloured, "m# Loud\x1b[0m");
    assert_lacks(&coloured, "\x1b[2J");
}

#[tokio::test]
async fn a_page_reads_alike_however_it_was_saved() {
    let home = tea();
    let results = async || {
        [
            wiki(&home, &["read", "oolong", "--lines", "8-14"])
                .await
                .ok()
                .stdout,
            wiki(&home, &["search", "-e", r"dry\.$"]).await.ok().stdout,
        ]
    };
    let (clean, windows) = (
        results().await,
        format!("\u{feff}{}", OOLONG.replace('\n', "\r\n")),
    );
    assert_eq!(clean[1], "concepts/oolong.md:22:Keep it dry.\n");
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
    ] {
        home.write("tea/wiki/concepts/oolong.md", saved);
        assert_eq!(results().await, clean);
    }
}

#[tokio::test]
async fn info_counts_the_notes_that_are_left_out_and_says_why() {
    let home = tea();
    home.write("tea/.gitignore", "dist/\n");
    for folder in ["build", "dist", ".trash"] {
        home.write(&format!("tea/wiki/{folder}/kiln.md"), "Fire the kiln.\n");
    }
    let found = wiki(&home, &["search", "kiln", "--json"]).await.ok().json();
    assert_eq!(each(&found["results"], "path"), ["build/kiln.md"]);
    let info = wiki(&home, &["info"]).await.ok().stdout;
    assert_has(&info, "skipped      3\n");
    assert_has(&info, "hidden 1, build-output 1, outside-layout 1\n");
}
