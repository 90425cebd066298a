//! Edits on file systems that lack something. strace makes the system calls fail as theirs do.

use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::*;

const TEAPOT: &str = "tea/wiki/entities/teapot.md";
const POT: &str = "tea/wiki/entities/pot.md";
const LINKER: &str = "tea/wiki/concepts/oolong.md";
const TAGS: &str = "user.xdg.tags";

/// Runs `pontoon wiki` with these calls failing. None without strace.
async fn failing(home: &Home, faults: &[&str], args: &[&str]) -> Option<Output> {
    let strace = program("strace", "wiki::shares", "install it (Debian: strace)")?;
    let mut command = home.command(strace);
    command.args(["-f", "-o", "trace"]);
    command.args(faults.iter().map(|fault| format!("--inject={fault}")));
    command.arg(pontoon()).arg("wiki").args(args).args(WIKI);
    let output = Output::of(&mut command).await;
    assert_has(&fs::read_to_string(home.path("trace")).unwrap(), "INJECTED");
    Some(output)
}

#[tokio::test]
async fn an_edit_and_its_undo_do_without_what_is_refused() {
    let rows: [(&[&str], bool); 8] = [
        (&["fsync,fdatasync:error=EOPNOTSUPP"], true),
        (&["fsync,fdatasync:error=EINVAL"], true),
        (&["fsync,fdatasync:error=ENOTTY"], true),
        (&["fchmod,fchown:error=EPERM"], true),
        (&["flock:error=ENOLCK"], true),
        (&["renameat2:error=EINVAL"], true),
        (&["renameat2:error=EINVAL", "linkat:error=EPERM"], true),
        (
            &["renameat2:error=EINVAL", "fsetxattr:error=EOPNOTSUPP"],
            false,
        ),
    ];
    for (faults, keeps_tags) in rows {
        // Elsewhere an ordinary rename is made by the same call.
        if faults[0].starts_with("renameat2") && !cfg!(target_arch = "x86_64") {
            continue;
        }
        let home = tea();
        for page in [TEAPOT, LINKER] {
            setxattr(home.path(page), TAGS, b"red", XattrFlags::empty()).unwrap();
        }
        let steps: [(&[&str], _, _); 2] = [
            (&["rename-node", "teapot", "pot"], POT, "[[pot]]"),
            (&["undo"], TEAPOT, "[[teapot]]"),
        ];
        for (args, moved, link) in steps {
            let Some(output) = failing(&home, faults, args).await else {
                return;
            };
            output.ok();
            assert_has(&fs::read_to_string(home.path(LINKER)).unwrap(), link);
            for page in [moved, LINKER].map(|page| home.path(page)) {
                let mode = page.metadata().unwrap().permissions().mode() & 0o777;
                let has_tags = getxattr(&page, TAGS, &mut [0; 8][..]) == Ok(3);
                assert_eq!((mode, has_tags), (0o600, keeps_tags), "{faults:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_sync_that_fails_still_stops_the_edit() {
    for fault in ["fsync:error=EIO", "fsync:error=ENOSPC"] {
        let home = tea();
        let Some(output) = failing(&home, &[fault], &["rename-node", "teapot", "pot"]).await else {
            return;
        };
        assert_has(&output.exits(1).stderr, "nothing was changed");
        assert_eq!(fs::read_to_string(home.path(LINKER)).unwrap(), OOLONG);
        assert!(home.path(TEAPOT).exists() && !home.path(POT).exists());
    }
}
