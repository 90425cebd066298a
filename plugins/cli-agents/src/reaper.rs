//! Ends a run's processes if Pontoon itself is killed, those that left its process group included.

use std::io;
use std::process::Stdio;
use std::time::{SystemTime, UNIX_EPOCH};

use sysinfo::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

/// It waits for the end of a pipe that only Pontoon holds. Then it kills the processes that it was
/// last told of, unless that is so long ago that their ids may be others' now, and on Linux all that
/// have the run's mark. A process may fork meanwhile, so it looks again.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
told=0
while read -r time ids; do told=$time known=$ids; done
[ $(($(date +%s) - told)) -le 5 ] && kill -s KILL $known
for _ in 1 2 3 4 5 6 7 8; do
  marked=$(grep -lsz "^$1=.*$2" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$marked" ] || break
  kill -s KILL $marked
done
"#;

/// Dropping it ends only the reaper itself.
pub(crate) struct Reaper(Child);

impl Reaper {
    pub fn start(variable: &str, mark: &str) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "pontoon-reaper", variable, mark]);
        let mut path = std::ffi::OsString::from("/usr/bin:/bin:");
        path.extend(std::env::var_os("PATH"));
        command.env_clear().env("PATH", path);
        command.current_dir("/").kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        #[cfg(unix)]
        command.process_group(0);
        command.spawn().map(Self)
    }

    pub async fn tell(&mut self, processes: &[Pid]) {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let ids = String::from_iter(processes.iter().map(|id| format!(" {id}")));
        if let Some(input) = &mut self.0.stdin {
            let _ = input
                .write_all(format!("{}{ids}\n", now.as_secs()).as_bytes())
                .await;
        }
    }
}
