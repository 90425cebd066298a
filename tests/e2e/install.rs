//! The binary that `cargo install` makes from the last commit.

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

    let mut pontoon = home.command(home.path("installed/bin/pontoon"));
    pontoon.args(["ask", QUESTION, "--wiki", ferry::wiki(), "--json"]);
    assert_answered(&Output::of(&mut pontoon).await.ok().json());
}
