//! Where an agent may work, and what it is told of the past. Pure, but for resolving paths.

use std::path::{Path, PathBuf};

use pontoon_plugin_api::prelude::*;

use crate::ask::cut;
use crate::runs::{Run, RunResult};
use crate::settings::SessionSettings;
use crate::workspace::{ChangeStatus, Changes};

/// How much is told of a run that stopped early. It leaves the task room in the usual history.
const PARTIAL_ANSWER_BYTES: usize = 4000;
const DIFF_CHARS: usize = 8000;
const LAST_TOOLS: usize = 20;
const STOPPED: &str = "[This run stopped before it was done.]";

/// The folder to work in, with links and `..` resolved.
///
/// `allowed` is the operator's list. Without one, the client's own folders are allowed.
pub(super) fn workspace(
    asked: Option<&Path>,
    allowed: &[PathBuf],
    clients: &[PathBuf],
) -> Result<PathBuf> {
    let resolved = |paths: &[PathBuf]| {
        paths
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect::<Vec<_>>()
    };
    // Desktop apps start their servers in `/`, which is nobody's choice of workspace.
    let clients: Vec<_> = resolved(clients)
        .into_iter()
        .filter(|path| path.parent().is_some())
        .collect();
    let roots = if allowed.is_empty() {
        clients.clone()
    } else {
        resolved(allowed)
    };
    let is_allowed = |path: &&PathBuf| roots.iter().any(|root| path.starts_with(root));
    let hint = "name a folder under one, or add it to `agents.allowed_roots`";
    let Some(asked) = asked else {
        let usual = clients.iter().find(is_allowed).or(roots.first()).cloned();
        return usual.ok_or_else(|| {
            Error::denied("no folder is allowed as a workspace").hint("set `agents.allowed_roots`")
        });
    };
    if !asked.is_absolute() {
        return Err(Error::invalid(format!(
            "the workspace {} is not an absolute path",
            asked.display()
        )));
    }
    // Judged by its nearest existing folder, so that a refusal does not tell what exists outside.
    let nearest = asked.ancestors().find_map(|path| path.canonicalize().ok());
    if nearest.as_ref().filter(is_allowed).is_none() {
        return Err(Error::denied(format!(
            "the workspace {} is outside the allowed roots",
            asked.display()
        ))
        .hint(hint));
    }
    let folder = nearest.filter(|_| asked.is_dir());
    folder
        .ok_or_else(|| Error::invalid(format!("the workspace {} is not a folder", asked.display())))
}

/// The latest whole exchanges that fit the limits. Only the very last is cut to fit. After a row of
/// failures the first one's prompt always has room, since that is the task.
pub fn history(earlier: &[Run], limits: &SessionSettings) -> Vec<Message> {
    let runs = Vec::from_iter(earlier.iter().filter(|run| !run.result.private));
    let (most, chars) = (limits.history_messages as usize / 2, limits.history_chars);
    let history = latest(&runs, most, chars);
    let failed = runs
        .iter()
        .rev()
        .take_while(|it| it.result.error.is_some())
        .count();
    if history.len() / 2 >= failed || most < 2 || chars < 2 * STOPPED.len() {
        return history;
    }
    let first = runs.len() - failed;
    let task = cut(&runs[first].prompt, chars / 2);
    let rest = latest(
        &runs[first + 1..],
        most - 1,
        chars - task.chars().count() - STOPPED.len(),
    );
    [
        Message::new(Role::User, task),
        Message::new(Role::Assistant, STOPPED),
    ]
    .into_iter()
    .chain(rest)
    .collect()
}

fn latest(runs: &[&Run], most: usize, mut chars_left: usize) -> Vec<Message> {
    let (mut history, mut later) = (Vec::new(), None::<&RunResult>);
    for run in runs.iter().rev().take(most) {
        // The changes in a worktree add up, so its last run tells them all.
        let told_later = later
            .filter(|it| it.isolated)
            .and_then(|it| it.changes.as_ref());
        let changes = run.result.changes.as_ref().filter(|own| {
            !told_later
                .is_some_and(|it| own.status == ChangeStatus::Unapplied || own.diff == it.diff)
        });
        let account = account(&run.result, changes);
        let (asked, answered) = (run.prompt.chars().count(), account.chars().count());
        if chars_left == 0 || asked + answered > chars_left && !history.is_empty() {
            break;
        }
        let for_prompt = asked.min((chars_left / 2).max(chars_left.saturating_sub(answered)));
        let answer = cut(&account, chars_left - for_prompt);
        history.push(Message::new(Role::Assistant, answer));
        history.push(Message::new(Role::User, cut(&run.prompt, for_prompt)));
        chars_left = chars_left.saturating_sub(asked + answered);
        later = Some(&run.result);
    }
    history.reverse();
    history
}

/// What a later agent is told that a run came to: its answer, what it changed, and why it stopped early.
pub(super) fn account(result: &RunResult, changes: Option<&Changes>) -> String {
    let changes = changes.filter(|it| it.status != ChangeStatus::None);
    let files = changes.map(|it| match it.status {
        ChangeStatus::Discarded => {
            format!("[Its changes to these were discarded: {}.]", it.summary())
        }
        _ if it.set_aside.is_empty() => format!("[Files changed: {}.]", it.summary()),
        _ => format!(
            "[Changed: {}. Only what is in the files will be applied, not what is in {}.]",
            it.summary(),
            it.set_aside.join(", ")
        ),
    });
    let Some(error) = &result.error else {
        return Vec::from_iter([result.answer.clone()].into_iter().chain(files)).join("\n\n");
    };
    let start = result
        .answer
        .ceil_char_boundary(result.answer.len().saturating_sub(PARTIAL_ANSWER_BYTES));
    let partial = format!(
        "{}{}",
        if start > 0 { "…" } else { "" },
        &result.answer[start..]
    );
    let mut parts = vec![format!(
        "[This run stopped before it was done: {}]",
        error.message
    )];
    parts.extend((!partial.trim().is_empty()).then_some(partial));
    parts.extend(files);
    // Outside Git, its tools are all that tell what it may have changed.
    let tools = &result.tools[result.tools.len().saturating_sub(LAST_TOOLS)..];
    let tools = Vec::from_iter(tools.iter().map(|it| format!("{} {}", it.name, it.detail)));
    parts
        .extend((!tools.is_empty()).then(|| format!("[Tools that it used: {}]", tools.join("; "))));
    if let Some(changes) = changes.filter(|it| it.status != ChangeStatus::Discarded) {
        let diff = cut(&changes.diff, DIFF_CHARS);
        let rest = if diff.len() < changes.diff.len() {
            "\n…\n"
        } else {
            ""
        };
        parts.push(format!("<diff>\n{diff}{rest}</diff>"));
    }
    parts.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::RunState;

    #[test]
    #[cfg(unix)]
    fn links_and_dots_cannot_leave_the_allowed_roots() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let root = top.join("work");
        std::fs::create_dir_all(root.join("sub")).unwrap();
        std::fs::create_dir(top.join("work-other")).unwrap();
        std::os::unix::fs::symlink(top.join("work-other"), root.join("link")).unwrap();
        let judge = |path: &str| {
            workspace(
                Some(&root.join(path)),
                std::slice::from_ref(&root),
                std::slice::from_ref(&top),
            )
        };

        assert_eq!(judge("sub/../sub").unwrap(), root.join("sub"));
        for outside in ["..", "link", "../work-other", "link/absent", "../absent"] {
            assert_eq!(
                judge(outside).unwrap_err().kind,
                ErrorKind::Denied,
                "{outside}"
            );
        }
        assert_eq!(judge("absent").unwrap_err().kind, ErrorKind::InvalidRequest);
        assert_eq!(
            workspace(None, std::slice::from_ref(&root), &[top]).unwrap(),
            root
        );
        assert!(workspace(None, &[], &["/".into()]).is_err());
    }

    #[test]
    fn history_keeps_the_latest_exchanges_that_fit() {
        let run = |prompt: &str, answer: &str| Run {
            id: String::new(),
            session_id: String::new(),
            kind: String::new(),
            target: String::new(),
            state: RunState::Completed,
            prompt: prompt.into(),
            position: 0,
            created_ms: 0,
            updated_ms: 0,
            result: RunResult {
                answer: answer.into(),
                ..RunResult::default()
            },
        };
        let runs = [run("one", "1"), run("two", "2"), run("三三三", "333333")];
        let texts = |history_messages, history_chars| {
            let limits = SessionSettings {
                history_messages,
                history_chars,
                ..SessionSettings::default()
            };
            history(&runs, &limits)
                .into_iter()
                .map(|it| it.text)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(texts(20, 100), "one 1 two 2 三三三 333333");
        assert_eq!(texts(4, 100), "two 2 三三三 333333");
        assert_eq!(texts(20, 14), "two 2 三三三 333333");
        assert_eq!(texts(20, 4), "三三 33");
        assert_eq!(texts(0, 100), "");

        let mut failures = vec![run("carry on", &"x".repeat(900)); 30];
        failures[0].prompt = "the task".into();
        failures
            .iter_mut()
            .for_each(|it| it.result.error = Some(Error::failed("no")));
        for history_chars in [2000, 100_000] {
            let limits = SessionSettings {
                history_messages: 20,
                history_chars,
                ..SessionSettings::default()
            };
            let told = history(&failures, &limits);
            assert_eq!(told[0].text, "the task");
            assert!(
                told.len() <= 20
                    && told.iter().map(|it| it.text.len()).sum::<usize>() <= history_chars
            );
        }
    }
}
