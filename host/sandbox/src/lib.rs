//! Confines a child process to some paths and hosts, without containers or privileges.
//!
//! A [`Policy`] says what the process may reach. `grants` turns its paths into rules, and `programs`
//! adds what any program needs in order to run. The system enforces them: `linux` with Landlock and
//! seccomp, `seatbelt` on macOS. The process's only way to the network is the `gateway`.
//!
//! A [`Sandbox`] exists only once a trial process has been refused what it should be.

mod gateway;
mod grants;
mod home;
mod hosts;
#[cfg(target_os = "linux")]
mod linux;
mod programs;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(
    target_os = "linux",
    allow(dead_code, reason = "only its profile is tested here")
)]
mod seatbelt;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::gateway::Gateway;
use self::grants::Grants;
pub use self::grants::real_path;
pub use self::hosts::Host;
#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;

/// All that a confined process may reach. Paths are absolute, and cover what is beneath them.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// The program's own files. It may read them, and a link among them leads to no grant.
    pub code: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// One that is missing grants nothing; see [`Policy::make_missing`].
    pub write: Vec<PathBuf>,
    /// Where it could write before. A link there leads to no grant either.
    pub once_written: Vec<PathBuf>,
    /// Left out of any grant that holds them.
    pub hidden: Vec<PathBuf>,
    pub net: Vec<Host>,
    /// Its private home, which `write` must cover.
    pub home: PathBuf,
    /// Its `TMPDIR`, which it may write.
    pub temp: PathBuf,
}

/// Which of this machine's means to use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// By default, the first that works.
    pub network: Option<Network>,
    /// Uses no more than this version of Landlock offers.
    pub landlock_abi: Option<u8>,
}

/// How a process is kept off the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    /// Its calls to `connect` are handed to this process, which makes them if they are granted.
    Supervisor,
    /// It has a network of its own, in which this process answers.
    Namespace,
    /// It can make no socket, so no host can be granted.
    Closed,
}

/// A way of confining processes that has been seen to work on this machine.
#[derive(Clone, Copy)]
pub struct Sandbox(system::Mechanism);

/// Keep it while the process runs. Dropping it ends the connections that the process has relayed.
pub struct Confinement {
    _gateway: DropGuard,
}

impl Options {
    /// Whether the system claims to have a sandbox. It starts no process, and proves nothing.
    pub fn is_offered(&self) -> bool {
        system::is_offered(self)
    }
}

impl Sandbox {
    /// Starts a trial process, once for each set of options. It blocks, and needs a Tokio runtime.
    pub fn prove(options: Options) -> io::Result<Self> {
        static PROVEN: LazyLock<Mutex<HashMap<Options, Sandbox>>> = LazyLock::new(Mutex::default);
        let mut proven = PROVEN.lock();
        if let Some(sandbox) = proven.get(&options) {
            return Ok(*sandbox);
        }
        let sandbox = Self(system::prove(&options)?);
        Ok(*proven.entry(options).or_insert(sandbox))
    }

    /// Confines what `command` will start. `on_refusal` gets each host that the process is refused.
    ///
    /// Give the command its program, arguments, folder and whole environment before this, and its
    /// standard streams after. It blocks.
    pub fn confine(
        &self,
        command: &mut Command,
        policy: &Policy,
        on_refusal: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Confinement> {
        let needed = programs::needed_by(command);
        let grants = Grants::of(policy, &needed)?;
        home::prepare(policy, command)?;
        command.env("TMPDIR", &policy.temp);
        let stop = CancellationToken::new();
        let gateway = Gateway::new(policy.net.clone(), on_refusal, stop.clone());
        let _gateway = stop.drop_guard();
        system::confine(self.0, command, &grants, Arc::new(gateway))?;
        Ok(Confinement { _gateway })
    }

    /// Lets what `command` will start write only `write`, less `hidden`, and terminals. Its reads and
    /// its network stay as they are. Prepare the command as for [`Sandbox::confine`].
    pub fn confine_writes(
        &self,
        command: &mut Command,
        write: &[PathBuf],
        hidden: &[PathBuf],
    ) -> io::Result<()> {
        system::confine_writes(self.0, command, &Grants::for_writes(write, hidden)?)
    }
}

impl fmt::Display for Sandbox {
    /// What is enforced, and by what.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// For `Command`s made here, whose environment is all explicit.
fn variable(command: &Command, name: &str) -> Option<std::ffi::OsString> {
    let mut variables = command.as_std().get_envs();
    variables.find(|(key, _)| *key == name)?.1.map(Into::into)
}
