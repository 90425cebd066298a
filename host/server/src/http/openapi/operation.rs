//! What the document says of one route.

use serde_json::{Value, json};

const JSON: &str = "application/json";

pub(crate) struct Operation {
    summary: &'static str,
    parameters: Vec<Value>,
    takes: Option<&'static str>,
    gives: Value,
}

/// An operation, by what one calls it to do. Unless told more, it gives a JSON object.
pub(crate) fn to(summary: &'static str) -> Operation {
    Operation {
        summary,
        parameters: Vec::new(),
        takes: None,
        gives: json!({JSON: {"schema": {"type": "object"}}}),
    }
}

impl Operation {
    /// The request's body, by its name in `schemas.json`.
    pub fn takes(mut self, schema: &'static str) -> Self {
        self.takes = Some(schema);
        self
    }

    /// The response's body, by its name in `schemas.json`.
    pub fn gives(mut self, schema: &str) -> Self {
        self.gives = content(schema);
        self
    }

    /// The response is text of this media type, in place of JSON.
    pub fn gives_text(mut self, media_type: &str) -> Self {
        self.gives = json!({media_type: {"schema": {"type": "string"}}});
        self
    }

    pub fn may_stream(mut self) -> Self {
        self.gives["text/event-stream"] = json!({"schema": {"type": "string"}});
        self
    }

    /// An optional query parameter, and its JSON Schema type.
    pub fn query(mut self, name: &str, kind: &str) -> Self {
        self.parameters
            .push(json!({"name": name, "in": "query", "schema": {"type": kind}}));
        self
    }

    /// A header that must be sent, and a value that works.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let schema = json!({"type": "string", "examples": [value]});
        self.parameters
            .push(json!({"name": name, "in": "header", "required": true, "schema": schema}));
        self
    }

    pub(super) fn at(mut self, method: &str, path: &str, tag: &str) -> Value {
        let names = path
            .split('{')
            .filter_map(|part| Some(part.split_once('}')?.0));
        self.parameters.extend(names.map(|name| {
            json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})
        }));
        let words = path
            .split(|it: char| !it.is_ascii_alphanumeric())
            .filter(|it| !it.is_empty());
        let id: Vec<_> = [method].into_iter().chain(words).collect();
        let mut operation = json!({
            "operationId": id.join("_"),
            "summary": self.summary,
            "tags": [tag],
            "parameters": self.parameters,
            "responses": {
                "200": {"description": "Done", "content": self.gives},
                "default": {"description": "Refused or failed", "content": content("Error")},
            },
        });
        if let Some(schema) = self.takes {
            operation["requestBody"] = json!({"required": true, "content": content(schema)});
        }
        operation
    }
}

fn content(schema: &str) -> Value {
    json!({JSON: {"schema": {"$ref": format!("#/components/schemas/{schema}")}}})
}
