//! `server.public_url`: the address of a reverse proxy, which may add a path.

use pontoon_plugin_api::{Error, Result};
use url::Url;

/// What the host's own paths start with. Under such a prefix, nobody could tell whether the proxy
/// had taken it off.
const TAKEN: [&str; 18] = [
    ".well-known",
    "a2a",
    "console",
    "extendedAgentCard",
    "health",
    "healthz",
    "mcp",
    "message:send",
    "message:stream",
    "metrics",
    "openapi.json",
    "plugins",
    "readyz",
    "settings",
    "settings.json",
    "sources",
    "tasks",
    "v1",
];

pub(crate) struct PublicUrl {
    /// In the form in which browsers send it.
    pub origin: String,
    /// Empty, or a path with no slash at the end.
    pub prefix: String,
}

impl PublicUrl {
    /// No error repeats the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
                && !url.path().trim_end_matches('/').contains("//")
        };
        let url = Url::parse(text.trim())
            .ok()
            .filter(is_plain)
            .ok_or_else(|| {
                Error::invalid("it is not a plain http or https address").hint(
                    "write it like https://kb.example.org/pontoon, with no user, query or fragment",
                )
            })?;
        let prefix = url.path().trim_end_matches('/');
        if let Some(first) = prefix.split('/').nth(1).filter(|it| TAKEN.contains(it)) {
            return Err(
                Error::invalid(format!("the host has a route /{first} of its own"))
                    .hint("start the path with another word, such as /pontoon"),
            );
        }
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            prefix: prefix.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_an_origin_and_a_prefix_and_no_more() {
        let url = PublicUrl::parse("HTTPS://KB.example:443/team/kb/").unwrap();
        assert_eq!([url.origin, url.prefix], ["https://kb.example", "/team/kb"]);
        assert_eq!(PublicUrl::parse("http://kb.example").unwrap().prefix, "");
        for text in [
            "kb.example",
            "ftp://a",
            "https://me:pw@a",
            "https://a/?b",
            "https://a//b",
            "https://a/mcp/b",
        ] {
            assert!(PublicUrl::parse(text).is_err(), "{text}");
        }
    }
}
