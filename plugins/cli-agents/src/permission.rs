//! The access that an ACP agent's tool call needs.
//!
//! A request for permission is only an update: it may leave out whatever the agent has said of the
//! call before.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path};

use pontoon_plugin_api::Access;
use serde_json::Value;

use crate::transcript::{items, text};

/// How the name of an argument ends when it is one path or several.
const PATH_ARGUMENTS: [&str; 12] = [
    "path",
    "file",
    "filename",
    "dir",
    "directory",
    "directories",
    "folder",
    "cwd",
    "source",
    "destination",
    "target",
    "uri",
];

/// The calls in progress, by their ids.
#[derive(Default)]
pub(crate) struct ToolCalls(HashMap<String, ToolCall>);

/// All that the agent has said of one call.
#[derive(Clone, Default)]
pub(crate) struct ToolCall {
    pub title: Option<String>,
    kind: String,
    has_diff: bool,
    /// From its locations and diffs. An update adds to them, so that none can be taken back.
    paths: BTreeSet<String>,
    /// The arguments have no fixed form, so their paths can only count against the call.
    argument_paths: BTreeSet<String>,
}

impl ToolCalls {
    /// Starts a call afresh, since some agents use an id again. A request could still mean an
    /// unfinished call of that id, so its paths count against this one.
    pub fn announce(&mut self, call: &Value) {
        if let Some(earlier) = self.0.get_mut(text(&call["toolCallId"])) {
            *earlier = ToolCall {
                argument_paths: &earlier.paths | &earlier.argument_paths,
                ..ToolCall::default()
            };
        }
        self.merge(call);
    }

    /// Takes an update in, and returns the whole call.
    pub fn merge(&mut self, update: &Value) -> ToolCall {
        let id = text(&update["toolCallId"]);
        let mut call = self.0.remove(id).unwrap_or_default();
        call.update(update);
        if !id.is_empty() && !matches!(text(&update["status"]), "completed" | "failed") {
            self.0.insert(id.into(), call.clone());
        }
        call
    }
}

impl ToolCall {
    pub fn needs(&self, workspace: &Path) -> Access {
        let mut paths = self.paths.iter().chain(&self.argument_paths);
        if !paths.all(|path| is_inside(workspace, path)) {
            return Access::Shell;
        }
        match self.kind.as_str() {
            "read" | "search" | "think" if !self.has_diff => Access::ReadOnly,
            // A change that names no file could be anywhere.
            "edit" | "delete" | "move" if !self.paths.is_empty() => Access::Write,
            // Anything unknown could be anything, a change of mode included.
            _ => Access::Shell,
        }
    }

    fn update(&mut self, update: &Value) {
        if let Some(title) = update["title"].as_str() {
            self.title = Some(title.into());
        }
        if let Some(kind) = update["kind"].as_str() {
            self.kind = kind.into();
        }
        let content = items(&update["content"]).iter();
        let diffs: Vec<_> = content.filter(|it| it["type"] == "diff").collect();
        self.has_diff |= !diffs.is_empty();
        let places = items(&update["locations"]).iter().chain(diffs);
        self.paths
            .extend(places.map(|it| text(&it["path"]).to_owned()));

        self.add_argument_paths("", &update["rawInput"]);
    }

    fn add_argument_paths(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(path) if names_path(name) && !path.is_empty() => {
                self.argument_paths.insert(path.clone());
            }
            Value::Array(items) => items
                .iter()
                .for_each(|it| self.add_argument_paths(name, it)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    // Changes may be keyed by their file.
                    self.argument_paths
                        .extend(name.contains('/').then(|| name.clone()));
                    self.add_argument_paths(name, value);
                }
            }
            _ => {}
        }
    }
}

fn names_path(argument: &str) -> bool {
    let name = argument.to_lowercase();
    let singular = name.strip_suffix('s').unwrap_or(&name);
    ["from", "to"].contains(&singular)
        || PATH_ARGUMENTS
            .iter()
            .any(|it| name.ends_with(it) || singular.ends_with(it))
}

fn is_inside(workspace: &Path, written: &str) -> bool {
    // Only the agent knows what it would make of these.
    if written.is_empty() || written.starts_with('~') || written.starts_with("file:") {
        return false;
    }
    let path = workspace.join(written);
    // A link that leads nowhere counts as there, since a write would follow it.
    let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok());
    let real = existing.and_then(|it| it.canonicalize().ok());
    real.zip(workspace.canonicalize().ok())
        .is_some_and(|(real, workspace)| real.starts_with(workspace))
        && !path.components().any(|it| it == Component::ParentDir)
}

#[cfg(all(test, unix))]
mod tests {
    use pontoon_plugin_api::Access::{ReadOnly, Shell, Write};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_is_judged_with_all_that_was_said_of_its_call() {
        let top = tempfile::tempdir().unwrap();
        let workspace = top.path().join("work");
        std::fs::create_dir(&workspace).unwrap();
        let outside = top.path().join("outside.md");
        std::os::unix::fs::symlink(&outside, workspace.join("dangling")).unwrap();
        let outside = outside.to_str().unwrap();
        let at = |kind: &str, path: &str| json!({"kind": kind, "locations": [{"path": path}]});
        let diff = |path: &str| json!({"content": [{"type": "diff", "path": path}]});
        let input = |name: &str, path: &str| json!({"rawInput": {name: path}});
        let raw = |arguments: Value| json!({"rawInput": arguments});
        let (edit, nothing) = (json!({"kind": "edit"}), json!({}));

        for (mut announced, mut asked, needed) in [
            (at("read", "a.md"), nothing.clone(), ReadOnly),
            (at("read", "a.md"), json!({"kind": null}), ReadOnly),
            (json!({"kind": "search"}), nothing.clone(), ReadOnly),
            (at("read", outside), nothing.clone(), Shell),
            (json!({"kind": "read"}), input("file_path", outside), Shell),
            (at("read", "a.md"), diff("a.md"), Shell),
            (at("read", "a.md"), json!({"kind": "execute"}), Shell),
            (at("edit", "new/a.md"), nothing.clone(), Write),
            (edit.clone(), diff("a.md"), Write),
            (at("edit", outside), edit.clone(), Shell),
            (at("edit", outside), at("edit", "a.md"), Shell),
            (at("edit", "a.md"), diff(outside), Shell),
            (diff(outside), at("edit", "a.md"), Shell),
            (at("move", "a.md"), input("destination", outside), Shell),
            (at("move", "a.md"), input("to", outside), Shell),
            (at("read", "a.md"), input("target_file", outside), Shell),
            (at("read", "a.md"), raw(json!({"files": [outside]})), Shell),
            (
                at("edit", "a.md"),
                raw(json!({"edits": [{"path": outside}]})),
                Shell,
            ),
            (
                at("edit", "a.md"),
                raw(json!({"changes": {outside: {}}})),
                Shell,
            ),
            (at("edit", "a.md"), input("new_text", outside), Write),
            (nothing.clone(), edit.clone(), Shell),
            (edit.clone(), input("path", "a.md"), Shell),
            (edit.clone(), json!({"locations": [{}]}), Shell),
            (edit.clone(), diff("new/../../outside.md"), Shell),
            (edit.clone(), diff("dangling"), Shell),
            (edit.clone(), diff("~/a.md"), Shell),
            (nothing.clone(), nothing.clone(), Shell),
        ] {
            (announced["toolCallId"], asked["toolCallId"]) = (json!("1"), json!("1"));
            let mut calls = ToolCalls::default();
            calls.announce(&announced);
            let found = calls.merge(&asked).needs(&workspace);
            assert_eq!(found, needed, "{announced} then {asked}");
        }
    }

    #[test]
    fn an_id_that_is_used_again_does_not_hide_an_unfinished_call() {
        let workspace = tempfile::tempdir().unwrap();
        let mut calls = ToolCalls::default();
        for path in ["/outside.md", "inside.md"] {
            let places = json!([{"path": path}]);
            calls.announce(&json!({"toolCallId": "1", "kind": "edit", "locations": places}));
        }
        let call = calls.merge(&json!({"toolCallId": "1"}));
        assert_eq!(call.needs(workspace.path()), Shell);
    }

    #[test]
    fn one_call_does_not_vouch_for_another() {
        let mut calls = ToolCalls::default();
        for id in [json!("1"), json!(null)] {
            calls.announce(&json!({"toolCallId": id, "kind": "read"}));
        }
        calls.merge(&json!({"toolCallId": "1", "status": "completed"}));
        for id in [json!("1"), json!("2"), json!(null)] {
            let call = calls.merge(&json!({"toolCallId": id}));
            assert_eq!(call.needs(Path::new("/")), Shell);
        }
    }
}
