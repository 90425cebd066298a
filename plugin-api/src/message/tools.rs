use serde::de::DeserializeOwned;

use super::{ContentPart, Object, Prompt, ProviderState};

message! {
    /// The tools that an adapter offers to one caller.
    pub struct Toolset(tools: Vec<Tool>) {
        /// The tools.
        pub tools: Vec<Tool>,
        /// Advice for a model that uses them.
        pub instructions: String,
        /// Whether the adapter also has resources.
        pub resources: bool,
        /// All of it keeps to the call's `rights.only_sources`. Otherwise a caller with that limit
        /// is offered none of it, unless the limit names this adapter.
        pub keeps_to_sources: bool,
        /// The sources whose pages one of its listed tools reads. If that is all of them, the host
        /// keeps its own tools for that out of a local client's list.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub reads_sources: Vec<String>,
        /// Its prompts.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub prompts: Vec<Prompt>,
        /// Resources whose `uri` is an RFC 6570 template.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub resource_templates: Vec<Resource>,
        /// How the URIs of its resources begin. Where one matches, no other adapter is asked.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub uri_prefixes: Vec<String>,
    }

    /// A named function.
    pub struct Tool(name: String, description: String) {
        /// Letters, digits, `-` and `_`.
        pub name: String,
        /// Tells a model when and how to use it.
        pub description: String,
        /// A JSON Schema for its arguments. The host refuses what it forbids. Empty lists none.
        pub input_schema: Object,
        /// What it does to the world.
        #[serde(skip_serializing_if = "Effect::is_unknown")]
        pub effect: Effect,
        /// It changes nothing. The host sets this for the effect `read_only`.
        pub read_only: bool,
        /// It needs the right to write even for the operator. The host sets this for the effect `writes`.
        pub needs_write: bool,
        /// It can be called but is left out of clients' lists, to save their context.
        pub unlisted: bool,
        /// Only other adapters may call it.
        pub callbacks_only: bool,
        /// The server of a model that is offered it must enforce `input_schema`.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub strict: bool,
        /// A name for people.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub title: String,
        /// A JSON Schema for the `data` of its output. Empty promises nothing.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub output_schema: Object,
        /// Calling it twice does no more than calling it once, so a replica may repeat a call.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub idempotent: bool,
        /// Further MCP fields, such as `annotations`, `icons` and `_meta`. The host passes them on unread.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub extra: Object,
    }

    /// A request to use a tool.
    pub struct ToolCall(name: String) {
        /// Pairs a model's request with its result.
        pub id: String,
        /// The tool's name.
        pub name: String,
        /// Its arguments.
        pub arguments: Object,
        /// What the provider attached to this call. It goes back to the model, and not to the tool.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub state: Option<Box<ProviderState>>,
        /// The request's further MCP fields, such as `_meta`.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub extra: Object,
    }

    /// What a tool gave.
    pub struct ToolOutput(text: String) {
        /// For a model or a person.
        pub text: String,
        /// The same for a program.
        pub data: Option<Object>,
        /// The tool ran, and this output describes its failure.
        pub is_error: bool,
        /// The whole content, in order, when it is more than text. `text` then stands for it, and
        /// the host fills that in if it is empty.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub parts: Vec<ContentPart>,
        /// Further MCP fields, such as `_meta`. The host passes them on unread.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub extra: Object,
    }

    /// Asks for a page of resources.
    pub struct ResourceQuery() {
        /// The `next_cursor` of the page before; empty for the first.
        pub cursor: String,
    }

    /// A page of resources.
    pub struct ResourceList(resources: Vec<Resource>) {
        /// The resources, without their text.
        pub resources: Vec<Resource>,
        /// Empty on the last page.
        pub next_cursor: String,
    }

    /// A document that a client can attach to a conversation.
    pub struct Resource(uri: String) {
        /// Identifies it.
        pub uri: String,
        /// What to show in a list.
        pub name: String,
        /// What it is about.
        pub description: String,
        /// Such as `text/markdown`.
        pub mime_type: String,
        /// Its content, when it is read.
        pub text: String,
        /// Its content as `file` parts, in place of `text`, when it is binary or has several.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub parts: Vec<ContentPart>,
        /// Further MCP fields, such as `title`, `size` and `_meta`. The host passes them on unread.
        #[serde(skip_serializing_if = "Object::is_empty")]
        pub extra: Object,
    }
}

/// What a tool does to the world, which decides who may call it.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so any caller may use it.
    ReadOnly,
    /// It changes the user's data, so even the operator needs the right to write.
    Writes,
    /// It may change something. Over HTTP and in a callback, it needs the right to write.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Effect {
    fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }
}

impl Tool {
    /// Sets `read_only` and `needs_write` from the effect, if one is stated.
    #[doc(hidden)]
    #[must_use]
    pub fn with_effect_flags(self) -> Self {
        match self.effect {
            Effect::ReadOnly => self.read_only(true),
            Effect::Writes => self.read_only(false).needs_write(true),
            Effect::Unknown => self,
        }
    }

    /// The input schema in the complete form that models and MCP clients insist on.
    pub fn object_schema(&self) -> Object {
        let mut schema = self.input_schema.clone();
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(Object::new().into());
        schema
    }
}

impl ToolCall {
    /// Reads the arguments as `T`. The error names the one at fault.
    pub fn parse<T: DeserializeOwned>(&self) -> crate::Result<T> {
        super::parse_object(&self.arguments).map_err(|mut error| {
            error.message = format!("bad arguments for {}: {}", self.name, error.message);
            error
        })
    }
}
