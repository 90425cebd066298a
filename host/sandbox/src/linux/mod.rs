//! Linux: Landlock for files, seccomp for sockets, and a `supervisor` or a `namespace` for hosts.
//!
//! All is prepared in this process. The child only makes system calls between `fork` and `exec`,
//! because another thread may have held the allocator's lock at the `fork`.

#![allow(unsafe_code)]

mod channel;
mod files;
mod namespace;
mod proof;
mod seccomp;
mod supervisor;

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::{fmt, io};

use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use seccompiler::BpfProgram;
use tokio::process::Command;

use self::namespace::Namespace;
pub(crate) use self::proof::prove;
use self::supervisor::Supervisor;
use crate::gateway::{self, Gateway};
use crate::grants::Grants;
use crate::{Network, Options};

#[derive(Clone, Copy)]
pub(crate) struct Mechanism {
    abi: u8,
    network: Network,
}

/// What the child does to itself. Each stream takes descriptors from it to this process.
struct Restrictions {
    ruleset: OwnedFd,
    /// Whether its reads are confined, and not only its writes.
    is_isolated: bool,
    filters: Vec<BpfProgram>,
    namespace: Option<(Namespace, UnixStream)>,
    supervised: Option<(BpfProgram, UnixStream)>,
}

pub(crate) fn is_offered(options: &Options) -> bool {
    files::abi(options) > 0
}

pub(crate) fn confine(
    mechanism: Mechanism,
    command: &mut Command,
    grants: &Grants,
    gateway: Arc<Gateway>,
) -> io::Result<()> {
    if mechanism.network == Network::Closed && !gateway.hosts.is_empty() {
        return Err(io::Error::other(
            "this machine allows neither a seccomp supervisor nor a network namespace, so no host can be granted",
        ));
    }
    Gateway::announce(command, gateway::PROXY);
    let mut restrictions = Restrictions {
        ruleset: files::ruleset(mechanism, grants)?,
        is_isolated: true,
        filters: seccomp::filters(mechanism.abi, Some(mechanism.network))?,
        namespace: None,
        supervised: supervise(mechanism, grants, Some(gateway.clone()))?,
    };
    if mechanism.network == Network::Namespace {
        let namespace = Namespace::new(&gateway.hosts);
        let channel = channel::open(move |listener| gateway.listen(listener.into(), None))?;
        restrictions.namespace = Some((namespace, channel));
    }
    restrictions.attach(command);
    Ok(())
}

pub(crate) fn confine_writes(
    mechanism: Mechanism,
    command: &mut Command,
    grants: &Grants,
) -> io::Result<()> {
    let restrictions = Restrictions {
        ruleset: files::write_ruleset(mechanism.abi, grants)?,
        is_isolated: false,
        filters: seccomp::filters(mechanism.abi, None)?,
        namespace: None,
        supervised: supervise(mechanism, grants, None)?,
    };
    restrictions.attach(command);
    Ok(())
}

fn supervise(
    mechanism: Mechanism,
    grants: &Grants,
    gateway: Option<Arc<Gateway>>,
) -> io::Result<Option<(BpfProgram, UnixStream)>> {
    if mechanism.network != Network::Supervisor {
        return Ok(None);
    }
    let supervisor = Supervisor::new(grants, gateway);
    let filter = seccomp::handing_over(&supervisor.calls());
    Ok(Some((
        filter,
        channel::open(move |listener| supervisor.run(listener))?,
    )))
}

impl Restrictions {
    fn attach(self, command: &mut Command) {
        // SAFETY: `enter` makes only system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(move || self.enter()) };
    }

    fn enter(&self) -> io::Result<()> {
        // A descriptor that this process was started with would reach past every rule.
        // SAFETY: it only marks descriptors. Linux before 5.11 fails it, and has no Landlock either.
        check(unsafe {
            libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            )
        })?;
        if let Some((namespace, channel)) = &self.namespace {
            namespace.enter(channel)?;
        }
        if self.is_isolated {
            files::grant_own_proc(self.ruleset.as_fd());
        }
        drop_capabilities()?;
        set_no_new_privs(true)?;
        files::restrict(self.ruleset.as_fd())?;
        for filter in &self.filters {
            seccomp::install(filter, 0)?;
        }
        if let Some((filter, channel)) = &self.supervised {
            channel::send(channel, seccomp::install_with_listener(filter)?.as_fd())?;
        }
        Ok(())
    }
}

/// With its other capabilities, root could read the environment of any process, or load a module.
/// The one that it keeps opens what is granted, whoever owns that.
fn drop_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE;
    sets.effective &= CapabilitySet::DAC_OVERRIDE;
    sets.inheritable = CapabilitySet::empty();
    Ok(set_capabilities(None, sets)?)
}

fn check(result: libc::c_long) -> io::Result<libc::c_long> {
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = match self.network {
            Network::Supervisor => {
                "hosts, and files' modes and times, by a seccomp supervisor and a proxy"
            }
            Network::Namespace => {
                "hosts by a network namespace and a proxy; files' modes and times are not confined"
            }
            Network::Closed => "no host can be granted; files' modes and times are not confined",
        };
        let signals = match self.abi {
            ..6 => "signals are not confined",
            _ => "signals stay inside",
        };
        write!(
            f,
            "files by Landlock (ABI {}); UDP and Unix sockets by seccomp; {network}; {signals}",
            self.abi
        )
    }
}
