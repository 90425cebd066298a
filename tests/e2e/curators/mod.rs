//! The curators, against a scripted model.

/// Makes two tests of each `async fn(Desk)`, on the Rust wiki.
macro_rules! in_both_forms {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::curators::Desk;

            #[tokio::test]
            async fn linked() {
                super::$test(Desk::rustacean()).await;
            }

            #[tokio::test]
            async fn subprocess() {
                super::$test(Desk::rustacean().in_a_subprocess()).await;
            }
        }
    )+};
}

mod dream;
mod each;
mod edges;
mod ingest;
mod limits;
mod live;
mod rules;
mod thrift;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use support::*;

/// The archive of AgriciDaniel/rustacean. Without it, a few pages of the same names stand in.
const RUSTACEAN: &str = "PONTOON_TEST_RUSTACEAN";

const TIDES: &str =
    "The tide turns twice a day, and the ferry waits for slack water before it crosses.";

/// A home with a wiki in `kb/`.
struct Desk {
    home: Home,
    today: String,
}

/// A run of a curator, and the model that it talked to.
struct Ran {
    result: Value,
    model: Model,
}

fn page(title: &str, kind: &str, fields: &str, body: &str) -> String {
    format!(
        "---\ntitle: {title}\ntype: {kind}\ncreated: 2025-01-01\nupdated: 2025-01-01\n{fields}---\n\n# {title}\n\n{body}\n"
    )
}

fn call(name: &str, args: Value) -> Value {
    json!({"name": name, "args": args})
}

fn get(slug: &str) -> Value {
    call("get_node", json!({"slug": slug}))
}

fn write(path: &str, content: &str) -> Value {
    call("write_file", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    call(
        "edit_file",
        json!({"path": path, "old_string": old, "new_string": new}),
    )
}

/// A turn for each list of calls, and then a last word for ever.
fn script(turns: &[&[Value]]) -> Value {
    let turns = turns.iter().map(|calls| json!({"tool": calls}));
    turns
        .chain([json!({"text": "All done.", "repeat": true})])
        .collect()
}

impl Desk {
    fn new() -> Self {
        let desk = Self::empty();
        desk.home.write(
            "kb/wiki/index.md",
            "# Index\n\n## Concepts\n\n- [[tides]]\n",
        );
        desk.home.write("kb/wiki/log.md", "# Log\n");
        desk.home.write(
            "kb/wiki/overview.md",
            page("Overview", "overview", "", "All about [[tides]]."),
        );
        desk.with_own_pages()
    }

    fn empty() -> Self {
        let today = std::process::Command::new("date")
            .args(["-u", "+%F"])
            .output();
        let today = String::from_utf8(today.unwrap().stdout).unwrap();
        Self {
            home: Home::new(),
            today: today.trim().into(),
        }
    }

    fn rustacean() -> Self {
        let Some(archive) = std::env::var_os(RUSTACEAN) else {
            let desk = Self::new();
            for title in ["Ownership", "Borrowing"] {
                let text = page(
                    title,
                    "concept",
                    "sources: [\"The Book\"]\n",
                    "One of Rust's rules. See [[Ownership]] and [[Borrowing]].",
                );
                desk.home
                    .write(&format!("kb/wiki/concepts/{title}.md"), text);
            }
            return desk;
        };
        let desk = Self::empty();
        fs::create_dir(desk.home.path("kb")).unwrap();
        let mut tar = std::process::Command::new("tar");
        tar.args(["--strip-components=1", "-xzf"])
            .arg(repo("").join(archive));
        assert!(
            tar.current_dir(desk.home.path("kb"))
                .status()
                .unwrap()
                .success()
        );
        desk.with_own_pages()
    }

    fn with_own_pages(self) -> Self {
        let long = format!(
            "{TIDES} See [[moon]] and [[almanac]].\n\n{}",
            "Springs run higher than neaps. ".repeat(20).trim_end()
        );
        let moon =
            "The moon pulls on the sea, and so raises the [[tides]] on both sides of the earth.";
        let dream =
            "> **UNVERIFIED DREAM**\n\nPerhaps the fog follows the [[moon]] across the estuary.";
        for (path, text) in [
            (
                "concepts/tides",
                page(
                    "Tides",
                    "concept",
                    "as_of: 2020-05-01\nsources: [raw/almanac.txt]\n",
                    &long,
                ),
            ),
            (
                "entities/moon",
                page(
                    "Moon",
                    "entity",
                    "as_of: 2019-01-01\nchecked: 2024-06-01\n",
                    moon,
                ),
            ),
            (
                "concepts/bores",
                page(
                    "Bores",
                    "concept",
                    "compression: condensed\n",
                    &long.replace("[[moon]]", "[[tides]]"),
                ),
            ),
            (
                "concepts/eddies",
                page(
                    "Eddies",
                    "concept",
                    "compression: skeleton\n",
                    "Whirls behind the pier.",
                ),
            ),
            (
                "concepts/scratch",
                page("Scratch", "concept", "", "asdf, and [[eddies]]"),
            ),
            (
                "sources/almanac",
                page(
                    "Almanac",
                    "source",
                    "compression: skeleton\n",
                    "Tables of the [[tides]].",
                ),
            ),
            (
                "dreams/fog-moon",
                page(
                    "Fog moon",
                    "dream",
                    "theme: none\ndescription: A guess.\n",
                    dream,
                ),
            ),
        ] {
            self.home.write(&format!("kb/wiki/{path}.md"), text);
        }
        self.home
            .write("kb/raw/almanac.txt", "High water at noon.\n");
        self.home.write("kb/CLAUDE.md", "Spell harbour with a u.\n");
        self
    }

    fn in_a_subprocess(self) -> Self {
        let script = format!(
            "#!/bin/sh\necho >>'{}'\nexec '{}' plugin serve curators\n",
            self.home.path("started").display(),
            pontoon().display()
        );
        let script = self.home.write("curators", script);
        fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
        self.home.plugin(&script);
        self
    }

    /// `pontoon ARGS --wiki kb`, with nothing but the three variables for its model.
    fn command(&self, model: &Model, args: &[&str]) -> tokio::process::Command {
        let mut command = self.home.command(pontoon());
        command.args(args).args(["--wiki", "kb"]);
        command.envs([
            ("OPENAI_BASE_URL", model.url.as_str()),
            ("OPENAI_API_KEY", Model::KEY),
            ("OPENAI_MODEL_NAME", "mock"),
        ]);
        command
    }

    async fn run(&self, args: &[&str], script: Value) -> Ran {
        self.exits(0, args, script).await
    }

    async fn exits(&self, code: i32, args: &[&str], script: Value) -> Ran {
        let model = Model::start(script).await;
        let output =
            Output::of(&mut self.command(&model, &[&["wiki"], args, &["--json"]].concat())).await;
        assert_eq!(
            self.home.path("started").exists(),
            self.home.path("curators").exists()
        );
        assert_lacks(&format!("{output:?}"), Model::KEY);
        Ran {
            result: output.exits(code).json(),
            model,
        }
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.home.path("kb").join(path))
            .unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn has(&self, path: &str) -> bool {
        self.home.path("kb").join(path).exists()
    }

    /// Every file of the wiki, without its state.
    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        fn gather(folder: &Path, top: &Path, files: &mut BTreeMap<String, Vec<u8>>) {
            for path in fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
            {
                if path.is_dir() && !path.ends_with(".llm-wiki-ops") {
                    gather(&path, top, files);
                } else if path.is_file() {
                    files.insert(
                        path.strip_prefix(top).unwrap().display().to_string(),
                        fs::read(&path).unwrap(),
                    );
                }
            }
        }
        let (top, mut files) = (self.home.path("kb"), BTreeMap::new());
        gather(&top, &top, &mut files);
        files
    }

    /// How the files differ from an earlier [`Desk::files`], in the form of a report.
    fn changes(&self, before: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
        let after = self.files();
        let paths: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let change = |path: &String| match (before.get(path), after.get(path)) {
            (None, _) => Some(format!("created {path}")),
            (_, None) => Some(format!("deleted {path}")),
            (old, new) => (old != new).then(|| format!("modified {path}")),
        };
        paths.into_iter().filter_map(change).collect()
    }

    /// The report names exactly what changed on disk, and one undo takes all of it back.
    async fn reports_and_undoes(&self, ran: &Ran, before: &BTreeMap<String, Vec<u8>>) {
        assert_eq!(ran.errors(), [""; 0]);
        assert_eq!(ran.changes(), self.changes(before));
        assert!(!ran.changes().is_empty());
        self.home.run(&["wiki", "undo", "--wiki", "kb"]).await.ok();
        assert_eq!(self.changes(before), [""; 0]);
    }
}

impl Ran {
    fn changes(&self) -> Vec<String> {
        let changes = &self.result["runReport"]["changes"];
        let pairs = each(changes, "action")
            .into_iter()
            .zip(each(changes, "file"));
        pairs
            .map(|(action, file)| format!("{action} {file}"))
            .collect()
    }

    fn errors(&self) -> Vec<&str> {
        let calls = self.result["toolCalls"].as_array().unwrap();
        calls
            .iter()
            .filter_map(|call| call["error"].as_str())
            .collect()
    }

    /// The messages of one role in the last request that offered tools.
    fn messages(&self, role: &str) -> Vec<String> {
        let requests = self.model.requests();
        let last = requests
            .iter()
            .rfind(|it| it["body"].get("tools").is_some());
        let messages = last.unwrap()["body"]["messages"].as_array().unwrap().iter();
        messages
            .filter(|it| it["role"] == role)
            .map(|it| it["content"].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    fn offered(&self) -> Vec<String> {
        let tools = self.model.requests()[0]["body"]["tools"].take();
        tools
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Has the model read some pages and then try each call. Each must be refused with its reason, which
/// the model must be told, and the wiki must be as it was.
async fn refuses(desk: &Desk, args: &[&str], first: &[Value], tries: &[(Value, &str)]) -> Ran {
    let before = desk.files();
    let calls: Vec<_> = tries.iter().map(|(call, _)| call.clone()).collect();
    let first = [first, &[call("get_stats", json!({}))]].concat();
    let model = Model::start(script(&[&first, &calls])).await;
    let output =
        Output::of(&mut desk.command(&model, &[&["wiki"], args, &["--json"]].concat())).await;
    let ran = Ran {
        result: output.json(),
        model,
    };
    let told = ran.messages("tool");
    let told = &told[told.len() - tries.len()..];
    for ((call, reason), told) in tries.iter().zip(told) {
        assert!(
            told.starts_with("Error: ") && told.contains(reason),
            "{call} should be refused with {reason:?}, but got: {told}"
        );
    }
    assert_eq!(ran.errors().len(), tries.len(), "{:#?}", ran.errors());
    assert_eq!(desk.changes(&before), ran.changes());
    assert!(
        ran.changes()
            .iter()
            .all(|change| change.starts_with("created raw/")),
        "{:?}",
        ran.changes()
    );
    ran
}
