//! Reads arguments into a type, by the schema derived from that type. So the ranges and defaults
//! that a client is shown are the ones that apply, in a body, a URL's query and a tool call alike.
//!
//! A field's schema may have `x-aliases`, its other names, and `x-unlisted`, to keep it from clients.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use pontoon_plugin_api::{Error, Object, parse_object, schema_of};
use schemars::JsonSchema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Where arguments came from, which decides what becomes of a number out of range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is refused.
    Body,
    /// It is clamped.
    Url,
    /// It is clamped.
    SourceTool,
    /// Too much is clamped and too little is refused. Also, text is trimmed and blank text is absent.
    BridgeTool,
}

pub(crate) struct Arguments {
    pub values: Object,
    pub origin: Origin,
}

/// An argument that breaks the schema, as FastAPI reports one.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Violation {
    #[serde(rename = "type")]
    kind: &'static str,
    loc: Vec<String>,
    pub msg: String,
    input: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    ctx: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    #[serde(rename = "type")]
    kind: String,
    description: String,
    properties: BTreeMap<String, Schema>,
    required: Vec<String>,
    #[serde(rename = "enum")]
    choices: Vec<String>,
    minimum: Option<u32>,
    maximum: Option<u32>,
    max_items: Option<usize>,
    #[serde(rename = "x-aliases")]
    aliases: Vec<String>,
}

/// For `#[serde(default = "number::<8>")]`.
pub(crate) fn number<const N: u32>() -> u32 {
    N
}

/// The schema of `T` as clients get it.
pub(crate) fn input_schema<T: JsonSchema>() -> Object {
    simplified_schema::<T>(|schema| {
        schema.shift_remove("x-aliases");
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|_, it| it.get("x-unlisted").is_none());
        }
    })
}

/// Adds the optional arguments of `T` to a schema.
pub(crate) fn add_properties<T: JsonSchema>(schema: &mut Object) {
    let own = schema.entry("properties").or_insert(Object::new().into());
    if let (Value::Object(own), Some(Value::Object(more))) =
        (own, input_schema::<T>().remove("properties"))
    {
        own.extend(more);
    }
}

/// Without what would only cost a model context. That includes `null`, which counts as absent.
fn simplified_schema<T: JsonSchema>(more: fn(&mut Object)) -> Object {
    let mut schema = schemars::Schema::from(schema_of::<T>());
    RecursiveTransform(|schema: &mut schemars::Schema| {
        let Some(schema) = schema.as_object_mut() else {
            return;
        };
        schema.retain(|key, value| match key.as_str() {
            "default" => value.is_number(),
            key => !["format", "additionalProperties", "examples"].contains(&key),
        });
        if let Some(Value::Array(choices)) = schema.get_mut("enum") {
            choices.retain(|it| !it.is_null());
        }
        if let Some(kind) = schema.get_mut("type").filter(|it| it.is_array()) {
            *kind = kind[0].take();
        }
        more(schema);
    })
    .transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

fn cached_schema<T: JsonSchema + 'static>() -> pontoon_plugin_api::Result<Arc<Schema>> {
    static KNOWN: LazyLock<Mutex<HashMap<TypeId, Arc<Schema>>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(schema) = known.get(&TypeId::of::<T>()) {
        return Ok(schema.clone());
    }
    let schema = Arc::new(parse_object::<Schema>(&simplified_schema::<T>(|_| {}))?);
    known.insert(TypeId::of::<T>(), schema.clone());
    Ok(schema)
}

impl Arguments {
    pub fn of_body(body: &[u8]) -> Result<Self, Box<Violation>> {
        match crate::http::body::json(body) {
            Ok(Value::Object(values)) => Ok(Self {
                values,
                origin: Origin::Body,
            }),
            Ok(_) => Err(Violation::of_body(
                "dict_type",
                "the body must be a JSON object",
            )),
            Err(error) => Err(Violation::of_body("json_invalid", error)),
        }
    }

    /// A key that is repeated becomes a list.
    pub fn of_url(query: Option<&str>) -> Self {
        let mut values = Object::new();
        for (key, value) in url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            match values.entry(key).or_insert(Value::Null) {
                Value::Array(list) => list.push(value.into()),
                slot @ Value::Null => *slot = value.into(),
                slot => *slot = vec![slot.take(), value.into()].into(),
            }
        }
        Self {
            values,
            origin: Origin::Url,
        }
    }

    /// Arguments that `T` does not have are ignored.
    pub fn parse<T: JsonSchema + DeserializeOwned + 'static>(&self) -> Result<T, Box<Violation>> {
        let invalid = |error| Violation::of_body("value_error", error);
        let (schema, mut values) = (cached_schema::<T>().map_err(invalid)?, Object::new());
        for (key, field) in &schema.properties {
            let is_required = schema.required.contains(key);
            let value = match self.given(key, field) {
                Some(given) => self.coerce(key, field, &given)?,
                None => Value::Null,
            };
            if !value.is_null() && value.as_array().is_none_or(|it| !it.is_empty()) {
                values.insert(key.clone(), value);
            } else if is_required {
                let expected = format!("given ({})", field.description).replace(" ()", "");
                return Err(self.violation(key, "missing", &expected, &value));
            }
        }
        parse_object(&values).map_err(invalid)
    }

    /// The first value under any of a field's names; for a list, all of them.
    fn given(&self, key: &String, field: &Schema) -> Option<Value> {
        let names = [key].into_iter().chain(&field.aliases);
        let mut given = names.filter_map(|name| match self.values.get(name)? {
            Value::Null => None,
            Value::String(text) if self.origin == Origin::BridgeTool => Some(text.trim())
                .filter(|it| !it.is_empty())
                .map(Value::from),
            other => Some(other.clone()),
        });
        let first = given.next()?;
        if field.kind != "array" {
            return Some(first);
        }
        let lists = [first].into_iter().chain(given).map(|it| match it {
            Value::Array(items) => items,
            one => vec![one],
        });
        Some(lists.flatten().collect())
    }

    fn coerce(&self, key: &str, field: &Schema, given: &Value) -> Result<Value, Box<Violation>> {
        let refuse = |kind, expected: &str| self.violation(key, kind, expected, given);
        let as_number = || {
            let number = given
                .as_f64()
                .or_else(|| given.as_str()?.trim().parse().ok());
            number.filter(|it| it.is_finite())
        };
        Ok(match field.kind.as_str() {
            "string" if !given.is_string() => return Err(refuse("string_type", "text")),
            "string"
                if !field.choices.is_empty() && !field.choices.iter().any(|it| given == it) =>
            {
                return Err(refuse(
                    "literal_error",
                    &format!("one of {}", field.choices.join(", ")),
                ));
            }
            "object" if !given.is_object() => return Err(refuse("dict_type", "an object")),
            "boolean" => as_flag(given)
                .ok_or_else(|| refuse("bool_parsing", "true or false"))?
                .into(),
            "number" => as_number()
                .ok_or_else(|| refuse("float_parsing", "a number"))?
                .into(),
            "integer" => {
                let whole = as_number().filter(|it| it.fract() == 0.0);
                let whole = whole.ok_or_else(|| refuse("int_parsing", "a whole number"))?;
                let (least, most) = (
                    field.minimum.unwrap_or(0),
                    field.maximum.unwrap_or(u32::MAX),
                );
                let (kind, ctx) = match self.origin {
                    Origin::Body if whole > most.into() => ("less_than_equal", json!({"le": most})),
                    Origin::Body | Origin::BridgeTool if whole < least.into() => {
                        ("greater_than_equal", json!({"ge": least}))
                    }
                    _ => return Ok((whole as u32).clamp(least, most).into()),
                };
                let violation = refuse(kind, &format!("from {least} to {most}"));
                return Err(Violation { ctx, ..*violation }.into());
            }
            "array" => {
                let texts = given
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|it| Some(it.as_str()?.trim()));
                let texts: Option<Vec<_>> = texts.collect();
                let mut texts = texts.ok_or_else(|| refuse("list_type", "a list of texts"))?;
                texts.retain(|it| !it.is_empty());
                if let Some(most) = field.max_items.filter(|most| texts.len() > *most) {
                    return Err(refuse("too_long", &format!("at most {most} texts")));
                }
                texts.into()
            }
            _ => given.clone(),
        })
    }

    fn violation(
        &self,
        key: &str,
        kind: &'static str,
        expected: &str,
        input: &Value,
    ) -> Box<Violation> {
        let place = if self.origin == Origin::Url {
            "query"
        } else {
            "body"
        };
        Box::new(Violation {
            kind,
            loc: vec![place.into(), key.into()],
            msg: format!("`{key}` must be {expected}"),
            input: self.values.get(key).unwrap_or(input).clone(),
            ctx: Value::Null,
        })
    }
}

impl Violation {
    fn of_body(kind: &'static str, message: impl ToString) -> Box<Self> {
        let (loc, msg) = (vec!["body".into()], message.to_string());
        Box::new(Self {
            kind,
            loc,
            msg,
            ..Self::default()
        })
    }
}

impl From<Box<Violation>> for Error {
    fn from(violation: Box<Violation>) -> Self {
        Self::invalid(violation.msg)
    }
}

fn as_flag(value: &Value) -> Option<bool> {
    match value.to_string().trim_matches('"').to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize, Serialize, JsonSchema)]
    struct Sample {
        /// A page's id
        #[schemars(extend("x-aliases" = ["path"]))]
        id: String,
        #[serde(default = "number::<8>")]
        #[schemars(range(min = 1, max = 30))]
        limit: u32,
        #[serde(default)]
        #[schemars(length(max = 2), extend("x-aliases" = ["tag"]))]
        tags: Vec<String>,
        #[schemars(extend("x-unlisted" = true))]
        drafts: Option<bool>,
    }

    #[test]
    fn the_schema_that_is_shown_is_the_one_that_applies() {
        let properties = json!({
            "id": {"type": "string", "description": "A page's id"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 30, "default": 8},
            "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 2},
        });
        let shown = json!({"type": "object", "properties": properties, "required": ["id"]});
        assert_eq!(Value::from(input_schema::<Sample>()), shown);

        use Origin::*;
        for (origin, key, given, expected) in [
            (Body, "limit", json!(null), Ok(json!(8))),
            (Body, "limit", json!(" 3 "), Ok(json!(3))),
            (Body, "limit", json!(31), Err("less_than_equal")),
            (Body, "limit", json!(1.5), Err("int_parsing")),
            (Url, "limit", json!("1e99"), Ok(json!(30))),
            (SourceTool, "limit", json!(-4), Ok(json!(1))),
            (BridgeTool, "limit", json!(99), Ok(json!(30))),
            (BridgeTool, "limit", json!(0), Err("greater_than_equal")),
            (BridgeTool, "id", json!(" "), Ok(json!("by-alias"))),
            (Body, "id", json!("own"), Ok(json!("own"))),
            (Body, "id", json!(7), Err("string_type")),
            (Body, "path", json!(null), Err("missing")),
            (Body, "tags", json!([" a ", ""]), Ok(json!(["a", "z"]))),
            (Body, "tags", json!(["a", "b"]), Err("too_long")),
            (Body, "tags", json!([1]), Err("list_type")),
            (Url, "drafts", json!("Off"), Ok(json!(false))),
            (Url, "drafts", json!("maybe"), Err("bool_parsing")),
        ] {
            let mut values = Arguments::of_url(Some("path=by-alias&tag=z&unknown=1")).values;
            values.insert(key.into(), given.clone());
            let parsed = Arguments { values, origin }.parse::<Sample>();
            let found = parsed.map(|it| json!(it)[key].take()).map_err(|it| it.kind);
            assert_eq!(found, expected, "{key} = {given}");
        }
    }
}
