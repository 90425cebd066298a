//! The rules that bind every curator, and the hooks by which each adds its own.
//!
//! A rule looks at the page before and after, so no choice of tool or wording gets around it. A
//! refusal is addressed to the model, and says what to do instead.

use std::collections::HashSet;

use pontoon_plugin_api::prelude::*;

use crate::run::Run;
use crate::text::date;
use crate::wiki::{Link, Page, Preview};

/// A page with less than this may be rewritten freely.
const SHORT_BODY: usize = 400;
const LEAST_KEPT_PERCENT: usize = 60;

pub(crate) type Verdict = std::result::Result<(), String>;

/// A write that the model has asked for.
pub(crate) struct Write {
    /// As the model made it, after [`Rules::prepare`].
    pub call: ToolCall,
    pub preview: Preview,
}

#[async_trait]
pub(crate) trait Rules: Send + Sync {
    /// Arguments of `add_edge` that these rules read, each with its description.
    fn edge_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Fills in the arguments that code knows better than a model.
    fn prepare(&self, _run: &Run, _call: &mut ToolCall) {}

    /// The text that a file gets, where the model gave this.
    fn polish(&self, _run: &Run, text: String) -> String {
        text
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict;

    /// Runs once a write has passed, and before it is made.
    async fn before(&mut self, _run: &mut Run, _write: &Write) -> Result<()> {
        Ok(())
    }

    async fn after(&mut self, _run: &mut Run, _write: &Write) -> Result<()> {
        Ok(())
    }

    /// What the model must still mend after a turn. While there is something, it may not stop.
    async fn review(&mut self, _run: &Run, _wants_to_stop: bool) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Refuses with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use require;

impl Write {
    pub fn is(&self, tool: &str) -> bool {
        self.call.name == tool
    }

    pub fn argument(&self, name: &str) -> &str {
        let value = self.call.arguments.get(name);
        value.and_then(|it| it.as_str()).unwrap_or_default().trim()
    }

    pub fn created(&self) -> Option<&Page> {
        self.preview
            .after
            .as_ref()
            .filter(|_| self.preview.before.is_none())
    }

    pub fn deleted(&self) -> Option<&Page> {
        self.preview
            .before
            .as_ref()
            .filter(|_| self.preview.after.is_none())
    }

    /// The page before and after, where the write does more than link or rename it.
    pub fn edited(&self) -> Option<(&Page, &Page)> {
        let pages = self
            .preview
            .before
            .as_ref()
            .zip(self.preview.after.as_ref());
        pages.filter(|_| {
            ["update_node", "write_file", "edit_file"].contains(&self.call.name.as_str())
        })
    }

    /// Whether a field gets a value that it did not have, or loses one.
    pub fn changes(&self, key: &str) -> bool {
        let of = |page: &Option<Page>| page.as_ref().and_then(|page| page.field(key));
        self.preview.after.is_some() && of(&self.preview.before) != of(&self.preview.after)
    }

    /// The new value of a field that changes.
    pub fn sets(&self, key: &str) -> Option<String> {
        self.preview
            .after
            .as_ref()
            .filter(|_| self.changes(key))?
            .field(key)
    }

    /// Whether a line of the body is gone or says something else.
    pub fn removes_text(&self) -> bool {
        self.edited().is_some_and(|(before, after)| {
            let kept: HashSet<_> = after.body.lines().map(str::trim).collect();
            let mut lines = before
                .body
                .lines()
                .map(str::trim)
                .filter(|it| !it.is_empty());
            // Words added to a line take nothing from it.
            lines.any(|line| !kept.contains(line) && !after.body.contains(line))
        })
    }

    pub fn new_links(&self) -> impl Iterator<Item = &Link> {
        let same = |a: &Link, b: &Link| {
            (&a.path, &a.relation) == (&b.path, &b.relation)
                && (a.path.is_some() || a.written == b.written)
                && a.field.as_deref().eq(&Some("sources"))
                    == b.field.as_deref().eq(&Some("sources"))
        };
        let links = self.preview.after.iter().flat_map(|page| &page.links);
        links.filter(move |link| {
            !self
                .preview
                .before
                .iter()
                .flat_map(|page| &page.links)
                .any(|old| same(old, link))
        })
    }

    pub fn new_dangling_links(&self) -> Vec<String> {
        let dangling = self.new_links().filter(|link| link.path.is_none());
        let mut names: Vec<_> = dangling
            .map(|link| format!("[[{}]]", link.written))
            .collect();
        names.sort();
        names.dedup();
        names
    }
}

/// What no curator may do.
pub(crate) fn judge_any(run: &Run, write: &Write) -> Verdict {
    let Preview { before, after, .. } = &write.preview;
    for page in before.iter().chain(after) {
        let name = page.path.rsplit('/').next().unwrap_or_default();
        require!(
            !["index", "log"].contains(&page.slug.as_str()),
            "{} is kept by code, which lists each new page; leave it alone",
            page.path
        );
        require!(
            !run.wiki
                .layout
                .convention_files
                .iter()
                .any(|file| file.eq_ignore_ascii_case(name)),
            "{} holds instructions for agents, and only people change it",
            page.path
        );
    }
    if let Some(page) = write.deleted().or(write.edited().map(|(before, _)| before)) {
        require!(
            run.has_read(page),
            "read {} before you change it, with get_node",
            page.path
        );
        let replaces = write.is("write_file") || write.call.arguments.contains_key("content");
        require!(
            !replaces || run.has_read_whole(page),
            "you have not seen all of {} as it is now, so replacing it could lose text; read the rest with read_file, or change a part with edit_file",
            page.path
        );
    }
    let Some(page) = after else { return Ok(()) };
    if let Some(problem) = page
        .problems
        .first()
        .filter(|_| before.as_ref().is_none_or(|it| it.problems.is_empty()))
    {
        return Err(format!(
            "the page would be damaged ({problem}); quote any YAML value that has a colon, and close what you open"
        ));
    }
    require!(
        page.draft == before.as_ref().is_some_and(|it| it.draft),
        "only people decide whether a page is a draft; leave such marks as they are"
    );
    let had = |key: &str| before.as_ref().is_none_or(|it| it.field(key).is_some());
    for key in ["title", "type"] {
        require!(
            page.field(key).is_some() || !had(key),
            "the page needs `{key}` in its frontmatter, between two --- lines at the top"
        );
    }
    for (key, value) in ["as_of", "checked"]
        .iter()
        .filter_map(|key| Some((key, write.sets(key)?)))
    {
        require!(
            date(&value).is_some_and(|day| day <= run.wiki.today),
            "`{key}` must be a date as YYYY-MM-DD, no later than today, {}",
            run.wiki.today
        );
    }
    if let Some(link) = write
        .new_links()
        .find(|link| link.kind.as_deref() == Some("dream"))
    {
        require!(
            page.kind() == "dream",
            "`{}` is a dream: an unverified lead, which other pages may not cite or link to",
            link.written
        );
    }
    Ok(())
}

/// What only `dream` may do.
pub(crate) fn judge_awake(write: &Write) -> Verdict {
    let Preview {
        before,
        after,
        namesake,
        ..
    } = &write.preview;
    let Some(page) = after else { return Ok(()) };
    require!(
        !write.changes("compression"),
        "only the dream curator sets `compression`; leave it as it is"
    );
    require!(
        (page.kind() == "dream") == before.as_ref().is_some_and(|it| it.kind() == "dream"),
        "only the dream curator makes dream pages, and none becomes knowledge by a change of type; write a page of your own, with evidence"
    );
    if page.kind() == "plan" {
        return Ok(());
    }
    if let Some(other) = namesake {
        return Err(format!(
            "{other} already goes by this name; add to that page, or choose a title that tells the two apart"
        ));
    }
    if let Some((before, after)) = write.edited() {
        let (had, has) = (before.body.len(), after.body.len());
        require!(
            had < SHORT_BODY || has * 100 >= had * LEAST_KEPT_PERCENT,
            "this would cut {} from {had} bytes to {has}; `content` replaces the whole body, so keep what still holds, or change a part with edit_file",
            before.path
        );
    }
    Ok(())
}
