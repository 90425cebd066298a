//! The markers: the one way in which each is written, and the many in which it is read.

use std::sync::LazyLock;

use regex::Regex;

use super::{Entry, Item, Language, Value, pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Goal,
    Role,
    Quota,
    /// The one-line assessment, which tables replaced.
    Legacy,
    Negotiation,
}

/// Who put an item in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Setter {
    Parent,
    Children,
}

impl Language {
    pub(super) fn field(self, field: Field) -> &'static str {
        match field {
            Field::Goal => self.pick("> Goal: ", "> 目标："),
            Field::Role => self.pick("> Role: ", "> 角色："),
            Field::Quota => self.pick("> Quota: ", "> 配额："),
            Field::Legacy => self.pick("> Assessment: ", "> 考核："),
            Field::Negotiation => self.pick("> Negotiation: ", "> 协商："),
        }
    }

    pub(super) fn table(self) -> &'static str {
        self.pick("> Assessment | Total ", "> 考核｜总分 ")
    }

    pub(super) fn item(self) -> &'static str {
        self.pick("> Criterion | ", "> 考核项｜")
    }

    pub(super) fn bar(self) -> &'static str {
        self.pick(" | ", "｜")
    }

    pub(super) fn setter(self, setter: Setter) -> &'static str {
        match setter {
            Setter::Parent => self.pick("set by parent", "父层定"),
            Setter::Children => self.pick("proposed by children", "子上报"),
        }
    }
}

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^\x20{0,3} > \s* (?:[-*]\s+)?
        (?<open>\*\*|__)? (?<name>[A-Za-z\p{Han}]+) (?<close>\*\*|__)? \s* (?<sign>[:：|｜])",
    )
});

static TOTAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^[*\s]* (?<word>(?i:total|总分|總分)[*\s:：]*)?
        (?<total>[0-9０-９]+(?:[.．][0-9０-９]+)?) (?<closer>\**$)?",
    )
});

/// Only the criterion may hold a bar, as it does in `[[page|label]]`.
static CELLS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(.+?)(\s*[|｜]\s*)([^|｜]*?)(\s*[|｜]\s*)([^|｜]+?)(\s*[|｜])?$"));

impl Entry {
    /// `None` for a line with no known marker.
    pub(super) fn read(line: &str) -> Option<Self> {
        let found = MARKER.captures(line)?;
        let mut rest = line[found[0].len()..].trim_end();
        let mut start = found[0].len();
        let mut closer = "";
        if let (Some(open), None) = (found.name("open"), found.name("close")) {
            let bold = open.as_str();
            if let Some(after) = rest.trim_start().strip_prefix(bold) {
                start += rest.len() - after.len();
                rest = after;
            } else {
                let inside = rest.strip_suffix(bold)?.trim_end();
                (rest, closer) = rest.split_at(inside.len());
            }
        }
        let text = rest.trim_start();
        start += rest.len() - text.len();
        let end = start + text.len() + closer.len();

        let name = found["name"].to_ascii_lowercase();
        let mut entry = Self {
            marker: line[..start].to_owned(),
            language: Language::of(&name),
            value: Value::BrokenItem(text.to_owned()),
            closer: closer.to_owned(),
            trailing_space: line[end..].to_owned(),
        };
        // With no value between them, the spaces would pile up at each translation.
        if text.is_empty() {
            entry.marker += &std::mem::take(&mut entry.trailing_space);
        }
        let colon = matches!(&found["sign"], ":" | "：");
        let field = match name.as_str() {
            "goal" | "目标" | "目標" => Field::Goal,
            "role" | "角色" => Field::Role,
            "quota" | "配额" | "配額" => Field::Quota,
            "negotiation" | "协商" | "協商" => Field::Negotiation,
            "assessment" | "考核" => {
                if entry.read_table(text, colon).is_some() {
                    return Some(entry);
                }
                colon.then_some(Field::Legacy)?
            }
            // With a colon and no bar, it is a sentence that happens to begin with the word.
            "criterion" | "考核项" | "考核項" if !colon || text.contains(['|', '｜']) => {
                entry.read_item(text);
                return Some(entry);
            }
            _ => return None,
        };
        entry.value = Value::Field(field, text.to_owned());
        Some(entry)
    }

    fn read_table(&mut self, text: &str, colon: bool) -> Option<()> {
        let found = TOTAL.captures(text)?;
        let total = found.name("total")?;
        let bare = found.name("closer");
        // After a colon, anything but the plain total is a one-line assessment.
        if colon && (bare.is_none() || found.name("word").is_none()) {
            return None;
        }
        let closer = bare.map_or("", |it| it.as_str());
        self.marker += &text[..total.start()];
        self.closer.insert_str(0, closer);
        self.value = Value::Table {
            total: total.as_str().to_owned(),
            remark: text[total.end() + closer.len()..].to_owned(),
        };
        Some(())
    }

    fn read_item(&mut self, text: &str) -> Option<()> {
        let cells = CELLS.captures(text)?;
        self.value = Value::Item(Item {
            criterion: cells[1].to_owned(),
            points: cells[3].to_owned(),
            setter: Setter::read(&cells[5])?,
            setter_spelling: cells[5].to_owned(),
            bars: [cells[2].to_owned(), cells[4].to_owned()],
        });
        self.closer
            .insert_str(0, cells.get(6).map_or("", |it| it.as_str()));
        Some(())
    }
}

impl Setter {
    fn read(text: &str) -> Option<Self> {
        let letters: String = text.chars().filter(|c| c.is_alphanumeric()).collect();
        match letters.to_lowercase().as_str() {
            "setbyparent" | "setbytheparent" | "parent" | "父层定" | "父層定" => {
                Some(Self::Parent)
            }
            "proposedbychildren" | "proposedbythechildren" | "children" | "子上报" | "子上報" => {
                Some(Self::Children)
            }
            _ => None,
        }
    }
}
