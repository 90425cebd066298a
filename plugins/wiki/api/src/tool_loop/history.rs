//! A conversation, kept within the model's context. A call and its results stay or go together.

use itertools::Itertools;
use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use super::{call_summary, json_tokens};
use crate::text::shortened;

/// What is left of an old result, or of a long argument.
const STUB_BYTES: usize = 400;
const MOST_STEPS_LISTED: usize = 40;

pub struct History {
    system: String,
    task: String,
    /// A line for each call of the turns that were dropped.
    dropped: Vec<String>,
    turns: Vec<Turn>,
    /// The number of the latest turn that has lost text.
    pub(super) cut_up_to: Option<usize>,
}

pub(super) struct Turn {
    message: Message,
    /// One for each of its calls.
    results: Vec<CallResult>,
    /// What the driver tells the model after them.
    note: Option<String>,
    number: usize,
    /// What the model wrote beyond its text and calls, which its state brings back into the context.
    reasoning_tokens: usize,
}

struct CallResult {
    text: String,
    is_error: bool,
}

impl History {
    pub fn new(system: String, task: String) -> Self {
        Self {
            system,
            task,
            dropped: Vec::new(),
            turns: Vec::new(),
            cut_up_to: None,
        }
    }

    pub fn is_at_start(&self) -> bool {
        self.turns.is_empty()
    }

    pub(super) fn push(&mut self, turn: Turn) {
        self.turns.push(turn);
    }

    /// Makes it fit, if it can. It then cuts well below the limit, so that the start of the
    /// conversation stays the same for some turns and a server's cache stays of use.
    pub fn fit(&mut self, tokens: usize) -> bool {
        if self.tokens() <= tokens {
            return true;
        }
        let aim = tokens * 3 / 4;
        for at in 0..self.turns.len().saturating_sub(1) {
            if self.tokens() > aim {
                self.cut_up_to = self.cut_up_to.max(self.turns[at].shorten(STUB_BYTES));
            }
        }
        while self.tokens() > aim && self.turns.len() > 1 {
            let turn = self.turns.remove(0);
            self.dropped.extend(turn.steps());
            self.cut_up_to = self.cut_up_to.max(Some(turn.number));
            self.dropped
                .drain(..self.dropped.len().saturating_sub(MOST_STEPS_LISTED));
        }
        let mut bytes = tokens * 3;
        while self.tokens() > tokens && bytes > STUB_BYTES / 4 {
            bytes = bytes * 3 / 4;
            let cut = self.turns.iter_mut().filter_map(|turn| turn.shorten(bytes));
            self.cut_up_to = self.cut_up_to.max(cut.max());
        }
        while self.tokens() > tokens && !self.dropped.is_empty() {
            self.dropped.remove(0);
        }
        if self.tokens() > tokens {
            self.turns.iter_mut().for_each(Turn::forget_reasoning);
        }
        self.tokens() <= tokens
    }

    pub fn messages(&self) -> Vec<Message> {
        let mut task = self.task.clone();
        if !self.dropped.is_empty() {
            task += "\n\nEarlier turns were dropped to save room. You had made these calls:\n";
            task += &self.dropped.join("\n");
        }
        let mut messages = vec![
            Message::new(Role::System, &self.system).cache(true),
            Message::new(Role::User, task),
        ];
        for turn in &self.turns {
            messages.push(turn.message.clone());
            let results = turn.message.tool_calls.iter().zip(&turn.results);
            messages.extend(results.map(|(call, result)| {
                Message::new(Role::Tool, &result.text).tool_call_id(&call.id)
            }));
            messages.extend(turn.note.iter().map(|note| Message::new(Role::User, note)));
        }
        if let Some(last) = messages.last_mut() {
            last.cache = true;
        }
        messages
    }

    /// As plain text, since some servers refuse tool calls in a request that offers no tools.
    pub fn transcript(&self) -> String {
        let turns = self.turns.iter().map(|turn| {
            let calls = turn.message.tool_calls.iter().zip(&turn.results);
            let calls = calls.map(|(call, result)| {
                format!("> {} {}\n{}\n", call.name, call_summary(call), result.text)
            });
            format!("{}\n{}", turn.message.text, calls.collect::<String>())
        });
        let opening = [self.task.clone(), self.dropped.join("\n")];
        opening.into_iter().chain(turns).join("\n")
    }

    pub(super) fn tokens(&self) -> usize {
        let reasoning = self.turns.iter().map(|turn| turn.reasoning_tokens);
        self.messages()
            .iter()
            .map(visible_tokens)
            .chain(reasoning)
            .sum()
    }
}

fn visible_tokens(message: &Message) -> usize {
    let of_call = |call: &ToolCall| 8 + json_tokens(&(&call.id, &call.name, &call.arguments));
    4 + estimate_tokens(&message.text) + message.tool_calls.iter().map(of_call).sum::<usize>()
}

impl Turn {
    pub fn new(
        number: usize,
        reply: Reply,
        results: Vec<Result<String>>,
        note: Option<String>,
        error_bytes: usize,
    ) -> Self {
        // Some servers refuse a turn that is empty.
        let is_empty = reply.text.is_empty() && results.is_empty();
        let text = if is_empty { "…" } else { &reply.text };
        let error_text = |it: Error| format!("Error: {}", shortened(&it.to_string(), error_bytes));
        let result = |it: Result<String>| CallResult {
            is_error: it.is_err(),
            text: it.unwrap_or_else(error_text),
        };
        let message = Message::new(Role::Assistant, text)
            .tool_calls(reply.tool_calls)
            .state(reply.state);
        let written = usize::try_from(reply.usage.output_tokens).unwrap_or_default();
        let has_state =
            message.state.is_some() || message.tool_calls.iter().any(|it| it.state.is_some());
        Self {
            reasoning_tokens: if has_state {
                written.saturating_sub(visible_tokens(&message))
            } else {
                0
            },
            message,
            results: results.into_iter().map(result).collect(),
            note,
            number,
        }
    }

    fn forget_reasoning(&mut self) {
        (self.message.state, self.reasoning_tokens) = (None, 0);
        self.message
            .tool_calls
            .iter_mut()
            .for_each(|call| call.state = None);
    }

    /// Returns its number, if anything was cut.
    fn shorten(&mut self, bytes: usize) -> Option<usize> {
        let mut cut_up_to = None;
        const MARK: &str = "[cut to save room]";
        let arguments = self
            .message
            .tool_calls
            .iter_mut()
            .flat_map(|call| call.arguments.values_mut());
        let arguments = arguments.filter_map(|value| match value {
            Value::String(text) => Some(text),
            _ => None,
        });
        let texts = self
            .results
            .iter_mut()
            .map(|result| &mut result.text)
            .chain([&mut self.message.text])
            .chain(&mut self.note)
            .chain(arguments);
        for text in texts.filter(|text| text.len() > bytes + 2 * MARK.len()) {
            *text = format!("{} {MARK}", shortened(text, bytes));
            cut_up_to = Some(self.number);
        }
        cut_up_to
    }

    fn steps(&self) -> Vec<String> {
        let calls = self.message.tool_calls.iter().zip(&self.results);
        calls
            .map(|(call, result)| {
                let end = if result.is_error { " (failed)" } else { "" };
                format!("- {} {}{end}", call.name, call_summary(call))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_fits_and_no_call_loses_its_result(
            turns in prop::collection::vec(prop::collection::vec((0..4000_usize, 0..4000_usize), 1..4), 1..20),
            budget in 1500..6000_usize,
        ) {
            let mut history = History::new("The rules.".into(), "The task.".into());
            for (turn, sizes) in turns.iter().enumerate() {
                let call = |(at, (size, _)): (usize, &(usize, usize))| {
                    let arguments = json!({"slug": format!("p{turn}"), "content": "x".repeat(*size)});
                    ToolCall::new("update_node").id(format!("{turn}.{at}")).arguments(arguments)
                };
                let calls: Vec<_> = sizes.iter().enumerate().map(call).collect();
                let results = sizes.iter().map(|(_, size)| Ok("雾".repeat(*size))).collect();
                history.push(Turn::new(turn, Reply::new("").tool_calls(calls), results, None, 1000));

                prop_assert!(history.fit(budget));
                prop_assert!(history.tokens() <= budget);
                let messages = history.messages();
                prop_assert!(messages[0].text == "The rules." && messages[1].text.starts_with("The task."));
                let asked: Vec<_> = messages.iter().flat_map(|it| &it.tool_calls).map(|it| &it.id).collect();
                let answered: Vec<_> = messages.iter().filter(|it| it.role == Role::Tool).map(|it| &it.tool_call_id).collect();
                prop_assert_eq!(&asked, &answered);
                let latest = format!("{turn}.0");
                prop_assert!(asked.contains(&&latest));
            }
        }
    }

    #[test]
    fn a_task_that_is_too_long_does_not_fit() {
        assert!(!History::new(String::new(), "word ".repeat(3000)).fit(1000));
    }
}
