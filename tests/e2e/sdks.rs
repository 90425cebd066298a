//! The Python and Node.js SDKs, and the checks that they are there to pass.

use std::fs;

use support::*;

use crate::platform::swap;

async fn call(home: &Home, tool: &str, arguments: Value) -> Output {
    home.run(&["call", tool, &arguments.to_string()]).await
}

#[tokio::test]
async fn the_short_examples_are_fifteen_lines_and_work() {
    let example = |name: &str| repo("examples/plugins").join(name);
    for name in ["journal.py", "journal.mjs", "dates.py", "versions.mjs"] {
        assert!(
            fs::read_to_string(example(name)).unwrap().lines().count() <= 15,
            "{name}"
        );
    }
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    assert_has(&readme, &fs::read_to_string(example("dates.py")).unwrap());
    for name in ["journal.py", "journal.mjs"] {
        let home = Home::new();
        home.write("journal/2030-01-02.txt", "The ferry stopped for fog.");
        home.write("journal/2030-01-03.txt", "Nothing happened.");
        home.run(&["plugin", "install", example(name).to_str().unwrap()])
            .await
            .ok();
        let answer = home
            .run(&["ask", "Why has the ferry stopped?", "--json"])
            .await
            .ok()
            .json();
        assert_eq!(each(&answer["citations"], "title"), ["2030-01-02"]);
    }

    let home = Home::new();
    home.plugin(&example("dates.py"));
    let days = async |last| {
        call(
            &home,
            "days_between",
            json!({"first": "2028-02-01", "last": last}),
        )
        .await
    };
    assert_eq!(days("2028-03-01").await.ok().stdout.trim(), "29");
    assert_has(
        &days("March").await.exits(1).stderr,
        "'March' is not a date",
    );

    let npm =
        Upstream::start(async |_| axum::Json(json!({"dist-tags": {"latest": "1.3.0"}}))).await;
    let code = fs::read_to_string(example("versions.mjs"))
        .unwrap()
        .replace("https://", "");
    swap(
        &home,
        "versions.mjs",
        code.replace("registry.npmjs.org", &npm.url),
    );
    assert_eq!(
        call(&home, "latest_version", json!({"name": "@a/b"}))
            .await
            .ok()
            .stdout
            .trim(),
        "1.3.0"
    );
    assert_eq!(npm.requests()[0].path, "/%40a%2Fb");
}

#[tokio::test]
async fn a_python_tool_s_schema_and_arguments_come_from_its_annotations() {
    const PLUGIN: &str = r#"from __future__ import annotations
import enum, subprocess, sys
from dataclasses import dataclass
from typing import Annotated, Literal, Optional
from pontoon_plugin import Context, Plugin, ToolOutput

class Deck(enum.Enum):
    UPPER = "upper"
    LOWER = "lower"

@dataclass
class Party:
    name: str
    size: int = 1

plugin = Plugin()

@plugin.tool
def book(parties: list[Party], deck: Deck, cx: Context, fare: Literal["single", "return"] = "single",
         note: Annotated[Optional[str], "For the crew.", {"maxLength": 9}] = None):
    """Books a crossing."""
    print("printed")
    subprocess.run(["cat"])
    return {"seats": sum(it.size for it in parties), "deck": deck.name, "fare": fare, "note": note, "by": cx.call["caller"]}

@plugin.tool
def fail():
    """Fails by its output."""
    return ToolOutput(text="full", is_error=True)

@plugin.tool
def leave():
    """Tries to end the plugin."""
    sys.exit(1)

plugin.run()
"#;
    let home = Home::new();
    swap(&home, "json.py", PLUGIN);
    let mut mcp = home.mcp(&[]).await;
    let tools = mcp.request("tools/list", json!({})).await["result"]["tools"].take();
    let book = tools
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "book")
        .unwrap();
    assert_eq!(book["description"], "Books a crossing.");
    let party = json!({"type": "object", "required": ["name"], "additionalProperties": false,
        "properties": {"name": {"type": "string"}, "size": {"type": "integer", "default": 1}}});
    let properties = json!({
        "parties": {"type": "array", "items": party},
        "deck": {"type": "string", "enum": ["upper", "lower"]},
        "fare": {"type": "string", "enum": ["single", "return"], "default": "single"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "For the crew.", "maxLength": 9},
    });
    assert_eq!(book["inputSchema"]["properties"], properties);
    assert_eq!(book["inputSchema"]["required"], json!(["parties", "deck"]));

    let booked = call(
        &home,
        "book",
        json!({"parties": [{"name": "A"}, {"name": "B", "size": 2.0}], "deck": "lower"}),
    )
    .await;
    assert_eq!(
        booked.ok().json(),
        json!({"seats": 3, "deck": "LOWER", "fare": "single", "note": null, "by": "owner"})
    );
    assert_has(
        &call(&home, "book", json!({"parties": [], "deck": "bilge"}))
            .await
            .exits(1)
            .stderr,
        "deck",
    );
    call(&home, "fail", json!({})).await.exits(1);
    assert_has(
        &call(&home, "leave", json!({})).await.exits(1).stderr,
        "the plugin raised RuntimeError",
    );

    home.write("new/odd.py", PLUGIN.replace("deck: Deck", "deck: complex"));
    let refused = home.run(&["plugin", "check", "new/odd.py"]).await.exits(1);
    assert_has(
        &refused.stdout,
        "`deck`: <class 'complex'> has no JSON Schema",
    );
}

#[tokio::test]
async fn the_check_fails_a_plugin_that_ignores_cancellation_or_sends_events_unasked() {
    const BARE: &str = r#"import json, sys, time
def send(**frame): print(json.dumps(frame), flush=True)
def event(number): send(method="$/event", params={"id": number, "event": {"type": "text", "text": "a"}})
results = {
    "initialize": {"protocol": 1, "name": "bare", "adapters": [{"name": "bare"}]},
    "adapter/open": {"source": {}, "tools": {}},
    "source/search": {"hits": []},
    "tools/list": {"tools": [{"name": "look", "description": "Looks.", "effect": "read_only"}]},
    "tools/call": {"text": "no", "is_error": True},
}
for frame in map(json.loads, sys.stdin):
    number, method = frame.get("id"), frame["method"]
    if number is None: continue
    BEFORE
    send(id=number, **({"result": results[method]} if method in results else {"error": {"code": -32601, "message": "no"}}))
    AFTER
"#;
    let home = Home::new();
    for (before, after, failure) in [
        ("pass", "pass", ""),
        (
            "if method == 'source/search': time.sleep(0.4)",
            "pass",
            "bare: cancellation: it ignores cancellation",
        ),
        (
            "if method == 'tools/call': time.sleep(0.4)",
            "pass",
            "bare: cancel look: it ignores cancellation",
        ),
        (
            "if method == 'source/search': event(number)",
            "pass",
            "bare: no events unless asked",
        ),
        (
            "if method == 'tools/call': event(number)",
            "pass",
            "bare: no events unless asked",
        ),
        (
            "pass",
            "if method == 'source/search': event(number)",
            "bare: no events unless asked",
        ),
    ] {
        home.write(
            "new/bare.py",
            BARE.replace("BEFORE", before).replace("AFTER", after),
        );
        let checked = home.run(&["plugin", "check", "new/bare.py"]).await;
        match failure {
            "" => drop(checked.ok()),
            _ => assert_has(&checked.exits(1).stdout, &format!("FAIL  {failure}")),
        }
    }
    let python = "import time\nfrom pontoon_plugin import Plugin\nPlugin(search=lambda _: time.sleep(0.4)).run()";
    let node = "import { Plugin } from 'pontoon-plugin';\nnew Plugin().search(() => new Promise((it) => setTimeout(it, 400))).run();";
    for (file, code) in [("new/slow.py", python), ("new/slow.mjs", node)] {
        home.write(file, code);
        home.run(&["plugin", "check", file]).await.ok();
    }
}

#[tokio::test]
async fn each_builds_as_a_package_that_works_without_the_host() {
    let home = Home::new();
    let script = r#"cp -R "$1/python" "$1/node" .
        (cd python && "$2" -m flit_core.wheel >&2)
        mkdir -p app/lib && cd app && echo '{}' > package.json
        python3 -m zipfile -e ../python/dist/pontoon_plugin-*-py3-none-any.whl lib
        test -f lib/pontoon_plugin/py.typed
        npm install --offline --no-audit "./$(npm pack --silent ../node)" >&2
        test -f node_modules/pontoon-plugin/index.d.mts
        cp "$3/dates.py" "$3/versions.mjs" .
        hello() { echo '{"id": 1, "method": "initialize", "params": {"frame_limit": 9999}}'; until [ -s "$1" ]; do sleep 0.1; done; }
        hello py.out | PYTHONPATH=lib python3 dates.py > py.out
        hello js.out | node versions.mjs > js.out
        cat py.out js.out"#;
    let mut shell = home.command("sh");
    shell.args(["-ec", script, "build"]).args([
        repo("plugin-api"),
        peer("linters", "bin/python"),
        repo("examples/plugins"),
    ]);
    let replies = Output::of(&mut shell).await.ok().stdout;
    let name = |line| serde_json::from_str::<Value>(line).unwrap()["result"]["name"].take();
    assert_eq!(
        Vec::from_iter(replies.lines().map(name)),
        ["dates", "versions"]
    );
}

#[tokio::test]
async fn the_check_finds_work_that_blocks_and_a_deaf_tool_that_needs_arguments() {
    let deaf = r#"import time
from pontoon_plugin import Plugin
plugin = Plugin()
receive = plugin._peer._receive
plugin._peer._receive = lambda line: b"$/cancel" in line or receive(line)
plugin.tool(effect="read_only", name="look", description="Looks.")(lambda word: time.sleep(0.4))
plugin.run()"#;
    let python = "import time\nfrom pontoon_plugin import Plugin\nasync def search(_): time.sleep(0.4)\nPlugin(search=search).run()";
    let node = "import { execSync } from 'node:child_process';\nimport { Plugin } from 'pontoon-plugin';\nnew Plugin().search(() => void execSync('sleep 0.4')).run();";
    let home = Home::new();
    for (file, code) in [
        ("new/deaf.py", deaf),
        ("new/slow.py", python),
        ("new/slow.mjs", node),
    ] {
        home.write(file, code);
        assert_has(
            &home.run(&["plugin", "check", file]).await.exits(1).stdout,
            "it ignores cancellation",
        );
    }
}

#[tokio::test]
async fn hits_with_one_title_stay_apart_and_a_folder_names_its_plugin() {
    let hits = json!([{"title": "Meeting", "text": "Ferry fares rise."}, {"title": "Meeting", "text": "Ferry fares fall."}]);
    let python =
        format!("from pontoon_plugin import Plugin\nPlugin(search=lambda _: {hits}).run()");
    let node = format!(
        "import {{ Plugin }} from 'pontoon-plugin';\nnew Plugin().search(() => {hits}).run();"
    );
    for (command, file, code) in [("python3", "main.py", python), ("node", "main.mjs", node)] {
        let home = Home::new();
        home.write(&format!(".config/pontoon/plugins/minutes/{file}"), code);
        home.write(
            ".config/pontoon/plugins/minutes/plugin.toml",
            format!("command = '{command}'\nargs = ['{file}']"),
        );
        let answer = home
            .run(&["ask", "ferry fares", "--json"])
            .await
            .ok()
            .json();
        assert_eq!(
            each(&answer["citations"], "id"),
            ["minutes:Meeting", "minutes:Meeting (2)"]
        );
    }
}

#[tokio::test]
async fn a_python_argument_becomes_the_member_of_its_union_that_it_fits() {
    let home = Home::new();
    let code = r#"from datetime import date, datetime
from pathlib import Path
from typing import Union
from pontoon_plugin import Plugin
plugin = Plugin()
@plugin.tool
def show(codes: Union[list[int], list[str]], day: Union[date, str], at: datetime, file: Path = Path("~/a")):
    """Shows them."""
    return f"{codes} {day!r} {at.microsecond} {file.is_absolute()}"
plugin.run()"#;
    swap(&home, "show.py", code);
    let given = json!({"codes": ["007"], "day": "tomorrow", "at": "2030-01-31T10:00:00.5Z"});
    assert_eq!(
        call(&home, "show", given).await.ok().stdout.trim(),
        "['007'] 'tomorrow' 500000 True"
    );
}
