//! Edits frontmatter in place, so that comments, order and quoting stay.
//!
//! YAML has many corners. Each edit is therefore read back, and refused unless the field says what
//! it should and every other field says what it did.

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value as Json;

use super::file::File;
use super::working_copy::WorkingCopy;
use super::yaml::{self, Manner};
use crate::edit::error::{Code, Result, refuse};
use crate::parse::same_key;
use crate::{Field, Frontmatter, Layout, Limits, Problem, ProblemKind, Value};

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

    /// Where a page's own words start: after its fields, and the blank lines that follow them.
    pub fn body_start(&mut self, path: &str) -> Result<usize> {
        let after_yaml = self.parse(path)?.frontmatter.body_start;
        let start = self.other_header(path)?.unwrap_or(after_yaml);
        let lines = self.open(path)?.text[start..].split_inclusive('\n');
        let blank = lines.take_while(|line| line.trim().is_empty() && line.ends_with('\n'));
        Ok(start + blank.map(str::len).sum::<usize>())
    }

    /// The end of fields that are not YAML, if the page starts with some. Refuses a page whose lines
    /// cannot be told apart.
    pub fn other_header(&mut self, path: &str) -> Result<Option<usize>> {
        let (layout, shown) = (self.syntax().layout, self.shown(path));
        let whole = &self.open(path)?.text;
        if whole.contains('\r') && !whole.contains('\n') {
            return refuse(
                Code::UnsafeEdit,
                format!("{shown} ends its lines with CR alone; save it with LF or CRLF"),
            );
        }
        let text = whole.trim_start_matches('\u{feff}');
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let is_fence = |line: &&str| line.trim_end() == "+++";
        let count = if lines.first().is_some_and(is_fence) {
            lines[1..].iter().position(is_fence).map_or(0, |at| at + 2)
        } else {
            // As the reader finds them, or a new body could take a draft's mark with it.
            let blank = lines
                .iter()
                .take_while(|line| ["", "-"].contains(&line.trim()))
                .count();
            let is_property =
                |line: &&&str| layout == Layout::Logseq && crate::parse::property(line).is_some();
            match lines[blank..].iter().take_while(is_property).count() {
                0 => 0,
                properties => blank + properties,
            }
        };
        let rest: usize = lines[count..].iter().map(|line| line.len()).sum();
        Ok((count > 0).then_some(whole.len() - rest))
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
                gone.into_iter()
                    .rev()
                    .try_for_each(|at| self.remove(key, at))?;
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

    /// A list's items; none for a field that is absent or empty.
    pub fn items(&self, key: &str) -> &[Value] {
        match self.read.get(key) {
            Some(value @ Value::Scalar(_)) if value.text().is_none() => &[],
            value => value.map_or(&[], Value::items),
        }
    }

    /// The text of the last item, to copy its style from.
    pub fn last_item(&self, key: &str) -> &str {
        self.items(key)
            .last()
            .and_then(span)
            .and_then(|range| self.file.text.get(range))
            .unwrap_or_default()
    }

    /// Adds an item, given as one line of YAML, to the end of a list.
    pub fn push(&mut self, key: &str, item: &str) -> Result<()> {
        let count = self.items(key).len();
        let Some(field) = self.field(key).cloned() else {
            self.append(&format!("{key}:\n  - {item}\n"));
            return self.check_count(key, 1);
        };
        self.check_in_place(key, &field)?;
        let (value, last) = (
            self.value_range(&field),
            self.items(key)
                .iter()
                .rev()
                .find_map(|it| self.item_range(it)),
        );
        let source = &self.file.text[value.clone()];
        match (&field.value, last) {
            (Value::List(_), Some(last)) if self.is_flow(&field) => {
                self.file.splice(last.end..last.end, &format!(", {item}"))
            }
            (Value::List(_), None) if self.is_flow(&field) => {
                let after = value.start + source.find('[').unwrap_or(0) + 1;
                self.file.splice(after..after, item);
            }
            (Value::List(_), _) => {
                let dash = source
                    .lines()
                    .skip(1)
                    .find(|line| line.trim_start().starts_with('-'))
                    .unwrap_or("  -");
                let indent = dash[..dash.len() - dash.trim_start().len()].to_owned();
                self.file
                    .insert_lines(self.extent(&field).end, &format!("{indent}- {item}\n"));
            }
            (_, _) if count == 0 => {
                self.file
                    .insert_lines(self.extent(&field).end, &format!("  - {item}\n"));
                self.file.splice(value, "");
            }
            (lone, _) => {
                // A lone value becomes a list. Unquoted, it might mean something else there.
                let is_quoted = source.starts_with(['"', '\'']);
                let first = lone
                    .text()
                    .filter(|_| !is_quoted)
                    .map_or(source.trim().to_owned(), yaml::scalar);
                self.replace_value(value, &format!("[{first}, {item}]"));
            }
        }
        self.check_count(key, count + 1)
    }

    /// Removes one of [`Fields::items`].
    pub fn remove(&mut self, key: &str, position: usize) -> Result<()> {
        let Some(field) = self.field(key).cloned() else {
            return Ok(());
        };
        self.check_in_place(key, &field)?;
        let ranges: Vec<_> = self
            .items(key)
            .iter()
            .map(|item| self.item_range(item))
            .collect();
        let range_of = |position: Option<usize>| ranges.get(position?).cloned().flatten();
        let Some(item) = range_of(Some(position)) else {
            return self.too_odd(key);
        };
        let colon = self.after_colon(&field);
        if !matches!(field.value, Value::List(_)) {
            self.file.splice(colon..self.value_range(&field).end, " []");
        } else if self.is_flow(&field) {
            let has_comment = |gap: Range<usize>| self.file.text[gap].contains('#');
            let range = match (
                range_of(position.checked_sub(1)),
                range_of(Some(position + 1)),
            ) {
                (_, Some(next)) if !has_comment(item.end..next.start) => item.start..next.start,
                (Some(previous), None) if !has_comment(previous.end..item.start) => {
                    previous.end..item.end
                }
                _ => {
                    let comma = self.file.text[item.end..].trim_start().strip_prefix(',');
                    item.start..comma.map_or(item.end, |rest| self.file.text.len() - rest.len())
                }
            };
            self.file.splice(range, "");
        } else {
            let Some(dash) = self.file.text[colon..item.start]
                .rfind('-')
                .map(|at| colon + at)
            else {
                return self.too_odd(key);
            };
            self.file.splice(
                self.file.line(dash).start..self.file.line(item.end.max(1) - 1).end,
                "",
            );
            if ranges.len() == 1 {
                self.file.splice(colon..colon, " []");
            }
        }
        self.check_count(key, ranges.len() - 1)
    }

    /// Makes a list say `wanted`. Items that `name` calls by a wanted name stay as they are written.
    pub fn set_list(
        &mut self,
        key: &str,
        wanted: &[String],
        name: impl Fn(&Value) -> Option<String>,
    ) -> Result<bool> {
        let present: Vec<_> = self.items(key).iter().map(name).collect();
        let mut changed = false;
        for (position, name) in present.iter().enumerate().rev() {
            if name.as_ref().is_some_and(|name| !wanted.contains(name)) {
                self.remove(key, position)?;
                changed = true;
            }
        }
        for name in wanted
            .iter()
            .filter(|name| !present.iter().flatten().any(|it| it == *name))
        {
            self.push(key, &yaml::like(self.last_item(key), name))?;
            changed = true;
        }
        Ok(changed)
    }

    /// Gives an item of `related` a relation, keeping its other keys.
    pub fn set_relation(&mut self, position: usize, relation: &str) -> Result<()> {
        let (item, new) = (
            self.items("related")[position].clone(),
            yaml::scalar(relation),
        );
        let Some(range) = self.item_range(&item) else {
            return self.too_odd("related");
        };
        let source = self.file.text[range.clone()].to_owned();
        match (&item, item.get("relation").and_then(span)) {
            (_, Some(old)) => self
                .file
                .splice(old.clone(), &yaml::like(&self.file.text[old], relation)),
            (Value::Map(_), None) if source.ends_with('}') => {
                let end = range.start
                    + source[..source.len() - 1]
                        .trim_end()
                        .trim_end_matches(',')
                        .len();
                self.file.splice(end..end, &format!(", relation: {new}"));
            }
            (Value::Map(_), None) => {
                let indent = " ".repeat(range.start - self.file.line(range.start).start);
                self.file.insert_lines(
                    self.file.line(range.end - 1).end,
                    &format!("{indent}relation: {new}\n"),
                );
            }
            _ => {
                let slug = if source.starts_with(['"', '\'']) {
                    source
                } else {
                    yaml::scalar(item.text().unwrap_or_default())
                };
                let entry = format!("{{slug: {slug}, relation: {new}}}");
                let is_list = matches!(self.read.get("related"), Some(Value::List(_)));
                self.file
                    .splice(range, &if is_list { entry } else { format!("[{entry}]") });
            }
        }
        self.check("related", |value| {
            value.and_then(|list| list.items().get(position)?.get("relation")?.text())
                == Some(relation)
        })
    }

    /// The position of the item that holds an offset.
    pub fn position_at(&self, key: &str, offset: usize) -> Option<usize> {
        self.items(key)
            .iter()
            .position(|item| span(item).is_some_and(|range| range.contains(&offset)))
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

    fn is_flow(&self, field: &Field) -> bool {
        // An anchor or a tag may come first.
        let mut words = self.file.text[self.after_colon(field)..].split_whitespace();
        words
            .find(|word| !word.starts_with(['&', '!']))
            .is_some_and(|word| word.starts_with('['))
    }

    /// Refuses a list with an alias, whose items' text is somewhere else.
    fn check_in_place(&self, key: &str, field: &Field) -> Result<()> {
        let mut end = self.after_colon(field);
        let mut ranges = self.items(key).iter().filter_map(span);
        if ranges.all(|range| std::mem::replace(&mut end, range.end) <= range.start) {
            return Ok(());
        }
        self.too_odd(key)
    }

    /// With the braces of a flow mapping.
    fn item_range(&self, item: &Value) -> Option<Range<usize>> {
        let (inner, text) = (span(item)?, &self.file.text);
        let opening = text[..inner.start]
            .trim_end()
            .strip_suffix('{')
            .filter(|_| matches!(item, Value::Map(_)));
        Some(match opening {
            Some(before) => before.len()..inner.end + text[inner.end..].find('}')? + 1,
            None => inner,
        })
    }

    fn check_count(&mut self, key: &str, count: usize) -> Result<()> {
        self.check(
            key,
            |value| matches!(value, Some(Value::List(items)) if items.len() == count),
        )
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
