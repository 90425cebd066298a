//! Tools as types, and what a tool says of its effect.

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Lists the sailings
/// from a pier.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sailings {
    /// As on its sign
    pier: String,
    limit: Option<usize>,
    deck: Option<Deck>,
    #[serde(default)]
    at_night: bool,
    trace: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Deck {
    Car,
    Sun,
}

#[derive(Serialize)]
struct Timetable {
    hours: Vec<u8>,
}

impl TypedTool for Sailings {
    const NAME: &str = "sailings";
    const UNLISTED: &[&str] = &["trace"];
    type Output = Timetable;
}

async fn call(name: &str, arguments: Value) -> Result<ToolOutput> {
    let tools = TypedTools::new([9, 12, 15]).with(async |hours, _, asked: Sailings| {
        let hours = hours.iter().copied().take(asked.limit.unwrap_or(3));
        Ok(Timetable {
            hours: hours.collect(),
        })
    });
    let call = ToolCall::new(name).arguments(arguments);
    tools.call(&Context::new(Call::new()), call).await
}

#[test]
fn the_listing_is_derived_and_brief() {
    let tool = Sailings::tool();
    assert_eq!(tool.description, "Lists the sailings from a pier.");
    assert!(!tool.read_only);
    assert_eq!(
        Value::from(tool.input_schema),
        json!({"type": "object", "required": ["pier"], "properties": {
            "pier": {"type": "string", "description": "As on its sign"},
            "limit": {"type": "integer"},
            "deck": {"type": "string", "enum": ["car", "sun"]},
            "at_night": {"type": "boolean"},
        }})
    );
}

#[tokio::test]
async fn the_result_is_text_and_data() {
    let arguments = json!({"pier": "N", "limit": 2, "at_night": null, "x": null, "trace": true});
    let output = call("sailings", arguments).await.unwrap();
    assert_eq!(output.text, r#"{"hours":[9,12]}"#);
    assert_eq!(Value::from(output.data), json!({"hours": [9, 12]}));
}

#[tokio::test]
async fn a_bad_call_is_refused_by_name() {
    for (name, arguments, why) in [
        ("sailing", json!({}), "there is no tool `sailing`"),
        ("sailings", json!({"pier": null}), "missing field `pier`"),
        ("sailings", json!({"pier": "N", "limit": -1}), "`limit`"),
        ("sailings", json!({"pier": "N", "deck": "top"}), "`deck`"),
        (
            "sailings",
            json!({"pier": "N", "day": 1}),
            "has no argument `day`; it takes pier, limit, deck, at_night",
        ),
    ] {
        let error = call(name, arguments).await.unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_typed_call_leaves_out_what_is_unset() {
    let call = ToolCall::of(&Sailings {
        pier: "N".into(),
        limit: None,
        deck: Some(Deck::Sun),
        at_night: false,
        trace: None,
    });
    let arguments = json!({"pier": "N", "deck": "sun", "at_night": false});
    assert_eq!(call, ToolCall::new("sailings").arguments(arguments));
}

#[test]
fn an_effect_sets_the_flags_and_silence_promises_nothing() {
    for (listed, read_only, needs_write) in [
        (json!({}), false, false),
        (json!({"effect": null}), false, false),
        (json!({"effect": "from_a_later_release"}), false, false),
        (json!({"effect": "read_only"}), true, false),
        (json!({"effect": "writes"}), false, true),
        (json!({"effect": "writes", "read_only": true}), false, true),
        (json!({"read_only": true}), true, false),
        (json!({"needs_write": true}), false, true),
    ] {
        let tool: Tool = serde_json::from_value(listed.clone()).unwrap();
        let tool = tool.with_effect_flags();
        let flags = (tool.read_only, tool.needs_write);
        assert_eq!(flags, (read_only, needs_write), "{listed}");
    }
}
