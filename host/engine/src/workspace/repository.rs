//! The user's repository, which is only ever read.

use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result};
use serde::{Deserialize, Serialize};

use super::git::{Git, fields, listed, path_from};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Repository {
    /// The top of its working tree.
    pub root: PathBuf,
    /// The folder whose files count: `root`, or the workspace where a caller may not reach `root`.
    pub scope: PathBuf,
}

impl Repository {
    /// None if the workspace is in none, or in a part of one that Git ignores. `allowed` are the
    /// operator's roots, made canonical.
    pub fn around(workspace: &Path, allowed: &[PathBuf]) -> Result<Option<Self>> {
        if !workspace.ancestors().any(|it| it.join(".git").exists()) {
            return Ok(None);
        }
        let git = Git::at(workspace);
        let root = match git.text(&["rev-parse", "--show-toplevel"]) {
            // Codex's sandbox leaves an empty `.git` in folders such as /tmp.
            Err(error) if error.message.contains("not a git repository (or any") => {
                return Ok(None);
            }
            root => PathBuf::from(root?),
        };
        let root = root.canonicalize().map_err(Error::failed)?;
        // Its settings can put the working tree anywhere.
        if !workspace.starts_with(&root) {
            return Ok(None);
        }
        let arguments = ["--no-literal-pathspecs", "check-ignore", "--quiet", "."];
        if root != workspace && git.attempt(&arguments, b"")?.status.success() {
            return Ok(None);
        }
        // A repository of dotfiles is no project.
        let is_home = std::env::home_dir()
            .and_then(|it| it.canonicalize().ok())
            .as_ref()
            == Some(&root);
        let is_allowed = allowed.is_empty() || allowed.iter().any(|it| root.starts_with(it));
        let scope = if is_allowed && !is_home {
            root.clone()
        } else {
            workspace.into()
        };
        Ok(Some(Self { root, scope }))
    }

    /// The scope, as Git takes it at the root.
    pub(super) fn pathspec(&self) -> String {
        let inner = self.scope.strip_prefix(&self.root).unwrap_or(Path::new(""));
        Path::new(".").join(inner).to_string_lossy().into_owned()
    }

    /// Makes an empty repository that can read this one's objects and ignores the same files.
    /// `git_dir` is `folder` for a bare one, else `.git` in it.
    pub(super) fn lend_objects(&self, folder: &Path, git_dir: &Path) -> Result<()> {
        let own = Git::at(&self.root);
        let format = format!(
            "--object-format={}",
            own.text(&["rev-parse", "--show-object-format"])?
        );
        let kind = if folder == git_dir {
            "--bare"
        } else {
            "--no-bare"
        };
        fs::create_dir_all(git_dir.join("info")).map_err(Error::failed)?;
        Git::at(folder).run(&["init", "--quiet", "--template=", kind, &format])?;
        let global = own.text(&["config", "--path", "core.excludesFile"]).ok();
        let lists = global
            .map(|it| self.root.join(it))
            .into_iter()
            .chain([self.file("info/exclude")?]);
        let lists = Vec::from_iter(
            lists
                .filter(|it| it.is_file())
                .filter_map(|it| fs::read(it).ok()),
        );
        fs::write(git_dir.join("info/exclude"), lists.join(&b'\n')).map_err(Error::failed)?;
        let objects = self.file("objects")?.into_os_string().into_encoded_bytes();
        fs::write(git_dir.join("objects/info/alternates"), objects).map_err(Error::failed)
    }

    /// Gives `folder` a repository of its own with the same branches, HEAD and index. A linked
    /// worktree would share the user's, and an agent's `git commit` or `git stash` would change them.
    pub(super) fn mirror(&self, folder: &Path) -> Result<()> {
        let (own, copy, git_dir) = (Git::at(&self.root), Git::at(folder), folder.join(".git"));
        self.lend_objects(folder, &git_dir)?;
        let format = "--format=%(objectname) %(refname)";
        let refs = own.run(&[
            "for-each-ref",
            format,
            "refs/heads",
            "refs/tags",
            "refs/remotes",
        ])?;
        let head = match own.text(&["symbolic-ref", "--quiet", "HEAD"]) {
            Ok(branch) => format!("ref: {branch}"),
            Err(_) => own.text(&["rev-parse", "HEAD"])?,
        };
        let shallow = fs::read(self.file("shallow")?)
            .ok()
            .map(|it| ("shallow", it));
        let files = [("packed-refs", refs), ("HEAD", (head + "\n").into())];
        for (name, content) in files.into_iter().chain(shallow) {
            fs::write(git_dir.join(name), content).map_err(Error::failed)?;
        }
        let staged = own.run(&["ls-files", "-z", "--stage"])?;
        copy.feed(&["update-index", "-z", "--index-info"], &staged)?;
        // What a sparse checkout or the scope leaves out has not been deleted.
        let tagged = own.run(&["ls-files", "-z", "-t"])?;
        let absent = fields(&tagged).filter_map(|it| {
            let path = path_from(it.get(2..)?);
            let is_out_of_scope = !self.root.join(&path).starts_with(&self.scope);
            (it.starts_with(b"S") || is_out_of_scope && it.starts_with(b"H")).then_some(path)
        });
        let absent = listed(&Vec::from_iter(absent));
        copy.feed(
            &["update-index", "-z", "--skip-worktree", "--stdin"],
            &absent,
        )?;
        for key in ["user.name", "user.email", "core.autocrlf"] {
            if let Ok(value) = own.text(&["config", key]) {
                copy.run(&["config", "--", key, &value])?;
            }
        }
        Ok(())
    }

    /// One of those in its Git folder.
    fn file(&self, name: &str) -> Result<PathBuf> {
        let path = Git::at(&self.root).text(&["rev-parse", "--git-path", name])?;
        Ok(self.root.join(path))
    }
}
