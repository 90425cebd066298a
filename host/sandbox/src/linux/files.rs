//! The Landlock rules.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};

use super::{Mechanism, check};
use crate::grants::Grants;
use crate::{Network, Options};

const ASK_FOR_VERSION: u32 = 1;
const RULE_PATH_BENEATH: u32 = 1;

#[repr(C, packed)]
struct PathBeneath {
    allowed_access: u64,
    parent_fd: i32,
}

/// The version of Landlock to use, or 0 if there is none.
pub(super) fn abi(options: &Options) -> u8 {
    // SAFETY: with this flag, it reads no memory and makes nothing.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0usize,
            0usize,
            ASK_FOR_VERSION,
        )
    };
    let known = ABI::from(i32::try_from(version).unwrap_or(0)) as u8;
    known.min(options.landlock_abi.unwrap_or(u8::MAX))
}

pub(super) fn ruleset(mechanism: Mechanism, grants: &Grants) -> io::Result<OwnedFd> {
    let abi = ABI::from(i32::from(mechanism.abi));
    finish(|| {
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
        if !Scope::from_all(abi).is_empty() {
            ruleset = ruleset.scope(Scope::from_all(abi))?;
        }
        // A second wall. Outside a namespace, the process itself never binds or connects.
        if mechanism.network != Network::Namespace && !AccessNet::from_all(abi).is_empty() {
            ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
        }
        ruleset
            .create()?
            .add_rules(path_beneath_rules(&grants.read, AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(&grants.list, AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(
                &grants.write,
                AccessFs::from_read(abi) | changes(abi),
            ))
    })
}

pub(super) fn write_ruleset(abi: u8, grants: &Grants) -> io::Result<OwnedFd> {
    let changes = changes(ABI::from(i32::from(abi)));
    finish(|| {
        Ruleset::default()
            .handle_access(changes)?
            .create()?
            .add_rules(path_beneath_rules(&grants.write, changes))
    })
}

/// The rights that change files, without those that only talk to a device or a socket.
fn changes(abi: ABI) -> BitFlags<AccessFs> {
    AccessFs::from_write(abi) & !(AccessFs::IoctlDev | AccessFs::ResolveUnix)
}

fn finish(make: impl FnOnce() -> Result<RulesetCreated, RulesetError>) -> io::Result<OwnedFd> {
    let descriptor: Option<OwnedFd> = make().map_err(io::Error::other)?.into();
    descriptor.ok_or_else(|| io::Error::other("this kernel has no Landlock"))
}

/// Runtimes read their own memory use there. Only the child knows which folder that is.
pub(super) fn grant_own_proc(ruleset: BorrowedFd<'_>) {
    let Ok(folder) = rustix::fs::open(c"/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
    else {
        return;
    };
    let rule = PathBeneath {
        allowed_access: (AccessFs::ReadFile | AccessFs::ReadDir).bits(),
        parent_fd: folder.as_raw_fd(),
    };
    // SAFETY: `rule` has the kernel's layout, and outlives the call.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_add_rule,
            ruleset.as_raw_fd(),
            RULE_PATH_BENEATH,
            &raw const rule,
            0,
        )
    };
}

pub(super) fn restrict(ruleset: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
        .map(drop)
}
