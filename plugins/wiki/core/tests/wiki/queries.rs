//! Choosing, sorting and counting pages by their fields.

use pontoon_wiki_core::query::{self, Filter};
use pontoon_wiki_core::{Page, Wiki};
use serde_json::{Value, json};

use crate::Site;

fn filter(value: Value) -> Filter {
    serde_json::from_value(value).unwrap()
}

fn names(pages: &[Page<'_>]) -> String {
    Vec::from_iter(pages.iter().map(Page::slug)).join(" ")
}

fn papers() -> (Site, Wiki) {
    let site = Site::new(&[
        (
            "papers/a.md",
            "---\nyear: 2022\nstatus: unread\nauthors: ['[[Ada|A.]]', Émile]\ntags: [ml/vision]\ncites: 9\nread: no\n---\n- [ ] skim\n- [x] fetch\n",
        ),
        (
            "papers/b.md",
            "---\r\nYear: \"2022\"\r\nstatus: Read\r\ncites: '1,200'\r\nvenue: {name: ICML}\r\nread: true\r\n---\r\n```\r\n- [ ] code\r\n```\r\n",
        ),
        (
            "papers/old/c.md",
            "---\nyear: 2019-05-01\nstatus:\ncites: 10\n---\n#ml\n",
        ),
        ("papers2/d.md", "---\nyear: soon\nstatus: unread\n---\n"),
    ]);
    let wiki = site.open();
    (site, wiki)
}

#[test]
fn each_kind_of_condition_chooses_its_pages() {
    let (_site, wiki) = papers();
    for (given, wanted) in [
        (json!({"where": {"status": "unread", "year": 2022}}), "a"),
        (json!({"where": {"year": "2022"}}), "a b"),
        (json!({"where": {"year": 2019}}), "c"),
        (json!({"where": {"year": {"gte": 2019, "lt": 2022}}}), "c"),
        (json!({"where": {"year": "> 2020"}}), "a b"),
        (json!({"where": {"cites": {"$gt": 9}}}), "b c"),
        (json!({"where": {"status": {"not": "read"}}}), "a c d"),
        (json!({"where": {"status": null}}), "c"),
        (json!({"where": {"status": ["READ", null]}}), "b c"),
        (
            json!({"where": {"authors": {"all": ["ada", "emile"]}}}),
            "a",
        ),
        (json!({"where": {"authors": {"contains": "mil"}}}), "a"),
        (
            json!({"where": {"venue.name": "icml", "venue": {"exists": true}}}),
            "b",
        ),
        (json!({"where": {"read": false}}), "a"),
        (
            json!({"where": {"type": "paper", "title": ["a", "c"]}}),
            "a",
        ),
        (json!({"where": {"tags": {"not": "ml"}}}), "b d"),
        (json!({"folder": "./Papers/"}), "a b c"),
        (json!({"tags": ["#ML"]}), "a c"),
        (json!({"open_tasks": true}), "a"),
        (
            json!({"modified_since": "2001", "open_tasks": false}),
            "b c d",
        ),
        (json!({"modified_before": "2001-01-01"}), ""),
    ] {
        assert_eq!(
            names(&wiki.select(&filter(given.clone())).unwrap().pages),
            wanted,
            "{given}"
        );
    }
    assert_eq!(wiki.find("a").unwrap().open_tasks(), [(9, "- [ ] skim")]);
}

#[test]
fn dates_and_numbers_are_equal_however_they_are_typed() {
    let dates = [
        "2022-03-14",
        "'2022-03-14T23:30:00-05:00'",
        "2022-03-14 09:30",
        "2022/3/14",
        "14.03.2022",
        "14/03/2022",
        "3/14/2022",
        "14 March 2022",
        "'Mar 14th, 2022'",
        "'Monday, March 14, 2022'",
        "2022年3月14日",
        "[[2022-03-14]]",
        "20220314",
        "1647216000000",
    ];
    let numbers = [
        "1200.5",
        "'1200.50'",
        "'1,200.5'",
        "1.200,5",
        "1 200,5",
        "$1200.5",
        "1.2005e3",
    ];
    for (written, equal, below) in [
        (&dates[..], json!("2022-03-14"), json!("13 Mar 2022")),
        (&numbers, json!(1200.5), json!("999")),
    ] {
        let site = Site::new(&[]);
        for (at, value) in written.iter().enumerate() {
            site.write(&format!("{at}.md"), format!("---\nit: {value}\n---\n"));
        }
        let wiki = site.open();
        for (wanted, count) in [
            (json!({"gt": equal}), 0),
            (equal, written.len()),
            (json!({"gt": below}), written.len()),
        ] {
            let found = wiki
                .select(&filter(json!({"where": {"it": wanted}})))
                .unwrap();
            assert_eq!(
                found.pages.len(),
                count,
                "{wanted} found {}",
                names(&found.pages)
            );
        }
    }
}

#[test]
fn pages_sort_and_count_by_what_their_values_mean() {
    let (_site, wiki) = papers();
    let mut pages = Vec::from_iter(wiki.pages());
    for (keys, order) in [
        (&["cites"][..], "a c b d"),
        (&["-cites"], "b c a d"),
        (&["year", "-title"], "c b a d"),
    ] {
        query::sort(&mut pages, keys);
        assert_eq!(names(&pages), order, "{keys:?}");
    }
    assert_eq!(
        json!(query::count(&pages, "status")),
        json!([["unread", 2], [null, 1], ["Read", 1]])
    );
}

#[test]
fn a_filter_that_names_nothing_gets_the_near_names() {
    let (_site, wiki) = papers();
    for (given, hint) in [
        (
            json!({"where": {"stauts": null}}),
            "No page has the field `stauts`. Near fields: status.",
        ),
        (
            json!({"where": {"status": "unred"}}),
            "No page has `unred` as its `status`. Near values: unread.",
        ),
        (
            json!({"where": {"year": {"gt": 2000}}}),
            "Pages left out because their `year` cannot be compared with 2000: 1. One has `soon`.",
        ),
        (
            json!({"folder": "paper"}),
            "No page has the folder `paper`. Near folders: papers, papers2, papers/old.",
        ),
    ] {
        assert_eq!(wiki.select(&filter(given)).unwrap().hints, [hint]);
    }
    for given in [
        json!({"where": {"year": {"over": 1}}}),
        json!({"where": {"year": []}}),
        json!({"where": {"year": {"gte": "today"}}}),
        json!({"modified_since": "lately"}),
    ] {
        assert!(wiki.select(&filter(given)).is_err());
    }
}

#[test]
fn digits_are_a_date_only_in_a_field_of_dates() {
    let site = Site::new(&[
        (
            "a.md",
            "---\nday: 20220314\nsize: 19991231\nby: '[[People/Ada]]'\ntype: '[[Book]]'\n---\n",
        ),
        ("b.md", "---\nday: 20190101\nsize: 12\n---\n"),
        ("c.md", "---\nday: 2021\nsize: 2500\n---\n"),
    ]);
    let wiki = site.open();
    for (given, wanted) in [
        (json!({"day": 2022}), "a"),
        (json!({"day": {"lt": 2020}}), "b"),
        (json!({"size": {"gt": 2020}}), "a c"),
        (json!({"by": "ada", "type": "book", "Path": "a.md"}), "a"),
    ] {
        assert_eq!(
            names(&wiki.select(&filter(json!({"where": given}))).unwrap().pages),
            wanted,
            "{given}"
        );
    }
    let mut pages = Vec::from_iter(wiki.pages());
    query::sort(&mut pages, &["day"]);
    assert_eq!(names(&pages), "b c a");
}
