//! Refuses the system calls that reach past Landlock.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::check;
use crate::Network;

/// A system call, and the tests of its arguments that must all hold.
type Rule = (libc::c_long, Vec<(u8, SeccompCmpOp, libc::c_int)>);

/// The bits of a socket's type that are not flags.
const TYPE: SeccompCmpOp = MaskedEq(0xf);

/// Keyrings, System V and POSIX queues are shared with the user's other programs. The rest would
/// serve a port, or open much of the kernel that no plugin needs.
const ALWAYS_REFUSED: [libc::c_long; 20] = [
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_listen,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];

/// seccompiler does not refuse x86-64's second table of calls, in which each has this bit as well.
const X32_BIT: libc::c_long = 0x4000_0000;

/// Extended attributes hold a file's access list. Programs know to do without them. The numbers are
/// those of `setxattrat`, `removexattrat` and `file_setattr`, which libc does not name.
const UNSUPPORTED: [libc::c_long; 9] = [
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    463,
    466,
    469,
];

/// The `ioctl` behind `chattr`, in its two forms.
const SET_FILE_FLAGS: [libc::c_int; 2] = [0x4008_6602, 0x401c_5820];

/// Without a `network`, only those that confining writes needs.
pub(super) fn filters(abi: u8, network: Option<Network>) -> io::Result<Vec<BpfProgram>> {
    let mut rules = network.map(isolation).unwrap_or_default();
    rules.extend(SET_FILE_FLAGS.map(|request| (libc::SYS_ioctl, vec![(1, Eq, request)])));
    // C libraries have long used `utimensat` in place of these.
    #[cfg(target_arch = "x86_64")]
    rules.extend(
        [libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat].map(|call| (call, vec![])),
    );
    // Its requests pass no filter.
    let mut missing = vec![libc::SYS_io_uring_setup];
    if abi < 3 {
        rules.extend(truncation());
        // Its flags are in memory, where a filter cannot look. Callers fall back on `openat`.
        missing.push(libc::SYS_openat2);
    }
    let fail = |errno| libc::SECCOMP_RET_ERRNO | errno as u32;
    let by_number = [
        (libc::BPF_JGE, &[X32_BIT][..], fail(libc::ENOSYS)),
        (libc::BPF_JEQ, &missing, fail(libc::ENOSYS)),
        (libc::BPF_JEQ, &UNSUPPORTED, fail(libc::EOPNOTSUPP)),
    ];
    Ok(vec![
        compile(rules).map_err(io::Error::other)?,
        by_numbers(&by_number),
    ])
}

/// Makes these calls wait for a supervisor, which seccompiler has no action for.
pub(super) fn handing_over(calls: &[libc::c_long]) -> BpfProgram {
    by_numbers(&[(libc::BPF_JEQ, calls, libc::SECCOMP_RET_USER_NOTIF)])
}

fn isolation(network: Network) -> Vec<Rule> {
    let mut rules: Vec<Rule> = ALWAYS_REFUSED.map(|call| (call, vec![])).into();
    for kind in (0..16).filter(|it| *it != libc::SOCK_STREAM) {
        rules.push((libc::SYS_socket, vec![(1, TYPE, kind)]));
        // One end of a pair of datagram sockets can still send to any path.
        if kind != libc::SOCK_SEQPACKET {
            rules.push((libc::SYS_socketpair, vec![(1, TYPE, kind)]));
        }
    }
    // These would connect without `connect`.
    let fast_open = |flags| {
        vec![(
            flags,
            MaskedEq(libc::MSG_FASTOPEN as u64),
            libc::MSG_FASTOPEN,
        )]
    };
    rules.extend([
        (
            libc::SYS_socket,
            vec![(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)],
        ),
        (
            libc::SYS_socket,
            vec![(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)],
        ),
        (libc::SYS_socketpair, vec![(0, Ne, libc::AF_UNIX)]),
        (libc::SYS_sendto, fast_open(3)),
        (libc::SYS_sendmsg, fast_open(2)),
        (libc::SYS_sendmmsg, fast_open(3)),
        // Another process's limits.
        (libc::SYS_prlimit64, vec![(0, Ne, 0)]),
    ]);
    if network == Network::Closed {
        rules.push((libc::SYS_socket, vec![(1, TYPE, libc::SOCK_STREAM)]));
    }
    rules
}

/// Before its third version, Landlock lets a file be emptied without the right to write it.
fn truncation() -> Vec<Rule> {
    let mask = (libc::O_ACCMODE | libc::O_TRUNC) as u64;
    let mut rules = vec![(libc::SYS_truncate, vec![])];
    for mode in [libc::O_RDONLY, libc::O_ACCMODE] {
        let empties = |flags| vec![(flags, MaskedEq(mask), mode | libc::O_TRUNC)];
        rules.push((libc::SYS_openat, empties(2)));
        #[cfg(target_arch = "x86_64")]
        rules.push((libc::SYS_open, empties(1)));
    }
    rules
}

fn compile(rules: Vec<Rule>) -> Result<BpfProgram, BackendError> {
    let mut calls = BTreeMap::<i64, Vec<SeccompRule>>::new();
    for (call, tests) in rules {
        let alternatives = calls.entry(call).or_default();
        let tests = tests.into_iter().map(|(argument, test, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)
        });
        let tests = tests.collect::<Result<Vec<_>, _>>()?;
        if !tests.is_empty() {
            alternatives.push(SeccompRule::new(tests)?);
        }
    }
    let (refuse, architecture) = (
        SeccompAction::Errno(libc::EACCES as u32),
        std::env::consts::ARCH.try_into()?,
    );
    SeccompFilter::new(calls, SeccompAction::Allow, refuse, architecture)?.try_into()
}

/// A filter that takes each action on the calls whose number passes its test against one of its numbers.
fn by_numbers(rules: &[(u32, &[libc::c_long], u32)]) -> BpfProgram {
    let step = |code: u32, k: u32, jf: u8| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let finish = |action| step(libc::BPF_RET | libc::BPF_K, action, 0);
    let mut filter = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (test, numbers, action) in rules {
        for number in *numbers {
            filter.extend([
                step(libc::BPF_JMP | test | libc::BPF_K, *number as u32, 1),
                finish(*action),
            ]);
        }
    }
    filter.push(finish(libc::SECCOMP_RET_ALLOW));
    filter
}

/// Returns the descriptor on which a supervisor is told of the filter's calls.
pub(super) fn install_with_listener(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // Since Linux 5.19, this keeps a signal from making the process repeat a call that was made for it.
    let descriptor = install(filter, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(filter, flags))?;
    // SAFETY: with that flag, the result is a new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })
}

pub(super) fn install(filter: &[sock_filter], flags: libc::c_ulong) -> io::Result<libc::c_long> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut().cast(),
    };
    // SAFETY: both crates' `sock_filter` have the kernel's layout, and the kernel only copies it.
    check(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &raw const program,
        )
    })
}
