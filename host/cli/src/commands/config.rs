use std::process::ExitCode;

use console::style;
use pontoon_engine::secrets::{mask_text, redact_json};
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
            adapter
                .settings
                .values_mut()
                .for_each(|it| *it = mask_text(it));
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
        Some(origin) => origin,
        None if path == &["plugin_dirs"] && value.as_array().is_some_and(|all| all.len() > 1) => {
            "--plugins".into()
        }
        None => "default".into(),
    };
    settings.push(Setting {
        key: path.join("."),
        value: hidden(path, value),
        origin,
    });
}

/// Where a secret is read from is shown; a secret itself, or what may well be one, is not.
fn hidden(path: &[&str], value: &Value) -> Value {
    match path {
        [.., "env" | "file"] => redact_json(&[], value),
        // All of it, since in a mistyped one any part may be the password.
        ["store", "url"] => mask_text(value),
        _ => redact_json(path, value),
    }
}
