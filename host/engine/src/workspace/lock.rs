//! Locks that every Pontoon process of a user respects, and that the system frees after a kill.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub(super) struct Lock {
    path: PathBuf,
    _held: File,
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
                    _held: file,
                }));
            }
        }
    }

    /// Whether this process descends from the holder, whose agent is then waiting for it.
    pub fn is_held_above(path: &Path) -> bool {
        let mark = fs::read_to_string(path).unwrap_or_default();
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
