use lopdf::{Stream, dictionary};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

const TIDES: &[u8] = include_bytes!("../../tests/files/tides.pdf");

/// A file whose pages draw `contents` with the font `/F`, the picture `/P` and the form `/X`.
fn file(font: Dictionary, contents: &[&str]) -> Vec<u8> {
    let mut document = Document::with_version("1.7");
    let mut stream = |dict, data: &str| document.add_object(Stream::new(dict, data.into()));
    let picture = stream(dictionary! { "Subtype" => "Image" }, "0");
    let form = stream(dictionary! { "Subtype" => "Form" }, "BT (Form) Tj ET /X Do");
    let contents: Vec<_> = contents.iter().map(|c| stream(dictionary! {}, c)).collect();
    let tree = document.new_object_id();
    let page = |content| dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content };
    let pages = contents.into_iter().map(page);
    let kids: Vec<Object> = pages.map(|page| document.add_object(page).into()).collect();
    let resources = dictionary! {
        "Font" => dictionary! { "F" => font },
        "XObject" => dictionary! { "P" => picture, "X" => form },
    };
    let node = dictionary! { "Type" => "Pages", "Kids" => kids, "Resources" => resources };
    document.set_object(tree, node);
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    document.trailer.set("Root", root);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn text(bytes: &[u8]) -> Result<String, String> {
    document(bytes).map(|document| document.to_string())
}

/// The file after a change to its first page, or to anything else.
fn changed(bytes: &[u8], change: impl FnOnce(&mut Document, lopdf::ObjectId)) -> Vec<u8> {
    let mut document = Document::load_mem(bytes).unwrap();
    let page = document.page_iter().next().unwrap();
    change(&mut document, page);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

fn helvetica() -> Dictionary {
    dictionary! { "Subtype" => "Type1", "BaseFont" => "Helvetica" }
}

fn composite(encoding: &str) -> Dictionary {
    dictionary! { "Subtype" => "Type0", "Encoding" => encoding }
}

fn shown(font: Dictionary, operators: &str) -> Result<String, String> {
    let mut read = document(&file(font, &[&format!("BT /F 10 Tf 12 TL {operators} ET")]))?;
    Ok(read.parts.remove(0).text)
}

#[test]
fn a_printed_page_is_read() {
    assert_eq!(
        text(TIDES).unwrap(),
        "<!-- page 1 -->\nTides\n\nThe ferry waits for slack water.\n\n\
         <!-- page 2 -->\nThe first crossing is at five.\n\n渡船等待平潮。\n"
    );
}

#[test]
fn positions_make_words_lines_and_paragraphs() {
    let operators = "[(W) 80 (ater) -250 (ebbs)] TJ (mi) ' 10.55 0 Td (ll) Tj 8 0 Td (pond) Tj \
        0 -30 Td (Mud) Tj";
    assert_eq!(
        shown(helvetica(), operators).unwrap(),
        "Water ebbs\nmill pond\n\nMud"
    );
    let placed = "(a b-c) Tj 25.01 0 Td (d) Tj";
    assert_eq!(shown(helvetica(), placed).unwrap(), "a b-c d");
    assert_eq!(
        shown(helvetica(), "0 1 -1 0 9 9 Tm (Up it) Tj (goes) '").unwrap(),
        "Up it\ngoes"
    );
}

#[test]
fn glyph_names_and_replacement_text_are_read() {
    let names = ["fi", "f_l", "uni00E9", "nameless", "a.sc"].map(Object::from);
    let differences = [&[1.into()], &names[..]].concat();
    let font = dictionary! { "Encoding" => dictionary! { "Differences" => differences } };
    let operators = "<0102030405> Tj /Span <</ActualText (ebb)>> BDC (xy) Tj EMC (s) Tj";
    assert_eq!(shown(font, operators).unwrap(), "fiflé\u{FFFD}aebbs");
}

#[test]
fn national_encodings_are_read() {
    for (encoding, codes) in [
        ("UniGB-UCS2-H", "<6F6E6C340041>"),
        ("UniJIS-UTF16-V", "<6F6E6C340041>"),
        ("GBK-EUC-H", "<B3B1CBAE41>"),
        ("90ms-RKSJ-H", "<92AA908541>"),
    ] {
        assert_eq!(
            shown(composite(encoding), &format!("{codes} Tj")).unwrap(),
            "潮水A"
        );
    }
}

#[test]
fn hebrew_comes_in_reading_order() {
    let operators = "<00310032 0020 05DD05D905DE> Tj";
    assert_eq!(
        shown(composite("UniGB-UCS2-H"), operators).unwrap(),
        "מים 12"
    );
}

#[test]
fn pages_that_are_not_read_in_full_say_so() {
    assert_eq!(
        text(&file(helvetica(), &["/P Do", "/F 10 Tf /X Do"])).unwrap(),
        "<!-- page 1: a scan or picture, whose words were not read -->\n\n<!-- page 2: not all of it could be read -->\nForm\n"
    );
}

#[test]
fn a_file_without_text_is_refused_with_the_cause() {
    assert_eq!(text(&file(helvetica(), &["/P Do"])), Err(SCAN.into()));
    assert_eq!(text(&file(helvetica(), &[""])), Err(NO_TEXT.into()));
    assert_eq!(text(&file(helvetica(), &[])), Err(DAMAGED.into()));
    assert_eq!(
        shown(composite("Identity-H"), "<00010002> Tj"),
        Err(UNMAPPED.into())
    );
    assert_eq!(text(&TIDES[..200]), Err(DAMAGED.into()));
    assert!(text(b"<html>Sign in").unwrap_err().contains("not a PDF"));
}

#[test]
fn only_a_password_for_opening_keeps_the_text_out() {
    let locked = include_bytes!("../../tests/files/locked.pdf");
    let restricted = include_bytes!("../../tests/files/restricted.pdf");
    assert_eq!(text(locked), Err(ENCRYPTED.into()));
    assert!(text(restricted).unwrap().contains("The tide is out."));
}

#[test]
fn absurd_pages_are_refused() {
    let huge = " ".repeat(MAX_STREAM + 1);
    assert_eq!(text(&file(helvetica(), &[&huge])), Err(TOO_COMPLEX.into()));
    assert!(text(&file(helvetica(), &[&"[".repeat(100_000)])).is_err());
}

#[test]
fn a_font_of_signs_is_not_read_as_letters() {
    let named = |name: &str| dictionary! { "Subtype" => "Type1", "BaseFont" => name };
    assert_eq!(shown(named("Symbol"), r"(m\263) Tj").unwrap(), "μ≥");
    assert_eq!(shown(named("ZapfDingbats"), "(48) Tj").unwrap(), "✔✘");
    let mut subset = named("ABCDEF+Wingdings-Regular");
    subset.set("Encoding", "WinAnsiEncoding");
    assert_eq!(shown(subset, r"(\374\373A) Tj").unwrap(), "✓✗\u{FFFD}");
}

#[test]
fn a_drawn_accent_joins_its_letter() {
    for (drawn, word) in [
        (r"(F)-111(\310)444(ahre)", "Fähre"),
        (r"(na)28(\310)305(\365f)", "naïf"),
        (r"(garc)416(\313)-83(on)", "garçon"),
        (r"(Vi)-111(\302)444 -111(\303)444(et)", "Viết"),
        (r"(a^b \301c)", "a^b `c"),
    ] {
        assert_eq!(shown(helvetica(), &format!("[{drawn}] TJ")).unwrap(), word);
    }
}

#[test]
fn overprinted_text_is_read_once() {
    for (operators, read) in [
        ("(Fare 45) Tj 0.3 0 Td (Fare 45) Tj", "Fare 45"),
        ("[(4) 530 (4) 26 (5) 530 (5)] TJ", "45"),
        ("(Ebb) Tj (Mud) ' 0.4 11.6 Td (Ebb) Tj (Mud) '", "Ebb\nMud"),
        ("(mill 1100) Tj", "mill 1100"),
        // Another number in the same place is not a repeat.
        ("(45) Tj 0 0 Td (46) Tj", "45 46"),
    ] {
        assert_eq!(shown(helvetica(), operators).unwrap(), read, "{operators}");
    }
}

#[test]
fn letter_spaced_words_stay_whole() {
    for (operators, read) in [
        ("3 Tc (TIDES OF 2024) Tj", "TIDES OF 2024"),
        ("4 Tc (TIDES) Tj", "TIDES"),
        (
            "[(L)-180(O)-160(W)-500(T)-180(I)-180(D)-180(E)] TJ",
            "LOW TIDE",
        ),
        ("[(w)-278(x)-278(y)-278(z)] TJ", "w x y z"),
        ("[(mar)-190(e)-190(a)-190(praia)] TJ", "mar e a praia"),
        ("20 Tc (YNYN) Tj", "Y N Y N"),
        ("3 Tc (1234) Tj", "1 2 3 4"),
    ] {
        assert_eq!(shown(helvetica(), operators).unwrap(), read, "{operators}");
    }
}

#[test]
fn a_power_does_not_join_its_base() {
    let power = "(10) Tj /F 7 Tf 11.12 4 Td (-12) Tj /F 10 Tf 14 -4 Td (g) Tj";
    assert_eq!(shown(helvetica(), power).unwrap(), "10⁻¹² g");
    let risen = "(10) Tj /F 7 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts ( g) Tj";
    assert_eq!(shown(helvetica(), risen).unwrap(), "10³ g");
}

#[test]
fn what_is_filled_in_stands_by_its_question() {
    let labels = "BT /F 10 Tf 72 700 Td (Boat:) Tj 0 -20 Td (Share:) Tj 0 -20 Td (Port:) Tj \
        20 -20 Td (Insured) Tj -20 -20 Td (PIN:) Tj ET";
    let form = changed(&file(helvetica(), &[labels]), |document, page| {
        let fonts = dictionary! { "Font" => dictionary! { "F" => helvetica() } };
        let look = Stream::new(
            dictionary! { "Resources" => fonts },
            b"BT /F 9 Tf (50%) Tj ET".into(),
        );
        let look = dictionary! { "N" => document.add_object(look) };
        let s = Object::string_literal;
        let parent = document.add_object(dictionary! { "FT" => "Tx", "V" => s("Marigold") });
        let ports: Vec<Object> = vec![vec![s("2"), s("Oban")].into()];
        let all = [
            (
                120,
                680,
                dictionary! { "FT" => "Tx", "V" => s("0.5"), "AP" => look },
            ),
            (120, 700, dictionary! { "Parent" => parent }),
            (
                120,
                660,
                dictionary! { "FT" => "Ch", "V" => s("2"), "Opt" => ports },
            ),
            (72, 640, dictionary! { "FT" => "Btn", "AS" => "Yes" }),
            (
                120,
                620,
                dictionary! { "FT" => "Tx", "V" => s("1234"), "Ff" => 1 << 13 },
            ),
            (
                150,
                620,
                dictionary! { "FT" => "Tx", "V" => s("Hidden"), "F" => 2 },
            ),
            (
                150,
                700,
                dictionary! { "Subtype" => "Text", "Contents" => s("Sold?") },
            ),
            (
                72,
                500,
                dictionary! { "Subtype" => "FreeText", "Contents" => s("Paid") },
            ),
        ];
        let all = all.map(|(x, y, mut annotation)| {
            annotation.set(
                "Rect",
                [x, y - 3, x + 12, y + 11].map(Object::from).to_vec(),
            );
            if !annotation.has(b"Subtype") {
                annotation.set("Subtype", "Widget");
            }
            Object::from(annotation)
        });
        document
            .get_dictionary_mut(page)
            .unwrap()
            .set("Annots", all.to_vec());
    });
    assert_eq!(
        document(&form).unwrap().parts[0].text,
        "Boat: Marigold\n[Note: Sold?]\n\nShare: 50%\n\nPort: Oban\n\n[x] Insured\n\nPIN:\nPaid"
    );
}

#[test]
fn no_page_that_is_read_in_part_passes_for_whole() {
    let words = "BT /F 10 Tf (Scanned by the library) Tj ET";
    let pages = [
        &format!("{words} 600 0 0 780 0 0 cm /P Do"),
        &format!("3 Tr {words} 600 0 0 780 0 0 cm /P Do"),
        &format!("{words} 90 0 0 90 0 0 cm /P Do"),
        r"BT /F 10 Tf (Fare \001) Tj ET",
        &"1 1 2 2 3 3 c ".repeat(200),
        "",
    ];
    let read = document(&file(helvetica(), &pages)).unwrap();
    let losses: Vec<_> = read.parts.iter().map(|part| part.loss).collect();
    let (scan, letters, drawn) = (Loss::Scan, Loss::UnknownLetters, Loss::Drawn);
    assert_eq!(
        losses,
        [Some(scan), None, None, Some(letters), Some(drawn), None]
    );
    assert!(read.losses().unwrap().starts_with("page 1: a scan"));
    assert_eq!(document(TIDES).unwrap().losses(), None);

    let lines = (0..2000)
        .map(|line| format!("({line}) ' "))
        .collect::<String>();
    let long = file(
        helvetica(),
        &[&format!("BT /F 10 Tf 12 TL {lines} ET"), words],
    );
    let cut = changed(&long, |document, page| {
        let content = document.get_page_contents(page)[0];
        let stream = document
            .get_object_mut(content)
            .unwrap()
            .as_stream_mut()
            .unwrap();
        stream.compress().unwrap();
        stream.set_content(stream.content[..stream.content.len() / 2].to_vec());
    });
    assert_eq!(document(&cut).unwrap().parts[0].loss, Some(Loss::Damaged));

    let short = changed(TIDES, |document, page| drop(document.objects.remove(&page)));
    let parts = document(&short).unwrap().parts;
    assert_eq!((parts[0].loss, parts[1].loss), (Some(Loss::Damaged), None));
}

/// Reads on the test's own thread, where a panic is not caught.
fn assert_text_or_cause(bytes: &[u8]) {
    match read(bytes) {
        Ok(read) => assert!(read.parts.iter().any(|part| !part.text.is_empty())),
        Err(cause) => assert!(
            [DAMAGED, UNMAPPED, NO_TEXT, SCAN].contains(&cause),
            "{cause}"
        ),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_anywhere_gives_text_or_a_cause(
        is_unpacked: bool,
        changes in prop::collection::vec((any::<Index>(), "[0-9 R<>/()\\[\\].-]{1,12}"), 1..12),
    ) {
        let mut bytes = match is_unpacked {
            true => changed(TIDES, |document, _| document.decompress()),
            false => TIDES.to_vec(),
        };
        for (at, noise) in changes {
            let at = at.index(bytes.len());
            bytes[at..].iter_mut().zip(noise.bytes()).for_each(|(byte, new)| *byte = new);
        }
        assert_text_or_cause(&bytes);
    }

    #[test]
    fn any_operators_give_text_or_a_cause(
        steps in prop::collection::vec(
            "((-?(0|1|0\\.3|12|9{30}\\.0) ){6}(cm|Tm)|(-?(0|7|9{30}\\.0) ){2}Td|(/F )?-?(0|9|9{30}\\.0) (Tf|Tc|Tz|Ts)\
             |\\(([a1 ^]|\\\\310){0,5}\\) (Tj|')|q|Q|BT|/[PX] Do) ",
            0..40,
        ),
    ) {
        assert_text_or_cause(&file(helvetica(), &[&format!("/F 9 Tf {}", steps.concat())]));
    }
}
