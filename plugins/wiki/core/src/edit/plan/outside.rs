//! Names the files that link to a page and that no edit may change: raw sources, files that are
//! excluded, too large or malformed, and those beside the folder of pages.

use std::collections::HashSet;
use std::path::Path;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::references::{Format, Reader};
use super::working_copy::WorkingCopy;
use crate::decode::{decode_slice, legible_part};
use crate::parse::logseq;
use crate::parse::references::Reference;
use crate::paths::{file_name, is_markdown, stem};
use crate::resolve::loose;
use crate::walk::walk;
use crate::{Layout, Link, Page, ProblemKind, scan};

/// Files that may hold wikilinks or Markdown links.
const TEXT_TYPES: [&str; 8] = [
    "md",
    "markdown",
    "mdx",
    "qmd",
    "rmd",
    "org",
    "edn",
    "excalidraw",
];
/// Other programs' settings, which list pages by file or, in Logseq, by name.
const SETTINGS_TYPES: [&str; 4] = ["yml", "yaml", "toml", "edn"];
/// Folders of other programs' copies and output.
const SKIPPED_FOLDERS: [&str; 5] = [
    "node_modules",
    "__pycache__",
    "logseq/bak",
    "logseq/version-files",
    "site-packages",
];
const LARGEST_FILE: u64 = 256 << 20;

/// A file that is not a page, and that a warning names.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct OtherFile {
    pub shown: String,
    /// From the root of the pages.
    pub path: String,
}

/// The files with a reference that `is_stale` on the file at a path, as they are shown. Pages
/// that were read right and the files in `settled` are passed over. One that is malformed counts if
/// it mentions one of `gone`, the paths of the files that move or are deleted.
pub(super) fn stale_files(
    copy: &mut WorkingCopy<'_>,
    reader: &Reader<'_>,
    gone: &[&str],
    settled: &HashSet<&str>,
    is_stale: impl Fn(&str, &Reference) -> bool,
) -> Vec<String> {
    let wiki = copy.wiki;
    let files = files_under(&wiki.folder.base);
    let titles = gone
        .iter()
        .filter_map(|path| Some(wiki.at_path(path)?.title()));
    let names = Vec::from_iter(gone.iter().map(|path| stem(path)).chain(titles).map(loose));
    let check = |file: String| {
        let path = match wiki.folder.child() {
            Some(child) => file
                .strip_prefix(&format!("{child}/"))
                .map_or_else(|| format!("../{file}"), str::to_owned),
            None => file.clone(),
        };
        let (format, extension) = (Format::of_file(&path), path.rsplit_once('.')?.1);
        let is_text = TEXT_TYPES
            .iter()
            .any(|it| it.eq_ignore_ascii_case(extension));
        let is_settings = SETTINGS_TYPES.contains(&extension);
        let indexed = wiki.at_path(&path);
        if format.is_none() && !is_text && !is_settings
            || indexed.map_or(settled.contains(path.as_str()), |it| !is_guessed(it))
        {
            return None;
        }
        let bytes = scan::read(&wiki.folder.base.join(&file), LARGEST_FILE).ok()?;
        let decoded = indexed.is_none().then(|| decode_slice(&bytes)).flatten();
        let text = decoded.unwrap_or_else(|| legible_part(&bytes)).text;
        let mentions = format.filter(|_| indexed.is_none());
        let has_stale_link = match mentions.map(|format| reader.mentions(&text, format)) {
            Some(Some(strings)) => strings
                .iter()
                .flat_map(|it| &it.references)
                .any(|it| is_stale(&path, it)),
            Some(None) => {
                let words = loose(&percent_decode_str(&text).decode_utf8_lossy());
                names
                    .iter()
                    .any(|name| !name.is_empty() && words.contains(name))
            }
            None if is_settings && lists(&text, gone, extension) => true,
            None => copy
                .syntax()
                .parse(&path, &text)
                .links
                .into_iter()
                .filter(|link| indexed.is_none_or(|it| is_garbled_in(it, link)))
                .any(|link| is_stale(&path, &link.into())),
        };
        let is_beside = path.starts_with("../");
        let shown = if is_beside { file } else { copy.shown(&path) };
        has_stale_link.then_some(OtherFile { shown, path })
    };
    let stale = Vec::from_iter(files.into_iter().filter_map(check));
    let shown = stale.iter().map(|file| file.shown.clone()).collect();
    copy.other_files.extend(stale);
    shown
}

fn is_guessed(page: Page<'_>) -> bool {
    let mut problems = page.outline().problems.iter();
    problems.any(|it| it.kind == ProblemKind::Encoding)
}

/// Whether the index misread a link of the page. Those that it has were rewritten.
fn is_garbled_in(page: Page<'_>, link: &Link) -> bool {
    !link.target.is_ascii() && page.links().iter().all(|it| it.target != link.target)
}

fn lists(settings: &str, paths: &[&str], extension: &str) -> bool {
    let settings = settings.to_lowercase();
    paths.iter().any(|path| {
        let wanted = match extension {
            "edn" if is_markdown(path) => format!("\"{}\"", logseq::page_name(path)),
            _ => file_name(path).into(),
        };
        let wanted = wanted.to_lowercase();
        let mut starts = settings.match_indices(&wanted).map(|(at, _)| at);
        starts
            .any(|at| !settings[..at].ends_with(|c: char| c.is_alphanumeric() || "-_.".contains(c)))
    })
}

/// Logseq's `drinks/Tea` is listed under the page `drinks`, by its name alone.
pub(super) fn warn_of_namespace(copy: &mut WorkingCopy<'_>, page: Page<'_>) {
    let name = |path: &str| format!("{}/", logseq::page_name(path).to_lowercase());
    let (wiki, old) = (copy.wiki, name(page.path()));
    if wiki.folder.layout != Layout::Logseq || old == name(copy.destination(page.path())) {
        return;
    }
    for child in wiki.pages().filter(|it| {
        name(it.path())
            .strip_prefix(&old)
            .is_some_and(|rest| !rest.is_empty())
    }) {
        let shown = child.home_path();
        copy.warn(format!(
            "{shown}: it stays in the old namespace; rename it too"
        ));
    }
}

/// The regular files that a person may have written, in order.
fn files_under(top: &Path) -> Vec<String> {
    let base = top.to_owned();
    let keeps = move |path: &str, is_folder: bool| {
        let is_skipped = || {
            SKIPPED_FOLDERS
                .iter()
                .any(|it| Path::new(path).ends_with(it))
                || base.join(path).join("CACHEDIR.TAG").exists()
        };
        !(file_name(path).starts_with('.') || is_folder && is_skipped())
    };
    let files = walk(top, "", keeps)
        .filter_map(|it| it.found.ok()?.file_type()?.is_file().then_some(it.path));
    files.sorted().collect()
}
