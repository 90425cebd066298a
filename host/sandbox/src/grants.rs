//! Turns a policy's paths into the real files and folders that rules are made for.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::Policy;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];
/// An agent runs its commands in a terminal of its own.
const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];

/// Paths without links.
#[derive(Debug, Default)]
pub(crate) struct Grants {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Folders that hold something hidden. Only the names in them are given.
    pub list: Vec<PathBuf>,
}

impl Grants {
    /// `needed` is readable where it exists.
    pub fn of(policy: &Policy, needed: &[PathBuf]) -> io::Result<Self> {
        let write = [&policy.write[..], std::slice::from_ref(&policy.temp)].concat();
        let mut builder = Builder::for_policy(policy, &write);
        builder.add_writes(&write, &DEVICES)?;
        let code = policy.code.iter().map(|path| real_path(path));
        let read = policy.read.iter().map(|path| builder.resolve(path));
        let mut read = read.collect::<io::Result<Vec<_>>>()?;
        read.extend(needed.iter().flat_map(|path| builder.resolve(path)));
        for path in code.chain(read) {
            builder.add(path, false);
        }
        Ok(builder.grants)
    }

    pub fn for_writes(write: &[PathBuf], hidden: &[PathBuf]) -> io::Result<Self> {
        let mut builder = Builder::new(write, hidden);
        builder.make_missing(write, false)?;
        builder.add_writes(write, &[&DEVICES[..], &TERMINALS].concat())?;
        Ok(builder.grants)
    }
}

impl Policy {
    /// Makes each path of `write` that is missing, since a rule is for a file that exists: as a file
    /// if it has an extension and no `/` at its end, and else as a folder. Returns what it made.
    pub fn make_missing(&self) -> io::Result<Vec<PathBuf>> {
        Builder::for_policy(self, &self.write).make_missing(&self.write, true)
    }
}

struct Builder {
    grants: Grants,
    hidden: Vec<PathBuf>,
    /// Where the confined program may have put a link, to be given its target at its next start.
    untrusted: Vec<PathBuf>,
}

impl Builder {
    fn new(write: &[PathBuf], hidden: &[PathBuf]) -> Self {
        Self {
            grants: Grants::default(),
            hidden: hidden.iter().map(|path| real_path(path)).collect(),
            untrusted: write.iter().map(|path| real_path(path)).collect(),
        }
    }

    fn for_policy(policy: &Policy, write: &[PathBuf]) -> Self {
        let mut builder = Self::new(write, &policy.hidden);
        builder.untrusted.extend(
            policy
                .code
                .iter()
                .chain(&policy.once_written)
                .map(|it| real_path(it)),
        );
        builder
    }

    fn make_missing(&self, write: &[PathBuf], makes_files: bool) -> io::Result<Vec<PathBuf>> {
        let mut made = Vec::new();
        for written in write {
            let path = self.resolve(written)?;
            // The program can make that for itself, and could put a link in its way meanwhile.
            let holds_hidden =
                |folder: &PathBuf| self.hidden.iter().any(|it| it.starts_with(folder));
            if write
                .iter()
                .map(|it| real_path(it))
                .any(|it| it != path && path.starts_with(&it) && !holds_hidden(&it))
            {
                continue;
            }
            let is_file = makes_files
                && path.extension().is_some()
                && !written.as_os_str().as_encoded_bytes().ends_with(b"/");
            let missing: Vec<_> = path
                .ancestors()
                .take_while(|it| !it.exists())
                .map(Path::to_owned)
                .collect();
            create(&path, is_file).map_err(|error| {
                io::Error::other(format!("{} cannot be made: {error}", path.display()))
            })?;
            made.extend(missing.into_iter().rev());
        }
        Ok(made)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let (real, links) = follow(path);
        let is_untrusted = |link: &&PathBuf| self.untrusted.iter().any(|it| link.starts_with(it));
        match links.iter().find(is_untrusted) {
            None => Ok(real),
            Some(link) => Err(io::Error::other(format!(
                "{} is a link that the program controls; grant its target instead",
                link.display()
            ))),
        }
    }

    fn add_writes(&mut self, write: &[PathBuf], devices: &[&str]) -> io::Result<()> {
        let write = write.iter().map(|path| self.resolve(path));
        let mut write = write.collect::<io::Result<Vec<_>>>()?;
        // A folder comes before what is in it.
        write.sort();
        for path in write {
            self.add(path, true);
        }
        let devices = devices.iter().map(|it| real_path(it.as_ref()));
        self.grants.write.extend(devices.filter(|it| it.exists()));
        Ok(())
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.grants.write.iter().any(|it| path.starts_with(it))
    }

    /// A rule can only add rights, so a folder that holds something hidden is granted entry by entry.
    fn add(&mut self, path: PathBuf, is_write: bool) {
        // What it can write it could swap for a link, between this look and the making of the rule.
        if self.hidden.contains(&path) || self.is_writable(&path) || !path.exists() {
            return;
        }
        if self.hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            for entry in entries.filter(|it| it.file_type().is_ok_and(|it| !it.is_symlink())) {
                self.add(entry.path(), is_write);
            }
            self.grants.list.push(path);
        } else if is_write {
            self.grants.write.push(path);
        } else {
            self.grants.read.push(path);
        }
    }
}

fn create(path: &Path, is_file: bool) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true);
    match path.parent() {
        _ if path.exists() => Ok(()),
        Some(folder) if is_file => folders
            .create(folder)
            .and_then(|()| fs::File::create_new(path).map(drop)),
        _ => folders.create(path),
    }
}

/// Where an absolute path leads. Unlike `canonicalize`, it takes one whose end does not exist.
pub fn real_path(path: &Path) -> PathBuf {
    follow(path).0
}

/// The real path, and each link on the way to it.
pub(crate) fn follow(path: &Path) -> (PathBuf, Vec<PathBuf>) {
    let (mut real, mut rest, mut links) = (PathBuf::new(), path.to_owned(), Vec::new());
    loop {
        let mut components = rest.components();
        let Some(first) = components.next() else {
            return (real, links);
        };
        let mut after = components.as_path().to_owned();
        match first {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => real.push(first),
        }
        if links.len() < MOST_LINKS
            && let Ok(target) = fs::read_link(&real)
        {
            links.push(real.clone());
            real.pop();
            after = target.join(after);
        }
        rest = after;
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_hidden_folder_is_cut_out_and_a_planted_link_grants_nothing() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| real_path(root.path()).join(path);
        for folder in [
            "home/.config/keys",
            "home/.config/editor",
            "home/notes",
            "out",
        ] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        symlink(at("home/.config/keys"), at("home/shortcut")).unwrap();
        let mut policy = Policy {
            read: vec![at("home"), at("home/shortcut")],
            write: vec![at("out"), at("made/deep"), at("made.log"), at("made.d/")],
            hidden: vec![at("home/.config/keys")],
            temp: at("temp"),
            ..Policy::default()
        };
        assert_eq!(
            policy.make_missing().unwrap(),
            ["made", "made/deep", "made.log", "made.d"].map(at)
        );
        let mut grants = Grants::of(&policy, &[]).unwrap();
        grants.read.sort();
        assert_eq!(grants.read, [at("home/.config/editor"), at("home/notes")]);
        assert_eq!(grants.list, [at("home/.config"), at("home")]);
        assert!(at("made.d").is_dir() && at("made.log").is_file());

        symlink(at("home"), at("out/inner")).unwrap();
        symlink("out/inner/notes", at("indirect")).unwrap();
        symlink("loop", at("out/loop")).unwrap();
        for path in [
            "out/inner",
            "indirect",
            "home/../out/inner/notes",
            "out/loop",
        ] {
            policy.read = vec![at(path)];
            let error = Grants::of(&policy, &[]).unwrap_err().to_string();
            assert!(error.contains("a link that the program controls"), "{path}");
        }
    }
}
