//! Writes MathML as TeX. Its bare text would turn one half into 12.

use itertools::Itertools;

use super::{Tag, attribute};

/// Each level copies the text of those inside it, so deeper ones are only set apart by spaces.
const MAX_DEPTH: usize = 64;

struct Element {
    name: String,
    /// The brackets of `mfenced`, or of a fraction that has no bar.
    brackets: Option<(String, String)>,
    is_source: bool,
    text: String,
    children: Vec<String>,
}

#[derive(Default)]
pub(super) struct Formula {
    open: Vec<Element>,
    too_deep: usize,
    /// The TeX that it was made from, where the page gives it.
    source: String,
}

/// A name without the prefix that XHTML and Word give it.
pub(super) fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

impl Formula {
    pub fn start(&mut self, name: &str, tag: &Tag) {
        if self.open.len() == MAX_DEPTH {
            self.too_deep += 1;
            return self.text(" ");
        }
        let name = local(name);
        let given = |key: &str, usual: &str| match tag.attributes.contains_key(key.as_bytes()) {
            true => attribute(tag, key).into_owned(),
            false => usual.to_owned(),
        };
        let has_no_bar = matches!(&*attribute(tag, "linethickness"), "0" | "0px" | "0pt");
        if self.open.is_empty() {
            self.source = attribute(tag, "alttext").into_owned();
        }
        self.open.push(Element {
            name: name.into(),
            brackets: match name {
                "mfenced" => Some((given("open", "("), given("close", ")"))),
                "mfrac" if has_no_bar => Some(("{".into(), "}".into())),
                _ => None,
            },
            is_source: name == "script" || attribute(tag, "encoding") == "application/x-tex",
            text: String::new(),
            children: Vec::new(),
        });
    }

    pub fn text(&mut self, text: &str) {
        if let Some(element) = self.open.last_mut() {
            // Invisible signs for "times" and "applied to".
            let visible = text
                .chars()
                .filter(|c| !('\u{2061}'..='\u{2064}').contains(c));
            element.text.extend(visible);
        }
    }

    /// Gives the whole formula when its outermost element ends.
    pub fn end(&mut self) -> Option<String> {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            self.text(" ");
            return None;
        }
        let element = self.open.pop()?;
        if element.is_source && !element.text.trim().is_empty() {
            self.source.clone_from(&element.text);
        }
        let tex = element.tex();
        match self.open.last_mut() {
            Some(parent) => parent.children.push(tex),
            None if self.source.trim().is_empty() => return Some(tex),
            None => return Some(self.source.trim().into()),
        }
        None
    }
}

impl Element {
    fn tex(&self) -> String {
        let text = self.text.split_whitespace().join(" ");
        let all = || {
            self.children
                .iter()
                .chain([&text])
                .filter(|it| !it.is_empty())
        };
        // A script belongs to all of its base.
        let base = |base: &str| match base.chars().all(char::is_alphanumeric) {
            true => base.to_owned(),
            false if base.chars().count() == 1 => base.to_owned(),
            false => format!("{{{base}}}"),
        };
        match (self.name.as_str(), &self.children[..], &self.brackets) {
            ("annotation" | "annotation-xml" | "mphantom", ..) => String::new(),
            ("mfrac", [a, b], None) => format!("\\frac{{{a}}}{{{b}}}"),
            ("mfrac", [a, b], _) => format!("{{{a} \\atop {b}}}"),
            ("msqrt", ..) => format!("\\sqrt{{{}}}", all().join(" ")),
            ("mroot", [a, n], _) => format!("\\sqrt[{n}]{{{a}}}"),
            ("msup", [a, up], _) => format!("{}^{{{up}}}", base(a)),
            ("msub", [a, down], _) => format!("{}_{{{down}}}", base(a)),
            ("msubsup" | "munderover", [a, down, up], _) => {
                format!("{}_{{{down}}}^{{{up}}}", base(a))
            }
            ("mover", [a, up], _) => format!("\\overset{{{up}}}{{{a}}}"),
            ("munder", [a, down], _) => format!("\\underset{{{down}}}{{{a}}}"),
            ("mprescripts", ..) => PRESCRIPTS.into(),
            ("mmultiscripts", [a, scripts @ ..], _) => {
                let mut sides = scripts.split(|it| it == PRESCRIPTS).map(|side| {
                    let pairs = side.iter().tuples();
                    pairs
                        .map(|(down, up)| format!("{{}}_{{{down}}}^{{{up}}}"))
                        .join("")
                });
                let after = sides.next().unwrap_or_default();
                format!("{}{}{after}", sides.join(""), base(a))
            }
            ("mfenced", _, Some((open, close))) => format!("{open}{}{close}", all().join(", ")),
            ("mtable", rows, _) => {
                format!("\\begin{{matrix}} {} \\end{{matrix}}", rows.join(" \\\\ "))
            }
            ("mtr" | "mlabeledtr", cells, _) => cells.join(" & "),
            ("mtext", ..) if !text.is_empty() => format!("\\text{{{text}}}"),
            ("mo", ..) if matches!(&*text, "{" | "}" | "%" | "&" | "#" | "$") => {
                format!("\\{text}")
            }
            _ => all().join(" "),
        }
    }
}

/// Stands between the scripts that follow their base and those that lead it.
const PRESCRIPTS: &str = "\\prescripts";
