//! What one server demands that others refuse. Each is learned from a refusal, and kept once a
//! request with it has succeeded.

use pontoon_plugin_api::http::Complaint;

use crate::Api;
use crate::outgoing::Outgoing;

const MISTRAL_NAMES: [&str; 7] = [
    "mistral",
    "mixtral",
    "ministral",
    "magistral",
    "devstral",
    "codestral",
    "pixtral",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    /// The model has no chat completions.
    Responses,
    /// It takes no tools on chat completions.
    ResponsesForTools,
    NoStreamOptions,
    NoTemperature,
    /// OpenAI's reasoning models refuse `max_tokens`, while other servers know only that name.
    MaxCompletionTokens,
    /// DeepSeek and Kimi want reasoning even in a turn that another model wrote.
    ReasoningInEveryTurn,
    /// Gemini wants a signature even on a call that another model made.
    SignedCalls,
    /// The reasoning that was sent back is not accepted.
    NoState,
    /// The same, from a server that never takes back what it gives.
    NeverState,
    /// Mistral wants the assistant to speak between a tool and the user.
    NoUserAfterTool,
    /// Mistral wants the id of a call to be nine letters and digits.
    ShortCallIds,
    /// Mistral's name for `seed`.
    RandomSeed,
}

impl Quirk {
    /// Those that a model's name gives away.
    pub fn by_name(model: &str) -> Vec<Self> {
        let model = model.to_lowercase();
        let is_mistral = MISTRAL_NAMES.iter().any(|name| model.contains(name));
        Vec::from_iter(is_mistral.then_some(Self::NoUserAfterTool))
    }

    /// One that would answer the complaint and has not been tried, so that retries end.
    pub fn answering(complaint: &Complaint, sent: &Outgoing<'_>) -> Option<Self> {
        let request = sent.request;
        let about = |phrases: &[&str]| complaint.is_about_the_request() && complaint.says(phrases);
        let may_switch = sent.settings.api == Api::Auto && !sent.is_for_responses();
        let wants_responses = may_switch && complaint.says(&["v1/responses", "responses api"]);
        let is_for_tools = !request.tools.is_empty() && complaint.says(&["tools"]);
        let is_missing = about(&["missing", "passed back", "required"]);
        let state = [
            "signature",
            "reasoning_content",
            "reasoning_details",
            "encrypted",
            "extra_content",
            "'reasoning'",
        ];
        let has_state = request.messages.iter().any(|message| {
            message.state.is_some() || message.tool_calls.iter().any(|call| call.state.is_some())
        });
        [
            (Self::ResponsesForTools, wants_responses && is_for_tools),
            (Self::Responses, wants_responses),
            (
                Self::NoUserAfterTool,
                about(&["role 'user' after role 'tool'"]),
            ),
            (
                Self::ShortCallIds,
                about(&["tool call id"]) && about(&["length of 9", "length 9"]),
            ),
            (
                Self::SignedCalls,
                is_missing && about(&["thought_signature", "thought signature"]),
            ),
            (
                Self::ReasoningInEveryTurn,
                is_missing && about(&["reasoning_content"]),
            ),
            (
                Self::NeverState,
                has_state
                    && about(&state)
                    && about(&["unsupported", "not permitted", "not allowed", "unknown"]),
            ),
            (Self::NoState, has_state && about(&state)),
            (
                Self::NoStreamOptions,
                sent.stream && complaint.names("stream_options"),
            ),
            (
                Self::MaxCompletionTokens,
                complaint.names("max_completion_tokens") && about(&["unsupported", "not support"]),
            ),
            (
                Self::NoTemperature,
                request.temperature.is_some() && complaint.names("temperature"),
            ),
            (
                Self::RandomSeed,
                request.seed.is_some() && complaint.names("seed") && about(&["extra_forbidden"]),
            ),
        ]
        .into_iter()
        .find_map(|(quirk, applies)| (applies && !sent.has(quirk)).then_some(quirk))
    }

    /// Whether it says something about the server, and not only about this request.
    pub fn lasts(self, sent: &Outgoing<'_>) -> bool {
        match self {
            Self::NoState => false,
            // Above 1, a server may object only to the value.
            Self::NoTemperature => sent.request.temperature.is_none_or(|it| it <= 1.0),
            _ => true,
        }
    }
}
