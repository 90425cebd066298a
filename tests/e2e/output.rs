//! Standard output that cannot be written.

use std::process::Stdio;

use support::*;

use crate::ferry::{self, QUESTION};

async fn run_into(home: &Home, args: &[&str], output: impl Into<Stdio>) -> (Option<i32>, String) {
    let mut command = home.command(pontoon());
    command.args(args).stdout(output).stderr(Stdio::piped());
    let child = command.stdin(Stdio::null()).spawn().unwrap();
    let ended = within("the command", child.wait_with_output())
        .await
        .unwrap();
    (
        ended.status.code(),
        String::from_utf8(ended.stderr).unwrap(),
    )
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn on_a_full_disk_every_command_fails_and_says_so_once() {
    let (home, wiki) = (Home::new(), ferry::wiki());
    for args in [
        &["ask", QUESTION, "--wiki", wiki][..],
        &["ask", QUESTION, "--wiki", wiki, "--json"],
        &["wiki", "export", "--wiki", wiki],
        &["wiki", "search", "fog", "--wiki", wiki],
        &["call"],
        &["config"],
        &["doctor"],
        &["init", "--print"],
        &["completions", "bash"],
        &["plugin", "list"],
        &["session", "list", "--json"],
        &["token", "add", "ada"],
        &["--help"],
        &["--version"],
        &["as", "agentbridge", "--help"],
        &["as", "llm-wiki-ops", "--version"],
        &["as", "llm-wiki-mcp", "--info", "--wiki", wiki],
    ] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let (code, told) = run_into(&home, args, full).await;
        assert_eq!(code, Some(1), "{args:?}: {told}");
        assert_eq!(told.matches("standard output cannot be written").count(), 1);
    }
}

#[tokio::test]
async fn a_reader_may_leave_early_but_a_token_that_nobody_saw_is_not_made() {
    let home = Home::new();
    // A child that another test has just forked could still hold a pipe's reading end.
    let left = || {
        let (writer, _reader) = std::os::unix::net::UnixStream::pair().unwrap();
        writer.shutdown(std::net::Shutdown::Write).unwrap();
        std::os::fd::OwnedFd::from(writer)
    };
    assert_eq!(
        run_into(&home, &["config"], left()).await,
        (Some(0), String::new())
    );
    let (code, told) = run_into(&home, &["token", "add", "ada"], left()).await;
    assert_eq!(code, Some(1));
    assert_has(&told, "was not made");
    home.serve(&[]).await.get("/sources").await.ok();
    home.run(&["token", "add", "ada"]).await.ok();
}
