//! The plugins that `pontoon plugin new` wrote, unchanged.

use super::*;
use crate::scaffolds::{KINDS, cargo, check_and_use, check_and_use_both_forms};

#[tokio::test]
async fn each_script_passes_the_check_and_serves() {
    let home = unpacked("scaffolds.tar.gz").await;
    for (lang, extension, interpreter) in [("python", "py", "python3"), ("node", "mjs", "node")] {
        if program(interpreter, "released::scaffolds", "install it").is_none() {
            continue;
        }
        for kind in KINDS {
            let folder = home.path(&format!("{lang}-{kind}"));
            let file = folder.join(format!("{lang}-{kind}.{extension}"));
            check_and_use(&home, &file, &folder, kind).await;
        }
    }
}

#[tokio::test]
async fn each_rust_one_builds_on_its_own_copy_of_the_api_and_serves_in_both_forms() {
    let home = unpacked("scaffolds.tar.gz").await;
    // In the folder of today's scaffolds, Cargo would take their copy of the API for this one.
    let target = support::target("released-scaffolds");
    for kind in KINDS {
        let name = format!("rust-{kind}");
        fs::copy(repo("Cargo.lock"), home.path(&name).join("Cargo.lock")).unwrap();
        cargo("build", &home.path(&name), &target).await;
        check_and_use_both_forms(&home, &name, &target, kind).await;
    }
}
