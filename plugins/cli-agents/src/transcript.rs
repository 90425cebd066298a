//! What a program's events have said so far, in terms common to all of them.

use std::time::SystemTime;

use pontoon_plugin_api::prelude::*;
use serde_json::Value;

use crate::usage_limit;

const LONGEST_DETAIL: usize = 160;

#[derive(Debug, Default)]
pub(crate) struct Transcript {
    /// Not yet passed on.
    pub events: Vec<Event>,
    /// The text since the last use of a tool. What came before that was an aside.
    pub answer: String,
    /// The program's own id for the conversation.
    pub session: String,
    pub usage: Usage,
    /// As it was last passed on.
    pub reported_usage: Usage,
    /// When its usage limit ends, if an event has said so.
    pub limit_ends: Option<SystemTime>,
    pub warnings: Vec<String>,
    /// Set by the final event. A failure may come sooner, and ends the run at once.
    pub end: Option<Result<()>>,
    /// For a program without a final event: it may end here, since its model has finished.
    pub is_at_rest: bool,
    pub has_text: bool,
    pub has_used_tools: bool,
    pub needs_gap: bool,
}

impl Transcript {
    /// The next piece of the current message.
    pub fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let gap = if std::mem::take(&mut self.needs_gap) && self.has_text {
            "\n\n"
        } else {
            ""
        };
        self.events.push(Event::text(format!("{gap}{text}")));
        self.answer += text;
        self.has_text = true;
    }

    /// A whole message, which takes the place of any before it as the answer.
    pub fn message(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.new_message();
            self.text(text);
        }
    }

    pub fn new_message(&mut self) {
        self.answer.clear();
        self.needs_gap = true;
    }

    pub fn tool(&mut self, name: &str, input: &Value) {
        self.new_message();
        self.has_used_tools = true;
        let keys = [
            "command",
            "cmd",
            "file_path",
            "filePath",
            "path",
            "pattern",
            "query",
            "url",
        ];
        let telling = input
            .as_str()
            .or_else(|| keys.iter().find_map(|key| input[key].as_str()));
        self.events.push(Event::tool(
            name,
            brief(telling.unwrap_or_default(), LONGEST_DETAIL),
        ));
    }

    pub fn progress(&mut self, message: &str) {
        self.events
            .push(Event::progress(brief(message, LONGEST_DETAIL)));
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) && self.warnings.len() < 20 {
            self.warnings.push(warning);
        }
    }

    pub fn refused(&mut self, tool: &str) {
        self.warn(format!("the agent was not allowed to use {tool}"));
    }

    pub fn tokens(&mut self, input: &Value, output: &Value) {
        self.usage += Usage::new()
            .input_tokens(input.as_u64().unwrap_or(0))
            .output_tokens(output.as_u64().unwrap_or(0));
    }

    pub fn succeed(&mut self) {
        self.end.get_or_insert(Ok(()));
    }

    /// `status` is the model server's, if the event gives it; otherwise the words are searched for one.
    pub fn fail(&mut self, message: &str, status: Option<u64>) {
        let mut error = failure(message, status);
        let wait = self
            .limit_ends
            .and_then(|it| it.duration_since(SystemTime::now()).ok());
        if let Some(wait) = wait.filter(|_| error.kind == ErrorKind::RateLimited) {
            error = error.retry_after(wait);
        }
        self.end = Some(Err(error));
    }
}

pub(crate) fn failure(message: &str, status: Option<u64>) -> Error {
    let lower = message.to_lowercase();
    let numbers = || {
        lower
            // Joined to other text, it is a port, a line number, a version or part of an id.
            .split(|c: char| c.is_whitespace() || "\"',=()[]{}".contains(c))
            .filter_map(|word| word.trim_matches(['.', ':', ';']).parse().ok())
    };
    let status = status
        .and_then(|status| u16::try_from(status).ok())
        .filter(|status| (400..600).contains(status));
    let status = status
        .or_else(|| numbers().find(|number| [401, 403, 429, 500, 502, 503, 529].contains(number)));
    let status = usage_limit::is_reached(message).then_some(429).or(status);
    let wants_login = ["api key", "api_key", "logged in", "login", "authenticat"]
        .iter()
        .any(|it| lower.contains(it));
    let mut error = match status {
        Some(status) => Error::from_status("its model", status),
        None if wants_login => Error::new(ErrorKind::Unauthorized, ""),
        None => Error::failed(""),
    };
    error.message = [error.message.as_str(), message]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(": ");
    match error.kind {
        ErrorKind::Unauthorized => {
            error.hint("log in with the program itself, or correct its API key")
        }
        ErrorKind::RateLimited => match usage_limit::reset_in(message, &jiff::ZonedDateTime::now())
        {
            Some(wait) => error.retry_after(wait),
            None => error,
        },
        _ => error,
    }
}

/// On one line, and cut to `chars`.
pub(crate) fn brief(text: &str, chars: usize) -> String {
    let line = text
        .split_whitespace()
        .take(chars)
        .collect::<Vec<_>>()
        .join(" ");
    match line.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// A field as text; empty if it is anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
