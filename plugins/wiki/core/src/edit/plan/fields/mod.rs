//! Edits frontmatter in place, so that comments, order and quoting stay.
//!
//! YAML has many corners. Each edit is therefore read back, and refused unless the field says what
//! it should and every other field says what it did.

mod lists;

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value as Json;

use super::file::File;
use super::working_copy::WorkingCopy;
use super::yaml::{self, Manner};
use crate::edit::error::{Code, Result, refuse};
use crate::parse::same_key;
use crate::{Field, Frontmatter, Limits, Problem, ProblemKind, Value};

pub(super) struct Fields<'a> {
    file: &'a mut File,
    limits: Limits,
    shown: String,
    pub read: Frontmatter,
}

impl WorkingCopy<'_> {
    /// Refuses a page whose frontmatter is not valid.
    pub fn fields(&mut self, path: &str) -> Result<Fields<'_>> {
        let (limits, shown) = (self.syntax().limits, self.shown(path));
        if self.other_header(path)?.is_some() {
            return refuse(
                Code::UnsafeEdit,
                format!(
                    "{shown} keeps its fields in TOML or as Logseq properties; edit them by hand"
                ),
            );
        }
        let file = self.open(path)?;
        let read = Frontmatter::parse(&file.text, &limits);
        if let Some(problem) = fault(&read) {
            let line = problem.line.unwrap_or(1);
            return refuse(
                Code::InvalidFrontmatter,
                format!(
                    "{shown}:{line}: {}; mend that before its fields are edited",
                    problem.message
                ),
            );
        }
        Ok(Fields {
            file,
            limits,
            shown,
            read,
        })
    }
}

impl Fields<'_> {
    /// Sets a field to some text; empty text removes it. Returns whether anything changed.
    pub fn set(&mut self, key: &str, text: &str) -> Result<bool> {
        if self.read.text(key) == Some(text) || text.is_empty() && self.read.get(key).is_none() {
            return Ok(false);
        }
        match self.field(key).cloned() {
            None => self.append(&format!("{}: {}\n", yaml::scalar(key), yaml::scalar(text))),
            Some(_) if text.is_empty() => self.remove_field(key),
            Some(field) => self.replace_scalar(&field, |old| yaml::like(old, text)),
        }
        self.check(key, |value| {
            value.and_then(Value::text).unwrap_or_default() == text
        })?;
        Ok(true)
    }

    /// Sets a field to any value; null removes it. A new field is written in the given manner.
    pub fn set_value(&mut self, key: &str, wanted: &Json, manner: &Manner) -> Result<()> {
        let expected = Some(wanted).filter(|it| !it.is_null());
        let present = self.read.get(key).map(Value::to_json);
        if present.as_ref() == expected {
            return Ok(());
        }
        match (self.field(key).cloned(), present, wanted) {
            (_, _, Json::Null) => self.remove_field(key),
            (None, ..) => self.append(&yaml::field(key, wanted, manner)),
            (_, Some(Json::Array(present)), Json::Array(wanted)) => {
                let mut rest = wanted.iter().peekable();
                let gone = present
                    .iter()
                    .positions(|item| rest.next_if_eq(&item).is_none());
                let gone = Vec::from_iter(gone);
                // New items first, or a list that loses all its old ones would forget its form.
                for item in rest {
                    self.push(key, &yaml::value(item, self.last_item(key)))?;
                }
                self.remove(key, &gone)?;
            }
            (Some(field), Some(Json::Object(_)), Json::Object(wanted))
                if self.is_block(&field) && !wanted.is_empty() =>
            {
                self.set_inner(&field, wanted)
            }
            (Some(field), ..) => self.replace_scalar(&field, |old| yaml::value(wanted, old)),
        }
        self.check(key, |value| value.map(Value::to_json).as_ref() == expected)
    }

    /// Makes a mapping that has a line for each key say `wanted`. Keys that stay keep their lines.
    fn set_inner(&mut self, outer: &Field, wanted: &serde_json::Map<String, Json>) {
        let Value::Map(inner) = &outer.value else {
            return;
        };
        let start = |field: &Field| self.file.line(field.key.range.start).start;
        let (end, mut edits) = (self.extent(outer).end, Vec::new());
        let indent = inner
            .first()
            .map_or("", |it| &self.file.text[start(it)..it.key.range.start]);
        let line = |key: &str, value| {
            format!(
                "{indent}{}: {}\n",
                yaml::scalar(key),
                yaml::value(value, "")
            )
        };
        for (at, field) in inner.iter().enumerate() {
            let lines = start(field)..inner.get(at + 1).map_or(end, start);
            match (wanted.get(&field.key.text), &field.value) {
                (Some(new), old) if *new == old.to_json() => {}
                (Some(new), Value::Scalar(old))
                    if !old.range.is_empty() && !old.text.contains('\n') =>
                {
                    edits.push((
                        old.range.clone(),
                        yaml::value(new, &self.file.text[old.range.clone()]),
                    ));
                }
                (new, _) => edits.push((
                    lines,
                    new.map(|it| line(&field.key.text, it)).unwrap_or_default(),
                )),
            }
        }
        let added = wanted
            .iter()
            .filter(|(key, _)| outer.value.get(key).is_none());
        edits.push((
            end..end,
            added.map(|(key, value)| line(key, value)).collect(),
        ));
        self.file.splice_all(edits);
    }

    /// Whether a field's value starts on a line of its own.
    fn is_block(&self, field: &Field) -> bool {
        let rest =
            &self.file.text[self.after_colon(field)..self.file.line(field.key.range.start).end];
        rest.split('#')
            .next()
            .is_some_and(|it| it.trim().is_empty())
    }

    /// A key as this page spells it, if it has the field.
    pub fn own_key(&self, key: &str) -> Option<String> {
        let like = || {
            self.read
                .fields
                .iter()
                .rfind(|it| same_key(&it.key.text, key))
        };
        Some(self.field(key).or_else(like)?.key.text.clone())
    }

    /// An earlier copy of the key goes too, or it would take over.
    fn remove_field(&mut self, key: &str) {
        let copies = self.read.fields.iter().filter(|it| it.key.text == key);
        let removals = copies.map(|it| (self.extent(it), String::new())).collect();
        self.file.splice_all(removals);
    }

    /// Puts one line of YAML, which is made from the old source, in the place of a field's value.
    fn replace_scalar(&mut self, field: &Field, new: impl FnOnce(&str) -> String) {
        let range = self.value_range(field);
        let old = self.file.text[range.clone()].trim_start();
        let header = old.lines().next().filter(|it| it.starts_with(['>', '|']));
        let comment = header.and_then(|line| Some(&line[line.find(" #")?..]));
        let new = new(old) + comment.unwrap_or_default();
        self.replace_value(range, &new);
    }

    fn field(&self, key: &str) -> Option<&Field> {
        self.read.fields.iter().rfind(|field| field.key.text == key)
    }

    fn replace_value(&mut self, range: Range<usize>, new: &str) {
        let is_at_colon = self.file.text[..range.start].ends_with(':');
        let gap = if is_at_colon { " " } else { "" };
        self.file.splice(range, &format!("{gap}{new}"));
    }

    fn append(&mut self, lines: &str) {
        match self.read.range.clone() {
            Some(block) => {
                let first = self.read.fields.first().map(|field| field.key.range.start);
                let indent =
                    " ".repeat(first.map_or(0, |start| start - self.file.line(start).start));
                self.file.insert_lines(
                    block.end,
                    &lines
                        .split_inclusive('\n')
                        .map(|line| format!("{indent}{line}"))
                        .collect::<String>(),
                );
            }
            None => self
                .file
                .insert_lines(self.read.body_start, &format!("---\n{lines}---\n")),
        }
    }

    /// A field's lines, without the blank lines and comments that lead on to the next.
    fn extent(&self, field: &Field) -> Range<usize> {
        let first = self.file.line(field.key.range.start);
        let next = self
            .read
            .fields
            .iter()
            .map(|other| self.file.line(other.key.range.start).start)
            .find(|start| *start > first.start);
        let mut end = next
            .or(self.read.range.as_ref().map(|block| block.end))
            .unwrap_or(first.end);
        let value_end =
            span(&field.value).map_or(0, |range| self.file.text[..range.end].trim_end().len());
        while end > first.end {
            let line = self.file.line(self.file.text.floor_char_boundary(end - 1));
            let text = self.file.text[line.clone()].trim();
            if line.start < value_end || !text.is_empty() && !text.starts_with('#') {
                break;
            }
            end = line.start;
        }
        first.start..end
    }

    fn after_colon(&self, field: &Field) -> usize {
        let key_end = field.key.range.end;
        key_end + self.file.text[key_end..].find(':').map_or(0, |at| at + 1)
    }

    /// A one-line scalar's own bytes; for anything else, all from the colon to the field's end.
    fn value_range(&self, field: &Field) -> Range<usize> {
        let (colon, extent) = (self.after_colon(field), self.extent(field));
        let rest = colon
            ..colon
                + self.file.text[colon..extent.end.max(colon)]
                    .trim_end()
                    .len();
        match &field.value {
            Value::Scalar(scalar)
                if scalar.plain
                    && !self.file.text[scalar.range.clone()]
                        .contains(|c: char| !c.is_whitespace()) =>
            {
                colon..colon
            }
            Value::Scalar(scalar)
                if rest.contains(&scalar.range.start)
                    && !self.file.text[rest.clone()]
                        .trim_start()
                        .starts_with(['|', '>']) =>
            {
                scalar.range.clone()
            }
            _ => rest,
        }
    }

    fn check(&mut self, key: &str, is_right: impl Fn(Option<&Value>) -> bool) -> Result<()> {
        let read = Frontmatter::parse(&self.file.text, &self.limits);
        let others = |read: &Frontmatter| {
            let mut fields = read.to_json();
            fields.shift_remove(key);
            fields
        };
        if fault(&read).is_some() || !is_right(read.get(key)) || others(&read) != others(&self.read)
        {
            return self.too_odd(key);
        }
        self.read = read;
        Ok(())
    }

    fn too_odd(&self, key: &str) -> Result<()> {
        refuse(
            Code::UnsafeEdit,
            format!(
                "{}: `{key}` is written in a way that cannot be edited safely; edit it by hand",
                self.shown
            ),
        )
    }
}

/// What makes frontmatter unfit to edit. A repeated key does not.
pub(super) fn fault(read: &Frontmatter) -> Option<&Problem> {
    let mut problems = read.problems.iter();
    problems.find(|problem| problem.kind != ProblemKind::DuplicateKey)
}

/// From a value's first scalar to its last.
fn span(value: &Value) -> Option<Range<usize>> {
    let (first, last) = match value {
        Value::Scalar(scalar) => {
            return Some(scalar.range.clone()).filter(|range| !range.is_empty());
        }
        Value::List(items) => (
            items.iter().find_map(span)?,
            items.iter().rev().find_map(span)?,
        ),
        Value::Map(fields) => {
            let last = fields.last()?;
            (
                fields.first()?.key.range.clone(),
                span(&last.value).unwrap_or(last.key.range.clone()),
            )
        }
    };
    Some(first.start..last.end.max(first.end))
}
