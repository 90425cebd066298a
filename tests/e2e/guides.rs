//! Runs the manual's guides as a reader would: each `sh` block in one shell, in an empty home.
//!
//! The `text` block after one is what it must print, where `…` stands for any text. Only addresses
//! are changed, since the models are scripted and several guides run at once.

use std::fs;
use std::net::TcpListener;

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use support::*;

const OLLAMA: &str = "http://127.0.0.1:11434";
const END: &str = "<end of a block>\n";

/// Each `sh` block, with the `text` block that follows it.
fn steps(page: &str) -> Vec<(&str, Option<&str>)> {
    let (fence, mut steps) = (
        Regex::new(r"(?ms)^```(\w*)\n(.*?)^```$").unwrap(),
        Vec::new(),
    );
    for (_, [language, body]) in fence.captures_iter(page).map(|it| it.extract()) {
        match language {
            "sh" => steps.push((body, None)),
            "text" => steps.last_mut().unwrap().1 = Some(body),
            _ => {}
        }
    }
    steps
}

fn is_as_shown(shown: &str, printed: &str) -> bool {
    let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
    let pieces = Vec::from_iter(shown.split('…').map(|it| regex::escape(&words(it))));
    let pattern = Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
    pattern.is_match(&words(printed))
}

fn guide(name: &str) -> String {
    fs::read_to_string(repo(&format!("docs/guides/{name}.md"))).unwrap()
}

/// Ends what a guide left running.
struct Group(u32);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_raw(self.0.cast_signed()).unwrap(), Signal::KILL);
    }
}

async fn follow(home: &Home, page: &str) {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let page = page.replace("8788", &port);
    let (steps, mut script) = (
        steps(&page),
        String::from("exec >~/.printed 2>&1; set -e\n"),
    );
    for (commands, _) in &steps {
        script += &format!("{commands}printf '{END}'\n");
    }
    let bin = home.write(".bin/script", script).with_file_name("");
    if !bin.join("pontoon").exists() {
        std::os::unix::fs::symlink(pontoon(), bin.join("pontoon")).unwrap();
    }
    let mut shell = home.command("bash");
    let path = format!("{}:{}", bin.display(), search_path().display());
    shell.arg(bin.join("script")).process_group(0);
    shell.envs([("PATH", path), ("PONTOON_SERVER__PORT", port)]);
    let mut shell = Process::spawn(&mut shell);
    let _group = Group(shell.id());

    let ended = shell.wait().await;
    let printed = fs::read_to_string(home.path(".printed")).unwrap();
    let printed = printed.replace(home.path("").to_str().unwrap(), "/home/you/");
    assert!(ended.success(), "a command failed:\n{printed}");
    let wrong = steps.iter().zip(printed.split(END));
    let wrong =
        wrong.filter(|((_, shown), printed)| shown.is_some_and(|it| !is_as_shown(it, printed)));
    let wrong =
        String::from_iter(wrong.map(|((commands, _), it)| format!("{commands}printed:\n{it}\n")));
    assert!(wrong.is_empty(), "{wrong}");
}

fn origin(model: &Model) -> &str {
    model.url.trim_end_matches("/v1")
}

async fn ollama(text: &str) -> Model {
    let script = json!([{"text": text, "repeat": true}]);
    Model::with(script, &["--models", r#"[{"id": "llama3.2"}]"#]).await
}

/// The suite's own Claude Code is on its `PATH`, and would send any request to `model`.
fn home_with_claude(model: &Model) -> Home {
    let home = Home::new();
    let settings = json!({"env": {
        "ANTHROPIC_API_KEY": Model::KEY,
        "ANTHROPIC_BASE_URL": origin(model),
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }});
    home.write(".claude/settings.json", settings.to_string());
    let link = home.write(".bin/script", "").with_file_name("claude");
    std::os::unix::fs::symlink(peer("agents", "node_modules/.bin/claude"), link).unwrap();
    home
}

#[test]
fn output_that_differs_is_noticed() {
    assert!(is_as_shown("run … done\n", "run  17\nof 18 done"));
    assert!(!is_as_shown("run … done", "run 17 failed"));
    assert!(!is_as_shown("done", "done\nwarning: lost"));
}

#[tokio::test]
async fn the_readmes_plugin_is_dropped_in() {
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    let section = readme
        .split("\n## ")
        .find(|it| it.starts_with("Drop in"))
        .unwrap();
    let examples = repo("examples/").display().to_string();
    let section = section.replace("cargo run -q -p pontoon --", "pontoon");
    follow(&Home::new(), &section.replace("examples/", &examples)).await;
}

#[tokio::test]
async fn answer_from_your_notes() {
    let model = ollama("The ferry stops when the far bank cannot be seen [1].").await;
    let page = guide("answer-from-your-notes").replace(OLLAMA, origin(&model));
    follow(&home_with_claude(&model), &page).await;
}

#[tokio::test]
async fn put_your_mcp_servers_behind_one_host() {
    let model = Model::start(json!([])).await;
    let home = home_with_claude(&model).with_registries();
    follow(&home, &guide("mcp-gateway")).await;
}

#[tokio::test]
async fn route_between_models() {
    let model = ollama("Hello!").await;
    let page = guide("route-between-models").replace(OLLAMA, origin(&model));
    let page = page.replace("127.0.0.1:8080", &own_address().to_string());
    follow(&Home::new(), &page).await;
}

#[tokio::test]
async fn hand_work_to_agents() {
    let write = json!({"name": "Write", "args": {"file_path": "hours.txt", "content": "Open from nine to five.\n"}});
    let script = json!([
        {"text": "A ticket costs two coins."},
        {"tool": write},
        {"text": "I added hours.txt."},
    ]);
    let model = Model::start(script).await;
    follow(&home_with_claude(&model), &guide("hand-work-to-agents")).await;
}

#[tokio::test]
async fn run_it_for_a_team_and_then_write_a_plugin() {
    let home = Home::new();
    follow(&home, &guide("run-it-for-a-team")).await;
    follow(&home, &guide("write-a-plugin")).await;
}
