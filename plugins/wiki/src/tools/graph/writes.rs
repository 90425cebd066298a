//! The tools that edit. Each says which edit it means, and [`write`] makes them all.

use std::sync::Arc;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::tool_loop::given;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_api::{self as api, CallOptions, Failure, Written};
use pontoon_wiki_core::Wiki;
use pontoon_wiki_core::edit::{Change, Code, Edit, Label, Writer, today};
use serde::Serialize;
use serde_json::{Value, json};

use super::diff::diff;
use super::files::Files;
use super::{as_request, preview};
use crate::registry::OpenWiki;
use crate::tools::WikiTools;
use crate::tools::definitions::FilesFn;

/// The arguments that go into an edit's line in the history.
const IN_LABEL: [&str; 12] = [
    "page", "from", "to", "into", "title", "slug", "old_slug", "new_slug", "folder", "source",
    "target", "path",
];

pub enum Request {
    Edit(Box<Edit>),
    Undo(Option<String>),
}

type Requested = Result<Request, Failure>;

impl From<Edit> for Request {
    fn from(edit: Edit) -> Self {
        Self::Edit(edit.into())
    }
}

/// For the tools that are named after the core's edits, and take their fields.
pub fn edit_of<T: TypedTool + Serialize>(_: &Files, asked: T) -> Requested {
    let mut arguments = ToolCall::of(&asked).arguments;
    arguments.insert("operation".into(), T::NAME.into());
    Ok(Request::Edit(as_request(&arguments)?))
}

pub fn undo_change(_: &Files, asked: api::UndoChange) -> Requested {
    Ok(Request::Undo(asked.id))
}

/// A dry call is only worked out, unless its whole run is dry: then it is made on the run's overlay.
pub(super) async fn write(
    tools: &WikiTools,
    cx: &Context,
    open_wiki: &Arc<OpenWiki>,
    request: &'static FilesFn<Request>,
    call: ToolCall,
    options: CallOptions,
) -> Result<Result<Value, Failure>> {
    let overlay = tools.overlays.make(cx, open_wiki).await?;
    let is_dry = cx.dry_run || options.dry_run == Some(true);
    let commits = overlay.is_some() || !is_dry;
    let words = Vec::from_iter(
        [call.name.as_str()]
            .into_iter()
            .chain(given(&call, &IN_LABEL)),
    );
    let mut label = Label::new(words.join(" "), tools.actor(cx));
    label.run = cx.run_id.clone();
    let watched = overlay.as_ref().unwrap_or(open_wiki).watched.clone();
    let home = open_wiki.watched.folder().home().to_owned();
    let files = Files::of(tools, cx, open_wiki).await?;
    blocking(move || {
        let (wiki, request) = (files.current(), request(&files, &call));
        if options.preview == Some(true) {
            return Ok(request.and_then(|it| show(&files, it)).map(|it| json!(it)));
        }
        let mut writer = None;
        let editor = wiki.editor();
        let outcome = request.and_then(|request| {
            writer = commits.then(|| editor.lock()).transpose()?;
            let commit = writer.as_ref().map(|writer| (writer, &label));
            match request {
                Request::Undo(id) => undo(wiki, id.as_deref(), commit),
                Request::Edit(request) => edit(&files, &request, commit, options.expect.as_deref()),
            }
        });
        let notices = writer.map(|writer| writer.notices).unwrap_or_default();
        if let Some((_, changes)) = outcome.as_ref().ok().filter(|_| commits) {
            files.reader.note_write(changes, wiki);
        }
        if commits || outcome.is_err() {
            // Now, and not when the watcher notices, so that the next read sees what is there.
            let changes = outcome.iter().flat_map(|(_, changes)| changes);
            let written = Vec::from_iter(changes.map(|it| wiki.folder().home().join(&it.path)));
            let is_all = notices.is_empty() && !written.is_empty();
            watched.refresh_only(is_all.then_some(&written));
        }
        let (written, changes) = match outcome {
            Ok(done) => done,
            Err(failure) => {
                return Ok(Err(Failure {
                    warnings: notices,
                    ..failure
                }));
            }
        };

        Ok(Ok(json!(Written {
            files_touched: changes.iter().map(|it| it.path.clone()).collect(),
            wiki_root_used: home.to_string_lossy().into(),
            dry_run: is_dry,
            warnings: [notices, written.warnings].concat(),

            diff: (is_dry && options.expect.is_none()).then(|| diff(&changes)),
            ..written
        })))
    })
    .await
}

fn show(files: &Files, request: Request) -> Result<api::Preview, Failure> {
    let Request::Edit(edit) = request else {
        return Err(Failure::invalid("an undo has no preview"));
    };
    let (fresh, plan) = files.current().plan_afresh(&edit, &today())?;
    let mut preview = preview::of(&fresh, &edit, &plan);
    // The raw folder may lie beside the one that was opened, and then no link resolves to it.
    for page in preview.before.iter_mut().chain(&mut preview.after) {
        page.links
            .retain(|link| link.path.is_some() || !files.is_raw_source(&link.written));
    }
    Ok(preview)
}

/// Without a writer, the edit is only worked out.
fn edit(
    files: &Files,
    edit: &Edit,
    commit: Option<(&Writer<'_>, &Label)>,
    expects: Option<&str>,
) -> Result<(Written, Vec<Change>), Failure> {
    let (fresh, plan) = files.current().plan_afresh(edit, &today())?;
    if expects.is_some_and(|expected| expected != preview::fingerprint(&plan.changes)) {
        let message = "the wiki has changed since the edit was judged; read the page and try again";
        return Err(Failure::new(Code::ExternalModification, message));
    }
    files.reader.check(&fresh, edit, &plan)?;
    let change_id = match commit {
        Some((writer, label)) => writer.apply(label, &plan)?,
        None => None,
    };
    let mut details = fields(&plan.done);
    if let Edit::WritePage { path, .. } = edit {
        details.insert("slug".into(), preview::slug_at(path).into());
    }
    let written = Written {
        details,
        change_id,
        index_updated: plan.index_updated,
        warnings: plan.warnings,
        ..Written::default()
    };
    Ok((written, plan.changes))
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Undone {
    Change {
        undone: String,
        operations: Vec<String>,
    },
    InterruptedEdit {
        rolled_back: bool,
    },
}

/// An edit that was cut short is the latest, and taking the lock has rolled it back already.
fn undo(
    wiki: &Wiki,
    id: Option<&str>,
    commit: Option<(&Writer<'_>, &Label)>,
) -> Result<(Written, Vec<Change>), Failure> {
    let rolled_back = |warning: &str| {
        let written = Written {
            details: fields(&Undone::InterruptedEdit { rolled_back: true }),
            warnings: vec![warning.into()],
            ..Written::default()
        };
        Ok((written, Vec::new()))
    };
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
    let is_index = |change: &Change| ["index.md", "wiki/index.md"].contains(&change.path.as_str());
    let written = Written {
        details: fields(&Undone::Change {
            undone: entry.id,
            operations: entry.operations,
        }),
        index_updated: changes.iter().any(is_index),
        ..Written::default()
    };
    Ok((written, changes))
}

fn fields(details: &impl Serialize) -> Object {
    json!(details).into_field()
}
