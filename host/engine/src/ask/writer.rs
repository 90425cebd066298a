//! Has a model write the answer, and checks what it writes.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use pontoon_plugin_api::Sink;
use pontoon_plugin_api::prelude::*;

use super::anchors::Repairer;
use super::quotes::{self, Checks};
use super::{Citation, Question, Weakness, Writing, attribution, prompt};
use crate::agents::agents_are_off;
use crate::dispatch::{Prompt, Target};
use crate::router::{RouteRequest, Routed};
use crate::{Engine, Kind, lock};

/// Passes a model's text on, repaired.
struct Checked {
    cx: Context,
    repairer: Mutex<Repairer>,
    /// The text as the model wrote it.
    heard: Mutex<String>,
}

#[async_trait]
impl Sink for Checked {
    async fn emit(&self, event: Event) {
        let event = match event {
            Event::Text { text, .. } => {
                *lock(&self.heard) += &text;
                Event::text(lock(&self.repairer).push(&text))
            }
            other => other,
        };
        if event != Event::text("") {
            self.cx.emit(event).await;
        }
    }
}

impl Engine {
    pub(super) async fn write(
        &self,
        cx: &Context,
        question: &Question,
        named: Option<String>,
        citations: &mut [Citation],
        ranked: &[usize],
        weakness: Option<&Weakness>,
    ) -> (String, Writing) {
        let (settings, started) = (self.settings(), Instant::now());
        let checked = Arc::new(Checked {
            cx: cx.clone(),
            repairer: Mutex::default(),
            heard: Mutex::default(),
        });
        let shown = Mutex::new(prompt::Shown::default());
        let request = |context: Option<u32>| {
            let prompt = prompt::build(
                question,
                citations,
                ranked,
                weakness,
                prompt::Budget {
                    context,
                    evidence: settings.ask.evidence_tokens,
                },
            )?;
            *lock(&checked.repairer) = Repairer::new(prompt.shown.numbers());
            *lock(&shown) = prompt.shown;
            let request = (*question.parameters).clone().messages(prompt.messages);
            Ok(request.temperature(settings.ask.temperature))
        };
        let own = if cx.is_streaming() {
            cx.clone().with_sink(checked.clone())
        } else {
            cx.clone()
        };
        cx.emit(Event::progress("Waiting for the model")).await;
        let Routed { mut result, route } = self
            .call_writer(&own, question, named.clone(), request)
            .await;

        let (mut text, mut checks) = (String::new(), Checks::default());
        let heard = std::mem::take(&mut *lock(&checked.heard));
        if let Ok(reply) = &mut result {
            let mut repairer = std::mem::take(&mut *lock(&checked.repairer));
            let shown = std::mem::take(&mut *lock(&shown));
            let (written, sent) = (std::mem::take(&mut reply.text), repairer.text.len());
            repairer.push(&unheard(&heard, &written));
            repairer.finish();
            if repairer.text.len() > sent && cx.is_streaming() {
                cx.emit(Event::text(&repairer.text[sent..])).await;
            }
            shown.mark(citations);
            checks = quotes::check(&repairer, citations);
            attribution::attribute(&repairer.text, &repairer.anchors, citations);
            text = repairer.text;
        } else if !heard.is_empty() {
            // Whatever follows must not run on from half a sentence.
            cx.emit(Event::text("\n\n")).await;
        }
        (
            text,
            Writing {
                named,
                elapsed: started.elapsed(),
                route,
                result,
                checks,
            },
        )
    }

    async fn call_writer(
        &self,
        cx: &Context,
        question: &Question,
        named: Option<String>,
        request: impl Fn(Option<u32>) -> Result<Completion> + Send + Sync,
    ) -> Routed<Reply> {
        let needs: Vec<_> = question.parameters.parameters().map(String::from).collect();
        let agent = named
            .as_ref()
            .and_then(|name| self.catalog().instance(name).cloned());
        match agent.filter(|it| it.is(Kind::Agent) && !it.is(Kind::Runtime)) {
            // Even as the operator's writer: a question can steer an agent to read any file.
            Some(_) if !cx.rights.agents => Routed::refused(agents_are_off()),
            Some(_) if !needs.is_empty() => {
                let name = &needs[0];
                let message = format!("an agent writes the answers here, and it takes no `{name}`");
                Routed::refused(Error::unsupported(message).hint("leave it out").param(name))
            }
            Some(agent) => match request(None) {
                Ok(request) => self.write_with_agent(cx, &agent.name, request).await,
                Err(error) => Routed::refused(error),
            },
            None => {
                let route = RouteRequest {
                    named,
                    needs,
                    ..RouteRequest::default()
                };
                let pool = self.catalog().runtimes(route.named.is_some());
                let target = Target::Pool(Kind::Runtime, &pool, &route);
                self.dispatch_prompt(cx, target, Prompt::Fitted(&request))
                    .await
            }
        }
    }
}

/// The part of a reply that was not streamed. A runtime may stream only some of it, or none, and
/// an agent may stream its remarks and give the answer only at the end.
fn unheard(heard: &str, written: &str) -> String {
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    match written.strip_prefix(heard) {
        Some(rest) => rest.into(),
        None if bare(heard).contains(&bare(written)) => String::new(),
        None => format!("\n\n{written}"),
    }
}

#[cfg(test)]
mod tests {
    use super::unheard;

    #[test]
    fn no_part_of_a_reply_is_lost_or_repeated() {
        assert_eq!(unheard("Stay ", "Stay moored."), "moored.");
        assert_eq!(unheard("Looking.\nStay moored.\n", "Stay moored."), "");
        assert_eq!(unheard("Looking.", "Stay moored."), "\n\nStay moored.");
    }
}
