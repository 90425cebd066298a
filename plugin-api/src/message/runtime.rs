use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ContentPart, Object, PartKind, Tool, ToolCall};

message! {
    /// What a runtime is and can do.
    pub struct RuntimeInfo() {
        /// The model that it uses unless told otherwise.
        pub model: String,
        /// All that its server offers, for a person to choose from.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub models: Vec<String>,
        /// How many tokens fit in a request and its reply. The host keeps prompts within it.
        pub context_tokens: Option<u32>,
        /// What the router may choose it for. `tools` means that it can make tool calls, and
        /// `vision` that it can see images.
        pub capabilities: Vec<String>,
        /// The optional parts of a [`Completion`] that it passes on, of `images`, `strict`,
        /// `tool_choice`, `parallel_tool_calls`, `response_format`, `stop`, `seed`, `top_p`,
        /// `presence_penalty`, `frequency_penalty` and `reasoning_effort`. It gets no request with another.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub parameters: Vec<String>,
        /// Its server may know better, so the host calls `describe` before it relies on this.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub provisional: bool,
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
        /// They are a client's own: they get no prefix, and one that is too long is refused.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub verbatim: bool,
        /// The length that the vectors must have, for a model that can shorten them.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub dimensions: Option<u32>,
    }

    /// The vectors of some texts.
    pub struct Embedded(vectors: Vec<Vec<f32>>) {
        /// One for each text, in order, and all of one length.
        pub vectors: Vec<Vec<f32>>,
        /// What they cost, where that is known.
        pub usage: Usage,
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
        /// It must call a tool. Unset leaves that to the model.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tool_choice: Option<ToolChoice>,
        /// It may make only one call in a turn, if this is false.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub parallel_tool_calls: Option<bool>,
        /// The reply must be JSON.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub response_format: Option<Box<ResponseFormat>>,
        /// Texts at which the reply ends.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub stop: Vec<String>,
        /// Makes sampling repeatable.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub seed: Option<i64>,
        /// The share of likely tokens that it samples from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub top_p: Option<f64>,
        /// Discourages tokens that have occurred.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub presence_penalty: Option<f64>,
        /// Discourages tokens by how often they have occurred.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub frequency_penalty: Option<f64>,
        /// How long it thinks, such as `none`, `low` or `high`.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub reasoning_effort: String,
    }

    /// The tool that a model must call.
    pub struct ToolChoice() {
        /// Its name; empty for any.
        pub name: String,
    }

    /// The JSON that a reply must be.
    pub struct ResponseFormat() {
        /// Its JSON Schema. Without one, any object will do.
        pub schema: Option<Object>,
        /// The schema's name.
        pub name: String,
        /// Tells the model what it is for.
        pub description: String,
        /// The server must enforce the schema.
        pub strict: bool,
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
        /// Those of them that came from the provider's cache.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub cached_tokens: Option<u64>,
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

impl Completion {
    /// The optional parts that it uses, as [`RuntimeInfo`] names them.
    pub fn parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        let mut parts = self.messages.iter().flat_map(|message| &message.parts);
        let used = [
            ("images", parts.any(|part| part.kind == PartKind::Image)),
            ("strict", self.tools.iter().any(|tool| tool.strict)),
            ("tool_choice", self.tool_choice.is_some()),
            ("parallel_tool_calls", self.parallel_tool_calls.is_some()),
            ("response_format", self.response_format.is_some()),
            ("stop", !self.stop.is_empty()),
            ("seed", self.seed.is_some()),
            ("top_p", self.top_p.is_some()),
            ("presence_penalty", self.presence_penalty.is_some()),
            ("frequency_penalty", self.frequency_penalty.is_some()),
            ("reasoning_effort", !self.reasoning_effort.is_empty()),
        ];
        used.into_iter()
            .filter_map(|(name, is_used)| is_used.then_some(name))
    }

    /// No tokenizer makes more tokens of its text than this: one for each byte, and the template's.
    pub fn most_tokens(&self) -> usize {
        let json = serde_json::to_vec(&self.tools).map_or(0, |it| it.len());
        let of_call =
            |call: &ToolCall| serde_json::to_vec(&call.arguments).map_or(0, |it| it.len()) + 64;
        let of_message =
            |it: &Message| it.text.len() + 16 + it.tool_calls.iter().map(of_call).sum::<usize>();
        json + self.messages.iter().map(of_message).sum::<usize>() + 256
    }

    /// A cautious guess at its length, as [`estimate_tokens`] makes. Images are not counted.
    pub fn estimate_tokens(&self) -> usize {
        let json = |object| estimate_tokens(&serde_json::to_string(object).unwrap_or_default());
        let calls = self.messages.iter().flat_map(|it| &it.tool_calls);
        let texts = self.messages.iter().map(|it| estimate_tokens(&it.text) + 4);
        let tools = self.tools.iter();
        texts
            .chain(calls.map(|it| json(&it.arguments)))
            .chain(tools.map(|it| json(&it.input_schema) + estimate_tokens(&it.description)))
            .sum()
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
        if let Some(cached) = other.cached_tokens {
            self.cached_tokens = Some(self.cached_tokens.unwrap_or(0).saturating_add(cached));
        }
        if let Some(cost) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
    }
}

/// A cautious guess at the tokens in `text`, for when the model's tokenizer is unknown:
/// one for every three ASCII characters, and one for each other character.
pub fn estimate_tokens(text: &str) -> usize {
    if text.is_ascii() {
        return text.len().div_ceil(3);
    }
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(3) + (text.chars().count() - ascii)
}
