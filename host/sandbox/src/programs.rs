//! What a program needs in order to run at all: the system's files, and its interpreter's.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::{env, fs};

use parking_lot::Mutex;
use tokio::process::Command;

use crate::grants::{follow, real_path};
use crate::variable;

/// Not all of `/etc`, `/etc/ssl` or `/usr/local`, where root could read keys and databases.
const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/include /usr/share \
    /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/include /usr/local/share \
    /usr/local/Cellar /opt/homebrew/Cellar /opt/homebrew/lib /home/linuxbrew/.linuxbrew/Cellar \
    /System /Library/Frameworks /Library/Developer /var/db/timezone \
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/passwd /etc/group /etc/locale.alias /etc/debian_version \
    /etc/mime.types /etc/gitconfig /usr/local/etc/gitconfig /etc/services /etc/protocols /etc/fonts \
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies \
    /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/pki/ca-trust /var/lib/ca-certificates \
    /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu";

/// Debian keeps a part of each of these under `/etc`, in a folder that starts with its name.
const CONFIGURED_IN_ETC: [&str; 3] = ["python3", "java", "perl"];

/// The parts of an installation. Not the whole, nor all of `ssl`, which may hold keys.
const INSTALLED: &str = "bin lib lib64 libexec include share/zoneinfo pyvenv.cfg \
    ssl/cert.pem ssl/cacert.pem ssl/certs ssl/openssl.cnf";

/// A program that is not on `PATH` has an installation only if its name starts so. Any project's
/// folder may have a `bin` and a `lib`.
const INTERPRETERS: [&str; 8] = [
    "python", "pypy", "node", "ruby", "perl", "php", "java", "lua",
];

const CERTIFICATE_VARIABLES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];

/// How each of these is asked where it really is.
const OWN_PATH: [(&str, [&str; 2]); 3] = [
    ("python3", ["-c", "import sys; print(sys.executable)"]),
    ("python", ["-c", "import sys; print(sys.executable)"]),
    ("node", ["-p", "process.execPath"]),
];

/// A script whose interpreter is a script, and so on.
const MOST_INTERPRETERS: usize = 8;

/// The paths to let it read. It may put a folder at the front of the command's `PATH`.
pub(crate) fn needed_by(command: &mut Command) -> Vec<PathBuf> {
    let mut paths: Vec<_> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    for entry in fs::read_dir("/etc").into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.ends_with("-release") || CONFIGURED_IN_ETC.iter().any(|it| name.starts_with(it)) {
            paths.push(entry.path());
        }
    }
    // This process's own, since the command's may be of the program's choosing.
    let certificates = CERTIFICATE_VARIABLES.iter().filter_map(env::var_os);
    paths.extend(
        certificates
            .map(PathBuf::from)
            .filter(|it| it.is_absolute()),
    );

    let name = command.as_std().get_program().to_owned();
    let mut next = find(command, &name);
    for _ in 0..MOST_INTERPRETERS {
        let Some(program) = next else { break };
        let (real, links) = follow(&program);
        let base = links.iter().chain([&real]).find_map(|it| base_python(it));
        let is_installed =
            |prefix: &&Path| real.starts_with(prefix) || prefix.join("pyvenv.cfg").is_file();
        let prefixes = links
            .iter()
            .chain([&real])
            .filter_map(|it| prefix(it))
            .filter(is_installed);
        for prefix in prefixes.chain(base.as_deref().and_then(prefix)) {
            paths.extend(installation(prefix));
        }
        next = interpreter(&real).and_then(|name| find(command, &name));
        paths.push(real);
    }
    paths
}

/// An executable file. A version manager's shim needs the user's home, so it is passed over.
fn find(command: &mut Command, name: &OsStr) -> Option<PathBuf> {
    let search_path = variable(command, "PATH").unwrap_or_default();
    let folder = command.as_std().get_current_dir().unwrap_or("/".as_ref());
    let found = which::which_in(name, Some(&search_path), folder).ok()?;
    let Some(real) = behind_shim(name, &found) else {
        return Some(found);
    };
    let folders = real.parent().map(Into::into).into_iter();
    let folders = env::join_paths(folders.chain(env::split_paths(&search_path)));
    command.env("PATH", folders.ok()?);
    Some(real)
}

fn behind_shim(name: &OsStr, found: &Path) -> Option<PathBuf> {
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, PathBuf>>> = LazyLock::new(Mutex::default);
    let (_, question) = OWN_PATH.iter().find(|(known, _)| *known == name)?;
    let folder = found.parent()?;
    let is_shim = folder.ends_with("shims") || folder.ends_with(".volta/bin");
    // It is run unconfined, so it must be the user's own, and not one that the command has named.
    if !is_shim || which::which(name).ok()? != found {
        return None;
    }
    if let Some(real) = KNOWN.lock().get(found).filter(|it| it.is_file()) {
        return Some(real.clone());
    }
    let mut asking = std::process::Command::new(found);
    let asking = asking.args(question).current_dir("/").stdin(Stdio::null());
    let answer = String::from_utf8(asking.output().ok()?.stdout).ok()?;
    let real = Some(PathBuf::from(answer.trim())).filter(|it| it.is_file())?;
    KNOWN.lock().insert(found.into(), real.clone());
    Some(real)
}

/// The folder above a program's `bin`, if that may be an installation.
fn prefix(program: &Path) -> Option<&Path> {
    let folder = program.parent().filter(|it| it.ends_with("bin"))?;
    let name = program.file_name()?.to_string_lossy();
    let search_path = env::var_os("PATH").unwrap_or_default();
    let is_known = INTERPRETERS.iter().any(|it| name.starts_with(it))
        || env::split_paths(&search_path).any(|it| real_path(&it) == folder);
    folder.parent().filter(|_| is_known)
}

/// The user's own programs are in `~/bin` and `~/.local/bin`, beside whatever else they keep there.
fn installation(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let home = env::home_dir().map(|it| real_path(&it));
    let parts = match home
        .as_ref()
        .and_then(|it| prefix.strip_prefix(it).ok()?.to_str())
    {
        Some("") => "",
        Some(".local") => "lib",
        _ => INSTALLED,
    };
    parts.split_whitespace().map(|part| prefix.join(part))
}

/// The Python of which a virtual environment's may be a copy.
fn base_python(program: &Path) -> Option<PathBuf> {
    let file = Some(prefix(program)?.join("pyvenv.cfg")).filter(|it| it.is_file())?;
    let text = fs::read_to_string(file).ok()?;
    let home = text.lines().find_map(|line| line.strip_prefix("home = "))?;
    Some(follow(&Path::new(home).join("python3")).0).filter(|it| it.is_absolute() && it.is_file())
}

/// The program that a script's `#!` line names, past any `env`.
fn interpreter(script: &Path) -> Option<OsString> {
    let mut line = String::new();
    let start = fs::File::open(script).ok()?.take(512);
    BufReader::new(start).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let is_program =
        |word: &&str| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('=');
    words.find(is_program).map(Into::into)
}
