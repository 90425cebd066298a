//! Turns documents into pages.

mod files;
mod ledger;
mod log;
mod neighbours;
mod rules;
mod split;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api as api;
use pontoon_wiki_api::work::blocking;
use pontoon_wiki_core::{Limits, Visibility};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::files::{Batch, Input};
use self::ledger::Ledger;
use self::rules::IngestRules;
use crate::curator::Curator;
use crate::run::{Closing, Instructions, Run, Status, model};
use crate::text::{fenced, plural};

/// A model that is given more at once skims it.
const LONGEST_PART: usize = 8000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Ingest {
    /// Ingest a document again even if it has not changed.
    force: bool,
}

/// Where a document stands among those of a run.
#[derive(Clone, Copy)]
struct Position {
    number: usize,
    /// None for a file that was named itself.
    of: Option<usize>,
}

/// How one document of a folder fared.
#[derive(Serialize)]
struct FileResult<'a> {
    file: &'a str,
    iterations: usize,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[async_trait]
impl Curator for Ingest {
    const NAME: &str = "ingest";
    const DESCRIPTION: &str = "Turns documents into linked wiki pages. The prompt is the path of a Markdown, text, HTML or PDF file, or of a folder, in the workspace.";
    const TOOLS: &[&str] = &[
        api::AddNode::NAME,
        api::EditPage::NAME,
        api::AddEdge::NAME,
        api::RenameNode::NAME,
    ];

    async fn curate(&self, run: &mut Run, task: &Task) -> Result<()> {
        let (asked, workspace) = (task.prompt.clone(), task.workspace.clone());
        let (home, pages) = (run.wiki.layout.home.clone(), run.wiki.layout.pages.clone());
        let raw = run.wiki.layout.raw.clone();
        let batch = blocking(move || Batch::find(&asked, &workspace, &home, &pages, &raw)).await?;
        batch
            .warnings
            .into_iter()
            .for_each(|warning| run.warn(warning));
        match batch.inputs.as_slice() {
            [input] if !batch.is_folder => {
                let status = self
                    .ingest(
                        run,
                        input,
                        Position {
                            number: 0,
                            of: None,
                        },
                    )
                    .await?;
                run.report.set("skipped", status == Status::Skipped);
                run.report.remarks.extend(match status {
                    Status::Skipped => Some(format!(
                        "{} has been ingested already, and has not changed; `force` does it again.",
                        input.name
                    )),
                    Status::Completed => None,
                    _ => Some(RESUME.into()),
                });
                Ok(())
            }
            inputs => self.ingest_all(run, inputs).await,
        }
    }
}

const RESUME: &str = "The same command goes on from where this one stopped.";

impl Ingest {
    async fn ingest_all(&self, run: &mut Run, inputs: &[Input]) -> Result<()> {
        let (mut results, mut stopped, mut last_error) = (Vec::new(), None, None);
        for (number, input) in inputs.iter().enumerate() {
            let turns_before = run.report.iterations;
            let outcome = self
                .ingest(
                    run,
                    input,
                    Position {
                        number,
                        of: Some(inputs.len()),
                    },
                )
                .await;
            let status = *outcome.as_ref().unwrap_or(&Status::Error);
            results.push(FileResult {
                file: &input.name,
                iterations: run.report.iterations - turns_before,
                status,
                error: outcome.as_ref().err().map(Error::to_string),
            });
            match outcome {
                Ok(Status::Completed | Status::Skipped) => {}
                Ok(_) => {
                    run.warn(format!("{}: {}", input.name, status.in_words()));
                    stopped = Some(status);
                }
                Err(error) => {
                    run.fall_short(error.to_string());
                    last_error = Some(error);
                }
            }
            // The model cannot be reached, and each further document would only wait for it again.
            let is_hopeless = last_error.as_ref().is_some_and(|it| {
                !matches!(
                    it.kind,
                    ErrorKind::InvalidRequest | ErrorKind::Failed | ErrorKind::BadReply
                )
            });
            if is_hopeless || stopped == Some(Status::Timeout) && run.is_out_of_time() {
                break;
            }
        }
        let count = |status| results.iter().filter(|it| it.status == status).count();
        let [succeeded, skipped, failed] =
            [Status::Completed, Status::Skipped, Status::Error].map(count);
        let left = inputs.len() - succeeded - skipped - failed;
        let copied = run
            .report
            .created_under(&format!("{}/", run.wiki.layout.raw));
        run.report.set("mode", "directory");
        run.report.set("copied", copied);
        run.report.set("succeeded", succeeded);
        run.report.set("skipped", skipped);
        run.report.set("failed", failed);
        run.report.set("unfinished", left);
        run.report.set("results", &results);
        run.report.remarks.push(format!(
            "Of {}, {succeeded} ingested, {skipped} unchanged, {failed} failed, {left} unfinished.",
            plural(inputs.len(), "document")
        ));
        run.report.remarks.extend((left > 0).then(|| RESUME.into()));
        (run.report.status, run.report.final_message) =
            (stopped.unwrap_or(Status::Completed), String::new());
        match last_error {
            Some(error)
                if failed == results.len() || results.len() < inputs.len() && stopped.is_none() =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    async fn ingest(&self, run: &mut Run, input: &Input, position: Position) -> Result<Status> {
        let own = input.clone();
        let (bytes, sha256) = blocking(move || own.read()).await?;
        let earlier = Ledger::read(run, &sha256).await?.filter(|_| !self.force);
        if earlier.as_ref().is_some_and(|it| it.complete) {
            return Ok(Status::Skipped);
        }
        let (extension, name) = (input.extension(), input.name.clone());
        let read = move || {
            pontoon_documents::read(&extension, &bytes)
                .map_err(|it| Error::invalid(format!("{name} cannot be read: {}", it.why)))
        };
        let document = blocking(read).await?;
        let text = document.to_string();
        // In HTML or a PDF, the mark shows only in the extracted text.
        if run.wiki.layout.keeps_private
            && !Visibility::Drafts.shows_bytes(text.as_bytes(), &Limits::default())
        {
            return Err(Error::invalid(format!(
                "{} is marked as private, so no model may read it",
                input.name
            ))
            .hint("take the mark away, or set `private_to_models` for this wiki"));
        }
        if let Some(losses) = document.losses() {
            run.warn(format!("{} was read only in part: {losses}", input.name));
        }
        let done = earlier.map_or(0, |it| it.done_of(&text, &input.extension()));
        let made = Self::make_pages(run, input, position, &text, &sha256, done);
        made.await.map_err(|mut error| {
            // Among several documents, an error must say which one it is about.
            if position.of.is_some() {
                error.message = format!("{}: {}", input.name, error.message);
            }
            error
        })
    }

    /// `done` is how much of the text an earlier run has dealt with.
    async fn make_pages(
        run: &mut Run,
        input: &Input,
        position: Position,
        text: &str,
        sha256: &str,
        done: usize,
    ) -> Result<Status> {
        let announce = async |run: &Run, part: usize, parts: usize| {
            let (done, total) = position
                .of
                .map_or((part, parts), |files| (position.number, files));
            let which = if parts > 1 {
                format!(", part {} of {parts}", part + 1)
            } else {
                String::new()
            };
            run.cx
                .emit(Event::counted(
                    format!("{}{which}", input.name),
                    done as u64,
                    total as u64,
                ))
                .await;
        };
        // Before the first write, so that without a model nothing is left half done.
        let budget = model::describe(&run.cx).await?;

        let import = api::ImportFile {
            from: input.path.clone().into(),
            sha256: sha256.into(),
            path: input.raw_name.clone(),
        };
        let mut ledger = Ledger::new(run.write(import).await?.path().unwrap_or_default(), text);
        ledger.done = done;
        // A first raw source can change how the folder is read.
        run.wiki.layout = run.wiki.call(api::GetLayout {}).await?;
        let mut rules = IngestRules::start(run, &ledger.source, text).await?;
        let parts = split::split(&text[ledger.done..], (budget.tokens / 4).min(LONGEST_PART));
        for (at, part) in parts.iter().enumerate() {
            announce(run, at, parts.len()).await;
            let (is_first, is_last) = (ledger.done == 0, at + 1 == parts.len());
            let closing = if is_last && position.of.is_none() {
                Closing::Summary
            } else {
                Closing::Nothing
            };
            let task = task_for(input, &rules, part, is_first, is_last)
                + &neighbours::of(run, part).await?;
            let status = run
                .converse(
                    Instructions::new(include_str!("../prompts/ingest.md"), task, closing),
                    &mut rules,
                )
                .await?;
            if status != Status::Completed {
                return Ok(status);
            }
            ledger.done += part.len();
            // A document may open with a title page that is worth no page of its own.
            if !is_last && rules.has_pages() {
                ledger.write(run, sha256).await?;
            }
        }
        let (source, pages) = rules.finish(run, &input.name).await?;
        match log::add(run, &source, &ledger.source, &pages).await {
            // The pages are made, and must not be paid for again because a log cannot be written.
            Err(error) if error.kind == ErrorKind::InvalidRequest => {
                run.warn(format!("the log has no entry for {}: {error}", input.name))
            }
            logged => logged?,
        }
        ledger.complete = true;
        ledger.write(run, sha256).await?;
        Ok(Status::Completed)
    }
}

fn task_for(
    input: &Input,
    rules: &IngestRules<'_>,
    part: &str,
    is_first: bool,
    is_last: bool,
) -> String {
    let which = match (is_first, is_last) {
        (true, true) => "the whole of",
        (true, false) => "the first part of",
        (false, false) => "a further part of",
        (false, true) => "the last part of",
    };
    format!(
        "Below is {which} the document {}.\n{}\n\n{}",
        Value::from(input.name.as_str()),
        rules.state(),
        fenced("document", part)
    )
}
