//! What each [`EgressPolicy`] allows.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::address::{is_loopback, parse_url};
use super::pool::Lane;
use crate::{Egress, EgressPolicy, Error, Result};

pub(super) const HINT: &str = "the operator can add its origin to the allowed source origins";

const RESERVED_V4: [([u8; 4], u32); 13] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

impl Egress {
    /// Judges a URL by its text, without resolving its name.
    ///
    /// Fails as `denied` if the policy forbids it, and as `invalid_request` if it is not http or
    /// https or holds a user name. [`Request::egress`](super::Request::egress) makes this check
    /// too, and then judges the addresses that the name resolves to.
    pub fn check(&self, url: &str) -> Result<()> {
        self.lane(&parse_url(url)?).map(drop)
    }

    pub(super) fn lane(&self, url: &Url) -> Result<Lane> {
        match self.policy {
            EgressPolicy::PrivateHttp => Ok(Lane::PrivateHttp),
            EgressPolicy::Allowlist if self.lists(url) => Ok(Lane::Allowlist),
            EgressPolicy::Allowlist => Err(Error::denied(
                "the source policy `allowlist` does not list this origin",
            )
            .hint(HINT)),
            EgressPolicy::PublicHttps if is_loopback(url) || self.lists(url) => Ok(Lane::Exempt),
            EgressPolicy::PublicHttps if url.scheme() == "https" && looks_public(url) => {
                Ok(Lane::Public)
            }
            EgressPolicy::PublicHttps => Err(Error::denied(
                "the source policy `public-https` allows only loopback, and https to a public host",
            )
            .hint(HINT)),
        }
    }

    fn lists(&self, url: &Url) -> bool {
        let origin = url.origin();
        self.origins
            .iter()
            .any(|listed| Url::parse(listed).is_ok_and(|it| it.origin() == origin))
    }
}

fn looks_public(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            let last_label = name.trim_end_matches('.').rsplit_once('.');
            last_label.is_some_and(|(_, last)| !matches!(last, "local" | "internal"))
        }
        Some(Host::Ipv4(address)) => is_public_v4(address),
        Some(Host::Ipv6(address)) => is_public_v6(address),
        None => false,
    }
}

pub(super) fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    RESERVED_V4.iter().all(|&(network, prefix)| {
        (address.to_bits() ^ u32::from_be_bytes(network)) >> (32 - prefix) != 0
    })
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let wraps = |high: u16, low: u16| is_public_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => wraps(high, low),
        // Teredo tunnels and documentation.
        [0x2001, 0 | 0xdb8, ..] => false,
        // Only 2000::/3 is global unicast.
        [first, ..] => first >> 13 == 1,
    }
}
