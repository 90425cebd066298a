//! What a form field or a note says. These lie over a page, and are not among its contents.

use itertools::Itertools;
use lopdf::{Dictionary, Document, Object, Stream, decode_text_string};

use super::{array, dictionary, entry, inherited, name, resolve, top_level};

const HIDDEN: i64 = 1 << 1;
const NOT_ON_SCREEN: i64 = 1 << 5;
const PASSWORD: i64 = 1 << 13;
const PUSH_BUTTON: i64 = 1 << 16;
/// Each character has a box of its own, and would be read as a word.
const COMB: i64 = 1 << 24;

pub(super) struct Annotation<'a> {
    pub corners: [[f32; 2]; 2],
    /// How it is drawn. That comes before `text`, since a field may show 0.5 as 50%.
    pub appearance: Option<&'a Stream>,
    pub text: String,
    /// It is about the page's text, and not a part of it.
    pub is_remark: bool,
}

impl<'a> Annotation<'a> {
    /// None for one that is hidden, or that has no words, such as a link.
    pub fn read(document: &'a Document, annotation: &'a Dictionary) -> Option<Self> {
        let number = |object: Option<&Object>| object.and_then(|it| it.as_i64().ok()).unwrap_or(0);
        if number(entry(document, annotation, b"F")) & (HIDDEN | NOT_ON_SCREEN) != 0 {
            return None;
        }
        let sides = array(document, annotation, b"Rect").iter();
        let sides = sides.map(|side| resolve(document, side).as_float().unwrap_or(0.0));
        let [left, bottom, right, top] = sides.collect_array().unwrap_or_default();
        let appearance = dictionary(document, annotation, b"AP")
            .and_then(|all| entry(document, all, b"N")?.as_stream().ok());
        let contents = entry(document, annotation, b"Contents").and_then(string);
        let kind = name(document, annotation, b"Subtype");
        let (appearance, text) = match kind {
            b"Widget" => {
                let field = |key| inherited(document, annotation, key);
                let flags = number(field(b"Ff"));
                match field(b"FT")?.as_name().ok()? {
                    b"Btn" if flags & PUSH_BUTTON != 0 => return None,
                    b"Btn" => (None, tick(document, annotation).into()),
                    b"Tx" if flags & PASSWORD != 0 => return None,
                    // A list draws all its options, chosen or not.
                    b"Ch" => (None, value(document, annotation)),
                    _ if flags & COMB != 0 || are_stale(document) => {
                        (None, value(document, annotation))
                    }
                    _ => (appearance, value(document, annotation)),
                }
            }
            b"FreeText" | b"Stamp" | b"Watermark" => (appearance, contents.unwrap_or_default()),
            // A pop-up shows the text of another annotation.
            b"Link" | b"Popup" => return None,
            _ => {
                let note = contents.filter(|note| !note.trim().is_empty())?;
                (None, format!("[Note: {}]", note.trim()))
            }
        };
        Some(Self {
            corners: [[left, bottom], [right, top]],
            appearance,
            text,
            is_remark: !matches!(kind, b"Widget" | b"FreeText"),
        })
    }
}

fn string(object: &Object) -> Option<String> {
    decode_text_string(object).ok()
}

/// A program that fills in values without drawing them asks for new appearances.
fn are_stale(document: &Document) -> bool {
    let form = top_level(document, b"AcroForm");
    form.and_then(|form| entry(document, form, b"NeedAppearances")) == Some(&Object::Boolean(true))
}

fn tick(document: &Document, button: &Dictionary) -> &'static str {
    let state = entry(document, button, b"AS").or_else(|| entry(document, button, b"V"));
    match state.and_then(|state| state.as_name().ok()) {
        None | Some(b"Off") => "[ ]",
        Some(_) => "[x]",
    }
}

/// What was typed or chosen, in the words that the form shows for it.
fn value(document: &Document, field: &Dictionary) -> String {
    let options = inherited(document, field, b"Opt").and_then(|all| all.as_array().ok());
    let shown = |value: &Object| {
        let value = resolve(document, value);
        let label = |option| match &resolve(document, option).as_array().ok()?[..] {
            [stored, label] if stored.as_str().ok() == value.as_str().ok() => string(label),
            _ => None,
        };
        let mut options = options.into_iter().flatten();
        options.find_map(label).or_else(|| string(value))
    };
    match inherited(document, field, b"V") {
        Some(Object::Array(values)) => values.iter().take(256).filter_map(shown).join(", "),
        value => value.and_then(shown).unwrap_or_default(),
    }
}
