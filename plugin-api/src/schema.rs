//! The keys that an object's JSON Schema names.

use serde_json::Value;

use crate::Object;

/// Those that it describes.
pub fn properties(schema: &Object) -> Vec<&str> {
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.map_or(Vec::new(), |it| it.keys().map(String::as_str).collect())
}

/// Those that must be given.
pub fn required(schema: &Object) -> Vec<&str> {
    let required = schema.get("required").and_then(Value::as_array);
    required.map_or(Vec::new(), |it| {
        it.iter().filter_map(Value::as_str).collect()
    })
}
