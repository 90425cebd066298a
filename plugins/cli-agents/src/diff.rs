//! Computes the change that a run is about, since a read-only agent cannot run `git diff` itself.

use std::process::Stdio;

use pontoon_plugin_api::{Error, Result};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::find;
use crate::settings::Program;

/// Half of the longest prompt that Codex takes.
const LONGEST: usize = 512 << 10;
/// A repository's settings must not make looking at it run a program.
const DIFF: [&str; 4] = ["diff", "--no-ext-diff", "--no-textconv", "--no-color"];

/// `what` is `staged`, `working` or a ref. The last two include new files that git does not ignore.
pub(crate) async fn compute(program: &Program, workspace: &str, what: &str) -> Result<String> {
    let folders = find::search_path(program.variable("PATH").as_deref());
    let git = find::program("git".as_ref(), &folders)
        .map_err(|_| Error::invalid("a diff needs git, which is not installed"))?;
    let git = Git {
        program: git,
        workspace,
    };
    if git.run(&["rev-parse", "--git-dir"]).await?.0 != Some(0) {
        return Err(Error::invalid(
            "the workspace is not in a git repository that git trusts, so it has no diff",
        ));
    }
    let has_commits = git
        .run(&["rev-parse", "--verify", "--quiet", "HEAD"])
        .await?
        .0
        == Some(0);
    let mut diff = match what {
        "staged" => git.diff(&["--cached"], what).await?,
        "working" if has_commits => git.diff(&["HEAD"], what).await?,
        "working" => git.diff(&["--cached"], what).await? + &git.diff(&[], what).await?,
        _ => git.diff(&["--end-of-options", what], what).await?,
    };
    // A range such as `main..topic` is between commits, and has nothing to do with the working tree.
    if what != "staged" && !what.contains("..") {
        let (_, new_files) = git
            .run(&["ls-files", "--others", "--exclude-standard", "-z"])
            .await?;
        for file in new_files.split_terminator('\0') {
            diff += &git
                .run(&[&DIFF[..], &["--no-index", "--", "/dev/null", file]].concat())
                .await?
                .1;
            if diff.len() > LONGEST {
                return Err(too_long());
            }
        }
    }
    if diff.is_empty() {
        return Err(Error::invalid(format!("the diff `{what}` is empty"))
            .hint("choose staged, working, or another ref"));
    }
    Ok(diff)
}

struct Git<'a> {
    program: std::path::PathBuf,
    workspace: &'a str,
}

impl Git<'_> {
    /// Only of the workspace: the rest of its repository may lie outside the allowed roots.
    async fn diff(&self, against: &[&str], what: &str) -> Result<String> {
        match self
            .run(&[&DIFF[..], against, &["--", "."]].concat())
            .await?
        {
            (Some(0), diff) if !what.contains(':') => Ok(diff),
            _ => Err(Error::invalid(format!("git cannot compare with `{what}`"))
                .hint("give staged, working, or a branch, tag or commit")),
        }
    }

    async fn run(&self, args: &[&str]) -> Result<(Option<i32>, String)> {
        let mut child = Command::new(&self.program)
            .args([
                "--no-optional-locks",
                "-c",
                "core.fsmonitor=false",
                "-c",
                "core.quotePath=false",
            ])
            .args(args)
            .current_dir(self.workspace)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::failed)?;
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout
                .take(LONGEST as u64 + 1)
                .read_to_end(&mut output)
                .await
                .map_err(Error::failed)?;
        }
        if output.len() > LONGEST {
            return Err(too_long());
        }
        let status = child.wait().await.map_err(Error::failed)?;
        Ok((status.code(), String::from_utf8_lossy(&output).into_owned()))
    }
}

fn too_long() -> Error {
    Error::invalid(format!("the diff is over {} KiB", LONGEST >> 10))
        .hint("stage a part of it, or use a subfolder as the workspace")
}
