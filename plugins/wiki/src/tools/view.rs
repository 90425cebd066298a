//! What a tool works on.

use std::sync::Arc;

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::{CallOptions, Format};
use pontoon_wiki_core::{self as core, Wiki};

use super::ToolSettings;
use crate::read_log::{Extent, Reader};
use crate::registry::WITH_DRAFTS;
use crate::semantic::QueryEmbedding;

/// One wiki as one caller sees it.
pub(super) struct View<'a> {
    pub wiki: &'a Wiki,
    pub reader: Reader,
    pub options: CallOptions,
    pub settings: Arc<ToolSettings>,
    /// Of the call's question, for a ranked search.
    pub embedding: QueryEmbedding,
}

impl<'a> View<'a> {
    pub fn network(&self) -> core::network::Network<'a> {
        self.wiki.network(WITH_DRAFTS)
    }

    /// Notes the read of a page that `reply` holds whole, before that is cut.
    pub fn note_read(&self, page: core::Page<'_>, reply: &str) {
        self.reader.note_read(page, self.extent(reply));
    }

    /// Notes the read of some lines, unless more of the reply is still to come.
    pub fn note_lines(&self, page: core::Page<'_>, (first, last): (u32, u32), reply: &str) {
        let extent = match self.extent(reply) {
            Extent::Whole | Extent::End => Extent::Lines(first, last),
            _ => Extent::Part,
        };
        self.reader.note_read(page, extent);
    }

    /// How much of `reply` this call gives.
    fn extent(&self, reply: &str) -> Extent {
        let offset = self.options.offset.unwrap_or(0);
        let is_last = reply.chars().count() <= offset.saturating_add(self.settings.reply_chars);
        match (offset == 0, is_last) {
            _ if self.options.format == Some(Format::Json) => Extent::Whole,
            (true, true) => Extent::Whole,
            (true, false) => Extent::Start,
            (false, true) => Extent::End,
            (false, false) => Extent::Part,
        }
    }

    /// Whether this file or folder is there, and neither excluded nor withheld.
    pub fn serves(&self, name: &str) -> bool {
        let folder = self.wiki.folder();
        folder
            .locate(name)
            .is_some_and(|file| self.wiki.shows_file(&file))
            && !folder.excludes(name, self.wiki.options())
    }

    /// Where a file such as the log is served from.
    pub fn place_of(&self, name: &str) -> Option<String> {
        self.wiki
            .folder()
            .places(name)
            .into_iter()
            .find(|place| self.serves(place))
    }

    /// A page at the top of the wiki, among the pages or beside them.
    pub fn special(&self, name: &str) -> Option<core::Page<'a>> {
        [
            name.to_owned(),
            format!("../{name}"),
            name.trim_start_matches("wiki/").to_owned(),
            format!("wiki/{name}"),
        ]
        .iter()
        .find_map(|path| self.wiki.at_path(path))
    }

    pub fn lookup(&self, name: &str) -> Option<core::Page<'a>> {
        // A link may be copied from an embed or a table, and a page's own name may hold a `#`.
        let link = name.trim().replace("\\|", "|");
        let inner = link
            .trim_start_matches('!')
            .strip_prefix("[[")
            .map(|rest| rest.trim_end_matches("]]"));
        self.wiki.find(inner.unwrap_or(name.trim()))
    }

    /// Like [`View::lookup`], but a miss names the pages that are near.
    pub fn page(&self, name: &str) -> Result<core::Page<'a>> {
        self.lookup(name).ok_or_else(|| {
            if let Some(cause) = self.wiki.why_unread(name) {
                return Error::not_found(cause);
            }
            let mut near = self.wiki.pages_near(name, WITH_DRAFTS, 5);
            if near.is_empty() {
                near = self.wiki.pages_about(name, WITH_DRAFTS).take(5).collect();
            }
            self.miss(format!("there is no page `{name}`"), &near, "try a search")
        })
    }

    /// It has a hint only if there are pages to suggest, which ranks it above other wikis' misses.
    pub fn miss(&self, message: String, near: &[core::Page<'_>], otherwise: &str) -> Error {
        match near {
            [] => Error::not_found(format!("{message}; {otherwise}")),
            _ => Error::not_found(message).hint(format!("near names: {}", self.links(near))),
        }
    }

    /// The shortest wikilink that `read_page` takes for this page.
    pub fn link(&self, page: &core::Page<'_>) -> String {
        let path = match page.path().rsplit_once('.') {
            Some((bare, _)) if !page.is_document() => bare,
            _ => page.path(),
        };
        let stem = path.rsplit('/').next().unwrap_or(path);
        let reaches = self
            .wiki
            .find(stem)
            .is_some_and(|found| found.index() == page.index());
        format!("[[{}]]", if reaches { stem } else { path })
    }

    pub fn links(&self, pages: &[core::Page<'_>]) -> String {
        pages
            .iter()
            .map(|page| crate::convert::marked(&self.link(page), *page))
            .join(", ")
    }
}
