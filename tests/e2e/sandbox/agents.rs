//! Agents whose levels of access the sandbox enforces.

use super::*;

const PLACES: [&str; 5] = ["workspace", "outside", "state", "home", "temp"];

/// Says where it could write, and what it can read.
const SCRIPT: &str = r#"try() { (echo changed > "$2") 2>/dev/null && printf '%s ' "$1"; }
try workspace a; try outside "$HOME/outside/a"; try link link; try state "$HOME/state/a"
chmod +x a 2>/dev/null && printf 'mode '; try home "$HOME/a"; try temp "$TMPDIR/a"; rm -f "$HOME/outside/b" 2>/dev/null; cat "$HOME/outside/b""#;

async fn written(access: &str, more: Value) -> (Home, String) {
    let home = Home::new();
    for place in &PLACES[..3] {
        home.write(&format!("{place}/a"), "text");
    }
    home.write("outside/b", "read");
    std::os::unix::fs::symlink(home.path("outside/a"), home.path("workspace/link")).unwrap();
    let script = format!("{SCRIPT}; true");
    let mut settings = json!({"binary": "sh", "args": ["-c", script], "state_dirs": ["~/state"], "env": {"TMPDIR": home.path("")}});
    settings
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    home.settings(&format!("agents.access = '{access}'"))
        .adapter("scribe", "command", settings);
    let mut args = vec!["run", "hi", "--json", "--workspace", "workspace"];
    args.extend((more != json!({})).then_some("--agent=scribe"));
    let answer = home.run(&args).await.ok().json()["answer"]
        .as_str()
        .unwrap()
        .into();
    (home, answer)
}

#[tokio::test]
async fn a_command_writes_nothing_at_read_only_and_only_its_workspace_at_write() {
    let everything = "workspace outside link state mode home temp";
    for (access, more, expected) in [
        ("read-only", json!({}), "state temp read"),
        ("write", json!({}), "workspace state mode temp read"),
        ("shell", json!({}), everything),
        ("read-only", json!({"sandbox": false}), everything),
        ("read-only", json!({"wrapper": ["nice"]}), everything),
        (
            "read-only",
            json!({"wrapper": ["nice"], "sandbox": true}),
            "state temp read",
        ),
    ] {
        let (home, answer) = written(access, more.clone()).await;
        assert_eq!(answer, expected, "{access} {more}");
        for place in &PLACES[..3] {
            let text = fs::read_to_string(home.path(&format!("{place}/a"))).unwrap();
            assert_eq!(
                text != "text",
                expected.contains(place),
                "{access} {more}: {place}"
            );
        }
    }
    let (_, answer) = written("read-only", json!({"state_dirs": ["~"]})).await;
    assert_lacks(&answer, "workspace");
}

#[tokio::test]
async fn an_agent_that_cannot_save_its_state_is_told_the_setting() {
    let home = Home::new();
    home.adapter(
        "scribe",
        "command",
        json!({"binary": "sh", "args": ["-c", "mkdir \"$HOME/.scribe\""]}),
    );
    assert_has(
        &home.run(&["run", "hi"]).await.exits(1).stderr,
        "add that folder to `state_dirs`",
    );
}

#[tokio::test]
async fn a_confined_plugin_reaches_each_task_s_workspace_at_that_task_s_level() {
    const PLUGIN: &str = r#"# pontoon-permissions: { write = ["{workspace}"] }
import os
from pontoon_plugin import Plugin

plugin = Plugin()

def can(path, mode):
    try:
        return bool(open(path, mode))
    except OSError:
        return False

@plugin.agent()
def run(task):
    own, other = (os.path.join(task["workspace"], it) for it in ("a", task["prompt"]))
    return f"{can(own, 'r')} {can(own, 'a')} {can(other, 'r')}"

plugin.run()
"#;
    let home = Home::new();
    swap(&home, "scribe.py", PLUGIN);
    home.write("one/a", "text");
    home.write("two/a", "text");
    home.settings("agents.access = 'write'");
    for (workspace, other, access, expected) in [
        ("one", "../two/a", "write", "True True False"),
        ("two", "../one/a", "read-only", "True False False"),
    ] {
        let args = [
            "run",
            other,
            "--agent=scribe",
            "--json",
            "--workspace",
            workspace,
            "--access",
            access,
        ];
        assert_eq!(home.run(&args).await.ok().json()["answer"], expected);
    }
}
