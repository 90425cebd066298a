//! Edits that give a file's whole content.

use std::io::ErrorKind;

use super::relink::follow_title;
use super::working_copy::WorkingCopy;
use super::{Change, Plan, index};
use crate::Wiki;
use crate::edit::Done;
use crate::edit::error::{Code, Result, refuse};
use crate::edit::names::check_component;
use crate::edit::store::is_agent_state;

pub(super) fn write_page(copy: &mut WorkingCopy<'_>, shown: &str, text: &str) -> Result<Done> {
    let (wiki, text) = (copy.wiki, text.trim_start_matches('\u{feff}'));
    match wiki.at_home_path(shown) {
        Some(page) => {
            if copy.open(page.path())?.rewrite(text) {
                copy.touch(page.path())?;
                follow_title(copy, page)?;
            }
        }
        None => add_page(copy, shown, text)?,
    }
    Ok(Done::Written { path: shown.into() })
}

fn add_page(copy: &mut WorkingCopy<'_>, shown: &str, text: &str) -> Result<()> {
    let pages = copy.shown("");
    let Some(path) = shown.strip_prefix(&pages) else {
        return refuse(
            Code::InvalidSlug,
            format!("{shown} would not be part of the wiki, whose pages are under {pages}"),
        );
    };
    path.split('/')
        .try_for_each(|part| check_component(part).map(drop))?;
    copy.create(path)?.splice(0..0, text);
    index::list_new(copy, path)
}

pub(super) fn add_source(wiki: &Wiki, path: &str, bytes: &[u8]) -> Result<Plan> {
    let raw = wiki.options.raw_dir.trim_matches('/');
    if raw.is_empty() || !path.starts_with(&format!("{raw}/")) {
        return refuse(
            Code::InvalidArgument,
            format!("{path} is not in the wiki's folder of raw sources, which `raw_dir` names"),
        );
    }
    put(wiki, path, bytes)
}

pub(super) fn write_state(wiki: &Wiki, path: &str, text: &str) -> Result<Plan> {
    if !is_agent_state(path) {
        return refuse(
            Code::InvalidArgument,
            format!("{path} is not a file in which agents keep their state"),
        );
    }
    put(wiki, path, text.as_bytes())
}

fn put(wiki: &Wiki, path: &str, bytes: &[u8]) -> Result<Plan> {
    let mut change = Change {
        path: path.into(),
        before: None,
        after: Some(bytes.into()),
        moved_from: None,
    };
    // Before the read, which must not leave the wiki either.
    wiki.editor().confine(&change, false)?;
    change.before = match std::fs::read(wiki.folder.home().join(path)) {
        Ok(before) => Some(before),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return refuse(Code::UnsafeEdit, format!("{path} cannot be read: {error}")),
    };
    Ok(Plan {
        changes: Vec::from_iter((change.before != change.after).then_some(change)),
        done: Done::Written { path: path.into() },
        index_updated: false,
        warnings: Vec::new(),
        withheld: Vec::new(),
        other_files: Vec::new(),
        emptied: Vec::new(),
    })
}
