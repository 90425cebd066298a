//! Host names, origins and URLs, in the forms in which they are compared and shown. Pure.

use std::net::IpAddr;

use pontoon_plugin_api::{Error, Result};
use url::Url;

/// The address that a host's name spells out, with or without IPv6's brackets.
pub(crate) fn ip_of(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[')
        .and_then(|it| it.strip_suffix(']'))
        .unwrap_or(host)
        .parse()
        .ok()
}

/// Whether a host's name can only mean this machine.
pub fn is_loopback(host: &str) -> bool {
    match ip_of(host) {
        Some(ip) => ip.to_canonical().is_loopback(),
        None => {
            let last = host.trim_end_matches('.').rsplit('.').next();
            last.is_some_and(|label| label.eq_ignore_ascii_case("localhost"))
        }
    }
}

/// `host` of `host[:port]`.
pub(crate) fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

/// An origin as an operator wrote it, in the form in which browsers send it.
pub fn origin_of(text: &str) -> Result<String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| url.has_host() && !text.contains('*'));
    let Some(url) = url else {
        return Err(Error::invalid(format!("`{text}` is not an origin"))
            .hint("write it like https://chat.example.org, without wildcards"));
    };
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    Ok(format!(
        "{}://{}{port}",
        url.scheme(),
        url.host_str().unwrap_or_default()
    ))
}

/// A URL without the parts that can hold a secret. Empty if it is no URL.
pub(crate) fn bare_url(url: &str) -> String {
    let Ok(url) = Url::parse(url) else {
        return String::new();
    };
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for host in [
            "localhost",
            "App.LOCALHOST.",
            "127.9.0.1",
            "[::1]",
            "::1",
            "::ffff:127.0.0.1",
        ] {
            assert!(is_loopback(host), "{host}");
        }
        for host in [
            "",
            "0.0.0.0",
            "localhost.example",
            "127.0.0.1.example",
            "mylocalhost",
            "[::]",
        ] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn ports_and_secrets_are_cut() {
        assert_eq!(
            ["a:80", "[::1]:80", "[::1]"].map(without_port),
            ["a", "[::1]", "[::1]"]
        );
        assert_eq!(
            bare_url("https://me:pw@a.example/x?key=1#y"),
            "https://a.example/x"
        );
    }

    #[test]
    fn origins_take_the_form_that_browsers_send() {
        assert_eq!(
            origin_of(" HTTPS://Chat.example:443/app").unwrap(),
            "https://chat.example"
        );
        assert_eq!(origin_of("tauri://app").unwrap(), "tauri://app");
        for text in ["*", "https://*.example", "null", "chat.example:80"] {
            assert!(origin_of(text).is_err(), "{text}");
        }
    }
}
