//! Where the next glyph goes: the part of the graphics state that text depends on.

use std::rc::Rc;

use lopdf::Object;

use super::font::Font;
use super::layout::Place;

pub(super) type Matrix = [f32; 6];
pub(super) const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

/// The transformation that applies `m`, then `n`.
pub(super) fn then(m: Matrix, n: Matrix) -> Matrix {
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

pub(super) fn numbers(objects: &[Object]) -> Vec<f32> {
    let numbers = objects.iter().take(6).map_while(|n| n.as_float().ok());
    numbers.collect()
}

#[derive(Clone)]
pub(super) struct State {
    pub to_page: Matrix,
    line: Matrix,
    pen: Matrix,
    pub font: Rc<Font>,
    pub size: f32,
    stretch: f32,
    leading: f32,
    rise: f32,
    pub letter_spacing: f32,
    pub word_spacing: f32,
}

impl State {
    pub fn new() -> Self {
        Self {
            to_page: IDENTITY,
            line: IDENTITY,
            pen: IDENTITY,
            font: Rc::default(),
            size: 1.0,
            stretch: 1.0,
            leading: 0.0,
            rise: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
        }
    }

    fn start_line(&mut self, line: Matrix) {
        (self.line, self.pen) = (line, line);
    }

    pub fn advance(&mut self, distance: f32) {
        self.pen = if self.font.vertical {
            moved(self.pen, 0.0, distance)
        } else {
            moved(self.pen, distance * self.stretch, 0.0)
        };
    }

    /// The pen on the page, lifted as for a superscript.
    fn nib(&self) -> Matrix {
        then(moved(self.pen, 0.0, self.rise), self.to_page)
    }

    /// Moves past a glyph that is `width` ems wide, and says where it was.
    pub fn draw(&mut self, width: f32) -> Place {
        let [a, b, c, d, x, y] = self.nib();
        let (ahead, width) = if self.font.vertical {
            ([-c, -d], -1.0)
        } else {
            ([a, b], width)
        };
        self.advance(width * self.size);
        let [.., end_x, end_y] = self.nib();
        let length = ahead[0].hypot(ahead[1]).copysign(self.size);
        Place {
            start: [x, y],
            end: [end_x, end_y],
            direction: ahead.map(|part| part / length),
            size: (self.size * self.font.em * c.hypot(d)).abs(),
            is_spaced: self.letter_spacing > 0.0,
        }
    }
}

/// Applies an operator that only changes where text goes.
pub(super) fn place(state: &mut State, operator: &str, numbers: &[f32]) {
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
        ("Ts", &[rise]) => state.rise = rise,
        ("Tc", &[spacing]) => state.letter_spacing = spacing,
        ("Tw", &[spacing]) => state.word_spacing = spacing,
        ("Tz", &[percent]) => state.stretch = percent / 100.0,
        _ => {}
    }
}
