//! What `pontoon plugin new` writes: every kind in every language, used as its author would.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use support::{
    Home, Output, Process, Value, assert_has, assert_lacks, eventually, json, pontoon, program,
    repo,
};
use tokio::process::Command;

pub const KINDS: [&str; 4] = ["source", "runtime", "agent", "tools"];
const QUESTION: &str = "When does the ferry leave?";

#[derive(Clone, Copy)]
struct Script {
    lang: &'static str,
    extension: &'static str,
    program: &'static str,
    test: &'static str,
    print: &'static str,
}

const PYTHON: Script = Script {
    lang: "python",
    extension: "py",
    program: "python3",
    test: "tests/test_plugin.py",
    print: "print",
};
const NODE: Script = Script {
    lang: "node",
    extension: "mjs",
    program: "node",
    test: "tests/plugin.test.mjs",
    print: "console.log",
};

fn scripts() -> impl Iterator<Item = Script> {
    let is_installed = |it: &Script| program(it.program, "scaffolds", "install it").is_some();
    [PYTHON, NODE].into_iter().filter(is_installed)
}

async fn new(home: &Home, dir: &str, kind: &str, lang: &str) -> Output {
    home.run(&["plugin", "new", "--kind", kind, "--lang", lang, "--", dir])
        .await
}

impl Script {
    /// Makes a scaffold, and returns its one file.
    async fn make(self, home: &Home, dir: &str, kind: &str) -> PathBuf {
        new(home, dir, kind, self.lang).await.ok();
        home.path(&format!("{dir}/{dir}.{}", self.extension))
    }

    async fn run_its_test(self, home: &Home, dir: &str) {
        let test = home.path(dir).join(self.test);
        Output::of(home.command(self.program).arg(test)).await.ok();
    }

    /// Starts a scaffold, and opens instance 1.
    async fn open(self, home: &Home, file: &Path) -> Process {
        let mut plugin = Process::spawn(home.command(self.program).arg(file));
        let open = json!({"instance": 1, "settings": {}});
        send(&mut plugin, 1, "adapter/open", open).await;
        assert!(next(&mut plugin).await["result"].is_object());
        plugin
    }
}

async fn send(plugin: &mut Process, id: u64, method: &str, params: Value) {
    let frame = json!({"id": id, "method": method, "params": params});
    plugin.send(frame).await;
}

async fn notify(plugin: &mut Process, method: &str, params: Value) {
    let frame = json!({"method": method, "params": params});
    plugin.send(frame).await;
}

async fn next(plugin: &mut Process) -> Value {
    serde_json::from_str(&plugin.line().await.unwrap()).unwrap()
}

fn streaming(input: &Value, timeout_ms: u64) -> Value {
    json!({"instance": 1, "stream": true, "timeout_ms": timeout_ms, "input": input})
}

fn edit(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert_has(&text, old);
    fs::write(file, text.replace(old, new)).unwrap();
}

/// Checks a plugin, and uses it from `folder`.
pub async fn check_and_use(home: &Home, file: &Path, folder: &Path, kind: &str) {
    let (file, folder) = (file.to_str().unwrap(), folder.to_str().unwrap());
    let check = ["plugin", "check", file, "--timeout", "100s"];
    assert_has(&home.run(&check).await.ok().stdout, "0 failed, 0 skipped");
    let own_name = folder.rsplit('/').next().unwrap();
    let (command, expected): (&[&str], _) = match kind {
        "source" => (&["ask", QUESTION], "nine from the north pier"),
        "tools" => (&["call", "count_words", r#"{"text": "a b c"}"#], "3 words"),
        _ => (&["plugin", "list"], own_name),
    };
    let output = home.run(&[command, &["--plugins", folder]].concat()).await;
    assert_has(&output.ok().stdout, expected);
}

#[tokio::test]
async fn each_script_passes_the_check_and_its_own_test() {
    for script in scripts() {
        for kind in KINDS {
            let (home, dir) = (Home::new(), format!("my-{kind}"));
            let file = script.make(&home, &dir, kind).await;
            script.run_its_test(&home, &dir).await;
            check_and_use(&home, &file, &home.path(&dir), kind).await;
            let list = ["plugin", "list", "--json", "--plugins", &dir];
            let list = home.run(&list).await.ok().json();
            let plugins = list["plugins"].as_array().unwrap().iter();
            assert_eq!(plugins.filter(|it| it["sandbox"] == "confined").count(), 1);
        }
    }
}

#[tokio::test]
async fn each_rust_scaffold_builds_and_passes_in_both_forms() {
    let home = Home::new();
    // All are written before any is built, so that Cargo compiles their `vendor` only once.
    for kind in KINDS {
        new(&home, &format!("my-{kind}"), kind, "rust").await.ok();
        let lock = home.path(&format!("my-{kind}/Cargo.lock"));
        fs::copy(repo("Cargo.lock"), lock).unwrap();
    }
    let target = support::target("scaffolds");
    for kind in KINDS {
        let name = format!("my-{kind}");
        for step in ["build", "test"] {
            let log = cargo(step, &home.path(&name), &target).await;
            assert_lacks(&log, "generated 1 warning");
            assert_lacks(&log, " warnings");
        }
        check_and_use_both_forms(&home, &name, &target, kind).await;
    }
}

/// Runs a step that must succeed, and returns its log.
pub async fn cargo(step: &str, folder: &Path, target: &Path) -> String {
    // Cargo keeps the real environment, for its toolchain and its downloads.
    let output = Command::new(env!("CARGO"))
        .args([step, "--offline"])
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target)
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0")
        .kill_on_drop(true)
        .output();
    let output = output.await.unwrap();
    let log = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    assert!(output.status.success(), "{log}");
    log
}

/// The library and the program that a Rust scaffold has built.
pub async fn check_and_use_both_forms(home: &Home, name: &str, target: &Path, kind: &str) {
    let suffix = std::env::consts::DLL_SUFFIX;
    for file in [
        format!("lib{}{suffix}", name.replace('-', "_")),
        name.into(),
    ] {
        let user = Home::new();
        let file = user.plugin(&target.join("debug").join(file));
        check_and_use(&user, &file, &home.path(name), kind).await;
    }
}

#[tokio::test]
async fn the_vendored_manifest_has_the_dependencies_of_the_real_one() {
    let home = Home::new();
    new(&home, "notes", "source", "rust").await.ok();
    let read = |path: PathBuf| toml::from_str::<Value>(&fs::read_to_string(path).unwrap()).unwrap();
    let vendored = read(home.path("notes/vendor/pontoon-plugin-api/Cargo.toml"));
    let (real, root) = (
        read(repo("plugin-api/Cargo.toml")),
        read(repo("Cargo.toml")),
    );
    assert_eq!(vendored["features"]["http"], real["features"]["http"]);
    let version = |it: &Value| it.get("version").unwrap_or(it).clone();
    for table in ["/dependencies", "/target/cfg(unix)/dependencies"] {
        let names = real.pointer(table).unwrap().as_object().unwrap().keys();
        for name in names.filter(|name| *name != "include_dir") {
            let ours = &vendored.pointer(table).unwrap()[name];
            let theirs = &root["workspace"]["dependencies"][name];
            let cure = format!("update `{name}` in host/cli/templates/rust/api.toml.in");
            assert_eq!(version(ours), version(theirs), "{cure}");
            assert_eq!(ours["features"], theirs["features"], "{cure}");
        }
    }
}

/// The templates are fragments, so it is what they make that meets the checks of `.ci/lint`.
#[tokio::test]
async fn the_scripts_pass_the_linters() {
    let linters = support::peer("linters", "");
    let ruff = linters.join("bin/ruff");
    if program(ruff.to_str().unwrap(), "scaffold lints", "run .ci/lint").is_none() {
        return;
    }
    let home = Home::new();
    for kind in KINDS {
        PYTHON.make(&home, &format!("py_{kind}"), kind).await;
        NODE.make(&home, &format!("js_{kind}"), kind).await;
    }
    let lint = r#"PATH=$1/bin:$1/node_modules/.bin:$PATH
        ruff check --no-cache --config "$2" .
        ruff format --diff --no-cache --config "$2" py_*/*.py py_*/tests
        MYPYPATH=py_tools mypy --strict py_*/*.py
        oxlint --deny-warnings js_*
        tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2023 \
            --module preserve --moduleDetection force \
            --types node --typeRoots "$1/node_modules/@types" js_*/*.mjs"#;
    let mut shell = home.command("sh");
    shell.args(["-ec", lint, "lint"]).arg(linters);
    Output::of(shell.arg(repo(".ci/ruff.toml"))).await.ok();
}

#[tokio::test]
async fn the_sdk_waits_for_credit_and_stops_when_told() {
    for script in scripts() {
        let home = Home::new();
        let file = script.make(&home, "echo", "runtime").await;
        edit(
            &file,
            "plugin.run()",
            &format!("{}('stray');plugin.run()", script.print),
        );
        let mut plugin = script.open(&home, &file).await;
        let long = json!({"messages": [{"text": "wo\u{2028}rd ".repeat(200)}]});
        let year = 365 * 24 * 3_600_000;
        send(&mut plugin, 2, "runtime/complete", streaming(&long, year)).await;
        for _ in 0..64 {
            assert_eq!(next(&mut plugin).await["method"], "$/event");
        }
        // That call now waits, and others are served meanwhile.
        send(&mut plugin, 3, "$/ping", json!({})).await;
        assert_eq!(next(&mut plugin).await["id"], 3);
        notify(&mut plugin, "$/credit", json!({"id": 2, "events": 1})).await;
        assert_eq!(next(&mut plugin).await["method"], "$/event");
        notify(&mut plugin, "$/cancel", json!({"id": 2})).await;
        assert_eq!(
            next(&mut plugin).await["error"]["data"]["kind"],
            "cancelled"
        );

        send(&mut plugin, 4, "runtime/complete", streaming(&long, 20)).await;
        let mut frame = next(&mut plugin).await;
        while frame["method"] == "$/event" {
            frame = next(&mut plugin).await;
        }
        assert_eq!(frame["error"]["data"]["kind"], "timed_out");

        // Without `messages`, the author's part throws.
        send(
            &mut plugin,
            5,
            "runtime/complete",
            streaming(&json!({}), year),
        )
        .await;
        let (mut frame, mut trace) = (next(&mut plugin).await, String::new());
        while frame["method"] == "log" {
            trace += frame["params"]["message"].as_str().unwrap();
            frame = next(&mut plugin).await;
        }
        assert_has(&trace, "Error");
        assert_eq!(frame["error"]["data"]["kind"], "failed");
        eventually("the print", async || plugin.log().contains("stray")).await;
    }
}

#[tokio::test]
async fn the_sdk_relays_a_callback_and_cancels_it_with_its_parent() {
    for script in scripts() {
        let home = Home::new();
        let file = script.make(&home, "helper", "agent").await;
        let mut plugin = script.open(&home, &file).await;
        let task = streaming(&json!({"prompt": "Hello", "workspace": "."}), 600_000);
        send(&mut plugin, 7, "agent/run", task).await;
        assert_eq!(
            next(&mut plugin).await["params"]["event"]["type"],
            "progress"
        );
        let info = next(&mut plugin).await;
        plugin.send(json!({"id": info["id"], "result": {}})).await;
        let complete = next(&mut plugin).await;
        assert_eq!(complete["params"]["parent"], 7);
        let (id, event) = (&complete["id"], json!({"type": "text", "text": "Hi"}));
        notify(&mut plugin, "$/event", json!({"id": id, "event": event})).await;
        assert_eq!(
            next(&mut plugin).await["params"],
            json!({"id": 7, "event": event})
        );
        assert_eq!(
            next(&mut plugin).await["params"],
            json!({"id": id, "events": 1})
        );
        notify(&mut plugin, "$/cancel", json!({"id": 7})).await;
        let last = [next(&mut plugin).await, next(&mut plugin).await];
        let cancels = |it: &Value| it["method"] == "$/cancel" && it["params"]["id"] == *id;
        assert!(last.iter().any(cancels), "{last:?}");
        assert!(
            last.iter()
                .any(|it| it["error"]["data"]["kind"] == "cancelled")
        );
    }
}

#[tokio::test]
async fn odd_names_work_or_are_refused() {
    let home = Home::new();
    for script in scripts() {
        let home = Home::new();
        for dir in ["-2 Bob's \"notes\" v1.0 @name@", "json"] {
            let file = script.make(&home, dir, "source").await;
            script.run_its_test(&home, dir).await;
            check_and_use(&home, &file, &home.path(dir), "source").await;
        }
    }
    let refused = [".hidden", "_draft", "???", "two\nlines"].map(|dir| (dir, "python"));
    let not_crates = ["2fast", "match", "Self", "serde", "test"].map(|dir| (dir, "rust"));
    for (dir, lang) in refused.into_iter().chain(not_crates) {
        let output = new(&home, dir, "source", lang).await;
        assert_ne!(output.code, Some(0));
        assert_has(&output.stderr, "cannot name a plugin");
        assert!(!home.path(dir).exists());
    }
}

#[tokio::test]
async fn nothing_is_overwritten() {
    let home = Home::new();
    let readme = home.write("notes/README.md", "Mine");
    let output = new(&home, "notes", "source", "python").await;
    assert_has(&output.stderr, "README.md already exists");
    assert_eq!(fs::read_to_string(readme).unwrap(), "Mine");
    // Here the failure comes after the first file was written.
    home.write("other/tests", "A file");
    let output = new(&home, "other", "source", "python").await;
    assert_has(&output.stderr, "cannot be written");
    for dir in ["notes", "other"] {
        assert_eq!(fs::read_dir(home.path(dir)).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn only_the_owner_can_write_whatever_the_umask() {
    let home = Home::new();
    let script = r#"umask 0; "$0" plugin new a/b --kind tools --lang rust
        cd a; "$0" plugin new . --kind tools --lang node"#;
    Output::of(home.command("sh").args(["-ec", script]).arg(pontoon()))
        .await
        .ok();
    assert!(home.path("a/a.mjs").is_file());
    let mut paths = vec![home.path("a")];
    while let Some(path) = paths.pop() {
        let mode = path.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o022, 0, "{}", path.display());
        paths.extend(
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .map(|it| it.unwrap().path()),
        );
    }
}
