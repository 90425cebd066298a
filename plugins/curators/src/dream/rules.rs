//! A dream's invariants. Each is judged against the wiki as the dream found it, so that two small
//! steps cannot add up to a forbidden one.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{self as api, NodeInfo, PageVersion};
use regex::Regex;

use super::journal::Journal;
use crate::rules::{Rules, Verdict, Write, require};
use crate::run::Run;
use crate::text::one_line;

pub(super) static HYPOTHESIS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)status:\s*hypothesis").expect("a valid pattern"));
/// A title, or a link in either style. A skeleton must keep those, however many there are.
static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\A# .*|\[\[[^\]]*\]\]|\[[^\]]*\]\([^)]*\)|[-·,]").expect("a valid pattern")
});

const BANNER: &str = "> **UNVERIFIED DREAM**";
const LONGEST_SKELETON: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Compression {
    Active,
    Condensed,
    Skeleton,
}

pub(super) struct DreamRules {
    /// With a slash at the end.
    pub folder: String,
    /// The pages as the dream found them.
    pub nodes: Vec<NodeInfo>,
    pub journal: Journal,
    /// The paths of the pages that have lost an edge.
    pub unlinked: BTreeSet<String>,
}

impl Compression {
    pub fn of(compression: Option<&str>) -> Self {
        match compression.map(str::to_lowercase).as_deref() {
            Some("condensed") => Self::Condensed,
            Some("skeleton") => Self::Skeleton,
            _ => Self::Active,
        }
    }

    pub fn name(self) -> &'static str {
        ["active", "condensed", "skeleton"][self as usize]
    }

    fn on(page: &PageVersion) -> Self {
        Self::of(page.field("compression").as_deref())
    }
}

/// The wiki's record of where its knowledge came from, and its own account of itself.
pub(super) fn is_protected(node: &NodeInfo) -> bool {
    let mut parts = node.path.rsplit('/');
    let (name, folder) = (
        parts.next().unwrap_or_default().to_lowercase(),
        parts.next(),
    );
    ["source", "overview"].contains(&node.kind.as_str())
        || ["overview.md", "hot.md"].contains(&name.as_str())
        || folder == Some("sources")
}

#[async_trait]
impl Rules for DreamRules {
    fn edge_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[(
            "evidence",
            "What the two pages say that shows the link is real",
        )]
    }

    fn prepare(&self, _: &Run, call: &mut ToolCall) {
        // By the other clock, a page that a dream has condensed would look fresh.
        if call.name == api::ScanFreshness::NAME {
            call.arguments.insert("neglect".into(), true.into());
        }
    }

    fn judge(&self, run: &Run, write: &Write) -> Verdict {
        let (before, after) = (write.before(), write.after());
        if write.is_to_a_file() {
            require!(
                after.is_some_and(|page| page.path.starts_with(&self.folder)),
                "a dream writes files only in {}; other pages change through update_node",
                self.folder
            );
            require!(
                before.is_none_or(|page| page.kind() == "dream"),
                "that page is not a dream; choose another name"
            );
        }
        let dangling = write.new_dangling_links();
        require!(
            dangling.is_empty(),
            "a dream may leave no dangling link, and there is no page {}",
            dangling.join(", ")
        );
        let Some(page) = before.filter(|page| page.kind() != "dream") else {
            return match after {
                Some(page) if write.created().is_some() || write.edited().is_some() => {
                    self.judge_dream_page(write, page)
                }
                _ => leaves_no_link_dangling(write),
            };
        };
        if write.is::<api::AddEdge>() {
            require!(
                !write.argument("relation").is_empty() && !write.argument("evidence").is_empty(),
                "a real link needs its `relation` and its `evidence`; without evidence, write a dream page"
            );
            require!(
                run.readings.has(page)
                    && write
                        .preview
                        .target
                        .as_ref()
                        .is_some_and(|it| run.readings.has(it)),
                "read both pages before you link them"
            );
        }
        require!(
            after.is_none_or(
                |after| HYPOTHESIS.is_match(&page.body) || !HYPOTHESIS.is_match(&after.body)
            ),
            "a dream's own guesses go on a dream page, and never as a hypothesis on another"
        );
        if write.is::<api::AddEdge>() {
            return Ok(());
        }
        let Some(found) = self.found(page) else {
            return Err(format!(
                "{} has appeared since the dream began; leave it alone",
                page.path
            ));
        };
        require!(
            !is_protected(found),
            "{} is a source or an overview, which a dream never compresses, unlinks or deletes",
            page.path
        );
        let start = Compression::of(found.compression.as_deref());
        let is_unlinked = write.is::<api::RemoveEdge>() || self.unlinked.contains(&page.path);
        require!(
            !is_unlinked || after.is_none_or(|after| Compression::on(after) == start),
            "a compressed page keeps all its links, so one dream cannot both compress {} and unlink it",
            page.path
        );
        match after {
            Some(_) if write.is::<api::RemoveEdge>() => Ok(()),
            Some(after) => judge_step(write, start, page, after),
            None => {
                require!(
                    start == Compression::Skeleton
                        && Compression::on(page) == Compression::Skeleton,
                    "only a page that was a skeleton when the dream began may be deleted, and {} was {}",
                    page.path,
                    start.name()
                );
                leaves_no_link_dangling(write)
            }
        }
    }

    /// First, so that however the run ends, the next one does not count this as news.
    async fn before(&mut self, run: &mut Run, write: &Write) -> Result<()> {
        let Some(page) = write.before() else {
            return Ok(());
        };
        if write.is::<api::RemoveEdge>() {
            self.unlinked.insert(page.path.clone());
        } else if write.is::<api::UpdateNode>() || write.is::<api::DeleteNode>() {
            let slug = self.found(page).map_or(&page.slug, |node| &node.slug);
            self.journal.touch(run, &slug.clone()).await?;
        }
        Ok(())
    }
}

impl DreamRules {
    fn found(&self, page: &PageVersion) -> Option<&NodeInfo> {
        self.nodes.iter().find(|node| node.path == page.path)
    }

    fn judge_dream_page(&self, write: &Write, page: &PageVersion) -> Verdict {
        require!(
            page.kind() == "dream",
            "a page in {} has `type: dream`, and keeps it",
            self.folder
        );
        for key in ["compression", "as_of"] {
            require!(
                page.field(key).is_none(),
                "a dream page has no `{key}`: it states no fact, and is deleted instead of fading"
            );
        }
        for key in ["created", "updated", "theme", "description"] {
            require!(
                page.field(key).is_some(),
                "a dream page needs `{key}` in its frontmatter"
            );
        }
        let mut lines = page
            .body
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("# "));
        require!(
            lines.next().is_some_and(|line| line.starts_with(BANNER)),
            "a dream page's body starts with `{BANNER}`"
        );
        require!(
            page.neighbours().next().is_some(),
            "link every page that the dream draws on"
        );
        if let Some(other) = &write.preview.namesake {
            return Err(format!(
                "{other} already goes by this name, and links to it could reach the dream; choose another title and file name"
            ));
        }
        Ok(())
    }
}

fn judge_step(
    write: &Write,
    start: Compression,
    before: &PageVersion,
    after: &PageVersion,
) -> Verdict {
    if let Some(key) = write.changes_other_than(&["compression", "tags"]) {
        return Err(format!(
            "a dream verifies nothing, so it leaves `{key}` alone; it changes only content, compression and tags"
        ));
    }
    let stage = Compression::on(after);
    if before.body == after.body && stage == Compression::on(before) {
        return Ok(());
    }
    let next = match start {
        Compression::Active => Compression::Condensed,
        Compression::Condensed => Compression::Skeleton,
        Compression::Skeleton => {
            return Err(format!(
                "{} is a skeleton already; leave it, or delete it",
                before.path
            ));
        }
    };
    require!(
        stage == next,
        "a page moves one rung in a dream: {} was {}, so set compression to {}",
        before.path,
        start.name(),
        next.name()
    );
    require!(
        after.body.len() <= before.body.len(),
        "compressing must not make the page longer"
    );
    let kept: BTreeSet<_> = after.neighbours().collect();
    let lost = before.links.iter().filter(|link| {
        link.path
            .as_deref()
            .is_some_and(|path| path != before.path && !kept.contains(path))
    });
    let lost: BTreeSet<_> = lost.map(|link| format!("[[{}]]", link.written)).collect();
    require!(
        lost.is_empty(),
        "a compressed page keeps all its links; add {}",
        Vec::from_iter(lost).join(", ")
    );
    let prose = one_line(&NOT_PROSE.replace_all(&after.body, ""))
        .chars()
        .count();
    require!(
        stage != Compression::Skeleton || prose <= LONGEST_SKELETON,
        "a skeleton has about 300 characters besides its links, and this has {prose}"
    );
    Ok(())
}

/// The wiki warns of each mention of a deleted page that it cannot rewrite.
fn leaves_no_link_dangling(write: &Write) -> Verdict {
    match write
        .preview
        .warnings
        .first()
        .filter(|_| write.deleted().is_some())
    {
        Some(warning) => Err(format!(
            "deleting it would leave a dangling link ({warning}); leave it"
        )),
        None => Ok(()),
    }
}
