//! Where the checkout, the build's products and the peers are.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// A path in the checkout.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
}

/// A file that `cargo build` made with this test's profile and target folder.
pub fn built(file: &str) -> PathBuf {
    // The running test is TARGET/PROFILE/deps/NAME.
    let test = env::current_exe().unwrap();
    existing(
        test.ancestors().nth(2).unwrap().join(file),
        "cargo build --workspace",
    )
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

/// A path in an installed peer, such as `peer("llmwiki-serve", "bin/llmwiki-serve")`.
pub fn peer(name: &str, path: &str) -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    let path = repo("").join(target).join("peers").join(name).join(path);
    existing(path, &format!("tests/peers/install tests/peers/{name}"))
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

fn existing(path: PathBuf, cure: &str) -> PathBuf {
    assert!(
        path.exists(),
        "{} is missing; run `tests/run` or `{cure}`",
        path.display()
    );
    path
}
