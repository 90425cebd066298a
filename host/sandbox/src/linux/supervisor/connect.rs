//! Connects the process's socket, if its address is granted.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{connect, getsockname};

use super::Caller;
use crate::gateway::{DNS, Gateway, PROXY};

const LOOPBACK_TIMEOUT: Timespec = Timespec {
    tv_sec: 5,
    tv_nsec: 0,
};

pub(super) fn serve(caller: &Caller, args: [u64; 6], gateway: &Arc<Gateway>) -> io::Result<()> {
    let (socket, given) = (caller.descriptor(args[0])?, read_address(caller, args[1])?);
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
fn read_address(caller: &Caller, pointer: u64) -> io::Result<SocketAddr> {
    let [f0, f1, p0, p1, v4 @ ..] = caller.read::<8>(pointer)?;
    let ip: IpAddr = match i32::from(u16::from_ne_bytes([f0, f1])) {
        libc::AF_INET => Ipv4Addr::from(v4).into(),
        libc::AF_INET6 => Ipv6Addr::from(caller.read::<16>(pointer.saturating_add(8))?).into(),
        _ => return Err(Errno::ACCESS.into()),
    };
    Ok(SocketAddr::new(ip, u16::from_be_bytes([p0, p1])))
}
