//! Connection pools, and the resolver that guards them.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;

use super::address::{is_loopback, is_loopback_name};
use super::egress::{HINT, is_public};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Node and uvicorn close a connection after five idle seconds. Leaving first means that no
/// request is written to one that is being closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) type Lookup =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// The grounds on which a connection is made. Each has its own pools, so a connection that one
/// policy allowed never carries a request made under another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// The operator's own address. Only this lane uses proxies: a proxy resolves names itself,
    /// out of a policy's sight.
    Configured,
    /// The operator's own address, on this machine.
    Loopback,
    PrivateHttp,
    Allowlist,
    /// Loopback or a listed origin, under `public-https`.
    Exempt,
    /// Anything else under `public-https`, which must resolve to public addresses.
    Public,
}

impl Lane {
    pub(super) fn of_configured(url: &url::Url) -> Self {
        if is_loopback(url) {
            Self::Loopback
        } else {
            Self::Configured
        }
    }
}

const LANES: usize = Lane::Public as usize + 1;

pub(super) struct Pools {
    lookup: Lookup,
    /// For each lane, plain and then TLS.
    clients: [[OnceCell<reqwest::Client>; 2]; LANES],
}

impl Pools {
    pub(super) fn new(lookup: Lookup) -> Self {
        Self {
            lookup,
            clients: Default::default(),
        }
    }

    pub(super) async fn client(&self, lane: Lane, tls: bool) -> Result<&reqwest::Client> {
        let build = || async {
            let resolver = Resolver {
                lane,
                lookup: self.lookup.clone(),
            };
            // Loading root certificates reads many files.
            let built = tokio::task::spawn_blocking(move || build(resolver, tls)).await;
            built.ok().and_then(Result::ok).ok_or_else(|| {
                Error::unavailable("the system's root certificates could not be loaded")
                    .hint("install them, or set SSL_CERT_FILE to a bundle")
            })
        };
        self.clients[lane as usize][usize::from(tls)]
            .get_or_try_init(build)
            .await
    }
}

pub(super) fn system_lookup() -> Lookup {
    Arc::new(|name| {
        async move {
            Ok(tokio::net::lookup_host((name, 0))
                .await?
                .map(|it| it.ip())
                .collect())
        }
        .boxed()
    })
}

fn build(resolver: Resolver, tls: bool) -> reqwest::Result<reqwest::Client> {
    // This fails only if the program has already chosen a provider, which serves as well.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far quicker to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let proxied = resolver.lane == Lane::Configured;
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("pontoon/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .dns_resolver(resolver);
    if !proxied {
        builder = builder.no_proxy();
    }
    if !tls {
        builder = builder.pool_idle_timeout(IDLE_TIMEOUT);
    }
    let needs_roots = tls || (proxied && http_proxy_uses_tls());
    if !needs_roots {
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

fn http_proxy_uses_tls() -> bool {
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")))
}

/// The connector uses exactly the addresses that this returns, so a name cannot change its
/// meaning between the check and the connection.
pub(super) struct Resolver {
    pub(super) lane: Lane,
    pub(super) lookup: Lookup,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (lane, lookup) = (self.lane, self.lookup.clone());
        Box::pin(async move {
            // These names are trusted for what they say, so no name server has a say in them.
            let addresses = if is_loopback_name(name.as_str()) {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            } else {
                lookup(name.as_str().to_owned()).await.map_err(|_| {
                    Error::unavailable("the server's name could not be resolved")
                        .hint("check its address")
                })?
            };
            if lane == Lane::Public && !addresses.iter().copied().all(is_public) {
                let refusal = "the source policy `public-https` refuses a name that resolves to \
                               an address that is not public";
                return Err(Error::denied(refusal).hint(HINT).into());
            }
            Ok(Box::new(
                addresses
                    .into_iter()
                    .map(|address| SocketAddr::new(address, 0)),
            ) as Addrs)
        })
    }
}
