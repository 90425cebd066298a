//! The tool-calling loop.

use std::time::{Duration, Instant};

use pontoon_plugin_api::prelude::*;
use serde_json::json;

use super::history::{History, Turn};
use super::model::{self, TokenBudget};
use super::{Run, Status, tools};
use crate::rules::Rules;
use crate::text::{fenced, shortened};

pub(super) const FAILED: &str = "Error: ";

/// Turns in a row in which nothing works. The calls of one turn count once, since the model made
/// them all before it heard of any failure.
const MOST_FAILED_TURNS: u32 = 3;
const MOST_CALLS_IN_A_TURN: usize = 32;
const LEAST_RESULT_BYTES: usize = 600;
/// Left of the host's deadline, so that a run which is out of time still reports what it did.
const MARGIN: Duration = Duration::from_secs(5);
/// A last message of this length is a report already.
const WHOLE_REPORT_CHARS: usize = 500;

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

/// What the model is asked to write at the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Closing {
    Nothing,
    Summary,
    /// Unless its last message is one.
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
        let offered = self.offer(instructions.without, rules);
        let mut history = History::new(
            self.system_prompt(&instructions.prompt, budget),
            self.with_earlier(&instructions.task, budget),
        );
        let spare = self
            .cx
            .remaining()
            .saturating_sub(MARGIN.min(self.cx.remaining() / 5));
        let cx = self.cx.clone().with_timeout(self.limits.time.min(spare));
        let conversation = Conversation {
            cx,
            budget,
            offered,
            temperature: instructions.temperature,
        };
        let status = self.take_turns(&conversation, &mut history, rules).await?;
        self.report.status = status;
        let is_reported = instructions.closing == Closing::Report
            && status == Status::Completed
            && self.report.final_message.chars().count() >= WHOLE_REPORT_CHARS;
        if matches!(status, Status::Completed | Status::MaxIterations)
            && instructions.closing != Closing::Nothing
            && !is_reported
        {
            self.conclude(&conversation, &mut history, &instructions)
                .await;
        }
        Ok(status)
    }

    /// Whether the host's deadline is too near to begin anything.
    pub fn is_out_of_time(&self) -> bool {
        self.cx.remaining() <= MARGIN
    }

    async fn take_turns(
        &mut self,
        conversation: &Conversation,
        history: &mut History,
        rules: &mut dyn Rules,
    ) -> Result<Status> {
        let (tokens_before, mut failed_turns) = (self.report.tokens(), 0);
        let for_tools = estimate_tokens(&json!(conversation.offered).to_string());
        for turns_left in (0..self.limits.turns).rev() {
            if self.report.tokens() - tokens_before >= self.limits.tokens {
                return Ok(Status::MaxTokens);
            }
            if !history.fit(conversation.budget.tokens.saturating_sub(for_tools)) {
                return Err(Error::invalid(
                    "the task and its instructions do not fit in the model's context",
                )
                .hint("raise the runtime's `context_tokens`, if its server allows that"));
            }
            if let Some(turn) = history.faded.take() {
                self.readings.fade(turn);
            }
            let request = Completion::new(history.messages())
                .tools(conversation.offered.clone())
                .temperature(conversation.temperature);
            let Some(reply) = self.ask(&conversation.cx, request).await? else {
                return Ok(Status::Timeout);
            };
            self.report.iterations += 1;
            self.report.final_message = reply.text.trim().into();
            let wants_to_stop = reply.tool_calls.is_empty() && !reply.truncated;
            let (mut results, mut left) = (Vec::new(), conversation.budget.turn_bytes());
            for (at, call) in reply.tool_calls.iter().enumerate() {
                // Cut now, a result says how to get the rest. Cut later to fit, it could not.
                let bytes = (at < MOST_CALLS_IN_A_TURN).then(|| {
                    conversation
                        .budget
                        .result_bytes()
                        .min(left.max(LEAST_RESULT_BYTES))
                });
                let result = self.use_tool(conversation, call, rules, bytes).await?;
                left = left.saturating_sub(result.len());
                results.push(result);
            }
            let number = self.readings.end_turn();
            let review = rules.review(self, wants_to_stop).await?;
            if wants_to_stop && review.is_none() {
                return Ok(Status::Completed);
            }
            let has_failed = results.iter().all(|result| result.starts_with(FAILED));
            failed_turns = if has_failed { failed_turns + 1 } else { 0 };
            if failed_turns == MOST_FAILED_TURNS {
                let cause = results
                    .last()
                    .map(|it| &it[FAILED.len()..])
                    .or(review.as_deref());
                return Err(Error::failed(format!(
                    "the model got nowhere in {MOST_FAILED_TURNS} turns in a row. It was last told: {}",
                    shortened(cause.unwrap_or(CUT_OFF), 600)
                )));
            }
            let hurry = (turns_left == self.limits.turns / 5 && turns_left > 0).then(|| {
                format!(
                    "You have {turns_left} turns left. Finish what you have begun, and then report."
                )
            });
            let notes: Vec<_> = [reply.truncated.then(|| CUT_OFF.into()), review, hurry]
                .into_iter()
                .flatten()
                .collect();
            // Some servers refuse a turn that is empty.
            let text = if reply.text.is_empty() && results.is_empty() {
                "…".into()
            } else {
                reply.text
            };
            history.push(Turn {
                said: Message::new(Role::Assistant, text).tool_calls(reply.tool_calls),
                results,
                number,
                note: (!notes.is_empty()).then(|| notes.join("\n\n")),
            });
        }
        Ok(Status::MaxIterations)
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

    /// The result for the model. There is no room for one past the limit on calls. It is an error
    /// only if the run has been cancelled.
    async fn use_tool(
        &mut self,
        conversation: &Conversation,
        call: &ToolCall,
        rules: &mut dyn Rules,
        bytes: Option<usize>,
    ) -> Result<String> {
        let mut call = call.clone();
        // llm-wiki-ops's spelling, which a model may have met in a wiki's conventions.
        call.name = call.name.trim_start_matches("wiki.").into();
        self.cx
            .emit(Event::tool(shortened(&call.name, 60), tools::detail(&call)))
            .await;
        let started = Instant::now();
        let result = if let Some(bytes) = bytes {
            self.carry_out(&conversation.offered, call.clone(), rules, bytes)
                .await
        } else {
            Err(Error::invalid(format!(
                "make at most {MOST_CALLS_IN_A_TURN} calls in one turn"
            )))
        };
        self.report
            .note_call(&call, result.as_ref().err(), started.elapsed());
        match result {
            Ok(text) => Ok(text),
            Err(error) if error.kind == ErrorKind::Cancelled => Err(error),
            Err(error) => {
                let said = shortened(&error.to_string(), conversation.budget.result_bytes());
                self.cx
                    .emit(Event::progress(format!("  {}", shortened(&said, 300))))
                    .await;
                Ok(format!("{FAILED}{said}"))
            }
        }
    }

    /// The work is done by now, so a failure here costs only the conclusion.
    async fn conclude(
        &mut self,
        conversation: &Conversation,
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
                &shortened(
                    &self.report.final_message,
                    conversation.budget.result_bytes()
                )
            ),
            fenced(
                "changes",
                &shortened(
                    &self.report.list_changes(),
                    conversation.budget.result_bytes()
                )
            ),
            self.report.status.in_words(),
        );
        history.fit(
            conversation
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
                &conversation.cx,
                Completion::new(messages).temperature(instructions.temperature.min(0.2)),
            )
            .await
        {
            Ok(Some(reply)) => {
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

const CUT_OFF: &str = "Your reply was cut off at the length limit. Write less at a time.";

/// What stays the same through one conversation.
struct Conversation {
    /// With the conversation's own deadline.
    cx: Context,
    budget: TokenBudget,
    offered: Vec<Tool>,
    temperature: f64,
}
