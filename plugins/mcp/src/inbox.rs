//! Passes what a server says and asks to the call that it belongs to.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_plugin_api::prelude::*;
use rmcp::model::RequestId;
use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::Instant;

use crate::convert;
use crate::pool::Server;
use crate::subscriptions::Subscriptions;

/// A call that falls this far behind loses notifications, so that a flood costs no memory.
const MAILBOX_SIZE: usize = 4096;
/// How many of a session's latest clients hear what it logs between calls.
const LISTENERS: usize = 64;
/// A server may go on with a call that was given up, and ask something for it, for this long.
const AFTERMATH: Duration = Duration::from_secs(30);

pub(crate) enum Mail {
    /// With its progress token.
    Progress(Value, Event),
    Notification(ClientMessage),
    Request(ClientMessage, oneshot::Sender<Result<Object>>),
}

/// One call in progress.
pub(crate) struct Mailbox {
    caller: String,
    client: String,
    /// The id and the progress token of its request, once that is sent.
    pub sent: Mutex<Option<(RequestId, Value)>>,
    mail: mpsc::Sender<Mail>,
}

/// Keeps a mailbox open.
pub(crate) struct Attendance {
    inbox: Arc<Inbox>,
    pub mailbox: Arc<Mailbox>,
    pub mail: mpsc::Receiver<Mail>,
}

/// How far the server has come with its requests for roots.
#[derive(Default)]
pub(crate) struct RootsState {
    pub asked: u64,
    pub open: usize,
    pub answered_at: Option<Instant>,
    /// It gave up waiting, so it must be told to ask again.
    pub is_stale: bool,
}

pub(crate) struct Inbox {
    server: Arc<Server>,
    /// The connection only lists, so no client will ever answer it.
    is_for_lists: bool,
    /// All its calls are one caller's.
    is_private: bool,
    mailboxes: watch::Sender<Vec<Arc<Mailbox>>>,
    listeners: Mutex<VecDeque<String>>,
    /// The clients that gave up a call.
    abandoned: Recent,
    /// Its first caller, and whether it has had another.
    first_caller: OnceLock<String>,
    has_several_callers: AtomicBool,
    pub subscriptions: Arc<Subscriptions>,
    pub roots: watch::Sender<RootsState>,
    pub are_lists_stale: AtomicBool,
    /// Set once the lists have been fetched. Until then a change is no news.
    pub has_listed: OnceLock<()>,
    pub acknowledged: Notify,
}

impl Inbox {
    pub fn new(
        server: Arc<Server>,
        is_for_lists: bool,
        is_private: bool,
        subscriptions: Arc<Subscriptions>,
    ) -> Self {
        Self {
            server,
            is_for_lists,
            is_private,
            subscriptions,
            mailboxes: watch::Sender::default(),
            listeners: Mutex::default(),
            abandoned: Recent::default(),
            first_caller: OnceLock::new(),
            has_several_callers: AtomicBool::new(false),
            roots: watch::Sender::default(),
            are_lists_stale: AtomicBool::new(false),
            has_listed: OnceLock::new(),
            acknowledged: Notify::new(),
        }
    }

    pub fn attend(self: &Arc<Self>, call: &Call) -> Attendance {
        let (sender, mail) = mpsc::channel(MAILBOX_SIZE);
        let client = call.client.as_ref();
        let mailbox = Arc::new(Mailbox {
            caller: call.caller.clone(),
            client: client.map(|it| it.id.clone()).unwrap_or_default(),
            sent: Mutex::default(),
            mail: sender,
        });
        if let Some(client) = client.filter(|it| it.lasting && (self.is_private || it.sole)) {
            let mut listeners = self.listeners.lock();
            if !listeners.contains(&client.id) {
                listeners.truncate(LISTENERS - 1);
                listeners.push_front(client.id.clone());
            }
        }
        if *self.first_caller.get_or_init(|| call.caller.clone()) != call.caller {
            self.has_several_callers.store(true, SeqCst);
        }
        self.mailboxes.send_modify(|all| all.push(mailbox.clone()));
        let inbox = self.clone();
        Attendance {
            inbox,
            mailbox,
            mail,
        }
    }

    pub fn note_abandoned(&self, mailbox: &Mailbox) {
        self.abandoned.note(&mailbox.client);
    }

    /// It is called in the order in which the server wrote, and before any later result is seen.
    pub fn notify(&self, mut message: ClientMessage, origin: Option<&RequestId>) {
        let host = &self.server.config.setup.host;
        match message.method.as_str() {
            "notifications/progress" => self.progress(&message.params),
            "notifications/message" | "notifications/elicitation/complete" => {
                self.tell(message, origin)
            }
            "notifications/tools/list_changed" | "notifications/prompts/list_changed" => {
                let was_stale = self.are_lists_stale.swap(true, SeqCst);
                if !was_stale && self.has_listed.get().is_some() {
                    host.tools_changed();
                }
            }
            "notifications/resources/list_changed" => {
                if self.has_listed.get().is_some() {
                    self.server.cache.doubt_resources();
                }
                host.tell_client("", ClientMessage::resources_changed())
            }
            "notifications/resources/updated" => {
                convert::forget_hop(&mut message.params);
                for client in self.subscriptions.clients_of(&message) {
                    host.tell_client(&client, message.clone());
                }
            }
            "notifications/subscriptions/acknowledged" => self.acknowledged.notify_waiters(),
            _ => {}
        }
    }

    fn progress(&self, params: &Object) {
        let number = |key: &str| params.get(key).and_then(Value::as_f64);
        let (Some(token), Some(done)) = (params.get("progressToken"), number("progress")) else {
            return;
        };
        let message = params
            .get("message")
            .and_then(Value::as_str)
            .map(String::from);
        let event = Event::advance(done, number("total"), message);
        // A call learns its token just after it has sent it, and then checks for itself.
        for mailbox in self.mailboxes.borrow().iter() {
            if mailbox
                .sent
                .lock()
                .as_ref()
                .is_none_or(|(_, own)| own == token)
            {
                let _ = mailbox
                    .mail
                    .try_send(Mail::Progress(token.clone(), event.clone()));
            }
        }
    }

    /// A line that could be for either of two callers goes to neither. A server may log about a call
    /// at any later time.
    fn tell(&self, message: ClientMessage, origin: Option<&RequestId>) {
        let mut mailboxes = self.candidates(origin);
        let Some(first) = mailboxes.first() else {
            for client in self.listeners.lock().iter() {
                self.server
                    .config
                    .setup
                    .host
                    .tell_client(client, message.clone());
            }
            return;
        };
        if mailboxes.iter().any(|it| it.caller != first.caller)
            || origin.is_none() && !self.is_private && self.has_several_callers.load(SeqCst)
        {
            return;
        }
        mailboxes.sort_by(|a, b| a.client.cmp(&b.client));
        mailboxes.dedup_by(|a, b| a.client == b.client);
        for mailbox in mailboxes {
            let _ = mailbox.mail.try_send(Mail::Notification(message.clone()));
        }
    }

    /// Has the server's request answered by the client whose call caused it.
    pub async fn ask(
        &self,
        request: ClientMessage,
        origin: Option<&RequestId>,
        open: Option<&OpenRootsRequest>,
    ) -> Result<Object> {
        let is_for_roots = open.is_some();
        if is_for_roots && self.is_for_lists {
            return Ok(serde_json::json!({"roots": []}).into_field());
        }
        let mut changes = self.mailboxes.subscribe();
        loop {
            // Calls in progress together are one client's, so any of them will do.
            let Some(mailbox) = self.candidates(origin.filter(|_| !is_for_roots)).pop() else {
                // Servers ask for roots as they start, and can wait for the next call.
                if is_for_roots && changes.changed().await.is_ok() {
                    continue;
                }
                return Err(Error::unsupported(
                    "a client can be asked only during its own call",
                ));
            };
            if !is_for_roots && origin.is_none() && self.abandoned.has_other_than(&mailbox.client) {
                return Err(Error::unavailable(
                    "it is not certain which client this is for; try again shortly",
                ));
            }
            let (reply, replied) = oneshot::channel();
            let _ = mailbox
                .mail
                .send(Mail::Request(request.clone(), reply))
                .await;
            match replied.await {
                Ok(answer) => {
                    open.iter().for_each(|it| it.answered.store(true, SeqCst));
                    return answer;
                }
                // That call has ended. Only the same client may take over.
                Err(_)
                    if is_for_roots
                        || self
                            .candidates(None)
                            .last()
                            .is_some_and(|it| it.client == mailbox.client) => {}
                Err(_) => return Err(Error::unavailable("the client's call has ended")),
            }
        }
    }

    fn candidates(&self, origin: Option<&RequestId>) -> Vec<Arc<Mailbox>> {
        let mut all = self.mailboxes.borrow().clone();
        if let Some(origin) = origin {
            all.retain(|it| it.sent.lock().as_ref().is_some_and(|(id, _)| id == origin));
        }
        all
    }
}

/// The last two names that were noted, which is enough to tell whether any is another's.
#[derive(Default)]
struct Recent(Mutex<Vec<(String, Instant)>>);

impl Recent {
    fn note(&self, name: &str) {
        let mut names = self.0.lock();
        names.retain(|(known, _)| known != name);
        names.truncate(1);
        names.insert(0, (name.into(), Instant::now()));
    }

    fn has_other_than(&self, name: &str) -> bool {
        let names = self.0.lock();
        names
            .iter()
            .any(|(known, at)| known != name && at.elapsed() < AFTERMATH)
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        let mailboxes = &self.inbox.mailboxes;
        mailboxes.send_modify(|all| all.retain(|it| !Arc::ptr_eq(it, &self.mailbox)));
    }
}

/// Holds calls back while the server waits for its roots.
pub(crate) struct OpenRootsRequest {
    inbox: Arc<Inbox>,
    answered: AtomicBool,
}

impl OpenRootsRequest {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        inbox.server.cache.note_roots();
        inbox
            .roots
            .send_modify(|it| (it.asked, it.open) = (it.asked + 1, it.open + 1));
        let answered = AtomicBool::new(inbox.is_for_lists);
        Self { inbox, answered }
    }
}

impl Drop for OpenRootsRequest {
    fn drop(&mut self) {
        self.inbox.roots.send_modify(|it| {
            it.open -= 1;
            it.answered_at = Some(Instant::now());
            it.is_stale |= !self.answered.load(SeqCst);
        });
    }
}
