//! Why a model server refused a request. Few have codes for it, so this goes by their words.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Request, Response};
use crate::{Completion, Error, ErrorKind, Result};

/// A validation error may quote the whole request.
const MOST_BYTES: usize = 4000;

/// Where such a quotation starts. A prompt's own words must not decide the kind of an error.
const ECHOES: [&str; 3] = ["\"input\":", "'input':", "input_value="];

const TOO_LONG: [&str; 11] = [
    "maximum prompt length",
    "maximum model length",
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum number of tokens allowed",
    "exceeded model token limit",
];
/// What stands before the size of the context, in the words of OpenAI, vLLM, llama.cpp, Anthropic,
/// Gemini, Mistral, xAI and Kimi.
const BEFORE_THE_SIZE: [&str; 9] = [
    "maximum prompt length is ",
    "maximum model length of ",
    "maximum context length is ",
    "context length of only ",
    "available context size (",
    " tokens > ",
    "maximum number of tokens allowed (",
    "too large for model with ",
    "exceeded model token limit: ",
];
const NO_QUOTA: [&str; 8] = [
    "insufficient_quota",
    "exceeded_current_quota",
    "exceeded your current quota",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "api usage limits",
    "billing_hard_limit",
];
const FILTERED: [&str; 5] = [
    "was flagged",
    "content_filter",
    "content_policy",
    "content filtering",
    "content exists risk",
];
/// The last two are the flags that vLLM and llama.cpp ask for.
const LACKING: [&str; 5] = [
    "not support",
    "unsupported",
    "not enabled",
    "enable-auto-tool-choice",
    "--jinja",
];

/// A model server's refusal, in its own words.
#[derive(Debug)]
pub struct Complaint {
    error: Error,
    /// The message, its codes and details, in lower case.
    text: String,
}

impl Complaint {
    /// Gives the response back if it is a success.
    pub async fn check(response: Response) -> Result<Response, Box<Self>> {
        let Some(error) = response.error() else {
            return Ok(response);
        };
        let body = response.text().await.unwrap_or_default();
        let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
        Err(Box::new(Self::new(error, &body)))
    }

    /// For an error inside a reply whose status was a success.
    pub fn midway(body: &Value) -> Self {
        // It gets the status that it would have had, by which the host decides on another try.
        let told = body["code"].as_u64().and_then(|it| u16::try_from(it).ok());
        let status = match told.filter(|it| (400..600).contains(it)) {
            Some(status) => status,
            None if body.to_string().contains("rate_limit") => 429,
            None if body["type"] == "invalid_request_error" => 400,
            None => 500,
        };
        let mut error = Error::from_status("", status);
        error.message = "the model server reported an error in its reply".into();
        Self::new(error, body)
    }

    fn new(error: Error, body: &Value) -> Self {
        // Gemini wraps its error in a list.
        let body = body.get(0).unwrap_or(body);
        let inner = body.get("error").unwrap_or(body);
        let places = [&inner["message"], &inner["detail"], inner];
        let words = match places.into_iter().find(|it| !it.is_null()) {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        };
        let echo = ECHOES.iter().filter_map(|it| words.find(it)).min();
        let words = &words[..words.floor_char_boundary(echo.unwrap_or(MOST_BYTES).min(MOST_BYTES))];
        let codes = ["code", "type", "param", "details", "metadata"].map(|key| &inner[key]);
        let codes = codes.iter().filter(|it| !it.is_null());
        let text = codes.fold(words.to_owned(), |text, code| format!("{text} {code}"));
        Self {
            error: error.upstream(words),
            text: text.to_lowercase(),
        }
    }

    /// Whether it holds any of these phrases, which are in lower case.
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    /// Whether it refuses the request itself, and names this field as a word.
    pub fn names(&self, field: &str) -> bool {
        let mut words = self.text.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.is_about_the_request() && words.any(|word| word == field)
    }

    /// Whether another request might have been taken.
    pub fn is_about_the_request(&self) -> bool {
        matches!(self.error.status, Some(400 | 422))
    }

    /// The whole number that follows a phrase.
    pub fn number_after(&self, phrase: &str) -> Option<u32> {
        let (_, rest) = self.text.split_once(phrase)?;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }

    /// The error for a refused completion, with its cause and cure. `aliases` pairs the server's
    /// names for fields with those of [`Completion::parameters`].
    pub fn explain(self, request: &Completion, aliases: &[(&str, &str)]) -> Error {
        let is_named = |parameter: &&str| {
            let mut aliases = aliases.iter().filter(|(_, ours)| ours == parameter);
            self.names(parameter) || aliases.any(|(theirs, _)| self.names(theirs))
        };
        let has_images = request.parameters().any(|it| it == "images");
        let is_blind = self.says(&["image", "multimodal", "vision"])
            && (self.says(&LACKING)
                || self.says(&["not a multimodal", "only supported", "unknown variant"]));
        // OpenAI answers 429 to a prompt that is longer than the tokens allowed in a minute.
        if self.says(if self.error.status == Some(429) {
            &["request too large"]
        } else {
            &TOO_LONG
        }) {
            let mut error = self.recast(
                ErrorKind::ContextLength,
                "the prompt is too long for the model",
            );
            error.context_tokens = BEFORE_THE_SIZE.iter().find_map(|it| self.number_after(it));
            error.hint("send less, or give the model a larger context")
        } else if self.says(&FILTERED) {
            self.recast(
                ErrorKind::Filtered,
                "the provider's content filter refused the request",
            )
        } else if has_images && is_blind {
            self.recast(ErrorKind::Unsupported, "the model cannot see images")
                .hint("choose another model, or leave the image out")
                .param("images")
        } else if let Some(name) = request.parameters().find(is_named) {
            self.recast(
                ErrorKind::Unsupported,
                &format!("the model server refused `{name}`"),
            )
            .hint("leave it out, or give another value")
            .param(name)
        } else if request.response_format.is_some() && self.says(&["json schema"]) {
            self.recast(
                ErrorKind::Unsupported,
                "the model server refused the schema in `response_format`",
            )
            .param("response_format")
        } else if !request.tools.is_empty()
            && self.says(&["tool", "function call"])
            && self.says(&LACKING)
        {
            let message = "the model server does not support tool calls with this model";
            self.recast(ErrorKind::Unsupported, message)
                .hint("choose another model, or set `tools = false`")
                .param("tools")
        } else {
            self.into_error()
        }
    }

    /// The error for any other refused request.
    pub fn into_error(self) -> Error {
        // Gemini speaks of quota for a limit by the minute too, and then says when to retry.
        let passes = self.says(&["retry in", "perminute"]) && !self.says(&["perday"]);
        if self.error.status == Some(402) || self.says(&NO_QUOTA) && !passes {
            let message = "the account at the model server has no quota or credit left";
            return self
                .recast(ErrorKind::QuotaExceeded, message)
                .hint("check its billing");
        }
        // Gemini and xAI answer a wrong key with 400.
        if self.says(&["api key not valid", "incorrect api key", "api_key_invalid"]) {
            let mut error = self.error;
            error.kind = ErrorKind::Unauthorized;
            return error.hint("check `api_key`");
        }
        match self.error.status {
            Some(400 | 422) => self.error.hint("check `model`, `max_tokens` and `extra`"),
            Some(401 | 403) => self.error.hint("check `api_key`"),
            Some(404 | 405) => self.error.hint("check `base_url` and `model`"),
            Some(413) => self
                .recast(
                    ErrorKind::ContextLength,
                    "the request is too large for the model server",
                )
                .hint("send less"),
            Some(429) => self.error.hint("wait, or check the account's limits"),
            _ => self.error,
        }
    }

    fn recast(&self, kind: ErrorKind, message: &str) -> Error {
        Error {
            kind,
            message: message.into(),
            ..self.error.clone()
        }
    }
}

/// Gets JSON from a model server. A failure has the server's own words.
pub async fn fetch<T: DeserializeOwned>(request: Request<'_>) -> Result<T> {
    let checked = Complaint::check(request.exchange().await?).await;
    checked.map_err(|it| it.into_error())?.json().await
}
