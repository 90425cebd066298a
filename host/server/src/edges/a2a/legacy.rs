//! Translates between A2A 1.0 and 0.3. In 0.3, JSON-RPC marks each object with its `kind`, while
//! HTTP+JSON follows the protobuf of the time. Metadata and data are the users', and never touched.

use ::a2a::{StreamResponse, Task};
use serde_json::{Value, json};

/// How a client writes A2A. In 1.0 the two bindings write the same objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Current,
    LegacyRpc,
    LegacyRest,
}

impl Dialect {
    /// Turns a request's parameters into those of 1.0. What is malformed stays so, to be refused there.
    pub fn upgrade(self, params: &mut Value) {
        if let Some(Value::Object(configuration)) = params.get_mut("configuration") {
            // Protobuf leaves `false` out.
            let blocks = configuration
                .get("blocking")
                .and_then(Value::as_bool)
                .unwrap_or(self == Self::LegacyRpc);
            configuration.insert("returnImmediately".into(), (!blocks).into());
            if let Some(push) = configuration.shift_remove("pushNotification") {
                configuration.insert("pushNotificationConfig".into(), push);
            }
        }
        if self == Self::LegacyRest {
            rename(params, "request", "message");
        }
        let Some(message) = params.get_mut("message") else {
            return;
        };
        if let Some(role @ ("user" | "agent")) = message["role"].as_str() {
            message["role"] = format!("ROLE_{}", role.to_uppercase()).into();
        }
        // Either spelling of a message is taken on either binding.
        let is_protobuf = message.get("content").is_some();
        rename(message, "content", "parts");
        for part in items(message, "parts") {
            if part.get("file").is_some() {
                *part = json!({"url": ""});
            } else if let Some(data) = part.pointer_mut("/data/data").filter(|_| is_protobuf) {
                part["data"] = data.take();
            }
        }
    }

    /// An update in a stream, or the reply to a message.
    pub fn update(self, update: StreamResponse) -> Value {
        let mut update = json!(update);
        let fields = update.as_object_mut().filter(|_| self != Self::Current);
        let Some((key, inner)) = fields.and_then(|it| it.iter_mut().next()) else {
            return update;
        };
        match key.as_str() {
            "task" => self.downgrade_task(inner),
            "statusUpdate" => {
                inner["final"] = (inner["status"]["state"] != "TASK_STATE_WORKING").into();
                self.status(&mut inner["status"]);
                self.mark(inner, "status-update");
            }
            _ => {
                self.parts(&mut inner["artifact"]);
                self.mark(inner, "artifact-update");
            }
        }
        match self {
            Self::LegacyRpc => inner.take(),
            _ => update,
        }
    }

    pub fn task(self, task: Task) -> Value {
        let mut task = json!(task);
        if self != Self::Current {
            self.downgrade_task(&mut task);
        }
        task
    }

    fn downgrade_task(self, task: &mut Value) {
        self.status(&mut task["status"]);
        items(task, "artifacts").for_each(|artifact| self.parts(artifact));
        items(task, "history").for_each(|message| self.message(message));
        self.mark(task, "task");
    }

    fn status(self, status: &mut Value) {
        if self == Self::LegacyRpc {
            shorten(&mut status["state"], "TASK_STATE_");
        } else if status["state"] == "TASK_STATE_CANCELED" {
            status["state"] = "TASK_STATE_CANCELLED".into();
        }
        if let Some(message) = status.get_mut("message") {
            self.message(message);
        }
    }

    fn message(self, message: &mut Value) {
        self.parts(message);
        self.mark(message, "message");
        match self {
            Self::LegacyRpc => shorten(&mut message["role"], "ROLE_"),
            _ => rename(message, "parts", "content"),
        }
    }

    fn parts(self, holder: &mut Value) {
        for part in items(holder, "parts") {
            let kind = if part.get("text").is_some() {
                "text"
            } else {
                "data"
            };
            let content = part[kind].take();
            *part = match (self, kind) {
                (Self::LegacyRest, "data") => json!({"data": {"data": content}}),
                _ => json!({kind: content}),
            };
            self.mark(part, kind);
        }
    }

    fn mark(self, object: &mut Value, kind: &str) {
        if self == Self::LegacyRpc {
            object["kind"] = kind.into();
        }
    }
}

fn items<'a>(object: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object
        .get_mut(key)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
}

fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(value) = object.as_object_mut().and_then(|it| it.shift_remove(from)) {
        object[to] = value;
    }
}

fn shorten(name: &mut Value, prefix: &str) {
    if let Some(short) = name.as_str().and_then(|it| it.strip_prefix(prefix)) {
        *name = short.to_lowercase().into();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// JSON of any shape, under the keys that the translation looks at.
    fn requests() -> impl Strategy<Value = Value> {
        let key = "message|request|configuration|blocking|role|parts|content|data|file";
        let leaves = prop::sample::select(vec![json!(null), json!(true), json!(1), json!("user")]);
        leaves.prop_recursive(6, 64, 5, move |inner| {
            prop_oneof![
                1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                3 => prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_request_keeps_its_metadata(mut request in requests(), metadata in requests()) {
            if let Some(fields) = request.as_object_mut() {
                fields.insert("metadata".into(), metadata);
            }
            for binding in [Dialect::LegacyRpc, Dialect::LegacyRest] {
                let mut upgraded = request.clone();
                binding.upgrade(&mut upgraded);
                prop_assert_eq!(&upgraded["metadata"], &request["metadata"]);
            }
        }
    }
}
