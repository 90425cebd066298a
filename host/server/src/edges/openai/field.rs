//! Reads a request's body field by field, so that a refusal can name the one at fault.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::OpenAiError;

pub(super) type Parsed<T> = Result<T, OpenAiError>;

/// A part of the body that knows its name, for the `param` of a refusal. Null counts as absent.
pub(super) struct Field<'a> {
    pub value: &'a Value,
    name: Cow<'static, str>,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self {
            value,
            name: "".into(),
        }
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Parsed<Option<f64>> {
        let (least, most) = (range.start(), range.end());
        let expected = format_args!("a number from {least} to {most}");
        match self.optional(expected)? {
            Some(number) if !range.contains(&number) => {
                Err(self.invalid(&format!("must be {expected}")))
            }
            number => Ok(number),
        }
    }

    pub fn flag(&self) -> Parsed<bool> {
        Ok(self.optional("true or false")?.unwrap_or(false))
    }

    /// Empty if it is absent.
    pub fn text_or_empty(&self) -> Parsed<String> {
        Ok(self.optional("text")?.unwrap_or_default())
    }

    /// One text, or a list of them.
    pub fn texts(&self) -> Parsed<Vec<String>> {
        match self.value {
            Value::String(text) => Ok(vec![text.clone()]),
            _ => Ok(self
                .optional("text, or a list of texts")?
                .unwrap_or_default()),
        }
    }

    pub fn get(&self, key: &'static str) -> Self {
        Self {
            value: &self.value[key],
            name: match &*self.name {
                "" => key.into(),
                parent => [parent, key].join(".").into(),
            },
        }
    }

    pub fn invalid(&self, why: &str) -> OpenAiError {
        OpenAiError::field(&self.name, why)
    }

    pub fn optional<T: DeserializeOwned>(&self, expected: impl Display) -> Parsed<Option<T>> {
        serde::Deserialize::deserialize(self.value)
            .map_err(|_| self.invalid(&format!("must be {expected}")))
    }

    pub fn text(&self) -> Parsed<String> {
        self.optional("text")?
            .ok_or_else(|| self.invalid("is required"))
    }

    pub fn only(&self, allowed: impl Into<Value>, why: &str) -> Parsed<()> {
        let is_allowed = self.value.is_null() || *self.value == allowed.into();
        is_allowed.then_some(()).ok_or_else(|| self.invalid(why))
    }

    pub fn each<T>(&self, read: impl Fn(&Field) -> Parsed<T>) -> Parsed<Vec<T>> {
        let item = |(at, value)| {
            let name = format!("{}[{at}]", self.name).into();
            read(&Field { value, name })
        };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().enumerate().map(item).collect(),
            _ => Err(self.invalid("must be a list")),
        }
    }
}
