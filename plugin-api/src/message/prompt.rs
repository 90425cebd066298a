use super::{ContentPart, Object, Role};

message! {
    /// A template of messages, which a user picks in a client.
    pub struct Prompt(name: String) {
        /// Letters, digits, `-` and `_`.
        pub name: String,
        /// What it is for.
        pub description: String,
        /// What the user fills in.
        pub arguments: Vec<PromptArgument>,
        /// Further MCP fields, such as `title` and `icons`. The host passes them on unread.
        pub extra: Object,
    }

    /// One of a prompt's arguments.
    pub struct PromptArgument(name: String) {
        /// Its name.
        pub name: String,
        /// What to give.
        pub description: String,
        /// Whether it must be given. Unset counts as no.
        pub required: Option<bool>,
        /// Further MCP fields, such as `title`.
        pub extra: Object,
    }

    /// A request to fill in a prompt.
    pub struct PromptCall(name: String) {
        /// The prompt's name.
        pub name: String,
        /// Its arguments, which are text.
        pub arguments: Object,
        /// The request's further MCP fields, such as `_meta`.
        pub extra: Object,
    }

    /// A prompt, filled in.
    pub struct PromptOutput(messages: Vec<PromptMessage>) {
        /// What it is for.
        pub description: String,
        /// Its messages, in order.
        pub messages: Vec<PromptMessage>,
        /// Further MCP fields, such as `_meta`.
        pub extra: Object,
    }

    /// One of a prompt's messages.
    pub struct PromptMessage(role: Role, content: ContentPart) {
        /// `user` or `assistant`.
        pub role: Role,
        /// What it says.
        pub content: ContentPart,
    }

    /// Asks for ways to finish an argument that a user is typing.
    pub struct SuggestionQuery() {
        /// The prompt that has the argument. Empty if a template has it.
        pub prompt: String,
        /// The resource template that has the argument.
        pub template: String,
        /// The argument's name.
        pub argument: String,
        /// What is typed so far.
        pub value: String,
        /// The other arguments that are filled in.
        pub filled: Object,
    }

    /// Ways to finish an argument.
    pub struct Suggestions(values: Vec<String>) {
        /// At most 100, best first.
        pub values: Vec<String>,
        /// How many there are in all.
        pub total: Option<u64>,
        /// Whether there are more than these.
        pub has_more: Option<bool>,
    }
}
