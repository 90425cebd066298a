//! The conformance suite behind `pontoon plugin check`, for use in a plugin's own tests.
//!
//! It makes real calls: a search, a completion, an agent run in an empty folder, and each
//! read-only tool that needs no arguments. Calls back to the host are answered by a stand-in.

mod conduct;
mod operations;
mod subject;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Serialize;

use self::subject::Subject;
use crate::pipe::{FRAME_LIMIT, Link, loopback};
use crate::prelude::*;
use crate::schema;

/// How to check a plugin.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Settings by adapter type. A type that needs some and has none is skipped.
    pub settings: BTreeMap<String, Object>,
    /// What sources are searched for. Use words that they will find, so that `read` is tried too.
    pub query: String,
    /// How long any one call may take.
    pub patience: Duration,
    /// How long the first listing of tools may take, if that is longer, since it may start a server.
    pub start_patience: Duration,
    /// What relative paths in the settings start from.
    pub base_dir: std::path::PathBuf,
    /// Where the adapters' folders and an agent's workspace are made.
    pub scratch_dir: std::path::PathBuf,
    /// Whether read-only tools that need arguments are sent some, and cancelled at once.
    pub makes_up_arguments: bool,
}

/// What the suite found.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// One for each check, in order.
    pub findings: Vec<Finding>,
    /// The tools that the plugin listed.
    #[serde(skip)]
    pub tools: Vec<Tool>,
}

/// The result of one check.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What was checked.
    pub check: String,
    /// How it went.
    pub verdict: Verdict,
    /// What went wrong, or why it was skipped.
    pub detail: String,
    /// What would mend it.
    pub fix: String,
}

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// As it should.
    Passed,
    /// It could not be tried.
    Skipped,
    /// The plugin is at fault.
    Failed,
}

/// Checks a plugin that needs no settings. Call it from a plain `#[test]`.
///
/// # Panics
/// With the report, if a check fails.
pub fn assert_conforms(plugin: Plugin) {
    assert_conforms_with(plugin, &Options::new());
}

/// As [`assert_conforms`], with settings or a query.
pub fn assert_conforms_with(plugin: Plugin, options: &Options) {
    let runtime = tokio::runtime::Runtime::new().expect("a runtime for the checks");
    let report = runtime.block_on(run(plugin, options));
    runtime.shutdown_background();
    assert!(report.passed(), "\n{report}");
}

/// Checks a plugin through a pipe, as the host would meet it in another process.
pub async fn run(plugin: Plugin, options: &Options) -> Report {
    let (link, mut report) = (loopback(plugin), Report::default());
    let handshake = link.handshake(FRAME_LIMIT).await;
    if let Some(plugin) = report.note(
        "handshake",
        "give the plugin a name and an adapter type",
        handshake,
    ) {
        run_linked(&link, &plugin, options, &mut report).await;
    }
    link.peer().close("the checks are over");
    report
}

/// Checks a plugin that has shaken hands on `link`.
#[doc(hidden)]
pub async fn run_linked(link: &Link, plugin: &Plugin, options: &Options, report: &mut Report) {
    for info in &plugin.manifest().adapters {
        let name = &info.name;
        let required = schema::required(&info.settings_schema);
        let needs_settings = info.start != Start::Automatic || !required.is_empty();
        if needs_settings && !options.settings.contains_key(name) {
            report.skip(
                &format!("{name}: open"),
                "it is checked only when it is given settings",
            );
            continue;
        }
        let unasked = link.peer().unasked_events();
        let opened = Subject::open(link, plugin, name, options).await;
        let fix = "answer `adapter/open` with a `source`, `runtime`, `agent` or `tools` object";
        if let Some(subject) = report.note(&format!("{name}: open"), fix, opened) {
            // Once the main call fails, each further check would only wait and say the same.
            if operations::check(&subject, report).await {
                conduct::check(&subject, report).await;
                conduct::no_unasked_events(&subject, unasked, report);
            }
        }
    }
}

impl Options {
    /// No settings, and ten seconds for each call.
    pub fn new() -> Self {
        Self {
            settings: BTreeMap::new(),
            query: "test".into(),
            patience: Duration::from_secs(10),
            start_patience: Duration::ZERO,
            base_dir: ".".into(),
            scratch_dir: std::env::temp_dir(),
            makes_up_arguments: false,
        }
    }

    /// Gives an adapter type its settings.
    #[must_use]
    pub fn settings(mut self, type_name: &str, settings: impl IntoField<Object>) -> Self {
        self.settings
            .insert(type_name.into(), settings.into_field());
        self
    }

    /// Sets what sources are searched for.
    #[must_use]
    pub fn query(mut self, query: &str) -> Self {
        self.query = query.into();
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Report {
    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        self.findings
            .iter()
            .all(|finding| finding.verdict != Verdict::Failed)
    }

    /// Records a result. `fix` is for an error that brings no hint of its own.
    #[doc(hidden)]
    pub fn note<T>(&mut self, check: &str, fix: &str, result: Result<T>) -> Option<T> {
        let (verdict, detail, fix) = match &result {
            Ok(_) => (Verdict::Passed, "", ""),
            Err(error) => (
                Verdict::Failed,
                error.message.as_str(),
                error.hint.as_deref().unwrap_or(fix),
            ),
        };
        self.findings.push(Finding {
            check: check.into(),
            verdict,
            detail: detail.into(),
            fix: fix.into(),
        });
        result.ok()
    }

    fn skip(&mut self, check: &str, why: &str) {
        let (check, detail) = (check.into(), why.into());
        self.findings.push(Finding {
            check,
            verdict: Verdict::Skipped,
            detail,
            fix: String::new(),
        });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(
            |Finding {
                 check,
                 verdict,
                 detail,
                 fix,
             }| match verdict {
                Verdict::Passed => writeln!(f, "ok    {check}"),
                Verdict::Skipped => writeln!(f, "skip  {check}: {detail}"),
                Verdict::Failed => writeln!(f, "FAIL  {check}: {detail}\n      fix: {fix}"),
            },
        )
    }
}
