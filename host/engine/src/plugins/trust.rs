//! Refuses plugin files that others could have changed, or that cannot run here.

use std::path::Path;

use pontoon_plugin_api::{Error, Result};
use sha2::{Digest, Sha256};

/// Checks a file, and the folder of it and of whatever it links to.
pub(super) fn check_owner(file: &Path) -> Result<()> {
    let target = file
        .canonicalize()
        .map_err(|error| Error::not_found(format!("it cannot be read: {error}")))?;
    [Some(target.as_path()), target.parent(), file.parent()]
        .into_iter()
        .flatten()
        .try_for_each(check_private)
}

/// Reading a pipe or a device might never end.
pub(super) fn read_regular(file: &Path) -> Result<Vec<u8>> {
    if !file.is_file() {
        return Err(Error::invalid("it is not a regular file"));
    }
    std::fs::read(file).map_err(|error| Error::failed(format!("it cannot be read: {error}")))
}

#[cfg(unix)]
pub(super) fn check_private(path: &Path) -> Result<()> {
    use std::os::unix::fs::MetadataExt;

    use rustix::process::{getegid, geteuid};

    let shown = path.display();
    let metadata = path
        .metadata()
        .map_err(|error| Error::not_found(format!("{shown}: {error}")))?;
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    // Many systems give each user a group of their own, with the same number, and a umask of 002.
    let group_is_private = metadata.gid() == group && group == user;
    let others = if group_is_private { 0o002 } else { 0o022 };
    if metadata.mode() & others != 0 {
        // The sticky bit marks a folder that is meant to be shared, such as /tmp.
        let hint = match metadata.mode() & 0o1000 {
            0 => format!("run `chmod go-w {shown}`"),
            _ => "move the plugin to a folder of your own".into(),
        };
        return Err(Error::denied(format!("others can write to {shown}")).hint(hint));
    }
    if ![0, user].contains(&metadata.uid()) {
        return Err(Error::denied(format!("{shown} belongs to another user"))
            .hint("make it yours or root's with `chown`"));
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn check_private(_: &Path) -> Result<()> {
    Ok(())
}

pub(super) fn check_pin(content: &[u8], pin: Option<&str>) -> Result<()> {
    let Some(pin) = pin else { return Ok(()) };
    let actual = crate::hex(&Sha256::digest(content));
    if actual.eq_ignore_ascii_case(pin.trim()) {
        return Ok(());
    }
    Err(
        Error::denied(format!("its sha256 is {actual}, not the pinned one"))
            .hint("restore the file, or pin the new sum if you trust it"),
    )
}

/// Names the platform of a binary that was built for another.
pub(super) fn check_platform(content: &[u8]) -> Result<()> {
    use std::env::consts::{ARCH, OS};

    let Some((os, arch)) = platform(content) else {
        return Ok(());
    };
    let same_os = os == OS || os == "linux" && !["macos", "windows"].contains(&OS);
    // macOS runs Intel programs on Arm, so there the loader has the last word.
    if same_os && (arch.is_none_or(|arch| arch == ARCH) || OS == "macos") {
        return Ok(());
    }
    let built = arch.map_or(os.into(), |arch| format!("{os} on {arch}"));
    Err(Error::unsupported(format!(
        "it was built for {built}, and this is {OS} on {ARCH}"
    ))
    .hint("get or build it for this platform"))
}

/// Refuses a 64-bit ELF file that ends before its section table does. The loader would crash on
/// it, or worse, accept it and crash on the first call into the missing part.
pub(super) fn check_whole(content: &[u8]) -> Result<()> {
    let Some(header) = content
        .get(..64)
        .filter(|it| it.starts_with(b"\x7fELF\x02\x01"))
    else {
        return Ok(());
    };
    let field = |at: usize, bytes: usize| {
        header[at..at + bytes]
            .iter()
            .rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    let (table, entry_bytes, entries) = (field(0x28, 8), field(0x3a, 2), field(0x3c, 2));
    if table.saturating_add(entry_bytes * entries) > content.len() as u64 {
        return Err(
            Error::invalid("the file is cut short").hint("finish copying it, or copy it again")
        );
    }
    Ok(())
}

/// The system and processor that a binary's first bytes name.
pub(super) fn platform(content: &[u8]) -> Option<(&'static str, Option<&'static str>)> {
    Some(match content {
        [0x7f, b'E', b'L', b'F', ..] => (
            "linux",
            match content.get(18..20) {
                Some([0x3e, 0]) => Some("x86_64"),
                Some([0xb7, 0]) => Some("aarch64"),
                Some([0x03, 0]) => Some("x86"),
                Some([0x28, 0]) => Some("arm"),
                Some([0xf3, 0]) => Some("riscv64"),
                _ => None,
            },
        ),
        [0xcf, 0xfa, 0xed, 0xfe, 0x07, ..] => ("macos", Some("x86_64")),
        [0xcf, 0xfa, 0xed, 0xfe, 0x0c, ..] => ("macos", Some("aarch64")),
        [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] => ("macos", None),
        [b'M', b'Z', ..] => ("windows", None),
        _ => return None,
    })
}
