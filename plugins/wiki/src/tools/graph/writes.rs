use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::{Change, Code, Dangling, Edit, EditError, Label, Writer, today};
use serde::Deserialize;
use serde_json::{Value, json};

use super::diff::diff;
use super::files::Files;
use super::{Failure, Outcome, parse, preview};
use crate::registry::OpenWiki;
use crate::tools::WikiTools;
use crate::watched::blocking;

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

/// How a write is to be made.
pub(super) struct WriteMode {
    is_dry: bool,
    /// Only says what it would do, in a form that an agent can judge.
    pub previews: bool,
    /// The fingerprint of the preview that was judged. Any other outcome is refused.
    expects: Option<String>,
}

impl WriteMode {
    pub fn of(cx: &Context, call: &ToolCall, is_dry: bool) -> Self {
        let given = |key| call.arguments.get(key).filter(|_| cx.depth > 0);
        Self {
            is_dry,
            previews: given("preview").is_some_and(|it| *it == true),
            expects: given("expect").and_then(Value::as_str).map(str::to_owned),
        }
    }
}

/// A dry call is only worked out, unless its whole run is dry: then it is made on the run's overlay.
pub(super) async fn write(
    tools: &WikiTools,
    cx: &Context,
    open_wiki: &Arc<OpenWiki>,
    call: ToolCall,
    terms: WriteMode,
) -> Result<Outcome> {
    let overlay = tools.overlays.make(cx, open_wiki).await?;
    let is_dry = terms.is_dry;
    let commits = overlay.is_some() || !is_dry;
    let named = [
        "title", "slug", "old_slug", "new_slug", "folder", "source", "target", "path",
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
    let (watched, home) = (
        overlay.as_ref().unwrap_or(open_wiki).watched.clone(),
        open_wiki.watched.folder().home().to_owned(),
    );
    let files = Files::of(tools, cx, open_wiki).await?;
    blocking(move || {
        if terms.previews {
            return Ok(show(&files, &call));
        }
        let wiki = files.current();
        let mut writer = None;
        let editor = wiki.editor();
        let outcome = Request::of(&files, &call).and_then(|request| {
            writer = commits.then(|| editor.lock()).transpose()?;
            let commit = writer.as_ref().map(|writer| (writer, &label));
            match request {
                Request::Undo(id) => undo(wiki, id.as_deref(), commit),
                Request::Edit(request) => edit(&files, &request, commit, terms.expects.as_deref()),
            }
        });
        let notices = writer.map(|writer| writer.notices).unwrap_or_default();
        if let Some((_, changes)) = outcome.as_ref().ok().filter(|_| commits) {
            files.reader.note_write(changes, &wiki.options().limits);
        }
        if commits || outcome.is_err() {
            // Now, and not when the watcher notices, so that the next read sees what is there.
            watched.refresh();
        }
        let outcome = match outcome {
            Ok((own, changes)) => Ok((with_warnings(own, notices), changes)),
            Err(Failure(error)) => Err(Failure(with_warnings(error, notices))),
        };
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
            if terms.expects.is_some() {
                result["files"] = preview::actions(&changes);
            } else if is_dry {
                result["diff"] = diff(&changes).into();
            }
            result
        }))
    })
    .await
}

/// Puts `notices` before a result's own warnings.
fn with_warnings(mut result: Value, notices: Vec<String>) -> Value {
    let own = result["warnings"].as_array().into_iter().flatten().cloned();
    let all: Vec<_> = notices.into_iter().map(Value::from).chain(own).collect();
    if !all.is_empty() {
        result["warnings"] = all.into();
    }
    result
}

enum Request {
    Edit(Box<Edit>),
    Undo(Option<String>),
}

impl Request {
    fn of(files: &Files, call: &ToolCall) -> Result<Self, Failure> {
        Ok(match call.name.as_str() {
            "undo_change" => Self::Undo(parse::<Undo>(call)?.id),
            _ => Self::Edit(Box::new(request(files, call)?)),
        })
    }
}

fn request(files: &Files, call: &ToolCall) -> Result<Edit, Failure> {
    Ok(match call.name.as_str() {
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
        "wiki_write_file" => files.write(parse(call)?)?,
        "wiki_import_file" => files.import(parse(call)?)?,
        "rebuild_index" => Edit::RebuildIndex,
        other => {
            let message = format!("`{other}` has no preview");
            return Err(EditError::new(Code::InvalidArgument, message).into());
        }
    })
}

fn refreshed(wiki: &Wiki) -> Result<Wiki, EditError> {
    wiki.refreshed()
        .map_err(|error| EditError::new(Code::WikiRootNotFound, error))
}

fn show(files: &Files, call: &ToolCall) -> Outcome {
    let (fresh, edit) = (refreshed(files.current())?, request(files, call)?);
    Ok(preview::of(&fresh, &edit, &fresh.plan(&edit, &today())?))
}

/// Without a writer, the edit is only worked out.
fn edit(
    files: &Files,
    edit: &Edit,
    commit: Option<(&Writer<'_>, &Label)>,
    expects: Option<&str>,
) -> Result<(Value, Vec<Change>), Failure> {
    let fresh = refreshed(files.current())?;
    let plan = fresh.plan(edit, &today())?;
    if expects.is_some_and(|expected| expected != preview::fingerprint(&plan.changes)) {
        let message = "the wiki has changed since the edit was judged; read the page and try again";
        return Err(EditError::new(Code::ExternalModification, message).into());
    }
    files.reader.check(&fresh, edit, &plan)?;
    let id = match commit {
        Some((writer, label)) => writer.apply(label, &plan)?,
        None => None,
    };
    let mut result = json!(plan.done);
    if let Edit::WritePage { path, .. } = edit {
        result["slug"] = preview::slug_at(path).into();
    }
    (result["indexUpdated"], result["changeId"]) = (plan.index_updated.into(), id.into());
    result["warnings"] = Some(plan.warnings)
        .filter(|warnings| !warnings.is_empty())
        .into();
    Ok((result, plan.changes))
}

/// An edit that was cut short is the latest, and taking the lock has rolled it back already.
fn undo(
    wiki: &Wiki,
    id: Option<&str>,
    commit: Option<(&Writer<'_>, &Label)>,
) -> Result<(Value, Vec<Change>), Failure> {
    let rolled_back = |warning| Ok((json!({"rolledBack": true, "warnings": [warning]}), vec![]));
    let editor = wiki.editor();
    let (entry, changes) = match commit {
        Some((writer, _)) if id.is_none() && writer.has_rolled_back => {
            return rolled_back("nothing else was undone; undo again for the change before it");
        }
        None if id.is_none() && editor.is_interrupted() => {
            return rolled_back(
                "an interrupted edit would be rolled back, and nothing else undone",
            );
        }
        Some((writer, label)) => writer.undo(id, &label.actor)?,
        None => editor.plan_undo(id)?,
    };
    let has_index = changes
        .iter()
        .any(|change| ["index.md", "wiki/index.md"].contains(&change.path.as_str()));
    Ok((
        json!({"undone": entry.id, "operations": entry.operations, "indexUpdated": has_index}),
        changes,
    ))
}
