//! Makes for a confined process the calls that Landlock cannot judge: `connect`, and changes to a
//! file's mode, owner and times.
//!
//! The process waits in its call while this one copies the arguments, judges the copies, and acts on
//! them. The call itself never goes on, because another of the process's threads could change an
//! argument after it was judged.

mod connect;
mod metadata;

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::check;
use crate::gateway::Gateway;
use crate::grants::Grants;

/// A blocking `connect` holds a thread here, and the process must not use them all up.
const MOST_WAITING: usize = 256;

pub(super) struct Supervisor {
    /// None if the process's network is its own affair.
    gateway: Option<Arc<Gateway>>,
    writable: Vec<PathBuf>,
}

/// A thread that waits in a call.
struct Caller {
    thread: u32,
    process: OwnedFd,
    memory: File,
}

impl Supervisor {
    pub fn new(grants: &Grants, gateway: Option<Arc<Gateway>>) -> Arc<Self> {
        // Everyone may write `/dev/null`, but its mode is the system's.
        let writable = grants
            .write
            .iter()
            .filter(|it| !it.starts_with("/dev") || it.starts_with("/dev/shm"));
        Arc::new(Self {
            gateway,
            writable: writable.cloned().collect(),
        })
    }

    /// The numbers of the calls that it makes.
    pub fn calls(&self) -> Vec<libc::c_long> {
        let connect = self.gateway.as_ref().map(|_| libc::SYS_connect);
        metadata::CALLS.iter().copied().chain(connect).collect()
    }

    /// Serves until the last process under the filter has ended.
    pub fn run(self: &Arc<Self>, listener: OwnedFd) {
        let listener = Arc::new(listener);
        loop {
            let mut watched = [PollFd::new(&listener, PollFlags::IN)];
            let polled = retry_on_intr(|| poll(&mut watched, None));
            if polled.is_err() || !watched[0].revents().contains(PollFlags::IN) {
                return;
            }
            // SAFETY: it is all integers, and the kernel wants them zero.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // The caller may have been interrupted meanwhile.
            if control(&listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_err() {
                continue;
            }
            let (supervisor, own) = (self.clone(), listener.clone());
            let serve = move || respond(&own, call.id, supervisor.serve(&own, &call));
            if Arc::strong_count(&listener) > MOST_WAITING
                || std::thread::Builder::new().spawn(serve).is_err()
            {
                respond(&listener, call.id, Err(Errno::AGAIN.into()));
            }
        }
    }

    /// It must have a thread to itself, whose capabilities it may drop.
    fn serve(&self, listener: &OwnedFd, call: &libc::seccomp_notif) -> io::Result<()> {
        let caller = Caller {
            thread: call.pid,
            process: pidfd_open(process_of(call.pid)?, PidfdFlags::empty())?,
            memory: File::open(format!("/proc/{}/mem", call.pid))?,
        };
        // While the call still waits, its process id cannot have passed to another.
        control(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut {
            call.id
        })?;
        match (call.data.nr.into(), &self.gateway) {
            (libc::SYS_connect, Some(gateway)) => connect::serve(&caller, call.data.args, gateway),
            (number, _) => metadata::serve(&caller, number, call.data.args, &self.writable),
        }
    }
}

impl Caller {
    /// A copy of one of its descriptors.
    fn descriptor(&self, number: u64) -> io::Result<OwnedFd> {
        Ok(pidfd_getfd(
            &self.process,
            number as i32,
            PidfdGetfdFlags::empty(),
        )?)
    }

    fn read<const N: usize>(&self, pointer: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.memory
            .read_exact_at(&mut bytes, pointer)
            .map(|()| bytes)
    }
}

fn process_of(thread: u32) -> io::Result<Pid> {
    let status = fs::read(format!("/proc/{thread}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let id = status.lines().find_map(|line| line.strip_prefix("Tgid:"));
    let id = id.and_then(|id| Pid::from_raw(id.trim().parse().ok()?));
    id.ok_or_else(|| Errno::SRCH.into())
}

fn respond(listener: &OwnedFd, id: u64, result: io::Result<()>) {
    let errno = result.map_or_else(|error| error.raw_os_error().unwrap_or(libc::EACCES), |()| 0);
    let mut response = libc::seccomp_notif_resp {
        id,
        val: 0,
        error: -errno,
        flags: 0,
    };
    // It fails only if the caller no longer waits.
    let _ = control(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
}

fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
    // SAFETY: each caller in this file passes the type that its request takes.
    check(
        unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) }.into(),
    )
    .map(drop)
}
