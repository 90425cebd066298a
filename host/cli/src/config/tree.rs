//! Dotted keys in a table of settings.

use pontoon_plugin_api::Object;
use serde_json::Value;

pub fn get<'a>(table: &'a Object, key: &[&str]) -> Option<&'a Value> {
    let (first, rest) = key.split_first()?;
    (rest.iter()).try_fold(table.get(*first)?, |value, name| value.get(name))
}

pub fn insert(table: &mut Object, key: &[&str], value: Value) {
    match key {
        [] => {}
        [last] => drop(table.insert((*last).into(), value)),
        [first, rest @ ..] => {
            let slot = table.entry(*first).or_insert(Value::Null);
            let mut inner = slot.as_object_mut().map(std::mem::take).unwrap_or_default();
            insert(&mut inner, rest, value);
            *slot = inner.into();
        }
    }
}

/// Also removes each table that this leaves empty.
pub fn remove(table: &mut Object, key: &[&str]) {
    let Some((first, rest)) = key.split_first().filter(|_| get(table, key).is_some()) else {
        return;
    };
    if let Some(Value::Object(inner)) = table.get_mut(*first).filter(|_| !rest.is_empty()) {
        remove(inner, rest);
        if !inner.is_empty() {
            return;
        }
    }
    table.shift_remove(*first);
}

pub fn path(dotted: &str) -> Vec<&str> {
    dotted.split('.').collect()
}
