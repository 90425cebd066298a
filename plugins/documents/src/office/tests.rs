//! The files were written by pandoc, LibreOffice, python-docx, python-pptx, openpyxl and msoffcrypto.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::text_of;

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn text(name: &str) -> Result<String, String> {
    text_of(name.rsplit('.').next().unwrap(), &file(name))
}

#[test]
fn a_text_keeps_its_facts_in_each_format() {
    for name in ["lease.docx", "lease.epub"] {
        let text = text(name).unwrap();
        for part in [
            "\n# Rent\n",
            "4,200 crowns, and covers 12 m<sup>2</sup>",
            "50 µg of gold_leaf at 3*4",
            "2. Wait three months.",
            "| Boat | Deposit |\n| --- | --- |\n| Dinghy | 500 |",
            "The rent rises every January.",
            "A map of the north quay",
        ] {
            assert!(text.contains(part), "{name} lacks {part}:\n{text}");
        }
    }
    for name in ["lease.docx", "lease.epub"] {
        assert!(text(name).unwrap().contains(r"The fee is $\frac{1}{2}$ of"));
    }
    assert!(
        text("lease.epub")
            .unwrap()
            .contains("quay.<sup>1</sup> Water")
    );
}

#[test]
fn what_word_shows_is_read_and_what_it_hides_is_not() {
    assert_eq!(
        text("minutes.docx").unwrap(),
        "Harbour office header\n\n# Minutes\n\nVisible ~~struck~~\n\nSplitword tabbed\nbroken\n\n\
         Comment ():\n\nA comment here\n\nFooter words\n"
    );
}

#[test]
fn slides_are_numbered_and_have_their_notes() {
    assert_eq!(
        text("talk.pptx").unwrap(),
        "<!-- slide 1 -->\n## Winter timetable\n\n- The first ferry leaves at 07:15\n\n- Area is $x^{2}$\n\n\
         Mention the icebreaker.\n\n<!-- slide 2 -->\n## Fares\n\n| Ticket | Price |\n| --- | --- |\n| Bicycle | 45 |\n"
    );
}

#[test]
fn cells_read_as_they_are_shown_and_a_hidden_sheet_is_left_out() {
    let budget = text("budget.xlsx").unwrap();
    assert!(
        budget.starts_with("<!-- sheet Costs -->\n| Item |"),
        "{budget}"
    );
    assert!(budget.contains(r"| Diesel | 1,234.50 kr | 25.0% | 2026-03-01 | a\|b next |"));
    assert!(
        budget.contains("\nBought in Bergen\n\n<!-- sheet Crew -->"),
        "{budget}"
    );
    assert!(budget.ends_with("| Bosun | 7 |\n"), "{budget}");

    let formats = text("formats.xlsx").unwrap();
    let (short, long) = formats.split_once("<!-- sheet Long -->").unwrap();
    let shown =
        "| a_b* | $(1,200.00) | 14:05 | 37:30:00 | 00123 | 1 1/2 | 1,235k | Mar-24 | 2024-03-04 |";
    assert!(short.contains(shown), "{short}");
    assert!(long.trim_end().ends_with(shown) && !long.contains("not shown"));
    assert!(!formats.contains("could be read"));
}

#[test]
fn clauses_have_the_numbers_that_word_shows() {
    assert_eq!(
        text("contract.docx").unwrap().replace("\n\n", "|"),
        "# 1. Definitions|1.1 Tenant means you|1.2 Landlord means me|# 2. Termination|2.1 Either may end it|\
         (a) by post|(b) by hand|Interlude|2.2 Deposit is returned\n"
    );
}

#[test]
fn a_footnote_follows_its_paragraph() {
    let text = text("lease.docx").unwrap();
    assert!(text.contains("quay.<sup>†1</sup> Water"), "{text}");
    assert!(
        text.contains(").\n\n†1 The rent rises every January.\n\nThe fee"),
        "{text}"
    );
}

#[test]
fn signs_ruby_and_tabs_keep_their_meaning() {
    let text = text("facts.docx").unwrap();
    for part in [
        "Rent is 950 euros",
        "Dose 50 μg",
        "Sym 50 μg and ≥5",
        "Ruby 漢(kan)",
        "ptab 3 4",
    ] {
        assert!(text.contains(part), "it lacks {part}:\n{text}");
    }
}

#[test]
fn a_gap_in_a_chart_stays_and_a_scan_on_a_slide_is_marked() {
    let read = crate::read("pptx", &file("chart.pptx")).unwrap();
    assert!(
        read.parts[0]
            .text
            .ends_with("North, East, West\n\nSales: –, 7, 9"),
        "{read}"
    );
    assert_eq!(
        [read.parts[0].loss, read.parts[1].loss],
        [None, Some(Loss::Scan)]
    );
}

#[test]
fn a_locked_or_cut_file_names_the_cause() {
    assert_eq!(text("locked.docx"), Err(ENCRYPTED.into()));
    assert_eq!(
        text_of("docx", &file("lease.docx")[..3000]),
        Err(DAMAGED.into())
    );
    assert_eq!(text_of("xlsx", b"Item,Amount"), Err(DAMAGED.into()));
    let cut = text_of("epub", &file("lease.epub")[..3000]);
    assert!(cut.unwrap_err().contains("damaged EPUB"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// It reads on the test's own thread, where a panic is not caught.
    #[test]
    fn damage_anywhere_gives_text_or_a_cause(
        name in prop::sample::select(&["lease.docx", "lease.epub", "talk.pptx", "budget.xlsx"][..]),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..8),
    ) {
        let mut bytes = file(name);
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        match crate::convert(name.rsplit('.').next().unwrap(), &bytes) {
            Ok(read) => prop_assert!(read.parts.iter().any(|it| !it.text.is_empty())),
            Err(why) => prop_assert!(why.contains("; "), "{why}"),
        }
    }
}
