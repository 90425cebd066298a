//! What every process that the host or a plugin starts has in common.

use std::ffi::OsStr;
use std::sync::Arc;

use tokio::process::Command;

/// What a plugin's process inherits. Everything else, the host's tokens included, must be granted.
pub const INHERITED: [&str; 26] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "SYSTEMROOT",
    "USERPROFILE",
    "TEMP",
    "TMP",
    "PATHEXT",
];

/// A command whose environment holds only what any program needs, such as `PATH` and `HOME`.
pub fn clean_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let inherited = INHERITED
        .iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(inherited);
    // Python would otherwise buffer its frames, guess their encoding and litter the folder.
    command.envs([
        ("PYTHONUNBUFFERED", "1"),
        ("PYTHONUTF8", "1"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ]);
    command
}

/// The sandbox in which a plugin's processes must run.
#[async_trait::async_trait]
pub trait Confiner: Send + Sync {
    /// Takes a command that lacks only its standard streams. Keep the guard while its process runs.
    async fn confine(self: Arc<Self>, command: Command) -> crate::Result<(Command, Box<dyn Send>)>;

    /// Takes what the process has logged, which may show that it was refused a path.
    fn observe(&self, line: &str);
}

/// As [`Confiner::confine`], where there may be no sandbox.
pub async fn confine(
    confiner: Option<Arc<dyn Confiner>>,
    command: Command,
) -> crate::Result<(Command, Box<dyn Send>)> {
    match confiner {
        Some(confiner) => confiner.confine(command).await,
        None => Ok((command, Box::new(()))),
    }
}

/// Says why a command could not be started, and what would put that right.
pub fn cannot_start(command: &Command, error: &std::io::Error) -> crate::Error {
    let program = std::path::Path::new(command.as_std().get_program());
    let name = program.file_name().unwrap_or_default().display();
    let failure = crate::Error::unavailable(format!("`{name}` cannot be started: {error}"));
    let folder = command.as_std().get_current_dir().unwrap_or(".".as_ref());
    let is_path = program.components().count() > 1;
    match error.kind() {
        std::io::ErrorKind::NotFound if !folder.is_dir() => {
            failure.hint("the folder in which it is to run does not exist")
        }
        std::io::ErrorKind::NotFound if is_path && folder.join(program).is_file() => {
            failure.hint("the interpreter that it names is missing, or its first line ends in CRLF")
        }
        std::io::ErrorKind::NotFound if is_path => failure
            .hint("no file has that path; a relative one starts from the folder in which it runs"),
        std::io::ErrorKind::NotFound => failure.hint("install it, or put it on PATH"),
        _ => failure,
    }
}

/// The line of a program's standard error that best explains its failure.
pub fn last_words(stderr: &[String]) -> Option<&str> {
    let lines = || {
        stderr
            .iter()
            .rev()
            .map(|it| it.trim())
            .filter(|it| !it.is_empty())
    };
    // Node ends a trace with its own version, so the line that names an error is preferred.
    lines()
        .find(|it| it.contains("Error"))
        .or_else(|| lines().next())
}
