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
use crate::gateway::{self, Gateway};
use crate::grants::Grants;
use crate::{Network, Options};

#[derive(Clone, Copy)]
pub(crate) struct Mechanism {
    abi: u8,
    network: Network,
}

/// What the child does to itself.
struct Restrictions {
    ruleset: OwnedFd,
    filters: Vec<BpfProgram>,
    /// None when only writes are confined.
    network: Option<NetworkSetup>,
}

enum NetworkSetup {
    Supervisor(UnixStream),
    Namespace(Namespace, UnixStream),
    Closed,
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
    let network = match mechanism.network {
        Network::Closed if !gateway.hosts.is_empty() => {
            return Err(io::Error::other(
                "this machine allows neither a seccomp supervisor nor a network namespace, so no host can be granted",
            ));
        }
        Network::Closed => NetworkSetup::Closed,
        Network::Supervisor => {
            NetworkSetup::Supervisor(channel::open(move |it| supervisor::run(it, &gateway))?)
        }
        Network::Namespace => NetworkSetup::Namespace(
            Namespace::new(&gateway.hosts),
            channel::open(move |listener| gateway.listen(listener.into(), None))?,
        ),
    };
    Gateway::announce(command, gateway::PROXY);
    let restrictions = Restrictions {
        ruleset: files::ruleset(mechanism, grants)?,
        filters: seccomp::filters(mechanism.abi, Some(mechanism.network))?,
        network: Some(network),
    };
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
        filters: seccomp::filters(mechanism.abi, None)?,
        network: None,
    };
    restrictions.attach(command);
    Ok(())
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
        if let Some(NetworkSetup::Namespace(namespace, channel)) = &self.network {
            namespace.enter(channel)?;
        }
        if self.network.is_some() {
            files::grant_own_proc(self.ruleset.as_fd());
        }
        drop_capabilities()?;
        set_no_new_privs(true)?;
        files::restrict(self.ruleset.as_fd())?;
        for filter in &self.filters {
            seccomp::install(filter, 0)?;
        }
        if let Some(NetworkSetup::Supervisor(channel)) = &self.network {
            channel::send(channel, seccomp::hand_over_connects()?.as_fd())?;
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
            Network::Supervisor => "hosts by a seccomp supervisor and a proxy",
            Network::Namespace => "hosts by a network namespace and a proxy",
            Network::Closed => "no host can be granted",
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
