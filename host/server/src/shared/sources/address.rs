//! The URL of a source on this host, and the way back from one.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use pontoon_engine::SourceRef;
use pontoon_plugin_api::Rights;
use pontoon_plugin_api::http::{join, parse_url};
use url::Url;

use crate::http::App;
use crate::http::address::ip_of;

pub(crate) fn url_of(app: &App, name: &str) -> Option<Url> {
    Some(join(&parse_url(&app.url()).ok()?, &["sources", name]))
}

/// The source on this host that `url` names. Calling it directly needs no token and no policy.
pub(crate) fn local_at(app: &App, url: &str) -> Option<SourceRef> {
    if !url.contains("/sources/") {
        return None;
    }
    let (url, own) = (parse_url(url).ok()?, parse_url(&app.url()).ok()?);
    let published = url.path().strip_prefix(own.path().trim_end_matches('/'));
    let published = published.filter(|_| url.origin() == own.origin());
    let path = published.or_else(|| is_listener(app, &url).then(|| url.path()))?;
    let path = path.strip_prefix("/sources/")?.trim_end_matches('/');
    let (name, route) = path.split_once('/').unwrap_or((path, ""));
    // These are the longer forms in which a source's URL may be given.
    if !matches!(
        route,
        "" | "mcp" | "mcp/stream" | ".well-known/agent-card.json"
    ) {
        return None;
    }
    let name = percent_decode_str(name).decode_utf8().ok()?;
    let mut sources = app.engine.configured_sources().into_iter();
    sources.find(|source| source.id == name && source.remote().is_none())
}

/// Those of the engine's default sources that the caller may use, with this host's own in place of
/// those registered by their URL.
pub(crate) fn default_sources(app: &App, rights: &Rights) -> impl Iterator<Item = SourceRef> {
    let all = app.engine.sources().into_iter().map(|source| {
        let address = source.remote().filter(|_| source.replicas().is_empty());
        match address.and_then(|it| local_at(app, &it.url)) {
            Some(local) => local.renamed(&source.id, &source.name),
            None => source,
        }
    });
    all.filter(|source| is_shown(app, rights, source))
}

/// A registered source may be another under a second name, and the caller needs both.
pub(crate) fn is_shown(app: &App, rights: &Rights, source: &SourceRef) -> bool {
    rights.reaches(&source.id) && app.engine.may_use(rights, source)
}

/// Whether `url` reaches the socket that this host listens on.
fn is_listener(app: &App, url: &Url) -> bool {
    let (Some(address), Some(host)) = (app.address(), url.host_str()) else {
        return false;
    };
    let own = address.ip();
    let reaches = |ip: IpAddr| {
        ip == own || own.is_unspecified() && ip.is_loopback() && ip.is_ipv4() == own.is_ipv4()
    };
    let is_here = match ip_of(host) {
        Some(ip) => reaches(ip),
        None => host == "localhost" && (own.is_loopback() || own.is_unspecified()),
    };
    is_here && url.scheme() == "http" && url.port_or_known_default() == Some(address.port())
}
