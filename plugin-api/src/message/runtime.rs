use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ContentPart, Object, Tool, ToolCall};

message! {
    /// What a runtime is and can do.
    pub struct RuntimeInfo() {
        /// The model that it uses unless told otherwise.
        pub model: String,
        /// How many tokens fit in a request and its reply. The host keeps prompts within it.
        pub context_tokens: Option<u32>,
        /// What the router may choose it for. `tools` means that it can make tool calls.
        pub capabilities: Vec<String>,
        /// Set if it can also turn texts into vectors.
        pub embedder: Option<Embedder>,
        /// It only embeds, and is never asked to complete.
        pub embed_only: bool,
    }

    /// A way to turn texts into vectors.
    pub struct Embedder(model: String) {
        /// Names the model, and anything else that changes its vectors. Only vectors made under
        /// the same name are compared.
        pub model: String,
        /// Whether it computes them itself, so that the texts go to no other server.
        pub local: bool,
    }

    /// Texts to turn into vectors.
    pub struct Embed(model: String, texts: Vec<String>) {
        /// The [`Embedder`]'s model. No other stands in for it.
        pub model: String,
        /// The texts. One that is too long for the model may be cut, or refused.
        pub texts: Vec<String>,
        /// They are questions, not passages. Some models must be told.
        pub queries: bool,
        /// They may go to an embedder that is not `local`.
        pub allow_remote: bool,
    }

    /// The vectors of some texts.
    pub struct Embedded(vectors: Vec<Vec<f32>>) {
        /// One for each text, in order, and all of one length.
        pub vectors: Vec<Vec<f32>>,
    }

    /// A request to a model.
    pub struct Completion(messages: Vec<Message>) {
        /// The conversation so far.
        pub messages: Vec<Message>,
        /// Tools that the model may ask for.
        pub tools: Vec<Tool>,
        /// Overrides the runtime's model.
        pub model: String,
        /// The sampling temperature.
        pub temperature: Option<f64>,
        /// The longest reply.
        pub max_tokens: Option<u32>,
    }

    /// One turn of a conversation.
    pub struct Message(role: Role, text: String) {
        /// Who speaks.
        pub role: Role,
        /// What they say, or a tool's result.
        pub text: String,
        /// Tools that the assistant asked for.
        pub tool_calls: Vec<ToolCall>,
        /// The call that a tool's result answers.
        pub tool_call_id: String,
        /// The conversation up to here will be sent again, so it is worth caching.
        pub cache: bool,
        /// The whole content, in order, when it is more than text. `text` then stands for it, and
        /// the host fills that in if it is empty.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub parts: Vec<ContentPart>,
        /// The `state` of the reply that this turn repeats.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub state: Option<Box<ProviderState>>,
    }

    /// A model's reply. It holds the whole text, even when that was streamed.
    pub struct Reply(text: String) {
        /// The answer.
        pub text: String,
        /// Tools that the model wants called.
        pub tool_calls: Vec<ToolCall>,
        /// Whether the length limit cut it short.
        pub truncated: bool,
        /// The model that replied.
        pub model: String,
        /// What it used.
        pub usage: Usage,
        /// Why it ended. If a runtime does not say, the host infers it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub finish_reason: Option<FinishReason>,
        /// Copy it to the message that repeats this reply in the next request.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub state: Option<Box<ProviderState>>,
    }

    /// What a provider wants sent back with a conversation, such as signed reasoning.
    pub struct ProviderState(data: Object) {
        /// The runtime that made it. The host sets this, and gives the state to no other adapter.
        pub runtime: String,
        /// Whatever that runtime needs. Nobody else reads it.
        pub data: Object,
    }

    /// What one call used.
    #[derive(Copy)]
    pub struct Usage() {
        /// Tokens read, cached ones included.
        pub input_tokens: u64,
        /// Tokens written.
        pub output_tokens: u64,
        /// The price in US dollars, where it is known.
        pub cost_usd: Option<f64>,
    }
}

/// Why a model stopped writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// It had finished.
    Stop,
    /// It reached the length limit. The host then sets `truncated` too.
    Length,
    /// It waits for the results of its tool calls.
    ToolCalls,
    /// It declined to answer.
    Refusal,
    /// The provider's filter cut or withheld the reply.
    Filtered,
    /// A reason that this release does not know.
    #[serde(other)]
    Unknown,
}

/// Who speaks in a [`Message`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Standing instructions.
    System,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
    /// The person.
    #[default]
    #[serde(other)]
    User,
}

// It is boxed in messages, most of which have none.
impl super::IntoField<Option<Box<Self>>> for ProviderState {
    fn into_field(self) -> Option<Box<Self>> {
        Some(Box::new(self))
    }
}

impl Embedded {
    /// Fails as `bad_reply` unless there are `count` vectors of one length, with finite numbers.
    #[doc(hidden)]
    pub fn checked(self, count: usize) -> crate::Result<Self> {
        let length = self.vectors.first().map_or(0, Vec::len);
        let fault = if self.vectors.len() != count {
            format!("{} vectors for {count} texts", self.vectors.len())
        } else if self
            .vectors
            .iter()
            .any(|it| it.is_empty() || it.len() != length)
        {
            "vectors that are empty or differ in length".into()
        } else if self.vectors.iter().flatten().any(|it| !it.is_finite()) {
            "a number that is not finite".into()
        } else {
            return Ok(self);
        };
        Err(crate::Error::bad_reply(format!(
            "the embedder gave {fault}"
        )))
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

/// A cautious guess at the tokens in `text`, for when the model's tokenizer is unknown:
/// one for every three ASCII characters, and one for each other character.
pub fn estimate_tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(3) + (text.chars().count() - ascii)
}
