//! A plugin that misbehaves fails only its own calls, comes back, and fails `plugin check`.

use super::*;

async fn with_a_bystander(home: &Home) -> Server {
    put(home, "moody.py", script("001"));
    put(home, "calm.py", script("001"));
    home.serve(&[]).await
}

async fn is_survived(home: Home, fault: &str, told: &str, shown: &str) {
    let server = with_a_bystander(&home).await;
    let (moody, calm) = (
        says(&server, "moody_act").await,
        says(&server, "calm_act").await,
    );
    let (failed, meanwhile) =
        tokio::join!(act(&server, "moody", fault), says(&server, "calm_version"));
    assert_has(&text(failed, true), told);
    assert_eq!(meanwhile, "001");

    assert_has(last_error(&restarted(&server, "moody", 1).await), shown);
    assert_ne!(says(&server, "moody_act").await, moody);
    ends(&moody).await;
    assert_eq!(says(&server, "calm_act").await, calm);
    assert_has(&server.process.log(), &format!("moody is about to {fault}"));
}

#[tokio::test]
async fn an_exit_is_survived() {
    is_survived(Home::new(), "exit", "exit status: 3", "exit status: 3").await;
}

#[tokio::test]
async fn a_hang_is_survived() {
    let home = Home::new();
    home.settings("[adapters.moody]\ntimeout = '5s'");
    is_survived(home, "hang", "no result within", "stopped answering").await;
}

#[tokio::test]
async fn a_flood_of_lines_is_survived() {
    is_survived(Home::new(), "flood-lines", "flooded", "flooded").await;
}

#[tokio::test]
async fn a_flood_of_events_is_survived() {
    is_survived(Home::new(), "flood-events", "flood", "flooded").await;
}

#[tokio::test]
async fn an_oversized_frame_is_survived() {
    is_survived(
        Home::new(),
        "oversize",
        "limits.frame_bytes",
        "over the limit",
    )
    .await;
}

#[tokio::test]
async fn junk_between_frames_is_logged_once_and_skipped() {
    let home = Home::new();
    let server = with_a_bystander(&home).await;
    let first = text(act(&server, "moody", "junk").await, false);
    assert_eq!(text(act(&server, "moody", "junk").await, false), first);
    assert_eq!(server.process.log().matches("Welcome aboard!").count(), 1);
}

async fn fails_its_check(fault: &str, timeout: &str, check: &str, detail: &str, fix: &str) {
    let home = Home::new();
    home.write("work/moody.py", script("001"));
    home.settings(&format!("[plugins.moody]\nenv.ACT = '{fault}'"));
    let args = [
        "plugin",
        "check",
        "work/moody.py",
        "--json",
        "--timeout",
        timeout,
    ];
    let output = home.run(&args).await.exits(1);
    let report = output.json();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let first = findings.find(|it| it["verdict"] == "failed").unwrap();
    assert_eq!(first["check"], check, "{report:#}");
    assert_has(first["detail"].as_str().unwrap(), detail);
    assert_has(first["fix"].as_str().unwrap(), fix);
    assert_has(&output.stderr, &format!("moody is about to {fault}"));
}

#[tokio::test]
async fn each_fault_fails_the_check_with_its_own_cause_and_fix() {
    let (call, output) = ("moody: call moody_act", "standard output holds only frames");
    tokio::join!(
        fails_its_check(
            "exit",
            "60s",
            call,
            "exit status: 3",
            "exit only when input ends"
        ),
        // One slow tool passes, but not a plugin that then answers nothing.
        fails_its_check(
            "hang",
            "5s",
            "moody: cancel moody_act",
            "it hangs",
            "keep reading while you work"
        ),
        fails_its_check("flood-lines", "60s", call, "flooded", "log less"),
        fails_its_check(
            "flood-events",
            "60s",
            call,
            "flooded",
            "only when `stream` is true"
        ),
        fails_its_check("oversize", "60s", call, "over the limit", "return less"),
        fails_its_check("junk", "60s", output, "Welcome aboard!", "standard error"),
        fails_its_check(
            "linger",
            "60s",
            "shutdown",
            "had to be killed",
            "when standard input ends"
        ),
    );
}

#[tokio::test]
async fn a_crash_loop_is_parked_until_the_file_changes() {
    let home = Home::new();
    let server = with_a_bystander(&home).await;
    for restarts in 0..5 {
        restarted(&server, "moody", restarts).await;
        text(act(&server, "moody", "exit").await, true);
    }
    let parked = until(&server, "moody", |it| it["state"] == "parked").await;
    assert_eq!(parked["restarts"], 4);
    assert_has(last_error(&parked), "exit status: 3");
    assert_eq!(says(&server, "calm_version").await, "001");

    swap(&home, "moody.py", script("002"));
    serves(&server, "moody", "002").await;
    assert_eq!(says(&server, "moody_version").await, "002");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_process_outlives_the_host_or_its_own_plugin() {
    for ending in ["killed", "stopped", "removed", "crashed"] {
        let home = Home::new();
        let file = put(&home, "moody.py", script("001"));
        let mut server = home.serve(&[]).await;
        text(act(&server, "moody", "linger").await, false);
        let pids = text(act(&server, "moody", "spawn").await, false);
        assert!(
            pids.split(' ')
                .all(|pid| Path::new("/proc").join(pid).exists())
        );
        match ending {
            // Dropping a process sends it SIGKILL.
            "killed" => drop(server),
            "stopped" => assert!(server.process.stop().await.success()),
            "removed" => fs::remove_file(file).unwrap(),
            _ => drop(text(act(&server, "moody", "exit").await, true)),
        }
        for pid in pids.split(' ') {
            ends(pid).await;
        }
    }
}

#[tokio::test]
async fn a_library_that_crashes_on_loading_is_refused() {
    let home = Home::new();
    let file = put(&home, &echo_file(), echo_library("BAD"));
    let server = with_a_bystander(&home).await;
    let refused = status(&server, "echo").await;
    assert_eq!(refused["state"], "failed");
    assert_has(last_error(&refused), "SIGSEGV");
    assert_eq!(says(&server, "calm_version").await, "001");

    let checked = home
        .run(&["plugin", "check", file.to_str().unwrap()])
        .await
        .exits(1);
    assert_has(&checked.stdout, "FAIL  handshake");
    assert_has(&checked.stdout, "SIGSEGV");
}

#[tokio::test]
async fn an_isolated_library_s_segfault_is_survived() {
    let home = Home::new();
    let file = put(&home, &echo_file(), echo_library("001"));
    home.settings("[plugins.echo]\nisolate = true");
    let server = home.serve(&[]).await;
    assert_has(
        &text(server.tool("segfault", json!({})).await, true),
        "SIGSEGV",
    );
    assert_eq!(restarted(&server, "echo", 1).await["form"], "subprocess");
    assert_eq!(says(&server, "library_version").await, "001");

    // The check isolates a library whatever the settings say.
    let checked = Home::new()
        .run(&["plugin", "check", file.to_str().unwrap()])
        .await
        .exits(1);
    assert_has(&checked.stdout, "FAIL  echo: call segfault");
    assert_has(&checked.stdout, "SIGSEGV");
}

#[tokio::test]
async fn a_stream_without_end_fails_the_check() {
    let home = Home::new();
    home.write(
        "work/moody.py",
        script("001").replace("{\"tools\": {}}", "{\"runtime\": {}}"),
    );
    let checked = home
        .run(&["plugin", "check", "work/moody.py", "--timeout", "60s"])
        .await
        .exits(1);
    assert_has(
        &checked.stdout,
        "FAIL  moody: streaming: it flooded a call with events",
    );
}
