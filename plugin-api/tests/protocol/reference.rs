//! Generates the protocol's JSON Schema, and the reference's tables of messages, from the types.

use std::fmt::Write;
use std::fs;

use pontoon_plugin_api::pipe::wire::*;
use pontoon_plugin_api::prelude::*;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::{repo, transcript};

const MARK: &str =
    "<!-- The rest is generated: UPDATE_SCHEMA=1 cargo test -p pontoon-plugin-api reference -->\n";

fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let mut methods = Object::new();
    macro_rules! methods {
        ($($from:literal $name:literal ($params:ty) $(-> $result:ty)?;)*) => {$(
            methods.insert($name.into(), json!({
                "from": $from,
                "params": generator.subschema_for::<$params>(),
                $("result": generator.subschema_for::<$result>(),)?
            }));
        )*};
    }
    methods! {
        "host" "initialize" (Initialize) -> Manifest;
        "host" "adapter/open" (Open) -> Offer;
        "host" "adapter/close" (Close);
    }
    for (name, signature) in pontoon_plugin_api::method::signatures(&mut generator) {
        methods.insert(name.into(), json!(signature));
    }
    methods! {
        "plugin" "log" (Log);
        "plugin" "notice" (Announce);
        "either" "$/event" (Emit<'static>);
        "either" "$/credit" (Credit<'static>);
        "either" "$/cancel" (Cancel<'static>);
        "either" "$/ping" (Nothing) -> Value;
    }
    let error = generator.subschema_for::<Error>();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Pontoon's plugin protocol",
        "description": "`x-methods` gives each method's sender, `params`, `params.input` and `result`. One without a result is a notification. Receivers accept more than this: see protocol.md.",
        "x-methods": methods,
        "x-error-data": error,
        "$defs": generator.take_definitions(true),
    })
}

fn type_of(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    match &schema["type"] {
        _ if schema.get("anyOf").is_some() => format!("{} or null", type_of(&schema["anyOf"][0])),
        Value::Array(types) => format!("{} or null", types[0].as_str().unwrap()),
        Value::String(name) if name == "array" => format!("list of {}", type_of(&schema["items"])),
        Value::String(name) => name.clone(),
        _ => "anything".into(),
    }
}

fn meaning(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    text.replace('\n', " ")
        .replace("[`", "`")
        .replace("`]", "`")
}

/// Each field's name, type and meaning.
fn fields(schema: &Value) -> Vec<[String; 3]> {
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let all = schema["properties"].as_object().into_iter().flatten();
    all.filter(|(_, field)| field.get("const").is_none())
        .map(|(name, field)| {
            let need = if required.contains(&json!(name)) {
                ", required"
            } else {
                ""
            };
            [format!("`{name}`"), type_of(field) + need, meaning(field)]
        })
        .collect()
}

fn tables(schema: &Value) -> Result<String, std::fmt::Error> {
    let mut out = String::from("\n## Methods\n\nOne without a result is a notification.\n\n");
    out += "| Method | From | `params` | `params.input` | `result` |\n|---|---|---|---|---|\n";
    for (name, method) in schema["x-methods"].as_object().unwrap() {
        let cells = ["params", "input", "result"]
            .map(|key| method.get(key).map(type_of).unwrap_or_default());
        let from = method["from"].as_str().unwrap();
        writeln!(out, "| `{name}` | {from} | {} |", cells.join(" | "))?;
    }
    out += "\n## Messages\n";
    let mut messages: Vec<_> = schema["$defs"].as_object().unwrap().iter().collect();
    messages.sort_by_key(|(name, _)| *name);
    for (name, message) in messages {
        writeln!(out, "\n### {name}\n\n{}", meaning(message))?;
        if let Some(variants) = message["oneOf"].as_array() {
            let is_tagged = variants[0].get("properties").is_some();
            let head = if is_tagged { "`type`" } else { "Value" };
            writeln!(out, "\n| {head} | Meaning |\n|---|---|")?;
            for variant in variants {
                let tag = variant.pointer("/properties/type").unwrap_or(variant);
                let mut text = meaning(variant);
                for [name, kind, meaning] in fields(variant) {
                    write!(text, "<br>{name} ({kind}): {meaning}")?;
                }
                writeln!(out, "| `{}` | {text} |", tag["const"].as_str().unwrap())?;
            }
        } else if !fields(message).is_empty() {
            out += "\n| Field | Type | Meaning |\n|---|---|---|\n";
            for row in fields(message) {
                writeln!(out, "| {} |", row.join(" | "))?;
            }
        }
    }
    Ok(out)
}

fn read(path: &str) -> String {
    fs::read_to_string(repo(path))
        .unwrap_or_default()
        .replace("\r\n", "\n")
}

#[test]
fn the_schema_and_the_tables_match_the_types() {
    let (schema, page) = (schema(), read("docs/reference/protocol.md"));
    let (prose, _) = page.split_once(MARK).expect("the mark is missing");
    for (path, wanted) in [
        (
            "docs/reference/protocol.schema.json",
            format!("{schema:#}\n"),
        ),
        (
            "docs/reference/protocol.md",
            format!("{prose}{MARK}{}", tables(&schema).unwrap()),
        ),
    ] {
        if read(path) != wanted {
            let update = std::env::var_os("UPDATE_SCHEMA").is_some();
            assert!(
                update,
                "{path} is stale; run this test with UPDATE_SCHEMA=1"
            );
            // Renamed into place, since another test may be reading it.
            let fresh = repo(path).with_extension("tmp");
            fs::write(&fresh, wanted).unwrap();
            fs::rename(fresh, repo(path)).unwrap();
        }
    }
}

#[test]
fn no_method_is_left_out() {
    let mut known: Vec<_> = schema()["x-methods"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    let code = ["method", "serve", "proxy", "peer"]
        .map(|file| read(&format!("plugin-api/src/pipe/{file}.rs")));
    let is_method = |text: &&str| {
        let is_plain = text
            .chars()
            .all(|c| c.is_ascii_lowercase() || "$/_".contains(c));
        is_plain && text.contains('/') || ["initialize", "log", "notice"].contains(text)
    };
    let mut used: Vec<_> = code
        .iter()
        .flat_map(|it| it.split('"'))
        .filter(is_method)
        .collect();
    used.sort_unstable();
    used.dedup();
    known.sort();
    assert_eq!(used, known);
}

#[test]
fn the_transcripts_fit_the_schema() {
    let schema = schema();
    let validate = |part: &Value, value: &Value| {
        let whole = json!({"$defs": schema["$defs"], "allOf": [part]});
        if let Err(error) = jsonschema::validate(&whole, value) {
            panic!("{error} in {value}");
        }
    };
    for frames in [
        transcript::recorded(),
        transcript::frames(&read("docs/reference/protocol.md")),
    ] {
        assert!(frames.len() > 10);
        let mut asked = std::collections::HashMap::new();
        for (from_host, frame) in &frames {
            if let Some(name) = frame["method"].as_str() {
                let method = &schema["x-methods"][name];
                assert_ne!(method["from"], if *from_host { "plugin" } else { "host" });
                validate(&method["params"], &frame["params"]);
                if let Some(input) = method.get("input") {
                    validate(input, &frame["params"]["input"]);
                }
                asked.insert((*from_host, frame["id"].as_u64()), method);
            } else if let Some(result) = frame.get("result") {
                validate(
                    &asked[&(!from_host, frame["id"].as_u64())]["result"],
                    result,
                );
            } else {
                validate(&schema["x-error-data"], &frame["error"]["data"]);
            }
        }
    }
}
