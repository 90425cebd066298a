//! Keeps `index.md` in step. Only entries under the types' own headings are Pontoon's to arrange,
//! and even those keep their words; everything else in the file is people's.

use std::collections::HashMap;

use super::body::as_words;
use super::working_copy::WorkingCopy;
use crate::edit::Done;
use crate::edit::error::Result;
use crate::edit::names::{TYPES, is_reserved, kind_of, slug_of};
use crate::parse::after_marker;
use crate::paths::stem;
use crate::{Page, Resolution, Visibility};

const OTHER: &str = "Other";

/// The index, cut into pieces that join to its very text.
struct Index {
    path: String,
    newline: &'static str,
    /// The first has no heading.
    sections: Vec<Section>,
}

#[derive(Default)]
struct Section {
    /// Its place in the canonical order, if its heading is a type's.
    rank: Option<usize>,
    blocks: Vec<Block>,
}

/// A line; for an entry, also the indented lines under it.
struct Block {
    text: String,
    entry: Option<Entry>,
}

struct Entry {
    /// None if its link reaches nothing.
    page: Option<usize>,
    slug: String,
    /// Whether the link opens a sentence, and not a name with its summary.
    is_prose: bool,
}

/// Lists a new page, if there is an index. Everyone reads that, so a draft is left out.
pub(super) fn list_new(copy: &mut WorkingCopy<'_>, path: &str) -> Result<()> {
    let meta = copy.parse(path)?.meta;
    if meta.draft || is_reserved(stem(path)) {
        return Ok(());
    }
    list(
        copy,
        path,
        &kind_of(path, meta.kind.as_deref()),
        &meta.title,
    )
}

fn list(copy: &mut WorkingCopy<'_>, path: &str, kind: &str, title: &str) -> Result<()> {
    let Some(mut index) = Index::read(copy)? else {
        return Ok(());
    };
    let planned = copy.planned_links();
    let page = planned
        .paths
        .iter()
        .position(|known| known == path)
        .unwrap_or_default();
    // A line may have been waiting for this page.
    let slug = slug_of(stem(path));
    if !index
        .section(rank_of(kind))
        .blocks
        .iter()
        .any(|it| it.entry.as_ref().is_some_and(|it| it.slug == slug))
    {
        let block = index.entry(&planned.name_for(&index.path, page), page, path, title);
        index.insert(rank_of(kind), block);
    }
    index.write(copy)
}

pub(super) fn unlist(copy: &mut WorkingCopy<'_>, page: Page<'_>) -> Result<()> {
    let Some(mut index) = Index::read(copy)? else {
        return Ok(());
    };
    for section in &mut index.sections {
        let is_ours = section.rank.is_some();
        for block in section.blocks.iter_mut().filter(|block| block.is(page)) {
            if is_ours || block.entry.as_ref().is_some_and(|it| !it.is_prose) {
                block.remove_entry();
            }
        }
    }
    index.write(copy)
}

/// Follows a page's change of type or title.
pub(super) fn relist(
    copy: &mut WorkingCopy<'_>,
    page: Page<'_>,
    kind: Option<&str>,
    title: Option<&str>,
) -> Result<()> {
    // Everyone reads the index.
    let title = title.filter(|_| !is_unpublished(page));
    if kind.or(title).is_none() {
        return Ok(());
    }
    let Some(mut index) = Index::read(copy)? else {
        return Ok(());
    };
    let mut moving = Vec::new();
    for section in &mut index.sections {
        for (block, title) in section
            .blocks
            .iter_mut()
            .filter(|block| block.is(page))
            .zip(title.iter().cycle())
        {
            block.text = block.text.replacen(
                &format!(" — {}", as_words(page.title())),
                &format!(" — {}", as_words(title)),
                1,
            );
        }
        if section
            .rank
            .zip(kind)
            .is_some_and(|(rank, kind)| rank != rank_of(kind))
        {
            moving.extend(section.blocks.extract_if(.., |block| block.is(page)));
        }
    }
    for (block, kind) in moving.into_iter().zip(kind.iter().cycle()) {
        index.insert(rank_of(kind), block);
    }
    index.write(copy)
}

pub(super) fn rebuild(copy: &mut WorkingCopy<'_>) -> Result<Done> {
    let (wiki, planned) = (copy.wiki, copy.planned_links());
    let mut index = match Index::read(copy)? {
        Some(index) => index,
        None => {
            copy.create("index.md")?;
            Index {
                path: "index.md".into(),
                newline: "\n",
                sections: vec![Section::default()],
            }
        }
    };
    if index.sections.len() == 1
        && index.sections[0]
            .blocks
            .iter()
            .all(|block| block.text.trim().is_empty())
    {
        index.sections[0].blocks = vec![index.line("# Wiki Index")];
    }
    let ranks: HashMap<_, _> = wiki
        .pages()
        .filter(is_listed)
        .map(|page| (page.index(), rank_of(&page.node_type())))
        .collect();
    let (mut placed, mut misplaced) = (std::collections::HashSet::new(), HashMap::new());
    for section in index
        .sections
        .iter_mut()
        .filter(|section| section.rank.is_some())
    {
        for mut block in std::mem::take(&mut section.blocks) {
            match block.entry.as_ref().map(|entry| entry.page) {
                Some(page) if page.is_none_or(|it| block.only_names_draft(Page::new(wiki, it))) => {
                    if page.is_none() {
                        let line = block.text.lines().next().unwrap_or_default();
                        copy.warn(format!(
                            "removed from the index, as it names no page: {line}"
                        ));
                    }
                    block.remove_entry();
                    section
                        .blocks
                        .extend((!block.text.is_empty()).then_some(block));
                }
                Some(Some(page))
                    if ranks
                        .get(&page)
                        .is_some_and(|rank| section.rank != Some(*rank))
                        && !misplaced.contains_key(&page) =>
                {
                    misplaced.insert(page, block);
                }
                listed => {
                    placed.extend(listed.flatten());
                    section.blocks.push(block);
                }
            }
        }
        for run in section
            .blocks
            .chunk_by_mut(|a, b| a.entry.is_some() && b.entry.is_some())
            // Someone chose the order of a numbered list.
            .filter(|run| !run[0].text.starts_with(|c: char| c.is_ascii_digit()))
        {
            run.sort_by_cached_key(|block| block.entry.as_ref().map(|entry| entry.slug.clone()));
        }
    }
    for page in wiki.pages().filter(is_listed) {
        let fresh = || {
            index.entry(
                &planned.name_for(&index.path, page.index()),
                page.index(),
                page.path(),
                page.title(),
            )
        };
        if let Some(block) = misplaced
            .remove(&page.index())
            .or_else(|| (!placed.contains(&page.index())).then(fresh))
        {
            index.insert(ranks[&page.index()], block);
        }
    }
    index.arrange();
    index.write(copy)?;
    Ok(Done::Indexed {
        entries_written: ranks.len(),
    })
}

fn is_listed(page: &Page<'_>) -> bool {
    page.is_node() && !is_unpublished(*page)
}

fn is_unpublished(page: Page<'_>) -> bool {
    !Visibility::Published.shows(page)
}

fn rank_of(kind: &str) -> usize {
    TYPES
        .iter()
        .position(|known| known.0 == kind)
        .unwrap_or(TYPES.len())
}

fn heading_of(rank: usize) -> &'static str {
    TYPES.get(rank).map_or(OTHER, |known| known.2)
}

impl Block {
    fn is(&self, page: Page<'_>) -> bool {
        self.entry
            .as_ref()
            .is_some_and(|entry| entry.page == Some(page.index()))
    }

    /// Whether it is an entry as Pontoon writes them, for a draft. Words of someone's own stay.
    fn only_names_draft(&self, page: Page<'_>) -> bool {
        let line = self.text.lines().next().unwrap_or_default();
        let rest = line.split_once("]]").map(|(_, rest)| rest.trim());
        is_unpublished(page)
            && rest.is_some_and(|it| it.is_empty() || it == format!("— {}", as_words(page.title())))
    }

    /// The lines under it stay: they may be notes, or entries of other pages.
    fn remove_entry(&mut self) {
        self.text = self.text.split_inclusive('\n').skip(1).collect();
        self.entry = None;
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

impl Index {
    fn read(copy: &mut WorkingCopy<'_>) -> Result<Option<Self>> {
        let Some(page) = copy.index() else {
            return Ok(None);
        };
        let document = copy.parse(page.path())?;
        let file = copy.open(page.path())?;
        let starts: HashMap<_, _> = document
            .links
            .iter()
            .filter(|it| !it.commented && it.field.is_none())
            .map(|it| (it.range.start, it))
            .collect();
        let headings: HashMap<_, _> = document
            .headings
            .iter()
            .filter(|it| it.level <= 2)
            .map(|it| (it.line, it))
            .collect();
        let (mut sections, mut section, mut at) = (Vec::new(), Section::default(), 0);
        for (number, line) in (1..).zip(file.text.split_inclusive('\n')) {
            if let Some(heading) = headings
                .get(&number)
                .filter(|it| it.level == 2 || !sections.is_empty())
            {
                let rank = (0..=TYPES.len())
                    .find(|rank| heading.level == 2 && heading_of(*rank) == heading.text.trim());
                sections.push(std::mem::replace(
                    &mut section,
                    Section {
                        rank,
                        blocks: Vec::new(),
                    },
                ));
            }
            let is_indented = line.starts_with([' ', '\t']) && !line.trim().is_empty();
            let link = after_marker(line)
                .filter(|_| !is_indented)
                .and_then(|rest| starts.get(&(at + line.find(rest)?)));
            let after = link.and_then(|link| line.get(link.range.end - at..));
            let is_prose =
                after.is_some_and(|it| it.trim_start().starts_with(char::is_alphanumeric));
            let entry = link.and_then(|link| match page.resolve(link) {
                Resolution::Page { index, .. } => Some(Entry {
                    page: Some(index),
                    slug: page.wiki().page(index)?.slug(),
                    is_prose,
                }),
                Resolution::Missing => Some(Entry {
                    page: None,
                    slug: slug_of(stem(&link.target)),
                    is_prose,
                }),
                _ => None,
            });
            match section
                .blocks
                .last_mut()
                .filter(|last| is_indented && last.entry.is_some())
            {
                Some(last) => last.text += line,
                None => section.blocks.push(Block {
                    text: line.into(),
                    entry,
                }),
            }
            at += line.len();
        }
        sections.push(section);
        Ok(Some(Self {
            path: page.path().into(),
            newline: file.newline,
            sections,
        }))
    }

    fn write(self, copy: &mut WorkingCopy<'_>) -> Result<()> {
        let mut text = String::new();
        for block in self
            .sections
            .iter()
            .flat_map(|section| &section.blocks)
            .filter(|block| !block.text.is_empty())
        {
            // The file's last line may have had no end, and no longer be the last.
            if !text.ends_with('\n') && !text.trim_start_matches('\u{feff}').is_empty() {
                text += self.newline;
            }
            text += &block.text;
        }
        copy.open(&self.path)?.text = text;
        Ok(())
    }

    fn entry(&self, name: &str, page: usize, path: &str, title: &str) -> Block {
        let text = format!("- [[{name}]] — {}{}", as_words(title), self.newline);
        Block {
            text,
            entry: Some(Entry {
                page: Some(page),
                slug: slug_of(stem(path)),
                is_prose: false,
            }),
        }
    }

    /// A line that is no entry.
    fn line(&self, text: &str) -> Block {
        Block {
            text: format!("{text}{}", self.newline),
            entry: None,
        }
    }

    /// The section of a rank, made before `Other` or at the end if there is none.
    fn section(&mut self, rank: usize) -> &mut Section {
        let position = |rank| self.sections.iter().position(|it| it.rank == Some(rank));
        if let Some(at) = position(rank) {
            return &mut self.sections[at];
        }
        let at = position(TYPES.len()).unwrap_or(self.sections.len());
        let (rank, blocks) = (
            Some(rank),
            vec![self.line(&format!("## {}", heading_of(rank)))],
        );
        self.sections.insert(at, Section { rank, blocks });
        self.separate(at - 1);
        self.separate(at);
        &mut self.sections[at]
    }

    /// Among the section's entries in order of slug, or after its prose if it has none.
    fn insert(&mut self, rank: usize, block: Block) {
        let blank = self.line("");
        let blocks = &mut self.section(rank).blocks;
        let slug = block.entry.as_ref().map(|entry| &entry.slug);
        let later = blocks
            .iter()
            .position(|it| it.entry.as_ref().map(|entry| &entry.slug) > slug);
        let after_last = blocks
            .iter()
            .rposition(|it| it.entry.is_some())
            .map(|last| last + 1);
        let at = later.or(after_last).unwrap_or_else(|| {
            let end = blocks
                .iter()
                .rposition(|it| !it.is_blank())
                .map_or(0, |last| last + 1);
            blocks.insert(end, blank);
            end + 1
        });
        blocks.insert(at, block);
    }

    /// Drops the types' sections that are empty, and puts the rest first, in canonical order.
    fn arrange(&mut self) {
        self.sections.retain(|it| {
            it.rank.is_none() || it.blocks.iter().skip(1).any(|block| !block.is_blank())
        });
        self.sections[1..].sort_by_key(|section| section.rank.unwrap_or(usize::MAX));
        (0..self.sections.len()).for_each(|at| self.separate(at));
        if let Some(last) = self.sections.last_mut() {
            while last.blocks.pop_if(|block| block.is_blank()).is_some() {}
        }
    }

    /// Ends a section with a blank line, if another follows.
    fn separate(&mut self, at: usize) {
        let (blank, is_last) = (self.line(""), at + 1 == self.sections.len());
        let blocks = &mut self.sections[at].blocks;
        if !is_last && blocks.last().is_some_and(|last| !last.is_blank()) {
            blocks.push(blank);
        }
    }
}
