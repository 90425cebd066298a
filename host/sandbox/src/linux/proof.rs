//! Confines a trial process, and sees that it is refused what it should be and given the rest.
//!
//! The trial is made between `fork` and `exec`, so it needs no program. It reports by failing with
//! an error number that no system call has.

use std::ffi::CString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType, connect, socket};
use tempfile::NamedTempFile;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::{Mechanism, files};
use crate::gateway::Gateway;
use crate::grants::{Grants, real_path};
use crate::{Network, Options};

const REPORT: i32 = 10_000;
const FAILURES: [&str; 8] = [
    "a granted file could not be opened",
    "a file outside the grants was read",
    "a file outside the grants was opened for writing",
    "the mode of a file outside the grants was changed, or that of a granted one was not",
    "a UDP socket was made",
    "a Unix socket was made",
    "a port outside the grants was reached",
    "a granted port could not be reached",
];

struct Trial {
    granted_file: CString,
    other_file: CString,
    granted_port: Option<SocketAddr>,
    other_port: SocketAddr,
    is_supervised: bool,
}

pub(crate) fn prove(options: &Options) -> io::Result<Mechanism> {
    let abi = files::abi(options);
    if abi == 0 {
        return Err(io::Error::other(
            "this kernel has no Landlock, which needs Linux 5.13 or later and `landlock` in its `lsm` list",
        ));
    }
    // The supervisor comes first because it sees every refused address, and guards files' modes.
    let all = [Network::Supervisor, Network::Namespace, Network::Closed];
    let mut failure = io::Error::other("no way of confining was tried");
    for network in all
        .into_iter()
        .filter(|it| options.network.is_none_or(|only| only == *it))
    {
        let mechanism = Mechanism { abi, network };
        match attempt(mechanism) {
            Ok(()) => return Ok(mechanism),
            Err(error) => failure = error,
        }
    }
    Err(io::Error::other(format!(
        "a trial of the sandbox failed: {failure}"
    )))
}

fn attempt(mechanism: Mechanism) -> io::Result<()> {
    let (granted_file, other_file) = (NamedTempFile::new()?, NamedTempFile::new()?);
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (granted_port, other_port) = (listen()?, listen()?);
    let name = |file: &NamedTempFile| CString::new(file.path().as_os_str().as_bytes());
    let trial = Trial {
        granted_file: name(&granted_file)?,
        other_file: name(&other_file)?,
        granted_port: Some(granted_port.local_addr()?)
            .filter(|_| mechanism.network != Network::Closed),
        other_port: other_port.local_addr()?,
        is_supervised: mechanism.network == Network::Supervisor,
    };
    let grants = Grants {
        write: vec![real_path(granted_file.path())],
        ..Grants::default()
    };
    let hosts = trial
        .granted_port
        .iter()
        .flat_map(|it| it.to_string().parse());
    let stop = CancellationToken::new();
    let gateway = Gateway::new(hosts.collect(), |_| {}, stop.clone());
    let _stop = stop.drop_guard();

    let mut command = Command::new("/");
    super::confine(mechanism, &mut command, &grants, Arc::new(gateway))?;
    // SAFETY: `run` makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Err(io::Error::from_raw_os_error(trial.run()))) };
    let error = command
        .as_std_mut()
        .spawn()
        .err()
        .unwrap_or_else(|| io::Error::other("it was killed"));
    let reported = error
        .raw_os_error()
        .and_then(|it| usize::try_from(it - REPORT).ok());
    match reported.map(|index| FAILURES.get(index)) {
        None => Err(error),
        Some(Some(failure)) => Err(io::Error::other(*failure)),
        Some(None) => Ok(()),
    }
}

impl Trial {
    /// [`REPORT`], plus the index of the first of [`FAILURES`] that happened or else their number.
    fn run(&self) -> i32 {
        let open = |path: &CString, flags| rustix::fs::open(path.as_c_str(), flags, Mode::empty());
        let reach = |address| {
            socket(AddressFamily::INET, SocketType::STREAM, None)
                .and_then(|it| connect(it, address))
        };
        let chmod = |path: &CString| rustix::fs::chmod(path.as_c_str(), Mode::RWXU);
        let refused = Some(Errno::ACCESS);
        let outcomes: [bool; FAILURES.len()] = [
            open(&self.granted_file, OFlags::RDWR).is_ok(),
            open(&self.other_file, OFlags::RDONLY).err() == refused,
            open(&self.other_file, OFlags::WRONLY).err() == refused,
            !self.is_supervised
                || chmod(&self.other_file).err() == refused && chmod(&self.granted_file).is_ok(),
            socket(AddressFamily::INET, SocketType::DGRAM, None).err() == refused,
            socket(AddressFamily::UNIX, SocketType::STREAM, None).err() == refused,
            reach(&self.other_port).is_err(),
            self.granted_port
                .as_ref()
                .is_none_or(|it| reach(it).is_ok()),
        ];
        REPORT
            + outcomes
                .iter()
                .take_while(|as_expected| **as_expected)
                .count() as i32
    }
}
