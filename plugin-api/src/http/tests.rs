use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::FutureExt;
use reqwest::dns::Resolve;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::pool::{Lane, Lookup, Resolver};
use super::*;
use crate::EgressPolicy::{Allowlist, PrivateHttp, PublicHttps};
use crate::{Egress, ErrorKind};

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}";

/// Answers every request with `reply`, and counts connections.
async fn serve(reply: impl Into<String>) -> (u16, Arc<AtomicUsize>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let connections = Arc::new(AtomicUsize::new(0));
    let (count, reply) = (connections.clone(), reply.into());
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            count.fetch_add(1, SeqCst);
            let reply = reply.clone();
            tokio::spawn(async move {
                while socket.read(&mut [0; 4096]).await.is_ok_and(|read| read > 0) {
                    let _ = socket.write_all(reply.as_bytes()).await;
                    if reply.contains("connection: close") {
                        break;
                    }
                }
            });
        }
    });
    (port, connections)
}

fn resolving_to(addresses: &[&str]) -> Lookup {
    let addresses: Vec<IpAddr> = addresses.iter().map(|it| it.parse().unwrap()).collect();
    Arc::new(move |_| std::future::ready(Ok(addresses.clone())).boxed())
}

fn client() -> Client {
    let pools = Arc::new(Pools::new(resolving_to(&["127.0.0.1"])));
    Client {
        who: "the server",
        limit: 100,
        pools,
    }
}

async fn get(reply: impl Into<String>) -> crate::Result<Response> {
    let (port, _) = serve(reply).await;
    client()
        .get(parse_url(&format!("http://127.0.0.1:{port}/?key=secret")).unwrap())
        .send()
        .await
}

fn verdict(egress: &Egress, url: &str) -> Option<ErrorKind> {
    egress.check(url).err().map(|error| error.kind)
}

#[test]
fn public_https_judges_the_text_of_a_url() {
    let egress = Egress::new(PublicHttps);
    let allowed = "https://wiki.example http://localhost:1 http://a.localhost. http://127.9.0.1 \
        http://[::1] https://172.32.0.1 https://100.128.0.1 https://[2a00::1] \
        https://[::ffff:172.32.0.1]";
    for url in allowed.split(' ') {
        assert_eq!(verdict(&egress, url), None, "{url}");
    }
    let hosts = "wiki wiki. a.local a.INTERNAL. 0.0.0.0 10.1.2.3 0xa.1 167772161 100.127.0.1 \
        169.254.0.1 172.31.0.1 192.0.0.1 192.0.2.1 192.168.0.1 198.19.0.1 198.51.100.1 \
        203.0.113.1 224.0.0.1 255.255.255.255 [::] [fd00::1] [fe80::1] [ff02::1] [2001:db8::1] \
        [::ffff:10.0.0.1] [::ffff:127.0.0.1] [64:ff9b::10.0.0.1] [2002:a00:1::]";
    for host in hosts.split(' ') {
        assert_eq!(
            verdict(&egress, &format!("https://{host}")),
            Some(ErrorKind::Denied),
            "{host}"
        );
    }
    for url in [
        "http://wiki.example",
        "http://localhost.example",
        "http://notlocalhost",
    ] {
        assert_eq!(verdict(&egress, url), Some(ErrorKind::Denied), "{url}");
    }
}

#[test]
fn a_listed_origin_matches_on_scheme_host_and_port() {
    let egress = Egress::new(Allowlist).origins(["junk", "http://Wiki.example:80/"]);
    assert_eq!(verdict(&egress, "http://wiki.example/a?b"), None);
    for url in [
        "https://wiki.example",
        "http://wiki.example:81",
        "http://127.0.0.1",
    ] {
        assert_eq!(verdict(&egress, url), Some(ErrorKind::Denied), "{url}");
    }
}

#[test]
fn no_policy_allows_other_schemes_or_userinfo() {
    for url in [
        "",
        "wiki",
        "file:///wiki",
        "http://me@localhost",
        "http://:secret@localhost",
    ] {
        assert_eq!(
            verdict(&Egress::new(PrivateHttp), url),
            Some(ErrorKind::InvalidRequest)
        );
    }
}

#[tokio::test]
async fn a_public_name_with_a_private_address_is_refused_before_connecting() {
    let (port, connections) = serve(OK).await;
    let origin = format!("https://wiki.example:{port}");
    let (client, url) = (client(), parse_url(&origin).unwrap());
    let egress = Egress::new(PublicHttps);
    let error = client
        .get(url.clone())
        .egress(&egress)
        .send()
        .await
        .err()
        .unwrap();
    assert_eq!(
        (error.kind, connections.load(SeqCst)),
        (ErrorKind::Denied, 0)
    );

    // Once listed, it is connected to, and turns out not to speak TLS.
    let error = client
        .get(url)
        .egress(&egress.origins(vec![origin]))
        .send()
        .await
        .err()
        .unwrap();
    assert_eq!(error.message, "the TLS handshake with the server failed");
    assert_eq!(connections.load(SeqCst), 1);
}

#[tokio::test]
async fn every_resolved_address_must_be_public() {
    for (addresses, allowed) in [
        (&["172.32.0.1"][..], true),
        (&["172.32.0.1", "10.0.0.1"], false),
    ] {
        let resolver = Resolver {
            lane: Lane::Public,
            lookup: resolving_to(addresses),
        };
        assert_eq!(
            resolver
                .resolve("wiki.example".parse().unwrap())
                .await
                .is_ok(),
            allowed
        );
    }
}

#[tokio::test]
async fn localhost_names_are_never_looked_up() {
    let resolver = Resolver {
        lane: Lane::Exempt,
        lookup: resolving_to(&["10.0.0.1"]),
    };
    let addresses = resolver
        .resolve("a.localhost".parse().unwrap())
        .await
        .unwrap();
    assert_eq!(
        addresses
            .map(|it| it.ip().is_loopback())
            .collect::<Vec<_>>(),
        [true, true]
    );
}

#[tokio::test]
async fn connections_are_reused_within_a_policy_only() {
    let (port, connections) = serve(OK).await;
    let origin = format!("http://127.0.0.1:{port}");
    let client = client();
    for (index, policy) in [PrivateHttp, PublicHttps, Allowlist]
        .into_iter()
        .enumerate()
    {
        let egress = Egress::new(policy).origins(vec![origin.clone()]);
        let before = connections.load(SeqCst);
        for _ in 0..10 {
            let response = client
                .get(parse_url(&origin).unwrap())
                .egress(&egress)
                .send()
                .await;
            assert_eq!(response.unwrap().text().await.unwrap(), "{}");
        }
        assert!(
            (1..10).contains(&(connections.load(SeqCst) - before)),
            "policy {index}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_an_error_and_is_not_followed() {
    let (port, connections) = serve(OK).await;
    let reply = format!(
        "HTTP/1.1 302 Found\r\nlocation: http://127.0.0.1:{port}/\r\ncontent-length: 0\r\n\r\n"
    );
    assert_eq!(get(reply).await.err().unwrap().status, Some(302));
    assert_eq!(connections.load(SeqCst), 0);
}

#[tokio::test]
async fn a_status_keeps_its_wait_and_hides_the_url_and_body() {
    let reply = "HTTP/1.1 429 Slow\r\nretry-after: 7\r\ncontent-length: 6\r\n\r\nsecret";
    let error = get(reply).await.err().unwrap();
    assert_eq!(
        (error.kind, error.retry_after_ms),
        (ErrorKind::RateLimited, Some(7000))
    );
    assert_eq!(error.to_string(), "the server answered HTTP 429");
}

#[test]
fn retry_after_reads_seconds_and_dates() {
    let wait = |value| response::retry_after(value, UNIX_EPOCH + Duration::from_secs(60));
    assert_eq!(wait("1.5"), Some(Duration::from_millis(1500)));
    assert_eq!(
        wait("Thu, 01 Jan 1970 00:01:30 GMT"),
        Some(Duration::from_secs(30))
    );
    assert_eq!(wait("Thu, 01 Jan 1970 00:00:30 GMT"), Some(Duration::ZERO));
    assert_eq!([wait("-1"), wait("inf"), wait("soon")], [None; 3]);
}

#[tokio::test]
async fn the_limit_covers_announced_unannounced_and_streamed_bodies() {
    let announced = get("HTTP/1.1 200 OK\r\ncontent-length: 101\r\n\r\n")
        .await
        .unwrap();
    let long = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndata: {}",
        "x".repeat(95)
    );
    let errors = [
        announced.text().await.unwrap_err(),
        get(&long).await.unwrap().text().await.unwrap_err(),
        get(&long)
            .await
            .unwrap()
            .events()
            .next_data()
            .await
            .unwrap_err(),
    ];
    for error in errors {
        assert_eq!(
            error.message,
            "the reply from the server is over the limit of 100 bytes"
        );
    }
}

#[tokio::test]
async fn events_skip_comments_and_join_lines() {
    let reply = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: Text/Event-Stream; a=b\r\n\r\n\
        : ping\n\nid: 0\ndata:\n\nevent: e\r\ndata: a\r\ndata: b\r\n\r\n";
    let response = get(reply).await.unwrap();
    assert!(response.is_event_stream());
    let mut events = response.events();
    assert_eq!(events.next_data().await.unwrap().as_deref(), Some("a\nb"));
    assert_eq!(events.next_data().await.unwrap(), None);
}

#[test]
fn a_bad_header_is_refused_without_showing_it() {
    for (name, value) in [("x-key", "secret\nmore"), ("x-key: secret", "")] {
        assert!(
            !Headers::new()
                .set(name, value)
                .unwrap_err()
                .to_string()
                .contains("secret")
        );
    }
}
