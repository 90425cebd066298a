//! Random wikis through random edits.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FOLDERS: [&str; 4] = ["", "a", "a/b", "c d"];
const NAMES: [&str; 7] = ["tea", "Tea Pot", "milk", "茶", "v1.2", "it's", "Chai"];

fn path((folder, name): (usize, usize)) -> String {
    format!("{}/{}", FOLDERS[folder], NAMES[name])
        .trim_start_matches('/')
        .into()
}

fn place() -> impl Strategy<Value = (usize, usize)> {
    (0..FOLDERS.len(), 0..NAMES.len())
}

fn page(from: (usize, usize), title: usize, links: &[((usize, usize), usize)]) -> String {
    let (mut related, mut body) = (Vec::new(), String::new());
    for &(to, form) in links {
        let (name, full) = (NAMES[to.1], path(to));
        let relative = format!("{}{full}.md", "../".repeat(path(from).matches('/').count()));
        match form {
            0 => body += &format!("[[{name}]] "),
            1 => body += &format!("![[{full}#part|label]] "),
            2 => body += &format!("[x]({}) ", relative.replace(' ', "%20")),
            3 => body += &format!("[[{}]] `[[{name}]]`\n", name.to_uppercase()),
            6 => body += &format!("($5), <a href=\"{relative}\">x</a> ($3) "),
            4 => related.push(json!(format!("[[{name}]]")).to_string()),
            _ => related.push(json!(relative).to_string()),
        }
    }
    let title = NAMES
        .get(title)
        .map_or(String::new(), |title| format!("title: {title}\n"));
    format!(
        "---\n{title}related: [{}] # note\n---\n{body}\n",
        related.join(", ")
    )
}

/// For each page, the page that each of its links reaches.
fn reached(site: &Site) -> BTreeMap<String, Vec<Option<String>>> {
    let wiki = site.open();
    let of = |page: pontoon_wiki_core::Page<'_>| {
        let targets = page
            .links()
            .iter()
            .map(|link| Some(wiki.page(page.resolve(link).page()?)?.path().to_owned()));
        (page.path().to_owned(), targets.collect())
    };
    wiki.pages().map(of).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(11), failure_persistence: None, max_shrink_iters: 200, ..Default::default() })]

    #[test]
    fn every_link_keeps_its_page_and_undoing_restores_every_byte(
        pages in prop::collection::btree_map(place(), (0..12_usize, prop::collection::vec((place(), 0..7_usize), 0..7), any::<bool>()), 2..9),
        steps in prop::collection::vec((0..10_usize, any::<usize>(), any::<usize>(), place()), 1..7),
    ) {
        let site = Site::new(&[]);
        for (at, (title, links, crlf)) in &pages {
            site.write(&format!("{}.md", path(*at)), page(*at, *title, links).replace('\n', if *crlf { "\r\n" } else { "\n" }));
        }
        let (original, mut made) = (site.files(), 0);
        for (kind, one, other, (folder, name)) in steps {
            let before = reached(&site);
            let pick = |at: usize| before.keys().nth(at % before.len().max(1)).map_or(String::new(), |path| format!("./{path}"));
            let (one, other) = (pick(one), pick(other));
            let edit = match kind {
                0 | 1 => rename(&one, NAMES[name]),
                2 | 3 => relocate(&one, FOLDERS[folder]),
                4 => link(&one, &other, Some("causes")),
                5 => unlink(&one, &other),
                6 => delete(&one, Dangling::Strikethrough),
                7 => update(json!({"slug": one, "title": NAMES[name], "tags": [NAMES[name]]})),
                8 => Edit::RebuildIndex,
                _ => add(json!({"title": NAMES[name], "content": "[[tea]]"})),
            };
            let plan = match site.try_edit(edit) {
                Ok(plan) => plan,
                Err(code) => {
                    assert!(matches!(code, Code::RenameTargetExists | Code::NodeNotFound), "{code:?}");
                    continue;
                }
            };
            made += usize::from(!plan.changes.is_empty());
            let moved = json!(plan.done)["moved"].clone();
            let follow = |path: &String| if moved["from"] == *path { moved["to"].as_str().unwrap().to_owned() } else { path.clone() };
            let after = reached(&site);
            for (path, targets) in before.iter().filter(|_| kind < 4) {
                let now = &after[&follow(path)];
                assert_eq!(now.len(), targets.len());
                // A link that reached nothing may come to reach the page under its new name.
                assert!(targets.iter().zip(now).all(|(was, is)| was.is_none() || was.as_ref().map(follow) == *is), "{path}: {targets:?} became {now:?}");
            }
        }
        (0..made).for_each(|_| site.undo(None).unwrap());
        assert_eq!(site.files(), original);
    }
}
