use lopdf::{Stream, dictionary};

use super::*;

const TIDES: &[u8] = include_bytes!("../../../../tests/documents/tides.pdf");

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

fn helvetica() -> Dictionary {
    dictionary! { "Subtype" => "Type1", "BaseFont" => "Helvetica" }
}

fn composite(encoding: &str) -> Dictionary {
    dictionary! { "Subtype" => "Type0", "Encoding" => encoding }
}

fn shown(font: Dictionary, operators: &str) -> Result<String, String> {
    let page = text(&file(font, &[&format!("BT /F 10 Tf 12 TL {operators} ET")]))?;
    Ok(page.replace("<!-- page 1 -->", "").trim().into())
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
        "<!-- page 1: no text -->\n\n<!-- page 2: not all of it could be read -->\nForm\n"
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
    let locked = include_bytes!("../../../../tests/documents/locked.pdf");
    let restricted = include_bytes!("../../../../tests/documents/restricted.pdf");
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
fn damage_anywhere_gives_text_or_a_cause() {
    for at in (16..TIDES.len()).step_by(TIDES.len() / 24) {
        let mut bytes = TIDES.to_vec();
        bytes[at..]
            .iter_mut()
            .take(40)
            .for_each(|byte| *byte = b'9');
        match text(&bytes) {
            Ok(text) => assert!(text.starts_with("<!-- page 1"), "{text}"),
            Err(error) => assert!([DAMAGED, UNMAPPED, NO_TEXT].contains(&&*error), "{error}"),
        }
    }
}
