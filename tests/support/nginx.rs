//! A real nginx on loopback, as an operator would put in front of the host.

use std::path::{Path, PathBuf};

use crate::{Home, Process, system_program};

/// nginx logs this once its sockets are open.
const LISTENING: &str = "getrlimit(RLIMIT_NOFILE)";

/// A running nginx. It keeps all its files in a folder of its own.
pub struct Nginx {
    pub port: u16,
    pub process: Process,
    _home: Home,
}

impl Nginx {
    /// The program, or `None` after saying that `suite` is skipped.
    pub fn find(suite: &str) -> Option<PathBuf> {
        system_program("nginx", suite)
    }

    /// Starts it with the inside of an `http` block, which `http` writes for a free port.
    pub async fn start(program: &Path, http: impl Fn(u16) -> String) -> Self {
        let home = Home::new();
        let (process, origin) = Process::listen(LISTENING, |port| {
            let file = home.write("nginx.conf", config(&http(port.parse().unwrap())));
            let mut command = home.command(program);
            command.arg("-p").arg(home.path("")).arg("-c").arg(file);
            command
        })
        .await;
        Self {
            port: origin.rsplit(':').next().unwrap().parse().unwrap(),
            process,
            _home: home,
        }
    }
}

/// One process, so that no worker outlives the test or gives up root's access to these files.
fn config(http: &str) -> String {
    format!(
        "daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {{}}
http {{
access_log off;
client_body_temp_path body;
proxy_temp_path proxy;
fastcgi_temp_path fastcgi;
scgi_temp_path scgi;
uwsgi_temp_path uwsgi;
{http}
}}
"
    )
}
