//! What is wrong with a wiki, by file and line.

mod anchors;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::paths::{folder, is_under, join, stem, without_extension};
use crate::{Layout, Link, LinkForm, Page, ProblemKind, Resolution, Role, Step, Wiki};

/// How much a finding matters, most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Something is misread.
    Error,
    /// Something is missing.
    Warning,
    /// Worth knowing.
    Note,
}

impl Level {
    /// As it is shown: `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// One thing that is wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub level: Level,
    /// Its sort, such as `missing-page`.
    pub code: &'static str,
    /// The file; for something that many files share, the first.
    pub path: String,
    /// Counted from 1.
    pub line: u32,
    /// The cause, and where it is not plain, what to do about it.
    pub message: String,
}

/// What to validate.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rules {
    /// Only this file or folder; empty for all.
    pub path: String,
    /// Whether drafts are looked at.
    pub drafts: bool,
    /// The longest description, in characters.
    pub description_chars: usize,
    /// The codes to leave out.
    pub muted: Vec<String>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            path: String::new(),
            drafts: true,
            description_chars: 400,
            muted: Vec::new(),
        }
    }
}

impl Finding {
    /// Every [`code`](Finding::code).
    pub const CODES: &[&str] = &[
        "ambiguous-link",
        "broken-embed",
        "broken-heading-link",
        "dead-index-entry",
        "duplicate-id",
        "duplicate-key",
        "duplicate-name",
        "encoding",
        "invalid-frontmatter",
        "long-description",
        "loose-link",
        "missing-field",
        "missing-file",
        "missing-page",
        "missing-source",
        "not-in-index",
        "outside-link",
        "split-link",
        "symlink",
        "sync-conflict",
        "too-large",
        "unclosed-frontmatter",
        "unreadable",
    ];
}

#[derive(Default)]
struct Validation<'a> {
    findings: Vec<Finding>,
    /// By code and target: the first place that links there, and all the pages that do.
    cited: BTreeMap<(&'static str, String), (Page<'a>, Link, BTreeSet<usize>)>,
    /// By page and file: the line that cites it.
    lost_sources: BTreeMap<(usize, String), (Page<'a>, u32)>,
    /// By page, for those that a link has named a part of.
    anchors: HashMap<usize, anchors::Anchors>,
}

impl Wiki {
    /// Errors first, then warnings, then notes.
    pub fn validate(&self, rules: &Rules) -> Vec<Finding> {
        let scope = rules.path.trim_matches('/');
        let is_within = |path: &str| scope.is_empty() || path == scope || is_under(path, scope);
        let is_shown = |path: &str| {
            is_within(path)
                && (rules.drafts || self.at_path(path).is_none_or(|page| !page.is_draft()))
        };
        let mut run = Validation::default();
        for (path, problem) in self
            .problems()
            .into_iter()
            .filter(|(path, _)| is_shown(path))
        {
            let (level, code) = judge(problem.kind);
            run.findings.push(Finding {
                level,
                code,
                path,
                line: problem.line.unwrap_or(1),
                message: problem.message,
            });
        }
        let index = self.hubs().find(|page| {
            page.role() == Role::Index && stem(page.path()).eq_ignore_ascii_case("index")
        });
        let listed = index.map(|index| {
            index
                .links()
                .iter()
                .filter_map(|link| index.resolve(link).page())
                .collect::<HashSet<_>>()
        });
        let mut stems = BTreeMap::<_, Vec<_>>::new();
        for page in self.pages().filter(|page| is_shown(page.path())) {
            let outline = page.outline_once();
            run.links(
                page,
                &outline.links,
                index.is_some_and(|index| index.index() == page.index()),
                rules,
            );
            run.anchors(page, &outline);
            if let Some(original) = crate::retired::conflict_original(page.path()) {
                let message = format!(
                    "it is a sync conflict copy of {original}; merge what is new in it, and delete it"
                );
                run.add(Level::Warning, "sync-conflict", page, 1, message);
            } else if page.is_content() {
                run.fields(page, rules);
                stems
                    .entry(stem(page.path()).to_lowercase())
                    .or_default()
                    .push(page);
                if listed
                    .as_ref()
                    .is_some_and(|listed| !listed.contains(&page.index()))
                    && page.role() == Role::Topic
                {
                    run.add(
                        Level::Warning,
                        "not-in-index",
                        page,
                        1,
                        "the index does not list it".into(),
                    );
                }
            }
        }
        for twins in stems.values().filter(|twins| twins.len() > 1) {
            let others: Vec<_> = twins[1..].iter().take(5).map(Page::path).collect();
            run.add(
                Level::Note,
                "duplicate-name",
                twins[0],
                1,
                format!("it has the same name as {}", others.join(", ")),
            );
        }
        run.sources(self.folder.home());
        run.findings
            .sort_by(|a, b| (a.level, &a.path, a.line).cmp(&(b.level, &b.path, b.line)));
        run.targets();
        run.findings
            .retain(|it| !rules.muted.iter().any(|code| code == it.code));
        run.findings
    }
}

impl<'a> Validation<'a> {
    fn add(
        &mut self,
        level: Level,
        code: &'static str,
        page: Page<'_>,
        line: u32,
        message: String,
    ) {
        self.findings.push(Finding {
            level,
            code,
            path: page.path().into(),
            line,
            message,
        });
    }

    fn fields(&mut self, page: Page<'a>, rules: &Rules) {
        let meta = page.meta();
        let lacking = Vec::from_iter(
            page.missing_fields()
                .iter()
                .map(|name| format!("no {name}")),
        );
        if !lacking.is_empty() {
            self.add(
                Level::Warning,
                "missing-field",
                page,
                1,
                format!("the frontmatter has {}", lacking.join(", ")),
            );
        }
        let (length, limit) = (
            meta.description.as_ref().map_or(0, |it| it.chars().count()),
            rules.description_chars,
        );
        if length > limit {
            let line = ["description", "summary"]
                .iter()
                .find_map(|key| line_where(page, |line| line.starts_with(key)))
                .unwrap_or(1);
            self.add(
                Level::Note,
                "long-description",
                page,
                line,
                format!("the description has {length} characters, over the limit of {limit}"),
            );
        }
        for source in &meta.sources {
            self.source(page, source, None);
        }
    }

    /// Whether `cited` is in the folder of raw sources. If it is not there, that is noted.
    fn source(&mut self, page: Page<'a>, cited: &str, line: Option<u32>) -> bool {
        let Some((file, exists)) = page.wiki().raw_source(cited) else {
            return false;
        };
        if !exists {
            let line = line
                .or_else(|| line_where(page, |line| line.contains(file)))
                .unwrap_or(1);
            self.lost_sources
                .entry((page.index(), file.to_owned()))
                .or_insert((page, line));
        }
        true
    }

    fn links(&mut self, page: Page<'a>, links: &[Link], is_index: bool, rules: &Rules) {
        let mut seen = HashSet::new();
        for link in links
            .iter()
            .filter(|link| !link.commented && seen.insert((&link.target, link.embed)))
        {
            let (target, is_source) = (
                &link.target,
                matches!(link.field.as_deref(), Some("sources" | "source_refs")),
            );
            let code = match page.resolve(link) {
                Resolution::Page {
                    index,
                    ambiguous: true,
                    step,
                } => {
                    let Some(chosen) = page
                        .wiki()
                        .page(index)
                        .filter(|it| rules.drafts || !it.is_draft())
                        .map(|it| it.path())
                    else {
                        continue;
                    };
                    let level = if matches!(step, Step::Stem | Step::StemIgnoringCase) {
                        Level::Error
                    } else {
                        Level::Note
                    };
                    self.add(level, "ambiguous-link", page, link.line, format!("`{target}` could be several pages, and is taken as {chosen}; add its folder"));
                    continue;
                }
                Resolution::Page { index, step, .. }
                    if link.form == LinkForm::Wikilink && is_loose(page.wiki(), index, step) =>
                {
                    "loose-link"
                }
                Resolution::Missing | Resolution::Outside | Resolution::Attachment(None)
                    if self.source(page, target, Some(link.line)) =>
                {
                    continue;
                }
                Resolution::Missing if is_unlisted_source(page.wiki(), target) => continue,
                missing @ (Resolution::Missing | Resolution::Attachment(None))
                    if link.embed || missing != Resolution::Missing =>
                {
                    let (code, what) = if link.embed {
                        ("broken-embed", "embedded")
                    } else {
                        ("missing-file", "linked")
                    };
                    if !is_source && !is_unlisted_file(page, target) {
                        self.add(
                            Level::Warning,
                            code,
                            page,
                            link.line,
                            format!("the {what} file `{target}` is missing"),
                        );
                    }
                    continue;
                }
                Resolution::Missing if is_index => {
                    self.add(
                        Level::Warning,
                        "dead-index-entry",
                        page,
                        link.line,
                        format!("the index lists `{target}`, which is no page"),
                    );
                    continue;
                }
                Resolution::Missing if !is_source || link.form == LinkForm::Wikilink => {
                    "missing-page"
                }
                Resolution::Outside if !is_source => "outside-link",
                _ => continue,
            };
            // Pages at different depths spell one place differently.
            let key = target
                .trim_start_matches("../")
                .trim_start_matches("./")
                .to_lowercase();
            self.cited
                .entry((code, key))
                .or_insert_with(|| (page, link.clone(), BTreeSet::new()))
                .2
                .insert(page.index());
        }
    }

    /// One note for each target, most cited first.
    fn targets(&mut self) {
        let mut cited = Vec::from_iter(std::mem::take(&mut self.cited));
        cited.sort_by_key(|((code, _), (.., pages))| {
            (
                *code != "missing-page",
                *code,
                std::cmp::Reverse(pages.len()),
            )
        });
        for ((code, _), (page, link, pages)) in cited {
            let (target, count) = (&link.target, pages.len());
            let what = match code {
                "missing-page" => "is a missing page",
                "outside-link" => "is outside the wiki",
                _ => match page.wiki().folder.layout {
                    Layout::Logseq => "matches only a looser spelling of a page's name",
                    Layout::Dendron | Layout::Foam | Layout::Quartz => {
                        "matches only a title, an alias or a looser spelling, not a file's name"
                    }
                    _ => {
                        "matches only a title, an alias or a looser spelling, which Obsidian will not follow"
                    }
                },
            };
            self.add(
                Level::Note,
                code,
                page,
                link.line,
                format!(
                    "`{target}` {what}; cited by {count} page{}",
                    if count == 1 { "" } else { "s" }
                ),
            );
        }
    }

    fn sources(&mut self, home: &Path) {
        for ((_, file), (page, line)) in std::mem::take(&mut self.lost_sources) {
            let (level, excuse) = if crate::gitignore::ignores_file(&home.join(&file)) {
                (Level::Note, ", but git ignores it")
            } else {
                (Level::Warning, "")
            };
            self.add(
                level,
                "missing-source",
                page,
                line,
                format!("the source {file} is missing{excuse}"),
            );
        }
    }
}

/// Whether a link reaches a file that is hidden or excluded, or where a site generator keeps those
/// that it serves from its top.
fn is_unlisted_file(page: Page<'_>, target: &str) -> bool {
    let (wiki, name) = (page.wiki(), target.trim_start_matches('/'));
    let mut paths = [folder(page.path()), "", "static", "public"]
        .into_iter()
        .map(|place| join(place, name, None));
    paths.any(|path| wiki.folder.locate(&path).is_some())
}

/// Where `wiki/` itself was opened, the raw folder beside it is not listed, so only a source at
/// its top can be found by name.
fn is_unlisted_source(wiki: &Wiki, name: &str) -> bool {
    let (home, raw) = (wiki.folder.home(), wiki.options.raw_name());
    home != wiki.folder.base
        && !raw.is_empty()
        && !name.contains(['/', '\\'])
        && home
            .join(raw)
            .join(format!("{}.md", without_extension(name)))
            .is_file()
}

/// Whether a link to this page goes by a rule that the wiki's own editor may lack.
fn is_loose(wiki: &Wiki, index: usize, step: Step) -> bool {
    let is_logseq = wiki.folder.layout == Layout::Logseq;
    // Logseq knows a page by its title or an alias, and a journal by its date.
    let is_journal = || {
        wiki.page(index)
            .is_some_and(|page| page.path().starts_with("journals/"))
    };
    match step {
        Step::Title => !is_logseq,
        Step::LooseStem => !(is_logseq && is_journal()),
        _ => false,
    }
}

fn judge(kind: ProblemKind) -> (Level, &'static str) {
    match kind {
        ProblemKind::InvalidFrontmatter => (Level::Error, "invalid-frontmatter"),
        ProblemKind::UnclosedFrontmatter => (Level::Error, "unclosed-frontmatter"),
        ProblemKind::Unreadable => (Level::Warning, "unreadable"),
        ProblemKind::TooLarge => (Level::Warning, "too-large"),
        ProblemKind::DuplicateKey => (Level::Warning, "duplicate-key"),
        ProblemKind::DuplicateId => (Level::Warning, "duplicate-id"),
        ProblemKind::SplitLink => (Level::Warning, "split-link"),
        ProblemKind::Symlink => (Level::Note, "symlink"),
        ProblemKind::Encoding => (Level::Note, "encoding"),
    }
}

/// The first such line of the frontmatter.
fn line_where(page: Page<'_>, fits: impl Fn(&str) -> bool) -> Option<u32> {
    let (text, end) = (page.text_once(), page.outline_once().body_start);
    (1..)
        .zip(text.get(..end)?.lines())
        .find(|(_, line)| fits(line))
        .map(|(number, _)| number)
}
