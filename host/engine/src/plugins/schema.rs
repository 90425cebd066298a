//! Checks an instance's settings against its type's schema.

use pontoon_plugin_api::schema::{properties, required};
use pontoon_plugin_api::{Error, Object, Result, TypeInfo};
use serde_json::Value;

use super::Form;
use crate::settings::{AdapterSettings, Alternative};
use crate::suggest;

/// An adapter's own settings, with each alternative taken that fits its type's schema better.
pub fn settings_for(info: &TypeInfo, options: &AdapterSettings) -> Object {
    let compile = || jsonschema::validator_for(&Value::Object(info.settings_schema.clone())).ok();
    let Some(validator) = (!options.alternatives.is_empty()).then(compile).flatten() else {
        return options.settings.clone();
    };
    let faults = |settings: &Value| validator.iter_errors(settings).count();
    let mut settings = Value::Object(options.settings.clone());
    for Alternative {
        pointer,
        given,
        other,
    } in &options.alternatives
    {
        let mut trial = settings.clone();
        // A later layer of settings may have replaced it.
        if let Some(value) = trial.pointer_mut(pointer).filter(|value| *value == given) {
            *value = other.clone();
        }
        if faults(&trial) < faults(&settings) {
            settings = trial;
        }
    }
    settings.as_object().cloned().unwrap_or_default()
}

/// The error names the key at fault, and never its value.
pub fn check_settings(info: &TypeInfo, settings: &Object, form: Form) -> Result<()> {
    let schema = &info.settings_schema;
    if schema.get("additionalProperties") == Some(&Value::Bool(false))
        && !schema.contains_key("patternProperties")
    {
        let known = properties(schema);
        if let Some(key) = settings.keys().find(|key| !known.contains(&key.as_str())) {
            return Err(
                Error::invalid(format!("it has no setting `{key}`")).hint(suggest(key, known))
            );
        }
    }
    if let Some(key) = required(schema)
        .into_iter()
        .find(|key| !settings.contains_key(*key))
    {
        return Err(Error::invalid(format!("it needs the setting `{key}`"))
            .hint("add it to the adapter's `settings` table"));
    }
    // serde checks the rest for a linked-in plugin, and compiling schemas would slow every start.
    if form == Form::Linked || settings.is_empty() {
        return Ok(());
    }
    let validator = jsonschema::validator_for(&Value::Object(schema.clone()))
        .map_err(|error| Error::bad_reply(format!("its settings schema is not valid: {error}")))?;
    let settings = Value::Object(settings.clone());
    validator.validate(&settings).map_err(|error| {
        let key = error
            .instance_path()
            .as_str()
            .trim_start_matches('/')
            .replace('/', ".");
        // Masked, since the value may be a secret.
        Error::invalid(format!("the setting `{key}` is wrong: {}", error.masked()))
    })
}
