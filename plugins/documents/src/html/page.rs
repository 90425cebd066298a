//! Follows a page's tags, keeping a stack in place of a tree so that depth costs no recursion.

use std::collections::HashMap;
use std::mem::{replace, take};

use super::elements::{
    font_family, is_block, is_drawn_formula, is_formula, is_furniture, is_machinery, is_note_mark,
    is_void, language, numerals, target,
};
use super::formula::Formula;
use super::table::Table;
use super::writer::{Gap, Span, Writer};
use super::{Tag, attribute};
use crate::numerals::Numerals;
use crate::signs::Signs;

/// Each table copies the text of those inside it, so deeper ones are read as plain blocks.
const MAX_TABLES: usize = 8;
const HEADINGS: &[&str] = &["h1", "h2", "h3", "h4", "h5", "h6"];
const LISTS: &[&str] = &["ul", "ol", "menu"];

/// What is left to do when an element ends.
enum Role {
    Inline,
    Block,
    Dropped,
    Title,
    Heading,
    Span,
    Code,
    /// A formula, or any element within one.
    Formula,
    Quote,
    /// Holds the number of the next item, if items are numbered.
    List(Option<(i64, Numerals)>),
    /// Holds the font of signs that was in use before it.
    Font(Option<Signs>),
    Item,
    Table,
    Cell {
        columns: usize,
        rows: usize,
    },
}

#[derive(Default)]
pub(super) struct Page {
    keeps_furniture: bool,
    open: Vec<(String, Role)>,
    /// Where in `open` each name is, so that no tag has to search the stack.
    places: HashMap<String, Vec<usize>>,
    dropping: bool,
    signs: Option<Signs>,
    title: String,
    in_title: bool,
    /// The language and text of the open code block.
    code: Option<(Option<String>, String)>,
    /// The open formula, and where in `open` it starts.
    formula: Option<(Formula, usize)>,
    writer: Writer,
    /// The writers set aside while table cells are written.
    outer: Vec<Writer>,
    tables: Vec<Table>,
}

impl Page {
    pub fn new(keeps_furniture: bool) -> Self {
        Self {
            keeps_furniture,
            ..Self::default()
        }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn start(&mut self, name: &str, tag: &Tag) {
        // Their end tags are optional, and often come too early.
        if matches!(name, "html" | "head" | "body") {
            return;
        }
        self.end_implied_by(name);
        let role = self.begin(name, tag);
        let places = self.places.entry(name.into()).or_default();
        places.push(self.open.len());
        self.open.push((name.into(), role));
        if tag.self_closing || is_void(name) {
            self.close_from(self.open.len() - 1);
        }
    }

    pub fn end(&mut self, name: &str) {
        match name {
            "table" => self.close(&[name], &[]),
            "tr" | "td" | "th" | "thead" | "tbody" | "tfoot" => self.close(&[name], &["table"]),
            "br" => self.writer.line_break(),
            _ if HEADINGS.contains(&name) => self.close(HEADINGS, &["table"]),
            _ => self.close(&[name], &["table"]),
        }
    }

    pub fn text(&mut self, text: &str) {
        if self.dropping {
            return;
        }
        let text = text.replace(['\u{AD}', '\u{200B}', '\0'], "");
        let text = self.signs.map(|it| it.respell(&text)).unwrap_or(text);
        if let Some((formula, _)) = &mut self.formula {
            formula.text(&text);
        } else if self.in_title {
            self.title.push_str(&text);
        } else if let Some((_, code)) = &mut self.code {
            code.push_str(&text.replace('\u{A0}', " ").replace('\r', ""));
        } else {
            self.writer.text(&text);
        }
    }

    /// The title and the body.
    pub fn finish(mut self) -> (String, String) {
        self.close_from(0);
        let words: Vec<_> = self.title.split_whitespace().collect();
        (words.join(" "), self.writer.finish())
    }

    fn innermost(&self, names: &[&str]) -> Option<usize> {
        let places = names.iter().filter_map(|&name| self.places.get(name));
        places.filter_map(|places| places.last().copied()).max()
    }

    /// Ends the innermost of `names`, unless one of `walls` is open within it.
    fn close(&mut self, names: &[&str], walls: &[&str]) {
        if let Some(place) = self.innermost(names)
            && self.innermost(walls).is_none_or(|wall| wall < place)
        {
            self.close_from(place);
        }
    }

    fn end_implied_by(&mut self, name: &str) {
        match name {
            "li" => self.close(&["li"], &["ul", "ol", "menu", "table"]),
            "dt" | "dd" => self.close(&["dt", "dd"], &["dl", "table"]),
            "td" | "th" => self.close(&["td", "th", "caption"], &["table"]),
            "tr" | "thead" | "tbody" | "tfoot" => {
                self.close(&["td", "th", "caption"], &["table"]);
                self.close(&["tr"], &["table"]);
            }
            "a" => self.close(&["a"], &["table"]),
            "rt" | "rp" | "rb" => self.close(&["rt", "rp", "rb"], &["ruby"]),
            _ if HEADINGS.contains(&name) => self.close(HEADINGS, &["table"]),
            _ => {}
        }
        if is_block(name) {
            if let Some((_, place)) = self.formula {
                self.close_from(place);
            }
            self.close(&["p"], &["table", "button", "template", "noscript"]);
        }
    }

    fn is_dropped(&self, name: &str, tag: &Tag) -> bool {
        let owners = ["article", "section", "blockquote", "figure"];
        let furniture = match name {
            "footer" => self.innermost(&owners).is_none(),
            // The heading of a fold-out section is often a button.
            "button" => self.innermost(HEADINGS).is_none(),
            _ => is_furniture(name, tag),
        };
        (is_machinery(name) && !is_formula(name, tag))
            || is_drawn_formula(tag)
            || (name == "title" && !self.title.is_empty())
            || (furniture && !self.keeps_furniture)
    }

    fn begin(&mut self, name: &str, tag: &Tag) -> Role {
        if self.dropping {
            return Role::Inline;
        }
        if self.formula.is_none() && self.is_dropped(name, tag) {
            self.dropping = true;
            return Role::Dropped;
        }
        if self.formula.is_some() || is_formula(name, tag) {
            let place = self.open.len();
            let (formula, _) = self
                .formula
                .get_or_insert_with(|| (Formula::default(), place));
            formula.start(name, tag);
            return Role::Formula;
        }
        if let Some((named, code)) = &mut self.code {
            if name == "br" || (is_block(name) && !code.ends_with('\n')) {
                code.push('\n');
            }
            *named = named.take().or_else(|| language(tag));
            return Role::Inline;
        }
        let is_heading = HEADINGS.contains(&name);
        if (is_heading || matches!(name, "table" | "pre"))
            && self.innermost(&["td"]) > self.innermost(&["th", "table"])
            && let Some(table) = self.tables.last_mut()
        {
            table.is_layout = true;
        }
        let span = |before, after| Span {
            before,
            after,
            ..Span::default()
        };
        match name {
            "title" => {
                self.in_title = true;
                Role::Title
            }
            _ if is_heading => {
                self.writer.heading(name[1..].parse().ok());
                Role::Heading
            }
            "pre" | "xmp" => {
                self.code = Some((language(tag), String::new()));
                Role::Code
            }
            "blockquote" => {
                self.writer.gap(Gap::Paragraph);
                self.writer.indent("> ".into(), "> ".into());
                Role::Quote
            }
            "ul" | "ol" | "menu" => {
                self.list_gap();
                let start = attribute(tag, "start").parse().unwrap_or(1);
                Role::List((name == "ol").then(|| (start, numerals(tag))))
            }
            "li" => self.item(tag),
            "table" | "tr" | "td" | "th" => self.table_part(name, tag),
            "br" => {
                self.writer.line_break();
                Role::Inline
            }
            "img" => self.picture(tag),
            "input" if attribute(tag, "type") == "checkbox" && self.innermost(LISTS).is_some() => {
                let checked = tag.attributes.contains_key(&b"checked"[..]);
                self.writer.text(if checked { "[x] " } else { "[ ] " });
                Role::Inline
            }
            "rt" => self.span(&["rt"], span("(", ")")),
            // Only a style sheet raises its number, which must not join one before it.
            "a" if is_note_mark(tag) && self.innermost(&["sup"]).is_none() => {
                self.span(&["a"], span("<sup>", "</sup>"))
            }
            "a" => self.link(tag),
            "b" | "strong" => self.span(&["b", "strong"], span("**", "**")),
            "i" | "em" => self.span(&["i", "em"], span("*", "*")),
            "s" | "del" | "strike" => self.span(&["s", "del", "strike"], span("~~", "~~")),
            // Without these, ten to the third would read as 103.
            "sup" if self.writer.is_raised() => Role::Inline,
            "sup" => self.span(&["sup"], span("<sup>", "</sup>")),
            "sub" => self.span(&["sub"], span("<sub>", "</sub>")),
            "code" | "kbd" | "samp" | "tt" => {
                let mut code = span("", "");
                code.code = true;
                self.span(&[], code)
            }
            "font" | "span" if let Some(family) = font_family(tag) => {
                Role::Font(replace(&mut self.signs, Signs::of(&family)))
            }
            _ if is_block(name) => self.block(),
            _ => Role::Inline,
        }
    }

    fn block(&mut self) -> Role {
        self.writer.gap(Gap::Paragraph);
        Role::Block
    }

    /// Opens `span`, unless code or one of `alike` is open already.
    fn span(&mut self, alike: &[&str], span: Span) -> Role {
        if self.writer.code_span().is_some() || self.innermost(alike).is_some() {
            return Role::Inline;
        }
        self.writer.open(span);
        Role::Span
    }

    fn link(&mut self, tag: &Tag) -> Role {
        let link = target(&attribute(tag, "href"));
        // A link cannot be inside code, so it goes around it.
        if let Some(code) = self.writer.code_span() {
            code.link = code.link.take().or(link);
            return Role::Inline;
        }
        let span = Span {
            link,
            ..Span::default()
        };
        self.span(&["a"], span)
    }

    fn picture(&mut self, tag: &Tag) -> Role {
        let alt = attribute(tag, "alt");
        match (alt.trim(), target(&attribute(tag, "src"))) {
            ("", _) => {}
            (alt, Some(source)) => self.text(&format!("![{alt}]({source})")),
            (alt, None) => self.text(alt),
        }
        Role::Inline
    }

    fn list_gap(&mut self) {
        self.writer.gap(match self.innermost(&["li"]) {
            Some(_) => Gap::Line,
            None => Gap::Paragraph,
        });
    }

    fn item(&mut self, tag: &Tag) -> Role {
        let marker = match self.innermost(LISTS).map(|place| &mut self.open[place].1) {
            Some(Role::List(Some((next, numerals)))) => {
                let number = attribute(tag, "value").parse().unwrap_or(*next);
                *next = number.saturating_add(1);
                format!("{}. ", numerals.write(number))
            }
            _ => "- ".into(),
        };
        let hanging = " ".repeat(marker.len());
        self.writer.gap(Gap::Line);
        self.writer.indent(marker, hanging);
        Role::Item
    }

    fn table_part(&mut self, name: &str, tag: &Tag) -> Role {
        let depth = self.places.get("table").map_or(0, Vec::len);
        if name == "table" && depth < MAX_TABLES {
            let mut table = Table::default();
            table.is_layout = attribute(tag, "role") == "presentation";
            self.tables.push(table);
            return Role::Table;
        }
        let in_gathered_table = name != "table" && depth == self.tables.len();
        let Some(table) = self.tables.last_mut().filter(|_| in_gathered_table) else {
            return self.block();
        };
        if name == "tr" {
            table.row();
            return Role::Inline;
        }
        self.outer.push(take(&mut self.writer));
        let count = |key| attribute(tag, key).trim().parse().unwrap_or(1);
        Role::Cell {
            columns: count("colspan"),
            rows: count("rowspan"),
        }
    }

    fn close_from(&mut self, place: usize) {
        for (name, role) in self.open.split_off(place).into_iter().rev() {
            if let Some(places) = self.places.get_mut(&name) {
                places.pop();
            }
            self.complete(role);
        }
    }

    fn complete(&mut self, role: Role) {
        match role {
            Role::Inline => {}
            Role::Block => self.writer.gap(Gap::Paragraph),
            Role::Font(earlier) => self.signs = earlier,
            Role::Dropped => self.dropping = false,
            Role::Title => self.in_title = false,
            Role::Heading => self.writer.heading(None),
            Role::Span => self.writer.close(),
            Role::Code => {
                let (language, code) = self.code.take().unwrap_or_default();
                self.writer.code_block(&language.unwrap_or_default(), &code);
            }
            Role::Formula => {
                if let Some(tex) = self.formula.as_mut().and_then(|(formula, _)| formula.end()) {
                    self.formula = None;
                    if !tex.is_empty() {
                        self.text(&format!("${tex}$"));
                    }
                }
            }
            Role::Quote => {
                self.writer.outdent();
                self.writer.gap(Gap::Paragraph);
            }
            Role::List(_) => self.list_gap(),
            Role::Item => {
                self.writer.outdent();
                self.writer.gap(Gap::Line);
            }
            Role::Table => {
                if let Some(table) = self.tables.pop() {
                    table.write(&mut self.writer);
                }
            }
            Role::Cell { columns, rows } => {
                let cell = replace(&mut self.writer, self.outer.pop().unwrap_or_default());
                if let Some(table) = self.tables.last_mut() {
                    table.cell(cell.finish(), columns, rows);
                }
            }
        }
    }
}
