use std::io;

use tokio::process::{Child, Command};

/// Ties a child's process group to this process: the group is killed when the tether is dropped,
/// and also when this process dies without dropping anything.
///
/// On Unix a tiny shell joins the group and waits on a pipe that only this process holds. The
/// kernel closes the pipe even after SIGKILL, and the shell then kills its own group. Being a
/// member also keeps the group's id from being reused. Elsewhere only the child itself is killed,
/// when it is dropped.
pub struct Tether {
    #[cfg(unix)]
    keeper: Child,
}

impl Tether {
    /// Starts `command` in a tethered process group.
    #[cfg(unix)]
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        use std::process::Stdio;

        let keeper = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let tether = Self { keeper };
        let group = tether
            .group()
            .ok_or_else(|| io::Error::other("/bin/sh ended at once"))?;
        let child = command
            .process_group(group.as_raw_pid())
            .kill_on_drop(true)
            .spawn()?;
        Ok((child, tether))
    }

    /// Starts `command`.
    #[cfg(not(unix))]
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Ok((command.kill_on_drop(true).spawn()?, Self {}))
    }

    #[cfg(unix)]
    fn group(&self) -> Option<rustix::process::Pid> {
        rustix::process::Pid::from_raw(self.keeper.id()?.try_into().ok()?)
    }
}

#[cfg(unix)]
impl Drop for Tether {
    fn drop(&mut self) {
        if let Some(group) = self.group() {
            // The keeper would do this a moment later; callers want it done when they go on.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}
