//! An adapter's events on their way to the caller.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;
use tokio::time::Instant;

use super::model::ThinkFilter;
use super::{Purpose, Request};
use crate::{Engine, Instance, Kind, lock};

pub(super) struct Listener {
    cx: Context,
    engine: Engine,
    adapter: String,
    is_model: bool,
    heard: Mutex<Heard>,
}

struct Heard {
    last_at: Instant,
    has_output: bool,
    /// A guess at the tokens that it has written.
    tokens: usize,
    think: ThinkFilter,
    /// As an agent last reported it.
    usage: Usage,
}

impl Listener {
    /// None if nobody needs the events. A model that an adapter asks is always listened to: its
    /// turns can be long, and only a stream shows that it is still at work.
    pub fn new(engine: &Engine, request: Request<'_>, instance: &Instance) -> Option<Arc<Self>> {
        let kind = request.target.kind();
        let is_model = kind == Kind::Runtime;
        let is_wanted = request.cx.is_streaming()
            || is_model && request.cx.depth > 0
            || super::scope::is_attended(request, instance);
        (is_wanted && request.purpose != Purpose::Probe && kind != Kind::Source).then(|| {
            Arc::new(Self {
                cx: request.cx.clone(),
                engine: engine.clone(),
                adapter: instance.name.clone(),
                is_model,
                heard: Mutex::new(Heard::nothing()),
            })
        })
    }

    /// Whether a part of the answer has reached the caller. After that, another try would repeat or
    /// contradict it.
    pub fn has_output(&self) -> bool {
        lock(&self.heard).has_output
    }

    pub fn tokens(&self) -> usize {
        lock(&self.heard).tokens
    }

    pub fn usage(&self) -> Usage {
        lock(&self.heard).usage
    }

    /// For another try, after one that had no output.
    pub fn restart(&self) {
        *lock(&self.heard) = Heard::nothing();
    }

    /// Starts the silence anew.
    pub fn wake(&self) {
        lock(&self.heard).last_at = Instant::now();
    }

    /// Ends when there has been no event for this long.
    pub async fn silence(&self, length: Duration) {
        loop {
            let quiet_for = lock(&self.heard).last_at.elapsed();
            match length.saturating_sub(quiet_for) {
                Duration::ZERO => return,
                left => tokio::time::sleep(left).await,
            }
        }
    }

    /// Sends an event on as it is.
    pub async fn pass(&self, event: Event) {
        if !self.cx.is_streaming() {
            return;
        }
        lock(&self.heard).has_output |= match &event {
            Event::Text { text, .. } => !text.is_empty(),
            other => matches!(other, Event::ToolCall { .. }),
        };
        if !matches!(event, Event::Agent { .. } | Event::Usage { .. }) {
            self.engine.count_event(&self.adapter, &event);
        }
        self.cx.emit(event).await;
    }

    /// What the caller gets of a model's event.
    fn hear(&self, event: Event) -> Option<Event> {
        let heard = &mut *lock(&self.heard);
        match event {
            Event::Text { text, .. } => {
                heard.tokens += estimate_tokens(&text);
                Some(heard.think.push(text))
                    .filter(|it| !it.is_empty())
                    .map(Event::text)
            }
            Event::ToolCall { ref arguments, .. } => {
                heard.tokens += estimate_tokens(arguments);
                // An adapter gets its calls whole, in the reply.
                (self.cx.depth == 0).then_some(event)
            }
            Event::Heartbeat => {
                heard.tokens += 1;
                None
            }
            other => Some(other),
        }
    }
}

impl Heard {
    fn nothing() -> Self {
        Self {
            last_at: Instant::now(),
            has_output: false,
            tokens: 0,
            think: ThinkFilter::default(),
            usage: Usage::default(),
        }
    }
}

#[async_trait]
impl Sink for Listener {
    async fn emit(&self, event: Event) {
        self.wake();
        let event = match event {
            event if self.is_model => self.hear(event),
            Event::Heartbeat | Event::ToolCall { .. } | Event::Agent { .. } => None,
            Event::Usage { usage, .. } => {
                lock(&self.heard).usage = usage;
                Some(event)
            }
            Event::Text { ref text, .. } => {
                lock(&self.heard).tokens += estimate_tokens(text);
                Some(event)
            }
            event => Some(event),
        };
        if let Some(event) = event {
            self.pass(event).await;
        }
    }
}
