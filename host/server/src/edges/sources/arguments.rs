//! An operation's arguments, read the same way from a body, a URL's query or a tool call.

use std::ops::RangeInclusive;

use pontoon_plugin_api::Object;
use serde_json::{Value, json};

use super::refusal::{Answer, Refusal, Violation};
use crate::http::body;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Body,
    Url,
    Tool,
}

pub(super) struct Arguments {
    values: Object,
    place: Place,
}

impl Arguments {
    pub fn of_body(body: &[u8]) -> Answer<Self> {
        let violation = |kind, msg| Violation {
            kind,
            loc: vec!["body"],
            msg,
            input: Value::Null,
            ctx: Value::Null,
        };
        match body::json(body) {
            Ok(Value::Object(values)) => Ok(Self {
                values,
                place: Place::Body,
            }),
            Ok(_) => Err(violation("dict_type", "the body must be a JSON object".into()).into()),
            Err(error) => Err(violation("json_invalid", error.to_string()).into()),
        }
    }

    /// A key that is repeated becomes a list.
    pub fn of_url(query: Option<&str>) -> Self {
        let mut values = Object::new();
        for (key, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match values.entry(key).or_insert(Value::Null) {
                Value::Array(list) => list.push(value.into()),
                slot @ Value::Null => *slot = value.into(),
                slot => *slot = json!([slot.take(), value]),
            }
        }
        Self {
            values,
            place: Place::Url,
        }
    }

    pub fn of_tool(values: Object) -> Self {
        Self {
            values,
            place: Place::Tool,
        }
    }

    /// `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key).filter(|value| !value.is_null())
    }

    pub fn text(&self, key: &'static str) -> Answer<Option<&str>> {
        self.typed(key, "string_type", "text", Value::as_str)
    }

    pub fn flag(&self, key: &'static str) -> Answer<Option<bool>> {
        self.typed(key, "bool_parsing", "true or false", |value| match value {
            Value::Bool(flag) => Some(*flag),
            Value::Number(number) => number.as_u64().filter(|it| *it < 2).map(|it| it == 1),
            _ => match value.as_str()?.to_ascii_lowercase().as_str() {
                "true" | "1" | "yes" | "on" => Some(true),
                "false" | "0" | "no" | "off" => Some(false),
                _ => None,
            },
        })
    }

    pub fn number(&self, key: &'static str) -> Answer<Option<f64>> {
        self.typed(key, "float_parsing", "a number", number)
    }

    /// The protocol refuses a number out of range in a body, and clamps it elsewhere.
    pub fn count(&self, key: &'static str, range: RangeInclusive<u32>) -> Answer<Option<u32>> {
        let whole = |value| number(value).filter(|it| it.fract() == 0.0);
        let Some(given) = self.typed(key, "int_parsing", "a whole number", whole)? else {
            return Ok(None);
        };
        let (least, most) = range.into_inner();
        let clamped = given.clamp(least.into(), most.into());
        if clamped == given || self.place != Place::Body {
            return Ok(Some(clamped as u32));
        }
        let (kind, ctx) = if given > clamped {
            ("less_than_equal", json!({"le": most}))
        } else {
            ("greater_than_equal", json!({"ge": least}))
        };
        let violation = self.violation(key, kind, &format!("from {least} to {most}"));
        Err(Violation { ctx, ..violation }.into())
    }

    /// One text stands for a list of one. Blank entries are dropped.
    pub fn list(&self, key: &'static str) -> Answer<Vec<String>> {
        let texts = self.typed(key, "list_type", "a list of texts", |value| match value {
            Value::Array(list) => list.iter().map(Value::as_str).collect(),
            other => Some(vec![other.as_str()?]),
        })?;
        let texts = texts.into_iter().flatten().map(str::trim);
        Ok(texts.filter(|it| !it.is_empty()).map(Into::into).collect())
    }

    /// A list whose entries may also be separated by commas.
    pub fn names(&self, key: &'static str) -> Answer<Vec<String>> {
        let list = self.list(key)?;
        let names = list.iter().flat_map(|it| it.split(',')).map(str::trim);
        Ok(names.filter(|it| !it.is_empty()).map(Into::into).collect())
    }

    /// The fields to return, if the request chooses. A name that means nothing is harmless.
    pub fn fields(&self) -> Answer<Option<Vec<String>>> {
        let names = self.names("fields")?;
        Ok((!names.is_empty()).then(|| names.iter().map(|it| it.to_lowercase()).collect()))
    }

    pub fn refuse(&self, key: &'static str, kind: &'static str, expected: &str) -> Refusal {
        self.violation(key, kind, expected).into()
    }

    fn violation(&self, key: &'static str, kind: &'static str, expected: &str) -> Violation {
        let place = if self.place == Place::Url {
            "query"
        } else {
            "body"
        };
        Violation {
            kind,
            loc: vec![place, key],
            msg: format!("`{key}` must be {expected}"),
            input: self.get(key).cloned().unwrap_or_default(),
            ctx: Value::Null,
        }
    }

    fn typed<'a, T>(
        &'a self,
        key: &'static str,
        kind: &'static str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Answer<Option<T>> {
        let read = |value| read(value).ok_or_else(|| self.refuse(key, kind, expected));
        self.get(key).map(read).transpose()
    }
}

fn number(value: &Value) -> Option<f64> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|it| it.is_finite())
}
