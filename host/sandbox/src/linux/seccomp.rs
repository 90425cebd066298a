//! Refuses the system calls that reach past Landlock.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use seccompiler::SeccompCmpOp::{self, MaskedEq, Ne};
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
/// serve a port, or make calls that no filter sees.
const ALWAYS_REFUSED: [libc::c_long; 21] = [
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
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];

/// seccompiler does not refuse x86-64's second table of calls, in which each has this bit as well.
const X32_BIT: u32 = 0x4000_0000;
const REFUSE_X32: [sock_filter; 4] = by_number(
    libc::BPF_JGE,
    X32_BIT,
    libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
);
/// It has no action for this either.
const NOTIFY_OF_CONNECT: [sock_filter; 4] = by_number(
    libc::BPF_JEQ,
    libc::SYS_connect as u32,
    libc::SECCOMP_RET_USER_NOTIF,
);

/// Without a `network`, only those that confining writes needs.
pub(super) fn filters(abi: u8, network: Option<Network>) -> io::Result<Vec<BpfProgram>> {
    let mut rules = network.map(isolation).unwrap_or_default();
    let mut filters = Vec::new();
    if abi < 3 {
        rules.extend(truncation());
        // Its flags are in memory, where a filter cannot look. Callers fall back on `openat`.
        filters.push(compile(vec![(libc::SYS_openat2, vec![])], libc::ENOSYS));
    }
    if !rules.is_empty() {
        filters.extend([compile(rules, libc::EACCES), Ok(REFUSE_X32.into())]);
    }
    filters
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(io::Error::other)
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

fn compile(rules: Vec<Rule>, errno: libc::c_int) -> Result<BpfProgram, BackendError> {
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
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into()?,
    );
    SeccompFilter::new(calls, SeccompAction::Allow, refuse, architecture)?.try_into()
}

/// A filter that takes `action` on the calls whose number passes a test.
const fn by_number(test: u32, number: u32, action: u32) -> [sock_filter; 4] {
    const fn step(code: u32, k: u32, jf: u8) -> sock_filter {
        sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        }
    }
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | test | libc::BPF_K, number, 1),
        step(libc::BPF_RET | libc::BPF_K, action, 0),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ]
}

/// From now on `connect` waits for whoever holds the returned descriptor.
pub(super) fn hand_over_connects() -> io::Result<OwnedFd> {
    let descriptor = install(&NOTIFY_OF_CONNECT, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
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
