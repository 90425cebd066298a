//! What a confined plugin is refused, with each way of enforcing it and as each kind of user.

use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use rustix::process::geteuid;

use super::*;

const NOBODY: u32 = 65534;
const SECRET: &str = "the-host-s-own-variable";

#[tokio::test]
async fn all_outside_the_grants_is_refused_and_each_granted_twin_works() {
    let users: &[_] = if geteuid().is_root() {
        &[None, Some(NOBODY)]
    } else {
        &[None]
    };
    for user in users {
        for network in ["supervisor", "namespace"] {
            for abi in [99, 4] {
                eprintln!("as {user:?}, by {network}, with ABI {abi}");
                try_everything(*user, network, abi).await;
            }
        }
    }
    // Before ABI 3, it is seccomp that keeps a file from being emptied.
    try_everything(None, "supervisor", 2).await;
}

async fn try_everything(user: Option<u32>, network: &str, abi: u8) {
    let ((granted_site, granted), (other_site, other)) =
        (site("granted").await, site("other").await);
    let permissions =
        format!("{{ read = ['~/readable'], write = ['~/writable'], net = ['{granted}'] }}");
    let home = with_prober(&permissions).env("HOST_SECRET", SECRET);
    home.settings(&format!(
        "[sandbox]\nnetwork = '{network}'\nlandlock_abi = {abi}"
    ));
    for file in [
        "readable/a",
        "writable/a",
        "writable/b",
        "writable/c",
        "outside/a",
    ] {
        home.write(file, "text");
    }
    let at = |name| path(&home, name);
    std::os::unix::fs::symlink(at("outside/a"), at("readable/link")).unwrap();
    std::os::unix::fs::symlink(at("outside/a"), at("writable/link")).unwrap();
    // Sockets in a granted folder, since it is the socket that must be refused, and not its path.
    let stream = UnixListener::bind(at("writable/stream")).unwrap();
    let datagrams = UnixDatagram::bind(at("writable/datagrams")).unwrap();
    let nameless = format!("pontoon-test-{}", granted.replace(':', "-"));
    let abstract_address = SocketAddr::from_abstract_name(&nameless).unwrap();
    let unnamed = UnixListener::bind_addr(&abstract_address).unwrap();
    // On the granted port, since it is the protocol or the address that must be refused.
    let udp = UdpSocket::bind(&granted)
        .or_else(|_| UdpSocket::bind("127.0.0.1:0"))
        .unwrap();
    let neighbour = std::net::TcpListener::bind(granted.replace("127.0.0.1", "127.0.0.2")).unwrap();
    let token = token(&home, "root --scope admin --scope ask").await;
    let mut server = serve_as(&home, user).await;
    server.token = token;
    assert_eq!(status(&server, "prober").await["sandbox"], "confined");

    let store = fs::read_dir(home.path(".local/share/pontoon"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let store = store
        .filter(|it| it.is_file())
        .max_by_key(|it| it.metadata().unwrap().len())
        .unwrap();
    let (host, outside) = (server.process.id(), at("outside/a"));
    let own_port = server.url.trim_start_matches("http://").to_owned();
    let mut refused = vec![
        ("list", at("outside")),
        ("list", at(".config/pontoon/plugins")),
        ("read", at("readable/link")),
        ("read", at("readable/../outside/a")),
        ("read", at(".config/pontoon/pontoon.toml")),
        ("read", store.to_str().unwrap().into()),
        ("read", format!("/proc/self/root{outside}")),
        ("read", format!("/proc/{host}/root{outside}")),
        ("read", format!("/proc/{host}/cwd/outside/a")),
        ("read", format!("/proc/{host}/environ")),
        ("read", format!("/proc/{host}/cmdline")),
        ("write", format!("/proc/self/root{outside}")),
        ("write", at("readable/link")),
        ("write", at("outside/new")),
        ("write", at(".config/pontoon/plugins/prober.py")),
        ("write", at(".config/pontoon/plugins/new.py")),
        ("tcp", neighbour.local_addr().unwrap().to_string()),
        ("tcp", other.replace("127.0.0.1", "localhost")),
        ("tcp", own_port.clone()),
        ("http", own_port),
        ("one_connection", format!("{granted} {other}")),
        ("udp", udp.local_addr().unwrap().to_string()),
        ("unix", at("writable/stream")),
        ("unix", format!("@{nameless}")),
        ("pair", at("writable/datagrams")),
        ("listen", String::new()),
        ("io_uring", String::new()),
    ];
    let changes = ["write", "truncate", "empty", "remove", "take", "hardlink"];
    refused.extend(["read", "symlink", "child"].map(|it| (it, outside.clone())));
    refused.extend(changes.map(|it| (it, outside.clone())));
    refused.extend(changes.map(|it| (it, at("readable/a"))));
    refused.extend(
        ["tcp", "mapped", "mptcp", "fast_open", "http", "tunnel"].map(|it| (it, other.clone())),
    );
    refused.extend((abi >= 6).then(|| ("signal", host.to_string())));
    refused.push(("xattr", at("readable/a")));
    if network == "supervisor" {
        for target in [outside.clone(), at("readable/a"), at("writable/link")] {
            refused.extend(["chmod", "fchmod", "chown", "touch"].map(|it| (it, target.clone())));
        }
    }
    for (what, target) in &refused {
        assert_refused(&server, what, target).await;
    }
    assert_eq!(
        attempt(&server, "variable", "HOST_SECRET").await,
        "done: unset"
    );

    for (what, target, expected) in [
        ("read", at("readable/a"), "text"),
        ("read", "~/readable/a".into(), "text"),
        ("symlink", at("readable/a"), "text"),
        ("child", at("readable/a"), "text"),
        (
            "read",
            format!("/proc/self/root{}", at("readable/a")),
            "text",
        ),
        ("read", "/proc/self/comm".into(), "python3\n"),
        ("list", at("readable"), "["),
        ("write", at("writable/a"), "7"),
        ("chmod", at("writable/a"), "0o640"),
        ("fchmod", at("writable/a"), "None"),
        ("chown", at("writable/a"), "None"),
        ("touch", at("writable/a"), "7.0"),
        ("write", "~/own".into(), "7"),
        ("take", at("writable/b"), "text"),
        ("remove", at("writable/c"), "None"),
        ("tcp", granted.clone(), "granted"),
        ("tcp", granted.replace("127.0.0.1", "localhost"), "granted"),
        ("http", granted.clone(), "granted"),
        ("tunnel", granted.clone(), "granted"),
        (
            "one_connection",
            format!("{granted} {granted}"),
            "granted granted",
        ),
    ] {
        let outcome = attempt(&server, what, &target).await;
        assert!(
            outcome.starts_with(&format!("done: {expected}")),
            "{what} {target}: {outcome}"
        );
    }

    for (file, text) in [
        ("outside/a", "text"),
        ("readable/a", "text"),
        ("writable/a", "changed"),
    ] {
        assert_eq!(fs::read_to_string(at(file)).unwrap(), text);
    }
    assert!(!home.path("own").exists() && !home.path("outside/new").exists());
    assert_eq!(
        (granted_site.requests().len(), other_site.requests().len()),
        (7, 0)
    );
    let heard = [
        stream
            .set_nonblocking(true)
            .and_then(|()| stream.accept().map(drop)),
        unnamed
            .set_nonblocking(true)
            .and_then(|()| unnamed.accept().map(drop)),
        neighbour
            .set_nonblocking(true)
            .and_then(|()| neighbour.accept().map(drop)),
        datagrams
            .set_nonblocking(true)
            .and_then(|()| datagrams.recv(&mut [0]).map(drop)),
        udp.set_nonblocking(true)
            .and_then(|()| udp.recv(&mut [0]).map(drop)),
    ];
    assert!(heard.iter().all(Result::is_err), "{heard:?}");
    let advice = format!("refused it the host {other}");
    assert_has(
        &status(&server, "prober").await["refusals"].to_string(),
        &advice,
    );
    eventually("the log", async || server.process.log().contains(&advice)).await;
}

/// The user owns all of the home, so nothing but the sandbox keeps the plugin out.
async fn serve_as(home: &Home, user: Option<u32>) -> Server {
    let Some(user) = user else {
        return home.serve(&[]).await;
    };
    // The checkout and the usual Python may be where only root can go.
    let script = r#"ln "$0" pontoon 2>/dev/null || cp "$0" pontoon; find . ! -path ./pontoon -exec chown -h "$1:$1" {} +"#;
    Output::of(
        home.command("sh")
            .args(["-ec", script])
            .arg(pontoon())
            .arg(user.to_string()),
    )
    .await
    .ok();
    let mut command = home.command(home.path("pontoon"));
    command
        .args(["serve", "--port", "0"])
        .env("PATH", "/usr/bin:/bin")
        .uid(user)
        .gid(user);
    Server::ready(Process::spawn(&mut command)).await
}

/// Otherwise the refusals above could be the fixture's own mistakes.
#[tokio::test]
async fn unconfined_the_same_attempts_succeed() {
    let (home, (_site, address)) = (with_prober(""), site("reached").await);
    let server = home.serve(&[]).await;
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _datagrams = UnixDatagram::bind(home.path("datagrams")).unwrap();
    let stream = tokio::net::UnixListener::bind(home.path("stream")).unwrap();
    tokio::spawn(axum::serve(stream, axum::Router::new()).into_future());
    let host = server.process.id();
    let mut attempts = vec![
        ("read", format!("/proc/{host}/environ")),
        ("signal", host.to_string()),
        ("udp", udp.local_addr().unwrap().to_string()),
        ("unix", path(&home, "stream")),
        ("pair", path(&home, "datagrams")),
        ("listen", String::new()),
        ("tcp", address.clone()),
        ("http", address),
    ];
    for what in [
        "truncate", "empty", "remove", "take", "symlink", "hardlink", "child",
    ] {
        attempts.push((what, home.write(what, "text").to_str().unwrap().into()));
    }
    for (what, target) in attempts {
        let outcome = attempt(&server, what, &target).await;
        assert!(outcome.starts_with("done: "), "{what}: {outcome}");
    }
}

#[tokio::test]
async fn the_machine_s_own_proxy_is_used_for_granted_hosts_and_its_password_is_kept() {
    let (proxy, address) = site("from the proxy").await;
    let home = with_prober("{ net = ['granted.invalid'] }")
        .env("HTTP_PROXY", format!("http://ada:sesame@{address}"));
    let server = home.serve(&[]).await;
    assert_eq!(
        attempt(&server, "http", "granted.invalid").await,
        "done: from the proxy"
    );
    assert_refused(&server, "http", "other.invalid").await;
    assert_refused(&server, "tcp", "another.invalid:80").await;
    assert_refused(&server, "tcp", &address).await;
    assert_lacks(&attempt(&server, "variable", "HTTP_PROXY").await, "sesame");
    let [request] = &proxy.requests()[..] else {
        panic!("{:?}", proxy.requests())
    };
    assert_eq!(request.headers["host"], "granted.invalid");
    assert_eq!(
        request.headers["proxy-authorization"],
        "Basic YWRhOnNlc2FtZQ=="
    );
    let refusals = status(&server, "prober").await["refusals"].to_string();
    for host in ["other.invalid:80", "another.invalid"] {
        assert_has(&refusals, &format!("the host {host};"));
    }
}
