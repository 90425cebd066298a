//! A granted host, and which names and addresses it covers.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

pub(crate) const LOCALHOST: &str = "localhost";

/// `example.com`, `*.example.com`, an address or `*`, each with or without a port; or a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    pattern: Pattern,
    pub(crate) port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Pattern {
    /// Every public address.
    Any,
    /// With its leading dot.
    Suffix(String),
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Whether this grants all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_port = self.port.is_none_or(|port| other.port == Some(port));
        has_port
            && match (&self.pattern, &other.pattern) {
                (Pattern::Suffix(suffix), Pattern::Name(name) | Pattern::Suffix(name)) => {
                    name.ends_with(suffix)
                }
                (ours, theirs) => ours == theirs,
            }
    }

    /// Whether `name` may be looked up. A lookup reaches the name's own server, so it is a message.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        match &self.pattern {
            Pattern::Any => true,
            Pattern::Suffix(suffix) => name.ends_with(suffix),
            Pattern::Name(own) => own == name,
            Pattern::Address(_) => false,
        }
    }

    pub(crate) fn has_port(&self, port: u16) -> bool {
        self.port.is_none_or(|own| own == port)
    }

    /// Whether `address` may be reached, given the name that led to it. Whoever owns a name can
    /// point it anywhere, so only an address or `localhost` grants this machine.
    pub(crate) fn allows(&self, name: &str, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        self.has_port(address.port())
            && match &self.pattern {
                Pattern::Address(own) => *own == ip,
                Pattern::Name(own) if own == LOCALHOST => {
                    ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST
                }
                Pattern::Any => !is_local(ip) && !is_private(ip),
                _ => !is_local(ip) && self.has_name(name),
            }
    }
}

/// This machine, or its link, where cloud machines have the service that hands out their keys.
fn is_local(ip: IpAddr) -> bool {
    ip.is_loopback()
        || ip.is_multicast()
        || match ip {
            IpAddr::V4(ip) => ip.is_link_local() || ip.octets()[0] == 0,
            IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.is_unspecified(),
        }
}

fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_private() || matches!(ip.octets(), [100, 64..128, ..]),
        IpAddr::V6(ip) => ip.is_unique_local(),
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = match text.contains("://") {
            true => url::Url::parse(text).ok().and_then(|url| {
                Some(Self {
                    pattern: Pattern::parse(url.host_str()?)?,
                    port: url.port_or_known_default(),
                })
            }),
            false => Self::parse(text),
        };
        // The text is left out, since a URL may hold a password.
        parsed.ok_or_else(|| {
            "it is not a host; write `example.com`, `*.example.com` or `127.0.0.1:8080`".into()
        })
    }
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        if let Ok(ip) = text.parse::<IpAddr>() {
            let pattern = Pattern::Address(ip.to_canonical());
            return Some(Self {
                pattern,
                port: None,
            });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok().filter(|it| *it > 0)?)),
            None => (text, None),
        };
        let pattern = Pattern::parse(host)?;
        Some(Self { pattern, port })
    }
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::Any);
        }
        let suffix = text.strip_prefix("*.");
        match (url::Host::parse(suffix.unwrap_or(text)).ok()?, suffix) {
            (url::Host::Domain(name), _) => {
                let name = name.trim_end_matches('.');
                let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
                (!name.is_empty() && name.chars().all(is_plain)).then(|| match suffix {
                    Some(_) => Self::Suffix(format!(".{name}")),
                    None => Self::Name(name.into()),
                })
            }
            (url::Host::Ipv4(ip), None) => Some(Self::Address(ip.into())),
            (url::Host::Ipv6(ip), None) => Some(Self::Address(ip.to_canonical())),
            (_, Some(_)) => None,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Pattern::Any => f.write_str("*"),
            Pattern::Suffix(suffix) => write!(f, "*{suffix}"),
            Pattern::Name(name) => f.write_str(name),
            Pattern::Address(IpAddr::V6(ip)) => write!(f, "[{ip}]"),
            Pattern::Address(ip) => ip.fmt(f),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_grant_reaches_what_it_names_and_no_more() {
        for (grant, name, address, is_allowed) in [
            ("Example.COM.", "example.com", "192.0.2.1:443", true),
            ("example.com", "a.example.com", "192.0.2.1:443", false),
            ("example.com", "", "192.0.2.1:443", false),
            ("example.com:443", "example.com", "192.0.2.1:80", false),
            (
                "https://u:p@example.com/a",
                "example.com",
                "192.0.2.1:443",
                true,
            ),
            (
                "https://example.com/a",
                "example.com",
                "192.0.2.1:80",
                false,
            ),
            (
                "bücher.example",
                "xn--bcher-kva.example",
                "192.0.2.1:80",
                true,
            ),
            ("*.example.com", "a.b.example.com", "192.0.2.1:80", true),
            ("*.example.com", "badexample.com", "192.0.2.1:80", false),
            ("wiki.example", "wiki.example", "10.0.0.1:80", true),
            ("example.com", "example.com", "127.0.0.2:80", false),
            ("example.com", "example.com", "[::ffff:127.0.0.1]:80", false),
            ("example.com", "example.com", "0.0.0.0:80", false),
            ("example.com", "example.com", "169.254.0.1:80", false),
            ("*", "", "192.0.2.1:22", true),
            ("*", "localhost", "127.0.0.1:80", false),
            ("*", "a.example", "192.168.0.1:80", false),
            ("localhost:8080", "", "[::1]:8080", true),
            ("127.0.0.1:8080", "localhost", "127.0.0.1:8080", true),
            ("127.0.0.1:8080", "", "127.0.0.2:8080", false),
            ("127.0.0.1:8080", "", "127.0.0.1:8081", false),
            ("::1", "", "[::1]:1", true),
            ("[::1]:2", "", "[::1]:1", false),
        ] {
            let host: Host = grant.parse().unwrap();
            let allowed = host.allows(name, address.parse().unwrap());
            assert_eq!(allowed, is_allowed, "{grant} for {name} at {address}");
        }
        for text in [
            "",
            "a b",
            "a/b",
            "a:0",
            "a:99999",
            "a*.com",
            "*.1.2.3.4",
            "a,b",
            ":80",
        ] {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_host_is_read_back_as_it_is_shown(text in r"(\*\.)?[a-cü0-2.:\[\]*]{0,8}(:80)?") {
            if let Ok(host) = text.parse::<Host>() {
                prop_assert_eq!(host.to_string().parse(), Ok(host.clone()));
                prop_assert!(host.covers(&host));
            }
        }
    }
}
