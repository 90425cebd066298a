//! What a writing run changes: its diff, its turn, its worktree, and who takes over from it.

use super::*;

const POEM: &str = "1\n2\n3\n4\n5\n";
/// Does what its prompt's last line says.
const OBEDIENT: &str =
    r#"cat > "$HOME/prompt-$0"; eval "$(tail -n 1 "$HOME/prompt-$0")"; echo done"#;

/// Runs Git in `work/`.
pub async fn git(home: &Home, args: &[&str]) -> String {
    let mut git = home.command("git");
    git.current_dir(home.path("work"))
        .env("GIT_CONFIG_NOSYSTEM", "1");
    git.args([
        "--no-optional-locks",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
    ]);
    Output::of(git.args(args)).await.ok().stdout
}

/// Makes `work/` a repository with a stash, and with staged, changed and new files.
pub async fn repository(home: &Home) {
    home.write("work/poem.txt", POEM);
    home.write("work/.gitignore", "*.log\n");
    for command in [
        &["init", "-q"][..],
        &["add", "."],
        &["commit", "-qm", "First"],
    ] {
        git(home, command).await;
    }
    home.write("work/poem.txt", "stashed\n");
    git(home, &["stash", "-q"]).await;
    home.write("work/staged.txt", "staged\n");
    git(home, &["add", "staged.txt"]).await;
    home.write("work/staged.txt", "staged, and changed\n");
    home.write("work/new.txt", "new\n");
}

/// The index's bytes, and every branch, stash and worktree.
pub async fn gits_own(home: &Home) -> (Vec<u8>, String) {
    let refs = git(home, &["for-each-ref"]).await + &git(home, &["worktree", "list"]).await;
    (std::fs::read(home.path("work/.git/index")).unwrap(), refs)
}

pub fn leftovers(home: &Home) -> Vec<PathBuf> {
    let entries = home
        .path(".local/share/pontoon/worktrees")
        .read_dir()
        .unwrap();
    entries.map(|it| it.unwrap().path()).collect()
}

pub async fn project() -> Home {
    let home = Home::new();
    home.settings("[agents]\naccess = 'write'");
    agent(&home, "a", "weight = 2", OBEDIENT);
    repository(&home).await;
    home
}

async fn work(home: &Home, args: &[&str]) -> Value {
    run(home, &[&["--workspace", "work"], args].concat()).await
}

async fn runs(home: &Home, command: &str, run: &Value) -> Output {
    home.run(&["runs", command, text(&run["run_id"])]).await
}

fn files(run: &Value) -> Vec<&str> {
    each(&run["changes"]["files"], "path")
}

#[tokio::test]
async fn a_run_in_place_ends_with_its_own_changes_which_can_be_taken_back() {
    let home = project().await;
    let (own, status) = (gits_own(&home).await, git(&home, &["status", "-s"]).await);
    let script = r"echo 6 >> poem.txt; rm new.txt; printf '\0\377' > logo.bin; echo x > build.log";
    let ran = work(&home, &[script]).await;
    assert_eq!(files(&ran), ["logo.bin", "new.txt", "poem.txt"]);
    assert_eq!(
        each(&ran["changes"]["files"], "change"),
        ["added", "deleted", "modified"]
    );
    assert_has(text(&ran["changes"]["diff"]), " 5\n+6\n");
    assert_eq!(gits_own(&home).await, own);

    let patch = home.write("patch", runs(&home, "diff", &ran).await.ok().stdout);
    git(&home, &["apply", "-R", patch.to_str().unwrap()]).await;
    assert_eq!(git(&home, &["status", "-s"]).await, status);
    assert_has(
        &runs(&home, "apply", &ran).await.exits(1).stderr,
        "in the workspace itself",
    );
    home.run(&["session", "delete", text(&ran["session_id"])])
        .await
        .ok();
    assert_eq!(leftovers(&home), [""; 0].map(PathBuf::from));

    assert_eq!(work(&home, &["true"]).await["changes"]["status"], "none");
    assert!(work(&home, &["--access", "read-only", "true"]).await["changes"].is_null());
}

#[tokio::test]
async fn writers_in_two_processes_take_turns_and_a_reader_does_not_wait() {
    let home = project().await;
    let held = r#"echo one > one; touch "$HOME/begun"; until [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done"#;
    let first = work_detached(&home, &[held]).await;
    eventually("the first run", async || home.path("begun").exists()).await;
    std::fs::create_dir(home.path("work/sub")).unwrap();
    let mut second = home.spawn(&["run", "--workspace", "work/sub", "echo two > two"]);
    eventually("the wait", async || {
        second.log().contains("Waiting for another run")
    })
    .await;
    work(&home, &["--access", "read-only", "true"]).await;
    assert!(!home.path("work/sub/two").exists());

    let listed = home.run(&["runs", "list", "--json"]).await.ok().json();
    assert_eq!(
        (&listed["runs"][2]["agent"], &listed["runs"][2]["status"]),
        (&json!("a"), &json!("running"))
    );
    assert_has(&runs(&home, "diff", &first).await.ok().stdout, "+one");
    home.write("go", "");
    assert_has(
        &runs(&home, "follow", &first).await.ok().stderr,
        "Changed: one (added)\n",
    );
    assert!(second.wait().await.success());
    eventually("its changes", async || {
        second.log().contains("Changed: sub/two (added)\n")
    })
    .await;
}

#[tokio::test]
async fn a_run_waits_for_one_in_a_repository_below_it_but_not_past_its_timeout() {
    let home = project().await;
    git(&home, &["init", "-q", "inner"]).await;
    let held =
        r#"touch "$HOME/begun"; until [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done"#;
    let mut first = home.spawn(&["run", "--workspace", "work/inner", held]);
    eventually("the first run", async || home.path("begun").exists()).await;
    let late = work(&home, &["--timeout", "1s", "touch late"]).await;
    assert_has(text(&late["error"]["message"]), "while another run wrote");
    assert!(!home.path("work/late").exists());
    home.write("go", "");
    assert!(first.wait().await.success());
}

pub async fn work_detached(home: &Home, args: &[&str]) -> Value {
    let args = [&["run", "--json", "--detach", "--workspace", "work"], args].concat();
    home.run(&args).await.ok().json()
}

#[tokio::test]
async fn an_agent_can_start_a_writing_run_within_its_own_turn() {
    let home = project().await;
    let nested = format!(
        "'{}' run --agent a 'echo inner > inner'",
        pontoon().display()
    );
    // The inner host is not given this one's variables.
    let script = format!("PONTOON_AGENTS__DISCOVER=false {nested}");
    assert_eq!(files(&work(&home, &[&script]).await), ["inner"]);
}

#[tokio::test]
async fn a_change_inside_an_ignored_folder_is_warned_of() {
    let home = project().await;
    home.write("work/.gitignore", "keys/\ncache/\nidle/\n");
    for file in ["keys/deep/a", "cache/a", "cache/b", "idle/a"] {
        home.write(&format!("work/{file}"), "old");
    }
    let run = work(&home, &["echo new > keys/deep/a; rm cache/a"]).await;
    let warnings = run["warnings"].to_string();
    assert_has(&warnings, "Git ignores them: cache/, keys/");
    assert_lacks(&warnings, "idle");
}

#[tokio::test]
async fn an_isolated_session_starts_from_the_present_state_and_touches_nothing() {
    let home = project().await;
    let (own, status) = (gits_own(&home).await, git(&home, &["status", "-s"]).await);
    let script = "git status -s > seen; cat staged.txt new.txt >> seen; git -c user.name=a -c user.email=a@example.org commit -qam Mine; \
                  git branch -q other; echo x > build.log";
    let first = work(&home, &["--isolate", script]).await;
    assert_eq!(files(&first), ["seen"]);
    assert_has(
        &first["warnings"].to_string(),
        "Git ignores them: build.log",
    );
    let second = work(
        &home,
        &[
            "--session",
            text(&first["session_id"]),
            "echo 6 >> poem.txt",
        ],
    )
    .await;
    assert_eq!(files(&second), ["poem.txt", "seen"]);
    assert_has(&read(&home, "prompt-a"), "[Files changed: seen (added).]");
    assert_eq!(git(&home, &["status", "-s"]).await, status);

    // Its session expires, and its work stays.
    let expired = home
        .run(&["session", "expire", "--older-than", "0s"])
        .await
        .ok();
    assert_has(&expired.stderr, "Sessions deleted: 1\nUnapplied work");
    assert_has(
        &home.run(&["runs", "list"]).await.ok().stderr,
        text(&second["run_id"]),
    );
    runs(&home, "apply", &second).await.ok();
    assert_eq!(
        read(&home, "work/seen"),
        "AM staged.txt\n?? new.txt\n?? seen\nstaged, and changed\nnew\n"
    );
    assert_eq!(read(&home, "work/poem.txt"), format!("{POEM}6\n"));
    assert_eq!(gits_own(&home).await, own);
    assert_eq!(leftovers(&home), [""; 0].map(PathBuf::from));
}

#[tokio::test]
async fn isolation_needs_git_and_outlasts_a_run_that_changed_nothing() {
    let home = project().await;
    home.write("plain/notes.txt", "");
    std::fs::create_dir(home.path("plain/.git")).unwrap();
    assert_has(
        &refusal(&home, &["--workspace", "plain", "--isolate", "true"]).await,
        "git init",
    );
    let refused = refusal(
        &home,
        &[
            "--workspace",
            "plain",
            "--detach",
            "--agent",
            "a",
            "--agent",
            "a",
            "true",
        ],
    )
    .await;
    assert_has(&refused, "git init");

    let failed = work(&home, &["--isolate", "exit 1"]).await;
    assert_eq!(leftovers(&home), [""; 0].map(PathBuf::from));
    let next = work(
        &home,
        &["--session", text(&failed["session_id"]), "echo x > x"],
    )
    .await;
    assert!(files(&next) == ["x"] && !home.path("work/x").exists());
    runs(&home, "discard", &next).await.ok();
    assert_has(
        &runs(&home, "apply", &next).await.exits(1).stderr,
        "were discarded",
    );
    assert_has(&runs(&home, "diff", &next).await.ok().stdout, "+x");
    assert_eq!(leftovers(&home), [""; 0].map(PathBuf::from));
}

#[tokio::test]
async fn several_agents_are_compared_and_finished_over_mcp() {
    let home = project().await;
    agent(&home, "b", "", OBEDIENT);
    let mcp = &mut home.mcp(&[]).await;
    let ask = json!({"prompt": "echo $0 > poem.txt; echo $0 > $0", "agent": ["a", "b"], "workspace": real(&home, "work"), "wait_seconds": 100});
    let result = mcp.tool("ask_agent", ask).await;
    for part in ["=== a", "=== b", "-5\n+a\n", "-5\n+b\n", "apply_run"] {
        assert_has(text(&result["content"][0]["text"]), part);
    }
    let [a, b] =
        [0, 1].map(|at| json!({"run_id": result["structuredContent"]["runs"][at]["run_id"]}));
    assert_eq!(read(&home, "work/poem.txt"), POEM);
    assert_has(
        text(&data(mcp, "diff_run", b.clone()).await["diff"]),
        "+++ b/b\n",
    );
    assert_eq!(data(mcp, "apply_run", a.clone()).await["status"], "applied");
    assert_has(
        complaint(&mcp.tool("apply_run", b.clone()).await),
        "since the run began: poem.txt",
    );
    assert!(read(&home, "work/poem.txt") == "a\n" && !home.path("work/b").exists());
    assert_eq!(data(mcp, "discard_run", b).await["status"], "discarded");
    assert_eq!(peek(mcp, &a).await["changes"]["status"], "applied");
}

#[tokio::test]
async fn whoever_goes_on_after_a_timeout_is_told_the_task_the_answer_and_the_changes() {
    let home = project().await;
    let stopped = work(
        &home,
        &[
            "--timeout",
            "3s",
            "Number the poem.\necho 6 >> poem.txt; echo Half $((1+1)); sleep 600",
        ],
    )
    .await;
    assert_eq!(
        (&stopped["error"]["kind"], files(&stopped)),
        (&json!("timed_out"), vec!["poem.txt"])
    );
    work(&home, &["--session", text(&stopped["session_id"]), "true"]).await;
    for part in [
        "Number the poem.",
        "Half 2",
        "did not finish",
        "poem.txt (modified)",
        " 5\n+6\n",
    ] {
        assert_has(&read(&home, "prompt-a"), part);
    }
}

#[tokio::test]
async fn a_usage_limit_is_handed_over_only_in_isolation_and_is_remembered() {
    let home = project().await;
    let limited = r#"echo >> "$HOME/tries"; echo half > half; echo "You've hit your usage limit." >&2; exit 1"#;
    agent(&home, "first", "weight = 9", limited);
    let named = work(&home, &["--isolate", "--agent", "first", "true"]).await;
    assert_eq!(
        (&named["error"]["kind"], files(&named)),
        (&json!("rate_limited"), vec!["half"])
    );
    let spared = work(&home, &["true"]).await;
    assert_eq!(spared["agent"], "a");
    assert_has(&spared["route"].to_string(), "its usage limit lasts");
    assert_eq!(read(&home, "tries"), "\n");

    std::fs::remove_dir_all(home.path(".cache/pontoon/usage-limits")).unwrap();
    let in_place = work(&home, &["true"]).await;
    assert_eq!(
        (&in_place["agent"], &in_place["status"]),
        (&json!("first"), &json!("failed"))
    );
}

#[tokio::test]
async fn a_detached_run_is_cancelled_with_its_changes_kept() {
    let home = project().await;
    let started = work_detached(
        &home,
        &[
            "--isolate",
            r#"echo x > x; echo $$ > "$HOME/pid"; sleep 600"#,
        ],
    )
    .await;
    eventually("the agent", async || read(&home, "pid").ends_with('\n')).await;
    assert_has(
        &runs(&home, "apply", &started).await.exits(1).stderr,
        "is in use",
    );
    assert_has(
        &runs(&home, "cancel", &started).await.ok().stderr,
        "is cancelled",
    );
    assert!(!is_alive(read(&home, "pid").trim().parse().unwrap()));
    runs(&home, "apply", &started).await.ok();
    assert_eq!(read(&home, "work/x"), "x\n");
}

#[tokio::test]
async fn a_killed_run_in_place_gets_its_changes_and_leaves_nothing() {
    let home = project().await;
    let mut host = home.spawn(&[
        "run",
        "--workspace",
        "work",
        r#"echo x > x; touch "$HOME/begun"; sleep 600"#,
    ]);
    eventually("the agent", async || home.path("begun").exists()).await;
    signal(&host, Signal::KILL);
    host.wait().await;
    let listed = home.run(&["runs", "list", "--json"]).await.ok().json();
    assert_eq!(
        (&listed["runs"][0]["status"], files(&listed["runs"][0])),
        (&json!("interrupted"), vec!["x"])
    );
    assert_eq!(leftovers(&home), [""; 0].map(PathBuf::from));
}

#[tokio::test]
async fn a_command_that_calls_the_tool_waits_for_the_end() {
    let home = project().await;
    let ask = json!({"prompt": "sleep 1", "wait_seconds": 0}).to_string();
    let printed = home.run(&["call", "ask_agent", &ask]).await.ok().stdout;
    assert!(
        printed.starts_with("done") && printed.contains("status: completed"),
        "{printed}"
    );
}
