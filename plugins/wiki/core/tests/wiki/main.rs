//! The library as its users see it, on real folders.

#![allow(clippy::unwrap_used)]

mod changes;
mod edits;
mod files;
mod languages;
mod layouts;
mod links;
mod marks;
mod omissions;
mod passages;
mod properties;
mod queries;
mod scale;
mod search;
mod style;

use std::fs;

use pontoon_wiki_core::{Options, ProblemKind, Search, Wiki};
use tempfile::TempDir;

struct Site(TempDir);

impl Site {
    fn new(files: &[(&str, &str)]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| site.write(path, text));
        site
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn open(&self) -> Wiki {
        self.open_with(|_| {})
    }

    fn open_with(&self, change: impl FnOnce(&mut Options)) -> Wiki {
        let mut options = Options::default();
        change(&mut options);
        Wiki::open(self.0.path(), options).unwrap()
    }
}

fn found<'a>(wiki: &'a Wiki, query: &str) -> Vec<&'a str> {
    wiki.search(&Search::new(query))
        .unwrap()
        .iter()
        .map(|hit| hit.page.path())
        .collect()
}

fn utf32(text: &str, order: fn(u32) -> [u8; 4]) -> Vec<u8> {
    text.chars().map(u32::from).flat_map(order).collect()
}

fn paths(wiki: &Wiki) -> Vec<&str> {
    wiki.pages().map(|page| page.path()).collect()
}

fn problems(wiki: &Wiki) -> Vec<(ProblemKind, Option<u32>)> {
    wiki.problems()
        .iter()
        .map(|(_, problem)| (problem.kind, problem.line))
        .collect()
}
