//! The short cuts that keep a large wiki quick give what the long way gives.

use std::path::PathBuf;

use pontoon_wiki_core::edit::Edit;
use pontoon_wiki_core::{LinkForm, Names, Page, Resolution, Resolver, Visibility, Wiki};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::Site;
use crate::changes::settle;

const PATHS: [&str; 7] = [
    "index.md",
    "ab.md",
    "a/b.md",
    "a/index.md",
    "a/c/README.md",
    "Tea Pot.md",
    "ΟΔΟΣ.md",
];

fn file(wiki: &Wiki, path: &str) -> PathBuf {
    wiki.folder().root.join(path)
}

fn paths<'a>(pages: impl IntoIterator<Item = Page<'a>>) -> Vec<&'a str> {
    pages.into_iter().map(|page| page.path()).collect()
}

fn edit(arguments: Value) -> Edit {
    serde_json::from_value(arguments).unwrap()
}

fn page() -> impl Strategy<Value = String> {
    let fields = select(vec![
        "type: a",
        "title: a/b",
        "title: Cup",
        "aliases: [tea]",
        "id: cup",
        "draft: true",
        "private: true",
        "tags: [tea]",
        "description: A teapot",
    ]);
    let target = select(vec![
        "ab", "a/b", "B", "./b.md", "a", "a/", "..", "/", "../c", "c/readme", "index", "tea-pot",
        "cup", "tea", "οδος", "οδοσ", "a/c/..",
    ]);
    let link = (target, 0..3).prop_map(|(target, form)| match form {
        0 => format!("[[{target}]]"),
        1 => format!("[a]({target})"),
        _ => format!("%%[[{target}]]%%"),
    });
    (fields, prop::collection::vec(link, 0..5))
        .prop_map(|(field, links)| format!("---\n{field}\n---\n{}\n", links.join(" ")))
}

/// All that the tables of a snapshot decide, for each reader.
fn known(wiki: &Wiki) -> Vec<String> {
    let mut known = Vec::new();
    for visibility in [Visibility::All, Visibility::Drafts, Visibility::Published] {
        let view = wiki.view(visibility);
        for name in ["cup", "tea", "teapots", "b", "index"] {
            let found = (
                view.find(name),
                view.node(name).ok(),
                Vec::from_iter(view.pages_about(name, true).take(9)),
            );
            known.push(format!(
                "{found:?} {:?}",
                found.0.map(|it| view.namesakes(name, it))
            ));
        }
        known.extend(
            view.pages()
                .map(|it| format!("{it:?} {} {:?}", it.id(), it.backlinks(true))),
        );
        known.push(format!("{:?}", Vec::from_iter(view.style().types())));
    }
    known
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Default::default() })]

    #[test]
    fn backlinks_are_the_pages_whose_links_resolve_to_it(texts in prop::collection::vec(page(), PATHS.len())) {
        let wiki = Site::new(&Vec::from_iter(PATHS.into_iter().zip(texts.iter().map(String::as_str))));
        let wiki = wiki.open();
        for page in wiki.pages() {
            let reaches = |other: &Page<'_>| {
                let mut links = other.links().iter().filter(|link| !link.commented);
                other.index() != page.index() && links.any(|link| other.resolve(link).page() == Some(page.index()))
            };
            prop_assert_eq!(paths(page.backlinks(true)), paths(wiki.pages().filter(reaches)));
        }
    }

    #[test]
    fn after_saves_a_snapshot_knows_what_a_new_one_does(
        texts in prop::collection::vec(page(), PATHS.len()),
        saves in prop::collection::vec((select(PATHS.to_vec()), page()), 1..4),
    ) {
        let site = Site::new(&Vec::from_iter(PATHS.into_iter().zip(texts.iter().map(String::as_str))));
        let mut wiki = site.open();
        for (path, text) in saves {
            known(&wiki);
            site.write(path, text);
            wiki = wiki.refreshed_pages(&[file(&wiki, path)]).unwrap();
            prop_assert_eq!(known(&wiki), known(&site.open()));
        }
    }
}

#[test]
fn a_name_that_many_pages_share_resolves_by_the_same_rules() {
    let mut all = Vec::from_iter((0..40).map(|at| format!("d{at:02}/docs/index.md")));
    all.extend(["z/Index.md".into(), "d07/docs/INDEX.md".into()]);
    let resolver = Resolver::new(all.iter().map(|it| Names::new(it, it, it, &[])));
    for (from, target, wanted, is_ambiguous) in [
        ("d30/docs/a.md", "index", "d30/docs/index.md", false),
        ("d30/a.md", "index", "d00/docs/index.md", true),
        ("a.md", "docs/index", "d00/docs/index.md", true),
        ("a.md", "Index", "z/Index.md", false),
        ("a.md", "docs/INDEX", "d07/docs/INDEX.md", false),
        ("a.md", "inDex", "z/Index.md", true),
        ("d07/docs/a.md", "inDex", "d07/docs/INDEX.md", true),
        ("d30/docs/a.md", "Docs/inDex", "d30/docs/index.md", false),
    ] {
        let found = resolver.resolve(from, target, LinkForm::Wikilink);
        let Resolution::Page {
            index, ambiguous, ..
        } = found
        else {
            panic!("{target}: {found:?}")
        };
        assert_eq!(
            (all[index].as_str(), ambiguous),
            (wanted, is_ambiguous),
            "{target}"
        );
    }
}

#[test]
fn only_a_change_to_a_known_page_is_followed_without_listing_the_folder() {
    let site = Site::new(&[
        ("d/a.md", "a"),
        ("b.md", "b"),
        ("run.log", ""),
        ("graph/graph.json", "{}"),
    ]);
    let wiki = site.open_with(|options| options.exclude = vec!["chat.md".into()]);
    for (path, matters) in [
        ("b.md", true),
        ("new.md", true),
        ("graph/graph.json", true),
        (".gitignore", true),
        ("run.log", false),
        ("chat.md", false),
    ] {
        assert_eq!(
            wiki.is_affected_by_write_to(&file(&wiki, path)),
            matters,
            "{path}"
        );
    }
    let outside = Site::new(&[("a.md", "secret")]);
    std::fs::remove_dir_all(site.path("d")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(outside.path(""), site.path("d")).unwrap();
    std::fs::remove_file(site.path("b.md")).unwrap();
    site.write("new.md", "new");
    for path in ["d/a.md", "b.md", "new.md", "run.log"] {
        assert!(
            wiki.refreshed_pages(&[file(&wiki, path)]).is_none(),
            "{path}"
        );
    }
}

#[test]
fn an_edit_is_planned_on_what_the_files_now_say() {
    let site = Site::new(&[
        ("tea.md", "---\ntitle: Sencha\n---\nGreen.\n"),
        ("pot.md", "Clay.\n"),
    ]);
    let stale = settle(site.open());
    site.write(
        "tea.md",
        "---\ntitle: Sencha\n---\nGreen, and saved since.\n",
    );
    site.write("pot.md", "For [[Sencha]].\n");
    site.write("cup.md", "China.\n");
    let planned = |arguments| {
        let (fresh, plan) = stale.plan_afresh(&edit(arguments), "2026-01-01").unwrap();
        let texts = plan
            .changes
            .into_iter()
            .map(|it| String::from_utf8(it.after.unwrap()).unwrap());
        (fresh.pages().len(), texts.collect::<String>())
    };
    let (listed, text) =
        planned(json!({"operation": "edit_page", "page": "tea", "append": "Hot."}));
    assert_eq!((listed, text.contains("saved since.\n\nHot.")), (2, true));
    let (listed, text) =
        planned(json!({"operation": "edit_page", "page": "tea", "set": {"title": "Matcha"}}));
    assert_eq!((listed, text.contains("[[tea")), (3, true), "{text}");
    let (listed, text) =
        planned(json!({"operation": "edit_page", "page": "cup", "append": "Thin."}));
    assert_eq!((listed, text.as_str()), (3, "China.\n\nThin.\n"));
}

#[test]
fn thousands_of_links_on_one_line_are_all_followed() {
    let site = Site::new(&[("a.md", &"[[tea]] ".repeat(20_000)), ("tea.md", "# Tea\n")]);
    for (arguments, link) in [
        (
            json!({"operation": "rename_node", "old_slug": "tea", "new_slug": "cha"}),
            "[[cha]] ",
        ),
        (
            json!({"operation": "remove_edge", "source": "a", "target": "tea"}),
            "tea ",
        ),
    ] {
        let plan = site.open().plan(&edit(arguments), "2026-01-01").unwrap();
        assert!(plan.changes[0].after == Some(link.repeat(20_000).into_bytes()));
    }
}

#[test]
fn any_items_of_a_list_go_at_once_and_its_comments_stay() {
    let many = format!("[{}pot]", "tea, ".repeat(3000));
    for (list, left) in [
        ("[tea, pot, tea, tea]", "[pot]"),
        ("[tea, tea,]", "[]"),
        ("[pot, tea, tea,]", "[pot,]"),
        ("[tea, # a\n  tea, tea, # b\n  tea]", "[ # a\n   # b\n  ]"),
        ("\n  - tea\n  # a\n  - tea", "[] \n  # a"),
        (&many, "[pot]"),
    ] {
        let page = |list| format!("---\nrelated: {list}\n---\n");
        let site = Site::new(&[("a.md", &page(list)), ("tea.md", ""), ("pot.md", "")]);
        let removal = edit(json!({"operation": "remove_edge", "source": "a", "target": "tea"}));
        let plan = site.open().plan(&removal, "2026-01-01").unwrap();
        let after = String::from_utf8(plan.changes[0].after.clone().unwrap()).unwrap();
        assert_eq!(after, page(left));
    }
}

#[test]
fn the_example_for_a_new_page_follows_a_saved_date() {
    let page = |day| format!("---\ntype: tea\nupdated: 2026-01-0{day}\n---\n");
    let site = Site::new(&[("a.md", &page(1)), ("b.md", &page(2)), ("c.md", &page(3))]);
    let wiki = site.open();
    assert_eq!(wiki.example("tea").unwrap().path(), "c.md");
    site.write("b.md", page(4));
    let wiki = wiki.refreshed_pages(&[file(&wiki, "b.md")]).unwrap();
    assert_eq!(wiki.example("tea").unwrap().path(), "b.md");
}
