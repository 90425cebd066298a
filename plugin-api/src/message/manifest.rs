use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Object;

message! {
    /// What a plugin says about itself in the handshake.
    pub struct Manifest(name: String, version: String) {
        /// The protocol version that the plugin chose from the host's list.
        pub protocol: u32,
        /// Letters, digits, `-` and `_`.
        pub name: String,
        /// The plugin's own version.
        pub version: String,
        /// One line on what it does.
        pub description: String,
        /// The adapter types that it can open.
        pub adapters: Vec<TypeInfo>,
    }

    /// An adapter type, of which the operator makes named instances.
    pub struct TypeInfo(name: String) {
        /// What `type` says in the settings.
        pub name: String,
        /// One line on what it does.
        pub description: String,
        /// A JSON Schema for an instance's settings. Empty accepts anything.
        pub settings_schema: Object,
        /// Whether it gets an instance without being named in the settings.
        pub start: Start,
        /// The protocols in which it can reach a source given in a request.
        pub protocols: Vec<String>,
    }
}

/// When an adapter type gets an instance of its own name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Start {
    /// By being present, if every setting has a default.
    #[default]
    Automatic,
    /// As `automatic`, but it is offered only once its probe passes, and not at all when the
    /// operator turns discovery off. For agents that drive a program which may be absent.
    Discovered,
    /// As `automatic`, but it is listed only while its probe passes, and runs only when named. For
    /// agents that depend on other adapters.
    Conditional,
    /// Only when the settings name it.
    #[serde(other)]
    Manual,
}
