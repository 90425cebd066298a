//! macOS: Seatbelt, by way of `sandbox-exec`. It is written from Apple's profiles, and has not been run.

use std::fmt::{self, Write};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::process::Command;

use crate::Options;
use crate::gateway::{Gateway, PROXY};
use crate::grants::{Grants, real_path};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const ISOLATED: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
"#;

const READ_ONLY: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
"#;

#[derive(Clone, Copy)]
pub(crate) struct Mechanism;

/// A profile's text, and the paths that it refers to. They are passed apart, so none needs quoting.
struct Profile {
    text: String,
    paths: Vec<PathBuf>,
}

pub(crate) fn is_offered(_: &Options) -> bool {
    cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).exists()
}

pub(crate) fn prove(options: &Options) -> io::Result<Mechanism> {
    if !is_offered(options) {
        return Err(io::Error::other(
            "this system has neither Landlock nor Seatbelt",
        ));
    }
    let (granted, other) = (
        tempfile::NamedTempFile::new()?,
        tempfile::NamedTempFile::new()?,
    );
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (open, closed) = (listen()?, listen()?);
    let grants = Grants {
        read: ["/bin", "/usr/lib", "/System"].map(Into::into).into(),
        write: vec![real_path(granted.path())],
        list: Vec::new(),
    };
    let trial = r#"(: >"$1") && ! (: <"$2") && ! (: >"$2") \
        && (: <>"/dev/tcp/127.0.0.1/$3") && ! (: <>"/dev/tcp/127.0.0.1/$4")"#;
    let ports = [open.local_addr()?.port(), closed.local_addr()?.port()];
    let mut command = Command::new("/bin/bash");
    command
        .args(["-c", trial, "trial"])
        .args([granted.path(), other.path()]);
    command.args(ports.map(|port| port.to_string()));
    Profile::isolated(&grants, ports[0]).wrap(&mut command);
    match command.as_std_mut().output()?.status.success() {
        true => Ok(Mechanism),
        false => Err(io::Error::other("a trial of the sandbox failed")),
    }
}

pub(crate) fn confine(
    _: Mechanism,
    command: &mut Command,
    grants: &Grants,
    gateway: Arc<Gateway>,
) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    gateway.listen(listener, Some(PROXY));
    Gateway::announce(command, address);
    Profile::isolated(grants, address.port()).wrap(command);
    Ok(())
}

pub(crate) fn confine_writes(
    _: Mechanism,
    command: &mut Command,
    grants: &Grants,
) -> io::Result<()> {
    let mut profile = Profile::new(READ_ONLY);
    profile.allow("file-write*", "subpath", &grants.write);
    profile.wrap(command);
    Ok(())
}

impl Profile {
    fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            paths: Vec::new(),
        }
    }

    fn isolated(grants: &Grants, proxy_port: u16) -> Self {
        let mut profile = Self::new(ISOLATED);
        profile.allow("file-read-data", "literal", &grants.list);
        profile.allow("file-read* file-map-executable", "subpath", &grants.read);
        profile.allow(
            "file-read* file-map-executable file-write*",
            "subpath",
            &grants.write,
        );
        let _ = writeln!(
            profile.text,
            r#"(allow network-outbound (remote tcp "localhost:{proxy_port}"))"#
        );
        profile
    }

    fn allow(&mut self, operations: &str, filter: &str, paths: &[PathBuf]) {
        for path in paths {
            let _ = writeln!(
                self.text,
                r#"(allow {operations} ({filter} (param "P{}")))"#,
                self.paths.len()
            );
            self.paths.push(path.clone());
        }
    }

    fn wrap(&self, command: &mut Command) {
        let (inner, mut outer) = (command.as_std(), Command::new(SANDBOX_EXEC));
        outer.args(["-p", &self.text]);
        for (number, path) in self.paths.iter().enumerate() {
            let mut definition = std::ffi::OsString::from(format!("-DP{number}="));
            definition.push(path);
            outer.arg(definition);
        }
        outer
            .arg("--")
            .arg(inner.get_program())
            .args(inner.get_args());
        outer.env_clear().envs(
            inner
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        if let Some(folder) = inner.get_current_dir() {
            outer.current_dir(folder);
        }
        *command = outer;
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("files and sockets by Seatbelt; hosts by a proxy")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_never_becomes_part_of_the_profile() {
        let path = r#"/notes")) (allow default"#;
        let grants = Grants {
            read: vec![path.into()],
            ..Grants::default()
        };
        let mut command = Command::new("python3");
        command.arg("notes.py");
        Profile::isolated(&grants, 4000).wrap(&mut command);
        let args: Vec<_> = command
            .as_std()
            .get_args()
            .map(|it| it.to_str().unwrap())
            .collect();
        assert!(args[1].contains(r#"(subpath (param "P0"))"#) && !args[1].contains("/notes"));
        assert_eq!(
            args[2..],
            [&format!("-DP0={path}"), "--", "python3", "notes.py"]
        );
    }
}
