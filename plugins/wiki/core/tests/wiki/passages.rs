use pontoon_wiki_core::{Search, Wiki};

use crate::{Site, found};

fn heading<'a>(wiki: &'a Wiki, query: &str) -> &'a str {
    wiki.search(&Search::new(query)).unwrap()[0].passages[0].heading
}

#[test]
fn a_page_s_own_name_does_not_choose_its_passage() {
    let text = "# Spring tide\n\nThe largest range of the month.\n\n## History\n\nA spring tide, another spring tide \
        and a third spring tide.\n\n## Safety\n\nKeep off the slipway.\n";
    let wiki = Site::new(&[("a.md", text), ("b.md", "The slipway is long.")]).open();
    assert_eq!(heading(&wiki, "What is a spring tide?"), "Spring tide");
    assert_eq!(heading(&wiki, "the slipway in a spring tide"), "Safety");
}

#[test]
fn a_term_gets_its_definition() {
    let text = "# Words\n\n## Use\n\nWe tie up at the bollard.\n\n## Terms\n\nA **bollard** is a post for ropes.\n";
    assert_eq!(
        heading(&Site::new(&[("a.md", text)]).open(), "What is a bollard?"),
        "Terms"
    );
}

#[test]
fn prose_comes_before_a_table_that_only_has_the_words() {
    let text = "# Gear\n\n## Stock\n\n| Item | Count |\n|---|---|\n| spare rope | 2 |\n| black tar | 1 |\n\n## Care\n\nWe seal any rope with warm tar.\n";
    assert_eq!(
        heading(&Site::new(&[("a.md", text)]).open(), "rope tar"),
        "Care"
    );
}

#[test]
fn the_page_that_is_asked_about_beats_those_that_mention_it() {
    let wiki = Site::new(&[
        ("a.md", "# Dead reckoning errors\n\nDead reckoning drifts."),
        ("b.md", "# Dead reckoning (DR)\n\nSpeed and time give a place, if the log and the compass are true."),
    ])
    .open();
    assert_eq!(found(&wiki, "What is dead reckoning?"), ["b.md", "a.md"]);
}

#[test]
fn indexes_logs_and_lists_of_links_come_after_pages_that_say_something() {
    let wiki = Site::new(&[
        ("index.md", "- [[fog signal]]: the fog signal\n- [[tea]]\n"),
        (
            "log.md",
            "Wrote on the fog signal. Mended the fog signal.\n",
        ),
        ("links.md", "[[fog signal]] [[fog signal horn]]\n"),
        (
            "rules.md",
            "In thick weather the deckhand sounds the fog signal every two minutes.\n",
        ),
    ])
    .open();
    assert_eq!(found(&wiki, "fog signal")[0], "rules.md");
    assert_eq!(found(&wiki, "log")[0], "log.md");
}

#[test]
fn only_a_passage_that_starts_among_rows_has_a_header() {
    let rows: String = (0..200).map(|at| format!("pier{at} | {at}\n")).collect();
    let text = format!(
        "# Depths\n\nPlace | Metres\n:-- | --:\n{rows}\n## After\n\nEither | or, at dusk.\n"
    );
    let wiki = Site::new(&[("a.md", &text)]).open();
    let header = |query| wiki.search(&Search::new(query)).unwrap()[0].passages[0].table_header;
    assert_eq!(header("pier150"), "Place | Metres\n:-- | --:");
    assert_eq!((header("metres"), header("dusk")), ("", ""));
}

#[test]
fn words_that_stand_together_are_stronger_than_scattered_ones() {
    let filler = "Nothing of note happens here. ".repeat(60);
    let wiki = Site::new(&[
        ("a.md", "The heron nests under the ramp."),
        (
            "b.md",
            &format!("A heron. {filler} Some nests. {filler} The ramp."),
        ),
    ])
    .open();
    let hits = wiki
        .search(&Search::new("Do herons nest at the ramp?"))
        .unwrap();
    assert!(hits[0].strength > 0.99 && hits[1].is_weak(), "{hits:?}");
    let search = Search::new("Do the storks nest in Zanzibar?");
    assert_eq!(wiki.unknown_words(&search).unwrap(), ["storks", "Zanzibar"]);
}

#[test]
fn every_heading_above_a_passage_counts_and_is_named() {
    let city = |name| {
        format!(
            "## {name}\n\nAn office.\n\n### Opening hours\n\nFrom {}.\n\n",
            str::len(name)
        )
    };
    let text = format!("# Offices\n\n{}{}", city("Oslo"), city("Bergen"));
    let wiki = Site::new(&[("a.md", &text)]).open();
    let hits = wiki
        .search(&Search::new("opening hours in Bergen"))
        .unwrap();
    let best = &hits[0].passages[0];
    assert_eq!(
        (best.text, &*best.breadcrumb),
        ("### Opening hours\n\nFrom 6.", "Bergen")
    );
}

#[test]
fn a_part_of_a_name_gets_its_own_section() {
    let text = "# Cars, dogs and bicycles\n\nUse the ramp.\n\n## Bicycles\n\nPush them.\n\n## Pets\n\nDogs ride free.\n";
    let faq = "# Questions\n\nAsk us.\n\n## Refund policy\n\nWithin a week.\n";
    let wiki = Site::new(&[("a.md", text), ("Refund policy.md", faq)]).open();
    assert_eq!(heading(&wiki, "bicycles"), "Bicycles");
    assert_eq!(heading(&wiki, "dogs"), "Pets");
    assert_eq!(
        heading(&wiki, "What is the refund policy?"),
        "Refund policy"
    );
}

#[test]
fn in_a_wiki_of_one_page_one_unknown_word_is_not_too_many() {
    let wiki = Site::new(&[(
        "a.md",
        "The houses on the bank are green, and so is the board.",
    )])
    .open();
    let is_answered = |query| {
        wiki.search(&Search::new(query))
            .unwrap()
            .iter()
            .any(|it| !it.is_weak())
    };
    assert!(is_answered("What colour is the house on the bank?"));
    assert!(!is_answered("the bank of Mongolia") && !is_answered("What does freeboard mean?"));
}
