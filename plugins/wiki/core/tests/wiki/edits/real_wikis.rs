//! Seeded runs of small edits, moves and merges, among saves by another program, and then their undoing.
//!
//! `PONTOON_TEST_WIKIS` names a folder of `.tar.gz` files, each a real wiki in `NAME/wiki`. The
//! example wiki is always run.

use itertools::Itertools;
use pontoon_wiki_core::{Options, Page, Resolution, Wiki};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

const KINDS: usize = 11;
const ROUNDS: usize = 3;

#[test]
fn small_edits_change_only_their_bytes_and_undoing_restores_every_one() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let run = |program: &str, arguments: &[&Path]| {
        let site = Site::new(&[]);
        let mut command = std::process::Command::new(program);
        assert!(
            command
                .args(arguments)
                .current_dir(site.path(""))
                .status()
                .unwrap()
                .success()
        );
        exercise(&site);
    };
    run(
        "cp",
        &[
            "-R".as_ref(),
            &repository.join("examples/wiki"),
            "wiki".as_ref(),
        ],
    );
    let Some(folder) = std::env::var_os("PONTOON_TEST_WIKIS") else {
        return;
    };
    let files = fs::read_dir(repository.join(folder))
        .unwrap()
        .map(|it| it.unwrap().path());
    let archives = Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "gz")));
    assert!(!archives.is_empty());
    for archive in archives {
        run(
            "tar",
            &["--strip-components=1".as_ref(), "-xzf".as_ref(), &archive],
        );
    }
}

/// What must be taken back, in reverse, to get the wiki as it was.
enum Step {
    Edit,
    Save(PathBuf, Vec<u8>),
}

fn exercise(site: &Site) {
    let root = site.path("wiki");
    let files = site.files().into_iter();
    let pages = files.filter(|(file, _)| file.extension().is_some_and(|it| it == "md"));
    site.write("wiki/pictures/a b.png", [0x89, 0, 0xff]);
    for (at, (file, bytes)) in pages.enumerate() {
        let mut text =
            String::from_utf8(bytes)
                .unwrap()
                .replacen("\n---\n", "\n# a comment\n---\n", 1);
        let up = "../".repeat(file.strip_prefix(&root).unwrap().components().count() - 1);
        text.extend((at % 100 == 1).then(|| {
            format!("\n<!-- a remark -->\n\n![[a b.png]] ![x]({up}pictures/a%20b.png)\n")
        }));
        fs::write(file, text.replace('\n', ["\r\n", "\n"][at % 2])).unwrap();
    }
    let original = site.files();
    let mut wiki = Wiki::open(&root, Options::default()).unwrap();

    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(19),
        ..Default::default()
    };
    let choices = prop::collection::vec(any::<[u16; 3]>(), KINDS * ROUNDS);
    let choices = choices
        .new_tree(&mut TestRunner::new(config))
        .unwrap()
        .current();
    let (mut steps, mut made) = (Vec::new(), [0; KINDS]);
    for (number, picks) in choices.into_iter().enumerate() {
        let (kind, round, picks) = (number % KINDS, number / KINDS, picks.map(usize::from));
        let save = |path: &str, steps: &mut Vec<Step>| {
            let bytes = fs::read(root.join(path)).unwrap();
            let end = if bytes.contains(&b'\r') { "\r\n" } else { "\n" };
            fs::write(
                root.join(path),
                [
                    &bytes[..],
                    format!("{end}Saved outside {number}.{end}").as_bytes(),
                ]
                .concat(),
            )
            .unwrap();
            steps.push(Step::Save(root.join(path), bytes));
        };
        wiki = wiki.refreshed().unwrap();
        let fit = |page: &Page<'_>| {
            page.is_node()
                && !page.is_draft()
                && page.path().contains('/')
                && !page.headings().is_empty()
        };
        let pages = Vec::from_iter(wiki.pages().filter(fit));
        let page = pages[picks[0] % pages.len()];
        let edit = choose(kind, number, page, pages[picks[1] % pages.len()], picks[2]);
        let label = Label::new("edit", "test");

        // A save between the plan and its commit stands, and the edit is refused.
        if let Some(plan) = wiki.plan(&edit, "2027-01-01").ok().filter(|_| round == 1)
            && let Some(change) = plan
                .changes
                .iter()
                .find(|it| it.before.is_some() && it.path.ends_with(".md"))
        {
            save(change.path.strip_prefix("wiki/").unwrap(), &mut steps);
            let saved = site.files();
            let refusal = wiki
                .editor()
                .lock()
                .unwrap()
                .apply(&label, &plan)
                .unwrap_err();
            assert_eq!(refusal.code, Code::ExternalModification);
            assert!(site.files() == saved);
        }
        // A save that the snapshot has not seen is built on.
        if round == 2 {
            save(page.path(), &mut steps);
        }
        let (fresh, before) = (
            wiki.refreshed().unwrap(),
            fs::read_to_string(root.join(page.path())).unwrap(),
        );
        let plan = match if round == 2 { &wiki } else { &fresh }.edit(&edit, &label) {
            Ok(edited) => edited.plan,
            Err(error) => {
                let is_unclear = error.message.contains("more than once")
                    || error.message.contains("several sections");
                assert!(
                    is_unclear || error.message.contains("into itself"),
                    "{edit:?}: {error}"
                );
                continue;
            }
        };
        steps.extend((!plan.changes.is_empty()).then_some(Step::Edit));
        made[kind] += usize::from(!plan.changes.is_empty());
        for change in plan.changes.iter().filter(|it| it.path.ends_with(".md")) {
            let text = String::from_utf8(change.after.clone().unwrap_or_default()).unwrap();
            assert!(
                [0, text.matches('\n').count()].contains(&text.matches("\r\n").count()),
                "{edit:?} mixed the line ends of {}",
                change.path
            );
        }
        match &edit {
            Edit::EditPage(_) if kind < 6 => check_lines(
                kind,
                number,
                &before,
                &fs::read_to_string(root.join(page.path())).unwrap(),
            ),
            Edit::EditPage(_) => assert!(plan.changes.iter().any(|it| it.before.is_none())),
            _ => {
                wiki = fresh.refreshed().unwrap();
                check_links(&fresh, &wiki, &json!(plan.done)["moved"]);
            }
        }
    }
    assert!(made.iter().all(|count| *count > 0), "{made:?}");
    for step in steps.into_iter().rev() {
        match step {
            Step::Edit => drop(wiki.editor().lock().unwrap().undo(None, "test").unwrap()),
            Step::Save(file, bytes) => fs::write(file, bytes).unwrap(),
        }
    }
    assert!(site.files() == original);
}

fn choose(kind: usize, number: usize, page: Page<'_>, other: Page<'_>, pick: usize) -> Edit {
    let (path, new) = (page.path(), format!("quokka {number}"));
    let section = &page.headings()[pick % page.headings().len()].text;
    let lines = Vec::from_iter(
        page.body()
            .0
            .lines()
            .filter(|it| it.len() > 20 && !it.starts_with('#')),
    );
    let (line, last) = (
        lines[pick % lines.len()],
        &page.headings().last().unwrap().text,
    );
    let picture = page
        .wiki()
        .attachments()
        .iter()
        .find(|it| it.ends_with(".png"))
        .unwrap();
    match kind {
        0 => edit_page(json!({"page": path, "append": format!("- [ ] {new}")})),
        1 => edit_page(json!({"page": path, "section": section, "append": new})),
        2 => edit_page(
            json!({"page": path, "replace": {"old": line, "new": format!("{line} {new}")}}),
        ),
        3 => edit_page(json!({"page": path, "set": {"status": new}})),
        4 => edit_page(json!({"page": path, "unset": ["type", "tags"]})),
        5 => edit_page(json!({"page": path, "section": last, "content": new})),
        6 => edit_page(
            json!({"page": format!("new/{new}.md"), "content": "# New\n\nA page that was made at a path."}),
        ),
        7 => merge(path, other.path()),
        8 => move_page(path, &format!("moved/{new}")),
        9 => move_page(picture, &format!("art/{new}")),
        _ => {
            // Most of a large wiki links into its large folders, and indexing it again takes minutes here.
            let folders = page
                .wiki()
                .pages()
                .filter_map(|it| Some(it.path().rsplit_once('/')?.0));
            let smallest = Vec::from_iter(
                folders
                    .counts()
                    .into_iter()
                    .map(|(name, count)| (count, name))
                    .k_smallest(4),
            );
            move_page(
                &format!("{}/", smallest[pick % smallest.len()].1),
                &format!("deep/{new}"),
            )
        }
    }
}

/// Holds a small edit to the lines that it may add and remove.
fn check_lines(kind: usize, number: usize, before: &str, after: &str) {
    let lines = |text: &'_ str| {
        Vec::from_iter(
            text.split_inclusive('\n')
                .filter(|it| !it.starts_with("updated:"))
                .map(str::to_owned),
        )
    };
    let (old, new, word) = (lines(before), lines(after), format!("quokka {number}"));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let (gone, added) = (
        old[start..old.len() - end].concat(),
        new[start..new.len() - end].concat(),
    );
    let holds = match kind {
        0 | 1 => gone.is_empty() && added.trim().trim_start_matches("- [ ] ") == word,
        2 => added.replace(&format!(" {word}"), "") == gone && added != gone,
        3 => {
            (gone.is_empty() || gone.starts_with("status:") && gone.lines().count() == 1)
                && added.trim() == format!("status: {word}")
        }
        4 => {
            let header = after.split("\n---").next().unwrap();
            let mut rest = old.iter();
            new.iter().all(|line| rest.any(|it| it == line))
                && !header.contains("\ntags:")
                && !header.contains("\ntype:")
                && before.split_once("\n---").map(|it| it.1)
                    == after.split_once("\n---").map(|it| it.1)
        }
        _ => added.trim() == word && after.trim_end().ends_with(&word),
    };
    assert!(holds, "edit {kind} took {gone:?} and gave {added:?}");
    assert_eq!(
        before.contains("# a comment"),
        after.contains("# a comment")
    );
}

/// Every file that a page reached, it reaches still, wherever the two have gone.
fn check_links(before: &Wiki, after: &Wiki, moved: &Value) {
    let [from, to] =
        ["from", "to"].map(|key| moved[key].as_str().unwrap().strip_prefix("wiki/").unwrap());
    let follow = |path: &str| match path.strip_prefix(from) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{to}{rest}"),
        _ => path.to_owned(),
    };
    let reached = |page: Page<'_>| {
        Vec::from_iter(
            page.links()
                .iter()
                .filter_map(|link| match page.resolve(link) {
                    Resolution::Attachment(path) => path,
                    found => Some(page.wiki().page(found.page()?)?.path().to_owned()),
                }),
        )
    };
    for page in before.pages() {
        let path = follow(page.path());
        let now = reached(after.at_path(&path).unwrap());
        let lost = reached(page)
            .iter()
            .map(|it| follow(it))
            .find(|it| *it != path && !now.contains(it));
        assert_eq!(lost, None, "from {path}, after {moved}");
    }
}
