//! Limits, overload, and peers that stall or vanish. Descriptors and memory are read from Linux's `/proc`.

#![cfg(target_os = "linux")]

mod limits;
mod overload;
mod soak;
mod stalls;

use std::fs;

use support::*;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

const MOODY: &str = include_str!("../../fixtures/moody.py");
/// 400 MiB for the heap and the threads' stacks. A plugin's process has the same.
const MEMORY_CAP: &str = "-d 409600";

/// A home with a wiki in `w/`.
fn tides() -> Home {
    let home = Home::new();
    home.write("w/tides.md", "# Tides\n\nHigh tide is at noon.\n");
    home
}

/// Pontoon, after `ulimit` with each of these.
fn under(home: &Home, limits: &[&str]) -> tokio::process::Command {
    let limits: String = limits
        .iter()
        .map(|limit| format!("ulimit {limit} && "))
        .collect();
    let mut command = home.command("sh");
    command
        .args(["-c", &format!("{limits} exec \"$@\""), "sh"])
        .arg(pontoon());
    // Stacks count as memory, so the threads must not grow with the machine.
    command.envs([("TOKIO_WORKER_THREADS", "2"), ("RAYON_NUM_THREADS", "2")]);
    command
}

async fn serve_under(home: &Home, limits: &[&str]) -> Server {
    Server::ready(Process::spawn(
        under(home, limits).args(["serve", "--port", "0", "--wiki", "w"]),
    ))
    .await
}

fn question() -> Value {
    json!({"data": {"query": "When is high tide?"}})
}

fn descriptors(server: &Server) -> Vec<String> {
    let entries = fs::read_dir(format!("/proc/{}/fd", server.process.id()))
        .unwrap()
        .flatten();
    entries
        .filter_map(|it| Some(fs::read_link(it.path()).ok()?.display().to_string()))
        .collect()
}

fn sockets(server: &Server) -> usize {
    descriptors(server)
        .iter()
        .filter(|it| it.starts_with("socket:"))
        .count()
}

/// Connects, and sends these bytes.
async fn send(server: &Server, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://"))
        .await
        .unwrap();
    stream.write_all(bytes.as_ref()).await.unwrap();
    stream
}

fn post(path: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}
