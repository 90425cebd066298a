//! Refuses the arguments that a tool's own schema forbids, and no others.

use std::any::Any;
use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::schema;
use serde_json::Value;

use super::Target;

/// A tool's schema, compiled at the tool's first call. None if it cannot be.
#[derive(Default)]
pub(crate) struct ArgumentSchema(OnceLock<Option<Validator>>);

pub(super) fn check(target: Target<'_>, input: &mut dyn Any) -> Result<()> {
    match (target, input.downcast_mut::<ToolCall>()) {
        (Target::Tool(offered), Some(call)) => {
            offered.schema.check(&offered.tool, &mut call.arguments)
        }
        (_, Some(_)) => Err(Error::denied("a tool is called only through a toolbox")),
        (_, None) => Ok(()),
    }
}

impl ArgumentSchema {
    fn check(&self, tool: &Tool, arguments: &mut Object) -> Result<()> {
        let Some(validator) = self.0.get_or_init(|| compile(tool)) else {
            return Ok(());
        };
        let mut given = Value::Object(std::mem::take(arguments));
        if !validator.is_valid(&given) {
            drop_forbidden_nulls(validator, tool, &mut given);
            // A misspelt argument explains a missing one, so it is named first.
            let errors = faults(validator, tool, &given);
            if let Some(error) = errors.min_by_key(|it| unknown_arguments(it).is_empty()) {
                return Err(refusal(tool, &error));
            }
        }
        *arguments = given.into_field();
        Ok(())
    }
}

/// The validator's errors, without those for what the schema's author did not forbid.
fn faults<'a>(
    validator: &'a Validator,
    tool: &Tool,
    given: &'a Value,
) -> impl Iterator<Item = ValidationError<'a>> {
    let schema = Value::Object(tool.input_schema.clone());
    validator.iter_errors(given).filter(move |error| {
        // OpenAPI's way to allow null, which servers that are made from it keep.
        let parent = error.schema_path().as_str().rsplit_once('/');
        let nullable = parent.and_then(|(it, _)| schema.pointer(&format!("{it}/nullable")));
        let is_allowed = error.instance().is_null() && nullable == Some(&Value::Bool(true));
        let is_unproven = matches!(
            error.kind(),
            ValidationErrorKind::BacktrackLimitExceeded { .. }
        );
        !is_allowed && !is_unproven
    })
}

/// A schema that cannot be read forbids nothing. `format` and the content keywords only describe.
fn compile(tool: &Tool) -> Option<Validator> {
    if tool.input_schema.is_empty() {
        return None;
    }
    let options = jsonschema::options()
        .offline()
        .without_content_encoding_support("base64")
        .without_content_media_type_support("application/json");
    let compiled =
        (options.should_validate_formats(false)).build(&Value::Object(tool.input_schema.clone()));
    if let Err(error) = &compiled {
        let name = &tool.name;
        tracing::warn!("the arguments of `{name}` go unchecked, as its schema is invalid: {error}");
    }
    compiled.ok()
}

/// Models send null for what they mean to leave out. A null that the schema allows may mean
/// something else, so it stays.
fn drop_forbidden_nulls(validator: &Validator, tool: &Tool, given: &mut Value) {
    let mut forbidden = Vec::new();
    for error in faults(validator, tool, given) {
        let key = error.instance_path().as_str().strip_prefix('/');
        forbidden.extend(key.map(|key| key.replace("~1", "/").replace("~0", "~")));
        forbidden.extend_from_slice(unknown_arguments(&error));
    }
    let required = schema::required(&tool.input_schema);
    forbidden.retain(|key| !required.contains(&key.as_str()));
    if let Value::Object(given) = given {
        given.retain(|key, value| !(value.is_null() && forbidden.contains(key)));
    }
}

fn unknown_arguments<'a>(error: &'a ValidationError<'_>) -> &'a [String] {
    match (error.instance_path().as_str(), error.kind()) {
        (
            "",
            ValidationErrorKind::AdditionalProperties { unexpected }
            | ValidationErrorKind::UnevaluatedProperties { unexpected },
        ) => unexpected,
        _ => &[],
    }
}

/// Names the argument, but not its value, which may be long or secret.
fn refusal(tool: &Tool, error: &ValidationError<'_>) -> Error {
    let path = error.instance_path().as_str().trim_start_matches('/');
    let subject = match path {
        "" => "the input".into(),
        _ => format!("`{}`", path.replace('/', ".")),
    };
    let known = schema::properties(&tool.input_schema);
    let fault = match (unknown_arguments(error), error.kind()) {
        ([name, ..], _) => format!("it has no argument `{name}`"),
        (_, ValidationErrorKind::Required { property }) if path.is_empty() => {
            format!("`{}` is missing", property.as_str().unwrap_or_default())
        }
        // The validator's own message lists only the first few.
        (_, ValidationErrorKind::Enum { options }) => format!("{subject} must be one of {options}"),
        _ => error.masked_with(subject).to_string(),
    };
    let refusal = Error::invalid(format!("bad arguments for {}: {fault}", tool.name));
    if path.is_empty() && !known.is_empty() {
        return refusal.hint(format!("it takes {}", known.join(", ")));
    }
    refusal
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: &Value, arguments: &Value) -> Result<Value> {
        let tool = Tool::new("moor", "").input_schema(schema.clone());
        let mut arguments: Object = arguments.clone().into_field();
        ArgumentSchema::default().check(&tool, &mut arguments)?;
        Ok(arguments.into())
    }

    fn open() -> Value {
        json!({"required": ["boat"], "properties": {
            "boat": {"type": "string"},
            "side": {"enum": ["port", "starboard"]},
            "lines": {"type": "array", "items": {"type": "integer"}},
            "until": {"type": ["string", "null"], "format": "date"},
        }})
    }

    fn closed() -> Value {
        let mut schema = open();
        schema["additionalProperties"] = false.into();
        schema
    }

    #[test]
    fn what_the_schema_allows_arrives_unchanged() {
        let mut draft_7 = open();
        draft_7["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        for (schema, arguments) in [
            (open(), json!({"boat": "a", "unknown": 1, "other": null})),
            (open(), json!({"boat": "a", "until": null})),
            (draft_7, json!({"boat": "a", "until": "dusk"})),
            (
                json!({"required": ["a"], "additionalProperties": {"type": "string", "nullable": true}}),
                json!({"a": null, "b": null}),
            ),
            (
                json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {
                    "a": {"contentEncoding": "base64"}, "b": {"contentMediaType": "application/json"},
                }}),
                json!({"a": "aGk", "b": "{"}),
            ),
            (
                json!({"properties": {"a": {"pattern": "^(?:(?!<b).)*$"}}}),
                json!({"a": "x".repeat(1_250_000)}),
            ),
            (json!({}), json!({"any": 1})),
            (json!({"type": "nonsense"}), json!({"any": 1})),
            (json!({"$ref": "elsewhere.json"}), json!({"any": 1})),
        ] {
            assert_eq!(check(&schema, &arguments), Ok(arguments), "{schema}");
        }
    }

    #[test]
    fn a_forbidden_null_for_an_optional_argument_is_left_out() {
        let given = json!({"boat": "a", "side": null, "lines": null, "until": null, "x": null});
        let kept = json!({"boat": "a", "until": null});
        assert_eq!(check(&closed(), &given), Ok(kept));
    }

    #[test]
    fn a_refusal_names_the_argument_and_not_its_value() {
        for (arguments, named) in [
            (json!({}), "`boat` is missing"),
            (json!({"boat": null}), "`boat` is not of type"),
            (json!({"boat": ["sesame"]}), "`boat` is not of type"),
            (json!({"boat": "a", "side": "sesame"}), "starboard"),
            (json!({"boat": "a", "lines": [1, "sesame"]}), "`lines.1`"),
            (
                json!({"bot": "sesame"}),
                "no argument `bot`; it takes boat, side",
            ),
        ] {
            let error = check(&closed(), &arguments).unwrap_err();
            let text = error.to_string();
            assert_eq!(error.kind, ErrorKind::InvalidRequest);
            assert!(text.contains(named) && !text.contains("sesame"), "{text}");
        }
    }
}
