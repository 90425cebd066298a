//! `validate_wiki` and `wiki_info`.

use std::path::{Component, Path, PathBuf};

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use pontoon_wiki_core::{Finding, Folder, Level, Rules};

use super::{Response, View, browse};
use crate::documents::notes;

const USUAL_FINDINGS: usize = 50;

pub(super) fn validate(
    view: &View<'_>,
    asked: api::ValidateWiki,
) -> Result<Response<api::Validation>> {
    let api::ValidateWiki { path, mute, limit } = asked;
    let mut rules = Rules::default();
    rules.description_chars = view.settings.description_max;
    rules.muted = [view.settings.mute.clone(), mute.unwrap_or_default()].concat();
    if let Some(code) = rules
        .muted
        .iter()
        .find(|it| !Finding::CODES.contains(&it.as_str()))
    {
        let hint = format!("the codes are {}", Finding::CODES.join(", "));
        return Err(Error::invalid(format!("there is no code `{code}` to mute")).hint(hint));
    }
    rules.path = scope(
        view,
        path.unwrap_or_default()
            .trim()
            .trim_start_matches("./")
            .trim_end_matches('/'),
    )?;
    let finding = |it: Finding| api::Finding {
        level: it.level,
        code: it.code.into(),
        path: it.path,
        line: it.line,
        message: it.message,
    };
    let findings = Vec::from_iter(view.wiki.validate(&rules).into_iter().map(finding));
    let count = |level| findings.iter().filter(|it| it.level == level).count();
    let validation = api::Validation {
        errors: count(Level::Error),
        warnings: count(Level::Warning),
        notes: count(Level::Note),
        findings,
    };

    let mut text = validation.summary();
    let limit = limit.unwrap_or(USUAL_FINDINGS);
    // For each level, or thousands of warnings would hide the notes.
    for level in validation.findings.chunk_by(|a, b| a.level == b.level) {
        let name = level[0].level.name();
        text.extend(level.iter().take(limit).map(|it| {
            format!(
                "\n{}:{}: {name}: {} [{}]",
                it.path, it.line, it.message, it.code
            )
        }));
        text.extend((level.len() > limit).then(|| {
            format!(
                "\n[Cut to {limit} of {} {name}s. Raise `limit`, or give a `path`.]",
                level.len()
            )
        }));
    }
    Ok(Response::new(text, validation))
}

pub(super) fn info(view: &View<'_>, _: api::WikiInfo) -> Result<Response<api::Info>> {
    let (wiki, folder) = (view.wiki, view.wiki.folder());
    let (title, description) = wiki.introduction(crate::registry::WITH_DRAFTS);
    let has = |name: &str| view.place_of(name).is_some();
    let mut conventions = view
        .settings
        .schema_files
        .iter()
        .flat_map(|name| folder.places(name));
    let omissions = wiki.omissions().map_err(crate::watched::failure)?;
    let reasons = omissions.iter().map(|(reason, &count)| api::Count {
        name: reason.name().into(),
        count,
    });
    let documents = wiki.document_report();
    let info = api::Info {
        title,
        description,
        layout: folder.layout.name().into(),
        pages: wiki.pages().len(),
        drafts: wiki.draft_count(),
        attachments: wiki.attachments().len(),
        documents: api::DocumentCounts {
            searched: documents.searched,
            not_searched: documents.left_out + documents.pending + documents.unread.len(),
            notes: notes::in_full(&documents),
        },
        skipped: omissions.values().sum(),
        skipped_as: reasons.collect(),
        types: browse::list_types(view, api::ListTypes {})?.data.types,
        index: has("index.md"),
        log: has("log.md"),
        overview: has(&view.settings.overview_file),
        raw: view.serves(&wiki.options().raw_dir),
        conventions: conventions.find(|name| folder.locate(name).is_some()),
        style: crate::convert::style(wiki),
    };
    let text = serde_json::to_string_pretty(&info).map_err(Error::failed)?;
    Ok(Response::new(text, info))
}

/// A path from the root of the pages. One that names nothing would otherwise pass as clean.
fn scope(view: &View<'_>, given: &str) -> Result<String> {
    let paths = || {
        view.wiki
            .pages()
            .map(|page| page.path())
            .chain(view.wiki.skipped().iter().map(|(path, _)| path.as_str()))
    };
    let names_something = |scope: &&str| {
        paths().any(|path| {
            path.strip_prefix(*scope)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    };
    let root = view
        .wiki
        .folder()
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let placed = from_root(view.wiki.folder(), Path::new(given));
    if placed.as_deref() == Some("") {
        return Ok(String::new());
    }
    match [
        Some(given),
        placed.as_deref(),
        given.strip_prefix(&format!("{root}/")),
    ]
    .into_iter()
    .flatten()
    .find(names_something)
    {
        Some(scope) => Ok(scope.into()),
        None if ["", ".", &root].contains(&given) => Ok(String::new()),
        None => Ok(view.page(given)?.path().into()),
    }
}

/// A file's path, absolute or from the folder that was named, as the wiki spells it. The disk is not
/// asked, so a caller learns nothing of what lies outside.
fn from_root(folder: &Folder, file: &Path) -> Option<String> {
    let mut whole = PathBuf::new();
    for part in folder.base.join(file).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            _ => whole.push(part),
        }
    }
    let spelt =
        |path: &Path| Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/");
    if whole == folder.base || whole == folder.home() {
        return Some(String::new());
    }
    let beside = || {
        Some(format!(
            "../{}",
            spelt(whole.strip_prefix(&folder.base).ok()?)
        ))
    };
    whole
        .strip_prefix(&folder.root)
        .ok()
        .map(spelt)
        .or_else(beside)
}
