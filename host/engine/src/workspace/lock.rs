//! Locks that every Pontoon process of a user respects, and that the system frees after a kill.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub(super) struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// None while another holds it.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        loop {
            let mut file = File::options().create(true).append(true).open(path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                taken => taken?,
            }
            // Its last holder may have removed the file since it was opened.
            let mark = format!("{} {}", std::process::id(), crate::new_id());
            file.set_len(0)?;
            file.write_all(mark.as_bytes())?;
            if fs::read_to_string(path).is_ok_and(|it| it == mark) {
                return Ok(Some(Self {
                    path: path.into(),
                    file,
                }));
            }
        }
    }

    /// Adds a line for [`Lock::label_of_other`] to read.
    pub fn label(&mut self, label: &str) -> io::Result<()> {
        write!(self.file, "\n{label}\n")
    }

    /// The label of a lock that is held. None also if this process descends from the holder, whose
    /// agent is then waiting for it.
    pub fn label_of_other(path: &Path) -> Option<String> {
        let mut file = File::open(path).ok()?;
        file.try_lock_shared().err()?;
        let text = io::read_to_string(&mut file).ok()?;
        let (mark, label) = text.strip_suffix('\n')?.split_once('\n')?;
        (!Self::is_above(mark)).then(|| label.into())
    }

    fn is_above(mark: &str) -> bool {
        let holder = mark.split(' ').next().and_then(|it| it.parse::<Pid>().ok());
        let Some((holder, mut system)) = holder.zip(System::new().ok()) else {
            return false;
        };
        let parent = |id: &Pid| {
            let (which, details) = (
                ProcessesToUpdate::Some(&[*id]),
                ProcessRefreshKind::nothing(),
            );
            system.refresh_processes_specifics(which, false, details.without_tasks());
            system.process(*id)?.parent().filter(|parent| parent != id)
        };
        let own = Pid::from_u32(std::process::id());
        std::iter::successors(Some(own), parent)
            .skip(1)
            .any(|it| it == holder)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
