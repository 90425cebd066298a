//! Sets any field of a page, under the name and in the manner of its wiki, and keeps up those that
//! follow from an edit.

use itertools::Itertools;
use serde_json::Value as Json;

use super::working_copy::WorkingCopy;
use super::yaml::Manner;
use crate::edit::error::{Code, Result, refuse};
use crate::parse::dates::written_like;
use crate::parse::same_key;
use crate::{Layout, Page, Value, is_count_field, is_updated_field};

impl Manner {
    pub fn of(page: Page<'_>, key: &str) -> Option<Self> {
        let fields = page.frontmatter().fields;
        let field = fields.iter().rfind(|it| same_key(&it.key.text, key))?;
        let after = page.text()[field.key.range.end..].split_once(':')?.1;
        let source = |item: &Value| match item {
            Value::Scalar(scalar) => page.text().get(scalar.range.clone()),
            _ => None,
        };
        let item = after
            .lines()
            .nth(1)
            .filter(|it| it.trim_start().starts_with("- "));
        Some(Self {
            is_flow: after.trim_start().starts_with('['),
            scalar: field
                .value
                .items()
                .iter()
                .find_map(source)
                .unwrap_or_default()
                .into(),
            indent: item.map(|it| it[..it.len() - it.trim_start().len()].into()),
        })
    }
}

impl WorkingCopy<'_> {
    /// Null removes the field. `example` is the page to copy from where this one lacks it.
    pub fn set_field(
        &mut self,
        path: &str,
        key: &str,
        value: &Json,
        example: Option<Page<'_>>,
    ) -> Result<()> {
        if key.trim().is_empty() || key.contains(char::is_control) {
            return refuse(
                Code::InvalidArgument,
                format!("{key:?} cannot be the name of a field"),
            );
        }
        let has_yaml = self.parse(path)?.frontmatter.range.is_some();
        if self.syntax().layout == Layout::Logseq && !has_yaml {
            return self.set_property(path, key, value);
        }
        let mut fields = self.fields(path)?;
        // As in a query, `venue.name` is a field within another, where the page has that other.
        if let Some((outer, inner)) = key
            .split_once('.')
            .filter(|_| fields.own_key(key).is_none())
            && let Some(outer) = fields.own_key(outer)
            && let Some(mut whole @ Json::Object(_)) = fields.read.get(&outer).map(Value::to_json)
        {
            set_within(&mut whole, inner, value);
            return fields.set_value(&outer, &whole, &Manner::default());
        }
        let usual = example.and_then(|page| page.properties().keys().find(|it| same_key(it, key)));
        let key = fields.own_key(key).unwrap_or(usual.unwrap_or(key).into());
        let manner = example.and_then(|page| Manner::of(page, &key));
        fields.set_value(&key, value, &manner.unwrap_or_default())
    }

    /// Moves the date on which the page last changed to today, and corrects its count of sources,
    /// where it keeps such fields and the edit has not set them.
    pub fn touch(&mut self, path: &str) -> Result<()> {
        let (Some(page), Some(today)) = (self.wiki.at_path(path), crate::date(self.today)) else {
            return Ok(());
        };
        let wiki = self.wiki;
        let (set, count) = (
            &self.wiki.options.style.updated,
            self.parse(path)?.meta.sources.len(),
        );
        let (before, Ok(mut fields)) = (page.frontmatter().to_json(), self.fields(path)) else {
            return Ok(());
        };
        let kept = fields.read.to_json().into_iter();
        for (key, value) in kept.filter(|(key, value)| before.get(key) == Some(value)) {
            let is_date = set
                .as_ref()
                .map_or(is_updated_field(&key), |it| same_key(it, &key));
            let new = match &value {
                _ if is_count_field(&key) && value == page.meta().sources.len() => {
                    Some(count.into())
                }
                _ if !is_date => None,
                Json::Null => Some(today.to_string().into()),
                Json::String(old) if old.trim().is_empty() => Some(today.to_string().into()),
                Json::String(old) => {
                    written_like(old, today, || wiki.is_day_first(&key)).map(Json::from)
                }
                Json::Number(old) => {
                    written_like(&old.to_string(), today, || None).and_then(|it| it.parse().ok())
                }
                _ => None,
            };
            if let Some(new) = new {
                fields.set_value(&key, &new, &Manner::default())?;
            }
        }
        Ok(())
    }

    /// Logseq's `key:: value`, among the properties with which a page starts.
    fn set_property(&mut self, path: &str, key: &str, value: &Json) -> Result<()> {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let text = |item: &Json| {
            item.as_str()
                .map_or_else(|| item.to_string(), str::to_owned)
        };
        let written = items.iter().map(text).join(", ");
        let is_nested = items.iter().any(|it| it.is_object() || it.is_array());
        if is_nested || written.contains(['\r', '\n']) || key.contains([':', ' ']) {
            let message = format!(
                "a Logseq property is one line, under a name without spaces or colons; `{key}` cannot be set so"
            );
            return refuse(Code::InvalidArgument, message);
        }
        let (end, fields) = (self.other_header(path)?, self.parse(path)?.frontmatter);
        let file = self.open(path)?;
        let own = Vec::from_iter(
            fields
                .fields
                .iter()
                .filter(|it| same_key(&it.key.text, key)),
        );
        match (own.last().map(|it| &it.value), end) {
            _ if value.is_null() => {
                let lines = own
                    .iter()
                    .map(|it| (file.line(it.key.range.start), String::new()));
                file.splice_all(lines.collect());
            }
            (Some(Value::Scalar(old)), _) if !old.text.is_empty() => {
                file.splice(old.range.clone(), &written)
            }
            (Some(Value::Scalar(old)), _) => {
                let line = file.line(old.range.start.saturating_sub(1));
                let end = line.start + file.text[line].trim_end().len();
                file.splice(end..end, &format!(" {written}"));
            }
            (_, Some(end)) => {
                let is_in_block = file.text[file.line(end - 1)].starts_with([' ', '-']);
                let indent = if is_in_block { "  " } else { "" };
                file.insert_lines(end, &format!("{indent}{key}:: {written}\n"));
            }
            (_, None) => file.insert_lines(fields.body_start, &format!("{key}:: {written}\n\n")),
        }
        Ok(())
    }
}

fn set_within(whole: &mut Json, key: &str, value: &Json) {
    let Json::Object(fields) = whole else { return };
    let nested = key
        .split_once('.')
        .filter(|(outer, _)| fields.get(*outer).is_some_and(Json::is_object));
    match nested {
        Some((outer, inner)) => set_within(&mut fields[outer], inner, value),
        None if value.is_null() => drop(fields.shift_remove(key)),
        None => drop(fields.insert(key.into(), value.clone())),
    }
}
