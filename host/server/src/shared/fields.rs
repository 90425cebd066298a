//! Lenient reading of a client's JSON, in which a field may have several names.

use pontoon_plugin_api::Object;
use serde_json::Value;

/// The value under the first of `keys` that has one. `null` counts as absent.
pub(crate) fn field<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .find_map(|key| object.get(*key).filter(|value| !value.is_null()))
}

/// The trimmed text under the first of `keys` that has some.
pub(crate) fn text<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a str> {
    keys.iter()
        .find_map(|key| Some(object.get(*key)?.as_str()?.trim()).filter(|it| !it.is_empty()))
}
