//! A real PostgreSQL server on loopback, with a cluster of its own in a temporary folder.

use std::net::SocketAddr;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::process::Command;

use crate::{Home, Output, PATIENCE, Process, eventually, own_address, program, system_program};

const READY: &str = "ready to accept connections";
/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

pub struct Postgres {
    pub address: SocketAddr,
    programs: PathBuf,
    server: Option<Process>,
    pooler: Option<(Process, SocketAddr)>,
    home: Home,
}

impl Postgres {
    /// It has characters that a URL must encode.
    pub const PASSWORD: &str = "dummy@pass/word";
    pub const PASSWORD_IN_URL: &str = "dummy%40pass%2Fword";

    /// Starts one, or returns `None` after saying that `suite` is skipped.
    pub async fn start(suite: &str) -> Option<Self> {
        let mut postgres = Self {
            address: own_address(),
            programs: programs(suite)?,
            server: None,
            pooler: None,
            home: Home::new(),
        };
        hand_over(&postgres.home.path(""));
        postgres.write("password", Self::PASSWORD);
        // Not SCRAM, which costs a debug build dearly for each connection. The TLS test uses it.
        let mut initdb = postgres.command("initdb");
        initdb.args(["-D", "data", "-U", "pontoon", "--pwfile", "password"]);
        initdb.args(["-A", "password", "-E", "UTF8", "--no-locale", "--no-sync"]);
        Output::of(&mut initdb).await.ok();
        postgres.restart(&[]).await;
        Some(postgres)
    }

    /// Puts a real PgBouncer before it, or returns `None` after saying that `suite` is skipped.
    /// Its pool is small and is used in turn, so that a client seldom gets one connection twice.
    pub async fn pooled(mut self, suite: &str, mode: &str) -> Option<Self> {
        let pgbouncer = system_program("pgbouncer", suite)?;
        let (own, behind) = (own_address(), self.address);
        self.write("users", format!("\"pontoon\" \"{}\"\n", Self::PASSWORD));
        let settings = format!(
            "[databases]\npostgres = host={} port={}\n[pgbouncer]\nlisten_addr = {}\nlisten_port = {}\n\
             unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = {mode}\n\
             default_pool_size = {}\nmin_pool_size = 3\nserver_round_robin = 1\n",
            behind.ip(),
            behind.port(),
            own.ip(),
            own.port(),
            if mode == "session" { 40 } else { 3 },
        );
        let file = self.write("pgbouncer.ini", settings);
        let pooler = Process::spawn(self.command(pgbouncer).arg(file));
        eventually("PgBouncer to start", async || {
            pooler.log().contains("process up")
        })
        .await;
        self.pooler = Some((pooler, own));
        Some(self)
    }

    /// The value for `store.url`.
    pub fn url(&self) -> String {
        let address = self.pooler.as_ref().map_or(self.address, |it| it.1);
        let password = Self::PASSWORD_IN_URL;
        format!("postgres://pontoon:{password}@{address}/postgres")
    }

    /// Writes a file that only the server can read.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.write(name, content);
        hand_over(&path);
        path
    }

    /// Runs a statement, and returns its rows as lines.
    pub async fn sql(&self, statement: &str) -> String {
        let mut psql = self.command("psql");
        psql.args(["-XAtq", "-c", statement, &self.url()]);
        Output::of(&mut psql).await.ok().stdout.trim().to_owned()
    }

    /// Ends all its processes with SIGKILL.
    pub async fn kill(&mut self) {
        self.signal(Signal::KILL);
        if let Some(mut server) = self.server.take() {
            server.wait().await;
        }
    }

    /// Leaves its connections open but silent, as when its machine is cut off.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// Kills it if it runs, and starts it at the same address, with more `NAME=VALUE` settings.
    pub async fn restart(&mut self, settings: &[&str]) {
        self.kill().await;
        let (ip, port) = (self.address.ip(), self.address.port());
        let mut command = self.command("postgres");
        command.args([
            "-D",
            "data",
            "-k",
            "",
            "-h",
            &ip.to_string(),
            "-p",
            &port.to_string(),
        ]);
        // What a killed process has written survives without a flush, and mapped files go with the folder.
        let usual = [
            "fsync=off",
            "shared_buffers=8MB",
            "dynamic_shared_memory_type=mmap",
        ];
        for setting in usual.iter().chain(settings) {
            command.args(["-c", setting]);
        }
        let server = self.server.insert(Process::spawn(&mut command));
        eventually("PostgreSQL to start", async || {
            // The processes of the one before may take a moment to go.
            if server.log().contains("pre-existing shared memory") {
                server.wait().await;
                *server = Process::spawn(&mut command);
            }
            server.log().contains(READY)
        })
        .await;
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.home.command(self.programs.join(program));
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Each of its children has a process group of its own, so they are found by their parent.
    fn signal(&self, signal: Signal) {
        let Some(parent) = self.server.as_ref().map(Process::id) else {
            return;
        };
        // Stopped first, so that it starts no more.
        send(parent, Signal::STOP);
        let mut system = System::new().unwrap();
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
        for (id, process) in system.processes() {
            if process.parent().is_some_and(|it| it.as_u32() == parent) {
                send(id.as_u32(), signal);
            }
        }
        send(parent, signal);
    }
}

impl Drop for Postgres {
    /// SIGQUIT, since after SIGKILL its shared memory would stay until the machine restarts.
    fn drop(&mut self) {
        let Some(server) = &self.server else { return };
        self.thaw();
        send(server.id(), Signal::QUIT);
        let (asked, lock) = (Instant::now(), self.home.path("data/postmaster.pid"));
        while lock.exists() && asked.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn send(process: u32, signal: Signal) {
    // It may have ended by itself.
    let _ = kill_process(Pid::from_raw(process.cast_signed()).unwrap(), signal);
}

fn hand_over(path: &Path) {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

fn programs(suite: &str) -> Option<PathBuf> {
    // Debian keeps each version's programs off the PATH.
    let versions = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten();
    let folders = versions.flatten().map(|version| version.path().join("bin"));
    folders
        .filter(|it| it.join("initdb").is_file())
        .max()
        .or_else(|| {
            let initdb = program("initdb", suite, "install PostgreSQL (Debian: postgresql)")?;
            Some(initdb.canonicalize().ok()?.parent()?.to_owned())
        })
}
