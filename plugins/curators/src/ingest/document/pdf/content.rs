//! Runs a page's drawing operators to learn where each glyph lands.

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream, decode_text_string};

use super::budget::{Budget, MAX_STREAM, TOO_COMPLEX};
use super::font::Font;
use super::layout::{Layout, Place};
use super::{DAMAGED, array, dictionary, entry, name};

const MAX_FORM_DEPTH: usize = 16;
const MAX_SAVED_STATES: usize = 4096;

type Matrix = [f32; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

/// The transformation that applies `m`, then `n`.
fn then(m: Matrix, n: Matrix) -> Matrix {
    [
        m[0] * n[0] + m[1] * n[2],
        m[0] * n[1] + m[1] * n[3],
        m[2] * n[0] + m[3] * n[2],
        m[2] * n[1] + m[3] * n[3],
        m[4] * n[0] + m[5] * n[2] + n[4],
        m[4] * n[1] + m[5] * n[3] + n[5],
    ]
}

fn moved(m: Matrix, x: f32, y: f32) -> Matrix {
    then([1.0, 0.0, 0.0, 1.0, x, y], m)
}

fn numbers(objects: &[Object]) -> Vec<f32> {
    let numbers = objects.iter().take(6).map_while(|n| n.as_float().ok());
    numbers.collect()
}

#[derive(Clone)]
struct State {
    to_page: Matrix,
    line: Matrix,
    pen: Matrix,
    font: Rc<Font>,
    size: f32,
    stretch: f32,
    leading: f32,
    letter_spacing: f32,
    word_spacing: f32,
}

impl State {
    fn new() -> Self {
        Self {
            to_page: IDENTITY,
            line: IDENTITY,
            pen: IDENTITY,
            font: Rc::default(),
            size: 1.0,
            stretch: 1.0,
            leading: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
        }
    }

    fn start_line(&mut self, line: Matrix) {
        (self.line, self.pen) = (line, line);
    }

    fn advance(&mut self, distance: f32) {
        self.pen = if self.font.vertical {
            moved(self.pen, 0.0, distance)
        } else {
            moved(self.pen, distance * self.stretch, 0.0)
        };
    }

    /// Moves past a glyph that is `width` ems wide, and says where it was.
    fn draw(&mut self, width: f32) -> Place {
        let [a, b, c, d, x, y] = then(self.pen, self.to_page);
        let (ahead, width) = if self.font.vertical {
            ([-c, -d], -1.0)
        } else {
            ([a, b], width)
        };
        self.advance(width * self.size);
        let [.., end_x, end_y] = then(self.pen, self.to_page);
        let length = ahead[0].hypot(ahead[1]).copysign(self.size);
        Place {
            start: [x, y],
            end: [end_x, end_y],
            direction: ahead.map(|part| part / length),
            size: (self.size * self.font.em * c.hypot(d)).abs(),
        }
    }
}

#[derive(Default)]
pub(super) struct Page {
    pub text: String,
    pub has_picture: bool,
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
        }
    }

    /// Fails only when the whole file has to be given up.
    pub fn page(&mut self, id: ObjectId) -> Result<Page, &'static str> {
        let document = self.document;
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
        let parent = |node: &&'a Dictionary| dictionary(document, node, b"Parent");
        // The limit is for a page tree that loops.
        let resources = std::iter::successors(document.get_dictionary(id).ok(), parent)
            .take(256)
            .find_map(|node| dictionary(document, node, b"Resources"));
        self.actual_text = None;
        self.run(&content, resources, State::new())?;
        self.budget.check()?;
        self.page.text = std::mem::take(&mut self.layout).finish();
        Ok(std::mem::take(&mut self.page))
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
                    Some(Object::Stream(object)) => self.draw_object(object, resources, &state)?,
                    _ => self.page.fault = Some(DAMAGED),
                },
                ("BI", _) => self.page.has_picture = true,
                ("BMC" | "BDC", _) => {
                    open_marks += 1;
                    if let [_, Object::Dictionary(properties)] = &operands[..]
                        && let Ok(text) = properties.get(b"ActualText").and_then(decode_text_string)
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

    fn draw_object(
        &mut self,
        object: &'a Stream,
        resources: Option<&'a Dictionary>,
        state: &State,
    ) -> Result<(), &'static str> {
        if name(self.document, &object.dict, b"Subtype") != b"Form" {
            self.page.has_picture = true;
            return Ok(());
        }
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

/// Applies an operator that only changes where text goes.
fn place(state: &mut State, operator: &str, numbers: &[f32]) {
    match (operator, numbers) {
        ("cm", &[a, b, c, d, x, y]) => state.to_page = then([a, b, c, d, x, y], state.to_page),
        ("BT", _) => state.start_line(IDENTITY),
        ("Tm", &[a, b, c, d, x, y]) => state.start_line([a, b, c, d, x, y]),
        ("Td", &[x, y]) => state.start_line(moved(state.line, x, y)),
        ("TD", &[x, y]) => {
            state.leading = -y;
            state.start_line(moved(state.line, x, y));
        }
        ("T*" | "'", _) => state.start_line(moved(state.line, 0.0, -state.leading)),
        ("\"", &[word, letter]) => {
            (state.word_spacing, state.letter_spacing) = (word, letter);
            state.start_line(moved(state.line, 0.0, -state.leading));
        }
        ("TL", &[leading]) => state.leading = leading,
        ("Tc", &[spacing]) => state.letter_spacing = spacing,
        ("Tw", &[spacing]) => state.word_spacing = spacing,
        ("Tz", &[percent]) => state.stretch = percent / 100.0,
        _ => {}
    }
}
