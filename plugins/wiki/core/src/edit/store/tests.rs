//! A kill, a full disk and an outside edit, at every step of a rename of many files.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::rc::Rc;

use tempfile::TempDir;

use super::transaction::faults::{HOOK, PORTABLE};
use super::*;

const TAGS: &str = "user.xdg.tags";

type Files = BTreeMap<PathBuf, Vec<u8>>;

fn sample() -> (TempDir, Wiki) {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir_all(home.path().join("wiki/drinks")).unwrap();
    fs::write(home.path().join("wiki/drinks/tea.md"), "# Tea\n").unwrap();
    for number in 0..6 {
        fs::write(
            home.path().join(format!("wiki/{number}.md")),
            "See [tea](drinks/tea.md).\n",
        )
        .unwrap();
    }
    #[cfg(unix)]
    for page in files(home.path(), "wiki").keys() {
        let (path, flags) = (home.path().join(page), rustix::fs::XattrFlags::empty());
        rustix::fs::setxattr(path, TAGS, b"green", flags).unwrap();
    }
    let wiki = Wiki::open(home.path().join("wiki"), Options::default()).unwrap();
    (home, wiki)
}

/// Every page has the tag that [`sample`] gave it.
fn assert_tagged(home: &Path) {
    #[cfg(unix)]
    for page in files(home, "wiki").keys().map(|page| home.join(page)) {
        let tags = rustix::fs::getxattr(&page, TAGS, &mut [0; 16][..]);
        assert!(page.is_dir() || tags == Ok(5), "{}", page.display());
    }
}

/// Folders count too, with no content.
fn files(root: &Path, folder: &str) -> Files {
    let mut all = Files::new();
    for entry in fs::read_dir(root.join(folder)).unwrap() {
        let path = Path::new(folder).join(entry.unwrap().file_name());
        all.insert(path.clone(), fs::read(root.join(&path)).unwrap_or_default());
        if root.join(&path).is_dir() {
            all.extend(files(root, path.to_str().unwrap()));
        }
    }
    all
}

fn move_tea(wiki: &Wiki) -> Result<Edited> {
    wiki.edit(
        &Edit::MoveNode {
            slug: "tea".into(),
            folder: "hot/leaves".into(),
        },
        &Label::new("move", "test"),
    )
}

/// Runs `work` with `fault` at one step. Returns whether it got that far, and its result unless killed.
fn strike<T>(
    step: usize,
    fault: impl Fn() -> io::Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> (bool, Option<T>) {
    let count = Rc::new(Cell::new(0));
    let seen = count.clone();
    HOOK.set(Some(Box::new(move || {
        if seen.replace(seen.get() + 1) == step {
            fault()
        } else {
            Ok(())
        }
    })));
    let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
    HOOK.set(None);
    (count.get() > step, outcome)
}

fn kill() -> io::Result<()> {
    resume_unwind(Box::new("killed"))
}

/// Calls `trial` with a new wiki and each step's number, on both ways of renaming, until it says
/// that there was no such step.
fn at_every_step(mut trial: impl FnMut(usize, &Path, &Wiki, [&Files; 2]) -> bool) {
    let (home, wiki) = sample();
    let before = files(home.path(), "wiki");
    move_tea(&wiki).unwrap();
    let after = files(home.path(), "wiki");
    for portable in [false, true] {
        PORTABLE.set(portable);
        let steps = (0..).take_while(|&step| {
            let (home, wiki) = sample();
            trial(step, home.path(), &wiki, [&before, &after])
        });
        assert!(steps.count() > 20);
    }
}

#[test]
fn a_kill_at_any_step_ends_wholly_before_or_wholly_after_even_if_recovery_is_killed_too() {
    let mut endings = [0, 0];
    at_every_step(|step, home, wiki, states| {
        let (struck, _) = strike(step, kill, || move_tea(wiki));
        let (editor, left) = (wiki.editor(), files(home, "wiki"));
        assert!(
            left.keys().any(|path| path.ends_with("tea.md")),
            "the page is gone at step {step}"
        );
        assert!(states.contains(&&left) || editor.pending()[0].contains("recovery is pending"));

        strike(step % 3, kill, || editor.lock().map(drop));
        editor.lock().unwrap();
        let ending = states
            .iter()
            .position(|state| **state == files(home, "wiki"))
            .unwrap();
        assert_eq!(
            (editor.pending().len(), editor.history().len()),
            (0, ending),
            "step {step}"
        );
        assert_tagged(home);
        endings[ending] += 1;
        struck
    });
    assert!(endings[0] > 0 && endings[1] > 0);
}

#[test]
fn a_full_disk_at_any_step_changes_nothing_unless_the_edit_is_already_whole() {
    at_every_step(|step, home, wiki, [before, after]| {
        let (struck, outcome) = strike(
            step,
            || Err(ErrorKind::StorageFull.into()),
            || move_tea(wiki),
        );
        match outcome.unwrap() {
            Ok(_) => assert_eq!(files(home, "wiki"), *after),
            Err(error) => assert_eq!(
                (error.code, &files(home, "wiki")),
                (Code::TransactionRollback, before)
            ),
        }
        assert_tagged(home);
        struck
    });
}

#[test]
fn an_outside_edit_at_any_step_is_never_overwritten() {
    at_every_step(|step, home, wiki, [before, after]| {
        let page = home.join("wiki/3.md");
        let theirs = page.clone();
        let (struck, outcome) = strike(
            step,
            move || fs::write(&theirs, "theirs"),
            || move_tea(wiki),
        );
        let mut expected = match outcome.unwrap() {
            Ok(_) => after.clone(),
            Err(error) => Some(before.clone())
                .filter(|_| error.code == Code::ExternalModification)
                .unwrap(),
        };
        expected.extend(struck.then(|| ("wiki/3.md".into(), b"theirs".into())));
        assert_eq!(files(home, "wiki"), expected, "step {step}");
        struck
    });
}

#[test]
fn a_journal_from_another_machine_is_reported_and_never_replayed() {
    let (home, wiki) = sample();
    strike(10, kill, || move_tea(&wiki));
    let (editor, halfway) = (wiki.editor(), files(home.path(), "wiki"));
    let record = editor.journals()[0].join(record::FILE_NAME);
    let text = fs::read_to_string(&record).unwrap();
    fs::write(
        &record,
        text.replace("\"machine\":\"", "\"machine\":\"other"),
    )
    .unwrap();

    assert!(editor.lock().unwrap().notices[0].contains("another machine"));
    assert!(editor.pending()[0].contains("another machine"));
    assert_eq!(files(home.path(), "wiki"), halfway);
}

#[test]
fn nothing_is_written_outside_the_wiki_or_over_a_raw_source() {
    let home = tempfile::tempdir().unwrap();
    for folder in ["wiki", "raw"] {
        fs::create_dir(home.path().join(folder)).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../raw", home.path().join("wiki/link")).unwrap();
    let editor = Wiki::open(home.path(), Options::default())
        .unwrap()
        .editor();
    let write = |path: &str, before: Option<&str>| {
        let change = Change {
            path: path.into(),
            before: before.map(Into::into),
            after: Some("new".into()),
            moved_from: None,
        };
        editor
            .lock()
            .unwrap()
            .commit(&Label::default(), vec![change])
            .map_err(|error| error.code)
    };
    for path in [
        "../x.md",
        "wiki/../../x.md",
        "/x.md",
        ".git/config",
        "wiki/link/x.md",
        "",
    ] {
        assert_eq!(write(path, None), Err(Code::UnsafeEdit), "{path}");
    }
    assert!(write("raw/a.txt", None).is_ok());
    assert_eq!(write("raw/a.txt", Some("new")), Err(Code::UnsafeEdit));
}
