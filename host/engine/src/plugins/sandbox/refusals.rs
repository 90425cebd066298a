//! Tells the operator what a confined plugin was refused, and which grant would allow it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Serialize, Serializer};

use crate::lock;
use crate::secrets::redact;

/// A plugin chooses what it is refused, and must not fill the log or the memory with that.
const MOST_KEPT: usize = 20;
const LONGEST_NAME: usize = 300;

/// The hosts and paths that one version of a plugin was refused. Copies share them.
#[derive(Debug, Clone, Default)]
pub struct Refusals(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    advice: Vec<String>,
    /// When the last one happened, and what a caller may be told of it.
    last: Option<(Instant, String)>,
}

impl Refusals {
    pub fn advice(&self) -> Vec<String> {
        lock(&self.0).advice.clone()
    }

    pub(super) fn note_host(&self, plugin: &str, host: &str) {
        let advice = format!(
            "the sandbox refused it the host {}; to allow that, add it to `net` {}",
            shown(host),
            place(plugin)
        );
        self.note(plugin, &advice, &advice);
    }

    /// Returns the advice. The path may be of another caller's work, so others are not told it.
    pub(super) fn note_path(&self, plugin: &str, path: &Path, rights: &str) -> String {
        let path = shown(&path.to_string_lossy());
        let advice = format!(
            "the sandbox seems to have refused it {path}; to allow that, add it to {rights} {}",
            place(plugin)
        );
        self.note(
            plugin,
            &advice,
            "the sandbox seems to have refused it a path, which the operator's log names",
        );
        advice
    }

    fn note(&self, plugin: &str, advice: &str, for_callers: &str) {
        let mut state = lock(&self.0);
        state.last = Some((Instant::now(), for_callers.into()));
        if state.advice.len() < MOST_KEPT && state.advice.iter().all(|it| it != advice) {
            tracing::warn!("plugin `{plugin}`: {advice}");
            state.advice.push(advice.into());
        }
    }

    pub(super) fn since(&self, start: Instant) -> Option<String> {
        let last = lock(&self.0).last.clone();
        last.filter(|(at, _)| *at >= start).map(|(_, words)| words)
    }
}

impl Serialize for Refusals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.advice().serialize(serializer)
    }
}

fn place(plugin: &str) -> String {
    format!("in its permissions, or under [plugins.{plugin}.permissions]")
}

fn shown(name: &str) -> String {
    let name = redact(name).replace(char::is_control, " ");
    name[..name.floor_char_boundary(LONGEST_NAME)].into()
}

/// The path that a line of an error blames, and whether it is said to be missing rather than
/// forbidden. The kernel tells the host of no refusal, so the plugin's own words are all that it has.
pub(super) fn blamed_path(line: &str) -> Option<(PathBuf, bool)> {
    let has = |signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
    let is_forbidden = has(&["EACCES", "ermission denied", "Operation not permitted"]);
    if !is_forbidden && !has(&["ENOENT", "No such file"]) {
        return None;
    }
    let quoted = ['\'', '"', '`']
        .into_iter()
        .filter_map(|quote| line.split(quote).skip(1).find(|it| it.starts_with('/')));
    let words = line.rsplit(' ').filter(|it| it.starts_with('/'));
    let path = quoted
        .chain(words.map(|it| it.trim_end_matches([':', ',', ';'])))
        .next()?;
    Some((path.trim_end_matches('\\').into(), !is_forbidden))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_in_each_language_s_words() {
        for (line, expected) in [
            (
                "PermissionError: [Errno 13] Permission denied: '/my notes/a'",
                Some("/my notes/a"),
            ),
            (
                "Error: EACCES: permission denied, open '/a/b.txt'",
                Some("/a/b.txt"),
            ),
            ("/bin/cat: /a/b: Permission denied", Some("/a/b")),
            ("open /a/b: permission denied", Some("/a/b")),
            (
                r#"cannot read "/a/b": Permission denied (os error 13)"#,
                Some("/a/b"),
            ),
            ("Permission denied (os error 13)", None),
            ("read /a/b", None),
        ] {
            assert_eq!(
                blamed_path(line),
                expected.map(|it| (it.into(), false)),
                "{line}"
            );
        }
    }
}
