//! The access that an ACP agent's tool call needs.
//!
//! A request for permission is only an update: it may leave out whatever the agent has said of the
//! call before.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path};

use pontoon_plugin_api::Access;
use serde_json::Value;

use crate::transcript::{items, text};

/// Names that tools give to an argument that is a path, besides those that end in `path` or `paths`.
const PATH_ARGUMENTS: [&str; 6] = [
    "file",
    "filename",
    "dir",
    "directory",
    "source",
    "destination",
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
    /// Starts a call afresh, since some agents use an id again.
    pub fn announce(&mut self, call: &Value) {
        self.0.remove(text(&call["toolCallId"]));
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

        for (name, value) in update["rawInput"].as_object().into_iter().flatten() {
            let name = name.to_lowercase();
            if name.ends_with("path") || name.ends_with("paths") || PATH_ARGUMENTS.contains(&&*name)
            {
                let paths = items(value).iter().chain([value]).map(text);
                self.argument_paths
                    .extend(paths.filter(|it| !it.is_empty()).map(str::to_owned));
            }
        }
    }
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
