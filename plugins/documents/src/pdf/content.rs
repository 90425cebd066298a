//! Runs a page's drawing operators to learn where each glyph lands.

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream, decode_text_string};

use super::annotation::Annotation;
use super::budget::{Budget, MAX_STREAM};
use super::font::Font;
use super::layout::Layout;
use super::state::{IDENTITY, State, numbers, place, then};
use super::{DAMAGED, array, dictionary, entry, inherited, name, resolve, top_level};
use crate::TOO_COMPLEX;

const MAX_FORM_DEPTH: usize = 16;
const MAX_SAVED_STATES: usize = 4096;

#[derive(Default)]
pub(super) struct Page {
    pub text: String,
    pub has_picture: bool,
    /// How much of the page they cover, from 0. Those that overlap count twice.
    pub share_of_pictures: f32,
    pub has_invisible_text: bool,
    pub curves: usize,
    /// Why some of the page could not be read.
    pub fault: Option<&'static str>,
}

pub(super) struct Reader<'a> {
    document: &'a Document,
    budget: Budget,
    /// By address, because a font need not be a numbered object.
    fonts: HashMap<*const Dictionary, Rc<Font>>,
    /// The forms being drawn, outermost first.
    forms: Vec<&'a Stream>,
    /// The text that stands in for the glyphs being drawn, as for a ligature.
    actual_text: Option<String>,
    layout: Layout,
    page: Page,
    page_area: f32,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self {
            document,
            budget: Budget::new(),
            fonts: HashMap::new(),
            forms: Vec::new(),
            actual_text: None,
            layout: Layout::default(),
            page: Page::default(),
            page_area: 0.0,
        }
    }

    /// Fails only when the whole file has to be given up.
    pub fn page(&mut self, id: ObjectId) -> Result<Page, &'static str> {
        let document = self.document;
        let Ok(page) = document.get_dictionary(id) else {
            return Ok(Page {
                fault: Some(DAMAGED),
                ..Page::default()
            });
        };
        let mut content = Vec::new();
        // An operator may begin in one stream and end in the next.
        for part in document.get_page_contents(id) {
            let stream = document.get_object(part).and_then(Object::as_stream);
            match stream.or(Err(DAMAGED)).and_then(|s| self.budget.unpack(s)) {
                Ok(data) if content.len() + data.len() <= MAX_STREAM => content.extend(data),
                Ok(_) => self.page.fault = Some(TOO_COMPLEX),
                Err(fault) => self.page.fault = Some(fault),
            }
            content.push(b'\n');
        }
        let resources = inherited(document, page, b"Resources").and_then(|all| all.as_dict().ok());
        let sides = inherited(document, page, b"MediaBox").and_then(|sides| sides.as_array().ok());
        self.page_area = match sides.map(|sides| numbers(sides)).as_deref() {
            Some(&[left, bottom, right, top]) => ((right - left) * (top - bottom)).abs(),
            _ => 612.0 * 792.0,
        };
        self.actual_text = None;
        self.run(&content, resources, State::new())?;
        let mut layout = self.take_layout();
        for annotation in array(document, page, b"Annots") {
            self.budget.check()?;
            let annotation = resolve(document, annotation).as_dict().ok();
            if let Some(annotation) = annotation.and_then(|it| Annotation::read(document, it)) {
                self.annotate(&mut layout, annotation)?;
            }
        }
        self.budget.check()?;
        if std::mem::take(&mut self.budget.met_damage) {
            self.page.fault = Some(DAMAGED);
        }
        self.page.text = layout.finish();
        Ok(std::mem::take(&mut self.page))
    }

    fn take_layout(&mut self) -> Layout {
        let mut layout = std::mem::take(&mut self.layout);
        layout.settle();
        layout
    }

    fn annotate(
        &mut self,
        layout: &mut Layout,
        annotation: Annotation<'a>,
    ) -> Result<(), &'static str> {
        let document = self.document;
        // An appearance is drawn apart from the page, and may use the fonts of the form.
        let page = std::mem::take(&mut self.page);
        if let Some(appearance) = annotation.appearance {
            let form = top_level(document, b"AcroForm");
            let resources = form.and_then(|form| dictionary(document, form, b"DR"));
            self.draw_form(appearance, resources, &State::new())?;
        }
        let fault = std::mem::replace(&mut self.page, page).fault;
        let shown = self.take_layout().finish();
        let is_whole = fault.is_none() && !shown.contains(char::REPLACEMENT_CHARACTER);
        let text = if annotation.text.trim().is_empty() {
            self.page.fault = self.page.fault.or(fault);
            shown
        } else if is_whole && !shown.is_empty() {
            shown
        } else {
            annotation.text
        };
        if text.is_empty() {
            return Ok(());
        }
        layout.annotate(&text, annotation.corners, annotation.is_remark)
    }

    fn run(
        &mut self,
        content: &[u8],
        resources: Option<&'a Dictionary>,
        mut state: State,
    ) -> Result<(), &'static str> {
        let document = self.document;
        let resource =
            |kind: &[u8], key: &[u8]| entry(document, dictionary(document, resources?, kind)?, key);
        let mut saved = Vec::new();
        let (mut open_marks, mut replacing_mark) = (0usize, None);
        for operation in Content::decode_iter(content) {
            self.budget.check()?;
            let Ok(Operation { operator, operands }) = operation else {
                self.page.fault = Some(DAMAGED);
                break;
            };
            match (operator.as_str(), &operands[..]) {
                ("q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("Tf", [Object::Name(key), size]) => {
                    state.font = self.font(resource(b"Font", key));
                    state.size = size.as_float().unwrap_or(1.0);
                }
                ("Do", [Object::Name(key)]) => match resource(b"XObject", key) {
                    Some(Object::Stream(form))
                        if name(document, &form.dict, b"Subtype") == b"Form" =>
                    {
                        self.draw_form(form, resources, &state)?;
                    }
                    Some(Object::Stream(_)) => self.draw_picture(&state),
                    _ => self.page.fault = Some(DAMAGED),
                },
                ("BI", _) => self.draw_picture(&state),
                ("Tr", [Object::Integer(3)]) => self.page.has_invisible_text = true,
                ("c" | "v" | "y", _) => self.page.curves += 1,
                ("BMC" | "BDC", _) => {
                    open_marks += 1;
                    if let [_, Object::Dictionary(properties)] = &operands[..]
                        && let Ok(text) = properties.get(b"ActualText").and_then(decode_text_string)
                        // That is only a sign's code, which its font explains.
                        && !text.contains(|c| matches!(c, '\u{F020}'..='\u{F0FF}'))
                        && self.actual_text.is_none()
                    {
                        self.actual_text = Some(text);
                        replacing_mark = Some(open_marks);
                    }
                }
                ("EMC", _) => {
                    if replacing_mark.take_if(|mark| *mark == open_marks).is_some() {
                        self.actual_text = None;
                    }
                    open_marks = open_marks.saturating_sub(1);
                }
                ("Tj" | "TJ" | "'" | "\"", [.., shown]) => {
                    place(&mut state, &operator, &numbers(&operands));
                    self.show(shown, &mut state)?;
                }
                _ => place(&mut state, &operator, &numbers(&operands)),
            }
        }
        Ok(())
    }

    fn font(&mut self, object: Option<&'a Object>) -> Rc<Font> {
        let Some(Object::Dictionary(font)) = object else {
            self.page.fault = Some(DAMAGED);
            return Rc::default();
        };
        let load = || Rc::new(Font::load(self.document, font, &mut self.budget));
        self.fonts
            .entry(ptr::from_ref(font))
            .or_insert_with(load)
            .clone()
    }

    fn draw_picture(&mut self, state: &State) {
        // A picture fills the unit square.
        let [a, b, c, d, ..] = state.to_page;
        self.page.has_picture = true;
        self.page.share_of_pictures += (a * d - b * c).abs() / self.page_area;
    }

    fn draw_form(
        &mut self,
        object: &'a Stream,
        resources: Option<&'a Dictionary>,
        state: &State,
    ) -> Result<(), &'static str> {
        if self.forms.len() == MAX_FORM_DEPTH || self.forms.iter().any(|&f| ptr::eq(f, object)) {
            self.page.fault = Some(DAMAGED);
            return Ok(());
        }
        let content = self.budget.unpack(object).unwrap_or_else(|fault| {
            self.page.fault = Some(fault);
            Vec::new()
        });
        let matrix = numbers(array(self.document, &object.dict, b"Matrix"));
        let mut state = state.clone();
        state.to_page = then(matrix.try_into().unwrap_or(IDENTITY), state.to_page);
        let own = dictionary(self.document, &object.dict, b"Resources");
        self.forms.push(object);
        self.run(&content, own.or(resources), state)?;
        self.forms.pop();
        Ok(())
    }

    fn show(&mut self, shown: &Object, state: &mut State) -> Result<(), &'static str> {
        let font = state.font.clone();
        let items = shown
            .as_array()
            .map_or(std::slice::from_ref(shown), |all| all);
        for item in items {
            let Object::String(bytes, _) = item else {
                state.advance(-item.as_float().unwrap_or(0.0) / 1000.0 * state.size);
                continue;
            };
            for code in font.codes(bytes) {
                let (text, width) = font.glyph(code);
                let text = self.actual_text.as_mut().map_or(text, std::mem::take);
                self.layout.put(&text, state.draw(width))?;
                let word_spacing = if code == b" " {
                    state.word_spacing
                } else {
                    0.0
                };
                state.advance(state.letter_spacing + word_spacing);
            }
        }
        Ok(())
    }
}
