use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value as Json;

use super::{Lines, lines_from, range_in, salvage, yaml};
use crate::{Limits, Problem, ProblemKind};

/// A page's YAML block, with every scalar as it was written.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Frontmatter {
    /// The YAML between the fences, if there is a closed block.
    pub range: Option<Range<usize>>,
    /// Where the body starts: after the closing fence, or after a byte order mark.
    pub body_start: usize,
    /// The top-level fields in order, repeated keys included.
    pub fields: Vec<Field>,
    /// What is wrong with the block.
    pub problems: Vec<Problem>,
}

/// A key and its value.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// The key.
    pub key: Scalar,
    /// The value.
    pub value: Value,
}

/// A YAML value. An unquoted `[[wikilink]]` is a scalar, not a list in a list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// Text, a number, a boolean or null.
    Scalar(Scalar),
    /// A sequence.
    List(Vec<Value>),
    /// A mapping.
    Map(Vec<Field>),
}

/// A scalar, never converted: `1.10` stays `1.10`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scalar {
    /// Its text, with quotes and escapes resolved.
    pub text: String,
    /// Whether it was written without quotes, and so may be a number, a boolean or null.
    pub plain: bool,
    /// Its source, quotes included.
    pub range: Range<usize>,
}

impl Frontmatter {
    /// Finds and reads the block at the top of `text`, keeping what it can of invalid YAML.
    pub fn parse(text: &str, limits: &Limits) -> Self {
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut found = Self {
            body_start: start,
            ..Self::default()
        };
        let mut lines = lines_from(text, start)
            .skip_while(|(_, line)| line.trim().is_empty())
            .peekable();
        // Models sometimes wrap the block in a code fence.
        let fenced = lines
            .next_if(|(_, line)| line.trim_end() == "```yaml")
            .is_some();
        let Some((opening, line)) = lines.next().filter(|(_, line)| line.trim_end() == "---")
        else {
            return found;
        };
        let yaml_start = opening + line.len();
        let line_of = |at: usize| Some(Lines::new(&text[..text.floor_char_boundary(at)]).at(at));
        let Some((closing, line)) =
            lines.find(|(_, line)| matches!(line.trim_end(), "---" | "..."))
        else {
            let message = "the frontmatter never closes; add a `---` line after it";
            found.problems.push(Problem::new(
                ProblemKind::UnclosedFrontmatter,
                line_of(opening),
                message,
            ));
            return found;
        };
        let last = lines
            .next()
            .filter(|(_, line)| fenced && line.trim_end() == "```");
        let (last_start, last) = last.unwrap_or((closing, line));
        let range = yaml_start..closing;
        match yaml::read(text, range.clone(), limits) {
            Ok(Some(Value::Map(fields))) => found.fields = fields,
            Ok(None) => {}
            // Prose or a list between two rules is body.
            Ok(Some(_)) => return found,
            Err(fault) => {
                let line = line_of(fault.at.min(closing - 1));
                found.problems.push(Problem::new(
                    ProblemKind::InvalidFrontmatter,
                    line,
                    fault.message,
                ));
                found.fields = salvage::fields(text, range.clone(), limits);
            }
        }
        let (lines, mut seen) = (Lines::new(&text[..closing]), HashMap::new());
        for Field { key, .. } in &found.fields {
            if let Some(first) = seen.insert(&key.text, lines.at(key.range.start)) {
                let message = format!(
                    "`{}` is also set on line {first}; the last value counts",
                    key.text
                );
                let line = Some(lines.at(key.range.start));
                found
                    .problems
                    .push(Problem::new(ProblemKind::DuplicateKey, line, message));
            }
        }
        Self {
            range: Some(range),
            body_start: last_start + last.len(),
            ..found
        }
    }

    /// The last value of a key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        last_value(&self.fields, key)
    }

    /// A key's text, unless it is empty or not a scalar.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// The fields as JSON. Numbers that would not survive the trip stay text.
    pub fn to_json(&self) -> serde_json::Map<String, Json> {
        json_object(&self.fields)
    }

    /// Takes Logseq's leading `key:: value` lines as fields.
    pub(crate) fn add_properties(&mut self, text: &str) {
        let lines = lines_from(text, self.body_start)
            .map(|(_, line)| line)
            .skip_while(|line| ["", "-"].contains(&line.trim()));
        for (key, value) in lines.map_while(property) {
            let value = Value::Scalar(Scalar::verbatim(text, value.trim()));
            self.fields.push(Field {
                key: Scalar::verbatim(text, key.trim()),
                value,
            });
        }
    }
}

impl Scalar {
    /// `part` is a slice of `text`.
    pub(super) fn verbatim(text: &str, part: &str) -> Self {
        Self {
            text: part.into(),
            plain: true,
            range: range_in(text, part),
        }
    }

    fn is_null(&self) -> bool {
        self.plain && matches!(self.text.as_str(), "" | "~" | "null" | "Null" | "NULL")
    }
}

impl Value {
    /// A scalar's trimmed text, unless it is empty or null.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Scalar(scalar) if !scalar.is_null() => {
                Some(scalar.text.trim()).filter(|text| !text.is_empty())
            }
            _ => None,
        }
    }

    /// A list's items. Any other value is a list of one.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The last value of a key in a mapping.
    pub fn get(&self, key: &str) -> Option<&Value> {
        match self {
            Self::Map(fields) => last_value(fields, key),
            _ => None,
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(fields) => Json::Object(json_object(fields)),
            Self::Scalar(scalar) if scalar.is_null() => Json::Null,
            Self::Scalar(Scalar {
                text, plain: false, ..
            }) => text.as_str().into(),
            Self::Scalar(Scalar { text, .. }) => match text.as_str() {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                _ => match text.parse::<serde_json::Number>() {
                    Ok(number) if number.to_string() == *text => number.into(),
                    _ => text.as_str().into(),
                },
            },
        }
    }
}

/// The key and the value of `key:: value`. The value may be empty.
pub(crate) fn property(line: &str) -> Option<(&str, &str)> {
    let bulleted = line.trim_start().strip_prefix("- ");
    let (key, value) = bulleted.unwrap_or(line).split_once("::")?;
    let is_spaced = value.is_empty() || value.starts_with(char::is_whitespace);
    // In a block or a sentence, `a::b` is more likely a name from a program.
    let lacks_only_a_space = bulleted.is_none() && !key.trim().contains(' ');
    (is_spaced || lacks_only_a_space).then_some((key, value))
}

fn last_value<'a>(fields: &'a [Field], key: &str) -> Option<&'a Value> {
    fields
        .iter()
        .rfind(|field| field.key.text == key)
        .map(|field| &field.value)
}

fn json_object(fields: &[Field]) -> serde_json::Map<String, Json> {
    fields
        .iter()
        .map(|field| (field.key.text.clone(), field.value.to_json()))
        .collect()
}
