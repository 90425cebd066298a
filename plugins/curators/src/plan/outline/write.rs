//! From the tree to text, with the markers as they were read or in another language.

use std::fmt::{self, Display, Formatter};

use super::{Content, Entry, Language, Node, Outline, Value};

impl Outline {
    /// Gives every marker and setter its proper spelling in `language`, and changes nothing else.
    pub(crate) fn translate(&mut self, language: Language) {
        self.language = language;
        translate(&mut self.roots, language);
    }
}

fn translate(nodes: &mut [Node], language: Language) {
    for node in nodes {
        for line in &mut node.body {
            if let Content::Entry(entry) = &mut line.content {
                entry.translate(language);
            }
        }
        translate(&mut node.children, language);
    }
}

impl Entry {
    fn translate(&mut self, language: Language) {
        let marker = match &mut self.value {
            Value::Field(field, _) => language.field(*field),
            Value::Table { remark, .. } => {
                // Bold that began before the total goes with the old marker.
                if self.marker.contains("**") && remark.starts_with("** ") {
                    remark.drain(..2);
                }
                language.table()
            }
            Value::BrokenItem(_) => language.item(),
            Value::Item(item) => {
                item.bars.fill(language.bar().to_owned());
                item.setter_spelling = language.setter(item.setter).to_owned();
                language.item()
            }
        };
        self.marker = marker.to_owned();
        self.language = language;
        self.closer.clear();
    }
}

impl Display for Outline {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.bom {
            f.write_str("\u{feff}")?;
        }
        self.lines()
            .try_for_each(|line| write!(f, "{}{}", line.content, line.ending))
    }
}

impl Display for Content {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Verbatim(text) => f.write_str(text),
            Self::Entry(Entry {
                marker,
                value,
                closer,
                trailing_space,
                ..
            }) => write!(f, "{marker}{value}{closer}{trailing_space}"),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(_, text) | Self::BrokenItem(text) => f.write_str(text),
            Self::Table { total, remark } => write!(f, "{total}{remark}"),
            Self::Item(item) => {
                let [before, after] = &item.bars;
                write!(f, "{}{before}{}", item.criterion, item.points)?;
                write!(f, "{after}{}", item.setter_spelling)
            }
        }
    }
}
