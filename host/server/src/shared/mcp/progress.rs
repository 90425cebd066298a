//! A call's events as MCP progress notifications.

use pontoon_plugin_api::prelude::*;
use serde_json::{Value, json};

use crate::shared::progress::progress_line;

pub(super) struct Progress {
    pub token: Value,
    /// The protocol wants a number that only grows.
    pub last: Option<f64>,
}

impl Progress {
    pub fn notification(&mut self, event: Event) -> Option<ClientMessage> {
        let (done, total, message) = match event {
            Event::Advance {
                done,
                total,
                message,
                ..
            } => (Some(done), total, message),
            Event::Progress { done, total, .. } => (
                done.map(|it| it as f64),
                total.map(|it| it as f64),
                progress_line(&event),
            ),
            _ => (None, None, Some(progress_line(&event)?)),
        };
        let (done, total) = match done.filter(|done| self.last.is_none_or(|last| *done >= last)) {
            Some(done) if Some(done) == self.last => (done.next_up(), total),
            Some(done) => (done, total),
            None => (self.last.unwrap_or(0.0).floor() + 1.0, None),
        };
        self.last = Some(done);
        let mut params: Object =
            json!({"progressToken": self.token, "progress": number(done)}).into_field();
        params.extend(total.map(|it| ("total".into(), number(it))));
        params.extend(message.map(|it| ("message".into(), it.into())));
        Some(ClientMessage::new("notifications/progress").params(params))
    }
}

/// A whole number is written as one.
fn number(value: f64) -> Value {
    match value as i64 {
        whole if whole as f64 == value => whole.into(),
        _ => value.into(),
    }
}
