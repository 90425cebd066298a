use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::git::Git;
use super::*;

/// Each file's content, or a link's target after `->`.
type Files = BTreeMap<PathBuf, Vec<u8>>;

struct Fixture {
    top: tempfile::TempDir,
    root: PathBuf,
}

impl Fixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        files
            .iter()
            .for_each(|(path, text)| write(&root, path, text));
        let fixture = Self { top, root };
        fixture.commit(&fixture.root);
        fixture
    }

    fn commit(&self, folder: &Path) {
        let commit = [
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.org",
            "commit",
            "-qm.",
            "--allow-empty",
        ];
        for command in [&["init", "-q"][..], &["add", "-A"], &commit] {
            Git::at(folder).run(command).unwrap();
        }
    }

    fn isolate(&self) -> Record {
        let repository = Repository::around(&self.root, &[]).unwrap().unwrap();
        Record::create(&self.root.with_file_name("record"), repository, "", true).unwrap()
    }
}

/// Whatever is in the way goes. An empty text only removes, and `-> x` makes a link.
fn write(root: &Path, path: &str, text: &str) {
    let file = root.join(path);
    let above = Vec::from_iter(Path::new(path).ancestors());
    above
        .iter()
        .rev()
        .for_each(|it| drop(fs::remove_file(root.join(it))));
    drop(fs::remove_dir_all(&file));
    if !text.is_empty() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        match text.strip_prefix("-> ") {
            Some(target) => std::os::unix::fs::symlink(target, file).unwrap(),
            None => fs::write(file, text).unwrap(),
        }
    }
}

fn files(root: &Path) -> Files {
    let (mut folders, mut files) = (vec![root.to_owned()], Files::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let content = match fs::read_link(&path) {
                _ if path.ends_with(".git") => continue,
                Ok(target) => format!("-> {}", target.display()).into(),
                Err(_) if path.is_dir() => {
                    folders.push(path);
                    continue;
                }
                Err(_) => fs::read(&path).unwrap(),
            };
            files.insert(path.strip_prefix(root).unwrap().into(), content);
        }
    }
    files
}

fn apply(record: &Record) -> Result<()> {
    record.apply(&record.survey().unwrap())
}

#[test]
fn a_worktree_has_the_users_bytes_index_and_branch_and_no_filter_runs() {
    let attributes = "*.txt text eol=lf filter=trap\n";
    let it = Fixture::new(&[
        (".gitattributes", attributes),
        (".gitignore", "*.log\n"),
        ("a.txt", "a\n"),
        ("gone", "x"),
    ]);
    for (path, text) in [("kept.log", "forced"), ("staged", "s")] {
        write(&it.root, path, text);
        Git::at(&it.root).run(&["add", "-f", path]).unwrap();
    }
    write(&it.root, "vendor/lib/code", "nested");
    it.commit(&it.root.join("vendor/lib"));
    let trap = format!("touch {}/ran; cat", it.top.path().display());
    for key in ["filter.trap.clean", "filter.trap.smudge", "core.fsmonitor"] {
        Git::at(&it.root).run(&["config", key, &trap]).unwrap();
    }
    for (path, text) in [
        ("a.txt", "a\r\nb\r\n"),
        ("gone", ""),
        ("new \"é\"\n", "n"),
        ("link", "-> a.txt"),
    ] {
        write(&it.root, path, text);
    }
    let (expected, own) = (files(&it.root), files(&it.root.join(".git")));
    write(&it.root, "ignored.log", "i");

    let record = it.isolate();
    assert_eq!(files(&record.files()), expected);
    for command in [&["ls-files", "--stage"][..], &["log", "--format=%H %D"]] {
        assert_eq!(
            Git::at(&record.files()).run(command),
            Git::at(&it.root).run(command)
        );
    }
    assert_eq!(record.survey().unwrap().changes.status, ChangeStatus::None);
    for (path, text) in [
        ("a.txt", "a\r\nc\r\n"),
        ("kept.log", "edited"),
        ("vendor/lib/code", "mended"),
    ] {
        write(&record.files(), path, text);
    }
    // What an agent does to its repository does not matter.
    fs::remove_dir_all(record.files().join(".git")).unwrap();
    apply(&record).unwrap();
    write(&it.root, "ignored.log", "");
    assert_eq!(files(&it.root), files(&record.files()));
    assert_eq!(files(&it.root.join(".git")), own);
    assert!(!it.top.path().join("ran").exists());
}

#[test]
fn edits_to_other_lines_are_merged_and_permissions_stay() {
    use std::os::unix::fs::PermissionsExt;

    let it = Fixture::new(&[("poem", "1\n2\n3\n4\n5\n"), ("run", "x")]);
    let chmod =
        |file: PathBuf, mode| fs::set_permissions(file, fs::Permissions::from_mode(mode)).unwrap();
    let record = it.isolate();
    write(&record.files(), "poem", "one\n2\n3\n4\n5\n");
    chmod(record.files().join("run"), 0o755);
    write(&it.root, "poem", "1\n2\n3\n4\nfive\n");
    write(&it.root, "run", "y");
    ["poem", "run"]
        .iter()
        .for_each(|name| chmod(it.root.join(name), 0o600));
    apply(&record).unwrap();
    for (name, text, mode) in [("poem", "one\n2\n3\n4\nfive\n", 0o600), ("run", "y", 0o700)] {
        assert_eq!(fs::read_to_string(it.root.join(name)).unwrap(), text);
        assert_eq!(
            it.root.join(name).metadata().unwrap().permissions().mode() & 0o777,
            mode
        );
    }
}

#[test]
fn nothing_is_written_through_a_link_or_over_an_ignored_file() {
    let it = Fixture::new(&[(".gitignore", ".env\n"), ("docs/a", "a")]);
    write(&it.root, ".env", "secret");
    let record = it.isolate();
    for (path, text) in [(".gitignore", "\n"), (".env", "other"), ("docs/b", "b")] {
        write(&record.files(), path, text);
    }
    write(it.top.path(), "outside/a", "a");
    write(&it.root, "docs", "-> ../outside");
    let before = files(it.top.path());
    let error = apply(&record).unwrap_err().message;
    assert!(error.ends_with(": .env, docs/b"), "{error}");
    let is_users = |it: &(PathBuf, Vec<u8>)| !it.0.starts_with("record");
    assert!(
        files(it.top.path())
            .into_iter()
            .filter(is_users)
            .eq(before.into_iter().filter(is_users))
    );
}

#[test]
fn unapplied_work_outlasts_the_objects_that_it_began_with() {
    let it = Fixture::new(&[("deep/poem", "old\n"), ("other/file", "same\n")]);
    let mut record = it.isolate();
    write(&record.files(), "deep/poem", "new\n");
    let survey = record.survey().unwrap();
    record.settle(Some(&survey)).unwrap();
    fs::remove_dir_all(it.root.join(".git")).unwrap();
    assert_eq!(record.survey().unwrap().patch, survey.patch);
    write(&record.files(), "other/file", "touched later\n");
    apply(&record).unwrap();
    assert_eq!(files(&it.root), files(&record.files()));
}

#[test]
fn what_was_ignored_is_never_a_new_file_and_its_loss_is_told() {
    let it = Fixture::new(&[(".gitignore", ".env\n*.key\nbuild/\n")]);
    for path in [".env", "keys/a.key", "keys/b.key", "build/out"] {
        write(&it.root, path, "secret");
    }
    let repository = Repository::around(&it.root, &[]).unwrap().unwrap();
    let mut record =
        Record::create(&it.root.with_file_name("record"), repository, "", false).unwrap();
    for (path, text) in [
        (".gitignore", "other\n"),
        ("keys/README", "new"),
        ("keys/b.key", ""),
    ] {
        write(&it.root, path, text);
    }
    let survey = record.survey().unwrap();
    assert_eq!(
        survey.changes.summary(),
        ".gitignore (modified), keys/README (added)"
    );
    let warnings = record.settle(Some(&survey)).unwrap();
    assert!(
        warnings.concat().ends_with("ignores them: keys/b.key"),
        "{warnings:?}"
    );
}

#[test]
fn work_in_a_stash_or_on_another_branch_is_kept() {
    let (stash, branch): (&[&[&str]], &[&[&str]]) = (
        &[&["stash"]],
        &[
            &["switch", "-c", "fix"],
            &["commit", "-am."],
            &["switch", "-"],
        ],
    );
    for (commands, name) in [(stash, "refs/stash"), (branch, "refs/heads/fix")] {
        let it = Fixture::new(&[("poem", "old\n")]);
        for (key, value) in [("user.name", "a"), ("user.email", "a@example.org")] {
            Git::at(&it.root).run(&["config", key, value]).unwrap();
        }
        let mut record = it.isolate();
        let git = Git::at(&record.files());
        write(&record.files(), "poem", "new\n");
        commands.iter().for_each(|it| drop(git.run(it).unwrap()));
        let warnings = record.settle(Some(&record.survey().unwrap())).unwrap();
        assert!(warnings.concat().ends_with(name), "{warnings:?}");
        assert!(apply(&record).unwrap_err().message.ends_with(name));
        git.run(&["checkout", name, "--", "poem"]).unwrap();
        apply(&record).unwrap();
        assert_eq!(fs::read_to_string(it.root.join("poem")).unwrap(), "new\n");
    }
}

#[test]
fn a_worktree_is_as_sparse_as_the_checkout_and_no_link_leads_back() {
    let it = Fixture::new(&[("in/a", "a"), ("out/b", "b")]);
    write(
        &it.root,
        "in/link",
        &format!("-> {}/in/a", it.root.display()),
    );
    it.commit(&it.root);
    Git::at(&it.root)
        .run(&["sparse-checkout", "set", "in"])
        .unwrap();
    let (before, record) = (files(&it.root), it.isolate());
    fs::write(record.files().join("in/link"), "changed").unwrap();
    assert_eq!(files(&it.root), before);
    assert_eq!(
        record.survey().unwrap().changes.summary(),
        "in/a (modified)"
    );
    assert_eq!(
        Git::at(&record.files())
            .text(&["ls-files", "--deleted"])
            .unwrap(),
        ""
    );
}

#[test]
fn permissions_outlast_an_apply_that_was_killed() {
    use std::os::unix::fs::PermissionsExt;

    let it = Fixture::new(&[("key", "k")]);
    let (record, key) = (it.isolate(), it.root.join("key"));
    let snapshots = snapshots::Snapshots {
        git_dir: record.folder.join("snapshots"),
    };
    fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
    permissions::note(&snapshots, &it.root, [PathBuf::from("key")].iter()).unwrap();
    write(&it.root, "key", "as Git writes it");
    assert!(record.mend_apply() && !record.is_being_applied());
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn instructions_come_once_from_the_top_down_and_never_from_outside() {
    let it = Fixture::new(&[
        (
            "AGENTS.md",
            "Top. See @docs/style.md, @../secret.md and @AGENTS.md.",
        ),
        ("CLAUDE.md", "-> AGENTS.md"),
        ("docs/style.md", "Style."),
        ("app/.claude/CLAUDE.md", "App."),
        ("app/AGENTS.md", "-> ../../secret.md"),
        ("app/.claude/rules/tests.md", "Rule."),
        ("other/AGENTS.md", "Other."),
    ]);
    write(it.top.path(), "secret.md", "Secret.");
    let read = Instructions::read(&it.root, &it.root.join("app"));
    let lines = Vec::from_iter(read.text.lines().filter(|it| !it.starts_with('<')));
    assert_eq!(
        lines,
        [
            "Top. See @docs/style.md, @../secret.md and @AGENTS.md.",
            "Style.",
            "App.",
            "Rule."
        ]
    );
    assert_eq!(read.warnings.len(), 2, "{:?}", read.warnings);
}

fn edits() -> impl Strategy<Value = Vec<(&'static str, &'static str)>> {
    let paths = prop::sample::select(&["a", "b", "d", "d/a", "d/e", "d/e/a", "f/a"][..]);
    let texts = prop::sample::select(&["", "x\n", "y\n", "\0binary", "-> a", "-> d"][..]);
    prop::collection::vec((paths, texts), 0..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_apply_keeps_both_sides_or_changes_nothing(agents in edits(), users in edits()) {
        let it = Fixture::new(&[("a", "a\n"), ("d/a", "a\n"), ("d/e/a", "a\n")]);
        let (base, record) = (files(&it.root), it.isolate());
        agents.iter().for_each(|(path, text)| write(&record.files(), path, text));
        users.iter().for_each(|(path, text)| write(&it.root, path, text));
        let (theirs, ours) = (files(&record.files()), files(&it.root));

        // Every file is one line, so two changes to it always overlap.
        let (mut merged, mut conflicts) = (Files::new(), false);
        for path in base.keys().chain(theirs.keys()).chain(ours.keys()) {
            let [base, theirs, ours] = [&base, &theirs, &ours].map(|it| it.get(path));
            conflicts |= theirs != base && ours != base && theirs != ours;
            merged.extend((if theirs == base { ours } else { theirs }).map(|it| (path.clone(), it.clone())));
        }
        conflicts |= merged.keys().any(|path| path.ancestors().skip(1).any(|it| merged.contains_key(it)));
        let outcome = apply(&record);
        prop_assert_eq!(outcome.is_err(), conflicts, "{:?}", outcome);
        prop_assert_eq!(files(&it.root), if conflicts { ours } else { merged });
    }
}
