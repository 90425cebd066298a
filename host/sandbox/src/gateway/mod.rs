//! A confined process's one way to the network.
//!
//! A program that honours `HTTPS_PROXY` uses the `proxy`. One that does not, such as Node.js 20 or a
//! database client, looks a name up in `dns` and connects to an address that it was given there.

mod dns;
mod proxy;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::Host;
use crate::hosts::LOCALHOST;

/// Where the process believes the proxy to be. Nothing listens there for anyone else.
pub(crate) const PROXY: SocketAddr =
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 77, 0, 1)), 3128);
/// Where a resolver asks when it cannot read `/etc/resolv.conf`.
pub(crate) const DNS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 53);

/// Each takes two of this process's descriptors, which the confined one must not use up.
const MOST_CONNECTIONS: usize = 128;
const MOST_ADDRESSES: usize = 4096;

pub(crate) struct Gateway {
    pub hosts: Vec<Host>,
    /// The names for which the process was given each address.
    names: Mutex<HashMap<IpAddr, BTreeSet<String>>>,
    on_refusal: Box<dyn Fn(&str) + Send + Sync>,
    places: Arc<Semaphore>,
    runtime: Handle,
    stop: CancellationToken,
}

impl Gateway {
    pub fn new(
        hosts: Vec<Host>,
        on_refusal: impl Fn(&str) + Send + Sync + 'static,
        stop: CancellationToken,
    ) -> Self {
        Self {
            hosts,
            names: Mutex::default(),
            on_refusal: Box::new(on_refusal),
            places: Arc::new(Semaphore::new(MOST_CONNECTIONS)),
            runtime: Handle::current(),
            stop,
        }
    }

    /// Points the command's HTTP clients at `proxy`, and its resolver at TCP.
    pub fn announce(command: &mut Command, proxy: SocketAddr) {
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            command.env(name, format!("http://{proxy}"));
        }
        for name in ["ALL_PROXY", "NO_PROXY", "all_proxy", "no_proxy"] {
            command.env_remove(name);
        }
        command
            .env("NODE_USE_ENV_PROXY", "1")
            .env("RES_OPTIONS", "use-vc");
    }

    /// Serves each connection to `listener` as one to `destination`, or else to its own address.
    pub fn listen(
        self: &Arc<Self>,
        listener: std::net::TcpListener,
        destination: Option<SocketAddr>,
    ) {
        let gateway = self.clone();
        self.spawn(async move {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            loop {
                let (stream, _) = listener.accept().await?;
                if let Some(destination) = destination.or(stream.local_addr().ok()) {
                    gateway.serve(stream.into_std()?, destination);
                }
            }
        });
    }

    /// Serves a connection that the process has made to `destination`.
    pub fn serve(self: &Arc<Self>, stream: std::net::TcpStream, destination: SocketAddr) {
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            return;
        };
        let gateway = self.clone();
        self.spawn(async move {
            let _place = place;
            stream.set_nonblocking(true)?;
            stream.set_nodelay(true)?;
            let mut stream = TcpStream::from_std(stream)?;
            match destination {
                PROXY => proxy::serve(gateway, stream).await,
                DNS => dns::serve(&gateway, stream).await,
                _ => {
                    gateway.admit(destination)?;
                    let mut server = connect(destination).await?;
                    tokio::io::copy_bidirectional(&mut stream, &mut server)
                        .await
                        .map(drop)
                }
            }
        });
    }

    /// Whether the process may connect straight to an address.
    pub fn admit(&self, address: SocketAddr) -> io::Result<()> {
        let names = self
            .names
            .lock()
            .get(&address.ip())
            .cloned()
            .unwrap_or_default();
        if names
            .iter()
            .map(String::as_str)
            .chain([""])
            .any(|name| self.allows(name, address))
        {
            return Ok(());
        }
        Err(
            self.refuse(&match names.first().filter(|it| *it != LOCALHOST) {
                Some(name) => format!("{name}:{}", address.port()),
                None => address.to_string(),
            }),
        )
    }

    fn allows(&self, name: &str, address: SocketAddr) -> bool {
        self.hosts.iter().any(|host| host.allows(name, address))
    }

    /// Whether a name may be looked up, in order to reach `port` or else any port.
    fn may_look_up(&self, name: &str, port: Option<u16>) -> bool {
        let fits = |host: &Host| host.has_name(name) && port.is_none_or(|it| host.has_port(it));
        name == LOCALHOST || self.hosts.iter().any(fits)
    }

    fn remember(&self, name: &str, address: IpAddr) {
        let mut names = self.names.lock();
        if names.values().map(BTreeSet::len).sum::<usize>() >= MOST_ADDRESSES {
            names.clear();
        }
        names.entry(address).or_default().insert(name.into());
    }

    fn refuse(&self, host: &str) -> io::Error {
        (self.on_refusal)(host);
        let message = format!("the sandbox does not grant the host {host}");
        io::Error::new(io::ErrorKind::PermissionDenied, message)
    }

    /// A failure is the confined process's to notice, when its connection closes.
    fn spawn(&self, work: impl Future<Output = io::Result<()>> + Send + 'static) {
        self.runtime
            .spawn(self.stop.clone().run_until_cancelled_owned(work));
    }
}

async fn connect(addresses: impl tokio::net::ToSocketAddrs) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(addresses).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn plain_name(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}
