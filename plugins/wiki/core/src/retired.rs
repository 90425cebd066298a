//! Pages that are no longer current: retired, superseded, or left by a sync tool after a conflict.

use std::sync::LazyLock;

use regex::Regex;

use crate::{LinkForm, Page, Wiki};

/// What sync tools add to the name of the copy that lost. A page may be about a conflict, so most
/// forms need the date that the tool writes too.
static CONFLICT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let word = "(?:conflict|conflit|konflikt|конфликт|冲突|衝突|競合|충돌)";
    let (date, any) = (r"\d{4}-?\d\d-?\d\d", r"[^()/]*");
    let forms = [
        // Syncthing
        r"\.sync-conflict-\d{8}-\d{6}(?:-[a-z0-9]+)?",
        // Dropbox, Nextcloud, Obsidian Sync and Seafile
        &format!(r" ?\({any}(?:{word}{any}{date}|conflicted copy){any}(?:\(\d+\))?\)"),
        // pCloud and Google Drive
        r" ?[(\[]conflicted(?: \d+)?[)\]]| ?\[conflict(?: \d+)?\]",
        // ownCloud
        r"_conflict-\d{8}-\d{6}",
        // Synology Drive
        r"_[^_/]+_[a-z]{3}-\d\d-\d{6}-\d{4}_(?:\w+)?conflict",
        // OneDrive, with the names that Windows gives to computers
        r"-(?:DESKTOP|LAPTOP)-(?-i:[A-Z0-9]{7,8})(?:-\d+)?",
    ];
    Regex::new(&format!(r"(?i)(?:{})(\.[a-z]+)$", forms.join("|"))).ok()
});

/// For a sync tool's conflict copy, the path of the file that it is a copy of.
pub(crate) fn conflict_original(path: &str) -> Option<String> {
    // Most names have none of these, and the pattern takes a while to compile.
    let could_be = path.contains(['(', '[']) || path.contains("onflict") || path.contains("TOP-");
    let pattern = could_be.then(|| CONFLICT.as_ref())??;
    let found = pattern.captures(path)?;
    Some(format!("{}{}", &path[..found.get(0)?.start()], &found[1]))
}

impl<'a> Page<'a> {
    /// Why it is no longer current, such as `superseded by new-fee`. None for a current page.
    pub fn retirement(&self) -> Option<String> {
        let meta = self.meta();
        let successor = meta.superseded_by.as_deref().map(bare_name);
        match (conflict_original(self.path()), successor) {
            (Some(original), _) => Some(format!("outdated sync conflict copy of {original}")),
            (_, Some(name)) => Some(format!("superseded by {name}")),
            _ => meta.retired.clone(),
        }
    }

    /// Whether it has a [`Page::retirement`].
    pub fn is_retired(&self) -> bool {
        self.retirement().is_some()
    }

    /// The page that takes its place, if it is retired and there is one.
    pub fn successor(&self) -> Option<Page<'a>> {
        let wiki = self.wiki();
        let named = || {
            let name = bare_name(self.meta().superseded_by.as_deref()?);
            wiki.page(wiki.resolve(self.path(), name, LinkForm::Slug).page()?)
        };
        conflict_original(self.path()).map_or_else(named, |path| wiki.at_path(&path))
    }
}

impl Wiki {
    pub(crate) fn retired_pages(&self) -> &[usize] {
        self.derived.retired.get_or_init(|| {
            let retired = self.pages().filter(Page::is_retired);
            retired.map(|page| page.index()).collect()
        })
    }
}

fn bare_name(link: &str) -> &str {
    let name = link.trim_matches(['[', ']']);
    name.split(['|', '#']).next().unwrap_or(name)
}
