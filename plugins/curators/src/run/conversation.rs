//! A curator's conversation with its model: the prompt, the limits and the conclusion.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use pontoon_plugin_api::prelude::*;
use pontoon_wiki_api::tool_loop::{Driver, History, LoopEnd, TokenBudget, ToolLoop};

use super::tools::Finish;
use super::{Run, Status, model, style};
use crate::rules::Rules;
use crate::text::{fenced, shortened};

/// Turns in a row in which nothing works. The calls of one turn count once, since the model made
/// them all before it heard of any failure.
const MOST_FAILED_TURNS: u32 = 3;
/// Left of the host's deadline, so that a run which is out of time still reports what it did.
const MARGIN: Duration = Duration::from_secs(5);
/// A last message of this length is a report already.
const WHOLE_REPORT_CHARS: usize = 500;
const CUT_OFF: &str = "Your reply was cut off at the length limit. Write less at a time.";
const NOT_FINISHED: &str =
    "The run goes on, so that you can see these results. Mend what needs it, and finish again.";

/// What a conversation is to do.
pub(crate) struct Instructions {
    /// The curator's own instructions.
    pub prompt: String,
    pub task: String,
    /// Tools of the curator's that are not offered this time.
    pub without: &'static [&'static str],
    pub temperature: f64,
    pub closing: Closing,
}

/// What the model is asked to write at the end, if it has not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Closing {
    Nothing,
    /// Any last message will do for one.
    Summary,
    Report,
}

impl Instructions {
    pub fn new(prompt: &str, task: String, closing: Closing) -> Self {
        Self {
            prompt: prompt.into(),
            task,
            without: &[],
            temperature: 0.1,
            closing,
        }
    }
}

impl Run {
    /// Lets the model work until it stops or meets a limit.
    pub async fn converse(
        &mut self,
        instructions: Instructions,
        rules: &mut dyn Rules,
    ) -> Result<Status> {
        let budget = model::describe(&self.cx).await?;
        self.readings.forget();
        let mut history = History::new(
            self.system_prompt(&instructions.prompt, budget),
            self.with_earlier(&instructions.task, budget),
        );
        let spare = self
            .cx
            .remaining()
            .saturating_sub(MARGIN.min(self.cx.remaining() / 5));
        let tool_loop = ToolLoop {
            cx: self.cx.clone().with_timeout(self.limits.time.min(spare)),
            tools: self.offer(instructions.without, rules),
            budget,
            turns: self.limits.turns,
        };
        let mut conversation = Conversation {
            tokens_before: self.report.tokens(),
            run: self,
            rules,
            tool_loop: &tool_loop,
            temperature: instructions.temperature,
            failed_turns: 0,
            has_reported: false,
        };
        let status = match tool_loop.run(&mut history, &mut conversation).await? {
            LoopEnd::Stopped(status) => status,
            LoopEnd::OutOfTurns => Status::MaxIterations,
            // The instructions were cut for a context that has turned out smaller.
            LoopEnd::DoesNotFit
                if history.is_at_start()
                    && model::describe(&self.cx).await?.tokens < budget.tokens =>
            {
                return Box::pin(self.converse(instructions, rules)).await;
            }
            LoopEnd::DoesNotFit => {
                return Err(Error::invalid(
                    "the task and its instructions do not fit in the model's context",
                )
                .hint("give the model a larger context at its server, and raise the runtime's `context_tokens` to match"));
            }
        };
        let has_reported = conversation.has_reported;
        self.report.status = status;
        let length = self.report.final_message.chars().count();
        let least = if instructions.closing == Closing::Report && !has_reported {
            WHOLE_REPORT_CHARS
        } else {
            1
        };
        match status {
            _ if instructions.closing == Closing::Nothing => {}
            Status::Completed if length >= least => {
                self.report.conclusion = Some(self.report.final_message.clone())
            }
            Status::Completed | Status::MaxIterations => {
                self.conclude(&tool_loop, &mut history, &instructions).await
            }
            _ => {}
        }
        Ok(status)
    }

    /// Whether the host's deadline is too near to begin anything.
    pub fn is_out_of_time(&self) -> bool {
        self.cx.remaining() <= MARGIN
    }

    /// None if the time ran out.
    async fn ask(&mut self, cx: &Context, request: Completion) -> Result<Option<Reply>> {
        if cx.remaining().is_zero() {
            return Ok(None);
        }
        match cx
            .guard(model::complete(cx, request.model(&self.model)))
            .await
        {
            Ok(reply) => {
                self.report.usage += reply.usage;
                Ok(Some(reply))
            }
            // A plugin's pipe carries deadlines in whole milliseconds.
            Err(error) if error.kind == ErrorKind::TimedOut && cx.remaining().as_millis() < 50 => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The work is done by now, so a failure here costs only the conclusion.
    async fn conclude(
        &mut self,
        tool_loop: &ToolLoop,
        history: &mut History,
        instructions: &Instructions,
    ) {
        let (length, repeated) = match instructions.closing {
            Closing::Report => (
                "the full report that these instructions describe",
                fenced("instructions", &instructions.prompt),
            ),
            _ => (
                "a conclusion of under 300 words, keeping any table from your last message",
                String::new(),
            ),
        };
        let ending = format!(
            "{}\n\n{}\n\nThe run has ended: {}. Write {length}.\n\n{repeated}",
            fenced(
                "last_message",
                &shortened(&self.report.final_message, tool_loop.budget.result_bytes())
            ),
            fenced(
                "changes",
                &shortened(&self.report.list_changes(), tool_loop.budget.result_bytes())
            ),
            self.report.status.in_words(),
        );
        history.fit(
            tool_loop
                .budget
                .tokens
                .saturating_sub(estimate_tokens(&ending)),
        );
        let messages = vec![
            Message::new(Role::System, include_str!("../prompts/conclusion.md")),
            Message::new(
                Role::User,
                format!("{}\n\n{ending}", fenced("run", &history.transcript())),
            ),
        ];
        self.cx
            .emit(Event::progress("Writing the conclusion"))
            .await;
        match self
            .ask(
                &tool_loop.cx,
                Completion::new(messages).temperature(instructions.temperature.min(0.2)),
            )
            .await
        {
            Ok(Some(reply)) => {
                if reply.truncated {
                    self.warn("the model's length limit cut the conclusion short");
                }
                self.report.conclusion =
                    Some(reply.text.trim().to_owned()).filter(|it| !it.is_empty())
            }
            Ok(None) => self.warn("no time was left for a conclusion"),
            Err(error) => self.warn(format!("no conclusion could be written: {error}")),
        }
    }

    fn system_prompt(&self, own: &str, budget: TokenBudget) -> String {
        let layout = &self.wiki.layout;
        let mut prompt = format!(
            "{}\n\n{}",
            own.trim_end(),
            include_str!("../prompts/common.md")
        )
        .replace("{today}", &self.wiki.today.to_string())
        .replace("{turns}", &self.limits.turns.to_string())
        .replace("{pages}", &layout.pages);
        prompt += &format!("\n{}\n", style::describe(layout));
        if !layout.conventions.trim().is_empty() {
            prompt += "\nThe wiki's owners wrote these conventions. Follow them where they do not conflict with the above.\n\n";
            prompt += &fenced(
                "conventions",
                &shortened(&layout.conventions, budget.tokens / 4),
            );
        }
        prompt
    }

    fn with_earlier(&self, task: &str, budget: TokenBudget) -> String {
        let said = self.earlier.iter().rev().take(4).rev().map(|message| {
            let who = if message.role == Role::Assistant {
                "You"
            } else {
                "The user"
            };
            format!("{who}: {}\n", shortened(&message.text, budget.tokens / 16))
        });
        match said.collect::<String>() {
            earlier if earlier.is_empty() => task.into(),
            earlier => format!("{}\n\n{task}", fenced("earlier_in_this_session", &earlier)),
        }
    }
}

struct Conversation<'a> {
    run: &'a mut Run,
    rules: &'a mut dyn Rules,
    /// Its context has the conversation's own deadline.
    tool_loop: &'a ToolLoop,
    temperature: f64,
    tokens_before: u64,
    failed_turns: u32,
    /// Whether it has ended by calling `finish`.
    has_reported: bool,
}

impl Conversation<'_> {
    fn reads_nothing(&self, reply: &Reply) -> bool {
        let mut reading = self
            .tool_loop
            .tools
            .iter()
            .filter(|it| it.read_only && it.name != Finish::NAME);
        !reading.any(|tool| reply.tool_calls.iter().any(|call| call.name == tool.name))
    }
}

#[async_trait]
impl Driver for Conversation<'_> {
    type Stop = Status;

    async fn complete(
        &mut self,
        request: Completion,
        _: usize,
    ) -> Result<ControlFlow<Status, Reply>> {
        let run = &mut *self.run;
        if run.report.tokens() - self.tokens_before >= run.limits.tokens {
            return Ok(Break(Status::MaxTokens));
        }
        let request = request.temperature(self.temperature);
        let Some(reply) = run.ask(&self.tool_loop.cx, request).await? else {
            return Ok(Break(Status::Timeout));
        };
        run.report.iterations += 1;
        run.report.final_message = reply.text.trim().into();
        Ok(Continue(reply))
    }

    async fn call(&mut self, call: ToolCall, bytes: usize) -> Result<String> {
        let offered = &self.tool_loop.tools;
        self.run.carry_out(offered, call, self.rules, bytes).await
    }

    async fn review(
        &mut self,
        reply: &Reply,
        results: &[Result<String>],
        turns_left: usize,
    ) -> Result<ControlFlow<Status, Option<String>>> {
        self.run.readings.end_turn();
        let (loose_ends, has_news) = self.run.loose_ends.take();
        let finish = reply.tool_calls.iter().rfind(|it| it.name == Finish::NAME);
        let report = finish.and_then(|call| call.parse::<Finish>().ok());
        // The report was written before any result of its turn was known.
        let is_sound = !has_news && results.iter().all(Result::is_ok) && self.reads_nothing(reply);
        let wants_to_stop =
            (results.is_empty() || report.is_some() && is_sound) && !reply.truncated;
        let review = self.rules.review(self.run, wants_to_stop).await?;
        if wants_to_stop && review.is_none() {
            if let Some(Finish { report }) = report {
                (self.run.report.final_message, self.has_reported) = (report.trim().into(), true);
            }
            return Ok(Break(Status::Completed));
        }
        let mut calls = reply.tool_calls.iter().zip(results);
        let has_failed = calls.all(|(call, result)| result.is_err() || call.name == Finish::NAME);
        self.failed_turns = if has_failed { self.failed_turns + 1 } else { 0 };
        if self.failed_turns == MOST_FAILED_TURNS {
            let error = results.iter().rev().find_map(|it| it.as_ref().err());
            let cause = error.map(Error::to_string).or(review);
            return Err(Error::failed(format!(
                "the model got nowhere in {MOST_FAILED_TURNS} turns in a row. It was last told: {}",
                shortened(cause.as_deref().unwrap_or(CUT_OFF), 600)
            )));
        }
        let hurry = (turns_left == self.tool_loop.turns / 5 && turns_left > 0).then(|| {
            format!(
                "You have {turns_left} turns left. Finish what you have begun, and then report."
            )
        });
        let notes = [
            reply.truncated.then(|| CUT_OFF.into()),
            loose_ends,
            review,
            finish.map(|_| NOT_FINISHED.into()),
            hurry,
        ];
        let notes = Vec::from_iter(notes.into_iter().flatten());
        Ok(Continue((!notes.is_empty()).then(|| notes.join("\n\n"))))
    }

    fn called(&mut self, call: &ToolCall, error: Option<&Error>, took: Duration) {
        self.run.report.note_call(call, error, took);
    }

    fn history_cut(&mut self, turn: usize) {
        self.run.readings.forget_up_to(turn);
    }
}
