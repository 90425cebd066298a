//! Where the checkout, the build's products and the peers are.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

/// A path in the checkout.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
}

/// A path in Cargo's target folder.
pub fn target(path: &str) -> PathBuf {
    let folder = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    repo("").join(folder).join(path)
}

/// A file that `cargo build` made with this test's profile and target folder.
pub fn built(file: &str) -> PathBuf {
    // The running test is TARGET/PROFILE/deps/NAME.
    let test = env::current_exe().unwrap();
    let file = test.ancestors().nth(2).unwrap().join(file);
    static FRESH: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    once_for(&FRESH, &file, || {
        let hint = "run `tests/run` or `cargo build --workspace`";
        assert!(file.exists(), "{} is missing; {hint}", file.display());
        if let Some(source) = newer_source(&file) {
            panic!("{} is older than {source}; {hint}", file.display());
        }
    });
    file
}

/// A source that has changed since the file was built. Cargo lists them all beside it, as a Make rule.
pub fn newer_source(file: &Path) -> Option<String> {
    let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let rule = std::fs::read_to_string(file.with_extension("d")).unwrap();
    let sources = rule.split_once(": ").unwrap().1.replace("\\ ", "\0");
    let mut sources = sources.split_whitespace().map(|it| it.replace('\0', " "));
    let built = modified(file);
    sources.find(|source| modified(Path::new(source)).is_none_or(|it| Some(it) > built))
}

/// The library file of a plugin crate.
pub fn library(name: &str) -> PathBuf {
    built(&format!(
        "{}{name}{}",
        env::consts::DLL_PREFIX,
        env::consts::DLL_SUFFIX
    ))
}

/// The binary under test.
pub fn pontoon() -> PathBuf {
    match env::var_os("PONTOON_BIN") {
        Some(path) => repo("").join(path),
        None => built("pontoon"),
    }
}

/// A path in a peer, such as `peer("llmwiki-serve", "bin/llmwiki-serve")`. The first test that
/// needs a peer installs it, unless its pinned version is there.
pub fn peer(name: &str, path: &str) -> PathBuf {
    let folders = [repo("tests/peers").join(name), repo(".ci").join(name)];
    let folder = folders.into_iter().find(|it| it.is_dir()).unwrap();
    static INSTALLED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    once_for(&INSTALLED, &folder, || {
        let status = Command::new(repo("tests/peers/install"))
            .arg(&folder)
            .status();
        assert!(status.unwrap().success(), "{name} could not be installed");
    });
    let path = target("peers").join(name).join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// A system program, or `None` after saying that `suite` is skipped and how to get the program.
/// With `CI=true` a missing one fails the test.
pub fn program(name: &str, suite: &str, cure: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path)
        .map(|dir| dir.join(name))
        .find(|file| file.is_file());
    if found.is_none() {
        let note = format!("skipped {suite}: {name} is missing; {cure}\n");
        assert!(env::var("CI").as_deref() != Ok("true"), "{note}");
        // Unlike `eprintln!`, this shows even though the test passes.
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    found
}

/// As [`program`], for a server whose Debian package has its name.
pub fn system_program(name: &str, suite: &str) -> Option<PathBuf> {
    // Debian leaves this folder off an ordinary user's PATH.
    let system = Some(Path::new("/usr/sbin").join(name)).filter(|it| it.is_file());
    system.or_else(|| program(name, suite, &format!("install {name}")))
}

/// `PATH` for an emptied environment: the real Python and Node.js, then the system's folders.
pub fn search_path() -> &'static OsString {
    static PATH: LazyLock<OsString> = LazyLock::new(|| {
        // Version managers put shims on PATH that stop working once HOME changes.
        let python = folder_of("python3", ["-c", "import sys; print(sys.executable)"]);
        let node = folder_of("node", ["-p", "process.execPath"]);
        let folders = python
            .into_iter()
            .chain(node)
            .chain(["/usr/bin".into(), "/bin".into()]);
        env::join_paths(folders).unwrap()
    });
    &PATH
}

fn folder_of(program: &str, print_own_path: [&str; 2]) -> Option<PathBuf> {
    let output = Command::new(program).args(print_own_path).output().ok()?;
    Some(
        Path::new(str::from_utf8(&output.stdout).ok()?.trim())
            .parent()?
            .to_owned(),
    )
}

/// Does `work` unless it has succeeded for this path before.
fn once_for(done: &Mutex<BTreeSet<PathBuf>>, path: &Path, work: impl FnOnce()) {
    let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
    if !done.contains(path) {
        work();
        done.insert(path.into());
    }
}
