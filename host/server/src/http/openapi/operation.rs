//! What the document says of one route.

use pontoon_plugin_api::Object;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::Generators;
use crate::http::error::ErrorBody;

const JSON: &str = "application/json";

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

pub(crate) struct Operation {
    summary: &'static str,
    parameters: Vec<Value>,
    takes: Option<SchemaOf>,
    gives: Vec<(&'static str, SchemaOf)>,
}

/// An operation, by what one calls it to do. Unless told more, it gives a JSON object.
pub(crate) fn to(summary: &'static str) -> Operation {
    Operation {
        summary,
        parameters: Vec::new(),
        takes: None,
        gives: vec![(JSON, Object::json_schema)],
    }
}

impl Operation {
    pub fn takes<T: JsonSchema>(mut self) -> Self {
        self.takes = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub fn gives<T: JsonSchema>(mut self) -> Self {
        self.gives = vec![(JSON, SchemaGenerator::subschema_for::<T>)];
        self
    }

    /// The response is text of this media type, in place of JSON.
    pub fn gives_text(mut self, media_type: &'static str) -> Self {
        self.gives = vec![(media_type, String::json_schema)];
        self
    }

    pub fn may_stream(mut self) -> Self {
        self.gives.push(("text/event-stream", String::json_schema));
        self
    }

    /// An optional query parameter, and its JSON Schema type.
    pub fn query(self, name: &str, kind: &str) -> Self {
        self.parameter(name, "query", json!({"type": kind}))
    }

    /// The optional properties of an object's schema, as query parameters.
    pub fn queries(self, schema: Object) -> Self {
        let schema = Value::from(schema);
        let is_required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|all| all.contains(&name.into()))
        };
        let all = schema["properties"].as_object().into_iter().flatten();
        let optional = all.filter(|(name, _)| !is_required(name));
        optional.fold(self, |own, (name, it)| {
            own.parameter(name, "query", it.clone())
        })
    }

    /// A header that must be sent, and a value that works.
    pub fn header(self, name: &str, value: &str) -> Self {
        let schema = json!({"type": "string", "examples": [value]});
        self.parameter(name, "header", schema)
    }

    fn parameter(mut self, name: &str, place: &str, schema: Value) -> Self {
        let required = place != "query";
        let parameter = json!({"name": name, "in": place, "required": required, "schema": schema});
        self.parameters.push(parameter);
        self
    }

    pub(super) fn at(
        mut self,
        method: &str,
        path: &str,
        tag: &str,
        generators: &mut Generators,
    ) -> Value {
        for (name, _) in path.split('{').filter_map(|part| part.split_once('}')) {
            self = self.parameter(
                name,
                "path",
                String::json_schema(&mut generators.requests).into(),
            );
        }
        let words = path.split(|it: char| !it.is_ascii_alphanumeric());
        let id: Vec<_> = [method]
            .into_iter()
            .chain(words)
            .filter(|it| !it.is_empty())
            .collect();
        let error = (
            JSON,
            SchemaGenerator::subschema_for::<ErrorBody<Object>> as SchemaOf,
        );
        let mut operation = json!({
            "operationId": id.join("_"),
            "summary": self.summary,
            "tags": [tag],
            "parameters": self.parameters,
            "responses": {
                "200": {"description": "Done", "content": content(&self.gives, &mut generators.responses)},
                "default": {"description": "Refused or failed", "content": content(&[error], &mut generators.responses)},
            },
        });
        if let Some(schema) = self.takes {
            let content = content(&[(JSON, schema)], &mut generators.requests);
            operation["requestBody"] = json!({"required": true, "content": content});
        }
        operation
    }
}

fn content(bodies: &[(&str, SchemaOf)], generator: &mut SchemaGenerator) -> Value {
    let mut body = |schema: SchemaOf| json!({"schema": schema(generator)});
    bodies.iter().map(|it| (it.0, body(it.1))).collect()
}
