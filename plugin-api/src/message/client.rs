use serde_json::{Value, json};

use super::{IntoField, Object};

message! {
    /// The MCP client behind a call.
    pub struct ClientInfo(id: String) {
        /// Tells it from the caller's other clients.
        pub id: String,
        /// The revision of MCP that it speaks, such as `2025-11-25`.
        pub revision: String,
        /// What it can be asked, as it declared: `elicitation`, `sampling`, `roots` and extensions.
        pub capabilities: Object,
        /// The least severe log level that it wants. Empty if it has not said.
        pub log_level: String,
        /// It stays connected between calls. Otherwise `id` is new with each request.
        pub lasting: bool,
        /// The host serves no other client.
        pub sole: bool,
        /// Grows each time that it says its roots have changed.
        pub roots_version: u64,
    }

    /// A request or a notification for a client, as MCP defines it.
    pub struct ClientMessage(method: String) {
        /// Such as `elicitation/create`.
        pub method: String,
        /// The method's parameters.
        pub params: Object,
    }
}

impl ClientMessage {
    /// A request for the user to fill in a form. `schema` describes a flat object.
    pub fn elicit(message: &str, schema: impl IntoField<Object>) -> Self {
        let params = json!({"message": message, "requestedSchema": schema.into_field()});
        Self::new("elicitation/create").params(params)
    }

    /// A request for the folders that the client has open.
    pub fn roots() -> Self {
        Self::new("roots/list")
    }

    /// A request for a reply from the client's own model.
    pub fn sample(prompt: &str, max_tokens: u32) -> Self {
        let messages = [json!({"role": "user", "content": {"type": "text", "text": prompt}})];
        Self::new("sampling/createMessage")
            .params(json!({"messages": messages, "maxTokens": max_tokens}))
    }

    /// A line for the client's log. `level` is one of syslog's, such as `info` or `warning`.
    pub fn log(level: &str, data: impl Into<Value>) -> Self {
        Self::new("notifications/message").params(json!({"level": level, "data": data.into()}))
    }

    /// News that a resource has changed, for the clients that subscribed to it.
    pub fn resource_updated(uri: &str) -> Self {
        Self::new("notifications/resources/updated").params(json!({"uri": uri}))
    }

    /// Whether its `uri` is this resource, or a part of it.
    pub fn is_about(&self, resource: &str) -> bool {
        let uri = self.params.get("uri").and_then(Value::as_str);
        uri.and_then(|it| it.strip_prefix(resource))
            .is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(['/', '#', '?']) || resource.ends_with('/')
            })
    }

    /// News that the list of resources has changed.
    pub fn resources_changed() -> Self {
        Self::new("notifications/resources/list_changed")
    }
}

impl ClientInfo {
    /// The log levels, from the least severe.
    pub const LOG_LEVELS: [&str; 8] = [
        "debug",
        "info",
        "notice",
        "warning",
        "error",
        "critical",
        "alert",
        "emergency",
    ];

    /// Whether it declared this capability.
    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.contains_key(capability)
    }

    /// Whether its revision has no handshake. Such a client gives input by repeating its request.
    pub fn is_stateless(&self) -> bool {
        self.revision.as_str() >= "2026-07-28"
    }
}
