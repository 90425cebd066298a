//! Edits the items of a list in frontmatter, in the form that the list has.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use itertools::Itertools;

use super::{Fields, span, yaml};
use crate::edit::error::Result;
use crate::{Field, Link, Value};

type Edits = Vec<(Range<usize>, String)>;

impl Fields<'_> {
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

    /// Removes some of [`Fields::items`], whose positions are given in order.
    pub fn remove(&mut self, key: &str, positions: &[usize]) -> Result<()> {
        let Some(field) = self.field(key).filter(|_| !positions.is_empty()).cloned() else {
            return Ok(());
        };
        self.check_in_place(key, &field)?;
        let ranges = Vec::from_iter(self.items(key).iter().map(|item| self.item_range(item)));
        let colon = self.after_colon(&field);
        let edits = if !matches!(field.value, Value::List(_)) {
            Some(vec![(colon..self.value_range(&field).end, " []".into())])
        } else if self.is_flow(&field) {
            self.flow_removals(&ranges, positions)
        } else {
            self.block_removals(colon, &ranges, positions)
        };
        let Some(edits) = edits else {
            return self.too_odd(key);
        };
        self.file.splice_all(edits);
        self.check_count(key, ranges.len() - positions.len())
    }

    /// Each item goes with one comma, and comments stay.
    fn flow_removals(&self, items: &[Option<Range<usize>>], positions: &[usize]) -> Option<Edits> {
        let (text, mut cuts) = (&self.file.text, Vec::<Range<usize>>::new());
        let range_of = |position: Option<usize>| items.get(position?).cloned().flatten();
        let has_comment = |gap: Range<usize>| text[gap].contains('#');
        for (removed, &position) in positions.iter().rev().enumerate() {
            let item = range_of(Some(position))?;
            let is_last = position + removed + 1 == items.len();
            let next = range_of(Some(position + 1).filter(|_| !is_last));
            // The cut after it may have taken the comma between them.
            let end = cuts
                .pop_if(|it| it.start == item.end)
                .map_or(item.end, |it| it.end);
            cuts.push(match (range_of(position.checked_sub(1)), next) {
                (_, Some(next)) if !has_comment(item.end..next.start) => item.start..next.start,
                (Some(previous), None) if !has_comment(previous.end..item.start) => {
                    previous.end..end
                }
                _ => {
                    let comma = text[end..].trim_start().strip_prefix(',');
                    item.start..comma.map_or(end, |rest| text.len() - rest.len())
                }
            });
        }
        Some(cuts.into_iter().map(|it| (it, String::new())).collect())
    }

    fn block_removals(
        &self,
        colon: usize,
        items: &[Option<Range<usize>>],
        positions: &[usize],
    ) -> Option<Edits> {
        let lines = |&position: &usize| {
            let item = items.get(position)?.clone()?;
            let dash = colon + self.file.text[colon..item.start].rfind('-')?;
            let (first, last) = (self.file.line(dash), self.file.line(item.end.max(1) - 1));
            Some((first.start..last.end, String::new()))
        };
        let emptied = (positions.len() == items.len()).then(|| Some((colon..colon, " []".into())));
        positions.iter().map(lines).chain(emptied).collect()
    }

    /// Makes a list say `wanted`. Items that `name` calls by a wanted name stay as they are written.
    pub fn set_list(
        &mut self,
        key: &str,
        wanted: &[String],
        name: impl Fn(&Value) -> Option<String>,
    ) -> Result<bool> {
        let present: Vec<_> = self.items(key).iter().map(name).collect();
        let kept = HashSet::<_>::from_iter(wanted);
        let is_gone = |name: &Option<String>| name.as_ref().is_some_and(|it| !kept.contains(it));
        let gone = Vec::from_iter(present.iter().positions(is_gone));
        self.remove(key, &gone)?;
        let mut changed = !gone.is_empty();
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

    /// The positions of the items that these links are in.
    pub fn positions_of(&self, key: &str, links: &[Link]) -> Vec<usize> {
        let offsets = BTreeSet::from_iter(links.iter().map(|it| it.target_range.start));
        let has_link = |item| span(item).is_some_and(|it| offsets.range(it).next().is_some());
        self.items(key).iter().positions(has_link).collect()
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
}
