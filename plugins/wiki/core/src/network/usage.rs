//! The usage log: a line for each operation, in a file for each day, shared with llm-wiki-ops.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Member, Network};
use crate::edit::{STATE, keep_out_of_git, slug_of, today};
use crate::paths::without_extension;
use crate::walk::entries_of;
use crate::{Folder, date};

/// A longer line might be interleaved with another process's.
const LONGEST_LINE: usize = 4096;
const KEPT_DAYS: i32 = 90;
const WRITES: [&str; 9] = [
    "add_node",
    "update_node",
    "rename_node",
    "move_node",
    "delete_node",
    "add_edge",
    "remove_edge",
    "rebuild_index",
    "wiki_write_file",
];

/// A wiki's usage log.
#[derive(Debug, Clone)]
pub struct UsageLog {
    folder: PathBuf,
}

/// One operation.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct UsageEvent {
    /// The tool's name.
    pub operation: String,
    /// The pages that it named: none, one or two.
    pub slugs: Vec<String>,
    /// Who asked.
    pub actor: String,
    /// Whether it was a dry run.
    pub dry: bool,
    /// Its code or message, if it failed.
    pub error: Option<String>,
}

/// Which statistics to work out.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UsageQuery {
    /// How far back to look; 30 if unset.
    pub days: Option<u32>,
    /// How many of the most used pages; 64 if unset.
    pub top: Option<usize>,
    /// How many of the least used; 64 if unset.
    pub bottom: Option<usize>,
    /// Count only this actor's operations.
    pub actor: Option<String>,
}

/// How much each page has been used. Read it by serialising.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageStats {
    window_days: u32,
    /// The most used first.
    pub top: Vec<PageUse>,
    bottom: Vec<PageUse>,
    total_events: usize,
    interface_events: usize,
    files_read: usize,
}

/// How much one page has been used.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageUse {
    /// The name under which it was asked for.
    pub slug: String,
    reads: usize,
    writes: usize,
    /// Reads and writes together.
    pub by_actor: BTreeMap<String, usize>,
    last_ts: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    ts: String,
    op: String,
    #[serde(default)]
    slug: Value,
    #[serde(default)]
    actor: String,
    #[serde(skip_deserializing)]
    ok: bool,
    #[serde(skip_deserializing, skip_serializing_if = "std::ops::Not::not")]
    dry: bool,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    err: Option<String>,
}

impl UsageLog {
    /// The log of the wiki in `folder`.
    pub fn of(folder: &Folder) -> Self {
        Self {
            folder: folder.home().join(STATE).join("usage"),
        }
    }

    /// Adds a line. A log that cannot be written never fails an operation.
    pub fn record(&self, event: &UsageEvent) {
        if let Err(error) = self.append(event) {
            tracing::debug!("the usage log cannot be written: {error}");
        }
    }

    fn append(&self, event: &UsageEvent) -> io::Result<()> {
        // Cut so that a line is within its limit even if every character needs an escape.
        let cut = |text: &str, chars: usize| text.chars().take(chars).collect::<String>();
        let slug = match event.slugs.as_slice() {
            [] => Value::Null,
            [slug] => cut(slug, 200).into(),
            pair => pair.iter().take(2).map(|slug| cut(slug, 200)).collect(),
        };
        let line = Line {
            ts: format!("{:.3}", jiff::Timestamp::now()),
            op: cut(&event.operation, 30),
            slug,
            actor: cut(&event.actor, 30),
            ok: event.error.is_none(),
            dry: event.dry,
            err: event.error.as_deref().map(|error| cut(error, 200)),
        };
        let line = serde_json::to_string(&line)? + "\n";
        let path = self.folder.join(format!("{}.jsonl", today()));
        if line.len() > LONGEST_LINE || path.ancestors().take(3).any(|it| it.is_symlink()) {
            return Err(io::Error::other(
                "the line is too long, or the log is behind a link",
            ));
        }
        if !path.exists() {
            fs::create_dir_all(&self.folder)?;
            self.files()
                .filter(|(age, _)| *age > KEPT_DAYS)
                .for_each(|(_, old)| drop(fs::remove_file(old)));
        }
        // The log names drafts, which must not be published with the wiki.
        keep_out_of_git(&self.folder)?;
        OpenOptions::new()
            .append(true)
            .create(true)
            .open(path)?
            .write_all(line.as_bytes())
    }

    /// Each day's file, with its age in days.
    fn files(&self) -> impl Iterator<Item = (i32, PathBuf)> {
        let today = date(&today());
        entries_of(&self.folder)
            .filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()))
            .filter_map(move |entry| {
                let day = date(entry.file_name().to_str()?.strip_suffix(".jsonl")?)?;
                Some((day.until(today?).ok()?.get_days(), entry.path()))
            })
    }
}

impl Network<'_> {
    /// Sums up the usage log.
    pub fn usage(&self, query: &UsageQuery) -> UsageStats {
        let mut stats = UsageStats {
            window_days: query.days.unwrap_or(30),
            ..UsageStats::default()
        };
        let mut uses = BTreeMap::<String, PageUse>::new();
        let log = UsageLog::of(self.wiki.folder());
        for (_, path) in log
            .files()
            .filter(|(age, _)| i64::from(*age) < i64::from(stats.window_days))
        {
            let Ok(bytes) = fs::read(path) else { continue };
            stats.files_read += 1;
            let lines = bytes
                .split(|byte| *byte == b'\n')
                .filter_map(|line| serde_json::from_slice::<Line>(line).ok());
            for line in lines.filter(|line| {
                query
                    .actor
                    .as_ref()
                    .is_none_or(|actor| line.actor == *actor)
            }) {
                stats.total_events += 1;
                stats.interface_events += usize::from(line.slug.is_null());
                let slugs = line
                    .slug
                    .as_array()
                    .map_or(std::slice::from_ref(&line.slug), Vec::as_slice);
                for slug in slugs.iter().filter_map(Value::as_str).map(slug_of) {
                    let used = use_of(&mut uses, slug);
                    *(if WRITES.contains(&line.op.as_str()) {
                        &mut used.writes
                    } else {
                        &mut used.reads
                    }) += 1;
                    *used.by_actor.entry(line.actor.clone()).or_default() += 1;
                    used.last_ts = used.last_ts.take().max(Some(line.ts.clone()));
                }
            }
        }
        // The log also names drafts that have since been renamed or deleted.
        if self.is_partial {
            let known: HashSet<_> = self.nodes.iter().flat_map(spellings).collect();
            uses.retain(|slug, _| known.contains(slug));
        }
        for slug in self.nodes.iter().map(|node| slug_of(&node.name)) {
            use_of(&mut uses, slug);
        }
        let mut ranked: Vec<_> = uses.into_values().collect();
        ranked.sort_by_key(|used| std::cmp::Reverse(used.reads + used.writes));
        stats.bottom = ranked
            .iter()
            .rev()
            .take(query.bottom.unwrap_or(64))
            .cloned()
            .collect();
        stats.top = ranked
            .into_iter()
            .take_while(|used| used.last_ts.is_some())
            .take(query.top.unwrap_or(64))
            .collect();
        stats
    }
}

fn use_of(uses: &mut BTreeMap<String, PageUse>, slug: String) -> &mut PageUse {
    uses.entry(slug.clone()).or_insert(PageUse {
        slug,
        ..PageUse::default()
    })
}

/// The names under which the log may have a node.
fn spellings(node: &Member<'_>) -> Vec<String> {
    let (page, path) = (node.page, node.page.path());
    let from_home = page.home_path();
    let paths = [path, &from_home].into_iter();
    let paths = paths.flat_map(|path| [path, without_extension(path)]);
    let names = paths.chain([node.name.as_str()]).map(slug_of);
    names.chain([page.slug()]).collect()
}
