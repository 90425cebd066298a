//! Marks that withhold or retire a page, and the views that follow from them.

use pontoon_wiki_core::Visibility::{self, All, Drafts, Published};

use super::*;

/// Each header, and the least visibility that shows its page.
const HEADERS: &[(&str, Visibility)] = &[
    ("---\nstatus: confidential\n---\n", All),
    ("---\nStatus: Confidential\n---\n", All),
    ("---\nSTATUS : 'Internal only'\n---\n", All),
    ("---\nstatus:confidential\n---\n", All),
    ("---\ntitle: T\nstatus:private\ntags: [a]\n---\n", All),
    ("---\nstatus:\n  - active\n  - embargoed\n---\n", All),
    ("---\nstatus: hidden\nstatus: active\n---\n", All),
    ("---\ntitle: [broken\nstatus: withheld\n---\n", All),
    ("---\ntitle: T\nstatus: confidential\n\n", All),
    ("\n\n---\nstatus: private\n---\n", All),
    ("\u{feff}---\r\nprivate: yes\r\n---\r\n", All),
    ("---\rvisibility: private\r---\r", All),
    ("# Title\n\n---\nstatus: private\n---\n", All),
    ("status: confidential\n\n", All),
    ("\u{200b}---\nstatus: private\n---\n", All),
    ("---\nabout: a\n  b\n  c\n\nstatus: private\n\n# T\n", All),
    ("---\ntitle: T\n---\n---\nstatus: private\n---\n", All),
    ("---\nbase: &b {status: private}\n<<: *b\n---\n", All),
    ("# Title\n\n**Status:** Confidential\n\n", All),
    ("---\ntitle: T\n---\n# Title\nstatus:: draft\n\n", Drafts),
    ("{\"title\": \"T\", \"draft\": true}\n", Drafts),
    ("# Proposal\n\nStatus: Draft\n\n", Published),
    (
        "# Menus\n\nStatus: hidden until it is opened\n\n",
        Published,
    ),
    ("# T\n\n- Status: Confidential\n", All),
    ("# T\n\n- **Status**: Strictly confidential\n", All),
    (
        "# T\n\n**Status:** Confidential - do not share it with anyone\n\n",
        All,
    ),
    ("# T\n\n_Status: Internal only_\n\n", All),
    ("# T\n\n## Status: Confidential\n", All),
    ("# T\n\n## Status\n\nConfidential\n\n", All),
    (
        "# T\n\n| Key | Value |\n|---|---|\n| Status | Confidential |\n\n",
        All,
    ),
    ("# T\n\nOwner: Kim | Status: Confidential\n\n", All),
    ("# T\n\n[status:: confidential]\n\n", All),
    ("<!-- status: confidential -->\n", All),
    (
        "<!--\ntitle: T\nwrapped\ntext\npublished: false\n-->\n",
        Drafts,
    ),
    ("{ \"title\": \"T\", \"draft\": true }\n", Drafts),
    ("---\nparams:\n  status: confidential\n---\n", All),
    ("---\ninternal: true\n---\n", All),
    ("---\nclassification: Confidential\n---\n", All),
    ("---\nhidden: false\n---\n", Published),
    ("# Private ferries\n\nInternal combustion\n\n", Published),
    ("status:: [[Confidential]]\n\n", All),
    ("+++\nstatus = \"internal\"\n+++\n", All),
    ("+++\ntitle = \"T\"\ndraft = true\n+++\n", Drafts),
    ("{\n  \"title\": \"T\",\n  \"draft\": true\n}\n", Drafts),
    ("---\nDraft: True # for now\n---\n", Drafts),
    ("---\npublish: false\n---\n", Drafts),
    ("---\nreview-state: needs_review\n---\n", Drafts),
    ("---\ndraft: false\nstatus: published\n---\n", Published),
    ("---\nstatus: not confidential\n---\n", Published),
    (
        "---\ntitle: Private ferries\ntags: [draft]\n---\n",
        Published,
    ),
    ("---\nship:\n  draft: 1\n---\n", Published),
    (
        "# Hugo\n\nWrite this:\n\n```\ndraft = true\n```\n",
        Published,
    ),
];

#[test]
fn a_mark_counts_however_it_is_written() {
    let site = Site::new(&[]);
    for (at, (header, _)) in HEADERS.iter().enumerate() {
        site.write(&format!("p{at}.md"), format!("{header}The ferry.\n"));
    }
    let wiki = site.open();
    for (at, (header, expected)) in HEADERS.iter().enumerate() {
        let shows = |it: &Visibility| wiki.view(*it).at_path(&format!("p{at}.md")).is_some();
        let least = [Published, Drafts, All].into_iter().find(shows);
        assert_eq!(least, Some(*expected), "{header:?}");
    }
}

#[test]
fn a_view_stays_a_view_and_cannot_be_widened() {
    let site = Site::new(&[
        ("fog.md", "See [[plan]]."),
        ("plan.md", "---\nstatus: private\n---\nferry"),
        ("plan (conflicted copy 2026-01-05).md", "ferry"),
    ]);
    let wiki = site.open();
    let view = wiki.view(Published).view(All).refreshed().unwrap();
    assert_eq!(paths(&view), ["fog.md"]);
    assert_eq!(view.withheld_count(), 2);
    let findings = view.validate(&Default::default());
    assert!(findings.iter().all(|it| it.code != "missing-page"));
}

#[test]
fn retired_pages_are_found_after_current_ones() {
    let old = "# Ferry fare\n\nThe ferry fare is 4.\n";
    for (path, header, why) in [
        ("old.md", "---\nstatus: invalidated\n---\n", "invalidated"),
        ("old.md", "---\nStatus: Superseded\n---\n", "superseded"),
        (
            "old.md",
            "---\nsuperseded_by: '[[fares]]'\n---\n",
            "superseded by fares",
        ),
        ("old.md", "+++\nsuperseded_by='fares'\n+++\n", "by fares"),
        ("old.md", "---\nSuperseded_by: fares\n---\n", "by fares"),
        ("old.md", "superseded-by:: [[fares]]\n\n", "by fares"),
        (
            "old.md",
            "Status: Superseded by [5](fares.md)\n\n",
            "superseded",
        ),
        (
            "fares.sync-conflict-20310405-101500-ABCDEFG.md",
            "",
            "copy of fares.md",
        ),
        (
            "fares (Kim's conflicted copy 2031-04-05).md",
            "",
            "copy of fares.md",
        ),
        (
            "fares (Conflicted copy phone 203104051015).md",
            "",
            "copy of fares.md",
        ),
        ("fares-DESKTOP-AB12CD3.md", "", "copy of fares.md"),
    ] {
        let site = Site::new(&[
            (
                "fares.md",
                "# Prices\n\nSince May, and until further notice, a ferry fare is 7.\n",
            ),
            ("Sudan (conflict).md", "Not a copy."),
            (path, &format!("{header}{old}")),
        ]);
        let wiki = site.open();
        assert_eq!(found(&wiki, "ferry fare"), ["fares.md", path]);
        let reasons = Vec::from_iter(wiki.pages().filter_map(|page| page.retirement()));
        assert!(
            matches!(&reasons[..], [only] if only.ends_with(why)),
            "{path}: {reasons:?}"
        );
        let findings = wiki.validate(&Default::default());
        assert_eq!(
            findings.iter().any(|it| it.code == "sync-conflict"),
            header.is_empty()
        );
    }
}

#[test]
fn a_conflict_copy_does_not_take_its_pages_id() {
    let text = "---\nid: f1\ntitle: Prices\n---\n";
    let copy = "fares (conflicted copy 2031-04-05).md";
    let site = Site::new(&[("fares.md", text), (copy, text)]);
    let wiki = site.open();
    for name in ["f1", "Prices"] {
        assert_eq!(wiki.find(name).unwrap().path(), "fares.md");
    }
}

#[test]
fn a_page_is_dated_by_what_it_says_or_by_its_name() {
    for (path, text, date) in [
        (
            "a.md",
            "---\ncreated: 2017-01-01\nupdated: 2019-01-01\n---\n",
            Some("2019-01-01"),
        ),
        ("a.md", "+++\ndate=2017-01-01\n+++\n", Some("2017-01-01")),
        (
            "a.md",
            "---\nupdated: 1600000000000\n---\n",
            Some("2020-09-13"),
        ),
        ("journals/2014_02_03.md", "Fog.", Some("2014-02-03")),
        (
            "a.md",
            "---\nstatus: invalidated\nupdated: 2031-01-01\n---\n",
            None,
        ),
        ("a.md", "Fog.", None),
    ] {
        let wiki = Site::new(&[(path, text)]).open();
        assert_eq!(wiki.page(0).unwrap().meta().date.as_deref(), date, "{text}");
    }
}
