//! Keeps a file that crashes or exhausts its reader from doing the same to the program.
//!
//! A thread cannot be stopped, and a failed allocation or a stack overflow ends its whole process.
//! So each file is read by a new copy of the program, under limits that the system enforces.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::{Document, MIB, Unread};

/// The first argument of a copy that is to read a file. The extension follows it.
const ARGUMENT: &str = "--pontoon-read-document";
const MAX_SECONDS: u64 = 60;
const MAX_MEMORY: u64 = 1 << 30;
/// Room for the parsers' recursion.
const STACK: usize = 64 * MIB;

const TOO_SLOW: &str = "it takes more than 60 s to read; split it or export it as text";
const TOO_LARGE: &str = "it takes more than 1 GiB of memory to read; split it or export it as text";
const CRASHED: &str = "it is damaged in a way that stopped its reader; save it again";

static IS_ISOLATED: AtomicBool = AtomicBool::new(false);

type Outcome = Result<Document, String>;

/// Has [`read`](crate::read) give each file a process of its own, with 60 s of processor time and
/// 1 GiB of memory. Call it first in `main`: in such a process, it does the reading and exits.
///
/// Without it, files are read on threads, and nothing but the readers' own budgets limits memory.
pub fn isolate() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != ARGUMENT) {
        return IS_ISOLATED.store(true, Ordering::Relaxed);
    }
    let extension = arguments.next().unwrap_or_default();
    let served = serve(&extension.to_string_lossy());
    std::process::exit(served.is_err().into())
}

pub(crate) fn convert_apart(extension: &str, bytes: &[u8]) -> Result<Document, Unread> {
    let outcome = match IS_ISOLATED.load(Ordering::Relaxed) {
        true => in_process(extension, bytes),
        false => on_thread(extension, bytes.to_vec(), Duration::from_secs(MAX_SECONDS)),
    };
    let outcome = outcome.map_err(|error| Unread {
        why: format!("its reader could not be run ({error}); try again"),
        is_lasting: false,
    });
    Ok(outcome??)
}

/// The thread contains panics, and is left behind if it stalls.
fn on_thread(extension: &str, bytes: Vec<u8>, timeout: Duration) -> io::Result<Outcome> {
    let (extension, (sender, receiver)) = (extension.to_owned(), mpsc::channel());
    thread::Builder::new()
        .name("document".into())
        .stack_size(STACK)
        .spawn(move || drop(sender.send(crate::convert(&extension, &bytes))))?;
    Ok(match receiver.recv_timeout(timeout) {
        Ok(outcome) => outcome,
        Err(RecvTimeoutError::Timeout) => Err(TOO_SLOW.into()),
        Err(RecvTimeoutError::Disconnected) => Err(CRASHED.into()),
    })
}

fn in_process(extension: &str, bytes: &[u8]) -> io::Result<Outcome> {
    let mut child = Command::new(this_program()?)
        .args([ARGUMENT, extension])
        .env_clear()
        // A program that uses mimalloc would otherwise start with all of its limit reserved.
        .env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // It reads all of this before it writes. If it ends sooner, its status says why.
    let sent = child.stdin.take().map(|mut input| input.write_all(bytes));
    let output = child.wait_with_output()?;
    if let Some(why) = limit_passed(output.status) {
        return Ok(Err(why.into()));
    }
    if !output.status.success() {
        return Err(io::Error::other(output.status.to_string()));
    }
    sent.transpose()?;
    postcard::from_bytes(&output.stdout).map_err(io::Error::other)
}

fn this_program() -> io::Result<PathBuf> {
    // Unlike its path, this still leads to the running version after an upgrade.
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe()
}

fn serve(extension: &str) -> io::Result<()> {
    set_limits()?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    // The limit is on processor time, so that a busy machine does not condemn a file.
    let outcome = on_thread(extension, bytes, Duration::MAX)?;
    let mut output = io::stdout();
    output.write_all(&postcard::to_stdvec(&outcome).map_err(io::Error::other)?)?;
    output.flush()
}

#[cfg(unix)]
fn set_limits() -> io::Result<()> {
    use rustix::process::{Resource, getrlimit, setrlimit};

    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    for (resource, most) in [
        (Resource::Cpu, MAX_SECONDS),
        (Resource::Core, 0),
        // macOS accepts this limit, and does not apply it to mapped memory.
        (Resource::Data, MAX_MEMORY),
    ] {
        let mut limit = getrlimit(resource);
        limit.current = Some(limit.current.map_or(most, |lower| lower.min(most)));
        setrlimit(resource, limit)?;
    }
    Ok(())
}

#[cfg(unix)]
fn limit_passed(status: ExitStatus) -> Option<&'static str> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::Signal;

    match Signal::from_named_raw(status.signal()?)? {
        Signal::XCPU => Some(TOO_SLOW),
        // Rust aborts when an allocation fails or the stack overflows.
        Signal::ABORT => Some(TOO_LARGE),
        Signal::SEGV | Signal::BUS => Some(CRASHED),
        _ => None,
    }
}

#[cfg(not(unix))]
fn set_limits() -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn limit_passed(_: ExitStatus) -> Option<&'static str> {
    None
}
