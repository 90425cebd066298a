//! Renames and then moves a wiki's most linked pages, checks that every link still reaches the same
//! page, and undoes it all. It edits the folder that it is given, so give it a copy.
//!
//! usage: cargo run --release -p pontoon-wiki-core --example renames -- COPY [COUNT]

use std::collections::BTreeMap;
use std::error::Error;

use pontoon_wiki_core::edit::{Done, Edit, Label};
use pontoon_wiki_core::{Options, Wiki};

/// For each page, the page that each of its links reaches.
type Links = BTreeMap<String, Vec<Option<String>>>;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let mut wiki = Wiki::open(
        args.next().ok_or("give a copy of a wiki")?,
        Options::default(),
    )?;
    let count = args.next().map_or(Ok(50), |count| count.parse())?;
    let (signature, mut expected) = (wiki.signature(), links(&wiki));

    let mut inbound = BTreeMap::<String, usize>::new();
    expected
        .values()
        .flatten()
        .flatten()
        .for_each(|path| *inbound.entry(path.clone()).or_default() += 1);
    let mut ranked = Vec::from_iter(
        inbound
            .into_iter()
            .filter(|(path, _)| wiki.at_path(path).is_some_and(|it| it.is_node())),
    );
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));

    let (mut edits, mut files) = (0, 0);
    for (turn, (mut path, _)) in ranked.into_iter().take(count).enumerate() {
        let rename = |slug| Edit::RenameNode {
            old_slug: slug,
            new_slug: format!("Renamed page ({turn})"),
        };
        let relocate = |slug| Edit::MoveNode {
            slug,
            folder: "moved/far".into(),
        };
        let steps: [&dyn Fn(String) -> Edit; 2] = [&rename, &relocate];
        for step in steps.into_iter().take(if turn % 5 == 0 { 2 } else { 1 }) {
            let plan = wiki
                .edit(&step(format!("./{path}")), &Label::new("rename", "example"))?
                .plan;
            let Done::Renamed {
                moved: Some(moved), ..
            } = plan.done
            else {
                return Err("nothing moved".into());
            };
            wiki = wiki.refreshed()?;
            let to = wiki
                .pages()
                .find(|page| wiki.folder().home_path(page.path()) == moved.to)
                .ok_or("the page is lost")?;
            let renamed = |old: String| {
                if old == path {
                    to.path().to_owned()
                } else {
                    old
                }
            };
            expected = expected
                .into_iter()
                .map(|(page, to)| {
                    (
                        renamed(page),
                        to.into_iter().map(|it| it.map(renamed)).collect(),
                    )
                })
                .collect();
            if let Some(((page, _), _)) = links(&wiki)
                .iter()
                .zip(&expected)
                .find(|(now, before)| now != before)
            {
                return Err(format!("after {path} moved, the links of {page} differ").into());
            }
            (path, edits, files) = (to.path().to_owned(), edits + 1, files + plan.changes.len());
        }
    }
    for _ in 0..edits {
        wiki.editor().lock()?.undo(None, "example")?;
    }
    if wiki.refreshed()?.signature() != signature {
        return Err("undoing did not restore every byte".into());
    }
    println!(
        "{edits} renames and moves changed {files} files and kept every link; undoing restored every byte"
    );
    Ok(())
}

fn links(wiki: &Wiki) -> Links {
    let reached = |page: pontoon_wiki_core::Page<'_>| {
        let targets = page
            .links()
            .iter()
            .map(|link| Some(wiki.page(page.resolve(link).page()?)?.path().to_owned()));
        (page.path().to_owned(), targets.collect())
    };
    wiki.pages().map(reached).collect()
}
