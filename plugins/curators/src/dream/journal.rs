//! The dream journal: a line for each dream, in the format that llm-wiki-ops reads and writes.

use pontoon_plugin_api::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::material::{Material, Pressure};
use crate::run::Run;
use crate::text::shortened;

const PATH: &str = ".llm-wiki-ops/dreams/journal.jsonl";
/// Each write keeps the whole file in the history, so a longer journal is set aside.
const LONGEST: usize = 256 << 10;
const LONGEST_REPORT: usize = 16 << 10;

/// What a dream takes over from the one before.
#[derive(Deserialize)]
pub(super) struct Last {
    pub date: String,
    #[serde(default)]
    pub threads_carried: Vec<String>,
    #[serde(default)]
    pub touched_slugs: Vec<String>,
}

/// This dream's line.
pub(super) struct Journal {
    entry: Value,
    /// As it stands in the file.
    line: Option<String>,
}

pub(super) async fn last(run: &Run) -> Result<Option<Last>> {
    let file = run.wiki.file_if_any(PATH).await?;
    Ok(file.and_then(|file| {
        file.text
            .lines()
            .rev()
            .find_map(|line| serde_json::from_str(line).ok())
    }))
}

impl Journal {
    pub async fn begin(run: &mut Run, pressure: &Pressure, material: &Material) -> Result<Self> {
        if let Some(file) = run
            .wiki
            .file_if_any(PATH)
            .await?
            .filter(|file| file.text.len() > LONGEST)
        {
            let archive = PATH.replace(".jsonl", &format!("-{}.jsonl", run.wiki.today));
            let (older, newest) = file.text.trim_end().rsplit_once('\n').unwrap_or_default();
            if !older.is_empty() {
                run.rewrite(&archive, |earlier| {
                    format!("{}{older}\n", earlier.unwrap_or_default())
                })
                .await?;
                run.rewrite(PATH, |_| format!("{newest}\n")).await?;
            }
        }
        let entry = json!({
            "date": run.wiki.today.to_string(),
            "seed": material.seed,
            "pressure": pressure,
            "scenes": material.scenes,
            "candidates": material.candidates,
            "threads_carried": material.threads,
            "touched_slugs": [],
            "report": "",
        });
        let mut journal = Self { entry, line: None };
        journal.write(run).await?;
        Ok(journal)
    }

    pub async fn touch(&mut self, run: &mut Run, slug: &str) -> Result<()> {
        match self.entry["touched_slugs"].as_array_mut() {
            Some(touched) if !touched.contains(&slug.into()) => touched.push(slug.into()),
            _ => return Ok(()),
        }
        self.write(run).await
    }

    pub async fn end(&mut self, run: &mut Run, report: String) -> Result<()> {
        self.entry["report"] = shortened(&report, LONGEST_REPORT).into();
        self.write(run).await
    }

    async fn write(&mut self, run: &mut Run) -> Result<()> {
        let line = self.entry.to_string();
        let change = |text: Option<&str>| {
            let mut lines: Vec<_> = text.unwrap_or_default().lines().collect();
            match lines
                .iter()
                .rposition(|it| Some(*it) == self.line.as_deref())
            {
                Some(at) => lines[at] = &line,
                None => lines.push(&line),
            }
            lines.join("\n") + "\n"
        };
        run.rewrite(PATH, change).await?;
        self.line = Some(line);
        Ok(())
    }
}
