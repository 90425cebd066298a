//! Works out the numbers that Word shows before clauses and headings, such as `2.1` and `(b)`.

use std::collections::{HashMap, HashSet};

use office_oxide::docx::formatting::{NumberingRef, ParagraphProperties};
use office_oxide::docx::{NumberFormat, NumberingDefinitions, StyleSheet};
use quick_xml::events::Event;

use super::rewrite::{attribute, rewrite};
use crate::numerals::Numerals;

const LEVELS: usize = 9;

pub(super) struct Numbering {
    lists: NumberingDefinitions,
    styles: Option<StyleSheet>,
    /// The definitions and levels that show every number in digits, as `Section 2.01` under `Article II`.
    legal: HashSet<(u32, u8)>,
}

/// How far each list has come in one part of a file.
#[derive(Default)]
pub(super) struct Counters {
    /// By definition, since lists that share one go on from each other unless they say otherwise.
    numbers: HashMap<u32, [Option<u32>; LEVELS]>,
    begun: HashSet<(u32, u8)>,
}

impl Numbering {
    pub fn new(lists: &str, styles: &str) -> Self {
        let (mut legal, mut at) = (HashSet::new(), (0, 0));
        rewrite(lists, |_, event| {
            let (Event::Start(tag) | Event::Empty(tag)) = event else {
                return None;
            };
            match tag.local_name().as_ref() {
                "abstractNum" => at.0 = attribute(tag, "abstractNumId")?.parse().ok()?,
                "lvl" => at.1 = attribute(tag, "ilvl")?.parse().ok()?,
                "isLgl" => _ = legal.insert(at),
                _ => {}
            }
            None
        });
        Self {
            lists: NumberingDefinitions::parse(lists.as_bytes()).unwrap_or_default(),
            styles: StyleSheet::parse(styles.as_bytes()).ok(),
            legal,
        }
    }

    /// The list and level that a style gives its paragraphs.
    pub fn of_style(&self, style: String) -> Option<NumberingRef> {
        let own = ParagraphProperties {
            style_id: Some(style),
            ..Default::default()
        };
        self.styles
            .as_ref()?
            .effective_paragraph_properties(Some(&own))
            .numbering_ref
    }

    /// Counts a paragraph, and returns its number. None for a bullet.
    pub fn next(&self, counters: &mut Counters, list: u32, level: u8) -> Option<String> {
        let (instance, own) = (
            self.lists.instances.get(&list)?,
            self.lists.resolve_level(list, level)?,
        );
        let numbers = counters
            .numbers
            .entry(instance.abstract_num_id)
            .or_default();
        let (upto, below) = numbers.split_at_mut_checked(usize::from(level) + 1)?;
        below.fill(None);
        let restarts =
            counters.begun.insert((list, level)) && instance.start_overrides.contains_key(&level);
        for (at, number) in (0..).zip(upto.iter_mut()) {
            *number = match *number {
                Some(last) if at < level => Some(last),
                Some(last) if !restarts => Some(last.saturating_add(1)),
                _ => self.lists.resolve_start(list, at),
            };
        }
        if own.format == NumberFormat::Bullet {
            return None;
        }
        let (mut label, is_legal) = (
            own.level_text.clone(),
            self.legal.contains(&(instance.abstract_num_id, level)),
        );
        for (at, number) in (0..).zip(upto) {
            let number = i64::from(number.unwrap_or(1));
            let text = match self.lists.resolve_level(list, at).map(|it| &it.format) {
                Some(NumberFormat::None) => String::new(),
                Some(NumberFormat::Other(name)) if name == "decimalZero" => format!("{number:02}"),
                Some(format) if !is_legal => numerals(format).write(number),
                _ => number.to_string(),
            };
            label = label.replace(&format!("%{}", at + 1), &text);
        }
        Some(label)
    }
}

/// Numbers in words, or in other scripts, are given in digits.
fn numerals(format: &NumberFormat) -> Numerals {
    match format {
        NumberFormat::LowerLetter => Numerals::Letters { upper: false },
        NumberFormat::UpperLetter => Numerals::Letters { upper: true },
        NumberFormat::LowerRoman => Numerals::Roman { upper: false },
        NumberFormat::UpperRoman => Numerals::Roman { upper: true },
        _ => Numerals::Decimal,
    }
}
