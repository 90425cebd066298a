//! An HTTP proxy that reaches the granted hosts alone, through this machine's own proxy if it has one.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};

use http_body_util::{Either, Empty};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::mpsc;

use super::{Gateway, connect, plain_name};
use crate::hosts::LOCALHOST;

type Reply = Response<Either<Incoming, String>>;
/// The client's end of a `CONNECT`, and the server's.
type Tunnel = (OnUpgrade, Box<dyn Stream>);

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(super) async fn serve(gateway: Arc<Gateway>, stream: TcpStream) -> io::Result<()> {
    let (tunnels, mut opened) = mpsc::channel::<Tunnel>(1);
    let service = hyper::service::service_fn(move |request| {
        let (gateway, tunnels) = (gateway.clone(), tunnels.clone());
        async move {
            let reply = forward(&gateway, request, &tunnels).await;
            Ok::<_, Infallible>(reply.unwrap_or_else(failure))
        }
    });
    let serving = hyper::server::conn::http1::Builder::new()
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(stream), service);
    serving.with_upgrades().await.map_err(io::Error::other)?;
    if let Ok((client, mut server)) = opened.try_recv() {
        let mut client = TokioIo::new(client.await.map_err(io::Error::other)?);
        tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    }
    Ok(())
}

/// Each request is judged alone, since one connection may carry requests for several hosts.
async fn forward(
    gateway: &Gateway,
    mut request: Request<Incoming>,
    tunnels: &mpsc::Sender<Tunnel>,
) -> io::Result<Reply> {
    let (uri, is_tunnel) = (request.uri().clone(), request.method() == Method::CONNECT);
    let host = uri
        .host()
        .filter(|_| is_tunnel || uri.scheme_str() == Some("http"));
    let host = host.ok_or_else(|| io::Error::other("this proxy takes CONNECT and http:// URLs"))?;
    let port = uri.port_u16().unwrap_or(if is_tunnel { 443 } else { 80 });
    let name = plain_name(host.trim_matches(['[', ']']));
    let upstream = upstream_proxy(&name, &format!("{host}:{port}"), is_tunnel);
    let server = match &upstream {
        Some(proxy) => dial_proxy(gateway, &name, port, proxy).await?,
        None => dial(gateway, &name, port).await?,
    };
    let headers = request.headers_mut();
    headers.remove("proxy-connection");
    headers.remove(PROXY_AUTHORIZATION);
    if let Some(credentials) = upstream.as_ref().and_then(Intercept::basic_auth) {
        headers.insert(PROXY_AUTHORIZATION, credentials.clone());
    }
    if !is_tunnel {
        if upstream.is_none() {
            *request.uri_mut() = uri
                .path_and_query()
                .cloned()
                .map(Uri::from)
                .unwrap_or_default();
        }
        return Ok(send(gateway, server, request).await?.map(Either::Left));
    }
    let client = hyper::upgrade::on(&mut request);
    let server: Box<dyn Stream> = match upstream {
        None => Box::new(server),
        Some(_) => {
            let target = format!("{host}:{port}").parse().map_err(io::Error::other)?;
            request.headers_mut().insert(HOST, target);
            let reply = send(gateway, server, request.map(|_| Empty::<Bytes>::new())).await?;
            if !reply.status().is_success() {
                return Ok(reply.map(Either::Left));
            }
            Box::new(TokioIo::new(
                hyper::upgrade::on(reply).await.map_err(io::Error::other)?,
            ))
        }
    };
    let _ = tunnels.try_send((client, server));
    Ok(Response::new(Either::Right(String::new())))
}

async fn dial(gateway: &Gateway, name: &str, port: u16) -> io::Result<TcpStream> {
    let mut addresses = match name.parse::<IpAddr>() {
        Ok(ip) => vec![SocketAddr::new(ip, port)],
        Err(_) if gateway.may_look_up(name, Some(port)) => {
            lookup_host((name, port)).await?.collect()
        }
        Err(_) => Vec::new(),
    };
    addresses.retain(|address| gateway.allows(name, *address));
    match addresses.as_slice() {
        [] => Err(refuse(gateway, name, port)),
        addresses => connect(addresses).await,
    }
}

/// Behind a proxy, names may not resolve here at all, so the name alone is judged.
async fn dial_proxy(
    gateway: &Gateway,
    name: &str,
    port: u16,
    proxy: &Intercept,
) -> io::Result<TcpStream> {
    let is_granted = match url::Host::parse(name) {
        Ok(url::Host::Domain(_)) => gateway.may_look_up(name, Some(port)),
        _ => name
            .parse()
            .is_ok_and(|ip| gateway.allows("", SocketAddr::new(ip, port))),
    };
    match (proxy.uri().scheme_str(), proxy.uri().host()) {
        _ if !is_granted => Err(refuse(gateway, name, port)),
        (Some("http"), Some(host)) => {
            connect((
                host.trim_matches(['[', ']']),
                proxy.uri().port_u16().unwrap_or(80),
            ))
            .await
        }
        _ => Err(io::Error::other(
            "the sandbox can use only a proxy whose address starts with http://",
        )),
    }
}

fn refuse(gateway: &Gateway, name: &str, port: u16) -> io::Error {
    gateway.refuse(&match name.parse() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) => format!("{name}:{port}"),
    })
}

fn upstream_proxy(name: &str, authority: &str, is_tunnel: bool) -> Option<Intercept> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    if name == LOCALHOST || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        return None;
    }
    let scheme = if is_tunnel { "https" } else { "http" };
    PROXIES.intercept(&format!("{scheme}://{authority}").parse().ok()?)
}

async fn send<B>(
    gateway: &Gateway,
    server: TcpStream,
    request: Request<B>,
) -> io::Result<Response<Incoming>>
where
    B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + Unpin + 'static,
{
    let mut builder = hyper::client::conn::http1::Builder::new();
    let handshake = builder
        .preserve_header_case(true)
        .handshake(TokioIo::new(server));
    let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
    gateway.spawn(async { connection.with_upgrades().await.map_err(io::Error::other) });
    sender.send_request(request).await.map_err(io::Error::other)
}

fn failure(error: io::Error) -> Reply {
    let mut reply = Response::new(Either::Right(format!("{error}\n")));
    *reply.status_mut() = match error.kind() {
        io::ErrorKind::PermissionDenied => StatusCode::FORBIDDEN,
        _ => StatusCode::BAD_GATEWAY,
    };
    reply
}
