use std::process::ExitCode;

use console::style;
use pontoon_engine::secrets::{MASK, is_secret_key};
use serde::Serialize;
use serde_json::Value;

use crate::config::Loader;
use crate::terminal;

#[derive(Serialize)]
struct Setting {
    key: String,
    value: Value,
    origin: String,
}

pub fn run(loader: &Loader, json: bool) -> anyhow::Result<ExitCode> {
    let mut config = loader.load()?;
    let bundled = crate::host::bundled();
    let known: Vec<_> = bundled
        .iter()
        .flat_map(|it| &it.manifest().adapters)
        .collect();
    for (name, adapter) in &mut config.engine.adapters {
        let kind = adapter
            .type_name
            .as_ref()
            .unwrap_or(name)
            .rsplit('/')
            .next();
        // Only its schema says which of them are secret, and this command runs no plugin.
        if !known.iter().any(|it| Some(it.name.as_str()) == kind) {
            adapter.settings.values_mut().for_each(hide_text);
        }
    }
    let config = serde_json::to_value(config)?;
    let mut settings = Vec::new();
    collect(loader, &mut Vec::new(), &config, &mut settings);
    if json {
        terminal::json(&serde_json::json!({"file": loader.file, "settings": settings}))?;
        return Ok(ExitCode::SUCCESS);
    }
    let absent = if loader.file.exists() {
        ""
    } else {
        " (absent)"
    };
    terminal::line(style(format!("# {}{absent}", loader.file.display())).dim());
    for Setting { key, value, origin } in settings {
        let value = if value.is_null() {
            "(unset)".into()
        } else {
            value.to_string()
        };
        terminal::line(format_args!(
            "{key} = {value}  {}",
            style(format!("# {origin}")).dim()
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn collect<'a>(
    loader: &Loader,
    path: &mut Vec<&'a str>,
    value: &'a Value,
    settings: &mut Vec<Setting>,
) {
    if let Some(table) = value.as_object().filter(|table| !table.is_empty()) {
        for (key, value) in table {
            path.push(key);
            collect(loader, path, value, settings);
            path.pop();
        }
        return;
    }
    let origin = match loader.origin(path) {
        Some((_, origin)) => origin,
        None if path == &["plugin_dirs"] && value.as_array().is_some_and(|all| all.len() > 1) => {
            "--plugins"
        }
        None => "default",
    };
    settings.push(Setting {
        key: path.join("."),
        value: hidden(path, value),
        origin: origin.into(),
    });
}

/// Where a secret is read from is shown; a secret itself, or what may well be one, is not.
fn hidden(path: &[&str], value: &Value) -> Value {
    let is_secret = match path {
        [.., "env" | "file"] => false,
        // All of it, since in a mistyped one any part may be the password.
        ["store", "url"] => true,
        [.., "headers" | "env" | "environment", _] => true,
        [.., key] => is_secret_key(key),
        [] => false,
    };
    match value {
        Value::String(_) | Value::Number(_) if is_secret => MASK.into(),
        Value::String(text) => without_credentials(text).into(),
        Value::Array(items) => items.iter().map(|item| hidden(path, item)).collect(),
        Value::Object(table) => Value::Object(
            table
                .iter()
                .map(|(key, item)| (key.clone(), hidden(&[key], item)))
                .collect(),
        ),
        _ => value.clone(),
    }
}

/// All but the names of the variables and files that values are read from.
fn hide_text(value: &mut Value) {
    match value {
        Value::String(text) => *text = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(hide_text),
        Value::Object(table)
            if table.len() == 1
                && ["env", "file"]
                    .iter()
                    .any(|key| table.get(*key).is_some_and(Value::is_string)) => {}
        Value::Object(table) => table.values_mut().for_each(hide_text),
        _ => {}
    }
}

/// A URL may carry a password or a key.
fn without_credentials(text: &str) -> String {
    match url::Url::parse(text) {
        Ok(mut url)
            if url.authority().contains('@') || (url.has_host() && url.query().is_some()) =>
        {
            // With no password, the user's name is the credential.
            let _ = match (url.username(), url.password()) {
                (_, Some(_)) => url.set_password(Some("hidden")),
                ("", None) => Ok(()),
                (_, None) => url.set_username("hidden"),
            };
            url.set_query(url.query().map(|_| "hidden"));
            url.into()
        }
        _ => text.into(),
    }
}
