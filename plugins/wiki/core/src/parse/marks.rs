//! Which fields mark a page as a draft, as private or as retired.
//!
//! To withhold a page by mistake does less harm than to publish one. So a mark counts in any case
//! and in any header that people write, whether or not that header can be parsed.

use super::{Field, Frontmatter, Value};

const KEYS: &[&str] = &[
    "draft",
    "private",
    "confidential",
    "published",
    "publish",
    "visibility",
    "review_state",
    "state",
    "status",
];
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
        let lines = lines
            .map(|line| line.trim_matches(|c: char| c.is_whitespace() || INVISIBLE.contains(&c)));
        let lines = lines.filter(|line| !["", "-"].contains(line));
        if body.is_none() || lines.clone().next().is_some_and(is_fence) {
            marks.read_other_header(lines.clone());
        }
        marks.read_byline(lines);
        marks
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
            Value::Map(fields) if key == "<<" => {
                (fields.iter()).for_each(|field| self.read_value(&field.key.text, &field.value))
            }
            _ => self.read(key, value.text().unwrap_or_default()),
        }
    }

    /// TOML, JSON, `key:: value` properties, and YAML whose fences are missing or mistyped.
    fn read_other_header<'a>(&mut self, lines: impl Iterator<Item = &'a str> + Clone) {
        let json = lines.clone().next().filter(|line| line.starts_with("{\""));
        self.read_lines(json.unwrap_or_default().split(','), true);
        self.read_lines(lines.clone(), false);
        if let Some(opening) = lines.clone().take(LATEST_OPENING).position(is_fence) {
            let mut rest = lines.skip(opening);
            // Further down, three hyphens are more often a rule than a fence.
            let is_header = rest.next().is_some_and(|it| it.starts_with('+')) || opening == 0;
            self.read_lines(rest.take(LONGEST_HEADER), is_header);
        }
    }

    /// A line such as `**Status:** Confidential` near the title. Many a published proposal says
    /// `Status: Draft` there, so only a property counts for that.
    fn read_byline<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        for line in lines.take(LATEST_OPENING).take_while(|it| !is_code(it)) {
            let plain = line.replace(['*', '>'], "");
            if let Some((key, value)) = assignment(&plain)
                && (plain.contains("::")
                    || PRIVATE_WORDS.contains(&words(value).join(" ").as_str()))
            {
                self.read(key, value);
            }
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
        if !KEYS.contains(&key.as_str()) {
            return;
        }
        // A value that no parser has read still has its comment. Logseq has commas and tags in values.
        let value = value.trim().split(" # ").next().unwrap_or_default();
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
            match key.as_str() {
                "draft" => self.draft |= is_one_of(YES),
                "private" | "confidential" => self.private |= is_one_of(YES),
                "published" | "publish" => self.draft |= is_one_of(NO),
                "visibility" => self.private |= says(PRIVATE_WORDS).is_some(),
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
        || line == "{"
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
    let name = name.trim_matches(['"', '\'', '{']);
    let is_name = name.starts_with(char::is_alphabetic)
        && name.split(' ').count() <= 2
        && (name.chars()).all(|c| c.is_alphanumeric() || "_-. ".contains(c));
    is_name.then(|| (key, value.trim_start_matches(':').trim()))
}
