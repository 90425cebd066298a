//! Reading wikis: the tools and the watcher in each of the plugin's forms, and the commands.

/// Makes three tests of each `async fn(Form)`.
macro_rules! in_every_form {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::wiki::Form;

            #[tokio::test]
            async fn linked() {
                super::$test(Form::Linked).await;
            }

            #[tokio::test]
            async fn library() {
                super::$test(Form::Library).await;
            }

            #[tokio::test]
            async fn subprocess() {
                super::$test(Form::Subprocess).await;
            }
        }
    )+};
}

mod ask;
mod bounds;
mod commands;
mod daily;
mod edits;
mod lost_updates;
mod outages;
mod privacy;
mod queries;
mod reading;
mod replies;
mod retired;
#[cfg(target_os = "linux")]
mod shares;
mod stand_in;
mod tools;
mod validate;
mod watch;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::*;

#[derive(Clone, Copy)]
enum Form {
    Linked,
    Library,
    Subprocess,
}

const WIKI: [&str; 2] = ["--wiki", "tea"];

const OOLONG: &str = "---\ntitle: Oolong\ntype: concept\ndescription: A partly oxidised tea.\ntags: [leaf, china]\n\
    sources: [raw/harvest.txt]\n---\n# Oolong\n\nIt lies between green and black.\n\n## Brewing\n\n\
    Steep for 3 minutes in a [[teapot]].\n\n### Water\n\nJust off the boil.\n\n## Storage\n\nKeep it dry.\n";

const TEA: [(&str, &str); 10] = [
    ("CLAUDE.md", "Name each page after its subject.\n"),
    (
        "index.md",
        "# Tea\n\n- [[oolong]]\n- [[green-tea]]\n- [[teapot]]\n- [[lu-yu]]\n",
    ),
    ("overview.md", "# Overview\n\nLeaves, pots and people.\n"),
    (
        "log.md",
        "# Log\n\n## [2026-01-05] ingest | Oolong\n\nFirst.\n\n## [2026-02-10] ingest | Teapot\n\nSecond.\n\n## [2026-03-15] lint\n\nThird.\n",
    ),
    ("raw/harvest.txt", "Picked at Wuyishan.\n"),
    ("wiki/concepts/oolong.md", OOLONG),
    (
        "wiki/concepts/green-tea.md",
        "---\ntitle: Green tea\ndescription: Unoxidised, as Lu Yu knew it.\ntags: [leaf]\n---\nSteep for 2 minutes, less than [[Oolong]].\n",
    ),
    (
        "wiki/entities/lu-yu.md",
        "---\ntitle: Lu Yu\ndescription: A writer.\ntags: [china]\n---\nHe wrote on [[green-tea]].\n",
    ),
    (
        "wiki/entities/teapot.md",
        "---\ntitle: Teapot\ndescription: A vessel.\ntags: [ware]\n---\nClay holds heat.\n",
    ),
    (
        "wiki/recipes/zanzibar.md",
        "---\ntitle: Zanzibar blend\ndraft: true\ntags: [cloves]\n---\nSteep [[oolong]] with cloves and [[nutmeg]].\n",
    ),
];

/// A home with a wiki in `tea/`.
fn tea() -> Home {
    let home = Home::new();
    for (path, text) in TEA {
        home.write(&format!("tea/{path}"), text);
    }
    home
}

/// Puts every wiki tool in clients' lists.
fn list_all_tools(home: &Home) {
    let sets = ["main", "read", "browse", "validate", "ask", "graph", "edit"];
    home.adapter("wiki-tools", "wiki-tools", json!({"sets": sets}));
}

impl Form {
    /// Like [`tea`], with a plugin file in place of the bundled plugin.
    fn tea(self) -> Home {
        let home = tea();
        match self {
            Self::Linked => {}
            Self::Library => drop(home.plugin(&library("wiki_fixture"))),
            Self::Subprocess => {
                let script = home.write(
                    "wiki",
                    format!(
                        "#!/bin/sh\nexec '{}' plugin serve wiki\n",
                        pontoon().display()
                    ),
                );
                fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
                home.plugin(&script);
            }
        }
        home
    }
}

#[track_caller]
fn text_of(result: &Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result}");
    result["content"][0]["text"].as_str().unwrap().into()
}

/// The text of a call that must succeed.
async fn says(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    text_of(&mcp.tool(tool, arguments).await, false)
}

/// The text of a call that must fail.
async fn refuses(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    text_of(&mcp.tool(tool, arguments).await, true)
}

/// The JSON of a graph tool's call that must succeed.
async fn gives(mcp: &mut Mcp, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&says(mcp, tool, arguments).await).unwrap()
}

fn read(home: &Home, path: &str) -> String {
    fs::read_to_string(home.path(path)).unwrap()
}

async fn tool_list(mcp: &mut Mcp) -> Value {
    mcp.request("tools/list", json!({})).await["result"]["tools"].take()
}

async fn lists(mcp: &mut Mcp, tool: &str) -> bool {
    each(&tool_list(mcp).await, "name").contains(&tool)
}

/// Runs `pontoon wiki` on `tea/`.
async fn wiki(home: &Home, args: &[&str]) -> Output {
    home.run(&[&["wiki"], args, &WIKI].concat()).await
}

/// Runs Git in `tea/`, with Pontoon on its path.
async fn git(home: &Home, args: &[&str]) -> Output {
    let mut path = pontoon().parent().unwrap().as_os_str().to_owned();
    path.extend([":".as_ref(), search_path().as_os_str()]);
    let mut git = home.command("git");
    git.env("PATH", path)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(home.path("tea"));
    Output::of(
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            "-c",
            "gc.auto=0",
        ])
        .args(args),
    )
    .await
}
