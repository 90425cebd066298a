//! Refuses an argument that a tool would not honour. Ignored, a filter would pass for applied.

use pontoon_plugin_api::prelude::*;
use serde_json::Value;

/// What every tool takes without listing it, since each listed word costs clients context.
const COMMON: [&str; 3] = ["wiki", "selected_wiki", "format"];
/// Arguments of one tool that are meant for programs.
const UNLISTED: [(&str, &str); 2] = [("search_wiki", "regex"), ("scan_freshness", "neglect")];
/// For an agent that judges a write before it makes it.
const IN_CALLBACKS: [&str; 2] = ["preview", "expect"];

pub(super) fn check(cx: &Context, tool: &Tool, call: &ToolCall) -> Result<()> {
    let properties = tool.input_schema.get("properties");
    let listed: Vec<_> = (properties.and_then(Value::as_object).into_iter())
        .flat_map(|it| it.keys().map(String::as_str))
        .collect();
    let is_known = |key: &str| {
        listed.contains(&key)
            || COMMON.contains(&key)
            || UNLISTED.contains(&(tool.name.as_str(), key))
            || IN_CALLBACKS.contains(&key) && cx.depth > 0 && !tool.read_only
    };
    // Models send null for what they mean to leave out.
    for (key, value) in call.arguments.iter().filter(|(_, it)| !it.is_null()) {
        if !is_known(key) {
            let hint = match listed.as_slice() {
                [] => "it takes none".into(),
                names => format!("it takes {}", names.join(", ")),
            };
            let message = format!("`{}` has no argument `{key}`", tool.name);
            return Err(Error::invalid(message).hint(hint));
        }
        if key == "format" && value != "json" && value != "text" {
            return Err(Error::invalid("`format` must be json or text"));
        }
    }
    Ok(())
}
