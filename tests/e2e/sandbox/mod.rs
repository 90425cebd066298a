//! Confined plugins and agents. All that they try to reach is made by the test.

mod add;
mod agents;
mod approval;
mod defaults;
mod grants;
mod real_servers;
mod walls;

use std::fs;
use std::path::PathBuf;

use support::*;

use crate::platform::{listed, serves, status, swap, until};

/// `tests/fixtures/prober.py` at a version, with a declaration unless that is empty.
fn prober(version: &str, permissions: &str) -> String {
    let code =
        include_str!("../../fixtures/prober.py").replace("\"000\"", &format!("\"{version}\""));
    match permissions {
        "" => code,
        table => format!("# pontoon-permissions: {table}\n{code}"),
    }
}

fn with_prober(permissions: &str) -> Home {
    let home = Home::new();
    swap(&home, "prober.py", prober("001", permissions));
    home
}

fn path(home: &Home, path: &str) -> String {
    home.path(path).to_str().unwrap().into()
}

async fn attempt(server: &Server, what: &str, target: &str) -> String {
    let result = server
        .tool("attempt", json!({"what": what, "target": target}))
        .await;
    assert_eq!(result["isError"], false, "{what} {target}: {result}");
    result["content"][0]["text"].as_str().unwrap().into()
}

async fn assert_refused(server: &Server, what: &str, target: &str) {
    let outcome = attempt(server, what, target).await;
    assert!(
        outcome.starts_with("refused: "),
        "{what} {target}: {outcome}"
    );
}

/// The same from the command line.
async fn tried(home: &Home, what: &str, target: &str) -> String {
    let arguments = json!({"what": what, "target": target}).to_string();
    home.run(&["call", "attempt", &arguments])
        .await
        .ok()
        .stdout
        .trim()
        .into()
}

/// A server that answers with one word, and its address.
async fn site(word: &'static str) -> (Upstream, String) {
    let site = Upstream::start(move |_| async move { word }).await;
    let address = site.url.trim_start_matches("http://").to_owned();
    (site, address)
}

/// The entries of the plugins folder, hidden ones too.
fn installed(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.path(".config/pontoon/plugins"))
        .into_iter()
        .flatten();
    entries.map(|it| it.unwrap().file_name().into()).collect()
}
