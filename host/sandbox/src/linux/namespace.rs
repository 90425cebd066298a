//! Gives the child a network of its own, in which every IPv4 address is local. It listens there on
//! the ports that matter and passes the listeners out, so that the gateway answers on them.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, listen, socket_with};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::channel;
use crate::Host;
use crate::gateway::{DNS, PROXY};

/// A host that is granted without a port is reached on these, and on any through the proxy.
const WEB_PORTS: [u16; 2] = [80, 443];
const BACKLOG: i32 = 128;
/// The only interface in a new namespace.
const LOOPBACK_INDEX: u32 = 1;

pub(super) struct Namespace {
    /// The user and the group keep their numbers.
    maps: [(&'static CStr, String); 3],
    /// What `ip link set lo up` and `ip route add local default dev lo` send.
    requests: [Vec<u8>; 2],
    ports: BTreeSet<u16>,
}

impl Namespace {
    pub fn new(hosts: &[Host]) -> Self {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let (index, up) = (
            LOOPBACK_INDEX.to_ne_bytes(),
            (libc::IFF_UP as u32).to_ne_bytes(),
        );
        let link = [[0; 4], index, up, up].concat();
        let route = [
            &[libc::AF_INET as u8, 0, 0, 0][..],
            &[
                libc::RT_TABLE_LOCAL,
                libc::RTPROT_BOOT,
                libc::RT_SCOPE_HOST,
                libc::RTN_LOCAL,
            ],
            &[0; 4],
            &8u16.to_ne_bytes(),
            &libc::RTA_OIF.to_ne_bytes(),
            &index,
        ];
        let granted = hosts.iter().filter_map(|host| host.port);
        Self {
            maps: [
                (c"/proc/self/setgroups", "deny".into()),
                (c"/proc/self/uid_map", format!("{user} {user} 1")),
                (c"/proc/self/gid_map", format!("{group} {group} 1")),
            ],
            requests: [
                netlink_request(libc::RTM_NEWLINK, 0, &link),
                netlink_request(libc::RTM_NEWROUTE, libc::NLM_F_CREATE, &route.concat()),
            ],
            ports: granted
                .chain(WEB_PORTS)
                .chain([PROXY.port(), DNS.port()])
                .collect(),
        }
    }

    pub fn enter(&self, channel: &UnixStream) -> io::Result<()> {
        // SAFETY: these flags leave the table of descriptors alone.
        let unshare = |flags| unsafe { unshare_unsafe(flags) };
        // Root needs no user namespace, in which other users' files would be closed to it.
        if unshare(UnshareFlags::NEWNET).is_err() {
            unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET)?;
            for (path, text) in &self.maps {
                let file =
                    rustix::fs::open(*path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
                rustix::io::write(file, text.as_bytes())?;
            }
        }
        let socket = |family, kind| socket_with(family, kind, SocketFlags::CLOEXEC, None);
        let routes = socket(AddressFamily::NETLINK, SocketType::RAW)?;
        for request in &self.requests {
            rustix::io::write(&routes, request)?;
        }
        for port in &self.ports {
            let listener = socket(AddressFamily::INET, SocketType::STREAM)?;
            bind(&listener, &SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, *port))?;
            listen(&listener, BACKLOG)?;
            channel::send(channel, listener.as_fd())?;
        }
        Ok(())
    }
}

/// No reply is asked for. If a request fails, the proof cannot connect.
fn netlink_request(kind: u16, flags: libc::c_int, body: &[u8]) -> Vec<u8> {
    let length = (size_of::<libc::nlmsghdr>() + body.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | flags) as u16;
    [
        &length.to_ne_bytes()[..],
        &kind.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        body,
    ]
    .concat()
}
