//! Writes a working plugin to start from.

mod files;
mod name;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::ValueEnum;
use serde_json::json;

use self::files::Scaffold;
use self::name::Name;
use crate::{host, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write it in, which also names it
    dir: PathBuf,
    /// What it does
    #[arg(long)]
    kind: Kind,
    /// What it is written in
    #[arg(long)]
    lang: Lang,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Finds evidence for a question
    Source,
    /// Calls a language model
    Runtime,
    /// Carries out a task
    Agent,
    /// Offers functions to clients and agents
    Tools,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Lang {
    Rust,
    Python,
    Node,
}

pub fn run(Args { dir, kind, lang }: Args, json: bool) -> anyhow::Result<ExitCode> {
    let scaffold = Scaffold {
        name: Name::of(&dir, lang)?,
        kind,
        lang,
    };
    let (name, files) = (&scaffold.name.plugin, scaffold.files());
    let files: Vec<_> = files
        .iter()
        .map(|(path, content)| (dir.join(path), content))
        .collect();
    if let Some((taken, _)) = files.iter().find(|(it, _)| it.symlink_metadata().is_ok()) {
        bail!(
            "{} already exists, so nothing was written; choose another folder",
            taken.display()
        );
    }
    let mut made = Vec::new();
    for (path, content) in &files {
        let written = create(path, content, &mut made);
        if written.is_err() {
            for path in made.iter().rev() {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
            }
        }
        written.with_context(|| format!("{} cannot be written", path.display()))?;
    }
    if host::bundled_named(name).is_ok() {
        terminal::warning(format_args!(
            "once installed, it will replace the bundled plugin `{name}`"
        ));
    }
    let mut next = scaffold.commands();
    if dir != Path::new(".") {
        next.insert(0, format!("cd {}", shell_path(&dir.to_string_lossy())));
    }
    if json {
        let files: Vec<_> = files.iter().map(|(it, _)| it.to_string_lossy()).collect();
        terminal::json(&json!({"name": name, "files": files, "next": next}))?;
    } else {
        terminal::line(terminal::harmless(&format!(
            "Wrote the plugin `{name}`. Its code is {}. Next:\n\n  {}",
            files[0].0.display(),
            next.join("\n  ")
        )));
    }
    Ok(ExitCode::SUCCESS)
}

/// Makes a file and the folders above it, and lists each in `made`. The host refuses what others
/// can write, so the modes do not rely on the umask.
fn create(path: &Path, content: &[u8], made: &mut Vec<PathBuf>) -> io::Result<()> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o755);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o644);
    }
    let above: Vec<_> = path.ancestors().skip(1).collect();
    for parent in above.into_iter().rev() {
        if !parent.as_os_str().is_empty() && !parent.exists() {
            folder.create(parent)?;
            made.push(parent.into());
        }
    }
    let mut file = file.write(true).create_new(true).open(path)?;
    made.push(path.into());
    file.write_all(content)
}

/// A path as one word of a shell command, which no program takes for an option.
fn shell_path(path: &str) -> String {
    let start = if path.starts_with('-') { "./" } else { "" };
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    if path.chars().all(is_plain) {
        format!("{start}{path}")
    } else {
        format!("'{start}{}'", path.replace('\'', r"'\''"))
    }
}
