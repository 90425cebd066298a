//! Serves one request, while passing on what its adapters say to the client and ask of it.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use pontoon_plugin_api::prelude::*;
use pontoon_plugin_api::{Host, Sink};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::McpClient;
use super::line::Line;
use super::progress::Progress;

/// An adapter that is this far ahead of the client waits for it.
const BACKLOG: usize = 64;

/// A request for the client, and where its answer goes.
pub(super) type Question = (ClientMessage, oneshot::Sender<Result<Object>>);

enum Outgoing {
    Event(Event),
    Notification(ClientMessage),
    Question(Question),
}

/// A request in progress. Dropping it cancels the work.
pub(super) struct Exchange {
    cx: Context,
    /// It gives the result as MCP's JSON.
    pub work: BoxFuture<'static, Result<Value>>,
    outgoing: mpsc::Receiver<Outgoing>,
}

pub(super) enum Step {
    Done(Result<Value>),
    /// The client must answer this by repeating its request.
    NeedsInput(Question),
}

/// The client, as the engine sees it.
struct Relay(mpsc::Sender<Outgoing>);

impl Exchange {
    pub fn new<F>(cx: Context, wants_progress: bool, work: impl FnOnce(Context) -> F) -> Self
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        let (sender, outgoing) = mpsc::channel(BACKLOG);
        let relay = Arc::new(Relay(sender));
        let mut cx = cx.with_host(relay.clone());
        if wants_progress {
            cx = cx.with_sink(relay);
        }
        Self {
            work: Box::pin(work(cx.clone())),
            cx,
            outgoing,
        }
    }

    /// Goes on until there is something to reply with.
    pub async fn advance(
        &mut self,
        line: &Line,
        client: &ClientInfo,
        mut progress: Option<Progress>,
    ) -> Step {
        let mut pass_on = async |outgoing| {
            let message = match outgoing {
                Outgoing::Event(event) => progress.as_mut().and_then(|it| it.notification(event)),
                Outgoing::Notification(message) => {
                    Some(message).filter(|it| McpClient::wants(client, it))
                }
                Outgoing::Question(_) => None,
            };
            if let Some(message) = message {
                // A client that has left cancels the request by another route.
                line.notify(message).await;
            }
        };
        let mut asking = FuturesUnordered::new();
        let result = loop {
            tokio::select! {
                result = &mut self.work => break result,
                Some(()) = asking.next() => {}
                Some(outgoing) = self.outgoing.recv() => match outgoing {
                    Outgoing::Question(question) if client.is_stateless() => return Step::NeedsInput(question),
                    Outgoing::Question((request, mut reply)) => asking.push(async move {
                        tokio::select! {
                            answer = line.ask(request) => drop(reply.send(answer)),
                            () = reply.closed() => {}
                        }
                    }),
                    other => pass_on(other).await,
                },
            }
        };
        self.outgoing.close();
        while let Ok(outgoing) = self.outgoing.try_recv() {
            pass_on(outgoing).await;
        }
        Step::Done(result)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.outgoing.is_closed() {
            self.cx.cancel();
        }
    }
}

#[async_trait]
impl Sink for Relay {
    async fn emit(&self, event: Event) {
        let _ = self.0.send(Outgoing::Event(event)).await;
    }
}

#[async_trait]
impl Host for Relay {
    async fn ask_client(&self, cx: &Context, request: ClientMessage) -> Result<Object> {
        if let Some(client) = &cx.client {
            require_capability(client, &request)?;
        }
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send(Outgoing::Question((request, reply))).await;
        replied
            .await
            .map_err(|_| Error::unavailable("the client's request has ended"))?
    }

    async fn tell_client(&self, _: &Context, notification: ClientMessage) -> Result<()> {
        let _ = self.0.send(Outgoing::Notification(notification)).await;
        Ok(())
    }
}

fn require_capability(client: &ClientInfo, request: &ClientMessage) -> Result<()> {
    let params = &request.params;
    let (capability, part) = match request.method.as_str() {
        "elicitation/create" if params.get("mode").is_some_and(|it| it == "url") => {
            ("elicitation", Some("url"))
        }
        "elicitation/create" => ("elicitation", None),
        "sampling/createMessage" => ("sampling", params.contains_key("tools").then_some("tools")),
        "roots/list" => ("roots", None),
        other => {
            return Err(Error::unsupported(format!(
                "a client cannot be asked `{other}`"
            )));
        }
    };
    match (client.capabilities.get(capability), part) {
        (None, _) => Err(Error::unsupported(format!(
            "the client does not support {capability}"
        ))),
        (Some(declared), Some(part)) if declared.get(part).is_none() => Err(Error::unsupported(
            format!("the client does not support {capability} with `{part}`"),
        )),
        _ => Ok(()),
    }
}
