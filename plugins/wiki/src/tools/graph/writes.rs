use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::edit::{Change, Code, Dangling, Edit, EditError, Label, today};
use pontoon_wiki_core::{Wiki, decode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Outcome, parse};
use crate::live::blocking;
use crate::shelf::Shelf;
use crate::tools::WikiTools;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rename {
    old_slug: String,
    new_slug: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Move {
    slug: String,
    folder: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delete {
    slug: String,
    #[serde(default)]
    dangling_refs: Dangling,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unlink {
    source: String,
    target: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Undo {
    id: Option<String>,
}

/// A dry call is only worked out, unless its whole run is dry: then it is made on the run's overlay.
pub(super) async fn write(
    tools: &WikiTools,
    cx: &Context,
    shelf: &Arc<Shelf>,
    call: ToolCall,
    is_dry: bool,
) -> Result<Outcome> {
    let overlay = tools.overlays.make(cx, shelf).await?;
    let commits = overlay.is_some() || !is_dry;
    let named = [
        "title", "slug", "old_slug", "new_slug", "folder", "source", "target",
    ]
    .iter()
    .filter_map(|key| call.arguments.get(*key)?.as_str());
    let mut label = Label::new(
        [call.name.as_str()]
            .into_iter()
            .chain(named)
            .collect::<Vec<_>>()
            .join(" "),
        tools.actor(cx),
    );
    label.run = cx.run_id.clone();
    let (live, home) = (
        overlay.as_ref().unwrap_or(shelf).live.clone(),
        shelf.live.folder.home().to_owned(),
    );
    let wiki = live.snapshot().await?;
    blocking(move || {
        let outcome = if call.name == "undo_change" {
            undo(&wiki, &call, &label, commits)
        } else {
            edit(&wiki, &call, &label, commits)
        };
        if commits {
            // Now, and not when the watcher notices, so that the next read sees it.
            live.refresh();
        }
        Ok(outcome.map(|(own, changes)| {
            let mut result = json!({
                "filesTouched": changes.iter().map(|change| &change.path).collect::<Vec<_>>(),
                "indexUpdated": false,
                "wikiRootUsed": home.to_string_lossy(),
                "dryRun": is_dry,
            });
            let is_given = |(_, value): &(&String, &Value)| !value.is_null();
            own.as_object()
                .into_iter()
                .flatten()
                .filter(is_given)
                .for_each(|(key, value)| result[key] = value.clone());
            if is_dry {
                result["diff"] = diff(&changes).into();
            }
            result
        }))
    })
    .await
}

fn edit(
    wiki: &Wiki,
    call: &ToolCall,
    label: &Label,
    commits: bool,
) -> Result<(Value, Vec<Change>), Failure> {
    let edit = match call.name.as_str() {
        "add_node" => Edit::AddNode(parse(call)?),
        "update_node" => Edit::UpdateNode(parse(call)?),
        "add_edge" => Edit::AddEdge(parse(call)?),
        "rename_node" => parse(call)
            .map(|Rename { old_slug, new_slug }| Edit::RenameNode { old_slug, new_slug })?,
        "move_node" => parse(call).map(|Move { slug, folder }| Edit::MoveNode { slug, folder })?,
        "delete_node" => parse(call).map(
            |Delete {
                 slug,
                 dangling_refs,
             }| Edit::DeleteNode {
                slug,
                dangling_refs,
            },
        )?,
        "remove_edge" => {
            parse(call).map(|Unlink { source, target }| Edit::RemoveEdge { source, target })?
        }
        _ => Edit::RebuildIndex,
    };
    let (plan, id) = if commits {
        wiki.edit(&edit, label)
            .map(|edited| (edited.plan, edited.id))?
    } else {
        let fresh = wiki
            .refreshed()
            .map_err(|error| EditError::new(Code::WikiRootNotFound, error))?;
        (fresh.plan(&edit, &today())?, None)
    };
    let mut result = json!(plan.done);
    (result["indexUpdated"], result["changeId"]) = (plan.index_updated.into(), id.into());
    result["warnings"] = Some(plan.warnings)
        .filter(|warnings| !warnings.is_empty())
        .into();
    Ok((result, plan.changes))
}

fn undo(
    wiki: &Wiki,
    call: &ToolCall,
    label: &Label,
    commits: bool,
) -> Result<(Value, Vec<Change>), Failure> {
    let (editor, Undo { id }) = (wiki.editor(), parse(call)?);
    let (entry, changes) = if commits {
        editor.lock()?.undo(id.as_deref(), &label.actor)
    } else {
        editor.plan_undo(id.as_deref())
    }?;
    let has_index = changes
        .iter()
        .any(|change| ["index.md", "wiki/index.md"].contains(&change.path.as_str()));
    Ok((
        json!({"undone": entry.id, "operations": entry.operations, "indexUpdated": has_index}),
        changes,
    ))
}

/// In the unified format. A moved file is compared with its old self.
fn diff(changes: &[Change]) -> String {
    let text = |bytes: &Option<Vec<u8>>| {
        bytes
            .clone()
            .and_then(decode)
            .map(|decoded| decoded.text)
            .unwrap_or_default()
    };
    let name = |side: &str, path: &str, bytes: &Option<Vec<u8>>| {
        if bytes.is_some() {
            format!("{side}/{path}")
        } else {
            "/dev/null".into()
        }
    };
    let is_moved_away = |change: &Change| {
        changes
            .iter()
            .any(|other| other.moved_from.as_ref() == Some(&change.path))
    };
    let one = |new: &Change| {
        let old = changes
            .iter()
            .find(|old| Some(&old.path) == new.moved_from.as_ref())
            .unwrap_or(new);
        let (before, after) = (text(&old.before), text(&new.after));
        let lines = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&before, &after);
        format!(
            "--- {}\n+++ {}\n{}",
            name("a", &old.path, &old.before),
            name("b", &new.path, &new.after),
            lines.unified_diff()
        )
    };
    changes
        .iter()
        .filter(|change| !is_moved_away(change))
        .map(one)
        .collect()
}
