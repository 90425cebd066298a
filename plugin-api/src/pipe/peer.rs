//! One end of the pipe: requests in both directions, with ordered events, credit and cancellation.
//!
//! jsonrpsee supplies the message types. Its client cannot be used here: it drops notifications in
//! a burst, takes a request from the other side for a notification, and closes on a stray line.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use jsonrpsee::types::{Id, Notification, Response, ResponsePayload, TwoPointZero};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::runtime::Handle;
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::wire::{self, Cancel, Credit, Emit, Nothing, decode, encode};
use super::{FRAME_LIMIT, WINDOW, lock};
use crate::Sink;
use crate::prelude::*;

pub(super) type PendingResult = BoxFuture<'static, Result<String>>;
type Outlet = Arc<dyn Fn(String) + Send + Sync>;

/// Serves what the other end asks. Neither method may block.
pub(super) trait Handler: Send + Sync + 'static {
    fn request(&self, method: &str, params: &RawValue, call: Incoming) -> Result<PendingResult>;
    fn notification(&self, method: &str, params: &RawValue);
}

/// A request that is being served. As a sink it sends that request's events.
pub(super) struct Incoming {
    pub peer: Peer,
    pub id: Id<'static>,
    credit: Arc<Semaphore>,
}

/// What a line turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Received {
    /// Part of a call.
    Useful,
    /// A frame that no call was waiting for, such as a log line.
    Chatter,
    /// Not JSON-RPC.
    Junk,
}

/// One end of a pipe.
#[derive(Clone)]
pub struct Peer(Arc<Shared>);

struct Shared {
    outlet: Mutex<Option<Outlet>>,
    handler: Arc<dyn Handler>,
    runtime: Handle,
    next_id: AtomicU64,
    unasked_events: AtomicU64,
    frame_limit: AtomicUsize,
    pending: Mutex<HashMap<u64, PendingRequest>>,
    serving: Mutex<HashMap<Id<'static>, Serving>>,
    abandoned: Notify,
    closed: CancellationToken,
    reason: OnceLock<String>,
}

struct PendingRequest {
    /// Events and the result share one queue, so that the result cannot overtake them.
    queue: mpsc::UnboundedSender<Item>,
    queued_bytes: Arc<AtomicUsize>,
    context: Option<Context>,
}

enum Item {
    Event(Event, usize),
    Done(Result<Box<RawValue>>),
}

struct Serving {
    cancel: CancellationToken,
    credit: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct Frame<'a> {
    #[serde(borrow)]
    id: Option<Id<'a>>,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// jsonrpsee's own takes its parameters already written, and would copy them.
#[derive(Serialize)]
struct Request<'a, T> {
    jsonrpc: TwoPointZero,
    id: u64,
    method: &'a str,
    params: &'a T,
}

impl Peer {
    /// Requests will be served on the current runtime.
    pub(super) fn new(
        outlet: impl Fn(String) + Send + Sync + 'static,
        handler: Arc<dyn Handler>,
    ) -> Self {
        Self(Arc::new(Shared {
            outlet: Mutex::new(Some(Arc::new(outlet))),
            handler,
            runtime: Handle::current(),
            next_id: AtomicU64::new(1),
            unasked_events: AtomicU64::new(0),
            frame_limit: AtomicUsize::new(FRAME_LIMIT),
            pending: Mutex::default(),
            serving: Mutex::default(),
            abandoned: Notify::new(),
            closed: CancellationToken::new(),
            reason: OnceLock::new(),
        }))
    }

    /// Takes one line from the other end. Never blocks, and may be called on any thread.
    pub fn receive(&self, line: &str) -> Received {
        // Without this test serde would also read a JSON array as a frame.
        let is_object = line.trim_start().starts_with('{');
        let Some(frame) = serde_json::from_str::<Frame>(line)
            .ok()
            .filter(|_| is_object)
        else {
            return Received::Junk;
        };
        let params = frame.params.unwrap_or(RawValue::NULL);
        match (frame.id, frame.method) {
            (Some(id), Some(method)) => self.serve(id.into_owned(), &method, params),
            (None, Some(method)) => self.notified(&method, params),
            (Some(id), None) => self.settle(
                &id,
                match frame.error {
                    Some(error) => Err(wire::from_rpc(error)),
                    None => Ok(frame.result.unwrap_or(RawValue::NULL).to_owned()),
                },
            ),
            (None, None) => Received::Junk,
        }
    }

    /// Asks the other end. Events go to `context`. Dropping the future cancels the request.
    pub async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &(impl Serialize + Sync),
        context: Option<&Context>,
    ) -> Result<T> {
        let id = self.0.next_id.fetch_add(1, Relaxed);
        let request = Request {
            jsonrpc: TwoPointZero,
            id,
            method,
            params,
        };
        let frame = self.within_limit(encode(&request)?, ErrorKind::InvalidRequest)?;
        let (queue, mut items) = mpsc::unbounded_channel();
        let queued_bytes = Arc::new(AtomicUsize::new(0));
        let pending = PendingRequest {
            queue,
            queued_bytes: queued_bytes.clone(),
            context: context.cloned(),
        };
        lock(&self.0.pending).insert(id, pending);
        let _waiting = Waiting { peer: self, id };
        if self.0.closed.is_cancelled() {
            return Err(self.closed_error().not_started());
        }
        self.send(frame);

        let mut consumed = 0;
        loop {
            match items.recv().await {
                Some(Item::Done(result)) => return decode(&result?),
                Some(Item::Event(event, bytes)) => {
                    if let Some(context) = context {
                        context.emit(event).await;
                    }
                    queued_bytes.fetch_sub(bytes, Relaxed);
                    consumed += 1;
                    if consumed == WINDOW / 2 {
                        self.notify(
                            "$/credit",
                            &Credit {
                                id: Id::Number(id),
                                events: consumed,
                            },
                        );
                        consumed = 0;
                    }
                }
                None => return Err(self.closed_error()),
            }
        }
    }

    /// Tells the other end something.
    pub fn notify(&self, method: &str, params: &impl Serialize) {
        if let Ok(frame) = serde_json::to_string(&Notification::new(method.into(), params)) {
            self.send(frame);
        }
    }

    /// Waits for any answer to `$/ping`. Even "no such method" shows that the other end is alive.
    pub async fn ping(&self) {
        let _ = self
            .request::<serde::de::IgnoredAny>("$/ping", &Nothing {}, None)
            .await;
    }

    /// Fails what is pending with `reason`, stops what is being served and drops the outlet.
    pub fn close(&self, reason: impl Into<String>) {
        let _ = self.0.reason.set(reason.into());
        self.0.closed.cancel();
        // Taken out first, because dropping either may call back into this peer.
        let pending = std::mem::take(&mut *lock(&self.0.pending));
        let outlet = lock(&self.0.outlet).take();
        drop((pending, outlet));
    }

    /// Waits until the pipe is closed, and says why it was.
    pub async fn closed(&self) -> String {
        self.0.closed.cancelled().await;
        self.closed_error().message
    }

    /// Whether the pipe is closed.
    pub fn is_closed(&self) -> bool {
        self.0.closed.is_cancelled()
    }

    /// The id that the next request will have, for checks that write their own frames.
    pub(crate) fn next_id(&self) -> u64 {
        self.0.next_id.load(Relaxed)
    }

    /// How many events have come for no request, or for one that was not to be streamed.
    pub(crate) fn unasked_events(&self) -> u64 {
        self.0.unasked_events.load(Relaxed)
    }

    /// Waits until a request is given up unanswered, which may mean that the other end hangs.
    pub async fn abandoned(&self) {
        self.0.abandoned.notified().await;
    }

    /// The number of requests in flight, in both directions.
    pub fn busy(&self) -> usize {
        lock(&self.0.pending).len() + lock(&self.0.serving).len()
    }

    pub(super) fn set_frame_limit(&self, bytes: usize) {
        self.0.frame_limit.store(bytes, Relaxed);
    }

    pub(super) fn context_of(&self, id: u64) -> Option<Context> {
        lock(&self.0.pending).get(&id)?.context.clone()
    }

    fn serve(&self, id: Id<'static>, method: &str, params: &RawValue) -> Received {
        if method == "$/ping" {
            self.respond(id, encode(&Nothing {}));
            return Received::Chatter;
        }
        let credit = Arc::new(Semaphore::new(WINDOW as usize));
        let call = Incoming {
            peer: self.clone(),
            id: id.clone(),
            credit: credit.clone(),
        };
        let answer = match self.0.handler.request(method, params, call) {
            Ok(answer) => answer,
            Err(error) => {
                self.respond(id, Err(error));
                return Received::Chatter;
            }
        };
        let cancel = self.0.closed.child_token();
        lock(&self.0.serving).insert(
            id.clone(),
            Serving {
                cancel: cancel.clone(),
                credit,
            },
        );
        let peer = self.clone();
        self.0.runtime.spawn(async move {
            let result = cancel.run_until_cancelled(answer).await;
            let cancelled = || Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"));
            peer.respond(id.clone(), result.unwrap_or_else(cancelled));
            lock(&peer.0.serving).remove(&id);
        });
        Received::Useful
    }

    fn notified(&self, method: &str, params: &RawValue) -> Received {
        let handled = match method {
            // One that cannot be read is still queued, or its credit would never be returned.
            "$/event" => decode(params)
                .or_else(|_| {
                    decode(params).map(|Cancel { id }| Emit {
                        id,
                        event: Event::Unknown,
                    })
                })
                .ok()
                .and_then(|emit| self.queue(emit, params.get().len())),
            "$/credit" => decode::<Credit>(params).ok().and_then(|credit| {
                let serving = lock(&self.0.serving);
                let semaphore = &serving.get(&credit.id.into_owned())?.credit;
                semaphore.add_permits(credit.events.min(WINDOW) as usize);
                Some(())
            }),
            "$/cancel" => decode::<Cancel>(params).ok().and_then(|cancel| {
                lock(&self.0.serving)
                    .get(&cancel.id.into_owned())
                    .map(|call| call.cancel.cancel())
            }),
            _ => {
                self.0.handler.notification(method, params);
                None
            }
        };
        if method == "$/event" && handled.is_none() {
            self.0.unasked_events.fetch_add(1, Relaxed);
        }
        handled.map_or(Received::Chatter, |()| Received::Useful)
    }

    /// A sender may ignore credit, as a small script will, until a frame's worth is waiting.
    fn queue(&self, emit: Emit<'_>, bytes: usize) -> Option<()> {
        {
            let pending = lock(&self.0.pending);
            let call = pending.get(emit.id.as_number()?)?;
            if call.queued_bytes.fetch_add(bytes, Relaxed) < self.0.frame_limit.load(Relaxed) {
                call.queue.send(Item::Event(emit.event, bytes)).ok()?;
                // Events that nobody asked for count towards a flood.
                return call.context.as_ref()?.is_streaming().then_some(());
            }
        }
        let error = Error::bad_reply("the plugin floods events faster than they are read")
            .hint("it should wait for `$/credit`");
        self.settle(&emit.id, Err(error));
        self.notify("$/cancel", &Cancel { id: emit.id });
        None
    }

    fn settle(&self, id: &Id<'_>, result: Result<Box<RawValue>>) -> Received {
        let pending = id
            .as_number()
            .and_then(|id| lock(&self.0.pending).remove(id));
        pending.map_or(Received::Chatter, |pending| {
            let _ = pending.queue.send(Item::Done(result));
            Received::Useful
        })
    }

    /// The result is JSON already, and may be large, so the frame is built around it in place.
    fn respond(&self, id: Id<'static>, result: Result<String>) {
        let frame = result
            .and_then(|mut json| {
                let head = format!(r#"{{"jsonrpc":"2.0","id":{},"result":"#, encode(&id)?);
                json.insert_str(0, &head);
                json.push('}');
                self.within_limit(json, ErrorKind::BadReply)
            })
            .or_else(|error| {
                let payload = ResponsePayload::<()>::error(wire::to_rpc(&error));
                encode(&Response::new(payload, id))
            });
        if let Ok(frame) = frame {
            self.send(frame);
        }
    }

    /// The other end would close the pipe on an oversized frame; failing one call is kinder.
    fn within_limit(&self, frame: String, kind: ErrorKind) -> Result<String> {
        let limit = self.0.frame_limit.load(Relaxed);
        if frame.len() > limit {
            let message = format!(
                "a frame of {} bytes is over the limit of {limit}",
                frame.len()
            );
            return Err(Error::new(kind, message).hint("send less, or raise `limits.frame_bytes`"));
        }
        Ok(frame)
    }

    fn send(&self, frame: String) {
        // Not called under the lock: a library's outlet runs the other end's `receive`.
        let outlet = lock(&self.0.outlet).clone();
        if let Some(outlet) = outlet {
            outlet(frame);
        }
    }

    fn closed_error(&self) -> Error {
        Error::unavailable(
            self.0
                .reason
                .get()
                .map_or("the pipe closed", String::as_str),
        )
    }
}

#[async_trait]
impl Sink for Incoming {
    async fn emit(&self, event: Event) {
        if let Ok(permit) = self.credit.acquire().await {
            permit.forget();
            self.peer.notify(
                "$/event",
                &Emit {
                    id: self.id.clone(),
                    event,
                },
            );
        }
    }
}

/// Cancels a request whose future is dropped.
struct Waiting<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let unanswered = lock(&self.peer.0.pending).remove(&self.id);
        // A closed pipe answers a ping at once, so a supervisor that pings after each would spin.
        if unanswered.is_some() && !self.peer.is_closed() {
            self.peer.notify(
                "$/cancel",
                &Cancel {
                    id: Id::Number(self.id),
                },
            );
            self.peer.0.abandoned.notify_one();
        }
    }
}

/// Serves a request under `cx`, and tells work on other threads when it is over.
pub(super) fn serve_request<T: Serialize, F: Future<Output = Result<T>> + Send + 'static>(
    cx: Context,
    work: impl FnOnce(Context) -> F,
) -> PendingResult {
    struct CancelOnDrop(Context);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }

    let work = work(cx.clone());
    Box::pin(async move {
        let cx = CancelOnDrop(cx);
        cx.0.guard(async { encode(&work.await?) }).await
    })
}

pub(super) fn millis(cx: &Context) -> u64 {
    // Rounded up, so that the caller's own deadline passes first and words the error.
    u64::try_from(cx.remaining().as_millis())
        .unwrap_or(u64::MAX)
        .saturating_add(1)
}
