//! Which fields mark a page as a draft, as private or as retired, and which date it.
//!
//! To withhold a page by mistake does less harm than to publish one. So a mark counts in any case
//! and in any header that people write, whether or not that header can be parsed.

use super::{Field, Frontmatter, Value, dates, property};
use crate::Limits;
use crate::decode::legible_part;

/// Fields whose value is one of the words below.
const STATES: &[&str] = &["status", "state", "review_state"];
/// Fields that say only who may see a page.
const AUDIENCES: &[&str] = &[
    "visibility",
    "classification",
    "confidentiality",
    "sensitivity",
];
/// Site generators keep an author's own fields under these.
const NESTS: &[&str] = &["<<", "params", "extra", "meta", "metadata"];
const DRAFT_STATES: &[&str] = &["proposed", "needs review"];
const DRAFT_STATUSES: &[&str] = &["blocked", "unpublished"];
const PRIVATE_WORDS: &[&str] = &[
    "private",
    "hidden",
    "embargoed",
    "confidential",
    "internal",
    "withheld",
];
const RETIRED_WORDS: &[&str] = &[
    "invalidated",
    "retired",
    "superseded",
    "replaced",
    "deprecated",
    "obsolete",
    "outdated",
    "archived",
];
/// A status may also be a sentence about something else. One that marks its page has few words.
const LONGEST_BYLINE_VALUE: usize = 4;
const NEGATIONS: &[&str] = &["not", "non", "no", "longer", "formerly"];
const YES: &[&str] = &["true", "yes", "y", "on", "1"];
const NO: &[&str] = &["false", "no", "n", "off", "0"];
/// A header may follow a title or a comment of so many lines.
const LATEST_OPENING: usize = 6;
/// So many lines are read of a header that never closes.
const LONGEST_HEADER: usize = 200;
const INVISIBLE: [char; 3] = ['\u{feff}', '\u{200b}', '\u{2060}'];

/// What a page's header says about showing it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Marks {
    pub draft: bool,
    /// A private page is a draft too.
    pub private: bool,
    /// The word of its status that says so.
    pub retired: Option<&'static str>,
    /// Its `superseded_by`, however that is spelt.
    pub successor: Option<String>,
    /// Each field that dates it, by its key in lower case.
    pub dates: Vec<(String, String)>,
}

impl Marks {
    pub fn of_page(text: &str, frontmatter: &Frontmatter) -> Self {
        let mut marks = Self::default();
        for field in &frontmatter.fields {
            marks.read_value(&field.key.text, &field.value);
        }
        let yaml = frontmatter.range.clone().and_then(|range| text.get(range));
        // To YAML, `status:private` and `status = private` are no fields.
        let lines = yaml.unwrap_or_default().lines();
        for (key, value) in lines.filter(|it| !it.contains(": ")).filter_map(assignment) {
            marks.read(key, value);
        }
        let body = yaml.and_then(|_| text.get(frontmatter.body_start..));
        let lines = body.unwrap_or(text).split(['\n', '\r']);
        let lines = without_block_properties(lines)
            .map(|line| line.trim_matches(|c: char| c.is_whitespace() || INVISIBLE.contains(&c)));
        let lines = lines.filter(|line| !["", "-"].contains(line));
        if body.is_none() || lines.clone().next().is_some_and(is_fence) {
            marks.read_other_header(lines.clone());
        }
        marks.read_byline(lines);
        marks
    }

    /// For a file whose encoding is a guess, which may have garbled a mark.
    pub fn of_undecoded(bytes: &[u8], limits: &Limits) -> Self {
        let text = legible_part(bytes).normalized();
        Self::of_page(&text, &Frontmatter::parse(&text, limits))
    }

    /// Whether a field says how far along its page is, besides who may see it.
    pub fn is_status(key: &str) -> bool {
        STATES.iter().any(|it| super::same_key(it, key))
    }

    pub fn of_field(field: &Field) -> Self {
        let mut marks = Self::default();
        marks.read_value(&field.key.text, &field.value);
        marks
    }

    /// Obsidian writes a list even for one choice.
    fn read_value(&mut self, key: &str, value: &Value) {
        match value {
            Value::List(items) => items.iter().for_each(|item| self.read_value(key, item)),
            Value::Map(fields) if NESTS.contains(&key.to_lowercase().as_str()) => {
                (fields.iter()).for_each(|field| self.read_value(&field.key.text, &field.value))
            }
            _ => self.read(key, value.text().unwrap_or_default()),
        }
    }

    /// TOML, JSON, `key:: value` properties, and YAML whose fences are missing or mistyped.
    fn read_other_header<'a>(&mut self, lines: impl Iterator<Item = &'a str> + Clone) {
        let json = lines.clone().next().filter(|line| line.starts_with('{'));
        self.read_lines(json.unwrap_or_default().split(','), true);
        self.read_lines(lines.clone(), false);
        if let Some(opening) = lines.clone().take(LATEST_OPENING).position(is_fence) {
            let mut rest = lines.skip(opening);
            // Further down, three hyphens are more often a rule than a fence.
            let is_header = rest.next().is_some_and(|it| it.starts_with('+')) || opening == 0;
            self.read_lines(rest.take(LONGEST_HEADER), is_header);
        }
    }

    /// A line such as `**Status:** Confidential` near the title: alone, in a list, a table or a
    /// comment, among other fields, or as a heading with the value under it.
    fn read_byline<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let mut key_above = String::new();
        for line in lines.take(LATEST_OPENING).take_while(|it| !is_code(it)) {
            let plain = line.replace("<!--", "").replace("-->", "");
            let plain = plain.replace(['*', '>'], "");
            for cell in plain.split(['|', '·', ';']) {
                let cell = cell.trim_matches(|c: char| c.is_whitespace() || "#_-+[](".contains(c));
                let before = std::mem::replace(&mut key_above, cell.to_owned());
                match assignment(cell) {
                    Some((key, value)) if cell.contains("::") => self.read(key, value),
                    Some((key, value)) => self.read_remark(key, value),
                    None => self.read_remark(&before, cell),
                }
            }
        }
    }

    /// Many a published proposal says `Status: Draft` under its title, so here that is no mark.
    fn read_remark(&mut self, key: &str, value: &str) {
        let clause = value.split(" - ").next().unwrap_or_default();
        let clause = clause.split([',', '.', '(', '–', '—', '[']).next();
        let clause = clause.unwrap_or_default();
        if words(clause).len() <= LONGEST_BYLINE_VALUE {
            let mut found = Self::default();
            found.read(key, clause);
            self.private |= found.private;
            self.draft |= found.private;
            self.retired = self.retired.or(found.retired);
        }
    }

    /// Reads fields up to a fence or code; unless they are surely a header, only up to the first prose.
    fn read_lines<'a>(&mut self, lines: impl Iterator<Item = &'a str>, is_header: bool) {
        let (mut last_key, mut is_in_field) = ("", false);
        for line in lines.take_while(|line| !is_fence(line) && !is_code(line)) {
            if let Some((key, value)) = assignment(line) {
                self.read(key, value);
                let is_open = value.is_empty() || value.starts_with('[') && !value.contains(']');
                (last_key, is_in_field) = (if is_open { key } else { "" }, true);
            } else if line.starts_with(['-', '"', '\'']) && !last_key.is_empty() {
                self.read(last_key, line);
            } else if !is_header && !std::mem::take(&mut is_in_field) {
                // One line may be a comment or the rest of a value. Two are the body.
                break;
            }
        }
    }

    fn read(&mut self, key: &str, value: &str) {
        let key = words(key).join("_");
        // A value that no parser has read still has its comment. Logseq has commas and tags in values.
        let value = value.trim().split(" # ").next().unwrap_or_default();
        let unquoted =
            || Some(value.trim_matches(['"', '\'', ',', '}', ' '])).filter(|it| !it.is_empty());
        let key = key.as_str();
        if key == "superseded_by" {
            self.successor = self.successor.take().or(unquoted().map(str::to_owned));
        } else if dates::KEYS.contains(&key) {
            (self.dates).extend(unquoted().map(|date| (key.to_owned(), date.to_owned())));
        }
        let is_switch = ["draft", "publish", "published"].contains(&key);
        if !is_switch && ![STATES, AUDIENCES, PRIVATE_WORDS].concat().contains(&key) {
            return;
        }
        for words in value
            .split([',', '#'])
            .map(words)
            .filter(|it| !it.is_empty())
        {
            let is_one_of = |phrases: &[&str]| phrases.contains(&words.join(" ").as_str());
            let says = |wanted: &[&'static str]| {
                let is_denied = |at: usize| at > 0 && NEGATIONS.contains(&words[at - 1].as_str());
                let mut meant = (0..words.len()).filter(|&at| !is_denied(at));
                meant.find_map(|at| wanted.iter().copied().find(|it| *it == words[at]))
            };
            match key {
                "draft" => self.draft |= is_one_of(YES),
                "published" | "publish" => self.draft |= is_one_of(NO),
                _ if PRIVATE_WORDS.contains(&key) => self.private |= is_one_of(YES),
                _ if AUDIENCES.contains(&key) => self.private |= says(PRIVATE_WORDS).is_some(),
                _ => {
                    self.private |= says(PRIVATE_WORDS).is_some();
                    self.draft |= says(&["draft"]).is_some() || is_one_of(DRAFT_STATES);
                    if key == "status" {
                        self.draft |= is_one_of(DRAFT_STATUSES);
                        self.retired = self.retired.or(says(RETIRED_WORDS));
                    }
                }
            }
        }
        self.draft |= self.private;
    }
}

/// In an outline, the properties under a bullet of text are that block's. One that could be a
/// private mark still counts for the page, since no block can be withheld alone.
fn without_block_properties<'a>(
    lines: impl Iterator<Item = &'a str> + Clone,
) -> impl Iterator<Item = &'a str> + Clone {
    let judged = lines.scan(false, |is_in_block, line| {
        let is_indented = line.starts_with([' ', '\t']);
        if !is_indented {
            *is_in_block = line.starts_with("- ") && property(line).is_none();
        }
        let is_private = || {
            words(line)
                .iter()
                .any(|it| PRIVATE_WORDS.contains(&it.as_str()))
        };
        let is_blocks = *is_in_block && is_indented && line.contains("::") && !is_private();
        Some((!is_blocks).then_some(line))
    });
    judged.flatten()
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Word processors turn three hyphens into a dash.
fn is_fence(line: &str) -> bool {
    ["--", "+++", ";;;", "—", "–"]
        .iter()
        .any(|fence| line.starts_with(fence))
        || ["{", "<!--"].contains(&line)
}

fn is_code(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

/// The key and the value of `key: value`, `key = value` or `key:: value`, with any spacing.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '：', '='])?;
    let is_property = value.starts_with(':');
    let name = key.trim();
    let name = name
        .strip_prefix("- ")
        .filter(|_| is_property)
        .unwrap_or(name);
    let name = name.trim_matches(['"', '\'', '{', ' ']);
    let is_name = name.starts_with(char::is_alphabetic)
        && name.split(' ').count() <= 2
        && (name.chars()).all(|c| c.is_alphanumeric() || "_-. ".contains(c));
    is_name.then(|| (key, value.trim_start_matches(':').trim()))
}
