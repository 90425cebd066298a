//! Checks a candidate's files, and gets them ready to run.

use std::fs;
use std::path::{Path, PathBuf};

use pontoon_plugin_api::{Error, Result, ScratchDir};

use super::candidate::Shape;
use super::sdk::Sdk;
use super::{Candidate, trust};

pub(super) struct Vetted {
    /// The file to run.
    pub file: PathBuf,
    pub sdks: Vec<Sdk>,
    /// The folder of a binary's copy, which can go once that has started.
    _copy: Option<ScratchDir>,
}

/// A binary is run from a private copy, because overwriting a loaded library crashes its process
/// and a running program cannot be overwritten.
pub(super) fn vet(candidate: &Candidate, pin: Option<&str>, cache_dir: &Path) -> Result<Vetted> {
    let (files, path) = (candidate.files(), &candidate.path);
    if candidate.shape == Shape::Folder {
        candidate.manifest()?;
        path.parent().map_or(Ok(()), trust::check_private)?;
    }
    let mut content = Vec::new();
    for file in &files {
        trust::check_owner(file)?;
        content.append(&mut trust::read_regular(file)?);
    }
    trust::check_pin(&content, pin)?;
    trust::check_platform(&content)?;
    trust::check_whole(&content)?;
    let is_binary = trust::platform(&content).is_some();
    match candidate.shape {
        Shape::Library if !is_binary => {
            return Err(
                Error::invalid("it is not a library file").hint("copy it again, or remove it")
            );
        }
        Shape::Executable if !is_binary && !content.starts_with(b"#!") => {
            return Err(Error::invalid("it is not a plugin")
                .hint("a plugin is a library, an executable, a .py or .mjs script, or a folder with a plugin.toml"));
        }
        Shape::Executable if !is_executable(path) => {
            return Err(Error::denied("it is not executable")
                .hint(format!("run `chmod +x {}`", path.display())));
        }
        Shape::Library | Shape::Executable if is_binary => {}
        _ => {
            let sdks = Sdk::named_in(&content, cache_dir).map_err(|error| {
                Error::failed(format!(
                    "its SDK cannot be written in {}: {error}",
                    cache_dir.display()
                ))
                .hint("let Pontoon write that folder, or move it with XDG_CACHE_HOME")
            })?;
            return Ok(Vetted {
                file: path.clone(),
                sdks,
                _copy: None,
            });
        }
    }
    let copies = &cache_dir.join("running");
    let private_in = |parent: &Path| ScratchDir::new_in(parent, ".pontoon-plugin-");
    let copy = || {
        fs::create_dir_all(copies)
            .and_then(|()| private_in(copies))
            .or_else(|_| private_in(&std::env::temp_dir()))
            .and_then(|folder| {
                let file = folder.path().join(path.file_name().unwrap_or_default());
                fs::write(&file, &content)?;
                fs::set_permissions(&file, path.metadata()?.permissions())?;
                Ok(Vetted {
                    file,
                    sdks: Vec::new(),
                    _copy: Some(folder),
                })
            })
    };
    copy().map_err(|error| {
        Error::failed(format!(
            "it cannot be copied to {}: {error}",
            copies.display()
        ))
    })
}

pub(super) fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    return path.is_file();
}
