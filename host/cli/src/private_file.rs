//! Writes a file that holds secrets, so that a kill leaves neither half of it nor a copy.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use pontoon_plugin_api::ScratchDir;
use tempfile::TempPath;

const SCRATCH_PREFIX: &str = ".pontoon-saving-";

/// A file that only its owner can read. It has no name until it is whole.
pub struct PrivateFile {
    file: File,
    path: PathBuf,
}

impl PrivateFile {
    /// Starts one that is to be at the absolute `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder_of(path)?)?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        let path = path.to_owned();
        Ok(Self { file, path })
    }

    pub fn as_file(&self) -> &File {
        &self.file
    }

    /// Gives it its name, which must be free.
    pub fn create(self) -> io::Result<()> {
        self.file.sync_all()?;
        if link(&self.file, &self.path).is_ok() {
            return Ok(());
        }
        let (_scratch, named) = self.name_in_scratch()?;
        Ok(TempPath::try_from_path(named)?.persist_noclobber(&self.path)?)
    }

    /// Gives it its name, in place of any file that has it.
    pub fn replace(self) -> io::Result<()> {
        self.file.sync_all()?;
        let (_scratch, named) = self.name_in_scratch()?;
        fs::rename(named, &self.path)
    }

    /// Only a file with a name can replace another. [`remove_leftovers`] covers that moment.
    fn name_in_scratch(&self) -> io::Result<(ScratchDir, PathBuf)> {
        let scratch = ScratchDir::new_in(folder_of(&self.path)?, SCRATCH_PREFIX)?;
        let named = scratch.path().join("new");
        if link(&self.file, &named).is_err() {
            let (mut content, mut copy) = (&self.file, File::create_new(&named)?);
            copy.set_permissions(content.metadata()?.permissions())?;
            content.rewind()?;
            io::copy(&mut content, &mut copy)?;
            copy.sync_all()?;
        }
        Ok((scratch, named))
    }
}

/// Removes what a process left when it was killed while it saved `path`.
pub fn remove_leftovers(path: &Path) {
    if let Ok(folder) = folder_of(path) {
        ScratchDir::remove_abandoned(folder, SCRATCH_PREFIX);
    }
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent();
    folder.ok_or_else(|| io::Error::other("the path names no file"))
}

#[cfg(target_os = "linux")]
fn link(unnamed: &File, path: &Path) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, linkat};

    let source = format!("/proc/self/fd/{}", unnamed.as_raw_fd());
    Ok(linkat(CWD, source, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn nothing_is_in_the_folder_until_the_file_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("keys");
        let count = || fs::read_dir(folder.path()).unwrap().count();
        let holding = |text: &str| {
            let (before, file) = (count(), PrivateFile::new(&path).unwrap());
            file.as_file().write_all(text.as_bytes()).unwrap();
            assert_eq!(count(), before);
            file
        };
        holding("first").create().unwrap();
        assert!(holding("second").create().is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        holding("third").replace().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "third");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(count(), 1);
    }
}
