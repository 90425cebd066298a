//! Reading and extending URLs.

use url::{Host, Url};

use crate::{Error, Result};

/// Reads an http or https URL. One that holds a user name or password is refused, because it
/// would be shown wherever the address is.
pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|_| not_http())?;
    require_http(&url)?;
    Ok(url)
}

/// Appends path segments to `base`, escaping each one and keeping the query.
pub fn join(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(super) fn require_http(url: &Url) -> Result<()> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(not_http());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid("the URL holds a user name or password")
            .hint("remove them, and give credentials in the adapter's settings"));
    }
    Ok(())
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => is_loopback_name(name),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(super) fn is_loopback_name(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn not_http() -> Error {
    Error::invalid("the URL is not an http or https address")
        .hint("write it in full, starting with the scheme")
}
