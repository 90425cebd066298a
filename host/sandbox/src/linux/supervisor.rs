//! Makes a confined process's connections for it.
//!
//! The process waits in `connect` while this one copies its socket and its address, judges the copy
//! of the address, and connects the socket. The call itself never goes on, because another of the
//! process's threads could change the address after it was judged.

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{connect, getsockname};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::check;
use crate::gateway::{DNS, Gateway, PROXY};

/// A blocking `connect` holds a thread here, and the process must not use them all up.
const MOST_WAITING: usize = 256;
const LOOPBACK_TIMEOUT: Timespec = Timespec {
    tv_sec: 5,
    tv_nsec: 0,
};

/// Serves until the last process under the filter has ended.
pub(super) fn run(listener: OwnedFd, gateway: &Arc<Gateway>) {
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
        let (own, gateway) = (listener.clone(), gateway.clone());
        let serve = move || respond(&own, call.id, connect_for(&own, &call, &gateway));
        if Arc::strong_count(&listener) > MOST_WAITING
            || std::thread::Builder::new().spawn(serve).is_err()
        {
            respond(&listener, call.id, Err(Errno::AGAIN.into()));
        }
    }
}

fn connect_for(
    listener: &OwnedFd,
    call: &libc::seccomp_notif,
    gateway: &Arc<Gateway>,
) -> io::Result<()> {
    let [descriptor, pointer, ..] = call.data.args;
    let process = pidfd_open(process_of(call.pid)?, PidfdFlags::empty())?;
    let socket = pidfd_getfd(&process, descriptor as i32, PidfdGetfdFlags::empty())?;
    let given = read_address(&File::open(format!("/proc/{}/mem", call.pid))?, pointer)?;
    // While the call still waits, its process id cannot have passed to another.
    control(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut {
        call.id
    })?;
    let address = SocketAddr::new(given.ip().to_canonical(), given.port());
    if address == PROXY || address == DNS {
        gateway.serve(connect_to_self(&socket, given.is_ipv6())?, address);
        return Ok(());
    }
    gateway.admit(address)?;
    Ok(connect(&socket, &given)?)
}

/// Returns the other end. The port is open only for this moment, and to this socket.
fn connect_to_self(socket: &OwnedFd, is_ipv6: bool) -> io::Result<std::net::TcpStream> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let mut address = listener.local_addr()?;
    if is_ipv6 {
        address.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
    }
    match connect(socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => {}
        Err(error) => return Err(error.into()),
    }
    let own = SocketAddr::try_from(getsockname(socket)?)?;
    while retry_on_intr(|| {
        poll(
            &mut [PollFd::new(&listener, PollFlags::IN)],
            Some(&LOOPBACK_TIMEOUT),
        )
    })? > 0
    {
        let (stream, peer) = listener.accept()?;
        if (peer.ip(), peer.port()) == (own.ip().to_canonical(), own.port()) {
            return Ok(stream);
        }
    }
    Err(Errno::TIMEDOUT.into())
}

/// A `sockaddr_in` or a `sockaddr_in6`.
fn read_address(memory: &File, pointer: u64) -> io::Result<SocketAddr> {
    let mut start = [0; 8];
    memory.read_exact_at(&mut start, pointer)?;
    let [f0, f1, p0, p1, v4 @ ..] = start;
    let ip: IpAddr = match i32::from(u16::from_ne_bytes([f0, f1])) {
        libc::AF_INET => Ipv4Addr::from(v4).into(),
        libc::AF_INET6 => {
            let mut v6 = [0; 16];
            memory.read_exact_at(&mut v6, pointer.saturating_add(8))?;
            Ipv6Addr::from(v6).into()
        }
        _ => return Err(Errno::ACCESS.into()),
    };
    Ok(SocketAddr::new(ip, u16::from_be_bytes([p0, p1])))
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
