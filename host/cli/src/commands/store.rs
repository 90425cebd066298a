//! Moves a store's content to another, through a file.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use pontoon_engine::store::{Store, Tally};
use serde_json::{Value, json};

use crate::config::Loader;
use crate::private_file::PrivateFile;
use crate::saved::{export_saved, import_saved};
use crate::{host, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write all that is stored, and the saved settings with their secrets, to a new file
    Export {
        /// The file to write
        file: PathBuf,
    },
    /// Add the content of such a file to the store. What is there already stays
    Import {
        /// A file that `pontoon store export` wrote
        file: PathBuf,
    },
}

pub async fn run(loader: &Loader, command: Command, json: bool) -> anyhow::Result<ExitCode> {
    let settings = loader.load()?.engine.store;
    let store = Store::open(&settings, &host::environment(loader, false)).await?;
    let outcome = match &command {
        Command::Export { file } => export(loader, &store, file)
            .await
            .with_context(|| format!("cannot export to {}", file.display())),
        Command::Import { file } => import(loader, &store, file)
            .await
            .with_context(|| format!("cannot import {}", file.display())),
    };
    store.close().await;
    match outcome {
        Ok(report) if json => terminal::json(&report)?,
        Ok(_) => {}
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn export(loader: &Loader, store: &Store, path: &Path) -> anyhow::Result<Value> {
    ensure!(!path.exists(), "it exists; choose another name");
    let settings = export_saved(loader, store).await?;
    let has_settings = settings.is_some();
    let file = PrivateFile::new(&std::path::absolute(path)?)?;
    let rows = {
        let mut out = BufWriter::new(file.as_file());
        let rows = store.export(settings, &mut out).await?;
        out.flush()?;
        rows
    };
    file.create()?;
    terminal::note(format_args!("Exported {}", in_words(&rows, has_settings)));
    Ok(json!({"rows": rows, "settings": has_settings}))
}

async fn import(loader: &Loader, store: &Store, path: &Path) -> anyhow::Result<Value> {
    let imported = store.import(BufReader::new(File::open(path)?)).await?;
    let mut has_settings = false;
    if let Some(text) = imported.settings {
        has_settings = import_saved(loader, store, text)
            .await
            .context("its rows were imported, but not its saved settings")?;
        if !has_settings {
            terminal::warning("there are saved settings here already, so the file's were left out");
        }
    }
    let (rows, present) = (imported.added, imported.present);
    terminal::note(format_args!("Imported {}", in_words(&rows, has_settings)));
    if present > 0 {
        terminal::note(format_args!("Rows that were here already: {present}"));
    }
    Ok(json!({"rows": rows, "already_present": present, "settings": has_settings}))
}

fn in_words(rows: &Tally, has_settings: bool) -> String {
    let counts = rows
        .iter()
        .map(|(table, count)| format!("{table}: {count}"));
    let settings = has_settings.then(|| "saved settings".to_owned());
    counts.chain(settings).collect::<Vec<_>>().join(", ")
}
