//! Runs Git so that nothing which an agent can write makes it start a program.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use pontoon_plugin_api::{Error, Result};

#[derive(Clone)]
pub(super) struct Git {
    folder: PathBuf,
    /// A Git folder and an index that only Pontoon writes.
    private: Option<(PathBuf, PathBuf)>,
}

impl Git {
    /// With the settings of the folder's own repository. These can name filters, so this is only for
    /// commands that read no file's content.
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            private: None,
        }
    }

    /// With no settings but those of `git_dir`, on the files in `folder`.
    pub fn private(git_dir: &Path, index: &Path, folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            private: Some((git_dir.into(), index.into())),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.feed(arguments, b"")
    }

    /// The output without its line end.
    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        let output = String::from_utf8(self.run(arguments)?).map_err(Error::failed)?;
        Ok(output.trim_end_matches('\n').into())
    }

    pub fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(arguments, input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let said = Vec::from_iter(said.lines().take(3)).join(" ");
        Err(Error::failed(format!(
            "`git {}` failed: {said}",
            arguments[0]
        )))
    }

    /// It is an error only if Git cannot be run.
    pub fn attempt(&self, arguments: &[&str], input: &[u8]) -> Result<Output> {
        let unavailable =
            |error| Error::unavailable(format!("git cannot be run: {error}")).hint("install Git");
        let mut child = self
            .command()
            .args(arguments)
            .spawn()
            .map_err(unavailable)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If it stops reading, its status says why.
            scope.spawn(move || stdin.map(|mut it| it.write_all(input)));
            child.wait_with_output().map_err(Error::failed)
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        // Pontoon may have been started by a hook, with another repository in these.
        let is_gits = |name: &OsStr| name.as_encoded_bytes().starts_with(b"GIT_");
        let is_users = |name: &OsStr| {
            self.private.is_none() && name.as_encoded_bytes().starts_with(b"GIT_CONFIG")
        };
        for (name, _) in std::env::vars_os().filter(|it| is_gits(&it.0) && !is_users(&it.0)) {
            command.env_remove(name);
        }
        if let Some((git_dir, index)) = &self.private {
            command.env("GIT_DIR", git_dir).env("GIT_INDEX_FILE", index);
            command.env("GIT_WORK_TREE", &self.folder);
            command.envs([
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
            ]);
        }
        command.envs([
            ("LC_ALL", "C"),
            ("GIT_DEFAULT_REF_FORMAT", "files"),
            ("GIT_NO_LAZY_FETCH", "1"),
        ]);
        command.args(["--no-optional-locks", "--literal-pathspecs"]);
        for setting in [
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "core.quotePath=false",
        ] {
            command.args(["-c", setting]);
        }
        // Ctrl-C is for Pontoon, which still has to note the changes, or to finish applying them.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.current_dir(&self.folder).stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

/// The fields of an output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|it| !it.is_empty())
}

pub(super) fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// As input for a command with `-z`.
pub(super) fn listed<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    let ended = |path: &PathBuf| [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
    paths.into_iter().flat_map(ended).collect()
}
