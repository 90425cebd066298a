//! From nothing to a first answer: the ways to install, `init`, completions and the clients' settings.

use std::fs;
use std::path::Path;

use support::*;
use tokio::process::Command;

use crate::ferry::{self, QUESTION, assert_answered};

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn a_binary_installed_from_git_is_complete() {
    let home = Home::new();
    // Cargo keeps the user's environment, for its toolchain and registry.
    let install = Command::new(env!("CARGO"))
        .args([
            "install",
            "--locked",
            "--git",
            &format!("file://{}", repo("").display()),
        ])
        .args(["pontoon", "--root", "installed"])
        .current_dir(home.path(""))
        .env_remove("CARGO_TARGET_DIR")
        .kill_on_drop(true)
        .status();
    assert!(install.await.unwrap().success());

    does_the_main_job(&home, &home.path("installed/bin/pontoon")).await;
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn each_crate_builds_from_its_package() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["package", "--workspace", "--allow-dirty"])
        .current_dir(repo(""));
    assert!(cargo.kill_on_drop(true).status().await.unwrap().success());
}

/// Far from the checkout, with a library plugin and a confined script.
async fn does_the_main_job(home: &Home, binary: &Path) {
    home.plugin(&library("glossary"));
    let run = async |args: &[&str]| {
        Output::of(home.command(binary).args(args).arg("--json"))
            .await
            .ok()
            .json()
    };
    assert_answered(&run(&["ask", QUESTION, "--wiki", ferry::wiki()]).await);
    assert_eq!(
        run(&["ask", "What is a sheave?"]).await["citations"][0]["connectionId"],
        "glossary"
    );

    // It reports whether it can read a file that it has not asked for.
    let secret = home.write("secret", "text");
    let prober = format!(
        "# pontoon-permissions: {{}}\n{}",
        include_str!("../fixtures/prober.py")
    );
    home.plugin(&home.write("prober.py", prober));
    let mut serve = home.command(binary);
    let server = Server::ready(Process::spawn(serve.args(["serve", "--port", "0"]))).await;
    assert_has(
        &server.get("/plugins").await.text,
        r#""sandbox":"confined""#,
    );
    let tried = server
        .tool("attempt", json!({"what": "read", "target": secret}))
        .await;
    assert_has(&tried.to_string(), "Permission denied");
}

#[tokio::test]
async fn the_archive_holds_a_working_binary_and_its_completions() {
    let home = Home::new();
    let mut release = home.command(repo("scripts/release"));
    // A debug binary takes long to compress.
    release
        .arg("dist")
        .env("PONTOON_BIN", pontoon())
        .env("GZIP", "-1");
    let archive = Output::of(&mut release).await.ok().stdout;
    is_complete(&home, Path::new(archive.trim())).await;
}

#[tokio::test]
#[ignore = "slow; run `tests/run --full`"]
async fn the_archive_that_its_script_builds_is_complete() {
    let (home, mut release) = (Home::new(), Command::new(repo("scripts/release")));
    release.arg(home.path("dist")).env_remove("PONTOON_BIN");
    let built = release.kill_on_drop(true).output().await.unwrap();
    assert!(built.status.success(), "{built:?}");
    is_complete(
        &home,
        Path::new(str::from_utf8(&built.stdout).unwrap().trim()),
    )
    .await;
}

async fn is_complete(home: &Home, archive: &Path) {
    assert!(archive.with_added_extension("sha256").is_file());
    Output::of(
        home.command("tar")
            .args(["--strip-components=1", "-xzf"])
            .arg(archive),
    )
    .await
    .ok();
    does_the_main_job(home, &home.path("pontoon")).await;
    let mut install = home.command(home.path("pontoon"));
    let installed = Output::of(install.args(["plugin", "install", "plugins/embeddings"])).await;
    assert!(installed.ok().stdout.contains("embeddings"));

    let complete = r#"source completions/pontoon.bash; COMP_WORDS=(pontoon wiki dr); COMP_CWORD=2; _pontoon pontoon dr wiki; echo "${COMPREPLY[@]}""#;
    assert_eq!(
        Output::of(home.command("bash").args(["-c", complete]))
            .await
            .ok()
            .stdout,
        "dream\n"
    );
}

#[tokio::test]
async fn init_writes_what_it_finds_and_no_secret() {
    let model = Model::saying("At noon [1](#citation-1).").await;
    let home = Home::new().env("OPENAI_API_KEY", Model::KEY);
    let folder = "my \"tide\" notes.d";
    home.write(
        &format!("{folder}/index.md"),
        "# Tides\n\nHigh tide is at noon.\n",
    );
    let init = async |url: &str, args: &[&str]| {
        let mut command = home.command(pontoon());
        command.envs([("OPENAI_BASE_URL", url), ("OPENAI_MODEL_NAME", "mock")]);
        Output::of(
            command
                .arg("init")
                .args(args)
                .current_dir(home.path(folder)),
        )
        .await
    };
    init(&model.url, &[]).await.ok();
    let file = home.path(".config/pontoon/pontoon.toml");
    let written = fs::read_to_string(&file).unwrap();
    assert_lacks(&written, Model::KEY);
    let result = home
        .run(&["ask", "When is high tide?", "--json"])
        .await
        .ok()
        .json();
    assert_eq!(
        (&result["answer"], &result["citations"][0]["connectionId"]),
        (&json!("At noon [1](#citation-1)."), &json!(folder))
    );

    assert_has(
        &init(&model.url, &[]).await.exits(2).stderr,
        "was left as it is",
    );
    assert_lacks(
        &init(&model.url.replace("//", "//me:hunter2@"), &["--print"])
            .await
            .ok()
            .stdout,
        "hunter2",
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), written);
}

#[tokio::test]
async fn each_example_in_a_new_settings_file_is_valid() {
    let home = Home::new();
    home.run(&["init", "--config", "new/own.toml"]).await.ok();
    let is_setting = |line: &&str| {
        line.starts_with('[')
            || line
                .split_once(" = ")
                .is_some_and(|(key, _)| !key.contains(' '))
    };
    let written = fs::read_to_string(home.path("new/own.toml")).unwrap();
    let lines: Vec<_> = written
        .lines()
        .map(|line| line.trim_start_matches("# "))
        .filter(is_setting)
        .collect();
    home.settings(&lines.join("\n"));
    let listed = home.run(&["config"]).await.ok().stdout;
    for key in [
        "adapters.notes.settings.path",
        "adapters.ollama.settings.model",
        "adapters.web.settings.provider",
    ] {
        assert_has(&listed, key);
    }
}

#[tokio::test]
async fn each_clients_example_starts_a_server() {
    let home = Home::new();
    home.write("notes/tides.md", "# Tides\n\nHigh tide is at noon.\n");
    let examples: Vec<_> = fs::read_dir(repo("examples/clients"))
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    assert_eq!(examples.len(), 4);
    for example in examples {
        let text = fs::read_to_string(&example).unwrap();
        let file: Value =
            serde_json::from_str(&text).unwrap_or_else(|_| toml::from_str(&text).unwrap());
        let server = &file.get("mcpServers").unwrap_or(&file["mcp_servers"])["notes"];
        assert!(server["command"].as_str().unwrap().ends_with("pontoon"));
        let args: Vec<_> = server["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap())
            .collect();
        let mut mcp = Mcp::connect(home.spawn(&args)).await;
        assert_has(
            &mcp.tool("read_page", json!({"name": "tides"}))
                .await
                .to_string(),
            "at noon",
        );
    }
}

#[test]
fn a_binary_that_is_older_than_a_source_is_noticed() {
    let home = Home::new();
    let (source, binary) = (home.write("my src/a.rs", ""), home.write("program", ""));
    let listed = source.display().to_string().replace(' ', "\\ ");
    home.write("program.d", format!("{}: {listed}\n", binary.display()));
    assert_eq!(support::newer_source(&binary), None);
    let file = std::fs::File::options().write(true).open(&binary).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(
        support::newer_source(&binary),
        Some(source.display().to_string())
    );
}
