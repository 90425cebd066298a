//! What every kind of program shares: the prompt, resuming, and what counts as an answer.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pontoon_plugin_api::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clis::Cli;
use crate::command::CommandFlags;
use crate::settings::Program;
use crate::transcript::{Transcript, brief};
use crate::{acp, command, diff, find, prompt, sandbox, secrets, stream};

const LONGEST_ERROR: usize = 600;

pub(crate) struct ProgramAgent {
    pub program: Program,
    pub driver: Driver,
}

pub(crate) enum Driver {
    Stream(&'static Cli),
    Acp,
    Command(CommandFlags),
}

/// One start of the program.
pub(crate) struct Attempt<'a> {
    pub cx: &'a Context,
    pub program: &'a Program,
    pub task: &'a Task,
    pub prompt: String,
    /// The program's own id of the conversation to continue, or empty.
    pub session: &'a str,
    /// What its figures count of that conversation's earlier runs.
    counted_before: Usage,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// A change to attach: `staged`, `working`, or a git ref to compare the working tree with.
    diff: String,
}

/// What the host keeps for us between runs. It is stored, so fields may be added but never changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Resume {
    session: String,
    /// As the program last reported it, since some count from the start of the conversation.
    usage: Usage,
    /// A hash of the instructions that the conversation has been given.
    instructions: u64,
}

#[async_trait]
impl Agent for ProgramAgent {
    fn info(&self) -> AgentInfo {
        let (description, weight) = match self.driver {
            Driver::Stream(cli) => (cli.title, Some(cli.weight)),
            Driver::Acp => ("An agent reached by the Agent Client Protocol", None),
            Driver::Command(_) => ("An agent run as a plain command", None),
        };
        AgentInfo::new(description)
            .weight(weight)
            .capabilities(["general", "code_review", "architecture_review", "research"])
            .native_sessions(!matches!(self.driver, Driver::Command(_)))
            .read_only_unenforced(!self.enforces_read_only())
            .options_schema(schema_of::<Options>())
    }

    /// Running the program would prove no more, since `--version` needs no login.
    async fn probe(&self, _: &Context) -> Result<()> {
        find::program(
            &self.program.binary,
            &find::search_path(self.program.variable("PATH").as_deref()),
        )
        .map(drop)
    }

    async fn run(&self, cx: &Context, task: Task) -> Result<Outcome> {
        let access = task.access;
        self.carry_out(cx, task).await.map_err(|error| {
            let mut error = sandbox::explain(&self.program, access, error);
            error.message = brief(&secrets::hide(&self.program, &error.message), LONGEST_ERROR);
            error
        })
    }
}

impl ProgramAgent {
    fn enforces_read_only(&self) -> bool {
        let settings = &self.program.settings;
        // A wrapper that is not told the level may be anything, such as `nice`.
        let is_told = |words: &[String]| words.iter().any(|word| word.contains("{access}"));
        self.program.is_confined
            || is_told(&settings.wrapper)
            || match &self.driver {
                Driver::Stream(cli) => cli.enforces_read_only,
                // It decides for itself what to ask about.
                Driver::Acp => false,
                Driver::Command(flags) => !flags.read_only.is_empty() || is_told(&settings.args),
            }
    }

    async fn carry_out(&self, cx: &Context, mut task: Task) -> Result<Outcome> {
        if task.model.is_empty() {
            task.model = self.program.settings.model.clone();
        }
        if task.model.starts_with('-') || task.model.contains(char::is_control) {
            return Err(Error::invalid(format!(
                "{:?} is not the name of a model",
                task.model
            )));
        }
        let change = match parse_object::<Options>(&task.options)?.diff.as_str() {
            "" => None,
            what => Some(diff::compute(&self.program, &task.workspace, what).await?),
        };
        let mut resume: Resume = serde_json::from_str(&task.resume).unwrap_or_default();
        let mut warnings = Vec::new();
        loop {
            let history = if resume.session.is_empty() {
                task.history.as_slice()
            } else {
                &[]
            };
            let is_told =
                !resume.session.is_empty() && resume.instructions == hash(&task.instructions);
            let instructions = if is_told { "" } else { &task.instructions };
            let prompt = prompt::compose(instructions, history, &task.prompt, change.as_deref());
            let attempt = Attempt {
                cx,
                program: &self.program,
                task: &task,
                prompt,
                session: &resume.session,
                counted_before: self.counted_before(&resume),
            };
            let mut transcript = Transcript {
                warnings: warnings.clone(),
                ..Transcript::default()
            };
            let ended = match &self.driver {
                Driver::Stream(cli) => stream::run(cli, attempt, &mut transcript).await,
                Driver::Acp => acp::run(attempt, &mut transcript).await,
                Driver::Command(flags) => command::run(flags, attempt, &mut transcript).await,
            };
            let Err(mut error) = ended else {
                return self.outcome(transcript, &resume, &task);
            };
            let is_untouched = !transcript.has_text && !transcript.has_used_tools;
            // Each program words a lost session differently, but all fail before the model is reached.
            let may_be_lost = matches!(error.kind, ErrorKind::Failed | ErrorKind::NotFound)
                && error.status.is_none();
            if resume.session.is_empty() || !is_untouched || !may_be_lost {
                // Only a refusal by the model's server proves that no tool ran unreported. A plain
                // command reports none at all.
                error.not_started |= is_untouched
                    && !matches!(self.driver, Driver::Command(_))
                    && (error.status.is_some() || error.kind == ErrorKind::Unauthorized);
                error.message = format!("{} failed: {}", self.program.name, error.message);
                return Err(error);
            }
            warnings.push(format!(
                "{} could not resume its own session, so it was told the recent history instead",
                self.program.name
            ));
            resume = Resume::default();
        }
    }

    fn counted_before(&self, resume: &Resume) -> Usage {
        let Driver::Stream(cli) = self.driver else {
            return Usage::new();
        };
        let mut usage = if cli.counts_tokens_from_the_start {
            resume.usage
        } else {
            Usage::new()
        };
        usage.cost_usd = resume
            .usage
            .cost_usd
            .filter(|_| cli.counts_cost_from_the_start);
        usage
    }

    fn outcome(&self, transcript: Transcript, before: &Resume, task: &Task) -> Result<Outcome> {
        let warnings: Vec<_> = transcript
            .warnings
            .iter()
            .map(|it| brief(&secrets::hide(&self.program, it), LONGEST_ERROR))
            .collect();
        if transcript.answer.trim().is_empty() {
            let why = warnings
                .iter()
                .map(|warning| format!("; {warning}"))
                .collect::<String>();
            return Err(Error::failed(format!(
                "{} ended without an answer{why}",
                self.program.name
            )));
        }
        let usage = since(transcript.usage, self.counted_before(before));
        let resume = Resume {
            session: transcript.session,
            usage: transcript.usage,
            instructions: hash(&task.instructions),
        };
        let resume = serde_json::to_string(&resume).map_err(Error::failed)?;
        Ok(Outcome::new(transcript.answer.trim())
            .resume(resume)
            .usage(usage)
            .warnings(warnings))
    }
}

impl Attempt<'_> {
    /// Passes on the events that the transcript has gathered, and the usage if that has grown.
    pub async fn report(&self, transcript: &mut Transcript) {
        for event in std::mem::take(&mut transcript.events) {
            self.cx.emit(event).await;
        }
        if std::mem::replace(&mut transcript.reported_usage, transcript.usage) != transcript.usage {
            self.cx
                .emit(Event::usage(since(transcript.usage, self.counted_before)))
                .await;
        }
    }
}

fn since(mut total: Usage, before: Usage) -> Usage {
    total.input_tokens = total.input_tokens.saturating_sub(before.input_tokens);
    total.output_tokens = total.output_tokens.saturating_sub(before.output_tokens);
    total.cost_usd = total
        .cost_usd
        .map(|it| (it - before.cost_usd.unwrap_or(0.0)).max(0.0));
    total
}

/// If another release hashes differently, the instructions are only given again.
fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(text)
}
