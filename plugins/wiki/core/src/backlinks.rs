//! Finds the links to a page without resolving every link of the wiki.
//!
//! Where a link leads depends on all the other pages, so the index cannot hold that. It files each
//! link under the names that it spells, and only those filed under a page's names are resolved.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::paths::{file_name, folder, stem, without_extension};
use crate::resolve::loose;
use crate::{Link, Page};

/// A link under one of its names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FiledLink {
    name: u32,
    doc: u32,
    /// Its position among the page's links.
    link: u32,
}

impl FiledLink {
    /// Of the links of a page that lead to the same place, the first stands for all.
    pub fn all(doc: u32, links: &[Link]) -> impl Iterator<Item = Self> {
        let distinct = (0..).zip(links);
        let distinct = distinct.unique_by(|(_, it)| (&it.target, it.form, it.commented));
        distinct.flat_map(move |(link, it)| {
            let name = without_extension(it.target.trim());
            // A title may have a slash in it.
            let is_relative = ["./", "../", "/"].iter().any(|it| name.starts_with(it));
            let whole = (name.contains('/') && !is_relative).then(|| key(name));
            let names = whole.into_iter().chain([key(file_name(name))]);
            names.map(move |name| Self { name, doc, link })
        })
    }
}

/// Names that any rule of the resolver takes for one have the same key.
fn key(name: &str) -> u32 {
    // A word's last sigma has another form, which only some ways of lowering give it.
    xxh3_64(loose(name).replace('ς', "σ").as_bytes()) as u32
}

impl<'a> Page<'a> {
    /// The other pages that link to it, by path.
    pub fn backlinks(&self, drafts: bool) -> Vec<Page<'a>> {
        let mut pages = self.referrers(|link| !link.commented);
        pages.retain(|page| page.index() != self.index() && (drafts || !page.is_draft()));
        pages
    }

    /// The pages with a link that `counts` and reaches it, by path. It may be among them.
    pub(crate) fn referrers(&self, counts: impl Fn(&Link) -> bool) -> Vec<Page<'a>> {
        let (wiki, keys, mut found) = (self.wiki(), self.keys(), Vec::new());
        let reaches = |page: &Page<'_>, link: &Link| counts(link) && page.reaches(link, *self);
        for (shard, owners) in wiki.shards.iter().zip(&wiki.owners) {
            let page = |owner: &Option<u32>| wiki.page((*owner)? as usize);
            let Some(links) = shard.links() else {
                let pages = owners.iter().filter_map(page);
                found.extend(pages.filter(|page| page.links().iter().any(|it| reaches(page, it))));
                continue;
            };
            for key in &keys {
                let later = &links[links.partition_point(|it| it.name < *key)..];
                let filed = later.iter().take_while(|it| it.name == *key);
                found.extend(filed.filter_map(|filed| {
                    let page = page(&owners[filed.doc as usize])?;
                    let link = page.links().get(filed.link as usize)?;
                    reaches(&page, link).then_some(page)
                }));
            }
        }
        found.sort_unstable_by_key(Page::index);
        found.dedup_by_key(|page| page.index());
        found
    }

    /// Those under which a link to it may be filed.
    fn keys(&self) -> Vec<u32> {
        let (own, aliases) = (stem(self.path()), &self.meta().aliases);
        // A link that ends in `/` or `..` spells no name.
        let mut names = vec![own, self.title(), self.id(), ""];
        names.extend(aliases.iter().map(String::as_str));
        if ["index", "readme"].contains(&own.to_lowercase().as_str()) {
            let root = self.wiki().folder.root.file_name();
            names.extend(root.and_then(|it| it.to_str()));
            names.push(file_name(folder(self.path())));
        }
        names.into_iter().map(key).unique().collect()
    }
}
